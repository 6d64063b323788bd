"""The local devices, and the disk cache of what was compiled for them."""

from typing import TypeVar

import jax
import numpy as np
from jax.sharding import Mesh, NamedSharding, PartitionSpec

from symtime_jax.core.cache import cache_folder

Tree = TypeVar("Tree")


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
    jax.config.update("jax_compilation_cache_dir", str(folder))
    jax.config.update("jax_persistent_cache_min_compile_time_secs", 0.05)
