import itertools
import random
import tracemalloc

import numpy as np
import pytest

from symtime_jax import UNITS, Hypothesis, InputError, SymTime
from symtime_jax.core.prompts import PROMPTS
from symtime_jax.inference.memory import Answer, AnswerMemory
from symtime_jax.nn.network import ORDER_MODEL
from tests.helpers import STORY

START, END = "Mia bought flour starts before Mia baked a cake", "Mia bought flour ends before Mia baked a cake"


@pytest.fixture(scope="module")
def loaded(tiny_run):
    return SymTime.load(tiny_run)


@pytest.fixture
def model(loaded):
    loaded.forget()
    return loaded


def random_queries(count, longest, seed=0):
    rng = random.Random(seed)
    words = STORY.split()
    for number in range(count):
        verb, relation = rng.choice(["starts", "ends"]), rng.choice(["before", "after"])
        yield " ".join(rng.choices(words, k=rng.randint(1, longest))), f"guest {number} ate {verb} {relation} six"


def test_opposites_add_up_to_one_and_four_hypotheses_are_two_questions(model):
    computed = model.questions_computed
    start, end, not_start, not_end = model.predict(
        STORY, [START, END, *(h.replace("before", "after") for h in (START, END))]
    )
    for claim, opposite in ((start, not_start), (end, not_end)):
        assert claim.probability + opposite.probability == pytest.approx(1, abs=1e-12)
        assert claim.holds == (claim.probability > 0.5) != opposite.holds
    assert end.probability < start.probability == pytest.approx(end.starts_before)
    assert model.predict(f" {STORY}\n", Hypothesis.parse(END + ".")) == [end]
    assert model.questions_computed - computed == 2


def test_only_supervised_estimates_are_reported(model):
    start, end = model.predict(STORY, [START, END])
    assert (start.distance, start.duration, end.distance) == (None, None, None)
    assert tuple(end.duration) == UNITS
    assert sum(end.duration.values()) == pytest.approx(1)


def test_company_and_order_change_no_answer(model):
    queries = list(random_queries(25, longest=600))
    together = list(model.predict_stream(queries * 2))
    assert {prediction.truncated for prediction in together} == {True, False}
    for query, first, repeated in zip(queries, together, together[25:], strict=False):
        model.forget()
        [alone] = model.predict(*query)
        assert first == repeated
        assert (alone.hypothesis, alone.truncated) == (first.hypothesis, first.truncated)
        assert alone.probability == pytest.approx(first.probability, abs=1e-5)


def test_any_mix_of_lengths_takes_at_most_five_shapes(model):
    runner, encoder, shapes = model._runners[ORDER_MODEL], model._encoder, set()
    for seed, (count, longest) in enumerate(itertools.product([1, 2, 7, 60], [5, 80, 700])):
        questions = [
            encoder.prompt.order(story, "a", "starts", "b") for story, _ in random_queries(count, longest, seed)
        ]
        batches = runner.batches([encoder.encode(question) for question in questions])
        shapes |= {(rows.encoder_tokens.shape, rows.decoder_tokens.shape) for rows, _ in batches}
    assert len(shapes) <= 5


def test_an_endless_stream_is_answered_in_flat_memory(model):
    def peak(count):
        tracemalloc.start()
        for _ in itertools.islice(model.predict_stream(itertools.cycle(random_queries(50, 50))), count):
            pass
        _, most = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        return most

    peak(1)
    assert peak(11_000) < 1.2 * peak(1_100)


def test_remembered_answers_are_bounded_and_the_recent_ones_stay():
    a, b, c = (PROMPTS["question"].duration("", event, 0) for event in "abc")
    memory = AnswerMemory(lambda questions: [Answer(np.zeros(9), False) for _ in questions], capacity=2)
    counts = []
    for questions in ([a, b, a], [a], [c], [a], [b], [a, b, c]):
        assert memory.answers(questions).keys() == set(questions)
        counts.append(memory.computed)
    assert counts == [2, 2, 3, 3, 4, 5]


def test_no_hypotheses_and_bad_input(model):
    assert model.predict(STORY, []) == []
    with pytest.raises(InputError, match="story is empty"):
        model.predict(" ", START)
