"""Laying events out as bars on an axis that has no unit, once the order of their starts and ends is known."""

import itertools
from collections.abc import Sequence
from typing import NamedTuple

from symtime_jax.inference.point_order import end_of, space_points, start_of

_MARGIN = 0.3  # On the axis, where the shortest bar has a length of 1.
_LENGTH_OF_A_UNIT = 0.7


class Extent(NamedTuple):
    """What decides where an event's bar ends, and how much room follows its start.

    Attributes:
        outlasts: How many of the next events start while it still goes on.
        duration: The number of the unit in which it lasts.
        distance: The number of the unit of the time until the next event starts.
    """

    outlasts: int = 0
    duration: int = 0
    distance: int = 0


def lay_out_bars(extents: Sequence[Extent]) -> list[tuple[float, float]]:
    """Returns the start and end of each event's bar, for events that are given in the order of their starts."""
    least_gaps = {}
    for event, extent in enumerate(extents):
        least_gaps[start_of(event), end_of(event)] = _length(extent.duration)
        last_inside = event + extent.outlasts
        if extent.outlasts:
            least_gaps[start_of(last_inside), end_of(event)] = _MARGIN
        if last_inside + 1 < len(extents):
            least_gaps[end_of(event), start_of(last_inside + 1)] = _MARGIN
    for event, following in itertools.pairwise(range(len(extents))):
        least_gaps[start_of(event), start_of(following)] = _length(extents[event].distance) / 2
    points = space_points(len(extents), least_gaps)
    return list(zip(points[::2], points[1::2], strict=True))


def _length(unit: int) -> float:
    return 1 + _LENGTH_OF_A_UNIT * unit
