"""An approximation of TRACIE's easy/hard split, whose flags were never released.

People wrote the explicit event of an easy instance. That of a hard one was cut from the story by a program, which
left the verb bare: "Fred love tacos". A copy with its verb still inflected is taken for a person's.
"""

import functools
import random
import re
from collections.abc import Callable, Sequence

import lemminflect

from symtime_jax.core.errors import InputError
from symtime_jax.core.examples import OrderExample, Query
from symtime_jax.core.sentences import sentence_spans

TRAINING_SHARE = 0.2

Labelled = tuple[Query, bool]


def split_easy_hard(hypotheses: Sequence[Labelled]) -> tuple[list[Labelled], list[Labelled]]:
    """A fifth of the questions, all easy, to train on; and the rest."""
    questions = list(dict.fromkeys(map(_question, hypotheses)))
    easy, wanted = [question for question in questions if not is_hard(question)], TRAINING_SHARE * len(questions)
    if len(easy) < wanted:
        raise InputError(f"Only {len(easy)} of {len(questions)} questions are easy. Use TRACIE's own files.")
    chosen = set(random.Random(0).sample(easy, round(wanted)))
    train = [each for each in hypotheses if _question(each) in chosen]
    return train, [each for each in hypotheses if _question(each) not in chosen]


def is_hard(query: Query) -> bool:
    """Whether one sentence has the explicit event's words in order, but only once a verb is made bare."""
    event = _words(query.hypothesis.event_b)
    sentences = [_words(query.story[start:end]) for start, end in sentence_spans(query.story.replace('"', " "))]

    def is_copied(forms: Callable[[str], set[str]]) -> bool:
        return any(_in_order(event, [forms(word) for word in sentence]) for sentence in sentences)

    return is_copied(_with_bare_forms) and not is_copied(lambda word: {word})


def _question(labelled: Labelled) -> Query:
    """The same for a hypothesis and its opposite, and for a repeat that TRACIE labels the other way."""
    return OrderExample.of(*labelled).query


def _words(text: str) -> list[str]:
    return re.findall(r"\w+", text.lower().replace("n't", " n't"))


@functools.cache
def _with_bare_forms(word: str) -> set[str]:
    return {word, *lemminflect.getAllLemmas(word, "VERB").get("VERB", ())}


def _in_order(words: Sequence[str], places: Sequence[set[str]]) -> bool:
    remaining = iter(places)
    return all(any(word in forms for forms in remaining) for word in words)
