"""Putting the pieces of a page in the order of reading, where its text is set in columns."""

import collections
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from symtime_jax.documents.formats.pdf.pieces import Piece, lines_of
from symtime_jax.documents.lines import is_date

_SHORTEST_LINE = 18  # Characters, of a line of running text.
_FEWEST_LINES = 3
_FEWEST_LINES_BESIDE_A_WIDE_GUTTER, _WIDE_GUTTER = 2, 2.5  # The gutter is in ems.
_ALIGNED = 3  # Points.
_HANGING = 2.5  # The most ems by which a column's text is indented behind its numbers.
_MOST_UNEQUAL = 1.7  # The widths of two columns of text differ by less than this factor, and a table's mostly by more.


class _Split(NamedTuple):
    """Lines from `first` up to `end` whose text stands in two columns, the second of which starts at `edge`.

    The best is the one with most lines of text on each side, and then with the widest gutter.
    """

    lines_of_text: int
    gutter: float
    first: int
    end: int
    edge: float


def columns_of(pieces: Sequence[Piece]) -> list[list[Piece]]:
    """Returns the parts of a page that are each read from top to bottom, in the order in which they are read."""
    lines = lines_of(pieces)
    starts = collections.Counter(round(piece.left) for piece in pieces)
    edges = [edge - _ALIGNED for edge in starts if starts[edge - 1] + starts[edge] + starts[edge + 1] > 1]
    best = max((split for edge in edges for split in _splits(lines, edge)), default=None)
    if best is None:
        return [list(pieces)] if pieces else []
    inside = _flat(lines[best.first : best.end])
    parts = (
        _flat(lines[: best.first]),
        [piece for piece in inside if piece.left < best.edge],
        [piece for piece in inside if piece.left >= best.edge],
        _flat(lines[best.end :]),
    )
    return [column for part in parts for column in columns_of(part)]


def _splits(lines: Sequence[Sequence[Piece]], edge: float) -> Iterator[_Split]:
    """Yields each stretch of lines that nothing crosses `edge` in, and that has running text on both sides of it."""
    crossing = [number for number, line in enumerate(lines) if any(each.left < edge < each.right for each in line)]
    for above, end in zip([-1, *crossing], [*crossing, len(lines)], strict=True):
        first = above + 1
        # A short line that stands off above both columns, such as a title, belongs to neither.
        while first + 1 < end and all(piece.left < edge for piece in lines[first]):
            first += 1
        inside = _flat(lines[first:end])
        left = [piece for piece in inside if piece.left < edge]
        right = [piece for piece in inside if piece.left >= edge]
        left_text = [piece for piece in left if _is_text(piece) and not is_date(piece.text)]
        right_text = [piece for piece in right if _is_text(piece) and piece.left < edge + _HANGING * piece.size]
        if not left_text or not right_text:
            continue
        gutter = edge - max(piece.right for piece in left)
        is_wide = gutter > _WIDE_GUTTER * left_text[0].size
        count = min(len(left_text), len(right_text))
        if count >= (_FEWEST_LINES_BESIDE_A_WIDE_GUTTER if is_wide else _FEWEST_LINES) and _is_prose(left, right_text):
            yield _Split(count, gutter, first, end, edge)


def _is_prose(left: Sequence[Piece], right_text: Sequence[Piece]) -> bool:
    """Whether the left side is a column of text like the right, and not the first cells of a table's rows."""
    text = [piece for piece in left if _is_text(piece) and not piece.text.endswith(":")]
    if not text:
        return False
    is_mostly_text = 2 * sum(len(piece.text) for piece in text) > sum(len(piece.text) for piece in left)
    left_width, right_width = (max(piece.right - piece.left for piece in side) for side in (text, right_text))
    dated_rows = sum(len(line) > 1 and is_date(line[0].text) and line[0].text[-1].isalnum() for line in lines_of(left))
    return is_mostly_text and left_width * _MOST_UNEQUAL > right_width and dated_rows < 2


def _is_text(piece: Piece) -> bool:
    return len(piece.text) >= _SHORTEST_LINE and piece.text.count(" ") > 1


def _flat(lines: Sequence[Sequence[Piece]]) -> list[Piece]:
    return [piece for line in lines for piece in line]
