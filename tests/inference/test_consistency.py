import itertools
import json
import random

import pytest

from symtime_jax import Hypothesis, Prediction, SymTime
from symtime_jax.inference.consistency import count_contradictions, reconcile, reconcile_by_story
from tests.helpers import STORY


def said(text, probability):
    return Prediction(Hypothesis.parse(text), probability > 0.5, probability, None, None, None, False)


def claims(rng, events):
    every = itertools.product(itertools.permutations(range(events), 2), ("starts", "ends"), ("before", "after"))
    return [(a, comparator, relation, b) for (a, b), comparator, relation in every if rng.random() < 0.5]


def holds(intervals, a, comparator, relation, b):
    return (intervals[int(a)][comparator == "ends"] < intervals[int(b)][0]) == (relation == "before")


def some_timeline_fits(predictions, events):
    """By trying every order of the points."""
    facts = [(str(prediction.hypothesis).split(), prediction.holds) for prediction in predictions]
    orders = (list(zip(order[::2], order[1::2], strict=True)) for order in itertools.permutations(range(2 * events)))
    return any(
        all(start < end for start, end in intervals)
        and all(holds(intervals, *claim) == truth for claim, truth in facts)
        for intervals in orders
    )


@pytest.mark.parametrize("seed", range(40))
def test_any_probabilities_become_answers_that_one_timeline_fits(seed):
    rng = random.Random(seed)
    predictions = [
        said("{} {} {} {}".format(*claim), rng.choice([0, 1, *[rng.random()] * 6])) for claim in claims(rng, 3)
    ]
    stories, joint = [STORY] * len(predictions), reconcile(predictions)
    assert some_timeline_fits(joint, 3)
    assert count_contradictions(stories, joint) == 0
    assert (count_contradictions(stories, predictions) == 0) == some_timeline_fits(predictions, 3)
    assert all(prediction.holds == (prediction.probability > 0.5) for prediction in joint)


@pytest.mark.parametrize("seed", range(20))
def test_consistent_answers_come_back_unchanged(seed):
    rng = random.Random(seed)
    intervals = [sorted([rng.random(), rng.random()]) for _ in range(6)]
    predictions = [
        said("{} {} {} {}".format(*claim), abs(holds(intervals, *claim) - rng.uniform(0, 0.499)))
        for claim in claims(rng, 6)
    ]
    assert reconcile(predictions) == predictions


def test_a_cycle_gives_way_at_its_weakest_answer_and_within_its_own_story():
    cycle = [said("a starts before b", 0.9), said("B ends before c", 0.8), said("a starts after c", 0.6)]
    joint = reconcile_by_story(["one", "two", "one", "one"], [cycle[0], cycle[2], *cycle[1:]])
    assert [prediction.holds for prediction in joint] == [True, True, True, False]
    assert joint[3].starts_before > 0.5 > joint[3].probability
    assert count_contradictions(["one"] * 3, cycle) == 3


def test_an_event_cannot_end_before_it_starts():
    assert [prediction.holds for prediction in reconcile([said("a ends before a", 0.99)])] == [False]


def test_the_commands_answer_jointly(symtime, tiny_run, tmp_path):
    texts = [
        f"{a} {comparator} before {b}" for a, b in itertools.permutations("xyz", 2) for comparator in ("starts", "ends")
    ]
    file = tmp_path / "rows.jsonl"
    file.write_text("\n".join(json.dumps({"story": STORY, "hypothesis": text, "label": True}) for text in texts))
    expected = SymTime.load(tiny_run).predict(STORY, texts, consistent=True)
    lines = symtime("predict", file, "--model", tiny_run, "--consistent").out.splitlines()
    assert [json.loads(line)["label"] for line in lines] == [prediction.label for prediction in expected]
    scores = json.loads(symtime("evaluate", file, "--model", tiny_run, "--one-way", "--consistent", "--json").out)
    assert scores["independent"]["contradictions"] > scores["contradictions"] == 0
    assert scores["start"] == 50
    assert "Contradictions" in symtime("evaluate", file, "--model", tiny_run, "--consistent").out
    assert "do not go together" in symtime("evaluate", file, "--predictions", file, "--consistent").err


def test_the_order_of_the_rows_does_not_decide_a_tie():
    cycle = [Hypothesis(a, "starts", "before", b) for a, b in ("ab", "bc", "ca")]
    answers = [Prediction(each, True, 0.9, 0.9, None, None, False) for each in cycle]
    overruled = {
        frozenset(e.hypothesis for e in reconcile(rows) if not e.holds) for rows in itertools.permutations(answers)
    }
    assert list(map(len, overruled)) == [1]
