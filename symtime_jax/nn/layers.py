"""The networks' small parts. Every parameter names its logical axes, for partitioning."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import flax.linen as nn
import jax
import jax.numpy as jnp

from symtime_jax.nn.config import NetworkConfig, T5Config
from symtime_jax.nn.partitioning import is_partitioned

if TYPE_CHECKING:
    from jaxtyping import Array, Float

# The axes that t5x knows, and `lora_rank`, which is never split.
LOGICAL_AXES = frozenset(
    {"vocab", "embed", "mlp", "heads", "joined_kv", "relpos_buckets", "layers", "stack", "lora_rank"}
)


def parameter(module: nn.Module, name: str, initializer: Callable[..., Array], **axes: int) -> Array:
    """A float32 parameter whose axes are given in order, as `name=size`."""
    boxed = nn.with_logical_partitioning(initializer, tuple(axes))
    return jnp.asarray(module.param(name, boxed, tuple(axes.values()), jnp.float32))


def stacked(layer: type[nn.Module], depth: int, remat: bool) -> Any:
    """`depth` layers in a row. One is compiled and looped over, so depth adds nothing to the compile time."""
    return nn.scan(
        nn.remat(layer, prevent_cse=False) if remat else layer,
        variable_axes={"params": 0, "intermediates": 0},
        split_rngs={"params": True, "dropout": True},
        in_axes=nn.broadcast,
        length=depth,
        metadata_params={nn.PARTITION_NAME: "layers"},
        check_constancy_invariants=False,
    )


class RMSNorm(nn.Module):
    config: T5Config

    @nn.compact
    def __call__(self, x: Float[Array, "*B D"]) -> Float[Array, "*B D"]:
        scale = parameter(self, "scale", nn.initializers.ones, embed=x.shape[-1])
        x = x.astype(jnp.float32)
        mean_square = jnp.mean(jnp.square(x), axis=-1, keepdims=True)
        normed = x * jax.lax.rsqrt(mean_square + self.config.architecture.norm_epsilon)
        return (normed * scale).astype(self.config.activation_dtype)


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
        stack, inputs, outputs = {"stack": len(self.gains)}, dict([self.inputs]), dict([self.outputs])
        normal = nn.initializers.normal(self.inputs[1] ** -0.5)

        def scaled_normal(key: Array, shape: tuple[int, ...], dtype: jnp.dtype) -> Array:
            return normal(key, shape, dtype) * jnp.array(self.gains)[:, None, None]

        self.weights = parameter(self, "kernel", scaled_normal, **stack, **outputs, **inputs).astype(self.config.dtype)
        dtype = self.config.activation_dtype
        if self.config.has_biases:
            self.biases = parameter(self, "bias", nn.initializers.zeros, **stack, **outputs).astype(dtype)
        if rank := self.config.lora_rank:
            self.down = parameter(self, "lora_down", normal, **stack, lora_rank=rank, **inputs).astype(dtype)
            up = parameter(self, "lora_up", nn.initializers.zeros, **stack, **outputs, lora_rank=rank)
            self.up = (up * self.config.lora_scale).astype(dtype)

    def __call__(self, x: Float[Array, "B Q I"]) -> list[Float[Array, "B Q O"]]:
        """One output for each matrix in the stack."""
        stack = len(self.gains)
        if is_partitioned():  # Joining the stack to an axis that is split would gather the weights.
            outputs = [_times_transposed(x, matrix) for matrix in self.weights]
        else:
            outputs = jnp.split(_times_transposed(x, self.weights), stack, axis=-1)
        if self.config.lora_rank:
            narrow = jnp.split(_times_transposed(x, self.down), stack, axis=-1)
            outputs = [y + _times_transposed(z, up) for y, z, up in zip(outputs, narrow, self.up, strict=True)]
        if self.config.has_biases:
            outputs = [y + bias for y, bias in zip(outputs, self.biases, strict=True)]
        return outputs

    def pull_back(self, y: Float[Array, "B Q H K"]) -> Float[Array, "B Q H I"]:
        """Multiplies each head's vector by the transpose of that head's rows. For a stack of one."""
        x = self._by_head("bqhk,hki->bqhi", y, self.weights)
        if self.config.lora_rank:
            x += self._by_head("bqhk,hkr->bqhr", y, self.up) @ self.down[0]
        return x

    def per_head(self, x: Float[Array, "B Q H I"]) -> Float[Array, "B Q H K"]:
        """Multiplies each head's own input by that head's rows. For a stack of one."""
        y = self._by_head("bqhi,hki->bqhk", x, self.weights)
        if self.config.lora_rank:
            y += self._by_head("bqhr,hkr->bqhk", _times_transposed(x, self.down), self.up)
        return y

    def _by_head(self, subscripts: str, x: Array, matrix: Array) -> Array:
        shape = self.config.architecture.heads, -1, matrix.shape[-1]
        return _without_copies(lambda x, matrix: jnp.einsum(subscripts, x, matrix.reshape(shape)))(x, matrix)


# Under differentiation, a scan would store a copy of every reshaped matrix. With this it reshapes them again.
_without_copies = functools.partial(jax.checkpoint, prevent_cse=False)


@_without_copies
def _times_transposed(x: Array, matrices: Array) -> Array:
    """x Mᵀ as one two-dimensional product, the form that every backend runs fastest."""
    width = x.shape[-1]
    multiply = jnp.inner if x.dtype == matrices.dtype else _rounded_inner
    return multiply(x.reshape(-1, width), matrices.reshape(-1, width)).reshape(*x.shape[:-1], -1)


@jax.custom_vjp
def _rounded_inner(x: Float[Array, "N I"], matrix: Float[Array, "O I"]) -> Float[Array, "N O"]:
    """Rounds `x` to the matrix's type, and gives float32. Only in this form does a CPU multiply bfloat16 natively."""
    return jnp.inner(x.astype(matrix.dtype), matrix, preferred_element_type=jnp.float32)


def _rounded_gradients(inputs: tuple[Array, Array], gradient: Array) -> tuple[Array, Array]:
    """JAX's own rule would widen the matrix to meet the float32 gradient."""
    x, matrix = inputs
    dot = functools.partial(jnp.dot, preferred_element_type=jnp.float32)
    gradient = gradient.astype(matrix.dtype)
    return dot(gradient, matrix), dot(gradient.T, x.astype(matrix.dtype)).astype(matrix.dtype)


_rounded_inner.defvjp(lambda x, matrix: (_rounded_inner(x, matrix), (x, matrix)), _rounded_gradients)


class FeedForward(nn.Module):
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
            hidden = nn.gelu(gate, approximate=True) * linear
        hidden = nn.Dropout(self.config.inner_dropout_rate)(hidden, self.deterministic)
        return Dense(self.config, mlp, embed, name="output")(hidden)[0]
