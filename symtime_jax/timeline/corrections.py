"""Applying a user's corrections to an event graph, and turning them into training data."""

import collections
import dataclasses
import itertools
from collections.abc import Iterator, Mapping, Sequence

from symtime_jax.core.errors import InputError
from symtime_jax.core.examples import Fields
from symtime_jax.core.hypotheses import as_typed
from symtime_jax.core.labelled_documents import HAPPENED, NO_EVENT, PLANNED
from symtime_jax.matching.matcher import Matcher, only_one
from symtime_jax.timeline.correction_lines import Correction, Named
from symtime_jax.timeline.event_graph import EventDate, EventGraph, EventLink, MentionGroup
from symtime_jax.timeline.events import CORRECTED, TimelineEvent
from symtime_jax.timeline.naming import as_candidate, name_of
from symtime_jax.timeline.result import Timeline
from symtime_jax.times.calendar import Moment

_DROPPED = -1  # The leader of an event that is left out.


def correct(graph: EventGraph, corrections: Sequence[Correction]) -> EventGraph:
    """Applies corrections to a graph, and returns the corrected graph. The one that is given is changed too.

    Events that the corrections add must be in the graph already. A correction that cannot be used is left out with a
    note, and the others still hold. Of several dates for one event, the last holds.
    """
    leaders = list(range(len(graph.events)))  # As `EventGraph.regrouped` takes them.
    names = _Names(graph.events, graph.groups)
    dates: list[tuple[int, Correction]] = []
    for correction in corrections:
        try:
            named = [names.find(each) for each in (correction.event, correction.other) if each]
            _check_usable(correction, [leaders[number] for number in named])
        except InputError as error:
            graph.notes.append(f"The correction {correction.line} is not used: {error}")
            continue
        first, second = named[0], named[-1]
        if correction.action == "date":
            dates.append((first, correction))
            continue
        for number in dict.fromkeys(named):
            _mark(graph, number, correction)  # That is all that `keep` and `add` need.
        is_within_an_entry = correction.action == "order" and names.lead_of(first) == names.lead_of(second)
        if correction.action == "keep" or is_within_an_entry:  # The user sees two events where the model saw one.
            for number in named:
                graph.split_off(number)
        if correction.action == "order":
            earlier, later = named if correction.value == "before" else reversed(named)
            graph.links.insert(0, EventLink(earlier, later, correction.statement))
        elif correction.action == "merge":
            leaders = [leaders[second] if leader == leaders[first] else leader for leader in leaders]
        elif correction.action == "drop":
            gone = {leaders[first], leaders[names.lead_if_in_label(first, correction.event.words)]}
            leaders = [_DROPPED if leader in gone else leader for leader in leaders]
            graph.dropped.append(graph.events[first])
        elif correction.action == "rename":
            names.add(first, correction.value)
            graph.rename(first, correction.value)

    last_dates = {names.lead_of(leaders[number]): (number, correction) for number, correction in dates}
    for number, correction in last_dates.values():
        _mark(graph, number, correction)
        graph.dates.append(EventDate(number, Moment.parse(correction.value), correction.statement))
    graph.corrections = [correction.line for correction in corrections]
    return graph.regrouped(leaders)


def _check_usable(correction: Correction, leaders: Sequence[int]) -> None:
    """Raises `InputError` if the correction cannot apply to its events, which have these leaders."""
    if _DROPPED in leaders:
        raise InputError("an earlier line drops its event.")
    if correction.action == "order" and leaders[0] == leaders[1]:
        raise InputError(f"it names one event twice, and an event cannot start {correction.value} itself.")


def _mark(graph: EventGraph, number: int, correction: Correction) -> None:
    """Adds a correction's line to those of an event."""
    event = graph.events[number]
    graph.events[number] = dataclasses.replace(event, corrections=(*event.corrections, correction.line))


