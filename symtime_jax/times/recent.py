"""The last few times that a document has told, and which of them the next one counts from."""

from symtime_jax.core.blocks import Kind, Layout
from symtime_jax.times.calendar import DAY, Grain, Moment
from symtime_jax.times.conventions import Conventions
from symtime_jax.times.mentions import TimeMention
from symtime_jax.times.phrases import AT, NAMED, TimePhrase
from symtime_jax.times.resolving import cycle_of

SURELY_ELSEWHEN = 93 * DAY  # Times that are further apart than this belong to different stretches of a story.
_TIMES_TRIED = 3
_TIMES_KEPT = 4 * _TIMES_TRIED + 1  # More than are tried, since some turn out to be asides.


class RecentTimes:
    """The resolved mentions that a later phrase, such as "the next day" or "in May", may count from."""

    def __init__(self, layout: Layout, conventions: Conventions) -> None:
        self._layout = layout
        self._conventions = conventions
        self._mentions: list[TimeMention] = []

    def add(self, mention: TimeMention) -> None:
        """Remembers a mention as the latest, and forgets the oldest if there are too many."""
        self._mentions = [*self._mentions, mention][-_TIMES_KEPT:]

    def clear(self) -> None:
        """Forgets every mention."""
        self._mentions = []

    def restart_from(self, mention: TimeMention) -> None:
        """Forgets every mention but this one."""
        self._mentions = [mention]

    def is_background(self, mention: TimeMention) -> bool:
        """Whether a resolved mention states a year well before the time that its sentence has just told."""
        if not self._mentions or mention.phrase.year is None:
            return False
        last = self._mentions[-1]
        if last.offset != mention.offset or last.moment is None or mention.moment is None:
            return False
        is_comparable = mention.moment.frame is last.moment.frame
        return is_comparable and last.moment.start - mention.moment.start > SURELY_ELSEWHEN

    def to_count_from(self, mention: TimeMention, today: Moment) -> TimeMention | None:
        """Returns the last step of the story that is precise enough for `mention` to count from, if any.

        Asides are passed over, unless there is nothing else. `today` is the document's date.
        """
        if not self._mentions:
            return None
        last = self._mentions[-1]
        may_continue_a_flashback = mention.looks_back and mention.phrase.shift is None and last.block == mention.block
        if may_continue_a_flashback:
            steps = self._mentions
        else:
            steps = [earlier for earlier in self._mentions if not self._is_aside(earlier, mention, today)]
        if not steps:
            return last

        needed = _grain_needed(mention.phrase)
        if len(steps) > 1 and _only_names_a_month(steps[-1], steps[-2]):
            steps = steps[:-1]
        for step in reversed(steps[-_TIMES_TRIED:]):
            if step.moment is None and (needed >= Grain.DAY or mention.phrase.shift is not None):
                return step  # A date that could not be read. What counts from it is not known either.
            if step.moment and step.moment.grain >= needed:
                return step
        return None

    def _is_aside(self, earlier: TimeMention, mention: TimeMention, today: Moment) -> bool:
        """Whether `earlier` is a flashback or a date in passing, so that `mention` does not go on from it."""
        if earlier.offset == mention.offset:  # In one sentence, only an hour passes over a flashback.
            return earlier.looks_back and not mention.looks_back and cycle_of(mention.phrase) == "hour"
        if earlier.looks_back:
            return True
        if self._layout.blocks[earlier.block].kind != Kind.PROSE or mention.phrase.shift is not None:
            return False
        return self._is_old_news(earlier, today) or self._is_stray_year(earlier, mention)

    def _is_old_news(self, earlier: TimeMention, today: Moment) -> bool:
        """Whether `earlier` is far from the date of a topical document that has just told of a nearer time."""
        if not self._conventions.is_topical or _is_near(earlier, today):
            return False
        return any(_is_near(other, today) for other in self._mentions)

    def _is_stray_year(self, earlier: TimeMention, mention: TimeMention) -> bool:
        """Whether the year of `earlier` is out of line with the years before it and after `mention`."""
        if earlier.phrase.year is None:
            return False
        year_before, year_after = self._conventions.year_before(earlier), self._conventions.year_from(mention)
        if year_before is None or year_after is None:
            return False
        low, high = sorted((year_before, year_after))
        if low <= earlier.phrase.year <= high:
            return False
        may_only_name = earlier.phrase.role != AT  # As in "the 1998 treaty".
        return may_only_name or high - low <= 1


def _only_names_a_month(mention: TimeMention, before: TimeMention) -> bool:
    """Whether a mention only names the month of the day before it: "On July 22 it asked for the July rent"."""
    if mention.phrase.role != NAMED or mention.moment is None or before.moment is None:
        return False
    return mention.moment.grain == Grain.MONTH < before.moment.grain and mention.offset == before.offset


def _is_near(mention: TimeMention, today: Moment) -> bool:
    moment = mention.moment
    return moment is not None and moment.frame is today.frame and abs(moment.start - today.start) < SURELY_ELSEWHEN


def _grain_needed(phrase: TimePhrase) -> Grain:
    """How precise a time must be to supply what a phrase leaves out. An hour needs a day, and a day a month."""
    if phrase.shift is not None:
        return Grain.YEAR if phrase.hour is None else Grain.DAY
    cycle = cycle_of(phrase)
    if cycle in ("hour", "weekday"):
        return Grain.DAY
    return Grain.MONTH if cycle == "day" else Grain.YEAR
