"""The training loop that every kind of model shares: steps, logs, scores on dev and checkpoints."""

import dataclasses
import logging
import math
from collections.abc import Callable, Iterator
from typing import Any

import jax
import numpy as np
import optax
from tensorboardX import SummaryWriter

from symtime_jax.core.errors import require
from symtime_jax.nn.params import FlatParams
from symtime_jax.training.config import RunConfig
from symtime_jax.training.run_folder import RunFolder, Snapshot
from symtime_jax.training.steps import BaseStepper

logger = logging.getLogger(__name__)

_STEPS_BETWEEN_WAITS = 10  # On an accelerator.


@dataclasses.dataclass(frozen=True)
class TrainResult:
    """How a run ended.

    Attributes:
        model_dir: The run's folder.
        steps: The number of steps taken, including those before the run was resumed.
        best_step: The step with the best dev accuracy or, without a dev set, the last step.
        dev_accuracy: The dev accuracy at that step, in percent, or None without a dev set.
    """

    model_dir: str
    steps: int
    best_step: int
    dev_accuracy: float | None


def resume(folder: RunFolder, stepper: BaseStepper[Any, Any], trainable: FlatParams) -> Snapshot:
    """Returns the folder's latest checkpoint, on the devices. A new run starts from the weights in `trainable`."""
    snapshot = folder.resume(stepper.initial_state(trainable))
    snapshot.state = stepper.devices.replicate(snapshot.state)
    if snapshot.step:
        logger.info("Resuming from step %d.", snapshot.step)
    return snapshot


def run_steps(
    config: RunConfig,
    stepper: BaseStepper[Any, Any],
    folder: RunFolder,
    snapshot: Snapshot,
    batches: Iterator[tuple[Any, Any]],
    score_dev: Callable[[FlatParams], dict[str, float]] | None,
    on_step: Callable[[int, float], None],
) -> TrainResult:
    """Trains until `config.steps` is reached or the patience runs out, and returns how the run ended.

    Args:
        config: The run's settings.
        stepper: The compiled training step.
        folder: Where checkpoints and logs are written. It must be claimed already.
        snapshot: The state to go on from, which is updated in place.
        batches: An endless stream of inputs and labels that starts at the snapshot's step.
        score_dev: Gives the dev `accuracy` and `loss` of some parameters. It is None if there is no dev set.
        on_step: Called for each step with the step's number, from 1, and its loss. An accelerator reports ten at once.
    """
    schedule = config.optimizer().schedule()
    # Reading a step's metrics waits for the device, which would then stand idle until the next step is sent.
    most_unread = 1 if jax.default_backend() == "cpu" else _STEPS_BETWEEN_WAITS
    unread: dict[int, dict[str, jax.Array]] = {}

    def is_over() -> bool:
        return snapshot.step >= config.steps or snapshot.selection.should_stop(config.patience)

    # purge_step hides what a killed run logged after its last checkpoint.
    with SummaryWriter(str(folder.logs), purge_step=snapshot.step + 1, flush_secs=10) as writer:
        batch = next(batches)
        while not is_over():
            snapshot.state, metrics = stepper.train(snapshot.state, *batch, snapshot.step)
            batch = next(batches)  # The host builds the next batch while the devices work.
            snapshot.step += 1
            step = snapshot.step
            unread[step] = metrics

            is_scored = score_dev is not None and (step % config.eval_period == 0 or step == config.steps)
            is_saved = step % config.checkpoint_period == 0
            if not (is_scored or is_saved or is_over() or len(unread) >= most_unread):
                continue
            losses = _log_steps(writer, unread, schedule)
            unread.clear()

            if score_dev and is_scored:
                scores = score_dev(snapshot.state.params)
                logger.info("Step %d: dev accuracy %.1f, dev loss %.3f.", step, scores["accuracy"], scores["loss"])
                _write_scalars(writer, "dev", scores, step)
                _keep_if_best(snapshot, scores["accuracy"], config)

            if is_saved or is_over():
                writer.flush()
                folder.save(snapshot)
            for number, loss in losses.items():
                on_step(number, loss)
    if not folder.has_checkpoint():  # A run of 0 steps still stores its weights.
        folder.save(snapshot)
    best_step = snapshot.selection.best_step or snapshot.step
    return TrainResult(config.model_dir, snapshot.step, best_step, snapshot.selection.best_accuracy)


def _log_steps(
    writer: SummaryWriter, metrics: dict[int, dict[str, jax.Array]], schedule: optax.Schedule
) -> dict[int, float]:
    """Waits for these steps, logs them and returns their losses. It raises `ConfigError` if one has diverged."""
    losses = {}
    for step, values in jax.device_get(metrics).items():
        logged = {name: float(value) for name, value in values.items()}
        require(
            math.isfinite(logged["gradient_norm"]),
            f"Training diverged at step {step}. Lower the learning rate, in a new MODEL_DIR.",
        )
        logged["learning_rate"] = float(np.asarray(schedule(step - 1)))
        _write_scalars(writer, "train", logged, step)
        losses[step] = logged["loss"]
    return losses


def _write_scalars(writer: SummaryWriter, group: str, values: dict[str, float], step: int) -> None:
    for name, value in values.items():
        writer.add_scalar(f"{group}/{name}", value, step)


def _keep_if_best(snapshot: Snapshot, accuracy: float, config: RunConfig) -> None:
    """Records the dev accuracy of the snapshot's step, and keeps its weights if they are the best so far."""
    if snapshot.step >= min(config.min_steps, config.steps):
        snapshot.selection = snapshot.selection.after(snapshot.step, accuracy)
    if snapshot.selection.best_step == snapshot.step:
        snapshot.best = jax.tree.map(np.array, snapshot.state.params)  # A copy, since the next step overwrites them.
