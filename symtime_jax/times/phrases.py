"""The phrases that say when: the parts of a time joined up, with the word that ties each to its event."""

import dataclasses
import functools
import itertools
import re
from collections.abc import Iterator
from typing import Any

from symtime_jax.times.calendar import Grain
from symtime_jax.times.forms.parts import EVENT, PARTS_OF_DAY, Part, Stated, find_parts, in_part_of_day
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
# The fields of a time that its parts can fill, from the coarsest. "part" is the part of the day.
_SLOTS = ("year", "month", "day", "weekday", "clock", "part")
_SLOTS_FILLED_BY_SHIFT = {Grain.YEAR: _SLOTS[:1], Grain.MONTH: _SLOTS[:2], Grain.DAY: _SLOTS[:3]}
_TIME_OF_DAY = frozenset({"clock", "part"})
# The fields of a `TimePhrase` that say which day it is.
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
# A phrase that one of these follows gives no single time: "in 1990 and 1991", "the next day's paper".
_UNSETTLED = re.compile(
    r"[-–/]| ?[-–] ?\d|'s| than\b|, \d{4}|,? (?:and|or|to|through|until) (?:again )?(?:in |on )?(?:\d|two\b|so\b)"
)
# A phrase that follows one of these is part of a longer one: "for the next day", "on Thursdays at 9:30".
_GOVERNED = re.compile(
    r"(?:\b(?:for|over|of|within|than|to|into|spent)|(?P<habit>\b(?:every|each)(?: \w+)?|[a-z]{3,6}days|daily)) $", re.I
)


