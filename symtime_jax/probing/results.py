"""What a study found, and its `results.json`."""

import dataclasses
import json
from pathlib import Path
from typing import Any

from symtime_jax.core.errors import InputError, first_line
from symtime_jax.core.event_pairs import Place, Problem
from symtime_jax.core.files import write_text
from symtime_jax.probing.settings import ProbeSettings
from symtime_jax.weights.manifest import check_version

FORMAT_VERSION = 1
RESULTS = "results.json"
ENCODER, STATIC, MAJORITY = "encoder", "static", "majority"


@dataclasses.dataclass(frozen=True)
class Score:
    """One probe on the test set. Every pair has one label and gets one, so micro-F1 is the share that is right."""

    micro_f1: float
    interval: tuple[float, float]
    per_label_f1: dict[str, float]
    cross_validated_f1: float | None = None


@dataclasses.dataclass(frozen=True)
class System:
    """A model or a baseline, with one kind of features.

    Attributes:
        name: The model's or the file's.
        kind: `encoder`, `static` or `majority`.
        features: `events`, `events_and_sentences`, or None for the majority.
        scores: One for each layer, from the first. A baseline has just one.
        best_on_test: The layer with the best test score, counted from 1, as the paper chooses it.
        best_by_cross_validation: The layer that the training set alone chooses.
        shuffled_f1: The test score after training on shuffled labels, at the `chosen_layer`.
        unknown_share: The share of the text's tokens or words that the vocabulary lacks.
    """

    name: str
    kind: str
    features: str | None
    scores: tuple[Score, ...]
    best_on_test: int = 1
    best_by_cross_validation: int | None = None
    shuffled_f1: float | None = None
    unknown_share: float | None = None

    @property
    def title(self) -> str:
        return f"{self.name}, {self.features.replace('_', ' ')}" if self.features else self.name

    @property
    def chosen_layer(self) -> int:
        return self.best_by_cross_validation or self.best_on_test


@dataclasses.dataclass(frozen=True)
class Results:
    """`label_counts` has each label's training and test pairs. `mcnemar` has p-values in the order of `systems`."""

    name: str
    train: str
    test: str
    settings: ProbeSettings
    label_counts: dict[str, tuple[int, int]]
    systems: tuple[System, ...]
    mcnemar: dict[str, list[list[float]]]
    problems: tuple[Problem, ...]

    @property
    def majority(self) -> float:
        return next(system.scores[0].micro_f1 for system in self.systems if system.kind == MAJORITY)

    @property
    def micro_f1(self) -> dict[str, list[float]]:
        """The first model's scores by layer, for each kind of features."""
        first = self.systems[: len(self.settings.features)]
        return {str(system.features): [score.micro_f1 for score in system.scores] for system in first}

    def write(self, folder: Path) -> None:
        rows: dict[str, list[dict[str, Any]]] = {}
        for kind, place, detail in self.problems:
            rows.setdefault(kind, []).append({**place._asdict(), "detail": detail})
        fields = {"format_version": FORMAT_VERSION, "majority": self.majority, "micro_f1": self.micro_f1}
        fields |= dataclasses.asdict(self)
        fields["problems"] = {kind: {"count": len(alike), "rows": alike} for kind, alike in rows.items()}
        write_text(folder / RESULTS, json.dumps(fields, indent=1) + "\n")

    @classmethod
    def read(cls, folder: Path) -> "Results":
        path = folder if folder.is_file() else folder / RESULTS
        if not path.is_file():
            raise InputError(f"There is no {path}. Give a folder that `symtime probe` wrote.")
        try:
            fields = json.loads(path.read_bytes())
            check_version(folder, fields["format_version"], FORMAT_VERSION)
            return cls(
                **{name: fields[name] for name in ("name", "train", "test", "mcnemar")},
                settings=ProbeSettings(**fields["settings"]),
                label_counts={label: (train, test) for label, (train, test) in fields["label_counts"].items()},
                systems=tuple(map(_system, fields["systems"])),
                problems=tuple(
                    Problem(kind, Place(row["file"], row["line"]), row["detail"])
                    for kind, alike in fields["problems"].items()
                    for row in alike["rows"]
                ),
            )
        except (ValueError, KeyError, TypeError, AttributeError) as error:
            raise InputError(f"{path} is not a study's results ({first_line(error)}). Run the study again.") from error


def _system(fields: dict[str, Any]) -> System:
    scores = tuple(Score(**score | {"interval": tuple(score["interval"])}) for score in fields["scores"])
    return dataclasses.replace(System(**fields), scores=scores)
