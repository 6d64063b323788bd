"""The architectures of T5 and RoBERTa, with their adapters, precision and dropout."""

import contextlib
import dataclasses
from typing import ClassVar, Generic, TypeVar

from symtime_jax.core.errors import check_dtype, require

ACTIVATIONS = ("relu", "gated-gelu")


@dataclasses.dataclass(frozen=True)
class Architecture:
    """The shape of a T5. The defaults are those of v1.1 and Flan-T5."""

    width: int
    mlp_width: int
    heads: int
    head_width: int
    encoder_layers: int
    decoder_layers: int
    activation: str = "gated-gelu"
    tied_embeddings: bool = False
    scale_logits: bool = False
    vocabulary_size: int = 32128
    position_buckets: int = 32
    max_distance: int = 128
    norm_epsilon: float = 1e-6

    def __post_init__(self) -> None:
        require(
            self.activation in ACTIVATIONS,
            f"The feed-forward kind is {self.activation!r}. Use a T5 with one of: {', '.join(ACTIVATIONS)}.",
        )

    def without_decoder(self) -> "Architecture":
        """Returns the shape of this T5's encoder alone, which has no decoder layers and no output matrix."""
        return dataclasses.replace(self, decoder_layers=0, tied_embeddings=True, scale_logits=False)


def _v1_0(width: int, mlp_width: int, heads: int, head_width: int, layers: int) -> Architecture:
    return Architecture(
        width, mlp_width, heads, head_width, layers, layers, "relu", tied_embeddings=True, scale_logits=True
    )


SIZES = {
    "t5-small": _v1_0(512, 2048, 8, 64, 6),
    "t5-base": _v1_0(768, 3072, 12, 64, 12),
    "t5-large": _v1_0(1024, 4096, 16, 64, 24),
    "t5-3b": _v1_0(1024, 16384, 32, 128, 24),
    "flan-t5-small": Architecture(512, 1024, 6, 64, 8, 8),
    "flan-t5-base": Architecture(768, 2048, 12, 64, 12, 12),
    "flan-t5-large": Architecture(1024, 2816, 16, 64, 24, 24),
    "flan-t5-xl": Architecture(2048, 5120, 32, 64, 24, 24),
}


@dataclasses.dataclass(frozen=True)
class RobertaArchitecture:
    """The shape of a RoBERTa or XLM-R encoder."""

    width: int
    mlp_width: int
    heads: int
    layers: int
    vocabulary_size: int
    positions: int = 514
    token_types: int = 1
    pad_id: int = 1
    norm_epsilon: float = 1e-5

    @property
    def head_width(self) -> int:
        """The width of one attention head."""
        return self.width // self.heads

    @property
    def window(self) -> int:
        """The most tokens that a text may have. The positions from 0 to `pad_id` are reserved, so a text has fewer."""
        return self.positions - self.pad_id - 1


Shape = TypeVar("Shape", Architecture, RobertaArchitecture)


@dataclasses.dataclass(frozen=True)
class _Config(Generic[Shape]):
    """An architecture with its adapter, precision and dropout.

    Attributes:
        architecture: The shape of the weights.
        lora_rank: The rank of the adapter on every attention and feed-forward matrix, or 0 for none.
        lora_scale: The factor on the adapter's product.
        dtype: The type of the matrix products. Norms, softmax and the residual stream are float32.
        dropout_rate: Dropout on what each sublayer adds to the residual stream.
        inner_dropout_rate: Dropout on embeddings and attention weights, and on a T5's hidden units and final norm.
        remat: Recompute each layer in the backward pass, to save memory.
    """

    has_biases: ClassVar[bool]

    architecture: Shape
    lora_rank: int = 0
    lora_scale: float = 2.0
    dtype: str = "float32"
    dropout_rate: float = 0.0
    inner_dropout_rate: float = 0.0
    remat: bool = False

    def __post_init__(self) -> None:
        check_dtype(self.dtype)

    @property
    def activation_dtype(self) -> str:
        """The type of the values that pass between matrix products.

        It is always float32 on a CPU, which has bfloat16 instructions only for products, and would convert back and
        forth around every other operation.
        """
        import jax  # Only a network asks, and opening a model must not wait for JAX.

        return "float32" if jax.default_backend() == "cpu" else self.dtype

    def precision(self) -> contextlib.AbstractContextManager[object]:
        """Returns the context manager to compute the network in, which keeps float32 products at full precision."""
        return full_precision() if self.dtype == "float32" else contextlib.nullcontext()


@dataclasses.dataclass(frozen=True)
class T5Config(_Config[Architecture]):
    """A T5's architecture and the options for computing it. `_Config` describes the shared attributes.

    Attributes:
        cudnn_attention: Use cuDNN's fused kernel in the encoder, wherever it gives the same result.
        layers_apart: In this many of the encoder's lowest layers, no token attends across an end token.
    """

    has_biases: ClassVar[bool] = False

    cudnn_attention: bool = False
    layers_apart: int = 0

    def __post_init__(self) -> None:
        super().__post_init__()
        depth = self.architecture.encoder_layers
        require(
            self.layers_apart <= depth,
            f"layers_apart is {self.layers_apart}, and this encoder has {depth} layers. Use {depth} or fewer.",
        )

    def encoder_slice(self, layers: slice) -> "T5Config":
        """Returns a copy of this config whose encoder has only these layers."""
        kept = range(self.architecture.encoder_layers)[layers]
        return dataclasses.replace(
            self,
            architecture=dataclasses.replace(self.architecture, encoder_layers=len(kept)),
            layers_apart=sum(layer < self.layers_apart for layer in kept),
        )


@dataclasses.dataclass(frozen=True)
class RobertaConfig(_Config[RobertaArchitecture]):
    """A RoBERTa's architecture and the options for computing it. `_Config` describes the attributes."""

    has_biases: ClassVar[bool] = True


NetworkConfig = T5Config | RobertaConfig


def full_precision() -> contextlib.AbstractContextManager[object]:
    """Returns a context manager in which float32 products, and their gradients, are computed in full float32.

    Outside it, a GPU multiplies float32 as TF32, and a TPU as bfloat16.
    """
    import jax

    return jax.default_matmul_precision("highest")
