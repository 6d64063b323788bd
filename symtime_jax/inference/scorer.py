"""The one interface to a model: a story and pairs of its events go in, and their distributions come out."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Protocol

import numpy as np

from symtime_jax.core.errors import ModelError
from symtime_jax.core.examples import Event
from symtime_jax.core.hypotheses import Comparison, Distributions
from symtime_jax.core.spec import ModelSpec


class Scorer(Protocol):
    """Nothing above this knows of prompts, logits or rules. `computed` counts the texts that the network has read."""

    spec: ModelSpec
    computed: int

    def score(self, stories: Mapping[str, Sequence[Comparison]]) -> dict[str, list[Distributions]]:
        """The distributions of each story's pairs. Several stories come at once, so that they can fill a batch."""

    def durations(self, events: Sequence[Event]) -> list[Sequence[float]]:
        """For each event, the probability that it lasts each unit."""

    def forget(self) -> None:
        """Drops whatever is remembered."""


def check_finite(scores: Iterable[np.ndarray], spec: ModelSpec) -> None:
    if not all(np.isfinite(part).all() for part in scores):
        raise ModelError(f"The model's scores are not numbers. Download {spec.base_model} again, or retrain.")


def softmax(logits: np.ndarray | Sequence[float]) -> np.ndarray:
    """Along the last axis. SciPy's would add a tenth of a second to every start."""
    weights = np.exp(np.subtract(logits, np.max(logits, axis=-1, keepdims=True)))
    return np.asarray(weights / weights.sum(axis=-1, keepdims=True))
