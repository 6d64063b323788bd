"""Reading one of a user's documents, or finding those in a folder, within the limits of size."""

from collections.abc import Callable, Iterator
from pathlib import Path

from symtime_jax.core.errors import InputError, first_line, require_extra
from symtime_jax.core.labelled_documents import MAX_DOCUMENT_CHARACTERS
from symtime_jax.datasets.rows import NOT_UTF8, TextFile
from symtime_jax.documents.converters import CONVERTERS, pdf_pages

MAX_FILE_BYTES = 50_000_000


def read_text(file: TextFile) -> str:
    """Returns a document's text. The name's ending tells Word, HTML and PDF, and any other file is read as UTF-8."""
    if file.path.is_file() and file.path.stat().st_size > MAX_FILE_BYTES:
        raise InputError(f"{file.name} is past the limit of {MAX_FILE_BYTES // 10**6} MB. Give it a part at a time.")
    convert = CONVERTERS.get(file.path.suffix.lower())
    parts = _converted(file, convert) if convert else text_lines(file)
    text = ""
    for part in parts:
        text += part
        if len(text) > MAX_DOCUMENT_CHARACTERS:
            limit = f"{MAX_DOCUMENT_CHARACTERS:,} characters"
            raise InputError(f"{file.name} is past the limit of {limit}. Give it a part at a time.")
    if not text.strip():
        remedy = "If it is a scan, have its text recognised first" if convert is pdf_pages else "Put a story in it"
        raise InputError(f"{file.name} is empty of text. {remedy}.")
    return text


def files_under(folder: Path) -> list[Path]:
    """Returns the files at any depth, sorted, without hidden ones or those by which Word marks a document as open."""
    found = (path for path in sorted(folder.rglob("*")) if path.is_file())
    return [path for path in found if not any(part.startswith((".", "~$")) for part in path.relative_to(folder).parts)]


def text_lines(file: TextFile) -> Iterator[str]:
    """Yields a plain file's lines with their own line endings, or raises `InputError` at one that is not UTF-8."""
    for number, line in file.lines(newline=""):  # Places in the text are those in the file.
        if NOT_UTF8.search(line):
            raise file.error(number, "this is not UTF-8 text. Save the story as plain text in UTF-8.")
        yield line


def _converted(file: TextFile, convert: Callable[[Path], Iterator[str]]) -> Iterator[str]:
    require_extra("timeline", f"Reading {file.name}")
    try:
        yield from convert(file.path)
    except Exception as error:  # Each library has its own errors, and lets others through on a damaged file.
        raise InputError(f"{file.name} cannot be read ({first_line(error)}). Save it again, or as text.") from error
