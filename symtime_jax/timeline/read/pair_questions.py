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


_WINDOW = 3  # Each told event is compared with this many events before it.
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
    """The model's answers so far. Events are numbered from 0.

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
        """Returns the log-odds that `first` starts before `second`, or 0 if the two were never compared."""
        return self.starts.get((first, second), -self.starts.get((second, first), 0.0))

    def start_order(self) -> list[int]:
        """The events from the earliest, in the order that fits the answers best."""
        beliefs = [Belief.of(start_of(a), start_of(b), odds) for (a, b), odds in self.starts.items()]
        beliefs += [Belief.of(end_of(a), start_of(b), odds) for (a, b), odds in self.ends.items()]
        ranks = rank_points(self.events, beliefs)
        return sorted(range(self.events), key=lambda event: ranks[start_of(event)])


class PairQuestions:
    """Asks a question model about pairs of events. The number of questions grows linearly with the story.

    Args:
        model: The model to ask.
        sentences: The story's sentences, from which each question gets its context.
        events: The told events in the order of telling, followed by the implicit ones.
    """

    def __init__(self, model: "SymTime", sentences: Sequence[str], events: Sequence[LocatedEvent]) -> None:
        from symtime_jax.inference.predictor import SymTime

        # The model is asked without its temperature, so that an end's probability can be divided by its start's.
        self._model = SymTime(model.scorer, model.estimates)
        self._temperature = model.temperature
        self._sentences = sentences
        self._events = events
        self._known = _Answers(len(events))
        self._told = range(sum(not event.implicit for event in events))

    def durations(self, numbers: Sequence[int]) -> dict[int, int]:
        """Maps each of these events to its likely duration, as an index into `UNITS`. Empty if the model has none."""
        if "duration" not in self._model.estimates:
            return {}
        answers = self._model.durations(Event(self._text(n), self._context(n, n)) for n in numbers)
        return dict(zip(numbers, map(typical_unit, answers), strict=True))

    def about_all(self) -> PairScores:
        """Asks enough about the starts and ends of all the events to order them, and returns the scores."""
        self._ask_starts([*self._pairs_in_window(), *self._implicit_pairs()])
        # An event that starts before the furthest one it was compared with is a flashback, and may reach further back.
        reaching = list(self._told)
        for reached, step in itertools.pairwise((_WINDOW, *_FURTHER_BACK)):
            reaching = [n for n in reaching if n > reached and self._known.start_log_odds(n, n - reached) > 0]
            self._ask_starts((max(0, n - step), n) for n in reaching)
        # Two flashbacks, or two implicit events, may have landed side by side without meeting.
        self._ask_starts(itertools.pairwise(self._known.start_order()))
        self._ask_ends(self._known.start_order())
        return self._scores()

    def about_implicit(self) -> PairScores:
        """Asks only how each implicit event lies to the events near it, and returns the scores."""
        pairs = self._implicit_pairs()
        self._ask_starts(pairs)
        earlier_first = [(a, b) if self._known.starts[a, b] > 0 else (b, a) for a, b in pairs]
        self._ask_whether_over(earlier_first)
        return self._scores()

    def _scores(self) -> PairScores:
        known = self._known
        both_ways: list[Pair] = []
        for first, second in (*known.starts, *known.ends):
            both_ways += [(first, second), (second, first)]
        pairs = list(dict.fromkeys(both_ways))
        return PairScores(
            np.array(pairs, int).reshape(-1, 2),
            expit(np.array([known.start_log_odds(*pair) for pair in pairs]) / self._temperature),
            expit(np.array([known.ends.get(pair, 0.0) for pair in pairs])),
            np.array([known.distances.get(frozenset(pair), 0) for pair in pairs], int),
        )

    def _pairs_in_window(self) -> list[Pair]:
        return [(earlier, later) for later in self._told for earlier in self._told[max(0, later - _WINDOW) : later]]

    def _implicit_pairs(self) -> list[Pair]:
        """Pairs each implicit event with those listed before it whose sentences are nearest to its own."""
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
        """Asks whether each event is over when the next starts and, while it is not, asks about ever later ones."""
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
        """Returns the two events' sentences, with as many of the nearest others as fit."""
        own = {self._events[event].sentence for event in (first, second)}
        chosen = set(own)
        room = _CONTEXT_CHARACTERS - sum(len(self._sentences[index]) for index in own)
        for away, index, side in itertools.product(range(1, _CONTEXT_REACH + 1), sorted(own), (-1, 1)):
            other = index + side * away
            is_next = 0 <= other < len(self._sentences) and other not in chosen and other - side in chosen
            if is_next and len(self._sentences[other]) <= room:
                chosen.add(other)
                room -= len(self._sentences[other])
        return " ".join(self._sentences[index] for index in sorted(chosen))
