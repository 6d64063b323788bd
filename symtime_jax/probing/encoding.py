"""From sentences to the mean vector of each mention at each layer, in packed and compiled batches."""

from __future__ import annotations

import collections
import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple, TypeVar

import jax
import numpy as np

from symtime_jax.core.event_pairs import Mention, Words
from symtime_jax.data.packing import PackedTexts, pack_texts
from symtime_jax.nn.devices import LocalDevices
from symtime_jax.nn.params import nest, with_kernels_in
from symtime_jax.probing.subjects import Subject, layer_outputs

if TYPE_CHECKING:
    from jaxtyping import Array, Float

# Tokens in a device's batch. Every layer's output comes back to the host, so an accelerator's is modest too.
_CPU_BATCH_TOKENS, _ACCELERATOR_BATCH_TOKENS = 1024, 8192

T = TypeVar("T")

_layer_outputs = jax.jit(layer_outputs, static_argnums=(0, 1))


class Share(NamedTuple):
    """The tokens of one text that belong to a mention, and the weight of each in that mention's mean."""

    mention: int
    start: int
    stop: int
    weight: float


class Tokenised(NamedTuple):
    """What the encoder reads. A sentence is one text, or several in a row if it is longer than the window."""

    texts: list[list[int]]
    shares: list[list[Share]]
    overlong: dict[Words, int]  # Their numbers of tokens.
    unknown_share: float


def tokenise(subject: Subject, mentions: Sequence[Mention]) -> Tokenised:
    vocabulary = subject.pieces
    lead, special = len(vocabulary.opening), len(vocabulary.opening + vocabulary.closing)
    room = subject.window - special
    by_sentence = collections.defaultdict(list)
    for number, mention in enumerate(mentions):
        by_sentence[mention.sentence].append(number)
    texts, shares, overlong = [], [], {}
    for sentence, numbers in by_sentence.items():
        by_word = vocabulary.of_words(sentence)
        pieces, edges = list(itertools.chain(*by_word)), [0, *itertools.accumulate(map(len, by_word))]
        if len(pieces) > room:
            overlong[sentence] = len(pieces) + special
        spans = [(number, edges[mentions[number].start], edges[mentions[number].stop]) for number in numbers]
        size = math.ceil(len(pieces) / math.ceil(len(pieces) / room))  # Even parts, so that none is left bare.
        for first in range(0, len(pieces), size):
            texts.append(vocabulary.opening + pieces[first : first + size] + vocabulary.closing)
            shares.append(
                [
                    Share(number, lead + max(start - first, 0), lead + min(stop - first, size), 1 / (stop - start))
                    for number, start, stop in spans
                    if start < first + size and stop > first
                ]
            )
    unknown = sum(text.count(vocabulary.unknown) for text in texts)
    return Tokenised(texts, shares, overlong, unknown / sum(len(text) - special for text in texts))


def encode(
    subject: Subject, tokenised: Tokenised, dtype: str, on_progress: Callable[[int, int], None] = lambda *_: None
) -> Float[np.ndarray, "L mentions D"]:
    """`on_progress` is told how many texts are done, and of how many."""
    devices = LocalDevices()
    params = devices.replicate(nest(with_kernels_in(dtype, subject.params)))
    sums: dict[int, np.ndarray] = collections.defaultdict(lambda: np.zeros((), np.float32))

    def launch(batch: PackedTexts) -> Array:
        return _layer_outputs(subject.architecture, dtype, params, *devices.split((batch.tokens, batch.segments)))

    done = 0
    launched = ((launch(batch), batch.starts, texts) for batch, texts in _batches(tokenised.texts, devices.count))
    for outputs, starts, texts in _one_ahead(launched):
        states = np.asarray(outputs, np.float32)
        states = states.reshape(len(states), -1, states.shape[-1])
        for offset, text in zip(starts, texts, strict=True):
            for mention, start, stop, weight in tokenised.shares[text]:
                sums[mention] = sums[mention] + states[:, offset + start : offset + stop].sum(axis=1) * weight
        done += len(texts)
        on_progress(done, len(tokenised.texts))
    return np.stack([sums[mention] for mention in range(len(sums))], axis=1)


def _one_ahead(items: Iterator[T]) -> Iterator[T]:
    """The next batch is launched before this one is read, so the devices work while the host takes the means."""
    current = next(items)
    for following in items:
        yield current
        current = following
    yield current


def _batches(texts: Sequence[Sequence[int]], devices: int) -> Iterator[tuple[PackedTexts, np.ndarray]]:
    """Batches of one shape, each with the numbers of its texts."""
    budget = _CPU_BATCH_TOKENS if jax.default_backend() == "cpu" else _ACCELERATOR_BATCH_TOKENS
    tokens, segments, starts = pack_texts(texts, row_count=lambda rows: rows)
    width = tokens.shape[1]
    size = max(1, budget // width) * devices
    tokens, segments = (np.pad(rows, [(0, -len(rows) % size), (0, 0)]) for rows in (tokens, segments))
    for first in range(0, len(tokens), size):
        rows, inside = slice(first, first + size), np.flatnonzero(starts // (width * size) == first // size)
        yield PackedTexts(tokens[rows], segments[rows], starts[inside] - first * width), inside
