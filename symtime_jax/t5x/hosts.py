"""Giving one process all the GPUs of its host, under a scheduler too."""

import os

import jax


def use_every_gpu_of_the_host() -> None:
    """Undoes JAX's choice of one GPU a process under Slurm and Open MPI, where a host has only one process.

    Call it after the hosts have joined, and before JAX is first asked for a device.
    """
    if _is_alone_on_its_host() and not os.environ.get("JAX_LOCAL_DEVICE_IDS") and jax.distributed.is_initialized():
        for setting in ("jax_cuda_visible_devices", "jax_rocm_visible_devices"):
            jax.config.update(setting, "all")


def _is_alone_on_its_host() -> bool:
    if "OMPI_COMM_WORLD_LOCAL_SIZE" in os.environ:
        return os.environ["OMPI_COMM_WORLD_LOCAL_SIZE"] == "1"
    return "SLURM_NTASKS" in os.environ and os.environ["SLURM_NTASKS"] == os.environ.get("SLURM_STEP_NUM_NODES")
