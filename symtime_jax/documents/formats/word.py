"""Word's documents, by python-docx."""

import io
import re
from collections.abc import Iterator
from typing import Any

import docx
from docx.oxml import parse_xml
from docx.oxml.ns import nsmap, qn

from symtime_jax.documents.document import Document
from symtime_jax.documents.formats import markdown
from symtime_jax.documents.formats.office import check_archive

_WORD = "{" + nsmap["w"] + "}"
_FALLBACK = "{http://schemas.openxmlformats.org/markup-compatibility/2006}Fallback"  # A second copy of a text box.
_GONE = (qn("w:del"), qn("w:moveFrom"), qn("w:txbxContent"), qn("w:pPr"), _FALLBACK)
_CHARACTERS = {qn("w:tab"): "\t", qn("w:br"): "\n", qn("w:cr"): "\n", qn("w:noBreakHyphen"): "-"}
_NOTE_MARK = re.compile(r"[\d,*†‡\[\] –-]+")
_DATE_LINE = re.compile(r"\bDated? ?:\s*[^\t\n|]*\d[^\t\n|]*", re.I)
_STYLE_DEPTH = 10


def read(data: bytes) -> Document:
    """Returns the text as it stands with all changes accepted. Of the page's header only a `Date:` line is kept."""
    check_archive(data)
    document = docx.Document(io.BytesIO(data))
    reader = _WordReader(document)
    blocks = [*reader.date_lines()[:1], *reader.blocks(document.element.body)]
    notes = []
    if pictures := len(document.element.xpath("//pic:pic")):
        notes.append(f"Any text in its {'picture' if pictures == 1 else f'{pictures} pictures'} was not read.")
    if document.element.xpath("//w:altChunk | //w:object"):
        notes.append("The files that are embedded in it were not read.")
    return Document(markdown.joined(blocks), tuple(notes))


