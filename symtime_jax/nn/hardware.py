"""What this machine can compute, and the precision that suits it. On a machine with only a CPU, it imports no JAX."""

import functools
import importlib.util
import logging
import os
import sys
from pathlib import Path

import numpy as np

from symtime_jax.core.errors import DTYPES, check_dtype, has_extra, require_extra
from symtime_jax.nn.config import Architecture, RobertaArchitecture

logger = logging.getLogger(__name__)

INT8 = "int8"  # Only for answering, and through `int8/runners.py`.
# NumPy's names for AVX2, before and since 2.4, and for Arm's dot products.
_EIGHT_BIT_INSTRUCTIONS = {"AVX2", "X86_V3", "ASIMDDP"}
_NARROWEST_FOR_INT8 = 512  # T5-small's width. A toy model is faster in float32.
DTYPE_VARIABLE = "SYMTIME_DTYPE"
# XLA would compile and time many Triton kernels for each matrix product, where cuBLAS has one ready.
_WITHOUT_TRITON = "--xla_gpu_enable_triton_gemm=false"


def has_accelerator_build() -> bool:
    """Returns whether JAX has a plug-in for a GPU or a TPU, which `JAX_PLATFORMS` does not rule out."""
    is_installed = any(map(importlib.util.find_spec, ("jax_plugins", "libtpu")))
    return is_installed and os.environ.get("JAX_PLATFORMS") != "cpu"


def choose_compiler_flags() -> None:
    """Sets XLA's flags for a quick start on a GPU, unless the user has set any flag for a GPU.

    Call it before JAX is first asked for a device, since XLA reads its flags only then.
    """
    flags = os.environ.get("XLA_FLAGS", "")
    if has_accelerator_build() and "xla_gpu" not in flags:
        os.environ["XLA_FLAGS"] = f"{flags} {_WITHOUT_TRITON}".strip()


def platform() -> str:
    """Returns what JAX computes on: `cpu`, `gpu` or `tpu`. It is imported only if the answer needs that."""
    if sys.modules.get("jax") is None and not has_accelerator_build():
        return "cpu"
    import jax

    return jax.default_backend()


def choose_dtype(requested: str) -> str:
    """Resolves `auto` to bfloat16 where the hardware multiplies it natively, and float32 elsewhere."""
    if requested == "auto":
        return "bfloat16" if platform() == "tpu" or is_ampere_or_later() else "float32"
    check_dtype(requested)
    if requested == "bfloat16" and platform() == "cpu":
        _warn_unless_native()
    return requested


def choose_answering_dtype(requested: str, architecture: Architecture | RobertaArchitecture) -> str:
    """Resolves a dtype for answering, where int8 is a choice too.

    `auto` follows the variable SYMTIME_DTYPE if that is set. Otherwise it is int8 on a CPU where that is installed
    and faster, and elsewhere what `choose_dtype` gives.
    """
    if requested == "auto":
        requested = os.environ.get(DTYPE_VARIABLE, "").strip().lower() or requested
    suits_int8 = platform() == "cpu" and bool(_EIGHT_BIT_INSTRUCTIONS.intersection(vector_instructions()))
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


def is_ampere_or_later() -> bool:
    """Returns whether JAX computes on an NVIDIA card that multiplies bfloat16 natively."""
    if platform() == "cpu":
        return False
    import jax

    device = jax.local_devices()[0]
    return device.device_kind.startswith("NVIDIA") and float(device.compute_capability) >= 8
