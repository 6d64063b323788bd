"""Remembering answers, so that each distinct question goes through T5 once."""

import collections
import hashlib
import threading
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

import numpy as np

from symtime_jax.core.prompts import Question

CAPACITY = 200_000  # About 80 MB. Past it, the questions least recently asked are forgotten.


class Answer(NamedTuple):
    logits: np.ndarray
    truncated: bool


class AnswerMemory:
    def __init__(self, compute: Callable[[Sequence[Question]], Iterable[Answer]], capacity: int = CAPACITY) -> None:
        self.computed = 0
        self._compute, self._capacity = compute, capacity
        self._answers: collections.OrderedDict[bytes, Answer] = collections.OrderedDict()
        self._lock = threading.Lock()

    def answers(self, questions: Iterable[Question]) -> dict[Question, Answer]:
        # Digests, so that no story is kept.
        keys = {q: hashlib.blake2b(repr(q).encode(), digest_size=16).digest() for q in dict.fromkeys(questions)}
        with self._lock:
            new = [question for question, key in keys.items() if key not in self._answers]
            self._answers.update(zip((keys[question] for question in new), self._compute(new), strict=True))
            self.computed += len(new)
            found = {question: self._answers[key] for question, key in keys.items()}
            for key in keys.values():
                self._answers.move_to_end(key)
            while len(self._answers) > self._capacity:
                self._answers.popitem(last=False)
        return found

    def clear(self) -> None:
        with self._lock:
            self._answers.clear()
