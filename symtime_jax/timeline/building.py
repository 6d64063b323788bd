"""`build_timeline`: read the story, take what it states, ask the model the rest, and fit.

The number of questions grows linearly with the story.
"""

import itertools
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple

from symtime_jax.core.errors import InputError
from symtime_jax.core.examples import Event
from symtime_jax.core.hypotheses import MAX_EVENT_CHARACTERS, Hypothesis, Prediction, clean_event, clean_text
from symtime_jax.core.units import UNITS, typical_unit, unit_of_hours
from symtime_jax.model.ordering import CERTAIN, log_odds
from symtime_jax.text.narrative import goes_on, looks_back, read_story
from symtime_jax.text.sentences import parse, split_paragraphs
from symtime_jax.text.words import most_like
from symtime_jax.timeline.bars import TimelineEvent
from symtime_jax.timeline.evidence import Pair, Stated, StoryEvidence, stated_hours, stated_orders
from symtime_jax.timeline.result import MAX_CHARACTERS, MAX_IMPLICIT_EVENTS, MAX_TOLD_EVENTS, Timeline

if TYPE_CHECKING:
    from symtime_jax.model.predictor import SymTime


_WINDOW = 3
# How many events away to ask next, for as long as a flashback reaches back or a long event goes on.
_FURTHER_BACK, _FURTHER_ON = (5, 8, 13, 21), (1, 2, 3, 5, 8, 13)
_IMPLICIT_PARTNERS = 12
# Added to the model's log-odds. Stories mostly tell things in order, and it was trained to disregard that. A flashback
# goes before the last few events, but seldom far. A state is the background of what comes next.
_IN_ORDER, _NEAR_FLASHBACK, _FAR_FLASHBACK, _STATE_IS_OVER = 2.0, -1.0, 1.0, -1.5
_CONTEXT_CHARACTERS, _CONTEXT_REACH = 400, 4
_EVENT_CHARACTERS = 200


class Placed(NamedTuple):
    """An event, and the sentence that tells it or, if it is implicit, is most like it."""

    text: str
    sentence: int
    goes_on: bool
    implicit: bool = False
    looks_back: bool = False


class Asker:
    """Adds the model's guesses to `evidence`, wherever the text has left a question open. Told events come first."""

    def __init__(
        self, model: "SymTime", sentences: Sequence[str], events: Sequence[Placed], evidence: StoryEvidence
    ) -> None:
        self._model, self._sentences, self._events, self._evidence = model, sentences, events, evidence
        self._told = range(sum(not event.implicit for event in events))

    def ask_all(self) -> None:
        self._ask_durations()
        self._ask_starts([*self._pairs_in_window(), *self._implicit_pairs()])
        reaching = list(self._told)
        for reached, step in itertools.pairwise((_WINDOW, *_FURTHER_BACK)):
            reaching = [n for n in reaching if n > reached and self._evidence.start_log_odds(n, n - reached) > 0]
            self._ask_starts((max(0, n - step), n) for n in reaching)
        # Two flashbacks, or two implicit events, may have landed side by side without meeting.
        self._ask_starts(itertools.pairwise(self._evidence.start_order()))
        self._ask_ends(self._evidence.start_order())

    def _pairs_in_window(self) -> list[Pair]:
        return [(earlier, later) for later in self._told for earlier in self._told[max(0, later - _WINDOW) : later]]

    def _implicit_pairs(self) -> list[Pair]:
        pairs = []
        for number in range(len(self._told), len(self._events)):
            away = {told: abs(self._events[told].sentence - self._events[number].sentence) for told in self._told}
            pairs += [(number, told) for told in sorted(away, key=away.__getitem__)[:_IMPLICIT_PARTNERS]]
        return pairs

    def _ask_durations(self) -> None:
        if "duration" in self._model.estimates:
            numbers = [number for number in range(len(self._events)) if number not in self._evidence.durations]
            answers = self._model.durations(Event(self._text(n), self._context(n, n)) for n in numbers)
            self._evidence.durations |= dict(zip(numbers, map(typical_unit, answers), strict=True))

    def _ask_starts(self, pairs: Iterable[Pair]) -> None:
        open_pairs = [pair for pair in pairs if not self._evidence.has_compared(*pair)]
        for pair, answer in self._answers(open_pairs, "starts").items():
            self._evidence.starts[pair] = log_odds(answer.probability) + self._start_prior(*pair)

    def _ask_ends(self, order: Sequence[int]) -> None:
        places: Sequence[int] = range(len(order) - 1)
        for step in _FURTHER_ON:
            pairs = {place: (order[place], order[min(place + step, len(order) - 1)]) for place in places}
            open_pairs = [pair for pair in pairs.values() if pair not in self._evidence.ends]
            for pair, answer in self._answers(open_pairs, "ends").items():
                # The order of the starts is settled by now, so doubt about it must not make an event longer.
                is_over = min(1.0, answer.probability / (answer.starts_before or 1.0))
                self._evidence.ends[pair] = log_odds(is_over) + self._end_prior(pair[0], step)
            places = [place for place, pair in pairs.items() if self._evidence.ends[pair] <= 0]

    def _answers(self, pairs: Sequence[Pair], comparator: str) -> Mapping[Pair, Prediction]:
        queries = (
            (self._context(a, b), Hypothesis(self._text(a), comparator, "before", self._text(b))) for a, b in pairs
        )
        answers = dict(zip(pairs, self._model.predict_stream(queries), strict=True))
        for pair, answer in answers.items():
            if answer.distance:
                self._evidence.distances.setdefault(frozenset(pair), typical_unit(answer.distance))
        return answers

    def _start_prior(self, first: int, second: int) -> float:
        earlier, later = (self._events[number] for number in sorted((first, second)))
        if later.implicit:
            return 0.0
        as_told = _IN_ORDER
        if later.looks_back and not earlier.looks_back:
            as_told = _NEAR_FLASHBACK if abs(first - second) <= _WINDOW else _FAR_FLASHBACK
        return as_told if first < second else -as_told

    def _end_prior(self, event: int, events_on: int) -> float:
        """The longer a state lasts, the more events it is the background of."""
        is_near = events_on <= 3 ** self._evidence.durations.get(event, 0)
        return _STATE_IS_OVER if self._events[event].goes_on and is_near else 0.0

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


