"""Finding an event in text that is not parsed: its verb, its clause, and the sentences around it."""

import collections
import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

from symtime_jax.text.sentences import sentence_spans

# A sentence holds several events, and the question prompt marks no verb: the phrase must single one out.
_WORDS_BEFORE, _WORDS_AFTER = 4, 7
_CLAUSE_EDGES = frozenset(
    {*',;:.!?()[]"', "--", "...", "and", "but", "or", "because", "that", "which", "who", "when", "while", "if"}
)

_MAX_PASSAGE_WORDS = 40  # Text without full stops must still come apart.
_STEM_LETTERS = 4
FUNCTION_WORDS = frozenset(
    "a an the this that these those i me my we us our you your he him his she her it its they them their s of "  # noqa: SIM905
    "to in on at by for from with into as and or is are was were be been being has have had do does did will "
    "before after".split()
)


def content_words(text: str) -> list[str]:
    return [word for word in re.findall(r"\w+", text.lower()) if word not in FUNCTION_WORDS]


def tag_words(words: Sequence[str]) -> list[str]:
    """Each word's likeliest part of speech in a dictionary, as a Penn Treebank tag."""
    from textblob.en import parser  # It brings NLTK, which takes a second to import.

    return [tag for _, tag in parser.find_tags(words)]


def first_verb_index(event: str) -> int:
    """The verb's place among the event's space-separated words, or 0 if there is none."""
    tags = tag_words([re.sub(r"n't$|^\W+|\W+$", "", word) or word for word in event.split()])  # It knows no "didn't".
    verbs = (index for index, tag in enumerate(tags) if tag.startswith("VB"))
    return next(verbs, 0)


def clause_around(words: Sequence[str], verb: int, rival: int | None = None) -> tuple[int, int]:
    """The first and last word of the verb's clause, which never takes in the word at `rival`."""

    def inside(index: int) -> bool:
        near = verb - _WORDS_BEFORE <= index <= verb + _WORDS_AFTER and index != rival
        return near and 0 <= index < len(words) and words[index].lower() not in _CLAUSE_EDGES

    first = last = verb
    while inside(first - 1):
        first -= 1
    while inside(last + 1):
        last += 1
    return first, last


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
