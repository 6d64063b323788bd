"""Finding the tables that have no rules, by the gaps that line up in them."""

import itertools
import re
from collections.abc import Sequence

from symtime_jax.documents.formats.pdf.pieces import NOTE_OPENING, Piece, joined_pieces
from symtime_jax.documents.lines import BULLET, is_date, join_wrapped

_ALIGNED = 2  # Points.
_CELL_GAP, _PLAIN_CELL_GAP = 1.4, 4  # In ems. The first parts cells only if it lines up with a neighbour's.
_CLOSE = 0.6  # The most white space between two lines of one cell, in ems.
_NUMBERING = re.compile(rf"\(?\w{{1,4}}[.)]|(?:¶ ?)?\d{{1,3}}(?:\.\d+)*|\[\*?\d+\]|{NOTE_OPENING}|\W")
_REST_OF_DATE = re.compile(r"\d{4}|[a-z].*")


def with_tables(lines: Sequence[Sequence[Piece]]) -> list[Piece]:
    """Returns one piece for each line of a column, and one for each run of lines that are the rows of a table."""
    result: list[Piece] = []
    cells: list[Piece] = []  # Those of the last row, while a table is open.
    for number, line in enumerate(lines):
        if line[0].rows:
            result.append(line[0])
            cells = []
            continue
        whole = joined_pieces(line)
        if len(line) > 1 and line[0].text.isdecimal() and _NUMBERING.fullmatch(line[0].text):
            whole.text = whole.text.replace(" ", ". ", 1)  # A paragraph's number must not join a date behind it.
        if cells and _goes_on(cells, line, result[-1].bottom):
            for piece in line:
                column = max(
                    (place for place, cell in enumerate(cells) if cell.left <= piece.left + _ALIGNED), default=0
                )
                result[-1].rows[-1][column] = join_wrapped([result[-1].rows[-1][column], piece.text])
            result[-1].bottom = whole.bottom
        elif _is_row(line, [*cells, *itertools.chain(*lines[number + 1 : number + 4])]) and (
            cells or not _runs_on(line, lines[number + 1 : number + 2])
        ):
            if not cells:
                result.append(whole)
            cells = list(line)
            result[-1].rows.append([piece.text for piece in line])
            result[-1].bottom = whole.bottom
        else:
            result.append(whole)
            cells = []
    return result


def _is_row(line: Sequence[Piece], neighbours: Sequence[Piece]) -> bool:
    """Whether a line's gaps part cells, as opposed to following an item's number or stretching justified text."""
    is_numbered = _NUMBERING.fullmatch(line[0].text) or BULLET.fullmatch(line[0].text + " ")
    for before, piece in itertools.pairwise(line[1:] if is_numbered else line):
        gap = (piece.left - before.right) / piece.size
        is_aligned = any(abs(other.left - piece.left) < _ALIGNED for other in neighbours)
        is_after_key = before is line[0] and (before.text.endswith(":") or is_date(before.text))
        if gap > _PLAIN_CELL_GAP or (is_aligned and (gap > _CELL_GAP or is_after_key)):
            return True
    return False


def _runs_on(line: Sequence[Piece], below: Sequence[Sequence[Piece]]) -> bool:
    """Whether a sentence goes on in the line below across the gap, so that the gap is only a tab in a paragraph."""
    return any(first.text[:1].islower() and first.left + first.size < line[1].left < first.right for first, *_ in below)


def _goes_on(cells: Sequence[Piece], line: Sequence[Piece], bottom: float) -> bool:
    """Whether a line holds the wrapped rest of a row's cells."""
    if line[0].top - bottom > _CLOSE * line[0].size:
        return False
    if line[0].left >= cells[1].left - _ALIGNED:
        is_new_time = len(line) > 1 and is_date(line[0].text)
        return not is_new_time and any(abs(cell.left - line[0].left) < _ALIGNED for cell in cells)
    is_year_missing = not re.search(r"\d{4}", cells[0].text)
    return line[0].right < cells[1].left and is_year_missing and bool(_REST_OF_DATE.fullmatch(line[0].text))
