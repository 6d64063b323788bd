"""How well estimated durations or distances match labelled ones, beside always giving one answer."""

import dataclasses
from collections.abc import Mapping, Sequence

import numpy as np

from symtime_jax.core.units import UNITS, typical_unit


@dataclasses.dataclass(frozen=True)
class DurationScores:
    """Shares are in percent.

    Attributes:
        exact: The share of events whose median unit is the label.
        within_one: The share where it is the label or next to it.
        spearman: The rank correlation of the expected unit with the label. None if either never varies.
        constant_exact: `exact` for the one answer that does best on these very events.
        constant_within_one: The same for `within_one`, perhaps with another answer.
        events: How many were scored.
    """

    exact: float
    within_one: float
    spearman: float | None
    constant_exact: float
    constant_within_one: float
    events: int


def score_durations(estimates: Sequence[Mapping[str, float]], labels: Sequence[int]) -> DurationScores:
    from scipy import stats  # It takes half a second to import, which `--help` should not wait for.

    probabilities, gold = np.array([[each[unit] for unit in UNITS] for each in estimates]), np.array(labels)
    units = np.arange(len(UNITS))
    expected, answers = probabilities @ units, np.array(list(map(typical_unit, estimates)))
    misses, constant_misses = np.abs(answers - gold), np.abs(units[:, None] - gold)
    return DurationScores(
        exact=100 * float(np.mean(misses == 0)),
        within_one=100 * float(np.mean(misses <= 1)),
        spearman=float(stats.spearmanr(expected, gold).statistic) if np.ptp(expected) and np.ptp(gold) else None,
        constant_exact=100 * float(np.mean(constant_misses == 0, axis=-1).max()),
        constant_within_one=100 * float(np.mean(constant_misses <= 1, axis=-1).max()),
        events=len(gold),
    )
