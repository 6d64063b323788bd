"""Merges the event graphs of several sources, so that an event which more than one of them tells appears once."""

import collections
import itertools
import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from symtime_jax.matching.matcher import Matcher
from symtime_jax.matching.wording import read_wording, root_of
from symtime_jax.timeline.event_graph import EventGraph
from symtime_jax.timeline.events import TimelineEvent
from symtime_jax.timeline.naming import as_candidate
from symtime_jax.timeline.solve.temporal_network import TemporalNetwork
from symtime_jax.times.calendar import DAY, Grain, Moment

# How alike two tellings must be if their dates agree, if they differ a little, and if either has no date.
_WITH_DATES, _NEAR_DATES, _WITHOUT_DATES = 0.25, 0.4, 0.55
_NEAR = 3 * DAY
_ONCE_IN_A_LIFE = ("bear", "die")  # Two tellings of these may be one event, however far apart their dates are.
_ONLY_ONE = 0.4  # Added to the likeness if neither source has another event with that main word.
_SENTENCE_SHARE = 0.25  # How much of the likeness comes from the whole sentences, and not the events' own words.
_MAX_NAMESAKES = 200  # An event is compared with at most this many earlier ones that have its main word.


def merge(graphs: Sequence[EventGraph]) -> EventGraph:
    """Joins the graphs of several sources into one, and merges the events that they have in common.

    The likeliest pairs are merged first, and a group forms only if every two of its events could be the same.
    """
    if len(graphs) == 1:
        return graphs[0]
    whole = EventGraph("", [])
    for graph in graphs:
        whole.append(graph)
    source_of_each_event = [source for source, graph in enumerate(graphs) for _ in graph.events]
    tellings = _Tellings(whole, source_of_each_event)
    groups = {number: [number] for number in range(len(whole.events))}
    for _, first, second in sorted(tellings.alike(), reverse=True):
        one, other = groups[first], groups[second]
        if all(tellings.could_be_one(*pair) for pair in itertools.product(one, other)):
            joined = one + other
            groups |= dict.fromkeys(joined, joined)
    return whole.regrouped([min(groups[number]) for number in range(len(whole.events))])


class _Telling(NamedTuple):
    """An event as one source tells it. `main`, `words` and `sentence` hold the roots of words."""

    source: int
    main: str
    words: frozenset[str]
    sentence: frozenset[str]
    date: Moment | None

    @classmethod
    def of(cls, event: TimelineEvent, source: int, date: Moment | None) -> "_Telling":
        main = root_of(event.word)
        sentence = event.citations[0].quotation if event.citations else ""

        def roots_in(text: str) -> frozenset[str]:
            return frozenset(term.root for term in read_wording(text, main).terms)

        return cls(source, main, roots_in(event.text), roots_in(sentence), date)

    @property
    def numbers(self) -> set[str]:
        return {word for word in self.sentence if any(map(str.isdigit, word))}


class _Tellings:
    """Compares the events of all the sources, which it knows by their numbers in the joined graph."""

    def __init__(self, whole: EventGraph, sources: Sequence[int]) -> None:
        dates = {number: dated.moment for number, dated in TemporalNetwork(whole).dates.items()}
        self._all = [_Telling.of(event, sources[n], dates.get(n)) for n, event in enumerate(whole.events)]
        self._matcher = Matcher(map(as_candidate, whole.events))
        self._sentences_with = collections.Counter(itertools.chain(*{each.sentence for each in self._all}))
        self._uses = collections.Counter((each.source, each.main) for each in self._all)
        self._days = collections.defaultdict(set)
        for each in self._all:
            if each.date:
                self._days[each.main, each.words].add(each.date.start // DAY)

    def alike(self) -> Iterator[tuple[float, int, int]]:
        """Yields `(surplus, first, second)` for each pair whose likeness reaches what is needed, by that surplus."""
        earlier = collections.defaultdict[str, list[int]](list)
        for second, telling in enumerate(self._all):
            if not telling.main:
                continue
            for first in earlier[telling.main][-_MAX_NAMESAKES:]:
                surplus = self._likeness(self._all[first], telling) - self._needed(self._all[first], telling)
                if surplus >= 0 and self.could_be_one(first, second):
                    yield surplus, first, second
            earlier[telling.main].append(second)

    def could_be_one(self, first: int, second: int) -> bool:
        """Whether nothing rules out that two events are the same. What one source tells as two events stays two."""
        one, other = self._all[first], self._all[second]
        is_possible = one.source != other.source and math.isfinite(self._needed(one, other))
        return is_possible and self._matcher.could_be_one(first, second)

    def _needed(self, one: _Telling, other: _Telling) -> float:
        """Returns how alike two tellings must be to merge. It is infinite if their dates or figures keep them apart."""
        has_other_numbers = bool(one.numbers - other.numbers and other.numbers - one.numbers)
        if not (one.date and other.date and one.date.frame is other.date.frame):
            return math.inf if has_other_numbers else _WITHOUT_DATES
        start, end = one.date.bounds(other.date.zone)
        other_start, other_end = other.date.bounds()
        apart = max(start - other_end, other_start - end)
        if apart <= 0:
            return math.inf if has_other_numbers and one.numbers.isdisjoint(other.numbers) else _WITH_DATES
        is_near = apart < _NEAR and min(one.date.grain, other.date.grain) >= Grain.DAY
        is_routine = any(len(self._days[each.main, each.words]) > 2 for each in (one, other))
        is_one_life = one.main in _ONCE_IN_A_LIFE and bool(one.words & other.words)
        return _NEAR_DATES if (is_near or is_one_life) and not (is_routine or has_other_numbers) else math.inf

    def _likeness(self, one: _Telling, other: _Telling) -> float:
        likeness = (1 - _SENTENCE_SHARE) * self._cosine(one.words, other.words)
        likeness += _SENTENCE_SHARE * self._cosine(one.sentence, other.sentence)
        is_the_only_one = self._uses[one.source, one.main] == self._uses[other.source, other.main] == 1
        return likeness + _ONLY_ONE * is_the_only_one

    def _cosine(self, one: frozenset[str], other: frozenset[str]) -> float:
        """Returns the cosine similarity of two sets of words, in which a rare word counts for more."""

        def size(words: frozenset[str]) -> float:
            return math.fsum(1 / math.sqrt(1 + self._sentences_with[word]) for word in words)

        return size(one & other) / math.sqrt(size(one) * size(other)) if one & other else 0.0
