"""T5's span corruption (Raffel et al. 2020): a text with some spans hidden, and the target that names them."""

import itertools
from collections.abc import Sequence

import numpy as np

from symtime_jax.core.prompts import END_ID, FIRST_SENTINEL_ID

# The longest input and target of a corrupted paragraph.
MAX_TEXT_TOKENS = 128
MAX_TARGET_TOKENS = 28

# 15% of the tokens go missing, in spans of three on average.
_NOISE_DENSITY = 0.15
_MEAN_SPAN = 3


def corrupt_spans(tokens: Sequence[int], seed: int, max_inputs: int, max_targets: int) -> tuple[list[int], list[int]]:
    """Hides random spans in a random stretch of `tokens`, and returns the model's inputs and targets.

    The inputs have a sentinel in place of each span, and the targets have each sentinel followed by its span.
    The stretch is short enough that the two fit in `max_inputs` and `max_targets` tokens without being cut.
    """
    random = np.random.default_rng(seed)
    length = min(len(tokens), min(max_inputs, MAX_TEXT_TOKENS) - 1)
    while length > 2 and sum(_noise_and_spans(length)) + 1 > max_targets:
        length -= 1
    if length < 2:
        return [FIRST_SENTINEL_ID, END_ID], [FIRST_SENTINEL_ID, *tokens[:1], END_ID]
    position = int(random.integers(len(tokens) - length + 1))
    noise, spans = _noise_and_spans(length)
    # The last stretch of kept text may be empty, so that a span can fall anywhere but at the very start.
    kept_lengths = _partition(length - noise + 1, spans + 1, random)
    hidden_lengths = _partition(noise, spans, random)
    inputs: list[int] = []
    targets: list[int] = []
    for number, (kept, hidden) in enumerate(zip(kept_lengths, hidden_lengths, strict=False)):
        sentinel = FIRST_SENTINEL_ID - number
        span_start = position + kept
        span_end = span_start + hidden
        inputs += [*tokens[position:span_start], sentinel]
        targets += [sentinel, *tokens[span_start:span_end]]
        position = span_end
    tail = tokens[position : position + kept_lengths[-1] - 1]
    return [*inputs, *tail, END_ID], [*targets, END_ID]


def _noise_and_spans(length: int) -> tuple[int, int]:
    """Returns how many of `length` tokens to hide, and in how many spans."""
    noise = max(1, round(length * _NOISE_DENSITY))
    return noise, max(1, round(noise / _MEAN_SPAN))


def _partition(total: int, parts: int, random: np.random.Generator) -> list[int]:
    """Splits `total` into `parts` positive numbers, with every such split equally likely."""
    cuts = sorted((random.permutation(total - 1)[: parts - 1] + 1).tolist())
    return [end - start for start, end in itertools.pairwise([0, *cuts, total])]
