"""Turns the groups of a finished graph into entries, each with its place, its date and the reason for them."""

import dataclasses
from collections.abc import Mapping, Sequence

from scipy.cluster.hierarchy import DisjointSet

from symtime_jax.timeline.event_graph import EventDate, EventGraph, MentionGroup, Rank, Statement, standing_fields
from symtime_jax.timeline.events import DERIVED, STATED, Conflict, TimelineEntry, TimelineEvent
from symtime_jax.timeline.solve.placing import Placing
from symtime_jax.times.phrases import AFTER, BEFORE, BY, UNTIL

_LIMITS = (AFTER, BEFORE, BY, UNTIL)


def place_entries(graph: EventGraph, placed: Mapping[int, TimelineEvent]) -> tuple[list[TimelineEntry], list[Conflict]]:
    """Returns the entries in the order of their starts, and the conflicts of the user's corrections with them.

    `placed` has each of the graph's events, by its number.
    """
    rows = _rows(graph)
    if not rows:
        return [], []
    placing = Placing(_graph_of(rows, graph))
    entries = []
    for number, event in placing.events.items():
        date = placing.date_of(number)
        entry = dataclasses.replace(
            TimelineEntry.of(event),
            mentions=tuple(placed[each] for each in rows[number].mentions),
            names=rows[number].names,
            date_probability=round(date.probability, 3) if date and date.probability is not None else None,
        )
        if entry.basis == STATED and not entry.date:  # Only its order is stated, from which its place follows.
            entry = dataclasses.replace(entry, basis=DERIVED, reason=f"From {entry.reason}")
        entries.append(entry)
    lines = set(graph.corrections)
    return entries, [each for each in placing.conflicts if any(cited.quotation in lines for cited in each.citations)]


def _rows(graph: EventGraph) -> list[MentionGroup]:
    """Joins the groups that share a mention, and returns those that are shown or that a correction names."""
    joined = DisjointSet(range(len(graph.events)))
    for group in graph.groups:
        for number in group.mentions[1:]:
            joined.merge(group.mentions[0], number)
    by_event: dict[int, list[MentionGroup]] = {}
    for group in graph.groups:
        by_event.setdefault(joined[group.mentions[0]], []).append(group)

    rows = []
    for groups in by_event.values():
        mentions = [number for group in groups for number in group.mentions]
        is_corrected = any(graph.events[number].corrections for number in mentions)
        first = groups[0] if is_corrected else next((group for group in groups if group.is_shown), None)
        if first is not None:
            dates = [group.date for group in (first, *groups) if group.date]
            cited = {citation for number in mentions for citation in graph.events[number].citations}
            dates = [date for date in dates if date.is_estimate or date.chain or date.statement.citation in cited]
            names = (name for group in (first, *groups) for name in group.names)
            row = dataclasses.replace(
                first,
                mentions=tuple(dict.fromkeys([*first.mentions, *mentions])),
                date=min(dates, key=lambda date: (date.is_estimate, -date.moment.grain), default=None),
                names=tuple(dict.fromkeys(names)),
            )
            rows.append(row)
    return sorted(rows, key=lambda row: row.mentions[0])


def _graph_of(rows: Sequence[MentionGroup], graph: EventGraph) -> EventGraph:
    """Returns a graph with an event for each row, in the same order, and with the dates that were chosen for them."""
    leaders = [-1] * len(graph.events)
    events = list(graph.events)
    chosen = []
    for row in rows:
        lead = row.mentions[0]
        for number in row.mentions:
            leaders[number] = lead
        events[lead] = dataclasses.replace(events[lead], text=row.label)
        if row.date:
            chosen.append(_date_for(lead, events[lead], row.date))
    # Of two dates that cannot both hold, the first is kept. "Two days after the outage" yields to the outage.
    chosen.sort(key=lambda date: (date.is_estimate and date.is_counted, -(date.probability or 0)))
    dates = chosen + [date for date in graph.dates if _still_counts(date)]
    links = [link for link in graph.links if link.statement.rank != Rank.HINT]
    scores = graph.group_scores + graph.scores
    result = EventGraph(graph.story, events, dates, links, scores).regrouped(leaders)
    # A fact stays one though an allegation refers to it, as in "she claims that the crash was his fault".
    for number, row in enumerate(rows):
        if not result.events[number].denied_by:
            result.events[number] = dataclasses.replace(
                result.events[number], **standing_fields(events[row.mentions[0]])
            )
    return result


def _date_for(number: int, lead: TimelineEvent, date: EventDate) -> EventDate:
    """Returns a group's date as its lead's. One that another telling of the event states is only derived."""
    if date.chain or date.is_estimate or date.statement.citation == lead.citations[0]:
        return dataclasses.replace(date, event=number)
    return dataclasses.replace(date, event=number, chain=(date.statement, Statement(lead.text, lead.citations[0])))


def _still_counts(date: EventDate) -> bool:
    """Whether a mention's date holds beside the one chosen for its group: it is the user's, or a stated limit."""
    return date.statement.rank == Rank.USER or (date.statement.rank == Rank.WORDS and date.role in _LIMITS)
