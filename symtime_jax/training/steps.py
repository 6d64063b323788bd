"""The compiled steps, data-parallel over the local devices: what they start from, training, and scoring on dev."""

from __future__ import annotations

import abc
import dataclasses
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, Generic, NamedTuple, TypeVar

import flax.linen as nn
import jax
import numpy as np
import optax

from symtime_jax.core.units import typical_units
from symtime_jax.model.encoders import PackedTexts
from symtime_jax.model.scorer import softmax
from symtime_jax.nn.config import Architecture, LocalDevices
from symtime_jax.nn.network import UNLABELLED, Inputs, Labels, SymTimeNetwork, TokenRows
from symtime_jax.nn.params import FlatParams, MayHaveAdapter, encoder_slice, is_trainable, nest, with_kernels_in
from symtime_jax.nn.reader import ReaderNetwork, build_either
from symtime_jax.training.config import RunConfig, TrainConfig
from symtime_jax.training.losses import example_losses
from symtime_jax.training.reading import reading_losses

if TYPE_CHECKING:
    from jaxtyping import Array


BatchInputs = TypeVar("BatchInputs")
BatchLabels = TypeVar("BatchLabels")


class TrainState(NamedTuple):
    params: FlatParams
    optimizer: optax.OptState


def build_network(architecture: Architecture, config: TrainConfig) -> SymTimeNetwork | ReaderNetwork:
    dropout = config.dropout_rate, config.inner_dropout_rate
    return build_either(config.model, architecture, config.dtype, *dropout, config.remat, True)


class BaseStepper(abc.ABC, Generic[BatchInputs, BatchLabels]):
    """Trains the parameters of a `TrainState` beside `frozen` ones, whose gradients are never computed."""

    def __init__(self, network: nn.Module, frozen: FlatParams, config: RunConfig) -> None:
        self.devices = LocalDevices()
        self._network = network
        self._key = self.devices.replicate(jax.random.key(config.seed))  # An argument, so that seeds share a program.
        self._frozen = self.devices.replicate(frozen)
        self._optimizer = config.optimizer().transformation()
        self._train = jax.jit(self._update, donate_argnums=0, out_shardings=self.devices.replicated)
        self._evaluate = jax.jit(self._forward)

    def initial_state(self, params: FlatParams) -> TrainState:
        return self.devices.replicate(TrainState(params, self._optimizer.init(params)))

    def train(
        self, state: TrainState, inputs: BatchInputs, labels: BatchLabels, step: int
    ) -> tuple[TrainState, dict[str, Array]]:
        """One update, which consumes `state`. Dropout depends on the seed and the step alone."""
        return self._train(state, self._frozen, self._split_rows(inputs), labels, self._key, step)

    def evaluate(self, params: FlatParams, inputs: BatchInputs, labels: BatchLabels) -> tuple[Any, Any]:
        """The network's outputs, and each example's losses."""
        return self._evaluate(params, self._frozen, self._split_rows(inputs), labels)

    @abc.abstractmethod
    def _split_rows(self, inputs: BatchInputs) -> BatchInputs: ...

    @abc.abstractmethod
    def _forward(
        self, params: FlatParams, frozen: FlatParams, inputs: BatchInputs, labels: BatchLabels, key: Array | None = None
    ) -> tuple[Any, Any]:
        """As `evaluate`, with dropout if there is a `key` for it."""

    @abc.abstractmethod
    def _objective(self, losses: Any, labels: BatchLabels) -> tuple[Array, dict[str, Array]]:
        """The number to lower, and others to log."""

    def _update(
        self, state: TrainState, frozen: FlatParams, inputs: BatchInputs, labels: BatchLabels, key: Array, step: Array
    ) -> tuple[TrainState, dict[str, Array]]:
        key = jax.random.fold_in(key, step)

        def loss_of(params: FlatParams) -> tuple[Array, dict[str, Array]]:
            return self._objective(self._forward(params, frozen, inputs, labels, key)[1], labels)

        (loss, parts), gradients = jax.value_and_grad(loss_of, has_aux=True)(state.params)
        updates, optimizer = self._optimizer.update(gradients, state.optimizer, state.params)
        metrics = {"loss": loss, "gradient_norm": optax.tree.norm(gradients), **parts}
        return TrainState(dict(optax.apply_updates(state.params, updates)), optimizer), metrics


