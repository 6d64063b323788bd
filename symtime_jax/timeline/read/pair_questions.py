"""Choosing which pairs of events to ask a question model about, and asking them."""

import dataclasses
import itertools
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from scipy.special import expit

from symtime_jax.core.examples import Event
from symtime_jax.core.hypotheses import Hypothesis, Prediction
from symtime_jax.core.units import typical_unit
from symtime_jax.inference.point_order import Belief, end_of, log_odds, rank_points, start_of
from symtime_jax.timeline.event_graph import PairScores

if TYPE_CHECKING:
    from symtime_jax.inference.predictor import SymTime


_WINDOW = 3
# How many events away to ask next, for as long as a flashback reaches back or a long event goes on.
_FURTHER_BACK, _FURTHER_ON = (5, 8, 13, 21), (1, 2, 3, 5, 8, 13)
_IMPLICIT_PARTNERS = 12
_CONTEXT_CHARACTERS, _CONTEXT_REACH = 400, 4
_EVENT_CHARACTERS = 200


class LocatedEvent(NamedTuple):
    """An event, and the sentence that tells it or, if it is implicit, is most like it."""

    text: str
    sentence: int
    implicit: bool = False


Pair = tuple[int, int]


@dataclasses.dataclass
class _Answers:
    """What the model has said so far. Events are numbered from 0.

    Attributes:
        events: How many there are.
        starts: The log-odds that a pair's first event starts before its second.
        ends: The log-odds that the first ends before the second starts.
        distances: The unit of the time between two starts.
    """

    events: int
    starts: dict[Pair, float] = dataclasses.field(default_factory=dict)
    ends: dict[Pair, float] = dataclasses.field(default_factory=dict)
    distances: dict[frozenset[int], int] = dataclasses.field(default_factory=dict)

    def has_compared(self, first: int, second: int) -> bool:
        """Whether the two starts were compared, from either side."""
        return (first, second) in self.starts or (second, first) in self.starts

    def start_log_odds(self, first: int, second: int) -> float:
        """That `first` starts before `second`. It is 0 for two that were never compared."""
        return self.starts.get((first, second), -self.starts.get((second, first), 0.0))

    def start_order(self) -> list[int]:
        """The events from the earliest, in the order that fits the answers best."""
        beliefs = [Belief.of(start_of(a), start_of(b), odds) for (a, b), odds in self.starts.items()]
        beliefs += [Belief.of(end_of(a), start_of(b), odds) for (a, b), odds in self.ends.items()]
        ranks = rank_points(self.events, beliefs)
        return sorted(range(self.events), key=lambda event: ranks[start_of(event)])


