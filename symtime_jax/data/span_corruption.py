"""T5's own pre-training objective (Raffel et al. 2020): 15% of the tokens go missing, in spans of three on average."""

from collections.abc import Sequence

import numpy as np

from symtime_jax.core.prompts import END_ID, FIRST_SENTINEL_ID

MAX_TEXT_TOKENS = 128
MAX_TARGET_TOKENS = 28

_NOISE_DENSITY = 0.15
_MEAN_SPAN = 3


def corrupt_spans(tokens: Sequence[int], seed: int, max_inputs: int, max_targets: int) -> tuple[list[int], list[int]]:
    """The inputs and targets of a random stretch of `tokens`, short enough that neither is ever cut."""
    random = np.random.default_rng(seed)
    length = min(len(tokens), min(max_inputs, MAX_TEXT_TOKENS) - 1)
    while length > 2 and sum(_noise_and_spans(length)) + 1 > max_targets:
        length -= 1
    if length < 2:
        return [FIRST_SENTINEL_ID, END_ID], [FIRST_SENTINEL_ID, *tokens[:1], END_ID]
    position = int(random.integers(len(tokens) - length + 1))
    noise, spans = _noise_and_spans(length)
    # The last stretch of kept text may be empty, so that a span can fall anywhere but at the very start.
    kept, missing = _partition(length - noise + 1, spans + 1, random), _partition(noise, spans, random)
    inputs: list[int] = []
    targets: list[int] = []
    for number, (keep, drop) in enumerate(zip(kept, missing, strict=False)):
        inputs += [*tokens[position : position + keep], FIRST_SENTINEL_ID - number]
        targets += [FIRST_SENTINEL_ID - number, *tokens[position + keep : position + keep + drop]]
        position += keep + drop
    return [*inputs, *tokens[position : position + kept[-1] - 1], END_ID], [*targets, END_ID]


def _noise_and_spans(length: int) -> tuple[int, int]:
    noise = max(1, round(length * _NOISE_DENSITY))
    return noise, max(1, round(noise / _MEAN_SPAN))


def _partition(total: int, parts: int, random: np.random.Generator) -> list[int]:
    """`total` as a sum of `parts` positive numbers, with every such sum equally likely."""
    cuts = np.sort(random.permutation(total - 1)[: parts - 1] + 1)
    return np.diff([0, *cuts, total]).tolist()
