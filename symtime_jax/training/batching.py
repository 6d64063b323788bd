"""From examples to one packed batch."""

from collections.abc import Sequence

import numpy as np

from symtime_jax.core.batch import UNLABELLED, Inputs, Labels, TokenRows
from symtime_jax.core.examples import DurationExample, Example, OrderExample, ParagraphExample
from symtime_jax.core.prompts import Question
from symtime_jax.data.encoding import QuestionEncoder
from symtime_jax.data.packing import RowShape, fill_rows, plan_rows, round_up
from symtime_jax.data.span_corruption import MAX_TARGET_TOKENS, MAX_TEXT_TOKENS


def make_batch(examples: Sequence[Example], encoder: QuestionEncoder, devices: int = 1) -> tuple[Inputs, Labels]:
    """Packs the examples' distinct questions into rows that divide evenly among the devices."""
    order, duration = zip(*(encoder.questions_of(example) for example in examples), strict=True)
    direct = tuple(encoder.direct_question(each.query) if isinstance(each, OrderExample) else None for each in examples)
    if encoder.spec.shared:
        order_rows, slots = _pack(order + duration + direct, encoder, devices)
        duration_rows, order_slot, duration_slot, direct_slot = None, *np.split(slots, 3)
    else:
        order_rows, slots = _pack(order + direct, encoder, devices)
        order_slot, direct_slot = np.split(slots, 2)
        duration_rows, duration_slot = _pack(duration, encoder, devices)
    is_about_end = np.array([getattr(example, "comparator", None) == "ends" for example in examples])
    labels = Labels(*np.array([_labels(example) for example in examples], np.int32).T)
    inputs = Inputs(order_rows, duration_rows, order_slot, duration_slot, is_about_end)
    if encoder.spec.is_blended:
        inputs = inputs._replace(direct_slot=direct_slot)
    if paragraphs := [example for example in examples if isinstance(example, ParagraphExample)]:
        span_rows, targets = _corrupt(paragraphs, encoder, devices)
        return inputs._replace(span_rows=span_rows), labels._replace(spans=targets)
    return inputs, labels


def _corrupt(
    paragraphs: Sequence[ParagraphExample], encoder: QuestionEncoder, devices: int
) -> tuple[TokenRows, np.ndarray]:
    """Rows of one fixed shape, and their targets."""
    count = round_up(len(paragraphs), devices)
    tokens, targets = np.zeros((count, MAX_TEXT_TOKENS), np.int32), np.zeros((count, MAX_TARGET_TOKENS), np.int32)
    for row, (corrupted, missing) in enumerate(map(encoder.corrupt, paragraphs)):
        tokens[row, : len(corrupted)], targets[row, : len(missing)] = corrupted, missing
    return TokenRows(tokens, np.pad(targets[:, :-1], [(0, 0), (1, 0)])), targets


def _labels(example: Example) -> tuple[int, int, int]:
    if isinstance(example, ParagraphExample):
        return UNLABELLED, UNLABELLED, UNLABELLED
    if isinstance(example, DurationExample):
        return UNLABELLED, UNLABELLED, example.unit
    return int(not example.before), UNLABELLED if example.distance is None else example.distance, UNLABELLED


def _pack(questions: Sequence[Question | None], encoder: QuestionEncoder, devices: int) -> tuple[TokenRows, np.ndarray]:
    """The rows, and each question's last slot. A missing question points anywhere: no loss reads it."""
    numbers = {question: number for number, question in enumerate(dict.fromkeys(filter(None, questions)))}
    encoded = [encoder.encode(question) for question in numbers]
    shape = RowShape.holding(max((len(question.tokens) for question in encoded), default=0), encoder.prompt)
    plan = plan_rows(encoded, shape)
    rows, last_slots = fill_rows(encoded, plan, shape, round_up(len(plan), devices))
    if all(len(row) == 1 for row in plan):
        rows = TokenRows(rows.encoder_tokens, rows.decoder_tokens)  # Unpacked rows can train with cuDNN.
    return rows, np.array([last_slots[numbers[question]] if question else 1 for question in questions], np.int32)
