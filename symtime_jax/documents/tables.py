"""Finding the rows of tables in plain text, and their cells: Markdown's, reST's, and those set with tabs."""

import itertools
import re
from collections.abc import Sequence

from symtime_jax.core.blocks import Kind
from symtime_jax.documents.lines import STAMP, Line, single_space
from symtime_jax.documents.traced import Traced
from symtime_jax.times.phrases import find_time_phrases

_BAR = re.compile(r"(?<!\\)\|")
_TAB = re.compile(r"\t+")
_RULE_OF_BARS = re.compile(r"(?=.*[|+])(?=.*[-=])[-=|:+\s]{3,}")
_RULE_OF_COLUMNS = re.compile(r"={2,}(?: +={2,})+")
_BULLET_BEFORE_TAB = re.compile(r"(?:\W|\(?\w{1,3}[.)]|\w+:)\t+[^\t]*$")
_LONGEST_COLUMN_NAME = 80


def with_rows(lines: Sequence[Line]) -> list[Line]:
    """Returns the lines without the rules of tables. Each row has its cells, and a row of column names is a header."""
    kept: list[Line] = []
    columns: list[int] = []  # Where the columns start, inside a table that is ruled with equals signs.
    rows = 0  # Of the table so far.
    is_grid = is_row_open = False  # A grid has a rule around each row, which may take several lines.
    for place, line in enumerate(lines):
        if line.follows_gap and not columns:
            rows, is_grid = 0, False
        is_last = place + 1 == len(lines) or lines[place + 1].follows_gap
        if _RULE_OF_COLUMNS.fullmatch(line.text):
            columns = [] if is_last else [column.start() for column in re.finditer("=+", line.text)]
        elif _RULE_OF_BARS.fullmatch(line.text):
            is_grid, is_row_open = is_grid or (rows == 0 and line.text.startswith("+")), False
        else:
            line.cells = _in_columns(line, columns) if columns else _between_marks(lines, place)
            rows = rows + 1 if line.cells else 0
            goes_on = is_row_open and is_grid and line.cells and not (line.cells[0].text and kept[-1].cells[0].text)
            if goes_on:
                _extend_cells(kept[-1], line)
                rows -= 1
            elif not line.cells or any(cell.text for cell in line.cells):
                line.kind = Kind.ITEM if line.cells else line.kind
                kept.append(line)
                is_row_open = bool(line.cells)
            else:
                rows -= 1
            continue
        if rows == 1 and not is_last and _names_columns(kept[-1]):
            kept[-1].kind = Kind.HEADER
    return kept


def _in_columns(line: Line, columns: Sequence[int]) -> list[Traced]:
    starts = [max(column - line.indent, 0) for column in columns]
    return _tidied([line.part(start, end) for start, end in itertools.pairwise([*starts, len(line.text)])])


def _between_marks(lines: Sequence[Line], place: int) -> list[Traced]:
    """The cells between a line's bars or tabs, if it opens as a row does, or the line beside it has as many."""
    line = lines[place]
    for mark in (_BAR, _TAB):
        marks = [found.span() for found in mark.finditer(line.text)]
        if not marks or _BULLET_BEFORE_TAB.match(line.text):
            continue
        beside = [*lines[max(place - 1, 0) : place], *lines[place + 1 : place + 2]]
        has_twin = any(len(mark.findall(other.text)) == len(marks) for other in beside)
        if line.text.startswith("|") or has_twin or STAMP.match(line.text):
            edges = [0, *itertools.chain.from_iterable(marks), len(line.text)]
            spans = list(zip(edges[::2], edges[1::2], strict=True))
            inner = [span for span in spans if span not in ((0, 0), (len(line.text), len(line.text)))]
            return _tidied([line.part(*span) for span in inner or spans])
    return []


def _tidied(cells: list[Traced]) -> list[Traced]:
    for cell in cells:
        single_space(cell)
    return cells


def _extend_cells(row: Line, below: Line) -> None:
    for cell, more in zip(row.cells, below.cells, strict=False):
        space = " " if cell.text and more.text else ""
        cell.origins += more.origins[: len(space)] + more.origins
        cell.text += space + more.text


def _names_columns(row: Line) -> bool:
    """Whether a table's first row holds names. Converters mark it as a header even if it holds a date or a sentence."""
    for cell in row.cells:
        is_sentence = len(cell.text) > _LONGEST_COLUMN_NAME or (cell.text.endswith(".") and cell.text.count(" ") > 1)
        if is_sentence or (re.search(r"\d", cell.text) and find_time_phrases(cell.text)):
            return False
    return True
