"""Which sentence shares the most words with an event, for an event that no sentence need tell."""

import collections
import re
from collections.abc import Sequence

_STEM_LETTERS = 4


def most_like(event: str, sentences: Sequence[str]) -> int:
    """The number of the sentence that shares the most telling words with an event."""
    return best_overlap(event, list(map(stems_of, sentences)))


def best_overlap(event: str, passages: Sequence[frozenset[str]]) -> int:
    """Returns the number of the passage that shares the most telling words with an event. The first wins a tie.

    Each passage is given as its `stems_of`, so that these need be found only once for many events.
    """
    stems = stems_of(event)
    shared = [sorted(stems & passage) for passage in passages]
    # A word that is everywhere says little about where an event is.
    frequency = collections.Counter(stem for each in shared for stem in each)
    likeness = [sum(1 / frequency[stem] for stem in each) for each in shared]
    return likeness.index(max(likeness))


def stems_of(text: str) -> frozenset[str]:
    """Returns the first four letters of each word in lower case, so that "opened" and "opens" are alike."""
    return frozenset(word[:_STEM_LETTERS] for word in re.findall(r"\w+", text.lower()))
