"""Importing this joins the hosts of a job, as `--multiprocess_gpu` does for `t5x.train`.

`t5x.eval` and `t5x.infer` have no such flag, and only a gin file's imports run before they first ask JAX for a device.
"""

import jax

from symtime_jax.core.errors import ConfigError, first_line
from symtime_jax.t5x.hosts import use_every_gpu_of_the_host

if not jax.distributed.is_initialized():
    try:
        jax.distributed.initialize()
    except ValueError as error:
        raise ConfigError(
            f"The other hosts cannot be found ({first_line(error)}). "
            "Start the job on a TPU pod, or under Slurm or Open MPI; or leave out several_hosts.gin and use one host."
        ) from error
    use_every_gpu_of_the_host()
