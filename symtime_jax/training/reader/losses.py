"""The read-once model's loss, under either trainer."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from symtime_jax.core.labelled_documents import STATUSES
from symtime_jax.nn.network import Outputs
from symtime_jax.nn.reader import Words
from symtime_jax.training.questions.losses import cross_entropy
from symtime_jax.training.reader.batches import WindowLabels

if TYPE_CHECKING:
    from jaxtyping import Array, Float


# Beside a window's pairs, whose weights add up to the root of their number.
_STATUS_WEIGHT, _DURATION_WEIGHT = 0.4, 0.4


class ReaderLosses(NamedTuple):
    """Each row's weighted sums."""

    relation: Float[Array, " B"]
    distance: Float[Array, " B"]
    duration: Float[Array, " B"]
    status: Float[Array, " B"]

    def by_row(self, unit_weight: float = 1.0) -> Float[Array, " B"]:
        return self.relation + self.status + unit_weight * (self.distance + self.duration)

    def total(self, unit_weight: float = 1.0) -> Float[Array, ""]:
        return self.by_row(unit_weight).sum()

    def mean(self, unit_weight: float = 1.0) -> Float[Array, ""]:
        return self.by_row(unit_weight).mean()

    def sums(self) -> dict[str, Array]:
        return {f"{name}_loss": part.sum() for name, part in self._asdict().items()}


def reader_losses(outputs: tuple[Words, Outputs], labels: WindowLabels) -> ReaderLosses:
    """A token's status costs nothing for how its probability is shared among those that it may have."""
    words, pairs = outputs

    def of_pairs(logits: Array, label: Array) -> Array:
        return (cross_entropy(logits.reshape(*label.shape, -1), label) * labels.weight).sum(axis=-1)

    bits = labels.statuses[..., None]
    is_allowed = (bits == 0) | (bits >> jnp.arange(len(STATUSES)) & 1 > 0)
    status = -jax.nn.logsumexp(jax.nn.log_softmax(words.status), axis=-1, where=is_allowed)
    return ReaderLosses(
        of_pairs(pairs.relation, labels.relation),
        of_pairs(pairs.evidence.distance, labels.distance),
        _DURATION_WEIGHT * cross_entropy(words.duration, labels.duration).sum(axis=-1),
        _STATUS_WEIGHT * status.sum(axis=-1),
    )


def margins(pairs: Outputs, labels: WindowLabels) -> np.ndarray:
    """The log-odds of each true answer."""
    before = np.subtract(*np.asarray(pairs.relation).T)
    return np.asarray(np.where(labels.relation.ravel(), -before, before)[labels.weight.ravel() > 0])
