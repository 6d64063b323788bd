"""`find_times`: the dates and times of a text, as users get them."""

from typing import NamedTuple

from symtime_jax.core.hypotheses import clean_text
from symtime_jax.core.labelled_documents import MAX_DOCUMENT_CHARACTERS
from symtime_jax.documents.layout import lay_out
from symtime_jax.times.in_document import Created, DocumentTimes


class TimeExpression(NamedTuple):
    """Its characters in the text as it was given. `value` is in ISO 8601, or None if the text does not fix it."""

    start: int
    end: int
    text: str
    value: str | None


def find_times(text: str, created: Created = None, *, day_first: bool | None = None) -> list[TimeExpression]:
    """A text's dates and times, in order. `created` is the day on which it was written.

    >>> find_times("We met last Tuesday.", created="2021-05-18")
    [TimeExpression(start=7, end=19, text='last Tuesday', value='2021-05-11')]
    """
    if text != "" and not (isinstance(text, str) and text.isspace()):
        clean_text(text, "the text", MAX_DOCUMENT_CHARACTERS)
    layout, found = lay_out(text), []
    for mention in DocumentTimes(layout, created, day_first).mentions:
        start, end = layout.in_input(*(mention.offset + edge for edge in mention.phrase.words))
        found.append(TimeExpression(start, end, text[start:end], mention.moment.value if mention.moment else None))
    return found
