"""One order of starts and ends from beliefs that may contradict each other, by linear programs."""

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
    return 2 * event


def end_of(event: int) -> int:
    return 2 * event + 1


class Belief(NamedTuple):
    """One point comes before another, with these log-odds. An infinite weight outweighs all finite ones together."""

    earlier: int
    later: int
    weight: float

    @classmethod
    def of(cls, first: int, second: int, log_odds: float) -> "Belief":
        """From the log-odds that `first` is the earlier, which may be negative."""
        return cls(first, second, log_odds) if log_odds > 0 else cls(second, first, -log_odds)


def log_odds(probability: float) -> float:
    return math.log(max(probability, _SMALLEST_PROBABILITY) / max(1 - probability, _SMALLEST_PROBABILITY))


def rank_points(events: int, beliefs: Sequence[Belief]) -> list[int]:
    """Each point's place in one order, in which every event starts before it ends.

    A belief costs its weight for each step by which its later point falls short of being one step on. So beliefs that
    can all hold are all kept, and a lone cycle gives way at its lightest one.
    """
    if not events:
        return []
    weights = np.maximum([belief.weight for belief in beliefs], _LIGHTEST_WEIGHT)
    weights = np.minimum(weights, 1 + weights[np.isfinite(weights)].sum())
    edges = [(belief.earlier, belief.later) for belief in beliefs] + _own_edges(events)
    shortfalls = sparse.eye_array(len(edges), len(beliefs))
    costs = np.concatenate([np.zeros(2 * events), weights])
    steps = _solve(costs, sparse.hstack([_differences(edges, 2 * events), shortfalls]), np.ones(len(edges)))
    return list(map(int, np.argsort(np.argsort(steps[: 2 * events], kind="stable"))))


def space_points(events: int, least_gaps: Mapping[Edge, float]) -> list[float]:
    """The earliest positions from 0 that keep each gap at least as wide as asked."""
    if not events:
        return []
    differences = _differences(list(least_gaps), 2 * events)
    positions = _solve(np.ones(2 * events), differences, np.array(list(least_gaps.values())))
    return [abs(round(float(position), 3)) for position in positions]


def count_on_cycles(events: int, beliefs: Sequence[Belief]) -> int:
    """How many of the beliefs lie on a cycle, given that each event starts before it ends."""
    if not beliefs:
        return 0
    edges = np.array([belief[:2] for belief in beliefs] + _own_edges(events))
    graph = sparse.csr_matrix((np.ones(len(edges)), tuple(edges.T)), (2 * events, 2 * events))
    _, component = csgraph.connected_components(graph, connection="strong")
    return sum(int(component[belief.earlier] == component[belief.later]) for belief in beliefs)


def _own_edges(events: int) -> list[Edge]:
    return [(start_of(event), end_of(event)) for event in range(events)]


def _differences(edges: Sequence[Edge], points: int) -> sparse.csr_array:
    """The matrix that turns positions into each edge's length."""
    rows = np.repeat(np.arange(len(edges)), 2)
    return sparse.csr_array((np.tile([-1.0, 1.0], len(edges)), (rows, np.ravel(edges))), (len(edges), points))


def _solve(costs: np.ndarray, rows: sparse.sparray, lower_bounds: np.ndarray) -> np.ndarray:
    result = optimize.linprog(costs, -rows, -lower_bounds, method="highs-ds")
    assert result.success, result.message
    return np.round(result.x, 6)
