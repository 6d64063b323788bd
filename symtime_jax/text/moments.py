"""Placing mentions in time. What a mention leaves out comes from the one before it, and never from the clock."""

import dataclasses
import datetime
import enum
from collections.abc import Callable

from symtime_jax.text.amounts import HOURS_IN
from symtime_jax.text.times import TimePhrase

_STAND_IN = datetime.datetime(2000, 1, 3)  # A Monday, in a month of 31 days, in a leap year.
_NOON = 12
# How far on a mention may be taken to lie when its cycle has come round. Past that, the text more likely stepped back.
_MAX_ROLLOVER_HOURS = {"month": 7 * HOURS_IN["month"], "day": 15 * 24, "weekday": 6 * 24, "hour": 16, "half_day": 8}


class Grain(enum.IntEnum):
    YEAR = 0
    MONTH = 1
    DAY = 2
    PART_OF_DAY = 3
    MINUTE = 4

    @property
    def hours(self) -> float:
        return (HOURS_IN["year"], HOURS_IN["month"], HOURS_IN["day"], 3.0, HOURS_IN["minute"])[self]


@dataclasses.dataclass(frozen=True)
class Moment:
    """A stretch of time, one `grain` long.

    Attributes:
        time: Its start. Fields that are not `known` hold stand-ins.
        grain: Its finest stated field.
        known: Which of year, month, day, weekday and meridiem the text has given.
        frame: Moments of one frame share their stand-ins, and so can be compared. Those with a year have frame None.
    """

    time: datetime.datetime
    grain: Grain
    known: frozenset[str]
    frame: object


def place(mention: TimePhrase, previous: Moment | None, looks_back: bool = False) -> Moment | None:
    """When a mention is, or None if it cannot be told. It follows `previous` unless its verb `looks_back`."""
    try:
        if mention.shift is not None:
            return _shifted(mention, mention.shift, previous)
        if mention.year is not None:
            return _at(mention, _STAND_IN.replace(year=mention.year), frozenset(), None)
        return _inherited(mention, previous, looks_back)
    except (ValueError, OverflowError):  # February 30, or a shift off the calendar.
        return None


def hours_between(first: Moment, second: Moment) -> float | None:
    """The hours from `first` to `second`, or None if one holds the other or they share no frame."""
    if first.frame is not second.frame:
        return None
    coarser = min(first.grain, second.grain)
    if first.grain == second.grain <= Grain.MONTH:  # Counted, since a month is a month even in February.
        months = 12 * (second.time.year - first.time.year) + second.time.month - first.time.month
        return months * HOURS_IN["month"] or None
    if coarser == Grain.DAY:
        return 24.0 * (second.time.date() - first.time.date()).days or None
    hours = (_middle(second) - _middle(first)) / datetime.timedelta(hours=1)
    return hours if abs(hours) >= coarser.hours else None


def shift_in_hours(mention: TimePhrase, previous: Moment | None) -> float:
    """How far a relative mention moves. "The next morning" is counted from noon unless the hour before is known."""
    assert mention.shift is not None
    if mention.hour is None or mention.hour_is_ambiguous:
        return mention.shift
    if previous is None or "meridiem" not in previous.known:
        return mention.shift + mention.hour - _NOON
    return mention.shift + mention.hour - previous.time.hour - previous.time.minute / 60


def _middle(moment: Moment) -> datetime.datetime:
    return moment.time + datetime.timedelta(hours=moment.grain.hours / 2 if moment.grain <= Grain.DAY else 0)


def _at(mention: TimePhrase, base: datetime.datetime, known: frozenset[str], frame: object) -> Moment:
    """The mention's own fields, with coarser ones from `base`."""
    stated = {name for name in ("year", "month", "day", "weekday") if getattr(mention, name) is not None}
    if stated & {"year", "month"}:
        base = base.replace(month=1 if mention.month is None else mention.month, day=1)
    if mention.day is not None:
        base = base.replace(day=mention.day)
    elif mention.weekday is not None:
        base += datetime.timedelta(days=mention.weekday - base.weekday())
    if mention.day is not None and "year" not in stated | known:
        stated.discard("weekday")  # The stand-in year has other weekdays.
        known -= {"weekday"}
    known = (known | stated) - {"meridiem"}
    time = datetime.datetime.combine(base.date(), datetime.time())
    if mention.hour is not None:
        grain = Grain.PART_OF_DAY if mention.hour_is_rough else Grain.MINUTE
        known |= set() if mention.hour_is_ambiguous else {"meridiem"}
        return Moment(time + datetime.timedelta(minutes=round(60 * mention.hour)), grain, known, frame)
    grain = Grain.DAY if stated & {"day", "weekday"} else Grain.MONTH if "month" in stated else Grain.YEAR
    return Moment(time, grain, known if grain == Grain.DAY else known - {"day", "weekday"}, frame)


