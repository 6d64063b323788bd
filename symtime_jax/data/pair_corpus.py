"""A corpus of event pairs, from a seven-column file or from TimeML documents."""

import itertools
from collections.abc import Iterator
from pathlib import Path

from symtime_jax.core.errors import InputError
from symtime_jax.core.event_pairs import Corpus, EventPair, Problem
from symtime_jax.data.checked_file import find_data
from symtime_jax.data.pair_table import read_pair_table
from symtime_jax.data.rows import TextFile
from symtime_jax.data.timeml_pairs import read_timeml_pairs

MAX_ROWS = 25_000
_DOCUMENT_SUFFIXES = (".tml", ".xml")


def read_corpus(name: str | Path, data_dir: str | Path | None = None) -> Corpus:
    """Reads a seven-column file, a TimeML document, or a folder with such documents at any depth."""
    file = find_data(str(name), data_dir)
    rows = list(itertools.islice(_rows(file), MAX_ROWS + 1))
    if len(rows) > MAX_ROWS:
        raise InputError(f"{file.name} has over {MAX_ROWS:,} rows or links, which is the limit. Take a sample.")
    pairs = tuple(row for row in rows if isinstance(row, EventPair))
    problems = tuple(row for row in rows if isinstance(row, Problem))
    if not pairs:
        # A row from the middle is neither a title nor a blank line at the end.
        cause = f"For one, {problems[len(problems) // 2]}" if problems else "Give seven-column rows, or TimeML links."
        raise InputError(f"{file.name} has no usable pair of events. {cause}")
    return Corpus(file.name, pairs, problems)


def _rows(file: TextFile) -> Iterator[EventPair | Problem]:
    if not file.path.is_dir():
        return read_timeml_pairs(file.path) if _is_document(file.path) else read_pair_table(file)
    documents = sorted(filter(_is_document, file.path.rglob("[!.]*")))
    if not documents:
        raise InputError(f"There is no .tml or .xml file under {file.name}. Give TimeML documents, or one file.")
    return itertools.chain.from_iterable(map(read_timeml_pairs, documents))


def _is_document(path: Path) -> bool:
    return path.suffix.lower() in _DOCUMENT_SUFFIXES and path.is_file()
