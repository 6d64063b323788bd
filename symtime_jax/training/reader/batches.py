"""Labelled documents as the read-once model's windows and rows, under either trainer."""

from __future__ import annotations

import dataclasses
import itertools
import random
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple

import jax.numpy as jnp
import numpy as np

from symtime_jax.core.hypotheses import Query
from symtime_jax.core.labelled_documents import STATUSES, LabelledDocument, LabelledPair
from symtime_jax.nn.reader import PairInputs
from symtime_jax.nn.values import UNLABELLED, AnyArray, TokenRows
from symtime_jax.tokens.packing import Encoded, RowShape, plan_rows
from symtime_jax.tokens.windows import DocumentEncoder, Window

if TYPE_CHECKING:
    from jaxtyping import Array

_TOKENS_A_WINDOW = 16  # A row holds at most one window for every so many of its tokens.
_EVERY_STATUS = (1 << len(STATUSES)) - 1
# The names of a row's arrays in a seqio task.
ROW_FEATURES: tuple[str, ...] = (
    "inputs",
    "segments",
    "first",
    "second",
    "is_about_end",
    "statuses",
    "duration",
    "relation",
    "distance",
    "pair_counts",
)

_Key = int | str  # How a `Window` knows an event: by its token's place in the document, or by its phrase.


class WindowLabels(NamedTuple):
    """The labels of rows of windows. Every array has the shape of the rows, whether it is about tokens or pairs.

    Attributes:
        statuses: For each token, a bit for each status that it may have, or 0 if nothing is known.
        duration: For each token, its event's duration as a unit, or `UNLABELLED`.
        relation: For each pair, 0 for before and 1 for after.
        distance: For each pair, its distance as a unit, or `UNLABELLED`.
        weight: For each pair, one over the square root of the number of pairs in its window, so that a dense window
            does not drown out the others. It is 0 where there is no pair.
    """

    statuses: AnyArray
    duration: AnyArray
    relation: AnyArray
    distance: AnyArray
    weight: AnyArray


@dataclasses.dataclass(frozen=True)
class LabelledWindow:
    """One window of a document, with the labels that fall inside it.

    Attributes:
        tokens: What the encoder reads.
        statuses: For each token, a bit for each status that it may have, or 0 if nothing is known.
        durations: For each token, its event's duration as a unit, or `UNLABELLED`.
        pairs: The labelled pairs, whose `first` and `second` are columns of `tokens`.
        story: The whole text, which keeps all its windows on one side of the dev split.
        document: The document's name, which does the same for all the texts of one document.
    """

    tokens: tuple[int, ...]
    statuses: tuple[int, ...]
    durations: tuple[int, ...]
    pairs: tuple[LabelledPair, ...]
    story: str = dataclasses.field(compare=False, repr=False)
    document: str = dataclasses.field(default="", compare=False)

    @property
    def estimates(self) -> set[str]:
        """Which of `distance` and `duration` this window has labels for."""
        labelled = set()
        if any(pair.distance is not None for pair in self.pairs):
            labelled.add("distance")
        if max(self.durations) >= 0:
            labelled.add("duration")
        return labelled


def labelled_windows(document: LabelledDocument, encoder: DocumentEncoder) -> Iterator[LabelledWindow]:
    """Cuts a document into windows, and yields the ones that have any label.

    A pair is learnt in every window that holds both of its events.
    """
    text = encoder.tokenize(document.story)
    if not text.words and not all(event.phrase for event in document.events):
        return  # An event points at a word, and the text has none.

    keys: list[_Key] = [event.phrase or text.anchors[text.word_at(event.start)] for event in document.events]
    status_of: dict[_Key, int] = dict.fromkeys(text.anchors, _bits(document.unmarked))
    duration_of: dict[_Key, int] = {}
    for key, event in zip(keys, document.events, strict=True):
        status_of[key] = _bits(event.statuses)
        duration_of[key] = _label(event.duration)

    phrases = [event.phrase for event in document.events if event.phrase]
    for window in encoder.windows(text.tokens, phrases):
        pairs = _pairs_in(window, document.pairs, keys)
        statuses = [0] * len(window.tokens)
        durations = [UNLABELLED] * len(window.tokens)
        for key, column in window.places.items():
            statuses[column] = status_of.get(key, 0)
            durations[column] = duration_of.get(key, UNLABELLED)
        if pairs or any(statuses) or max(durations) >= 0:
            yield LabelledWindow(
                tuple(window.tokens), tuple(statuses), tuple(durations), tuple(pairs), document.story, document.document
            )


def asking_window(query: Query, encoder: DocumentEncoder) -> tuple[LabelledWindow, bool]:
    """Returns one window whose only pair is the query's, and whether the story was shortened to fit it.

    The pair's label is a stand-in. The events are named in alphabetical order, as `symtime predict` names them.
    """
    pair = query.hypothesis.comparison
    window, truncated = encoder.one_window(query.story, sorted({pair.event_a, pair.event_b}))
    asked = LabelledPair(window.places[pair.event_a], window.places[pair.event_b], is_about_end=pair.with_end)
    length = len(window.tokens)
    return LabelledWindow(tuple(window.tokens), (0,) * length, (UNLABELLED,) * length, (asked,), query.story), truncated


