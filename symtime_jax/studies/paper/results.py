"""What was measured for one row and seed, as it is stored; and a row's mean over its seeds."""

import collections
import dataclasses
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np

from symtime_jax.core.errors import InputError, require
from symtime_jax.core.metrics import Bootstrap, Scores
from symtime_jax.io.files import read_stored, write_stored
from symtime_jax.studies.paper.catalogue import SETTINGS, SYSTEMS

FORMAT_VERSION = 2  # Version 1 does not count the ends apart.


@dataclasses.dataclass(frozen=True)
class Result:
    """One model on one test set.

    Attributes:
        system: A name in `catalogue.SYSTEMS`.
        setting: A name in `catalogue.SETTINGS`.
        size: What `--size` was.
        base_model: The model that this meant.
        seed: The seed of all its runs.
        changes: The other flags that made it differ from the default recipe.
        records: The digest of the records, if it had distant supervision.
        run: The name of its folder under `runs`.
        hardware: What its last run finished on.
        dev_accuracy: In percent, at the step that dev chose.
        scores: On the test set.
        right: How many answers were right in each story, or MATRES document, in the test set's order.
        asked: How many were asked there.
        right_ends, asked_ends: The same for the hypotheses about ends.
    """

    system: str
    setting: str
    size: str
    base_model: str
    seed: int
    changes: list[str]
    records: str | None
    run: str
    hardware: str
    dev_accuracy: float | None
    scores: Scores
    right: list[int]
    asked: list[int]
    right_ends: list[int] = dataclasses.field(default_factory=list)
    asked_ends: list[int] = dataclasses.field(default_factory=list)

    def __post_init__(self) -> None:
        is_known = self.setting in SETTINGS and self.system in SETTINGS[self.setting].systems
        require(is_known, f"there is no row {self.system!r} in {self.setting!r}")

    @property
    def row(self) -> tuple[Any, ...]:
        """What results share that differ in their seed alone. It sorts as the paper's tables do."""
        place = list(SETTINGS).index(self.setting), list(SYSTEMS).index(self.system)
        return *place, self.base_model, tuple(sorted(self.changes)), self.records or ""

    def write(self, path: Path) -> None:
        write_stored(path, dataclasses.asdict(self), FORMAT_VERSION, indent=None)

    @classmethod
    def read(cls, path: Path) -> "Result":
        return read_stored(path, cls, FORMAT_VERSION, "Delete it, and run its row again.", InputError)


@dataclasses.dataclass(frozen=True)
class RowResult:
    """The results that differ in their seed alone."""

    seeds: tuple[Result, ...]

    @property
    def first(self) -> Result:
        return self.seeds[0]

    def mean(self, score: str) -> float | None:
        values = [(vars(result) | vars(result.scores))[score] for result in self.seeds]
        return None if None in values else float(np.mean(values))

    def accuracy(self, less: "RowResult | None" = None) -> tuple[float, float, float]:
        """The mean over the seeds, in percent, and its 95% interval. With `less`, the difference story by story."""
        right, asked = self._right() - (less._right() if less else 0), np.array(self.first.asked)
        low, high = Bootstrap(np.arange(len(asked)), seed=0).interval(right, asked)
        return 100 * float(right.sum() / asked.sum()), 100 * low, 100 * high

    def of_ends(self) -> "RowResult | None":
        """The same row, as if only its ends had been asked."""
        if not all(any(result.asked_ends) for result in self.seeds):
            return None
        return RowResult(tuple(dataclasses.replace(r, right=r.right_ends, asked=r.asked_ends) for r in self.seeds))

    def _right(self) -> np.ndarray:
        return np.mean([result.right for result in self.seeds], axis=0)


def by_row(results: Iterable[Result]) -> list[RowResult]:
    """In the order of the paper's tables."""
    rows = collections.defaultdict(list)
    for result in sorted(results, key=lambda result: result.seed):
        rows[*result.row, tuple(result.asked)].append(result)
    return [RowResult(tuple(rows[key])) for key in sorted(rows)]
