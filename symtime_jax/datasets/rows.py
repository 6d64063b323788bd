"""Rows of named fields from TRACIE lines, JSON Lines, CSV or TSV. The content tells the format."""

import csv
import dataclasses
import gzip
import itertools
import json
import logging
import re
import zlib
from collections.abc import Callable, Iterator, Mapping, Sequence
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

NumberedLine = tuple[int, str]
Lines = Iterator[NumberedLine]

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
        """Returns, for the caller to raise, an error that names this file and a line of it."""
        return InputError(f"{self.name}, line {line}: {problem}")

    def lines(self, newline: str | None = None) -> Lines:
        """Yields each line with its number, from 1. `newline` is as for `open`.

        Bytes that are not UTF-8 come through as surrogates, which `NOT_UTF8` finds. An unreadable file, a known binary
        format and an overlong line each raise `InputError`.
        """
        opener: Callable[..., Any] = gzip.open if self.path.suffix.lower() == ".gz" else open
        try:
            with opener(self.path, "rt", encoding="utf-8-sig", errors="surrogateescape", newline=newline) as file:
                # Read with a limit, so that a huge line is refused before it is all in memory.
                lines = iter(lambda: file.readline(MAX_LINE_CHARACTERS + 1), "")
                for number, line in enumerate(lines, 1):
                    if number == 1 and (problem := other_format(line)):
                        raise InputError(f"{self.name}: {problem}")
                    if len(line) > MAX_LINE_CHARACTERS:
                        raise self.error(number, f"longer than {MAX_LINE_CHARACTERS:,} characters. Put one row a line.")
                    yield number, line
        except (OSError, EOFError, zlib.error) as error:
            cause = getattr(error, "strerror", None) or first_line(error)
            raise InputError(f"{self.name} cannot be read: {cause}. Check the path and the file.") from error


def field_name(name: str) -> str:
    """Returns a name in its standard form, so that `Event A` and `event_a` are one field."""
    return re.sub(r"[\s-]+", "_", name.strip(" \t\xa0\ufeff\"'").lower())


def read_rows(file: TextFile) -> Iterator[Row]:
    """Streams a file's rows, passing over empty ones and any title above a table's header."""
    lines = file.lines()
    above: list[NumberedLine] = []  # The lines before the first that shows the format.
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
    number, line = above[0]
    raise file.error(
        number,
        f"{line.strip()[:60]!r} starts no known format. "
        "Use CSV or TSV with a header that names `story` and `hypothesis`, "
        "JSON Lines with those fields, or lines of `event: HYPOTHESIS story: STORY`.",
    )


def _is_blank(line: str) -> bool:
    return not line.strip().strip(_DELIMITERS + ' "\x1a')


def _line_rows(lines: Lines, parse: Callable[[str], dict[str, Any]]) -> Iterator[Row]:
    """The rows of a format that has one on each line, whose fields `parse` reads."""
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
        names = {field_name(cell) for cell in line.rstrip("\n").split(delimiter)}
        if len(names & _COLUMNS) >= 2:
            return delimiter
    return None


class _TableRecord(NamedTuple):
    """One record of a CSV or TSV file, with the lines that it takes up. If it has a `problem`, it has no cells."""

    lines: list[NumberedLine]
    cells: list[str]
    problem: str | None = None


def _table_rows(lines: Lines, delimiter: str) -> Iterator[Row]:
    """The rows under a table's header. Empty rows and repeats of the header are passed over."""
    header: list[str] = []
    for record in _records(lines, delimiter):
        number, _ = record.lines[0]
        if record.problem:
            yield Row(number, {}, record.problem)
        elif not header:
            header = _column_names(record.cells)
        elif any(cell.strip() for cell in record.cells) and _column_names(record.cells) != header:
            doubt = _doubt_about_joined_rows(record.lines, delimiter, len(header))
            yield _table_row(number, header, record.cells)._replace(doubt=doubt)


def _doubt_about_joined_rows(lines: list[NumberedLine], delimiter: str, columns: int) -> str | None:
    """A warning if a record of several lines looks like several rows that quotation marks have joined.

    Plain TSV has no quoting, so speech that opens in one row and closes in a later one makes one cell of them. The
    sign is that the first and the last line each have enough delimiters for a row. Commas are too common in prose to
    tell this by.
    """
    first, opening = lines[0]
    last, closing = lines[-1]
    if first == last or delimiter == ",":
        return None
    if min(opening.count(delimiter), closing.count(delimiter)) < columns - 1:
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


def _records(lines: Lines, delimiter: str) -> Iterator[_TableRecord]:
    """Splits lines into records. A quoted cell may span lines, and a bad record does not stop the later ones."""
    taken: list[NumberedLine] = []  # The lines that the CSV reader has taken for the current record.

    def feed() -> Iterator[str]:
        for number, line in lines:
            taken.append((number, line))
            yield line

    csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE_CHARACTERS))  # The module has no limit for one reader.
    reader = csv.reader(feed(), delimiter=delimiter, strict=True, skipinitialspace=True)
    while True:
        taken.clear()
        try:
            cells = next(reader)
            record = _TableRecord(taken.copy(), cells)
        except StopIteration:
            return
        except csv.Error as error:
            record = _refused_record(taken.copy(), delimiter, error)
        if any(NOT_UTF8.search(line) for _, line in record.lines):
            record = _TableRecord(record.lines, [], SAVE_AS_UTF8)
        yield record


def _refused_record(lines: list[NumberedLine], delimiter: str, error: csv.Error) -> _TableRecord:
    """What to make of lines that the CSV reader refuses."""
    if "field limit" in str(error):
        problem = f"a cell is over {csv.field_size_limit():,} characters. Shorten it, or close its quotation mark."
        return _TableRecord(lines, [], problem)
    last_number, last_line = lines[-1]
    if delimiter == "\t" and len(lines) == 1:  # Plain TSV, where a story opens with speech.
        return _TableRecord(lines, last_line.rstrip("\n").split("\t"))
    problem = (
        f"the quotation marks up to line {last_number} do not pair up. "
        'Put the cell in quotes, and double ("") each one inside it.'
    )
    return _TableRecord(lines, [], problem)


class CheckedFile(Generic[T]):
    """A file whose rows are all checked when it is opened. Iterating reads it again, and yields (row, parsed value).

    Args:
        file: The file, in any format that `read_rows` knows.
        parse: Makes a value of a row's fields, or raises `InputError`.
        skip_invalid: Report each bad row and leave it out. Otherwise the first one raises `InputError`.
        rows: The file's rows, if they have been read already. The file is then not opened.
    """

    def __init__(
        self,
        file: TextFile,
        parse: Callable[[Mapping[str, Any]], T],
        skip_invalid: bool = False,
        rows: Sequence[Row] = (),
    ) -> None:
        self.file = file
        self._rows = rows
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
        return (row for row in self._rows or read_rows(self.file) if row.line not in self.skipped_lines)
