"""Placing a phrase in time. What it leaves out comes from another moment, and never from the machine's clock."""

import dataclasses
from collections.abc import Callable

import numpy as np

from symtime_jax.times.amounts import HOURS_IN
from symtime_jax.times.calendar import DAY, HOUR, Civil, Grain, Moment, floor, step, weekday_at
from symtime_jax.times.holidays import holiday_in
from symtime_jax.times.phrases import TimePhrase
from symtime_jax.times.tense import UNKNOWN

_NOON = 12
_HALF_DAY = DAY // 2
_NUMPY_EPOCH = Civil(1970).seconds
_SLIGHT_SHARE = 0.1  # A step of less than this share of a month or a year is taken to stay within it.
# "In March", told after a November, means the next March. These are the longest such steps forward for each cycle.
# Beyond them, the text more likely stepped back.
_MAX_ROLLOVER_HOURS = {"month": 7 * HOURS_IN["month"], "day": 15 * 24, "weekday": 6 * 24, "hour": 16, "half_day": 8}
# The same for a text that is known to step back often, where the nearer of the two is taken.
_MAX_NEAR_HOURS = _MAX_ROLLOVER_HOURS | {"weekday": 4 * 24, "hour": 9}
# The hours that each part of the day may have, by the hour that stands for it.
_ROUGH_BOUNDS = {6: (3, 9), 8: (0, 12), 15: (12, 19), 18: (15, 23), 19: (15, 24), 20: (15, 24), 22: (17, 30)}
# Moves an instant by whole turns of a cycle: a month comes round once a year, a weekday once a week, and so on.
_STEPS: dict[str, Callable[[int, int], int]] = {
    "month": lambda seconds, count: step(seconds, Grain.YEAR, count),
    "day": lambda seconds, count: step(seconds, Grain.MONTH, count),
    "weekday": lambda seconds, count: seconds + 7 * DAY * count,
    "hour": lambda seconds, count: seconds + DAY * count,
    "half_day": lambda seconds, count: seconds + _HALF_DAY * count,
}


def place(
    mention: TimePhrase, previous: Moment | None, looks_back: bool = False, may_step_back: bool = False
) -> Moment | None:
    """Returns the moment that a phrase stands for, or None if that cannot be told.

    Args:
        mention: The phrase.
        previous: The time last spoken of. It supplies what the phrase leaves out, such as the year of "in May".
        looks_back: Whether the phrase is told in the past perfect, and so lies before `previous` and not after it.
        may_step_back: Whether the text is known to step back often. If not, a phrase that cannot well follow
            `previous` gets a frame of its own, in which it cannot be compared with earlier times.
    """
    try:
        if mention.shift is not None:
            return _shifted(mention, mention.shift, previous)
        if mention.year is not None:
            moment = _at(mention, Moment(Civil(mention.year).seconds, Grain.YEAR, frozenset()))
            return _week_of(moment, None) if mention.is_week else moment
        inherited = _inherited(mention, previous, looks_back, may_step_back)
        return _at(mention, inherited) if inherited and mention.holiday else inherited  # Its day moves with the year.
    except (ValueError, OverflowError):  # February 30.
        return None


def place_strictly(phrase: TimePhrase, origin: Moment) -> Moment | None:
    """Like `place`, but a step that may have left the month or the year of `origin` is not taken to stay in it.

    Eleven days after some day of August is in that year, with the bounds of 12 August and 11 September.
    """
    is_finer = phrase.grain is not None and phrase.grain > origin.grain and origin.grain <= Grain.MONTH
    hours = abs(phrase.shift or 0)
    if not is_finer or phrase.is_week or phrase.is_vague or hours < _SLIGHT_SHARE * origin.grain.hours:
        return place(phrase, origin, may_step_back=True)
    if phrase.grain != Grain.DAY:
        is_whole_steps = hours % origin.grain.hours == 0
        return place(phrase, origin, may_step_back=True) if is_whole_steps else None
    first, last = (bound + round((phrase.shift or 0) / 24) * DAY for bound in origin.bounds())
    around = _around(dataclasses.replace(origin, grain=Grain.DAY), first, last + 1)
    return around if around.grain >= Grain.YEAR else None


