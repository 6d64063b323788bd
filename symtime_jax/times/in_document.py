"""All the times of one document, each resolved against its own date, its headings and the times before it."""

import bisect
import dataclasses
import datetime
import re
from collections.abc import Iterator, Sequence

from symtime_jax.core.blocks import Kind, Layout
from symtime_jax.times.calendar import DAY, UNDATED, Civil, Grain, Moment, weekday_at
from symtime_jax.times.forms.parts import BIRTH, CREATED, EVENT, FIRST_DAY, OPERATION, WEEKDAYS
from symtime_jax.times.phrases import AT, NAMED, UNTIL, TimePhrase, find_time_phrases
from symtime_jax.times.resolving import cycle_of, place, place_near
from symtime_jax.times.tense import tense_at

Created = str | datetime.date | None

_DATE_LINE = re.compile(r"(?:dated?|sent|published|(?:last )?updated|posted|filed|written)\b|On .* wrote:$", re.I)
_AGENCY_LINE = re.compile(r"[A-Z][A-Z .]+(?:, [\w .]+)?,? \(?[\w ,.]+\d{4}\)? ?(?:\(\w+\) ?)?[-–—:]")
_OPENING_BLOCKS, _WORDS_BESIDE_A_DATE_LINE, _LONGEST_DATE_LINE = 6, 2, 100
# The words that tell of an origin that a phrase does not name.
ORIGIN_WORDS = {
    FIRST_DAY: re.compile(r"admi(?:t|ssion)|present(?:ed|ation)|hospitali[sz]", re.I),
    OPERATION: re.compile(r"operat(?:ed|ion)|surgery|underwent|\w+(?:ectomy|plasty)|transplant", re.I),
    BIRTH: re.compile(r"born\b|birth\b", re.I),
}
_OF_24_HOURS = re.compile(r"(?<![\d:])(?:1[3-9]|2\d|0\d):\d\d")
_UNKNOWN_ZONE = re.compile(r" \(?([A-Z]{1,3}[SD]T|[A-Z]{2}T)\b")
_TIMES_REMEMBERED, _TOPICAL_SHARE = 3, 0.12
_SURELY_ELSEWHEN = 93 * DAY
_CENTURY_PIVOT = 2000  # With no other year in the text, 49 is 2049 and 51 is 1951.


@dataclasses.dataclass(frozen=True)
class TimeMention:
    """A phrase in its place.

    Attributes:
        offset: That of its sentence in the story. The phrase's own places count from there.
        block: Its block's number.
        follows: The mention that it was resolved against, if it was.
        looks_back: It is told in the past perfect, and so the story does not go on from it.
        is_topical: It was resolved against the document's date.
        is_date_line: It says when a report was filed, and dates no event.
    """

    phrase: TimePhrase
    offset: int
    block: int
    moment: Moment | None = None
    follows: "TimeMention | None" = dataclasses.field(default=None, compare=False, repr=False)
    looks_back: bool = False
    is_topical: bool = False
    is_date_line: bool = False

    @property
    def span(self) -> tuple[int, int]:
        return self.offset + self.phrase.start, self.offset + self.phrase.end


