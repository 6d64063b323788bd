"""Citing a place in a document by its sentence."""

import bisect
import re

from symtime_jax.core.blocks import Block, Span
from symtime_jax.syntax.parsed_document import ParsedDocument
from symtime_jax.syntax.speech import Speech
from symtime_jax.timeline.event_graph import Rank, Statement
from symtime_jax.timeline.events import Citation


class Quoter:
    """Cites places in a story by their sentence, and by that sentence's characters in the original text.

    `source` is the document's name, and `text` its original text, whose form feeds end its pages.
    `is_quoted(character)` tells whether a place lies in quoted speech.
    """

    def __init__(self, parsed: ParsedDocument, source: str, text: str = "") -> None:
        self._layout, self._source = parsed.layout, source
        self._sentences = [span for block in parsed.layout.blocks for span in _quotable_spans(block)]
        self._page_ends = [feed.start() for feed in re.finditer("\f", text)]
        self.is_quoted = Speech(parsed.story).holds

    def cite(self, character: int) -> Citation:
        """Returns a citation of the sentence, or the table's row, that holds this character of the story."""
        sentence = bisect.bisect_right(self._sentences, character, key=lambda span: span[0]) - 1
        start, end = self._sentences[sentence]
        span = self._layout.in_input(start, end)
        page = bisect.bisect_left(self._page_ends, span[0]) + 1 if self._page_ends else None
        return Citation(self._source, *span, self._layout.story[start:end], page)

    def statement(self, start: int, end: int, rank: Rank = Rank.WORDS) -> Statement:
        """Returns the story's words from character `start` to `end` as a statement that cites their sentence."""
        return Statement(self._layout.story[start:end], self.cite(start), rank)


def _quotable_spans(block: Block) -> tuple[Span, ...]:
    """A block's sentences, or the whole of a table's row, since a cell makes little sense alone."""
    return ((block.start, block.end),) if block.cells else block.sentences
