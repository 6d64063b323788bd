"""The one clean form of users' text, and the limits on its size."""

import re

from symtime_jax.core.errors import InputError

MAX_STORY_CHARACTERS = 100_000
MAX_EVENT_CHARACTERS = 1_000

# Word processors curl quotation marks, and pasted text brings byte-order marks, zero-width spaces and soft hyphens.
_AS_TYPED = str.maketrans("‘’“”", "''\"\"", "\ufeff\u200b\u00ad")
_SURROGATE = re.compile("[\ud800-\udfff]")


def as_typed(text: str) -> str:
    """`text` with straight quotation marks and single spaces."""
    return " ".join((text if text.isascii() else text.translate(_AS_TYPED)).split())


def clean_text(text: object, what: str, limit: int) -> str:
    """Single-spaced `text`. `what` names it in the error if it is empty, too long or not text."""
    if not isinstance(text, str):
        raise InputError(f"{what} must be text, not {type(text).__name__}. Give it as one string.")
    if len(text) > limit:
        raise InputError(f"{what} has {len(text):,} characters and the limit is {limit:,}. Shorten it.")
    if not text.isascii() and _SURROGATE.search(text):
        raise InputError(f"{what} is not valid Unicode. Encode it as UTF-8.")
    cleaned = as_typed(text)
    if not cleaned.strip(". "):
        raise InputError(f"{what} is empty. Fill it in.")
    return cleaned


def clean_story(story: object) -> str:
    return clean_text(story, "the story", MAX_STORY_CHARACTERS)


def clean_event(event: object, what: str = "the event") -> str:
    """An event is a phrase, so a final full stop makes no difference."""
    return clean_text(event, what, MAX_EVENT_CHARACTERS).rstrip(". ")
