"""The scorer that puts questions to T5, and joins the answers by the rule."""

import collections
import hashlib
import itertools
import threading
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import jax
import numpy as np

from symtime_jax.core.examples import Event
from symtime_jax.core.hypotheses import Comparison, Distributions, Probabilities
from symtime_jax.core.units import UNITS
from symtime_jax.inference.scorer import check_finite, softmax
from symtime_jax.inference.t5_runner import QuestionRunner
from symtime_jax.nn.network import DURATION_MODEL, HEAD, ORDER_MODEL, AnswerLogits, SymTimeNetwork
from symtime_jax.nn.params import FlatParams
from symtime_jax.tokens.questions import Question, QuestionEncoder, Questions

CAPACITY = 200_000  # Past this many, the questions least recently asked are forgotten.
_RULE_BATCH = 512
SHORTCUTS = ("none", "mirror", "all")
# In calibrated log-odds, of a start and of an end. docs/performance.md has the dev set that they come from.
SURE, CLOSE = 1.0, 0.375

_StoryPair = tuple[str, Comparison]


class _Computed(NamedTuple):
    order: list[float]
    unit: list[float]
    truncated: bool

    @property
    def log_odds(self) -> float:
        return self.order[0] - self.order[1]

    def mirrored(self) -> "_Computed":
        return self._replace(order=self.order[::-1])

    def with_mirror(self, mirror: "_Computed") -> "_Computed":
        """The mean of an order question's logits and those of the same question with its events swapped."""
        order, unit = np.add(self.order, mirror.order[::-1]) / 2, np.add(self.unit, mirror.unit) / 2
        return _Computed(order.tolist(), unit.tolist(), self.truncated or mirror.truncated)


_UNREAD = _Computed([0.0] * 2, [0.0] * len(UNITS), False)  # In the place of a question that the rule does not need.


