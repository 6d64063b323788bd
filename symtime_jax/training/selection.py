"""Scoring on dev, choosing the best step, and stopping early."""

import dataclasses
from collections.abc import Sequence

import jax
import numpy as np

from symtime_jax.core.batch import UNLABELLED, Inputs, Labels
from symtime_jax.nn.params import FlatParams
from symtime_jax.training.step import Stepper


@dataclasses.dataclass(frozen=True)
class Selection:
    """The best dev accuracy so far, and how many scorings since then fell below it."""

    best_step: int | None = None
    best_accuracy: float | None = None
    worse_in_a_row: int = 0

    def after(self, step: int, accuracy: float) -> "Selection":
        """A tie goes to the later step, which has seen more."""
        if self.best_accuracy is None or accuracy >= self.best_accuracy:
            return Selection(step, accuracy)
        return dataclasses.replace(self, worse_in_a_row=self.worse_in_a_row + 1)

    def should_stop(self, patience: int | None) -> bool:
        return patience is not None and self.worse_in_a_row >= patience


def score_dev(stepper: Stepper, params: FlatParams, batches: Sequence[tuple[Inputs, Labels]]) -> dict[str, float]:
    """The mean loss, and accuracy in percent on hypotheses or, where dev has none, on durations."""
    losses: list[float] = []
    relations: list[bool] = []
    durations: list[bool] = []
    for inputs, labels in batches:
        outputs, batch_losses = jax.device_get(stepper.evaluate(params, inputs, labels))
        losses.extend(batch_losses.relation + batch_losses.distance + batch_losses.duration)
        relations.extend(_hits(outputs.relation, labels.relation))
        durations.extend(_hits(outputs.evidence.duration, labels.duration))
    return {"accuracy": 100 * float(np.mean(relations or durations)), "loss": float(np.mean(losses))}


def _hits(scores: np.ndarray, labels: np.ndarray) -> np.ndarray:
    return (scores.argmax(axis=-1) == labels)[labels != UNLABELLED]
