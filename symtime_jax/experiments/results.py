"""What was measured for one row and seed, as it is stored; and a row's mean over its seeds."""

import collections
import dataclasses
import json
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from symtime_jax.core.bootstrap import Bootstrap
from symtime_jax.core.errors import InputError, first_line
from symtime_jax.core.files import write_text
from symtime_jax.core.metrics import Scores
from symtime_jax.experiments.catalogue import SETTINGS, SYSTEMS
from symtime_jax.weights.manifest import check_version

FORMAT_VERSION = 1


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

    def write(self, path: Path) -> None:
        write_text(path, json.dumps({"format_version": FORMAT_VERSION, **dataclasses.asdict(self)}) + "\n")

    @classmethod
    def read(cls, path: Path) -> "Result":
        try:
            fields = dict(json.loads(path.read_text(encoding="utf-8")))
            check_version(path, fields.pop("format_version"), FORMAT_VERSION)
            result = cls(scores=Scores(**fields.pop("scores")), **fields)
            if result.system not in SETTINGS[result.setting].systems:
                raise KeyError(result.system)
        except (ValueError, KeyError, TypeError) as error:
            raise InputError(f"{path} is damaged ({first_line(error)}). Delete it, and run its row again.") from error
        return result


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

    def _right(self) -> np.ndarray:
        return np.mean([result.right for result in self.seeds], axis=0)


def by_row(results: Iterable[Result]) -> list[RowResult]:
    """In the order of the paper's tables."""
    rows = collections.defaultdict(list)
    for result in sorted(results, key=lambda result: result.seed):
        place = list(SETTINGS).index(result.setting), list(SYSTEMS).index(result.system)
        recipe = result.base_model, tuple(sorted(result.changes)), result.records or ""
        rows[*place, *recipe, tuple(result.asked)].append(result)
    return [RowResult(tuple(rows[key])) for key in sorted(rows)]
