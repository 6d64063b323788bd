"""The time phrases of a document, each with its place in the text."""

import bisect
import dataclasses

from symtime_jax.core.blocks import Layout
from symtime_jax.times.calendar import Moment
from symtime_jax.times.phrases import TimePhrase, find_time_phrases


@dataclasses.dataclass(frozen=True)
class TimeMention:
    """A time phrase at its place in a document, and the moment that it stands for.

    Attributes:
        phrase: What the words state.
        offset: Where the phrase's sentence starts in the story. The phrase counts its own characters from there.
        block: The number of the block that holds it.
        moment: When it is, or None if it is not resolved.
        follows: The earlier mention that it was resolved against, if any.
        takes_from: The mentions whose words gave the parts that the phrase lacks, such as its day and its year. They
            are in the order in which one counts from another.
        uses_created: Whether some of those parts came from the date that the user gave for the document.
        is_whole: Whether it has a moment, all of which is given by its own sentence, log line or table row.
        is_doubted: Whether its year is so far from the document's others that it may be no date. It dates nothing.
        is_corrected: Whether `moment` is the user's. Only the copy that later mentions count from is marked so.
        looks_back: Whether it is told in the past perfect, so that the story does not go on from it.
        is_topical: Whether it was resolved against the document's date.
        is_date_line: Whether it says when a report was filed, and so dates no event.
    """

    phrase: TimePhrase
    offset: int
    block: int
    moment: Moment | None = None
    follows: "TimeMention | None" = dataclasses.field(default=None, compare=False, repr=False)
    takes_from: "tuple[TimeMention, ...]" = dataclasses.field(default=(), compare=False, repr=False)
    uses_created: bool = False
    is_whole: bool = False
    is_doubted: bool = False
    is_corrected: bool = False
    looks_back: bool = False
    is_topical: bool = False
    is_date_line: bool = False

    @property
    def span(self) -> tuple[int, int]:
        """Where the phrase starts and ends in the story, with its preposition."""
        return self.offset + self.phrase.start, self.offset + self.phrase.end

    def words_in(self, layout: Layout) -> str:
        """Returns the phrase as the document has it, without its preposition."""
        start, end = self.phrase.words
        return layout.story[self.offset + start : self.offset + end]

    def sentence_in(self, layout: Layout) -> str:
        """Returns the sentence of the document that holds the phrase."""
        sentences = layout.blocks[self.block].sentences
        _, end = sentences[bisect.bisect_left(sentences, (self.offset,))]
        return layout.story[self.offset : end]


def find_mentions(layout: Layout, block: int) -> list[TimeMention]:
    """Returns the mentions in the block of this number, in order. None of them is resolved yet."""
    mentions = []
    for start, end in layout.blocks[block].sentences:
        for phrase in find_time_phrases(layout.story[start:end]):
            mentions.append(TimeMention(phrase, start, block))
    return mentions
