"""Adds to a source's graph the groups of mentions that become its entries, and each mention's standing."""

import collections
import dataclasses
from collections.abc import Callable, Mapping, Sequence

import numpy as np
from spacy.tokens import Token

from symtime_jax.syntax import grammar
from symtime_jax.syntax.parsed_document import ParsedDocument
from symtime_jax.timeline.entries.anchor_features import Anchors
from symtime_jax.timeline.entries.dating import DateChooser
from symtime_jax.timeline.entries.grouping import Cluster, find_clusters, is_plain_step, lead_merits, worth_showing
from symtime_jax.timeline.entries.judging import Judgement
from symtime_jax.timeline.entries.labels import clause_word, label_of
from symtime_jax.timeline.entries.mentions import Mentions
from symtime_jax.timeline.entries.names import Names
from symtime_jax.timeline.entries.standing import denier_of
from symtime_jax.timeline.event_graph import EventDate, MentionGroup, PairScores
from symtime_jax.timeline.events import ALLEGED, PLANNED, STANDINGS

_SHORT_LABEL, _SHORT_CELL = 6, 6  # Words.
_LIKELY_STANDING = 0.6  # The heads alone mark an event as no fact if they are this sure.


def choose_by_heads(mentions: Mentions, anchors: Anchors, judgement: Judgement) -> None:
    """Fills in the groups of the mentions' graph and their order, as the heads judge them."""
    merits = lead_merits(mentions, judgement)
    shown = _one_for_each_clause(mentions, worth_showing(mentions, find_clusters(mentions, judgement, merits)))
    _add_groups(mentions, shown, DateChooser(mentions, anchors, judgement.anchor, merits).date_of)
    mentions.graph.group_scores = _order_of_groups(mentions, judgement, merits)
    likely = [STANDINGS[row.argmax()] if row.max() >= _LIKELY_STANDING else "" for row in judgement.standing]
    _add_standings(mentions, likely)


def choose_by_rules(mentions: Mentions) -> None:
    """Does the same for a model with no heads: each main clause is a row, and so is whatever has a date."""
    steps = [number for number in range(len(mentions)) if is_plain_step(mentions, number)] or range(len(mentions))
    shown = _one_for_each_clause(mentions, [Cluster((number,), worth=1) for number in steps])
    dates = mentions.stated.dates
    _add_groups(mentions, shown, lambda numbers: next((dates[each] for each in numbers if each in dates), None))
    _add_standings(mentions, [""] * len(mentions))


def _one_for_each_clause(mentions: Mentions, shown: Sequence[Cluster]) -> dict[Cluster, Token]:
    """Joins the clusters that one clause would label, and returns each with the word that heads its label.

    Those to which the wording gives different dates stay apart, each under its own word.
    """
    by_clause = collections.defaultdict(list)
    for cluster in sorted(shown, key=lambda each: -each.worth):
        by_clause[mentions.sentences[cluster.lead], _clause_of(mentions, cluster.lead).i].append(cluster)

    dates, rows = mentions.stated.dates, {}
    for clusters in by_clause.values():
        moments = [dates[each.lead].moment if each.lead in dates else None for each in clusters]
        usual = next(filter(None, moments), None)
        by_date: dict[object, Cluster] = {}
        for cluster, moment in zip(clusters, moments, strict=True):
            first = by_date.setdefault(moment or usual, cluster)
            if first is not cluster:
                by_date[moment or usual] = first._replace(mentions=first.mentions + cluster.mentions)
        for cluster in by_date.values():
            word = mentions.events[cluster.lead].verb
            rows[cluster] = word if len(by_date) > 1 and grammar.is_verb(word) else _clause_of(mentions, cluster.lead)
    return rows


def _clause_of(mentions: Mentions, number: int) -> Token:
    return clause_word(mentions.events[number].verb, mentions.has_own_date(number))


def _add_groups(
    mentions: Mentions, shown: Mapping[Cluster, Token], date_of: Callable[[Sequence[int]], EventDate | None]
) -> None:
    """Adds a group for each row, and a hidden one for each other mention, so that a correction can promote it."""
    events = mentions.events
    rows_in: dict[int, list[Token]] = collections.defaultdict(list)
    for cluster, head in shown.items():
        rows_in[events[cluster.lead].sentence].append(head)
    names = Names(mentions.parsed, list(rows_in))

    def group(numbers: tuple[int, ...], head: Token, is_shown: bool) -> MentionGroup:
        lead = events[numbers[0]]
        label = _cell_before(mentions.parsed, lead.sentence) + label_of(lead.verb, head, rows_in[lead.sentence])
        return MentionGroup(numbers, label, is_shown, date_of(numbers), names.of(label, lead.sentence, lead.verb))

    groups = _without_repeats([group(each.mentions, shown[each], is_shown=True) for each in sorted(shown)], mentions)
    in_rows = {number for cluster in shown for number in cluster.mentions}
    for number in sorted(set(range(len(mentions))) - in_rows):
        groups.append(group((number,), _clause_of(mentions, number), is_shown=False))
    mentions.graph.groups = sorted(groups, key=lambda each: each.mentions)


