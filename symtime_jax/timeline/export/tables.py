"""A timeline as a table with one row for each entry: CSV, XLSX, Markdown or a data frame."""

import csv
import io
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from symtime_jax.io.files import atomic, write_text
from symtime_jax.io.reports import NOT_XML, NOTHING, Table, escaped
from symtime_jax.timeline.events import STATED, Chronology
from symtime_jax.timeline.export.presentation import Presentation, PresentedRow

# The name of each column, and its width in a spreadsheet.
COLUMNS = {"date": 17, "event": 60, "status": 10, "attributed_to": 16, "denied_by": 12, "basis": 10, "doubt": 9}
COLUMNS |= {"source": 22, "page": 7, "names": 24, "until": 17, "earliest": 17, "latest": 17, "reason": 50}
COLUMNS |= {"confidence": 12, "date_probability": 17, "planned": 10, "quotation": 80, "corrections": 40}
_WRAPPED = ("date", "event", "attributed_to", "denied_by", "source")
_LAST_PRINTED = list(COLUMNS).index("page")
_A4 = 9  # Excel's number for that paper.
_FORMULA = re.compile(r"(?!-\d[\dX]{3}[-\dT:]*$)\s*[=+\-@]")  # A year BC opens with a minus, but is no formula.

Cell = str | float | bool | None


def rows(shown: Presentation) -> list[list[Cell]]:
    """Returns one row for each entry, with its cells in the order of `COLUMNS`."""
    return [_cells(row) for row in shown.rows]


def _cells(row: PresentedRow) -> list[Cell]:
    entry = row.event
    worked_out = {
        "event": entry.text,
        "doubt": row.doubt,
        "source": " | ".join(filter(None, row.pages)),
        "page": " | ".join(pages or NOTHING for pages in row.pages.values()) if any(row.pages.values()) else "",
        "names": " | ".join(entry.names),
        "quotation": " | ".join(each.quotation for each in entry.citations),
        "corrections": " | ".join(entry.corrections),
    }
    return [worked_out[name] if name in worked_out else getattr(entry, name) for name in COLUMNS]


def save_csv(timeline: Chronology, path: Path) -> None:
    """Writes a timeline's entries as CSV, with a header row."""
    with atomic(path) as draft, draft.open("w", encoding="utf-8-sig", newline="") as file:
        guarded = [list(map(_guarded, row)) for row in rows(Presentation(timeline))]
        csv.writer(file).writerows([list(COLUMNS), *guarded])


def _guarded(cell: Cell) -> Cell:
    """Puts an apostrophe before a cell that opens like a formula, which a spreadsheet would otherwise run."""
    return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell


def save_xlsx(timeline: Chronology, path: Path) -> None:
    """Writes an Excel workbook with a sheet of entries and, if there are any, a sheet of remarks."""
    import xlsxwriter

    shown = Presentation(timeline)
    options = {"strings_to_formulas": False, "strings_to_urls": False, "in_memory": True}
    content = io.BytesIO()  # A zip archive whose writing fails would fail once more as it is freed.
    with xlsxwriter.Workbook(content, options) as book:
        book.set_properties({"title": NOT_XML.sub(" ", shown.title)})
        sheet = _add_sheet(book, "Events", COLUMNS, rows(shown))
        not_stated = book.add_format({"italic": True, "valign": "top", "text_wrap": True, "font_color": "#5B6770"})
        for number, row in enumerate(shown.rows, 1):
            if row.event.date and row.event.basis != STATED:
                sheet.write_string(number, 0, row.event.date, not_stated)
        sheet.print_area(0, 0, len(shown.rows), _LAST_PRINTED)
        sheet.set_header("&L" + NOT_XML.sub(" ", shown.title[:100]).replace("&", "&&") + "&R&P")
        if shown.remarks:
            _add_sheet(book, "Remarks", {"kind": 16, "remark": 150}, shown.remarks)
    with atomic(path) as draft:
        draft.write_bytes(content.getvalue())


def _add_sheet(book: Any, name: str, columns: Mapping[str, int], cells: Sequence[Sequence[Cell]]) -> Any:
    """Adds a sheet whose header row stays in view, can filter, and is printed on each page."""
    sheet = book.add_worksheet(name)
    # Even with `strings_to_formulas` off, a string such as `{=A1}` would be written as a formula.
    sheet.add_write_handler(str, lambda sheet, *cell: sheet.write_string(*cell))
    for number, (column, width) in enumerate(columns.items()):
        sheet.set_column(number, number, width, book.add_format({"valign": "top", "text_wrap": column in _WRAPPED}))
    sheet.write_row(0, 0, columns, book.add_format({"bold": True, "bottom": 1}))
    for number, row in enumerate(cells, 1):
        sheet.write_row(number, 0, [None if cell == "" else cell for cell in row])
    sheet.freeze_panes(1, 0)
    sheet.autofilter(0, 0, len(cells), len(columns) - 1)
    sheet.repeat_rows(0)
    sheet.set_paper(_A4)
    sheet.set_landscape()
    sheet.fit_to_pages(1, 0)
    return sheet


def save_markdown(timeline: Chronology, path: Path) -> None:
    """Writes Markdown with a table of entries and, if there are any, a table of remarks."""
    shown = Presentation(timeline)
    cells = [["" if cell is None else str(cell) for cell in row] for row in rows(shown)]
    tables = [Table(escaped(shown.title), list(COLUMNS), cells), Table("Remarks", ["kind", "remark"], shown.remarks)]
    lines = [line for table in tables if table.rows for line in table.as_section()]
    write_text(path, "\n".join(lines).lstrip() + "\n")


def to_dataframe(timeline: Chronology) -> Any:
    """Returns a pandas data frame with one row for each entry, and the columns in `COLUMNS`.

    Its sources have their whole names, as the program gave them.
    """
    import pandas

    return pandas.DataFrame(rows(Presentation(timeline, whole_paths=True)), columns=list(COLUMNS))
