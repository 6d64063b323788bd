"""The forms in which English gives a part of a time, and the fields of a `TimePhrase` that each states."""

import calendar
import re
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from symtime_jax.core.dates import HOUR, Grain, zone_in_figures
from symtime_jax.text.amounts import AMOUNT, HOURS_IN, NUMBER_WORDS, hours_of

MONTHS = "January February March April May June July August September October November December".split()  # noqa: SIM905
WEEKDAYS = ["Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"]
PARTS_OF_DAY = {"morning": 8, "afternoon": 15, "evening": 19, "night": 22}
ROUGH_HOURS = {"dawn": 6, "daybreak": 6, "sunrise": 6, "sunset": 18, "dusk": 19, "nightfall": 20}
NAMED_HOURS = ROUGH_HOURS | {"noon": 12, "midday": 12, "midnight": 0}
# What a relative phrase counts from, if not from the time last spoken of.
CREATED, EVENT, FIRST_DAY, OPERATION, BIRTH = "created", "event", "admission", "operation", "birth"

_ZONES = {"UTC": 0, "GMT": 0, "WET": 0, "BST": 1, "CET": 1, "CEST": 2, "EET": 2, "EEST": 3, "MSK": 3, "IST": 5.5}
_ZONES |= {"SGT": 8, "HKT": 8, "AWST": 8, "JST": 9, "KST": 9, "AEST": 10, "AEDT": 11, "NZST": 12, "NZDT": 13}
_ZONES |= {"EST": -5, "EDT": -4, "CST": -6, "CDT": -5, "MST": -7, "MDT": -6, "PST": -8, "PDT": -7, "HST": -10}
_ZONES |= {"ET": -5, "CT": -6, "MT": -7, "PT": -8}
# As shares of a year, a month and so on. They are wide, since they bind. The seasons are the north's.
_SEASONS = {"spring": (0.12, 0.5), "summer": (0.37, 0.75), "autumn": (0.62, 0.96), "fall": (0.62, 0.96), "winter": None}
_HOLIDAYS = {"christmas eve": (12, 24), "christmas day": (12, 25), "new year's eve": (12, 31), "new year's day": (1, 1)}
_FIRST_ORDINALS = "first second third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth".split()  # noqa: SIM905
_ORDINALS = {word: number for number, word in enumerate(_FIRST_ORDINALS, 1)}
_ORDINALS |= {re.sub("y$", "ie", word) + "th": n for word, n in NUMBER_WORDS.items() if 12 < n <= 30}
_ORDINALS |= {f"twenty-{word}": 20 + n for word, n in _ORDINALS.items() if n < 10} | {"thirty-first": 31}
_UNITS = {"century": Grain.CENTURY, "decade": Grain.DECADE, "year": Grain.YEAR, "month": Grain.MONTH}
_UNITS |= dict.fromkeys(("fortnight", "week", "night", "day"), Grain.DAY)
_UNITS |= {"hour": Grain.MINUTE, "minute": Grain.MINUTE} | dict.fromkeys(("moment", "second", "instant"), Grain.SECOND)
_DIRECTIONS = {"last": -1, "past": -1, "previous": -1, "preceding": -1, "next": 1, "following": 1, "coming": 1}

_SHORT_MONTH = r"(?:Jan|Feb|Mar|Apr|Jun|Jul|Aug|Sept?|Oct|Nov|Dec)\b"
_MONTH = rf"(?:(?:{'|'.join(MONTHS)})\b|{_SHORT_MONTH}\.?)"
# With no day or year beside it a month needs its capital, or "may" and "march" would be dates.
_NAMED_MONTH = rf"(?-i:{'|'.join(MONTHS)}|{'|'.join(MONTHS).upper()}|{_SHORT_MONTH}\.?)(?!\w)"
_PART = rf"(?:{'|'.join(PARTS_OF_DAY)})\b"
_ORDINAL = rf"(?:\d\d?(?:st|nd|rd|th)|{'|'.join(sorted(_ORDINALS, key=len, reverse=True))})\b"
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
_STAGE = r"(?:(?:the )?(?P<stage>early|mid|late)[- ](?:in )?|the (?P<edge>start|beginning|middle|end) of )?"
_WHICH = r"(?:(?P<which>last|next|this(?: past| coming)?|that|the (?:same|next|following|previous|preceding)) )?"
_HOUR = rf"(?:\d\d?|{'|'.join(word for word, value in NUMBER_WORDS.items() if value <= 12)})"
_MERIDIEM = r"(?:[ap]\.m\b(?:\.(?!$))?|[ap]m\b)"
_ZONE = (
    rf"(?: local time| ?\(?(?P<zone>(?-i:{'|'.join(_ZONES)})\b(?:[+−-]\d\d?(?::?\d\d)?)?|[+-]\d\d:?[0134][05]\b)\)?)?"
)
_LEADS_TO = r"(?= (?!that\b|which\b)[\w\"'])"

