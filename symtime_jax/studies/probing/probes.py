"""Two corpora as one classification task, and fitting and scoring its probes, several at once."""

from __future__ import annotations

import dataclasses
import logging
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import sklearn
import threadpoolctl
from scipy import sparse, stats
from sklearn import metrics, model_selection
from sklearn.preprocessing import MinMaxScaler
from sklearn.svm import LinearSVC

from symtime_jax.core.errors import InputError
from symtime_jax.core.metrics import Bootstrap
from symtime_jax.datasets.event_pairs import VAGUE, Corpus, EventPair, Mention, Problem, passages
from symtime_jax.io.files import cores
from symtime_jax.studies.probing.features import cached
from symtime_jax.studies.probing.results import EVENTS, MAJORITY, ProbedSystem, ProbeSettings, Score

if TYPE_CHECKING:
    from jaxtyping import Bool, Float, Int

logger = logging.getLogger(__name__)


UNSEEN_LABEL, SEEN_PAIR = "labels unseen in training", "test pairs that are also in training"

_MOST_JOBS = 8  # Each holds a copy of its features.

StartOrder = tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]  # The arguments of `fit_and_predict`.


class Split(NamedTuple):
    """For each pair: the numbers of its two events and their two sentences among the mentions, and of its label."""

    pairs: tuple[EventPair, ...]
    parts: np.ndarray
    labels: np.ndarray

    def parts_for(self, features: str) -> np.ndarray:
        return self.parts[:, :2] if features == EVENTS else self.parts


@dataclasses.dataclass(frozen=True)
class Task:
    mentions: tuple[Mention, ...]
    labels: tuple[str, ...]
    train: Split
    test: Split

    @classmethod
    def of(cls, train: Corpus, test: Corpus, drop_vague: bool) -> "Task":
        # Dropped pairs keep their mentions, so that both settings find the same features in the cache.
        mentions = tuple(dict.fromkeys(part for pair in train.pairs + test.pairs for part in _parts(pair)))
        kept = [tuple(p for p in each.pairs if not (drop_vague and p.label == VAGUE)) for each in (train, test)]
        if len({pair.label for pair in kept[0]}) < 2:
            raise InputError(f"{train.name} leaves fewer than two labels to tell apart. Add pairs with another.")
        if not kept[1]:
            raise InputError(f"{test.name} has no pair that is not {VAGUE}. Keep those, or add others.")
        labels = tuple(sorted({pair.label for pairs in kept for pair in pairs}))
        numbers = {value: number for values in (mentions, labels) for number, value in enumerate(values)}

        def split(pairs: tuple[EventPair, ...]) -> Split:
            parts = [[numbers[part] for part in _parts(pair)] for pair in pairs]
            return Split(pairs, np.array(parts), np.array([numbers[pair.label] for pair in pairs]))

        return cls(mentions, labels, split(kept[0]), split(kept[1]))

    def problems(self) -> Iterator[Problem]:
        """The test pairs that no probe can get right, and those that it has been shown."""
        learnt = {pair.label for pair in self.train.pairs}
        shown = {(pair.first, pair.second) for pair in self.train.pairs}
        for first, second, label, place in self.test.pairs:
            if label not in learnt:
                yield Problem(UNSEEN_LABEL, place, f"{label[:40]!r} is not in the training set, and counts as wrong.")
            if (first, second) in shown:
                yield Problem(SEEN_PAIR, place, "the training set has the same two events. The pair is kept.")


def _parts(pair: EventPair) -> Sequence[Mention]:
    return pair.first, pair.second, pair.first.whole_sentence(), pair.second.whole_sentence()


class Probed(NamedTuple):
    system: ProbedSystem
    right: Bool[np.ndarray, "L test_pairs"]