class _Names:
    """Finds events by their own words, by their entries' labels, or by the names that corrections have given them."""

    def __init__(self, events: Sequence[TimelineEvent], groups: Sequence[MentionGroup]) -> None:
        self._rows = [group for group in groups if group.is_shown]
        self._leads = {number: row.mentions[0] for row in self._rows for number in row.mentions}
        self._label_of = {row.mentions[0]: row.label for row in self._rows}
        self._labels = Matcher(as_candidate(events[row.mentions[0]])._replace(text=row.label) for row in self._rows)
        self._events, self._matcher = events, Matcher(map(as_candidate, events))
        self._event_numbers = list(range(len(events)))  # The event of each of the matcher's candidates.
        self._by_place: dict[int | None, list[int]] = collections.defaultdict(list)
        for number, event in enumerate(events):
            if event.head:
                self._by_place[event.head[0]].append(number)

    def add(self, number: int, name: str) -> None:
        self._matcher.add(as_candidate(self._events[number])._replace(text=name))
        self._event_numbers.append(number)

    def lead_of(self, number: int) -> int:
        """Returns the lead of the entry that an event is in, or else the event itself."""
        return self._leads.get(number, number)

    def lead_if_in_label(self, number: int, words: str) -> int:
        """Returns the lead of an event's entry if `words` were copied from the entry's label, or else the event."""
        lead = self.lead_of(number)
        is_one_sentence = self._events[lead].citations[:1] == self._events[number].citations[:1]
        return lead if is_one_sentence and words.casefold() in self._label_of.get(lead, "").casefold() else number

    def find(self, named: Named) -> int:
        """Returns the number of the one event that is named. Raises `InputError` if none is, or several are."""
        at_place = self._from_source(self._by_place[named.place], named.source)
        at_place = [number for number in at_place if _has_sentence(self._events[number], named.sentence)]
        found = [number for number in at_place if as_typed(self._events[number].text) == named.words]
        if not found:  # No place is given, the words are only some of the event's, or the text has been edited since.
            candidates = self._matcher.quoted(named.words, named.sentence)
            fitting = list(dict.fromkeys(self._event_numbers[candidate] for candidate in candidates))
            fitting = self._from_source(fitting, named.source)
            found = [number for number in fitting if number in at_place] or fitting
        if named.place is None:
            found = self._as_entries(found, named)
        if not found and named.sentence:  # Its words have changed, as when a line that renamed it is taken back.
            found = at_place
        only_one(named.words, [name_of(self._events[number]) for number in found], self._remedy(found))
        return found[0]

    def _as_entries(self, found: list[int], named: Named) -> list[int]:
        """Returns the lead of the entry that the words name, where they name no single event or are its whole label."""
        leads = list(dict.fromkeys(map(self.lead_of, found)))
        if len(found) > 1 and len(leads) == 1:
            return leads
        rows = [self._rows[index] for index in self._labels.copied(named.words, named.sentence)]
        whole = [row for row in rows if as_typed(row.label).casefold() == named.words.casefold()]
        by_label = self._from_source([row.mentions[0] for row in whole or rows], named.source)
        return by_label if by_label and (whole or not found) else found

    def _from_source(self, numbers: list[int], source: str) -> list[int]:
        """Those of the events that the source of this name tells, or else a source whose path ends with it."""
        if not source:
            return numbers
        paths = {number: [_slashed(each.source) for each in self._events[number].citations] for number in numbers}
        wanted = _slashed(source)
        by_whole_name = [number for number in numbers if wanted in paths[number]]
        return by_whole_name or [number for number in numbers if any(path.endswith(wanted) for path in paths[number])]

    def _remedy(self, found: Sequence[int]) -> str:
        heads = [self._events[number].head for number in found[:2]]
        places = " or ".join(dict.fromkeys(f"@{head[0]}" for head in heads if head))
        by_place = f", or its place, such as {places}" if places else ""
        return f'Give more words, or add: in "its sentence", from "its file"{by_place}.'


def _has_sentence(event: TimelineEvent, sentence: str) -> bool:
    return not sentence or any(sentence in each.quotation for each in event.citations)


def _slashed(path: str) -> str:
    """Returns a path with a forward slash before each of its parts, so that endings compare by whole parts."""
    return "/" + path.replace("\\", "/").lstrip("/")


def training_rows(timeline: Timeline, texts: Mapping[str, str]) -> Iterator[Fields]:
    """Yields a labelled document for each source that was corrected, with only what the user settled.

    Args:
        timeline: A timeline that was built with corrections.
        texts: The text of each of its sources, by name.
    """
    for source, text in texts.items():
        told = _told_in(source, timeline.events)
        pairs = _settled_pairs(told)
        corrected = [event for event in told if event.corrections]
        labelled = dict.fromkeys([*corrected, *itertools.chain(*pairs)])
        statuses = {event.head: PLANNED if event.planned else HAPPENED for event in labelled}
        statuses |= {event.head: NO_EVENT for event in _told_in(source, timeline.dropped)}
        events = [{"id": head[0], "start": head[0], "status": status} for head, status in statuses.items() if head]
        relations = [
            {"first": a.head[0], "relation": "before", "second": b.head[0]} for a, b in pairs if a.head and b.head
        ]
        if events:
            yield {"document": source, "text": text, "events": events, "relations": relations}


def _told_in(source: str, events: Sequence[TimelineEvent]) -> list[TimelineEvent]:
    return [event for event in events if event.head and event.citations[0].source == source]


def _settled_pairs(events: Sequence[TimelineEvent]) -> list[tuple[TimelineEvent, TimelineEvent]]:
    """Returns each pair of events whose order a correction settles, with the earlier event first."""
    pairs = []
    corrected = [event for event in events if event.corrections]
    for one, other in itertools.product(corrected, events):
        earlier, later = (other, one) if other.start < one.start else (one, other)
        if one is not other and _is_settled(earlier, later):
            pairs.append((earlier, later))
    return list(dict.fromkeys(pairs))


def _is_settled(first: TimelineEvent, second: TimelineEvent) -> bool:
    """Whether one correction names both events, or their dates order them and one of the two is corrected."""
    is_ordered = not set(first.corrections).isdisjoint(second.corrections)
    return is_ordered or (CORRECTED in (first.basis, second.basis) and first.surely_precedes(second))
