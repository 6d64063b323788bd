"""`build_timeline`: read the story, take what it states, ask the model the rest, and fit."""

from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING

from symtime_jax.core.errors import InputError
from symtime_jax.core.text import MAX_EVENT_CHARACTERS, clean_event, clean_text
from symtime_jax.core.units import UNITS, unit_of_hours
from symtime_jax.data.shortening import most_like
from symtime_jax.extraction.language import parse
from symtime_jax.extraction.passages import split_paragraphs
from symtime_jax.inference.ordering import CERTAIN
from symtime_jax.timeline.asking import Asker, Placed
from symtime_jax.timeline.aspect import goes_on, looks_back
from symtime_jax.timeline.evidence import Evidence
from symtime_jax.timeline.limits import MAX_CHARACTERS, MAX_IMPLICIT_EVENTS, MAX_TOLD_EVENTS
from symtime_jax.timeline.reading import read_story
from symtime_jax.timeline.result import Timeline, TimelineEvent
from symtime_jax.timeline.statements import Stated, stated_hours, stated_orders

if TYPE_CHECKING:
    from symtime_jax.inference.predictor import SymTime


def build_timeline(story: str, events: str | Iterable[str] = (), model: "SymTime | None" = None) -> Timeline:
    """The timeline of a story's own events and of the implicit `events`. The default model is symtime-base.

    >>> timeline = build_timeline("Mia baked a cake. Her guests loved it.", ["Mia bought flour"])
    >>> timeline.relation("bought flour", "loved it")
    'before'
    """
    draft = Draft(story, events)
    if model is None:
        from symtime_jax.inference.predictor import SymTime

        model = SymTime.load()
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


def _stated_evidence(events: int, orders: Sequence[Stated], hours: Mapping[int, float]) -> Evidence:
    evidence = Evidence(events, durations={event: unit_of_hours(length) for event, length in hours.items()})
    for first, second, apart, is_over in orders:
        evidence.starts[first, second] = CERTAIN
        if apart is not None:
            evidence.distances[frozenset((first, second))] = unit_of_hours(apart)
            is_over = hours[first] <= apart if first in hours else is_over
        if is_over is not None:
            evidence.ends[first, second] = CERTAIN if is_over else -CERTAIN
    return evidence
