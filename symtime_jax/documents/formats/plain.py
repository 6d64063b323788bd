"""Plain text and Markdown, in UTF-8."""

from symtime_jax.documents.document import Document, UnreadableError
from symtime_jax.io.files import other_format

_OPENING_BYTES = 16


def read(data: bytes) -> Document:
    """Returns the text as it is, so that places in it are those in the file."""
    return Document(decode(data, "Save the story as plain text in UTF-8."))


def decode(data: bytes, remedy: str) -> str:
    """Returns UTF-8 as text. Anything else is refused, with its line and the `remedy`."""
    if problem := other_format(data[:_OPENING_BYTES].decode(errors="surrogateescape")):
        raise UnreadableError(f": {problem}")
    data = data.removeprefix(b"\xef\xbb\xbf")
    try:
        if 4 * data.rstrip(b"\0").count(0) <= len(data):  # UTF-16 passes for UTF-8, with every other byte zero.
            return data.decode()
        place = data.index(b"\0")
    except UnicodeDecodeError as error:
        place = error.start
    line = data.count(b"\n", 0, place) + 1
    raise UnreadableError(f", line {line}: this is not UTF-8 text. {remedy}")
