"""A training and a test corpus as one classification task, in numbers."""

import dataclasses
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from symtime_jax.core.errors import InputError
from symtime_jax.core.event_pairs import VAGUE, Corpus, EventPair, Mention, Problem
from symtime_jax.probing.settings import EVENTS

UNSEEN_LABEL, SEEN_PAIR = "labels unseen in training", "test pairs that are also in training"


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
