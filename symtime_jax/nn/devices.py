"""Choosing a precision and kernels for the hardware at hand, and spreading work over its devices."""

import functools
import logging
import os
from pathlib import Path
from typing import TypeVar

import jax
import numpy as np
from jax.sharding import Mesh, NamedSharding, PartitionSpec

from symtime_jax.core.errors import DTYPES, check_dtype, has_extra, require, require_extra
from symtime_jax.io.files import cache_folder, trim_cache
from symtime_jax.nn.config import Architecture

logger = logging.getLogger(__name__)
INT8 = "int8"  # Only for answering, and through `int8/runners.py`.
# NumPy's names for AVX2, before and since 2.4, and for Arm's dot products.
_EIGHT_BIT_INSTRUCTIONS = {"AVX2", "X86_V3", "ASIMDDP"}
_NARROWEST_FOR_INT8 = 512  # T5-small's width. A toy model is faster in float32.
COMPILED_CACHE_BYTES = 2 * 10**9
CUDNN_VARIABLE, DTYPE_VARIABLE = "SYMTIME_CUDNN", "SYMTIME_DTYPE"
_SWITCH = dict.fromkeys(("", "1", "on", "true", "yes"), True) | dict.fromkeys(("0", "off", "false", "no"), False)

Tree = TypeVar("Tree")


def choose_dtype(requested: str) -> str:
    """Resolves `auto` to bfloat16 where the hardware multiplies it natively, and float32 elsewhere."""
    if requested == "auto":
        return "bfloat16" if jax.default_backend() == "tpu" or _is_ampere_or_later() else "float32"
    check_dtype(requested)
    if requested == "bfloat16" and jax.default_backend() == "cpu":
        _warn_unless_native()
    return requested


def choose_answering_dtype(requested: str, architecture: Architecture) -> str:
    """Resolves a dtype for answering, where int8 is a choice too.

    `auto` follows the variable SYMTIME_DTYPE if that is set. Otherwise it is int8 on a CPU where that is installed
    and faster, and elsewhere what `choose_dtype` gives.
    """
    if requested == "auto":
        requested = os.environ.get(DTYPE_VARIABLE, "").strip().lower() or requested
    suits_int8 = jax.default_backend() == "cpu" and bool(_EIGHT_BIT_INSTRUCTIONS.intersection(vector_instructions()))
    if requested == "auto":
        is_faster = suits_int8 and architecture.width >= _NARROWEST_FOR_INT8
        return INT8 if is_faster and has_extra("fast") else choose_dtype(requested)
    check_dtype(requested, (*DTYPES, INT8))
    if requested != INT8:
        return choose_dtype(requested)
    require_extra("fast", "int8")
    if not suits_int8:
        logger.warning("int8 is for a CPU with AVX2 or Arm's dot products, and no accelerator. Here auto is faster.")
    return INT8


def vector_instructions() -> list[str]:
    """Returns NumPy's names for the vector instruction sets of this CPU, such as `AVX2`."""
    extensions = np.show_config(mode="dicts").get("SIMD Extensions", {})
    return [*extensions.get("baseline", ()), *extensions.get("found", ())]


def has_bfloat16_instructions() -> bool:
    """Returns whether the CPU has bfloat16 instructions. Only Linux reports that, so elsewhere the answer is False."""
    facts = Path("/proc/cpuinfo")
    return facts.exists() and "bf16" in facts.read_text()


@functools.cache
def _warn_unless_native() -> None:
    if not has_bfloat16_instructions():
        logger.warning("No bfloat16 instructions were found on this CPU, so float32 is likely faster.")


def can_use_cudnn(architecture: Architecture, dtype: str) -> bool:
    """Returns whether cuDNN's attention suits this model, dtype and card, and SYMTIME_CUDNN has not turned it off.

    Every entry point asks here, so that the one variable applies to all of them.
    """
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
        """Copies every array of the tree, whole, to each device."""
        return jax.device_put(tree, self.replicated)

    def split(self, tree: Tree) -> Tree:
        """Divides the rows of every array of the tree among the devices."""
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
