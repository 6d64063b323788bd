import dataclasses

import jax
import numpy as np
import optax
import pytest

from symtime_jax import ConfigError
from symtime_jax.core.examples import DurationExample, OrderExample, ParagraphExample
from symtime_jax.nn.params import is_in_encoder_layer
from symtime_jax.tokens.questions import QuestionEncoder
from symtime_jax.training import frozen_layers
from symtime_jax.training.frozen_layers import FrozenLayers, shared_between_runs
from symtime_jax.training.questions.batches import make_batch
from symtime_jax.training.steps import Stepper, load_start
from symtime_jax.training.trainer import train
from symtime_jax.weights.saved_model import SavedModel
from tests.helpers import STORY, assert_same_arrays, tiny_config


def examples(seed):
    random = np.random.default_rng(seed)
    stories = (" ".join(random.choice(STORY.split(), random.integers(1, longest))) for longest in (9, 60, 60, 300, 40))
    return [
        *(OrderExample(next(stories), "a", comparator, "b", True, 2) for comparator in ("starts", "ends", "ends")),
        DurationExample(next(stories), "Mia baked", 1),
        ParagraphExample(next(stories), seed),
    ]


def prepared(config, tiny_base):
    """With an adapter that is not zero, as that of a trained model."""
    start, random = load_start(config), np.random.default_rng(0)
    params = {path: random.normal(0, 0.1, value.shape).astype(np.float32) for path, value in start.trainable.items()}
    encoder = QuestionEncoder(config.model, tiny_base / "spiece.model")
    return start, params, [make_batch(examples(seed), encoder) for seed in range(2)]


@pytest.mark.parametrize("shared", [True, False])
def test_a_step_is_that_of_the_whole_network_with_those_layers_held(tiny_base, tmp_path, shared):
    config = tiny_config(tmp_path, tiny_base, {"shared": shared}, dropout_rate=0.0, frozen_share=0.5)
    start, params, [batch, _] = prepared(config, tiny_base)
    [completed] = FrozenLayers(start.network.config, start.frozen | params, 1).complete([batch])
    whole = Stepper(start.network, start.frozen, dataclasses.replace(config, frozen_share=0.0))
    whole._optimizer = config.optimizer().transformation()  # As under t5x.
    (expected, of_whole), (found, of_upper) = (
        jax.device_get(stepper.train(stepper.initial_state(jax.tree.map(np.array, params)), *each, 0))
        for stepper, each in ((whole, batch), (Stepper(start.network, start.frozen, config), completed))
    )
    assert of_upper["loss"] == pytest.approx(of_whole["loss"], rel=1e-5)
    assert_same_arrays(*(optax.tree.get(state.optimizer, "mu") for state in (found, expected)), tolerance=1e-6)


@pytest.mark.parametrize(("shared", "dtype"), [(True, "float32"), (False, "bfloat16")])
def test_eight_bits_give_nearly_the_same_states(tiny_base, tmp_path, shared, dtype):
    start, params, batches = prepared(tiny_config(tmp_path, tiny_base, {"shared": shared}, dtype=dtype), tiny_base)
    exact, rounded = (
        list(FrozenLayers(start.network.config, start.frozen | params, 1, int8).complete(batches))
        for int8 in (False, True)
    )
    for (ours, _), (theirs, _) in zip(rounded, exact, strict=True):
        for rows in ["order_rows"] + ["duration_rows"] * (not shared):
            found, expected = (getattr(each, rows).encoder_states.astype(float) for each in (ours, theirs))
            assert 0 < np.linalg.norm(found - expected) < 0.05 * np.linalg.norm(expected)


def test_a_question_is_read_once_while_there_is_room(tiny_base, tmp_path, monkeypatch):
    start, params, batches = prepared(tiny_config(tmp_path, tiny_base), tiny_base)
    roomy = FrozenLayers(start.network.config, start.frozen | params, 1)
    list(roomy.complete(batches))
    monkeypatch.setattr(frozen_layers, "CAPACITY", roomy._kept.currsize - 1)
    cramped = FrozenLayers(start.network.config, start.frozen | params, 1)
    distinct = roomy.computed
    for (ours, _), (theirs, _) in zip(roomy.complete(batches * 9), cramped.complete(batches * 9), strict=True):
        np.testing.assert_allclose(ours.order_rows.encoder_states, theirs.order_rows.encoder_states, atol=1e-4)
    assert roomy.computed == distinct < cramped.computed


def test_runs_share_the_states_of_the_same_layers_and_of_no_others(tiny_base, tmp_path):
    start, params, batches = prepared(tiny_config(tmp_path, tiny_base), tiny_base)

    def computed(adapter, int8=False):
        layers = FrozenLayers(start.network.config, start.frozen | adapter, 1, int8)
        list(layers.complete(batches))
        return layers.computed

    def with_layer_doubled(layer):
        factors = np.where(np.arange(2) == layer, 2, 1).astype(np.float32)
        return {path: (x.T * factors).T if is_in_encoder_layer(path) else x for path, x in params.items()}

    with shared_between_runs():
        questions = computed(params)
        assert computed(with_layer_doubled(1)) == 0
        assert computed(with_layer_doubled(0)) == computed(params, int8=True) == questions > 0
    assert computed(params) == questions


@pytest.mark.parametrize("int8", [False, True])
def test_a_run_leaves_the_lower_adapters_as_it_found_them(tiny_run, tiny_base, tmp_path, int8):
    settings = {"frozen_share": 0.5, "frozen_int8": int8, "weight_decay": 0.5}
    train(tiny_config(tmp_path / "run", tiny_base, init_from=str(tiny_run), **settings))
    before, after = (SavedModel.open(run).trained_params() for run in (tiny_run, tmp_path / "run"))
    for path in filter(is_in_encoder_layer, before):
        assert [np.array_equal(*layer) for layer in zip(before[path], after[path], strict=True)] == [True, False]


@pytest.mark.parametrize(
    ("spec", "share", "message"), [({}, 1.0, "from 0 to below 1"), ({"lora_rank": 0}, 0.5, "Without an adapter")]
)
def test_what_cannot_be_frozen_is_refused(tmp_path, spec, share, message):
    with pytest.raises(ConfigError, match=message):
        tiny_config(tmp_path, "unused", spec, frozen_share=share)
