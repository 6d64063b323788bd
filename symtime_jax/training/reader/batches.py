"""Labelled documents as the read-once model's windows and rows, under either trainer."""

from __future__ import annotations

import dataclasses
import itertools
import random
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple

import jax.numpy as jnp
import numpy as np

from symtime_jax.core.labelled_documents import STATUSES, LabelledDocument, LabelledPair
from symtime_jax.nn.network import UNLABELLED, AnyArray, TokenRows
from symtime_jax.nn.reader import PairInputs
from symtime_jax.tokens.packing import Encoded, RowShape, plan_rows
from symtime_jax.tokens.windows import DocumentEncoder

if TYPE_CHECKING:
    from jaxtyping import Array

_TOKENS_A_WINDOW = 16  # At the least, when several share a row.
ROW_FEATURES: tuple[str, ...] = ("inputs", "segments", "first", "second", "is_about_end")
ROW_FEATURES += ("statuses", "duration", "relation", "distance", "pair_counts")


class WindowLabels(NamedTuple):
    """Arrays as long as a row, whose last three parts are of its pairs. A 0 in `weight` is padding.

    Attributes:
        statuses: For each token, a bit for each status that it may have, or 0 if nothing is known.
        duration: Each token's unit, or `UNLABELLED`.
        relation: 0 for before, and 1 for after.
        distance: Each pair's unit, or `UNLABELLED`.
        weight: One over the root of the count of its window's pairs, so that a dense window drowns no others.
    """

    statuses: AnyArray
    duration: AnyArray
    relation: AnyArray
    distance: AnyArray
    weight: AnyArray


@dataclasses.dataclass(frozen=True)
class LabelledWindow:
    """Its pairs name tokens by their columns. `story` and `document` keep a text's windows in one split."""

    tokens: tuple[int, ...]
    statuses: tuple[int, ...]
    durations: tuple[int, ...]
    pairs: tuple[LabelledPair, ...]
    story: str = dataclasses.field(compare=False, repr=False)
    document: str = dataclasses.field(default="", compare=False)

    @property
    def estimates(self) -> set[str]:
        has = {"distance": any(p.distance is not None for p in self.pairs), "duration": max(self.durations) >= 0}
        return {name for name, is_labelled in has.items() if is_labelled}


def labelled_windows(document: LabelledDocument, encoder: DocumentEncoder) -> Iterator[LabelledWindow]:
    """Those that teach anything. A pair is learnt in every window that holds both of its events."""
    text = encoder.tokenize(document.story)
    if not text.words and not all(event.phrase for event in document.events):
        return
    keys = [event.phrase or text.anchors[text.word_at(event.start)] for event in document.events]
    statuses: dict[int | str, int] = dict.fromkeys(text.anchors, _bits(document.unmarked))
    statuses |= {key: _bits(event.statuses) for key, event in zip(keys, document.events, strict=True)}
    units = {key: event.duration for key, event in zip(keys, document.events, strict=True)}
    for tokens, places in encoder.windows(text.tokens, [event.phrase for event in document.events if event.phrase]):
        pairs = [
            pair._replace(first=places[first], second=places[second])
            for pair in document.pairs
            if (first := keys[pair.first]) != (second := keys[pair.second]) and first in places and second in places
        ]
        if len(pairs) > len(tokens):  # A row has as many places for pairs as for tokens.
            pairs = random.Random(len(pairs)).sample(pairs, len(tokens))
        bits, durations = [0] * len(tokens), [UNLABELLED] * len(tokens)
        for key, column in places.items():
            bits[column], durations[column] = statuses.get(key, 0), _label(units.get(key))
        if pairs or any(bits) or max(durations) >= 0:
            yield LabelledWindow(
                tuple(tokens), tuple(bits), tuple(durations), tuple(pairs), document.story, document.document
            )


def _bits(statuses: Sequence[str]) -> int:
    return sum(1 << STATUSES.index(name) for name in set(statuses)) % ((1 << len(STATUSES)) - 1)


def _label(unit: int | None) -> int:
    return UNLABELLED if unit is None else unit


def packed(windows: Sequence[LabelledWindow], width: int) -> list[list[LabelledWindow]]:
    """The windows side by side in rows, in the order of each row's earliest one."""
    plan = plan_rows([Encoded(window.tokens, (0,)) for window in windows], RowShape(width, width // _TOKENS_A_WINDOW))
    return [[windows[index] for index in row] for row in sorted(plan, key=min)]


def in_batches(
    rows: Iterable[Sequence[LabelledWindow]], size: int, width: int
) -> Iterator[tuple[PairInputs, WindowLabels]]:
    stream = iter(rows)
    while chunk := list(itertools.islice(stream, size)):
        yield as_arrays([*chunk, *[()] * (size - len(chunk))], width)


def as_arrays(rows: Sequence[Sequence[LabelledWindow]], width: int) -> tuple[PairInputs, WindowLabels]:
    tokens, segments, statuses, first, second, is_about_end, relation = np.zeros((7, len(rows), width), np.int32)
    duration, distance = np.full((2, len(rows), width), UNLABELLED, np.int32)
    weight = np.zeros((len(rows), width), np.float32)
    for row, windows in enumerate(rows):
        column = 0
        for segment, window in enumerate(windows, 1):
            place = row, slice(column, column + len(window.tokens))
            tokens[place], segments[place] = window.tokens, segment
            statuses[place], duration[place] = window.statuses, window.durations
            for slot, pair in enumerate(window.pairs, column):
                first[row, slot], second[row, slot] = column + pair.first, column + pair.second
                is_about_end[row, slot], relation[row, slot] = pair.is_about_end, not pair.before
                distance[row, slot], weight[row, slot] = _label(pair.distance), len(window.pairs) ** -0.5
            column += len(window.tokens)
    inputs = PairInputs(TokenRows(tokens, None, segments), first, second, is_about_end > 0)
    return inputs, WindowLabels(statuses, duration, relation, distance, weight)


def as_features(rows: Sequence[Sequence[LabelledWindow]], width: int) -> dict[str, np.ndarray]:
    """`as_arrays` in whole numbers, as seqio has them. `pair_counts` stands for the weights."""
    inputs, labels = as_arrays(rows, width)
    counts = np.divide(1, labels.weight**2, out=np.zeros_like(labels.weight), where=labels.weight > 0).round()
    arrays = inputs.rows.encoder_tokens, inputs.rows.encoder_segments, *inputs[1:], *labels[:-1], counts
    return {name: np.asarray(array, np.int32) for name, array in zip(ROW_FEATURES, arrays, strict=True)}


def from_features(batch: Mapping[str, Array]) -> tuple[PairInputs, WindowLabels]:
    tokens, segments, first, second, is_about_end, *labels, counts = (batch[name] for name in ROW_FEATURES)
    weight = jnp.where(counts > 0, jnp.maximum(counts, 1) ** -0.5, 0)
    inputs = PairInputs(TokenRows(tokens, None, segments), first, second, is_about_end > 0)
    # t5x pads a batch with zeros, which are no labels.
    statuses, duration, relation, distance = labels
    return inputs, WindowLabels(statuses, jnp.where(segments > 0, duration, UNLABELLED), relation, distance, weight)
