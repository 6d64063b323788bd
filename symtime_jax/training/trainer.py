"""The training loop for one machine. Pods and many hosts belong to t5x."""

import dataclasses
import logging
import math
from collections.abc import Callable
from pathlib import Path

import jax
import numpy as np
from tensorboardX import SummaryWriter

from symtime_jax.core.errors import require
from symtime_jax.data.encoding import QuestionEncoder
from symtime_jax.nn.devices import cache_compilation
from symtime_jax.training.batching import make_batch
from symtime_jax.training.config import TrainConfig
from symtime_jax.training.mixture import Mixture
from symtime_jax.training.origin import with_absolute_base
from symtime_jax.training.run_folder import RunFolder, Snapshot
from symtime_jax.training.selection import Selection, score_dev
from symtime_jax.training.sources import load_mixture, open_sources
from symtime_jax.training.start import load_start
from symtime_jax.training.step import Stepper
from symtime_jax.weights.hub import find_file
from symtime_jax.weights.manifest import Manifest
from symtime_jax.weights.saved_model import VOCABULARY

logger = logging.getLogger(__name__)


@dataclasses.dataclass(frozen=True)
class TrainResult:
    """Where a run ended. Without a dev set, the best step is the last and has no accuracy."""

    model_dir: str
    steps: int
    best_step: int
    dev_accuracy: float | None


def train(
    config: TrainConfig,
    *,
    data_dir: Path | None = None,
    skip_invalid: bool = False,
    gin_text: str | None = None,
    on_step: Callable[[int, float], None] = lambda step, loss: None,
) -> TrainResult:
    """Trains, or resumes, the run in `config.model_dir`. `gin_text` is saved there as config.gin."""
    config = dataclasses.replace(config, model=with_absolute_base(config.model))
    files = open_sources(config.sources, data_dir, skip_invalid)
    vocabulary = find_file(config.model.base_model, VOCABULARY)
    encoder = QuestionEncoder(config.model, vocabulary)
    mixture = load_mixture(files, encoder, config.seed)
    folder = RunFolder(config, mixture.fingerprint())
    with folder.claimed():
        cache_compilation()
        start = load_start(config)
        learnt = mixture.estimates if config.unit_loss_weight else set()
        estimates = tuple(sorted(learnt.union(start.estimates)))
        folder.describe(Manifest(config.model, start.network.config.architecture, estimates), vocabulary, gin_text)
        stepper = Stepper(start.network, start.frozen, config)
        snapshot = folder.resume(stepper.initial_state(start.trainable))
        del start  # On an accelerator, this frees the host's copy of the weights.
        snapshot.state = stepper.devices.replicate(snapshot.state)
        if snapshot.step:
            logger.info("Resuming from step %d.", snapshot.step)
        _run(config, mixture, encoder, stepper, folder, snapshot, on_step)
    selection = snapshot.selection
    return TrainResult(config.model_dir, snapshot.step, selection.best_step or snapshot.step, selection.best_accuracy)


def _run(
    config: TrainConfig,
    mixture: Mixture,
    encoder: QuestionEncoder,
    stepper: Stepper,
    folder: RunFolder,
    snapshot: Snapshot,
    on_step: Callable[[int, float], None],
) -> None:
    size, devices = config.batch_size, stepper.devices.count
    batches = (
        make_batch(b, encoder, devices) for b in mixture.batches(size, config.swap_rate, config.seed, snapshot.step)
    )
    dev = [
        make_batch(mixture.dev[start : start + size], encoder, devices) for start in range(0, len(mixture.dev), size)
    ]
    schedule = config.optimizer().schedule()

    def is_over(selection: Selection) -> bool:
        return snapshot.step >= config.steps or selection.should_stop(config.patience)

    # purge_step hides what a killed run logged after its last checkpoint.
    with SummaryWriter(str(folder.path / "tensorboard"), purge_step=snapshot.step + 1, flush_secs=10) as writer:
        batch = next(batches)
        while not is_over(snapshot.selection):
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
            if dev and (step % config.eval_period == 0 or step == config.steps):
                scores = score_dev(stepper, snapshot.state.params, dev)
                logger.info("Step %d: dev accuracy %.1f, dev loss %.3f.", step, scores["accuracy"], scores["loss"])
                for name, value in scores.items():
                    writer.add_scalar(f"dev/{name}", value, step)
                if step >= min(config.min_steps, config.steps):
                    snapshot.selection = snapshot.selection.after(step, scores["accuracy"])
                if snapshot.selection.best_step == step:
                    snapshot.best = jax.tree.map(np.array, snapshot.state.params)
            if step % config.checkpoint_period == 0 or is_over(snapshot.selection):
                writer.flush()
                folder.save(snapshot)
            on_step(step, logged["loss"])
