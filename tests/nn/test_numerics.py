"""What an accelerator is asked to compute. `make check-accelerator` checks what it then does."""

import functools
import re

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from symtime_jax import ConfigError
from symtime_jax.core.examples import ENTAILMENT_NETWORKS
from symtime_jax.core.spec import ModelSpec
from symtime_jax.nn import cudnn, devices
from symtime_jax.nn.classifiers import classifier
from symtime_jax.nn.config import Architecture, RobertaArchitecture, RobertaConfig
from symtime_jax.nn.network import SymTimeNetwork, build
from symtime_jax.nn.values import TokenRows
from tests.helpers import python

ARCHITECTURE = Architecture(16, 24, 2, 64, 1, 1)
TOKENS = np.full((2, 70), 5)


def products(network, *inputs):
    """The matrix products of a network's gradient, as JAX hands them to a GPU's or a TPU's compiler."""
    variables = jax.eval_shape(lambda: network.init(jax.random.key(0), *inputs, enable_dropout=False))

    def total(variables):
        return sum(map(jnp.sum, jax.tree.leaves(network.apply(variables, *inputs, enable_dropout=False))))

    traced = jax.jit(jax.value_and_grad(total)).trace(variables)
    found = re.findall(r"stablehlo\.dot_general.*", traced.lower(lowering_platforms=("cuda", "tpu")).as_text())
    assert len(found) > 10
    return found


@pytest.mark.parametrize("remat", [False, True])
def test_every_float32_product_of_a_t5_asks_for_full_precision(remat):
    inputs = SymTimeNetwork.smallest_inputs()._replace(span_rows=TokenRows(TOKENS, TOKENS))
    found = products(build(ModelSpec(), ARCHITECTURE, "float32", remat=remat), inputs)
    assert [line for line in found if "[HIGHEST, HIGHEST]" not in line] == []


def test_bfloat16_products_do_not():
    found = products(build(ModelSpec(), ARCHITECTURE, "bfloat16"), SymTimeNetwork.smallest_inputs())
    assert [line for line in found if "HIGHEST" in line and "bf16" in line] == []


@pytest.mark.parametrize("kind", ENTAILMENT_NETWORKS)
def test_every_float32_product_of_an_encoder_asks_for_full_precision(kind):
    network = classifier(kind, RobertaConfig(RobertaArchitecture(16, 24, 2, 1, 50), lora_rank=2))
    assert [line for line in products(network, TOKENS, TOKENS, np.zeros(2, int)) if "HIGHEST" not in line] == []


@pytest.fixture
def card(monkeypatch):
    """There is no GPU, so JAX's reference kernel stands in for cuDNN's, with a flaw of the test's choice."""
    reference = functools.partial(jax.nn.dot_product_attention, implementation="xla")
    monkeypatch.setattr(devices, "is_ampere_or_later", lambda: True)
    cudnn._passes_trial.cache_clear()

    def install(flaw=lambda bias: bias):
        def kernel(*inputs, bias, implementation, **options):
            return reference(*inputs, bias=flaw(bias), **options)

        monkeypatch.setattr(jax.nn, "dot_product_attention", kernel)

    yield install
    cudnn._passes_trial.cache_clear()


def trains_with_cudnn(**spec):
    return build(ModelSpec(**spec), ARCHITECTURE, "bfloat16", cudnn_attention=True).config.cudnn_attention


def test_a_kernel_with_right_gradients_trains_unless_a_learnt_bias_is_spread_over_cards(card, monkeypatch):
    card()
    assert (trains_with_cudnn(), trains_with_cudnn(lora_rank=0)) == (True, True)
    monkeypatch.setattr(jax, "device_count", lambda: 8)
    assert (trains_with_cudnn(), trains_with_cudnn(lora_rank=0)) == (True, False)


@pytest.mark.parametrize(
    "flaw", [jax.lax.stop_gradient, lambda bias: (bias + jax.lax.stop_gradient(bias)) / 2], ids=["none", "half"]
)
def test_a_kernel_with_a_wrong_bias_gradient_does_not_train(card, caplog, flaw):
    card(flaw)
    assert not trains_with_cudnn(lora_rank=0)
    assert "whose gradient is wrong here for: bias." in caplog.text


def test_a_kernel_that_does_not_run_does_not_train(card, caplog):
    assert not trains_with_cudnn()
    assert "does not run here" in caplog.text


def test_a_kernel_answers_only_if_it_is_right_for_padded_and_for_packed_rows(card, caplog):
    card()
    assert devices.answers_with_cudnn(ARCHITECTURE, "bfloat16")
    cudnn._passes_trial.cache_clear()
    card(lambda bias: bias[:1])  # It takes the first row's bias for all.
    assert not devices.answers_with_cudnn(ARCHITECTURE, "bfloat16")
    assert "whose output is wrong here for: packed rows." in caplog.text


@pytest.mark.parametrize(
    ("given", "expected"),
    [("", "--xla_gpu_enable_triton_gemm=false"), ("--xla_gpu_autotune_level=2", "--xla_gpu_autotune_level=2")],
)
def test_xla_takes_our_flags_unless_the_user_has_set_their_own(given, expected):
    script = """
import os
from symtime_jax.nn import hardware
hardware.has_accelerator_build = lambda: True
hardware.choose_compiler_flags()
import jax.numpy as jnp
print(os.environ["XLA_FLAGS"], jnp.ones(2).sum())
"""
    assert python("-c", script, XLA_FLAGS=given).stdout.split() == [expected, "2.0"]


def test_one_variable_turns_cudnn_off(card, monkeypatch):
    card()
    assert devices.can_use_cudnn(ARCHITECTURE, "bfloat16")
    monkeypatch.setenv("SYMTIME_CUDNN", "Off")
    assert not devices.can_use_cudnn(ARCHITECTURE, "bfloat16")
    assert not trains_with_cudnn()
    monkeypatch.setenv("SYMTIME_CUDNN", "maybe")
    with pytest.raises(ConfigError, match="Use 0 or 1"):
        trains_with_cudnn()


def test_importing_the_tasks_hides_a_gpu_from_tensorflow():
    script = """
import tensorflow as tf
from tensorflow.python.eager import context
cpu, gpu = *tf.config.list_physical_devices("CPU"), tf.config.PhysicalDevice("/physical_device:GPU:0", "GPU")
context.context()._physical_devices, context.context()._visible_device_list = [cpu, gpu], [cpu, gpu]
before = len(tf.config.get_visible_devices("GPU"))
import symtime_tasks
print(before, len(tf.config.get_visible_devices("GPU")))
"""
    assert python("-c", script).stdout.split() == ["1", "0"]
