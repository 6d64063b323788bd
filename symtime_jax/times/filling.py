"""Making a moment of a phrase's own fields, and of the coarser ones that another moment supplies."""

import dataclasses

from symtime_jax.times.calendar import DAY, HOUR, Civil, Grain, Moment, floor, step, weekday_at
from symtime_jax.times.holidays import holiday_in
from symtime_jax.times.phrases import TimePhrase

# The hours that each part of the day may have, by the hour that stands for it.
_ROUGH_BOUNDS = {6: (3, 9), 8: (0, 12), 15: (12, 19), 18: (15, 23), 19: (15, 24), 20: (15, 24), 22: (17, 30)}


def afresh(phrase: TimePhrase) -> Moment:
    """The phrase in a frame of its own, where it cannot be compared with any earlier time."""
    return filled_in(phrase, Moment.stand_in(object()))


def filled_in(phrase: TimePhrase, base: Moment) -> Moment:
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
    return narrowed(Moment(floor(start, grain), grain, known, base.frame), phrase.share)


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


def narrowed(moment: Moment, share: tuple[float, float] | None) -> Moment:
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