def _pairs_in(window: Window, pairs: Sequence[LabelledPair], keys: Sequence[_Key]) -> list[LabelledPair]:
    """Returns the pairs that have both events in the window, with their columns in place of their numbers."""
    columns = window.places
    inside = []
    for pair in pairs:
        first, second = keys[pair.first], keys[pair.second]
        if first != second and first in columns and second in columns:
            inside.append(pair._replace(first=columns[first], second=columns[second]))
    if len(inside) > len(window.tokens):  # A row has only as many places for pairs as for tokens.
        return random.Random(len(inside)).sample(inside, len(window.tokens))
    return inside


def _bits(statuses: Sequence[str]) -> int:
    """Returns a bit for each of these statuses, or 0 if all are allowed, since then nothing is known."""
    bits = sum(1 << STATUSES.index(name) for name in set(statuses))
    return 0 if bits == _EVERY_STATUS else bits


def _label(unit: int | None) -> int:
    return UNLABELLED if unit is None else unit


def packed(windows: Sequence[LabelledWindow], width: int) -> list[list[LabelledWindow]]:
    """Groups the windows into rows of at most `width` tokens. Rows come in the order of their earliest windows."""
    texts = [Encoded(window.tokens, (0,)) for window in windows]  # Each takes one of its row's slots.
    plan = plan_rows(texts, RowShape(width, slots=width // _TOKENS_A_WINDOW))
    return [[windows[index] for index in row] for row in sorted(plan, key=min)]


def in_batches(
    rows: Iterable[Sequence[LabelledWindow]], size: int, width: int
) -> Iterator[tuple[PairInputs, WindowLabels]]:
    """Yields the rows as arrays of `size` rows and `width` columns. The last batch is filled up with empty rows."""
    stream = iter(rows)
    while chunk := list(itertools.islice(stream, size)):
        empty_rows = [()] * (size - len(chunk))
        yield as_arrays([*chunk, *empty_rows], width)


def as_arrays(rows: Sequence[Sequence[LabelledWindow]], width: int) -> tuple[PairInputs, WindowLabels]:
    """Returns the network's inputs and the labels for rows from `packed`, padded to `width` columns."""
    shape = len(rows), width
    # These have an entry for each token.
    tokens = np.zeros(shape, np.int32)
    segments = np.zeros(shape, np.int32)
    statuses = np.zeros(shape, np.int32)
    duration = np.full(shape, UNLABELLED, np.int32)
    # These have an entry for each pair. A window's pairs start in the same column as its tokens.
    first = np.zeros(shape, np.int32)
    second = np.zeros(shape, np.int32)
    is_about_end = np.zeros(shape, bool)
    relation = np.zeros(shape, np.int32)
    distance = np.full(shape, UNLABELLED, np.int32)
    weight = np.zeros(shape, np.float32)

    for row, windows in enumerate(rows):
        start = 0
        for segment, window in enumerate(windows, 1):
            end = start + len(window.tokens)
            tokens[row, start:end] = window.tokens
            segments[row, start:end] = segment
            statuses[row, start:end] = window.statuses
            duration[row, start:end] = window.durations
            for slot, pair in enumerate(window.pairs, start):
                first[row, slot] = start + pair.first
                second[row, slot] = start + pair.second
                is_about_end[row, slot] = pair.is_about_end
                relation[row, slot] = not pair.before
                distance[row, slot] = _label(pair.distance)
                weight[row, slot] = len(window.pairs) ** -0.5
            start = end
    inputs = PairInputs(TokenRows(tokens, None, segments), first, second, is_about_end)
    return inputs, WindowLabels(statuses, duration, relation, distance, weight)


def as_features(rows: Sequence[Sequence[LabelledWindow]], width: int) -> dict[str, np.ndarray]:
    """Returns the arrays of `as_arrays` as seqio features, under the names in `ROW_FEATURES`.

    Features are whole numbers, so in place of its weight each pair has the number of pairs in its window.
    """
    inputs, labels = as_arrays(rows, width)
    is_pair = labels.weight > 0
    pair_counts = np.divide(1, labels.weight**2, out=np.zeros_like(labels.weight), where=is_pair).round()
    features = {
        "inputs": inputs.rows.encoder_tokens,
        "segments": inputs.rows.encoder_segments,
        "first": inputs.first,
        "second": inputs.second,
        "is_about_end": inputs.is_about_end,
        "statuses": labels.statuses,
        "duration": labels.duration,
        "relation": labels.relation,
        "distance": labels.distance,
        "pair_counts": pair_counts,
    }
    return {name: np.asarray(features[name], np.int32) for name in ROW_FEATURES}


def from_features(batch: Mapping[str, Array]) -> tuple[PairInputs, WindowLabels]:
    """Returns the network's inputs and the labels for a batch of seqio features. It undoes `as_features`."""
    segments, pair_counts = batch["segments"], batch["pair_counts"]
    weight = jnp.where(pair_counts > 0, jnp.maximum(pair_counts, 1) ** -0.5, 0)
    rows = TokenRows(batch["inputs"], None, segments)
    inputs = PairInputs(rows, batch["first"], batch["second"], batch["is_about_end"] > 0)
    # t5x pads a batch with zeros, which must not be read as the shortest duration.
    duration = jnp.where(segments > 0, batch["duration"], UNLABELLED)
    return inputs, WindowLabels(batch["statuses"], duration, batch["relation"], batch["distance"], weight)
