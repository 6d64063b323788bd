"""The scorer that puts questions to T5, and joins the answers by the rule."""

import collections
import functools
import hashlib
import itertools
import threading
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from symtime_jax.core.examples import Event
from symtime_jax.core.hypotheses import Comparison, Distributions, Probabilities
from symtime_jax.core.spec import ModelSpec
from symtime_jax.core.units import UNITS
from symtime_jax.inference.scorer import QuestionRunner, RuleRunner, check_finite, softmax
from symtime_jax.nn.config import T5Config
from symtime_jax.nn.params import FlatParams
from symtime_jax.nn.values import DURATION_MODEL, ORDER_MODEL, AnswerLogits
from symtime_jax.tokens.questions import Question, QuestionEncoder, Questions

CAPACITY = 200_000  # Past this many, the questions least recently asked are forgotten.
RULE_BATCH = 512
SHORTCUTS = ("none", "mirror", "all")
# An answer about a start is sure if its calibrated log-odds are beyond SURE, and one about an end is a close call if
# they are within CLOSE. Both were chosen on the dev set of `implicit`.
SURE, CLOSE = 1.0, 0.375

_StoryPair = tuple[str, Comparison]


class _Computed(NamedTuple):
    """T5's answer to one question: the logits of the order and of the unit, and whether the story was shortened."""

    order: list[float]
    unit: list[float]
    truncated: bool

    @property
    def log_odds(self) -> float:
        """The log-odds of "before" against "after"."""
        return self.order[0] - self.order[1]

    def mirrored(self) -> "_Computed":
        """Returns the answer that this one implies for the same question with its events swapped."""
        return self._replace(order=self.order[::-1])

    def with_mirror(self, mirror: "_Computed") -> "_Computed":
        """Averages this answer with `mirror`, the answer to the same question with its events swapped."""
        order, unit = np.add(self.order, mirror.order[::-1]) / 2, np.add(self.unit, mirror.unit) / 2
        return _Computed(order.tolist(), unit.tolist(), self.truncated or mirror.truncated)


_UNREAD = _Computed([0.0] * 2, [0.0] * len(UNITS), False)  # Stands in for the answer to a question that is not asked.


class _PairAnswers(NamedTuple):
    """The answers to one pair's `Questions`."""

    order: _Computed
    duration: _Computed
    direct: _Computed

    @classmethod
    def to(cls, questions: Questions, answers: Mapping[Question, _Computed]) -> "_PairAnswers":
        return cls(*(answers[question] if question else _UNREAD for question in questions))


