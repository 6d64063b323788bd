"""Training batches for an accelerator, where each new shape takes long to compile and padding is work like any other.

Examples are dealt out so that all batches have about the same number of tokens. One shape then holds them all, with
little to spare.
"""

import itertools
import math
from collections.abc import Iterator, Sequence

import jax
import numpy as np

from symtime_jax.core.examples import Example
from symtime_jax.tokens.packing import WIDTH_STEP, Encoded, RowShape, padded_width, round_up
from symtime_jax.tokens.questions import QuestionEncoder
from symtime_jax.training.config import TrainConfig
from symtime_jax.training.mixture import Mixture
from symtime_jax.training.questions.batches import MAX_TEXT_TOKENS, BatchShape, Load, RowBlock

_STEPS_DEALT_TOGETHER = 32
_WIDEST = 512  # Unless a question is longer. Attention grows with the square of the width.
_ROW_COUNTS_TRIED = 4
_SPARE_ROOM = 1.5


def example_batches(
    mixture: Mixture[Example], config: TrainConfig, encoder: QuestionEncoder, first_step: int
) -> Iterator[list[Example]]:
    """Yields a run's batches without end, from `first_step` on. On an accelerator they are evened out."""
    size, swap_rate, seed = config.batch_size, config.swap_rate, config.seed
    if jax.default_backend() == "cpu":
        return mixture.batches(size, swap_rate, seed, first_step)
    done = first_step % _STEPS_DEALT_TOGETHER
    stream = mixture.batches(size, swap_rate, seed, first_step - done)
    groups = (list(itertools.islice(stream, _STEPS_DEALT_TOGETHER)) for _ in itertools.count())
    return itertools.islice((batch for group in groups for batch in _evened(group, encoder)), done, None)


def _evened(batches: Sequence[Sequence[Example]], encoder: QuestionEncoder) -> list[list[Example]]:
    """Deals the same examples into as many batches of the same size, whose numbers of tokens are nearly equal.

    The longest example goes first, and each goes to the batch that has the fewest tokens of its kinds so far.
    """
    examples = [example for batch in batches for example in batch]
    costs = np.array([_tokens_by_kind(Load.of([example], encoder)) for example in examples])
    totals = np.zeros((len(batches), costs.shape[1]))
    dealt: list[list[Example]] = [[] for _ in batches]
    for number in np.argsort(-costs.sum(axis=1), kind="stable"):
        is_full = np.array([len(batch) == len(batches[0]) for batch in dealt])
        tokens_of_its_kinds = totals @ costs[number]  # Each kind counts as far as this example has it.
        emptiest = np.where(is_full, np.inf, tokens_of_its_kinds).argmin()
        dealt[emptiest].append(examples[number])
        totals[emptiest] += costs[number]
    return dealt


def _tokens_by_kind(load: Load) -> list[int]:
    """Returns the tokens of each T5's questions, and then those of the paragraphs."""
    by_t5 = [sum(len(question.tokens) for question in questions.values()) for questions in load.questions]
    return [*by_t5, load.paragraphs * MAX_TEXT_TOKENS]


def fitting_shape(batches: Sequence[Sequence[Example]], encoder: QuestionEncoder, devices: int) -> BatchShape:
    """Returns a small shape that holds each of these batches, with a multiple of `devices` rows in each block."""
    loads = [Load.of(batch, encoder) for batch in batches]
    by_t5 = zip(*(load.questions for load in loads), strict=True)
    blocks = (_fitting_block([list(each.values()) for each in by_batch], encoder, devices) for by_batch in by_t5)
    paragraphs = max(load.paragraphs for load in loads)
    return BatchShape(tuple(blocks), round_up(paragraphs, devices) if paragraphs else 0)


def spare_shape(usual: BatchShape, encoder: QuestionEncoder, devices: int) -> BatchShape:
    """Returns a roomier shape, for the rare batch that overflows the usual one. It holds the longest of questions."""

    def roomier(block: RowBlock) -> RowBlock:
        width = max(block.shape.width, encoder.window)
        rows = math.ceil(_SPARE_ROOM * block.rows * block.shape.width / width) + 1
        return RowBlock(round_up(rows, devices), RowShape(width, 2 * block.shape.slots * width // block.shape.width))

    paragraphs = round_up(usual.paragraphs + 1, devices) if usual.paragraphs else 0
    return BatchShape(tuple(map(roomier, usual.blocks)), paragraphs)


def _fitting_block(batches: Sequence[Sequence[Encoded]], encoder: QuestionEncoder, devices: int) -> RowBlock:
    """Returns the block with the fewest tokens, among a few that each hold every one of these batches of questions."""
    longest = max((len(question.tokens) for batch in batches for question in batch), default=1)
    most_tokens = max(sum(len(question.tokens) for question in batch) for batch in batches)
    most_questions = max(1, *map(len, batches))
    slots_a_question = len(encoder.prompt.order_prefix)

    def narrowest(rows: int) -> RowBlock:
        # A row has slots for twice its share of the questions, so that short ones can fill it.
        slots = slots_a_question * min(most_questions, math.ceil(2 * most_questions / rows))
        widths = itertools.count(padded_width(max(longest, most_tokens / rows)), WIDTH_STEP)
        blocks = (RowBlock(rows, RowShape(width, slots)) for width in widths)
        return next(block for block in blocks if all(map(block.holds, batches)))

    fewest = math.ceil(max(1, most_tokens) / max(longest, _WIDEST) / devices)
    candidates = [narrowest((fewest + more) * devices) for more in range(_ROW_COUNTS_TRIED)]
    one_a_row = RowShape(padded_width(longest), slots_a_question)
    unpacked = RowBlock(math.ceil(most_questions / devices) * devices, one_a_row, is_packed=False)
    return min([unpacked, *candidates], key=lambda block: block.rows * block.shape.width)