Stated = dict[str, Any]


class Part(NamedTuple):
    start: int
    end: int
    fields: Stated


_Read = Callable[[re.Match[str]], Stated | None]
_FORMS: list[tuple[re.Pattern[str], re.Pattern[str], _Read]] = []


def _form(cue: str, pattern: str) -> Callable[[_Read], _Read]:
    """The pattern is slow, and so is tried only on a sentence whose lower-case form holds the cue."""

    def register(read: _Read) -> _Read:
        # Not inside a word, an address, a sum of money or a longer number.
        _FORMS.append((re.compile(cue), re.compile(rf"(?<![\w$£€#@=])(?<!\d[.,:])(?:{pattern})", re.IGNORECASE), read))
        return read

    return register


def find_parts(sentence: str) -> Iterator[Part]:
    """Where two overlap, the earlier and then the longer."""
    lower, found, done = sentence.lower(), [], 0
    for cue, pattern, read in _FORMS:
        if cue.search(lower):
            found += [Part(*match.span(), fields) for match in pattern.finditer(sentence) if (fields := read(match))]
    for part in sorted(found, key=lambda part: (part.start, -part.end)):
        if part.start >= done:
            done = part.end
            yield part


def _follows(match: re.Match[str], words: str) -> bool:
    return bool(re.search(rf"(?:{words}) ?$", match.string[max(0, match.start() - 24) : match.start()], re.IGNORECASE))


def _precedes(match: re.Match[str], words: str) -> bool:
    return bool(re.match(words, match.string[match.end() : match.end() + 40]))


def _number(word: str) -> int:
    return _ORDINALS.get(word.lower()) or NUMBER_WORDS.get(word.lower()) or int(re.sub(r"\D", "", word))


def _named(word: str, names: list[str]) -> int:
    return [name[:3].lower() for name in names].index(word[:3].lower())


def _year(text: str | None) -> Stated:
    if not text:
        return {}
    number = _number(text)
    return {"year": 1 - number if "B" in text else number, "lacks_era": text.isdigit() and number < 1000}


def _figures_year(text: str) -> Stated:
    return {"year": int(text), "lacks_century": len(text) == 2}


def _stage(match: re.Match[str]) -> Stated:
    word = (match["stage"] or match["edge"] or "").lower()
    return (
        {"share": (0.25, 0.75) if "mid" in word else (0.5, 1) if word in ("late", "end") else (0, 0.5)} if word else {}
    )


def _which(match: re.Match[str]) -> Stated:
    """ "Last May" counts from the document's date, and "the previous May" from the time last spoken of."""
    if not (words := (match["which"] or "").lower().split()):
        return {}
    return {"origin": "" if words[0] in ("the", "that") else CREATED, "direction": _DIRECTIONS.get(words[-1], 0)}


def _clock(hour: int, minute: int = 0, second: str | None = None, zone: str | None = None) -> Stated:
    fields: Stated = {"hour": hour + minute / 60 + int(second or 0) / 3600, "has_seconds": second is not None}
    if zone:
        name = re.sub(r"[^A-Z]", "", zone)
        east = round(_ZONES.get(name, 0) * HOUR) + zone_in_figures(zone)
        fields |= {"zone": east, "shows_zone": name not in _ZONES}
    return fields


@_form(
    r"\d{4}[-/.]\d",
    r"(\d{4})([-/.])(\d\d?)\2(\d\d?)(?:[T ]([01]\d|2[0-3]):(\d\d)(?::(\d\d)(?:[.,]\d+)?)?(Z| ?[+-]\d\d:?\d\d)|"
    r"T(\d\d):(\d\d)(?::(\d\d)(?:[.,]\d+)?)?)?\b(?!\.\d)",
)
def _year_first(match: re.Match[str]) -> Stated:
    year, _, month, day, *clock = match.groups()
    hour, minute, second, zone = clock[:4] if clock[0] else (*clock[4:], None)
    date = {"year": int(year), "month": int(month), "day": int(day)}
    return date | (_clock(int(hour), int(minute or 0), second, zone) if hour else {})


