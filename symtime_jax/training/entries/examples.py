"""A labelled chronology as the heads' inputs and targets, and several of them as one batch."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from symtime_jax.core.examples import Fields
from symtime_jax.datasets.chronologies import entry_at
from symtime_jax.nn.entry_heads import KEY, MINOR, NO_ROW, EntryInputs
from symtime_jax.nn.values import UNLABELLED, AnyArray
from symtime_jax.timeline.entries.anchor_features import Anchors
from symtime_jax.timeline.entries.mentions import Mentions
from symtime_jax.timeline.events import STANDINGS
from symtime_jax.times.calendar import plain_value

# The sizes of every batch, so that the step is compiled once.
BATCH_MENTIONS, BATCH_PAIRS, BATCH_TIMES = 256, 4096, 128


class EntryTargets(NamedTuple):
    """The right answer for each field of `EntryLogits`, or `UNLABELLED`.

    `anchor` marks every choice that gives the right date, and none if the date is unlabelled or out of reach.
    """

    importance: AnyArray
    lead: AnyArray
    standing: AnyArray
    same: AnyArray
    before: AnyArray
    anchor: AnyArray


class EntryExample(NamedTuple):
    """One document, or one batch, to learn from."""

    inputs: EntryInputs
    targets: EntryTargets


def entry_targets(document: Fields, mentions: Mentions, anchors: Anchors, pairs: np.ndarray) -> EntryTargets:
    """Returns what a document's labelled entries say of its mentions, and of these pairs of them."""
    places = [mentions.parsed.layout.origins[event.offset] for event in mentions.events]
    entries = [entry_at(document, place) for place in places]
    numbers = {id(entry): number for number, entry in enumerate(document["entries"])}
    told = np.array([numbers.get(id(entry), UNLABELLED) for entry in entries])
    steps = np.array([entry["step"] if entry else None for entry in entries], float)  # An unknown step is NaN.

    first, second = pairs.T
    are_told = (told[first] != UNLABELLED) & (told[second] != UNLABELLED)
    are_same = told[first] == told[second]
    return EntryTargets(
        importance=np.array([NO_ROW if entry is None else KEY if entry["key"] else MINOR for entry in entries]),
        lead=_leads(mentions, entries, places),
        standing=np.array([STANDINGS.index(entry["status"]) if entry else UNLABELLED for entry in entries]),
        same=np.where(are_told, are_same, UNLABELLED),
        before=np.where(abs(steps[first] - steps[second]) > 0, steps[first] < steps[second], UNLABELLED),
        anchor=_right_anchors(anchors, entries),
    )


def _leads(mentions: Mentions, entries: Sequence[Fields | None], places: Sequence[int]) -> np.ndarray:
    """Marks each entry's lead: the mention that is highest in the parse, in the first of its spans that has any."""
    best: dict[int, tuple[int, int, int]] = {}
    for number, (entry, place) in enumerate(zip(entries, places, strict=True)):
        if entry is not None:
            span = next(index for index, (start, end) in enumerate(entry["mentions"]) if start <= place < end)
            rank = span, len(list(mentions.events[number].verb.ancestors)), number
            best[id(entry)] = min(rank, best.get(id(entry), rank))
    leads = np.array([UNLABELLED if entry is None else 0 for entry in entries])
    leads[[number for _, _, number in best.values()]] = 1
    return leads


def _right_anchors(anchors: Anchors, entries: Sequence[Fields | None]) -> np.ndarray:
    values = [time.values for time in anchors.times] + [(None,) * anchors.grains().shape[-1]]
    rows = []
    for entry, indices in zip(entries, anchors.numbers, strict=True):
        date = plain_value(entry["date"]) if entry else ""
        gives_date = [value == date for index in indices for value in values[index]]
        rows.append([entry is not None and not date, *gives_date])
    return np.array(rows)


def batches(examples: Sequence[EntryExample], random: np.random.Generator) -> Iterator[EntryExample]:
    """Yields batches without end. Each has the mentions of some documents, and a sample of their labelled pairs."""
    waiting: list[EntryExample] = []
    while True:
        for index in random.permutation(len(examples)):
            piece = _piece_of(examples[index], random)
            if not _fits([*waiting, piece]):
                yield _joined(waiting, random)
                waiting = []
            waiting.append(piece)


def _fits(pieces: Sequence[EntryExample]) -> bool:
    mentions = sum(len(each.inputs.neighbours) for each in pieces)
    return mentions <= BATCH_MENTIONS and sum(len(each.inputs.time_states) for each in pieces) <= BATCH_TIMES


def _piece_of(example: EntryExample, random: np.random.Generator) -> EntryExample:
    """Returns a document's labelled pairs with its mentions or, if it is too long for a batch, with a run of them."""
    inputs, targets = example
    count = size = len(inputs.neighbours)
    while True:
        start = random.integers(count - size + 1)
        run = slice(start, start + size)
        times, anchors = np.unique(inputs.anchors[run], return_inverse=True)
        if size <= BATCH_MENTIONS and len(times) <= BATCH_TIMES:
            break
        size = min(BATCH_MENTIONS, size * 3 // 4)
    kept = (inputs.pairs[:, 0] >= run.start) & (inputs.pairs[:, 1] < run.stop) & (targets.same != UNLABELLED)
    return EntryExample(
        EntryInputs(
            inputs.mention_states[run],
            inputs.mention_facts[run],
            (inputs.neighbours[run] - start).clip(0, size - 1),
            inputs.pairs[kept] - start,
            inputs.pair_facts[kept],
            inputs.time_states[times],
            anchors.reshape(size, -1),
            inputs.anchor_facts[run],
            inputs.anchor_grains[run],
        ),
        EntryTargets(
            targets.importance[run],
            targets.lead[run],
            targets.standing[run],
            targets.same[kept],
            targets.before[kept],
            targets.anchor[run],
        ),
    )


def _joined(pieces: Sequence[EntryExample], random: np.random.Generator) -> EntryExample:
    """Joins some documents into one, and pads it to the sizes of a batch."""
    moved, mentions, times = [], 0, 0
    for inputs, _ in pieces:
        numbers = {"neighbours": inputs.neighbours + mentions, "pairs": inputs.pairs + mentions}
        moved.append(inputs._replace(**numbers, anchors=inputs.anchors + times))
        mentions += len(inputs.neighbours)
        times += len(inputs.time_states)
    sampled = random.permutation(sum(len(each.pairs) for each in moved))[:BATCH_PAIRS]

    def sized(name: str, parts: Sequence[np.ndarray], padding: int) -> np.ndarray:
        whole, size = np.concatenate(parts), BATCH_TIMES if name == "time_states" else BATCH_MENTIONS
        if name in ("pairs", "pair_facts", "same", "before"):
            whole, size = whole[sampled], BATCH_PAIRS
        widths = [(0, size - len(whole))] + [(0, 0)] * (whole.ndim - 1)
        return np.pad(whole, widths, constant_values=0 if whole.dtype == bool else padding)

    by_input = zip(EntryInputs._fields, zip(*moved, strict=True), strict=True)
    by_target = zip(EntryTargets._fields, zip(*(each.targets for each in pieces), strict=True), strict=True)
    return EntryExample(
        EntryInputs(*(sized(name, parts, 0) for name, parts in by_input)),
        EntryTargets(*(sized(name, parts, UNLABELLED) for name, parts in by_target)),
    )
