"""The compiled steps, data-parallel over the local devices, and the weights that they start from."""

from __future__ import annotations

import abc
import dataclasses
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Generic, NamedTuple, TypeVar

import flax.linen as nn
import jax
import numpy as np
import optax

from symtime_jax.nn.config import Architecture
from symtime_jax.nn.devices import LocalDevices
from symtime_jax.nn.layers import with_kernels_in
from symtime_jax.nn.network import SymTimeNetwork
from symtime_jax.nn.params import FlatParams, MayHaveAdapter, encoder_slice, is_trainable, nest
from symtime_jax.nn.reader import ReaderNetwork, build_either
from symtime_jax.nn.values import TokenRows
from symtime_jax.training.config import RunConfig, TrainConfig
from symtime_jax.training.questions.losses import example_losses
from symtime_jax.training.reader.losses import reader_losses

if TYPE_CHECKING:
    from jaxtyping import Array


BatchInputs = TypeVar("BatchInputs")
BatchLabels = TypeVar("BatchLabels")


class TrainState(NamedTuple):
    """What a training step updates: the trainable weights, and the optimiser's state for them."""

    params: FlatParams
    optimizer: optax.OptState


def build_network(architecture: Architecture, config: TrainConfig) -> SymTimeNetwork | ReaderNetwork:
    """Returns the network of `config.model` with the run's precision and dropout, and cuDNN where it can train."""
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
        """Returns `params` with a fresh optimiser state, copied to every device."""
        return self.devices.replicate(TrainState(params, self._optimizer.init(params)))

    def train(
        self, state: TrainState, inputs: BatchInputs, labels: BatchLabels, step: int
    ) -> tuple[TrainState, dict[str, Array]]:
        """Takes one step, and returns the new state and the metrics to log.

        The old `state` cannot be used afterwards. Dropout depends only on the seed and on `step`.
        """
        return self._train(state, self._frozen, self._split_rows(inputs), labels, self._key, step)

    def evaluate(self, params: FlatParams, inputs: BatchInputs, labels: BatchLabels) -> tuple[Any, Any]:
        """Returns the network's outputs and each example's losses, without dropout."""
        return self._evaluate(params, self._frozen, self._split_rows(inputs), labels)

    @abc.abstractmethod
    def _split_rows(self, inputs: BatchInputs) -> BatchInputs:
        """Returns the inputs with their rows shared out among the devices."""

    @abc.abstractmethod
    def _forward(
        self, params: FlatParams, frozen: FlatParams, inputs: BatchInputs, labels: BatchLabels, key: Array | None = None
    ) -> tuple[Any, Any]:
        """Returns the network's outputs and each example's losses, with dropout if there is a `key` for it."""

    @abc.abstractmethod
    def _objective(self, losses: Any, labels: BatchLabels) -> tuple[Array, dict[str, Array]]:
        """Returns the loss to minimise, and further numbers to log."""

    def _update(
        self, state: TrainState, frozen: FlatParams, inputs: BatchInputs, labels: BatchLabels, key: Array, step: Array
    ) -> tuple[TrainState, dict[str, Array]]:
        key = jax.random.fold_in(key, step)

        def loss_of(params: FlatParams) -> tuple[Array, dict[str, Array]]:
            _, losses = self._forward(params, frozen, inputs, labels, key)
            return self._objective(losses, labels)

        (loss, parts), gradients = jax.value_and_grad(loss_of, has_aux=True)(state.params)
        updates, optimizer = self._optimizer.update(gradients, state.optimizer, state.params)
        metrics = {"loss": loss, "gradient_norm": optax.tree.norm(gradients), **parts}
        return TrainState(dict(optax.apply_updates(state.params, updates)), optimizer), metrics


class Stepper(BaseStepper[Any, Any]):
    """The compiled steps of a SymTime model of either form.

    Attributes:
        frozen_layers: How many of the lowest encoder layers are frozen. The stepper runs only the layers above them,
            so if there are any, batches must first pass through `FrozenLayers.complete`.
    """

    def __init__(self, network: SymTimeNetwork | ReaderNetwork, frozen: FlatParams, config: TrainConfig) -> None:
        depth = network.config.architecture.encoder_layers
        self.frozen_layers = config.optimizer().frozen_layers(depth)
        self._upper = slice(self.frozen_layers, None)
        upper = network.clone(config=network.config.encoder_slice(self._upper))
        super().__init__(upper, encoder_slice(frozen, self._upper), config)
        self._unit_loss_weight = config.unit_loss_weight
        self._losses: Callable[..., Any] = reader_losses if config.model.reads_once else example_losses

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
    """A network with its first weights, split into those that stay frozen and those that train.

    `estimates` says which of `distance` and `duration` the models that it starts from had labels for.
    """

    network: SymTimeNetwork | ReaderNetwork
    frozen: FlatParams
    trainable: FlatParams
    estimates: tuple[str, ...]


def load_start(config: TrainConfig, base_revision: str | None = None) -> Start:
    """Builds a run's network and loads its first weights. `base_revision` pins the base's commit on Hugging Face."""
    origin = dataclasses.replace(config.origin(), base_revision=base_revision)
    network = build_network(origin.architecture(), config)
    frozen, trainable = frozen_and_trainable(origin.params(network), config.model, network.config.dtype)
    return Start(network, frozen, trainable, tuple(sorted(origin.estimates())))


def frozen_and_trainable(params: FlatParams, model: MayHaveAdapter, dtype: str) -> tuple[FlatParams, FlatParams]:
    """Splits `params` into the frozen ones, with their kernels cast to `dtype`, and the trainable ones in float32."""
    frozen = {path: value for path, value in params.items() if not is_trainable(path, model)}
    # Copies, since the step overwrites what it trains, and two T5s start from one array.
    trainable = {path: np.array(value, np.float32) for path, value in params.items() if path not in frozen}
    return with_kernels_in(dtype, frozen), trainable
