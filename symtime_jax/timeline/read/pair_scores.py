"""A read-once model's scores for the pairs of a document's events."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from scipy.special import expit, logit

from symtime_jax.core.units import typical_units
from symtime_jax.timeline.event_graph import PairScores

if TYPE_CHECKING:
    from symtime_jax.inference.reader import ReadText

_NEARLY_SURE = 1 - 1e-6


def read_pair_scores(read: "ReadText", words: Sequence[int], temperature: float) -> PairScores:
    """For the events at these words."""
    pairs, statement = read.compare(words)
    starts = statement.order[:, 0].clip(1 - _NEARLY_SURE, _NEARLY_SURE)
    # The rule's end holds only if the start does, so the quotient is the probability given the start.
    return PairScores(
        pairs, expit(logit(starts) / temperature), statement.relation[:, 0] / starts, typical_units(statement.distance)
    )
