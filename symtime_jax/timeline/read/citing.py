"""Citing a place in a document by its sentence."""

import bisect

from symtime_jax.syntax.parsed_document import ParsedDocument
from symtime_jax.syntax.speech import Speech
from symtime_jax.timeline.event_graph import Rank, Statement
from symtime_jax.timeline.events import Citation


class Quoter:
    """Cites a place in the story by its sentence, and by its characters in the source as that was given."""

    def __init__(self, parsed: ParsedDocument, source: str) -> None:
        self._layout, self._source = parsed.layout, source
        self._sentences = [span for block in parsed.layout.blocks for span in block.sentences]
        self.is_quoted = Speech(parsed.story).holds

    def cite(self, character: int) -> Citation:
        start, end = self._sentences[bisect.bisect_right(self._sentences, character, key=lambda span: span[0]) - 1]
        return Citation(self._source, *self._layout.in_input(start, end), self._layout.story[start:end])

    def statement(self, start: int, end: int, rank: Rank = Rank.WORDS) -> Statement:
        return Statement(self._layout.story[start:end], self.cite(start), rank)
