"""Finds the statements that can hold together, the dates that follow from them, and the bounds on each start.

They form a simple temporal network (Dechter et al. 1991): an edge puts one point at most so long after another.
"""

import collections
import dataclasses
import math
from collections.abc import Mapping
from typing import NamedTuple

from symtime_jax.timeline.event_graph import EventDate, EventGraph, EventLink, Rank, Statement
from symtime_jax.timeline.events import Conflict
from symtime_jax.times.calendar import Grain, Moment
from symtime_jax.times.forms.parts import EVENT
from symtime_jax.times.phrases import AFTER, AT, BEFORE, BETWEEN, BY, FROM, NAMED, UNTIL, TimePhrase
from symtime_jax.times.resolving import place_strictly, roughly

_FAR_AHEAD = 1e15  # Seconds. Every point starts here, later than any date, and edges only ever move it back.
_GIVE_A_START = (AT, FROM, BETWEEN, NAMED)
_STATEMENTS_IN_A_CONFLICT = 4


class Bounds(NamedTuple):
    """An event's earliest and latest start, in seconds.

    Only bounds with the same `frame` can be compared. The frame of the calendar is None.
    """

    frame: object
    low: float
    high: float

    @property
    def is_closed(self) -> bool:
        """Whether the start is bounded on both sides."""
        return math.isfinite(self.high - self.low)


class _Edge(NamedTuple):
    """In `_after[start]`, an edge says that `point` is at most `seconds` after `start`."""

    point: int
    seconds: float
    statement: Statement


