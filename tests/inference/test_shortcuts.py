import itertools

import numpy as np
import pytest

from symtime_jax import Hypothesis, SymTime
from symtime_jax.core.spec import ModelSpec
from symtime_jax.inference import question_scorer
from symtime_jax.inference.question_scorer import QuestionScorer
from symtime_jax.inference.t5_runner import T5Runner
from symtime_jax.nn.values import ORDER_MODEL, AnswerLogits
from symtime_jax.tokens.questions import QuestionEncoder
from symtime_jax.weights.pretrained import load_t5
from tests.helpers import RULES, STORY

EVENTS = ["Mia baked", "her guests came", "they loved it", "Mia bought flour", "the oven was hot", "it rained"]
PAIRS = list(itertools.permutations(EVENTS, 2))


class Spread(T5Runner):
    """A random T5 says much the same to every question. This spreads its answers out, to either side of sure."""

    def answer(self, questions):
        log_odds = np.array([3 * np.sin(np.dot(tokens, range(len(tokens)))) for tokens, *_ in questions])
        return AnswerLogits(np.outer(log_odds, [1, 0]), super().answer(questions).unit)


@pytest.fixture(scope="module")
def ask(tiny_base):
    runners = {ORDER_MODEL: Spread(*load_t5(str(tiny_base)), ModelSpec(), "float32")}

    def answers(rule, shortcuts, comparator, both_ways=True, pairs=PAIRS):
        encoder = QuestionEncoder(ModelSpec(str(tiny_base), rule=rule), tiny_base / "spiece.model")
        made = QuestionScorer(encoder, runners, {"ties": np.zeros(7)}, both_ways=both_ways, shortcuts=shortcuts)
        claims = [Hypothesis(a, comparator, "before", b) for a, b in pairs]
        found = SymTime.of(made, ("distance", "duration")).predict(STORY, claims, model_only=True)
        return dict(zip(pairs, found, strict=True)), made.computed

    return answers


def is_sure(probability):
    return abs(np.log(probability / (1 - probability))) > question_scorer.SURE


@pytest.mark.parametrize("rule", RULES)
def test_only_a_doubtful_pair_is_asked_from_both_sides_and_answers_still_agree(ask, rule):
    (short, computed), (whole, _) = ask(rule, "mirror", "starts"), ask(rule, "none", "starts")
    one_side, _ = ask(rule, "none", "starts", both_ways=False)
    doubtful = [(a, b) for a, b in PAIRS if a < b and not is_sure(one_side[a, b].probability)]
    assert 0 < len(doubtful) < len(PAIRS) / 2 == computed - len(doubtful)
    for a, b in itertools.combinations(sorted(EVENTS), 2):
        assert short[a, b].probability == pytest.approx((whole if (a, b) in doubtful else one_side)[a, b].probability)
        assert short[a, b].probability + short[b, a].probability == pytest.approx(1)
    backwards = [(b, a) for a, b in itertools.combinations(sorted(EVENTS), 2)]
    alone, _ = ask(rule, "mirror", "starts", pairs=backwards)
    assert [each.probability for each in alone.values()] == pytest.approx([short[p].probability for p in backwards])


def test_an_end_that_is_a_close_call_is_asked_from_both_sides_and_stays_under_its_start(ask, monkeypatch):
    (short, computed), (whole, _) = ask("probabilistic", "mirror", "ends"), ask("probabilistic", "none", "ends")
    starts, _ = ask("probabilistic", "mirror", "starts")
    band = 1 / (1 + np.exp(-question_scorer.CLOSE))
    monkeypatch.setattr(question_scorer, "CLOSE", 0)
    first, fewer = ask("probabilistic", "mirror", "ends")
    close = [pair for pair in PAIRS if first[pair].confidence < band]
    assert fewer < computed <= fewer + len(close)
    for pair in PAIRS:
        expected = min(whole[pair].probability, starts[pair].probability) if pair in close else first[pair].probability
        assert short[pair].probability == pytest.approx(expected)
        assert short[pair].starts_before == pytest.approx(starts[pair].probability)


@pytest.mark.parametrize("both_ways", [True, False])
@pytest.mark.parametrize("rule", RULES)
def test_skipping_what_follows_a_later_start_changes_no_answer(ask, rule, both_ways):
    (short, _), (whole, _) = (ask(rule, shortcuts, "ends", both_ways) for shortcuts in ("all", "mirror"))
    assert [answer.holds for answer in short.values()] == [answer.holds for answer in whole.values()]
    skipped = [pair for pair in PAIRS if whole[pair].duration and not short[pair].duration]
    assert bool(skipped) == (rule != "direct")
    assert all(short[pair].starts_before < 0.5 and is_sure(short[pair].starts_before) for pair in skipped)


def test_the_command_takes_shortcuts_and_names_those_that_it_knows(symtime, tiny_run):
    question = "predict", "--model", tiny_run, "--story", STORY, "--hypothesis", "Mia baked ends before it rained"
    assert symtime(*question, "--shortcuts", "all").code == 0
    assert "auto, none, mirror, all" in symtime(*question, "--shortcuts", "some").err
