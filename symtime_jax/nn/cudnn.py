"""cuDNN's fused attention, and the trial that it must pass on the card at hand before it may train."""

from __future__ import annotations

import functools
import logging
from typing import TYPE_CHECKING

import jax
import jax.numpy as jnp
import numpy as np

from symtime_jax.core.errors import first_line

if TYPE_CHECKING:
    from jaxtyping import Array, Float, Int

logger = logging.getLogger(__name__)

# The trial's rows differ in length, and one of them ends just past the kernel's first tile.
_TRIAL_LENGTHS = (256, 130, 37, 1)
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


def may_train(head_width: int, learns_bias: bool) -> bool:
    """Returns whether the fused kernel's gradients can be trusted on this machine.

    `learns_bias` says that the position bias is trained. That is refused on several devices: the trial runs on one
    card, so it says nothing of a bias gradient that is summed over several.
    """
    return not (learns_bias and jax.device_count() > 1) and _passes_trial(head_width)


@functools.cache
def _passes_trial(head_width: int) -> bool:
    """Checks the gradients, because some versions of JAX and cuDNN get them wrong for a bias together with lengths."""
    try:
        errors = gradient_errors(head_width)
    except (RuntimeError, ValueError) as error:
        logger.warning("Training without cuDNN's attention, which does not run here (%s).", first_line(error))
        return False
    wrong = [name for name, error in errors.items() if not error < _TOLERANCE]  # A NaN counts as wrong.
    if wrong:
        logger.warning("Training without cuDNN's attention, whose gradient is wrong here for: %s.", ", ".join(wrong))
    return not wrong


def gradient_errors(head_width: int) -> dict[str, float]:
    """Returns, for each input of the fused kernel, its gradient's relative error against plain float32 attention."""
    random, lengths = np.random.default_rng(0), np.array(_TRIAL_LENGTHS, np.int32)
    is_token = np.arange(lengths.max()) < lengths[:, None]
    rows = (*is_token.shape, _TRIAL_HEADS, head_width)
    inputs = {
        "query": random.normal(0, head_width**-0.5, rows),
        "key": random.normal(size=rows),
        "value": random.normal(size=rows),
        "bias": random.normal(size=(1, _TRIAL_HEADS, rows[1], rows[1])),
    }
    rounded = {name: jnp.asarray(array, jnp.bfloat16) for name, array in inputs.items()}
    weights = (random.normal(size=rows) * is_token[..., None, None]).astype(np.float32)

    def fused(inputs: dict[str, Array]) -> Array:
        return jnp.sum(fused_attention(**inputs, lengths=jnp.asarray(lengths)) * weights)

    def plain(inputs: dict[str, Array]) -> Array:
        scores = jnp.einsum("bqhk,bthk->bhqt", inputs["query"], inputs["key"], precision="highest") + inputs["bias"]
        shares = jax.nn.softmax(scores, where=is_token[:, None, None])
        return jnp.sum(jnp.einsum("bhqt,bthk->bqhk", shares, inputs["value"], precision="highest") * weights)

    found = jax.jit(jax.grad(fused))(rounded)
    expected = jax.jit(jax.grad(plain))({name: array.astype(jnp.float32) for name, array in rounded.items()})
    return {name: relative_error(found[name], expected[name]) for name in inputs}


def relative_error(found: Array | np.ndarray, expected: Array | np.ndarray) -> float:
    """Returns the norm of the difference between two arrays, divided by the norm of `expected`."""
    found, expected = np.asarray(found, np.float64), np.asarray(expected, np.float64)
    return float(np.linalg.norm(found - expected) / np.linalg.norm(expected))
