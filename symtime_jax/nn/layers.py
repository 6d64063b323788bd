"""The networks' parts. Every parameter names its logical axes, for partitioning."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NamedTuple

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np

from symtime_jax.nn.config import NetworkConfig, T5Config
from symtime_jax.nn.cudnn import fused_attention

if TYPE_CHECKING:
    from jaxtyping import Array, Bool, Float, Int


# Under differentiation, a scan would store a copy of every reshaped matrix. With this it reshapes them again.
_without_copies = functools.partial(jax.checkpoint, prevent_cse=False)

# On a CPU, frozen bfloat16 kernels are stored as their raw bits. Otherwise XLA would widen the whole stack of layers
# to float32 each time that it takes one layer from it.
BFLOAT16_BITS = np.dtype(np.uint16)

# The score of a hidden position. It is finite, so that a row of padding gets even weights and not NaN.
_MASKED = -1e10


def logical_axis_rules(fully_sharded: bool = False) -> tuple[tuple[str, str | None], ...]:
    """Returns the table that says which axis of the device mesh each logical axis is split over, if any.

    Rows are split over `data` and matrices over `model`. With `fully_sharded`, weights are split over `data` too.
    An earlier rule wins a mesh axis, so activations give `data` to their rows and keep `embed` whole.
    `heads` names only the small position tables, which stay whole so that any number of heads fits any mesh.
    """
    whole = ("heads", "length", "relpos_buckets", "layers", "stack", "lora_rank")
    return (
        ("batch", "data"),
        ("vocab", "model"),
        ("mlp", "model"),
        ("joined_kv", "model"),
        ("embed", "data" if fully_sharded else None),
        *((axis, None) for axis in whole),
    )


def is_partitioned() -> bool:
    """Returns whether logical axis rules are in force, as they are under t5x."""
    return bool(nn.get_logical_axis_rules())


def constrain(x: Array, *axes: str) -> Array:
    """Splits `x`, whose logical axes are `axes`, over the mesh by the rules in force.

    Flax's own function for this does nothing under the kind of mesh that t5x opens.
    """
    return jax.lax.with_sharding_constraint(x, nn.logical_to_mesh_axes(axes)) if is_partitioned() else x


def parameter(module: nn.Module, name: str, initializer: Callable[..., Array], **axes: int) -> Array:
    """Declares a float32 parameter of `module` and returns its value. Its axes are given in order, as `name=size`."""
    boxed = nn.with_logical_partitioning(initializer, tuple(axes))
    return jnp.asarray(module.param(name, boxed, tuple(axes.values()), jnp.float32))


def stacked(layer: type[nn.Module], depth: int, remat: bool, in_axes: Any = nn.broadcast) -> Any:
    """Returns a module class that applies `depth` such layers in turn, each with its own parameters.

    One layer is compiled and looped over, so depth adds nothing to the compile time. With `remat`, each layer is
    recomputed in the backward pass to save memory. By default all layers get the same arguments, and `in_axes` can
    say which have an axis of layers.
    """
    return nn.scan(
        nn.remat(layer, prevent_cse=False) if remat else layer,
        variable_axes={"params": 0, "intermediates": 0},
        split_rngs={"params": True, "dropout": True},
        in_axes=in_axes,
        length=depth,
        metadata_params={nn.PARTITION_NAME: "layers"},
        check_constancy_invariants=False,
    )


# The next seven functions are each jitted so that they keep their names in a trace, where `int8/translation.py`
# finds them.
@jax.jit
def rms_norm(x: Float[Array, "*B D"], scale: Float[Array, " D"], epsilon: float) -> Float[Array, "*B D"]:
    """Divides each vector by its root mean square, and multiplies it by `scale`."""
    return x * jax.lax.rsqrt(jnp.mean(jnp.square(x), axis=-1, keepdims=True) + epsilon) * scale


@jax.jit
def gelu(x: Array) -> Array:
    """Applies GELU in the tanh approximation, as T5 v1.1 does."""
    return nn.gelu(x, approximate=True)


@jax.jit
def exact_gelu(x: Array) -> Array:
    """Applies GELU as RoBERTa does."""
    return nn.gelu(x, approximate=False)


@jax.jit
def softmax_parts(scores: Float[Array, "*B T"]) -> tuple[Float[Array, "*B T"], Float[Array, "*B 1"]]:
    """Returns the numerators of a softmax and their sum, since it is cheaper to divide after the values are mixed."""
    weights = jnp.exp(scores - jax.lax.stop_gradient(scores.max(axis=-1, keepdims=True)))
    return weights, weights.sum(axis=-1, keepdims=True)


@jax.jit
def attend(
    query: Float[Array, "B Q H K"],
    key: Float[Array, "B T H K"],
    value: Float[Array, "B T H K"],
    bias: Float[Array, "#B #H Q T"],
    dropout: Float[Array, "B H Q T"] | None = None,
) -> Float[Array, "B Q H K"]:
    """Returns each head's attention. `dropout` has a factor for each attention weight."""
    # With heads ahead of positions, XLA's CPU kernels run several times as fast.
    query, key, value = (x.swapaxes(1, 2) for x in (query, key, value))
    weights, total = softmax_parts(jnp.matmul(query, key.mT, preferred_element_type=jnp.float32) + bias)
    weights = weights if dropout is None else weights * dropout
    return ((weights.astype(value.dtype) @ value) / total).astype(value.dtype).swapaxes(1, 2)


