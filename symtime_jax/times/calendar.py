"""The calendar: stretches of time at a precision, counted in seconds, and their ISO 8601 forms.

It is Gregorian throughout, and has a year 0, which is 1 BC. `datetime` stops at the year 1.
"""

import dataclasses
import datetime
import enum
import re
from typing import NamedTuple

from symtime_jax.core.errors import InputError
from symtime_jax.times.zones import Zone, seconds_east, seconds_in_figures

MINUTE, HOUR, DAY = 60, 3600, 86_400
_CYCLE_YEARS, _CYCLE_DAYS = 400, 146_097  # After these the calendar repeats, weekdays and all.
_STAND_IN = datetime.date(2000, 1, 3)  # A Monday, in a month of 31 days, in a leap year.
_ISO = re.compile(
    r"(?:(?P<year>-?\d\d(?:\d\d|\dX|XX))(?:-(?P<month>\d\d)(?:-(?P<day>\d\d))?)?)?"
    r"(?:(?(day)[T ]|^T)(?P<hour>[01]\d|2[0-3]):(?P<minute>[0-5]\d)(?::(?P<second>[0-5]\d)(?:\.\d+)?)?"
    r"(?P<zone>Z|[+-]\d\d:\d\d)?)?"
)
MONTHS = "January February March April May June July August September October November December".split()  # noqa: SIM905
WHOLE_DATE = frozenset({"year", "month", "day"})
UNDATED = "undated"  # The frame of the clock times in a text that gives no day.


class Grain(enum.IntEnum):
    """How precisely a time is known. A greater grain is a finer one."""

    CENTURY = -2
    DECADE = -1
    YEAR = 0
    MONTH = 1
    DAY = 2
    PART_OF_DAY = 3
    MINUTE = 4
    SECOND = 5

    @property
    def hours(self) -> float:
        """The usual length of one such unit, in hours."""
        return (876_000.0, 87_600.0, 8760.0, 730.0, 24.0, 3.0, 1 / 60, 1 / 3600)[self - Grain.CENTURY]


class Civil(NamedTuple):
    """An instant as a calendar and a clock show it. Elsewhere an instant is one count of seconds."""

    year: int
    month: int = 1
    day: int = 1
    clock: int = 0  # Seconds since midnight.

    @classmethod
    def at(cls, seconds: int) -> "Civil":
        """Returns the date and clock time of an instant. This is the inverse of `seconds`."""
        days, clock = divmod(seconds, DAY)
        cycles, rest = divmod(days - 1, _CYCLE_DAYS)
        date = datetime.date.fromordinal(rest + 1)
        return cls(date.year + _CYCLE_YEARS * cycles, date.month, date.day, clock)

    @property
    def seconds(self) -> int:
        """The instant as a count of seconds. Raises `ValueError` for a day that does not exist."""
        cycles, rest = divmod(self.year - 1, _CYCLE_YEARS)
        return (datetime.date(rest + 1, self.month, self.day).toordinal() + _CYCLE_DAYS * cycles) * DAY + self.clock


