"""Batches of one shape, for where each new shape takes long to compile and padding is work like any other.

Examples are dealt out so that all batches have about the same number of tokens. One shape then holds them all, with
little to spare.
"""

import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple, TypeVar

import jax
import numpy as np

from symtime_jax.tokens.packing import WIDTH_STEP, Encoded, RowShape, padded_width, plan_rows, round_up

STEPS_DEALT_TOGETHER = 32
STEPS_MEASURED = 512  # A run's shape is fitted to this many of its first batches.
WIDEST = 512  # Attention grows with the square of the width.
_ROW_COUNTS_TRIED = 4
_SPARE_ROOM = 1.5

T = TypeVar("T")
Plan = list[list[int]]  # The indices of the texts in each row.


class RowBlock(NamedTuple):
    """A number of rows of one shape. Unless it `is_packed`, a row holds just one text."""

    rows: int
    shape: RowShape
    is_packed: bool = True

    def plan(self, texts: Sequence[Encoded]) -> Plan | None:
        """Returns the indices of the texts in each row, or None if these rows cannot hold them."""
        width, slots = self.shape
        if any(len(text.tokens) > width or len(text.decoder_prefix) > slots for text in texts):
            return None
        plan = plan_rows(texts, self.shape) if self.is_packed else [[index] for index in range(len(texts))]
        if len(plan) <= self.rows:
            return plan
        return self._tightest_plan(texts) if self.is_packed else None

    def _tightest_plan(self, texts: Sequence[Encoded]) -> Plan | None:
        """Fills each row as nearly as any choice of the texts that are left can. It is slower than `plan_rows`."""
        waiting = sorted(range(len(texts)), key=lambda index: -len(texts[index].tokens))
        plan: Plan = []
        while waiting and len(plan) < self.rows:
            chosen = _fullest([len(texts[index].tokens) for index in waiting], self.shape.width)
            plan.append([waiting.pop(place) for place in chosen])
            if sum(len(texts[index].decoder_prefix) for index in plan[-1]) > self.shape.slots:
                return None
        return None if waiting else plan

    def holds(self, texts: Sequence[Encoded]) -> bool:
        """Returns whether the texts can be packed into these rows."""
        return self.plan(texts) is not None

    def roomier(self, window: int, devices: int) -> "RowBlock":
        """Returns a block for the rare batch that overflows this one. Its rows hold a text of `window` tokens."""
        width = max(self.shape.width, window)
        rows = math.ceil(_SPARE_ROOM * self.rows * self.shape.width / width) + 1
        return RowBlock(round_up(rows, devices), RowShape(width, 2 * self.shape.slots * width // self.shape.width))


def _fullest(lengths: Sequence[int], width: int) -> list[int]:
    """Returns the places, last first, of the lengths whose sum is the most that fits. Earlier ones are preferred."""
    # Bit n of `sums[k]` says that some of the first k lengths add up to n.
    fitting = (2 << width) - 1
    sums = list(itertools.accumulate(lengths, lambda bits, length: (bits | bits << length) & fitting, initial=1))
    left = sums[-1].bit_length() - 1
    chosen = []
    for place in reversed(range(len(lengths))):
        if not sums[place] >> left & 1:
            chosen.append(place)
            left -= lengths[place]
    return chosen


def even_batches(
    batches_from: Callable[[int], Iterator[list[T]]], first_step: int, tokens_of: Callable[[T], Sequence[int]]
) -> Iterator[list[T]]:
    """Yields a run's batches from `first_step` on. On an accelerator they are evened out, and on a CPU as they come.

    Args:
        batches_from: Returns the endless stream of batches from a given step on.
        first_step: The number of batches that the run has had.
        tokens_of: As for `dealt`.
    """
    if jax.default_backend() == "cpu":
        yield from batches_from(first_step)
        return
    done = first_step % STEPS_DEALT_TOGETHER
    stream = batches_from(first_step - done)
    while True:
        examples = list(itertools.chain.from_iterable(itertools.islice(stream, STEPS_DEALT_TOGETHER)))
        yield from dealt(examples, STEPS_DEALT_TOGETHER, tokens_of)[done:]
        done = 0


def dealt(examples: Sequence[T], count: int, tokens_of: Callable[[T], Sequence[int]]) -> list[list[T]]:
    """Deals the examples into `count` batches of the same size, whose numbers of tokens are nearly equal.

    The longest example goes first, and each goes to the batch that has the fewest tokens of its kinds so far.

    Args:
        examples: The examples. If they do not divide evenly, some batches get fewer.
        count: The number of batches.
        tokens_of: Returns an example's number of tokens of each kind. Each kind has rows of its own in a batch.
    """
    batches: list[list[T]] = [[] for _ in range(count)]
    if not examples:
        return batches
    costs = np.array([tokens_of(example) for example in examples])
    totals = np.zeros((count, costs.shape[1]))
    free_places = np.full(count, math.ceil(len(examples) / count))
    for number in np.argsort(-costs.sum(axis=1), kind="stable"):
        tokens_of_its_kinds = totals @ costs[number]  # Each kind counts as far as this example has it.
        emptiest = np.where(free_places, tokens_of_its_kinds, np.inf).argmin()
        batches[emptiest].append(examples[number])
        totals[emptiest] += costs[number]
        free_places[emptiest] -= 1
    return batches


def fitting_block(
    batches: Sequence[Sequence[Encoded]], devices: int = 1, fewest_slots: int = 0, widest: int = WIDEST
) -> RowBlock:
    """Returns the block with the fewest tokens, among a few that each hold every one of these batches of texts.

    Args:
        batches: The texts of each batch.
        devices: The block's number of rows is a multiple of this.
        fewest_slots: A row has at least this many decoder positions.
        widest: Rows are made about this wide at most, unless a text is longer.
    """
    unpacked = _unpacked_block(batches, devices, fewest_slots)
    longest, longest_prefix = unpacked.shape
    most_tokens = max(sum(len(text.tokens) for text in batch) for batch in batches)
    most_slots = max(fewest_slots, *(sum(len(text.decoder_prefix) for text in batch) for batch in batches))

    def narrowest(rows: int) -> RowBlock:
        # A row has at least twice its share of the slots, so that short texts can fill it.
        share = math.ceil(most_slots / rows)
        slots = min(most_slots, share + max(share, longest_prefix))
        widths = itertools.count(padded_width(max(longest, most_tokens / rows)), WIDTH_STEP)
        blocks = (RowBlock(rows, RowShape(width, slots)) for width in widths)
        return next(block for block in blocks if all(map(block.holds, batches)))

    fewest = math.ceil(max(1, most_tokens) / max(longest, widest) / devices)
    candidates = [narrowest((fewest + more) * devices) for more in range(_ROW_COUNTS_TRIED)]
    return min([unpacked, *candidates], key=lambda block: block.rows * block.shape.width)


def _unpacked_block(batches: Sequence[Sequence[Encoded]], devices: int, fewest_slots: int) -> RowBlock:
    """Returns the smallest block with a row for each text of a batch. The arguments are those of `fitting_block`."""
    texts = list(itertools.chain.from_iterable(batches))
    width = padded_width(max((len(text.tokens) for text in texts), default=1))
    slots = max([fewest_slots, *(len(text.decoder_prefix) for text in texts)])
    most_texts = max(1, *map(len, batches))
    return RowBlock(math.ceil(most_texts / devices) * devices, RowShape(width, slots), is_packed=False)
