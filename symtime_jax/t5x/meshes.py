"""One way to ask for a mesh on every kind of hardware."""

import functools
import math
from collections.abc import Sequence

import jax
from t5x import partitioning

from symtime_jax.core.errors import require
from symtime_jax.nn.layers import logical_axis_rules

_NEAREST_FIRST = (3, 0, 1, 2)  # The axes of a TPU's (x, y, z, core), starting with the one whose devices are nearest.


class _GpuPartitioner(partitioning.PjitPartitioner):
    @functools.cached_property
    def mesh(self) -> jax.sharding.Mesh:
        """t5x's default takes any device with coordinates for a TPU, and GPUs have them too."""
        return partitioning.get_gpu_mesh(self._num_partitions)


def partitioner(model_parallel: int | Sequence[int] = 1, fully_sharded: bool = False) -> partitioning.PjitPartitioner:
    """Splits each matrix over `model_parallel` devices, and the batch over the groups that this makes.

    Args:
        model_parallel: A number of devices or, on a TPU, their shape in the slice: (x, y, z, cores).
        fully_sharded: Split the weights and the optimiser's state over the groups too.
    """
    require(
        jax.process_count() == 1 or jax.distributed.is_initialized(),
        f"This job has {jax.process_count()} hosts, which have not joined, so they can neither save nor restore. Give "
        "t5x.train --multiprocess_gpu, on TPUs too, and t5x.eval or t5x.infer the gin file several_hosts.gin.",
    )
    rules, platform = logical_axis_rules(fully_sharded), jax.default_backend()
    if not isinstance(model_parallel, int):
        require(platform == "tpu", f"MODEL_PARALLEL is a TPU's shape, and this is a {platform.upper()}. Use a number.")
        return partitioning.PjitPartitioner(model_parallel_submesh=tuple(model_parallel), logical_axis_rules=rules)
    count = jax.local_device_count() if platform == "cpu" else jax.device_count()
    require(
        model_parallel > 0 and count % model_parallel == 0,
        f"MODEL_PARALLEL is {model_parallel}, and there are {count} devices. Use a divisor of {count}.",
    )
    if platform == "gpu":
        return _GpuPartitioner(model_parallel, logical_axis_rules=rules)
    submesh: tuple[int, ...] | None = None
    if platform == "tpu":
        submesh = _tpu_shape(model_parallel)
    elif model_parallel < count:
        submesh = (1, model_parallel)  # t5x would ignore the number, and split the model over all local devices.
    return partitioning.PjitPartitioner(None if submesh else model_parallel, submesh, logical_axis_rules=rules)


def _tpu_shape(count: int) -> tuple[int, ...]:
    """Returns the shape of a block of `count` TPU devices, which fills one host before it takes in another.

    t5x has no such shapes for TPUs after v4.
    """
    shape = [1, 1, 1, 1]
    for devices in (jax.local_devices(0), jax.devices()):
        bounds = partitioning.bounds_from_last_device(max(devices, key=partitioning.get_coords))
        for axis in _NEAREST_FIRST:
            shape[axis] *= math.gcd(count // math.prod(shape), bounds[axis] // shape[axis])
    return tuple(shape)
