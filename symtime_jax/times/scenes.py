"""The day to which a bare clock time belongs. That is the day of the action, and not of the last date in passing."""

import re

from symtime_jax.core.blocks import Kind, Layout
from symtime_jax.times.calendar import DAY, MINUTE, Grain, Moment
from symtime_jax.times.conventions import Conventions
from symtime_jax.times.forms.parts import CREATED
from symtime_jax.times.mentions import TimeMention
from symtime_jax.times.phrases import AT, FROM, NAMED, TimePhrase
from symtime_jax.times.resolving import cycle_of

_DECLARES = re.compile(
    r"\b(?:all (?:\w+ ){0,2}(?:entries|times|timestamps|dates|events)\b(?<!at all times)"
    r"|(?:entries|times|timestamps|dates) (?:below|here|in this \w+)\b)"
    r".{0,60}\b(?:are|refer|occurr?|took place|describe)"
    r"|\b(?:entries|times|timestamps|dates)\b.*\bunless\b|\bunless\b.*\b(?:entries|times|timestamps|dates)\b",
    re.IGNORECASE,
)
_LONGEST_EPISODE = 31 * DAY


def declares_a_default(mention: TimeMention, layout: Layout) -> bool:
    """Whether a mention gives the day or year of other times, as in "All entries are on 5 May unless marked"."""
    phrase = mention.phrase
    is_day_or_year = phrase.day is not None or (phrase.year is not None and phrase.month is None)
    return is_day_or_year and phrase.hour is None and bool(_DECLARES.search(mention.sentence_in(layout)))


def is_within_a_day(phrase: TimePhrase) -> bool:
    """Whether a phrase only moves within a day that it does not state, as "at 10:00" and "ten minutes later" do."""
    if phrase.shift is not None:
        return not phrase.origin and phrase.grain is not None and phrase.grain > Grain.DAY
    return cycle_of(phrase) == "hour" and phrase.direction is None


def tells_the_day(moment: Moment | None) -> bool:
    """Whether a moment is as precise as a day, or more so."""
    return moment is not None and moment.grain >= Grain.DAY


class Scenes:
    """Remembers the last clock time of a story, the last stamp of a log, and a day that was declared for all."""

    def __init__(self, layout: Layout, conventions: Conventions) -> None:
        self._layout = layout
        self._conventions = conventions
        self._clock: TimeMention | None = None
        self._stamp: TimeMention | None = None
        self._by_minute: dict[int, TimeMention] = {}  # The times told with their day, by their minute of that day.
        self.declared: TimeMention | None = None

    def clear(self) -> None:
        """Forgets the last clock time and the last stamp."""
        self._clock = self._stamp = None

    def add(self, mention: TimeMention) -> None:
        """Takes note of the next resolved mention."""
        if mention.moment is None or not tells_the_day(mention.moment) or mention.looks_back:
            return
        kind = self._layout.blocks[mention.block].kind
        has_clock = mention.moment.grain >= Grain.MINUTE
        if mention.opens_entry(self._layout):
            self._stamp = mention
        elif kind == Kind.HEADING or (kind == Kind.PROSE and mention.phrase.role == AT and mention.phrase.day):
            self._stamp = None

        is_new_heading = kind == Kind.HEADING and not is_within_a_day(mention.phrase)
        if is_new_heading and self.declared and tells_the_day(self.declared.moment):
            self.declared = None
        if has_clock and mention.phrase.day:
            self._by_minute[mention.moment.start % DAY // MINUTE] = mention
        if has_clock and not (self._conventions.is_of_a_meeting and mention.phrase.day):
            self._clock = mention
        elif is_new_heading:
            self._clock = None

    def day_of(self, mention: TimeMention, earlier: TimeMention | None) -> TimeMention | None:
        """Returns the time from which a mention that `is_within_a_day` goes on. `earlier` is the last that was told."""
        if earlier and earlier.offset == mention.offset:
            return earlier
        is_in_an_item = self._layout.blocks[mention.block].kind == Kind.ITEM
        if earlier and earlier.block == mention.block and is_in_an_item:
            return earlier
        is_stamp = mention.opens_entry(self._layout)
        if self.declared and tells_the_day(self.declared.moment) and (is_stamp or is_in_an_item):
            return self._last_if_corrected() or self.declared
        if is_stamp and self._stamp:
            return self._stamp
        if is_stamp and self._is_heading(earlier):
            return earlier
        if is_stamp and (retold := self._told_before(mention.phrase)):
            return retold
        if earlier is None:
            tells_one_episode = self._conventions.is_topical or mention.phrase.has_four_figures
            return self._clock if tells_one_episode else None
        return self._clock if self._gives_way(earlier, mention) else earlier

    def _is_heading(self, mention: TimeMention | None) -> bool:
        return mention is not None and self._layout.blocks[mention.block].kind == Kind.HEADING

    def _told_before(self, phrase: TimePhrase) -> TimeMention | None:
        """The very minute with which a log opens, if a summary has told it with its day."""
        return None if phrase.hour is None else self._by_minute.get(round(phrase.hour * 60))

    def _last_if_corrected(self) -> TimeMention | None:
        """The last stamp, if it has its day from a correction. That outweighs a declared day."""
        stamp = self._stamp
        has_users_day = stamp and any(each.is_corrected for each in (stamp, *stamp.takes_from))
        return stamp if has_users_day else None

    def _gives_way(self, earlier: TimeMention, mention: TimeMention) -> bool:
        """Whether the last clock time, and not the date `earlier`, gives the day of `mention`."""
        if earlier.moment is None or earlier.is_corrected:
            return False
        opens_sentence = earlier.span[0] == earlier.offset
        is_heading = self._is_heading(earlier)
        if self._conventions.is_of_a_meeting and earlier.phrase.day and earlier.block != mention.block:
            return not (is_heading and opens_sentence)
        clock = self._clock
        if clock is None or clock.moment is None or clock.moment.frame is not None or clock is earlier:
            return False
        days_on = (earlier.moment.start // DAY - clock.moment.start // DAY) * DAY
        if is_heading:  # A text may move on from its heading's day.
            return clock.block > earlier.block and days_on != 0
        if earlier.phrase.role not in (AT, FROM) and not (earlier.phrase.role == NAMED and opens_sentence):
            return True
        if earlier.block == mention.block:
            return False
        if earlier.phrase.origin == CREATED and mention.phrase.has_four_figures:
            return True  # In a formal report, "today" is a witness's word.
        return abs(days_on) > _LONGEST_EPISODE or (days_on < 0 and not opens_sentence)
