"""All the times of one document, each resolved against its own date, its headings and the times before it."""

import dataclasses
import datetime
import re
from collections.abc import Mapping, Sequence

from symtime_jax.core.blocks import Kind, Layout, Span
from symtime_jax.times.calendar import DAY, UNDATED, Civil, Grain, Moment
from symtime_jax.times.conventions import opens_with_agency_line, read_conventions
from symtime_jax.times.doubts import doubted_spans
from symtime_jax.times.forms.parts import BIRTH, CREATED, EVENT, FIRST_DAY, OPERATION
from symtime_jax.times.inheriting import inheriting
from symtime_jax.times.mentions import TimeMention, find_mentions
from symtime_jax.times.notes import notes_on
from symtime_jax.times.phrases import NAMED, UNTIL, TimePhrase
from symtime_jax.times.recent import SURELY_ELSEWHEN, RecentTimes
from symtime_jax.times.resolving import cycle_of, place, place_near
from symtime_jax.times.tense import FUTURE, tense_at

Created = str | datetime.date | None

# "On day 3" and "at the age of 40" count from an event that they do not name. These words tell of that event.
ORIGIN_WORDS = {
    FIRST_DAY: re.compile(r"admi(?:t|ssion)|present(?:ed|ation)|hospitali[sz]", re.I),
    OPERATION: re.compile(r"operat(?:ed|ion)|surgery|underwent|\w+(?:ectomy|plasty)|transplant", re.I),
    BIRTH: re.compile(r"born\b|birth\b", re.I),
}
_ABOUT_A_YEAR = 4 * SURELY_ELSEWHEN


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
        self.date = None if created is None else Moment.parse(created, "the document's date")
        self.date_mention: TimeMention | None = None
        self._is_date_given = created is not None
        self._today = self.date or Moment.stand_in(object())
        self._today_mention: TimeMention | None = None
        given_year = Civil.at(self._today.start).year if self._is_date_given else None
        by_block = _mentions_by_block(layout, given_year)
        self._conventions = read_conventions(layout, by_block, given_year, day_first)

        self.date_lines = self._conventions.date_lines
        self.mentions: list[TimeMention] = []
        self.headings: list[TimeMention | None] = []
        self.notes: list[str] = []

        self._recent = RecentTimes(layout, self._conventions)
        self._stamp: TimeMention | None = None  # The date that opens the current item of a list or a log.
        self._is_bc = False  # Whether the last year stated was BC.
        self._origins: dict[str, TimeMention] = {}  # The first time told with each kind of `ORIGIN_WORDS`.
        self._read(by_block)

    def _read(self, by_block: Sequence[Sequence[TimeMention]]) -> None:
        first_date_line = min(self.date_lines, default=None)
        if first_date_line is not None:  # It may stand at the foot, and still dates all that is above it.
            self._set_today(self._as_corrected(self._resolved(by_block[first_date_line][0])), is_first=True)

        open_headings: dict[int, TimeMention | None] = {}  # By level, from the outermost.
        for number, (block, mentions) in enumerate(zip(self._layout.blocks, by_block, strict=True)):
            if mentions and opens_with_agency_line(self._layout, block):
                self._set_today(self._resolved(mentions[0]), is_first=True)
                mentions = [dataclasses.replace(mentions[0], is_date_line=True), *mentions[1:]]
            self._stamp = None
            resolved = [self._add(mention) for mention in mentions]

            if number in self.date_lines:
                self._set_today(resolved[0], is_first=number == first_date_line)
                self._recent.clear()
            elif block.kind == Kind.HEADING:
                open_headings = {level: each for level, each in open_headings.items() if level < block.level}
                open_headings[block.level] = next(filter(self._governs, resolved), None)

            heading = next(filter(None, reversed(open_headings.values())), None)  # The innermost that has a time.
            self.headings.append(heading)
            if heading and _tells_the_day(heading.moment):  # Each block under it starts from that day again.
                self._recent.restart_from(heading)

    def _governs(self, mention: TimeMention) -> bool:
        """Whether a time in a heading dates the blocks under it.

        A time among the words of the document's title only names something, as in "Jobs opens WWDC 2005".
        """
        start = mention.span[0]
        follows_a_word = re.search(r"\w $", self._layout.story[max(0, start - 2) : start])
        only_names = mention.block == 0 and follows_a_word and not mention.phrase.day
        return mention.moment is not None and not only_names and not mention.is_doubted

    def _set_today(self, mention: TimeMention, is_first: bool) -> None:
        """A date that the user gave outweighs the text's first date line. Later ones date quoted messages."""
        if mention.moment is None or mention.is_doubted or (is_first and self._is_date_given):
            return
        self._today, self._today_mention = mention.moment.coarsened(Grain.DAY), mention
        if self.date is None and self._today.frame is None:
            self.date, self.date_mention = self._today, mention

    def _as_corrected(self, mention: TimeMention) -> TimeMention:
        """The mention as later ones count from it: with the user's moment, if it has one."""
        moment = self._corrected.get(mention.span)
        if moment is None:
            return mention
        return dataclasses.replace(
            mention, moment=moment, is_corrected=True, is_doubted=False, takes_from=(), uses_created=False
        )

    def _add(self, mention: TimeMention) -> TimeMention:
        """Resolves the next mention, and keeps what later ones need to know of it."""
        mention = self._resolved(mention)
        self.mentions.append(mention)
        self.notes += notes_on(mention, self._layout, self._conventions)
        mention = self._as_corrected(mention)
        phrase, moment = mention.phrase, mention.moment
        if moment is None or mention.is_doubted:
            return mention

        if self._is_stamp(mention):
            self._stamp = mention
        if phrase.year is not None:
            self._is_bc = moment.start < 0
        if self._recent.is_background(mention):
            mention = dataclasses.replace(mention, looks_back=True)
        # The "today" of a history is its writer's, and the story does not go on from there.
        is_writers_present = phrase.origin == CREATED and not self._conventions.is_topical
        if moment.grain >= Grain.YEAR and not is_writers_present:
            self._recent.add(mention)
            self._remember_origins(mention)
        return mention

    def _is_stamp(self, mention: TimeMention) -> bool:
        """Whether a mention is the bare date that opens an item, perhaps behind a bracket."""
        block = self._layout.blocks[mention.block]
        opens_item = block.kind == Kind.ITEM and mention.span[0] <= block.start + 1
        return opens_item and mention.phrase.role == NAMED and bool(mention.phrase.day)

    def _remember_origins(self, mention: TimeMention) -> None:
        sentence = mention.sentence_in(self._layout)
        for origin, words in ORIGIN_WORDS.items():
            if origin not in self._origins and words.search(sentence):
                self._origins[origin] = mention

    def _resolved(self, mention: TimeMention) -> TimeMention:
        """The mention with its moment, if the text so far tells that."""
        phrase = self._settled(mention.phrase)
        tense = tense_at(mention.sentence_in(self._layout), phrase.start)
        mention = dataclasses.replace(mention, phrase=phrase, looks_back=tense.is_past_perfect)
        if phrase.may_swap or phrase.is_habit:
            return mention
        if phrase.year is not None:
            return inheriting(dataclasses.replace(mention, moment=place(phrase, None)), None, self._layout)
        if phrase.origin in ORIGIN_WORDS:
            origin = self._origins.get(phrase.origin)
            return self._resolved_after(mention, origin) if origin and not phrase.is_vague else mention
        if self._restates_the_last(mention):
            last = self.mentions[-1]
            return inheriting(dataclasses.replace(mention, moment=last.moment), last, self._layout)
        if self._is_this_of_a_history(mention):
            phrase = dataclasses.replace(phrase, origin="")
            mention = dataclasses.replace(mention, phrase=phrase)

        earlier = self._recent.to_count_from(mention, self._today)
        today, source = self._day_of_writing()
        has_year = today.frame is None
        if phrase.origin == CREATED or (has_year and self._counts_from_today(mention, earlier, tense.direction)):
            mention = dataclasses.replace(mention, moment=place_near(phrase, today, tense.direction), is_topical=True)
            if source is None and has_year:
                return dataclasses.replace(mention, uses_created=True)
            return inheriting(mention, source, self._layout)
        return self._resolved_after(mention, earlier)

    def _settled(self, phrase: TimePhrase) -> TimePhrase:
        """The phrase with its figures read as the rest of the document shows that they are meant."""
        conventions = self._conventions
        changes: dict[str, object] = {}
        if phrase.may_swap and conventions.day_first is not None:
            changes["may_swap"] = False
            if conventions.day_first:
                changes.update(day=phrase.month, month=phrase.day)
        if phrase.year is not None and phrase.lacks_century:
            centuries = round((conventions.usual_year - phrase.year) / 100)
            changes["year"] = phrase.year + 100 * centuries
        if phrase.year and phrase.lacks_era and self._is_bc:
            changes["year"] = 1 - phrase.year
        if phrase.is_in_figures and conventions.has_24_hours:
            changes["hour_is_ambiguous"] = False
        return dataclasses.replace(phrase, **changes)  # type: ignore[arg-type]

    def _restates_the_last(self, mention: TimeMention) -> bool:
        """Whether a mention is the second half of a pair such as "On 5 May, a day after the storm"."""
        if mention.phrase.origin != EVENT or not self.mentions or self.mentions[-1].is_doubted:
            return False
        return self.mentions[-1].span[1] + len(", ") == mention.span[0]

    def _is_this_of_a_history(self, mention: TimeMention) -> bool:
        """In a history, "this year" is the year last spoken of, and not the writer's."""
        if mention.phrase.origin != CREATED or self._conventions.is_topical:
            return False
        return mention.words_in(self._layout).lower().startswith("this ")

    def _day_of_writing(self) -> tuple[Moment, TimeMention | None]:
        """The day that "yesterday" counts from, and the mention that gives it, if any.

        That is the entry's day in a diary or a chat, and else the document's.
        """
        entry = self._stamp or (self.headings[-1] if self.headings else None)
        if entry and entry.moment and _tells_the_day(entry.moment):
            return entry.moment.coarsened(Grain.DAY), entry
        return self._today, self._today_mention

    def _counts_from_today(self, mention: TimeMention, earlier: TimeMention | None, tense: int) -> bool:
        """Whether a phrase such as "on Tuesday" lies near the document's date, and does not go on from `earlier`."""
        phrase, cycle = mention.phrase, cycle_of(mention.phrase)
        if earlier is None or earlier.moment is None:
            return phrase.origin != EVENT and not phrase.shift

        is_relative = phrase.shift is not None or phrase.direction is not None or phrase.years_on is not None
        ends_a_range = phrase.role == UNTIL and earlier.offset == mention.offset
        if is_relative or ends_a_range or cycle == "hour":
            return False

        age_of_earlier = self._today.start - earlier.moment.start
        if tense == FUTURE and age_of_earlier > _ABOUT_A_YEAR:
            return True
        if earlier.is_topical or abs(age_of_earlier) < 7 * DAY:
            return cycle != "day"  # "The 25th" is in the month last spoken of.
        if not self._conventions.is_topical:
            return False
        return tense == FUTURE or not _goes_on_from(mention, earlier.moment, earlier.block)

    def _resolved_after(self, mention: TimeMention, earlier: TimeMention | None) -> TimeMention:
        """The mention with the moment that it has if the story goes on from `earlier`."""
        phrase = mention.phrase
        previous = earlier.moment if earlier else None
        is_only_an_hour = cycle_of(phrase) == "hour" and phrase.shift is None
        if is_only_an_hour and not _tells_the_day(previous):
            previous, earlier = Moment.stand_in(UNDATED), None

        moment = place(phrase, previous, mention.looks_back, may_step_back=True)
        if moment and previous and self._runs_ahead(mention, moment, previous):
            moment = place(dataclasses.replace(phrase, years_on=0), previous)
        if moment and phrase.is_vague and phrase.shift:
            moment = moment.coarsened(roughly(phrase.shift))
        is_topical = earlier is not None and earlier.is_topical
        mention = dataclasses.replace(mention, moment=moment, follows=earlier, is_topical=is_topical)
        return inheriting(mention, earlier, self._layout)

    def _runs_ahead(self, mention: TimeMention, moment: Moment, previous: Moment) -> bool:
        """Whether a month was taken for the next year's, though the next year that the text states is the old one."""
        phrase = mention.phrase
        is_relative = phrase.shift is not None or phrase.direction is not None or phrase.years_on is not None
        if cycle_of(phrase) != "month" or is_relative or phrase.role == UNTIL:
            return False
        old_year = Civil.at(previous.start).year
        is_in_a_later_year = Civil.at(moment.start).year > old_year
        is_far = moment.start - previous.start > SURELY_ELSEWHEN
        return is_in_a_later_year and is_far and self._conventions.year_from(mention) == old_year


