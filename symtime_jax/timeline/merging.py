"""Several sources as one account, in which an event that they both tell is one event."""

import collections
import math
from collections.abc import Iterator, Sequence

from symtime_jax.text.lemmas import roots
from symtime_jax.text.sentences import without
from symtime_jax.text.times import find_time_phrases
from symtime_jax.timeline.account import Account
from symtime_jax.timeline.bars import TimelineEvent
from symtime_jax.timeline.constraints import Constraints

# How alike two tellings must be: if their dates agree, if one has none, and if the dates differ.
_WITH_DATES, _WITHOUT_DATES, _AGAINST_DATES = 0.25, 0.5, 0.7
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


def _alike(whole: Account, sources: Sequence[int]) -> Iterator[tuple[float, int, int]]:
    """Pairs from different sources with the same main word, whose other words and dates make them one event."""
    dates = Constraints(whole).dates
    labels, sentences = [_words(event.text) for event in whole.events], list(map(_sentence_words, whole.events))
    counts = collections.Counter(word for words in {frozenset(each) for each in sentences} for word in words)

    def shared(one: set[str], other: set[str]) -> float:
        """The cosine, in which a rare word counts for more."""
        sizes = [sum(1 / math.sqrt(1 + counts[word]) for word in words) for words in (one & other, one, other)]
        return sizes[0] and sizes[0] / math.sqrt(sizes[1] * sizes[2])

    by_word = collections.defaultdict[frozenset[str], list[int]](list)
    for second, event in enumerate(whole.events):
        namesakes = by_word[main := frozenset(roots(event.word))]
        for first in (each for each in namesakes[-_MAX_NAMESAKES:] if main and sources[each] != sources[second]):
            needed, (one, other) = _WITHOUT_DATES, (dates.get(each) for each in (first, second))
            if one and other and one.moment.frame is other.moment.frame:
                (low, high), (other_low, other_high) = one.moment.bounds(other.moment.zone), other.moment.bounds()
                needed = _AGAINST_DATES if high < other_low or other_high < low else _WITH_DATES
            ours, theirs = labels[first] - main, labels[second] - main
            figures = [{word for word in words if word.isdigit()} for words in (ours, theirs)]
            likeness = (1 - _SENTENCE_SHARE) * (shared(ours, theirs) if ours or theirs else 0.5)
            likeness += _SENTENCE_SHARE * shared(sentences[first], sentences[second])
            if likeness >= needed and not (all(figures) and figures[0].isdisjoint(figures[1])):
                yield likeness - needed, first, second
        namesakes.append(second)


def _words(text: str) -> set[str]:
    return roots(without(text, [(phrase.start, phrase.end) for phrase in find_time_phrases(text)]))


def _sentence_words(event: TimelineEvent) -> set[str]:
    return _words(event.citations[0].quotation) if event.citations else set()
