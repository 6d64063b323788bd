"""Writing headings, items and tables as the Markdown that every format is read into."""

import itertools
import re
from collections.abc import Iterable, Sequence

from symtime_jax.documents.lines import is_date

MAX_SPAN = 100  # The most columns that one cell is taken to span.

HEADER_NAME = r"(?:From|To|Cc|Subject|Re|Dated?|Sent) ?:"  # Of a letter or a memo.
_HEADER_NAME = re.compile(HEADER_NAME, re.I)
_LONGEST_LABEL = 50
_LONGEST_WRAPPED_VALUE = 40  # The paragraphs of a cell that is no longer are the lines of one value, such as a date.


def one_line(text: str) -> str:
    """Returns a text with one space for each run of white space."""
    return " ".join(text.split())


def heading(text: str, level: int) -> str:
    """Returns a heading of a level from 1, or "" if it has no text."""
    return f"{'#' * min(level, 6)} {one_line(text)}" if text.strip() else ""


def item(text: str) -> str:
    """Returns an item of a list, or "" if it has no text."""
    return f"- {one_line(text)}" if text.strip() else ""


def footnote(text: str) -> str:
    """Returns a footnote, which the layout keeps out of the sentence that it interrupts."""
    return f"[^note]: {one_line(text)}" if text.strip() else ""


def joined(blocks: Iterable[str]) -> str:
    """Returns the blocks that have text, with an empty line between each two."""
    return "\n\n".join(block for block in blocks if block.strip())


def cell_of(blocks: Sequence[str]) -> str:
    """Returns the paragraphs and items of a cell as one line. A semicolon parts those that have no stop."""
    texts = [one_line(re.sub(r"^(?:#+|-) ", "", block)) for block in blocks if block.strip()]
    if sum(map(len, texts)) <= _LONGEST_WRAPPED_VALUE:
        return " ".join(texts)
    return " ".join([text + ";" if text[-1:].isalnum() else text for text in texts[:-1]] + texts[-1:])


def below_merged(text: str) -> str:
    """Returns what a merged cell gives each later row that it spans: its date, but no event to be told twice."""
    return text if is_date(one_line(text)) else ""


def table(rows: Iterable[Sequence[str]], has_header: bool = False) -> str:
    """Returns a table without its empty rows and columns. A form's row is split, so that each label has its own.

    Lone cells above the table proper, such as its title, are paragraphs.
    The first row is taken for a header if the file says so in `has_header`, or if only the rows below have figures.
    """
    filled = [[one_line(cell) for cell in row] for row in rows if any(cell.strip() for cell in row)]
    first = next((number for number, row in enumerate(filled) if sum(map(bool, row)) > 1), 0)
    titles = ["".join(row) for row in filled[:first]]
    columns = [column for column in itertools.zip_longest(*filled[first:], fillvalue="") if any(column)]
    grid = list(zip(*columns, strict=True))
    lines = [line for row in grid for line in _lines_of(row)]
    has_figures = [bool(re.search(r"\d", "".join(row))) for row in grid]
    if (
        len(grid) > 1
        and ((has_header and not titles) or (any(has_figures) and not has_figures[0]))
        and not _is_form(grid[0])
    ):
        lines.insert(1, "|" + " --- |" * len(columns))
    return joined([*titles, "\n".join(lines)])


def _is_label(cell: str) -> bool:
    return cell.endswith(":") and len(cell) <= _LONGEST_LABEL and not is_date(cell)


def _is_form(row: Sequence[str]) -> bool:
    return _is_label(next(cell for cell in row if cell))


def _lines_of(row: Sequence[str]) -> list[str]:
    if not _is_form(row):
        return [_row(row)]
    fields: list[list[str]] = []
    for cell in filter(None, row):
        if _is_label(cell):
            fields.append([])
        fields[-1].append(cell)
    return [" ".join(field) if _HEADER_NAME.fullmatch(field[0]) else _row(field) for field in fields if field[1:]]


def _row(cells: Sequence[str]) -> str:
    return "| " + " | ".join(cell.replace("|", "\\|") for cell in cells) + " |"


def is_frame(cells: Sequence[Sequence[str]]) -> bool:
    """Whether a table's row only places text on the page: it has one cell, or a cell holds a table or a section."""
    for blocks in cells:
        texts = [block for block in blocks if block.strip()]
        has_section = len(texts) > 1 and any(text.startswith("#") for text in texts)
        if has_section or any(text.startswith("| ") for text in texts):
            return True
    return len(cells) == 1
