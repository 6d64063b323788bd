"""t5x's checkpoints, made fit for experiments: they leave out a frozen base, and the best one on dev is kept."""

import dataclasses
import logging
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import jax
import numpy as np
import orbax.checkpoint as ocp
from jax.sharding import NamedSharding
from t5x import checkpoints, partitioning
from t5x.train_state import TrainState

from symtime_jax.core.spec import ModelSpec
from symtime_jax.io.paths import as_path, remove_folder
from symtime_jax.nn.params import FlatParams, flatten, is_trainable, nest, prefixed
from symtime_jax.nn.values import t5_names
from symtime_jax.weights.checkpoints import COMMIT_MARK, PREFIX, BestCheckpoint, checkpoints_in
from symtime_jax.weights.pretrained import load_t5
from symtime_jax.weights.saved_model import Manifest

logger = logging.getLogger(__name__)

_PARAMS = "target"  # Where t5x's state has the model's parameters.


class Checkpointer:
    """Saves and restores a run's state in t5x's Orbax format. It is a `checkpointer_cls`.

    Under an adapter the frozen base is not stored, and is read from the base model again on restoring. t5x calls a
    class of one's own only with `use_orbax=False`.

    Args:
        train_state: The shape of the state.
        partitioner: Says how the state is split over the devices.
        checkpoints_dir: The run's folder. t5x leaves it empty when it only restores.
        keep: How many of the latest checkpoints to keep besides the best, or None to keep all.
        **options: Passed on to t5x's own manager.
    """

    def __init__(
        self,
        train_state: TrainState,
        partitioner: partitioning.BasePartitioner,
        checkpoints_dir: str,
        keep: int | None = None,
        **options: Any,
    ) -> None:
        self._shape, self._partitioner, self._options = train_state, partitioner, options
        self._folder, self._keep = checkpoints_dir, keep

    def save(self, train_state: TrainState, state_transformation_fns: Any = (), concurrent_gb: int = 0) -> None:
        """Writes the checkpoint of the state's step, unless it is there already, and removes those no longer kept."""
        run = as_path(self._folder)
        spec = Manifest.read(run).spec

        def without_frozen(state: Mapping[str, Any], descriptions: Mapping[str, Any]) -> tuple[Any, Any]:
            return _without_frozen(state, spec), _without_frozen(descriptions, spec)

        manager = self._manager(self._folder)
        is_new = int(train_state.step) not in manager.all_steps()
        if is_new:
            manager.save(train_state, [*state_transformation_fns, without_frozen])
        manager.close()
        if is_new and self._keep and jax.process_index() == 0:
            _remove_old_checkpoints(run, self._keep)

    def restore(self, path: str, state_transformation_fns: Any = (), **_: Any) -> TrainState:
        """Returns the state in the checkpoint at `path`, with the frozen weights of its run's base model."""
        run = path.rstrip("/").rpartition("/")[0]
        base = sharded(_frozen_params(as_path(run)), self._shape, self._partitioner)
        manager = self._manager(run)
        restored = manager.restore(
            path=path, fallback_state={_PARAMS: nest(base)}, state_transformation_fns=state_transformation_fns
        )
        manager.close()
        return restored

    def _manager(self, run: str) -> "_Manager":
        return _Manager(run, self._shape, self._partitioner, **self._options)


class _Manager(checkpoints.OrbaxCheckpointManagerInterface):
    """t5x's manager, without its clean-up of unfinished folders.

    That would remove a checkpoint that another process is writing. In a bucket it would remove the run's logs too.
    """

    @staticmethod
    def _CheckpointManagerImpl(options: Any, **others: Any) -> Any:
        return ocp.CheckpointManager(options=dataclasses.replace(options, cleanup_tmp_directories=False), **others)


def sharded(params: FlatParams, shape: TrainState, partitioner: partitioning.BasePartitioner) -> FlatParams:
    """Puts a float32 copy of each parameter on the devices, split as it is in a state of this `shape`."""
    layouts = flatten(partitioner.get_mesh_axes(shape).params)

    def on_devices(path: str, value: np.ndarray) -> jax.Array:
        sharding = NamedSharding(partitioner.mesh, layouts[path])
        # Uncopied, a CPU would share one array between T5s that train apart.
        return jax.make_array_from_callback(value.shape, sharding, lambda index: np.array(value[index], np.float32))

    return {path: on_devices(path, value) for path, value in params.items()}


def _frozen_params(run: Path) -> FlatParams:
    """Returns the base model's weights under the name of each T5, or nothing for a model that trains every weight."""
    manifest = Manifest.read(run)
    params: FlatParams = {}
    if manifest.spec.lora_rank:
        architecture, base = load_t5(manifest.base, with_decoder=not manifest.spec.reads_once)
        manifest.check_base(architecture, run)
        logger.info("The frozen weights are those of %s, though t5x says `from scratch` of each.", manifest.base)
        for name in t5_names(manifest.spec):
            params |= prefixed(name, base)
    return params


def _without_frozen(state: Mapping[str, Any], spec: ModelSpec) -> dict[str, Any]:
    trained = {path: value for path, value in flatten(state[_PARAMS]).items() if is_trainable(path, spec)}
    return {**state, _PARAMS: nest(trained)}


def _remove_old_checkpoints(run: Path, keep: int) -> None:
    best = BestCheckpoint.read(run)
    for step, checkpoint in list(checkpoints_in(run, PREFIX).items())[:-keep]:
        if best is None or step != best.step:
            # In a bucket this marks it as unfinished, should the rest be cut off.
            (checkpoint / COMMIT_MARK).unlink(missing_ok=True)
            remove_folder(checkpoint)
