"""The steps and batches by which an encoder learns whether a premise entails a hypothesis."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING

import jax
import numpy as np
import optax

from symtime_jax.core.examples import BILSTM, EntailmentExample
from symtime_jax.nn.classifiers import classifier
from symtime_jax.nn.config import RobertaConfig
from symtime_jax.nn.devices import LocalDevices
from symtime_jax.nn.hardware import choose_dtype
from symtime_jax.nn.params import FlatParams, nest, prefixed
from symtime_jax.tokens.word_pieces import EntailmentEncoder, PackedTexts, RobertaPieces, laid_out
from symtime_jax.training.config import EncoderTrainConfig
from symtime_jax.training.frozen_layers import Batch
from symtime_jax.training.loop import resume
from symtime_jax.training.mixture import OpenSource, load_mixture
from symtime_jax.training.objective import Objective, Started
from symtime_jax.training.origin import new_params
from symtime_jax.training.run_folder import RunFolder, stored_revision
from symtime_jax.training.shapes import STEPS_MEASURED, WIDEST, RowBlock, even_batches, fitting_block
from symtime_jax.training.steps import BaseStepper, frozen_and_trainable
from symtime_jax.weights.hub import at_revision, find_file, revision_of
from symtime_jax.weights.pretrained import TOKENIZER, load_roberta, read_roberta_architecture
from symtime_jax.weights.saved_model import ENCODER, ENCODER_MANIFEST, WORD_VECTORS, EncoderRun

if TYPE_CHECKING:
    from jaxtyping import Array

_WIDEST_RECURRENT = 192  # The BiLSTM takes the tokens of a row one after another, and the rows all at once.


class EncoderStepper(BaseStepper[PackedTexts, np.ndarray]):
    """The compiled steps of an entailment classifier. A label is 1 where the hypothesis holds, and 0 elsewhere."""

    def score(self, params: FlatParams, batches: Sequence[tuple[PackedTexts, np.ndarray]]) -> dict[str, float]:
        """Returns the `accuracy` in percent and the mean `loss` of `params` on these batches."""
        scored = [jax.device_get(self.evaluate(params, *batch)) for batch in batches]
        logits, losses = map(np.concatenate, zip(*scored, strict=True))
        is_right = logits.argmax(axis=-1) == np.concatenate([labels for _, labels in batches])
        return {"accuracy": 100 * float(is_right.mean()), "loss": float(losses.mean())}

    def _split_rows(self, inputs: PackedTexts) -> PackedTexts:
        return PackedTexts(*self.devices.split((inputs.tokens, inputs.segments)), inputs.starts)

    def _forward(
        self, params: FlatParams, frozen: FlatParams, inputs: PackedTexts, labels: np.ndarray, key: Array | None = None
    ) -> tuple[Array, Array]:
        rngs = None if key is None else {"dropout": key}
        logits = self._network.apply({"params": nest(frozen | params)}, *inputs, rngs is not None, rngs=rngs)
        assert isinstance(logits, jax.Array)
        return logits, optax.softmax_cross_entropy_with_integer_labels(logits, labels)

    def _objective(self, losses: Array, labels: np.ndarray) -> tuple[Array, dict[str, Array]]:
        return losses.mean(), {}


def make_entailment_batch(
    examples: Sequence[EntailmentExample], encoder: EntailmentEncoder, devices: int = 1, blocks: Sequence[RowBlock] = ()
) -> tuple[PackedTexts, np.ndarray]:
    """Returns the examples packed into rows, and each example's label.

    The batch takes the first of `blocks` that it fits. If there is none, it gets as many rows as it needs, in a
    multiple of `devices`.
    """
    labels = np.array([example.holds for example in examples], np.int32)
    texts = encoder.texts(examples) if blocks else []
    for block in blocks:
        if plan := block.plan(texts):
            return laid_out(texts, plan, block.shape, block.rows), labels
    return encoder.inputs(examples, devices), labels


class EntailmentObjective(Objective):
    """Trains a RoBERTa, an XLM-R or a BiLSTM on premises and hypotheses."""

    manifest_name = ENCODER_MANIFEST

    def __init__(self, config: EncoderTrainConfig, sources: Sequence[OpenSource]) -> None:
        self._config = config
        self._revision = stored_revision(config, ENCODER_MANIFEST, config.base_model) or revision_of(config.base_model)
        self._base = at_revision(config.base_model, self._revision)
        self._architecture = read_roberta_architecture(self._base)
        self._vocabulary = find_file(self._base, TOKENIZER)
        self._encoder = EntailmentEncoder(RobertaPieces(self._vocabulary), self._architecture.window, config.network)
        self._devices = LocalDevices().count
        self._mixture = load_mixture(sources, self._encoder, config.seed)
        self.fingerprint = self._mixture.fingerprint()

    def start(self, folder: RunFolder, gin_text: str | None) -> Started:
        """Writes the encoder's manifest, and loads the base under a new classifier or resumes from a checkpoint."""
        config = self._config
        run = EncoderRun(
            folder.path,
            config.base_model,
            config.lora_rank,
            config.lora_scale,
            self._architecture,
            config.network,
            self._revision,
        )
        run.write()
        folder.keep(None if config.lora_rank else self._vocabulary, TOKENIZER, gin_text)

        architecture, base = load_roberta(self._base)
        dtype = choose_dtype(config.dtype)
        network_config = RobertaConfig(
            architecture,
            lora_rank=config.lora_rank,
            lora_scale=config.lora_scale,
            dtype=dtype,
            dropout_rate=config.dropout_rate,
            inner_dropout_rate=config.inner_dropout_rate,
            remat=config.remat,
        )
        network = classifier(config.network, network_config)
        loaded = prefixed(ENCODER, base)
        tokens = segments = np.ones((2, 1), np.int32)
        starts = np.zeros(2, np.int32)
        new = new_params(network, (tokens, segments, starts), set(loaded), config.seed)
        if config.network == BILSTM:
            frozen, trainable = {WORD_VECTORS: loaded[WORD_VECTORS]}, new
        else:
            frozen, trainable = frozen_and_trainable(loaded | new, config, dtype)
        stepper = EncoderStepper(network, frozen, config)
        return Started(stepper, resume(folder, stepper, trainable))

    def batches(self, first_step: int) -> Iterator[Batch]:
        """Returns packed training batches from `first_step` on. Nothing in them is swapped."""
        config = self._config
        as_they_come = functools.partial(self._mixture.batches, config.batch_size, 0.0, config.seed)
        stream = functools.partial(even_batches, as_they_come, tokens_of=self._tokens_of)
        blocks = self._blocks(itertools.islice(stream(0), min(config.steps + 1, STEPS_MEASURED)))
        return (make_entailment_batch(each, self._encoder, self._devices, blocks) for each in stream(first_step))

    def dev_batches(self) -> Iterator[Batch]:
        """Returns the dev examples as packed batches. On an accelerator, all have the same rows."""
        batches = self._mixture.dev_batches(self._config.batch_size)
        blocks = self._blocks(batches) if batches else []
        return (make_entailment_batch(each, self._encoder, self._devices, blocks) for each in batches)

    def _tokens_of(self, example: EntailmentExample) -> list[int]:
        return [len(self._encoder.encode(example).tokens)]

    def _blocks(self, batches: Iterable[Sequence[EntailmentExample]]) -> list[RowBlock]:
        """Returns a block that just holds each of these batches, and a roomier one. A CPU needs neither."""
        if jax.default_backend() == "cpu":
            return []
        texts, window = list(map(self._encoder.texts, batches)), self._encoder.window
        is_recurrent = self._config.network == BILSTM
        usual = fitting_block(texts, self._devices, widest=_WIDEST_RECURRENT if is_recurrent else WIDEST)
        return [usual, usual.roomier(window, self._devices)]

    def score(self, stepper: EncoderStepper, params: FlatParams, batches: Sequence[Batch]) -> dict[str, float]:
        """Returns the accuracy and the mean loss over all the dev hypotheses."""
        return stepper.score(params, batches)