def place_near(phrase: TimePhrase, today: Moment, tense: int, leeway: int = 0) -> Moment | None:
    """Returns the moment that a phrase stands for when it is said on a given day, or None if there is none.

    Args:
        phrase: A phrase with no year, such as "on Tuesday" or "in May".
        today: The day on which it is said.
        tense: `PAST` for the last such time up to today, `FUTURE` for the first from today on, and `UNKNOWN` for the
            nearest.
        leeway: The seconds by which a date may lie on the wrong side of today, before it is put a year away.
    """
    cycle = cycle_of(phrase)
    if cycle == "hour":
        return place(phrase, today.coarsened(Grain.DAY))
    if cycle is None or phrase.years_on is not None or phrase.shift is not None or phrase.direction:
        return place(phrase, today)

    candidates = _occurrences_around(phrase, cycle, today)
    if phrase.direction == 0 and (cycle == "month" or tense == UNKNOWN):  # "This May", "this Thursday".
        return candidates[0] if candidates else None

    def misfit(moment: Moment) -> tuple[bool, bool, int]:
        apart = floor(moment.start, Grain.DAY) - floor(today.start, min(moment.grain, Grain.DAY))
        is_against_the_tense = apart * tense < -(leeway if cycle == "month" else 0)
        is_another_weekday = cycle == "month" and phrase.weekday not in (None, weekday_at(moment.start))
        return is_another_weekday, is_against_the_tense, abs(apart)

    return min(candidates, key=misfit, default=None)


def _occurrences_around(phrase: TimePhrase, cycle: str, today: Moment) -> list[Moment]:
    """The phrase's time in the current turn of its cycle, in the turn before and in the turn after, where it exists."""
    base = floor(today.start, Grain.DAY if cycle == "weekday" else Grain.MONTH)
    occurrences = []
    for turns in (0, -1, 1):
        try:
            occurrences.append(_at(phrase, dataclasses.replace(today, start=_STEPS[cycle](base, turns))))
        except ValueError:  # That month or year has no such day.
            continue
    return occurrences


def cycle_of(phrase: TimePhrase) -> str | None:
    """Returns the coarsest of "month", "day", "weekday" and "hour" that a phrase states, or None if it states none.

    That field tells how often a phrase with no year comes round. A season counts as a month.
    """
    if phrase.is_season:
        return "month"
    for name in ("month", "day", "weekday", "hour"):
        if getattr(phrase, name) is not None:
            return name
    return None


def hours_between(first: Moment, second: Moment) -> float | None:
    """The hours from `first` to `second`, or None if one holds the other or they share no frame."""
    if first.frame is not second.frame:
        return None
    coarser = min(first.grain, second.grain)
    if first.grain == second.grain <= Grain.MONTH:  # Counted, since a month is a month even in February.
        earlier, later = Civil.at(first.start), Civil.at(second.start)
        months = 12 * (later.year - earlier.year) + later.month - earlier.month
        return months * HOURS_IN["month"] if months else None
    if coarser == Grain.DAY:
        days = second.start // DAY - first.start // DAY
        return 24.0 * days if days else None
    zone_difference = 0 if first.zone is None or second.zone is None else first.zone - second.zone
    hours = (_middle(second) - _middle(first) + zone_difference) / HOUR
    return hours if abs(hours) >= coarser.hours else None


def shift_in_hours(mention: TimePhrase, previous: Moment | None) -> float:
    """Returns the hours from `previous` to a relative phrase, which must have a `shift`.

    "The next morning" is counted from noon, unless the hour of `previous` is known.
    """
    assert mention.shift is not None
    if mention.hour is None or mention.hour_is_ambiguous:
        return mention.shift
    if previous is None or "meridiem" not in previous.known:
        return mention.shift + mention.hour - _NOON
    return mention.shift + mention.hour - previous.start % DAY / HOUR


def _middle(moment: Moment) -> float:
    return moment.start + (moment.grain.hours * HOUR / 2 if moment.grain <= Grain.DAY else 0)


def _afresh(phrase: TimePhrase) -> Moment:
    """The phrase in a frame of its own, where it cannot be compared with any earlier time."""
    return _at(phrase, Moment.stand_in(object()))


def _at(phrase: TimePhrase, base: Moment) -> Moment:
    """The moment that has the phrase's own fields, and takes the coarser ones from `base`."""
    stated = {name for name in ("year", "month", "day", "weekday") if getattr(phrase, name) is not None}
    start = _first_day(phrase, base)
    known = (base.known | stated) - {"meridiem"}
    if phrase.day is not None and "year" not in known:
        known -= {"weekday"}  # The stand-in year has other weekdays.
    if phrase.hour is not None:
        return _at_hour(phrase, phrase.hour, Moment(start, Grain.DAY, known, base.frame))

    if stated & {"day", "weekday"}:
        grain = Grain.DAY
    elif "month" in stated:
        grain = Grain.MONTH
    else:
        grain = Grain.YEAR if phrase.grain is None else phrase.grain
    if grain != Grain.DAY:
        known -= {"day", "weekday"}
    return _narrowed(Moment(floor(start, grain), grain, known, base.frame), phrase.share)


