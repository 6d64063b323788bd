"""Placing a phrase in time. What it leaves out comes from another moment, and never from the machine's clock."""

import dataclasses
from collections.abc import Callable

from symtime_jax.times.amounts import HOURS_IN
from symtime_jax.times.calendar import DAY, HOUR, Civil, Grain, Moment, floor, step, weekday_at
from symtime_jax.times.filling import afresh, filled_in
from symtime_jax.times.phrases import TimePhrase
from symtime_jax.times.shifting import run_of_days, shifted, week_of
from symtime_jax.times.tense import UNKNOWN

_NOON = 12
_HALF_DAY = DAY // 2
_SLIGHT_SHARE = 0.1  # A step of less than this share of a month or a year is taken to stay within it.
# "In March", told after a November, means the next March. These are the longest such steps forward for each cycle.
# Beyond them, the text more likely stepped back.
_MAX_ROLLOVER_HOURS = {"month": 7 * HOURS_IN["month"], "day": 15 * 24, "weekday": 6 * 24, "hour": 16, "half_day": 8}
# The same for a text that is known to step back often, where the nearer of the two is taken.
_MAX_NEAR_HOURS = _MAX_ROLLOVER_HOURS | {"weekday": 4 * 24, "hour": 9}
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
            return shifted(mention, mention.shift, previous)
        if mention.year is not None:
            moment = filled_in(mention, Moment(Civil(mention.year).seconds, Grain.YEAR, frozenset()))
            return week_of(moment, None) if mention.is_week else moment
        inherited = _inherited(mention, previous, looks_back, may_step_back)
        return (
            filled_in(mention, inherited) if inherited and mention.holiday else inherited
        )  # Its day moves with the year.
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
    around = run_of_days(dataclasses.replace(origin, grain=Grain.DAY), first, last + 1)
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
            occurrences.append(filled_in(phrase, dataclasses.replace(today, start=_STEPS[cycle](base, turns))))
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
        return None if phrase.is_season else afresh(phrase)
    if phrase.years_on is not None:
        year = step(floor(previous.start, Grain.YEAR), Grain.YEAR, phrase.years_on)
        return filled_in(phrase, dataclasses.replace(previous, start=year))
    moment = filled_in(phrase, previous)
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
    return moment if may_step_back else afresh(phrase)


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


def roughly(hours: float) -> Grain:
    """Returns the precision that is left of a date after a vague step of so many hours, such as "a few weeks"."""
    for grain in (Grain.DAY, Grain.MONTH):
        if 2 * abs(hours) < grain.hours:
            return grain
    return Grain.YEAR
