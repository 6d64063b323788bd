"""Putting the starts and ends of events in one order, from beliefs that may contradict each other.

A *point* is the start or the end of an event. Events are numbered from 0, and `start_of` and `end_of` give the numbers
of their points. The argument `events` is always the number of events.
"""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from scipy import optimize, sparse
from scipy.sparse import csgraph

_SMALLEST_PROBABILITY = 1e-6
_LIGHTEST_WEIGHT = 1e-3  # Far above the solver's tolerance, so that even a toss-up is kept if nothing is against it.

Edge = tuple[int, int]


def start_of(event: int) -> int:
    """Returns the number of the point at which this event starts."""
    return 2 * event


def end_of(event: int) -> int:
    """Returns the number of the point at which this event ends."""
    return 2 * event + 1


class Belief(NamedTuple):
    """One point comes before another, with these log-odds. An infinite weight outweighs all finite ones together."""

    earlier: int
    later: int
    weight: float

    @classmethod
    def of(cls, first: int, second: int, log_odds: float) -> "Belief":
        """Makes a belief from the log-odds that `first` is the earlier point, which may be negative."""
        return cls(first, second, log_odds) if log_odds > 0 else cls(second, first, -log_odds)


def log_odds(probability: float) -> float:
    """Returns log(p / (1 - p)), kept finite for a probability of 0 or 1."""
    return math.log(max(probability, _SMALLEST_PROBABILITY) / max(1 - probability, _SMALLEST_PROBABILITY))


def rank_points(events: int, beliefs: Sequence[Belief]) -> list[int]:
    """Returns each point's place in one order, in which every event starts before it ends.

    A linear program puts the points on a line. Each belief wants its later point at least one step after its earlier
    one, and costs its weight for each step that it falls short. So beliefs that can all hold are all kept, and a lone
    cycle gives way at its lightest belief.
    """
    if not events:
        return []
    points = 2 * events
    weights = np.maximum([belief.weight for belief in beliefs], _LIGHTEST_WEIGHT)
    heavier_than_all_finite = 1 + weights[np.isfinite(weights)].sum()
    weights = np.minimum(weights, heavier_than_all_finite)

    # The variables are each point's position, and then each belief's shortfall. An event's own edge may not fall short.
    edges = [(belief.earlier, belief.later) for belief in beliefs] + _own_edges(events)
    shortfalls = sparse.eye_array(len(edges), len(beliefs))
    constraints = sparse.hstack([_differences(edges, points), shortfalls])
    costs = np.concatenate([np.zeros(points), weights])
    positions = _solve(costs, constraints, np.ones(len(edges)))[:points]

    earliest_first = np.argsort(positions, kind="stable")
    return list(map(int, np.argsort(earliest_first)))


def space_points(events: int, least_gaps: Mapping[Edge, float]) -> list[float]:
    """Returns the earliest position for each point, from 0, that keeps every gap at least as wide as asked.

    `least_gaps` maps (earlier point, later point) to the least distance between the two.
    """
    if not events:
        return []
    differences = _differences(list(least_gaps), 2 * events)
    positions = _solve(np.ones(2 * events), differences, np.array(list(least_gaps.values())))
    return [abs(round(float(position), 3)) for position in positions]


def count_on_cycles(events: int, beliefs: Sequence[Belief]) -> int:
    """Counts the beliefs that lie on a cycle, given that each event starts before it ends."""
    if not beliefs:
        return 0
    edges = np.array([belief[:2] for belief in beliefs] + _own_edges(events))
    graph = sparse.csr_matrix((np.ones(len(edges)), tuple(edges.T)), (2 * events, 2 * events))
    _, component = csgraph.connected_components(graph, connection="strong")
    return sum(int(component[belief.earlier] == component[belief.later]) for belief in beliefs)


def _own_edges(events: int) -> list[Edge]:
    """Returns the edge from each event's start to its own end."""
    return [(start_of(event), end_of(event)) for event in range(events)]


def _differences(edges: Sequence[Edge], points: int) -> sparse.csr_array:
    """The matrix that turns positions into each edge's length."""
    rows = np.repeat(np.arange(len(edges)), 2)
    return sparse.csr_array((np.tile([-1.0, 1.0], len(edges)), (rows, np.ravel(edges))), (len(edges), points))


def _solve(costs: np.ndarray, rows: sparse.sparray, lower_bounds: np.ndarray) -> np.ndarray:
    """Returns the non-negative x that minimises `costs @ x`, subject to `rows @ x >= lower_bounds`."""
    result = optimize.linprog(costs, -rows, -lower_bounds, method="highs-ds")
    assert result.success, result.message
    return np.round(result.x, 6)
