import dataclasses
import functools

import flax.linen as nn
import jax
import numpy as np
import pytest

from symtime_jax import ConfigError
from symtime_jax.core.spec import ModelSpec
from symtime_jax.nn.config import SIZES, Architecture, T5Config
from symtime_jax.nn.layers import logical_axis_rules, with_kernels_in
from symtime_jax.nn.network import SymTimeNetwork
from symtime_jax.nn.params import flatten, merge_lora, nest
from symtime_jax.nn.t5 import T5

# Heads times head width is not the model's width.
PLAIN = T5Config(Architecture(16, 24, 3, 8, 2, 2, vocabulary_size=50))
ADAPTED = dataclasses.replace(PLAIN, lora_rank=2)
TOKENS, PREFIXES = np.array([[5, 6, 7, 1, 0, 0], [8, 9, 10, 11, 12, 1]]), np.array([[0, 3], [0, 4]])
PACKED = {
    "tokens": np.array([[5, 6, 7, 1, 8, 9, 10, 11, 12, 1, 0, 0]]),
    "encoder_segment_ids": np.array([[1, 1, 1, 1, 2, 2, 2, 2, 2, 2, 0, 0]]),
    "prefixes": np.array([[0, 3, 0, 4, 0]]),
    "decoder_segment_ids": np.array([[1, 1, 2, 2, 0]]),
}


@functools.cache
def initial(config):
    variables = jax.jit(lambda key: T5(config).init(key, TOKENS, PREFIXES, enable_dropout=False))(jax.random.key(0))
    return flatten(nn.unbox(variables["params"]))


def logits(config, params, tokens=TOKENS, prefixes=PREFIXES, **options):
    options = {"enable_dropout": "rngs" in options} | options
    return jax.jit(lambda params: T5(config).apply({"params": nest(params)}, tokens, prefixes, **options))(params)


def test_packed_examples_give_the_logits_that_each_gives_alone():
    packed = logits(PLAIN, initial(PLAIN), **PACKED)
    np.testing.assert_allclose(packed[0, :4].reshape(2, 2, -1), logits(PLAIN, initial(PLAIN)), atol=1e-5)


def test_chosen_logits_are_columns_of_the_whole():
    chosen = logits(PLAIN, initial(PLAIN), output_ids=(9, 4))
    np.testing.assert_allclose(chosen, logits(PLAIN, initial(PLAIN))[..., [9, 4]], atol=1e-5)


@pytest.mark.parametrize("prefixes", [PREFIXES, np.tile(PREFIXES, 5)], ids=["short", "long"])
def test_an_adapter_starts_as_nothing_and_equals_its_merged_weights(prefixes):
    rng, params = np.random.default_rng(0), initial(ADAPTED)
    base = {path: np.array(value) for path, value in params.items() if "lora" not in path}
    untouched = logits(PLAIN, base, prefixes=prefixes)
    np.testing.assert_allclose(logits(ADAPTED, params, prefixes=prefixes), untouched, atol=1e-5)
    params = params | {path: rng.normal(0, 0.1, v.shape).astype("f") for path, v in params.items() if "lora_up" in path}
    merge_lora(base, params, ADAPTED.lora_scale)
    adapted = logits(ADAPTED, params, prefixes=prefixes)
    np.testing.assert_allclose(adapted, logits(PLAIN, base, prefixes=prefixes), atol=1e-4)
    assert np.abs(adapted - untouched).max() > 0.1


@pytest.mark.parametrize("embedding_scale", [1, 3e5])
def test_bfloat16_stays_near_float32_even_with_huge_activations(embedding_scale):
    params = initial(PLAIN) | {"embedding": initial(PLAIN)["embedding"] * embedding_scale}
    rounded = logits(dataclasses.replace(PLAIN, dtype="bfloat16"), params)
    assert rounded.dtype == np.float32
    assert 0 < np.abs(rounded - logits(PLAIN, params)).max() < 0.1


@pytest.mark.parametrize("config", [PLAIN, ADAPTED], ids=["plain", "adapted"])
def test_kernels_that_are_stored_in_bfloat16_give_the_same_logits(config):
    rounded = dataclasses.replace(config, dtype="bfloat16")
    stored = with_kernels_in("bfloat16", jax.device_get(initial(config)))
    np.testing.assert_allclose(logits(rounded, stored), logits(rounded, initial(config)), atol=1e-5)


def test_float16_is_refused_with_the_reason():
    with pytest.raises(ConfigError, match="65,504"):
        dataclasses.replace(PLAIN, dtype="float16")


@pytest.mark.parametrize("rate", ["dropout_rate", "inner_dropout_rate"])
def test_dropout_follows_its_key_and_can_be_turned_off(rate):
    config = dataclasses.replace(PLAIN, **{rate: 0.3})
    first, again, other = (logits(config, initial(PLAIN), rngs={"dropout": jax.random.key(n)}) for n in (0, 0, 1))
    np.testing.assert_array_equal(first, again)
    assert np.abs(first - other).max() > 0.1
    np.testing.assert_array_equal(logits(config, initial(PLAIN)), logits(PLAIN, initial(PLAIN)))


def test_remat_changes_no_gradient():
    def gradient(config):
        return jax.grad(lambda params: logits(config, params).std())(initial(PLAIN))["embedding"]

    np.testing.assert_allclose(gradient(dataclasses.replace(PLAIN, remat=True)), gradient(PLAIN), atol=1e-6)


@pytest.mark.parametrize("batch", [{}, PACKED], ids=["unpacked", "packed"])
def test_what_cudnn_is_given_means_the_same_to_jaxs_reference_kernel(monkeypatch, batch):
    """cuDNN needs a GPU, so this checks the arguments, through the other implementation of the same function."""
    attention, calls = jax.nn.dot_product_attention, []

    def on_xla(*arguments, implementation, **options):
        calls.append((implementation, options["bias"].shape[0], options["query_seq_lengths"] is not None))
        return attention(*arguments, implementation="xla", **options)

    monkeypatch.setattr(jax.nn, "dot_product_attention", on_xla)
    fused = logits(dataclasses.replace(PLAIN, cudnn_attention=True), initial(PLAIN), **batch)
    assert set(calls) == {("cudnn", 1, not batch)}
    np.testing.assert_allclose(fused, logits(PLAIN, initial(PLAIN), **batch), atol=1e-5)


@pytest.mark.parametrize("size", SIZES)
def test_every_parameter_has_distinct_known_axes(size):
    network = SymTimeNetwork(T5Config(SIZES[size], lora_rank=8), ModelSpec())
    variables = jax.eval_shape(
        lambda: network.init(jax.random.key(0), SymTimeNetwork.smallest_inputs(), enable_dropout=False)
    )
    for path, box in flatten(variables["params"]).items():
        assert len(set(box.names)) == box.value.ndim, path
        assert set(box.names) <= dict(logical_axis_rules(True)).keys(), path


@pytest.mark.parametrize(("size", "count"), [("t5-large", 737_668_096), ("t5-3b", 2_851_598_336)])
def test_large_sizes_have_their_published_parameter_counts(size, count):
    t5 = T5(T5Config(SIZES[size]))
    variables = jax.eval_shape(lambda: t5.init(jax.random.key(0), TOKENS, PREFIXES, enable_dropout=False))
    assert sum(leaf.size for leaf in jax.tree.leaves(variables)) == count
