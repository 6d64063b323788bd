import numpy as np
import pytest

from symtime_jax.core.prompts import PROMPTS
from symtime_jax.tokens.packing import Encoded, RowShape, fill_rows, plan_rows


@pytest.mark.parametrize("prompt", PROMPTS.values(), ids=PROMPTS)
def test_every_question_lands_whole_in_one_segment(prompt):
    rng = np.random.default_rng(0)
    for _ in range(30):
        longest, prefixes = rng.integers(2, 600), [prompt.order_prefix, prompt.duration_prefix]
        questions = [
            Encoded(rng.integers(1, 99, rng.integers(1, longest + 1)).tolist(), prefixes[rng.integers(2)])
            for _ in range(rng.integers(1, 40))
        ]
        shape = RowShape.holding(longest, prompt)
        plan = plan_rows(questions, shape)
        rows, last_slots = fill_rows(questions, plan, shape, len(plan) + 1)
        assert np.count_nonzero(rows.encoder_segments) == sum(len(question.tokens) for question in questions)
        for index, question in enumerate(questions):
            row, column = divmod(last_slots[index], shape.slots)
            segment = rows.decoder_segments[row, column]
            assert rows.encoder_tokens[row][rows.encoder_segments[row] == segment].tolist() == question.tokens
            assert tuple(rows.decoder_tokens[row][rows.decoder_segments[row] == segment]) == question.decoder_prefix
            assert segment not in rows.decoder_segments[row, column + 1 :]


def test_tracie_sized_questions_leave_little_padding():
    from benchmarks.gpu_inference import random_questions

    questions = random_questions()
    shape = RowShape.holding(max(len(question.tokens) for question in questions), PROMPTS["question"])
    assert sum(len(question.tokens) for question in questions) / (len(plan_rows(questions, shape)) * shape.width) > 0.97
