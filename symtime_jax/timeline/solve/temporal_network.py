"""The statements that can hold together, the dates that follow from them, and the bounds that they set on each start.

They form a simple temporal network (Dechter et al. 1991): an edge puts one point at most so long after another.
"""

import collections
import dataclasses
import math
from collections.abc import Iterator
from typing import NamedTuple

from symtime_jax.timeline.event_graph import EventDate, EventGraph, EventLink, Rank, Statement
from symtime_jax.timeline.events import Conflict
from symtime_jax.times.calendar import Grain, Moment
from symtime_jax.times.in_document import roughly
from symtime_jax.times.phrases import AFTER, AT, BEFORE, BETWEEN, BY, FROM, NAMED, UNTIL
from symtime_jax.times.resolving import place

_FAR_AHEAD = 1e15  # Seconds.
_GIVE_A_START = (AT, FROM, BETWEEN, NAMED)
_STATEMENTS_IN_A_CONFLICT = 4


class Bounds(NamedTuple):
    """The earliest and the latest start. Those of one `frame` compare; the calendar's is None."""

    frame: object
    low: float
    high: float


class _Edge(NamedTuple):
    point: int
    seconds: float
    statement: Statement


class TemporalNetwork:
    """The points are the events' starts, and after them the zero of each frame.

    Attributes:
        dates: Each event's own date, where it is stated or follows from one that is.
        ends: The same for its end.
        limited_by: The first words that bound its start at all.
        links: Those that were kept.
        links_of: The same, by each of their two events.
        bounds: Those of the events that any date or measured offset reaches.
    """

    def __init__(self, graph: EventGraph) -> None:
        self._count = len(graph.events)
        self._zeros: dict[object, int] = {None: self._count}
        self._after: dict[int, list[_Edge]] = collections.defaultdict(list)
        self._before: dict[int, list[_Edge]] = collections.defaultdict(list)
        self._latest: dict[int, float] = collections.defaultdict(lambda: _FAR_AHEAD, {self._count: 0.0})
        zones = collections.Counter(date.moment.zone for date in graph.dates if date.moment.zone is not None)
        self.zone = max(zones, key=zones.__getitem__, default=None)  # Times without one are taken to be in it.
        self.dates: dict[int, EventDate] = {}
        self.ends: dict[int, EventDate] = {}
        self.limited_by: dict[int, Statement] = {}
        self.links: list[EventLink] = []
        self.links_of: dict[int, list[EventLink]] = collections.defaultdict(list)
        self.conflicts: list[Conflict] = []
        for rank in Rank:
            for date in (each for each in graph.dates if each.statement.rank == rank):
                self._add_date(date)
            # From the last on, since a new link moves only what is earlier.
            for link in (each for each in reversed(graph.links) if each.statement.rank == rank):
                if self._add(link.anchor, link.event, link.low, link.high, link.statement):
                    self.links.append(link)
                    self.links_of[link.anchor].append(link)
                    self.links_of[link.event].append(link)
        self._derive_dates()
        self.bounds = self._bounds()

    def _add_date(self, date: EventDate) -> bool:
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
        elif date.role in _GIVE_A_START and (known is None or _tells_more(date, known)):
            self.dates[date.event] = date
        return True

    def _add(self, anchor: int, point: int, low: float, high: float, statement: Statement) -> bool:
        """Whether it fits those so far. If not, nothing of it stays."""
        added: list[list[_Edge]] = []
        for start, end, seconds in ((anchor, point, high), (point, anchor, -low)):
            if math.isinf(seconds):
                continue
            if against := self._lower(start, _Edge(end, seconds, statement)):
                for each in added:
                    each.pop()
                self._report(statement, against)
                return False
            self._after[start].append(_Edge(end, seconds, statement))
            self._before[end].append(_Edge(start, seconds, statement))
            added += [self._after[start], self._before[end]]
        return True

    def _lower(self, start: int, edge: _Edge) -> list[Statement]:
        """Keeps `_latest` a solution. If the edge closes a cycle that cannot hold, it gives that cycle's statements."""
        lowered: dict[int, tuple[float, int, Statement]] = {}
        waiting = collections.deque([(start, [edge])])
        while waiting:
            source, edges = waiting.popleft()
            here = lowered[source][0] if source in lowered else self._latest[source]
            for point, seconds, statement in edges:
                if here + seconds >= (lowered[point][0] if point in lowered else self._latest[point]):
                    continue
                lowered[point] = here + seconds, source, statement
                if point == start:
                    cycle = [statement]
                    while source != start:
                        _, source, statement = lowered[source]
                        cycle.append(statement)
                    return cycle
                waiting.append((point, self._after[point]))
        self._latest.update((point, value) for point, (value, _, _) in lowered.items())
        return []

    def _report(self, statement: Statement, cycle: list[Statement]) -> None:
        others = list(dict.fromkeys(each for each in cycle if each != statement))[:_STATEMENTS_IN_A_CONFLICT]
        if statement.rank != Rank.HINT and others:
            kept = " and ".join(map(str, others))
            citations = tuple(dict.fromkeys(each.citation for each in (*others, statement)))
            conflict = Conflict(f"{statement} cannot hold beside {kept}, and is not used.", citations)
            self.conflicts += [] if conflict in self.conflicts[-2:] else [conflict]

    def _derive_dates(self) -> None:
        waiting = collections.deque(self.dates)
        while waiting:
            known = self.dates[waiting.popleft()]
            for link in self.links_of[known.event]:
                other = link.event if known.event == link.anchor else link.anchor
                own = self.dates.get(other)
                if (moment := _across(link, known)) is None or (own and not (link.offset and link.offset.hour)):
                    continue
                chain = (*(known.chain or [known.statement]), link.statement)
                date = EventDate(other, moment, link.statement._replace(rank=Rank.HINT), chain=chain)
                if self._add_date(date) and self.dates.get(other) is date:
                    waiting.append(other)

    def _bounds(self) -> dict[int, Bounds]:
        """A frame that bounds an event on both sides is preferred. Offsets from an undated event make one too."""
        found: dict[int, Bounds] = {}

        def is_closed(event: int) -> bool:
            return event in found and math.isfinite(found[event].high - found[event].low)

        def zeros() -> Iterator[tuple[object, int]]:
            yield from self._zeros.items()
            measured = sorted({link.anchor for link in self.links if math.isfinite(link.high - link.low) and link.high})
            yield from ((object(), event) for event in measured if not is_closed(event))

        for frame, zero in zeros():
            highs, lows = self._distances(zero, self._after), self._distances(zero, self._before)
            for event in (point for point in highs.keys() | lows.keys() if point < self._count):
                bounds = Bounds(frame, -lows.get(event, math.inf), highs.get(event, math.inf))
                if event not in found or (math.isfinite(bounds.high - bounds.low) and not is_closed(event)):
                    found[event] = bounds
        return found

    def _distances(self, zero: int, edges: dict[int, list[_Edge]]) -> dict[int, float]:
        found, waiting = {zero: 0.0}, collections.deque([zero])
        while waiting:
            source = waiting.popleft()
            for point, seconds, _ in edges[source]:
                if point < self._count and found[source] + seconds < found.get(point, math.inf):
                    found[point] = found[source] + seconds
                    waiting.append(point)
        return found


def _tells_more(new: EventDate, known: EventDate) -> bool:
    precisions = [
        (each.statement.rank == Rank.USER, each.moment.frame is None, each.moment.grain) for each in (new, known)
    ]
    return precisions[0] > precisions[1]


def _across(link: EventLink, known: EventDate) -> Moment | None:
    """The date of the link's other event."""
    is_forward, phrase = known.event == link.anchor, link.offset
    if link.shares_date:
        moment = known.moment if not link.low else known.moment.coarsened(Grain.DAY) if is_forward else None
        return moment if moment and (moment.value or not link.low) else None
    if phrase is None or (not is_forward and (phrase.shift is None or phrase.hour is not None or phrase.is_week)):
        return None
    if not is_forward:
        phrase = dataclasses.replace(phrase, shift=-(phrase.shift or 0), share=None, day=None, weekday=None)
    if known.moment.grain < Grain.DAY and phrase.hour is not None:
        phrase = dataclasses.replace(phrase, hour=None)
    moment = place(phrase, known.moment, may_step_back=True)
    if moment and phrase.is_vague:
        grain = roughly(phrase.shift or 0)
        return moment.coarsened(grain) if 2 * abs(phrase.shift or 0) < grain.hours else None
    return moment