@_form(r"\d[-/.]\d", r"(?<![/-])(\d\d?)(?:([-/.])(\d\d?)\2(\d{4}|(?<!\.)\d\d)|/(\d\d?))\b(?![-/.]\d)")
def _figures(match: re.Match[str]) -> Stated | None:
    """Without a year, "3/4" is a fraction unless it stands where a date would."""
    first, second = int(match[1]), int(match[3] or match[5])
    stands_as_date = _follows(match, r"\b(?:on|until|since|\w+day,?)") and not _precedes(match, r" (?:of|days)\b")
    if not (0 < min(first, second) <= 12 and max(first, second) <= 31 and (match[4] or stands_as_date)):
        return None
    day_first = first > 12 or (second <= 12 and match[2] == ".")  # Nobody puts the month first between dots.
    month, day = (second, first) if day_first else (first, second)
    order = {"may_swap": True} if max(first, second) <= 12 and not day_first else {"day_first": day_first}
    return {
        "month": month,
        "day": day,
        **(order if day != month else {}),
        **(_figures_year(match[4]) if match[4] else {}),
    }


@_form(r"\d[-/]\d", rf"(?<![/-])(?:(0?[1-9]|1[0-2])/({_FULL_YEAR})|({_FULL_YEAR})-(0[1-9]|1[0-2])\b)(?![-/]\d)")
def _month_in_figures(match: re.Match[str]) -> Stated | None:
    year, month = int(match[2] or match[3]), int(match[1] or match[4])
    return None if match[4] and month == year % 100 + 1 else {"year": year, "month": month}  # "2003-04" is a season.


@_form(
    r"\d[-/]?[a-z]{3,9}[-/]?\d",
    rf"(\d\d?)[-/]?({_MONTH}|(?:{'|'.join(month[:3] for month in MONTHS)})(?=\d))[-/]?(\d{{4}}|\d\d)\b"
    r"(?::(\d\d):(\d\d):(\d\d)( [+-]\d{4})?)?",
)
def _joined_date(match: re.Match[str]) -> Stated:
    date = {"day": int(match[1]), "month": _named(match[2], MONTHS) + 1, **_figures_year(match[3])}
    return date | (_clock(int(match[4]), int(match[5]), match[6], match[7]) if match[4] else {})


_MONTH_CUE = "|".join(month[:3].lower() for month in MONTHS)
_LAST_DAY = rf"(?:(?: ?[-–] ?|/| to | and )(?P<last>{_DAY}))?"


@_form(
    _MONTH_CUE,
    rf"(?:the |this )?(?P<day>{_DAY}|{_ORDINAL}(?= of)){_LAST_DAY} (?:(?:day )?of )?(?P<month>{_MONTH}){_OF_YEAR}",
)
@_form(
    _MONTH_CUE,
    rf"(?P<month>{_MONTH}) (?:the )?(?P<day>{_DAY})(?! ?{_MERIDIEM}){_LAST_DAY}(?! {_NAMED_MONTH}){_OF_YEAR}",
)
def _date(match: re.Match[str]) -> Stated | None:
    if match["month"] in ("may", "march", "mar", "august") and not match["year"]:
        return None
    last_day = match["last"] and _number(match["last"])
    date = {"month": _named(match["month"], MONTHS) + 1, "day": _number(match["day"]), **_year(match["year"])}
    return date | ({"last_day": last_day} if last_day else {})


@_form("christmas|new year", rf"({'|'.join(_HOLIDAYS)}){_OF_YEAR}")
def _holiday(match: re.Match[str]) -> Stated:
    return dict(zip(("month", "day"), _HOLIDAYS[match[1].lower()], strict=True)) | _year(match["year"])


_LEADS_TO_DATE = r"\b(?:in|of|from|to|until|till|since|by|for|through|during|between|and|or|before|after|around)"


