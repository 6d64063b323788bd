"""The forms of a day, a month, a season, a year and longer times."""

import calendar
import re

from symtime_jax.times.calendar import Grain
from symtime_jax.times.forms.parts import (
    EVENT,
    LEADS_TO,
    MERIDIEM,
    MONTHS,
    ORDINALS,
    STAGE,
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
from symtime_jax.times.zones import ZONE_NAME

# The northern seasons, as shares of a year. They are wide, since an event must lie within them.
_SEASONS = {"spring": (0.12, 0.5), "summer": (0.37, 0.75), "autumn": (0.62, 0.96), "fall": (0.62, 0.96), "winter": None}
_HOLIDAYS = {"christmas eve": (12, 24), "christmas day": (12, 25), "new year's eve": (12, 31), "new year's day": (1, 1)}

_SHORT_MONTH = r"(?:Jan|Feb|Mar|Apr|Jun|Jul|Aug|Sept?|Oct|Nov|Dec)\b"
_MONTH = rf"(?:(?:{'|'.join(MONTHS)})\b|{_SHORT_MONTH}\.?)"
# With no day or year beside it a month needs its capital, or "may" and "march" would be dates.
_NAMED_MONTH = rf"(?-i:{'|'.join(MONTHS)}|{'|'.join(MONTHS).upper()}|{_SHORT_MONTH}\.?)(?!\w)"
_ORDINAL = rf"(?:\d\d?(?:st|nd|rd|th)|{'|'.join(sorted(ORDINALS, key=len, reverse=True))})\b"
_DAY = r"\d\d?(?:st|nd|rd|th)?\b(?![:.,]\d\d?\b|%)"
_BC, _AD = r"(?-i:B\.?C(?:\.?E)?\b)", r"(?-i:A\.?D\b|C\.?E\b)"
_FULL_YEAR = r"(?:1\d|20)\d\d\b(?![,.]\d)"
_CLAUSE_FOLLOWS = r"(?=[,.;:)]|$| (?:he|she|they|we|I|it|the|a|an|and|at|his|her|their|when|to|with|by)\b| (?-i:[A-Z]))"
_OPENS_BC = rf"\d{{2,3}}(?=(?: to | and |[-–])\d+ ?{_BC})"
# "On 2 July, 114 delegates met" has no year.
_YEAR = (
    rf"(?:\d{{1,4}} ?(?:{_BC}|{_AD})|{_AD}\.? ?\d{{1,4}}\b|{_FULL_YEAR}|\d{{3}}(?![,.]\d){_CLAUSE_FOLLOWS}|{_OPENS_BC})"
)
_OF_YEAR = rf"(?:(?:, ?| of (?!\d{{3}} (?![AB]))| )(?P<year>{_YEAR}))?"
_WHICH = r"(?:(?P<which>last|next|this(?: past| coming)?|that|the (?:same|next|following|previous|preceding)) )?"


def _named(word: str, names: list[str]) -> int:
    """The index of the month or weekday that a word names, by its first three letters."""
    return [name[:3].lower() for name in names].index(word[:3].lower())


def _year(text: str | None) -> Stated:
    if not text:
        return {}
    number = number_of(text)
    return {"year": 1 - number if "B" in text else number, "lacks_era": text.isdigit() and number < 1000}


def _figures_year(text: str) -> Stated:
    return {"year": int(text), "lacks_century": len(text) == 2}


@form(
    r"\d{4}[-/.]\d",
    r"(\d{4})([-/.])(\d\d?)\2(\d\d?)"
    rf"(?:(?:T| (?=[\d:.,]+Z|[\d:]+[.,]\d+-))([01]\d|2[0-3]):(\d\d)(?::(\d\d)(?:[.,]\d+)?)?"
    rf"(Z| ?[+-]\d\d(?::?\d\d)?| {ZONE_NAME})?)?"
    r"\b(?!\.\d)",
)
def _year_first(match: re.Match[str]) -> Stated:
    """Reads 2019-06-05, and a time of day joined to it as in ISO 8601. One behind a space is mostly another form's."""
    year, _, month, day, hour, minute, second, zone = match.groups()
    date = {"year": int(year), "month": int(month), "day": int(day)}
    return date | (clock_of(int(hour), int(minute or 0), second, zone) if hour else {})


@form(r"\d[-/.]\d", r"(?<![/-])(\d\d?)(?:([-/.])(\d\d?)\2(\d{4}|(?<!\.)\d\d)|/(\d\d?))\b(?![-/.]\d)")
def _figures(match: re.Match[str]) -> Stated | None:
    """Without a year, "3/4" is a fraction unless it stands where a date would."""
    first, second = int(match[1]), int(match[3] or match[5])
    stands_as_date = follows(match, r"\b(?:on|until|since|\w+day,?)") and not precedes(match, r" (?:of|days)\b")
    if not (0 < min(first, second) <= 12 and max(first, second) <= 31 and (match[4] or stands_as_date)):
        return None
    day_first = first > 12 or (second <= 12 and match[2] == ".")  # Nobody puts the month first between dots.
    month, day = (second, first) if day_first else (first, second)
    fields: Stated = {"month": month, "day": day}
    if day != month:
        may_swap = max(first, second) <= 12 and not day_first
        fields.update({"may_swap": True} if may_swap else {"day_first": day_first})
    if match[4]:
        fields.update(_figures_year(match[4]))
    return fields


@form(r"\d[-/]\d", rf"(?<![/-])(?:(0?[1-9]|1[0-2])/({_FULL_YEAR})|({_FULL_YEAR})-(0[1-9]|1[0-2])\b)(?![-/]\d)")
def _month_in_figures(match: re.Match[str]) -> Stated | None:
    year, month = int(match[2] or match[3]), int(match[1] or match[4])
    return None if match[4] and month == year % 100 + 1 else {"year": year, "month": month}  # "2003-04" is a season.


@form(
    r"\d[-/]?[a-z]{3,9}[-/]?\d",
    rf"(\d\d?)[-/]?({_MONTH}|(?:{'|'.join(month[:3] for month in MONTHS)})(?=\d))[-/]?(\d{{4}}|\d\d)\b"
    r"(?::(\d\d):(\d\d):(\d\d)( [+-]\d{4})?)?",
)
def _joined_date(match: re.Match[str]) -> Stated:
    date = {"day": int(match[1]), "month": _named(match[2], MONTHS) + 1, **_figures_year(match[3])}
    return date | (clock_of(int(match[4]), int(match[5]), match[6], match[7]) if match[4] else {})


_MONTH_CUE = "|".join(month[:3].lower() for month in MONTHS)
_LAST_DAY = rf"(?:(?: ?[-–] ?|/| to | and )(?P<last>{_DAY}))?"


@form(
    _MONTH_CUE,
    rf"(?:the |this )?(?P<day>{_DAY}|{_ORDINAL}(?= of)){_LAST_DAY} (?:(?:day )?of )?(?P<month>{_MONTH}){_OF_YEAR}",
)
@form(
    _MONTH_CUE,
    rf"(?P<month>{_MONTH}) (?:the )?(?P<day>{_DAY})(?! ?{MERIDIEM}){_LAST_DAY}(?! {_NAMED_MONTH}){_OF_YEAR}",
)
def _date(match: re.Match[str]) -> Stated | None:
    if match["month"] in ("may", "march", "mar", "august") and not match["year"]:
        return None
    last_day = match["last"] and number_of(match["last"])
    date = {"month": _named(match["month"], MONTHS) + 1, "day": number_of(match["day"]), **_year(match["year"])}
    return date | ({"last_day": last_day} if last_day else {})


@form("christmas|new year", rf"({'|'.join(_HOLIDAYS)}){_OF_YEAR}")
def _holiday(match: re.Match[str]) -> Stated:
    return dict(zip(("month", "day"), _HOLIDAYS[match[1].lower()], strict=True)) | _year(match["year"])


_LEADS_TO_DATE = r"\b(?:in|of|from|to|until|till|since|by|for|through|during|between|and|or|before|after|around)"


@form(_MONTH_CUE, rf"{STAGE}{_WHICH}(?P<month>{_NAMED_MONTH}|{_MONTH}(?=,? {_FULL_YEAR})){_OF_YEAR}")
def _month(match: re.Match[str]) -> Stated | None:
    """A month alone may be a name, as April is, or a part of one, as in the October Revolution."""
    fields = stage_of(match) | which_of(match) | _year(match["year"])
    if not fields:
        may_be_a_name = match["month"] in ("April", "May", "June", "August", "March", "Jan")
        is_in_doubt = may_be_a_name or not match["month"].istitle() or precedes(match, r" [A-Z]")
        if is_in_doubt and not _stands_as_month(match):
            return None
    return fields | {"month": _named(match["month"], MONTHS) + 1}


def _stands_as_month(match: re.Match[str]) -> bool:
    """Whether a month's name follows a preposition, opens a range of months, or is the label of its line."""
    if follows(match, r"\bin") or (follows(match, _LEADS_TO_DATE) and not precedes(match, "'s")):
        return True
    opens_range = precedes(match, rf"[-–/]{_NAMED_MONTH}")
    return opens_range or (match.start() == 0 and precedes(match, ":| [-–—] |$"))


@form("|".join(_SEASONS), rf"(?:the )?(?:early |late )?{_WHICH}(?P<season>{'|'.join(_SEASONS)})\b{_OF_YEAR}")
def _season(match: re.Match[str]) -> Stated | None:
    fields = which_of(match) | _year(match["year"])
    if not fields and not precedes(match, r" of (?:that|the \w+|last) year"):
        return None
    return fields | {"share": _SEASONS[match["season"].lower()], "is_season": True}


@form(r"\d{3}|bc|\bad\b|\bce\b|b\.c|a\.d", rf"{STAGE}(?:the year )?(?<!/)(?P<year>{_YEAR})(?![/%°])")
def _lone_year(match: re.Match[str]) -> Stated | None:
    is_bare_number = match["year"].isdigit() and match[0] == match["year"]
    if is_bare_number and not _stands_as_year(match):
        return None
    return stage_of(match) | _year(match["year"])


def _stands_as_year(match: re.Match[str]) -> bool:
    """A bare number is a year only where one is expected, and not if it labels or counts something."""
    is_label = follows(match, r"\b(?:no\.|number|room|flight|port|suite|box|ticket|order|error|version|at)|[a-z]-")
    counts = precedes(
        match, r"[ -](?:(?![hw]as\b|this|his|its|thus)[a-z]+[^s\W]s|people|men|women|children|feet|kg|km|m|mg|ml|rpm)\b"
    )
    if is_label or (counts and not follows(match, r"\b(?:in|the|since)")):
        return False
    if precedes(match, rf"(?: to | and |[-–])\d+ ?{_BC}"):  # The 264 of "264 to 241 BC".
        return True
    if len(match[0]) < 4:
        return follows(match, r"\b(?:in|since|until|by)")
    if follows(match, rf"{_LEADS_TO_DATE}|\b(?:the|c\.|circa|about)"):
        return True
    # Punctuation or a determiner sets it off: "(1990)", "her 1990 novel".
    return precedes(match, r"[,.;:)–-]|$| [-–—|A-Z]") or follows(match, r"[(–]|\d-|^|\b(?:a|his|her|its)")


@form(r"\d{4}[-–]\d", r"(?<=(?:1\d|20)\d\d[-–])\d\d\b(?![-/:.]\d)")
def _short_year(match: re.Match[str]) -> Stated | None:
    """Reads the 60 of 1957–60 as 1960."""
    first = int(match.string[match.start() - 5 : match.start() - 1])
    return {"year": first // 100 * 100 + int(match[0])} if int(match[0]) > first % 100 else None


@form(r"q[1-4]|quarter", rf"(?:Q([1-4])|the (first|second|third|fourth|last) quarter)(?: of)? ({_FULL_YEAR})")
def _quarter(match: re.Match[str]) -> Stated:
    number = 4 if (match[2] or "").lower() == "last" else number_of(match[1] or match[2])
    return {"year": int(match[3]), "share": ((number - 1) / 4 + 0.01 * (number > 1), min(number / 4 + 0.01, 1))}


@form(
    r"(?:first|second|third|fourth|last) \w*day",
    rf"the (first|second|third|fourth|last) (\w*day) (?:of|in) ({_MONTH}),? ({_FULL_YEAR})",
)
def _counted_day(match: re.Match[str]) -> Stated | None:
    year, month, name = int(match[4]), _named(match[3], MONTHS) + 1, match[2].title()
    days = range(1, calendar.monthrange(year, month)[1] + 1)
    fitting = [day for day in days if name in ("Day", WEEKDAYS[calendar.weekday(year, month, day)])]
    place = -1 if match[1].lower() == "last" else number_of(match[1]) - 1
    return {"year": year, "month": month, "day": fitting[place]} if fitting else None


@form(r"'\d\d", r"'(\d\d)\b(?!')")
def _clipped_year(match: re.Match[str]) -> Stated | None:
    return _figures_year(match[1]) if follows(match, _LEADS_TO_DATE) else None


@form(r"0'?s", rf"{STAGE}(?:the )?(?:(?P<year>\d{{2,3}}0)|'(?P<short>\d0))'?s\b(?P<bc> {_BC})?")
def _decade(match: re.Match[str]) -> Stated:
    year = int(match["year"] or "19" + match["short"]) + 5
    return stage_of(match) | {"year": -year if match["bc"] else year, "grain": Grain.DECADE}


@form("century", rf"{STAGE}(?:the )?(?P<number>{_ORDINAL})[- ]century\b(?: (?:(?P<bc>{_BC})|{_AD}))?")
def _century(match: re.Match[str]) -> Stated:
    year = 100 * number_of(match["number"]) - 50
    return stage_of(match) | {"year": -year if match["bc"] else year, "grain": Grain.CENTURY}


@form(r"the \d", rf"the (\d\d?(?:st|nd|rd|th))\b(?:{_CLAUSE_FOLLOWS}(?! (?-i:[A-Z]\w+(?! [a-z])))|(?= of \w+ month))")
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
