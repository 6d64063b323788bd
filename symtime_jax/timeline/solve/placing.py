"""Places the events of a graph: each event's place, its end, its limits on the calendar, and the reason."""

import collections
import dataclasses
import math
from collections.abc import Mapping, Sequence

import numpy as np
from scipy import sparse

from symtime_jax.core.units import UNITS, unit_of_hours
from symtime_jax.timeline.event_graph import EventDate, EventGraph, PairScores, Rank, Statement
from symtime_jax.timeline.events import CORRECTED, DERIVED, ESTIMATED, STATED, TimelineEvent
from symtime_jax.timeline.solve.axis import Extent, lay_out_bars
from symtime_jax.timeline.solve.precision import Precision
from symtime_jax.timeline.solve.start_order import StartOrder
from symtime_jax.timeline.solve.temporal_network import Bounds, TemporalNetwork
from symtime_jax.times.calendar import HOUR, UNDATED, Grain, Moment, bound_value, floor

_MOST_OUTLASTED = 40  # An event with no stated end outlasts fewer events than this.


class Placing:
    """Orders and dates the events of a graph.

    Here a `number` is an index into the graph, and a `place` one into the order of starts.

    Attributes:
        events: The events with every field filled in, by their numbers and in the order of their starts.
        conflicts: The statements that were left out, since they contradict others.
    """

    def __init__(self, graph: EventGraph) -> None:
        count = len(graph.events)
        self._graph = graph
        self._stated = TemporalNetwork(graph)
        self._starts = StartOrder(count, graph.scores, self._stated.links, self._stated.bounds)
        self._rows = _index_rows(graph.scores, count)
        self._ends = [self._end(number) for number in range(count)]
        self.events = dict(zip(self._starts.order, self._placed_events(), strict=True))
        self.conflicts = self._stated.conflicts

    def date_of(self, number: int) -> EventDate | None:
        """Returns the date that an event was given, with what it rests on."""
        return self._stated.dates.get(number)

    def _placed_events(self) -> list[TimelineEvent]:
        """Returns the events in the order of their starts, with every field filled in."""
        order = self._starts.order
        events = [self._with_stated_length(number) for number in order]
        bars = lay_out_bars([self._extent(place, event) for place, event in enumerate(events)])
        confidences = self._confidences()
        limits = self._limits()

        placed = []
        for place, number in enumerate(order):
            start, end = bars[place]
            earliest, latest = limits[place]
            date = self._stated.dates.get(number)
            basis, reason = self._reason(number, confidences[number], _previous_in_thread(events, place))
            event = dataclasses.replace(
                events[place],
                start=start,
                end=end,
                confidence=round(confidences[number], 3),
                date=date.moment.value if date else None,
                day_of_no_year=date.moment.day_of_no_year if date and date.moment.value else None,
                earliest=earliest,
                latest=latest,
                basis=basis,
                reason=reason,
            )
            placed.append(event)
        return placed

    def _confidences(self) -> list[float]:
        events = self._graph.events
        # Doubt about where an implicit event goes is no doubt about the told events around it.
        is_told = np.array([not event.implicit for event in events])
        is_dated = np.isin(np.arange(len(events)), list(self._stated.dates))
        return self._starts.confidences(is_told, is_dated)

    def _with_stated_length(self, number: int) -> TimelineEvent:
        """Returns the event with its end date and its duration, where the text gives them."""
        event = self._graph.events[number]
        start = self._stated.dates.get(number)
        end = self._ends[number]
        hours = event.hours
        if hours is None and start and end and start.moment.frame is end.frame:
            hours = max(end.start - start.moment.start, 0) / HOUR
        if hours is not None:
            event = dataclasses.replace(event, duration=UNITS[unit_of_hours(hours)], duration_is_stated=True)
        return dataclasses.replace(event, until=end.value if end else None)

    def _end(self, number: int) -> Moment | None:
        """Returns when an event ends: as stated of it or of one that starts with it, or else by its stated duration."""
        twins = [link.other_than(number) for link in self._stated.links_of[number] if link.low == link.high == 0]
        for event in (number, *twins):
            if event in self._stated.ends:
                return self._stated.ends[event].moment

        start = self._stated.dates.get(number)
        hours = self._graph.events[number].hours
        if start is None or hours is None or hours < start.moment.grain.hours:
            return None
        return _hours_later(start.moment, hours)

    def _extent(self, place: int, event: TimelineEvent) -> Extent:
        """Returns the extent of the event that has this place in the order of starts."""
        order = self._starts.order
        score_rows = self._score_rows(order[place])
        next_row = score_rows.get(order[place + 1]) if place + 1 < len(order) else None
        return Extent(
            outlasts=self._count_outlasted(place, score_rows),
            duration=UNITS.index(event.duration) if event.duration else 0,
            distance=0 if next_row is None else int(self._graph.scores.distances[next_row]),
        )

    def _score_rows(self, number: int) -> dict[int, int]:
        """Maps each event that the model compared this one with to the pair's row in the graph's scores."""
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
        following = order[place + 1 :] if end else order[place + 1 : place + _MOST_OUTLASTED]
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
        """Whether an event, which ends at `end`, is over when `later` starts. None if the text does not say."""
        bounds = self._stated.bounds.get(later)
        if end and bounds and bounds.frame is end.frame:
            first, last = end.bounds(self._stated.zone)
            if bounds.low > last:
                return True
            if bounds.high < first:
                return False

        hours = self._graph.events[number].hours
        for link in self._stated.links_of[number]:
            if later not in (link.anchor, link.event):
                continue
            if hours is not None and link.offset and link.offset.shift:
                return hours <= abs(link.offset.shift)
            if link.is_over is not None or not link.high:
                return bool(link.is_over)
        return None

    def _limits(self) -> list[tuple[str | None, str | None]]:
        """Returns, by place, the earliest and the latest start that the statements and the neighbours allow."""
        order = self._starts.order
        has_calendar = any(bounds.frame is None for bounds in self._stated.bounds.values())
        frame = None if has_calendar else UNDATED
        own_bounds = [self._bounds_in(frame, number) for number in order]
        inherited_bounds = _narrowed_by_neighbours([self._graph.events[number] for number in order], own_bounds)

        precision = Precision(self._graph.dates, self._stated.dates.values(), frame, self._stated.zone)

        limits = []
        for number, own, inherited in zip(order, own_bounds, inherited_bounds, strict=True):
            date = self._stated.dates.get(number)
            low, high = (own.low, own.high) if own.is_closed else inherited
            low, high = precision.widened(low, high)
            zone = self._stated.zone if has_calendar else None
            if date and date.moment.frame is frame:
                low, high = date.moment.bounds()
                zone = None if date.moment.is_season_unknown else date.moment.zone
            earliest = _limit_as_date(low, frame, zone, is_latest=False)
            latest = _limit_as_date(high, frame, zone, is_latest=True)
            limits.append((earliest, latest))
        return limits

    def _bounds_in(self, frame: object, number: int) -> Bounds:
        """Returns an event's bounds, which are infinite if it has none in this frame."""
        bounds = self._stated.bounds.get(number)
        if bounds is None or bounds.frame is not frame:
            return Bounds(frame, -math.inf, math.inf)
        return bounds

    def _reason(self, number: int, confidence: float, previous: str | None) -> tuple[str, str]:
        """Returns the basis of an event's place, and the reason in words. `previous` names the event before it."""
        date = self._stated.dates.get(number)
        if date and date.is_estimate:
            return ESTIMATED, f"The model takes its date from {_sources_of(date)}{_sureness(date.probability)}"
        if date and date.chain:
            return DERIVED, f"From {_sources_of(date)}"

        statement = date.statement if date else self._statement_of_undated(number)
        if statement is not None:
            basis = CORRECTED if statement.rank == Rank.USER else STATED
            return basis, str(statement)

        for link in self._stated.links_of[number]:
            if link.offset or link.shares_date:
                return DERIVED, f"From {link.statement}"

        where = f'after "{previous}"' if previous else "first"
        return ESTIMATED, f"The model puts it {where}{_sureness(confidence)} of its place"

    def _statement_of_undated(self, number: int) -> Statement | None:
        """Returns what places an undated event: a correction, or else a limit ("by May"), or else a stated link."""
        linking = [link.statement for link in self._stated.links_of[number]]
        for statement in linking:
            if statement.rank == Rank.USER:
                return statement
        if number in self._stated.limited_by:
            return self._stated.limited_by[number]
        return next((statement for statement in linking if statement.rank == Rank.WORDS), None)


