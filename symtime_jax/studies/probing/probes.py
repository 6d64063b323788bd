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
from symtime_jax.studies.probing.results import EVENTS, MAJORITY, SEEN, ProbedSystem, ProbeSettings, Score

if TYPE_CHECKING:
    from jaxtyping import Bool, Float, Int

logger = logging.getLogger(__name__)


UNSEEN_LABEL, SEEN_PAIR = "labels unseen in training", "test pairs that are also in training"

_MOST_JOBS = 8  # Each job holds a copy of its features in memory.

_Fit = tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]  # The arguments of `fit_and_predict`.


class Split(NamedTuple):
    """The training pairs or the test pairs of a `Task`.

    Attributes:
        pairs: The pairs of events.
        parts: For each pair, four indices into `Task.mentions`: its two events, and then their two sentences.
        labels: For each pair, an index into `Task.labels`.
    """

    pairs: tuple[EventPair, ...]
    parts: np.ndarray
    labels: np.ndarray

    def parts_for(self, features: str) -> np.ndarray:
        """Returns the columns of `parts` that a probe reads, for the `features` `events` or `events_and_sentences`."""
        return self.parts[:, :2] if features == EVENTS else self.parts


@dataclasses.dataclass(frozen=True)
class Task:
    """A training corpus and a test corpus as one classification task, with their distinct mentions and labels."""

    mentions: tuple[Mention, ...]
    labels: tuple[str, ...]
    train: Split
    test: Split

    @classmethod
    def of(cls, train: Corpus, test: Corpus, drop_vague: bool) -> "Task":
        """Returns the task of two corpora, or raises `InputError` if they leave nothing to learn or to test.

        With `drop_vague`, the pairs that are labelled VAGUE are left out of both.
        """
        # Dropped pairs keep their mentions, so that both settings find the same features in the cache.
        mentions = tuple(dict.fromkeys(part for pair in train.pairs + test.pairs for part in _parts(pair)))

        def kept(corpus: Corpus) -> tuple[EventPair, ...]:
            return tuple(pair for pair in corpus.pairs if not (drop_vague and pair.label == VAGUE))

        train_pairs, test_pairs = kept(train), kept(test)
        if len({pair.label for pair in train_pairs}) < 2:
            raise InputError(f"{train.name} leaves fewer than two labels to tell apart. Add pairs with another.")
        if not test_pairs:
            raise InputError(f"{test.name} has no pair that is not {VAGUE}. Keep those, or add others.")
        labels = tuple(sorted({pair.label for pair in train_pairs + test_pairs}))
        mention_numbers = {mention: number for number, mention in enumerate(mentions)}
        label_numbers = {label: number for number, label in enumerate(labels)}

        def split(pairs: tuple[EventPair, ...]) -> Split:
            parts = [[mention_numbers[part] for part in _parts(pair)] for pair in pairs]
            return Split(pairs, np.array(parts), np.array([label_numbers[pair.label] for pair in pairs]))

        return cls(mentions, labels, split(train_pairs), split(test_pairs))

    def seen_events(self) -> Int[np.ndarray, " test_pairs"]:
        """Returns, for each test pair, how many of its two events have a word that is an event in training too."""
        learnt = {_word(mention) for pair in self.train.pairs for mention in (pair.first, pair.second)}
        return np.array([(_word(pair.first) in learnt) + (_word(pair.second) in learnt) for pair in self.test.pairs])

    def problems(self) -> Iterator[Problem]:
        """Yields a problem for each test pair whose label is not in the training set, or whose two events are."""
        learnt = {pair.label for pair in self.train.pairs}
        shown = {(pair.first, pair.second) for pair in self.train.pairs}
        for first, second, label, place in self.test.pairs:
            if label not in learnt:
                yield Problem(UNSEEN_LABEL, place, f"{label[:40]!r} is not in the training set, and counts as wrong.")
            if (first, second) in shown:
                yield Problem(SEEN_PAIR, place, "the training set has the same two events. The pair is kept.")


