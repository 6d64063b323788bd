"""A model's answer, with its reasons."""

import dataclasses
from typing import Any

from symtime_jax.core.hypothesis import Hypothesis

ENTAILMENT, CONTRADICTION = "entailment", "contradiction"


@dataclasses.dataclass(frozen=True)
class Prediction:
    """Whether a hypothesis holds in a story.

    Attributes:
        hypothesis: What was asked.
        holds: The answer. Of a hypothesis and its opposite, exactly one holds.
        probability: The probability that it holds.
        starts_before: The probability that A starts before B. None where the direct rule never asked.
        distance: Each unit's probability for the time between the two starts. None if the model never learnt it.
        duration: The same for how long A lasts. Only end hypotheses under a symbolic rule have it.
        truncated: Part of the story was left out to fit the model's window.
    """

    hypothesis: Hypothesis
    holds: bool
    probability: float
    starts_before: float | None
    distance: dict[str, float] | None
    duration: dict[str, float] | None
    truncated: bool

    @property
    def label(self) -> str:
        return ENTAILMENT if self.holds else CONTRADICTION

    def as_record(self) -> dict[str, Any]:
        """The fields that `symtime predict` adds to a row."""
        return {
            "label": self.label,
            "probability": self.probability,
            "starts_before": self.starts_before,
            "distance": self.distance,
            "duration": self.duration,
            "truncated": self.truncated,
        }