def _first_day(phrase: TimePhrase, base: Moment) -> int:
    """The midnight at which the phrase's first day starts, in the year, month or week of `base`."""
    date = Civil.at(base.start)._replace(clock=0)
    if phrase.year is not None or phrase.month is not None or phrase.is_season:
        date = Civil(date.year, 1 if phrase.month is None else phrase.month)
    if phrase.holiday:
        return Civil(date.year, *holiday_in(phrase.holiday, date.year)).seconds
    if phrase.day is not None:
        return date._replace(day=phrase.day).seconds
    start = date.seconds
    if phrase.weekday is not None:
        start += (phrase.weekday - weekday_at(start)) * DAY
    return start


def _at_hour(phrase: TimePhrase, hour: float, day: Moment) -> Moment:
    known = day.known if phrase.hour_is_ambiguous else day.known | {"meridiem"}
    moment = Moment(day.start + round(hour * HOUR), Grain.MINUTE, known, day.frame, named_zone=phrase.zone)
    if phrase.hour_is_rough:
        first, last = (day.start + bound * HOUR for bound in _ROUGH_BOUNDS[round(hour)])
        return dataclasses.replace(moment, grain=Grain.PART_OF_DAY, within=(first, last))
    return dataclasses.replace(moment, grain=Grain.SECOND) if phrase.has_seconds else moment


def _narrowed(moment: Moment, share: tuple[float, float] | None) -> Moment:
    """The moment with its bounds drawn in to a share of it, such as (0, 0.5) for "early 1990"."""
    if share is None or moment.grain >= Grain.DAY:
        return moment
    length = step(moment.start, moment.grain, 1) - moment.start
    finer = Grain(max(moment.grain + 1, Grain.YEAR))

    def bound(fraction: float) -> int:
        # Months and years differ in length, so a bound inside the moment may fall just short of the one that is meant.
        slack = DAY if 0 < fraction < 1 else 0
        return floor(moment.start + round(fraction * length) + slack, finer)

    return dataclasses.replace(moment, within=(bound(share[0]), bound(share[1])))


def _moved(moment: Moment, cycle: str, count: int) -> Moment:
    """The moment `count` turns of a cycle later."""
    seconds = _STEPS[cycle](moment.start, count) - moment.start
    within = moment.within and (moment.within[0] + seconds, moment.within[1] + seconds)
    return dataclasses.replace(moment, start=moment.start + seconds, within=within)


def _inherited(phrase: TimePhrase, previous: Moment | None, looks_back: bool, may_step_back: bool) -> Moment | None:
    """Places a phrase such as "in May" or "at five", which takes its coarser fields from `previous`."""
    cycle = cycle_of(phrase)
    if cycle is None:
        return None
    if previous is None or not _can_inherit(cycle, previous):
        return None if phrase.is_season else _afresh(phrase)
    if phrase.years_on is not None:
        year = step(floor(previous.start, Grain.YEAR), Grain.YEAR, phrase.years_on)
        return _at(phrase, dataclasses.replace(previous, start=year))
    moment = _at(phrase, previous)
    if phrase.direction is not None:
        return _on_that_side(moment, previous, cycle, phrase.direction)
    if cycle == "hour" and previous.grain > Grain.DAY and "meridiem" not in moment.known & previous.known:
        cycle = "half_day"
        moment = _in_the_same_half_day(moment, previous)

    direction = -1 if looks_back else 1
    is_in_order = (hours_between(previous, moment) or 0) * direction >= 0
    if is_in_order:
        return moment
    rolled_over = _moved(moment, cycle, direction)
    longest_steps = _MAX_NEAR_HOURS if may_step_back else _MAX_ROLLOVER_HOURS
    if abs(hours_between(previous, rolled_over) or 0) <= longest_steps[cycle]:
        return rolled_over
    return moment if may_step_back else _afresh(phrase)


def _in_the_same_half_day(moment: Moment, previous: Moment) -> Moment:
    """The same clock time on the side of noon where `previous` is. Which side that is stays unknown."""
    halves_apart = previous.start % DAY // _HALF_DAY - moment.start % DAY // _HALF_DAY
    moment = _moved(moment, "half_day", halves_apart)
    return dataclasses.replace(moment, known=moment.known - {"meridiem"})


