"""What a page shows, as pieces: runs of words that stand on one line with no wide gap, and ruled tables."""

import collections
import dataclasses
import itertools
import re
from collections.abc import Iterable, Sequence
from typing import Any

from pdfplumber.utils import extract_words

from symtime_jax.documents.formats import markdown
from symtime_jax.documents.lines import join_wrapped
from symtime_jax.documents.markup import MONTH

Shape = dict[str, Any]  # A character, a word, a line or a picture, as pdfplumber gives it.

NOTE_OPENING = "\ue000"  # Stands for the raised number that opens a footnote.

# Distances are in ems: multiples of the size of the type.
_WIDE_GAP = 0.85
_SPACE = 0.12
_SAME_LINE = 0.35
_RAISED_MARK = re.compile(r"[\d,*†‡–-]+|[a-z]|\[\d+\]")
_ORDINAL = re.compile(r"st|nd|rd|th")
_MONTH = re.compile(MONTH)
_UNNAMED = re.compile(r"\(cid:\d+\)")  # What the library gives for a sign whose font does not name it.
_BOLD = re.compile(r"bold|black|heavy|demi|[.-]B$", re.I)
_THICKEST_RULE = 2  # Points.
_FEWEST_LINE_NUMBERS = 15
_MARGIN = 0.2  # Of a page's width.


@dataclasses.dataclass
class Piece:
    """A run of words or a table, and its box in points from the page's top left corner. A table has `rows`."""

    text: str
    left: float
    right: float
    top: float
    bottom: float
    size: float
    is_bold: bool = False
    rows: list[list[str]] = dataclasses.field(default_factory=list)


def pieces_of(page: Any) -> list[Piece]:
    """Returns the pieces of a pdfplumber page, without slanted, struck-out and unseen text, or footnotes' marks."""
    words = _without_marks(_without_line_numbers(_words(page), page.width))
    tables = []
    for table in page.find_tables():
        inside = [word for word in words if _holds(table.bbox, word)]
        rows = _rows(table, inside)
        if sum(sum(map(bool, row)) > 1 for row in rows) > 1:  # Otherwise it is a frame around text.
            left, top, right, bottom = table.bbox
            tables.append(Piece("", left, right, top, bottom, inside[0]["size"], rows=rows))
            words = [word for word in words if not _holds(table.bbox, word)]
    return tables + [piece for piece in _runs(words) if piece.text.strip(")(§: ")]


def lines_of(pieces: Iterable[Piece]) -> list[list[Piece]]:
    """Groups pieces that stand side by side, from top to bottom and each from left to right. A table stands alone."""
    lines: list[list[Piece]] = []
    for piece in sorted(pieces, key=lambda each: each.top if each.rows else each.bottom):
        first = lines[-1][0] if lines else None
        is_level = first and piece.bottom - first.bottom <= _SAME_LINE * max(piece.size, first.size)
        if first and is_level and not (piece.rows or first.rows):
            lines[-1].append(piece)
        else:
            lines.append([piece])
    return [sorted(line, key=lambda each: each.left) for line in lines]


def joined_pieces(pieces: Sequence[Piece]) -> Piece:
    """Returns the pieces of one line as one, with a space wherever the page has a gap."""
    text = pieces[0].text
    sizes: collections.Counter[float] = collections.Counter({pieces[0].size: len(text)})
    for before, piece in itertools.pairwise(pieces):
        text += " " * (piece.left - before.right > _SPACE * piece.size) + piece.text
        sizes[piece.size] += len(piece.text)
    top, bottom = min(piece.top for piece in pieces), max(piece.bottom for piece in pieces)
    is_bold = all(piece.is_bold for piece in pieces)
    return Piece(text, pieces[0].left, pieces[-1].right, top, bottom, sizes.most_common(1)[0][0], is_bold)


def is_slanted(character: Shape) -> bool:
    """Whether a character is turned, as those of a watermark or of a stamp in the margin are."""
    across, up = character["matrix"][:2]
    return bool(abs(up) > 0.1 * abs(across))


def rules_of(page: Any) -> list[Shape]:
    """Returns the thin horizontal lines of a page."""
    return [shape for shape in (*page.lines, *page.rects) if shape["height"] <= _THICKEST_RULE < shape["width"]]


def _words(page: Any) -> list[Shape]:
    rules = rules_of(page)
    filled = [shape for shape in (*page.rects, *page.curves) if shape["fill"] and not _is_white(shape)]
    grounds = [_box(shape) for shape in (*page.images, *filled)]
    characters: dict[tuple[str, int, int], Shape] = {}
    for character in page.chars:
        is_unseen = _is_white(character) and not any(_holds(ground, character) for ground in grounds)
        if character["size"] > 1 and _holds(page.bbox, character) and not (is_unseen or is_slanted(character)):
            # Some programs make type bold by printing it twice.
            characters.setdefault((character["text"], round(character["x0"]), round(character["top"])), character)
    words = extract_words(
        list(characters.values()), x_tolerance_ratio=_SPACE, y_tolerance=1.5, extra_attrs=["size"], return_chars=True
    )
    for word in words:
        is_symbol = len(word["chars"]) == 1 and _UNNAMED.fullmatch(word["text"])
        word["text"] = "•" if is_symbol else _UNNAMED.sub("", _unstruck(word, rules))
        word["is_bold"] = all(_BOLD.search(character["fontname"]) for character in word.pop("chars"))
    return words


