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
    frequency = collections.Counter(stem for passage in passages for stem in passage.stems)

    def best_match(event: str) -> int:
        stems = _stems(event)
        # A word that is everywhere says little about where an event is.
        likeness = [sum(1 / frequency[stem] for stem in sorted(stems & passage.stems)) for passage in passages]
        return likeness.index(max(likeness))

    anchors = sorted({best_match(event) for event in events}, key=lambda index: (len(passages[index].tokens), index))
    kept = {}
    for place, index in enumerate(anchors):
        kept[index] = passages[index].tokens[: budget // (len(anchors) - place)]
        budget -= len(kept[index])
    for index in sorted(range(len(passages)), key=lambda index: min(abs(index - anchor) for anchor in anchors)):
        if index not in kept and len(passages[index].tokens) <= budget:
            kept[index] = passages[index].tokens
            budget -= len(kept[index])
    return [token for index in sorted(kept) for token in kept[index]]


def _stems(text: str) -> frozenset[str]:
    return frozenset(word[:_STEM_LETTERS] for word in re.findall(r"\w+", text.lower()))
