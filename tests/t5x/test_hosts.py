"""Which GPUs a process is given under a scheduler. It needs neither t5x nor a GPU."""

import pytest

from tests.helpers import free_port, python

SLURM = {"SLURM_JOB_ID": "1", "SLURM_STEP_NODELIST": "localhost", "SLURM_PROCID": "0", "SLURM_LOCALID": "0"}
SLURM |= {"SLURM_NTASKS": "2", "SLURM_STEP_NUM_NODES": "2"}
OPEN_MPI = {"OMPI_MCA_orte_hnp_uri": "1.0;tcp://127.0.0.1:1", "OMPI_COMM_WORLD_LOCAL_RANK": "0"}


@pytest.mark.parametrize(
    ("environment", "visible"),
    [
        (SLURM, "all"),
        (SLURM | {"SLURM_NTASKS": "16"}, "0"),
        (SLURM | {"JAX_LOCAL_DEVICE_IDS": "2,3"}, "2,3"),
        (OPEN_MPI | {"OMPI_COMM_WORLD_LOCAL_SIZE": "1"}, "all"),
        (OPEN_MPI | {"OMPI_COMM_WORLD_LOCAL_SIZE": "8"}, "0"),
    ],
)
def test_a_process_that_is_alone_on_its_host_gets_all_of_them(environment, visible):
    address = f"127.0.0.1:{free_port()}"
    script = f"""
import jax
jax.distributed.initialize({address!r}, 1, 0, coordinator_bind_address={address!r})
import symtime_jax.t5x.start_up
print(jax.config.read("jax_cuda_visible_devices"))
"""
    result = python("-c", script, **environment)
    assert result.stdout.strip() == visible, result.stderr
