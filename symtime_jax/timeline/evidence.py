"""What a story states and a model guesses of its events, and the one set of intervals that fits it best."""

import collections
import dataclasses
import itertools
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from scipy.special import expit
from spacy.tokens import Token

from symtime_jax.model import ordering
from symtime_jax.model.ordering import Belief, end_of, start_of
from symtime_jax.text import grammar
from symtime_jax.text.conjunctions import find_pairs
from symtime_jax.text.durations import find_durations
from symtime_jax.text.grammar import children
from symtime_jax.text.moments import Moment, hours_between, place, shift_in_hours
from symtime_jax.text.narrative import Reading, goes_on
from symtime_jax.text.times import find_time_phrases

Pair = tuple[int, int]

_MARGIN = 0.3  # On the axis, where the shortest bar has a length of 1.
_LENGTH_OF_A_UNIT = 0.7

_DATED_PARTNERS = 4
_MOVING_ON = ("then", "later", "afterwards", "afterward")


@dataclasses.dataclass
class StoryEvidence:
    """Events are numbered from 0. What the text states has infinite log-odds.

    Attributes:
        events: How many there are.
        starts: The log-odds that a pair's first event starts before its second.
        ends: The log-odds that the first ends before the second starts.
        durations: The unit in which an event lasts.
        distances: The unit of the time between two starts.
    """

    events: int
    starts: dict[Pair, float] = dataclasses.field(default_factory=dict)
    ends: dict[Pair, float] = dataclasses.field(default_factory=dict)
    durations: dict[int, int] = dataclasses.field(default_factory=dict)
    distances: dict[frozenset[int], int] = dataclasses.field(default_factory=dict)

    def has_compared(self, first: int, second: int) -> bool:
        return (first, second) in self.starts or (second, first) in self.starts

    def start_log_odds(self, first: int, second: int) -> float:
        """That `first` starts before `second`. It is 0 for two that were never compared."""
        return self.starts.get((first, second), -self.starts.get((second, first), 0.0))

    def start_order(self) -> list[int]:
        return _by_start(ordering.rank_points(self.events, self._beliefs()))

    def intervals(self) -> list[tuple[float, float]]:
        """Each event's start and end. Order comes first, and then each unit is given its room."""
        beliefs = self._beliefs()
        ranks = ordering.rank_points(self.events, beliefs)
        gaps = {belief[:2]: _MARGIN for belief in beliefs if ranks[belief.earlier] < ranks[belief.later]}
        for first, second in itertools.pairwise(_by_start(ranks)):
            gaps[start_of(first), start_of(second)] = _length(self.distances.get(frozenset((first, second)), 0)) / 2
        for event in range(self.events):
            gaps[start_of(event), end_of(event)] = _length(self.durations.get(event, 0))
        points = ordering.space_points(self.events, gaps)
        return list(zip(points[::2], points[1::2], strict=True))

    def confidences(self, order: Sequence[int]) -> dict[int, float]:
        """For each event in `order`, the probability of the less certain of its two orderings with its neighbours."""
        links = [1.0, *(float(expit(self.start_log_odds(*pair))) for pair in itertools.pairwise(order)), 1.0]
        return dict(zip(order, map(min, itertools.pairwise(links)), strict=False))

    def _beliefs(self) -> list[Belief]:
        starts = [Belief.of(start_of(a), start_of(b), odds) for (a, b), odds in self.starts.items()]
        return starts + [Belief.of(end_of(a), start_of(b), odds) for (a, b), odds in self.ends.items()]


