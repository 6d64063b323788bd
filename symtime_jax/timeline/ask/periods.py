"""Whether an event lies in the time that a question names, such as "on 20 October" or "before 2020"."""

import dataclasses
import re
from collections.abc import Sequence

from symtime_jax.timeline.ask.queries import calendar_phrases
from symtime_jax.timeline.events import ESTIMATED, TimelineEvent
from symtime_jax.times.calendar import DAY, Grain, Moment
from symtime_jax.times.phrases import AFTER, BEFORE, BY, FROM, UNTIL, TimePhrase
from symtime_jax.times.resolving import UNKNOWN, place, place_near, place_strictly

_FOR_EVER = 10**15  # In seconds.


class AskedPeriod:
    """The time that some words name. They must hold one of `calendar_phrases`.

    What the words leave out, such as the year, is taken from each event in turn. For a limit such as "before 5 May",
    it is taken from the middle one of the `dated` events.
    """

    def __init__(self, words: str, dated: Sequence[TimelineEvent] = ()) -> None:
        self._phrases = calendar_phrases(words)
        self._is_range = len(self._phrases) > 1 and bool(re.search(r"(?i)\b(?:between|from|to|until)\b|–|\d-\d", words))
        is_closed = self._is_range or self._phrases[0].last_day
        self._is_limit = not is_closed and self._phrases[0].role in (BEFORE, AFTER, BY, UNTIL, FROM)
        self._middle = Moment.parse(dated[len(dated) // 2].date) if dated else None

    def holds(self, event: TimelineEvent) -> bool | None:
        """Whether the event starts in this time, or None if its date is too coarse to tell, or it has none."""
        if not event.date:
            limits = [dataclasses.replace(event, date=each) for each in (event.earliest, event.latest) if each]
            if len(limits) == 2 and all(map(self.holds, limits)):
                return True
            return True if self._is_told_of(event) else None
        return self.holds_date(event.date)

    def holds_date(self, date: str) -> bool | None:
        """Whether a date lies in this time, or None if it is too coarse to tell."""
        moment = Moment.parse(date)
        stretches = self._stretches(self._middle if self._is_limit and self._middle else moment)
        first, last = moment.bounds(self._zone(moment))
        if any(start <= first and last <= end for start, end in stretches):
            return True
        is_outside = bool(stretches) and all(last < start or end < first for start, end in stretches)
        return False if is_outside else None

    def spans(self, event: TimelineEvent) -> bool:
        """Whether the event has a start and an end, and goes on through this time."""
        if self._is_limit or not (event.date and event.until):
            return False
        start, until = Moment.parse(event.date), Moment.parse(event.until)
        is_fine_enough = all(each.hour is None for each in self._phrases) or start.grain > Grain.DAY
        stretches = self._stretches(start) if is_fine_enough else []
        return any(start.bounds()[0] <= last and first <= until.bounds()[1] for first, last in stretches)

    def _zone(self, near: Moment) -> int | None:
        placed = placed_near(self._phrases[0], near) if self._phrases[0].zone is not None else None
        return placed.zone if placed else None

    def _stretches(self, near: Moment) -> list[tuple[int, int]]:
        """The first and the last second of each stretch that the words may mean."""
        bounds = []
        for phrase in self._phrases:
            moment = placed_near(phrase, near)
            if moment is None:
                return []
            first, last = moment.bounds()
            bounds.append((first, last + DAY * (phrase.last_day - phrase.day if phrase.last_day and phrase.day else 0)))
            near = moment if self._is_range else near
        first, last = bounds[0][0], bounds[-1][1]
        if self._is_range:
            return [(first, last)]
        if self._is_limit:
            limits = {BEFORE: (-_FOR_EVER, first - 1), AFTER: (last + 1, _FOR_EVER), FROM: (first, _FOR_EVER)}
            return [limits.get(self._phrases[0].role, (-_FOR_EVER, last))]
        if self._phrases[0].hour_is_ambiguous:
            bounds.append((first + DAY // 2, last + DAY // 2))
        return bounds

    def _is_told_of(self, event: TimelineEvent) -> bool:
        """Whether the words that place an undated event name this time, as "on 5 May" does in a text with no year."""
        if self._is_limit or self._is_range:
            return False
        words = event.reason if event.basis != ESTIMATED else event.text
        asked = {name: value for name, value in _fields(self._phrases[0]).items() if value is not None}
        return any(asked.items() <= _fields(told).items() for told in calendar_phrases(words))


def stated_deadline(event: TimelineEvent) -> str | None:
    """Returns the date of a phrase such as "by 6 June" in an event's own words, or None if it has none."""
    near = Moment.parse(event.date or event.latest or event.earliest or Moment.stand_in(None).value)
    for phrase in calendar_phrases(event.text):
        if phrase.role in (BY, UNTIL) and (phrase.year or event.when) and (moment := placed_near(phrase, near)):
            return moment.value
    return None


def _fields(phrase: TimePhrase) -> dict[str, float | None]:
    return {name: getattr(phrase, name) for name in ("year", "month", "day", "weekday", "hour")}


def placed_near(phrase: TimePhrase, near: Moment) -> Moment | None:
    """Returns the phrase's time that is nearest to `near`, or None if that is too coarse to supply what it lacks."""
    if phrase.shift is not None:
        return place_strictly(phrase, near)
    if phrase.year:
        return place(phrase, None)
    has_day = phrase.month or phrase.day or phrase.weekday is not None
    needed = Grain.YEAR if phrase.month else Grain.MONTH if phrase.day else Grain.DAY
    if (has_day and near.frame is not None) or near.grain < needed:
        return None
    today = dataclasses.replace(near.coarsened(Grain.DAY), named_zone=None)
    return place_near(phrase, today, UNKNOWN)
