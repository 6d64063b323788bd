"""A model's answer, with its reasons."""

import dataclasses
from collections.abc import Collection, Sequence
from typing import Any, Generic, NamedTuple, TypeVar

from symtime_jax.core.calibration import tempered
from symtime_jax.core.hypothesis import Hypothesis
from symtime_jax.core.units import UNITS

ENTAILMENT, CONTRADICTION = "entailment", "contradiction"

T = TypeVar("T")


class Probabilities(NamedTuple, Generic[T]):
    """What the network says: (before, after) under the rule and as asked, and each unit of the two spans."""

    relation: T
    order: T
    distance: T
    duration: T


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

    @classmethod
    def of(
        cls,
        hypothesis: Hypothesis,
        said: Probabilities[Sequence[float]],
        is_symbolic: bool,
        estimates: Collection[str],
        truncated: bool,
        temperature: float = 1.0,
    ) -> "Prediction":
        """Keeps of `said` only what the model was asked, and had labels for."""
        before, after = tempered(said.relation, temperature)
        by_rule = hypothesis.is_about_end and is_symbolic
        asked_start = by_rule or not hypothesis.is_about_end
        return cls(
            hypothesis,
            holds=(said.relation[0] > said.relation[1]) == hypothesis.says_before,
            probability=before if hypothesis.says_before else after,
            starts_before=tempered(said.order, temperature)[0] if asked_start else None,
            distance=by_unit(said.distance) if asked_start and "distance" in estimates else None,
            duration=by_unit(said.duration) if by_rule and "duration" in estimates else None,
            truncated=truncated,
        )

    @property
    def label(self) -> str:
        return ENTAILMENT if self.holds else CONTRADICTION

    @property
    def confidence(self) -> float:
        """The probability that the answer is right."""
        return self.probability if self.holds else 1 - self.probability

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


def by_unit(probabilities: Sequence[float]) -> dict[str, float]:
    return dict(zip(UNITS, probabilities, strict=True))