def _inherited(mention: TimePhrase, previous: Moment | None, looks_back: bool) -> Moment | None:
    cycle = next((name for name in ("month", "day", "weekday", "hour") if getattr(mention, name) is not None), None)
    if cycle is None:
        return None
    if previous is None or not _can_inherit(cycle, previous):
        return _at(mention, _STAND_IN, frozenset(), object())
    if mention.years_on is not None:
        return _at(mention, _add_years(previous.time, mention.years_on), previous.known, previous.frame)

    moment = _at(mention, previous.time, previous.known, previous.frame)
    if cycle == "hour" and previous.grain > Grain.DAY and "meridiem" not in moment.known & previous.known:
        cycle = "half_day"
    step, direction = _STEPS[cycle], -1 if looks_back else 1
    if cycle == "half_day":  # Start from the same half of the day as before.
        moment = dataclasses.replace(moment, time=step(moment.time, previous.time.hour // 12 - moment.time.hour // 12))
        moment = dataclasses.replace(moment, known=moment.known - {"meridiem"})
    if (hours_between(previous, moment) or 0) * direction >= 0:
        return moment
    rolled = dataclasses.replace(moment, time=step(moment.time, direction))
    if abs(hours_between(previous, rolled) or 0) <= _MAX_ROLLOVER_HOURS[cycle]:
        return rolled
    return _at(mention, _STAND_IN, frozenset(), object())


def _can_inherit(cycle: str, previous: Moment) -> bool:
    if cycle == "month":
        return bool(previous.known & {"year", "month"})
    if cycle == "day":
        return bool(previous.known & {"month", "day"})
    if cycle == "weekday":
        return "weekday" in previous.known or {"year", "day"} <= previous.known
    return previous.grain >= Grain.DAY


def _shifted(mention: TimePhrase, shift: float, previous: Moment | None) -> Moment | None:
    if previous is not None and mention.hour is None and abs(shift) < previous.grain.hours:
        # Still within the same year or day, as far as can be told, so later mentions may go on inheriting.
        return previous
    if previous is None or (mention.hour is not None and previous.grain < Grain.DAY):
        return None if mention.hour is None else _at(mention, _STAND_IN, frozenset(), object())
    if mention.hour is not None:
        return _at(mention, previous.time + datetime.timedelta(hours=shift), previous.known, previous.frame)
    if abs(shift) >= HOURS_IN["year"]:
        time = datetime.datetime(previous.time.year + round(shift / HOURS_IN["year"]), 1, 1)
        return Moment(time, Grain.YEAR, frozenset({"year"}), None) if "year" in previous.known else None
    if abs(shift) >= HOURS_IN["month"]:
        time = _add_months(previous.time.replace(day=1, hour=0, minute=0), round(shift / HOURS_IN["month"]))
        return Moment(time, Grain.MONTH, previous.known & {"year", "month"}, previous.frame)
    time = previous.time + datetime.timedelta(hours=shift)
    if abs(shift) >= HOURS_IN["day"]:
        return Moment(time.replace(hour=0, minute=0), Grain.DAY, previous.known - {"meridiem"}, previous.frame)
    return dataclasses.replace(previous, time=time)


def _add_months(time: datetime.datetime, months: int) -> datetime.datetime:
    years, month = divmod(time.month - 1 + months, 12)
    return time.replace(year=time.year + years, month=month + 1)


def _add_years(time: datetime.datetime, years: int) -> datetime.datetime:
    return _add_months(time, 12 * years)


_STEPS: dict[str, Callable[[datetime.datetime, int], datetime.datetime]] = {
    "month": _add_years,
    "day": _add_months,
    "weekday": lambda time, steps: time + datetime.timedelta(weeks=steps),
    "hour": lambda time, steps: time + datetime.timedelta(days=steps),
    "half_day": lambda time, steps: time + datetime.timedelta(hours=12 * steps),
}
