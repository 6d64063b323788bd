"""cuDNN's fused attention, and the trial that it must pass on the card at hand before it may answer or train."""

from __future__ import annotations

import functools
import logging
from collections.abc import Callable
from typing import TYPE_CHECKING

import jax
import jax.numpy as jnp
import numpy as np

from symtime_jax.core.errors import first_line

if TYPE_CHECKING:
    from jaxtyping import Array, Float, Int

logger = logging.getLogger(__name__)

# The trial's rows differ in length, and one of them ends just past the kernel's first tile.
_TRIAL_LENGTHS = np.array([256, 130, 37, 1], np.int32)
_IS_TOKEN = np.arange(_TRIAL_LENGTHS.max()) < _TRIAL_LENGTHS[:, None]
_HIDDEN = -1e10
_TRIAL_HEADS = 4
# Rounding to bfloat16 gives a relative error of about 0.01, and a missing or unsummed gradient gives about 1.
_TOLERANCE = 0.05


def fused_attention(
    query: Float[Array, "B T H K"],
    key: Array,
    value: Array,
    bias: Float[Array, "#B H T T"],
    lengths: Int[Array, " B"] | None,
) -> Float[Array, "B T H K"]:
    """Computes attention with cuDNN's kernel. As in T5, the scores are not scaled.

    `bias` is added to the scores. `lengths` has the number of real tokens in each row, or is None if `bias`
    already hides the padding.
    """
    return jax.nn.dot_product_attention(
        query,
        key,
        value,
        bias=bias,
        scale=1.0,
        query_seq_lengths=lengths,
        key_value_seq_lengths=lengths,
        implementation="cudnn",
    )


def may_answer(head_width: int) -> bool:
    """Returns whether the fused kernel's outputs can be trusted on this machine."""
    return _passes_trial(output_errors, head_width, "Answering", "output")


def may_train(head_width: int, learns_bias: bool) -> bool:
    """Returns whether the fused kernel's gradients, and its outputs, can be trusted on this machine.

    `learns_bias` says that the position bias is trained. That is refused on several devices: the trial runs on one
    card, so it says nothing of a bias gradient that is summed over several.
    """
    if learns_bias and jax.device_count() > 1:
        return False
    # Some versions of JAX and cuDNN get the gradients wrong for a bias together with lengths.
    return _passes_trial(gradient_errors, head_width, "Training", "gradient") and may_answer(head_width)


@functools.cache
def _passes_trial(trial: Callable[[int], dict[str, float]], head_width: int, work: str, result: str) -> bool:
    """Runs a trial, and warns if it fails. `work` and `result` are words for the warning."""
    try:
        errors = trial(head_width)
    except (RuntimeError, ValueError) as error:
        logger.warning("%s without cuDNN's attention, which does not run here (%s).", work, first_line(error))
        return False
    wrong = ", ".join(name for name, error in errors.items() if not error < _TOLERANCE)  # A NaN counts as wrong.
    if wrong:
        logger.warning("%s without cuDNN's attention, whose %s is wrong here for: %s.", work, result, wrong)
    return not wrong


def output_errors(head_width: int) -> dict[str, float]:
    """Returns the fused kernel's relative error against plain float32 attention, for each way of hiding tokens."""
    inputs = _trial_inputs(head_width)
    hiding_padding = jnp.where(_IS_TOKEN[:, None, None], inputs["bias"], _HIDDEN).astype(jnp.bfloat16)
    attend = jax.jit(lambda inputs, lengths: fused_attention(**inputs, lengths=lengths))
    found = {
        "padded rows": attend(inputs, _TRIAL_LENGTHS),
        "packed rows": attend(inputs | {"bias": hiding_padding}, None),
    }
    expected = np.asarray(jax.jit(_plain_attention)(inputs))[_IS_TOKEN]
    return {name: relative_error(np.asarray(output)[_IS_TOKEN], expected) for name, output in found.items()}


def gradient_errors(head_width: int) -> dict[str, float]:
    """Returns, for each input of the fused kernel, its gradient's relative error against plain float32 attention."""
    inputs = _trial_inputs(head_width)
    weights = np.random.default_rng(1).normal(size=inputs["query"].shape) * _IS_TOKEN[..., None, None]

    def fused(inputs: dict[str, Array]) -> Array:
        return jnp.sum(fused_attention(**inputs, lengths=jnp.asarray(_TRIAL_LENGTHS)) * weights)

    def plain(inputs: dict[str, Array]) -> Array:
        return jnp.sum(_plain_attention(inputs) * weights)

    found = jax.jit(jax.grad(fused))(inputs)
    expected = jax.jit(jax.grad(plain))({name: array.astype(jnp.float32) for name, array in inputs.items()})
    return {name: relative_error(found[name], expected[name]) for name in inputs}


def _trial_inputs(head_width: int) -> dict[str, Array]:
    random, length = np.random.default_rng(0), _IS_TOKEN.shape[1]
    rows = (*_IS_TOKEN.shape, _TRIAL_HEADS, head_width)
    inputs = {
        "query": random.normal(0, head_width**-0.5, rows),
        "key": random.normal(size=rows),
        "value": random.normal(size=rows),
        "bias": random.normal(size=(1, _TRIAL_HEADS, length, length)),
    }
    return {name: jnp.asarray(array, jnp.bfloat16) for name, array in inputs.items()}


def _plain_attention(inputs: dict[str, Array]) -> Array:
    query, key, value, bias = (inputs[name].astype(jnp.float32) for name in ("query", "key", "value", "bias"))
    scores = jnp.einsum("bqhk,bthk->bhqt", query, key, precision="highest") + bias
    shares = jax.nn.softmax(scores, where=_IS_TOKEN[:, None, None])
    return jnp.einsum("bhqt,bthk->bqhk", shares, value, precision="highest")


def relative_error(found: Array | np.ndarray, expected: Array | np.ndarray) -> float:
    """Returns the norm of the difference between two arrays, divided by the norm of `expected`."""
    found, expected = np.asarray(found, np.float64), np.asarray(expected, np.float64)
    return float(np.linalg.norm(found - expected) / np.linalg.norm(expected))
