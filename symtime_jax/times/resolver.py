"""Resolving one mention of a document, given all that was told before it."""

import bisect
import collections
import dataclasses
from collections.abc import Sequence

from symtime_jax.core.blocks import Layout
from symtime_jax.times.calendar import DAY, HOUR, UNDATED, Civil, Grain, Moment
from symtime_jax.times.conventions import Conventions
from symtime_jax.times.forms.parts import CREATED, EVENT, NEXT_DATE
from symtime_jax.times.inheriting import inheriting
from symtime_jax.times.mentions import TimeMention
from symtime_jax.times.origins import Origins, origins_for
from symtime_jax.times.phrases import UNTIL, TimePhrase
from symtime_jax.times.recent import SURELY_ELSEWHEN, RecentTimes
from symtime_jax.times.resolving import cycle_of, place, place_near, roughly
from symtime_jax.times.scenes import Scenes, is_within_a_day, tells_the_day
from symtime_jax.times.tense import FUTURE, UNKNOWN, tense_at
from symtime_jax.times.topical import counts_from_today
from symtime_jax.times.writing_dates import Today
from symtime_jax.times.zones import UNKNOWN_ZONE

# A tense is only guessed, so a date this little on its wrong side of today is not put a year away.
_LEEWAY, _LEEWAY_OF_MINUTES = 14 * DAY, 135 * DAY
_HOURS_UNDER_A_HEADING = 8
_SAME_EPISODE, _STATED_DAYS_KEPT = 31 * DAY, 3


