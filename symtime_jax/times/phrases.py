"""The phrases that say when: the parts of a time joined up, with the word that ties each to its event."""

import dataclasses
import functools
import itertools
import re
from collections.abc import Iterator
from typing import Any

from symtime_jax.times.calendar import Grain
from symtime_jax.times.forms.parts import EVENT, PARTS_OF_DAY, Part, find_parts, in_part_of_day
from symtime_jax.times.zones import ZONE_NAME, Zone, read_zone

# How a time bears on its event. `NAMED` is a time with no preposition of its own, or with one such as "of".
AT, FROM, BETWEEN, UNTIL, BEFORE, AFTER, BY, NAMED = "at", "from", "between", "until", "before", "after", "by", "named"
_ROLES = dict.fromkeys(("in", "on", "at", "during", "around", "about", "circa", "c.", "dated", "as of"), AT)
_ROLES |= {"from": FROM, "since": FROM, "between": BETWEEN, "until": UNTIL, "till": UNTIL, "through": UNTIL}
_ROLES |= {"before": BEFORE, "prior to": BEFORE, "after": AFTER, "by": BY}
_PREPOSITION = re.compile(
    rf"\b(?:(?:early|earlier|late|later|also|then|finally) )?(?:(?P<word>{'|'.join(map(re.escape, _ROLES))}) "
    r"(?:or about |about |around |approximately |exactly |roughly |(?:well|just) (?:past|after|before) )?)?$",
    re.IGNORECASE,
)
_GLUE = re.compile(r",? ?(?:(?:at|on|of|in|around|about|[-–@]) )?(?:about |around |approximately )?", re.IGNORECASE)
_RANGE = re.compile(r" ?[-–—] ?|,? (?:to|until|till|through|and) (?:well |just |about |past )*", re.IGNORECASE)
_OF_A_DAY = ("year", "month", "day", "weekday", "shift", "grain", "origin", "direction", "may_swap", "lacks_century")
# "On Easter Sunday of 1916" is in 1916.
_PIECE_OF = re.compile(
    r"\b(?:the (?:\w+ )?(?:day|night|week|weekend|half|part|\w+day)s? (?:of|in)"
    r"|Easter(?: \w+day)?(?: of)?|Thanksgiving|Christmas|Halloween) $",
    re.IGNORECASE,
)
_TRAILING_ZONE = re.compile(rf",? \(?({ZONE_NAME})\)?", re.IGNORECASE)
_ADDRESS = re.compile(r"(?:\w+://|www\.)\S+")
# Every form holds one of these. Most sentences have none, and are passed over at once.
_CUE = re.compile(
    r"\d|day|morning|noon|evening|night|dawn|sunrise|sunset|dusk|o'clock|past |quarter|[ap]\.?m\b|second|moment|instant"
    r"|minute|hour|week|month|year|decade|centur|spring|summer|autumn|fall|winter|christmas|\bage|morrow"
    r"|\b(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)"
)
# After these a phrase gives no one time: "in 1990 and 1991", "the next day's paper".
_UNSETTLED = re.compile(
    r"[-–/]| ?[-–] ?\d|'s| than\b|, \d{4}|,? (?:and|or|to|through|until) (?:again )?(?:in |on )?(?:\d|two\b|so\b)"
)
# Behind these it is part of a longer phrase: "for the next day", "on Thursdays at 9:30".
_GOVERNED = re.compile(
    r"(?:\b(?:for|over|of|within|than|to|into|spent)|(?P<habit>\b(?:every|each)(?: \w+)?|[a-z]{3,6}days|daily)) $", re.I
)


