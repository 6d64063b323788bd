"""The one-pass form, on a random T5: what holds by construction."""

import itertools
import random

import jax
import numpy as np
import pytest

from symtime_jax import ConfigError, Hypothesis, SymTime
from symtime_jax.core.examples import DurationExample, Event, OrderExample
from symtime_jax.core.hypotheses import Comparison
from symtime_jax.core.spec import ModelSpec
from symtime_jax.nn.network import build
from symtime_jax.nn.params import nest
from symtime_jax.tokens.questions import QuestionEncoder
from symtime_jax.training.config import TrainConfig
from symtime_jax.training.origin import Origin
from symtime_jax.training.questions.batches import make_batch
from symtime_jax.training.trainer import train
from symtime_jax.weights.saved_model import SavedModel
from symtime_jax.weights.transformers_folder import export_to_transformers, import_from_transformers
from tests.helpers import STORY, tiny_config

WORDS = ["Mia", "mia", "baked", "Baked", "it", "rained", "É", "é", "ß", "SS", "3", "{a}"]


def random_pairs(seed):
    """Every ordered pair of six events, two of which differ only in case."""
    rng = random.Random(seed)
    events = {" ".join(rng.sample(WORDS, rng.randint(2, 5))) for _ in range(4)} | {"it snowed", "It snowed"}
    return list(itertools.permutations(sorted(events), 2))


def ask(model, pairs, comparator):
    claims = [Hypothesis(a, comparator, "before", b) for a, b in pairs]
    return dict(zip(pairs, model.predict(STORY, claims, model_only=True), strict=True))


def probabilities(answers):
    return [answer.probability for answer in answers.values()]


@pytest.fixture(scope="module")
def run(tiny_base, tmp_path_factory):
    folder = tmp_path_factory.mktemp("one_pass")
    train(tiny_config(folder, tiny_base, {"one_pass": True, "rule": "blended"}, steps=1))
    return folder


@pytest.fixture(scope="module")
def model(run):
    return SymTime.load(run, rule="probabilistic", dtype="float32")


@pytest.mark.parametrize("seed", range(5))
def test_one_pass_answers_all_about_a_pair_and_the_answers_agree(model, seed):
    pairs = random_pairs(seed)
    model.forget()
    computed = model.questions_computed
    starts, ends = ask(model, pairs, "starts"), ask(model, pairs, "ends")
    assert model.questions_computed - computed == len(pairs) / 2
    for a, b in pairs:
        assert starts[a, b].probability + starts[b, a].probability == pytest.approx(1, abs=1e-12)
        assert starts[a, b].holds != starts[b, a].holds
        assert ends[a, b].probability <= ends[a, b].starts_before == starts[a, b].probability
        assert not (ends[a, b].holds and ends[b, a].holds)
        assert ends[a, b].duration != ends[b, a].duration


def test_the_distance_is_the_same_from_either_side(model):
    there, back = model.scorer.score({STORY: [Comparison("b c", "a d", True), Comparison("a d", "b c", False)]})[STORY]
    assert there.distance == back.distance


def test_an_event_does_not_start_before_itself(model):
    [answer] = model.predict(STORY, "it rained starts before it rained")
    assert (answer.holds, answer.probability) == (False, 0.5)


def test_asking_one_way_or_with_shortcuts_changes_nothing(model, run):
    hasty = SymTime.load(run, rule="probabilistic", dtype="float32", both_ways=False, shortcuts="all")
    model.forget()
    assert ask(hasty, random_pairs(0), "ends") == ask(model, random_pairs(0), "ends")


def test_the_events_are_named_in_alphabetical_order_whatever_their_case(vocabulary):
    encoder = QuestionEncoder(ModelSpec(one_pass=True), vocabulary)
    order, duration, _ = encoder.questions("A story.", Comparison("Zoe left", "it rained", with_end=True))
    assert order.closing == ('Question: Did "it rained" start before or after "Zoe left"? Answer:',)
    assert list(order.decoder_prefix) == [0, *encoder.tokenize("before first second")]
    assert (order.is_turned, duration.answer, duration.as_asked) == (True, 2, order.as_asked)


def test_training_reads_the_answers_that_prediction_gives(run):
    pairs, saved = random_pairs(1), SavedModel.open(run)
    spec = saved.manifest.spec
    examples = [OrderExample(STORY, a, comparator, b, True) for comparator in ("starts", "ends") for a, b in pairs]
    inputs, _ = make_batch(
        [*examples, DurationExample(STORY, "it snowed", 0)], QuestionEncoder(spec, saved.vocabulary())
    )
    network = build(spec, saved.manifest.architecture, "float32")
    variables = {"params": nest(Origin(spec, str(run)).params(network))}
    said = jax.jit(lambda: network.apply(variables, inputs, enable_dropout=False).probabilities())()

    scorer = SymTime.load(run, dtype="float32").scorer
    expected = scorer.score({STORY: [Comparison(a, b, with_end=True) for a, b in pairs]})[STORY] * 2
    np.testing.assert_allclose(said.order[:-1], [each.start for each in expected], atol=1e-4)
    np.testing.assert_allclose(said.distance[:-1], [each.distance for each in expected], atol=1e-4)
    np.testing.assert_allclose(said.duration[:-1], [each.duration for each in expected], atol=1e-4)
    np.testing.assert_allclose(said.duration[-1:], scorer.durations([Event("it snowed", STORY)]), atol=1e-4)


def test_eight_bits_give_nearly_the_same_answers(model, run):
    pytest.importorskip("onnxruntime")
    rounded, pairs = SymTime.load(run, rule="probabilistic", dtype="int8"), random_pairs(2)
    assert probabilities(ask(rounded, pairs, "ends")) == pytest.approx(
        probabilities(ask(model, pairs, "ends")), abs=0.03
    )
    [near], [exact] = (each.scorer.durations([Event("it snowed")]) for each in (rounded, model))
    assert near == pytest.approx(exact, abs=0.03)


def test_the_form_survives_the_layout_of_transformers(model, run, tmp_path):
    export_to_transformers(SavedModel.open(run), tmp_path / "theirs")
    assert import_from_transformers(tmp_path / "theirs", tmp_path / "ours").spec.one_pass
    imported, pairs = SymTime.load(tmp_path / "ours", rule="probabilistic", dtype="float32"), random_pairs(3)
    assert probabilities(ask(imported, pairs, "ends")) == pytest.approx(probabilities(ask(model, pairs, "ends")), 1e-4)


def test_a_run_that_goes_on_from_it_has_the_form(run, tiny_base):
    assert TrainConfig("absent", tiny_config("absent", tiny_base).sources, 1, init_from=str(run)).model.one_pass


@pytest.mark.parametrize("change", [{"rule": "direct"}, {"shared": False}])
def test_it_has_no_effect_on_the_direct_rule_or_on_separate_t5s(vocabulary, change):
    pair = Comparison("Zoe left", "it rained", with_end=True)
    with_it, without = (QuestionEncoder(ModelSpec(one_pass=flag, **change), vocabulary) for flag in (True, False))
    assert with_it.questions(STORY, pair) == without.questions(STORY, pair)
    assert with_it.start_questions(STORY, pair) == without.start_questions(STORY, pair)


@pytest.mark.parametrize("prompt", ["paper", "document"])
def test_another_prompt_is_refused(prompt):
    with pytest.raises(ConfigError, match="needs the prompt 'question'"):
        ModelSpec(prompt=prompt, one_pass=True)
