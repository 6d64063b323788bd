"""Packing texts side by side into rows, so that little is padding and few shapes are compiled."""

import bisect
import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from symtime_jax.core.prompts import Prompt
from symtime_jax.nn.network import TokenRows

# Wider rows fill better, but attention grows with the square of the width.
STANDARD_WIDTH = 256
_TOKENS_PER_ORDER_QUESTION = 64


class Encoded(NamedTuple):
    """One question's tokens. `truncated` says that its story was shortened."""

    tokens: Sequence[int]
    decoder_prefix: Sequence[int]
    truncated: bool = False


class RowShape(NamedTuple):
    width: int
    slots: int

    @classmethod
    def holding(cls, tokens: int, prompt: Prompt, narrowest: int = STANDARD_WIDTH) -> "RowShape":
        """The narrowest shape that holds `tokens`, among those that double from `narrowest`."""
        width = width_for(tokens, narrowest)
        return cls(width, max(width // _TOKENS_PER_ORDER_QUESTION, 2) * len(prompt.order_prefix))


def plan_rows(questions: Sequence[Encoded], shape: RowShape) -> list[list[int]]:
    """The questions of each row, by index. A row keeps taking the longest question that still fits."""
    waiting = sorted((len(question.tokens), index) for index, question in enumerate(questions))
    rows = []
    while waiting:
        row: list[int] = []
        room, slots = shape
        while place := bisect.bisect_left(waiting, (room + 1, 0)):
            length, index = waiting[place - 1]
            slots -= len(questions[index].decoder_prefix)
            if slots < 0:
                break
            del waiting[place - 1]
            row.append(index)
            room -= length
        if not row:
            raise ValueError(f"A question of {waiting[-1][0]} tokens does not fit in {shape}.")
        rows.append(row)
    return rows


def fill_rows(
    questions: Sequence[Encoded], plan: Sequence[Sequence[int]], shape: RowShape, row_count: int
) -> tuple[TokenRows, dict[int, int]]:
    """The planned rows, padded to `row_count`, and the last slot of each question in them."""
    tokens, segments = np.zeros((2, row_count, shape.width), np.int32)
    decoder_tokens, decoder_segments = np.zeros((2, row_count, shape.slots), np.int32)
    last_slots = {}
    for row, members in enumerate(plan):
        column = slot = 0
        for segment, index in enumerate(members, 1):
            question = questions[index]
            end, slot_end = column + len(question.tokens), slot + len(question.decoder_prefix)
            tokens[row, column:end], segments[row, column:end] = question.tokens, segment
            decoder_tokens[row, slot:slot_end], decoder_segments[row, slot:slot_end] = question.decoder_prefix, segment
            last_slots[index] = row * shape.slots + slot_end - 1
            column, slot = end, slot_end
    return TokenRows(tokens, decoder_tokens, segments, decoder_segments), last_slots


def round_up(rows: int, devices: int) -> int:
    """Every row count is a compilation, so large counts go in steps of up to an eighth."""
    per_device = max(1, math.ceil(rows / devices))
    stride = 2 ** max(0, per_device.bit_length() - 4)
    return math.ceil(per_device / stride) * stride * devices


def width_for(tokens: int, narrowest: int) -> int:
    width = narrowest
    while width < tokens:
        width *= 2
    return width
