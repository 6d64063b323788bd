"""The architectures of T5 and RoBERTa, and how and where they are computed."""

import contextlib
import dataclasses
import functools
import logging
import os
from pathlib import Path
from typing import ClassVar, Generic, TypeVar

import jax
import numpy as np
from jax.sharding import Mesh, NamedSharding, PartitionSpec

from symtime_jax.core.errors import DTYPES, check_dtype, has_extra, require, require_extra
from symtime_jax.core.files import cache_folder, trim_cache

logger = logging.getLogger(__name__)

ACTIVATIONS = ("relu", "gated-gelu")
INT8 = "int8"  # Only for answering, and through `model/tuned.py`.
# NumPy's names for AVX2, before and since 2.4, and for Arm's dot products.
_EIGHT_BIT_INSTRUCTIONS = {"AVX2", "X86_V3", "ASIMDDP"}
_NARROWEST_FOR_INT8 = 512  # T5-small's width. A toy model is faster in float32.
COMPILED_CACHE_BYTES = 2 * 10**9
CUDNN_VARIABLE, DTYPE_VARIABLE = "SYMTIME_CUDNN", "SYMTIME_DTYPE"
_SWITCH = dict.fromkeys(("", "1", "on", "true", "yes"), True) | dict.fromkeys(("0", "off", "false", "no"), False)

Tree = TypeVar("Tree")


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
        return self.width // self.heads

    @property
    def window(self) -> int:
        """The most tokens in a text. Positions up to the padding token's id are not a text's."""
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
        """A CPU has bfloat16 instructions for products alone, and would convert to and fro around all else."""
        return "float32" if jax.default_backend() == "cpu" else self.dtype

    def precision(self) -> contextlib.AbstractContextManager[object]:
        """The context in which to compute the network."""
        return full_precision() if self.dtype == "float32" else contextlib.nullcontext()


@dataclasses.dataclass(frozen=True)
class T5Config(_Config[Architecture]):
    """`cudnn_attention` uses cuDNN's fused kernel in the encoder wherever it gives the same result."""

    has_biases: ClassVar[bool] = False

    cudnn_attention: bool = False

    def with_encoder_layers(self, count: int) -> "T5Config":
        return dataclasses.replace(self, architecture=dataclasses.replace(self.architecture, encoder_layers=count))


@dataclasses.dataclass(frozen=True)
class RobertaConfig(_Config[RobertaArchitecture]):
    has_biases: ClassVar[bool] = True


NetworkConfig = T5Config | RobertaConfig


def full_precision() -> contextlib.AbstractContextManager[object]:
    """Outside this, a GPU multiplies float32 as TF32 and a TPU as bfloat16. A product's gradient inherits it."""
    return jax.default_matmul_precision("highest")


def choose_dtype(requested: str) -> str:
    """Resolves `auto` to bfloat16 where the hardware multiplies it natively, and float32 elsewhere."""
    if requested == "auto":
        return "bfloat16" if jax.default_backend() == "tpu" or _is_ampere_or_later() else "float32"
    check_dtype(requested)
    if requested == "bfloat16" and jax.default_backend() == "cpu":
        _warn_unless_native()
    return requested


def choose_answering_dtype(requested: str, architecture: Architecture) -> str:
    """As `choose_dtype`, but on a CPU `auto` is int8 where that is installed and faster."""
    if requested == "auto":
        requested = os.environ.get(DTYPE_VARIABLE, "").strip().lower() or requested
    suits = jax.default_backend() == "cpu" and bool(_EIGHT_BIT_INSTRUCTIONS.intersection(vector_instructions()))
    if requested == "auto":
        is_faster = suits and architecture.width >= _NARROWEST_FOR_INT8
        return INT8 if is_faster and has_extra("fast") else choose_dtype(requested)
    check_dtype(requested, (*DTYPES, INT8))
    if requested != INT8:
        return choose_dtype(requested)
    require_extra("fast", "int8")
    if not suits:
        logger.warning("int8 is for a CPU with AVX2 or Arm's dot products, and no accelerator. Here auto is faster.")
    return INT8


def vector_instructions() -> list[str]:
    extensions = np.show_config(mode="dicts").get("SIMD Extensions", {})
    return [*extensions.get("baseline", ()), *extensions.get("found", ())]


def has_bfloat16_instructions() -> bool:
    """Only Linux tells."""
    facts = Path("/proc/cpuinfo")
    return facts.exists() and "bf16" in facts.read_text()


@functools.cache
def _warn_unless_native() -> None:
    if not has_bfloat16_instructions():
        logger.warning("No bfloat16 instructions were found on this CPU, so float32 is likely faster.")


def can_use_cudnn(architecture: Architecture, dtype: str) -> bool:
    """Every entry point asks here, so that one variable turns it off for all."""
    switch = os.environ.get(CUDNN_VARIABLE, "").strip().lower()
    require(switch in _SWITCH, f"{CUDNN_VARIABLE} is {switch!r}. Use 0 or 1.")
    return _SWITCH[switch] and dtype == "bfloat16" and architecture.head_width in (64, 128) and _is_ampere_or_later()


def _is_ampere_or_later() -> bool:
    device = jax.local_devices()[0]
    return device.device_kind.startswith("NVIDIA") and float(device.compute_capability) >= 8


class LocalDevices:
    """Data parallelism: every device has all the weights and a share of the rows."""

    def __init__(self) -> None:
        mesh = Mesh(np.array(jax.local_devices()), ("data",))
        self.count = mesh.size
        self.replicated = NamedSharding(mesh, PartitionSpec())
        self.by_row = NamedSharding(mesh, PartitionSpec("data"))

    def replicate(self, tree: Tree) -> Tree:
        return jax.device_put(tree, self.replicated)

    def split(self, tree: Tree) -> Tree:
        return jax.device_put(tree, self.by_row)


def cache_compilation() -> None:
    """Keeps compiled programs on disk, unless the caller has set up JAX's cache already."""
    if jax.config.values["jax_compilation_cache_dir"]:
        return
    if (folder := cache_folder("compiled")) is None:
        return
    trim_cache(folder.iterdir(), COMPILED_CACHE_BYTES)
    jax.config.update("jax_compilation_cache_dir", str(folder))
    jax.config.update("jax_persistent_cache_min_compile_time_secs", 0.05)
