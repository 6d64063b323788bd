"""Shortening a story to the sentences around its events, so that it fits the model's window."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from symtime_jax.matching.overlap import best_overlap, stems_of
from symtime_jax.syntax.sentences import sentence_spans

_MAX_PASSAGE_WORDS = 40  # Text without full stops must still come apart.


class Passage(NamedTuple):
    tokens: Sequence[int]
    stems: frozenset[str]


def split_story(story: str, tokenize: Callable[[str], Sequence[int]]) -> list[Passage]:
    """A story's sentences, with very long ones in parts."""
    passages = []
    for first, last in sentence_spans(story):
        words = story[first:last].split()
        for start in range(0, len(words), _MAX_PASSAGE_WORDS):
            text = " ".join(words[start : start + _MAX_PASSAGE_WORDS])
            passages.append(Passage(tokenize(text), stems_of(text)))
    return passages


def shorten(passages: Sequence[Passage], events: Sequence[str], budget: int) -> list[int]:
    """At most `budget` tokens, in story order: the sentence most like each event, then those nearest to them."""
    matches = {best_overlap(event, [passage.stems for passage in passages]) for event in events}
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
