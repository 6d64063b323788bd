"""A document's text in blocks: headings, paragraphs, items and headers, with the origin of each character."""

import enum
from collections.abc import Sequence
from typing import NamedTuple

Span = tuple[int, int]  # A start and an end, in characters.

LOWEST_LEVEL = 7  # The level given to a line that looks like a heading, but is not marked as one.


class Kind(enum.Enum):
    """The part that a block plays in its document."""

    PROSE = enum.auto()
    HEADING = enum.auto()
    ITEM = enum.auto()  # An entry of a list or a log, or a row of a table.
    HEADER = enum.auto()  # A header line of an e-mail or a table.


class Block(NamedTuple):
    """One heading, paragraph, item or header of a document.

    `start`, `end` and `sentences` count characters in the layout's `story`. A heading's `level` is 1 at the top, and
    any other block's is 0. A table's row has the span of each of its `cells`, and no sentence crosses two of them.
    An empty cell has an empty span, so that a cell's number is that of its column.
    `quote_depth` counts the marks of quotation before a block, as in a reply to an e-mail. A footnote is an
    aside, from which the text behind it does not go on.
    """

    kind: Kind
    start: int
    end: int
    sentences: tuple[Span, ...]
    level: int = 0
    cells: tuple[Span, ...] = ()
    quote_depth: int = 0
    is_footnote: bool = False

    @property
    def is_marked_heading(self) -> bool:
        """Whether the document marks it as a heading, as opposed to its only looking like one."""
        return 0 < self.level < LOWEST_LEVEL


class Layout(NamedTuple):
    """A document's cleaned text, its blocks, and the way back to the input.

    Attributes:
        story: The text, single-spaced and with one block on each line.
        origins: For each character of `story`, its place in the input. They rise within a block, but not always from
            one block to the next, as a footnote is moved behind the paragraph that it interrupts.
        blocks: The blocks, in order.
        title: The document's title, or "" if it has none.
    """

    story: str
    origins: Sequence[int]
    blocks: Sequence[Block]
    title: str = ""

    def in_input(self, start: int, end: int) -> Span:
        """Returns the span of the input from which `story[start:end]` came."""
        return self.origins[start], self.origins[end - 1] + 1
