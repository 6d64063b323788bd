"""GPUs and TPUs that are not there. JAX can compile for them, given its CUDA plugin or libtpu."""

import contextlib
import os
from collections.abc import Iterator, Sequence
from typing import Any
from unittest import mock

import jax
from jax._src import xla_bridge
from jax.experimental import topologies

# The SXM card's published figures, in the form of XLA's GpuTargetConfigProto.
_H100 = """
device_description_str: "NVIDIA H100 80GB HBM3"
platform_name: "CUDA"
runtime_version { major: 12 minor: 9 }
dnn_version_info { major: 9 minor: 8 }
gpu_device_info {
  cuda_compute_capability { major: 9 }
  core_count: 132  fpus_per_core: 128  clock_rate_ghz: 1.98
  device_memory_size: 85000000000  memory_bandwidth: 3350000000000  l2_cache_size: 52428800
  threads_per_warp: 32  threads_per_block_limit: 1024  threads_per_core_limit: 2048
  registers_per_block_limit: 65536  registers_per_core_limit: 65536
  shared_memory_per_block: 49152  shared_memory_per_block_optin: 232448  shared_memory_per_core: 233472
  block_dim_limit_x: 2147483647  block_dim_limit_y: 65535  block_dim_limit_z: 65535
}
"""


def devices_of(topology: str) -> list[Any]:
    """`h100:2x8` is two hosts of eight cards. Any other name is a TPU slice's, such as `v5e:4x4`."""
    kind, _, shape = topology.partition(":")
    if kind != "h100":
        return topologies.get_topology_desc(topology, "tpu").devices
    os.environ.setdefault("JAX_SKIP_CUDA_CONSTRAINTS_CHECK", "1")  # That check would ask the absent card.
    jax.devices()  # Finds the plugin.
    return topologies.get_topology_desc("", "cuda", target_config=_H100, topology=f"1x{shape}").devices


@contextlib.contextmanager
def attached(devices: Sequence[Any], host: int = 0) -> Iterator[None]:
    """Whoever asks JAX for the job's devices is told of these, as one host of a joined job would be."""

    def local_devices(process_index: int | None = None, backend: str | None = None) -> list[Any]:
        return [each for each in devices if each.process_index == (host if process_index is None else process_index)]

    answers = {
        "devices": list(devices),
        "device_count": len(devices),
        "local_device_count": len(local_devices()),
        "process_count": len({each.process_index for each in devices}),
        "process_index": host,
        "default_backend": devices[0].platform,
    }
    functions = {name: lambda backend=None, answer=answer: answer for name, answer in answers.items()}
    with (
        jax.default_device(jax.local_devices()[0]),  # What is computed on the way needs a real one.
        mock.patch.multiple(jax, local_devices=local_devices, **functions),
        mock.patch.multiple(xla_bridge, devices=functions["devices"], process_index=functions["process_index"]),
        mock.patch.object(jax.distributed, "is_initialized", lambda: True),
    ):
        yield