@jax.jit
def times_each(x: Float[Array, "B Q I"], matrices: Float[Array, "stack O I"]) -> list[Float[Array, "B Q O"]]:
    """Returns x Mᵀ for each matrix M of the stack, computed as one product."""
    return jnp.split(_times_transposed(x, matrices), len(matrices), axis=-1)


@jax.jit
def look_up(table: Float[Array, "N H"], buckets: Int[Array, "Q T"]) -> Float[Array, "H Q T"]:
    """Returns `table[buckets]`, with the heads as the first axis.

    It is computed as a product, because a gather's gradient is a scatter, which is slow, and unordered on a GPU.
    """
    return jnp.einsum("qkn,nh->hqk", jax.nn.one_hot(buckets, len(table)), table, precision="highest")


class RMSNorm(nn.Module):
    """T5's layer norm, which has a learnt scale, and neither subtracts a mean nor adds a bias."""

    config: T5Config

    @nn.compact
    def __call__(self, x: Float[Array, "*B D"]) -> Float[Array, "*B D"]:
        scale = parameter(self, "scale", nn.initializers.ones, embed=x.shape[-1])
        normed = rms_norm(x.astype(jnp.float32), scale, self.config.architecture.norm_epsilon)
        return normed.astype(self.config.activation_dtype)


class Dense(nn.Module):
    """A stack of matrices applied to one input in one product, each with its own LoRA.

    The kernel is [stack, outputs, inputs], as PyTorch has it, so that loading transposes nothing.
    The adapter stays a separate product: adding it to the kernel would cost the kernel's gradient.

    Attributes:
        inputs: The logical name and the size of the input axis.
        outputs: The same for the output axis.
        gains: For each matrix in the stack, a factor on its random initial values.
    """

    config: NetworkConfig
    inputs: tuple[str, int]
    outputs: tuple[str, int]
    gains: tuple[float, ...] = (1.0,)

    def setup(self) -> None:
        """Declares the kernel, and the biases and the adapter if the config has them."""
        stack, inputs, outputs = {"stack": len(self.gains)}, dict([self.inputs]), dict([self.outputs])
        normal = nn.initializers.normal(self.inputs[1] ** -0.5)

        def scaled_normal(key: Array, shape: tuple[int, ...], dtype: jnp.dtype) -> Array:
            return normal(key, shape, dtype) * jnp.array(self.gains)[:, None, None]

        kernel = parameter(self, "kernel", scaled_normal, **stack, **outputs, **inputs)
        self.weights = kernel if kernel.dtype == BFLOAT16_BITS else kernel.astype(self.config.dtype)
        dtype = self.config.activation_dtype
        if self.config.has_biases:
            self.biases = parameter(self, "bias", nn.initializers.zeros, **stack, **outputs).astype(dtype)
        if rank := self.config.lora_rank:
            self.down = parameter(self, "lora_down", normal, **stack, lora_rank=rank, **inputs).astype(dtype)
            up = parameter(self, "lora_up", nn.initializers.zeros, **stack, **outputs, lora_rank=rank)
            self.up = (up * self.config.lora_scale).astype(dtype)

    def __call__(self, x: Float[Array, "B Q I"]) -> list[Float[Array, "B Q O"]]:
        """Returns one output for each matrix in the stack."""
        stack = len(self.gains)
        if is_partitioned():  # Joining the stack to an axis that is split would gather the weights.
            outputs = [_times_transposed(x, matrix) for matrix in self.weights]
        else:
            outputs = _without_copies(times_each)(x, self.weights)
        if self.config.lora_rank:
            narrow = jnp.split(_times_transposed(x, self.down), stack, axis=-1)
            outputs = [y + _times_transposed(z, up) for y, z, up in zip(outputs, narrow, self.up, strict=True)]
        if self.config.has_biases:
            outputs = [y + bias for y, bias in zip(outputs, self.biases, strict=True)]
        return outputs

    def pull_back(self, y: Float[Array, "B Q H K"]) -> Float[Array, "B Q H I"]:
        """Multiplies each head's vector by the transpose of that head's rows. The stack must hold one matrix."""
        x = self._by_head("bqhk,hki->bqhi", y, self.weights)
        if self.config.lora_rank:
            x += self._by_head("bqhk,hkr->bqhr", y, self.up) @ self.down[0]
        return x

    def per_head(self, x: Float[Array, "B Q H I"]) -> Float[Array, "B Q H K"]:
        """Multiplies each head's own input by that head's rows. The stack must hold one matrix."""
        y = self._by_head("bqhi,hki->bqhk", x, self.weights)
        if self.config.lora_rank:
            y += self._by_head("bqhr,hkr->bqhk", _times_transposed(x, self.down), self.up)
        return y

    def _by_head(self, subscripts: str, x: Array, matrix: Array) -> Array:
        shape = self.config.architecture.heads, -1, matrix.shape[-1]
        return _without_copies(lambda x, rows: jnp.einsum(subscripts, x, as_numbers(rows).reshape(shape)))(x, matrix)


