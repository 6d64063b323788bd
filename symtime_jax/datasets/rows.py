"""Rows of named fields from TRACIE lines, JSON Lines, CSV or TSV. The content tells the format."""

import csv
import dataclasses
import gzip
import itertools
import json
import logging
import re
import zlib
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any, Generic, NamedTuple, TypeVar

from symtime_jax.core.errors import InputError, first_line
from symtime_jax.datasets.tracie import START, fields_of
from symtime_jax.io.files import other_format

logger = logging.getLogger(__name__)


MAX_LINE_CHARACTERS = 1_000_000
MAX_TITLE_LINES = 20

_WHAT_A_ROW_HOLDS = "Give it a story on each row, with its hypothesis or its events."
_COLUMNS = {"story", "hypothesis", "event_a", "comparator", "relation", "event_b", "label", "answer", "event", "unit"}
_DELIMITERS = "\t,;|"
# UTF-16 shows as NULs, and other encodings as the surrogates that stand for undecodable bytes.
NOT_UTF8 = re.compile("[\x00\udc80-\udcff]")
SAVE_AS_UTF8 = "this is not UTF-8 text. Save the file as UTF-8 (in a spreadsheet, 'CSV UTF-8')."

Lines = Iterator[tuple[int, str]]

T = TypeVar("T")


class Row(NamedTuple):
    """A record and the line on which it starts. One that cannot be read has a `problem` and no fields."""

    line: int
    fields: dict[str, Any]
    problem: str | None = None
    doubt: str | None = None  # Why it may not have been read as its writer meant.


@dataclasses.dataclass(frozen=True)
class TextFile:
    """A UTF-8 file, perhaps gzipped, and what messages call it."""

    path: Path
    name: str

    def error(self, line: int, problem: object) -> InputError:
        return InputError(f"{self.name}, line {line}: {problem}")

    def lines(self, newline: str | None = None) -> Lines:
        opener: Callable[..., Any] = gzip.open if self.path.suffix.lower() == ".gz" else open
        try:
            with opener(self.path, "rt", encoding="utf-8-sig", errors="surrogateescape", newline=newline) as file:
                for number, line in enumerate(iter(lambda: file.readline(MAX_LINE_CHARACTERS + 1), ""), 1):
                    if number == 1 and (problem := other_format(line)):
                        raise InputError(f"{self.name}: {problem}")
                    if len(line) > MAX_LINE_CHARACTERS:
                        raise self.error(number, f"longer than {MAX_LINE_CHARACTERS:,} characters. Put one row a line.")
                    yield number, line
        except (OSError, EOFError, zlib.error) as error:
            cause = getattr(error, "strerror", None) or first_line(error)
            raise InputError(f"{self.name} cannot be read: {cause}. Check the path and the file.") from error


def field_name(name: str) -> str:
    """`Event A` and `event_a` are one field."""
    return re.sub(r"[\s-]+", "_", name.strip(" \t\xa0\ufeff\"'").lower())


def read_rows(file: TextFile) -> Iterator[Row]:
    """Streams a file's rows, passing over empty ones and any title above a table's header."""
    lines = file.lines()
    above: list[tuple[int, str]] = []
    for number, line in lines:
        if _is_blank(line):
            continue
        rest = itertools.chain([(number, line)], lines)
        if line.lstrip().startswith("{"):
            return _line_rows(itertools.chain(above, rest), _json_fields)
        if START.match(line):
            return _line_rows(itertools.chain(above, rest), fields_of)
        if delimiter := _header_delimiter(line):
            return _table_rows(rest, delimiter)
        if NOT_UTF8.search(line):
            raise file.error(number, SAVE_AS_UTF8)
        if re.match(r"\s*\[\s*(\{|$)", line):
            raise file.error(number, "this is a JSON array. Write JSON Lines: one object a line, with no brackets.")
        above.append((number, line))
        if len(above) > MAX_TITLE_LINES:
            break
    if not above:
        raise InputError(f"{file.name} is empty. {_WHAT_A_ROW_HOLDS}")
    raise file.error(
        above[0][0],
        f"{above[0][1].strip()[:60]!r} starts no known format. "
        "Use CSV or TSV with a header that names `story` and `hypothesis`, "
        "JSON Lines with those fields, or lines of `event: HYPOTHESIS story: STORY`.",
    )


def _is_blank(line: str) -> bool:
    return not line.strip().strip(_DELIMITERS + ' "\x1a')


def _line_rows(lines: Lines, parse: Callable[[str], dict[str, Any]]) -> Iterator[Row]:
    for number, line in lines:
        if _is_blank(line):
            continue
        try:
            if NOT_UTF8.search(line):
                raise InputError(SAVE_AS_UTF8)
            # Files joined with `cat` carry a byte-order mark at each seam.
            row = Row(number, parse(line.lstrip("\ufeff").strip()))
        except InputError as error:
            row = Row(number, {}, str(error))
        yield row


def _json_fields(line: str) -> dict[str, Any]:
    try:
        # pandas writes NaN for a missing value, which no JSON reader downstream would take.
        fields = json.loads(line, parse_constant=lambda _: None)
    except (ValueError, RecursionError) as error:
        cause = getattr(error, "msg", first_line(error))
        raise InputError(f"this is not valid JSON ({cause}). Write one whole object on each line.") from error
    if not isinstance(fields, dict):
        raise InputError("this is not a JSON object. Write one object on each line.")
    return fields


