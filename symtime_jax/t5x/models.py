"""PatternTime, the duration model, SymTime and the read-once model as t5x models."""

from __future__ import annotations

import abc
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import clu.metrics
import flax.linen as nn
import jax
import jax.numpy as jnp
import seqio
from flax.linen.partitioning import AxisMetadata
from t5x import metrics, models, optimizers

from symtime_jax.core.errors import ConfigError, require
from symtime_jax.core.prompts import PROMPTS
from symtime_jax.nn.network import SymTimeNetwork
from symtime_jax.nn.params import flatten, is_trainable, nest
from symtime_jax.nn.reader import as_reader
from symtime_jax.training.questions.groups import group_losses, is_grouped
from symtime_jax.training.questions.losses import (
    Batch,
    BatchLosses,
    Losses,
    Params,
    answer_rows,
    answer_tokens,
    direct_losses,
    joint_losses,
    with_decoded_text,
)
from symtime_jax.training.reader.batches import from_features
from symtime_jax.training.reader.losses import ReaderLosses, reader_losses
from symtime_tasks.features import BlendedFeatureConverter, SymTimeFeatureConverter
from symtime_tasks.reading import ReaderFeatureConverter
from symtime_tasks.settings import t5_vocabulary

if TYPE_CHECKING:
    from jaxtyping import Array, Float


class _Model(models.BaseModel):
    """What our t5x models share.

    The loss is a mean over examples, as in `symtime train`. An answer of ours is one forward pass.

    Args:
        module: The network.
        optimizer_def: The optimiser, which only training needs.
        unit_loss_weight: The weight of the distance and duration losses. The before-or-after loss has a weight of 1.
        microbatches: The trainer's number of microbatches. The trainer adds up their gradients, so the loss is
            divided by this number.
    """

    def __init__(
        self,
        module: SymTimeNetwork,
        optimizer_def: optimizers.OptimizerDef | None = None,
        unit_loss_weight: float = 1.0,
        microbatches: int = 1,
    ) -> None:
        super().__init__(optimizer_def)
        self.module = module
        self.input_vocabulary = self.output_vocabulary = t5_vocabulary(module.spec.base_model)
        self._unit_loss_weight, self._microbatches = unit_loss_weight, microbatches
        self._check_spec()
        if module.spec.is_blended:
            self.FEATURE_CONVERTER_CLS = BlendedFeatureConverter

    def _check_spec(self) -> None:
        spec = self.module.spec
        require(
            spec.shared and not spec.is_symbolic,
            f"{type(self).__name__} is one T5 that is asked directly. Set rule='direct' and shared=True.",
        )

    @abc.abstractmethod
    def _losses(self, params: Params, batch: Batch, dropout_rng: Array | None) -> BatchLosses: ...

    def get_initial_variables(
        self, rng: Array, input_shapes: Mapping[str, Any], input_types: Mapping[str, Any] | None = None
    ) -> dict[str, Any]:
        """Returns random parameters, with their axes in a collection of their own, as t5x wants them.

        The batch's shapes are ignored, since no parameter's shape depends on them.
        """
        boxes = flatten(self.module.init(rng, self.module.smallest_inputs(), enable_dropout=False)["params"])
        axes = {f"{path}_axes": AxisMetadata(box.names) for path, box in boxes.items()}
        return {"params": nest(nn.unbox(boxes)), "params_axes": nest(axes)}

    def loss_fn(self, params: Params, batch: Batch, dropout_rng: Array | None) -> tuple[Array, dict[str, Any]]:
        """Returns the batch's loss, and the metrics that t5x logs."""
        losses, examples = self._losses(self._held(params), batch, dropout_rng)
        return self._reported(losses, examples)

    def _held(self, params: Params) -> Params:
        """Stops the gradient at the frozen parameters, since t5x would otherwise compute it for every parameter."""
        spec, flat = self.module.spec, flatten(params)
        return nest({path: p if is_trainable(path, spec) else jax.lax.stop_gradient(p) for path, p in flat.items()})

    def _reported(self, losses: Losses | ReaderLosses, examples: Array) -> tuple[Array, dict[str, Any]]:
        """Returns the loss to minimise and the metrics to log, for a batch of so many `examples`."""
        total = losses.total(self._unit_loss_weight)
        sums = {"loss": total, **losses.sums()}
        logged: dict[str, Any] = {name: clu.metrics.Average(value, examples) for name, value in sums.items()}
        logged["examples_per_step"] = metrics.AveragePerStep.from_model_output(examples)
        logged["timing/examples_per_second"] = metrics.TimeRate.from_model_output(examples)
        logged["timing/steps_per_second"] = metrics.StepsPerTime.from_model_output()
        return total / (jnp.maximum(examples, 1) * self._microbatches), logged

    def predict_batch_with_aux(
        self, params: Params, batch: Batch, rng: Array | None = None
    ) -> tuple[Array, dict[str, Array]]:
        """Returns the tokens of each row's answer, and the fields of `Probabilities` by name."""
        outputs = answer_rows(self.module, params, batch)
        answers = answer_tokens(outputs, batch, PROMPTS[self.module.spec.prompt])
        return with_decoded_text(self.module, params, batch, answers), outputs.probabilities()._asdict()

    def score_batch(self, params: Params, batch: Batch, return_intermediates: bool = False) -> Float[Array, " B"]:
        """Returns the log-probability of each row's labels. For a paragraph it is the mean over its target tokens."""
        require(not return_intermediates, "These models record no intermediates.")
        rows = len(batch["encoder_input_tokens"])
        parts = jax.tree.leaves(self._losses(params, batch, None).losses)
        return -jnp.concatenate([part.reshape(rows, -1) for part in parts], axis=1).sum(axis=1)