def _by_start(ranks: Sequence[int]) -> list[int]:
    return sorted(range(len(ranks) // 2), key=lambda event: ranks[start_of(event)])


def _length(unit: int) -> float:
    return 1 + _LENGTH_OF_A_UNIT * unit


class Stated(NamedTuple):
    """`first` starts before `second`, by `hours` if known. `is_over` says whether it has ended by then, if known."""

    first: int
    second: int
    hours: float | None = None
    is_over: bool | None = None


def stated_orders(reading: Reading) -> list[Stated]:
    """At most one for each pair of events. A conjunction wins over a date, and that over a tense or a "then"."""
    by_pair: dict[frozenset[int], Stated] = {}
    for stated in (*_conjunctions(reading), *_times(reading)):
        by_pair.setdefault(frozenset(stated[:2]), stated)
    placed_later = {stated.second for stated in by_pair.values()}
    for stated in (*_looks_back(reading, placed_later), *_moves_on(reading)):
        by_pair.setdefault(frozenset(stated[:2]), stated)
    return [stated for pair, stated in by_pair.items() if len(pair) == 2]


def stated_hours(reading: Reading) -> dict[int, float]:
    """How long events last, by their numbers."""
    hours, parses = {}, dict(enumerate(reading.parses))
    for candidate in find_durations(reading.sentences):
        event = reading.event_at(candidate.index, candidate.match.start())
        if event is not None and not reading.events[event].is_saying:
            for fields in candidate.confirm(parses):
                hours[event] = fields["hours"]
    return hours


def _conjunctions(reading: Reading) -> Iterator[Stated]:
    numbers = {(event.sentence, event.verb.i): number for number, event in enumerate(reading.events)}
    for index, sentence in enumerate(reading.parses):
        for pair in find_pairs(sentence):
            main, inner = numbers.get((index, pair.verb.i)), numbers.get((index, pair.second_verb.i))
            if main is not None and inner is not None:
                first, second = (main, inner) if pair.cue.lower_ == "before" else (inner, main)
                yield Stated(first, second, is_over=_is_completed(reading.events[first].verb) or None)
    for (index, _), number in numbers.items():
        verb = reading.events[number].verb
        is_background = any(mark.lower_ == "while" for mark in children(verb, "mark"))
        if is_background and (main := numbers.get((index, verb.head.i))) is not None:
            yield Stated(number, main, is_over=False)


def _times(reading: Reading) -> Iterator[Stated]:
    """Dates and clock times against the last few, and a phrase like "two days later" against the last event."""
    moment: Moment | None = None
    dated: collections.deque[tuple[int, Moment]] = collections.deque(maxlen=_DATED_PARTNERS)
    for index, sentence in enumerate(reading.sentences):
        for mention in find_time_phrases(sentence.text):
            event = reading.event_at(index, mention.start)
            if event is None or reading.events[event].is_saying:  # In `she said "on Monday"`, it was not Monday.
                continue
            looks_back = grammar.is_past_perfect(reading.events[event].verb)
            placed = place(mention, moment, looks_back)
            gaps = []
            if placed and placed is not moment and mention.dates_event:
                gaps = [(other, hours_between(earlier, placed)) for other, earlier in dated]
                dated.append((event, placed))
            if mention.shift and mention.dates_event and (last := _last_step(reading, event)) is not None:
                gaps.append((last, shift_in_hours(mention, moment)))
            for other, hours in gaps:
                if hours:
                    yield Stated(other, event, hours) if hours > 0 else Stated(event, other, -hours)
            # After a glance back, the story goes on from where it was.
            moment = moment if looks_back and moment else placed


def _looks_back(reading: Reading, placed_later: set[int]) -> Iterator[Stated]:
    """A past perfect starts before the rest of its sentence or, on its own, before the story's last step."""
    events = reading.events
    for number, event in enumerate(events):
        if not grammar.is_past_perfect(event.verb) or number in placed_later:
            continue
        near = sorted(range(max(0, number - 3), min(len(events), number + 4)), key=lambda other: abs(other - number))
        beside = (n for n in near if events[n].sentence == event.sentence and _is_step(reading, n))
        # "By noon she had finished" moves the story on.
        moves_on = event.verb.sent[0].lower_ in ("by", "soon", "within", *_MOVING_ON)
        reference = next(beside, None if moves_on else _last_step(reading, number))
        if reference is not None:
            # It is also before "she came home" in "When she came home, the door was open. Bo had left."
            clauses = children(events[reference].verb, "advcl") if events[reference].sentence < event.sentence else []
            for later in (reference, *(n for n in near if events[n].verb in clauses and _is_step(reading, n))):
                yield Stated(number, later, is_over=_is_completed(event.verb) or None)


def _moves_on(reading: Reading) -> Iterator[Stated]:
    for number, event in enumerate(reading.events):
        adverbs = [word for word in children(event.verb, "advmod") if word.i < event.verb.i]
        is_marked = any(word.lower_ in _MOVING_ON for word in adverbs) and _is_step(reading, number)
        if is_marked and (last := _last_step(reading, number)) is not None:
            yield Stated(last, number)


def _is_completed(verb: Token) -> bool:
    return not (goes_on(verb) or grammar.is_negated(verb))


def _last_step(reading: Reading, event: int) -> int | None:
    """The last main clause before this event that the story told in its own time."""
    steps = (number for number in reversed(range(event)) if _is_step(reading, number))
    return next((number for number in steps if reading.events[number].verb.dep_ != "advcl"), None)


def _is_step(reading: Reading, event: int) -> bool:
    return not grammar.is_past_perfect(reading.events[event].verb)