@dataclasses.dataclass(frozen=True)
class TimePhrase:
    """A phrase that says when, with only the fields that it states.

    Attributes:
        start, end: Its characters in the sentence, with its preposition.
        dates_event: It plainly gives one time at which something happened, from the text alone. Extraction asks this.
        hour: The time of day, with minutes as a fraction.
        hour_is_rough: The hour stands for a part of the day.
        hour_is_ambiguous: The hour may be 12 later, as with "at five o'clock".
        years_on: 0 for "in May that year", and 1 for "in May the next year".
        shift: The hours since its `origin`, if the phrase is relative. Negative for "earlier".
        words: Its characters without the preposition.
        role: How it bears on its event.
        origin: What it counts from: one of those in `time_forms`, or "" for the time last spoken of.
        direction: -1 for "last May", 1 for "next May", and 0 for "that evening".
        grain: The precision of a shift, a decade or a century.
        share: The part of its year or month that "early" or "the summer of" leaves.
        last_day: The end of a range such as "4–6 March".
        may_swap: Its day and month are figures that could stand either way round. The month is taken to be first.
        day_first: Which way round they stand, if only one is possible.
        is_in_figures: It is written as 9:30, which may be by a clock of 24 hours.
        is_habit: It comes round again, as in "every Monday".
    """

    start: int
    end: int
    dates_event: bool = True
    year: int | None = None
    month: int | None = None
    day: int | None = None
    weekday: int | None = None
    hour: float | None = None
    hour_is_rough: bool = False
    hour_is_ambiguous: bool = False
    years_on: int | None = None
    shift: float | None = None
    words: tuple[int, int] = (0, 0)
    role: str = AT
    origin: str = ""
    direction: int | None = None
    grain: Grain | None = None
    share: tuple[float, float] | None = None
    last_day: int | None = None
    may_swap: bool = False
    day_first: bool | None = None
    lacks_century: bool = False
    lacks_era: bool = False
    has_seconds: bool = False
    zone: Zone | None = None
    is_in_figures: bool = False
    is_season: bool = False
    is_week: bool = False
    is_vague: bool = False
    is_habit: bool = False


@functools.lru_cache(maxsize=4096)
def find_time_phrases(sentence: str) -> tuple[TimePhrase, ...]:
    if not _CUE.search(sentence.lower()):
        return ()
    text = _ADDRESS.sub(lambda address: "_" * len(address[0]), sentence.replace("’", "'"))
    parts = (_with_trailing_zone(part, text) for part in _joined(text))
    phrases = [_in_context(part, text) for part in parts if not part.fields.get("is_fragment")]
    for index, (first, second) in enumerate(itertools.pairwise(list(phrases))):
        if (link := _RANGE.fullmatch(text, first.words[1], second.words[0])) and first.role != UNTIL:
            phrases[index : index + 2] = _range(phrases[index], second, link[0])
    return tuple(phrases)


def _joined(text: str) -> Iterator[Part]:
    last: Part | None = None
    for part in find_parts(text):
        part = part._replace(end=part.fields.pop("words_end", part.end))
        glue = _GLUE.fullmatch(text, last.end, part.start) if last else None
        # "06:40 The morning shift came."
        is_noun = glue and glue[0] == " " and "is_fragment" in part.fields and text[part.start] in "Tt"
        if last and glue and not is_noun and (fields := _together(last.fields, part.fields)):
            last = Part(last.start, part.end, fields)
            continue
        if last:
            yield last
        last = part
    if last:
        yield last


def _with_trailing_zone(part: Part, text: str) -> Part:
    """A zone may stand behind the day, as in "10:00 on 3 May PDT"."""
    zone = _TRAILING_ZONE.match(text, part.end)
    if zone is None or "hour" not in part.fields or "zone" in part.fields:
        return part
    return Part(part.start, zone.end(), part.fields | {"zone": read_zone(zone[1])})


def _slots(fields: dict[str, Any]) -> set[str]:
    """What a part settles, which no other part of the same time may."""
    slots: set[str] = {name for name in ("year", "month", "day", "weekday") if name in fields}
    if "hour" in fields:
        slots.add("part" if fields.get("hour_is_rough") else "clock")
    if fields.get("is_season"):
        slots.add("month")
    if "shift" in fields:
        settled = ["year", "month", "day", "weekday", "clock", "part"]
        slots |= set(settled[: {Grain.YEAR: 1, Grain.MONTH: 2, Grain.DAY: 3}.get(fields["grain"], 6)])
    return slots | {"day"} if fields.get("direction") == 0 and "part" in slots else slots


