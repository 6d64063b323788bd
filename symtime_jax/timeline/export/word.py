"""A timeline as a Word document, with the table that goes into a report or a bundle."""

import datetime
import io
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import docx
from docx.enum.text import WD_ALIGN_PARAGRAPH
from docx.oxml import OxmlElement
from docx.oxml.ns import qn
from docx.shared import Mm, Pt, RGBColor

from symtime_jax.io.files import atomic
from symtime_jax.io.reports import NOT_XML
from symtime_jax.timeline.events import Chronology
from symtime_jax.timeline.export.presentation import DATE_KEY, Presentation, PresentedRow
from symtime_jax.timeline.export.recognition import DOCX_IDENTIFIER

_COLUMNS = {"Date": Mm(36), "Event": Mm(86), "Source": Mm(34), "Page": Mm(14)}
_PAPER, _MARGIN = (Mm(210), Mm(297)), Mm(20)
_SMALL = Pt(8.5)
_HEADINGS = {"Conflict": "Conflicts", "Note": "Notes"}  # The kinds of remark that follow the table.


def save_docx(timeline: Chronology, path: Path) -> None:
    """Writes a titled A4 table of each entry's date, event, source and page, and then the conflicts and the notes."""
    shown = Presentation(timeline)
    document = _blank_document(shown.title)
    document.add_heading(_clean(shown.title), 1)
    _add_table(document, shown.rows)
    _add_run(document.add_paragraph(), DATE_KEY, italic=True, size=_SMALL)
    for kind, heading in _HEADINGS.items():
        texts = [text for its_kind, text in shown.remarks if its_kind == kind]
        if texts:
            document.add_heading(heading, 2)
        for text in texts:
            document.add_paragraph(_clean(text), "List Bullet")
    content = io.BytesIO()
    document.save(content)
    with atomic(path) as draft:
        draft.write_bytes(content.getvalue())


def _blank_document(title: str) -> Any:
    """Returns an empty A4 document in black, with numbered pages."""
    document = docx.Document()
    properties = document.core_properties
    properties.title, properties.identifier = _clean(title), DOCX_IDENTIFIER
    properties.author = properties.comments = ""
    properties.created = properties.modified = datetime.datetime.now(datetime.UTC)

    normal = document.styles["Normal"]
    normal.font.name, normal.font.size = "Calibri", Pt(10)
    normal.paragraph_format.space_before = normal.paragraph_format.space_after = Pt(2)
    normal.paragraph_format.line_spacing = 1
    for level in (1, 2):
        heading = document.styles[f"Heading {level}"]
        heading.font.color.rgb = RGBColor(0, 0, 0)
        heading.paragraph_format.space_after = Pt(6)

    section = document.sections[0]
    section.page_width, section.page_height = _PAPER
    section.left_margin = section.right_margin = section.top_margin = section.bottom_margin = _MARGIN
    footer = section.footer.paragraphs[0]
    footer.alignment = WD_ALIGN_PARAGRAPH.CENTER
    footer._p.append(OxmlElement("w:fldSimple", {qn("w:instr"): "PAGE"}))
    return document


def _add_table(document: Any, rows: Sequence[PresentedRow]) -> None:
    table = document.add_table(0, len(_COLUMNS), "Table Grid")
    table.autofit = False
    for column, width in zip(table.columns, _COLUMNS.values(), strict=True):
        column.width = width
    for cell, name in zip(_add_row(table, "w:cantSplit", "w:tblHeader"), _COLUMNS, strict=True):
        _add_run(cell.paragraphs[0], name, bold=True)
    for row in rows:
        _add_entry(table, row)


def _add_entry(table: Any, row: PresentedRow) -> None:
    """Adds an entry's row, and one more for each further source, so that each page stands beside its own source."""
    for number, (source, pages) in enumerate(row.pages.items() or [("", "")]):
        cells = _add_row(table, "w:cantSplit")
        date_cell, event_cell, source_cell, page_cell = (cell.paragraphs[0] for cell in cells)
        _add_run(source_cell, source, size=_SMALL)
        _add_run(page_cell, pages, size=_SMALL)
        if len(row.pages) > 1:
            for cell in cells[:2]:
                cell._tc.vMerge = "continue" if number else "restart"
        if number:
            continue
        _add_run(date_cell, row.when)
        if row.date_remarks:
            _add_run(date_cell, f"\n({row.date_remarks})", italic=True, size=_SMALL)
        if row.caveat:
            _add_run(event_cell, f"[{row.caveat}] ", bold=True)
        _add_run(event_cell, row.event.title)


def _add_row(table: Any, *flags: str) -> Sequence[Any]:
    """Adds a row and returns its cells. `flags` are properties of a row that python-docx has no names for."""
    row = table.add_row()
    row._tr.get_or_add_trPr().extend(map(OxmlElement, flags))
    return row.cells


def _add_run(paragraph: Any, text: str, **font: Any) -> None:
    run = paragraph.add_run(_clean(text))
    for name, value in font.items():
        setattr(run.font, name, value)


def _clean(text: str) -> str:
    return NOT_XML.sub(" ", text)