@_form(_MONTH_CUE, rf"{_STAGE}{_WHICH}(?P<month>{_NAMED_MONTH}|{_MONTH}(?=,? {_FULL_YEAR})){_OF_YEAR}")
def _month(match: re.Match[str]) -> Stated | None:
    """Alone it may be a name, as April is, or a part of one, as in the October Revolution."""
    fields = _stage(match) | _which(match) | _year(match["year"])
    is_name = match["month"] in ("April", "May", "June", "August", "March", "Jan")
    is_led = _follows(match, r"\bin") or (_follows(match, _LEADS_TO_DATE) and not _precedes(match, "'s"))
    is_led |= _precedes(match, rf"[-–/]{_NAMED_MONTH}") or (not match.start() and _precedes(match, ":| [-–—] |$"))
    if not fields and (is_name or not match["month"].istitle()) and not is_led:
        return None
    if not fields and _precedes(match, r" [A-Z]") and not is_led:
        return None
    return fields | {"month": _named(match["month"], MONTHS) + 1}


@_form("|".join(_SEASONS), rf"(?:the )?(?:early |late )?{_WHICH}(?P<season>{'|'.join(_SEASONS)})\b{_OF_YEAR}")
def _season(match: re.Match[str]) -> Stated | None:
    if not (fields := _which(match) | _year(match["year"])) and not _precedes(match, r" of (?:that|the \w+|last) year"):
        return None
    return fields | {"share": _SEASONS[match["season"].lower()], "is_season": True}


@_form(r"\d{3}|bc|\bad\b|\bce\b|b\.c|a\.d", rf"{_STAGE}(?:the year )?(?<!/)(?P<year>{_YEAR})(?![/%°])")
def _lone_year(match: re.Match[str]) -> Stated | None:
    """A bare number is a year only where one is expected, and not if it counts something."""
    if match["year"].isdigit() and match[0] == match["year"]:
        is_short = len(match[0]) < 4
        is_led = _follows(
            match, r"\b(?:in|since|until|by)" if is_short else rf"{_LEADS_TO_DATE}|\b(?:the|c\.|circa|about)"
        )
        opens_range = _precedes(match, rf"(?: to | and |[-–])\d+ ?{_BC}")
        counts = _precedes(
            match,
            r"[ -](?:(?![hw]as\b|this|his|its|thus)[a-z]+[^s\W]s|people|men|women|children|feet|kg|km|m|mg|ml|rpm)\b",
        )
        is_label = _follows(match, r"\b(?:no\.|number|room|flight|port|suite|box|ticket|order|error|version|at)|[a-z]-")
        is_set_off = _precedes(match, r"[,.;:)–-]|$| [-–—|A-Z]") or _follows(match, r"[(–]|\d-|^|\b(?:a|his|her|its)")
        if is_label or (counts and not _follows(match, r"\b(?:in|the|since)")):
            return None
        if not (is_led or opens_range or (is_set_off and not is_short)):
            return None
    return _stage(match) | _year(match["year"])


