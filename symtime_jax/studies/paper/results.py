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
    """What one model scored on one test set.

    Attributes:
        system: A name in `catalogue.SYSTEMS`.
        setting: A name in `catalogue.SETTINGS`.
        size: The value of `--size`.
        base_model: The model that this size meant.
        seed: The seed of every run that went into the model.
        changes: The other flags that made the model differ from the default recipe.
        records: The digest of the records, if the model had distant supervision.
        run: The name of the model's folder under `runs`.
        hardware: What the model's last run finished on.
        dev_accuracy: The dev accuracy of the best step, in percent.
        scores: The scores on the test set.
        right: How many answers were right in each story, or MATRES document, in the test set's order.
        asked: How many hypotheses were asked about each story or document.
        right_ends: Like `right`, but counting only the hypotheses about ends.
        asked_ends: Like `asked`, but counting only the hypotheses about ends.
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
        """A key that is equal for results that differ only in their seed. It sorts as the paper's tables do."""
        setting_place = list(SETTINGS).index(self.setting)
        system_place = list(SYSTEMS).index(self.system)
        return setting_place, system_place, self.base_model, tuple(sorted(self.changes)), self.records or ""

    def write(self, path: Path) -> None:
        """Stores the result as a JSON file."""
        write_stored(path, dataclasses.asdict(self), FORMAT_VERSION, indent=None)

    @classmethod
    def read(cls, path: Path) -> "Result":
        """Reads a file that `write` stored, or raises `InputError` if it is damaged or from a later release."""
        return read_stored(path, cls, FORMAT_VERSION, "Delete it, and run its row again.", InputError)


@dataclasses.dataclass(frozen=True)
class RowResult:
    """One row of a report: the results that differ only in their seed."""

    seeds: tuple[Result, ...]

    @property
    def first(self) -> Result:
        """The first seed's result, from which to read what all the seeds share."""
        return self.seeds[0]

    def mean(self, score: str) -> float | None:
        """Returns the mean over the seeds of a field of `Result` or of its `Scores`, or None if a seed lacks it."""
        values = [(vars(result) | vars(result.scores))[score] for result in self.seeds]
        return None if None in values else float(np.mean(values))

    def accuracy(self, less: "RowResult | None" = None) -> tuple[float, float, float]:
        """Returns the mean accuracy over the seeds and the two ends of its 95% interval, all in percent.

        With `less`, it returns this row's gain over that one, with an interval from comparing them story by story.
        """
        right = self._right()
        if less:
            right = right - less._right()
        asked = np.array(self.first.asked)
        low, high = Bootstrap(np.arange(len(asked)), seed=0).interval(right, asked)
        return 100 * float(right.sum() / asked.sum()), 100 * low, 100 * high

    def of_ends(self) -> "RowResult | None":
        """Returns the row with only the hypotheses about ends in its `accuracy`, or None if it has none."""
        if not all(any(result.asked_ends) for result in self.seeds):
            return None
        return RowResult(tuple(dataclasses.replace(r, right=r.right_ends, asked=r.asked_ends) for r in self.seeds))

    def _right(self) -> np.ndarray:
        return np.mean([result.right for result in self.seeds], axis=0)


def by_row(results: Iterable[Result]) -> list[RowResult]:
    """Groups results that differ only in their seed, and returns the groups in the order of the paper's tables."""
    rows = collections.defaultdict(list)
    for result in sorted(results, key=lambda result: result.seed):
        rows[*result.row, tuple(result.asked)].append(result)
    return [RowResult(tuple(rows[key])) for key in sorted(rows)]