class PatternTimeModel(_Model):
    """Order and distance, asked directly, beside span corruption or any other text. Its rows may be packed."""

    FEATURE_CONVERTER_CLS = seqio.EncDecFeatureConverter

    def _losses(self, params: Params, batch: Batch, dropout_rng: Array | None) -> BatchLosses:
        losses = group_losses if is_grouped(batch) else direct_losses
        return losses(self.module, params, batch, dropout_rng)


class DurationModel(PatternTimeModel):
    """How long an event lasts. It differs from PatternTime only in the task that it is given."""


class SymTimeModel(_Model):
    """Order, distance and duration joined by the head, so that an end label trains both T5s."""

    FEATURE_CONVERTER_CLS = SymTimeFeatureConverter

    def _check_spec(self) -> None:
        require(self.module.spec.is_symbolic, "SymTimeModel needs a symbolic rule. For 'direct', use PatternTimeModel.")

    def _losses(self, params: Params, batch: Batch, dropout_rng: Array | None) -> BatchLosses:
        losses = group_losses if is_grouped(batch) else joint_losses
        return losses(self.module, params, batch, dropout_rng)


class ReaderModel(_Model):
    """The read-once form, whose example is a row of windows, with a place for a pair beside each token."""

    FEATURE_CONVERTER_CLS = ReaderFeatureConverter

    def _check_spec(self) -> None:
        require(self.module.spec.reads_once, "ReaderModel is the read-once form. Set prompt='document'.")

    def loss_fn(self, params: Params, batch: Batch, dropout_rng: Array | None) -> tuple[Array, dict[str, Any]]:
        """Returns the mean loss of a row, and the metrics to log, which include the accuracy on the pairs."""
        inputs, labels = from_features(batch)
        rngs = None if dropout_rng is None else {"dropout": dropout_rng}
        outputs: Any = self.module.apply({"params": self._held(params)}, inputs, enable_dropout=bool(rngs), rngs=rngs)
        losses = reader_losses(outputs, labels)
        filled_rows = jnp.sum(batch["inputs"][:, 0] > 0)
        loss, logged = self._reported(losses, filled_rows)

        _, pairs = outputs
        is_right = pairs.relation.argmax(axis=-1) == labels.relation.ravel()
        is_pair = labels.weight.ravel() > 0
        accuracy = clu.metrics.Average(100.0 * jnp.sum(is_right & is_pair), is_pair.sum())
        return loss, logged | {"accuracy": accuracy}

    def predict_batch_with_aux(
        self, params: Params, batch: Batch, rng: Array | None = None
    ) -> tuple[Array, dict[str, Array]]:
        """Returns each pair's answer (0 for before, 1 for after), and the fields of `Probabilities` by name."""
        inputs, _ = from_features(batch)
        outputs: Any = self.module.apply({"params": params}, inputs, enable_dropout=False)
        _, pairs = outputs
        said = {name: flat.reshape(*inputs.first.shape, -1) for name, flat in pairs.probabilities()._asdict().items()}
        return said["relation"].argmax(axis=-1), said

    def _losses(self, params: Params, batch: Batch, dropout_rng: Array | None) -> BatchLosses:
        raise ConfigError("A read-once model scores no targets. Use the mode predict_with_aux.")


def model_for(
    module: SymTimeNetwork,
    optimizer_def: optimizers.OptimizerDef | None = None,
    unit_loss_weight: float = 1.0,
    microbatches: int = 1,
) -> ReaderModel | SymTimeModel | PatternTimeModel:
    """Returns the model for the module's spec: a reader, SymTime under a symbolic rule, and otherwise PatternTime.

    The arguments are passed on to that class.
    """
    if module.spec.reads_once:
        reader: Any = as_reader(module)
        return ReaderModel(reader, optimizer_def, unit_loss_weight, microbatches)
    kind = SymTimeModel if module.spec.is_symbolic else PatternTimeModel
    return kind(module, optimizer_def, unit_loss_weight, microbatches)
