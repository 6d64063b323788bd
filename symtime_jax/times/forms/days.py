"""The forms of a day, a week, a month and a season."""

import calendar
import datetime
import re

from symtime_jax.times.calendar import MONTHS
from symtime_jax.times.forms.parts import (
    EVENT,
    LEADS_TO,
    MERIDIEM,
    ORDINAL,
    STAGE,
    SUFFIX,
    WEEKDAYS,
    Stated,
    clock_of,
    follows,
    form,
    number_of,
    precedes,
    stage_of,
    which_of,
)
from symtime_jax.times.forms.years import CLAUSE_FOLLOWS, FULL_YEAR, LEADS_TO_DATE, OF_YEAR, year_in_figures, year_of
from symtime_jax.times.holidays import HOLIDAYS, holiday_in
from symtime_jax.times.zones import ZONE_NAME

# The northern seasons, as shares of a year. They are wide, since an event must lie within them.
_SEASONS = {"spring": (0.12, 0.5), "summer": (0.37, 0.75), "autumn": (0.62, 0.96), "fall": (0.62, 0.96), "winter": None}
_HOLIDAY_BY_LETTERS = {re.sub(r"\W", "", name): name for name in HOLIDAYS}
_LONGEST_FIRST = "|".join(sorted(HOLIDAYS, key=len, reverse=True)).replace("'", "")
_HOLIDAY = re.sub(r"s\b", "'?s'?", _LONGEST_FIRST).replace("st ", r"st\.? ")  # Apostrophes come and go.
_ANY_YEAR = 2010  # A holiday with no year has this year's day, until it is resolved.

_SHORT_MONTH = r"(?:Jan|Feb|Mar|Apr|Jun|Jul|Aug|Sept?|Oct|Nov|Dec)\b"
_MONTH = rf"(?:(?:{'|'.join(MONTHS)})\b|{_SHORT_MONTH}\.?)"
# With no day or year beside it a month needs its capital, or "may" and "march" would be dates.
_NAMED_MONTH = rf"(?-i:{'|'.join(MONTHS)}|{'|'.join(MONTHS).upper()}|{_SHORT_MONTH}\.?)(?!\w)"
_DAY = rf"\d\d?{SUFFIX}?\b(?![:.,]\d\d?\b|%)"
_IS_A_PATH = r"/\w|[-_][a-z]+[-_.]\w|\.(?:pdf|html?|md|txt|log|csv)\b"
_LEADS_TO_A_CODE = r"[§¶]|\b(?:no\.|version|v|build|sections?|rule|HAR|HRS)|[a-z]/"
_WHICH = r"(?:(?P<which>last|next|this(?: past| coming)?|that|the (?:same|next|following|previous|preceding)) )?"


def _named(word: str, names: list[str]) -> int:
    """The index of the month or weekday that a word names, by its first three letters."""
    return [name[:3].lower() for name in names].index(word[:3].lower())


@form(
    r"\d{4}[-/.]\d",
    r"(\d{4})([-/.])(\d\d?)\2(\d\d?)"
    rf"(?:(?:T| (?=[\d:.,]+Z|[\d:]+[.,]\d+-))([01]\d|2[0-3]):(\d\d)(?::(\d\d)(?:[.,]\d+)?)?"
    rf"(Z| ?[+-]\d\d(?::?\d\d)?| {ZONE_NAME})?)?"
    r"\b(?!\.\d)",
)
def _year_first(match: re.Match[str]) -> Stated | None:
    """Reads 2019-06-05, and a time of day joined to it as in ISO 8601. One behind a space is mostly another form's."""
    if precedes(match, _IS_A_PATH) or follows(match, _LEADS_TO_A_CODE):
        return None
    year, _, month, day, hour, minute, second, zone = match.groups()
    date = {"year": int(year), "month": int(month), "day": int(day)}
    return date | (clock_of(int(hour), int(minute or 0), second, zone) if hour else {})


