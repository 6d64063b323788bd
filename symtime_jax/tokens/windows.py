"""Tokenising a document for the read-once model, and cutting it into overlapping windows.

A window is laid out as `text </s> event </s> event </s>`. The events at its end are *named* events: phrases that the
caller asks about, which need not occur in the text.
"""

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
from symtime_jax.tokens.shortening import shorten, split_story
from symtime_jax.tokens.vocabulary import load_sentencepiece

_RUN = re.compile(r"\S{1,200}")
_WORD = re.compile(r"\w+")

# The share of a window's text that repeats the document's opening. That has the date and the main event, to which the
# rest refers.
_OPENING = 1 / 8
_OVERLAP = 1 / 4  # The share of a window's text that the next window repeats.
_NAMED = 1 / 2  # The largest share of a window that named events may take.


class Tokenized(NamedTuple):
    """A text's tokens, and where its words are.

    Attributes:
        tokens: The token ids.
        words: Each word's start and end, in characters.
        anchors: For each word, the index of its first token. The model's outputs for the word are read there.
    """

    tokens: list[int]
    words: list[tuple[int, int]]
    anchors: list[int]

    def word_at(self, character: int) -> int:
        """Returns the number of the word that holds this character: else the next word, or else the last."""
        words_ended = bisect.bisect_right(self.words, character, key=lambda word: word[1])
        return min(words_ended, len(self.words) - 1)


class Window(NamedTuple):
    """One input for the encoder.

    Attributes:
        tokens: The token ids.
        places: The column in `tokens` at which to read each thing that the window holds. A key is the index of one of
            the document's tokens, or the phrase of a named event.
    """

    tokens: list[int]
    places: dict[int | str, int]


def answering_window(spec: ModelSpec) -> int:
    """Returns the length of a window at prediction, which is twice that of training.

    T5's positions are relative, so it reads longer windows well, and more pairs of events then share a window.
    """
    return 2 * spec.window


class DocumentEncoder:
    """Tokenises documents with a SentencePiece vocabulary, and cuts them into windows of at most `window` tokens."""

    def __init__(self, vocabulary: Path, window: int) -> None:
        self.window, self._processor = window, load_sentencepiece(vocabulary)
        self._run = functools.lru_cache(maxsize=50_000)(self._tokenize_run)

    @classmethod
    def for_answering(cls, spec: ModelSpec, vocabulary: Path) -> "DocumentEncoder":
        """Returns the encoder for prediction, with windows of `answering_window` tokens."""
        return cls(vocabulary, answering_window(spec))

    def check(self, query: Query) -> None:
        """Raises `InputError` if an event is too long for a window."""
        self._named(query.hypothesis.comparison[:2])

    def check_event(self, event: Event) -> None:
        """Raises `InputError` if this event is too long for a window."""
        self._named([event.text])

    def tokenize(self, text: str) -> Tokenized:
        """Returns the text's tokens, and where each of its words is."""
        found = Tokenized([], [], [])
        # No token spans a space, so each run of characters between spaces can be tokenised, and cached, on its own.
        for run in _RUN.finditer(text):
            tokens, words, anchors = self._run(run[0])
            first_character, first_token = run.start(), len(found.tokens)
            found.words.extend((first_character + start, first_character + end) for start, end in words)
            found.anchors.extend(first_token + anchor for anchor in anchors)
            found.tokens.extend(tokens)
        return found

    def windows(self, tokens: Sequence[int], phrases: Sequence[str] = ()) -> Iterator[Window]:
        """Yields overlapping windows, of about equal length, that cover a document's tokens.

        `phrases` are named events, which follow the text in every window. If they do not all fit at once, they are
        split into groups, and the document is covered once for each group.
        """
        for named in self._named(phrases):
            room = self.window - len(named.tokens) - 1  # One is for the end token after the text.
            for indices in _cut(len(tokens), room):
                text = [tokens[index] for index in indices]
                places: dict[int | str, int] = {index: column for column, index in enumerate(indices)}
                for phrase, place in named.places.items():
                    places[phrase] = len(text) + 1 + place
                yield Window([*text, END_ID, *named.tokens], places)

    def one_window(self, story: str, phrases: Sequence[str]) -> tuple[Window, bool]:
        """Returns the story with two named events in one window, and whether it was shortened around them to fit."""
        [named] = self._named(phrases)
        room = self.window - len(named.tokens) - 1
        tokens = self.tokenize(story).tokens
        truncated = len(tokens) > room
        if truncated:
            tokens = shorten(split_story(story, self._processor.encode), phrases, room)
        [window] = self.windows(tokens, phrases)
        return window, truncated

    def _named(self, phrases: Sequence[str]) -> list[Window]:
        """Tokenises named events, in groups that each fit at the end of a window. There is always one group at least.

        Each event is followed by an end token, at which it is read.
        """
        room = int(self.window * _NAMED)
        longest = room // 2  # So that any two events fit in one group.
        groups = [Window([], {})]
        for phrase in phrases:
            tokens = [*self.tokenize(phrase).tokens, END_ID]
            if len(tokens) > longest:
                raise InputError(f"an event takes {len(tokens)} tokens, and this model allows {longest}. Shorten it.")
            if len(groups[-1].tokens) + len(tokens) > room:
                groups.append(Window([], {}))
            group = groups[-1]
            group.tokens.extend(tokens)
            group.places[phrase] = len(group.tokens) - 1
        return groups

    def _tokenize_run(self, run: str) -> Tokenized:
        """Tokenises text that has no spaces. It may still hold several words, as "and/or" does."""
        tokens = self._processor.encode(run)
        pieces = self._processor.encode(run, out_type=str)
        piece_ends = list(itertools.accumulate(map(len, pieces)))

        def token_at(character: int) -> int:
            # The pieces spell the run in its normal form, behind one mark for the space.
            offset = 1 + len(unicodedata.normalize("NFKC", run[:character]))
            return min(bisect.bisect_right(piece_ends, offset), len(pieces) - 1)

        words = [word.span() for word in _WORD.finditer(run)] if tokens else []
        return Tokenized(tokens, words, [token_at(start) for start, _ in words])


def _cut(length: int, room: int) -> Iterator[list[int]]:
    """Yields the token indices of each window, for a document of `length` tokens of which a window holds `room`.

    Each window has the document's opening, a stride of further tokens, and an overlap with the next window.
    """
    if length <= room:
        yield list(range(length))
        return
    opening, overlap = int(room * _OPENING), int(room * _OVERLAP)
    to_cover = length - opening - overlap
    longest_stride = room - opening - overlap
    count = math.ceil(to_cover / longest_stride)
    stride = math.ceil(to_cover / count)  # Evened out, so that the last window is about as long as the others.
    for number in range(count):
        start = opening + number * stride
        end = min(start + stride + overlap, length)
        yield [*range(opening), *range(start, end)]
