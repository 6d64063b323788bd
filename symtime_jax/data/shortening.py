"""Fitting a long story into a window, around the events that are asked about."""

import collections
import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

_SENTENCE_GAP = re.compile(r"(?<=[.!?])\s+|(?<=[.!?][\"'])\s+")
_MAX_PASSAGE_WORDS = 40  # Text without full stops must still come apart.
_STEM_LETTERS = 4


class Passage(NamedTuple):
    tokens: Sequence[int]
    stems: frozenset[str]


def split_story(story: str, tokenize: Callable[[str], Sequence[int]]) -> list[Passage]:
    """A story's sentences, with very long ones in parts."""
    passages = []
    for sentence in _SENTENCE_GAP.split(story):
        words = sentence.split()
        for start in range(0, len(words), _MAX_PASSAGE_WORDS):
            text = " ".join(words[start : start + _MAX_PASSAGE_WORDS])
            passages.append(Passage(tokenize(text), _stems(text)))
    return passages


def shorten(passages: Sequence[Passage], events: Sequence[str], budget: int) -> list[int]:
    """At most `budget` tokens, in story order: the sentence most like each event, then those nearest to them."""
    matches = {_best_match(event, [passage.stems for passage in passages]) for event in events}
    anchors = sorted(matches, key=lambda index: (len(passages[index].tokens), index))
    kept = {}
    for place, index in enumerate(anchors):
        kept[index] = passages[index].tokens[: budget // (len(anchors) - place)]
        budget -= len(kept[index])
    for index in sorted(range(len(passages)), key=lambda index: min(abs(index - anchor) for anchor in anchors)):
        if index not in kept and len(passages[index].tokens) <= budget:
            kept[index] = passages[index].tokens
            budget -= len(kept[index])
    return [token for index in sorted(kept) for token in kept[index]]


def most_like(event: str, sentences: Sequence[str]) -> int:
    """The number of the sentence that shares the most telling words with an event."""
    return _best_match(event, list(map(_stems, sentences)))


def _best_match(event: str, passages: Sequence[frozenset[str]]) -> int:
    stems = _stems(event)
    shared = [sorted(stems & passage) for passage in passages]
    # A word that is everywhere says little about where an event is.
    frequency = collections.Counter(stem for each in shared for stem in each)
    likeness = [sum(1 / frequency[stem] for stem in each) for each in shared]
    return likeness.index(max(likeness))


def _stems(text: str) -> frozenset[str]:
    return frozenset(word[:_STEM_LETTERS] for word in re.findall(r"\w+", text.lower()))
