"""What a document as a whole shows about its times: which lines date it, and how it writes dates and hours."""

import bisect
import dataclasses
import re
import statistics
from collections.abc import Sequence
from typing import NamedTuple

from symtime_jax.core.blocks import Block, Kind, Layout
from symtime_jax.times.declared_zones import declared_zones
from symtime_jax.times.forms.parts import CREATED
from symtime_jax.times.mentions import TimeMention
from symtime_jax.times.phrases import TimePhrase
from symtime_jax.times.resolving import cycle_of
from symtime_jax.times.zones import Zone

_DATE_LINE = re.compile(r"(?:dated?|sent|published|(?:last )?updated|posted|filed|written)\b|On .* wrote:$", re.I)
_LOOKS_AHEAD = re.compile(r"\b(?:next|due)\b", re.I)  # "Date of next meeting: 8 June" is not the document's date.
_AGENCY_LINE = re.compile(r"[A-Z][A-Z .]+(?:, [\w .]+)?,? \(?[\w ,.]+\d{4}\)? ?(?:\(\w+\) ?)?[-–—:]")
_OF_A_MEETING = re.compile(r"\b(?:minutes of|meeting|agenda|attendees|attendance|attending|present:)|^minutes", re.I)
_BLOCKS_OF_A_PREAMBLE = 20
_OPENING_BLOCKS = 6
_CLOSING_BLOCKS = 2
_WORDS_BESIDE_A_DATE_LINE = 2
_LONGEST_DATE_LINE = 100  # Characters.
_OF_24_HOURS = re.compile(r"(?<![\d:])(?:1[3-9]|2\d|0\d):\d\d")
_TOPICAL_SHARE = 0.12  # Of a document's time phrases.
_CENTURY_PIVOT = 2000  # With no other year in the text, 49 is 2049 and 51 is 1951.


class StatedYear(NamedTuple):
    """A year that is written with its century, and the character of the story at which its phrase starts."""

    character: int
    year: int


@dataclasses.dataclass(frozen=True)
class Conventions:
    """What must be known of a whole document before its first time can be resolved.

    Attributes:
        date_lines: The numbers of the blocks that only say when the document, or a part of it, was written.
        day_first: Whether 3/4 is the third of April, or None if nothing tells.
        has_24_hours: Whether some time is plainly by a clock of 24 hours, so that 9:30 is in the morning.
        has_several_zones: Whether the document names more than one time zone.
        declared_zones: For each block, the zone of the clock times that name none, if the document declares one.
        years: The years that are written with their century, in the order of the text.
        usual_year: The year near which a year of two figures is taken to lie.
        is_topical: Whether the document tells of the days around its own date, as news does and a history does not.
        is_of_a_meeting: Whether it is the minutes of a meeting, which tell of one day and look ahead from it.
    """

    date_lines: set[int]
    day_first: bool | None
    has_24_hours: bool
    has_several_zones: bool
    declared_zones: Sequence[Zone | None]
    years: Sequence[StatedYear]
    usual_year: int
    is_topical: bool
    is_of_a_meeting: bool

    def year_before(self, mention: TimeMention) -> int | None:
        """Returns the last year that the text states before a mention, if any."""
        index = bisect.bisect_left(self.years, (mention.span[0],))
        return self.years[index - 1].year if index > 0 else None

    def year_from(self, mention: TimeMention) -> int | None:
        """Returns the first year that the text states in a mention or after it, if any."""
        index = bisect.bisect_left(self.years, (mention.span[0],))
        return self.years[index].year if index < len(self.years) else None


