"""The days on which holidays fall. Where countries differ, the day is that of the United States."""

import calendar
import datetime

from dateutil.easter import easter

_FIXED = {
    "new year's day": (1, 1),
    "australia day": (1, 26),
    "groundhog day": (2, 2),
    "valentine's day": (2, 14),
    "st valentine's day": (2, 14),
    "st patrick's day": (3, 17),
    "april fool's day": (4, 1),
    "anzac day": (4, 25),
    "may day": (5, 1),
    "juneteenth": (6, 19),
    "canada day": (7, 1),
    "independence day": (7, 4),
    "bastille day": (7, 14),
    "halloween": (10, 31),
    "all saints' day": (11, 1),
    "guy fawkes night": (11, 5),
    "bonfire night": (11, 5),
    "armistice day": (11, 11),
    "remembrance day": (11, 11),
    "veterans day": (11, 11),
    "christmas eve": (12, 24),
    "christmas day": (12, 25),
    "christmas": (12, 25),
    "boxing day": (12, 26),
    "new year's eve": (12, 31),
}
_DAYS_FROM_EASTER = {
    "shrove tuesday": -47,
    "mardi gras": -47,
    "ash wednesday": -46,
    "palm sunday": -7,
    "maundy thursday": -3,
    "good friday": -2,
    "holy saturday": -1,
    "easter": 0,
    "easter day": 0,
    "easter sunday": 0,
    "easter monday": 1,
    "ascension day": 39,
    "pentecost": 49,
    "whit sunday": 49,
    "whit monday": 50,
}
# The month, the earliest day of it, the weekday, and the first year for which that rule holds.
_ON_A_WEEKDAY = {
    "martin luther king day": (1, 15, calendar.MONDAY, 1986),
    "presidents' day": (2, 15, calendar.MONDAY, 1971),
    "memorial day": (5, 25, calendar.MONDAY, 1971),
    "labor day": (9, 1, calendar.MONDAY, 1894),
    "columbus day": (10, 8, calendar.MONDAY, 1971),
    "canadian thanksgiving": (10, 8, calendar.MONDAY, 1957),
    "thanksgiving": (11, 22, calendar.THURSDAY, 1942),
    "thanksgiving day": (11, 22, calendar.THURSDAY, 1942),
    "black friday": (11, 23, calendar.FRIDAY, 1975),
    "cyber monday": (11, 26, calendar.MONDAY, 2005),
}
_FIRST_GREGORIAN_YEAR = 1583

HOLIDAYS = (*_FIXED, *_DAYS_FROM_EASTER, *_ON_A_WEEKDAY)


def holiday_in(name: str, year: int) -> tuple[int, int]:
    """Returns the month and day of one of `HOLIDAYS`. Raises `ValueError` for a year before its present rule."""
    if name in _FIXED:
        return _FIXED[name]
    if name in _DAYS_FROM_EASTER:
        first_year = _FIRST_GREGORIAN_YEAR
        date = easter(year) + datetime.timedelta(_DAYS_FROM_EASTER[name])
    else:
        month, earliest, weekday, first_year = _ON_A_WEEKDAY[name]
        date = datetime.date(year, month, earliest)
        date += datetime.timedelta((weekday - date.weekday()) % 7)
    if year < first_year:
        raise ValueError(f"{name} had no such rule in {year}")
    return date.month, date.day
