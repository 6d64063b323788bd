"""Training RoBERTa, XLM-R or the BiLSTM to tell whether a premise entails a hypothesis."""

import dataclasses
import functools
import logging
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from symtime_jax.core.examples import EntailmentExample
from symtime_jax.core.spec import BILSTM
from symtime_jax.data.checked_file import CheckedFile, find_data
from symtime_jax.data.entailment import EntailmentEncoder
from symtime_jax.data.fields import parse_entailment
from symtime_jax.data.packing import PackedTexts
from symtime_jax.data.word_pieces import RobertaPieces
from symtime_jax.nn.config import RobertaConfig, choose_dtype
from symtime_jax.nn.devices import cache_compilation
from symtime_jax.nn.entailment import classifier
from symtime_jax.nn.params import prefixed
from symtime_jax.training import loop
from symtime_jax.training.config import EncoderTrainConfig
from symtime_jax.training.encoder_step import EncoderStepper
from symtime_jax.training.origin import absolute_if_folder, new_params
from symtime_jax.training.run_folder import RunFolder, Snapshot, stored_revision
from symtime_jax.training.sources import split_sources
from symtime_jax.training.start import frozen_and_trainable
from symtime_jax.weights.encoder_run import ENCODER, WORD_VECTORS, EncoderRun
from symtime_jax.weights.hub import at_revision, find_file, revision_of
from symtime_jax.weights.manifest import ENCODER_MANIFEST
from symtime_jax.weights.roberta import TOKENIZER, load_roberta, read_roberta_architecture

logger = logging.getLogger(__name__)


def train_encoder(
    config: EncoderTrainConfig,
    *,
    data_dir: str | Path | None = None,
    skip_invalid: bool = False,
    gin_text: str | None = None,
    on_step: Callable[[int, float], None] = lambda step, loss: None,
) -> loop.TrainResult:
    """Trains, or resumes, the run in `config.model_dir`. `gin_text` is saved there as config.gin."""
    config = dataclasses.replace(config, base_model=absolute_if_folder(config.base_model))
    sources = [source for source in config.sources if source.weight]
    files = [CheckedFile(find_data(source.path, data_dir), parse_entailment, skip_invalid) for source in sources]
    revision = stored_revision(config, ENCODER_MANIFEST, config.base_model) or revision_of(config.base_model)
    base = at_revision(config.base_model, revision)
    architecture, vocabulary = read_roberta_architecture(base), find_file(base, TOKENIZER)
    encoder = EntailmentEncoder(RobertaPieces(vocabulary), architecture.window, config.network)
    examples = _examples_that_fit(files, encoder)
    mixture = split_sources(sources, [file.file.name for file in files], examples, config.seed)
    folder = RunFolder(config, mixture.fingerprint(), ENCODER_MANIFEST)
    with folder.claimed():
        cache_compilation()
        adapter = config.lora_rank, config.lora_scale
        EncoderRun(folder.path, config.base_model, *adapter, architecture, config.network, revision).write()
        folder.keep(None if config.lora_rank else vocabulary, TOKENIZER, gin_text)
        stepper, snapshot = _start(config, base, folder)
        as_batch = functools.partial(make_batch, encoder=encoder, devices=stepper.devices.count)
        batches = map(as_batch, mixture.batches(config.batch_size, 0.0, config.seed, snapshot.step))
        dev = list(map(as_batch, mixture.dev_batches(config.batch_size)))
        score_dev = functools.partial(stepper.score, batches=dev) if dev else None
        return loop.run_steps(config, stepper, folder, snapshot, batches, score_dev, on_step)


def make_batch(
    examples: Sequence[EntailmentExample], encoder: EntailmentEncoder, devices: int = 1
) -> tuple[PackedTexts, np.ndarray]:
    return encoder.inputs(examples, devices), np.array([example.holds for example in examples], np.int32)


def _examples_that_fit(
    files: Sequence[CheckedFile[EntailmentExample]], encoder: EntailmentEncoder
) -> list[list[EntailmentExample]]:
    for file in files:
        file.check(encoder.encode)
    examples = [[example for _, example in file] for file in files]
    if shortened := sum(bool(encoder.encode(example).truncated) for each in examples for example in each):
        logger.warning("%d examples have their premise shortened to fit %d tokens.", shortened, encoder.window)
    return examples


def _start(config: EncoderTrainConfig, base_model: str, folder: RunFolder) -> tuple[EncoderStepper, Snapshot]:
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
    return stepper, loop.resume(folder, stepper, trainable)
