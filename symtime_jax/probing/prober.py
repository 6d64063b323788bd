"""Fitting and scoring the probes of one task, several at once."""

from __future__ import annotations

import dataclasses
import logging
import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import sklearn
import threadpoolctl

from symtime_jax.core.bootstrap import Bootstrap
from symtime_jax.core.event_pairs import passages
from symtime_jax.probing import statistics
from symtime_jax.probing.cache import cached
from symtime_jax.probing.results import MAJORITY, Score, System
from symtime_jax.probing.settings import ProbeSettings
from symtime_jax.probing.svm import fit_and_predict
from symtime_jax.probing.task import Task

if TYPE_CHECKING:
    from jaxtyping import Bool, Float

logger = logging.getLogger(__name__)

_MOST_JOBS = 8  # Each holds a copy of its features.

Fit = tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]  # The arguments of `fit_and_predict`.


class Probed(NamedTuple):
    system: System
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
        self._folds = statistics.folds(groups, settings.folds) if settings.folds and can_fold else []

    def majority(self) -> Probed:
        predicted = np.full(len(self._task.test.pairs), np.bincount(self._task.train.labels).argmax())
        system = System(MAJORITY, MAJORITY, None, (self._score(predicted),))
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
        system = System(name, kind, features, tuple(map(self._score, predicted)), int(right.sum(axis=1).argmax()) + 1)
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
        by_label = statistics.per_label_f1(gold, predicted, self._task.labels)
        return Score(float(np.mean(predicted == gold)), self._bootstrap.interval(predicted == gold), by_label)

    def _run(self, fits: Sequence[Fit], on_progress: Callable[[int, int], None]) -> list[np.ndarray]:
        """Threads will do: the solver lets go of the interpreter, and in the primal draws no random number."""
        answers = []
        pool = ThreadPoolExecutor(self._settings.jobs or min(os.cpu_count() or 1, _MOST_JOBS))
        with threadpoolctl.threadpool_limits(1, user_api="blas"):
            try:
                for answer in pool.map(self._fit, fits):
                    answers.append(answer)
                    on_progress(len(answers), len(fits))
            finally:
                pool.shutdown(cancel_futures=True)
        return answers

    def _fit(self, fit: Fit) -> np.ndarray:
        return cached(self._cache, [sklearn.__version__, *fit], lambda: fit_and_predict(*fit))
