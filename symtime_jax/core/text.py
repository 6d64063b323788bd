"""The one clean form of users' text, and the limits on its size."""

import re

from symtime_jax.core.errors import InputError

MAX_STORY_CHARACTERS = 100_000
MAX_EVENT_CHARACTERS = 1_000

# Word processors curl quotation marks, and pasted text brings byte-order marks, zero-width spaces and soft hyphens.
_AS_TYPED = str.maketrans("‘’“”", "''\"\"", "\ufeff\u200b\u00ad")
_SURROGATE = re.compile("[\ud800-\udfff]")
# By their first bytes, as they read under `errors="surrogateescape"`.
_OTHER_FORMATS = {
    mark.decode(errors="surrogateescape"): problem
    for mark, problem in {
        b"PK\x03\x04": "this is an .xlsx, a .docx or another zip archive. Save it as CSV or text, or unpack it.",
        b"\xd0\xcf\x11": "this is an .xls or a .doc file. Save it as CSV or text.",
        b"\x1f\x8b": "this is gzip data. Unpack it, or add .gz to its name.",
        b"BZh91AY": "this is bzip2 data. Unpack it.",
        b"\xfd7zXZ": "this is xz data. Unpack it.",
        b"%PDF-": "this is a PDF. Save its text as a plain file.",
    }.items()
}


def as_typed(text: str) -> str:
    """`text` with straight quotation marks and single spaces."""
    return " ".join((text if text.isascii() else text.translate(_AS_TYPED)).split())


def other_format(head: str) -> str | None:
    """What is wrong with a file that opens with `head`, if it is of a format that is often taken for text."""
    return next((problem for mark, problem in _OTHER_FORMATS.items() if head.startswith(mark)), None)


def clean_text(text: object, what: str, limit: int, trailing: str = "") -> str:
    """Single-spaced `text`, less any `trailing` characters. `what` names it if it is empty, too long or not text."""
    if not isinstance(text, str):
        raise InputError(f"{what} must be text, not {type(text).__name__}. Give it as one string.")
    cleaned = as_typed(text).rstrip(trailing)
    if len(cleaned) > limit:
        raise InputError(f"{what} has {len(cleaned):,} characters and the limit is {limit:,}. Shorten it.")
    if not text.isascii() and _SURROGATE.search(text):
        raise InputError(f"{what} is not valid Unicode. Encode it as UTF-8.")
    if not cleaned.strip(". "):
        raise InputError(f"{what} is empty. Fill it in.")
    return cleaned


def clean_story(story: object) -> str:
    return clean_text(story, "the story", MAX_STORY_CHARACTERS)


def clean_event(event: object, what: str = "the event") -> str:
    """An event is a phrase, so a final full stop makes no difference."""
    return clean_text(event, what, MAX_EVENT_CHARACTERS, trailing=". ")
