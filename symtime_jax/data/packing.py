"""Packing questions side by side into rows of one width, so that little is padding and few shapes are compiled."""

import bisect
import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from symtime_jax.core.batch import Encoded, TokenRows
from symtime_jax.core.prompts import Prompt

# Wider rows fill better, but attention grows with the square of the width.
STANDARD_WIDTH = 256
_TOKENS_PER_ORDER_QUESTION = 64
_NARROWEST_UNPACKED = 32


class RowShape(NamedTuple):
    width: int
    slots: int

    @classmethod
    def holding(cls, tokens: int, prompt: Prompt, narrowest: int = STANDARD_WIDTH) -> "RowShape":
        """The narrowest shape that holds `tokens`, among those that double from `narrowest`."""
        width = _width_for(tokens, narrowest)
        return cls(width, max(width // _TOKENS_PER_ORDER_QUESTION, 2) * len(prompt.order_prefix))


class PackedTexts(NamedTuple):
    """Rows of texts for an encoder alone, and where each text starts, counted across the rows."""

    tokens: np.ndarray
    segments: np.ndarray
    starts: np.ndarray


def pack_texts(texts: Sequence[Sequence[int]], row_count: Callable[[int], int]) -> PackedTexts:
    """`row_count` gives the number of rows to return, from the number that the texts fill."""
    encoded = [Encoded(text, ()) for text in texts]
    shape = RowShape(_width_for(max(map(len, texts)), STANDARD_WIDTH), slots=0)
    plan = plan_rows(encoded, shape)
    rows, _ = fill_rows(encoded, plan, shape, row_count(len(plan)))
    starts = np.zeros(len(texts), np.int32)
    for row, members in enumerate(plan):
        starts[members] = row * shape.width + np.cumsum([0, *(len(texts[index]) for index in members[:-1])])
    return PackedTexts(rows.encoder_tokens, np.asarray(rows.encoder_segments), starts)


def one_text_a_row(texts: Sequence[Sequence[int]], row_count: int) -> PackedTexts:
    """For a recurrent network, whose state would run on from one packed text into the next."""
    shape = RowShape(_width_for(max(map(len, texts)), _NARROWEST_UNPACKED), slots=0)
    plan = [[index] for index in range(len(texts))]
    rows, _ = fill_rows([Encoded(text, ()) for text in texts], plan, shape, row_count)
    starts = shape.width * np.arange(len(texts), dtype=np.int32)
    return PackedTexts(rows.encoder_tokens, np.asarray(rows.encoder_segments), starts)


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


def _width_for(tokens: int, narrowest: int) -> int:
    width = narrowest
    while width < tokens:
        width *= 2
    return width
