"""Finds one order of starts that breaks no statement and agrees as well as it can with the model's scores."""

import collections
import heapq
import math
from collections.abc import Container, Iterable, Mapping

import numpy as np
from scipy import sparse
from scipy.sparse import linalg

from symtime_jax.timeline.event_graph import EventLink, PairScores
from symtime_jax.timeline.solve.temporal_network import Bounds

_AS_TOLD = 1e-3  # The weight of the order of telling, which is only enough to settle what nothing else does.
_PASSES = 3
_NO_FRAME = -1  # The frame number of an event that has no bounds.


class StartOrder:
    """The order in which events start.

    The *leaning* of two events runs from 1, if the first surely starts first, to -1, if the second surely does. The
    events are sorted by a least-squares fit to the leanings, and then moved one at a time while that helps.

    Args:
        events: How many events there are. They are numbered from 0.
        scores: The model's scores, which the order follows where it can.
        links: Stated links, which the order never breaks. They must be able to hold together.
        bounds: The earliest and the latest start of some of the events, which the order never breaks either.

    Attributes:
        order: The events' numbers, from the earliest event to the latest.
        places: For each event, its index in `order`.
    """

    def __init__(
        self, events: int, scores: PairScores, links: Iterable[EventLink], bounds: Mapping[int, Bounds]
    ) -> None:
        self._events = events
        self._bounds = bounds
        self._earlier, self._later = _stated_neighbours(events, links)
        self._frames, self._lows, self._highs = _bounds_as_arrays(events, bounds)
        self._leans = self._leanings(scores)

        first_order = self._sorted(self._fitted_positions())
        self.places = np.argsort(first_order)
        self._improve()
        self.order: list[int] = np.argsort(self.places).tolist()

    def confidences(self, counted: np.ndarray, is_dated: np.ndarray) -> list[float]:
        """Returns how likely each event is to be in the right place, from 0 to 1.

        That is the expected share of the events compared with it that lie on the right side of it.

        Args:
            counted: For each event, whether it counts towards the confidence of the others.
            is_dated: For each event, whether it has a date. Only dated events count towards a dated event's
                confidence, since doubt about an undated neighbour says nothing against a date.
        """
        found = []
        for event in range(self._events):
            others, leans = self._leanings_of(event)
            kept = counted[others] & (is_dated[others] | ~is_dated[event])
            if kept.any():
                agreement = leans * np.sign(self.places[others] - self.places[event])
                found.append(float(1 + agreement[kept].mean()) / 2)
            else:
                is_known = len(others) > 0 or self._events == 1 or event in self._bounds
                found.append(1.0 if is_known else 0.5)
        return found

    def _leanings_of(self, event: int) -> tuple[np.ndarray, np.ndarray]:
        """Returns the events that this one was compared with, and its leaning against each."""
        row = slice(*self._leans.indptr[event : event + 2])
        return self._leans.indices[row], self._leans.data[row]

    def _leanings(self, scores: PairScores) -> sparse.csr_array:
        """Builds the matrix of leanings. Bounds override links, and links override the model's scores."""
        stated_pairs = [(event, later) for event in range(self._events) for later in self._later[event]]
        forwards = np.array(stated_pairs, int).reshape(-1, 2)
        backwards = forwards[:, ::-1]
        pairs = np.concatenate([forwards, backwards, scores.pairs])
        leans = np.concatenate([np.ones(len(forwards)), -np.ones(len(backwards)), 2 * scores.starts - 1])

        # A pair keeps its first row, which is the stated one if there is any.
        pair_keys = pairs @ [self._events, 1]
        _, first_rows = np.unique(pair_keys, return_index=True)
        first, second = pairs[first_rows].T
        leans = leans[first_rows]

        leans[self._precedes(first, second)] = 1
        leans[self._precedes(second, first)] = -1
        return sparse.csr_array((leans, (first, second)), (self._events, self._events))

    def _precedes(self, first: np.ndarray | slice | int, second: np.ndarray | slice | int) -> np.ndarray:
        """Whether the bounds alone put `first` before `second`. Either may index one event or many."""
        is_comparable = (self._frames[first] == self._frames[second]) & (self._frames[first] != _NO_FRAME)
        return np.asarray(is_comparable & (self._highs[first] < self._lows[second]))

    def _fitted_positions(self) -> np.ndarray:
        """Returns a number for each event, such that their differences fit the leanings best by least squares."""
        chain = sparse.eye_array(self._events, k=1) * _AS_TOLD
        weights = (self._leans != 0).astype(float) + chain + chain.T
        laplacian = sparse.diags_array(weights.sum(axis=1) + 1e-9) - weights
        pull = self._leans.sum(axis=0) + (chain - chain.T).sum(axis=0)
        return np.atleast_1d(linalg.spsolve(sparse.csc_array(laplacian), pull, permc_spec="COLAMD"))

    def _sorted(self, positions: np.ndarray) -> list[int]:
        """Sorts the events by position, except that each waits for those that must start before it."""
        # An event waits once for each link to an earlier event, and once more if it has bounds.
        waits = [len(earlier) + (event in self._bounds) for event, earlier in enumerate(self._earlier)]
        ready = [(positions[event], event) for event in range(self._events) if not waits[event]]
        heapq.heapify(ready)
        queues = _FrameQueues(list(self._bounds), self._frames, self._lows, self._highs)
        placed: dict[int, None] = {}  # An ordered set.

        def release(events: Iterable[int]) -> None:
            for event in events:
                waits[event] -= 1
                if not waits[event]:
                    heapq.heappush(ready, (positions[event], event))

        for frame in queues.frames:
            release(queues.pop_free(frame, placed))
        while ready:
            _, event = heapq.heappop(ready)
            placed[event] = None
            release(self._later[event])
            release(queues.pop_free(self._frames[event], placed))
        assert len(placed) == self._events, "Statements that hold together have an order."
        return list(placed)

    def _improve(self) -> None:
        """Moves each event to its best place. At first only dated events count, and those already placed among them."""
        is_settled = np.isfinite(self._highs - self._lows) & (self._frames != _NO_FRAME)
        if is_settled.any():
            for event in np.flatnonzero(~is_settled).tolist():
                self._move(event, is_settled)
                is_settled[event] = True
        for _ in range(_PASSES):
            moves = sum(self._move(event) for event in range(self._events))
            if not moves:
                break

    def _move(self, event: int, counted: np.ndarray | None = None) -> bool:
        """Moves an event to the allowed place that agrees best with its leanings, and returns whether it moved.

        If the mask `counted` is given, only the leanings against those events count.
        """
        others, leans = self._leanings_of(event)
        other_places = self.places[others]
        lower, upper = self._barriers(event)
        may_pass = (lower < other_places) & (other_places < upper)
        if counted is not None:
            may_pass &= counted[others]
        by_place = np.argsort(other_places[may_pass])
        stops = other_places[may_pass][by_place]

        # gains[k] is the agreement that is won by standing behind the first k stops, against standing before them all.
        gains = np.cumsum([0, *-leans[may_pass][by_place]])
        current = np.searchsorted(stops, self.places[event])
        best = int(np.argmax(gains))
        if gains[best] <= gains[current] + 1e-9:
            return False
        self._put(event, stops[best - 1] if best > current else stops[best])
        return True

    def _barriers(self, event: int) -> tuple[int, int]:
        """Returns the places of the nearest events that must stay before this one and after it."""
        lower = self.places[list(self._earlier[event])].max(initial=-1)
        upper = self.places[list(self._later[event])].min(initial=self._events)
        if event in self._bounds:
            every_event = slice(None)
            lower = self.places.max(initial=lower, where=self._precedes(every_event, event))
            upper = self.places.min(initial=upper, where=self._precedes(event, every_event))
        return lower, upper

    def _put(self, event: int, target: int) -> None:
        """Gives an event the place `target`, and shifts the events that it passes by one."""
        here = self.places[event]
        is_passed = (min(here, target) <= self.places) & (self.places <= max(here, target))
        self.places[is_passed] += -1 if target > here else 1
        self.places[event] = target