@form(
    r"\d[-/.]\d",
    r"(?<![/-])(\d\d?)(?:([-/.])(\d\d?)\2(\d{4}|(?<!\.)\d\d)|(?:/|-(?=\d\d \d\d?:\d\d))(\d\d?))\b(?![-/.]\d)",
)
def _figures(match: re.Match[str]) -> Stated | None:
    """Without a year, "3/4" is a fraction unless it stands where a date would."""
    if follows(match, _LEADS_TO_A_CODE) or precedes(match, r"\(\w\)"):
        return None
    first, second = int(match[1]), int(match[3] or match[5])
    stands_as_date = follows(match, r"\b(?:on|until|since|\w+day,?)") and not precedes(match, r" (?:of|days)\b")
    stands_as_date = stands_as_date or precedes(match, r" \d\d?:\d\d")
    fields = _day_and_month(first, second, match[2]) if match[4] or stands_as_date else None
    return fields | year_in_figures(match[4]) if fields and match[4] else fields


@form(
    r"^\W?\d\d[-/.]\d\d",
    r"(?:^|(?<=^[\[(]))(\d\d)([-/.])(\d\d)(?:(?<=\.\d\d)\.|(?<!\.\d\d))"
    r"(?:T([01]\d|2[0-3]):([0-5]\d)(?::([0-5]\d)(?:\.\d+)?)?(Z|[+-]\d\d:\d\d)?|(?=,? (?:at |[-–@] )?\d\d?:\d\d))",
)
def _stamp_of_no_year(match: re.Match[str]) -> Stated | None:
    """Reads the day of "03-26 at 02:50" or "26.03. 02:50" where it opens a line. Elsewhere it may be a score."""
    fields = _day_and_month(int(match[1]), int(match[3]), match[2])
    return fields | clock_of(int(match[4]), int(match[5]), match[6], match[7]) if fields and match[4] else fields


def _day_and_month(first: int, second: int, mark: str | None) -> Stated | None:
    """The fields of a date in figures, which have `mark` between them. None if they are no day and month."""
    if not (0 < min(first, second) <= 12 and max(first, second) <= 31):
        return None
    day_first = first > 12 or (second <= 12 and mark == ".")  # Nobody puts the month first between dots.
    month, day = (second, first) if day_first else (first, second)
    fields: Stated = {"month": month, "day": day}
    if day != month:
        may_swap = max(first, second) <= 12 and not day_first
        fields.update({"may_swap": True} if may_swap else {"day_first": day_first})
    return fields


@form(r"\d[-/]\d", rf"(?<![/-])(?:(0?[1-9]|1[0-2])/({FULL_YEAR})|({FULL_YEAR})-(0[1-9]|1[0-2])\b)(?![-/]\d)")
def _month_in_figures(match: re.Match[str]) -> Stated | None:
    year, month = int(match[2] or match[3]), int(match[1] or match[4])
    return None if match[4] and month == year % 100 + 1 else {"year": year, "month": month}  # "2003-04" is a season.


@form(
    r"\d[-/]?[a-z]{3,9}[-/]?\d",
    rf"(\d\d?)[-/]?({_MONTH}|(?:{'|'.join(month[:3] for month in MONTHS)})(?=\d))[-/]?(\d{{4}}|\d\d)\b"
    r"(?::(\d\d):(\d\d):(\d\d)( [+-]\d{4})?)?",
)
def _joined_date(match: re.Match[str]) -> Stated:
    date = {"day": int(match[1]), "month": _named(match[2], MONTHS) + 1, **year_in_figures(match[3])}
    return date | (clock_of(int(match[4]), int(match[5]), match[6], match[7]) if match[4] else {})


@form(r"\d{8}t\d", r"((?:19|20)\d\d)([01]\d)([0-3]\d)T([01]\d|2[0-3])([0-5]\d)([0-5]\d)?(Z|[+-]\d{4})?\b")
def _compact_stamp(match: re.Match[str]) -> Stated:
    year, month, day, hour, minute = map(int, match.groups()[:5])
    return {"year": year, "month": month, "day": day} | clock_of(hour, minute, match[6], match[7])


_MONTH_CUE = "|".join(month[:3].lower() for month in MONTHS)
_LAST_DAY = rf"(?:(?: ?[-–] ?|/| to | and )(?P<last>{_DAY}))?"


