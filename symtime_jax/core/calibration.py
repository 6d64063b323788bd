"""Making a model as sure as it is right, and measuring how far it is from that."""

from collections.abc import Sequence

import numpy as np

_BINS = 15


def tempered(pair: Sequence[float], temperature: float) -> tuple[float, float]:
    """Two probabilities with their log-odds divided by `temperature`. The likelier one stays the likelier."""
    first, second = (float(probability) ** (1 / temperature) for probability in pair)
    return first / (first + second), second / (first + second)


class Reliability:
    """The expected calibration error of a stream of answers, in bins of equal width (Guo et al. 2017)."""

    def __init__(self) -> None:
        self._count, self._overconfidence = 0, np.zeros(_BINS)

    def add(self, confidence: float, is_right: bool) -> None:
        self._count += 1
        self._overconfidence[min(int(confidence * _BINS), _BINS - 1)] += confidence - is_right

    @property
    def error(self) -> float | None:
        return float(np.abs(self._overconfidence).sum() / self._count) if self._count else None
