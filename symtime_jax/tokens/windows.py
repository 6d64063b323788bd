"""A document as the read-once model sees it: tokens that know their words, in overlapping windows."""

import bisect
import functools
import itertools
import math
import re
import unicodedata
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from symtime_jax.core.errors import InputError
from symtime_jax.core.examples import Event
from symtime_jax.core.hypotheses import Query
from symtime_jax.core.prompts import END_ID
from symtime_jax.core.spec import ModelSpec
from symtime_jax.tokens.vocabulary import load_sentencepiece

_RUN = re.compile(r"\S{1,200}")
_WORD = re.compile(r"\w+")
# As shares of a window. The opening of a document has its date and its main event, to which the rest refers.
_OPENING, _OVERLAP, _NAMED = 1 / 8, 1 / 4, 1 / 2


class Tokenized(NamedTuple):
    """`words` has each word's start and end in the text, and `anchors` the place of its first token."""

    tokens: list[int]
    words: list[tuple[int, int]]
    anchors: list[int]

    def word_at(self, character: int) -> int:
        """The word that holds the character, or else the next one."""
        return min(bisect.bisect_right(self.words, character, key=lambda word: word[1]), len(self.words) - 1)


class Window(NamedTuple):
    """One text for the encoder. Its keys are places among the document's tokens, or the phrases of named events."""

    tokens: list[int]
    places: dict[int | str, int]


class DocumentEncoder:
    def __init__(self, vocabulary: Path, window: int) -> None:
        self.window, self._processor = window, load_sentencepiece(vocabulary)
        self._run = functools.lru_cache(maxsize=50_000)(self._tokenize_run)

    @classmethod
    def for_answering(cls, spec: ModelSpec, vocabulary: Path) -> "DocumentEncoder":
        """T5's positions are relative, so it reads well in longer windows than it learnt from, and sees more pairs."""
        return cls(vocabulary, 2 * spec.window)

    def check(self, query: Query) -> None:
        """Raises `InputError` if an event is too long for a window."""
        self._named(query.hypothesis.comparison[:2])

    def check_event(self, event: Event) -> None:
        self._named([event.text])

    def tokenize(self, text: str) -> Tokenized:
        """SentencePiece never joins what a space parts, so each run of characters is tokenised alone."""
        found = Tokenized([], [], [])
        for run in _RUN.finditer(text):
            tokens, words, anchors = self._run(run[0])
            found.words.extend((run.start() + start, run.start() + end) for start, end in words)
            found.anchors.extend(len(found.tokens) + anchor for anchor in anchors)
            found.tokens.extend(tokens)
        return found

    def windows(self, tokens: Sequence[int], phrases: Sequence[str] = ()) -> Iterator[Window]:
        """Windows of even length that cover the tokens. Named events follow the text, as many at a time as fit."""
        for named in self._named(phrases):
            for places in _cut(len(tokens), self.window - len(named.tokens) - 1):
                after_text = {phrase: len(places) + 1 + place for phrase, place in named.places.items()}
                row = [*(tokens[place] for place in places), END_ID, *named.tokens]
                yield Window(row, {place: column for column, place in enumerate(places)} | after_text)

    def _named(self, phrases: Sequence[str]) -> list[Window]:
        """A named event stands between two end tokens, and is read at the second."""
        groups, room = [Window([], {})], int(self.window * _NAMED)
        for phrase in phrases:
            tokens = [*self.tokenize(phrase).tokens, END_ID]
            if len(tokens) > room // 2:
                raise InputError(f"an event takes {len(tokens)} tokens, and this model allows {room // 2}. Shorten it.")
            if len(groups[-1].tokens) + len(tokens) > room:
                groups.append(Window([], {}))
            groups[-1].tokens.extend(tokens)
            groups[-1].places[phrase] = len(groups[-1].tokens) - 1
        return groups

    def _tokenize_run(self, run: str) -> Tokenized:
        tokens = self._processor.encode(run)
        ends = list(itertools.accumulate(map(len, self._processor.encode(run, out_type=str))))
        words = [word.span() for word in _WORD.finditer(run)] if tokens else []
        # The pieces spell the run in its normal form, behind one mark for the space.
        firsts = (1 + len(unicodedata.normalize("NFKC", run[:start])) for start, _ in words)
        return Tokenized(tokens, words, [min(bisect.bisect_right(ends, first), len(ends) - 1) for first in firsts])


def _cut(length: int, room: int) -> Iterator[list[int]]:
    if length <= room:
        yield list(range(length))
        return
    opening, overlap = int(room * _OPENING), int(room * _OVERLAP)
    count = math.ceil((length - opening - overlap) / (room - opening - overlap))
    stride = math.ceil((length - opening - overlap) / count)
    for start in range(opening, opening + count * stride, stride):
        yield [*range(opening), *range(start, min(start + stride + overlap, length))]
