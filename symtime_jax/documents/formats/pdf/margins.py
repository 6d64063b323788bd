"""Taking out what stands in the margins of pages: numbers, running heads and feet, and a clerk's stamps."""

import collections
import itertools
import math
import re
from collections.abc import Sequence
from typing import NamedTuple

from symtime_jax.documents.formats.pdf.pieces import Piece, joined_pieces, lines_of
from symtime_jax.documents.furniture import is_furniture, may_run, running_forms
from symtime_jax.documents.lines import is_date

# Of a page's height, at its top and at its foot. Small type areas have their running lines further in.
_MARGIN, _WIDE_MARGIN = 0.14, 0.22
_SAME_PLACE = 12  # Points.
_GAP, _WIDE_GAP = 0.7, 1.5  # Ems, between furniture and the text.
_MOST_PIECES = 3  # A running line has a left, a middle and a right.
_NUMBER = re.compile(r"\d{1,3}|[ivx]{1,5}|\d{1,3} ?/ ?\d{1,3}")
_PRINTED = re.compile(r"(?:Printed|Downloaded|Generated|Retrieved|Exported)\b.{0,60}\d[^.]*|©.*|https?://\S+", re.I)
_DATE_LINE = re.compile(r"Dated? ?:.*\d", re.I)
_STAMP = re.compile(r"(?:E-?|ELECTRONICALLY )?(?:FILED|RECEIVED|ENTERED|LODGED)(?::? .{0,30}\d.*)?")
_WIDEST_STAMP = 0.35  # Of a page's width.


class Sheet(NamedTuple):
    """A page's size in points, its pieces, and where the short rule above its footnotes may stand."""

    width: float
    height: float
    pieces: list[Piece]
    note_rules: Sequence[tuple[float, float]] = ()


def without_margins(sheets: Sequence[Sheet]) -> list[Sheet]:
    """Returns the pages with their own text alone. A running "Date: …" is kept on the first."""
    recurring = _recurring(sheets)
    cleaned = []
    for number, sheet in enumerate(sheets):
        lines = lines_of(_without_stamps(sheet))
        dropped = [*_outer_furniture(lines, sheet, recurring), *_outer_furniture(lines[::-1], sheet, recurring)]
        dropped_ids = {id(piece) for piece in dropped if number or not _DATE_LINE.match(piece.text)}
        cleaned.append(
            sheet._replace(pieces=[piece for line in lines for piece in line if id(piece) not in dropped_ids])
        )
    return cleaned


def _recurring(sheets: Sequence[Sheet]) -> set[int]:
    """The `id` of each piece in a margin that another page has at the same height."""
    places = collections.defaultdict(list)  # For each form of a piece, the heights and pages at which it stands.
    for number, sheet in enumerate(sheets):
        for piece in sheet.pieces:
            if is_in_margin(piece, sheet, _WIDE_MARGIN) and may_run(piece.text):
                for form in running_forms(piece.text, number):
                    places[form].append((_depth(piece, sheet), number, id(piece)))
    recurring = set()
    for (text, _), alike in places.items():
        if is_date(text) and 2 * len(alike) <= max(len(sheets), 4):  # A day of a diary may head two pages.
            continue
        for (depth, page, piece_id), (next_depth, next_page, next_id) in itertools.pairwise(sorted(alike)):
            is_often_enough = len(alike) > 2 or abs(depth) < _MARGIN * sheets[page].height
            if next_depth - depth < _SAME_PLACE and page != next_page and is_often_enough:
                recurring |= {piece_id, next_id}
    return recurring


def is_in_margin(piece: Piece, sheet: Sheet, margin: float = _MARGIN) -> bool:
    """Whether a run of words stands at the top or the foot of its page."""
    return not piece.rows and abs(_depth(piece, sheet)) < margin * sheet.height


def _depth(piece: Piece, sheet: Sheet) -> float:
    """How far a piece is from the top of its page or, as a negative number, from the foot."""
    return piece.top if piece.top < sheet.height / 2 else piece.bottom - sheet.height


def _outer_furniture(lines: Sequence[Sequence[Piece]], sheet: Sheet, recurring: set[int]) -> list[Piece]:
    """The pieces of the lines that are furniture, from the first of `lines` up to the last gap before the text."""
    count = 0
    for place, line in enumerate(lines):
        if not is_in_margin(line[0], sheet, _WIDE_MARGIN):
            break
        inner = lines[place + 1][0] if place + 1 < len(lines) else None
        gap = max(inner.top - line[0].bottom, line[0].top - inner.bottom) / line[0].size if inner else math.inf
        is_labelled = any(is_furniture(piece.text) for piece in (*line, joined_pieces(line)))
        is_plain = [bool(_NUMBER.fullmatch(piece.text) or _PRINTED.fullmatch(piece.text)) for piece in line]
        recurs = all(id(piece) in recurring or plain for piece, plain in zip(line, is_plain, strict=True))
        stands_off = gap > _WIDE_GAP and len(line) <= _MOST_PIECES and is_in_margin(line[0], sheet)
        is_beside_plain = stands_off and (is_plain[-1] or _PRINTED.match(line[0].text))
        if not (is_labelled or recurs or is_beside_plain):
            break
        if is_labelled or all(is_plain) or gap > _GAP:
            count = place + 1
    return [piece for line in lines[:count] for piece in line]


def _without_stamps(sheet: Sheet) -> list[Piece]:
    """The pieces without each narrow stack that "FILED" or the like opens, away from the left margin."""
    pieces = sorted(sheet.pieces, key=lambda piece: piece.top)
    for opening in [piece for piece in pieces if _STAMP.fullmatch(piece.text) and piece.left > sheet.width / 2]:
        centre, bottom = (opening.left + opening.right) / 2, opening.top
        stack = set()
        for piece in pieces:
            is_below = opening.top <= piece.top <= bottom + 1.5 * piece.size and piece.left < centre < piece.right
            if is_below and not piece.rows and piece.right - piece.left < _WIDEST_STAMP * sheet.width:
                stack.add(id(piece))
                bottom = piece.bottom
        pieces = [piece for piece in pieces if id(piece) not in stack]
    return pieces
