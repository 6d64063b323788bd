"""`find_times`: the dates and times of a text, as users get them."""

from typing import NamedTuple

from symtime_jax.core.hypotheses import clean_text
from symtime_jax.core.labelled_documents import MAX_DOCUMENT_CHARACTERS
from symtime_jax.documents.layout import lay_out
from symtime_jax.times.in_document import Created, DocumentTimes


class TimeExpression(NamedTuple):
    """A date or a time that a text mentions.

    Attributes:
        start, end: Where it starts and ends in the text as that was given, in characters.
        text: Its words.
        value: The time in ISO 8601, or None if the text does not fix it.
    """

    start: int
    end: int
    text: str
    value: str | None


def find_times(text: str, created: Created = None, *, day_first: bool | None = None) -> list[TimeExpression]:
    """Returns the dates and times that a text mentions, in order.

    Args:
        text: Plain text or Markdown.
        created: The day on which it was written, which phrases such as "yesterday" count from.
        day_first: Whether 3/4 is the third of April. If None, the text's other dates decide.

    >>> find_times("We met last Tuesday.", created="2021-05-18")
    [TimeExpression(start=7, end=19, text='last Tuesday', value='2021-05-11')]
    """
    if text != "" and not (isinstance(text, str) and text.isspace()):
        clean_text(text, "the text", MAX_DOCUMENT_CHARACTERS)
    layout = lay_out(text)
    found = []
    for mention in DocumentTimes(layout, created, day_first).mentions:
        first, last = mention.phrase.words
        start, end = layout.in_input(mention.offset + first, mention.offset + last)
        found.append(TimeExpression(start, end, text[start:end], mention.moment.value if mention.moment else None))
    return found
