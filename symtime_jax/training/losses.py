"""SymTime's joint loss."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

import jax
import jax.numpy as jnp
import optax

from symtime_jax.core.batch import UNLABELLED, Labels
from symtime_jax.nn.network import Outputs

if TYPE_CHECKING:
    from jaxtyping import Array, Float, Int


class Losses(NamedTuple):
    """Each example's cross-entropies, which are 0 where it has no such label. `spans` has one for each span row."""

    relation: Float[Array, " B"]
    distance: Float[Array, " B"]
    duration: Float[Array, " B"]
    spans: Float[Array, " rows"] | None = None

    def total(self, unit_weight: float = 1.0) -> Float[Array, ""]:
        """Every example counts alike, a paragraph as much as a question."""
        questions = jnp.sum(self.relation + unit_weight * (self.distance + self.duration))
        return questions if self.spans is None else questions + self.spans.sum()

    def mean(self, unit_weight: float = 1.0) -> Float[Array, ""]:
        return self.total(unit_weight) / len(self.relation)

    def sums(self) -> dict[str, Array]:
        """Each part's sum, under the name that it is logged by."""
        return {f"{name}_loss": values.sum() for name, values in self._asdict().items() if values is not None}


def example_losses(outputs: Outputs, labels: Labels) -> Losses:
    """The relation's loss passes through the head, and so an end label trains order, distance and duration."""
    logits, targets = outputs.span_logits, labels.spans
    return Losses(
        relation=_negative_log_likelihood(outputs.relation, labels.relation),
        distance=_negative_log_likelihood(jax.nn.log_softmax(outputs.evidence.distance), labels.distance),
        duration=_negative_log_likelihood(jax.nn.log_softmax(outputs.evidence.duration), labels.duration),
        spans=None if logits is None or targets is None else _span_losses(logits, targets),
    )


def token_losses(logits: Float[Array, "rows S V"], targets: Int[Array, "rows S"]) -> Float[Array, "rows S"]:
    return optax.softmax_cross_entropy_with_integer_labels(logits, targets) * (targets > 0)


def _span_losses(logits: Float[Array, "rows S V"], targets: Int[Array, "rows S"]) -> Float[Array, " rows"]:
    """The mean over each row's target tokens."""
    return token_losses(logits, targets).sum(axis=1) / jnp.maximum(jnp.count_nonzero(targets, axis=1), 1)


def _negative_log_likelihood(log_probabilities: Float[Array, "B N"], labels: Int[Array, " B"]) -> Float[Array, " B"]:
    chosen = jnp.take_along_axis(log_probabilities, jnp.maximum(labels, 0)[:, None], axis=-1)[:, 0]
    return jnp.where(labels == UNLABELLED, 0.0, -chosen)