def _is_white(shape: Shape) -> bool:
    return shape["non_stroking_color"] in ((1,), (1, 1, 1), (0, 0, 0, 0))


def _unstruck(word: Shape, rules: Sequence[Shape]) -> str:
    """A word's text without the characters that a line runs through. A struck word stays, empty, to leave no gap."""
    third = word["height"] / 3
    through = [rule for rule in rules if word["top"] + third < rule["top"] < word["bottom"] - third]
    if not through:
        return str(word["text"])
    kept = [each for each in word["chars"] if not any(rule["x0"] < _centre(each) < rule["x1"] for rule in through)]
    return "".join(character["text"] for character in kept)


def _without_marks(words: list[Shape]) -> list[Shape]:
    """Empties the raised marks of footnotes, and lowers each raised word to its line."""
    for mark in words:
        is_ordinal = _ORDINAL.fullmatch(mark["text"])
        if not (is_ordinal or _RAISED_MARK.fullmatch(mark["text"])):
            continue
        hosts = [word for word in words if _is_raised_beside(mark, word)]
        if hosts:
            follows_word = any(host["x0"] < mark["x0"] for host in hosts)
            if not is_ordinal:
                mark["text"] = "" if follows_word else NOTE_OPENING
            mark.update({key: hosts[0][key] for key in ("top", "bottom", "size", "is_bold")})
    return words


def _is_raised_beside(mark: Shape, word: Shape) -> bool:
    size = word["size"]
    if mark["size"] > 0.88 * size or not word["top"] < mark["bottom"] < word["bottom"] - 0.2 * size:
        return False
    return bool(-0.2 * size < mark["x0"] - word["x1"] < 0.5 * size or -0.2 * size < word["x0"] - mark["x1"] < 3 * size)


def _without_line_numbers(words: list[Shape], page_width: float) -> list[Shape]:
    """Drops the numbers that count a pleading's lines, which stand left of all its text."""
    numbers = [word for word in words if word["text"].isdecimal() and word["x1"] < _MARGIN * page_width]
    edge = min((word["x1"] for word in numbers), default=0)
    numbers = sorted((word for word in numbers if word["x0"] < edge), key=lambda word: word["top"])
    counts = [int(word["text"]) for word in numbers] == list(range(1, len(numbers) + 1))
    if len(numbers) < _FEWEST_LINE_NUMBERS or not counts:
        return words
    dropped = set(map(id, numbers))
    rest = [word for word in words if id(word) not in dropped]
    # The days of a month count up too, but each has its month behind it.
    tops = {round(number["top"]) for number in numbers}
    months = [word for word in rest if _MONTH.match(word["text"]) and round(word["top"]) in tops]
    return words if len(months) > len(numbers) / 2 else rest


def _runs(words: Sequence[Shape]) -> list[Piece]:
    singles = [
        Piece(
            word["text"], word["x0"], word["x1"], word["top"], word["bottom"], round(word["size"], 1), word["is_bold"]
        )
        for word in words
    ]
    runs: list[list[Piece]] = []
    for line in lines_of(singles):
        runs.append([line[0]])
        for before, word in itertools.pairwise(line):
            if word.left - before.right > _WIDE_GAP * max(word.size, before.size):
                runs.append([])
            runs[-1].append(word)
    pieces = [joined_pieces(run) for run in runs]
    for piece in pieces:
        piece.text = markdown.one_line(piece.text)
    return [piece for piece in pieces if piece.text]


def _rows(table: Any, words: Sequence[Shape]) -> list[list[str]]:
    """The text of each cell. A place that a cell from above spans gets that cell's date."""
    rows: list[list[str]] = []
    above: dict[int, tuple[float, str]] = {}  # For each column, where its last cell ends, and that cell's text.
    for row in table.rows:
        top = min(box[1] for box in row.cells if box)
        beside = [word for word in words if top <= _middle(word) <= row.bbox[3]]
        texts = []
        for column, box in enumerate(row.cells):
            if box:
                lines = lines_of(_runs([word for word in beside if _holds(box, word)]))
                above[column] = box[3], join_wrapped(joined_pieces(line).text for line in lines)
            bottom, text = above.get(column, (0, ""))
            texts.append(text if box else markdown.below_merged(text) if bottom > top + 1 else "")
        rows.append(texts)
    return rows


def _box(shape: Shape) -> tuple[float, float, float, float]:
    return shape["x0"], shape["top"], shape["x1"], shape["bottom"]


def _centre(shape: Shape) -> float:
    return float(shape["x0"] + shape["x1"]) / 2


def _middle(shape: Shape) -> float:
    return float(shape["top"] + shape["bottom"]) / 2


def _holds(box: Sequence[float], shape: Shape) -> bool:
    left, top, right, bottom = box
    return left <= _centre(shape) < right and top <= _middle(shape) < bottom