def build_timeline(story: str, events: str | Iterable[str] = (), model: "SymTime | None" = None) -> Timeline:
    """The timeline of a story's own events and of the implicit `events`. The default model is symtime-base.

    >>> timeline = build_timeline("Mia baked a cake. Her guests loved it.", ["Mia bought flour"])
    >>> timeline.relation("bought flour", "loved it")
    'before'
    """
    draft = Draft(story, events)
    if model is None:
        from symtime_jax.model.predictor import SymTime

        model = SymTime.load(both_ways=False)  # The fit makes the answers agree.
    return draft.finish(model)


class Draft:
    """A story that has been checked and read, which needs no model."""

    def __init__(self, story: str, implicit: str | Iterable[str] = ()) -> None:
        clean_text(story, "the story", MAX_CHARACTERS)
        named = list(dict.fromkeys(map(_clean_implicit, [implicit] if isinstance(implicit, str) else implicit)))
        if len(named) > MAX_IMPLICIT_EVENTS:
            raise InputError(f"{len(named)} events are named, and the limit is {MAX_IMPLICIT_EVENTS}. Name fewer.")
        self.reading = read_story(story)
        self._sentences = [sentence.text for sentence in self.reading.sentences]
        told = [Placed(e.text, e.sentence, goes_on(e.verb), looks_back=looks_back(e.verb)) for e in self.reading.events]
        if len(told) > MAX_TOLD_EVENTS:
            raise InputError(f"The story has {len(told):,} events, and the limit is {MAX_TOLD_EVENTS:,}. Shorten it.")
        if not self._sentences or not (told or named):
            raise InputError("No event was found in the story. Give English sentences that tell what happened.")
        self._events = told + [
            Placed(text, most_like(text, self._sentences), goes_on(parsed[:].root), implicit=True)
            for text, parsed in zip(named, parse(named), strict=True)
        ]

    def finish(self, model: "SymTime") -> Timeline:
        hours = stated_hours(self.reading)
        evidence = _stated_evidence(len(self._events), stated_orders(self.reading), hours)
        evidence.durations |= {n: UNITS.index("minutes") for n, e in enumerate(self.reading.events) if e.is_saying}
        Asker(model, self._sentences, self._events, evidence).ask_all()
        intervals = evidence.intervals()
        order = sorted(range(len(intervals)), key=intervals.__getitem__)
        # Doubt about where an implicit event goes is no doubt about the told events around it.
        told = [number for number in order if not self._events[number].implicit]
        confidences = evidence.confidences(order) | evidence.confidences(told)
        bars = (
            TimelineEvent(
                self._events[number].text,
                self._events[number].implicit,
                *intervals[number],
                duration=UNITS[evidence.durations[number]] if number in evidence.durations else None,
                duration_is_stated=number in hours,
                confidence=round(confidences[number], 3),
                spans=() if self._events[number].implicit else self.reading.spans_of(number),
            )
            for number in order
        )
        return Timeline(self.reading.story, tuple(bars))


def _clean_implicit(event: str) -> str:
    return clean_event(" ".join(split_paragraphs(clean_text(event, "the event", MAX_EVENT_CHARACTERS))))


def _stated_evidence(events: int, orders: Sequence[Stated], hours: Mapping[int, float]) -> StoryEvidence:
    evidence = StoryEvidence(events, durations={event: unit_of_hours(length) for event, length in hours.items()})
    for first, second, apart, is_over in orders:
        evidence.starts[first, second] = CERTAIN
        if apart is not None:
            evidence.distances[frozenset((first, second))] = unit_of_hours(apart)
            is_over = hours[first] <= apart if first in hours else is_over
        if is_over is not None:
            evidence.ends[first, second] = CERTAIN if is_over else -CERTAIN
    return evidence
