"""UDS-Time's durations (Vashishtha et al. 2019) as training examples."""

from symtime_jax.core.errors import InputError
from symtime_jax.core.examples import DurationExample
from symtime_jax.core.text import clean_story
from symtime_jax.core.units import median_unit

# A sentence holds several events, and the question prompt marks no verb: the phrase must single one out.
_WORDS_BEFORE, _WORDS_AFTER = 4, 7
_CLAUSE_EDGES = frozenset(
    {*',;:.!?()[]"', "--", "...", "and", "but", "or", "because", "that", "which", "who", "when", "while", "if"}
)


def duration_example(tokens: object, predicate_index: object, durations: object) -> DurationExample:
    """The predicate with the words of its own clause, labelled with the annotators' median."""
    if not (isinstance(tokens, list) and all(isinstance(token, str) and token.strip() for token in tokens)):
        raise InputError("`tokens` is not a list of words. Give the sentence word by word.")
    if not (isinstance(predicate_index, int) and 0 <= predicate_index < len(tokens)):
        raise InputError(f"`predicate_index` is out of range. Use a number from 0 to {len(tokens) - 1}.")
    if not (isinstance(durations, list) and durations):
        raise InputError("`durations` is not a list of units. Give at least one.")

    def inside(index: int) -> bool:
        near = predicate_index - _WORDS_BEFORE <= index <= predicate_index + _WORDS_AFTER
        return near and 0 <= index < len(tokens) and tokens[index].lower() not in _CLAUSE_EDGES

    first = last = predicate_index
    while inside(first - 1):
        first -= 1
    while inside(last + 1):
        last += 1
    event = " ".join(tokens[first : last + 1])
    return DurationExample(clean_story(" ".join(tokens)), event, median_unit(durations), predicate_index - first)
