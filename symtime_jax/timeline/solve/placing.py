"""From an account to a timeline: each event's place, its end, its bounds on the calendar, and the reason."""

import collections
import dataclasses
import math
from collections.abc import Iterator, Mapping, Sequence

import numpy as np
from scipy import sparse

from symtime_jax.core.errors import InputError
from symtime_jax.core.units import UNITS, unit_of_hours
from symtime_jax.timeline.event_graph import EventGraph, Rank
from symtime_jax.timeline.events import CORRECTED, DERIVED, ESTIMATED, STATED, TimelineEvent
from symtime_jax.timeline.result import Timeline
from symtime_jax.timeline.solve.axis import Extent, lay_out_bars
from symtime_jax.timeline.solve.start_order import StartOrder
from symtime_jax.timeline.solve.temporal_network import Bounds, TemporalNetwork
from symtime_jax.times.calendar import HOUR, MINUTE, UNDATED, Grain, Moment, bound_value, floor

_LONGEST_GUESS = 40  # The most events that one is guessed to outlast.
_STRICTNESS = 10  # Seconds.


def place_events(graph: EventGraph) -> Timeline:
    if not graph.events:
        raise InputError("The corrections drop every event. Keep at least one.")
    return _Placing(graph).timeline()


class _Placing:
    def __init__(self, graph: EventGraph) -> None:
        self._graph, self._stated, count = graph, TemporalNetwork(graph), len(graph.events)
        self._starts = StartOrder(count, graph.scores, self._stated.links, self._stated.bounds)
        pairs, firsts = np.unique(graph.scores.pairs @ [count, 1], return_index=True)
        self._rows = sparse.csr_array((firsts + 1, np.divmod(pairs, count)), (count, count))
        self._ends = list(map(self._end, range(count)))

    def timeline(self) -> Timeline:
        graph, order = self._graph, self._starts.order
        # Doubt about where an implicit event goes is no doubt about the told events around it.
        is_told = np.array([not event.implicit for event in graph.events])
        is_dated = np.isin(np.arange(len(order)), list(self._stated.dates))
        confidences = self._starts.confidences(is_told, is_dated)
        events = [self._with_stated_length(number) for number in range(len(order))]
        bars = lay_out_bars([self._extent(place, events[number]) for place, number in enumerate(order)])
        limits = dict(self._limits())
        placed = []
        for place, number in enumerate(order):
            date, (start, end) = self._stated.dates.get(number), bars[place]
            earlier = (events[order[other]] for other in reversed(range(place)))
            beside = next((other.text for other in earlier if other.shares_thread(events[number])), None)
            basis, reason = self._reason(number, confidences[number], beside)
            event = dataclasses.replace(events[number], start=start, end=end, confidence=round(confidences[number], 3))
            earliest, latest = limits[number]
            dated = dataclasses.replace(
                event, date=date.moment.value if date else None, earliest=earliest, latest=latest
            )
            placed.append(dataclasses.replace(dated, basis=basis, reason=reason))
        remarks = tuple(self._stated.conflicts), tuple(graph.not_happened), tuple(dict.fromkeys(graph.notes))
        return Timeline(graph.story, tuple(placed), *remarks, tuple(graph.corrections), tuple(graph.dropped))

    def _with_stated_length(self, number: int) -> TimelineEvent:
        event, start, end = self._graph.events[number], self._stated.dates.get(number), self._ends[number]
        hours = self._graph.events[number].hours
        if hours is None and start and end and start.moment.frame is end.frame:
            hours = max(end.start - start.moment.start, 0) / HOUR
        if hours is not None:
            event = dataclasses.replace(event, duration=UNITS[unit_of_hours(hours)], duration_is_stated=True)
        return dataclasses.replace(event, until=end.value if end else None)

    def _end(self, number: int) -> Moment | None:
        """As stated, or by end = start + duration."""
        start, hours = self._stated.dates.get(number), self._graph.events[number].hours
        twins = (
            link.anchor + link.event - number for link in self._stated.links_of[number] if link.low == link.high == 0
        )
        if stated := next(filter(None, map(self._stated.ends.get, (number, *twins))), None):
            return stated.moment
        if start is None or hours is None or hours < start.moment.grain.hours:
            return None
        grain = min(start.moment.grain, Grain.DAY) if start.moment.grain == Grain.PART_OF_DAY else start.moment.grain
        middle = start.moment.start + round((hours + (grain < Grain.DAY) * grain.hours / 2) * HOUR)
        return dataclasses.replace(start.moment, start=floor(middle, grain), grain=grain, within=None)

    def _extent(self, place: int, event: TimelineEvent) -> Extent:
        """The extent of the event that has this place in the order of starts."""
        order = self._starts.order
        score_rows = self._score_rows(order[place])
        next_row = score_rows.get(order[place + 1]) if place + 1 < len(order) else None
        return Extent(
            outlasts=self._count_outlasted(place, score_rows),
            duration=UNITS.index(event.duration) if event.duration else 0,
            distance=0 if next_row is None else int(self._graph.scores.distances[next_row]),
        )

    def _score_rows(self, number: int) -> dict[int, int]:
        """For each event that the model compared this one with, the row of their scores."""
        part = slice(*self._rows.indptr[number : number + 2])
        return dict(zip(self._rows.indices[part].tolist(), (self._rows.data[part] - 1).tolist(), strict=True))

    def _count_outlasted(self, place: int, score_rows: Mapping[int, int]) -> int:
        """How many of the next events start while this one goes on.

        What the text states decides. Where it states no end, the model may lengthen the event by one neighbour at a
        time, until it first says that the event is over.
        """
        order = self._starts.order
        number = order[place]
        end = self._ends[number]
        following = order[place + 1 :] if end else order[place + 1 : place + _LONGEST_GUESS]
        outlasted = 0
        for count, later in enumerate(following, 1):
            is_over = self._is_stated_over(number, later, end)
            if is_over:
                break
            may_ask_model = is_over is None and not end and outlasted == count - 1 and later in score_rows
            if may_ask_model:
                is_over = bool(self._graph.scores.ends[score_rows[later]] >= 0.5)
            if is_over is False:
                outlasted = count
        return outlasted

    def _is_stated_over(self, number: int, later: int, end: Moment | None) -> bool | None:
        bounds, hours = self._stated.bounds.get(later), self._graph.events[number].hours
        if end and bounds and bounds.frame is end.frame:
            first, last = end.bounds(self._stated.zone)
            if bounds.high < first or bounds.low > last:
                return bounds.low > last
        for link in (link for link in self._stated.links_of[number] if later in (link.anchor, link.event)):
            if hours is not None and link.offset and link.offset.shift:
                return hours <= abs(link.offset.shift)
            if link.is_over is not None or not link.high:
                return bool(link.is_over)
        return None

    def _limits(self) -> Iterator[tuple[int, tuple[str | None, str | None]]]:
        """The earliest and the latest start that the statements and the neighbours allow."""
        order, stated = self._starts.order, self._stated.bounds
        frame = None if any(bounds.frame is None for bounds in stated.values()) else UNDATED
        unknown = Bounds(frame, -math.inf, math.inf)
        own = [stated[n] if n in stated and stated[n].frame is frame else unknown for n in order]
        events = [self._graph.events[number] for number in order]
        lows = _running_most(events, [bounds.low for bounds in own])
        highs = [-value for value in reversed(_running_most(events[::-1], [-bounds.high for bounds in reversed(own)]))]
        for number, bounds, low, high in zip(order, own, lows, highs, strict=True):
            zone = self._stated.zone if frame is None else None
            if (date := self._stated.dates.get(number)) and date.moment.frame is frame:
                low, high = date.moment.bounds()
                zone = None if date.moment.is_season_unknown else date.moment.zone
            elif math.isfinite(bounds.high - bounds.low):
                low, high = bounds[1:]
            yield number, (_value(low, False, frame, zone), _value(high, True, frame, zone))

    def _reason(self, number: int, confidence: float, after: str | None) -> tuple[str, str]:
        date, links = self._stated.dates.get(number), self._stated.links_of[number]
        if ordered := [link.statement for link in links if link.statement.rank == Rank.USER and not date]:
            return CORRECTED, str(ordered[0])
        if date and date.chain:
            return DERIVED, "From " + ", then ".join(map(str, date.chain))
        statement = (
            [date.statement] if date else [self._stated.limited_by[number]] if number in self._stated.limited_by else []
        )
        statement = statement or [link.statement for link in links if link.statement.rank == Rank.WORDS]
        if statement:
            return CORRECTED if statement[0].rank == Rank.USER else STATED, str(statement[0])
        if hints := [link.statement for link in links if link.offset or link.shares_date]:
            return DERIVED, f"From {hints[0]}"
        where = f'after "{after}"' if after else "first"
        sureness = "over 99%" if confidence > 0.99 else f"{confidence:.0%}"
        return ESTIMATED, f"The model puts it {where}, and is {sureness} sure of its place"


def _running_most(events: Sequence[TimelineEvent], values: Sequence[float]) -> list[float]:
    """For each event, the highest value up to it. A value passes only between events that share a thread."""
    by_thread: dict[str, float] = collections.defaultdict(lambda: -math.inf)
    found = []
    for event, value in zip(events, values, strict=True):
        inherited = by_thread.values() if event.implicit else (by_thread[thread] for thread in event.threads)
        found.append(max([value, *inherited]))
        by_thread.update(dict.fromkeys(event.threads, found[-1]))
    return found


def _value(second: float, is_latest: bool, frame: object, zone: int | None) -> str | None:
    """Each strict order takes a second off a bound, which is put back."""
    if math.isinf(second):
        return None
    minute = round(second / MINUTE) * MINUTE
    return bound_value(
        minute - is_latest if abs(minute - second) < _STRICTNESS else int(second), is_latest, frame, zone
    )