class QuestionScorer:
    """A `Scorer` that asks the questions that the rule needs of each pair. Each distinct one goes through T5 once.

    Args:
        encoder: Words and tokenises the questions.
        runners: The runner of each T5, by its name in the parameter tree.
        head_params: The rule's own parameters.
        capacity: How many answers to remember.
        both_ways: Ask about every two starts from either side and average, so that the answers agree with each other.
        shortcuts: What to leave out once the order of two starts is sure. `none` leaves out nothing. `mirror` does not
            ask from the other side. `all` also asks nothing more about an event that starts later. An end that turns
            out to be a close call gets the other side after all, since it rests on how likely the start is.
            Neither option has any effect in the one-pass form, where both sides and the duration are one question.
        temperature: The model's calibration, by which the thresholds `SURE` and `CLOSE` are scaled.
        rule: What applies the rule. By default JAX does.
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
        rule: RuleRunner | None = None,
    ) -> None:
        import cachetools  # The benchmarks run `T5Runner` on hosts that have little but JAX.

        self.spec, self.computed = encoder.spec, 0
        self._encoder, self._runners = encoder, runners
        self._both_ways, self._shortcuts = (True, "none") if self.spec.asks_once else (both_ways, shortcuts)
        self._sure_log_odds = SURE * temperature
        self._close_odds = np.exp(CLOSE * temperature)
        self._memory: cachetools.LRUCache[bytes, Sequence[_Computed]] = cachetools.LRUCache(capacity)
        self._lock = threading.Lock()  # For the memory alone, so that threads compute side by side.
        self._conclude = rule or _compiled_rule(runners[ORDER_MODEL].config, self.spec, head_params)

    def score(self, stories: Mapping[str, Sequence[Comparison]]) -> dict[str, list[Distributions]]:
        """Returns the distributions of each story's pairs, in the order in which they are given."""
        pairs = [(story, pair) for story, its_pairs in stories.items() for pair in its_pairs]
        found = self._distributions(pairs, self._shortcuts)
        if self._both_ways and self._shortcuts != "none":
            self._ask_close_calls_again(pairs, found)
        by_story: dict[str, list[Distributions]] = {story: [] for story in stories}
        for (story, _), distributions in zip(pairs, found, strict=True):
            by_story[story].append(distributions)
        return by_story

    def durations(self, events: Sequence[Event]) -> list[Sequence[float]]:
        """Returns, for each event, the probability that it lasts each unit."""
        questions = [self._encoder.duration_question(story, text, verb_index) for text, story, verb_index in events]
        answers = self._answers(questions)
        return [softmax(answers[question].unit).tolist() for question in questions]

    def shortens(self, event: Event) -> bool:
        """Returns whether the question about this event's duration has room for only a part of its story."""
        question = self._encoder.duration_question(event.story, event.text, event.verb_index)
        return self._encoder.encode(question).truncated

    def forget(self) -> None:
        """Drops the remembered answers."""
        with self._lock:
            self._memory.clear()

    def _ask_close_calls_again(self, pairs: Sequence[_StoryPair], found: list[Distributions]) -> None:
        """Replaces each entry of `found` whose end is a close call with one that is worked out without shortcuts."""
        close_calls = [index for index, each in enumerate(found) if self._is_close_call(each.end)]
        asked_again = self._distributions([pairs[index] for index in close_calls], "none")
        for index, again in zip(close_calls, asked_again, strict=True):
            # The first answer about the start is kept, so that it is the same whether or not the end is asked about.
            start = found[index].start
            assert start is not None
            found[index] = again.starting(start)

    def _is_close_call(self, end: Sequence[float] | None) -> bool:
        return end is not None and max(end) < self._close_odds * min(end)

    def _distributions(self, pairs: Sequence[_StoryPair], shortcuts: str) -> list[Distributions]:
        """Asks each pair's questions, less those that the shortcuts leave out, and applies the rule."""
        needed = [self._encoder.questions(story, pair) for story, pair in pairs]
        both_sides = [self._encoder.start_questions(story, pair) for story, pair in pairs]
        starts = [start for start, _ in both_sides]
        mirrored = both_sides if self._both_ways else []

        # Shortcuts depend on the order of the starts, so that is asked first.
        answers = {} if shortcuts == "none" else self._one_side(mirrored)
        if shortcuts == "all":
            if not self._both_ways:
                answers = self._answers(questions.order for questions in needed if questions.order)
            needed = [self._still_needed(each, start, answers) for each, start in zip(needed, starts, strict=True)]

        # All the other questions go through T5 together.
        wanted = itertools.chain(*needed, *mirrored)
        unanswered = [question for question in wanted if question and question not in answers]
        answers |= self._answers(unanswered)

        # Every mean is taken before any is stored, because one pair's mirror may be another pair's own question.
        means = {start: answers[start].with_mirror(answers[mirror]) for start, mirror in mirrored}
        answers |= means

        found = []
        concluded = self._concluded(pairs, needed, answers)
        for distributions, questions, start in zip(concluded, needed, starts, strict=True):
            if not questions.duration:
                distributions = distributions._replace(duration=None)
            if self._both_ways:
                distributions = distributions.starting(softmax(answers[start].order).tolist())
            found.append(distributions)
        return found

    def _one_side(self, both_sides: Sequence[tuple[Question, Question]]) -> dict[Question, _Computed]:
        """Asks one of each two mirrored questions. Where its answer is sure, that stands for the other's too.

        The one that is first in the alphabet is asked, so that it does not matter which way round a pair is given.
        """
        in_alphabetical_order = [sorted(sides) for sides in both_sides]
        asked = self._answers(first for first, _ in in_alphabetical_order)
        implied = {}
        for first, other in in_alphabetical_order:
            if abs(asked[first].log_odds) > self._sure_log_odds:
                implied[other] = asked[first].mirrored()
        return implied | asked

    def _still_needed(self, needed: Questions, start: Question, answers: Mapping[Question, _Computed]) -> Questions:
        """Drops the questions about A's end if A surely starts after B does, since it then ends after that too."""
        if start not in answers or answers[start].log_odds >= -self._sure_log_odds:
            return needed
        return Questions(order=start if needed.order == start else None)

    def _answers(self, questions: Iterable[Question]) -> dict[Question, _Computed]:
        """Returns each question's answer, for its events in the order in which they were meant."""
        distinct = dict.fromkeys(questions)
        passes = self._passes(question.as_asked for question in distinct)
        answers = {}
        for question in distinct:
            answer = passes[question.as_asked][question.answer]
            answers[question] = answer.mirrored() if question.is_turned else answer
        return answers

    def _passes(self, questions: Iterable[Question]) -> dict[Question, Sequence[_Computed]]:
        """Returns all the answers of each question: from memory if they are there, and otherwise from T5."""
        keys = {question: _memory_key(question) for question in dict.fromkeys(questions)}
        with self._lock:
            known = {question: self._memory[key] for question, key in keys.items() if key in self._memory}
        new = dict(self._compute([question for question in keys if question not in known]))
        with self._lock:
            self._memory.update((keys[question], answers) for question, answers in new.items())
            self.computed += len(new)
        return known | new

    def _compute(self, questions: Sequence[Question]) -> Iterator[tuple[Question, Sequence[_Computed]]]:
        """Puts each question to the T5 that answers its kind, and yields it with its answers."""
        by_model = collections.defaultdict(list)
        for question in questions:
            is_order = question.decoder_prefix == self._encoder.prompt.order_prefix
            by_model[ORDER_MODEL if is_order or self.spec.shared else DURATION_MODEL].append(question)
        for name, asked in by_model.items():
            encoded = list(map(self._encoder.encode, asked))
            logits = self._runners[name].answer(encoded)
            check_finite(logits, self.spec)
            rows = zip(logits.order.tolist(), logits.unit.tolist(), strict=True)
            for question, tokens in zip(asked, encoded, strict=True):
                its_rows = itertools.islice(rows, tokens.answers)
                yield question, [_Computed(order, unit, tokens.truncated) for order, unit in its_rows]

    def _concluded(
        self, pairs: Sequence[_StoryPair], asked: Sequence[Questions], answers: Mapping[Question, _Computed]
    ) -> Iterator[Distributions]:
        """Applies the rule to every pair, a batch at a time."""
        for first in range(0, len(pairs), RULE_BATCH):
            batch = slice(first, first + RULE_BATCH)
            with_end = [pair.with_end for _, pair in pairs[batch]]
            pair_answers = [_PairAnswers.to(questions, answers) for questions in asked[batch]]
            yield from self._under_the_rule(with_end, pair_answers)

    def _under_the_rule(self, with_end: list[bool], answers: list[_PairAnswers]) -> Iterator[Distributions]:
        """Applies the rule to one batch of pairs. `with_end` says of each whether its first event's end is wanted."""
        order = _padded_logits([pair.order for pair in answers])
        duration = _padded_logits([pair.duration for pair in answers])
        direct = _padded_logits([pair.direct for pair in answers])
        concluded = self._conclude(order, duration, direct, _padded(with_end, bool))
        columns = [np.asarray(column)[: len(answers)].tolist() for column in concluded]
        for row, pair_answers in enumerate(answers):
            said = Probabilities(*(column[row] for column in columns))
            truncated = any(answer.truncated for answer in pair_answers)
            yield Distributions.of(said, with_end[row], self.spec.is_symbolic, truncated)


def _compiled_rule(config: T5Config, spec: ModelSpec, head_params: FlatParams) -> RuleRunner:
    import jax  # Answering in eight bits brings a rule of its own, and never waits for JAX.

    from symtime_jax.nn.devices import set_up_compiler
    from symtime_jax.nn.network import conclusions

    set_up_compiler()
    return jax.jit(functools.partial(conclusions, config, spec, head_params))


def _memory_key(question: Question) -> bytes:
    """Returns a digest of the question, so that the memory holds no story."""
    return hashlib.blake2b(repr(question).encode(), digest_size=16).digest()


def _padded_logits(answers: Sequence[_Computed]) -> AnswerLogits:
    return AnswerLogits(_padded([answer.order for answer in answers]), _padded([answer.unit for answer in answers]))


def _padded(rows: Sequence[Any], dtype: type = np.float32) -> np.ndarray:
    """Repeats the rows until there are `RULE_BATCH` of them, so that the rule is compiled for one shape only."""
    array: np.ndarray = np.array(rows, dtype)
    return np.resize(array, (RULE_BATCH, *array.shape[1:]))
