"""Opens a user's file or folder, be it rows of our own or a corpus in TimeML, BRAT or MAVEN-ERE's format."""

import functools
import itertools
import logging
import operator
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any, TypeVar

from symtime_jax.core.errors import InputError
from symtime_jax.datasets.brat import read_brat
from symtime_jax.datasets.documents import holds_documents, parse_document, parse_for_reading
from symtime_jax.datasets.event_pairs import Problem, describe_problems
from symtime_jax.datasets.links import LinkedDocument, labelled
from symtime_jax.datasets.maven_ere import is_maven_ere, read_maven_ere
from symtime_jax.datasets.rows import CheckedFile, Row, TextFile, read_rows
from symtime_jax.datasets.timeml_corpus import read_linked_timeml

logger = logging.getLogger(__name__)

_READERS = {".tml": read_linked_timeml, ".ann": read_brat, ".xml": read_linked_timeml}
_EXAMPLES_SHOWN = 2

T = TypeVar("T")


def is_corpus(file: TextFile) -> bool:
    """Whether this is a MAVEN-ERE file, a TimeML or BRAT file, or a folder that has TimeML or BRAT files."""
    if _annotation_files(file):
        return True
    return file.path.is_file() and any(is_maven_ere(row.fields) for row in itertools.islice(read_rows(file), 1))


def has_documents(file: TextFile) -> bool:
    """Whether a file or a folder holds labelled documents in any format. Any other folder raises `InputError`."""
    if is_corpus(file):
        return True
    if file.path.is_dir():
        raise InputError(f"There is no .tml or .ann file under {file.name}. Give a TimeML or BRAT folder, or a file.")
    return holds_documents(file)


def open_checked(file: TextFile, parse: Callable[[Mapping[str, Any]], T], skip_invalid: bool = False) -> CheckedFile[T]:
    """Returns the checked rows of a file, or the documents of a corpus. It logs what of a corpus cannot be used.

    Args:
        file: A file in any format that `read_rows` knows, or a corpus.
        parse: Makes a value of a row's fields. A corpus is refused unless this is a parser of labelled documents.
        skip_invalid: Report each bad row or document and leave it out. Otherwise the first one raises `InputError`.
    """
    if not is_corpus(file):
        return CheckedFile(file, parse, skip_invalid)
    if parse not in (parse_document, parse_for_reading):
        raise InputError(f"{file.name} holds documents, which only a reader learns from. Use runs/finetune_reader.gin.")
    return CheckedFile(file, operator.itemgetter("document"), skip_invalid, _read_corpus(file, skip_invalid))


def _annotation_files(file: TextFile) -> list[Path]:
    """The TimeML and BRAT files at any depth. A folder's .xml files count only if it has neither .tml nor .ann."""
    paths = sorted(file.path.rglob("[!.]*")) if file.path.is_dir() else [file.path]
    known = [path for path in paths if path.suffix.lower() in _READERS and path.is_file()]
    return [path for path in known if path.suffix.lower() != ".xml"] or known


def _document_readers(file: TextFile) -> Iterable[Callable[[], LinkedDocument]]:
    """For each document, a function that reads it, so that a bad one does not stop the later ones."""
    if paths := _annotation_files(file):
        return (functools.partial(_READERS[path.suffix.lower()], path) for path in paths)
    return (functools.partial(read_maven_ere, file, row) for row in read_rows(file))


def _read_corpus(file: TextFile, skip_invalid: bool) -> list[Row]:
    """A row for each document, whose one field is the `LabelledDocument`."""
    rows: list[Row] = []
    problems: list[Problem] = []
    links = pairs = skipped = 0
    for number, read in enumerate(_document_readers(file), 1):
        try:
            linked = read()
            document, its_problems = labelled(linked)
        except InputError as error:
            if not skip_invalid:
                raise
            logger.warning("Skipped %s", error)
            skipped += 1
            continue
        rows.append(Row(number, {"document": document}))
        problems += its_problems
        links += len(linked.links)
        pairs += len(document.pairs)

    summary = f"{file.name}: {len(rows):,} documents, whose {links:,} links give {pairs:,} pairs of starts and ends."
    logger.info("%s", f"{summary} Documents skipped: {skipped:,}." if skipped else summary)
    if problems:
        logger.warning("%s", "\n".join(["These are not used.", *describe_problems(problems, _EXAMPLES_SHOWN)]))
    if not pairs:
        raise InputError(f"{file.name} orders no two events. Link them by relations such as BEFORE, AFTER or INCLUDES.")
    return rows