@dataclasses.dataclass(frozen=True)
class TimePhrase:
    """A phrase that says when, with only the fields that it states.

    Attributes:
        start, end: Where the phrase starts and ends in its sentence, with its preposition.
        dates_event: Whether the words alone plainly give one time at which something happened. Extraction asks this.
        year, month, day, weekday: The date, as far as it is stated. The year 0 is 1 BC, and the weekday 0 is Monday.
        hour: The time of day, with minutes as a fraction.
        hour_is_rough: Whether the hour only stands for a part of the day, as 8 does for "morning".
        hour_is_ambiguous: Whether the hour may be 12 later, as with "at five o'clock".
        years_on: 0 for "in May that year", and 1 for "in May the next year".
        shift: The hours since its `origin`, if the phrase is relative. Negative for "earlier".
        words: Where the phrase starts and ends without its preposition.
        role: How the time bears on its event: `AT`, `FROM`, `UNTIL` and so on.
        origin: What the phrase counts from: `CREATED` or another origin in `forms.parts`, or "" for the time last
            spoken of.
        direction: -1 for "last May", 1 for "next May", and 0 for "that evening".
        grain: The precision of a shift, a decade or a century.
        share: The part of the year or month that "early" or "the summer of" leaves, as two fractions of it.
        last_day: The end of a range such as "4–6 March".
        may_swap: Whether day and month are figures that could stand either way round. The month is taken to be first.
        day_first: Whether the day stands before the month, if the figures allow only one order.
        lacks_century: Whether the year has only two figures.
        lacks_era: Whether the year is below 1000 and has neither BC nor AD.
        is_in_figures: Whether the hour is written as 9:30, which may be by a clock of 24 hours.
        is_vague: Whether the shift is only rough, as in "a few days later".
        is_habit: Whether the time comes round again, as in "every Monday".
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
    """Returns the phrases of a sentence that say when, in order. A range gives one phrase for each of its ends."""
    if not _CUE.search(sentence.lower()):
        return ()
    # Web addresses are blanked out, since the dates in them tell of no event.
    text = _ADDRESS.sub(lambda address: "_" * len(address[0]), sentence.replace("’", "'"))
    parts = (_with_trailing_zone(part, text) for part in _joined(text))
    separate = [_in_context(part, text) for part in parts if not part.fields.get("is_fragment")]

    phrases = list(separate)
    for index, (first, second) in enumerate(itertools.pairwise(separate)):
        link = _RANGE.fullmatch(text, first.words[1], second.words[0])
        if link and first.role != UNTIL:
            phrases[index], phrases[index + 1] = _range(phrases[index], second, link[0])
    return tuple(phrases)


def _joined(text: str) -> Iterator[Part]:
    """The parts of times in a text, with neighbours joined where they make one time: "5 May" and "10:00"."""
    pending: Part | None = None
    for part in find_parts(text):
        # A form may match more than the words of the time itself.
        part = part._replace(end=part.fields.pop("words_end", part.end))
        if pending is None:
            pending = part
            continue
        fields = _together(pending.fields, part.fields) if _are_adjacent(pending, part, text) else None
        if fields:
            pending = Part(pending.start, part.end, fields)
        else:
            yield pending
            pending = part
    if pending is not None:
        yield pending


def _are_adjacent(first: Part, second: Part, text: str) -> bool:
    """Whether nothing stands between two parts but a comma or a word such as "at"."""
    glue = _GLUE.fullmatch(text, first.end, second.start)
    if glue is None:
        return False
    # In "06:40 The morning shift came", "The morning" opens a noun phrase.
    opens_noun_phrase = glue[0] == " " and "is_fragment" in second.fields and text[second.start] in "Tt"
    return not opens_noun_phrase


def _with_trailing_zone(part: Part, text: str) -> Part:
    """A zone may stand behind the day, as in "10:00 on 3 May PDT"."""
    zone = _TRAILING_ZONE.match(text, part.end)
    if zone is None or "hour" not in part.fields or "zone" in part.fields:
        return part
    return Part(part.start, zone.end(), part.fields | {"zone": read_zone(zone[1])})


def _slots(fields: Stated) -> set[str]:
    """The slots that a part fills. No other part of the same time may fill them."""
    slots: set[str] = {name for name in ("year", "month", "day", "weekday") if name in fields}
    if "hour" in fields:
        slots.add("part" if fields.get("hour_is_rough") else "clock")
    if fields.get("is_season"):
        slots.add("month")
    if "shift" in fields:
        slots.update(_SLOTS_FILLED_BY_SHIFT.get(fields["grain"], _SLOTS))
    if fields.get("direction") == 0 and "part" in slots:  # "That evening" tells the day too.
        slots.add("day")
    return slots


def _together(first: Stated, second: Stated) -> Stated | None:
    """The fields of the one time that two neighbouring parts make, or None if they are two times."""
    first_slots, second_slots = _slots(first), _slots(second)
    if ("shift" in first and "shift" in second) or not _slots_fit(first_slots, second_slots):
        return None
    slots, fields = first_slots | second_slots, first | second
    if "weekday" in slots and "shift" in fields and not fields.get("is_week") and abs(fields["shift"]) > 24:
        return None  # "On Friday, three days later" is two times.
    if fields.get("origin") == EVENT and "shift" in second and not first_slots <= _TIME_OF_DAY:
        return None  # So is "On Friday, a day after the storm".

    if "shift" in fields and fields["grain"] == Grain.YEAR:  # "In May of that year".
        if "month" not in first_slots or fields.get("is_vague"):
            return None
        fields["years_on"] = round(fields.pop("shift") / fields.pop("grain").hours)
    elif "year" in first_slots and "month" not in first_slots and "shift" not in first:
        return None  # Nothing joins on behind a bare year.

    if "clock" in slots and "part" in slots:
        clock, part_of_day = (first, second) if "clock" in first_slots else (second, first)
        hour = _hour_in(clock, part_of_day, has_day="day" in slots or "weekday" in slots)
        fields.update(hour=hour, hour_is_rough=False, hour_is_ambiguous=False)
    if not (first.get("is_fragment") and second.get("is_fragment")):
        fields.pop("is_fragment", None)
    return fields


def _slots_fit(first: set[str], second: set[str]) -> bool:
    """Whether two parts fill different slots, and leave no gap as an hour and a month with no day would."""
    if first & second:
        return False
    for one, other in ((first, second), (second, first)):
        if one <= _TIME_OF_DAY and not other & {"day", "weekday", "clock", "part"}:
            return False
    both = first | second
    is_weekday_of_no_day = "weekday" in both and "day" not in both and ("month" in both or "year" in both)
    return not is_weekday_of_no_day


def _hour_in(clock: Stated, part_of_day: Stated, has_day: bool) -> float:
    """The hour of a clock time in a part of the day. Two o'clock on Friday night is hour 26 of Friday."""
    hour = clock["hour"]
    if clock.get("hour_is_ambiguous"):
        hour = in_part_of_day(hour, part_of_day["hour"])
    is_past_midnight = has_day and part_of_day["hour"] == PARTS_OF_DAY["night"] and hour < 6
    return hour + 24 if is_past_midnight else hour


