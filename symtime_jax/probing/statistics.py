"""Scores, significance, and the folds of cross-validation."""

from collections.abc import Sequence

import numpy as np
from scipy import stats
from sklearn import metrics, model_selection


def per_label_f1(gold: np.ndarray, predicted: np.ndarray, labels: Sequence[str]) -> dict[str, float]:
    """F1 for each label that the test set has. Labels are numbered as in `labels`."""
    present = np.unique(gold)
    scores = metrics.f1_score(gold, predicted, labels=present, average=None, zero_division=0.0)
    return {labels[number]: float(score) for number, score in zip(present, scores, strict=True)}


def mcnemar(first: np.ndarray, second: np.ndarray) -> float:
    """The exact two-sided p-value, from which pairs each system got right."""
    disagreements = int(np.sum(first != second))
    return float(stats.binomtest(int(np.sum(first & ~second)), disagreements).pvalue) if disagreements else 1.0


def folds(groups: Sequence[int], count: int) -> list[tuple[np.ndarray, np.ndarray]]:
    """The rows to fit on and to score, for each fold. No group is on both sides."""
    return list(model_selection.GroupKFold(count).split(np.zeros(len(groups)), groups=groups))