class TemporalNetwork:
    """The dates and links of a graph that can hold together, and what follows from them.

    Statements are added from the most trusted rank to the least, and one that contradicts those so far is left out.
    The network's points are the events' starts, by the events' numbers, followed by the zero of each frame.

    Attributes:
        zone: The commonest time zone among the dates. Times without a zone are taken to be in it.
        dates: The date on which each event starts, where it is stated or follows from one that is.
        ends: The date on which each event ends, where it is stated.
        limited_by: For each event, the first statement of a date that limits its start in any way.
        links: The links that were kept.
        links_of: For each event, the kept links that it is part of.
        conflicts: The statements that were left out, each with those that it contradicts. Hints are not reported.
        bounds: The bounds of each event that a date or a measured offset reaches.
    """

    def __init__(self, graph: EventGraph) -> None:
        self._count = len(graph.events)
        self._zeros: dict[object, int] = {None: self._count}
        # `_before` has the same edges as `_after`, the other way round.
        self._after: dict[int, list[_Edge]] = collections.defaultdict(list)
        self._before: dict[int, list[_Edge]] = collections.defaultdict(list)
        # A time for each point that satisfies every edge so far.
        self._latest: dict[int, float] = collections.defaultdict(lambda: _FAR_AHEAD, {self._count: 0.0})
        zones = collections.Counter(date.moment.zone for date in graph.dates if date.moment.zone is not None)
        self.zone = max(zones, key=zones.__getitem__, default=None)
        self.dates: dict[int, EventDate] = {}
        self.ends: dict[int, EventDate] = {}
        self.limited_by: dict[int, Statement] = {}
        self.links: list[EventLink] = []
        self.links_of: dict[int, list[EventLink]] = collections.defaultdict(list)
        self.conflicts: list[Conflict] = []
        for rank in Rank:
            for date in graph.dates:
                if date.statement.rank == rank:
                    self._add_date(date)
            # The last link goes first, since a new link moves only the points that are earlier.
            for link in reversed(graph.links):
                if link.statement.rank == rank:
                    self._add_link(link)
        self._derive_dates()
        self.bounds = self._bounds()

    def _add_link(self, link: EventLink) -> None:
        if self._add(link.anchor, link.event, link.low, link.high, link.statement):
            self.links.append(link)
            self.links_of[link.anchor].append(link)
            self.links_of[link.event].append(link)

    def _add_date(self, date: EventDate) -> bool:
        """Adds a date if it fits the statements so far, and returns whether it did."""
        first, last = date.moment.bounds(self.zone)
        low, high = {
            BEFORE: (-math.inf, first - 1),
            AFTER: (first, math.inf),
            BY: (-math.inf, last),
            UNTIL: (-math.inf, last),
            BETWEEN: (first, math.inf),
        }.get(date.role, (first, last))
        zero = self._zeros.setdefault(date.moment.frame, self._count + len(self._zeros))
        if not self._add(zero, date.event, low, high, date.statement):
            return False
        known = self.dates.get(date.event)
        self.limited_by.setdefault(date.event, date.statement)
        if date.role == UNTIL:
            self.ends.setdefault(date.event, date)
        elif date.role in _GIVE_A_START and (known is None or _merit(date) > _merit(known)):
            self.dates[date.event] = date
        return True

    def _add(self, anchor: int, point: int, low: float, high: float, statement: Statement) -> bool:
        """Puts `point` from `low` to `high` seconds after `anchor`, and returns whether that fits the edges so far.

        If it does not, the conflict is reported and neither of the two edges stays.
        """
        extended: list[list[_Edge]] = []
        for start, end, seconds in ((anchor, point, high), (point, anchor, -low)):
            if math.isinf(seconds):
                continue
            edge = _Edge(end, seconds, statement)
            cycle = self._conflict_with(start, edge)
            if cycle:
                for edges in extended:
                    edges.pop()
                self._report(statement, cycle)
                return False
            self._after[start].append(edge)
            self._before[end].append(_Edge(start, seconds, statement))
            extended += [self._after[start], self._before[end]]
        return True

    def _conflict_with(self, start: int, edge: _Edge) -> list[Statement]:
        """Lowers the times in `_latest` until they also satisfy a new edge from `start`, and returns an empty list.

        If `start` itself would have to be lowered, the edge closes a cycle that cannot hold. Then no time changes, and
        the statements of that cycle are returned.
        """
        latest = self._latest
        lowered: dict[int, float] = {}
        lowered_by: dict[int, tuple[int, Statement]] = {}
        waiting = collections.deque([(start, [edge])])
        while waiting:
            source, edges = waiting.popleft()
            source_time = lowered.get(source, latest[source])
            for point, seconds, statement in edges:
                limit = source_time + seconds
                if limit >= lowered.get(point, latest[point]):
                    continue
                lowered[point] = limit
                lowered_by[point] = source, statement
                if point == start:
                    return _cycle_through(start, lowered_by)
                waiting.append((point, self._after[point]))
        latest.update(lowered)
        return []

    def _report(self, statement: Statement, cycle: list[Statement]) -> None:
        """Records that `statement` is left out because of the others in `cycle`, unless it is only a hint."""
        others = list(dict.fromkeys(each for each in cycle if each != statement))[:_STATEMENTS_IN_A_CONFLICT]
        if statement.rank == Rank.HINT or not others:
            return
        kept = " and ".join(map(str, others))
        citations = tuple(dict.fromkeys(each.citation for each in (*others, statement)))
        conflict = Conflict(f"{statement} cannot hold beside {kept}, and is not used.", citations)
        if conflict not in self.conflicts[-2:]:
            self.conflicts.append(conflict)

    def _derive_dates(self) -> None:
        """Spreads dates along the links, so that "two days later" dates an event whose anchor has a date."""
        waiting = collections.deque(self.dates)
        while waiting:
            known = self.dates[waiting.popleft()]
            for link in self.links_of[known.event]:
                # A model that chose a date has weighed what follows from it, unless that needs to know which event
                # is meant by "two days after the outage".
                if known.probability is not None and not (link.offset and link.offset.origin == EVENT):
                    continue
                other = link.other_than(known.event)
                moment = _across(link, known)
                adds_an_hour = link.offset and link.offset.hour
                if moment is None or (other in self.dates and not adds_an_hour):
                    continue
                chain_so_far = known.chain or (known.statement,)
                chain = (*chain_so_far, link.statement)
                is_sure = link.statement.rank != Rank.HINT and (known.statement.rank != Rank.HINT or known.is_counted)
                is_counted = is_sure and link.offset is not None
                hint = link.statement.as_hint()
                date = EventDate(other, moment, hint, chain=chain, is_counted=is_counted, is_estimate=known.is_estimate)
                if self._add_date(date) and self.dates.get(other) is date:
                    waiting.append(other)

    def _bounds(self) -> dict[int, Bounds]:
        """Returns each event's bounds in the first frame that closes them or, failing that, that reaches the event."""
        found: dict[int, Bounds] = {}
        for frame, zero in self._zeros.items():
            self._bound_in_frame(frame, zero, found)

        # An undated event from which offsets are measured is the zero of a frame of its own.
        anchors = {link.anchor for link in self.links if math.isfinite(link.high - link.low) and link.high}
        for anchor in sorted(anchors):
            if anchor not in found or not found[anchor].is_closed:
                self._bound_in_frame(object(), anchor, found)
        return found

    def _bound_in_frame(self, frame: object, zero: int, found: dict[int, Bounds]) -> None:
        """Adds to `found` the bounds of the events that `zero` reaches. Only closed bounds replace open ones."""
        most_after = self._distances(zero, self._after)
        most_before = self._distances(zero, self._before)
        for point in most_after.keys() | most_before.keys():
            if point >= self._count:  # The zero of a frame is no event.
                continue
            bounds = Bounds(frame, -most_before.get(point, math.inf), most_after.get(point, math.inf))
            if point not in found or (bounds.is_closed and not found[point].is_closed):
                found[point] = bounds

    def _distances(self, zero: int, edges: dict[int, list[_Edge]]) -> dict[int, float]:
        """Returns the length of the shortest path from `zero` to each event that `edges` lead to."""
        found = {zero: 0.0}
        waiting = collections.deque([zero])
        while waiting:
            source = waiting.popleft()
            for point, seconds, _ in edges[source]:
                if point < self._count and found[source] + seconds < found.get(point, math.inf):
                    found[point] = found[source] + seconds
                    waiting.append(point)
        return found


