"""Placing a phrase in time. What it leaves out comes from another moment, and never from the machine's clock."""

import dataclasses
from collections.abc import Callable

from symtime_jax.times.amounts import HOURS_IN
from symtime_jax.times.calendar import DAY, HOUR, Civil, Grain, Moment, floor, step, weekday_at
from symtime_jax.times.phrases import TimePhrase

_NOON = 12
# How far on a phrase may be taken to lie when its cycle has come round. Past that, the text more likely stepped back.
_MAX_ROLLOVER_HOURS = {"month": 7 * HOURS_IN["month"], "day": 15 * 24, "weekday": 6 * 24, "hour": 16, "half_day": 8}
# The same for a text that is known to step back often, where the nearer of the two is taken.
_MAX_NEAR_HOURS = _MAX_ROLLOVER_HOURS | {"weekday": 4 * 24, "hour": 9}
# The hours that each part of the day may have, by the hour that stands for it.
_ROUGH_BOUNDS = {6: (3, 9), 8: (0, 12), 15: (12, 19), 18: (15, 23), 19: (15, 24), 20: (15, 24), 22: (17, 30)}
_STEPS: dict[str, Callable[[int, int], int]] = {
    "month": lambda seconds, count: step(seconds, Grain.YEAR, count),
    "day": lambda seconds, count: step(seconds, Grain.MONTH, count),
    "weekday": lambda seconds, count: seconds + 7 * DAY * count,
    "hour": lambda seconds, count: seconds + DAY * count,
    "half_day": lambda seconds, count: seconds + DAY // 2 * count,
}


def place(
    mention: TimePhrase, previous: Moment | None, looks_back: bool = False, may_step_back: bool = False
) -> Moment | None:
    """When a phrase is, or None if it cannot be told. It follows `previous` unless its verb `looks_back`.

    One that cannot well follow it starts a frame of its own, unless the text `may_step_back`.
    """
    try:
        if mention.shift is not None:
            return _shifted(mention, mention.shift, previous)
        if mention.year is not None:
            return _at(mention, Moment(Civil(mention.year).seconds, Grain.YEAR, frozenset()))
        return _inherited(mention, previous, looks_back, may_step_back)
    except (ValueError, OverflowError):  # February 30.
        return None


def place_near(mention: TimePhrase, today: Moment, tense: int) -> Moment | None:
    """The last such day or month up to `today` if `tense` is -1, the first from it on if 1, and else the nearest."""
    cycle = cycle_of(mention)
    if cycle in (None, "hour") or mention.years_on is not None or mention.shift is not None or mention.direction:
        return place(mention, today.coarsened(Grain.DAY) if cycle == "hour" else today)
    found = []
    for count in (0, -1, 1):
        try:
            base = floor(today.start, Grain.DAY if cycle == "weekday" else Grain.MONTH)
            found.append(_at(mention, dataclasses.replace(today, start=_STEPS[str(cycle)](base, count))))
        except ValueError:
            continue
    if mention.direction == 0 and (cycle == "month" or not tense):  # "This May", "this Thursday".
        return found[0] if found else None

    def distance(moment: Moment) -> tuple[bool, int]:
        apart = floor(moment.start, Grain.DAY) - floor(today.start, min(moment.grain, Grain.DAY))
        return apart * tense < 0, abs(apart)

    return min(found, key=distance, default=None)


def cycle_of(mention: TimePhrase) -> str | None:
    """The coarsest field that a phrase without a year states."""
    stated = (name for name in ("month", "day", "weekday", "hour") if getattr(mention, name) is not None)
    return "month" if mention.is_season else next(stated, None)


