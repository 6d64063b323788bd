"""Stepping from a moment by a phrase such as "two days later", "last week" or "three business days later"."""

import dataclasses

import numpy as np

from symtime_jax.times.calendar import DAY, HOUR, Civil, Grain, Moment, floor, step, weekday_at
from symtime_jax.times.filling import afresh, filled_in, narrowed
from symtime_jax.times.phrases import TimePhrase

_NUMPY_EPOCH = Civil(1970).seconds


def shifted(phrase: TimePhrase, shift: float, previous: Moment | None) -> Moment | None:
    """Places a phrase such as "two days later", which lies `shift` hours from `previous`."""
    has_hour = phrase.hour is not None
    if previous is None or (has_hour and previous.grain < Grain.DAY):
        return afresh(phrase) if has_hour else None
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
        return week_of(moment, phrase.share)
    states_more = phrase.hour is not None or phrase.day is not None or (phrase.is_week and grain == Grain.DAY)
    if not states_more:
        return narrowed(moment, phrase.share)
    return filled_in(phrase if phrase.is_week else dataclasses.replace(phrase, weekday=None), moment)


def _working_days_later(midnight: int, count: int) -> int:
    """Counts from Monday to Friday. Public holidays differ from place to place, and are not skipped."""
    day = np.datetime64((midnight - _NUMPY_EPOCH) // DAY, "D")
    reached = np.busday_offset(day, count, roll="backward" if count > 0 else "forward")
    return int(reached.astype(int)) * DAY + _NUMPY_EPOCH


def week_of(moment: Moment, share: tuple[float, float] | None) -> Moment:
    """The week that holds a moment, or the last `share` of it for a weekend."""
    monday = moment.start - weekday_at(moment.start) * DAY
    days_skipped = round(7 * share[0]) if share else 0
    return run_of_days(moment, monday + days_skipped * DAY, monday + 7 * DAY)


def run_of_days(day: Moment, first: int, after: int) -> Moment:
    """A run of days is no grain, so the result is the month, year or decade around it, with the run as its bounds."""
    last = after - DAY
    holding = (grain for grain in (Grain.MONTH, Grain.YEAR) if floor(first, grain) == floor(last, grain))
    around = dataclasses.replace(day, start=last).coarsened(next(holding, Grain.DECADE))
    return dataclasses.replace(around, within=(first, after))