class DocumentTimes:
    """A document's times.

    Attributes:
        mentions: In the order of the text.
        headings: For each block, the mention in a heading that governs it, if any.
        date_lines: The numbers of the blocks that only say when the document, or a part of it, was written.
        notes: What a reader should know: the dates that are ambiguous, and those that cannot be.
    """

    def __init__(self, layout: Layout, created: Created = None, day_first: bool | None = None) -> None:
        self._layout, self._is_given = layout, created is not None
        self._today = Moment.stand_in(object()) if created is None else Moment.parse(created, "the document's date")
        found = [list(self._unresolved(number)) for number in range(len(layout.blocks))]
        phrases = [mention.phrase for mentions in found for mention in mentions]
        orders = {phrase.day_first for phrase in phrases} - {None}
        self._day_first = orders.pop() if day_first is None and len(orders) == 1 else day_first
        self._has_24_hours = any(_OF_24_HOURS.search(self._words(each)) for mentions in found for each in mentions)
        self._has_several_zones = len({phrase.zone for phrase in phrases} - {None}) > 1
        self._years = [
            (m.span[0], y) for ms in found for m in ms if (y := m.phrase.year) and not m.phrase.lacks_century
        ]
        years = [year for _, year in self._years]
        self._usual_year = Civil.at(self._today.start).year if created else years[0] if years else _CENTURY_PIVOT
        cues = sum(p.origin == CREATED or (cycle_of(p) == "weekday" and p.direction is None) for p in phrases)
        self.date_lines = self._date_lines(found)
        written = [found[number][0].phrase.year for number in sorted(self.date_lines)]
        today = self._usual_year if created else next(filter(None, written), self._usual_year)
        old = sum(abs(year - today) > 1 for year in years)
        self._is_topical = cues >= _TOPICAL_SHARE * len(phrases) or old <= max(_TOPICAL_SHARE * len(phrases), 1)
        self.mentions: list[TimeMention] = []
        self.headings: list[TimeMention | None] = []
        self.notes: list[str] = []
        self._recent: list[TimeMention] = []
        self._stamp: Moment | None = None
        self._is_bc = False
        self._origins: dict[str, TimeMention] = {}
        self._read(found)

    def _unresolved(self, block: int) -> Iterator[TimeMention]:
        for start, end in self._layout.blocks[block].sentences:
            for phrase in find_time_phrases(self._layout.story[start:end]):
                yield TimeMention(phrase, start, block)

    def _words(self, mention: TimeMention) -> str:
        return self._layout.story[mention.offset + mention.phrase.words[0] : mention.offset + mention.phrase.words[1]]

    def _date_lines(self, found: Sequence[Sequence[TimeMention]]) -> set[int]:
        """One bare date near the top or at the foot is the document's. Several are the headings of a diary."""
        labelled, bare = set(), set()
        for number, (block, mentions) in enumerate(zip(self._layout.blocks, found, strict=True)):
            text = self._layout.story[block.start : block.end]
            if not mentions or mentions[0].phrase.day is None or len(text) > _LONGEST_DATE_LINE:
                continue
            others = len(re.findall(r"\w+", text)) - sum(len(re.findall(r"\w+", self._words(m))) for m in mentions)
            if _DATE_LINE.match(text) and (block.kind != Kind.PROSE or others <= _WORDS_BESIDE_A_DATE_LINE):
                labelled.add(number)
            elif others <= _WORDS_BESIDE_A_DATE_LINE * ("," in text) and not block.is_marked_heading:
                bare.add(number)
        is_placed = all(number < _OPENING_BLOCKS or number >= len(found) - 2 for number in bare)
        return labelled | (bare if len(bare) == 1 and is_placed else set())

    def _read(self, found: Sequence[Sequence[TimeMention]]) -> None:
        if self.date_lines:
            self._set_today(self._resolved(found[min(self.date_lines)][0]), is_first=True)
        open_headings: dict[int, TimeMention | None] = {}
        for number, (block, mentions) in enumerate(zip(self._layout.blocks, found, strict=True)):
            is_heading = block.kind == Kind.HEADING and number not in self.date_lines
            if mentions and _AGENCY_LINE.match(self._layout.story, block.start, block.start + _LONGEST_DATE_LINE):
                self._set_today(self._resolved(mentions[0]), is_first=True)
                mentions = [dataclasses.replace(mentions[0], is_date_line=True), *mentions[1:]]
            self._stamp = None
            resolved = [self._add(mention) for mention in mentions]
            if number in self.date_lines:
                self._set_today(resolved[0], is_first=number == min(self.date_lines))
                self._recent.clear()
            if is_heading:
                open_headings = {level: each for level, each in open_headings.items() if level < block.level}
                open_headings[block.level] = next(filter(self._governs, resolved), None)
            self.headings.append(heading := next(filter(None, reversed(open_headings.values())), None))
            if heading:  # Each block under it starts from it again.
                self._recent = [heading] if heading.moment and heading.moment.grain >= Grain.DAY else self._recent

    def _governs(self, mention: TimeMention) -> bool:
        """A time inside a title's words only names something, as in "Jobs opens WWDC 2005"."""
        is_set_off = not re.search(r"\w $", self._layout.story[max(0, mention.span[0] - 2) : mention.span[0]])
        return bool(mention.moment and (mention.block or is_set_off or mention.phrase.day))

    def _set_today(self, mention: TimeMention, is_first: bool) -> None:
        """A date that the user gave outweighs the text's first. Later ones are those of quoted messages."""
        if mention.moment and not (is_first and self._is_given):
            self._today = mention.moment.coarsened(Grain.DAY)

    def _add(self, mention: TimeMention) -> TimeMention:
        mention = self._resolved(mention)
        phrase, moment = mention.phrase, mention.moment
        self.mentions.append(mention)
        block, last = self._layout.blocks[mention.block], self._recent[-1] if self._recent else None
        if block.kind == Kind.ITEM and mention.span[0] <= block.start + 1 and phrase.role == NAMED and phrase.day:
            self._stamp = moment
        if moment and last and last.moment and last.offset == mention.offset and moment.frame is last.moment.frame:
            is_background = last.moment.start - moment.start > _SURELY_ELSEWHEN and phrase.year is not None
            mention = dataclasses.replace(mention, looks_back=mention.looks_back or is_background)
        if moment and phrase.year is not None:
            self._is_bc = moment.start < 0
        if phrase.may_swap:
            self._note(mention, "is ambiguous, and is not used. Say whether the day or the month comes first.")
        elif moment is None and phrase.day and phrase.month:
            self._note(mention, "is no day of the calendar, and is not used.")
        elif moment and phrase.year and phrase.day and phrase.weekday not in (None, weekday_at(moment.start)):
            self._note(mention, f"was a {WEEKDAYS[weekday_at(moment.start)]}. Its date is used.")
        if moment and moment.is_season_unknown and self._has_several_zones:
            self._note(mention, "is taken for winter time, since its month is not told. Give the document's date.")
        if phrase.hour is not None and (zone := _UNKNOWN_ZONE.match(self._layout.story, mention.span[1])):
            self._note(mention, f"is followed by {zone[1]}, which is no known zone, and is not used as one.")
        if moment and moment.grain >= Grain.YEAR and (self._is_topical or phrase.origin != CREATED):
            self._recent = [*self._recent[-4 * _TIMES_REMEMBERED :], mention]
            sentence = self._sentence(mention)
            self._origins = {
                name: mention for name, words in ORIGIN_WORDS.items() if words.search(sentence)
            } | self._origins
        return mention

    def _note(self, mention: TimeMention, problem: str) -> None:
        self.notes.append(f'"{self._words(mention)}" {problem}')

    def _sentence(self, mention: TimeMention) -> str:
        sentences = self._layout.blocks[mention.block].sentences
        return self._layout.story[mention.offset : sentences[bisect.bisect_left(sentences, (mention.offset,))][1]]

    def _resolved(self, mention: TimeMention) -> TimeMention:
        phrase = self._settled(mention.phrase)
        tense, is_past_perfect = tense_at(self._sentence(mention), phrase.start)
        mention = dataclasses.replace(mention, phrase=phrase, looks_back=is_past_perfect)
        if phrase.may_swap or phrase.is_habit:
            return mention
        if phrase.year is not None:
            return dataclasses.replace(mention, moment=place(phrase, None))
        if phrase.origin == CREATED and not self._is_topical and self._words(mention).lower().startswith("this "):
            mention = dataclasses.replace(mention, phrase=(phrase := dataclasses.replace(phrase, origin="")))
        if phrase.origin in ORIGIN_WORDS:
            earlier = self._origins.get(phrase.origin)
            return self._after(mention, earlier) if earlier and not phrase.is_vague else mention
        last = self.mentions[-1] if self.mentions else None
        if (
            phrase.origin == EVENT and last and last.span[1] + 2 == mention.span[0]
        ):  # "On 5 May, a day after the storm".
            return dataclasses.replace(mention, moment=last.moment)
        earlier, today = self._earlier(mention), self._todays()
        if phrase.origin == CREATED or (today.frame is None and self._counts_from_today(mention, earlier, tense)):
            return dataclasses.replace(mention, moment=place_near(phrase, today, tense), is_topical=True)
        return self._after(mention, earlier)

    def _settled(self, phrase: TimePhrase) -> TimePhrase:
        """With what the rest of the document tells of its figures."""
        changes: dict[str, object] = {}
        if phrase.may_swap and self._day_first is not None:
            changes |= {"may_swap": False} | ({"day": phrase.month, "month": phrase.day} if self._day_first else {})
        if phrase.year is not None and phrase.lacks_century:
            changes["year"] = phrase.year + 100 * round((self._usual_year - phrase.year) / 100)
        if phrase.year and phrase.lacks_era and self._is_bc:
            changes["year"] = 1 - phrase.year
        if phrase.is_in_figures and self._has_24_hours:
            changes["hour_is_ambiguous"] = False
        return dataclasses.replace(phrase, **changes)  # type: ignore[arg-type]

    def _todays(self) -> Moment:
        """In a diary or a chat, "yesterday" counts from the entry's day."""
        heading = self.headings[-1] if self.headings else None
        entry = self._stamp or (heading.moment if heading else None)
        return entry.coarsened(Grain.DAY) if entry and entry.grain >= Grain.DAY else self._today

    def _earlier(self, mention: TimeMention) -> TimeMention | None:
        """The last time that the story went on from and that is fine enough, or any such in the same sentence."""
        phrase, cycle = mention.phrase, cycle_of(mention.phrase)
        needed = {"hour": Grain.DAY, "weekday": Grain.DAY, "day": Grain.MONTH}.get(cycle or "", Grain.YEAR)
        if phrase.shift is not None:
            needed = Grain.YEAR if phrase.hour is None else Grain.DAY
        steps = [each for each in self._recent if not self._is_aside(each, mention)]
        if mention.looks_back and phrase.shift is None and self._recent and self._recent[-1].block == mention.block:
            steps = self._recent
        fine = (each for each in reversed(steps[-_TIMES_REMEMBERED:]) if each.moment and each.moment.grain >= needed)
        return next(fine, None if steps else next(reversed(self._recent), None))

    def _is_aside(self, earlier: TimeMention, mention: TimeMention) -> bool:
        """A flashback, a year that only names something, or one far from those on both sides of it."""
        if earlier.offset == mention.offset:
            return earlier.looks_back and not mention.looks_back and cycle_of(mention.phrase) == "hour"
        if earlier.looks_back:
            return True
        if self._layout.blocks[earlier.block].kind != Kind.PROSE or mention.phrase.shift is not None:
            return False
        if self._is_topical and not self._is_lately(earlier) and any(map(self._is_lately, self._recent)):
            return True
        place = bisect.bisect_left(self._years, (earlier.span[0],))
        ahead = bisect.bisect_left(self._years, (mention.span[0],))
        if earlier.phrase.year is None or place == 0 or ahead == len(self._years):
            return False
        before, after = sorted((self._years[place - 1][1], self._years[ahead][1]))
        is_named = earlier.phrase.role != AT
        return (is_named or after - before <= 1) and not before <= earlier.phrase.year <= after

    def _is_lately(self, mention: TimeMention) -> bool:
        moment, today = mention.moment, self._today
        return bool(moment and moment.frame is today.frame and abs(moment.start - today.start) < _SURELY_ELSEWHEN)

    def _counts_from_today(self, mention: TimeMention, earlier: TimeMention | None, tense: int) -> bool:
        phrase, cycle = mention.phrase, cycle_of(mention.phrase)
        if earlier is None or earlier.moment is None:
            return phrase.origin != EVENT and not phrase.shift
        if phrase.shift is not None or phrase.direction is not None or phrase.years_on is not None or cycle == "hour":
            return False
        if phrase.role == UNTIL and earlier.offset == mention.offset:
            return False
        if tense > 0 and self._today.start - earlier.moment.start > 4 * _SURELY_ELSEWHEN:
            return True
        if earlier.is_topical or abs(earlier.moment.start - self._today.start) < 7 * DAY:
            return cycle != "day"
        # "On 12 June 2018 she signed. She moved in on 1 August" goes on from there.
        onward = place(phrase, earlier.moment, mention.looks_back, may_step_back=True)
        is_near = onward and abs(onward.start - earlier.moment.start - _SURELY_ELSEWHEN / 2) <= _SURELY_ELSEWHEN
        goes_on = is_near and earlier.moment.grain >= Grain.MONTH and cycle != "weekday"
        return self._is_topical and (tense > 0 or not (goes_on and (earlier.block == mention.block or phrase.day)))

    def _after(self, mention: TimeMention, earlier: TimeMention | None) -> TimeMention:
        phrase, previous = mention.phrase, earlier.moment if earlier else None
        if cycle_of(phrase) == "hour" and phrase.shift is None and not (previous and previous.grain >= Grain.DAY):
            previous, earlier = Moment.stand_in(UNDATED), None
        moment = place(phrase, previous, mention.looks_back, may_step_back=True)
        if moment and previous and self._runs_ahead(mention, moment, previous):
            moment = place(dataclasses.replace(phrase, years_on=0), previous)
        if moment and phrase.is_vague and phrase.shift:
            moment = moment.coarsened(roughly(phrase.shift))
        return dataclasses.replace(
            mention, moment=moment, follows=earlier, is_topical=bool(earlier and earlier.is_topical)
        )

    def _runs_ahead(self, mention: TimeMention, moment: Moment, previous: Moment) -> bool:
        """A month was taken for the next year's, but the text's next year is still the old one."""
        ahead, year = bisect.bisect_left(self._years, (mention.span[0],)), Civil.at(previous.start).year
        is_bare = cycle_of(mention.phrase) == "month" and mention.phrase.years_on is mention.phrase.direction is None
        has_rolled = is_bare and mention.phrase.shift is None and Civil.at(moment.start).year > year
        is_far = moment.start - previous.start > _SURELY_ELSEWHEN
        is_far &= mention.phrase.role != UNTIL
        return has_rolled and is_far and [each for _, each in self._years[ahead : ahead + 1]] == [year]


def roughly(hours: float) -> Grain:
    """The precision that is left after "about" or "a few" of so many hours."""
    return next((grain for grain in (Grain.DAY, Grain.MONTH) if 2 * abs(hours) < grain.hours), Grain.YEAR)
