"""A t5x run's start: its folder, which says what the checkpoints are, its first weights, and its place in the data."""

import functools
import logging
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import gin
import jax
import seqio
import tensorflow as tf
from flax.core import freeze
from jax.experimental import multihost_utils
from t5x import partitioning, train_state, utils

from symtime_jax.core.errors import require
from symtime_jax.io.files import write_text
from symtime_jax.io.paths import absolute, as_path, for_tensorflow, is_in_bucket
from symtime_jax.nn.config import Architecture
from symtime_jax.nn.params import nest
from symtime_jax.t5x.checkpointing import sharded
from symtime_jax.t5x.data import fingerprint, labelled_estimates
from symtime_jax.t5x.stream import batches_from
from symtime_jax.training.origin import Origin, inherited_setting, with_absolute_base
from symtime_jax.training.run_folder import lock_folder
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

_DATA_FINGERPRINT = "data_fingerprint.txt"


def start_setting(init_from: str | None, model_dir: str, default: Any = None) -> Any:
    """Returns a setting of the model `init_from` or, if the run starts from no model, `default`.

    The gin scope names the field of `ModelSpec`, as in `@rule/run.start_setting()`. If `default` is None, the field's
    own default is used. A run that resumes in `model_dir` reads the setting from there.
    """
    return inherited_setting(gin.current_scope()[-1], init_from, model_dir, default)


def architecture(model_dir: str, origin: Origin) -> Architecture:
    """Returns the shape of the run's T5. A run that resumes has it stored, and needs its origin no longer."""
    resumed = _resumed(model_dir)
    return resumed.architecture if resumed else origin.architecture()


def pinned_base(model_dir: str, origin: Origin) -> str:
    """Returns the name to load the base model by, at the revision that the run began with or will begin with."""
    resumed = _resumed(model_dir)
    return resumed.base if resumed else origin.base()


def prepare_folder(
    model_dir: str,
    origin: Origin,
    architecture: Architecture,
    dataset: utils.DatasetConfig,
    unit_loss_weight: float,
    swap_rate: float | None = None,
    total_steps: int | None = None,
) -> str:
    """Writes what `symtime predict` needs beside the checkpoints, and returns the folder's absolute path.

    It refuses a folder that holds another model or a run on other data, or that another run is using. Every host must
    call it, and only the first writes.

    Args:
        model_dir: The run's folder.
        origin: The model to train, and where its first weights come from.
        architecture: The shape of its T5.
        dataset: The training data, which is sampled to see whether it labels distances and durations.
        unit_loss_weight: The weight of the losses for those labels. At 0 the run learns neither.
        swap_rate: How often events are swapped in training. By default it is `TaskSettings.swap_rate`.
        total_steps: The planned number of steps, which is stored so that a run that stopped short can say so.
    """
    folder = as_path(model_dir)
    spec = with_absolute_base(origin.spec)
    resumed = _resumed(model_dir)
    if resumed:
        ours = vars(spec) | vars(architecture)
        theirs = vars(resumed.spec) | vars(resumed.architecture)
        changed = [f"{name}={value!r}" for name, value in theirs.items() if ours[name] != value]
        require(
            not changed, f"{folder} holds a run with {', '.join(changed)}. Set the same, or choose a new MODEL_DIR."
        )
    data = fingerprint(dataset)
    _check_same_data(folder, data)
    if jax.process_index() == 0:
        if not is_in_bucket(folder):
            _hold(folder)
        learnt = labelled_estimates(dataset) if unit_loss_weight else set()
        if resumed:
            estimates = learnt.union(resumed.estimates)
            revision = resumed.base_revision
            temperature = resumed.temperature
        else:
            estimates = learnt.union(origin.estimates())
            revision = origin.revision()
            temperature = 1.0
        if swap_rate is None:
            swap_rate = TaskSettings().swap_rate
        manifest = Manifest(spec, architecture, tuple(sorted(estimates)), temperature, revision, swap_rate > 0)
        if manifest != resumed:
            manifest.write(folder)
            if not spec.lora_rank:
                (folder / VOCABULARY).write_bytes(find_file(manifest.base, VOCABULARY).read_bytes())
        write_text(folder / _DATA_FINGERPRINT, data)
        if total_steps is not None:
            write_planned_steps(folder, total_steps)
        remove_unfinished(folder, PREFIX)  # t5x would resume from the latest, finished or not.
    multihost_utils.sync_global_devices("prepare_folder")
    return str(absolute(folder))


def _check_same_data(folder: Path, data: str) -> None:
    """Refuses to go on with a run that has taken steps on other data. A run that stored no fingerprint goes on."""
    stored = folder / _DATA_FINGERPRINT
    if stored.exists() and latest_finished(folder, PREFIX):
        require(
            stored.read_text() == data,
            f"{folder} holds a run on other training data. Go back to that data or, to train this model on the new "
            "data, choose a new MODEL_DIR and set INIT_FROM to this one.",
        )


def steps_done(model_dir: str) -> int:
    """Returns the step of the run's latest finished checkpoint, or 0 if it has none."""
    return latest_finished(as_path(model_dir), PREFIX) or 0


def remaining_batches(
    dataset: utils.DatasetConfig,
    shard_id: int,
    num_shards: int,
    converter: Callable[..., seqio.FeatureConverter],
    model_dir: str,
) -> tf.data.Dataset:
    """Returns this host's batches, from the step that the run in `model_dir` has reached. It is a `get_dataset_fn`."""
    return batches_from(steps_done(model_dir), dataset, seqio.ShardInfo(shard_id, num_shards), converter)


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
        """Returns the state at step 0, with the origin's weights sharded over the mesh."""
        axes = self.train_state_axes
        params = sharded(self._origin.params(self._network), self.global_train_state_shape, self._partitioner)
        # Under jit, the random weights that are replaced are never made.
        start = self._partitioner.partition(
            lambda rng, params: self._initialize_train_state(rng).replace_params(params),
            in_axis_resources=(None, axes.params),
            out_axis_resources=axes,
            donate_argnums=1,
        )
        return start(init_rng, freeze(nest(params)))


@functools.cache  # The cache keeps the lock, and so holds it for as long as the process lives.
def _hold(folder: Path) -> object:
    return lock_folder(folder)


def _resumed(model_dir: str) -> Manifest | None:
    """Returns the manifest of the t5x run in the folder, or None for a new run. It refuses any other model's folder."""
    require(bool(model_dir), "MODEL_DIR is empty. Name a folder for the run.")
    folder = for_tensorflow(model_dir)
    has_checkpoint = latest_t5x_checkpoint(folder) is not None
    is_other = (folder / WEIGHTS).exists() or (folder / CHECKPOINTS).exists()
    require(
        not is_other and (not has_checkpoint or (folder / MANIFEST).exists()),
        f"{folder} holds a model that is not a t5x run of symtime-jax. Choose a new MODEL_DIR.",
    )
    return Manifest.read(folder) if has_checkpoint else None
