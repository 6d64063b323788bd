"""Several sources as one account, in which an event that they both tell is one event."""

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

# How alike two tellings must be if their dates agree, if they differ a little, and if one is lacking.
_WITH_DATES, _NEAR_DATES, _WITHOUT_DATES = 0.25, 0.4, 0.55
_NEAR = 3 * DAY
_ONCE_IN_A_LIFE = ("bear", "die")  # With these, dates that differ by any amount are a conflict.
_ONLY_ONE = 0.4  # Added if neither source has another event with that main word.
_SENTENCE_SHARE = 0.25
_MAX_NAMESAKES = 200  # Events with a commoner main word, such as "said", are compared with the last so many.


def merge(graphs: Sequence[EventGraph]) -> EventGraph:
    """Joins the sources' accounts. Events become one only if every two of them could be, the likeliest first."""
    if len(graphs) == 1:
        return graphs[0]
    whole = EventGraph("", [])
    for graph in graphs:
        whole.append(graph)
    tellings = _Tellings(whole, [number for number, graph in enumerate(graphs) for _ in graph.events])
    groups = {number: [number] for number in range(len(whole.events))}
    for _, first, second in sorted(tellings.alike(), reverse=True):
        one, other = groups[first], groups[second]
        if all(tellings.could_be_one(*pair) for pair in itertools.product(one, other)):
            groups |= dict.fromkeys(one + other, one + other)
    return whole.regrouped([min(groups[number]) for number in range(len(whole.events))])


class _Telling(NamedTuple):
    """One source's event: the roots of its main word, its other words and its sentence's, and its date."""

    source: int
    main: str
    words: frozenset[str]
    sentence: frozenset[str]
    date: Moment | None

    @classmethod
    def of(cls, event: TimelineEvent, source: int, date: Moment | None) -> "_Telling":
        main, sentence = root_of(event.word), event.citations[0].quotation if event.citations else ""
        own, around = (
            frozenset(term.root for term in read_wording(text, main).terms) for text in (event.text, sentence)
        )
        return cls(source, main, own, around, date)

    @property
    def numbers(self) -> set[str]:
        return {word for word in self.sentence if any(map(str.isdigit, word))}


class _Tellings:
    """All the sources' events, by their numbers in the whole account."""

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
        """The pairs that are alike enough to be one event, each behind how much more alike it is than need be."""
        earlier = collections.defaultdict[str, list[int]](list)
        for second, telling in enumerate(self._all):
            for first in earlier[telling.main][-_MAX_NAMESAKES:] if telling.main else ():
                surplus = self._likeness(self._all[first], telling) - self._needed(self._all[first], telling)
                if surplus >= 0 and self.could_be_one(first, second):
                    yield surplus, first, second
            earlier[telling.main].append(second)

    def could_be_one(self, first: int, second: int) -> bool:
        """What one source tells as two events stays two."""
        one, other = self._all[first], self._all[second]
        is_possible = one.source != other.source and math.isfinite(self._needed(one, other))
        return is_possible and self._matcher.could_be_one(first, second)

    def _needed(self, one: _Telling, other: _Telling) -> float:
        """How alike their words must be, which is infinite where their dates or their figures keep them apart."""
        has_other_numbers = bool(one.numbers - other.numbers and other.numbers - one.numbers)
        if not (one.date and other.date and one.date.frame is other.date.frame):
            return math.inf if has_other_numbers else _WITHOUT_DATES
        (start, end), (other_start, other_end) = one.date.bounds(other.date.zone), other.date.bounds()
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
        """A rare word counts for more."""

        def size(words: frozenset[str]) -> float:
            return math.fsum(1 / math.sqrt(1 + self._sentences_with[word]) for word in words)

        return size(one & other) / math.sqrt(size(one) * size(other)) if one & other else 0.0
