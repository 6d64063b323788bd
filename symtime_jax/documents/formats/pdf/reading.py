"""PDF files, by pdfplumber."""

import collections
import contextlib
import io
import itertools
import logging
from collections.abc import Iterator, Sequence
from typing import Any

import pdfplumber
import pypdfium2

from symtime_jax.documents.document import Document, UnreadableError, check_length, check_limit
from symtime_jax.documents.formats import markdown
from symtime_jax.documents.formats.pdf.margins import Sheet, is_in_margin, without_margins
from symtime_jax.documents.formats.pdf.mending import mended
from symtime_jax.documents.formats.pdf.passages import PagePassage, passages_of
from symtime_jax.documents.formats.pdf.pieces import NOTE_OPENING, is_slanted, pieces_of, rules_of
from symtime_jax.documents.lines import STAMP, has_stop, is_date, is_unfinished

_MAX_PAGES = 2000
_MOST_STRAY_CHARACTERS = 150  # A stamp or a caption has fewer, so that more are a part of the page's text.
_LARGER = 1.12
_LONGEST_HEADING = 300
_LONGEST_BOLD_HEADING = 100
_NOTE_RULE_WIDTHS = 0.08, 0.5  # Of a page's width.
_BOLD_LEVEL = 5


def read(data: bytes) -> Document:
    """Returns the text in the order of reading, with a form feed behind each page. Unread pages are in the notes."""
    data = _checked(data)
    logging.getLogger("pdfminer").setLevel(logging.ERROR)  # It warns of each odd colour and font.
    sheets = []
    unread: dict[str, list[int]] = collections.defaultdict(list)
    pictured = set()
    with pdfplumber.open(io.BytesIO(data)) as pdf:
        for number, page in enumerate(pdf.pages, 1):
            sheets.append(_sheet(page))
            for problem in _problems(page):
                unread[problem].append(number)
            if any(image["width"] * image["height"] > page.width * page.height / 2 for image in page.images):
                pictured.add(number)
            page.close()
    sheets = without_margins(sheets)
    for number, sheet in enumerate(sheets, 1):
        is_stamped_scan = number in pictured and _length(sheet) < _MOST_STRAY_CHARACTERS
        if not sheet.pieces or is_stamped_scan:
            sheet.pieces[:] = [piece for piece in sheet.pieces if not is_in_margin(piece, sheet)]
            unread["Little or no text is on {}. If it is a scan, have its text recognised first."].append(number)
    notes = tuple(problem.format(_named_pages(numbers)) for problem, numbers in unread.items())
    return Document(_text(sheets), notes)


def _checked(data: bytes) -> bytes:
    """Checks the size with PDFium, which is far faster than a layout, and returns the file as PDFium repairs it."""
    try:
        pdf = pypdfium2.PdfDocument(data)
    except pypdfium2.PdfiumError as error:
        if error.err_code == pypdfium2.raw.FPDF_ERR_PASSWORD:
            raise UnreadableError("has a password. Save a copy without one.") from error
        raise
    with contextlib.closing(pdf):
        check_limit(len(pdf), _MAX_PAGES, "pages")
        for total in itertools.accumulate(page.get_textpage().count_chars() for page in pdf):
            check_length(total)
        pdf.save(repaired := io.BytesIO())
    return repaired.getvalue()


def _sheet(page: Any) -> Sheet:
    shortest, longest = (share * page.width for share in _NOTE_RULE_WIDTHS)
    note_rules = [(rule["x0"], rule["top"]) for rule in rules_of(page) if shortest < rule["width"] < longest]
    return Sheet(page.width, page.height, pieces_of(page), note_rules)


def _problems(page: Any) -> Iterator[str]:
    """Yields a note, with a place for the pages' numbers, for each kind of text on a page that is not read."""
    if sum(map(is_slanted, page.chars)) > min(_MOST_STRAY_CHARACTERS, len(page.chars) / 2):
        yield "Text that is set sideways on {} was not read. Turn the page, and save it again."
    if sum(each["text"].startswith("(cid:") for each in page.chars) > min(_MOST_STRAY_CHARACTERS, len(page.chars) / 2):
        yield "A font on {} does not say what its letters are, so they were not read. Have the text recognised."


def _length(sheet: Sheet) -> int:
    return sum(len(piece.text) + sum(len(cell) for row in piece.rows for cell in row) for piece in sheet.pieces)


def _named_pages(numbers: Sequence[int]) -> str:
    """Such as "page 2" or "pages 2, 5-9"."""
    names = []
    for _, pairs in itertools.groupby(enumerate(numbers), key=lambda pair: pair[1] - pair[0]):
        first, *rest = (number for _, number in pairs)
        names.append(f"{first}-{rest[-1]}" if rest else str(first))
    return ("page " if len(numbers) == 1 else "pages ") + ", ".join(names)


def _text(sheets: Sequence[Sheet]) -> str:
    sizes: collections.Counter[float] = collections.Counter()
    for sheet in sheets:
        for piece in sheet.pieces:
            sizes[piece.size] += len(piece.text)
    body_size = max(sizes, key=lambda size: sizes[size], default=0)

    pages: list[list[PagePassage]] = []
    for sheet in sheets:
        is_note_open = any(passage.is_footnote for page in pages[-1:] for passage in page)
        pages.append(mended(passages_of(sheet, body_size, is_note_open), pages))
    large = {each.size for page in pages for each in page if each.size > _LARGER * body_size and not each.rows}
    levels = {size: min(level, _BOLD_LEVEL - 1) for level, size in enumerate(sorted(large, reverse=True), 1)}
    return "".join(markdown.joined(_written(passage, levels) for passage in page) + "\n\f" for page in pages)


def _written(passage: PagePassage, levels: dict[float, int]) -> str:
    """A passage as Markdown. `levels` has the level of the headings of each large size of type."""
    text = passage.text.replace(NOTE_OPENING, "").strip()
    if passage.rows:
        return markdown.table([cell.replace(NOTE_OPENING, "") for cell in row] for row in passage.rows)
    if passage.is_footnote:
        return markdown.footnote(text)
    if has_stop(text) or is_date(text) or STAMP.match(text) or text[:1].islower() or is_unfinished(text):
        return text
    if passage.size in levels and len(text) <= _LONGEST_HEADING:
        return markdown.heading(text, levels[passage.size])
    return markdown.heading(text, _BOLD_LEVEL) if passage.is_bold and len(text) <= _LONGEST_BOLD_HEADING else text
