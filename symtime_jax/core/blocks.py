"""A document's text in blocks: headings, paragraphs, items and headers, with the origin of each character."""

import enum
from collections.abc import Sequence
from typing import NamedTuple

Span = tuple[int, int]  # A start and an end, in characters.

LOWEST_LEVEL = 7  # Of a heading with no marks.


class Kind(enum.Enum):
    PROSE = enum.auto()
    HEADING = enum.auto()
    ITEM = enum.auto()  # Of a list, a log or a table.
    HEADER = enum.auto()  # Of an e-mail or a table.


class Block(NamedTuple):
    """Its characters in the story, and those of its sentences. A heading's `level` is 1 at the top."""

    kind: Kind
    start: int
    end: int
    sentences: tuple[Span, ...]
    level: int = 0

    @property
    def is_marked_heading(self) -> bool:
        return 0 < self.level < LOWEST_LEVEL


class Layout(NamedTuple):
    """`story` is single-spaced, a line a block, and `origins` has the place of each of its characters in the input."""

    story: str
    origins: Sequence[int]
    blocks: Sequence[Block]

    def in_input(self, start: int, end: int) -> Span:
        return self.origins[start], self.origins[end - 1] + 1
