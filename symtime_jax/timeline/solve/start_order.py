"""One order of starts that breaks no statement, and agrees with as many of the model's guesses as it can."""

import collections
import heapq
import math
from collections.abc import Iterable, Mapping

import numpy as np
from scipy import sparse
from scipy.sparse import linalg

from symtime_jax.timeline.event_graph import EventLink, PairScores
from symtime_jax.timeline.solve.temporal_network import Bounds

_AS_TOLD = 1e-3  # Only enough to settle what nothing else does.
_PASSES = 3


class StartOrder:
    """`order` has the events from the earliest, and `places` each event's place in it."""

    def __init__(
        self, events: int, scores: PairScores, links: Iterable[EventLink], bounds: Mapping[int, Bounds]
    ) -> None:
        self._events, self._bounds = events, bounds
        self._earlier, self._later = ([set[int]() for _ in range(events)] for _ in range(2))
        for link in links:
            if link.low > 0 or link.high < 0:
                first, second = (link.anchor, link.event) if link.low > 0 else (link.event, link.anchor)
                self._later[first].add(second)
                self._earlier[second].add(first)
        frames: dict[object, int] = {}
        self._frames, (self._lows, self._highs) = np.full(events, -1), np.zeros((2, events))
        for event, (frame, low, high) in bounds.items():
            self._frames[event], self._lows[event], self._highs[event] = (
                frames.setdefault(frame, len(frames)),
                low,
                high,
            )
        self._leans = self._leanings(scores)
        self.places = np.argsort(self._sorted(self._scores()))
        self._improve()
        self.order: list[int] = np.argsort(self.places).tolist()

    def confidences(self, counted: np.ndarray, is_dated: np.ndarray) -> list[float]:
        """For each event, the share of its orderings with the `counted` ones that is expected to be right.

        A dated event is not doubted for what is unsure of undated ones.
        """
        found = []
        for event in range(self._events):
            others, leans = self._row(event)
            kept = counted[others] & (is_dated[others] | ~is_dated[event])
            agreement = leans * np.sign(self.places[others] - self.places[event])
            is_known = len(others) or self._events == 1 or event in self._bounds
            found.append(float(1 + agreement[kept].mean()) / 2 if kept.any() else 1.0 if is_known else 0.5)
        return found

    def _row(self, event: int) -> tuple[np.ndarray, np.ndarray]:
        part = slice(*self._leans.indptr[event : event + 2])
        return self._leans.indices[part], self._leans.data[part]

    def _leanings(self, scores: PairScores) -> sparse.csr_array:
        """For two events, from 1 if the first surely starts first to -1. What is stated takes a guess's place."""
        stated = np.array([(a, b) for a, later in enumerate(self._later) for b in later], int).reshape(-1, 2)
        pairs = np.concatenate([stated, stated[:, ::-1], scores.pairs])
        leans = np.concatenate([np.ones(len(stated)), -np.ones(len(stated)), 2 * scores.starts - 1])
        _, firsts = np.unique(pairs @ [self._events, 1], return_index=True)
        (first, second), leans = pairs[firsts].T, leans[firsts]
        leans[self._precedes(first, second)], leans[self._precedes(second, first)] = 1, -1
        return sparse.csr_array((leans, (first, second)), (self._events, self._events))

    def _precedes(self, first: np.ndarray | slice | int, second: np.ndarray | slice | int) -> np.ndarray:
        is_comparable = (self._frames[first] == self._frames[second]) & (self._frames[first] >= 0)
        return np.asarray(is_comparable & (self._highs[first] < self._lows[second]))

    def _scores(self) -> np.ndarray:
        """A number for each event, whose differences fit the leanings best by least squares."""
        chain = sparse.eye_array(self._events, k=1) * _AS_TOLD
        weights = (self._leans != 0).astype(float) + chain + chain.T
        laplacian = sparse.diags_array(weights.sum(axis=1) + 1e-9) - weights
        pull = self._leans.sum(axis=0) + (chain - chain.T).sum(axis=0)
        return np.atleast_1d(linalg.spsolve(sparse.csc_array(laplacian), pull, permc_spec="COLAMD"))

    def _sorted(self, scores: np.ndarray) -> list[int]:
        """By score, but each event waits for those that must start before it."""
        waits = [len(earlier) + (event in self._bounds) for event, earlier in enumerate(self._earlier)]
        ready = [(scores[event], event) for event in range(self._events) if not waits[event]]
        heapq.heapify(ready)
        by_low, by_high = (collections.defaultdict[int, list[int]](list) for _ in range(2))
        for queues, keys in ((by_low, self._lows), (by_high, self._highs)):
            for event in sorted(self._bounds, key=keys.__getitem__, reverse=True):
                queues[self._frames[event]].append(event)
        order: dict[int, None] = {}

        def release(event: int) -> None:
            waits[event] -= 1
            if not waits[event]:
                heapq.heappush(ready, (scores[event], event))

        def open_up(frame: int) -> None:
            while by_high[frame] and by_high[frame][-1] in order:
                by_high[frame].pop()
            deadline = self._highs[by_high[frame][-1]] if by_high[frame] else math.inf
            while by_low[frame] and self._lows[by_low[frame][-1]] <= deadline:
                release(by_low[frame].pop())

        for frame in list(by_low):
            open_up(frame)
        while ready:
            order[event := heapq.heappop(ready)[1]] = None
            for later in self._later[event]:
                release(later)
            open_up(self._frames[event])
        assert len(order) == self._events, "Statements that hold together have an order."
        return list(order)

    def _improve(self) -> None:
        """Moves each event to its best place. At first only the dated ones count, and those placed among them."""
        is_settled = np.isfinite(self._highs - self._lows) & (self._frames >= 0)
        for event in np.flatnonzero(~is_settled).tolist() if is_settled.any() else ():
            self._move(event, is_settled)
            is_settled[event] = True
        for _ in range(_PASSES):
            if not sum(self._move(event) for event in range(self._events)):
                break

    def _move(self, event: int, counted: np.ndarray | None = None) -> bool:
        places, here, (others, leans) = self.places, self.places[event], self._row(event)
        before, after = [*self._earlier[event]], [*self._later[event]]
        first, last = places[before].max(initial=-1), places[after].min(initial=self._events)
        if event in self._bounds:
            first = places.max(initial=first, where=self._precedes(slice(None), event))
            last = places.min(initial=last, where=self._precedes(event, slice(None)))
        inside = (first < places[others]) & (places[others] < last) & (True if counted is None else counted[others])
        by_place = np.argsort(places[others[inside]])
        stops, gains = places[others[inside]][by_place], np.cumsum([0, *-leans[inside][by_place]])
        now, best = np.searchsorted(stops, here), int(np.argmax(gains))
        if gains[best] <= gains[now] + 1e-9:
            return False
        target = stops[best - 1] if best > now else stops[best]
        places[(min(here, target) <= places) & (places <= max(here, target))] += -1 if target > here else 1
        places[event] = target
        return True