def _header_delimiter(line: str) -> str | None:
    """The delimiter under which `line` names two known columns. A title may well hold one such word."""
    for delimiter in _DELIMITERS:
        if len(_COLUMNS.intersection(map(field_name, line.rstrip("\n").split(delimiter)))) >= 2:
            return delimiter
    return None


def _table_rows(lines: Lines, delimiter: str) -> Iterator[Row]:
    header: list[str] = []
    for taken, cells in _records(lines, delimiter):
        number = taken[0][0]
        if isinstance(cells, str):
            yield Row(number, {}, cells)
        elif not header:
            header = _column_names(cells)
        elif any(cell.strip() for cell in cells) and _column_names(cells) != header:
            yield _table_row(number, header, cells)._replace(doubt=_joined_rows(taken, delimiter, len(header)))


def _joined_rows(taken: list[tuple[int, str]], delimiter: str, columns: int) -> str | None:
    """Plain TSV has no quoting, so speech that opens in one row and closes in a later one makes one cell of them.

    Commas are too common in prose to tell this by.
    """
    (first, opening), (last, closing) = taken[0], taken[-1]
    if first == last or delimiter == "," or min(opening.count(delimiter), closing.count(delimiter)) < columns - 1:
        return None
    return (
        f"quotation marks join lines {first} to {last} into one row. "
        'If they are several, put those cells in quotes, and double ("") each one inside them.'
    )


def _column_names(cells: list[str]) -> list[str]:
    return [cell.strip().lstrip("\ufeff") for cell in cells]


def _table_row(number: int, header: list[str], cells: list[str]) -> Row:
    if any(cell.strip() for cell in cells[len(header) :]):
        problem = (
            f"{len(cells)} cells stand under {len(header)} columns. Put quotes around text that holds a separator."
        )
        return Row(number, {}, problem)
    fields = {}
    for place, (name, cell) in enumerate(itertools.zip_longest(header, cells, fillvalue=""), 1):
        if name in fields:
            return Row(number, {}, f"the header has two columns named {name!r}. Rename one.")
        if name or cell.strip():
            fields[name or f"column_{place}"] = cell
    return Row(number, fields)


def _records(lines: Lines, delimiter: str) -> Iterator[tuple[list[tuple[int, str]], list[str] | str]]:
    """Each record's lines, and its cells or its problem. A quoted cell may span lines."""
    taken: list[tuple[int, str]] = []

    def feed() -> Iterator[str]:
        for numbered in lines:
            taken.append(numbered)
            yield numbered[1]

    csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE_CHARACTERS))  # The module has no limit for one reader.
    reader = csv.reader(feed(), delimiter=delimiter, strict=True, skipinitialspace=True)
    while True:
        taken.clear()
        cells: list[str] | str
        try:
            cells = next(reader)
        except StopIteration:
            return
        except csv.Error as error:
            if "field limit" in str(error):
                cells = (
                    f"a cell is over {csv.field_size_limit():,} characters. Shorten it, or close its quotation mark."
                )
            elif delimiter == "\t" and len(taken) == 1:
                cells = taken[0][1].rstrip("\n").split("\t")  # Plain TSV, where a story opens with speech.
            else:
                cells = (
                    f"the quotation marks up to line {taken[-1][0]} do not pair up. "
                    'Put the cell in quotes, and double ("") each one inside it.'
                )
        yield taken.copy(), SAVE_AS_UTF8 if any(NOT_UTF8.search(line) for _, line in taken) else cells


class CheckedFile(Generic[T]):
    """Raises on the first bad row or, with `skip_invalid`, reports each one and leaves it out."""

    def __init__(self, file: TextFile, parse: Callable[[Mapping[str, Any]], T], skip_invalid: bool = False) -> None:
        self.file = file
        self.skipped_lines: set[int] = set()
        self._parse, self._skip_invalid = parse, skip_invalid
        self._count = 0
        self._is_first_pass = True
        self.check(lambda _: None)
        self._is_first_pass = False

    def check(self, test: Callable[[T], object]) -> None:
        """Puts every row through a further test, which raises `InputError` for a bad one."""
        self._count = 0
        for row in self._remaining_rows():
            if row.doubt and self._is_first_pass:
                logger.warning("%s", self.file.error(row.line, row.doubt))
            try:
                if row.problem:
                    raise InputError(row.problem)
                test(self._parse(row.fields))
                self._count += 1
            except InputError as problem:
                error = self.file.error(row.line, problem)
                if not self._skip_invalid:
                    raise error from None
                logger.warning("Skipped %s", error)
                self.skipped_lines.add(row.line)
        if not self._count:
            raise InputError(f"{self.file.name} has no usable rows. {_WHAT_A_ROW_HOLDS}")

    def __len__(self) -> int:
        return self._count

    def __iter__(self) -> Iterator[tuple[Row, T]]:
        return ((row, self._parse(row.fields)) for row in self._remaining_rows())

    def _remaining_rows(self) -> Iterator[Row]:
        return (row for row in read_rows(self.file) if row.line not in self.skipped_lines)