def _together(first: dict[str, Any], second: dict[str, Any]) -> dict[str, Any] | None:
    ours, theirs = _slots(first), _slots(second)
    both, fields = ours | theirs, first | second
    if ours & theirs or ("shift" in first and "shift" in second):
        return None
    for one, other in ((ours, theirs), (theirs, ours)):
        if one <= {"clock", "part"} and not other & {"day", "weekday", "clock", "part"}:
            return None
    if "weekday" in both and both & {"month", "year"} and "day" not in both:
        return None
    if "weekday" in both and "shift" in fields and not fields.get("is_week") and abs(fields["shift"]) > 24:
        return None
    if fields.get("origin") == EVENT and "shift" in second and not ours <= {"clock", "part"}:
        return None  # "On Friday, a day after the storm" is two times.
    if "shift" in fields and fields["grain"] == Grain.YEAR:  # "In May of that year".
        if "month" not in ours or fields.get("is_vague"):
            return None
        fields["years_on"] = round(fields.pop("shift") / fields.pop("grain").hours)
    elif "year" in ours and "month" not in ours and "shift" not in first:
        return None
    if {"clock", "part"} <= both:
        clock, part = (first, second) if "clock" in ours else (second, first)
        hour = in_part_of_day(clock["hour"], part["hour"]) if clock.get("hour_is_ambiguous") else clock["hour"]
        is_past_midnight = part["hour"] == PARTS_OF_DAY["night"] and hour < 6 and both & {"day", "weekday"}
        fields |= {"hour": hour + 24 * bool(is_past_midnight), "hour_is_rough": False, "hour_is_ambiguous": False}
    if not (first.get("is_fragment") and second.get("is_fragment")):
        fields.pop("is_fragment", None)
    return fields


def _in_context(part: Part, text: str) -> TimePhrase:
    piece = _PIECE_OF.search(text, max(0, part.start - 40), part.start)
    edge = piece.start() if piece else part.start
    lead = _PREPOSITION.search(text, max(0, edge - 40), edge)
    start, word = (lead.start(), (lead["word"] or "").lower()) if lead else (part.start, "")
    phrase = TimePhrase(start, part.end, words=(part.start, part.end), **part.fields)
    governor = _GOVERNED.search(text, max(0, start - 24), start)
    needs_no_word = phrase.shift is not None or phrase.direction is not None
    is_owner = text.startswith("'s", part.end)
    role = _ROLES.get(word, AT if needs_no_word and not governor else NAMED)
    is_plain = (
        role == AT
        and not piece
        and not (governor or phrase.origin or phrase.last_day or _UNSETTLED.match(text, part.end))
    )
    is_calendar = (phrase.year is None or phrase.year > 0) and (phrase.grain or Grain.YEAR) >= Grain.YEAR
    return dataclasses.replace(
        phrase,
        role=NAMED if is_owner else role,
        dates_event=is_plain and is_calendar and phrase.shift != 0 and not phrase.may_swap,
        is_habit=bool(governor and governor["habit"]),
    )


def _range(first: TimePhrase, second: TimePhrase, link: str) -> list[TimePhrase]:
    """The first of a range or a list takes what it lacks from the second: "from May to July 1990"."""
    is_list = "and" in link and first.role != BETWEEN
    if (first.hour is None) != (second.hour is None) and not link.strip().isalpha():
        return [first, second]  # A dash between a day and an hour, or a stamp and a sentence.
    changes: dict[str, Any] = {"dates_event": False}
    if first.year is None and first.years_on is None and first.month and second.month:
        earlier = int((first.month, first.day or 0) > (second.month, second.day or 0))
        if second.year is not None:
            changes |= {"year": second.year - earlier, "lacks_century": second.lacks_century}
        elif second.years_on is not None and (second.origin or not second.years_on):
            changes |= {"years_on": second.years_on - earlier, "origin": second.origin}
    if first.hour is not None and first.day is first.weekday is first.shift is None and second.hour is not None:
        changes |= {name: getattr(second, name) for name in _OF_A_DAY if changes.get("hour", first.hour) < second.hour}
    if first.hour is not None and second.hour is not None:  # A zone at either end is that of both.
        changes["zone"] = second.zone if first.zone is None else first.zone
        second = dataclasses.replace(second, zone=first.zone if second.zone is None else second.zone)
    if first.lacks_era and first.year and second.year is not None and second.year <= 0:
        changes |= {"year": 1 - first.year, "lacks_era": False}
    if first.hour is not None and second.hour is not None and first.hour_is_ambiguous and not second.hour_is_ambiguous:
        later = first.hour % 12 + 12
        changes |= {"hour": later if later <= second.hour else first.hour, "hour_is_ambiguous": False}
    if is_list:
        return [dataclasses.replace(first, **changes), second]
    role = BETWEEN if first.role == BETWEEN else FROM
    return [
        dataclasses.replace(first, role=role, **changes),
        dataclasses.replace(second, role=UNTIL, dates_event=False),
    ]