def with_kernels_in(dtype: str, params: dict[str, Any]) -> dict[str, Any]:
    """Returns the parameters with their kernels stored in `dtype`.

    This is for kernels that will not be trained, which are only ever read in the type of the products.
    """
    stored_as = BFLOAT16_BITS if dtype == "bfloat16" and jax.default_backend() == "cpu" else jnp.dtype(dtype)
    copies: dict[int, Any] = {}  # By identity, so that an array that two T5s share stays shared.
    for path, value in params.items():
        if path.endswith("/kernel") and id(value) not in copies:
            copies[id(value)] = value.astype(jnp.dtype(dtype), copy=False).view(stored_as)
    return {path: copies.get(id(value), value) for path, value in params.items()}


def as_numbers(matrix: Array) -> Array:
    """Returns a matrix that is stored as `BFLOAT16_BITS` as bfloat16 again, and any other as it is."""
    return matrix.view(jnp.bfloat16) if matrix.dtype == BFLOAT16_BITS else matrix


@_without_copies
def _times_transposed(x: Array, matrices: Array) -> Array:
    """x Mᵀ as one two-dimensional product, the form that every backend runs fastest."""
    width, matrices = x.shape[-1], as_numbers(matrices)
    multiply = jnp.inner if x.dtype == matrices.dtype else _rounded_inner
    return multiply(x.reshape(-1, width), matrices.reshape(-1, width)).reshape(*x.shape[:-1], -1)


@jax.custom_vjp
def _rounded_inner(x: Float[Array, "N I"], matrix: Float[Array, "O I"]) -> Float[Array, "N O"]:
    """Rounds `x` to the matrix's type, and gives float32. Only in this form does a CPU multiply bfloat16 natively."""
    return jnp.inner(x.astype(matrix.dtype), matrix, preferred_element_type=jnp.float32)


def _rounded_gradients(inputs: tuple[Array, Array], gradient: Array) -> tuple[Array, Array]:
    """Computes the gradients of `_rounded_inner` in the matrix's type. JAX's own rule would widen it to float32."""
    x, matrix = inputs
    dot = functools.partial(jnp.dot, preferred_element_type=jnp.float32)
    gradient = gradient.astype(matrix.dtype)
    return dot(gradient, matrix), dot(gradient.T, x.astype(matrix.dtype)).astype(matrix.dtype)


_rounded_inner.defvjp(lambda x, matrix: (_rounded_inner(x, matrix), (x, matrix)), _rounded_gradients)


