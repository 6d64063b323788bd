"""A source's mentions with all that is known of them, from which the features of the heads are made."""

import bisect
import collections
import functools
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

import numpy as np
from spacy.tokens import Token

from symtime_jax.core.blocks import Span
from symtime_jax.matching.wording import root_of
from symtime_jax.syntax.parsed_document import ParsedDocument
from symtime_jax.timeline.entries.standing import standing_of
from symtime_jax.timeline.event_graph import EventGraph, Rank
from symtime_jax.timeline.read.citing import Quoter
from symtime_jax.timeline.solve.temporal_network import TemporalNetwork
from symtime_jax.times.in_document import DocumentTimes

if TYPE_CHECKING:
    from symtime_jax.inference.reader import ReadText


class Mentions:
    """The events that one source tells. They have the same numbers here as in its parse and its graph.

    Attributes:
        parsed, times, quoter, graph: What was read from the source.
        events: The told events.
        stated: What the text's own statements make of their dates.
        standings: What the grammar says of each one's truth.
        sentences, blocks, offsets: For each, the numbers of its sentence and its block, and its place in the story.
    """

    def __init__(self, parsed: ParsedDocument, times: DocumentTimes, quoter: Quoter, graph: EventGraph) -> None:
        self.parsed, self.times, self.quoter, self.graph = parsed, times, quoter, graph
        self.events = parsed.events
        self.stated = TemporalNetwork(graph)
        self.standings = [standing_of(event.verb) for event in self.events]
        self.sentences = np.array([event.sentence for event in self.events], int)
        self.blocks = np.array([parsed.sentences[event.sentence].paragraph for event in self.events], int)
        self.offsets = np.array([event.offset for event in self.events], int)
        self._time_spans = [mention.span for mention in times.mentions]

    def __len__(self) -> int:
        return len(self.events)

    @functools.cached_property
    def roots(self) -> list[str]:
        """The root of each mention's main word."""
        return [root_of(event.verb.text) for event in self.events]

    @functools.cached_property
    def words(self) -> list[list[Token]]:
        """The telling words of each mention: its own, with its subject's, and without those of any time."""
        found = []
        for event in self.events:
            start = self.parsed.places[event.sentence][0]
            tokens = (token for token in event.verb.doc if token.text in event.text or token.text == event.verb.text)
            found.append([token for token in telling(tokens) if not self.is_in_a_time(start + token.idx)])
        return found

    @functools.cached_property
    def sentence_roots(self) -> list[set[str]]:
        """The roots of the telling words of each sentence."""
        return [{root_of(word.text) for word in telling(parse)} for parse in self.parsed.parses]

    @functools.cached_property
    def in_sentence(self) -> dict[int, list[int]]:
        """The numbers of the mentions in each sentence."""
        numbers = collections.defaultdict(list)
        for number, event in enumerate(self.events):
            numbers[event.sentence].append(number)
        return numbers

    def has_own_date(self, number: int) -> bool:
        """Whether the wording dates or limits a mention, by a time that is surely meant for it or by an offset."""
        limit = self.stated.limited_by.get(number)
        is_counted = any(link.offset and link.event == number for link in self.stated.links_of[number])
        return limit is not None and (limit.rank != Rank.HINT or is_counted)

    def is_in_a_time(self, character: int) -> bool:
        """Whether a character of the story is part of a time phrase."""
        index = bisect.bisect_right(self._time_spans, character, key=lambda span: span[0]) - 1
        return index >= 0 and character < self._time_spans[index][1]


def telling(tokens: Iterable[Token]) -> list[Token]:
    """Returns those of the tokens that tell events apart: nouns, verbs, adjectives and numbers."""
    kinds = ("NN", "VB", "JJ", "CD")
    return [token for token in tokens if token.tag_.startswith(kinds) and not token.dep_.startswith("aux")]


class WordStates:
    """A reader's states for the words of a story, looked up by their characters."""

    def __init__(self, read: "ReadText") -> None:
        self._text = read.text
        self._states = read.states()
        self.width = self._states.shape[-1]

    def at(self, character: int) -> np.ndarray:
        """Returns the state of the word at a character."""
        return np.asarray(self._states[self._text.word_at(character)])

    def over(self, spans: Sequence[Span]) -> np.ndarray:
        """Returns the mean state of the words in one or more spans."""
        parts = [self._states[self._text.word_at(start) : self._text.word_at(end - 1) + 1] for start, end in spans]
        return np.asarray(np.concatenate(parts).mean(axis=0))
