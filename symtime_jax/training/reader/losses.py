"""The read-once model's loss, under either trainer."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from symtime_jax.core.labelled_documents import STATUSES
from symtime_jax.nn.network import Outputs
from symtime_jax.nn.values import Words
from symtime_jax.training.questions.losses import cross_entropy
from symtime_jax.training.reader.batches import WindowLabels

if TYPE_CHECKING:
    from jaxtyping import Array, Float


# The weights of one token's losses. For scale, the weights of a window's n pairs add up to the square root of n.
_STATUS_WEIGHT, _DURATION_WEIGHT = 0.4, 0.4


class ReaderLosses(NamedTuple):
    """Each kind of loss, as a weighted sum over the pairs or the tokens of each row."""

    relation: Float[Array, " B"]
    distance: Float[Array, " B"]
    duration: Float[Array, " B"]
    status: Float[Array, " B"]

    def by_row(self, unit_weight: float = 1.0) -> Float[Array, " B"]:
        """Returns each row's whole loss, with the distance and duration losses multiplied by `unit_weight`."""
        return self.relation + self.status + unit_weight * (self.distance + self.duration)

    def total(self, unit_weight: float = 1.0) -> Float[Array, ""]:
        """Returns the sum of `by_row` over the rows."""
        return self.by_row(unit_weight).sum()

    def mean(self, unit_weight: float = 1.0) -> Float[Array, ""]:
        """Returns the mean of `by_row` over the rows."""
        return self.by_row(unit_weight).mean()

    def sums(self) -> dict[str, Array]:
        """Returns the sum of each kind of loss, under the name that it is logged by."""
        return {f"{name}_loss": part.sum() for name, part in self._asdict().items()}


def reader_losses(outputs: tuple[Words, Outputs], labels: WindowLabels) -> ReaderLosses:
    """Returns each row's losses, given the network's outputs for its words and for its pairs.

    Where a token's label allows several statuses, only the sum of their probabilities counts.
    """
    words, pairs = outputs

    def of_pairs(logits: Array, label: Array) -> Array:
        return (cross_entropy(logits.reshape(*label.shape, -1), label) * labels.weight).sum(axis=-1)

    bits = labels.statuses[..., None]
    is_unknown = bits == 0
    has_bit = ((bits >> jnp.arange(len(STATUSES))) & 1) > 0
    is_allowed = is_unknown | has_bit
    status = -jax.nn.logsumexp(jax.nn.log_softmax(words.status), axis=-1, where=is_allowed)
    return ReaderLosses(
        relation=of_pairs(pairs.relation, labels.relation),
        distance=of_pairs(pairs.evidence.distance, labels.distance),
        duration=_DURATION_WEIGHT * cross_entropy(words.duration, labels.duration).sum(axis=-1),
        status=_STATUS_WEIGHT * status.sum(axis=-1),
    )


def margins(pairs: Outputs, labels: WindowLabels) -> np.ndarray:
    """Returns the log-odds that the model gave to each labelled pair's true answer. A right answer's is above 0."""
    log_before, log_after = np.asarray(pairs.relation).T
    for_before = log_before - log_after
    for_truth = np.where(labels.relation.ravel(), -for_before, for_before)
    is_pair = labels.weight.ravel() > 0
    return np.asarray(for_truth[is_pair])
