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
    """Returns a reader's scores for every two events that it read in the same window.

    Args:
        read: The text as the reader has read it.
        words: For each event, the index of its main word in that text.
        temperature: Divides the log-odds of the order, to calibrate them.
    """
    pairs, estimates = read.compare(words)
    starts = estimates.order[:, 0].clip(1 - _NEARLY_SURE, _NEARLY_SURE)
    return PairScores(
        pairs=pairs,
        starts=expit(logit(starts) / temperature),
        # The rule's end holds only if the start does, so the quotient is the probability given the start.
        ends=estimates.relation[:, 0] / starts,
        distances=typical_units(estimates.distance),
    )
