"""Rich Text Format, by striprtf."""

import itertools
import re
from collections.abc import Iterator

from striprtf.striprtf import rtf_to_text

from symtime_jax.documents.document import Document, UnreadableError, check_length, check_limit
from symtime_jax.documents.formats import markdown

_MAX_CONTROL_WORDS = 1_000_000
_PICTURE_DATA = re.compile(r"(?:[0-9a-fA-F]{64,}\s*)+")
_TOKEN = re.compile(r"\\(?P<word>[a-zA-Z]+)(?P<number>-?\d+)? ?|\\'[0-9a-fA-F]{2}|\\.|[{}]|[^\\{}]+", re.S)
_UNSEEN = ("strike", "striked", "v", "deleted")
_CELL, _ROW, _MERGED = "\ue000", "\ue001", "\ue002"  # Characters of private use, which pass through striprtf.


def read(data: bytes) -> Document:
    """Returns the paragraphs and tables, without hidden, struck-out and deleted text. Footnotes are not read."""
    markup = _PICTURE_DATA.sub("", data.removeprefix(b"\xef\xbb\xbf").decode("cp1252", "replace"))
    if not markup.lstrip().startswith("{\\rtf"):
        raise UnreadableError("is not in Rich Text Format. Give it the ending of its own format.")
    check_limit(markup.count("\\"), _MAX_CONTROL_WORDS, "control words")
    check_length(len(re.sub(r"\\[a-zA-Z]+-?\d* ?|\\'.|[{}\r\n]", "", markup)))
    text = rtf_to_text("".join(_marked(markup)), errors="replace")
    text = text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")  # The format writes pairs of surrogates.
    notes = ("Its footnotes were not read. Save it as .docx to have them read.",) if "\\footnote" in markup else ()
    return Document(markdown.joined(_blocks(text)), notes)


def _marked(markup: str) -> Iterator[str]:
    """Yields the markup with marks for cells and rows, and without unseen text. striprtf keeps track of neither."""
    styles: list[frozenset[str]] = [frozenset()]  # For each open group, those of its styles that hide text.
    merges: list[bool] = []  # For each cell of the row, whether it goes on from the cell above.
    is_merged, column = False, 0
    for token in _TOKEN.finditer(markup):
        word = token["word"]
        if token[0] == "{":
            styles.append(styles[-1])
        elif token[0] == "}":
            styles = styles[:-1] or styles
        elif word in (*_UNSEEN, "super"):
            styles[-1] = styles[-1] - {word} if token["number"] == "0" else styles[-1] | {word}
        elif word in ("plain", "nosupersub"):
            styles[-1] = frozenset() if word == "plain" else styles[-1] - {"super"}
        elif word == "trowd":
            merges = []
        elif word in ("clvmrg", "cellx"):
            merges += [is_merged] * (word == "cellx")
            is_merged = word == "clvmrg"
        elif word == "cell":
            yield "{" + _MERGED * any(merges[column : column + 1]) + _CELL + "}"
            column += 1
            continue
        elif word == "row":
            yield "{" + _ROW + "}"
            column = 0
            continue
        elif word in (None, "u") and token[0] != "\\*" and _is_unseen(token[0], styles[-1]):
            yield "{}"
            continue
        yield token[0]


def _is_unseen(text: str, styles: frozenset[str]) -> bool:
    return bool(styles - {"super"}) or ("super" in styles and text.strip().isdigit())


def _blocks(text: str) -> Iterator[str]:
    rows: list[list[str]] = []
    for piece in text.split(_ROW):
        first, *cells = piece.split(_CELL)
        # A row has no mark at its start, so the paragraphs above it come with its first cell.
        above, _, opening = first.rpartition("\n") if cells else (first, "", "")
        if above.strip() or not cells:
            yield markdown.table(rows)
            yield from (line.strip() for line in above.splitlines())
            rows = []
        pairs = itertools.zip_longest([opening, *cells[:-1]], rows[-1] if rows else (), fillvalue="")
        rows.append(
            [markdown.below_merged(up) if _MERGED in cell else markdown.cell_of(cell.split("\n")) for cell, up in pairs]
        )
    yield markdown.table(rows)