def _word(mention: Mention) -> str:
    return " ".join(mention.sentence[mention.start : mention.stop]).casefold()


def _parts(pair: EventPair) -> Sequence[Mention]:
    return pair.first, pair.second, pair.first.whole_sentence(), pair.second.whole_sentence()


class Probed(NamedTuple):
    """A system's scores, and whether the probe of each of its layers got each test pair right."""

    system: ProbedSystem
    right: Bool[np.ndarray, "L test_pairs"]


class Prober:
    """Fits and scores the probes of one task. Predictions are kept in the folder `cache`, unless that is None."""

    def __init__(self, task: Task, settings: ProbeSettings, cache: Path | None) -> None:
        self._task, self._settings, self._cache = task, settings, cache
        first_sentences = task.test.parts[:, 2]
        self._bootstrap = Bootstrap(first_sentences, settings.seed)
        self._seen_events = task.seen_events()
        groups = passages(task.train.pairs)
        can_fold = len(set(groups)) >= settings.folds
        if not can_fold:
            logger.warning("No layer is chosen by cross-validation: the training set has fewer passages than folds.")
        self._folds = folds(groups, settings.folds) if settings.folds and can_fold else []

    def majority(self) -> Probed:
        """Scores the baseline that always answers with the training set's commonest label."""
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
        """Fits a probe to each layer, scores it on the test set, and chooses a layer. A tie goes to the earlier one.

        Args:
            name: What reports call the model or the file of vectors.
            kind: `encoder` or `static`.
            features: `events` or `events_and_sentences`.
            vectors: A vector for each of the task's mentions, at each layer.
            on_progress: Called with the number of probes that are fitted, and the number of all of them.
        """
        train, test = self._task.train, self._task.test
        parts, test_parts = train.parts_for(features), test.parts_for(features)
        layer_count = len(vectors)
        folds = self._folds if layer_count > 1 else []

        # The probes for the test set and those for cross-validation share one pool of threads.
        test_fits = [(layer, parts, train.labels, test_parts) for layer in vectors]
        fold_fits = [(layer, parts[fit], train.labels[fit], parts[held]) for layer in vectors for fit, held in folds]
        answers = self._run(test_fits + fold_fits, on_progress)

        predicted = np.array(answers[:layer_count])
        right = predicted == test.labels
        best_on_test = int(right.sum(axis=1).argmax()) + 1
        system = ProbedSystem(name, kind, features, tuple(map(self._score, predicted)), best_on_test)
        if folds:
            system = self._cross_validated(system, answers[layer_count:])
        if self._settings.control:
            shuffled = np.random.default_rng(self._settings.seed).permutation(train.labels)
            control = self._fit((vectors[system.chosen_layer - 1], parts, shuffled, test_parts))
            system = dataclasses.replace(system, shuffled_f1=float(np.mean(control == test.labels)))
        return Probed(system, right)

    def _cross_validated(self, system: ProbedSystem, fold_answers: Sequence[np.ndarray]) -> ProbedSystem:
        """Adds the scores from cross-validation. `fold_answers` has each fold of the first layer, then of the next."""
        labels = self._task.train.labels
        answers = iter(fold_answers)
        hits_by_layer, scores = [], []
        for score in system.scores:
            hits = sum(int(np.sum(next(answers) == labels[held])) for _, held in self._folds)
            hits_by_layer.append(hits)
            scores.append(dataclasses.replace(score, cross_validated_f1=hits / len(labels)))
        best_layer = int(np.argmax(hits_by_layer)) + 1
        return dataclasses.replace(system, scores=tuple(scores), best_by_cross_validation=best_layer)

    def _score(self, predicted: np.ndarray) -> Score:
        gold = self._task.test.labels
        by_label = per_label_f1(gold, predicted, self._task.labels)
        is_right = predicted == gold
        groups = {name: is_right[self._seen_events == count] for count, name in enumerate(SEEN)}
        by_seen = {name: float(group.mean()) for name, group in groups.items() if group.size}
        return Score(float(is_right.mean()), self._bootstrap.interval(is_right), by_label, by_seen_words=by_seen)

    def _run(self, fits: Sequence[_Fit], on_progress: Callable[[int, int], None]) -> list[np.ndarray]:
        """Returns the predictions of each fit, in order.

        Threads are enough, since the solver releases the interpreter's lock and in the primal draws no random number.
        """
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

    def _fit(self, fit: _Fit) -> np.ndarray:
        return cached(self._cache, [sklearn.__version__, *fit], lambda: fit_and_predict(*fit))


