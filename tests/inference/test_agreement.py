import itertools
import json

import numpy as np
import pytest

from symtime_jax import Hypothesis, SymTime
from symtime_jax.core.spec import ModelSpec
from symtime_jax.inference.question_scorer import QuestionScorer
from symtime_jax.inference.t5_runner import T5Runner
from symtime_jax.nn.values import ORDER_MODEL
from symtime_jax.tokens.questions import QuestionEncoder
from symtime_jax.training.trainer import train
from symtime_jax.weights.pretrained import load_t5
from symtime_jax.weights.saved_model import SavedModel
from tests.helpers import RULES, STORY, tiny_config

EVENTS = ["Mia baked", "her guests came", "they loved it", "Mia bought flour", "the oven was hot", "it rained"]
PAIRS = list(itertools.permutations(EVENTS, 2))


@pytest.fixture(scope="module")
def load(tiny_base):
    runners = {ORDER_MODEL: T5Runner(*load_t5(str(tiny_base)), ModelSpec(), "float32")}
    head = {"ties": np.random.default_rng(0).normal(0, 0.1, 7)}

    def under(rule, both_ways=True):
        encoder = QuestionEncoder(ModelSpec(str(tiny_base), rule=rule), tiny_base / "spiece.model")
        return SymTime(QuestionScorer(encoder, runners, head, both_ways=both_ways), ("distance",), temperature=1.7)

    return under


def ask(model, comparator):
    answers = model.predict(STORY, [Hypothesis(a, comparator, "before", b) for a, b in PAIRS])
    return dict(zip(PAIRS, answers, strict=True))


@pytest.mark.parametrize("rule", RULES)
def test_two_starts_have_one_order_and_one_distance_and_bound_the_end(load, rule):
    model = load(rule)
    starts, ends = ask(model, "starts"), ask(model, "ends")
    for a, b in PAIRS:
        start, mirror, end = starts[a, b], starts[b, a], ends[a, b]
        assert start.probability + mirror.probability == pytest.approx(1, abs=1e-12)
        assert start.holds != mirror.holds
        assert start.distance == pytest.approx(mirror.distance)
        assert end.probability <= end.starts_before == start.probability
        assert start.holds or not end.holds


def test_the_log_odds_are_the_mean_of_the_two_ways(load):
    one_way, both = ask(load("direct", both_ways=False), "starts"), ask(load("direct"), "starts")
    odds = {pair: answer.probability / (1 - answer.probability) for pair, answer in one_way.items()}
    assert any(one_way[a, b].holds == one_way[b, a].holds for a, b in PAIRS)
    for (a, b), answer in both.items():
        assert answer.probability / (1 - answer.probability) == pytest.approx((odds[a, b] / odds[b, a]) ** 0.5, 1e-4)


def test_an_event_does_not_start_before_itself(load):
    [answer] = load("probabilistic").predict(STORY, "it rained starts before it rained")
    assert (answer.holds, answer.probability) == (False, 0.5)


def test_the_command_asks_one_way_when_told(symtime, tiny_run):
    claim = "it rained starts before Mia baked"
    for flags, both_ways in (([], True), (["--both-ways"], True), (["--one-way"], False)):
        printed = json.loads(
            symtime("predict", "--story", STORY, "--hypothesis", claim, "--model", tiny_run, *flags).out
        )
        [answer] = SymTime.load(tiny_run, both_ways=both_ways).predict(STORY, claim)
        assert printed["probability"] == pytest.approx(answer.probability, abs=1e-7)


def test_a_model_that_never_saw_a_swapped_pair_is_asked_one_way(tiny_base, tiny_run, tmp_path):
    train(tiny_config(tmp_path / "run", tiny_base, steps=0, swap_rate=0.0))
    assert [SavedModel.open(run).manifest.both_ways for run in (tiny_run, tmp_path / "run")] == [True, False]