def _mentions_by_block(layout: Layout, given_year: int | None) -> list[list[TimeMention]]:
    """The unresolved mentions of each block, with those marked that may be no dates."""
    mentions = [mention for number in range(len(layout.blocks)) for mention in find_mentions(layout, number)]
    doubted = doubted_spans(layout, mentions, given_year)
    by_block: list[list[TimeMention]] = [[] for _ in layout.blocks]
    for mention in mentions:
        is_doubted = mention.span in doubted
        by_block[mention.block].append(dataclasses.replace(mention, is_doubted=True) if is_doubted else mention)
    return by_block


def _tells_the_day(moment: Moment | None) -> bool:
    return moment is not None and moment.grain >= Grain.DAY


def _goes_on_from(mention: TimeMention, previous: Moment, previous_block: int) -> bool:
    """Whether a date continues a story, as in "On 12 June 2018 she signed. She moved in on 1 August"."""
    phrase = mention.phrase
    if previous.grain < Grain.MONTH or cycle_of(phrase) == "weekday":
        return False
    if previous_block != mention.block and not phrase.day:
        return False
    onward = place(phrase, previous, mention.looks_back, may_step_back=True)
    # A story steps further forward than back.
    return onward is not None and -0.5 * SURELY_ELSEWHEN <= onward.start - previous.start <= 1.5 * SURELY_ELSEWHEN


def roughly(hours: float) -> Grain:
    """Returns the precision that is left of a date after a vague step of so many hours, such as "a few weeks"."""
    for grain in (Grain.DAY, Grain.MONTH):
        if 2 * abs(hours) < grain.hours:
            return grain
    return Grain.YEAR
