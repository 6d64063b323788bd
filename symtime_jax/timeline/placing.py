"""From an account to a timeline: each event's place, its end, its bounds on the calendar, and the reason."""

import collections
import dataclasses
import itertools
import math
from collections.abc import Iterator, Sequence

import numpy as np
from scipy import sparse

from symtime_jax.core.dates import HOUR, MINUTE, UNDATED, Grain, Moment, bound_value, floor
from symtime_jax.core.errors import InputError
from symtime_jax.core.units import UNITS, unit_of_hours
from symtime_jax.model.ordering import CERTAIN
from symtime_jax.timeline.account import Account, Rank
from symtime_jax.timeline.bars import CORRECTED, DERIVED, ESTIMATED, STATED, TimelineEvent
from symtime_jax.timeline.constraints import Bounds, Constraints
from symtime_jax.timeline.evidence import StoryEvidence
from symtime_jax.timeline.fitting import Fit
from symtime_jax.timeline.result import Timeline

_LONGEST_GUESS = 40  # The most events that one is guessed to outlast.
_STRICTNESS = 10  # Seconds.


def place_events(account: Account) -> Timeline:
    if not account.events:
        raise InputError("The corrections drop every event. Keep at least one.")
    return _Placing(account).timeline()


class _Placing:
    def __init__(self, account: Account) -> None:
        self._account, self._stated, count = account, Constraints(account), len(account.events)
        self._fit = Fit(count, account.guesses, self._stated.links, self._stated.bounds)
        pairs, firsts = np.unique(account.guesses.pairs @ [count, 1], return_index=True)
        self._rows = sparse.csr_array((firsts + 1, np.divmod(pairs, count)), (count, count))
        self._ends = list(map(self._end, range(count)))

    def timeline(self) -> Timeline:
        account, order = self._account, self._fit.order
        # Doubt about where an implicit event goes is no doubt about the told events around it.
        is_told = np.array([not event.implicit for event in account.events])
        is_dated = np.isin(np.arange(len(order)), list(self._stated.dates))
        confidences = self._fit.confidences(is_told, is_dated)
        events = [self._with_stated_length(number) for number in range(len(order))]
        intervals, limits = self._intervals(events), dict(self._limits())
        placed = []
        for place, number in enumerate(order):
            date, (start, end) = self._stated.dates.get(number), intervals[number]
            earlier = (events[order[other]] for other in reversed(range(place)))
            beside = next((other.text for other in earlier if other.shares_thread(events[number])), None)
            basis, reason = self._reason(number, confidences[number], beside)
            event = dataclasses.replace(events[number], start=start, end=end, confidence=round(confidences[number], 3))
            earliest, latest = limits[number]
            dated = dataclasses.replace(
                event, date=date.moment.value if date else None, earliest=earliest, latest=latest
            )
            placed.append(dataclasses.replace(dated, basis=basis, reason=reason))
        remarks = tuple(self._stated.conflicts), tuple(account.not_happened), tuple(dict.fromkeys(account.notes))
        return Timeline(account.story, tuple(placed), *remarks, tuple(account.corrections), tuple(account.dropped))

    def _with_stated_length(self, number: int) -> TimelineEvent:
        event, start, end = self._account.events[number], self._stated.dates.get(number), self._ends[number]
        hours = self._account.events[number].hours
        if hours is None and start and end and start.moment.frame is end.frame:
            hours = max(end.start - start.moment.start, 0) / HOUR
        if hours is not None:
            event = dataclasses.replace(event, duration=UNITS[unit_of_hours(hours)], duration_is_stated=True)
        return dataclasses.replace(event, until=end.value if end else None)

    def _end(self, number: int) -> Moment | None:
        """As stated, or by end = start + duration."""
        start, hours = self._stated.dates.get(number), self._account.events[number].hours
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

    def _intervals(self, events: Sequence[TimelineEvent]) -> list[tuple[float, float]]:
        order = self._fit.order
        evidence = StoryEvidence(len(order), dict.fromkeys(itertools.pairwise(order), CERTAIN))
        evidence.durations = {n: UNITS.index(event.duration) for n, event in enumerate(events) if event.duration}
        for place, number in enumerate(order):
            row, end = slice(*self._rows.indptr[number : number + 2]), self._ends[number]
            guessed = dict(zip(self._rows.indices[row].tolist(), (self._rows.data[row] - 1).tolist(), strict=True))
            if place + 1 < len(order) and (next_row := guessed.get(order[place + 1])) is not None:
                evidence.distances[frozenset(order[place : place + 2])] = int(self._account.guesses.distances[next_row])
            last = place  # That of the last event that starts while it goes on.
            for at in range(place + 1, len(order) if end else min(len(order), place + _LONGEST_GUESS)):
                is_over = self._is_stated_over(number, order[at], end)
                if is_over is None and last == at - 1 and order[at] in guessed and not end:
                    is_over = bool(self._account.guesses.ends[guessed[order[at]]] >= 0.5)
                last = at if is_over is False else last
                if is_over and self._is_stated_over(number, order[at], end):
                    break
            evidence.ends |= {(number, other): -CERTAIN for other in order[last : last + (last > place)]}
            evidence.ends |= {(number, other): CERTAIN for other in order[last + 1 : last + 2]}
        return evidence.spaced(order)

    def _is_stated_over(self, number: int, later: int, end: Moment | None) -> bool | None:
        bounds, hours = self._stated.bounds.get(later), self._account.events[number].hours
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
        order, stated = self._fit.order, self._stated.bounds
        frame = None if any(bounds.frame is None for bounds in stated.values()) else UNDATED
        unknown = Bounds(frame, -math.inf, math.inf)
        own = [stated[n] if n in stated and stated[n].frame is frame else unknown for n in order]
        events = [self._account.events[number] for number in order]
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
        if ordered := [link.said for link in links if link.said.rank == Rank.USER and not date]:
            return CORRECTED, str(ordered[0])
        if date and date.chain:
            return DERIVED, "From " + ", then ".join(map(str, date.chain))
        said = [date.said] if date else [self._stated.limited_by[number]] if number in self._stated.limited_by else []
        said = said or [link.said for link in links if link.said.rank == Rank.WORDS]
        if said:
            return CORRECTED if said[0].rank == Rank.USER else STATED, str(said[0])
        if hints := [link.said for link in links if link.offset or link.shares_date]:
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
