"""Several sources as one account, in which an event that they both tell is one event."""

import collections
import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from symtime_jax.core.dates import HOUR, Grain
from symtime_jax.text.lemmas import root, roots
from symtime_jax.text.sentences import without
from symtime_jax.text.times import find_time_phrases
from symtime_jax.timeline.account import Account, Dated
from symtime_jax.timeline.bars import TimelineEvent
from symtime_jax.timeline.constraints import Constraints

# How alike two tellings must be: if their dates agree, differ a little, are lacking, or are far apart.
_WITH_DATES, _NEAR_DATES, _WITHOUT_DATES, _AGAINST_DATES = 0.25, 0.4, 0.55, 0.85
_NEAR_GRAINS = 3
_ONLY_ONE = 0.4  # Added if neither source has another event with that main word.
_SENTENCE_SHARE = 0.25
_MAX_NAMESAKES = 200  # Events with a commoner main word, such as "said", are compared with the last so many.


def merge(accounts: Sequence[Account]) -> Account:
    if len(accounts) == 1:
        return accounts[0]
    whole = Account("", [])
    for account in accounts:
        whole.append(account)
    numbers = list(range(len(whole.events)))
    sources = [{number} for number, account in enumerate(accounts) for _ in account.events]
    for _, first, second in sorted(_alike(whole, [min(each) for each in sources]), reverse=True):
        kept, gone = sorted((numbers[first], numbers[second]))
        if not sources[kept] & sources[gone]:  # What one source tells as two events stays two.
            sources[kept] |= sources[gone]
            numbers = [kept if number == gone else number for number in numbers]
    return whole.regrouped(numbers)


class _Telling(NamedTuple):
    """The roots of an event's words: the main one, those before and after that, and its sentence's."""

    source: int
    main: str
    doer: set[str]
    rest: set[str]
    sentence: set[str]

    @classmethod
    def of(cls, event: TimelineEvent, source: int) -> "_Telling":
        before, _, after = event.text.partition(event.word or event.text)
        sentence = _words(event.citations[0].quotation) if event.citations else set()
        return cls(source, root(event.word), _words(before), _words(after), sentence)

    def differs_from(self, other: "_Telling") -> bool:
        """It is done to something else, by someone else to nothing shared, or the other way round."""
        is_unlike = [
            a and b and not (a & other.sentence or b & self.sentence)
            for a, b in zip(self[2:4], other[2:4], strict=True)
        ]
        is_swapped = self.doer & other.rest and other.doer & self.rest and not self.doer & other.doer
        figures = [{word for word in each.rest if word.isdigit()} for each in (self, other)]
        has_other_figures = all(figures) and figures[0].isdisjoint(figures[1])
        return bool(is_unlike[1] or (is_unlike[0] and not self.rest & other.rest) or is_swapped or has_other_figures)


def _alike(whole: Account, sources: Sequence[int]) -> Iterator[tuple[float, int, int]]:
    """Pairs from different sources with the same main word, whose other words and dates make them one event."""
    dates, tellings = Constraints(whole).dates, list(map(_Telling.of, whole.events, sources))
    counts = collections.Counter(word for words in {frozenset(each.sentence) for each in tellings} for word in words)
    uses = collections.Counter(each[:2] for each in tellings)

    def shared(one: set[str], other: set[str]) -> float:
        """The cosine, in which a rare word counts for more."""
        sizes = [sum(1 / math.sqrt(1 + counts[word]) for word in words) for words in (one & other, one, other)]
        return sizes[0] and sizes[0] / math.sqrt(sizes[1] * sizes[2])

    by_word = collections.defaultdict[str, list[int]](list)
    for second, theirs in enumerate(tellings):
        for first in by_word[theirs.main][-_MAX_NAMESAKES:] if theirs.main else ():
            if (ours := tellings[first]).source == theirs.source or ours.differs_from(theirs):
                continue
            likeness = (1 - _SENTENCE_SHARE) * shared(ours.doer | ours.rest, theirs.doer | theirs.rest)
            likeness += _SENTENCE_SHARE * shared(ours.sentence, theirs.sentence)
            likeness += _ONLY_ONE * (uses[ours[:2]] == uses[theirs[:2]] == 1)
            if (surplus := likeness - _needed(dates.get(first), dates.get(second))) >= 0:
                yield surplus, first, second
        by_word[theirs.main].append(second)


def _needed(one: Dated | None, other: Dated | None) -> float:
    if not (one and other and one.moment.frame is other.moment.frame):
        return _WITHOUT_DATES
    (low, high), (other_low, other_high) = one.moment.bounds(other.moment.zone), other.moment.bounds()
    apart, grain = max(low - other_high, other_low - high), min(one.moment.grain, other.moment.grain, Grain.DAY)
    return _WITH_DATES if apart <= 0 else _NEAR_DATES if apart < _NEAR_GRAINS * grain.hours * HOUR else _AGAINST_DATES


def _words(text: str) -> set[str]:
    return roots(without(text, [(phrase.start, phrase.end) for phrase in find_time_phrases(text)]))
