"""Reading a story apart from its questions in the lowest layers, on a random T5 with two encoder layers."""

import dataclasses
import random

import numpy as np
import pytest

from symtime_jax import ConfigError, Hypothesis, SymTime
from symtime_jax.core.examples import Event
from symtime_jax.core.hypotheses import Comparison
from symtime_jax.core.prompts import END_ID
from symtime_jax.core.spec import ModelSpec
from symtime_jax.nn.config import SIZES, T5Config
from symtime_jax.nn.params import encoder_slice, nest, prefixed, under
from symtime_jax.nn.t5 import T5, raw_encoder_states
from symtime_jax.nn.values import ORDER_MODEL, Inputs
from symtime_jax.tokens.packing import Encoded, RowShape, fill_rows
from symtime_jax.tokens.questions import QuestionEncoder
from symtime_jax.training.config import TrainConfig
from symtime_jax.training.frozen_layers import FrozenLayers
from symtime_jax.training.trainer import train
from symtime_jax.weights.pretrained import load_t5
from symtime_jax.weights.saved_model import SavedModel
from symtime_jax.weights.transformers_folder import export_to_transformers, import_from_transformers
from tests.helpers import STORY, tiny_config

EVENTS = ["Mia baked", "it rained", "her guests came at six", "they left </s> early"]
CLAIMS = [Hypothesis(a, "ends", "before", b) for a in EVENTS for b in EVENTS if a < b]


def probabilities(model, story=STORY, claims=CLAIMS):
    model.forget()
    return [answer.probability for answer in model.predict(story, claims, model_only=True)]


@pytest.fixture(scope="module")
def run(tiny_base, tmp_path_factory):
    folder = tmp_path_factory.mktemp("apart")
    train(tiny_config(folder, tiny_base, {"one_pass": True, "story_in_duration": True, "layers_apart": 1}, steps=1))
    return folder


@pytest.fixture(scope="module")
def rounded(run):
    pytest.importorskip("onnxruntime")
    return SymTime.load(run, dtype="int8")


def random_questions(seed):
    rng = random.Random(seed)

    def part():
        return [*(rng.randrange(5, 30_000) for _ in range(rng.randint(1, 9))), END_ID]

    return [Encoded(part() + part(), (0,)), Encoded(part(), (0,)), Encoded(part() + part(), (0,))]


@pytest.mark.parametrize("seed", range(3))
def test_packed_questions_get_the_states_of_parts_that_are_read_alone_and_then_together(tiny_base, seed):
    architecture, params = load_t5(str(tiny_base))
    questions, plain = random_questions(seed), T5Config(architecture)
    rows, _ = fill_rows(questions, [[0, 1, 2]], RowShape(64, 3), 1)
    apart = T5(dataclasses.replace(plain, layers_apart=1))
    [found] = apart.apply({"params": nest(params)}, rows.encoder_tokens, rows.encoder_segments, False, method=T5.encode)

    one_layer = T5(plain.encoder_slice(slice(1)))
    lower, upper = (nest(encoder_slice(params, layers)) for layers in (slice(1), slice(1, None)))
    for number, question in enumerate(questions, 1):
        states = np.hstack([raw_encoder_states(one_layer, lower, np.array([part])) for part in question.parts()])
        tokens = np.array([question.tokens])
        [expected] = one_layer.apply({"params": upper}, tokens, None, False, states, method=T5.encode)
        np.testing.assert_allclose(found[rows.encoder_segments[0] == number], expected, atol=1e-5)


def test_only_the_end_of_the_story_divides_a_question(vocabulary):
    encoder = QuestionEncoder(ModelSpec(layers_apart=6, window=64), vocabulary)
    pair = Comparison("it rained </s>", "Mia left", with_end=False)
    story, _ = encoder.encode(encoder.order_question("A </s> story.", pair, "starts")).parts()
    assert story == (*encoder.tokenize("A </s> story."), END_ID)
    shortened = encoder.encode(encoder.order_question(STORY * 20, pair, "starts"))
    assert len(shortened.parts()) == 2 and len(shortened.tokens) <= 64
    assert len(encoder.encode(encoder.duration_question(STORY, "it rained")).parts()) == 1  # It shows no story.


