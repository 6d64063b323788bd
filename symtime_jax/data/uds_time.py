"""UDS-Time's durations (Vashishtha et al. 2019) as training examples."""

from symtime_jax.core.errors import InputError
from symtime_jax.core.examples import DurationExample
from symtime_jax.core.text import clean_story
from symtime_jax.core.units import median_unit
from symtime_jax.data.clauses import clause_around


def duration_example(tokens: object, predicate_index: object, durations: object) -> DurationExample:
    """The predicate with the words of its own clause, labelled with the annotators' median."""
    if not (isinstance(tokens, list) and all(isinstance(token, str) and token.strip() for token in tokens)):
        raise InputError("`tokens` is not a list of words. Give the sentence word by word.")
    if not (isinstance(predicate_index, int) and 0 <= predicate_index < len(tokens)):
        raise InputError(f"`predicate_index` is out of range. Use a number from 0 to {len(tokens) - 1}.")
    if not (isinstance(durations, list) and durations):
        raise InputError("`durations` is not a list of units. Give at least one.")
    first, last = clause_around(tokens, predicate_index)
    event = " ".join(tokens[first : last + 1])
    return DurationExample(clean_story(" ".join(tokens)), event, median_unit(durations), predicate_index - first)