def _in_context(part: Part, text: str) -> TimePhrase:
    """The part as a phrase, with its preposition and with what the words around it tell of its role."""
    piece_of = _ending_at(_PIECE_OF, text, part.start, reach=40)
    lead = _ending_at(_PREPOSITION, text, piece_of.start() if piece_of else part.start, reach=40)
    start = lead.start() if lead else part.start
    preposition = (lead["word"] or "").lower() if lead else ""
    governor = _ending_at(_GOVERNED, text, start, reach=24)
    phrase = TimePhrase(start, part.end, words=(part.start, part.end), **part.fields)

    needs_no_preposition = phrase.shift is not None or phrase.direction is not None
    role = _ROLES.get(preposition, AT if needs_no_preposition and not governor else NAMED)
    is_possessive = text.startswith("'s", part.end)
    stands_alone = role == AT and not (piece_of or governor or _UNSETTLED.match(text, part.end))
    return dataclasses.replace(
        phrase,
        role=NAMED if is_possessive else role,
        dates_event=stands_alone and _gives_one_plain_time(phrase),
        is_habit=bool(governor and governor["habit"]),
    )


def _ending_at(pattern: re.Pattern[str], text: str, end: int, reach: int) -> re.Match[str] | None:
    """Searches the `reach` characters before `end` for a pattern that ends with `$`."""
    return pattern.search(text, max(0, end - reach), end)


def _gives_one_plain_time(phrase: TimePhrase) -> bool:
    """Whether a phrase gives a single time AD, no longer than a year, that needs no other event or date to place it."""
    if phrase.origin or phrase.last_day or phrase.may_swap or phrase.shift == 0:
        return False
    is_bc = phrase.year is not None and phrase.year <= 0
    is_longer_than_a_year = phrase.grain is not None and phrase.grain < Grain.YEAR
    return not (is_bc or is_longer_than_a_year)


def _range(first: TimePhrase, second: TimePhrase, link: str) -> tuple[TimePhrase, TimePhrase]:
    """Two phrases as the ends of a range, or as a list. `link` is the text between them.

    The first takes what it lacks from the second, as in "from May to July 1990".
    """
    only_one_has_an_hour = (first.hour is None) != (second.hour is None)
    if only_one_has_an_hour and not link.strip().isalpha():
        return first, second  # A dash between a day and an hour, or a stamp and a sentence.

    changes: dict[str, Any] = {"dates_event": False}
    changes.update(_year_from_second(first, second))
    changes.update(_clock_from_second(first, second))
    if first.lacks_era and first.year and second.year is not None and second.year <= 0:  # "From 58 to 50 BC".
        changes.update(year=1 - first.year, lacks_era=False)
    if first.hour is not None and second.hour is not None and second.zone is None:
        second = dataclasses.replace(second, zone=first.zone)

    is_list = "and" in link and first.role != BETWEEN
    if is_list:
        return dataclasses.replace(first, **changes), second
    role = BETWEEN if first.role == BETWEEN else FROM
    return dataclasses.replace(first, role=role, **changes), dataclasses.replace(second, role=UNTIL, dates_event=False)


def _year_from_second(first: TimePhrase, second: TimePhrase) -> Stated:
    """The year that the first of two months takes from the second. "November to March 1990" starts in 1989."""
    if first.year is not None or first.years_on is not None or not first.month or not second.month:
        return {}
    crosses_new_year = (first.month, first.day or 0) > (second.month, second.day or 0)
    years_back = 1 if crosses_new_year else 0
    if second.year is not None:
        return {"year": second.year - years_back, "lacks_century": second.lacks_century}
    if second.years_on is not None and (second.origin or second.years_on == 0):
        return {"years_on": second.years_on - years_back, "origin": second.origin}
    return {}


def _clock_from_second(first: TimePhrase, second: TimePhrase) -> Stated:
    """The day, zone and side of noon that the first of two hours takes from the second: "2 to 4 pm ET on 5 May"."""
    if first.hour is None or second.hour is None:
        return {}
    changes: Stated = {"zone": second.zone if first.zone is None else first.zone}
    has_no_day = first.day is None and first.weekday is None and first.shift is None
    if has_no_day and first.hour < second.hour:
        changes.update({name: getattr(second, name) for name in _OF_A_DAY})
    if first.hour_is_ambiguous and not second.hour_is_ambiguous:
        after_noon = first.hour % 12 + 12
        changes.update(hour=after_noon if after_noon <= second.hour else first.hour, hour_is_ambiguous=False)
    return changes