def read_conventions(
    layout: Layout, by_block: Sequence[Sequence[TimeMention]], given_year: int | None, day_first: bool | None
) -> Conventions:
    """Works out a document's conventions from all of its mentions.

    Args:
        layout: The document.
        by_block: The unresolved mentions of each block.
        given_year: The year in which the document was written, if the user gave its date.
        day_first: Whether the day comes before the month in figures, if the user said.
    """
    mentions = [mention for in_block in by_block for mention in in_block]
    phrases = [mention.phrase for mention in mentions]
    date_lines = _find_date_lines(layout, by_block)
    years = _stated_years(mentions)
    declared = declared_zones(layout)
    zones = {*declared, *(phrase.zone for phrase in phrases)} - {None}

    if given_year is not None:
        usual_year = year_of_writing = given_year
    else:
        usual_year = statistics.median_low(stated.year for stated in years) if years else _CENTURY_PIVOT
        date_line_years = (by_block[number][0].phrase.year for number in sorted(date_lines))
        year_of_writing = next(filter(None, date_line_years), usual_year)

    return Conventions(
        date_lines=date_lines,
        day_first=_order_of_figures(phrases) if day_first is None else day_first,
        has_24_hours=any(_OF_24_HOURS.search(mention.words_in(layout)) for mention in mentions),
        has_several_zones=len(zones) > 1,
        declared_zones=declared,
        years=years,
        usual_year=usual_year,
        is_topical=_is_topical(phrases, years, year_of_writing),
        is_of_a_meeting=_is_of_a_meeting(layout),
    )


def opens_with_agency_line(layout: Layout, block: Block) -> bool:
    """Whether a block opens as a news agency's report does: "LONDON, 5 May 2019 (Reuters) -"."""
    return bool(_AGENCY_LINE.match(layout.story, block.start, block.start + _LONGEST_DATE_LINE))


def _find_date_lines(layout: Layout, by_block: Sequence[Sequence[TimeMention]]) -> set[int]:
    """The numbers of the blocks that date the document, with a label such as "Sent:" or by a date alone."""
    labelled, bare = set(), set()
    for number, (block, mentions) in enumerate(zip(layout.blocks, by_block, strict=True)):
        text = layout.story[block.start : block.end]
        if not mentions or mentions[0].phrase.day is None or len(text) > _LONGEST_DATE_LINE or block.cells:
            continue
        if _LOOKS_AHEAD.search(text):
            continue
        other_words = _count_words(text) - sum(_count_words(mention.words_in(layout)) for mention in mentions)
        # A comma may set off a place, as in "New York, 5 May 2019".
        words_allowed_if_bare = _WORDS_BESIDE_A_DATE_LINE if "," in text else 0
        if _DATE_LINE.match(text) and (block.kind != Kind.PROSE or other_words <= _WORDS_BESIDE_A_DATE_LINE):
            labelled.add(number)
        elif other_words <= words_allowed_if_bare and not block.is_marked_heading:
            bare.add(number)

    # One bare date near the top or at the foot is the document's. Several are the headings of a diary.
    if len(bare) == 1:
        [number] = bare
        if number < _OPENING_BLOCKS or number >= len(by_block) - _CLOSING_BLOCKS:
            return labelled | bare
    return labelled


def _is_of_a_meeting(layout: Layout) -> bool:
    titles = (block for block in layout.blocks[:_BLOCKS_OF_A_PREAMBLE] if block.kind in (Kind.HEADING, Kind.HEADER))
    return any(_OF_A_MEETING.search(layout.story[block.start : block.end]) for block in titles)


def _count_words(text: str) -> int:
    return len(re.findall(r"\w+", text))


def _stated_years(mentions: Sequence[TimeMention]) -> list[StatedYear]:
    return [
        StatedYear(mention.span[0], mention.phrase.year)
        for mention in mentions
        if mention.phrase.year
        and not mention.phrase.lacks_century
        and not (mention.is_doubted or mention.phrase.is_cited)
    ]


def _order_of_figures(phrases: Sequence[TimePhrase]) -> bool | None:
    """Whether the day comes first, if the dates that can be read in only one way all agree."""
    orders = {phrase.day_first for phrase in phrases} - {None}
    return orders.pop() if len(orders) == 1 else None


def _is_topical(phrases: Sequence[TimePhrase], years: Sequence[StatedYear], year_of_writing: int) -> bool:
    """Whether the document often points to the present, or seldom names a year that is far from its own."""
    threshold = _TOPICAL_SHARE * len(phrases)
    present_phrases = sum(map(_points_to_the_present, phrases))
    distant_years = sum(abs(stated.year - year_of_writing) > 1 for stated in years)
    return present_phrases >= threshold or distant_years <= max(threshold, 1)


def _points_to_the_present(phrase: TimePhrase) -> bool:
    """Whether a phrase is such as "yesterday" or a bare "on Tuesday"."""
    return phrase.origin == CREATED or (cycle_of(phrase) == "weekday" and phrase.direction is None)
