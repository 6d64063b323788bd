"""One order of starts and ends from beliefs, or answers, that may contradict each other, by linear programs."""

import collections
import dataclasses
import math
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from scipy import optimize, sparse
from scipy.sparse import csgraph

from symtime_jax.core.hypotheses import Prediction

CERTAIN = math.inf
_SMALLEST_PROBABILITY = 1e-6
_LIGHTEST_WEIGHT = 1e-3  # Far above the solver's tolerance, so that even a toss-up is kept if nothing is against it.

Edge = tuple[int, int]

_OVERRULED = 0.501  # The model doubted this answer and the others force it, so it is given as a toss-up.


def start_of(event: int) -> int:
    return 2 * event


def end_of(event: int) -> int:
    return 2 * event + 1


class Belief(NamedTuple):
    """One point comes before another, with these log-odds. `CERTAIN` outweighs all finite ones together."""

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


def reconcile(predictions: Sequence[Prediction]) -> list[Prediction]:
    """One story's predictions, with the least certain overruled until some timeline fits them all."""
    events, beliefs = _beliefs(predictions)
    distinct = _distinct(beliefs)
    if not count_on_cycles(events, distinct):
        return list(predictions)
    ranks = rank_points(events, distinct)
    return [
        prediction if ranks[belief.earlier] <= ranks[belief.later] else _overruled(prediction)
        for prediction, belief in zip(predictions, beliefs, strict=True)
    ]


def reconcile_by_story(stories: Sequence[str], predictions: Sequence[Prediction]) -> list[Prediction]:
    """`reconcile` for each story's predictions, wherever they stand in the list."""
    result = list(predictions)
    for places in _places_by_story(stories):
        for place, prediction in zip(places, reconcile([predictions[place] for place in places]), strict=True):
            result[place] = prediction
    return result


def count_contradictions(stories: Sequence[str], predictions: Sequence[Prediction]) -> int:
    """How many answers lie on a cycle with others about their story. A hypothesis and its opposite count once."""
    by_story = (_beliefs([predictions[place] for place in places]) for places in _places_by_story(stories))
    return sum(count_on_cycles(events, _distinct(beliefs)) for events, beliefs in by_story)


def _beliefs(predictions: Sequence[Prediction]) -> tuple[int, list[Belief]]:
    """The number of events, and what each prediction says. Events are the same if only their letter case differs."""
    names = {text.casefold() for each in predictions for text in (each.hypothesis.event_a, each.hypothesis.event_b)}
    numbers = {
        name: number for number, name in enumerate(sorted(names))
    }  # Sorted, so that the rows' order decides no tie.
    beliefs = []
    for prediction in predictions:
        hypothesis = prediction.hypothesis
        a, b = numbers[hypothesis.event_a.casefold()], numbers[hypothesis.event_b.casefold()]
        points = end_of(a) if hypothesis.is_about_end else start_of(a), start_of(b)
        earlier, later = points if prediction.holds == hypothesis.says_before else reversed(points)
        beliefs.append(Belief(earlier, later, log_odds(prediction.confidence)))
    return len(numbers), beliefs


def _distinct(beliefs: Sequence[Belief]) -> list[Belief]:
    """Asking twice adds no weight, and a start that is compared with itself says nothing of the others."""
    return list({belief[:2]: belief for belief in sorted(beliefs) if belief.earlier != belief.later}.values())


def _overruled(prediction: Prediction) -> Prediction:
    holds, hypothesis = not prediction.holds, prediction.hypothesis
    changed = dataclasses.replace(prediction, holds=holds, probability=_OVERRULED if holds else 1 - _OVERRULED)
    is_before = holds == hypothesis.says_before
    if not hypothesis.is_about_end:
        return dataclasses.replace(changed, starts_before=_OVERRULED if is_before else 1 - _OVERRULED)
    if is_before and changed.starts_before is not None:
        return dataclasses.replace(changed, starts_before=max(changed.starts_before, _OVERRULED))
    return changed


def _places_by_story(stories: Sequence[str]) -> Iterator[list[int]]:
    places = collections.defaultdict(list)
    for place, story in enumerate(stories):
        places[story].append(place)
    return iter(places.values())