def _sources_of(date: EventDate) -> str:
    return ", then ".join(map(str, date.chain or (date.statement,)))


def _sureness(probability: float | None) -> str:
    if probability is None:
        return ""
    return ", and is over 99% sure" if probability > 0.99 else f", and is {probability:.0%} sure"


def _index_rows(scores: PairScores, events: int) -> sparse.csr_array:
    """Returns a matrix with each pair's first row in `scores`, counted from 1 since 0 stands for no entry."""
    pair_keys, first_rows = np.unique(scores.pairs @ [events, 1], return_index=True)
    first, second = np.divmod(pair_keys, events)
    return sparse.csr_array((first_rows + 1, (first, second)), (events, events))


def _hours_later(start: Moment, hours: float) -> Moment:
    """Returns the moment so many hours after `start`, at the same precision."""
    grain = Grain.DAY if start.grain == Grain.PART_OF_DAY else start.grain
    if grain < Grain.DAY:
        hours += grain.hours / 2  # The middle of a month or a year is the best estimate of a start within it.
    second = start.start + round(hours * HOUR)
    return dataclasses.replace(start, start=floor(second, grain), grain=grain, within=None)


def _previous_in_thread(events: Sequence[TimelineEvent], place: int) -> str | None:
    """Returns the text of the last event before this place that shares a thread with the event there."""
    for earlier in reversed(range(place)):
        if events[earlier].shares_thread(events[place]):
            return events[earlier].text
    return None


def _narrowed_by_neighbours(events: Sequence[TimelineEvent], bounds: Sequence[Bounds]) -> list[tuple[float, float]]:
    """Narrows the bounds of ordered events: none starts before an earlier one can, or after a later one must."""
    lows = _running_most(events, [each.low for each in bounds])
    # The running least from the end is the running most of the negated values, taken backwards.
    negated_highs = _running_most(events[::-1], [-each.high for each in reversed(bounds)])
    highs = [-value for value in reversed(negated_highs)]
    return list(zip(lows, highs, strict=True))


def _running_most(events: Sequence[TimelineEvent], values: Sequence[float]) -> list[float]:
    """Returns the highest value up to each event. A value passes only between events that share a thread."""
    by_thread: dict[str, float] = collections.defaultdict(lambda: -math.inf)
    found = []
    for event, value in zip(events, values, strict=True):
        inherited = by_thread.values() if event.implicit else (by_thread[thread] for thread in event.threads)
        found.append(max([value, *inherited]))
        by_thread.update(dict.fromkeys(event.threads, found[-1]))
    return found


def _limit_as_date(second: float, frame: object, zone: int | None, *, is_latest: bool) -> str | None:
    """Writes a limit in ISO 8601, or returns None if it is infinite."""
    if math.isinf(second):
        return None
    return bound_value(int(second), is_latest, frame, zone)
