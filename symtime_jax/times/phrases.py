"""The phrases that say when: the parts of a time joined up, with the word that ties each to its event."""

import dataclasses
import functools
import itertools
import re
from typing import Any

from symtime_jax.times.calendar import Grain
from symtime_jax.times.forms.parts import EVENT, NEXT_DATE, Part, Stated
from symtime_jax.times.joining import whole_times
from symtime_jax.times.zones import Zone

# How a time bears on its event. `NAMED` is a time with no preposition of its own, or with one such as "of".
AT, FROM, BETWEEN, UNTIL, BEFORE, AFTER, BY, NAMED = "at", "from", "between", "until", "before", "after", "by", "named"
_ROLES = dict.fromkeys(("in", "on", "at", "during", "around", "about", "circa", "c.", "dated", "as of"), AT)
_ROLES |= {"from": FROM, "since": FROM, "between": BETWEEN, "until": UNTIL, "till": UNTIL, "through": UNTIL}
_ROLES |= {"before": BEFORE, "prior to": BEFORE, "after": AFTER, "by": BY}
_PREPOSITION = re.compile(
    rf"(?<!\.)\b(?:(?:early|earlier|late|later|also|then|finally) )?(?:(?P<word>{'|'.join(map(re.escape, _ROLES))}) "
    r"(?:or about |about |around |approximately |exactly |roughly |(?:well|just) (?:past|after|before) )?)?$",
    re.IGNORECASE,
)
_RANGE = re.compile(r" ?[-–—] ?|,? (?:to|until|till|through|and) (?:well |just |about |past )*", re.IGNORECASE)
# The fields of a `TimePhrase` that say which day it is.
_OF_A_DAY = (
    *("year", "month", "day", "weekday", "holiday", "may_swap", "lacks_century"),
    *("shift", "grain", "origin", "direction", "skips_weekends"),
)
# "On the last night of 1916" is in 1916.
_PIECE_OF = re.compile(r"\b(?:the (?:\w+ )?(?:day|night|week|weekend|half|part|\w+day)s? (?:of|in)) $", re.IGNORECASE)
_ADDRESS = re.compile(r"(?:\w+://|www\.)\S+")
# Every form holds one of these. Most sentences have none, and are passed over at once.
_CUE = re.compile(
    r"\d|day|morning|noon|evening|night|dawn|sunrise|sunset|dusk|o'clock|past |quarter|[ap]\.?m\b|second|moment|instant"
    r"|minute|hour|week|month|year|decade|centur|spring|summer|autumn|fall|winter|christmas|\bage|morrow"
    r"|easter|thanksgiving|hallowe|pentecost|mardi|teen|twenty|thousand|hundred|admission|presentation|discharge|date"
    r"|birth"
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
        holiday: The name of the holiday that gives the month and the day. With no year, those two are only typical.
        has_four_figures: Whether the hour is written as 1405.
        skips_weekends: Whether the shift counts working days.
        is_wait: Whether the phrase is such as "after two days". A run of those counts from one start.
        is_deadline: Whether the shift is only the longest, as in "within 30 days".
        is_step: Whether the shift gives a point even behind "after", as in "after 5 days of life".
        dates_what_follows: Whether the phrase dates the words behind it, as "a 3-day history" does.
        is_cited: Whether it is the year of a legal citation, as in "(1st Cir. 1993)". The story does not go on from it.
        is_misread: Whether a letter stands for a figure, as in "2O18". Such a phrase states nothing.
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
    holiday: str = ""
    has_four_figures: bool = False
    skips_weekends: bool = False
    is_wait: bool = False
    is_deadline: bool = False
    is_step: bool = False
    dates_what_follows: bool = False
    is_cited: bool = False
    is_misread: bool = False


@functools.lru_cache(maxsize=4096)
def find_time_phrases(sentence: str, has_four_figures: bool = False) -> tuple[TimePhrase, ...]:
    """Returns the phrases of a sentence that say when, in order. A range gives one phrase for each of its ends.

    `has_four_figures` says that the sentence's document writes clock times as 1405, so that "about 1405" is no year.
    """
    if not _CUE.search(sentence.lower()):
        return ()
    # Web addresses are blanked out, since the dates in them tell of no event.
    text = _ADDRESS.sub(lambda address: "_" * len(address[0]), sentence.replace("’", "'"))
    separate = [_in_context(part, text) for part in whole_times(text, has_four_figures)]

    phrases = list(separate)
    for index, (first, second) in enumerate(itertools.pairwise(separate)):
        link = _RANGE.fullmatch(text, first.words[1], second.words[0])
        if link and first.role != UNTIL:
            phrases[index], phrases[index + 1] = _range(phrases[index], second, link[0])
        elif first.origin == EVENT and _is_date_behind(first, second, text):
            phrases[index] = dataclasses.replace(phrases[index], origin=NEXT_DATE)
    return tuple(phrases)


def _is_date_behind(offset: TimePhrase, date: TimePhrase, text: str) -> bool:
    """Whether an offset counts from the date that follows it, as in "ten days after 5 May"."""
    return text[offset.end : date.words[0]] in (" ", " the ") and date.day is not None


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
    if phrase.is_deadline:
        role = BY
    elif phrase.is_step or phrase.dates_what_follows:
        role = AT if role in (AFTER, NAMED) else role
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
    if phrase.origin or phrase.last_day or phrase.may_swap or phrase.shift == 0 or phrase.is_misread:
        return False
    if phrase.is_wait or phrase.skips_weekends or (phrase.is_week and phrase.day):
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
