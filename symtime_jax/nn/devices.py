"""Setting up the compiler, choosing kernels, and spreading work over the local devices."""

import os
from typing import TypeVar

import jax
import numpy as np
from jax.sharding import Mesh, NamedSharding, PartitionSpec

from symtime_jax.core.errors import require
from symtime_jax.io.files import cache_folder, trim_cache
from symtime_jax.nn import cudnn
from symtime_jax.nn.config import Architecture
from symtime_jax.nn.hardware import choose_compiler_flags, is_ampere_or_later

COMPILED_CACHE_BYTES = 2 * 10**9
CUDNN_VARIABLE = "SYMTIME_CUDNN"
_SWITCH = dict.fromkeys(("", "1", "on", "true", "yes"), True) | dict.fromkeys(("0", "off", "false", "no"), False)

Tree = TypeVar("Tree")


def can_use_cudnn(architecture: Architecture, dtype: str) -> bool:
    """Returns whether cuDNN's attention suits this model, dtype and card, and SYMTIME_CUDNN has not turned it off.

    Every entry point asks here, so that the one variable applies to all of them.
    """
    switch = os.environ.get(CUDNN_VARIABLE, "").strip().lower()
    require(switch in _SWITCH, f"{CUDNN_VARIABLE} is {switch!r}. Use 0 or 1.")
    return _SWITCH[switch] and dtype == "bfloat16" and architecture.head_width in (64, 128) and is_ampere_or_later()


def answers_with_cudnn(architecture: Architecture, dtype: str) -> bool:
    """Returns whether answers are to use cuDNN's attention: it suits them, and it has passed a trial on this card."""
    return can_use_cudnn(architecture, dtype) and cudnn.may_answer(architecture.head_width)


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


def set_up_compiler() -> None:
    """Chooses compiler flags that start quickly, and keeps compiled programs on disk. A user's own settings stay."""
    choose_compiler_flags()
    if jax.config.values["jax_compilation_cache_dir"]:
        return
    if (folder := cache_folder("compiled")) is None:
        return
    trim_cache(folder.iterdir(), COMPILED_CACHE_BYTES)
    jax.config.update("jax_compilation_cache_dir", str(folder))
    jax.config.update("jax_persistent_cache_min_compile_time_secs", 0)
