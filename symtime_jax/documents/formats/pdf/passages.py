"""Joining the lines of a page's columns into headings, paragraphs and footnotes."""

import dataclasses
import itertools
import re
import statistics
from collections.abc import Iterator, Sequence

from symtime_jax.documents.formats.markdown import HEADER_NAME
from symtime_jax.documents.formats.pdf.columns import columns_of
from symtime_jax.documents.formats.pdf.margins import Sheet
from symtime_jax.documents.formats.pdf.pieces import NOTE_OPENING, Piece, lines_of
from symtime_jax.documents.formats.pdf.unruled import with_tables
from symtime_jax.documents.lines import BULLET, STAMP, has_stop, is_date, is_unfinished, join_wrapped

_HEADER = re.compile(rf"{HEADER_NAME}|[A-Z]+ ?: ")
_NUMBERED_NOTE = re.compile(r"\d\d?\.? ?(?=[A-Z\"“])")
_CONTINUED = re.compile(rf"{NOTE_OPENING}? ?\([. …]+continued\)|\(continued[. …]+\)")
_INDENT = 0.7  # Ems.
_WIDER = 1.3  # Lines that are this many times further apart than their neighbours are in different paragraphs.
_WIDEST_LEADING = 3.1  # Ems.
_SMALLER = 0.92
_RAGGED = 0.12  # The share of a column's width that a full line may leave empty, beyond the room for the next word.


@dataclasses.dataclass
class PagePassage:
    """A heading, a paragraph, a footnote or a table, with the type of its first line."""

    text: str
    size: float
    is_bold: bool = False
    is_footnote: bool = False
    ends_column: bool = False  # With a line that is full, so that it may go on in the next.
    rows: list[list[str]] = dataclasses.field(default_factory=list)


def passages_of(sheet: Sheet, body_size: float, is_note_open: bool) -> list[PagePassage]:
    """Returns the passages of a page in the order of reading. Each ends where its column does.

    Args:
        sheet: The page, without its margins.
        body_size: The size of most of the document's type.
        is_note_open: Whether the page before had footnotes, whose rest may stand on this one.
    """
    passages: list[PagePassage] = []
    for column in columns_of(sheet.pieces):
        lines = with_tables(lines_of(column))
        first_note = _first_note(lines, sheet, body_size, is_note_open)
        passages += _paragraphs(lines[:first_note])
        if first_note > 1 and not lines[first_note - 1].rows:
            passages[-1].ends_column = _is_full([*lines[:first_note], lines[first_note - 1]], first_note - 1)
        for passage in _paragraphs(lines[first_note:]):
            passage.text = _CONTINUED.sub("", passage.text).strip()
            passage.is_footnote = True
            passages += [passage] * bool(passage.text or passage.rows)
    return passages


def _first_note(lines: Sequence[Piece], sheet: Sheet, body_size: float, is_note_open: bool) -> int:
    """The number of the line at which a column's footnotes start, or its length if it has none."""
    first = len(lines)
    small_from = len(lines)  # All lines from here on are in small type.
    while small_from and lines[small_from - 1].size < _SMALLER * body_size:
        small_from -= 1
    for number, line in enumerate(lines):
        is_numbered = number >= small_from and _NUMBERED_NOTE.match(line.text) and line.top > sheet.height * 0.7
        if not line.rows and line.top > sheet.height / 3 and (line.text.startswith(NOTE_OPENING) or is_numbered):
            first = number
            break
    if first == len(lines) and not is_note_open:
        return first
    for number in range(min(first, len(lines) - 1), 0, -1):
        above, line = lines[number - 1], lines[number]
        for left, top in sheet.note_rules:
            if above.bottom + 1 < top < line.top and abs(left - min(each.left for each in lines)) < line.size:
                return number
    return first


def _paragraphs(lines: Sequence[Piece]) -> Iterator[PagePassage]:
    starts = [number for number in range(len(lines)) if number == 0 or _opens_paragraph(lines, number)]
    for start, end in itertools.pairwise([*starts, len(lines)]):
        first = lines[start]
        text = join_wrapped(line.text for line in lines[start:end])
        yield PagePassage(text, first.size, all(line.is_bold for line in lines[start:end]), rows=first.rows)


def _opens_paragraph(lines: Sequence[Piece], number: int) -> bool:
    above, line = lines[number - 1], lines[number]
    if above.rows or line.rows or line.text.startswith(NOTE_OPENING) or _HEADER.match(line.text):
        return True
    if abs(above.size - line.size) > 0.1 * line.size or line.bottom - above.bottom > _WIDEST_LEADING * line.size:
        return True
    is_ended = has_stop(above.text) or above.text.endswith((":", ";", "; and", "; or"))
    is_item = bool(BULLET.match(line.text))
    if is_item and (is_ended or not (line.text[0].isalnum() or line.text[0] == "(")):
        return True
    if (line.text[0].islower() and not is_item) or (is_unfinished(above.text) and not is_ended):
        return False
    if above.is_bold != line.is_bold and (is_ended or not _is_full(lines, number - 1)):
        return True
    if _is_spaced_off(lines, number) or not _is_full(lines, number - 1):
        return True
    if STAMP.match(line.text) or is_date(line.text):
        return is_ended or _is_below_entry(lines, number)
    indent = _INDENT * line.size
    below = lines[number + 1] if number + 1 < len(lines) else None
    if line.left - above.left > indent:
        is_first_line = below is not None and line.left - below.left > indent and not below.rows
        return (is_ended and not BULLET.match(above.text)) or (is_first_line and _is_full(lines, number))
    is_heading = below is not None and below.left - line.left > indent and not has_stop(line.text)
    return is_ended and is_heading and not line.text.endswith(":")


def _is_below_entry(lines: Sequence[Piece], number: int) -> bool:
    return any(STAMP.match(line.text) for line in lines[max(number - 2, 0) : number])


def _is_spaced_off(lines: Sequence[Piece], number: int) -> bool:
    """Whether a line is further from the one above than the lines around them are from each other."""
    near = lines[max(number - 2, 0) : number + 2]
    steps = [below.bottom - above.bottom for above, below in itertools.pairwise(near) if not (above.rows or below.rows)]
    return lines[number].bottom - lines[number - 1].bottom > _WIDER * min(steps)


def _is_full(lines: Sequence[Piece], number: int) -> bool:
    """Whether the first word of the next line would hardly have fitted on a line, so that the line was wrapped."""
    line, below = lines[number], lines[number + 1]
    near = [each for each in lines[max(number - 3, 0) : number + 4] if not each.rows]
    left, right = min(each.left for each in near), statistics.median_high(sorted(each.right for each in near)[-3:])
    right = max(right, below.right)
    letter = (below.right - below.left) / len(below.text)
    room = right - line.right - letter * (len(below.text.split()[0]) + 1)
    return room < _RAGGED * (right - left) and line.right - line.left > (right - left) / 2 and len(line.text) > 20
