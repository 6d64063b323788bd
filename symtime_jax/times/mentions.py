"""The time phrases of a document, each with its place in the text."""

import bisect
import dataclasses
import re

from symtime_jax.core.blocks import Kind, Layout
from symtime_jax.times.calendar import Moment
from symtime_jax.times.phrases import NAMED, TimePhrase, find_time_phrases

# Words beside which a year far back is to be expected.
TOLD_OF_LONG_AGO = re.compile(
    r"\b(?:born|founded|built|established|dat(?:es|ed|ing)|first|originally|charter\w*|act|treaty|statute|ratified"
    r"|enacted|constitution|discovered|invented|described|coined|painted|published|erected|settled|history|since|war)\b",
    re.I,
)
_ROUGH_FIGURES = re.compile(r"(?:(?:about|around|by|until|from|between) )?1\d[0-5]\d", re.IGNORECASE)
_BESIDE_A_CELLS_DATE = 12  # Characters, as of "(approx.)".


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
        is_date_line: Whether it says when a report was filed or which day its entries have, and so dates no event.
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

    def fills_a_cell(self, layout: Layout) -> bool:
        """Whether the phrase opens a cell of a table's row, which holds little else."""
        start, end = self.span
        cells = layout.blocks[self.block].cells
        return any(first == start and last - end <= _BESIDE_A_CELLS_DATE for first, last in cells)

    def opens_entry(self, layout: Layout) -> bool:
        """Whether the phrase opens an item or a heading, perhaps behind a bracket, or fills a cell."""
        block = layout.blocks[self.block]
        is_first = block.kind in (Kind.ITEM, Kind.HEADING) and self.span[0] <= block.start + 1
        return is_first or self.fills_a_cell(layout)

    def sentence_in(self, layout: Layout) -> str:
        """Returns the sentence of the document that holds the phrase."""
        sentences = layout.blocks[self.block].sentences
        _, end = sentences[bisect.bisect_left(sentences, (self.offset,))]
        return layout.story[self.offset : end]


def find_mentions(layout: Layout) -> list[TimeMention]:
    """Returns the mentions of a document, in order. None of them is resolved yet."""
    mentions = _mentions(layout, has_four_figures=False)
    return _mentions(layout, has_four_figures=True) if _has_four_figure_clocks(layout, mentions) else mentions


def _mentions(layout: Layout, has_four_figures: bool) -> list[TimeMention]:
    mentions = []
    for number, block in enumerate(layout.blocks):
        for start, end in block.sentences:
            sentence = layout.story[start:end]
            may_differ = has_four_figures and re.search(r"\d{4}", sentence)
            phrases = find_time_phrases(sentence, True) if may_differ else find_time_phrases(sentence)
            mentions += [TimeMention(phrase, start, number) for phrase in phrases]
    return mentions


def _has_four_figure_clocks(layout: Layout, mentions: list[TimeMention]) -> bool:
    """Whether a document has a plain clock time in four figures, or follows a modern day with a rough one.

    One such as "around 1405" is enough in that day's own sentence. Elsewhere it takes two.
    """
    if any(mention.phrase.has_four_figures for mention in mentions):
        return True
    modern_day: TimeMention | None = None
    odd_years = set()
    is_beside_the_day = False
    for mention in mentions:
        phrase = mention.phrase
        if phrase.year is None or phrase.lacks_century:
            continue
        if phrase.day is not None and phrase.year >= 1950:
            modern_day = mention
        if phrase.year < 1900:
            if TOLD_OF_LONG_AGO.search(mention.sentence_in(layout)):
                return False
            if modern_day is None or not _ROUGH_FIGURES.fullmatch(layout.story, *mention.span):
                return False  # It tells of history too.
            odd_years.add(phrase.year)
            is_beside_the_day = is_beside_the_day or (modern_day.offset == mention.offset and phrase.role != NAMED)
    return len(odd_years) > 1 or is_beside_the_day
