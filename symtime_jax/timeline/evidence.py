"""Beliefs about starts and ends, and the intervals on an axis without a unit that fit them."""

import dataclasses
import itertools
from collections.abc import Iterable, Sequence

from symtime_jax.model import ordering
from symtime_jax.model.ordering import Belief, end_of, start_of

Pair = tuple[int, int]

_MARGIN = 0.3  # On the axis, where the shortest bar has a length of 1.
_LENGTH_OF_A_UNIT = 0.7


@dataclasses.dataclass
class StoryEvidence:
    """Events are numbered from 0. What the text states has infinite log-odds.

    Attributes:
        events: How many there are.
        starts: The log-odds that a pair's first event starts before its second.
        ends: The log-odds that the first ends before the second starts.
        durations: The unit in which an event lasts.
        distances: The unit of the time between two starts.
    """

    events: int
    starts: dict[Pair, float] = dataclasses.field(default_factory=dict)
    ends: dict[Pair, float] = dataclasses.field(default_factory=dict)
    durations: dict[int, int] = dataclasses.field(default_factory=dict)
    distances: dict[frozenset[int], int] = dataclasses.field(default_factory=dict)

    def has_compared(self, first: int, second: int) -> bool:
        return (first, second) in self.starts or (second, first) in self.starts

    def start_log_odds(self, first: int, second: int) -> float:
        """That `first` starts before `second`. It is 0 for two that were never compared."""
        return self.starts.get((first, second), -self.starts.get((second, first), 0.0))

    def start_order(self) -> list[int]:
        return _by_start(ordering.rank_points(self.events, self._beliefs()))

    def intervals(self) -> list[tuple[float, float]]:
        """Each event's start and end. Order comes first, and then each unit is given its room."""
        beliefs = self._beliefs()
        ranks = ordering.rank_points(self.events, beliefs)
        return self._spaced(_by_start(ranks), (b for b in beliefs if ranks[b.earlier] < ranks[b.later]))

    def spaced(self, order: Sequence[int]) -> list[tuple[float, float]]:
        """`intervals`, where all the beliefs are known to fit this order of the starts."""
        return self._spaced(order, self._beliefs())

    def _spaced(self, order: Sequence[int], beliefs: Iterable[Belief]) -> list[tuple[float, float]]:
        gaps = {belief[:2]: _MARGIN for belief in beliefs}
        for first, second in itertools.pairwise(order):
            gaps[start_of(first), start_of(second)] = _length(self.distances.get(frozenset((first, second)), 0)) / 2
        for event in range(self.events):
            gaps[start_of(event), end_of(event)] = _length(self.durations.get(event, 0))
        points = ordering.space_points(self.events, gaps)
        return list(zip(points[::2], points[1::2], strict=True))

    def _beliefs(self) -> list[Belief]:
        starts = [Belief.of(start_of(a), start_of(b), odds) for (a, b), odds in self.starts.items()]
        return starts + [Belief.of(end_of(a), start_of(b), odds) for (a, b), odds in self.ends.items()]


def _by_start(ranks: Sequence[int]) -> list[int]:
    return sorted(range(len(ranks) // 2), key=lambda event: ranks[start_of(event)])


def _length(unit: int) -> float:
    return 1 + _LENGTH_OF_A_UNIT * unit
