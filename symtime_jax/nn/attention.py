"""Attention, and T5's kinds of it: unscaled scores, and a learnt bias for relative positions."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np

from symtime_jax.nn.config import NetworkConfig, T5Config
from symtime_jax.nn.cudnn import fused_attention
from symtime_jax.nn.layers import Dense, parameter

if TYPE_CHECKING:
    from jaxtyping import Array, Bool, Float, Int

# Finite, so that a row of padding gets even weights and not NaN.
_MASKED = -1e10


def position_buckets(offsets: np.ndarray, bidirectional: bool, buckets: int, max_distance: int) -> np.ndarray:
    """The bucket of each offset (key minus query): exact when near, logarithmic when far."""
    if bidirectional:
        buckets //= 2
        first, distance = (offsets > 0) * buckets, np.abs(offsets)
    else:
        first, distance = np.zeros_like(offsets), np.maximum(-offsets, 0)
    exact = buckets // 2
    growth = np.log2(np.maximum(distance, exact) / exact) / np.log2(max_distance / exact)
    far = np.minimum(exact + (growth * (buckets - exact)).astype(int), buckets - 1)
    return first + np.where(distance < exact, distance, far)


class PositionBias(nn.Module):
    config: T5Config
    bidirectional: bool

    @nn.compact
    def __call__(self, length: int) -> Float[Array, "1 H Q Q"]:
        architecture = self.config.architecture
        count = architecture.position_buckets
        initializer = nn.initializers.normal(architecture.width**-0.5)
        table = parameter(self, "table", initializer, relpos_buckets=count, heads=architecture.heads)
        by_offset = position_buckets(
            np.arange(1 - length, length), self.bidirectional, count, architecture.max_distance
        )
        positions = jnp.arange(length)
        buckets = jnp.asarray(by_offset)[positions - positions[:, None] + length - 1]
        # A product, because a gather's gradient is a scatter: slow, and unordered on a GPU.
        return jnp.einsum("qkn,nh->hqk", jax.nn.one_hot(buckets, count), table, precision="highest")[None]


class Visibility(NamedTuple):
    """What queries may attend to, prepared once for all layers.

    Only cuDNN takes `lengths`; every other restriction is already part of `bias`.
    """

    bias: Float[Array, "#B #H Q T"]
    lengths: Int[Array, " B"] | None = None


def masked(bias: Array | float, visible: Bool[Array, "B Q T"]) -> Float[Array, "B #H Q T"]:
    return jnp.where(visible[:, None], bias, _MASKED)


class Attention(nn.Module):
    """The steps that every kind of attention shares."""

    config: NetworkConfig
    deterministic: bool

    def _projection(self, name: str, *gains: float) -> Dense:
        architecture = self.config.architecture
        joined = ("joined_kv", architecture.heads * architecture.head_width)
        return Dense(self.config, ("embed", architecture.width), joined, gains, name=name)

    @property
    def _query_gain(self) -> float:
        """The usual 1/√K, which T5 folds into the query's initial values."""
        return float(self.config.architecture.head_width**-0.5)

    def _split_heads(self, x: Float[Array, "B Q HK"]) -> Float[Array, "B Q H K"]:
        return x.reshape(*x.shape[:2], self.config.architecture.heads, -1)

    def _weights(self, scores: Float[Array, "B H Q T"], bias: Array) -> tuple[Array, Float[Array, "B H Q 1"]]:
        """Softmax's numerators and their sum. Dividing after the values are mixed is the smaller job."""
        scores, dtype = scores + bias, self.config.activation_dtype
        weights = jnp.exp(scores - jax.lax.stop_gradient(scores.max(axis=-1, keepdims=True)))
        dropped = nn.Dropout(self.config.inner_dropout_rate)(weights.astype(dtype), self.deterministic)
        return dropped, weights.sum(axis=-1, keepdims=True)

    def _attend(self, query: Array, key: Array, value: Array, bias: Array) -> Float[Array, "B Q H K"]:
        # With heads ahead of positions, XLA's CPU kernels run several times as fast.
        query, key, value = (x.swapaxes(1, 2) for x in (query, key, value))
        weights, total = self._weights(jnp.matmul(query, key.mT, preferred_element_type=jnp.float32), bias)
        return ((weights @ value) / total).astype(value.dtype).swapaxes(1, 2)

    def _output(self, heads: Float[Array, "B Q H K"]) -> Float[Array, "B Q D"]:
        joined = heads.reshape(*heads.shape[:2], -1)
        embed = ("embed", self.config.architecture.width)
        return Dense(self.config, ("joined_kv", joined.shape[-1]), embed, name="output")(joined)[0]


class SelfAttention(Attention):
    cudnn: bool = False

    @nn.compact
    def __call__(self, x: Float[Array, "B Q D"], visibility: Visibility) -> Float[Array, "B Q D"]:
        query, key, value = map(self._split_heads, self._projection("qkv", self._query_gain, 1.0, 1.0)(x))
        if not self.cudnn:
            return self._output(self._attend(query, key, value, visibility.bias))
        return self._output(fused_attention(query, key, value, *visibility))


class CrossAttention(Attention):
    @nn.compact
    def __call__(self, x: Float[Array, "B S D"], encoded: Float[Array, "B T D"], bias: Array) -> Float[Array, "B S D"]:
        query = self._split_heads(self._projection("query", self._query_gain)(x)[0])
        key, value = self._projection("key", 1.0), self._projection("value", 1.0)
        if x.shape[1] >= self.config.architecture.head_width:
            keys, values = self._split_heads(key(encoded)[0]), self._split_heads(value(encoded)[0])
            return self._output(self._attend(query, keys, values, bias))
        # With few queries it is cheaper to move both projections to their side: q·(We) = (Wᵀq)·e.
        pulled = key.pull_back(query).swapaxes(1, 2)
        rows, heads, length, width = pulled.shape
        scores = jnp.matmul(pulled.reshape(rows, -1, width), encoded.mT, preferred_element_type=jnp.float32)
        weights, total = self._weights(scores.reshape(rows, heads, length, -1), bias)
        mixed = (weights.reshape(rows, heads * length, -1) @ encoded).reshape(pulled.shape) / total
        return self._output(value.per_head(mixed.astype(encoded.dtype).swapaxes(1, 2)))
