"""Dates as people write them, such as "7 April 2025, 09:00"."""

from symtime_jax.timeline.events import TimelineEvent
from symtime_jax.times.calendar import HOUR, MINUTE, MONTHS, Civil, Grain, Moment


def written_date(value: str) -> str:
    """Returns an ISO 8601 date in words, at its own precision.

    >>> written_date("2025-04-07T09:00"), written_date("199X"), written_date("-0043")
    ('7 April 2025, 09:00', '1990s', '44 BC')
    """
    return ", ".join(filter(None, day_and_clock(value)))


def day_and_clock(value: str) -> tuple[str, str]:
    """Returns the two parts of `written_date`. Either may be empty."""
    moment = Moment.parse(value)
    return "" if moment.frame is not None else _day(moment), _clock(moment)


def written_span(start: str, end: str) -> str:
    """Returns the time from one date to another, with a day that the two share given once."""
    if start == end:
        return written_date(start)
    if start.startswith(end):
        return f"{written_date(start)} to the end of {written_date(end)}"
    if end.startswith(start):
        return f"the start of {written_date(start)} to {written_date(end)}"
    (first_day, first_clock), (last_day, last_clock) = day_and_clock(start), day_and_clock(end)
    is_within_a_day = first_day == last_day and first_clock and last_clock
    return f"{written_date(start)} to {last_clock if is_within_a_day else written_date(end)}"


def written_when(event: TimelineEvent) -> str:
    """Returns an event's date, with its end if it has one. It is empty if the event has no date."""
    when = written_span(event.date, event.until or event.date) if event.date else ""
    if event.day_of_no_year:
        return f"{event.day_of_no_year}, {when}"
    return when[:1].upper() + when[1:]


def written_limits(event: TimelineEvent) -> str:
    """Returns the limits of an event's start, such as "1990 or later". It is empty if there are none."""
    if event.earliest and event.latest:
        return written_span(event.earliest, event.latest)
    if event.earliest:
        return f"{written_date(event.earliest)} or later"
    return f"{written_date(event.latest)} or earlier" if event.latest else ""


def _day(moment: Moment) -> str:
    year, month, day, _ = Civil.at(moment.start)
    if moment.grain < Grain.YEAR:
        years = 10**-moment.grain
        return f"{abs(year) // years * years}s" + (" BC" if year < 0 else "")
    parts = [str(day)] if moment.grain >= Grain.DAY else []
    if moment.grain >= Grain.MONTH:
        parts.append(MONTHS[month - 1])
    parts.append(str(year) if year > 0 else f"{1 - year} BC")
    return " ".join(parts)


def _clock(moment: Moment) -> str:
    if moment.grain < Grain.MINUTE:
        return ""
    seconds = Civil.at(moment.start).clock
    clock = f"{seconds // HOUR:02}:{seconds // MINUTE % 60:02}"
    if moment.grain == Grain.SECOND:
        clock += f":{seconds % MINUTE:02}"
    return clock if moment.zone is None else f"{clock} {_zone(moment.zone)}"


def _zone(seconds_east: int) -> str:
    if not seconds_east:
        return "UTC"
    hours, minutes = divmod(abs(seconds_east) // MINUTE, 60)
    return f"UTC{'+' if seconds_east > 0 else '-'}{hours}" + (f":{minutes:02}" if minutes else "")
