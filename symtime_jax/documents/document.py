"""The one form that a file of any format is read into, and the limits of its size."""

import dataclasses

from symtime_jax.core.errors import InputError
from symtime_jax.core.labelled_documents import MAX_DOCUMENT_CHARACTERS

MAX_FILE_BYTES = 50_000_000


@dataclasses.dataclass(frozen=True)
class Document:
    """The text of a file, and what of the file was not read.

    Attributes:
        text: Plain text or Markdown. A form feed ends each page, if the file has pages. A citation's `start` and `end`
            count its characters.
        notes: A sentence for each part that was not read, such as a scanned page or an attachment.
    """

    text: str
    notes: tuple[str, ...] = ()


class UnreadableError(InputError):
    """Raised by the reader of a format. Its message goes on from the file's name, as in "is empty."."""


def as_document(story: str | Document) -> Document:
    """Returns a document as it is, and a string as a document with no notes."""
    return story if isinstance(story, Document) else Document(story)


def check_limit(amount: int, limit: int, unit: str) -> None:
    """Refuses a file that has more than `limit` of something, such as "pages"."""
    if amount > limit:
        raise UnreadableError(f"is past the limit of {limit:,} {unit}. Give it a part at a time.")


def check_length(characters: int) -> None:
    """Refuses a file with more text than a timeline takes. Readers call it with an estimate, before any slow work."""
    check_limit(characters, MAX_DOCUMENT_CHARACTERS, "characters")
