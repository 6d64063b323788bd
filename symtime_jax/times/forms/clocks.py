"""The forms of a time of day."""

import re

from symtime_jax.times.calendar import Grain
from symtime_jax.times.forms.parts import (
    EVENT,
    HOUR_FIGURE,
    MERIDIEM,
    NAMED_HOURS,
    PART_OF_DAY,
    PARTS_OF_DAY,
    ROUGH_HOURS,
    Stated,
    clock_of,
    follows,
    form,
    in_part_of_day,
    number_of,
    precedes,
    rough_hour,
)
from symtime_jax.times.zones import ZONE_NAME

# A minus sign opens a zone only behind seconds or a space, or before four figures: "10:00-12:00" is a range.
_ZONE_IN_FIGURES = (
    r"(?:\+\d\d(?::?[0134][05])?|(?<=:\d\d:\d\d)-[01]\d(?::?[03]0)?|(?<= )-[01]\d:?[03]0|(?<=:\d\d)-0\d[03]0)(?![\w:])"
)
_ZONE = rf"(?: local time| ?\(?(?P<zone>{ZONE_NAME}|{_ZONE_IN_FIGURES})\)?)?"
# A colon also stands in ratios, docket numbers, verses and the lines of a transcript.
_LEADS_TO_FIGURES = (
    r"\b(?:ratios?|score|scale|odds|tit(?:er|re)s?|dilution)(?: of| to| was| is|:)?|\b(?:no|tr|dep|vol|ex)\.(?: at)?|§"
    r"|\b(?:UTC|GMT)[+−-]"
    r"|\b(?:case|verses?|Genesis|Exodus|Psalms?|Proverbs|Isaiah|Romans|Corinthians|Revelation)"
)
_GOES_ON_AS_FIGURES = r"-?(?i:cv|cr|mc|md|mj|bk|civ)(?![a-z])| (?:ratio|dilution|scale|mixture)\b"


@form(
    r"\d[:.]\d|\d ?[ap]\.?m|[ap]\.m|[ap]m\b|o'clock|past|quarter|in the|at night",
    rf"(?:(?P<turn>half|(?:a )?quarter|(?:five|ten|twenty)(?: minutes)?(?=.past))[- ](?P<side>past|to) )?"
    rf"(?P<hour>{HOUR_FIGURE})"
    rf"(?:(?:(?P<colon>:)|\.(?=\d\d ?{MERIDIEM}))(?P<minute>\d\d)(?::(?P<second>\d\d)(?:[.,]\d+)?)?)?"
    rf"(?: ?(?P<meridiem>{MERIDIEM}|(?<=:\d\d)(?-i:[ap])\b)|(?P<named> o'clock)|\b(?: hours\b| hrs\b)??)"
    rf"(?: in the (?P<part>{PART_OF_DAY})| at (?P<night>night))?{_ZONE}",
)
def _clock_time(match: re.Match[str]) -> Stated | None:
    part_of_day = PARTS_OF_DAY.get((match["part"] or match["night"] or "").lower())
    if not _is_clock_time(match, part_of_day):
        return None
    figures = match["hour"]
    hour, minute = number_of(figures), int(match["minute"] or 0)
    if hour > 24 or minute > 59 or int(match["second"] or 0) > 59:
        return None
    fields = clock_of(hour, minute + _minutes_past(match), match["second"], match["zone"])

    looks_like_24_hours = figures[0] == "0" or match["second"] or match["zone"]
    if hour > 12 or (looks_like_24_hours and not match["meridiem"]):
        return fields
    if match["meridiem"]:
        is_pm = match["meridiem"].lower().startswith("p")
        whole_hour = hour % 12 + (12 if is_pm else 0)  # "A quarter to 12 pm" counts back from noon.
        return fields | {"hour": (whole_hour + fields["hour"] - hour) % 24}
    if part_of_day:  # The part of the day is that of the time itself, not of the hour that it is "a quarter to".
        return fields | {"hour": in_part_of_day(fields["hour"], part_of_day)}
    return fields | {"hour_is_ambiguous": True, "is_in_figures": bool(match["colon"])}


@form(r"\d[.h]\d\d", rf"([01]?\d|2[0-3])([.h])([0-5]\d)(?P<unit> ?(?:hours|hrs|h))?\b(?![.,]\d|%){_ZONE}")
def _dotted_time(match: re.Match[str]) -> Stated | None:
    """Reads "at 14.30 on 5 May" and "at 14h30". With nothing to mark it, 14.30 is a number."""
    has_preposition = follows(match, r"\b(?:at|by|until|from)(?: about| around)?")
    has_leading_zero = len(match[1]) == 2 and match[1].startswith("0")
    is_marked = match[2] == "h" or has_leading_zero or (match["unit"] and len(match[1]) == 2)
    is_beside_a_day = precedes(match, r" on (?:the )?(?:\d|[A-Z][a-z]+day|[A-Z][a-z]+ \d)")
    follows_a_day = follows(match, r"\d{4}-\d\d-\d\d|\d [a-z]{3,9} \d{4},? at") and precedes(
        match, r"$|[,.:;]| [-–A-Z]"
    )
    is_time = match["zone"] or follows_a_day or (has_preposition and (is_marked or is_beside_a_day))
    return clock_of(int(match[1]), int(match[3]), zone=match["zone"]) if is_time else None


def _is_clock_time(match: re.Match[str], part_of_day: int | None) -> bool:
    """Whether a number is marked as a time of day, by its own form or by the words around it."""
    if not match["meridiem"] and (follows(match, _LEADS_TO_FIGURES) or precedes(match, _GOES_ON_AS_FIGURES)):
        return False
    if match["colon"] or match["meridiem"] or match["named"] or match["turn"]:
        return True
    if precedes(match, rf"(?: ?[-–] ?| to | and )\d\d?(?::\d\d)? ?(?i:{MERIDIEM})"):  # The 2 of "2 to 4 pm".
        return True
    if part_of_day:
        return follows(match, r"\b(?:at|about|around|approximately|by|until|from|to|before|after)")
    return False


def _minutes_past(match: re.Match[str]) -> int:
    """The minutes that "half past" or "a quarter to" adds to the hour."""
    turn = (match["turn"] or "").lower()
    if not turn:
        return 0
    if turn == "half":
        minutes = 30
    elif "quarter" in turn:
        minutes = 15
    else:
        minutes = number_of(turn.split()[0])
    return -minutes if match["side"].lower() == "to" else minutes


@form("|".join(NAMED_HOURS), rf"(?:12 )?({'|'.join(NAMED_HOURS)})\b{_ZONE}")
def _named_hour(match: re.Match[str]) -> Stated | None:
    name = match[1].lower()
    is_rough = name in ROUGH_HOURS
    if is_rough and precedes(match, " of (?:the|a) "):  # "The dawn of a new age".
        return None
    return clock_of(NAMED_HOURS[name], zone=match["zone"]) | {"hour_is_rough": is_rough}


@form("|".join(PARTS_OF_DAY), rf"(?:the (?:early )?)?({PART_OF_DAY})(?P<of> of(?= the [a-z]))?")
def _part_of_day(match: re.Match[str]) -> Stated:
    of_event = {"origin": EVENT, "shift": 0.0, "grain": Grain.DAY}
    return rough_hour(match[1]) | (of_event if match["of"] else {"is_fragment": True})
