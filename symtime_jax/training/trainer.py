"""Training a SymTime model on one machine."""

import dataclasses
import functools
from collections.abc import Callable
from pathlib import Path

from symtime_jax.data.encoding import QuestionEncoder
from symtime_jax.nn.devices import cache_compilation
from symtime_jax.training.batching import make_batch
from symtime_jax.training.calibration import calibrate
from symtime_jax.training.config import TrainConfig
from symtime_jax.training.loop import TrainResult, resume, run_steps
from symtime_jax.training.origin import with_absolute_base
from symtime_jax.training.run_folder import RunFolder, stored_revision
from symtime_jax.training.selection import score_dev
from symtime_jax.training.sources import load_mixture, open_sources
from symtime_jax.training.start import load_start
from symtime_jax.training.step import Stepper
from symtime_jax.weights.hub import at_revision, find_file
from symtime_jax.weights.manifest import MANIFEST, Manifest
from symtime_jax.weights.saved_model import VOCABULARY


def train(
    config: TrainConfig,
    *,
    data_dir: str | Path | None = None,
    skip_invalid: bool = False,
    gin_text: str | None = None,
    on_step: Callable[[int, float], None] = lambda step, loss: None,
) -> TrainResult:
    """Trains, or resumes, the run in `config.model_dir`. `gin_text` is saved there as config.gin."""
    config = dataclasses.replace(config, model=with_absolute_base(config.model))
    files = open_sources(config.sources, data_dir, skip_invalid)
    revision = stored_revision(config, MANIFEST, config.model.base_model) or config.origin().revision()
    vocabulary = find_file(at_revision(config.model.base_model, revision), VOCABULARY)
    encoder = QuestionEncoder(config.model, vocabulary)
    mixture = load_mixture(files, encoder, config.seed)
    folder = RunFolder(config, mixture.fingerprint())
    with folder.claimed():
        cache_compilation()
        start = load_start(config, revision)
        learnt = mixture.estimates if config.unit_loss_weight and config.steps else set()
        estimates = tuple(sorted(learnt.union(start.estimates)))
        manifest = Manifest(config.model, start.network.config.architecture, estimates, base_revision=revision)
        manifest.write(folder.path)
        folder.keep(None if config.model.lora_rank else vocabulary, VOCABULARY, gin_text)
        stepper = Stepper(start.network, start.frozen, config)
        snapshot = resume(folder, stepper, start.trainable)
        del start  # On an accelerator, this frees the host's copy of the weights.
        as_batch = functools.partial(make_batch, encoder=encoder, devices=stepper.devices.count)
        batches = map(as_batch, mixture.batches(config.batch_size, config.swap_rate, config.seed, snapshot.step))
        dev = list(map(as_batch, mixture.dev_batches(config.batch_size)))
        score = functools.partial(score_dev, stepper, batches=dev) if dev else None
        result = run_steps(config, stepper, folder, snapshot, batches, score, on_step)
        best = stepper.devices.replicate(snapshot.best or snapshot.state.params)
        dataclasses.replace(manifest, temperature=calibrate(stepper, best, dev)).write(folder.path)
        return result