class Resolver:
    """Gives mentions their moments. The caller has it `remember` each one in turn.

    Args:
        layout: The document.
        conventions: What the document as a whole shows.
        mentions: All of its mentions, in order and unresolved.
    """

    def __init__(self, layout: Layout, conventions: Conventions, mentions: Sequence[TimeMention]) -> None:
        self._layout = layout
        self._conventions = conventions
        self._all = mentions
        self._first_whole_date = next((each for each in mentions if each.phrase.year and not each.is_doubted), None)
        self._recent = RecentTimes(layout, conventions)
        self._scenes = Scenes(layout, conventions)
        self._origins = Origins(layout)
        self._last: TimeMention | None = None
        self._stated_days = collections.deque[TimeMention](maxlen=_STATED_DAYS_KEPT)  # Those with a year of their own.
        self._heading: TimeMention | None = None
        self._has_calendar = False  # Whether some time so far has had a year.
        self._is_bc = False  # Whether the last year stated was BC.

    def remember(self, mention: TimeMention, is_default: bool = False) -> None:
        """Keeps what later mentions need to know of a resolved one. `is_default` says that it was declared for all."""
        phrase, moment = mention.phrase, mention.moment
        if phrase.is_cited:
            return
        self._last = mention
        self._has_calendar = self._has_calendar or (moment is not None and moment.frame is None)
        if moment is None:
            if phrase.is_misread or (phrase.day and phrase.month and not phrase.is_habit):
                self._recent.add(mention)
                self._scenes.clear()
            return

        if phrase.year is not None:
            self._is_bc = moment.start < 0
            if phrase.day:
                self._stated_days.append(mention)
        if self._recent.is_background(mention) or phrase.dates_what_follows:
            mention = dataclasses.replace(mention, looks_back=True)
        # The "today" of a history is its writer's, and the story does not go on from there.
        is_adrift = self._has_calendar and moment.frame is not None  # Nor does it from a "today" that is unknown.
        is_writers_present = phrase.origin == CREATED and (is_adrift or not self._conventions.is_topical)
        if moment.grain >= Grain.YEAR and not is_writers_present and not phrase.is_deadline:
            self._recent.add(mention)
            self._scenes.add(mention)
            self._origins.remember(mention)
        if is_default:
            self._scenes.declared = mention

    def forget(self) -> None:
        """Lets the next mention go on from no earlier one, as at the start of another message."""
        self._recent.clear()
        self._scenes.clear()
        self._stated_days.clear()

    def go_under(self, heading: TimeMention | None) -> None:
        """Says which heading governs the next block. Each block under a day's heading starts from that day again."""
        self._heading = heading
        if heading and tells_the_day(heading.moment):
            self._recent.restart_from(heading)

    def resolved(self, mention: TimeMention, today: Today) -> TimeMention:
        """Returns the mention with its moment, if the text so far tells that. `today` is the day of its writing."""
        phrase = self._settled(self._in_declared_zone(mention))
        tense = tense_at(mention.sentence_in(self._layout), phrase.start)
        mention = dataclasses.replace(mention, phrase=phrase, looks_back=tense.is_past_perfect)
        if phrase.may_swap or phrase.is_habit or phrase.is_misread:
            return mention
        if phrase.year is not None:
            return self._taking(mention, place(phrase, None), None)
        if phrase.origin == NEXT_DATE:
            return self._resolved_after(mention, self.resolved(self._behind(mention), today))
        if self._last and self._restates(mention, self._last):
            return self._taking(mention, self._last.moment, self._last)
        if origin := self._origins.of(mention):
            return self._resolved_after(mention, origin)
        if origins_for(phrase.origin) or self._origins.counts_from_a_clause(mention):
            return mention
        if self._is_this_of_a_history(mention):
            mention = dataclasses.replace(mention, phrase=dataclasses.replace(phrase, origin=""))
        return self._in_declared_year(mention) or self._resolved_in_the_story(mention, today, tense.direction)

    def _resolved_in_the_story(self, mention: TimeMention, today: Today, tense: int) -> TimeMention:
        """Resolves a mention against the day of writing or the time last told, whichever fits."""
        phrase = mention.phrase
        earlier = self._earlier(mention, today.moment)
        has_year = today.moment.frame is None
        is_topical = self._conventions.is_topical
        if phrase.origin == CREATED or (
            has_year and counts_from_today(mention, earlier, today.moment, tense, is_topical)
        ):
            leeway = _LEEWAY_OF_MINUTES if self._conventions.is_of_a_meeting else _LEEWAY
            moment = place_near(phrase, today.moment, tense, leeway)
            if in_the_story := self._beside_a_stated_day(mention, moment, today.moment, tense):
                return in_the_story
            mention = dataclasses.replace(mention, is_topical=True)
            if today.mention is None and has_year:
                return dataclasses.replace(mention, moment=moment, uses_created=True)
            return self._taking(mention, moment, today.mention)
        return self._in_first_year(mention) or self._resolved_after(mention, earlier)

    def _beside_a_stated_day(
        self, mention: TimeMention, near_today: Moment | None, today: Moment, tense: int
    ) -> TimeMention | None:
        """Resolves a past day such as "3 August" by an earlier "25 July 2018", if it is far nearer that than today."""
        phrase = mention.phrase
        is_plain_day = phrase.day and phrase.month and phrase.direction is None and phrase.years_on is None
        if not is_plain_day or tense == FUTURE or near_today is None:
            return None
        for stated in reversed(self._stated_days):
            assert stated.moment is not None
            moment = place_near(phrase, stated.moment.coarsened(Grain.DAY), UNKNOWN)
            if moment is None or moment.start >= near_today.start:
                continue
            apart = abs(moment.start - stated.moment.start)
            if apart <= _SAME_EPISODE and 2 * apart < abs(near_today.start - today.start):
                return self._taking(mention, moment, stated)
        return None

    def _earlier(self, mention: TimeMention, today: Moment) -> TimeMention | None:
        """The time from which a mention goes on, if any."""
        earlier = self._recent.to_count_from(mention, today)
        if earlier and continues_a_wait(mention, earlier):
            return earlier.follows
        return self._scenes.day_of(mention, earlier) if is_within_a_day(mention.phrase) else earlier

    def _taking(self, mention: TimeMention, moment: Moment | None, source: TimeMention | None) -> TimeMention:
        return inheriting(dataclasses.replace(mention, moment=moment), source, self._layout)

    def _behind(self, mention: TimeMention) -> TimeMention:
        return self._all[bisect.bisect_right(self._all, mention.span[1], key=lambda each: each.span[1])]

    def _in_declared_year(self, mention: TimeMention) -> TimeMention | None:
        """Resolves a month in a document that has said "All dates are in 1989"."""
        declared, phrase = self._scenes.declared, mention.phrase
        is_plain_month = phrase.month and phrase.direction is None and phrase.years_on is None
        if declared is None or declared.phrase.month or not is_plain_month:
            return None
        return self._taking(mention, place(dataclasses.replace(phrase, years_on=0), declared.moment), declared)

    def _in_first_year(self, mention: TimeMention) -> TimeMention | None:
        """Resolves a day that is told before the document's first year, if that year is of a day near it."""
        first, phrase = self._first_whole_date, mention.phrase
        if first is None or first.span < mention.span or not (first.phrase.day and phrase.day and phrase.month):
            return None
        first = dataclasses.replace(first, phrase=self._settled(first.phrase))
        known = None if first.phrase.may_swap else place(first.phrase, None)
        moment = known and place_near(phrase, known.coarsened(Grain.DAY), UNKNOWN)
        if not known or not moment or abs(moment.start - known.start) > SURELY_ELSEWHEN:
            return None
        return self._taking(mention, moment, dataclasses.replace(first, moment=known))

    def _in_declared_zone(self, mention: TimeMention) -> TimePhrase:
        """The mention's phrase with the zone that the document declares, if it is a clock time with none of its own."""
        phrase, zone = mention.phrase, self._conventions.declared_zones[mention.block]
        if zone is None or phrase.hour is None or phrase.hour_is_rough or phrase.zone is not None:
            return phrase
        is_elsewhere = "local" in mention.words_in(self._layout) or UNKNOWN_ZONE.match(
            self._layout.story, mention.span[1]
        )
        return phrase if is_elsewhere else dataclasses.replace(phrase, zone=zone)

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
        if phrase.hour_is_ambiguous and (hour := self._hour_under_heading(phrase)) is not None:
            changes.update(hour=hour, hour_is_ambiguous=False)
        elif phrase.is_in_figures and conventions.has_24_hours:
            changes["hour_is_ambiguous"] = False
        return dataclasses.replace(phrase, **changes)  # type: ignore[arg-type]

    def _hour_under_heading(self, phrase: TimePhrase) -> float | None:
        """Reads "1:17" as 13:17 under a heading such as "1:00-2:00 PM"."""
        moment = self._heading.moment if self._heading else None
        if moment is None or moment.grain < Grain.MINUTE or "meridiem" not in moment.known:
            return None
        if phrase.hour is None or phrase.day:
            return None
        start = moment.start % DAY / HOUR
        hours_on = round(phrase.hour - start, 6) % 12
        hour = start + hours_on
        return hour if hours_on < _HOURS_UNDER_A_HEADING and hour < 24 else None

    def _restates(self, mention: TimeMention, last: TimeMention) -> bool:
        """Whether a mention is the second half of a pair such as "On 5 May, a day after the storm"."""
        return (
            mention.phrase.origin == EVENT
            and last.span[1] + len(", ") == mention.span[0]
            and last.offset == mention.offset
        )

    def _is_this_of_a_history(self, mention: TimeMention) -> bool:
        """In a history, "this year" is the year last spoken of, and not the writer's."""
        if mention.phrase.origin != CREATED or self._conventions.is_topical:
            return False
        return mention.words_in(self._layout).lower().startswith("this ")

    def _resolved_after(self, mention: TimeMention, earlier: TimeMention | None) -> TimeMention:
        """The mention with the moment that it has if the story goes on from `earlier`."""
        phrase = mention.phrase
        previous = earlier.moment if earlier else None
        is_only_an_hour = cycle_of(phrase) == "hour" and phrase.shift is None
        if is_only_an_hour and not tells_the_day(previous):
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


def continues_a_wait(mention: TimeMention, earlier: TimeMention) -> bool:
    """Whether two waits of one sentence count from the same start: "after 6 hours … and after 48 hours"."""
    are_waits = mention.phrase.is_wait and earlier.phrase.is_wait and mention.offset == earlier.offset
    return are_waits and (mention.phrase.shift or 0) > (earlier.phrase.shift or 0)
