"""What a study was asked, what it found, and its `results.json`."""

import dataclasses
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from symtime_jax.core.errors import InputError, check_dtype, check_types, require
from symtime_jax.core.examples import DEFAULT_ENCODER
from symtime_jax.datasets.event_pairs import Problem
from symtime_jax.io.files import read_stored, write_stored

EVENTS, EVENTS_AND_SENTENCES = FEATURES = "events", "events_and_sentences"

FORMAT_VERSION = 2  # Version 1 does not split its scores by the words that were seen in training.
RESULTS = "results.json"
ENCODER, STATIC, MAJORITY = "encoder", "static", "majority"
SEEN = ("neither", "one", "both")  # Which of a test pair's events have a word that is an event in training too.


@dataclasses.dataclass(frozen=True)
class ProbeSettings:
    """What to probe, and how.

    Attributes:
        models: The encoders to probe. Each is a RoBERTa, XLM-R or T5 by name or folder, a run of `symtime train`, or
            a SymTime model.
        vectors: Files of static word vectors. Each is probed too, as a baseline.
        features: What a probe reads. With `events` it reads the vectors of the two events, and with
            `events_and_sentences` the vectors of their sentences too. Each choice in the list is probed separately.
        drop_vague: Whether to leave out the pairs that are labelled VAGUE, in training and in testing.
        folds: The number of folds in the cross-validation that chooses a layer. At 0, the test set chooses it.
        control: Whether to fit a probe to shuffled labels too, at the chosen layer, to show what chance scores.
        seed: The seed of that shuffle, and of the bootstrap that gives the intervals.
        dtype: The type of the encoders' matrix products: `float32` or `bfloat16`.
        jobs: How many probes are fitted at once. With None it is one for each core, up to 8.
        cache: Whether to keep features and predictions on disk, so that a later study can reuse them.
    """

    models: Sequence[str] = (DEFAULT_ENCODER,)
    vectors: Sequence[str] = ()
    features: Sequence[str] = FEATURES
    drop_vague: bool = False
    folds: int = 3
    control: bool = True
    seed: int = 0
    dtype: str = "float32"
    jobs: int | None = None
    cache: bool = True

    def __post_init__(self) -> None:
        check_types(self)
        check_dtype(self.dtype)
        for name in ("models", "vectors", "features"):
            values = getattr(self, name)
            require(isinstance(values, list | tuple), f"{name} is {values!r}. Give a list.")
            object.__setattr__(self, name, tuple(dict.fromkeys(map(str, values))))
        require(bool(self.models), "There is no model to probe. Name one.")
        require(
            bool(self.features) and set(self.features) <= set(FEATURES),
            f"The features are {', '.join(self.features) or 'none'}. Use {' or '.join(FEATURES)}, or both.",
        )
        require(self.folds == 0 or self.folds > 1, f"folds is {self.folds}. Use 2 or more, or 0 for none.")
        require(self.seed >= 0, f"seed is {self.seed}. Use 0 or more.")
        require(self.jobs is None or self.jobs > 0, f"jobs is {self.jobs}. Use 1 or more.")


@dataclasses.dataclass(frozen=True)
class Score:
    """How one probe did.

    Attributes:
        micro_f1: The score on the test set. Every pair has one label and gets one, so it is the share that is right.
        interval: The 95% interval of that score.
        per_label_f1: The F1 of each label that the test set has.
        cross_validated_f1: The micro-F1 in cross-validation on the training set, if that was done.
        by_seen_words: The micro-F1 of the test pairs in each group of `SEEN` that has any.
    """

    micro_f1: float
    interval: tuple[float, float]
    per_label_f1: dict[str, float]
    cross_validated_f1: float | None = None
    by_seen_words: dict[str, float] = dataclasses.field(default_factory=dict)


@dataclasses.dataclass(frozen=True)
class ProbedSystem:
    """A model or a baseline, with one kind of features.

    Attributes:
        name: The name of the model, or of the file of vectors.
        kind: `encoder`, `static` or `majority`.
        features: `events`, `events_and_sentences`, or None for the majority.
        scores: A score for each layer, from the first. A baseline has just one.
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
        """What tables call the system: its name and its kind of features."""
        return f"{self.name}, {self.features.replace('_', ' ')}" if self.features else self.name

    @property
    def chosen_layer(self) -> int:
        """The layer that cross-validation chose, counted from 1. Without that, it is the best on the test set."""
        return self.best_by_cross_validation or self.best_on_test


@dataclasses.dataclass(frozen=True)
class Results:
    """Everything that one study found.

    Attributes:
        name: What reports call the study.
        train: The name of the training corpus.
        test: The name of the test corpus.
        settings: What was probed, and how.
        label_counts: For each label, how many training pairs and how many test pairs have it.
        systems: The scores of every model and baseline.
        mcnemar: Under `last_layer` and `best_layer`, McNemar's p-value for every two of `systems`, in their order.
        problems: What the user should know about single rows of the corpora.
        seen_counts: How many test pairs are in each group of `SEEN`.
    """

    name: str
    train: str
    test: str
    settings: ProbeSettings
    label_counts: dict[str, tuple[int, int]]
    systems: tuple[ProbedSystem, ...]
    mcnemar: dict[str, list[list[float]]]
    problems: tuple[Problem, ...]
    seen_counts: dict[str, int] = dataclasses.field(default_factory=dict)

    @property
    def majority(self) -> float:
        """The test score of always answering with the training set's commonest label."""
        return next(system.scores[0].micro_f1 for system in self.systems if system.kind == MAJORITY)

    @property
    def micro_f1(self) -> dict[str, list[float]]:
        """The first model's scores by layer, for each kind of features."""
        first = self.systems[: len(self.settings.features)]
        return {str(system.features): [score.micro_f1 for score in system.scores] for system in first}

    def write(self, folder: Path) -> None:
        """Stores the results as `results.json` in `folder`, with the problems grouped by their kind."""
        rows: dict[str, list[dict[str, Any]]] = {}
        for kind, place, detail in self.problems:
            rows.setdefault(kind, []).append({**place._asdict(), "detail": detail})
        fields = {"majority": self.majority, "micro_f1": self.micro_f1} | dataclasses.asdict(self)
        fields["problems"] = {kind: {"count": len(alike), "rows": alike} for kind, alike in rows.items()}
        write_stored(folder / RESULTS, fields, FORMAT_VERSION, indent=1)

    @classmethod
    def read(cls, folder: Path) -> "Results":
        """Reads the results that `write` stored, given their folder or the file itself."""
        path = folder if folder.is_file() else folder / RESULTS
        if not path.is_file():
            raise InputError(f"There is no {path}. Give a folder that `symtime probe` wrote.")
        return read_stored(path, cls, FORMAT_VERSION, "Run the study again.", InputError, _with_problems_listed)


def _with_problems_listed(fields: dict[str, Any]) -> dict[str, Any]:
    """Returns the stored fields with the problems in one list, and no longer grouped by their kind."""
    problems = []
    for kind, alike in fields.get("problems", {}).items():
        for row in alike["rows"]:
            place = row["file"], row["line"]
            problems.append((kind, place, row["detail"]))
    return fields | {"problems": problems}