class _FrameQueues:
    """Holds back each event with bounds until no unplaced event of its frame must start before it."""

    def __init__(self, bounded: list[int], frames: np.ndarray, lows: np.ndarray, highs: np.ndarray) -> None:
        self._lows = lows
        self._highs = highs
        self._by_low = self._stacks(bounded, frames, lows)
        self._by_high = self._stacks(bounded, frames, highs)
        self.frames = list(self._by_low)

    @staticmethod
    def _stacks(events: list[int], frames: np.ndarray, keys: np.ndarray) -> dict[int, list[int]]:
        """Returns the events of each frame, with the one of the lowest key last."""
        stacks: dict[int, list[int]] = collections.defaultdict(list)
        for event in sorted(events, key=keys.__getitem__, reverse=True):
            stacks[frames[event]].append(event)
        return stacks

    def pop_free(self, frame: int, placed: Container[int]) -> list[int]:
        """Returns the frame's events that need wait no longer, now that those in `placed` have their places."""
        unplaced = self._by_high[frame]
        while unplaced and unplaced[-1] in placed:
            unplaced.pop()
        deadline = self._highs[unplaced[-1]] if unplaced else math.inf

        held = self._by_low[frame]
        free = []
        while held and self._lows[held[-1]] <= deadline:
            free.append(held.pop())
        return free


def _stated_neighbours(events: int, links: Iterable[EventLink]) -> tuple[list[set[int]], list[set[int]]]:
    """Returns, for each event, those that a link puts before it, and those that a link puts after it."""
    earlier: list[set[int]] = [set() for _ in range(events)]
    later: list[set[int]] = [set() for _ in range(events)]
    for link in links:
        if link.low > 0:
            later[link.anchor].add(link.event)
            earlier[link.event].add(link.anchor)
        elif link.high < 0:
            later[link.event].add(link.anchor)
            earlier[link.anchor].add(link.event)
    return earlier, later


def _bounds_as_arrays(events: int, bounds: Mapping[int, Bounds]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Returns each event's frame number, earliest start and latest start."""
    frame_numbers: dict[object, int] = {}
    frames = np.full(events, _NO_FRAME)
    lows = np.zeros(events)
    highs = np.zeros(events)
    for event, (frame, low, high) in bounds.items():
        frames[event] = frame_numbers.setdefault(frame, len(frame_numbers))
        lows[event] = low
        highs[event] = high
    return frames, lows, highs