class Stepper(BaseStepper[Any, Any]):
    """The steps of a SymTime model of either form. Where it has `frozen_layers`, batches come with their states."""

    def __init__(self, network: SymTimeNetwork | ReaderNetwork, frozen: FlatParams, config: TrainConfig) -> None:
        depth = network.config.architecture.encoder_layers
        self.frozen_layers = config.optimizer().frozen_layers(depth)
        self._upper = slice(self.frozen_layers, None)
        upper = network.clone(config=network.config.with_encoder_layers(depth - self.frozen_layers))
        super().__init__(upper, encoder_slice(frozen, self._upper), config)
        self._unit_loss_weight = config.unit_loss_weight
        self._losses: Callable[..., Any] = reading_losses if config.model.reads_once else example_losses

    def _split_rows(self, inputs: Any) -> Any:
        rows = {name: part for name, part in inputs._asdict().items() if isinstance(part, TokenRows)}
        return inputs._replace(**self.devices.split(rows))

    def _forward(
        self, params: FlatParams, frozen: FlatParams, inputs: Any, labels: Any, key: Array | None = None
    ) -> tuple[Any, Any]:
        rngs = None if key is None else {"dropout": key}
        variables = {"params": nest(frozen | encoder_slice(params, self._upper))}
        outputs = self._network.apply(variables, inputs, enable_dropout=rngs is not None, rngs=rngs)
        return outputs, self._losses(outputs, labels)

    def _objective(self, losses: Any, labels: Any) -> tuple[Array, dict[str, Array]]:
        parts = {name: total / len(labels.relation) for name, total in losses.sums().items()}
        return losses.mean(self._unit_loss_weight), parts


class Start(NamedTuple):
    network: SymTimeNetwork | ReaderNetwork
    frozen: FlatParams
    trainable: FlatParams
    estimates: tuple[str, ...]  # What the models that it starts from had labels for.


def load_start(config: TrainConfig, base_revision: str | None = None) -> Start:
    origin = dataclasses.replace(config.origin(), base_revision=base_revision)
    network = build_network(origin.architecture(), config)
    frozen, trainable = frozen_and_trainable(origin.params(network), config.model, network.config.dtype)
    return Start(network, frozen, trainable, tuple(sorted(origin.estimates())))


def frozen_and_trainable(params: FlatParams, model: MayHaveAdapter, dtype: str) -> tuple[FlatParams, FlatParams]:
    frozen = {path: value for path, value in params.items() if not is_trainable(path, model)}
    # Copies, since the step overwrites what it trains, and two T5s start from one array.
    trainable = {path: np.array(value, np.float32) for path, value in params.items() if path not in frozen}
    return with_kernels_in(dtype, frozen), trainable


class EncoderStepper(BaseStepper[PackedTexts, np.ndarray]):
    """A label is 1 where the hypothesis holds, and 0 elsewhere."""

    def score(self, params: FlatParams, batches: Sequence[tuple[PackedTexts, np.ndarray]]) -> dict[str, float]:
        """The mean loss, and accuracy in percent."""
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


def score_dev(stepper: Stepper, params: FlatParams, batches: Sequence[tuple[Inputs, Labels]]) -> dict[str, float]:
    """The mean loss, and accuracy in percent on hypotheses or, where dev has none, on durations."""
    losses: list[float] = []
    relations: list[bool] = []
    durations: list[bool] = []
    for inputs, labels in batches:
        outputs, batch_losses = jax.device_get(stepper.evaluate(params, inputs, labels))
        losses.extend(batch_losses.relation + batch_losses.distance + batch_losses.duration)
        relations.extend(_hits(outputs.relation.argmax(axis=-1), labels.relation))
        durations.extend(_hits(typical_units(softmax(outputs.evidence.duration)), labels.duration))
    return {"accuracy": 100 * float(np.mean(relations or durations)), "loss": float(np.mean(losses))}


def _hits(answers: np.ndarray, labels: np.ndarray) -> np.ndarray:
    return (answers == labels)[labels != UNLABELLED]
