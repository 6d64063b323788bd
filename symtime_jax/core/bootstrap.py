"""Intervals for a share of answers that are right."""

import numpy as np

RESAMPLES = 2000


class Bootstrap:
    """Draws whole groups with replacement, since answers about one text are right or wrong together."""

    def __init__(self, groups: np.ndarray, seed: int) -> None:
        self._groups = np.unique(groups, return_inverse=True)[1]
        count = self._groups.max() + 1
        self._draws = np.random.default_rng(seed).multinomial(count, np.full(count, 1 / count), RESAMPLES).astype(float)

    def interval(self, right: np.ndarray, asked: np.ndarray | None = None) -> tuple[float, float]:
        """The middle 95% of the share that is right. A row stands for one answer, or for `asked` of them."""
        shares = (self._draws @ np.bincount(self._groups, right)) / (self._draws @ np.bincount(self._groups, asked))
        low, high = np.percentile(shares, [2.5, 97.5])
        return float(low), float(high)