class QuestionScorer:
    """Asks the questions that the rule needs of each pair. Each distinct one goes through T5 once.

    With `both_ways` it asks about every two starts from either side, so that its answers agree with each other.
    With `shortcuts` it asks about the starts first, and leaves out what a sure answer makes needless: under `mirror`
    the other side, and under `all` also whatever else is asked about an event that starts later. An end that
    turns out to be a close call gets the other side after all, since it rests on how likely the start is.
    """

    def __init__(
        self,
        encoder: QuestionEncoder,
        runners: Mapping[str, QuestionRunner],
        head_params: FlatParams,
        capacity: int = CAPACITY,
        both_ways: bool = False,
        shortcuts: str = "none",
        temperature: float = 1.0,
    ) -> None:
        import cachetools  # The benchmarks run `T5Runner` on hosts that have little but JAX.

        self.spec, self.computed = encoder.spec, 0
        self._encoder, self._runners, self._both_ways, self._shortcuts = encoder, runners, both_ways, shortcuts
        self._sure, self._close = SURE * temperature, np.exp(CLOSE * temperature)
        self._memory: cachetools.LRUCache[bytes, _Computed] = cachetools.LRUCache(capacity)
        self._lock = threading.Lock()  # For the memory alone, so that threads compute side by side.
        network, variables = SymTimeNetwork(runners[ORDER_MODEL].config, self.spec), {"params": {HEAD: head_params}}
        self._conclude = jax.jit(lambda *answers: network.bind(variables).conclude(*answers).probabilities())

    def score(self, stories: Mapping[str, Sequence[Comparison]]) -> dict[str, list[Distributions]]:
        pairs = [(story, pair) for story, its_pairs in stories.items() for pair in its_pairs]
        found = list(self._distributions(pairs, self._shortcuts))
        if self._both_ways and self._shortcuts != "none":
            close = [n for n, (_, end, *_) in enumerate(found) if end and max(end) < self._close * min(end)]
            for n, again in zip(close, self._distributions([pairs[n] for n in close], "none"), strict=True):
                start = found[n].start
                assert start is not None
                found[n] = again.starting(start)  # The start stays what it is when asked alone.
        in_order = iter(found)
        return {story: list(itertools.islice(in_order, len(its_pairs))) for story, its_pairs in stories.items()}

    def durations(self, events: Sequence[Event]) -> list[Sequence[float]]:
        questions = [self._encoder.duration_question(story, text, verb_index) for text, story, verb_index in events]
        answers = self._answers(questions)
        return [softmax(answers[question].unit).tolist() for question in questions]

    def shortens(self, event: Event) -> bool:
        """Whether the question about this event's duration has only a part of its story."""
        question = self._encoder.duration_question(event.story, event.text, event.verb_index)
        return self._encoder.encode(question).truncated

    def forget(self) -> None:
        with self._lock:
            self._memory.clear()

    def _distributions(self, pairs: Sequence[_StoryPair], shortcuts: str) -> Iterator[Distributions]:
        asked = list(itertools.starmap(self._encoder.questions, pairs))
        starts = list(itertools.starmap(self._encoder.start_questions, pairs))
        mirrors = starts if self._both_ways else []
        answers = {} if shortcuts == "none" else self._one_side(mirrors)
        if shortcuts == "all":
            answers = answers or self._answers(each.order for each in asked if each.order)
            asked = [self._still_needed(each, forth, answers) for each, (forth, _) in zip(asked, starts, strict=True)]
        answers |= self._answers(q for q in itertools.chain(*asked, *mirrors) if q and q not in answers)
        answers |= {forth: answers[forth].with_mirror(answers[back]) for forth, back in mirrors}
        for each, questions, (forth, _) in zip(self._concluded(pairs, asked, answers), asked, starts, strict=True):
            found = each if questions.duration else each._replace(duration=None)
            yield found.starting(softmax(answers[forth].order).tolist()) if self._both_ways else found

    def _one_side(self, starts: Sequence[tuple[Question, Question]]) -> dict[Question, _Computed]:
        """Asks from the side that comes first in the alphabet. A sure answer stands for the other side's too."""
        sides = list(map(sorted, starts))
        found = self._answers(first for first, _ in sides)
        sure = ((first, other) for first, other in sides if abs(found[first].log_odds) > self._sure)
        return {other: found[first].mirrored() for first, other in sure} | found

    def _still_needed(self, asked: Questions, start: Question, answers: Mapping[Question, _Computed]) -> Questions:
        """What surely starts later ends later too, however long it lasts."""
        if start not in answers or answers[start].log_odds >= -self._sure:
            return asked
        return Questions(start if asked.order == start else None)

    def _answers(self, questions: Iterable[Question]) -> dict[Question, _Computed]:
        # Digests, so that no story is kept.
        keys = {q: hashlib.blake2b(repr(q).encode(), digest_size=16).digest() for q in dict.fromkeys(questions)}
        with self._lock:
            known = {question: self._memory[key] for question, key in keys.items() if key in self._memory}
        new = dict(self._compute([question for question in keys if question not in known]))
        with self._lock:
            self._memory.update((keys[question], answer) for question, answer in new.items())
            self.computed += len(new)
        return known | new

    def _compute(self, questions: Sequence[Question]) -> Iterator[tuple[Question, _Computed]]:
        by_model = collections.defaultdict(list)
        for question in questions:
            is_order = question.decoder_prefix == self._encoder.prompt.order_prefix
            by_model[ORDER_MODEL if is_order or self.spec.shared else DURATION_MODEL].append(question)
        for name, asked in by_model.items():
            encoded = list(map(self._encoder.encode, asked))
            logits = self._runners[name].answer(encoded)
            check_finite(logits, self.spec)
            truncated = (each.truncated for each in encoded)
            yield from zip(asked, map(_Computed, logits.order.tolist(), logits.unit.tolist(), truncated), strict=True)

    def _concluded(
        self, pairs: Sequence[_StoryPair], asked: Sequence[Questions], answers: Mapping[Question, _Computed]
    ) -> Iterator[Distributions]:
        for first in range(0, len(pairs), _RULE_BATCH):
            part = slice(first, first + _RULE_BATCH)
            filled = [[answers[question] if question else _UNREAD for question in each] for each in asked[part]]
            yield from self._under_the_rule([pair.with_end for _, pair in pairs[part]], filled)

    def _under_the_rule(self, with_end: list[bool], answers: list[list[_Computed]]) -> Iterator[Distributions]:
        def padded(rows: Iterable[Any], dtype: type = np.float32) -> np.ndarray:
            """To one shape, so that the rule is compiled once."""
            array: np.ndarray = np.array(list(rows), dtype)
            return np.resize(array, (_RULE_BATCH, *array.shape[1:]))

        by_question = zip(*answers, strict=True)
        logits = (AnswerLogits(padded(a.order for a in each), padded(a.unit for a in each)) for each in by_question)
        columns = (
            np.asarray(column)[: len(answers)].tolist() for column in self._conclude(*logits, padded(with_end, bool))
        )
        for has_end, each, *said in zip(with_end, answers, *columns, strict=True):
            truncated = any(answer.truncated for answer in each)
            yield Distributions.of(Probabilities(*said), has_end, self.spec.is_symbolic, truncated)
