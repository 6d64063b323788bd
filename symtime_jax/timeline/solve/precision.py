"""Keeps the limits of an event's start from being finer than the text's own dates."""

import bisect
import math
from collections.abc import Iterable

from symtime_jax.timeline.event_graph import EventDate
from symtime_jax.times.calendar import Grain, floor, step

_STRICTNESS = 30  # Each strict order takes a second off a bound. One so near a date's edge is taken to mean that edge.


class Precision:
    """How precisely a text tells the time, in each part of its calendar.

    Args:
        told: The dates that the text gives.
        settled: The dates that events were given, with those that were worked out.
        frame: The frame of the limits. Dates in another are ignored.
        zone: The zone by whose clock the limits are counted.
    """

    def __init__(
        self, told: Iterable[EventDate], settled: Iterable[EventDate], frame: object, zone: int | None
    ) -> None:
        self._grains: dict[int, Grain] = {}  # By the instants at which the told dates start and end.
        edges = set()
        for is_told, dates in ((True, told), (False, settled)):
            for moment in (date.moment for date in dates if date.moment.frame is frame):
                first, last = moment.bounds(zone)
                edges |= {first, last + 1}
                grain = Grain.DAY if moment.grain == Grain.PART_OF_DAY else max(moment.grain, Grain.YEAR)
                for edge in (first, last + 1) if is_told else ():
                    self._grains[edge] = max(grain, self._grains.get(edge, grain))
        self._edges = sorted(edges)
        self._told_edges = sorted(self._grains)

    def widened(self, low: float, high: float) -> tuple[float, float]:
        """Returns a first and a last second, each at the edge of a date or rounded outwards as the nearest date is."""
        return self._rounded(low, is_up=False), self._rounded(high + 1, is_up=True) - 1

    def _rounded(self, second: float, is_up: bool) -> float:
        if math.isinf(second) or not self._told_edges:
            return second
        edge = _nearest(self._edges, second)
        if abs(edge - second) < _STRICTNESS:
            return edge
        grain = self._grains[_nearest(self._told_edges, second)]
        slack = 0 if grain == Grain.SECOND else _STRICTNESS
        if is_up:
            return step(floor(int(second) - slack - 1, grain), grain, 1)
        return floor(int(second) + slack, grain)


def _nearest(instants: list[int], second: float) -> int:
    index = bisect.bisect_left(instants, second)
    return min(instants[max(0, index - 1) : index + 1], key=lambda instant: abs(instant - second))