class PairQuestions:
    """Puts questions to a model, in numbers that grow linearly with the story. Told events come first."""

    def __init__(self, model: "SymTime", sentences: Sequence[str], events: Sequence[LocatedEvent]) -> None:
        from symtime_jax.inference.predictor import SymTime

        # Untempered, so that an end's probability can be divided by its start's.
        self._model, self._temperature = SymTime(model.scorer, model.estimates), model.temperature
        self._sentences, self._events, self._known = sentences, events, _Answers(len(events))
        self._told = range(sum(not event.implicit for event in events))

    def durations(self, numbers: Sequence[int]) -> dict[int, int]:
        if "duration" not in self._model.estimates:
            return {}
        answers = self._model.durations(Event(self._text(n), self._context(n, n)) for n in numbers)
        return dict(zip(numbers, map(typical_unit, answers), strict=True))

    def about_all(self) -> PairScores:
        self._ask_starts([*self._pairs_in_window(), *self._implicit_pairs()])
        reaching = list(self._told)
        for reached, step in itertools.pairwise((_WINDOW, *_FURTHER_BACK)):
            reaching = [n for n in reaching if n > reached and self._known.start_log_odds(n, n - reached) > 0]
            self._ask_starts((max(0, n - step), n) for n in reaching)
        # Two flashbacks, or two implicit events, may have landed side by side without meeting.
        self._ask_starts(itertools.pairwise(self._known.start_order()))
        self._ask_ends(self._known.start_order())
        return self._scores()

    def about_implicit(self) -> PairScores:
        self._ask_starts(pairs := self._implicit_pairs())
        self._ask_whether_over([pair if self._known.starts[pair] > 0 else (pair[1], pair[0]) for pair in pairs])
        return self._scores()

    def _scores(self) -> PairScores:
        known = self._known
        pairs = list(dict.fromkeys(each for a, b in (*known.starts, *known.ends) for each in ((a, b), (b, a))))
        return PairScores(
            np.array(pairs, int).reshape(-1, 2),
            expit(np.array([known.start_log_odds(*pair) for pair in pairs]) / self._temperature),
            expit(np.array([known.ends.get(pair, 0.0) for pair in pairs])),
            np.array([known.distances.get(frozenset(pair), 0) for pair in pairs], int),
        )

    def _pairs_in_window(self) -> list[Pair]:
        return [(earlier, later) for later in self._told for earlier in self._told[max(0, later - _WINDOW) : later]]

    def _implicit_pairs(self) -> list[Pair]:
        pairs = []
        for number in range(len(self._told), len(self._events)):
            away = {n: abs(self._events[n].sentence - self._events[number].sentence) for n in range(number)}
            pairs += [(number, other) for other in sorted(away, key=away.__getitem__)[:_IMPLICIT_PARTNERS]]
        return pairs

    def _ask_starts(self, pairs: Iterable[Pair]) -> None:
        open_pairs = [pair for pair in pairs if not self._known.has_compared(*pair)]
        for pair, answer in self._answers(open_pairs, "starts").items():
            self._known.starts[pair] = log_odds(answer.probability)

    def _ask_ends(self, order: Sequence[int]) -> None:
        places: Sequence[int] = range(len(order) - 1)
        for step in _FURTHER_ON:
            pairs = {place: (order[place], order[min(place + step, len(order) - 1)]) for place in places}
            self._ask_whether_over([pair for pair in pairs.values() if pair not in self._known.ends])
            places = [place for place, pair in pairs.items() if self._known.ends[pair] <= 0]

    def _ask_whether_over(self, pairs: Sequence[Pair]) -> None:
        for pair, answer in self._answers(pairs, "ends").items():
            # The order of the starts is settled by now, so doubt about it must not make an event longer.
            self._known.ends[pair] = log_odds(answer.probability / (answer.starts_before or 1.0))

    def _answers(self, pairs: Sequence[Pair], comparator: str) -> Mapping[Pair, Prediction]:
        queries = (
            (self._context(a, b), Hypothesis(self._text(a), comparator, "before", self._text(b))) for a, b in pairs
        )
        answers = dict(zip(pairs, self._model.predict_stream(queries, model_only=True), strict=True))
        for pair, answer in answers.items():
            if answer.distance:
                self._known.distances.setdefault(frozenset(pair), typical_unit(answer.distance))
        return answers

    def _text(self, event: int) -> str:
        return self._events[event].text[:_EVENT_CHARACTERS]

    def _context(self, first: int, second: int) -> str:
        """The two events' sentences, and as many of the nearest others as fit."""
        own = {self._events[event].sentence for event in (first, second)}
        chosen, room = set(own), _CONTEXT_CHARACTERS - sum(len(self._sentences[index]) for index in own)
        for away, index, side in itertools.product(range(1, _CONTEXT_REACH + 1), sorted(own), (-1, 1)):
            other = index + side * away
            is_next = 0 <= other < len(self._sentences) and other not in chosen and other - side in chosen
            if is_next and len(self._sentences[other]) <= room:
                chosen.add(other)
                room -= len(self._sentences[other])
        return " ".join(self._sentences[index] for index in sorted(chosen))
