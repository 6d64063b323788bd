"""Excel's workbooks, by openpyxl."""

import datetime
import io
import re
import warnings
from typing import Any

import openpyxl

from symtime_jax.documents.document import Document, check_limit
from symtime_jax.documents.formats import markdown
from symtime_jax.documents.formats.office import check_archive
from symtime_jax.documents.formats.sheets import unread_dates

_MAX_CELLS = 1_000_000
_LITERALS = re.compile(r'"[^"]*"|\[[^]]*\]|\\.')  # The parts of a number's format that stand for no part of a date.


def read(data: bytes) -> Document:
    """Returns each sheet as a table. Hidden sheets, rows and columns are named in the notes, and not read."""
    check_archive(data)
    with warnings.catch_warnings(action="ignore"):  # It warns of styles and charts that it would not save again.
        book = openpyxl.load_workbook(io.BytesIO(data), data_only=True, rich_text=True)
    check_limit(sum(sheet.max_row * sheet.max_column for sheet in book.worksheets), _MAX_CELLS, "cells")
    tables, notes = {}, []
    for sheet in book.worksheets:
        if sheet.sheet_state != "visible":
            notes.append(f'The sheet "{sheet.title}" is hidden, and was not read.')
            continue
        rows = _rows(sheet)
        shown = _without_hidden(rows, sheet)
        if sum(map(any, shown)) < sum(map(any, rows)) or len(shown[0] if shown else ()) < len(rows[0] if rows else ()):
            notes.append(f'The hidden rows or columns of the sheet "{sheet.title}" were not read.')
        notes += unread_dates(shown)
        if table := markdown.table(shown):
            tables[sheet.title] = table
    blocks = [markdown.joined([markdown.heading(name, 2) * (len(tables) > 1), table]) for name, table in tables.items()]
    return Document(markdown.joined(blocks), tuple(notes))


def _rows(sheet: Any) -> list[list[str]]:
    rows = [[_shown(cell) for cell in row] for row in sheet.iter_rows()]
    for merged in sheet.merged_cells.ranges:
        column = merged.min_col - 1
        for row in rows[merged.min_row : merged.max_row]:
            row[column] = markdown.below_merged(rows[merged.min_row - 1][column])
    return rows


def _without_hidden(rows: list[list[str]], sheet: Any) -> list[list[str]]:
    hidden_rows = {number for number, row in sheet.row_dimensions.items() if row.hidden}
    hidden_columns: set[int] = set()
    for columns in sheet.column_dimensions.values():
        if columns.hidden:
            hidden_columns.update(range(columns.min, columns.max + 1))
    shown = [row for number, row in enumerate(rows, 1) if number not in hidden_rows]
    return [[cell for number, cell in enumerate(row, 1) if number not in hidden_columns] for row in shown]


def _shown(cell: Any) -> str:
    """A cell's value as text, without what is struck out."""
    value = cell.value
    if isinstance(value, list):  # Runs of text, each with its own font.
        return "".join(str(run) for run in value if not (cell if isinstance(run, str) else run).font.strike)
    if value is None or cell.font.strike:
        return ""
    if isinstance(value, datetime.datetime):
        return _date(value, _LITERALS.sub("", cell.number_format).lower())
    if isinstance(value, datetime.time):
        return value.isoformat("seconds" if value.second else "minutes")
    return f"{value:.12g}" if isinstance(value, float) else str(value)


def _date(value: datetime.datetime, number_format: str) -> str:
    """A date that cannot be misread, and that is no finer than the sheet shows it."""
    if "h" in number_format and (value.time() != datetime.time.min or "d" not in number_format):
        return value.isoformat(" ", "seconds" if value.second else "minutes")
    if "y" in number_format and "d" not in number_format:
        return f"{value:%B %Y}" if "m" in number_format else str(value.year)
    return value.date().isoformat()
