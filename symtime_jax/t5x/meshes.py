"""One way to ask for a mesh on every kind of hardware."""

from collections.abc import Sequence

import jax
from t5x import partitioning

from symtime_jax.core.errors import require
from symtime_jax.nn.partitioning import logical_axis_rules


def partitioner(model_parallel: int | Sequence[int] = 1, fully_sharded: bool = False) -> partitioning.PjitPartitioner:
    """Splits each matrix over `model_parallel` devices, and the batch over the groups that this makes.

    Args:
        model_parallel: A number of devices or, on a TPU, their shape in the slice: (x, y, z, cores).
        fully_sharded: Split the weights and the optimiser's state over the groups too.
    """
    rules, platform = logical_axis_rules(fully_sharded), jax.default_backend()
    if not isinstance(model_parallel, int):
        require(platform == "tpu", f"MODEL_PARALLEL is a TPU's shape, and this is a {platform.upper()}. Use a number.")
        return partitioning.PjitPartitioner(model_parallel_submesh=tuple(model_parallel), logical_axis_rules=rules)
    count = jax.local_device_count() if platform == "cpu" else jax.device_count()
    require(
        model_parallel > 0 and count % model_parallel == 0,
        f"MODEL_PARALLEL is {model_parallel}, and there are {count} devices. Use a divisor of {count}.",
    )
    submesh: tuple[int, ...] | None = None
    if platform == "cpu" and model_parallel < count:
        submesh = (1, model_parallel)  # t5x would ignore the number, and split the model over all local devices.
    elif platform == "tpu" and model_parallel == 1:
        submesh = (1, 1, 1, 1)  # t5x has no shapes for TPUs after v4.
    return partitioning.PjitPartitioner(None if submesh else model_parallel, submesh, logical_axis_rules=rules)
