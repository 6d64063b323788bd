"""Making one flow of a text that was set in pages: double spacing, footnotes, and sentences that cross a page."""

import itertools
import re
import statistics
from collections.abc import Mapping, Sequence

from symtime_jax.documents.furniture import CENTRED, split_pages, without_furniture, without_line_numbers
from symtime_jax.documents.lines import BULLET, LONGEST_HEADING, STAMP, Line, single_space
from symtime_jax.documents.markup import drop_note_numbers

_NOTE_MARK = re.compile(r"""(?:[a-z]{2}|[A-Za-z)\]"'][.,;:]|\d{3}[.,]|["')\]])(\d\d?)(?= |$)""")
_NOTE_NUMBER = re.compile(r"""(\d\d?|\*(?! ))(?:\.? |$|(?=[A-Z"][A-Za-z .]))""")
_MARKED_NOTE = re.compile(r"\[\^[\w-]+\]: ?")
_NUMBERED_HEADING = re.compile(r"(?:[IVX]{1,4}|[A-H]|\d\d?)\.(?: [A-Z]|$)")
_MARK = re.compile(r"(?:#+|[-*+•]) ")
_LINES_FROM_MARK_TO_NOTE = 70
_WIDEST_LINE, _NARROWEST_LINE = 130, 35
_SHARE_RUNNING_ON = 0.2  # In a double-spaced text, at least this share of the gaps is in mid-sentence.
_FULL = 0.8  # A line that is wrapped has at least this share of the usual width.
_INDENT = 3
_LONGEST_SMALL_WORD = 4


def flow(lines: Sequence[Line]) -> list[Line]:
    """Returns the lines single-spaced and without page furniture. A footnote follows the paragraph that it broke."""
    lines = without_line_numbers(lines)
    for line in lines:
        single_space(line)
    note_openings = _note_openings(lines)
    marked_lines = {id(lines[place]): marked for place, marked in note_openings.items()}
    lines = without_furniture(lines, set(note_openings))
    is_double_spaced = _is_double_spaced(lines)
    if is_double_spaced or any(line.opens_page for line in lines):
        _mark_footnotes(lines, marked_lines, is_double_spaced)
    for line in lines:
        if mark := _MARKED_NOTE.match(line.text):
            line.cut(mark.end())
            line.is_footnote = line.follows_gap = True
        drop_note_numbers(line)

    lines = [line for line in lines if line.text]
    body = [line for line in lines if not line.is_footnote]
    if is_double_spaced:
        _find_paragraphs(body)
    else:
        _join_pages(body)
    return _with_footnotes_put_off(lines)


def _note_openings(lines: Sequence[Line]) -> dict[int, Line]:
    """The places of the lines that open with a number or a star, each with the line above that has it as a mark."""
    openings = {}
    marks: dict[str, int] = {}  # The place of the last line with each mark.
    next_number = ""
    for place, line in enumerate(lines):
        opening = _NOTE_NUMBER.match(line.text)
        if opening and line.indent < CENTRED:
            number = opening[1]
            is_marked = number in marks and place - marks[number] <= _LINES_FROM_MARK_TO_NOTE
            is_set_off = line.follows_gap or (number == next_number and lines[place - 1].has_stop)
            is_last_of_page = place + 1 == len(lines) or lines[place + 1].opens_page
            if (is_marked or number == "*") and is_set_off and not (is_last_of_page and line.text.isdigit()):
                openings[place] = lines[marks.pop(number, place)]
                next_number = "" if number == "*" else str(int(number) + 1)
        marks.update((mark, place) for mark in _NOTE_MARK.findall(line.text))
    return openings


def _drop_mark(line: Line, number: str) -> None:
    line.replace(_NOTE_MARK, lambda mark: (mark.start(), mark.start(1)) if mark[1] == number else mark.span())


def _is_double_spaced(lines: Sequence[Line]) -> bool:
    running_on = sum(
        line.follows_gap and line.text[0].islower() and not above.has_stop
        for above, line in itertools.pairwise(lines)
        if _NARROWEST_LINE <= len(above.text) <= _WIDEST_LINE and not (STAMP.match(above.text) or _is_marked(above))
    )
    return running_on >= max(2, _SHARE_RUNNING_ON * sum(line.follows_gap for line in lines))