def hours_between(first: Moment, second: Moment) -> float | None:
    """The hours from `first` to `second`, or None if one holds the other or they share no frame."""
    if first.frame is not second.frame:
        return None
    coarser = min(first.grain, second.grain)
    if first.grain == second.grain <= Grain.MONTH:  # Counted, since a month is a month even in February.
        earlier, later = Civil.at(first.start), Civil.at(second.start)
        return (12 * (later.year - earlier.year) + later.month - earlier.month) * HOURS_IN["month"] or None
    if coarser == Grain.DAY:
        return 24.0 * (second.start // DAY - first.start // DAY) or None
    zones = 0 if first.zone is None or second.zone is None else first.zone - second.zone
    hours = (_middle(second) - _middle(first) + zones) / HOUR
    return hours if abs(hours) >= coarser.hours else None


def shift_in_hours(mention: TimePhrase, previous: Moment | None) -> float:
    """How far a relative mention moves. "The next morning" is counted from noon unless the hour before is known."""
    assert mention.shift is not None
    if mention.hour is None or mention.hour_is_ambiguous:
        return mention.shift
    if previous is None or "meridiem" not in previous.known:
        return mention.shift + mention.hour - _NOON
    return mention.shift + mention.hour - previous.start % DAY / HOUR


def _middle(moment: Moment) -> float:
    return moment.start + (moment.grain.hours * HOUR / 2 if moment.grain <= Grain.DAY else 0)


def _afresh(mention: TimePhrase) -> Moment:
    return _at(mention, Moment.stand_in(object()))


def _at(mention: TimePhrase, base: Moment) -> Moment:
    """The mention's own fields, with coarser ones from `base`."""
    stated = {name for name in ("year", "month", "day", "weekday") if getattr(mention, name) is not None}
    civil, known = Civil.at(base.start)._replace(clock=0), base.known
    if stated & {"year", "month"} or mention.is_season:
        civil = Civil(civil.year, 1 if mention.month is None else mention.month)
    start = (civil if mention.day is None else civil._replace(day=mention.day)).seconds
    if mention.day is None and mention.weekday is not None:
        start += (mention.weekday - weekday_at(start)) * DAY
    if mention.day is not None and "year" not in stated | known:
        stated.discard("weekday")  # The stand-in year has other weekdays.
        known -= {"weekday"}
    known = (known | stated) - {"meridiem"}
    if mention.hour is not None:
        return _at_hour(mention, mention.hour, Moment(start, Grain.DAY, known, base.frame))
    grain = (
        Grain.DAY if stated & {"day", "weekday"} else Grain.MONTH if "month" in stated else mention.grain or Grain.YEAR
    )
    known -= set() if grain == Grain.DAY else {"day", "weekday"}
    return _narrowed(Moment(floor(start, grain), grain, known, base.frame), mention.share)


def _at_hour(mention: TimePhrase, hour: float, day: Moment) -> Moment:
    known = day.known | (set() if mention.hour_is_ambiguous else {"meridiem"})
    moment = Moment(day.start + round(hour * HOUR), Grain.MINUTE, known, day.frame, None, mention.zone)
    if mention.hour_is_rough:
        first, last = (day.start + bound * HOUR for bound in _ROUGH_BOUNDS[round(hour)])
        return dataclasses.replace(moment, grain=Grain.PART_OF_DAY, within=(first, last))
    return dataclasses.replace(moment, grain=Grain.SECOND) if mention.has_seconds else moment


def _narrowed(moment: Moment, share: tuple[float, float] | None) -> Moment:
    if share is None or moment.grain >= Grain.DAY:
        return moment
    length = step(moment.start, moment.grain, 1) - moment.start
    finer = Grain(max(moment.grain + 1, Grain.YEAR))
    first, last = (floor(moment.start + round(part * length) + DAY * (0 < part < 1), finer) for part in share)
    return dataclasses.replace(moment, within=(first, last))


def _moved(moment: Moment, cycle: str, count: int) -> Moment:
    seconds = _STEPS[cycle](moment.start, count) - moment.start
    within = moment.within and (moment.within[0] + seconds, moment.within[1] + seconds)
    return dataclasses.replace(moment, start=moment.start + seconds, within=within)


def _inherited(mention: TimePhrase, previous: Moment | None, looks_back: bool, may_step_back: bool) -> Moment | None:
    if (cycle := cycle_of(mention)) is None:
        return None
    if previous is None or not _can_inherit(cycle, previous):
        return None if mention.is_season else _afresh(mention)
    if mention.years_on is not None:
        year = step(floor(previous.start, Grain.YEAR), Grain.YEAR, mention.years_on)
        return _at(mention, dataclasses.replace(previous, start=year))
    moment = _at(mention, previous)
    if mention.direction is not None:
        return _on_that_side(moment, previous, cycle, mention.direction)
    if cycle == "hour" and previous.grain > Grain.DAY and "meridiem" not in moment.known & previous.known:
        cycle = "half_day"  # Start from the same half of the day as before.
        moment = _moved(moment, cycle, previous.start % DAY // (DAY // 2) - moment.start % DAY // (DAY // 2))
        moment = dataclasses.replace(moment, known=moment.known - {"meridiem"})
    direction = -1 if looks_back else 1
    if (hours_between(previous, moment) or 0) * direction >= 0:
        return moment
    rolled = _moved(moment, cycle, direction)
    if abs(hours_between(previous, rolled) or 0) <= (_MAX_NEAR_HOURS if may_step_back else _MAX_ROLLOVER_HOURS)[cycle]:
        return rolled
    return moment if may_step_back else _afresh(mention)


def _on_that_side(moment: Moment, previous: Moment, cycle: str, direction: int) -> Moment:
    """ "Last Tuesday", said on a Tuesday, is a week ago."""
    first, last = moment.coarsened(Grain.DAY).bounds()
    is_there = not direction or (last < previous.start if direction < 0 else first > previous.start)
    return moment if is_there else _moved(moment, cycle, direction)


def _can_inherit(cycle: str, previous: Moment) -> bool:
    if cycle == "month":
        return previous.grain >= Grain.YEAR and bool(previous.known & {"year", "month"})
    if cycle == "day":
        return previous.grain >= Grain.MONTH and bool(previous.known & {"month", "day"})
    if cycle == "weekday":
        return "weekday" in previous.known or {"year", "day"} <= previous.known
    return previous.grain >= Grain.DAY


def _shifted(mention: TimePhrase, shift: float, previous: Moment | None) -> Moment | None:
    grain = Grain.DAY if mention.grain is None else mention.grain
    if previous is not None and mention.hour is None and grain > previous.grain and abs(shift) < previous.grain.hours:
        # Still within the same year or day, as far as can be told, so later mentions may go on inheriting.
        return previous
    if previous is None or (mention.hour is not None and previous.grain < Grain.DAY):
        return None if mention.hour is None else _afresh(mention)
    if grain > Grain.DAY and previous.grain >= Grain.MINUTE:
        start = floor(previous.start + round(shift * HOUR), previous.grain)
        return dataclasses.replace(previous, start=start)
    if grain > Grain.DAY and previous.grain == Grain.PART_OF_DAY:
        return Moment(previous.start + round(shift * HOUR), previous.grain, previous.known, previous.frame)
    grain = min(grain, previous.grain, Grain.DAY)
    if grain <= Grain.YEAR and "year" not in previous.known:
        return None
    moment = previous.coarsened(grain)
    start = step(moment.start, grain, round(shift / grain.hours))
    moment = Moment(start, grain, moment.known, moment.frame)
    if mention.is_week and mention.weekday is None:
        first = start + (round(7 * (mention.share or (0, 1))[0]) - weekday_at(start)) * DAY
        last = start + (6 - weekday_at(start)) * DAY
        holding = (each for each in (Grain.MONTH, Grain.YEAR) if floor(first, each) == floor(last, each))
        whole = dataclasses.replace(moment, start=last).coarsened(next(holding, Grain.DECADE))
        return dataclasses.replace(whole, within=(first, last + DAY))
    states_more = mention.hour is not None or mention.day is not None or (mention.is_week and grain == Grain.DAY)
    if not states_more:
        return _narrowed(moment, mention.share)
    return _at(mention if mention.is_week else dataclasses.replace(mention, weekday=None), moment)