@form(
    _MONTH_CUE,
    rf"(?:the |this )?(?P<day>{_DAY}|{ORDINAL}(?=(?: day)? of)){_LAST_DAY}"
    rf" (?:(?:day )?of )?(?P<month>{_MONTH}){OF_YEAR}",
)
@form(
    _MONTH_CUE,
    rf"(?P<month>{_MONTH}) (?:the )?(?P<day>{_DAY}|{ORDINAL}(?=[,.;]|$| {FULL_YEAR}))"
    rf"(?! ?{MERIDIEM}){_LAST_DAY}(?! {_NAMED_MONTH}){OF_YEAR}",
)
def _date(match: re.Match[str]) -> Stated | None:
    if match["month"] in ("may", "march", "mar", "august") and not match["year"]:
        return None
    last_day = match["last"] and number_of(match["last"])
    date = {"month": _named(match["month"], MONTHS) + 1, "day": number_of(match["day"]), **year_of(match["year"])}
    return date | ({"last_day": last_day} if last_day else {})


# A scanner takes 0 for O, and 1 for l or I.
_MISREAD_YEAR = r"(?-i:(?=\w{0,3}[OolIS])(?=\w{0,3}\d)[12lI][\dOolIS]{3})\b"
_MISREAD_MONTH = r"(?-i:Ju1y|Apri1|0ct(?:ober)?|[O0]ct0ber|N0v(?:ember)?)\b"
_MISREAD_FIGURES = r"(?-i:(?=[\d/-]*[Ol])(?:[\dOl]{4}-[\dOl]{2}-[\dOl]{2}|[\dOl]{1,2}/[\dOl]{1,2}/[\dOl]{4}))\b"
_MISREAD_DAY = r"(?-i:[123][OolI]|[OlI]\d)\b"


@form(
    r"\d[olisycv]|[oli]\d|ju1",
    rf"(?:(?:{_DAY}|{_MISREAD_DAY}) )?{_MONTH}(?: (?:{_DAY}|{_MISREAD_DAY}))?,? {_MISREAD_YEAR}"
    rf"|(?:{_MISREAD_DAY} {_NAMED_MONTH}|{_NAMED_MONTH} {_MISREAD_DAY}){OF_YEAR}"
    rf"|(?:{_DAY} )?{_MISREAD_MONTH}(?: {_DAY})?{OF_YEAR.replace('?P<year>', '?:')}|{_MISREAD_FIGURES}"
    rf"|(?<=in ){_MISREAD_YEAR}(?<![sS])",
)
def _misread_date(match: re.Match[str]) -> Stated:
    return {"is_misread": True}


_HOLIDAY_CUE = "|".join(sorted({max(re.findall(r"\w+", name), key=len)[:5] for name in HOLIDAYS} - {"may"}))
_ENDS_A_NAME = r"$|\W\W|\W$| (?:[a-z]{1,3}|they|when|that|with|morning|afternoon|evening|night|\w+ed)\b"


@form(f"{_HOLIDAY_CUE}|may day", rf"{_WHICH}(?P<name>{_HOLIDAY})(?![\w']){OF_YEAR}")
def _holiday(match: re.Match[str]) -> Stated | None:
    """A holiday's name may also be part of another, as in "the Good Friday Agreement" and "a Christmas tree"."""
    name = _HOLIDAY_BY_LETTERS[re.sub(r"\W", "", match["name"].lower())]
    fields = which_of(match) | year_of(match["year"])
    is_anothers = name == "independence day" and not follows(match, rf"{LEADS_TO_DATE}|\bon|^")
    stands_as_day = follows(match, r"\b(?:on|by|until|before|after|since)|^") or name.endswith(("day", "eve"))
    is_plain = stands_as_day and precedes(match, _ENDS_A_NAME) and match["name"][0].isupper()
    if is_anothers or not (fields or is_plain):
        return None
    try:
        month, day = holiday_in(name, fields.get("year", _ANY_YEAR))
    except ValueError:
        return None
    return fields | {"month": month, "day": day, "holiday": name}


@form(
    r"\d-?w\d|week \d|cw ?\d",
    rf"(?P<iso_year>\d{{4}})-?W(?P<iso_week>\d\d)(?:-(?P<weekday>[1-7]))?\b"
    rf"|(?:(?:ISO |calendar )?week |CW ?)(?P<week>\d\d?)(?: of |, |/| )(?P<year>{FULL_YEAR})",
)
def _numbered_week(match: re.Match[str]) -> Stated | None:
    year, week = int(match["iso_year"] or match["year"]), int(match["iso_week"] or match["week"])
    try:
        date = datetime.date.fromisocalendar(year, week, int(match["weekday"] or 1))
    except ValueError:
        return None
    return {"year": date.year, "month": date.month, "day": date.day, "is_week": not match["weekday"]}


