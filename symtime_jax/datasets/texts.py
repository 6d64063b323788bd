"""Finding the documents in a user's folder, and reading a file's text or lines."""

from collections.abc import Iterator
from pathlib import Path

from symtime_jax.datasets.rows import NOT_UTF8, TextFile
from symtime_jax.documents.reading import read_document


def read_text(file: TextFile) -> str:
    """Returns the text of a document of any format. `read_document` also tells what was not read."""
    return read_document(file.path, file.name).text


def files_under(folder: Path) -> list[Path]:
    """Returns the files at any depth, sorted, without hidden ones or those by which Word marks a document as open."""
    return [path for path in _visible_under(folder) if path.is_file()]


def linked_folders(folder: Path) -> list[Path]:
    """Returns the links to folders, at any depth, which `files_under` does not follow."""
    return [path for path in _visible_under(folder) if path.is_symlink() and path.is_dir()]


def _visible_under(folder: Path) -> Iterator[Path]:
    for path in sorted(folder.rglob("*")):
        if not any(part.startswith((".", "~$")) for part in path.relative_to(folder).parts):
            yield path


def text_lines(file: TextFile) -> Iterator[str]:
    """Yields a plain file's lines with their own line endings, or raises `InputError` at one that is not UTF-8."""
    for number, line in file.lines(newline=""):  # Places in the text are those in the file.
        if NOT_UTF8.search(line):
            raise file.error(number, "this is not UTF-8 text. Save the story as plain text in UTF-8.")
        yield line
