"""All the times of one document, each resolved against its own date, its headings and the times before it."""

import dataclasses
import datetime
import re
from collections.abc import Mapping, Sequence

from symtime_jax.core.blocks import Kind, Layout, Span
from symtime_jax.times.calendar import UNDATED, Civil, Grain, Moment
from symtime_jax.times.conventions import opens_with_agency_line, read_conventions
from symtime_jax.times.doubts import doubted_spans
from symtime_jax.times.mentions import TimeMention, find_mentions
from symtime_jax.times.notes import note_on_missing_year, notes_on
from symtime_jax.times.phrases import NAMED
from symtime_jax.times.resolver import Resolver
from symtime_jax.times.scenes import declares_a_default, tells_the_day
from symtime_jax.times.writing_dates import Today, WritingDates

Created = str | datetime.date | None

_LONGEST_NOTICE = 80  # Characters.


class DocumentTimes:
    """Finds the times of a document, and resolves them one by one in the order of the text.

    Args:
        layout: The document.
        created: The day on which it was written. If None, that is taken from its date line, where it has one.
        day_first: Whether 3/4 is the third of April. If None, the document's other dates decide.
        corrected: The user's moments for some mentions, by their `span`. Such a mention keeps its own moment, but
            later phrases count from the user's.

    Attributes:
        date: The day on which the document was written, if the user or its date line gives that.
        date_mention: The mention that gives `date`, if the user did not.
        conventions: What the document as a whole shows about its times.
        mentions: Every time that the document mentions, in the order of the text.
        headings: For each block, the mention in a heading that governs it, if any.
        date_lines: The numbers of the blocks that only say when the document, or a part of it, was written.
        notes: Warnings for the reader, such as that a date is ambiguous or does not exist.
    """

    def __init__(
        self,
        layout: Layout,
        created: Created = None,
        day_first: bool | None = None,
        corrected: Mapping[Span, Moment] | None = None,
    ) -> None:
        self._layout = layout
        self._corrected = corrected or {}
        given = None if created is None else Moment.parse(created, "the document's date")
        given_year = Civil.at(given.start).year if given else None
        by_block = _mentions_by_block(layout, given_year)
        self.conventions = read_conventions(layout, by_block, given_year, day_first)
        self._writing = WritingDates(given)
        self._resolver = Resolver(layout, self.conventions, [each for in_block in by_block for each in in_block])
        self._stamp: TimeMention | None = None  # The date that opens the current item of a list or a log.

        self.date_lines = self.conventions.date_lines
        self.mentions: list[TimeMention] = []
        self.headings: list[TimeMention | None] = []
        self.notes: list[str] = []
        self._read(by_block)
        self.notes += note_on_missing_year(self.mentions, layout)
        self.date_lines = self.date_lines | {each.block for each in self.mentions if self._is_a_notice(each)}
        own = self._writing.own
        self.date = own.moment if own else None
        self.date_mention = own.mention if own else None

    def _read(self, by_block: Sequence[Sequence[TimeMention]]) -> None:
        first_date_line = min((each for each in self.date_lines if self._depth_dated_by(each) == 0), default=None)
        if first_date_line is not None:  # It may stand at the foot, and still dates all that is above it.
            self._writing.set(self.as_corrected(self._resolved(by_block[first_date_line][0])), 0, is_first=True)

        open_headings: dict[int, TimeMention | None] = {}  # By level, from the outermost.
        for number, (block, mentions) in enumerate(zip(self._layout.blocks, by_block, strict=True)):
            if self._writing.leave_quotations(block.quote_depth):
                self._resolver.forget()
            if mentions and opens_with_agency_line(self._layout, block):
                self._writing.set(self._resolved(mentions[0]), block.quote_depth, is_first=True)
                mentions = [dataclasses.replace(mentions[0], is_date_line=True), *mentions[1:]]
            self._stamp = None
            resolved = [self._add(mention) for mention in mentions]

            if number in self.date_lines:
                self._writing.set(resolved[0], self._depth_dated_by(number), is_first=number == first_date_line)
                self._resolver.forget()
            elif block.kind == Kind.HEADING:
                open_headings = {level: each for level, each in open_headings.items() if level < block.level}
                open_headings[block.level] = next(filter(self._governs, resolved), None)

            heading = next(filter(None, reversed(open_headings.values())), None)  # The innermost that has a time.
            self.headings.append(heading)
            self._resolver.go_under(heading)

    def _is_a_notice(self, mention: TimeMention) -> bool:
        """Whether a mention's block says no more than "All entries are on 5 May"."""
        block = self._layout.blocks[mention.block]
        is_brief = len(block.sentences) == 1 and block.end - block.start <= _LONGEST_NOTICE
        return mention.is_date_line and is_brief and declares_a_default(mention, self._layout)

    def _depth_dated_by(self, date_line: int) -> int:
        """The depth of the quotation that a date line dates. "On 5 May Bo wrote:" stands above its quotation."""
        line, *below = self._layout.blocks[date_line : date_line + 2]
        opens_quotation = below and self._layout.story.endswith(":", 0, line.end)
        return max(line.quote_depth, below[0].quote_depth) if opens_quotation else line.quote_depth

    def _governs(self, mention: TimeMention) -> bool:
        """Whether a time in a heading dates the blocks under it.

        A time among the words of the document's title only names something, as in "Jobs opens WWDC 2005".
        """
        start = mention.span[0]
        follows_a_word = re.search(r"\w $", self._layout.story[max(0, start - 2) : start])
        only_names = mention.block == 0 and follows_a_word and not mention.phrase.day
        return mention.moment is not None and not (only_names or mention.is_doubted)

    def as_corrected(self, mention: TimeMention) -> TimeMention:
        """Returns a mention as later ones count from it: with the user's moment, if it has one."""
        moment = self._corrected.get(mention.span)
        if moment is None:
            return mention
        return dataclasses.replace(
            mention, moment=moment, is_corrected=True, is_doubted=False, takes_from=(), uses_created=False
        )

    def _add(self, mention: TimeMention) -> TimeMention:
        """Resolves the next mention, and returns it as later ones count from it."""
        mention = self._resolved(mention)
        is_default = mention.moment is not None and declares_a_default(mention, self._layout)
        if is_default:
            mention = dataclasses.replace(mention, is_date_line=True)
        self.mentions.append(mention)
        self.notes += notes_on(mention, self._layout, self.conventions)

        mention = self.as_corrected(mention)
        if mention.is_doubted:
            return mention
        is_item = self._layout.blocks[mention.block].kind == Kind.ITEM
        if is_item and mention.opens_entry(self._layout) and mention.phrase.role == NAMED and mention.phrase.day:
            self._stamp = mention
        self._resolver.remember(mention, is_default)
        return mention

    def _resolved(self, mention: TimeMention) -> TimeMention:
        return self._resolver.resolved(mention, self._day_of_writing())

    def _day_of_writing(self) -> Today:
        """The day that "yesterday" counts from: the entry's in a diary or a chat, and else the document's."""
        entry = self._stamp or (self.headings[-1] if self.headings else None)
        if entry and entry.moment and tells_the_day(entry.moment) and entry.moment.frame is not UNDATED:
            return Today(entry.moment.coarsened(Grain.DAY), entry)
        return self._writing.today


def _mentions_by_block(layout: Layout, given_year: int | None) -> list[list[TimeMention]]:
    """The unresolved mentions of each block, with those marked that may be no dates."""
    mentions = find_mentions(layout)
    doubted = doubted_spans(layout, mentions, given_year)
    by_block: list[list[TimeMention]] = [[] for _ in layout.blocks]
    for mention in mentions:
        is_doubted = mention.span in doubted
        by_block[mention.block].append(dataclasses.replace(mention, is_doubted=True) if is_doubted else mention)
    return by_block
