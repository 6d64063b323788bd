"""A t5x run's start: its folder, which says what the checkpoints are, its first weights, and its place in the data."""

import logging
from collections.abc import Callable, Mapping
from typing import Any

import gin
import jax
import numpy as np
import seqio
import tensorflow as tf
from flax.core import freeze
from jax.experimental import multihost_utils
from jax.sharding import NamedSharding
from t5x import partitioning, train_state, utils

from symtime_jax.core.errors import require
from symtime_jax.io.paths import absolute, as_path, for_tensorflow
from symtime_jax.nn.config import Architecture
from symtime_jax.nn.params import flatten, nest
from symtime_jax.t5x.data import labelled_estimates
from symtime_jax.training.config import TrainConfig
from symtime_jax.training.origin import Origin, inherited_setting, with_absolute_base
from symtime_jax.weights.checkpoints import (
    CHECKPOINTS,
    PREFIX,
    latest_finished,
    latest_t5x_checkpoint,
    remove_unfinished,
)
from symtime_jax.weights.hub import find_file
from symtime_jax.weights.saved_model import MANIFEST, VOCABULARY, WEIGHTS, Manifest, write_planned_steps
from symtime_tasks import TaskSettings

logger = logging.getLogger(__name__)


def start_setting(init_from: str | None, model_dir: str, default: Any = None) -> Any:
    """The start's value of the `ModelSpec` field that the gin scope names, as in `@rule/run.start_setting()`."""
    return inherited_setting(gin.current_scope()[-1], init_from, model_dir, default)


def default_setting() -> Any:
    """The default of the `TrainConfig` field that the gin scope names, as in `@batch_size/run.default_setting()`."""
    return getattr(TrainConfig, gin.current_scope()[-1])


def architecture(model_dir: str, origin: Origin) -> Architecture:
    """A run that resumes no longer needs the models that it started from."""
    resumed = _resumed(model_dir)
    return resumed.architecture if resumed else origin.architecture()


def prepare_folder(
    model_dir: str,
    origin: Origin,
    architecture: Architecture,
    dataset: utils.DatasetConfig,
    unit_loss_weight: float,
    swap_rate: float | None = None,
    total_steps: int | None = None,
) -> str:
    """Refuses the folder of another model, and writes what `symtime predict` needs beside the checkpoints.

    `swap_rate` is that of the tasks, unless it is given. `total_steps` is stored, so that a run that stopped short
    of them can say so.
    """
    folder, spec, resumed = as_path(model_dir), with_absolute_base(origin.spec), _resumed(model_dir)
    if resumed:
        ours, theirs = vars(spec) | vars(architecture), vars(resumed.spec) | vars(resumed.architecture)
        changed = [f"{name}={value!r}" for name, value in theirs.items() if ours[name] != value]
        require(
            not changed, f"{folder} holds a run with {', '.join(changed)}. Set the same, or choose a new MODEL_DIR."
        )
    if jax.process_index() == 0:
        learnt = labelled_estimates(dataset) if unit_loss_weight else set()
        estimates = learnt.union(resumed.estimates if resumed else origin.estimates())
        revision = resumed.base_revision if resumed else origin.revision()
        both_ways = (TaskSettings().swap_rate if swap_rate is None else swap_rate) > 0
        temperature = resumed.temperature if resumed else 1.0
        manifest = Manifest(spec, architecture, tuple(sorted(estimates)), temperature, revision, both_ways)
        if manifest != resumed:
            manifest.write(folder)
            if not spec.lora_rank:
                (folder / VOCABULARY).write_bytes(find_file(manifest.base, VOCABULARY).read_bytes())
        if total_steps is not None:
            write_planned_steps(folder, total_steps)
        remove_unfinished(folder, PREFIX)  # t5x would resume from the latest, finished or not.
    multihost_utils.sync_global_devices("prepare_folder")
    return str(absolute(folder))


def steps_done(model_dir: str) -> int:
    return latest_finished(as_path(model_dir), PREFIX) or 0


def remaining_batches(
    dataset: utils.DatasetConfig,
    shard_id: int,
    num_shards: int,
    converter: Callable[..., seqio.FeatureConverter],
    model_dir: str,
) -> tf.data.Dataset:
    """A `get_dataset_fn` that passes over the batches that the run has had.

    TensorFlow cannot store its place in a stream that runs Python, but the seed and the step give it.
    """
    batches = utils.get_dataset(dataset, shard_id, num_shards, converter)
    if (dataset.shuffle and dataset.seed is None) or not (done := steps_done(model_dir)):
        return batches
    logger.info("Passing over the %d batches that the run has had.", done)
    return batches.skip(done)


class Initializer(utils.TrainStateInitializer):
    """Starts from the origin's weights where t5x would draw random ones. The step starts at 0."""

    def __init__(
        self,
        optimizer_def: Any,
        init_fn: Callable[..., Any],
        input_shapes: Mapping[str, Any],
        partitioner: partitioning.BasePartitioner,
        origin: Origin,
        input_types: Mapping[str, Any] | None = None,
    ) -> None:
        super().__init__(optimizer_def, init_fn, input_shapes, partitioner, input_types)
        self._origin, self._network = origin, init_fn.__self__.module  # type: ignore[attr-defined]

    def from_scratch(self, init_rng: jax.Array) -> train_state.TrainState:
        mesh, axes = self._partitioner.mesh, self.train_state_axes
        layouts = flatten(axes.params)
        params = {
            path: _shard(value, NamedSharding(mesh, layouts[path]))
            for path, value in self._origin.params(self._network).items()
        }
        # Under jit, the random weights that are replaced are never made.
        start = self._partitioner.partition(
            lambda rng, params: self._initialize_train_state(rng).replace_params(params),
            in_axis_resources=(None, axes.params),
            out_axis_resources=axes,
            donate_argnums=1,
        )
        return start(init_rng, freeze(nest(params)))


def _shard(value: np.ndarray, sharding: NamedSharding) -> jax.Array:
    """Copies, since a CPU would share the memory of one array between two T5s that then train apart."""
    return jax.make_array_from_callback(value.shape, sharding, lambda index: np.array(value[index], np.float32))


def _resumed(model_dir: str) -> Manifest | None:
    require(bool(model_dir), "MODEL_DIR is empty. Name a folder for the run.")
    folder = for_tensorflow(model_dir)
    has_checkpoint = latest_t5x_checkpoint(folder) is not None
    is_other = (folder / WEIGHTS).exists() or (folder / CHECKPOINTS).exists()
    require(
        not is_other and (not has_checkpoint or (folder / MANIFEST).exists()),
        f"{folder} holds a model that is not a t5x run of symtime-jax. Choose a new MODEL_DIR.",
    )
    return Manifest.read(folder) if has_checkpoint else None
