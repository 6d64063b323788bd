"""The one training loop: steps, logs, scores on dev and checkpoints."""

import dataclasses
import logging
import math
from collections.abc import Callable, Iterator
from typing import Any

import jax
import numpy as np
from tensorboardX import SummaryWriter

from symtime_jax.core.errors import require
from symtime_jax.nn.params import FlatParams
from symtime_jax.training.config import RunConfig
from symtime_jax.training.run_folder import RunFolder, Snapshot
from symtime_jax.training.steps import BaseStepper

logger = logging.getLogger(__name__)


@dataclasses.dataclass(frozen=True)
class TrainResult:
    """Where a run ended. Without a dev set, the best step is the last and has no accuracy."""

    model_dir: str
    steps: int
    best_step: int
    dev_accuracy: float | None


def resume(folder: RunFolder, stepper: BaseStepper[Any, Any], trainable: FlatParams) -> Snapshot:
    """The folder's latest checkpoint or else `trainable`, on the devices."""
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
    """`batches` start at the snapshot's step. `score_dev` gives `accuracy` and `loss`."""
    schedule = config.optimizer().schedule()

    def is_over() -> bool:
        return snapshot.step >= config.steps or snapshot.selection.should_stop(config.patience)

    # purge_step hides what a killed run logged after its last checkpoint.
    with SummaryWriter(str(folder.logs), purge_step=snapshot.step + 1, flush_secs=10) as writer:
        batch = next(batches)
        while not is_over():
            snapshot.state, metrics = stepper.train(snapshot.state, *batch, snapshot.step)
            batch = next(batches)  # While the devices work.
            logged = {name: float(value) for name, value in metrics.items()}
            logged["learning_rate"] = float(np.asarray(schedule(snapshot.step)))
            step = snapshot.step = snapshot.step + 1
            require(
                math.isfinite(logged["gradient_norm"]),
                f"Training diverged at step {step}. Lower the learning rate, in a new MODEL_DIR.",
            )
            for name, value in logged.items():
                writer.add_scalar(f"train/{name}", value, step)
            if score_dev and (step % config.eval_period == 0 or step == config.steps):
                scores = score_dev(snapshot.state.params)
                logger.info("Step %d: dev accuracy %.1f, dev loss %.3f.", step, scores["accuracy"], scores["loss"])
                for name, value in scores.items():
                    writer.add_scalar(f"dev/{name}", value, step)
                if step >= min(config.min_steps, config.steps):
                    snapshot.selection = snapshot.selection.after(step, scores["accuracy"])
                if snapshot.selection.best_step == step:
                    snapshot.best = jax.tree.map(np.array, snapshot.state.params)
            if step % config.checkpoint_period == 0 or is_over():
                writer.flush()
                folder.save(snapshot)
            on_step(step, logged["loss"])
    if not folder.has_checkpoint():
        folder.save(snapshot)
    selection = snapshot.selection
    return TrainResult(config.model_dir, snapshot.step, selection.best_step or snapshot.step, selection.best_accuracy)
