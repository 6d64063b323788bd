"""Lays out a question and as many sentences as fit in one row of tokens, with the places that may be pointed at."""

import functools
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import tokenizers

from symtime_jax.core.blocks import Span
from symtime_jax.tokens.vocabulary import damaged_vocabulary

EVENT, TIME = KINDS = range(2)
MOST_PLACES = 96  # Of each kind in one row. The first stands for "none of these".
_OPENING, _PADDING, _CLOSING = range(3)  # RoBERTa's special tokens.
_LONGEST_QUESTION = 48


class MarkedSentence(NamedTuple):
    """A sentence, its `number` in its text, and the spans of its events' main words and of its times."""

    text: str
    number: int
    events: tuple[Span, ...]
    times: tuple[Span, ...]


class PlaceInSentence(NamedTuple):
    """One of a sentence's events or times: the sentence's number, and its own among them."""

    sentence: int
    position: int


class PointerInput(NamedTuple):
    """A question with some sentences, as the pointer takes them.

    Attributes:
        tokens: [T]. The row.
        ranges: [kinds, MOST_PLACES, 2, 2]. Two ranges of tokens for each place: an event's main word and its sentence,
            or a time's first token and its last. Those that are left over are empty.
        places: For each kind, what `ranges` stand for from the second on.
    """

    tokens: np.ndarray
    ranges: np.ndarray
    places: tuple[list[PlaceInSentence], list[PlaceInSentence]]


class Pointing(NamedTuple):
    """For each event and each time that was read, the log-odds that a question means it and not none of them."""

    events: dict[PlaceInSentence, float]
    times: dict[PlaceInSentence, float]


class PassageEncoder:
    """Tokenises questions and sentences with the RoBERTa `vocabulary` in a `tokenizer.json`."""

    def __init__(self, vocabulary: Path) -> None:
        try:
            tokenizer = tokenizers.Tokenizer.from_file(str(vocabulary))
        except Exception as error:  # The library raises no narrower kind.
            raise damaged_vocabulary(vocabulary) from error
        tokenizer.no_padding()
        tokenizer.no_truncation()
        tokenizer.encode_special_tokens = True
        self._encode = functools.lru_cache(maxsize=20_000)(
            lambda text: tokenizer.encode(text, add_special_tokens=False)
        )

    def passage(self, question: str, sentences: Sequence[MarkedSentence], width: int) -> PointerInput:
        """Returns a row of `width` tokens. The first `sentences` that fit are taken, and put in the text's order."""
        tokens = [_OPENING, *self._encode(question).ids[:_LONGEST_QUESTION], _CLOSING, _CLOSING]
        none = (0, 1), (0, 1)
        ranges: tuple[list[tuple[Span, Span]], ...] = [none], [none]
        places: tuple[list[PlaceInSentence], list[PlaceInSentence]] = [], []
        for sentence in sorted(self._fitting(sentences, width - len(tokens) - 1), key=lambda each: each.number):
            whole = len(tokens), len(tokens) + len(self._encode(f" {sentence.text}"))
            for position, span in enumerate(sentence.events):
                ranges[EVENT].append((self._tokens_of(span, sentence.text, len(tokens)), whole))
                places[EVENT].append(PlaceInSentence(sentence.number, position))
            for position, span in enumerate(sentence.times):
                first, after = self._tokens_of(span, sentence.text, len(tokens))
                ranges[TIME].append(((first, first + 1), (after - 1, after)))
                places[TIME].append(PlaceInSentence(sentence.number, position))
            tokens += self._encode(f" {sentence.text}").ids
        row = np.array([*tokens, _CLOSING] + [_PADDING] * (width - len(tokens) - 1), np.int32)
        padded = [np.pad(each, ((0, MOST_PLACES - len(each)), (0, 0), (0, 0))) for each in ranges]
        return PointerInput(row, np.array(padded, np.int32), places)

    def _fitting(self, sentences: Sequence[MarkedSentence], tokens: int) -> list[MarkedSentence]:
        room = np.array([tokens, MOST_PLACES - 1, MOST_PLACES - 1])
        taken = []
        for sentence in sentences:
            needed = len(self._encode(f" {sentence.text}")), len(sentence.events), len(sentence.times)
            if (room >= needed).all():
                room -= needed
                taken.append(sentence)
        return taken

    def _tokens_of(self, span: Span, sentence: str, offset: int) -> Span:
        """The range of tokens that a span of characters covers, in a sentence whose first token is at `offset`."""
        ends = [end - 1 for _, end in self._encode(f" {sentence}").offsets]  # Without the space that was put in front.
        first, last = np.searchsorted(ends, [span[0] + 1, span[1]]).clip(max=len(ends) - 1)
        return offset + int(first), offset + int(max(first, last)) + 1
