"""`read_document`: a file of any format in, and its text out."""

import gzip
import importlib
import math
import os
from pathlib import Path

from symtime_jax.core.errors import InputError, first_line, require_extra
from symtime_jax.documents.document import MAX_FILE_BYTES, Document, UnreadableError, check_length, check_limit

# The module that reads each ending. Each is imported on first use, as most need a library of the `timeline` extra.
_READERS = {
    ".pdf": "pdf.reading",
    ".docx": "word",
    ".html": "web",
    ".htm": "web",
    ".xhtml": "web",
    ".eml": "mail",
    ".rtf": "rich_text",
    ".csv": "delimited",
    ".tsv": "delimited",
    ".xlsx": "workbook",
}
_PLAIN = "plain"
_MEGABYTE = 10**6


def read_document(path: str | os.PathLike[str], name: str | None = None) -> Document:
    """Reads a file as its reader sees it, for `build_timeline`.

    The ending tells the format: .pdf, .docx, .html, .eml, .rtf, .csv, .tsv or .xlsx. Any other file is read as plain
    text or Markdown in UTF-8. A further .gz is unpacked first.

    Args:
        path: The file.
        name: What messages call it. The default is its path.

    Returns:
        The text, and a note for each part that was not read.

    Raises:
        InputError: If the file is missing, damaged, without text, or past a limit of size.
    """
    name = name or str(path)
    file = Path(path).expanduser()
    reader = _READERS.get(Path(file.name.lower().removesuffix(".gz")).suffix, _PLAIN)
    if reader != _PLAIN:
        require_extra("timeline", f"Reading {name}")
    read = importlib.import_module(f"symtime_jax.documents.formats.{reader}").read
    try:
        document: Document = read(_bytes_of(file))
        check_length(len(document.text))
    except UnreadableError as error:
        gap = "" if str(error).startswith((",", ":")) else " "
        raise InputError(f"{name}{gap}{error}") from error
    except Exception as error:  # Each library has its own errors, and lets others through on a damaged file.
        raise InputError(f"{name} cannot be read ({first_line(error)}). Save it again, or as text.") from error
    if not document.text.strip():
        raise InputError(" ".join([f"{name} is empty of text.", *(document.notes or ["Put a story in it."])]))
    return document


def _bytes_of(file: Path) -> bytes:
    try:
        with gzip.open(file) if file.suffix.lower() == ".gz" else file.open("rb") as stream:
            data = stream.read(MAX_FILE_BYTES + 1)
    except OSError as error:
        cause = error.strerror or first_line(error)
        raise UnreadableError(f"cannot be read: {cause}. Check the path and the file.") from error
    check_limit(math.ceil(len(data) / _MEGABYTE), MAX_FILE_BYTES // _MEGABYTE, "MB")
    return data