def weekday_at(seconds: int) -> int:
    """Returns the weekday of an instant, from 0 for Monday to 6 for Sunday."""
    return (seconds // DAY - 1) % 7


def floor(seconds: int, grain: Grain) -> int:
    """The start of the year, the day and so on in which an instant lies."""
    if grain >= Grain.DAY:
        return seconds - seconds % {Grain.SECOND: 1, Grain.MINUTE: MINUTE}.get(grain, DAY)
    year, month, *_ = Civil.at(seconds)
    if grain == Grain.MONTH:
        return Civil(year, month).seconds
    years = 10**-grain
    if year >= 0:
        return Civil(year // years * years).seconds
    # Negative years are grouped by their figures too, so the decade of -15 runs from -19 to -10.
    last_year = -(-year // years * years)
    return Civil(last_year - years + 1).seconds


def step(seconds: int, grain: Grain, count: int) -> int:
    """Returns the instant `count` grains later. Raises `ValueError` if the month that it reaches lacks the day."""
    if grain > Grain.MONTH:
        return seconds + round(count * grain.hours * HOUR)
    civil = Civil.at(seconds)
    months_in_grain = 1 if grain == Grain.MONTH else 12 * 10**-grain
    years, month = divmod(civil.month - 1 + count * months_in_grain, 12)
    return civil._replace(year=civil.year + years, month=month + 1).seconds


@dataclasses.dataclass(frozen=True)
class Moment:
    """A stretch of time, one `grain` long.

    Attributes:
        start: Its first second, by the clock of its own zone. Fields that are not `known` hold stand-ins.
        grain: Its finest stated field.
        known: Which of year, month, day, weekday and meridiem the text has given.
        frame: Moments of one frame share their stand-ins, and so can be compared. Those with a year have frame None.
        within: Its start and end where these are not the grain's, as for "early 1990" and "Friday night".
        named_zone: The zone that the text gave it, if any.
    """

    start: int
    grain: Grain
    known: frozenset[str] = WHOLE_DATE
    frame: object = None
    within: tuple[int, int] | None = None
    named_zone: Zone | None = None

    @classmethod
    def stand_in(cls, frame: object) -> "Moment":
        """Returns a day of which nothing is known. It can be compared only with moments of the same `frame`."""
        return cls(_STAND_IN.toordinal() * DAY, Grain.DAY, frozenset(), frame)

    @classmethod
    def parse(cls, value: object, what: str = "the date") -> "Moment":
        """Reads a `datetime.date`, or an ISO 8601 form such as 2019, 2019-06-05 or T12:00.

        Raises `InputError` for anything else. `what` names the value in that error's message.
        """
        match = _ISO.fullmatch(str(value).strip().upper())
        try:
            if match and match[0]:
                return cls._of(match)
        except ValueError:
            pass
        raise InputError(f"{what} is {str(value)[:40]!r}. Write a real one as 2019, 2019-06-05 or 2019-06-05T12:00.")

    @classmethod
    def _of(cls, match: re.Match[str]) -> "Moment":
        year, month, day, hour, minute, second, zone = match.groups()
        base = cls.stand_in(UNDATED)
        if year:
            if day:
                grain = Grain.DAY
            elif month:
                grain = Grain.MONTH
            else:
                grain = Grain(-year.count("X"))  # 199X is a decade, and 19XX a century.
            start = floor(Civil(int(year.replace("X", "1")), int(month or 1), int(day or 1)).seconds, grain)
            base = cls(start, grain, frozenset(("year", "month", "day")[: max(0, grain) + 1]))
        if not hour:
            return base
        start = base.start + int(hour) * HOUR + int(minute) * MINUTE + int(second or 0)
        grain = Grain.SECOND if second else Grain.MINUTE
        east = seconds_in_figures(zone) if zone else None
        return cls(start, grain, base.known | {"meridiem"}, base.frame, named_zone=east)

    @property
    def time(self) -> datetime.datetime:
        """Its start as a `datetime` with no zone. That exists only for the years 1 to 9999."""
        return datetime.datetime.min + datetime.timedelta(seconds=self.start - DAY)

    @property
    def zone(self) -> int | None:
        """The seconds by which its zone is east of Greenwich, if known. With no month, winter time is assumed."""
        if not isinstance(self.named_zone, str):
            return self.named_zone
        year, month, day, clock = Civil.at(self.start)
        if self.is_season_unknown or not datetime.MINYEAR < year < datetime.MAXYEAR:
            year, month, day = _STAND_IN.timetuple()[:3]
        return seconds_east(self.named_zone, datetime.datetime(year, month, day) + datetime.timedelta(seconds=clock))

    @property
    def is_season_unknown(self) -> bool:
        """Whether its zone, such as ET, has a summer time, and nothing tells if that is in force."""
        return isinstance(self.named_zone, str) and "month" not in self.known

    def bounds(self, zone: int | None = None) -> tuple[int, int]:
        """Returns its first and last second, by the clock of `zone` (seconds east) if both zones are known."""
        first, after = self.within or (self.start, step(self.start, self.grain, 1))
        difference = 0 if zone is None or self.zone is None else zone - self.zone
        return first + difference, after - 1 + difference

    def coarsened(self, grain: Grain) -> "Moment":
        """Returns the day, month or other `grain` that holds this moment, or the moment itself if it is no finer."""
        if grain >= self.grain:
            return self
        known = self.known - {"meridiem"} if grain == Grain.DAY else self.known & {"year", "month"}
        return Moment(floor(self.start, grain), grain, known, self.frame)

    @property
    def value(self) -> str | None:
        """Its ISO 8601 form. If the year is unknown, that is the clock time alone, or None if there is none."""
        year, month, day, clock = Civil.at(self.start)
        time = self._iso_time(clock)
        if self.frame is not None or abs(year) > 9999:
            return time or None
        unknown_figures = max(0, -self.grain)  # A decade is 199X, and a century 19XX.
        sign = "-" if year < 0 else ""
        date = sign + f"{abs(year):04}"[: 4 - unknown_figures] + "X" * unknown_figures
        if self.grain >= Grain.MONTH:
            date += f"-{month:02}"
        if self.grain >= Grain.DAY:
            date += f"-{day:02}"
        return date + time

    @property
    def day_of_no_year(self) -> str | None:
        """Its day, such as "26 March", if that is known and the year is not. `value` then leaves it out."""
        if self.frame is None or not {"month", "day"} <= self.known:
            return None
        _, month, day, _ = Civil.at(self.start)
        return f"{day} {MONTHS[month - 1]}"

    def _iso_time(self, clock: int) -> str:
        if self.grain < Grain.MINUTE:
            return ""
        time = f"T{clock // HOUR:02}:{clock // MINUTE % 60:02}"
        if self.grain == Grain.SECOND:
            time += f":{clock % 60:02}"
        zone = self.zone
        if zone is not None and not self.is_season_unknown:
            sign = "-" if zone < 0 else "+"
            time += f"{sign}{abs(zone) // HOUR:02}:{abs(zone) // MINUTE % 60:02}"
        return time


def bound_value(second: int, is_latest: bool, frame: object = None, zone: int | None = None) -> str | None:
    """Returns the shortest ISO 8601 form of a bound, such as 1990 for one at the first second of that year.

    Args:
        second: The bound.
        is_latest: Whether the bound is the last second of the form, and not the first.
        frame: The frame of the moment that it bounds. See `Moment`.
        zone: The seconds east of Greenwich of the clock by which it is counted, if known.
    """
    edge = second + 1 if is_latest else second
    grains = (Grain.YEAR, Grain.MONTH, Grain.DAY, Grain.MINUTE, Grain.SECOND)
    grain = next(grain for grain in grains if floor(edge, grain) == edge)
    return Moment(floor(second, grain), grain, frame=frame, named_zone=zone).value


def plain_value(date: str | None) -> str:
    """Returns an ISO 8601 date without its seconds and its zone, which is how dates are compared. None gives ""."""
    return re.sub(r"(T\d\d:\d\d).*", r"\1", date or "")