def _on_that_side(moment: Moment, previous: Moment, cycle: str, direction: int) -> Moment:
    """Moves a moment wholly before or after `previous`, so that "last Tuesday", said on a Tuesday, is a week ago."""
    first, last = moment.coarsened(Grain.DAY).bounds()
    if direction == 0:
        return moment
    is_there = last < previous.start if direction < 0 else first > previous.start
    return moment if is_there else _moved(moment, cycle, direction)


def _can_inherit(cycle: str, previous: Moment) -> bool:
    """Whether `previous` has the fields that a phrase of this cycle leaves out."""
    if cycle == "month":
        return previous.grain >= Grain.YEAR and bool(previous.known & {"year", "month"})
    if cycle == "day":
        return previous.grain >= Grain.MONTH and bool(previous.known & {"month", "day"})
    if cycle == "weekday":
        return "weekday" in previous.known or {"year", "day"} <= previous.known
    return previous.grain >= Grain.DAY


def _shifted(phrase: TimePhrase, shift: float, previous: Moment | None) -> Moment | None:
    """Places a phrase such as "two days later", which lies `shift` hours from `previous`."""
    has_hour = phrase.hour is not None
    if previous is None or (has_hour and previous.grain < Grain.DAY):
        return _afresh(phrase) if has_hour else None
    grain = Grain.DAY if phrase.grain is None else phrase.grain
    if not has_hour and grain > previous.grain and abs(shift) < previous.grain.hours:
        # Still within the same year or day, as far as can be told, so later mentions may go on inheriting.
        return previous
    if grain > Grain.DAY and previous.grain >= Grain.MINUTE:
        start = floor(previous.start + round(shift * HOUR), previous.grain)
        return dataclasses.replace(previous, start=start)
    if grain > Grain.DAY and previous.grain == Grain.PART_OF_DAY:
        return Moment(previous.start + round(shift * HOUR), previous.grain, previous.known, previous.frame)
    return _shifted_in_the_calendar(phrase, shift, previous, min(grain, previous.grain, Grain.DAY))


def _shifted_in_the_calendar(phrase: TimePhrase, shift: float, previous: Moment, grain: Grain) -> Moment | None:
    """Steps by whole days, months or years, as `grain` says, and then applies what else the phrase states."""
    if grain <= Grain.YEAR and "year" not in previous.known:
        return None
    origin = previous.coarsened(grain)
    count = round(shift / grain.hours)
    if phrase.skips_weekends and grain == Grain.DAY:
        if "weekday" not in origin.known and origin.frame is not None:
            return None
        start = _working_days_later(origin.start, count)
    else:
        start = step(origin.start, grain, count)
    moment = Moment(start, grain, origin.known, origin.frame)
    if phrase.is_week and phrase.weekday is None:
        return _week_of(moment, phrase.share)
    states_more = phrase.hour is not None or phrase.day is not None or (phrase.is_week and grain == Grain.DAY)
    if not states_more:
        return _narrowed(moment, phrase.share)
    return _at(phrase if phrase.is_week else dataclasses.replace(phrase, weekday=None), moment)


def _working_days_later(midnight: int, count: int) -> int:
    """Counts from Monday to Friday. Public holidays differ from place to place, and are not skipped."""
    day = np.datetime64((midnight - _NUMPY_EPOCH) // DAY, "D")
    reached = np.busday_offset(day, count, roll="backward" if count > 0 else "forward")
    return int(reached.astype(int)) * DAY + _NUMPY_EPOCH


def _week_of(moment: Moment, share: tuple[float, float] | None) -> Moment:
    """The week that holds a moment, or the last `share` of it for a weekend."""
    monday = moment.start - weekday_at(moment.start) * DAY
    days_skipped = round(7 * share[0]) if share else 0
    return _around(moment, monday + days_skipped * DAY, monday + 7 * DAY)


def _around(day: Moment, first: int, after: int) -> Moment:
    """A run of days is no grain, so the result is the month, year or decade around it, with the run as its bounds."""
    last = after - DAY
    holding = (grain for grain in (Grain.MONTH, Grain.YEAR) if floor(first, grain) == floor(last, grain))
    around = dataclasses.replace(day, start=last).coarsened(next(holding, Grain.DECADE))
    return dataclasses.replace(around, within=(first, after))


def roughly(hours: float) -> Grain:
    """Returns the precision that is left of a date after a vague step of so many hours, such as "a few weeks"."""
    for grain in (Grain.DAY, Grain.MONTH):
        if 2 * abs(hours) < grain.hours:
            return grain
    return Grain.YEAR
