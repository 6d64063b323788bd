"""SymTime's joint loss."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

import jax
import jax.numpy as jnp

from symtime_jax.core.batch import UNLABELLED, Labels
from symtime_jax.nn.network import Outputs

if TYPE_CHECKING:
    from jaxtyping import Array, Float, Int


class Losses(NamedTuple):
    """Each example's cross-entropies, which are 0 where it has no such label."""

    relation: Float[Array, " B"]
    distance: Float[Array, " B"]
    duration: Float[Array, " B"]

    def mean(self, unit_weight: float = 1.0) -> Float[Array, ""]:
        return jnp.mean(self.relation + unit_weight * (self.distance + self.duration))


def example_losses(outputs: Outputs, labels: Labels) -> Losses:
    """The relation's loss passes through the head, and so an end label trains order, distance and duration."""
    return Losses(
        relation=_negative_log_likelihood(outputs.relation, labels.relation),
        distance=_negative_log_likelihood(jax.nn.log_softmax(outputs.evidence.distance), labels.distance),
        duration=_negative_log_likelihood(jax.nn.log_softmax(outputs.evidence.duration), labels.duration),
    )


def _negative_log_likelihood(log_probabilities: Float[Array, "B N"], labels: Int[Array, " B"]) -> Float[Array, " B"]:
    chosen = jnp.take_along_axis(log_probabilities, jnp.maximum(labels, 0)[:, None], axis=-1)[:, 0]
    return jnp.where(labels == UNLABELLED, 0.0, -chosen)
