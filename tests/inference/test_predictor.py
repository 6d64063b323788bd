import gc
import itertools
import random
import threading
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import pytest

from symtime_jax import UNITS, Event, Hypothesis, InputError, SymTime, build_timeline
from symtime_jax.core.hypotheses import Comparison, Distributions
from symtime_jax.inference.question_scorer import QuestionScorer
from symtime_jax.inference.t5_runner import T5Runner
from symtime_jax.nn.values import ORDER_MODEL
from symtime_jax.training.trainer import train
from tests.helpers import STORY, tiny_config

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


def test_opposites_add_up_to_one_and_four_hypotheses_are_three_questions(model):
    computed = model.questions_computed
    start, end, not_start, not_end = model.predict(
        STORY, [START, END, *(h.replace("before", "after") for h in (START, END))]
    )
    for claim, opposite in ((start, not_start), (end, not_end)):
        assert claim.probability + opposite.probability == pytest.approx(1, abs=1e-12)
        assert claim.holds == (claim.probability > 0.5) != opposite.holds
    assert end.probability < start.probability == pytest.approx(end.starts_before)
    assert model.predict(f" {STORY}\n", Hypothesis.parse(END + ".")) == [end]
    assert model.questions_computed - computed == 3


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
    runner, encoder, shapes = model.scorer._runners[ORDER_MODEL], model.scorer._encoder, set()
    for seed, (count, longest) in enumerate(itertools.product([1, 2, 7, 60], [5, 80, 700])):
        questions = [
            encoder.order_question(story, Comparison("a", "b", False), "starts")
            for story, _ in random_queries(count, longest, seed)
        ]
        batches = runner.batches([encoder.encode(question) for question in questions])
        shapes |= {(rows.encoder_tokens.shape, rows.decoder_tokens.shape) for rows, _ in batches}
    assert len(shapes) <= 5


def test_an_endless_stream_is_answered_in_flat_memory(model):
    def peak(count):
        gc.collect()  # It empties the lists of free objects, so that both runs count their refilling.
        tracemalloc.start()
        for _ in itertools.islice(model.predict_stream(itertools.cycle(random_queries(50, 50))), count):
            pass
        _, most = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        return most

    peak(1)
    assert peak(11_000) < 1.2 * peak(1_100)


def test_remembered_answers_are_bounded_and_the_recent_ones_stay(model):
    scorer, counts = QuestionScorer(model.scorer._encoder, model.scorer._runners, {}, capacity=2), []
    for events in ("aba", "a", "c", "a", "b", "abc"):
        assert len(scorer.durations(list(map(Event, events)))) == len(events)
        counts.append(scorer.computed)
    assert counts == [2, 2, 3, 3, 4, 5]


def test_a_scorer_gives_named_distributions_for_each_storys_pairs(model):
    start, end = (Hypothesis.parse(text).comparison for text in (START, END))
    found = model.scorer.score({STORY: [start, end], "Bo slept.": [start], "Nothing is asked.": []})
    assert [len(each) for each in found.values()] == [2, 1, 0]
    of_start, of_end = found[STORY]
    assert (of_start.end, of_start.duration, of_start.start) == (None, None, of_end.start)
    assert [(len(part), round(sum(part), 4)) for part in of_end[:4]] == [(2, 1), (2, 1), (7, 1), (7, 1)]


class LatestToldIsFirst:
    """A scorer with no prompt and no rule, which reads a story once for all of its pairs."""

    def score(self, stories):
        def read(story, pair):
            order = (0.99, 0.01) if story.find(pair.event_a) > story.find(pair.event_b) else (0.01, 0.99)
            return Distributions(order, order if pair.with_end else None)

        return {story: [read(story, pair) for pair in pairs] for story, pairs in stories.items()}


def test_another_scorer_can_stand_behind_answers_and_timelines():
    model, story = SymTime.of(LatestToldIsFirst()), "Ann locked the shop. Bo fed the cat."
    assert [each.holds for each in model.predict(story, ["fed ends before locked", "fed starts after locked"])] == [
        True,
        False,
    ]
    assert build_timeline(story, model=model).relation("fed", "locked") == "before"


def test_no_hypotheses_and_bad_input(model):
    assert model.predict(STORY, []) == []
    with pytest.raises(InputError, match="story is empty"):
        model.predict(" ", START)


def test_a_second_thread_answers_while_the_first_is_computing(tiny_run, monkeypatch):
    model, together, answer = SymTime.load(tiny_run), threading.Barrier(2, timeout=60), T5Runner.answer

    def in_step(runner, questions):
        together.wait()
        return answer(runner, questions)

    asked = ["Mia baked starts before they came", "Mia slept starts before they came"]
    expected = [model.predict(STORY, each) for each in asked]
    model.forget()
    monkeypatch.setattr(T5Runner, "answer", in_step)
    with ThreadPoolExecutor(2) as pool:
        assert list(pool.map(model.predict, [STORY] * 2, asked)) == expected


def test_python_is_told_of_a_shortened_story(tiny_base, tmp_path, caplog):
    train(tiny_config(tmp_path, tiny_base, {"story_in_duration": True, "window": 64}, steps=1))
    model = SymTime.load(tmp_path)
    model.predict(STORY * 9, "Mia baked starts before they came")
    assert [each.truncated for each in model.durations([Event("Mia baked", STORY * n) for n in (1, 9)])] == [
        False,
        True,
    ]
    assert "for 1 of the hypotheses" in caplog.text and "for 1 of the events" in caplog.text