@_form(r"\d{4}[-–]\d", r"(?<=(?:1\d|20)\d\d[-–])\d\d\b(?![-/:.]\d)")
def _short_year(match: re.Match[str]) -> Stated | None:
    """The end of 1957–60."""
    first = int(match.string[match.start() - 5 : match.start() - 1])
    return {"year": first // 100 * 100 + int(match[0])} if int(match[0]) > first % 100 else None


@_form(r"q[1-4]|quarter", rf"(?:Q([1-4])|the (first|second|third|fourth|last) quarter)(?: of)? ({_FULL_YEAR})")
def _quarter(match: re.Match[str]) -> Stated:
    number = 4 if (match[2] or "").lower() == "last" else _number(match[1] or match[2])
    return {"year": int(match[3]), "share": ((number - 1) / 4 + 0.01 * (number > 1), min(number / 4 + 0.01, 1))}


@_form(
    r"(?:first|second|third|fourth|last) \w*day",
    rf"the (first|second|third|fourth|last) (\w*day) (?:of|in) ({_MONTH}),? ({_FULL_YEAR})",
)
def _counted_day(match: re.Match[str]) -> Stated | None:
    year, month, name = int(match[4]), _named(match[3], MONTHS) + 1, match[2].title()
    days = range(1, calendar.monthrange(year, month)[1] + 1)
    fitting = [day for day in days if name in ("Day", WEEKDAYS[calendar.weekday(year, month, day)])]
    place = -1 if match[1].lower() == "last" else _number(match[1]) - 1
    return {"year": year, "month": month, "day": fitting[place]} if fitting else None


@_form(r"'\d\d", r"'(\d\d)\b(?!')")
def _clipped_year(match: re.Match[str]) -> Stated | None:
    return _figures_year(match[1]) if _follows(match, _LEADS_TO_DATE) else None


@_form(r"0'?s", rf"{_STAGE}(?:the )?(?:(?P<year>\d{{2,3}}0)|'(?P<short>\d0))'?s\b(?P<bc> {_BC})?")
def _decade(match: re.Match[str]) -> Stated:
    year = int(match["year"] or "19" + match["short"]) + 5
    return _stage(match) | {"year": -year if match["bc"] else year, "grain": Grain.DECADE}


@_form("century", rf"{_STAGE}(?:the )?(?P<number>{_ORDINAL})[- ]century\b(?: (?:(?P<bc>{_BC})|{_AD}))?")
def _century(match: re.Match[str]) -> Stated:
    year = 100 * _number(match["number"]) - 50
    return _stage(match) | {"year": -year if match["bc"] else year, "grain": Grain.CENTURY}


@_form(r"the \d", rf"the (\d\d?(?:st|nd|rd|th))\b(?:{_CLAUSE_FOLLOWS}(?! (?-i:[A-Z]\w+(?! [a-z])))|(?= of \w+ month))")
def _lone_day(match: re.Match[str]) -> Stated | None:
    """ "The 25th" is a day unless a noun follows, as in "the 25th anniversary"."""
    return {"day": _number(match[1])} if _follows(match, r"\b(?:on|of|by|until|from|to|since|\w+day,?)") else None


@_form(
    r"(?:mon|tues|wednes|thurs|fri|satur|sun)day|\b(?:mon|tues?|wed|thu|thurs|fri|sat|sun)\b",
    rf"(?:the (?=\w+day (?:after|following|before)\b))?{_WHICH}(?P<name>(?:{'|'.join(WEEKDAYS)})\b"
    rf"|(?-i:Mon|Tues?|Wed|Thu(?:rs)?|Fri|Sat|Sun)\b\.?(?=,? (?:\d|{_MONTH})))"
    rf"(?:(?<=day) (?P<side>after|following|before){_LEADS_TO})?",
)
def _weekday(match: re.Match[str]) -> Stated:
    fields = _which(match) | {"weekday": _named(match["name"], WEEKDAYS)}
    if match["side"] and match[0].lower().startswith("the"):
        return fields | {"origin": EVENT, "direction": -1 if match["side"].lower() == "before" else 1}
    return fields | {"words_end": match.end("name")}


@_form(
    r"\d[:.]\d|\d ?[ap]\.?m|[ap]\.m|[ap]m\b|\d{4} h|o'clock|past|quarter|in the|at night",
    rf"(?:(?P<turn>half|(?:a )?quarter|(?:five|ten|twenty)(?: minutes)?(?=.past))[- ](?P<side>past|to) )?"
    rf"(?:(?P<military>\d{{4}}) (?:hours|hrs)\b|(?P<hour>{_HOUR})"
    rf"(?:(?:(?P<colon>:)|\.(?=\d\d ?{_MERIDIEM}))(?P<minute>\d\d)(?::(?P<second>\d\d)(?:[.,]\d+)?)?)?"
    rf"(?: ?(?P<meridiem>{_MERIDIEM})|(?P<named> o'clock)|\b(?: hours\b| hrs\b)??))"
    rf"(?: in the (?P<part>{_PART})| at (?P<night>night))?{_ZONE}",
)
def _clock_time(match: re.Match[str]) -> Stated | None:
    part = PARTS_OF_DAY.get((match["part"] or match["night"] or "").lower())
    is_led = _follows(match, r"\b(?:at|about|around|approximately|by|until|from|to|before|after)")
    is_marked = match["colon"] or match["meridiem"] or match["named"] or match["turn"]
    is_marked = is_marked or _precedes(match, rf"(?: ?[-–] ?| to | and )\d\d?(?::\d\d)? ?(?i:{_MERIDIEM})")
    if not (is_marked or (is_led and (part or match["military"]))) or _follows(match, r"ratio(?: of)?|score(?: of)?"):
        return None
    figures = match["military"] or match["hour"]
    hour, minute = divmod(int(figures), 100) if match["military"] else (_number(figures), int(match["minute"] or 0))
    if hour > 24 or minute > 59 or int(match["second"] or 0) > 59:
        return None
    if turn := (match["turn"] or "").lower():
        minutes = 30 if turn == "half" else 15 if "quarter" in turn else _number(turn.split()[0])
        minute += -minutes if match["side"].lower() == "to" else minutes
    fields = _clock(hour, minute, match["second"], match["zone"])
    if hour > 12 or (
        not match["meridiem"] and (match["military"] or figures[0] == "0" or match["second"] or match["zone"])
    ):
        return fields
    if match["meridiem"]:
        return fields | {"hour": fields["hour"] % 12 + 12 * match["meridiem"].lower().startswith("p")}
    if part:  # The part of the day is that of the time itself, not of the hour that it is "a quarter to".
        return fields | {"hour": in_part_of_day(fields["hour"], part)}
    return fields | {"hour_is_ambiguous": True, "is_in_figures": bool(match["colon"])}


def in_part_of_day(hour: float, part: float) -> float:
    is_small_hours = part == PARTS_OF_DAY["night"] and hour % 12 < 5.5
    return hour % 12 + 12 * (part > 12 and not is_small_hours)


@_form("|".join(NAMED_HOURS), rf"(?:12 )?({'|'.join(NAMED_HOURS)})\b{_ZONE}")
def _named_hour(match: re.Match[str]) -> Stated | None:
    if _precedes(match, " of (?:the|a) ") and match[1].lower() in ROUGH_HOURS:
        return None
    return _clock(NAMED_HOURS[match[1].lower()], zone=match["zone"]) | {
        "hour_is_rough": match[1].lower() in ROUGH_HOURS
    }


def _rough(part: str) -> Stated:
    return {"hour": PARTS_OF_DAY[part.lower()], "hour_is_rough": True}


@_form("|".join(PARTS_OF_DAY), rf"(?:the (?:early )?)?({_PART})(?P<of> of(?= the [a-z]))?")
def _part_of_day(match: re.Match[str]) -> Stated:
    of_event = {"origin": EVENT, "shift": 0.0, "grain": Grain.DAY}
    return _rough(match[1]) | (of_event if match["of"] else {"is_fragment": True})


@_form("today|tonight|yesterday|tomorrow", r"(the day (?:before|after) )?(today|tonight|yesterday|tomorrow)\b")
def _near_day(match: re.Match[str]) -> Stated:
    days = {"yesterday": -1, "tomorrow": 1}.get(match[2].lower(), 0) * (2 if match[1] else 1)
    return {"origin": CREATED, "shift": 24.0 * days, "grain": Grain.DAY} | (
        _rough("night") if match[2].lower() == "tonight" else {}
    )


@_form(
    r"(?:last|next|this|that|same|following|previous|preceding|the|another) "
    r"(?:day|week|month|year|morning|afternoon|evening|night|moment|instant|minute)",
    rf"{_STAGE}(?:(?P<which>(?<!the )(?:last|next)|this|that(?: same)?|in another"
    r"|the (?:same|(?:very )?next|following|previous|preceding)|the) )"
    rf"(?P<unit>day|weekend|week|month|year|moment|instant|minute|{_PART})\b"
    rf"(?: (?P<side>before|after|following|prior to|of)\b(?P<leads>{_LEADS_TO})?)?",
)
def _next_unit(match: re.Match[str]) -> Stated | None:
    which, unit, side = match["which"].lower(), match["unit"].lower(), (match["side"] or "").lower()
    fields, count = _which(match), _DIRECTIONS.get(which.split()[-1], int(which == "in another"))
    fields = {"origin": "" if which == "in another" else fields["origin"], "words_end": match.end("unit")}
    if (
        which == "the"
        and side
        and not (side == "of" and (unit != "day" or not _precedes(match, " (?:the|his|her|adm)")))
    ):
        count = 0 if side == "of" else -1 if side in ("before", "prior to") else 1
        fields = {"origin": EVENT if match["leads"] is not None and not _precedes(match, " and ") else ""}
    elif which == "the" and not (_stage(match) and unit in ("month", "year")):
        return None
    if _follows(match, r"\b(?:his|her|its|their|our|my|your|\w's)") or (
        unit in ("moment", "instant", "minute") and count < 1
    ):
        return None
    if unit in PARTS_OF_DAY:
        relative = {"shift": 24.0 * count, "grain": Grain.DAY} if count or fields["origin"] else {"direction": 0}
        return fields | _rough(unit) | relative
    if unit.startswith("week"):
        return fields | {
            "shift": 168.0 * count,
            "grain": Grain.DAY,
            "is_week": True,
            "share": (5 / 7 * (unit == "weekend"), 1),
        }
    grain = _UNITS[unit]
    return fields | _stage(match) | {"shift": count * HOURS_IN["moment" if grain > Grain.DAY else unit], "grain": grain}


def _offset(amount: str, sign: int) -> Stated:
    amount = amount.lower()
    grain = max(grain for unit, grain in _UNITS.items() if unit[:-1] in amount.replace("today", ""))
    is_exact = re.match(r"(?:(?:only|just|exactly|a mere|a full|a further|another) )?(?:\d|an? |half|[a-z-]+ )", amount)
    is_vague = re.search(
        r"about|around|almost|near|rough|approx|some|over|than|least|few|several|many|couple| or | to ", amount
    )
    return {
        "shift": sign * hours_of(amount),
        "grain": max(grain, Grain.YEAR),
        "is_vague": bool(is_vague or not is_exact),
    }


@_form(
    r"(?:second|moment|minute|hour|day|night|week|month|year|decade|centur)\w* (?:or \w+ |and a half )?"
    r"(?:later|after|earlier|previous|before|ago|prior|following|from now|into)",
    rf"(?P<amount>{AMOUNT}) (?P<side>later|afterwards?|earlier|previously|ago|from now"
    rf"|before(?:hand)?|after|prior(?: to)?|following)\b(?P<leads>{_LEADS_TO})?",
)
def _amount_away(match: re.Match[str]) -> Stated | None:
    side = match["side"].lower()
    leads = side in ("before", "after", "prior to", "following") and match["leads"] is not None
    if _precedes(match, " than") or (leads and _follows(match, r"\b(?:for|took|spent|waited|lasted)")):
        return None
    origin = (
        CREATED if side in ("ago", "from now") else EVENT if leads and not _precedes(match, " (?:and|but) ") else ""
    )
    return _offset(match["amount"], -1 if re.match("earl|prev|ago|bef|prior", side) else 1) | {"origin": origin}


@_form(r"^(?:after|in|within) ", rf"^(?:after|(?:in|within)(?= [\w ]{{0,20}}(?:second|moment|minute))) ({AMOUNT})")
def _wait(match: re.Match[str]) -> Stated | None:
    return _offset(match[1], 1) if _precedes(match, r",| (?:he|she|they|we|I|it|the)\b| [A-Z]") else None


@_form(r"\bwill\b|'ll\b|time\b", rf"in ({AMOUNT})(?P<time>'s? time)?")
def _ahead(match: re.Match[str]) -> Stated | None:
    is_ahead = match["time"] or re.search(r"\bwill\b|'ll\b", match.string[: match.start()])
    return _offset(match[1], 1) | {"origin": CREATED} if is_ahead else None


@_form(r"day \w", rf"(?:(?P<after>post-?op(?:erative)? )|hospital )?day (?P<number>\d{{1,3}}|{_HOUR})\b(?![:.,/]\d)")
def _numbered_day(match: re.Match[str]) -> Stated | None:
    """The day of admission is day 1, and that of an operation day 0."""
    if not _follows(match, r"\b(?:on|by)|^"):
        return None
    days = _number(match["number"]) - (not match["after"])
    return {"origin": OPERATION if match["after"] else FIRST_DAY, "shift": 24.0 * days, "grain": Grain.DAY}


@_form(r"\bage", rf"(?:the )?age (?:of )?(\d\d?|{'|'.join(NUMBER_WORDS)})\b(?![-.]\w)")
def _age(match: re.Match[str]) -> Stated | None:
    fields = {"origin": BIRTH, "shift": (_number(match[1]) + 0.5) * HOURS_IN["year"], "grain": Grain.YEAR}
    return fields | {"is_vague": True} if _follows(match, r"\bat") else None