@form(_MONTH_CUE, rf"{STAGE}{_WHICH}(?P<month>{_NAMED_MONTH}|{_MONTH}(?=,? {FULL_YEAR})){OF_YEAR}")
def _month(match: re.Match[str]) -> Stated | None:
    """A month alone may be a name, as April is, or a part of one, as in the October Revolution."""
    fields = stage_of(match) | which_of(match) | year_of(match["year"])
    if not fields:
        may_be_a_name = match["month"] in ("April", "May", "June", "August", "March", "Jan")
        is_in_doubt = may_be_a_name or not match["month"].istitle() or precedes(match, r" [A-Z]")
        if is_in_doubt and not _stands_as_month(match):
            return None
    return fields | {"month": _named(match["month"], MONTHS) + 1}


def _stands_as_month(match: re.Match[str]) -> bool:
    """Whether a month's name follows a preposition, opens a range of months, or is the label of its line."""
    if follows(match, r"\bin") or (follows(match, LEADS_TO_DATE) and not precedes(match, "'s")):
        return True
    opens_range = precedes(match, rf"[-–/]{_NAMED_MONTH}")
    return opens_range or (match.start() == 0 and precedes(match, ":| [-–—] |$"))


@form("|".join(_SEASONS), rf"(?:the )?(?:early |late )?{_WHICH}(?P<season>{'|'.join(_SEASONS)})\b{OF_YEAR}")
def _season(match: re.Match[str]) -> Stated | None:
    fields = which_of(match) | year_of(match["year"])
    if not fields and not precedes(match, r" of (?:that|the \w+|last) year"):
        return None
    return fields | {"share": _SEASONS[match["season"].lower()], "is_season": True}


@form(
    r"(?:first|second|third|fourth|last) \w*day",
    rf"the (first|second|third|fourth|last) (\w*day) (?:of|in) ({_MONTH}),? ({FULL_YEAR})",
)
def _counted_day(match: re.Match[str]) -> Stated | None:
    year, month, name = int(match[4]), _named(match[3], MONTHS) + 1, match[2].title()
    days = range(1, calendar.monthrange(year, month)[1] + 1)
    fitting = [day for day in days if name in ("Day", WEEKDAYS[calendar.weekday(year, month, day)])]
    place = -1 if match[1].lower() == "last" else number_of(match[1]) - 1
    return {"year": year, "month": month, "day": fitting[place]} if fitting else None


@form(r"the \d", rf"the (\d\d?{SUFFIX})\b(?:{CLAUSE_FOLLOWS}(?! (?-i:[A-Z]\w+(?! [a-z])))|(?= of \w+ month))")
def _lone_day(match: re.Match[str]) -> Stated | None:
    """Reads "the 25th" as a day, unless a noun follows as in "the 25th anniversary"."""
    return {"day": number_of(match[1])} if follows(match, r"\b(?:on|of|by|until|from|to|since|\w+day,?)") else None


@form(
    r"(?:mon|tues|wednes|thurs|fri|satur|sun)day|\b(?:mon|tues?|wed|thu|thurs|fri|sat|sun)\b",
    rf"(?:the (?=\w+day (?:after|following|before)\b))?{_WHICH}(?P<name>(?:{'|'.join(WEEKDAYS)})\b"
    rf"|(?-i:Mon|Tues?|Wed|Thu(?:rs)?|Fri|Sat|Sun)\b\.?(?=,? (?:\d|{_MONTH})))"
    rf"(?:(?<=day) (?P<side>after|following|before){LEADS_TO})?",
)
def _weekday(match: re.Match[str]) -> Stated:
    fields = which_of(match) | {"weekday": _named(match["name"], WEEKDAYS)}
    if match["side"] and match[0].lower().startswith("the"):
        return fields | {"origin": EVENT, "direction": -1 if match["side"].lower() == "before" else 1}
    return fields | {"words_end": match.end("name")}