def fit_and_predict(
    vectors: Float[np.ndarray, "mentions D"],
    train: Int[np.ndarray, "pairs parts"],
    labels: Int[np.ndarray, " pairs"],
    test: Int[np.ndarray, "test_pairs parts"],
) -> Int[np.ndarray, " test_pairs"]:
    """Fits a probe to the training pairs, and returns the label that it predicts for each test pair.

    The probe is scikit-learn's primal linear SVM, with C = 1, on features scaled to [0, 1].

    Args:
        vectors: One layer's vector for each mention.
        train: For each training pair, the numbers of the mentions whose vectors, side by side, are its features.
        labels: The number of each training pair's label.
        test: For each test pair, the numbers of its mentions, as in `train`.
    """
    if len(np.unique(labels)) == 1:  # This can happen in a fold of a small corpus, and the SVM refuses it.
        return np.full(len(test), labels[0])
    train_parts, test_parts = [], []
    for train_mentions, test_mentions in zip(train.T, test.T, strict=True):
        train_part, test_part = _compact(vectors, train_mentions, test_mentions)
        train_parts.append(train_part)
        test_parts.append(test_part)
    svm = LinearSVC(C=1.0, dual=False).fit(sparse.hstack(train_parts, format="csr"), labels)
    return np.asarray(svm.predict(np.hstack(test_parts)))


def _compact(vectors: np.ndarray, train: np.ndarray, test: np.ndarray) -> tuple[sparse.csr_matrix, np.ndarray]:
    """Returns the scaled vectors of these training mentions and test mentions, rotated to be sparse.

    After the rotation, the k-th most frequent training vector has only k entries that are not zero. A rotation changes
    no dot product, so the SVM is the same one. Its solver skips zeros, and so runs faster.
    """
    distinct, places, counts = np.unique(train, return_inverse=True, return_counts=True)
    by_frequency = np.argsort(-counts, kind="stable")
    scaler = MinMaxScaler()
    scaled = scaler.fit_transform(vectors[distinct[by_frequency]].astype(np.float64))
    basis, triangle = np.linalg.qr(scaled.T)
    rows = np.argsort(by_frequency)[places]
    return sparse.csr_matrix(triangle.T)[rows], scaler.transform(vectors[test].astype(np.float64)) @ basis


def per_label_f1(gold: np.ndarray, predicted: np.ndarray, labels: Sequence[str]) -> dict[str, float]:
    """Returns the F1 of each label that occurs in `gold`, by name. Both arrays hold indices into `labels`."""
    present = np.unique(gold)
    scores = metrics.f1_score(gold, predicted, labels=present, average=None, zero_division=0.0)
    return {labels[number]: float(score) for number, score in zip(present, scores, strict=True)}


def mcnemar(first: np.ndarray, second: np.ndarray) -> float:
    """Returns McNemar's exact two-sided p-value for two systems, given whether each got each pair right."""
    disagreements = int(np.sum(first != second))
    if not disagreements:
        return 1.0
    only_first_is_right = int(np.sum(first & ~second))
    return float(stats.binomtest(only_first_is_right, disagreements).pvalue)


def folds(groups: Sequence[int], count: int) -> list[tuple[np.ndarray, np.ndarray]]:
    """Returns the rows to fit on and the rows to score for each of `count` folds.

    `groups` has the group of each row. No group is on both sides of a fold.
    """
    return list(model_selection.GroupKFold(count).split(np.zeros(len(groups)), groups=groups))