class FeedForward(nn.Module):
    """T5's feed-forward sublayer, with ReLU as in v1.0 or a gated GELU as in v1.1."""

    config: T5Config
    deterministic: bool

    @nn.compact
    def __call__(self, x: Float[Array, "B Q D"]) -> Float[Array, "B Q D"]:
        architecture = self.config.architecture
        embed, mlp = ("embed", architecture.width), ("mlp", architecture.mlp_width)
        if architecture.activation == "relu":
            hidden = nn.relu(Dense(self.config, embed, mlp, name="input")(x)[0])
        else:
            gate, linear = Dense(self.config, embed, mlp, gains=(1.0, 1.0), name="input")(x)
            hidden = gelu(gate) * linear
        hidden = nn.Dropout(self.config.inner_dropout_rate)(hidden, self.deterministic)
        return Dense(self.config, mlp, embed, name="output")(hidden)[0]


def position_buckets(offsets: np.ndarray, bidirectional: bool, buckets: int, max_distance: int) -> np.ndarray:
    """Returns the bucket of each offset between two tokens: one each when they are near, logarithmic when far.

    Args:
        offsets: The key's position minus the query's.
        bidirectional: Give half of the buckets to keys that follow the query. Otherwise those all fall in bucket 0.
        buckets: The number of buckets.
        max_distance: The distance from which all offsets in one direction share the last bucket.
    """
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
    """T5's learnt bias on attention scores, which depends on the head and on the offset between two tokens."""

    config: T5Config
    bidirectional: bool

    @nn.compact
    def __call__(self, length: int) -> Float[Array, "1 H Q Q"]:
        architecture = self.config.architecture
        count = architecture.position_buckets
        initializer = nn.initializers.normal(architecture.width**-0.5)
        table = parameter(self, "table", initializer, relpos_buckets=count, heads=architecture.heads)
        reach, positions = architecture.max_distance, jnp.arange(length)
        by_offset = jnp.asarray(position_buckets(np.arange(-reach, reach + 1), self.bidirectional, count, reach))
        offsets = jnp.clip(positions - positions[:, None], -reach, reach)  # Larger offsets share the last bucket.
        return look_up(table, by_offset[offsets + reach])[None]


class Visibility(NamedTuple):
    """What queries may attend to, prepared once for all layers.

    Only cuDNN takes `lengths`; every other restriction is already part of `bias`.
    """

    bias: Float[Array, "#B #H Q T"]
    lengths: Int[Array, " B"] | None = None


def masked(bias: Array | float, visible: Bool[Array, "B Q T"]) -> Float[Array, "B #H Q T"]:
    """Returns the attention bias with a large negative number added wherever a query may not see a key."""
    return bias + jnp.where(visible[:, None], 0.0, _MASKED)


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

    def _dropout(self, weights: Array) -> Array:
        return nn.Dropout(self.config.inner_dropout_rate)(weights, self.deterministic)

    def _attend(self, query: Array, key: Array, value: Array, bias: Array) -> Float[Array, "B Q H K"]:
        if self.deterministic or not self.config.inner_dropout_rate:
            return attend(query, key, value, bias)
        rows, length, heads, _ = query.shape
        return attend(query, key, value, bias, self._dropout(jnp.ones((rows, heads, length, key.shape[1]))))

    def _output(self, heads: Float[Array, "B Q H K"]) -> Float[Array, "B Q D"]:
        joined = heads.reshape(*heads.shape[:2], -1)
        embed = ("embed", self.config.architecture.width)
        return Dense(self.config, ("joined_kv", joined.shape[-1]), embed, name="output")(joined)[0]


class SelfAttention(Attention):
    """T5's attention of a sequence to itself. With `cudnn`, it runs in cuDNN's fused kernel."""

    cudnn: bool = False

    @nn.compact
    def __call__(self, x: Float[Array, "B Q D"], visibility: Visibility) -> Float[Array, "B Q D"]:
        query, key, value = map(self._split_heads, self._projection("qkv", self._query_gain, 1.0, 1.0)(x))
        if not self.cudnn:
            return self._output(self._attend(query, key, value, visibility.bias))
        return self._output(fused_attention(query, key, value, *visibility))


class CrossAttention(Attention):
    """The attention of T5's decoder to the encoder's output."""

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
        weights, total = softmax_parts(scores.reshape(rows, heads, length, -1) + bias)
        weights = self._dropout(weights.astype(self.config.activation_dtype))
        mixed = (weights.reshape(rows, heads * length, -1) @ encoded).reshape(pulled.shape) / total
        return self._output(value.per_head(mixed.astype(encoded.dtype).swapaxes(1, 2)))
