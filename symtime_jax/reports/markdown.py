"""Tables in Markdown, in which names and labels stay plain text."""

import re
from collections.abc import Sequence
from typing import NamedTuple

NOTHING = "–"
# An underscore inside a word, as in IS_INCLUDED, is not emphasis.
_MARKUP = re.compile(r"[\\`*\[\]<>|&$~#]|(?<![^\W_])_|_(?![^\W_])")


class Table(NamedTuple):
    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]

    def as_section(self) -> list[str]:
        return [f"\n## {self.title}\n", _row(self.header), "|" + "---|" * len(self.header), *map(_row, self.rows)]


def escaped(text: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", " ".join(text.split()))


def figure(value: float | None, digits: int = 3) -> str:
    return NOTHING if value is None else f"{value:.{digits}f}"


def _row(cells: Sequence[str]) -> str:
    return "| " + " | ".join(map(escaped, cells)) + " |"
