"""What has to happen while t5x reads a job's gin files, which import this for that purpose.

A macro that has no effect stops the job, compiled programs are kept on disk, and a process that is alone on its host
gets all of the host's GPUs.
"""

from collections.abc import Mapping
from typing import Any

import gin
from absl import flags

from symtime_jax.nn.devices import set_up_compiler
from symtime_jax.t5x.hosts import use_every_gpu_of_the_host
from symtime_jax.training.macros import refuse_unused_macros


@gin.config.register_finalize_hook
def _check_macros(config: Mapping[tuple[str, str], Any]) -> None:
    has_flags = "gin_bindings" in flags.FLAGS and flags.FLAGS.is_parsed()
    refuse_unused_macros(config, flags.FLAGS.gin_bindings if has_flags else ())


set_up_compiler()
use_every_gpu_of_the_host()