class Prober:
    def __init__(self, task: Task, settings: ProbeSettings, cache: Path | None) -> None:
        self._task, self._settings, self._cache = task, settings, cache
        first_sentences = task.test.parts[:, 2]
        self._bootstrap = Bootstrap(first_sentences, settings.seed)
        groups = passages(task.train.pairs)
        can_fold = len(set(groups)) >= settings.folds
        if not can_fold:
            logger.warning("No layer is chosen by cross-validation: the training set has fewer passages than folds.")
        self._folds = folds(groups, settings.folds) if settings.folds and can_fold else []

    def majority(self) -> Probed:
        predicted = np.full(len(self._task.test.pairs), np.bincount(self._task.train.labels).argmax())
        system = ProbedSystem(MAJORITY, MAJORITY, None, (self._score(predicted),))
        return Probed(system, (predicted == self._task.test.labels)[None])

    def probe(
        self,
        name: str,
        kind: str,
        features: str,
        vectors: Float[np.ndarray, "L mentions D"],
        on_progress: Callable[[int, int], None],
    ) -> Probed:
        """A tie between layers goes to the earlier one."""
        train, test = self._task.train, self._task.test
        parts, test_parts = train.parts_for(features), test.parts_for(features)
        folds = self._folds if len(vectors) > 1 else []
        fits = [(layer, parts, train.labels, test_parts) for layer in vectors]
        fits += [(layer, parts[fit], train.labels[fit], parts[held]) for layer in vectors for fit, held in folds]
        answers = self._run(fits, on_progress)
        predicted, held_out = np.array(answers[: len(vectors)]), iter(answers[len(vectors) :])
        right = predicted == test.labels
        system = ProbedSystem(
            name, kind, features, tuple(map(self._score, predicted)), int(right.sum(axis=1).argmax()) + 1
        )
        if folds:
            hits = [sum(np.sum(next(held_out) == train.labels[held]) for _, held in folds) for _ in vectors]
            scores = tuple(
                dataclasses.replace(score, cross_validated_f1=int(count) / len(parts))
                for score, count in zip(system.scores, hits, strict=True)
            )
            system = dataclasses.replace(system, scores=scores, best_by_cross_validation=int(np.argmax(hits)) + 1)
        if self._settings.control:
            shuffled = np.random.default_rng(self._settings.seed).permutation(train.labels)
            control = self._fit((vectors[system.chosen_layer - 1], parts, shuffled, test_parts))
            system = dataclasses.replace(system, shuffled_f1=float(np.mean(control == test.labels)))
        return Probed(system, right)

    def _score(self, predicted: np.ndarray) -> Score:
        gold = self._task.test.labels
        by_label = per_label_f1(gold, predicted, self._task.labels)
        return Score(float(np.mean(predicted == gold)), self._bootstrap.interval(predicted == gold), by_label)

    def _run(self, fits: Sequence[StartOrder], on_progress: Callable[[int, int], None]) -> list[np.ndarray]:
        """Threads will do: the solver lets go of the interpreter, and in the primal draws no random number."""
        answers = []
        pool = ThreadPoolExecutor(self._settings.jobs or min(cores(), _MOST_JOBS))
        with threadpoolctl.threadpool_limits(1, user_api="blas"):
            try:
                for answer in pool.map(self._fit, fits):
                    answers.append(answer)
                    on_progress(len(answers), len(fits))
            finally:
                pool.shutdown(cancel_futures=True)
        return answers

    def _fit(self, fit: StartOrder) -> np.ndarray:
        return cached(self._cache, [sklearn.__version__, *fit], lambda: fit_and_predict(*fit))


def fit_and_predict(
    vectors: Float[np.ndarray, "mentions D"],
    train: Int[np.ndarray, "pairs parts"],
    labels: Int[np.ndarray, " pairs"],
    test: Int[np.ndarray, "test_pairs parts"],
) -> Int[np.ndarray, " test_pairs"]:
    """scikit-learn's primal linear SVM, with C = 1, on features scaled to [0, 1].

    A pair's features are the vectors that its row names, side by side.
    """
    if len(np.unique(labels)) == 1:  # A fold of a small corpus.
        return np.full(len(test), labels[0])
    train_parts, test_parts = zip(
        *(_compact(vectors, *part) for part in zip(train.T, test.T, strict=True)), strict=True
    )
    svm = LinearSVC(C=1.0, dual=False).fit(sparse.hstack(train_parts, format="csr"), labels)
    return np.asarray(svm.predict(np.hstack(test_parts)))


def _compact(vectors: np.ndarray, train: np.ndarray, test: np.ndarray) -> tuple[sparse.csr_matrix, np.ndarray]:
    """One part's scaled features, rotated so that the k-th most frequent vector has only k that are not zero.

    A rotation changes no dot product, so the SVM is the same one. Its solver passes over zeros, and so runs faster.
    """
    distinct, places, counts = np.unique(train, return_inverse=True, return_counts=True)
    by_frequency = np.argsort(-counts, kind="stable")
    scaler = MinMaxScaler()
    basis, triangle = np.linalg.qr(scaler.fit_transform(vectors[distinct[by_frequency]].astype(np.float64)).T)
    rows = np.argsort(by_frequency)[places]
    return sparse.csr_matrix(triangle.T)[rows], scaler.transform(vectors[test].astype(np.float64)) @ basis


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
