"""The shapes of the read-once model's batches on an accelerator, for windows that leave much of a row empty.

A window is never split between rows. So rows that are alike in length share a batch, and the shorter batches are cut
to a second, narrower width.
"""

import itertools
import random
from collections.abc import Callable, Iterator, Sequence

from symtime_jax.tokens.packing import padded_width
from symtime_jax.training.reader.batches import LabelledWindow
from symtime_jax.training.shapes import STEPS_DEALT_TOGETHER, STEPS_MEASURED

_TOLERATED_PADDING = 0.08  # Up to this share, a second shape is not worth compiling.

Row = Sequence[LabelledWindow]
RowsFrom = Callable[[int], Iterator[Row]]


def batches_with_widths(
    rows_from: RowsFrom, first_step: int, size: int, window: int
) -> Iterator[tuple[Sequence[Row], int]]:
    """Yields the rows of each batch from `first_step` on, with the width to pad them to. There are two widths at most.

    Args:
        rows_from: Returns the endless stream of packed rows from a given step on.
        first_step: The number of batches that the run has had.
        size: The number of rows in a batch.
        window: The width that holds any row.
    """
    measured = list(itertools.islice(_like_with_like(rows_from, 0, size), STEPS_MEASURED))
    tokens = sum(_length(row) for batch in measured for row in batch)
    if tokens >= (1 - _TOLERATED_PADDING) * len(measured) * size * window:
        rows = rows_from(first_step)
        while True:
            yield list(itertools.islice(rows, size)), window

    needed = [max(map(_length, batch)) for batch in measured]

    def saving(width: int) -> int:
        return (window - width) * sum(each <= width for each in needed)

    narrow = min(window, max(sorted(set(map(padded_width, needed))), key=saving))
    for batch in _like_with_like(rows_from, first_step, size):
        yield batch, narrow if max(map(_length, batch)) <= narrow else window


def _like_with_like(rows_from: RowsFrom, first_step: int, size: int) -> Iterator[list[Row]]:
    """Yields batches whose rows are of about one length. Rows move only among a few neighbouring steps."""
    first_deal, done = divmod(first_step, STEPS_DEALT_TOGETHER)
    stream = rows_from(first_step - done)
    for deal in itertools.count(first_deal):
        rows = sorted(itertools.islice(stream, STEPS_DEALT_TOGETHER * size), key=_length)
        batches = [rows[start : start + size] for start in range(0, len(rows), size)]
        yield from random.Random(deal).sample(batches, len(batches))[done:]
        done = 0


def _length(row: Row) -> int:
    return sum(len(window.tokens) for window in row)