class _WordReader:
    """Walks the XML of one document, with its styles and footnotes at hand."""

    def __init__(self, document: Any) -> None:
        self._styles = {style.get(qn("w:styleId")): style for style in document.styles.element.iter(qn("w:style"))}
        self._headers = []
        self._notes = {}
        self._cited: list[Any] = []  # The footnotes whose marks have been passed, and that are still to be written.
        for relation in document.part.rels.values():
            kind = relation.reltype.rpartition("/")[2]
            if kind == "header":
                self._headers.append(relation.target_part.element)
            elif kind in ("footnotes", "endnotes"):
                for note in parse_xml(relation.target_part.blob):
                    self._notes[f"{note.tag}Reference", note.get(qn("w:id"))] = note

    def date_lines(self) -> list[str]:
        """Returns each "Date: …" in the headers of the pages."""
        texts = [block for header in self._headers for block in self._plain_blocks(header)]
        return [markdown.one_line(line) for text in texts for line in _DATE_LINE.findall(text)]

    def blocks(self, body: Any) -> Iterator[str]:
        """Yields the blocks of the body, each followed by its footnotes."""
        for child in _children(body, "p", "tbl"):
            yield from self._blocks_of(child)
            cited, self._cited = self._cited, []
            for note in cited:
                yield markdown.footnote(" ".join(self._plain_blocks(note)))

    def _plain_blocks(self, parent: Any) -> list[str]:
        return [block for child in _children(parent, "p", "tbl") for block in self._blocks_of(child)]

    def _blocks_of(self, element: Any) -> Iterator[str]:
        if element.tag == qn("w:tbl"):
            yield from self._table(element)
            return
        yield self._paragraph(element)
        for box in _children(element, "txbxContent"):
            yield from self._plain_blocks(box)

    def _paragraph(self, paragraph: Any) -> str:
        style = _value(paragraph, "pPr/pStyle")
        text = "".join(self._run(run, style) for run in _children(paragraph, "r")).strip()
        name = (_value(self._styles[style], "name") or "").lower() if style in self._styles else ""
        outline = self._property(paragraph, "pPr/outlineLvl", style) or "9"
        if name.startswith("toc "):  # A table of contents repeats the headings.
            return ""
        if name == "title":
            return markdown.heading(text, 1)
        if outline != "9" and not text.endswith("."):  # Numbered paragraphs are often given a heading's style.
            return markdown.heading(text, int(outline) + 1)
        is_listed = self._property(paragraph, "pPr/numPr/numId", style) not in (None, "0")
        return markdown.item(text) if is_listed else text

    def _run(self, run: Any, paragraph_style: str | None) -> str:
        styles = _value(run, "rPr/rStyle"), paragraph_style
        for unseen in ("vanish", "strike", "dstrike"):
            if self._property(run, f"rPr/{unseen}", *styles) not in (None, "0", "false", "off"):
                return ""
        text = ""
        for child in run:
            text += (child.text or "") if child.tag == qn("w:t") else _CHARACTERS.get(child.tag, "")
            if (note := self._notes.get((child.tag, child.get(qn("w:id"))))) is not None:
                self._cited.append(note)
        if choices := run.findall(f".//{_WORD}listEntry"):  # A form's drop-down list shows the chosen entry.
            chosen = int(_value(choices[0].getparent(), "result") or 0)
            text += "".join(choice.get(qn("w:val"), "") for choice in choices[chosen : chosen + 1])
        is_raised = self._property(run, "rPr/vertAlign", *styles) == "superscript"
        return " " * text.endswith(" ") if is_raised and _NOTE_MARK.fullmatch(text) else text

    def _property(self, element: Any, path: str, *style_ids: str | None) -> str | None:
        """The value of a property, from an element itself or else from its styles and those that they are based on."""
        if (value := _value(element, path)) is not None:
            return value
        for style_id in style_ids:
            for _ in range(_STYLE_DEPTH):
                if style_id not in self._styles:
                    break
                if (value := _value(self._styles[style_id], path)) is not None:
                    return value
                style_id = _value(self._styles[style_id], "basedOn")
        return None

    def _table(self, table: Any) -> Iterator[str]:
        """Yields a table. A row that only frames text, with one cell or with headings, is yielded as that text."""
        rows: list[list[str]] = []
        above: dict[int, str] = {}  # The last text of each column.
        has_header = _value(table, "tr/trPr/tblHeader") is not None
        for row in _children(table, "tr"):
            if _value(row, "trPr/del") is not None:
                continue
            cells = [(cell, self._plain_blocks(cell)) for cell in _children(row, "tc")]
            contents = [blocks for _, blocks in cells]
            if markdown.is_frame(contents):
                yield markdown.table(rows, has_header)
                yield from (block for blocks in contents for block in blocks)
                rows, has_header = [], False
                continue
            texts = [""] * int(_value(row, "trPr/gridBefore") or 0)
            for cell, blocks in cells:
                column = len(texts)
                goes_on = _value(cell, "tcPr/vMerge") not in (None, "restart")
                above[column] = markdown.below_merged(above.get(column, "")) if goes_on else markdown.cell_of(blocks)
                texts += [above[column]] + [""] * (min(int(_value(cell, "tcPr/gridSpan") or 1), markdown.MAX_SPAN) - 1)
            rows.append(texts)
        yield markdown.table(rows, has_header)


def _children(parent: Any, *names: str) -> Iterator[Any]:
    """Yields the nearest elements with these names, through wrappers such as links, fields and tracked insertions."""
    for child in parent:
        if isinstance(child.tag, str) and child.tag.removeprefix(_WORD) in names:
            yield child
        elif child.tag not in _GONE:
            yield from _children(child, *names)


def _value(element: Any, path: str) -> str | None:
    """The value of the element at a path: None if there is none, and "on" if it is there without a value."""
    found = element.find(_WORD + path.replace("/", "/" + _WORD))
    return None if found is None else found.get(qn("w:val"), "on")
