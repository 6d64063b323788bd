"""The words around a marked verb, for corpora that give an event as one word."""

from collections.abc import Sequence

# A sentence holds several events, and the question prompt marks no verb: the phrase must single one out.
_WORDS_BEFORE, _WORDS_AFTER = 4, 7
_CLAUSE_EDGES = frozenset(
    {*',;:.!?()[]"', "--", "...", "and", "but", "or", "because", "that", "which", "who", "when", "while", "if"}
)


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
