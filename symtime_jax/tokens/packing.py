"""Packing texts side by side into rows, so that little is padding and few shapes are compiled."""

import bisect
import itertools
import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from symtime_jax.core.prompts import END_ID, Prompt
from symtime_jax.nn.values import AnswerLogits, TokenRows

# Wider rows fill better, but attention grows with the square of the width.
STANDARD_WIDTH = 256
WIDTH_STEP = 8
_TOKENS_PER_ORDER_QUESTION = 64


class Encoded(NamedTuple):
    """One question's tokens.

    Attributes:
        tokens: The encoder's input.
        decoder_prefix: The decoder's input, at whose end the answer is read.
        truncated: The question's story was shortened to fit.
        answers: How many answers are read, one at each of the prefix's last positions.
    """

    tokens: Sequence[int]
    decoder_prefix: Sequence[int]
    truncated: bool = False
    answers: int = 1

    def parts(self) -> list[tuple[int, ...]]:
        """Returns the tokens, cut after each end token. A model with `layers_apart` first reads each part alone."""
        cuts = [place for place, token in enumerate(self.tokens[:-1], 1) if token == END_ID]
        return [tuple(self.tokens[start:end]) for start, end in itertools.pairwise([0, *cuts, len(self.tokens)])]

    def answer_slots(self, last_slot: int) -> range:
        """Returns the slots at which the answers are read, given that of the prefix's last token."""
        return range(last_slot + 1 - self.answers, last_slot + 1)


class AnswerSheet:
    """Collects the answers to some questions, as batches of them are computed in any order.

    Attributes:
        logits: A row for each answer, in the order of the questions.
    """

    def __init__(self, questions: Sequence[Encoded], prompt: Prompt) -> None:
        self._questions = questions
        self._first_rows = list(itertools.accumulate((question.answers for question in questions), initial=0))
        self.logits = AnswerLogits.of(np.empty((self._first_rows[-1], len(prompt.answer_ids)), np.float32))

    def enter(self, at_every_slot: AnswerLogits, last_slots: Mapping[int, int]) -> None:
        """Copies the answers out of a batch's logits. `last_slots` has the last slot of each question, by its index."""
        rows: list[int] = []
        slots: list[int] = []
        for index, last_slot in last_slots.items():
            rows += range(self._first_rows[index], self._first_rows[index + 1])
            slots += self._questions[index].answer_slots(last_slot)
        self.logits.order[rows], self.logits.unit[rows] = at_every_slot.at(np.array(slots))


class RowShape(NamedTuple):
    """The size of one packed row: `width` tokens for the encoder, and `slots` positions for the decoder."""

    width: int
    slots: int

    @classmethod
    def holding(cls, tokens: int, prompt: Prompt, narrowest: int = STANDARD_WIDTH) -> "RowShape":
        """Returns the narrowest shape that holds this many tokens, among those that double from `narrowest`."""
        width = width_for(tokens, narrowest)
        questions_per_row = max(width // _TOKENS_PER_ORDER_QUESTION, 2)
        return cls(width, slots=questions_per_row * len(prompt.start_prefix))


def plan_rows(questions: Sequence[Encoded], shape: RowShape) -> list[list[int]]:
    """Shares the questions out among rows of this shape, and returns the indices of each row's questions.

    Raises `ValueError` if a question does not fit even in an empty row.
    """
    waiting = sorted((len(question.tokens), index) for index, question in enumerate(questions))
    rows = []
    while waiting:
        row = _take_row(waiting, questions, shape)
        if not row:
            longest, _ = waiting[-1]
            raise ValueError(f"A question of {longest} tokens does not fit in {shape}.")
        rows.append(row)
    return rows


def _take_row(waiting: list[tuple[int, int]], questions: Sequence[Encoded], shape: RowShape) -> list[int]:
    """Fills one row by taking the longest question that still fits, again and again.

    `waiting` is a sorted list of (length, index), from which the questions that are taken are removed.
    """
    row = []
    free_tokens, free_slots = shape
    while short_enough := bisect.bisect_left(waiting, (free_tokens + 1, 0)):
        length, index = waiting[short_enough - 1]
        slots = len(questions[index].decoder_prefix)
        if slots > free_slots:
            break
        del waiting[short_enough - 1]
        row.append(index)
        free_tokens -= length
        free_slots -= slots
    return row


def fill_rows(
    questions: Sequence[Encoded], plan: Sequence[Sequence[int]], shape: RowShape, row_count: int
) -> tuple[TokenRows, dict[int, int]]:
    """Copies the questions' tokens into arrays, as a plan lays them out.

    Args:
        questions: The questions that the plan refers to.
        plan: The indices of each row's questions, as `plan_rows` returns them.
        shape: The size of a row.
        row_count: The number of rows to return. Those beyond the plan are padding.

    Returns:
        The rows, and a mapping from each planned question's index to its last slot, counted across the rows.
    """
    tokens, segments = np.zeros((2, row_count, shape.width), np.int32)
    decoder_tokens, decoder_segments = np.zeros((2, row_count, shape.slots), np.int32)
    last_slots = {}
    for row, members in enumerate(plan):
        column = slot = 0
        for segment, index in enumerate(members, 1):
            question = questions[index]

            column_end = column + len(question.tokens)
            tokens[row, column:column_end] = question.tokens
            segments[row, column:column_end] = segment

            slot_end = slot + len(question.decoder_prefix)
            decoder_tokens[row, slot:slot_end] = question.decoder_prefix
            decoder_segments[row, slot:slot_end] = segment

            last_slots[index] = row * shape.slots + slot_end - 1
            column, slot = column_end, slot_end
    return TokenRows(tokens, decoder_tokens, segments, decoder_segments), last_slots


def padded_rows(texts: Sequence[Sequence[int]], width: int, count: int | None = None) -> np.ndarray:
    """Returns a row for each text, padded with 0 to `width`. With `count`, empty rows follow up to that many."""
    rows = np.zeros((count or len(texts), width), np.int32)
    for row, text in zip(rows, texts, strict=False):
        row[: len(text)] = text
    return rows


def round_up(rows: int, devices: int) -> int:
    """Returns a row count of at least `rows` that the devices can share evenly.

    Every distinct count is compiled anew, so large counts are rounded up further, by at most an eighth.
    """
    per_device = max(1, math.ceil(rows / devices))
    stride = 2 ** max(0, per_device.bit_length() - 4)
    return math.ceil(per_device / stride) * stride * devices


def padded_width(tokens: float) -> int:
    """Returns the first multiple of `WIDTH_STEP` that holds this many tokens."""
    return math.ceil(tokens / WIDTH_STEP) * WIDTH_STEP


def width_for(tokens: int, narrowest: int) -> int:
    """Returns the first width that holds this many tokens, doubling from `narrowest`."""
    width = narrowest
    while width < tokens:
        width *= 2
    return width
