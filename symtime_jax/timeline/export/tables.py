"""A timeline as a table with one row for each event: CSV, XLSX, Markdown or a data frame."""

import csv
import io
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from symtime_jax.io.files import atomic, write_text
from symtime_jax.io.reports import Table
from symtime_jax.timeline.events import Chronology, TimelineEvent

# The name of each column, and its width in a spreadsheet.
COLUMNS = {"date": 17, "until": 17, "earliest": 17, "latest": 17, "event": 50, "basis": 10, "reason": 40}
COLUMNS |= {"confidence": 11, "planned": 9, "source": 20, "quotation": 80}
_FORMULA = re.compile(r"(?!-\d[\dX]{3}[-\dT:]*$)\s*[=+\-@]")  # A year BC opens with a minus, but is no formula.

Cell = str | float | bool | None


def rows(timeline: Chronology) -> list[list[Cell]]:
    """Returns one row for each event, with its cells in the order of `COLUMNS`."""
    return list(map(_row, timeline.events))


def _row(event: TimelineEvent) -> list[Cell]:
    sources = " | ".join(each.source for each in event.citations if each.source)
    quotations = " | ".join(each.quotation for each in event.citations)
    dates = event.date, event.until, event.earliest, event.latest
    return [*dates, event.text, event.basis, event.reason, event.confidence, event.planned, sources, quotations]


def save_csv(timeline: Chronology, path: Path) -> None:
    """Writes a timeline's events as CSV, with a header row."""
    with atomic(path) as draft, draft.open("w", encoding="utf-8-sig", newline="") as file:
        guarded = [list(map(_guarded, row)) for row in rows(timeline)]
        csv.writer(file).writerows([list(COLUMNS), *guarded])


def _guarded(cell: Cell) -> Cell:
    """Puts an apostrophe before a cell that opens like a formula, which a spreadsheet would otherwise run."""
    return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell


def save_xlsx(timeline: Chronology, path: Path) -> None:
    """Writes an Excel workbook with a sheet of events and, if there are any, a sheet of remarks."""
    import xlsxwriter

    options = {"strings_to_formulas": False, "strings_to_urls": False, "in_memory": True}
    content = io.BytesIO()  # A zip archive whose writing fails would fail once more as it is freed.
    with xlsxwriter.Workbook(content, options) as book:

        def add(name: str, columns: dict[str, int], cells: Sequence[Sequence[Cell]]) -> None:
            sheet = book.add_worksheet(name)
            # Even with `strings_to_formulas` off, a string such as `{=A1}` would be written as a formula.
            sheet.add_write_handler(str, lambda sheet, *cell: sheet.write_string(*cell))
            sheet.write_row(0, 0, columns, book.add_format({"bold": True}))
            for number, row in enumerate(cells, 1):
                sheet.write_row(number, 0, row)
            for number, width in enumerate(columns.values()):
                sheet.set_column(number, number, width)
            sheet.freeze_panes(1, 0)
            sheet.autofilter(0, 0, len(cells), len(columns) - 1)

        add("Events", COLUMNS, rows(timeline))
        if timeline.remarks:
            add("Remarks", {"kind": 16, "remark": 150}, timeline.remarks)
    with atomic(path) as draft:
        draft.write_bytes(content.getvalue())


def save_markdown(timeline: Chronology, path: Path) -> None:
    """Writes Markdown with a table of events and, if there are any, a table of remarks."""
    cells = [["" if cell is None else str(cell) for cell in row] for row in rows(timeline)]
    tables = [Table("Timeline", list(COLUMNS), cells), Table("Remarks", ["kind", "remark"], timeline.remarks)]
    lines = [line for table in tables if table.rows for line in table.as_section()]
    write_text(path, "\n".join(lines).lstrip() + "\n")


def to_dataframe(timeline: Chronology) -> Any:
    """Returns a pandas data frame with one row for each event, and the columns in `COLUMNS`."""
    import pandas

    return pandas.DataFrame(rows(timeline), columns=list(COLUMNS))
