"""Where the bars go: on a calendar with its long empty stretches folded or, with no dates, on the axis of order."""

import itertools
import math
import re
import statistics
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from symtime_jax.timeline.events import AXIS_NOTE, TimelineEvent
from symtime_jax.timeline.export.written_dates import day_and_clock
from symtime_jax.times.calendar import DAY, HOUR, Moment

CALENDAR_NOTE = "The axis is a calendar. Long empty stretches are folded at ≈. A thin line shows where a start may lie."
# The widest that a stretch is drawn, and the margin at each end, as multiples of the typical gap between two dates.
_WIDEST, _MARGIN = 3, 1.5
_TICKS = 3


class Bar(NamedTuple):
    """Where an event is drawn, in shares of the axis. `low` and `high` are the limits of its start."""

    left: float
    right: float
    low: float
    high: float


class CalendarKnots(NamedTuple):
    """The points between which a calendar axis is linear.

    Attributes:
        seconds: The time of each point, by the clock of `zone`.
        places: The place of each point.
        zone: The seconds by which that clock is east of Greenwich, if any date has a zone.
        has_days: False if the times are clock times with no day.
    """

    seconds: list[int]
    places: list[float]
    zone: int | None
    has_days: bool


class Scale(NamedTuple):
    """What is needed to draw a timeline. Places are shares of the axis, from 0 to 1.

    Attributes:
        bars: One bar for each event.
        ticks: The place and the label of each tick.
        folds: The places at which a long empty stretch is shortened.
        calendar: How seconds map to places. None if the axis shows only order.
        note: The words that tell a reader how to read the axis.
    """

    bars: list[Bar]
    ticks: list[tuple[float, str]]
    folds: list[float]
    calendar: CalendarKnots | None
    note: str


def scale_of(events: Sequence[TimelineEvent]) -> Scale:
    """Lays out a timeline's events for drawing: on a calendar if any has a date, and otherwise by order alone."""
    moments = {number: Moment.parse(event.date) for number, event in enumerate(events) if event.date}
    on_calendar = {number: moment for number, moment in moments.items() if moment.frame is None}
    if moments:
        # Clock times with no day are used only if no event has a date on the calendar.
        return _Calendar(events, on_calendar or moments).scale()

    length = max(event.end for event in events) or 1
    bars = []
    for event in events:
        left = event.start / length
        bars.append(Bar(left, event.end / length, low=left, high=left))
    return Scale(bars, [(0.0, "earlier"), (1.0, "later")], [], None, AXIS_NOTE)


class _Calendar:
    """An axis that is linear between its knots, which are the seconds at which dated events start and end."""

    def __init__(self, events: Sequence[TimelineEvent], dates: dict[int, Moment]) -> None:
        self._events, self._dates = events, dates
        self._zone = next((moment.zone for moment in dates.values() if moment.zone is not None), None)
        self._spans = dict(self._dated_spans())
        self._knots = sorted({second for span in self._spans.values() for second in span})
        self._labels = {self._spans[n][0]: events[n].date or "" for n in reversed(dates)}
        gaps = np.diff(self._knots)
        between = np.diff(sorted(self._labels))
        typical = statistics.median_low(between if len(between) else gaps)
        self._is_folded = gaps > _WIDEST * typical
        widths = np.minimum(gaps / typical, _WIDEST)
        before, after = (_MARGIN if number not in dates else _MARGIN / 6 for number in (0, len(events) - 1))
        self._places = np.cumsum([before, *widths]) / (before + widths.sum() + after)

    def _dated_spans(self) -> Iterator[tuple[int, tuple[int, int]]]:
        """Yields each dated event's number, with its first second and the second after its last."""
        shift = 0
        previous_start = -math.inf
        for number, moment in self._dates.items():
            first, last = moment.bounds(self._zone)
            # A clock time with no day is on the next day if it would otherwise lie well before the previous event.
            if moment.frame is not None and first + shift < previous_start - HOUR:
                shift += DAY
            previous_start = first + shift
            if until := self._events[number].until:
                ending = Moment.parse(until)
                if ending.frame is moment.frame:
                    last = max(last, ending.bounds(self._zone)[1])
            yield number, (first + shift, last + 1 + shift)

    def scale(self) -> Scale:
        spans = {number: (self._at(first), self._at(end)) for number, (first, end) in self._spans.items()}
        bars: list[Bar] = []
        for is_dated, run in itertools.groupby(range(len(self._events)), spans.__contains__):
            numbers = list(run)
            if is_dated:
                bars += [Bar(*spans[n], spans[n][0], spans[n][0]) for n in numbers]
                continue
            # Undated events are spread evenly between the starts of the dated ones on either side.
            following = numbers[-1] + 1
            low = bars[-1].left if bars else 0.0
            high = spans[following][0] if following in spans else 1.0
            edges = np.linspace(low, max(high, low), len(numbers) + 3)[1:-1].tolist()
            for number, ends in zip(numbers, itertools.pairwise(edges), strict=True):
                bars.append(Bar(*ends, *self._limits(number, ends)))
        middles = (self._places[:-1] + self._places[1:]) / 2
        has_days = next(iter(self._dates.values())).frame is None
        knots = CalendarKnots(self._knots, self._places.tolist(), self._zone, has_days)
        return Scale(bars, self._ticks(), middles[self._is_folded].tolist(), knots, CALENDAR_NOTE)

    def _at(self, second: float) -> float:
        return float(np.interp(second, self._knots, self._places, left=0, right=1))

    def _limits(self, number: int, bar: tuple[float, float]) -> tuple[float, float]:
        earliest, latest = self._events[number].earliest, self._events[number].latest
        low = self._at(Moment.parse(earliest).bounds(self._zone)[0]) if earliest else 0.0
        high = self._at(Moment.parse(latest).bounds(self._zone)[1] + 1) if latest else 1.0
        return min(low, bar[0]), max(high, bar[0])

    def _ticks(self) -> list[tuple[float, str]]:
        ticks: list[tuple[float, str]] = []
        for second, label in sorted(self._labels.items()):
            if not ticks or self._at(second) - ticks[-1][0] >= 1 / _TICKS:
                ticks.append((self._at(second), _tick_label(label)))
        return ticks


def _tick_label(value: str) -> str:
    """Returns a date in short lines, such as "7 Apr", "2025" and "09:00"."""
    day, clock = day_and_clock(value)
    short_day = re.sub(r"([A-Z][a-z]{2})[a-z]* ", "\\1\n", day)
    return f"{short_day}\n{clock.partition(' ')[0]}".strip()
