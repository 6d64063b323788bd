"""Training a SymTime model or an encoder on one machine, in one loop. Pods and many hosts belong to t5x."""

import dataclasses
import functools
import gc
import logging
import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import jax
import numpy as np
from tensorboardX import SummaryWriter

from symtime_jax.core.errors import require, require_extra
from symtime_jax.core.examples import BILSTM, EntailmentExample
from symtime_jax.datasets.documents import parse_for_reading
from symtime_jax.datasets.fields import parse_entailment, parse_example
from symtime_jax.model.encoders import EntailmentEncoder, PackedTexts, RobertaPieces
from symtime_jax.nn.classifiers import classifier
from symtime_jax.nn.config import RobertaConfig, cache_compilation, choose_dtype
from symtime_jax.nn.params import FlatParams, prefixed
from symtime_jax.store.hub import at_revision, find_file, revision_of
from symtime_jax.store.models import ENCODER, ENCODER_MANIFEST, MANIFEST, VOCABULARY, WORD_VECTORS, EncoderRun, Manifest
from symtime_jax.store.pretrained import TOKENIZER, load_roberta, read_roberta_architecture
from symtime_jax.training.config import EncoderTrainConfig, RunConfig, TrainConfig
from symtime_jax.training.courses import Course, QuestionCourse, ReadingCourse
from symtime_jax.training.frozen_layers import Batch, FrozenLayers
from symtime_jax.training.mixture import load_mixture, open_sources
from symtime_jax.training.origin import absolute_if_folder, new_params, with_absolute_base
from symtime_jax.training.run_folder import RunFolder, Snapshot, stored_revision
from symtime_jax.training.steps import BaseStepper, EncoderStepper, Start, Stepper, frozen_and_trainable, load_start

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
    if config.frozen_int8:
        require_extra("fast", "frozen_int8")
    reads_once = config.model.reads_once
    files = open_sources(config.sources, data_dir, skip_invalid, parse_for_reading if reads_once else parse_example)
    revision = stored_revision(config, MANIFEST, config.model.base_model) or config.origin().revision()
    vocabulary = find_file(at_revision(config.model.base_model, revision), VOCABULARY)
    course: Course = (ReadingCourse if reads_once else QuestionCourse)(config, files, vocabulary)
    folder = RunFolder(config, course.fingerprint)
    with folder.claimed():
        cache_compilation()
        start = load_start(config, revision)
        learnt = course.estimates if config.unit_loss_weight and config.steps else set()
        estimates = tuple(sorted(learnt.union(start.estimates)))
        architecture, both_ways = start.network.config.architecture, config.swap_rate > 0
        temperature = folder.stored_temperature()
        Manifest(config.model, architecture, estimates, temperature, revision, both_ways).write(folder.path)
        folder.keep(None if config.model.lora_rank else vocabulary, VOCABULARY, gin_text)
        stepper = Stepper(start.network, start.frozen, config)
        snapshot = resume(folder, stepper, start.trainable)
        completed = through_frozen_layers(start, stepper, snapshot.state.params, config.frozen_int8)
        del start  # On an accelerator, this frees the host's copy of the weights.
        batches, dev = completed(course.batches(snapshot.step)), list(completed(course.dev_batches()))
        score = functools.partial(course.score, stepper, batches=dev) if dev else None
        first_step = snapshot.step
        result = run_steps(config, stepper, folder, snapshot, batches, score, on_step)
        if not dev or (result.steps == first_step and temperature != 1.0):
            return result  # There is nothing to calibrate on, or these very weights are calibrated already.
        calibrate = course.calibration(stepper, snapshot.best or snapshot.state.params, dev)
        del stepper, snapshot, completed, batches, score  # Calibration may load the weights again.
        gc.collect()
        calibrate(folder.path)
        return result


def through_frozen_layers(
    start: Start, stepper: Stepper, trained: FlatParams, int8: bool = False
) -> Callable[[Iterable[Batch]], Iterator[Batch]]:
    """What makes batches ready for this stepper."""
    if not stepper.frozen_layers:
        return iter
    params = start.frozen | jax.device_get(trained)
    return FrozenLayers(start.network.config, params, stepper.frozen_layers, int8).complete


def train_encoder(
    config: EncoderTrainConfig,
    *,
    data_dir: str | Path | None = None,
    skip_invalid: bool = False,
    gin_text: str | None = None,
    on_step: Callable[[int, float], None] = lambda step, loss: None,
) -> TrainResult:
    """Trains, or resumes, the run in `config.model_dir`. `gin_text` is saved there as config.gin."""
    config = dataclasses.replace(config, base_model=absolute_if_folder(config.base_model))
    files = open_sources(config.sources, data_dir, skip_invalid, parse_entailment)
    revision = stored_revision(config, ENCODER_MANIFEST, config.base_model) or revision_of(config.base_model)
    base = at_revision(config.base_model, revision)
    architecture, vocabulary = read_roberta_architecture(base), find_file(base, TOKENIZER)
    encoder = EntailmentEncoder(RobertaPieces(vocabulary), architecture.window, config.network)
    mixture = load_mixture(files, encoder, config.seed)
    folder = RunFolder(config, mixture.fingerprint(), ENCODER_MANIFEST)
    with folder.claimed():
        cache_compilation()
        adapter = config.lora_rank, config.lora_scale
        EncoderRun(folder.path, config.base_model, *adapter, architecture, config.network, revision).write()
        folder.keep(None if config.lora_rank else vocabulary, TOKENIZER, gin_text)
        stepper, snapshot = _start_encoder(config, base, folder)
        as_batch = functools.partial(make_entailment_batch, encoder=encoder, devices=stepper.devices.count)
        batches = map(as_batch, mixture.batches(config.batch_size, 0.0, config.seed, snapshot.step))
        dev = list(map(as_batch, mixture.dev_batches(config.batch_size)))
        score_dev = functools.partial(stepper.score, batches=dev) if dev else None
        return run_steps(config, stepper, folder, snapshot, batches, score_dev, on_step)


def make_entailment_batch(
    examples: Sequence[EntailmentExample], encoder: EntailmentEncoder, devices: int = 1
) -> tuple[PackedTexts, np.ndarray]:
    return encoder.inputs(examples, devices), np.array([example.holds for example in examples], np.int32)


def _start_encoder(config: EncoderTrainConfig, base_model: str, folder: RunFolder) -> tuple[EncoderStepper, Snapshot]:
    architecture, base = load_roberta(base_model)
    dtype, dropout = choose_dtype(config.dtype), (config.dropout_rate, config.inner_dropout_rate)
    network = classifier(
        config.network, RobertaConfig(architecture, config.lora_rank, config.lora_scale, dtype, *dropout, config.remat)
    )
    loaded, tokens = prefixed(ENCODER, base), np.ones((2, 1), np.int32)
    new = new_params(network, (tokens, tokens, np.zeros(1, np.int32)), set(loaded), config.seed)
    if config.network == BILSTM:
        frozen, trainable = {WORD_VECTORS: loaded[WORD_VECTORS]}, new
    else:
        frozen, trainable = frozen_and_trainable(loaded | new, config, dtype)
    stepper = EncoderStepper(network, frozen, config)
    return stepper, resume(folder, stepper, trainable)