def _cell_before(parsed: ParsedDocument, sentence: int) -> str:
    """Returns "Ann | " for the cell "Restarted it" of a table's row, whose short cell before it says who or what."""
    block = parsed.sentences[sentence].paragraph
    if sentence == 0 or not parsed.layout.blocks[block].cells or parsed.sentences[sentence - 1].paragraph != block:
        return ""
    cell = parsed.parses[sentence - 1]
    is_a_name = len(cell) <= _SHORT_CELL and not any(map(grammar.is_verb, cell))
    return f"{cell.text} | " if is_a_name else ""


def _without_repeats(groups: Sequence[MentionGroup], mentions: Mentions) -> list[MentionGroup]:
    """Joins each row to one of the same date that has all of its words: in its sentence, or as the whole label.

    Rows of a few words with no firm date stay apart, since "She knocked" may well be told of two events.
    """
    kept: list[MentionGroup] = []
    places: dict[object, list[int]] = collections.defaultdict(list)  # Indices into `kept`, by a date and a wording.
    for group in sorted(groups, key=lambda each: -len(each.label)):
        date = group.date.moment if group.date else None
        keys: list[object] = [(date, mentions.sentences[group.mentions[0]])] if date else []
        if (group.date and not group.date.is_estimate) or len(group.label.split()) > _SHORT_LABEL:
            keys.append((date, group.label.casefold()))
        fuller = (
            index for key in keys for index in places[key] if group.label.casefold() in kept[index].label.casefold()
        )
        index = next(fuller, len(kept))
        if index == len(kept):
            kept.append(group)
        else:
            # What is only alleged leads, so that the row is marked so, and its date is not taken for the claim's.
            is_marked = bool(mentions.standings[group.mentions[0]].status)
            first, second = (group, kept[index]) if is_marked else (kept[index], group)
            kept[index] = dataclasses.replace(first, mentions=first.mentions + second.mentions)
        for key in keys:
            places[key] = list(dict.fromkeys([*places[key], index]))
    return kept


def _add_standings(mentions: Mentions, by_heads: Sequence[str]) -> None:
    """Marks what is no plain fact. The grammar has the first word, and then the heads."""
    events = mentions.graph.events
    for number, (standing, likely) in enumerate(zip(mentions.standings, by_heads, strict=True)):
        event = events[number]
        word = mentions.events[number].verb
        is_future = grammar.is_verb(word) and grammar.is_future(word)
        status = standing.status or (PLANNED if is_future else likely or event.status)
        denier = denier_of(mentions.parsed.parses, mentions.events[number].sentence) if status == ALLEGED else ""
        events[number] = dataclasses.replace(
            event,
            status=status,
            planned=status == PLANNED,
            attributed_to="" if status == PLANNED else standing.attributed_to,
            denied_by=denier,
        )


def _order_of_groups(mentions: Mentions, judgement: Judgement, merits: np.ndarray) -> PairScores:
    """Returns the probability that each group starts before each other: a weighted mean over their mentions' pairs."""
    count = len(mentions.graph.events)
    leads = np.arange(count)
    for group in mentions.graph.groups:
        leads[list(group.mentions)] = group.mentions[0]
    pairs = np.concatenate([judgement.pairs, judgement.pairs[:, ::-1]])
    before = np.concatenate([judgement.before, 1 - judgement.before])
    weights = merits[pairs].prod(axis=1) + 1e-9
    codes, rows = np.unique(leads[pairs] @ [count, 1], return_inverse=True)
    starts = np.bincount(rows, weights * before) / np.bincount(rows, weights) if len(pairs) else np.zeros(0)
    return _with_readers_ends(np.stack(np.divmod(codes, count), axis=-1), starts, mentions.graph.scores, count)


def _with_readers_ends(pairs: np.ndarray, starts: np.ndarray, read: PairScores, count: int) -> PairScores:
    """Completes the scores of these pairs. An event is taken to be over before one that it was not read with."""
    codes = read.pairs @ [count, 1]
    _, ours, theirs = np.intersect1d(pairs @ [count, 1], codes, return_indices=True)
    ends, distances = np.ones(len(pairs)), np.zeros(len(pairs), int)
    ends[ours], distances[ours] = read.ends[theirs], read.distances[theirs]
    return PairScores(pairs, starts, ends, distances)