def test_eight_bits_give_nearly_the_same_answers(run, rounded):
    exact = SymTime.load(run, dtype="float32")
    assert probabilities(rounded) == pytest.approx(probabilities(exact), abs=0.03)
    events = [Event("it snowed"), Event("it snowed", STORY)]
    np.testing.assert_allclose(rounded.scorer.durations(events), exact.scorer.durations(events), atol=0.03)


def test_a_story_is_read_once_for_all_of_its_questions(rounded, monkeypatch):
    from symtime_jax.int8 import runners

    read, states = [], runners._states
    monkeypatch.setattr(runners, "_states", lambda layers, texts: read.extend(texts) or states(layers, texts))
    probabilities(rounded)
    assert len(read) == 1 + len(CLAIMS)


def test_an_answer_does_not_depend_on_what_else_is_asked(rounded, monkeypatch):
    together = probabilities(rounded)
    assert [probabilities(rounded, claims=[claim])[0] for claim in CLAIMS] == pytest.approx(together)
    monkeypatch.setattr("symtime_jax.int8.runners._TOKENS_HELD", 100)
    assert probabilities(rounded) == pytest.approx(together)


@pytest.mark.parametrize("int8", [False, True])
def test_frozen_layers_read_apart_too(run, tiny_base, int8):
    if int8:
        pytest.importorskip("onnxruntime")
    architecture, params = load_t5(str(tiny_base))
    params |= under(ORDER_MODEL, SavedModel.open(run).trained_params())
    config = T5Config(architecture, lora_rank=ModelSpec.lora_rank, layers_apart=1)
    rows, _ = fill_rows(random_questions(0), [[0, 1], [2]], RowShape(64, 3), 2)
    expected = raw_encoder_states(T5(config), nest(params), rows.encoder_tokens, rows.encoder_segments)

    layers = FrozenLayers(config, prefixed(ORDER_MODEL, params), 2, int8)
    [(inputs, _)] = layers.complete([(Inputs(rows, None, None, None, None), None)])
    is_token = rows.encoder_tokens > 0
    error = inputs.order_rows.encoder_states[is_token] - expected[is_token]
    assert error.std() < (0.03 if int8 else 1e-5) * expected[is_token].std()


def test_an_export_for_transformers_warns_and_is_imported_as_the_same_model(run, tmp_path, caplog):
    export_to_transformers(SavedModel.open(run), tmp_path / "theirs")
    assert "some of its answers there will differ" in caplog.text
    import_from_transformers(tmp_path / "theirs", tmp_path / "ours")
    before, after = (probabilities(SymTime.load(folder, dtype="float32")) for folder in (run, tmp_path / "ours"))
    assert after == pytest.approx(before, 1e-4)


def test_a_slice_of_the_encoder_has_its_share_of_the_layers_apart():
    config = T5Config(SIZES["flan-t5-base"], layers_apart=6)
    slices = slice(4), slice(4, None), slice(8), slice(8, None)
    assert [config.encoder_slice(layers).layers_apart for layers in slices] == [4, 2, 6, 0]


def test_a_run_that_goes_on_from_it_has_the_form(run, tiny_base):
    config = TrainConfig("absent", tiny_config("absent", tiny_base).sources, 1, init_from=str(run))
    assert config.model.layers_apart == 1


def test_impossible_settings_are_refused():
    with pytest.raises(ConfigError, match="needs the prompt 'question'"):
        ModelSpec(prompt="paper", layers_apart=1)
    with pytest.raises(ConfigError, match="layers_apart is -1"):
        ModelSpec(layers_apart=-1)
    with pytest.raises(ConfigError, match="this encoder has 12 layers"):
        T5Config(SIZES["flan-t5-base"], layers_apart=13)
