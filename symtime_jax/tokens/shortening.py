"""Shortening a story to the sentences around its events, so that it fits the model's window."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from symtime_jax.matching.overlap import best_overlap, stems_of
from symtime_jax.syntax.sentences import sentence_spans

_MAX_PASSAGE_WORDS = 40  # Text without full stops must still come apart.


class Passage(NamedTuple):
    """A sentence, or a part of a long one: its tokens, and the word stems by which events are matched to it."""

    tokens: Sequence[int]
    stems: frozenset[str]


def split_story(story: str, tokenize: Callable[[str], Sequence[int]]) -> list[Passage]:
    """Splits a story into passages: one for each sentence, and several for a very long sentence."""
    passages = []
    for first, last in sentence_spans(story):
        words = story[first:last].split()
        for start in range(0, len(words), _MAX_PASSAGE_WORDS):
            text = " ".join(words[start : start + _MAX_PASSAGE_WORDS])
            passages.append(Passage(tokenize(text), stems_of(text)))
    return passages


def shorten(passages: Sequence[Passage], events: Sequence[str], budget: int) -> list[int]:
    """Returns at most `budget` tokens of the passages, in the story's order.

    The passage that is most like each event is kept first, and cut if need be. The rest of the budget goes to whole
    passages, starting with those nearest to them.
    """
    stems = [passage.stems for passage in passages]
    matches = {best_overlap(event, stems) for event in events}
    # The shortest goes first, so that what it leaves of its share passes to the longer ones.
    anchors = sorted(matches, key=lambda index: (len(passages[index].tokens), index))
    kept = {}
    for place, index in enumerate(anchors):
        share = budget // (len(anchors) - place)
        kept[index] = passages[index].tokens[:share]
        budget -= len(kept[index])

    def distance_to_anchor(index: int) -> int:
        return min(abs(index - anchor) for anchor in anchors)

    for index in sorted(range(len(passages)), key=distance_to_anchor):
        if index not in kept and len(passages[index].tokens) <= budget:
            kept[index] = passages[index].tokens
            budget -= len(kept[index])
    return [token for index in sorted(kept) for token in kept[index]]
