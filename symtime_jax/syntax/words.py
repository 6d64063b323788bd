"""Finding an event's verb and clause in words that are not parsed."""

import re
from collections.abc import Sequence

# A sentence holds several events, and the question prompt marks no verb: the phrase must single one out.
_WORDS_BEFORE, _WORDS_AFTER = 4, 7
_CLAUSE_EDGES = frozenset(
    {*',;:.!?()[]"', "--", "...", "and", "but", "or", "because", "that", "which", "who", "when", "while", "if"}
)

FUNCTION_WORDS = frozenset(
    "a an the this that these those i me my we us our you your he him his she her it its they them their s of "  # noqa: SIM905
    "to in on at by for from with into as and or is are was were be been being has have had do does did will "
    "before after".split()
)


def content_words(text: str) -> list[str]:
    """Returns the words of a text in lower case and in order, without function words such as "the"."""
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