def _mark_footnotes(lines: Sequence[Line], marked_lines: Mapping[int, Line], is_double_spaced: bool) -> None:
    """Marks each page's lines from its first footnote on, and cuts off the footnotes' numbers and marks.

    `marked_lines` has the `id` of each line that opens a footnote, and the line that carries its mark.
    """
    is_note_open = False
    for page in split_pages(lines):
        first = next((row for row, line in enumerate(page) if id(line) in marked_lines), len(page))
        if is_note_open and is_double_spaced:
            first = _start_of_close_lines(page, first)
        is_new_note = False
        for line in page[first:]:
            if id(line) in marked_lines and (number := _NOTE_NUMBER.match(line.text)):
                line.cut(number.end())
                _drop_mark(marked_lines[id(line)], number[1])
                is_new_note = True
            line.is_footnote, line.follows_gap, line.continues = True, is_new_note, not is_new_note
            is_new_note = is_new_note and not line.text
        is_note_open = page[-1].is_footnote and not page[-1].has_stop


def _start_of_close_lines(page: Sequence[Line], end: int) -> int:
    """Where the single-spaced lines that stand just above `end` start: the rest of the last page's footnote."""
    start = end - 1
    while start > 0 and not page[start].follows_gap:
        start -= 1
    return start if 0 < start < end - 1 else end


def _find_paragraphs(lines: Sequence[Line]) -> None:
    """Settles which lines of a double-spaced text go on from the one above, by their widths and indents."""
    if not lines:
        return
    full_width = _FULL * statistics.median(len(line.text) for line in lines)
    margin = statistics.mode(line.indent for line in lines)
    has_indents = any(line.indent >= margin + _INDENT and len(line.text) >= full_width for line in lines)
    for above, line in itertools.pairwise(lines):
        is_above_full = above.indent - margin + len(above.text) + len(line.text.split()[0]) >= full_width
        is_indented = line.indent >= margin + _INDENT
        is_set_in = line.indent >= above.indent + _INDENT
        if above.has_stop or above.text.endswith(":"):
            is_new = is_indented or _is_heading(line) or not (is_above_full or has_indents) or _is_heading(above)
            if is_indented and not is_set_in and not line.follows_gap:  # Inside a quotation that is set close.
                is_new = False
        else:
            is_above_heading = _is_heading(above) and (is_indented or not is_above_full or above.text.isupper())
            is_above_heading = is_above_heading or (is_indented and not above.continues and _is_in_title_case(above))
            is_new = is_above_heading or above.indent >= margin + CENTRED > line.indent or not is_above_full
        runs_on = line.text[0].islower() and not BULLET.match(line.text)
        is_apart = _is_marked(line) or above.cells or above.text.startswith("#")
        line.continues = not is_apart and (runs_on or above.is_unfinished or not is_new)
        line.follows_gap = not line.continues


def _is_marked(line: Line) -> bool:
    """Whether a line is a table's row, or opens with the mark of a heading or with a bullet that is no number."""
    return bool(line.cells or _MARK.match(line.text))


def _is_heading(line: Line) -> bool:
    """Whether a line that does not itself go on from another is numbered as a heading, or is in capitals."""
    is_in_capitals = line.text.isupper() and not re.search(r"\d", line.text)
    is_numbered = bool(_NUMBERED_HEADING.match(line.text)) and len(line.text) <= LONGEST_HEADING
    return not line.continues and (is_in_capitals or is_numbered)


def _is_in_title_case(line: Line) -> bool:
    return not any(word.islower() and len(word) > _LONGEST_SMALL_WORD for word in line.text.split())


def _join_pages(lines: Sequence[Line]) -> None:
    """Marks a line as going on from the one above, where a page's end or a stray gap left a sentence open."""
    for above, line in itertools.pairwise(lines):
        is_marked = above.cells or line.cells or above.text.startswith("#") or line.text.startswith("#")
        is_split = above.is_unfinished and above.text[-1].isalpha() and line.follows_gap and line.text[0].islower()
        if not (line.opens_page or is_split) or is_marked or BULLET.match(line.text):
            continue
        is_open = len(above.text) >= _NARROWEST_LINE and not above.has_stop and not above.text.endswith(":")
        is_entry = STAMP.match(line.text) or STAMP.match(above.text) or line.text.isupper()
        if above.is_unfinished or line.text[0].islower() or (is_open and not is_entry):
            line.continues, line.follows_gap = True, False
        elif not above.has_stop:
            line.follows_gap = False


def _with_footnotes_put_off(lines: Sequence[Line]) -> list[Line]:
    """Moves each footnote, with its rest from the next page, down to the end of the paragraph that it stands in."""
    parts: list[list[Line]] = []
    waiting: list[list[Line]] = []
    note: list[Line] = []
    for line in lines:
        if line.is_footnote:
            if not (line.continues and note):
                note = []
                waiting.append(note)
                line.continues, line.follows_gap = False, True
            note.append(line)
            continue
        if waiting and not line.continues:
            parts += waiting
            waiting = []
            line.follows_gap = True
        parts.append([line])
    return list(itertools.chain(*parts, *waiting))
