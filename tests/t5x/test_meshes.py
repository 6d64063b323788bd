"""The path from a gin file to a mesh, on hardware that is not there."""

import dataclasses
import importlib.util
import itertools
import json

import numpy as np
import pytest

from benchmarks.absent_devices import attached
from symtime_jax import ConfigError
from tests.helpers import python
from tests.t5x.jobs import needs_t5x

pytestmark = needs_t5x

# Chips in a slice and in a host of it.
SLICES = {
    "TPU v4": ((2, 2, 4), (2, 2, 1)),
    "TPU v5 lite": ((4, 4, 1), (2, 2, 1)),
    "TPU v5": ((4, 4, 4), (2, 2, 1)),
    "TPU v6 lite": ((4, 8, 1), (2, 2, 1)),
}


@dataclasses.dataclass(frozen=True)
class Chip:
    """What t5x asks of a TPU. Nothing can be compiled for it."""

    id: int
    device_kind: str
    coords: tuple[int, int, int]
    process_index: int
    core_on_chip = 0
    platform = "tpu"
    client = None


def chips(kind):
    bounds, host = SLICES[kind]
    places = [place[::-1] for place in itertools.product(*map(range, bounds[::-1]))]
    hosts = np.floor_divide(bounds, host)
    return [
        Chip(number, kind, place, int(np.ravel_multi_index(np.floor_divide(place, host), hosts, order="F")))
        for number, place in enumerate(places)
    ]


@pytest.mark.parametrize("kind", SLICES)
@pytest.mark.parametrize("model_parallel", [1, 2, 4, 8, (1, 1, 1, 1), (2, 2, 1, 1)])
def test_each_host_of_a_tpu_slice_gets_its_share_of_the_data(kind, model_parallel):
    from symtime_jax.t5x.meshes import partitioner

    devices, group, layouts = chips(kind), int(np.prod(model_parallel)), []
    for host in range(len(devices) // 4):
        with attached(devices, host):
            found = partitioner(model_parallel)
            layouts.append(found.get_data_layout(64))
    assert found.mesh.devices.shape == (len(devices) // group, group)
    assert all(len({chip.process_index for chip in row}) == max(group // 4, 1) for row in found.mesh.devices)
    shards = len(devices) // max(group, 4)
    assert {(layout.shard_id, layout.num_shards) for layout in layouts} == {(n, shards) for n in range(shards)}


def test_hosts_that_have_not_joined_are_told_how_to(monkeypatch):
    import jax

    from symtime_jax.t5x.meshes import partitioner

    with attached(chips("TPU v4")), monkeypatch.context() as patch:
        patch.setattr(jax.distributed, "is_initialized", lambda: False)
        with pytest.raises(ConfigError, match=r"has 4 hosts.*--multiprocess_gpu.*several_hosts\.gin"):
            partitioner()


@pytest.mark.parametrize(("topology", "plugin"), [("h100:2x8", "jax_cuda12_plugin"), ("v5e:4x4", "libtpu")])
def test_the_step_compiles_for_several_hosts(topology, plugin):
    if importlib.util.find_spec(plugin) is None:
        pytest.skip(f"needs {plugin}")
    options = f"--topology={topology}", "--sizes=flan-t5-small", "--layouts=model"
    result = python("-m", "benchmarks.t5x_memory", *options, XLA_FLAGS="")
    assert "a mesh of {'data': 4, 'model': 4}" in result.stderr
    assert result.returncode == 0, result.stderr[-3000:]
    assert json.loads(result.stdout)["state"] < 0.15  # The whole model has 0.31 GB.
