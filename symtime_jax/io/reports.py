"""The look of every plot and Markdown table. Names and labels stay plain text."""

import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import matplotlib
from matplotlib.figure import Figure

from symtime_jax.core.errors import require
from symtime_jax.io.files import atomic

FORMATS = (".png", ".svg", ".pdf")
# Okabe and Ito's colours, which colour-blind readers can tell apart.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#882255", "#999933")
_STYLE: dict[Any, Any] = {
    "text.parse_math": False,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "font.size": 9,
}

NOTHING = "–"
NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
# An underscore inside a word, as in IS_INCLUDED, is not emphasis.
_MARKUP = re.compile(r"[\\`*\[\]<>|&$~#]|(?<![^\W_])_|_(?![^\W_])")


def save_figure(draw: Callable[[], Figure], path: Path) -> None:
    """Calls `draw` under the project's style, and saves its figure in the format that the path's ending names."""
    require(path.suffix.lower() in FORMATS, f"A plot cannot be saved as {path.name}. Use {', '.join(FORMATS)}.")
    with matplotlib.rc_context(_STYLE), atomic(path) as draft:
        draw().savefig(draft, dpi=150)


class Table(NamedTuple):
    """A titled table whose cells are plain text."""

    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]

    def as_section(self) -> list[str]:
        """Returns the lines of a Markdown section: the title as a heading, and then the table."""
        return [f"\n## {self.title}\n", _row(self.header), "|" + "---|" * len(self.header), *map(_row, self.rows)]


def escaped(text: str) -> str:
    """Returns `text` on one line, with a backslash before each character that Markdown would take for markup."""
    return _MARKUP.sub(r"\\\g<0>", " ".join(text.split()))


def figure(value: float | None, digits: int = 3) -> str:
    """Returns a number as a table shows it: with `digits` decimal places, or as a dash if it is None."""
    return NOTHING if value is None else f"{value:.{digits}f}"


def _row(cells: Sequence[str]) -> str:
    return "| " + " | ".join(map(escaped, cells)) + " |"
