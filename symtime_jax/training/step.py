"""The compiled steps, data-parallel over the local devices."""

from __future__ import annotations

import abc
from typing import TYPE_CHECKING, Any, Generic, NamedTuple, TypeVar

import flax.linen as nn
import jax
import optax

from symtime_jax.core.batch import Inputs, Labels
from symtime_jax.nn.config import Architecture
from symtime_jax.nn.devices import LocalDevices
from symtime_jax.nn.network import Outputs, SymTimeNetwork, build
from symtime_jax.nn.params import FlatParams, nest
from symtime_jax.training.config import RunConfig, TrainConfig
from symtime_jax.training.losses import Losses, example_losses

if TYPE_CHECKING:
    from jaxtyping import Array

BatchInputs = TypeVar("BatchInputs")
BatchLabels = TypeVar("BatchLabels")


class TrainState(NamedTuple):
    params: FlatParams
    optimizer: optax.OptState


def build_network(architecture: Architecture, config: TrainConfig) -> SymTimeNetwork:
    dropout = config.dropout_rate, config.inner_dropout_rate
    return build(config.model, architecture, config.dtype, *dropout, config.remat, cudnn_attention=True)


class BaseStepper(abc.ABC, Generic[BatchInputs, BatchLabels]):
    """Trains the parameters of a `TrainState` beside `frozen` ones, whose gradients are never computed."""

    def __init__(self, network: nn.Module, frozen: FlatParams, config: RunConfig) -> None:
        self.devices = LocalDevices()
        self._network, self._seed = network, config.seed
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
        return self._train(state, self._frozen, self._split_rows(inputs), labels, step)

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
        self, state: TrainState, frozen: FlatParams, inputs: BatchInputs, labels: BatchLabels, step: Array
    ) -> tuple[TrainState, dict[str, Array]]:
        key = jax.random.fold_in(jax.random.key(self._seed), step)

        def loss_of(params: FlatParams) -> tuple[Array, dict[str, Array]]:
            return self._objective(self._forward(params, frozen, inputs, labels, key)[1], labels)

        (loss, parts), gradients = jax.value_and_grad(loss_of, has_aux=True)(state.params)
        updates, optimizer = self._optimizer.update(gradients, state.optimizer, state.params)
        metrics = {"loss": loss, "gradient_norm": optax.tree.norm(gradients), **parts}
        return TrainState(dict(optax.apply_updates(state.params, updates)), optimizer), metrics


class Stepper(BaseStepper[Inputs, Labels]):
    """The steps of a SymTime model."""

    def __init__(self, network: SymTimeNetwork, frozen: FlatParams, config: TrainConfig) -> None:
        super().__init__(network, frozen, config)
        self._unit_loss_weight = config.unit_loss_weight

    def _split_rows(self, inputs: Inputs) -> Inputs:
        rows = {name: getattr(inputs, name) for name in ("order_rows", "duration_rows", "span_rows")}
        return inputs._replace(**self.devices.split(rows))

    def _forward(
        self, params: FlatParams, frozen: FlatParams, inputs: Inputs, labels: Labels, key: Array | None = None
    ) -> tuple[Outputs, Losses]:
        rngs = None if key is None else {"dropout": key}
        variables = {"params": nest(frozen | params)}
        outputs = self._network.apply(variables, inputs, enable_dropout=rngs is not None, rngs=rngs)
        assert isinstance(outputs, Outputs)
        return outputs, example_losses(outputs, labels)

    def _objective(self, losses: Losses, labels: Labels) -> tuple[Array, dict[str, Array]]:
        parts = {name: total / len(labels.relation) for name, total in losses.sums().items()}
        return losses.mean(self._unit_loss_weight), parts