def _cycle_through(start: int, lowered_by: Mapping[int, tuple[int, Statement]]) -> list[Statement]:
    """Walks back from `start` until it is reached again, and returns the statements on the way."""
    point, statement = lowered_by[start]
    cycle = [statement]
    while point != start:
        point, statement = lowered_by[point]
        cycle.append(statement)
    return cycle


def _merit(date: EventDate) -> tuple[bool, bool, Grain]:
    """Ranks the dates of one event: the user's is best, then one on the calendar, then the more precise."""
    return date.statement.rank == Rank.USER, date.moment.frame is None, date.moment.grain


def _across(link: EventLink, known: EventDate) -> Moment | None:
    """Works out the date of a link's other event from the `known` date of one. Returns None if it does not follow."""
    is_from_anchor = known.event == link.anchor
    if link.shares_date:
        return _shared_date(link, known.moment, is_from_anchor)
    if link.offset is None:
        return None
    phrase = link.offset if is_from_anchor else _reversed_offset(link.offset)
    return None if phrase is None else _date_after_offset(phrase, known.moment)


def _shared_date(link: EventLink, known: Moment, is_from_anchor: bool) -> Moment | None:
    """Events that start together share the whole date. Otherwise only the day is passed on, and only by the anchor."""
    if link.low == 0:
        return known
    if not is_from_anchor:
        return None
    day = known.coarsened(Grain.DAY)
    return day if day.value else None


def _reversed_offset(phrase: TimePhrase) -> TimePhrase | None:
    """Turns "two days later" into "two days earlier". Returns None for a phrase that is more than a plain shift."""
    if phrase.shift is None or phrase.hour is not None or phrase.is_week:
        return None
    return dataclasses.replace(phrase, shift=-(phrase.shift or 0), share=None, day=None, weekday=None)


def _date_after_offset(phrase: TimePhrase, origin: Moment) -> Moment | None:
    """Returns the date that a phrase gives when it counts from `origin`, no more precisely than the two allow."""
    if origin.grain < Grain.DAY and phrase.hour is not None:
        phrase = dataclasses.replace(phrase, hour=None)
    moment = place_strictly(phrase, origin)
    if moment is None or not phrase.is_vague:
        return moment
    hours = abs(phrase.shift or 0)
    grain = roughly(hours)
    return moment.coarsened(grain) if 2 * hours < grain.hours else None
