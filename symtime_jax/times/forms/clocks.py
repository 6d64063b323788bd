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


@form(
    r"\d[:.]\d|\d ?[ap]\.?m|[ap]\.m|[ap]m\b|\d{4} h|o'clock|past|quarter|in the|at night",
    rf"(?:(?P<turn>half|(?:a )?quarter|(?:five|ten|twenty)(?: minutes)?(?=.past))[- ](?P<side>past|to) )?"
    rf"(?:(?P<military>\d{{4}}) (?:hours|hrs)\b|(?P<hour>{HOUR_FIGURE})"
    rf"(?:(?:(?P<colon>:)|\.(?=\d\d ?{MERIDIEM}))(?P<minute>\d\d)(?::(?P<second>\d\d)(?:[.,]\d+)?)?)?"
    rf"(?: ?(?P<meridiem>{MERIDIEM})|(?P<named> o'clock)|\b(?: hours\b| hrs\b)??))"
    rf"(?: in the (?P<part>{PART_OF_DAY})| at (?P<night>night))?{_ZONE}",
)
def _clock_time(match: re.Match[str]) -> Stated | None:
    part = PARTS_OF_DAY.get((match["part"] or match["night"] or "").lower())
    is_led = follows(match, r"\b(?:at|about|around|approximately|by|until|from|to|before|after)")
    is_marked = match["colon"] or match["meridiem"] or match["named"] or match["turn"]
    is_marked = is_marked or precedes(match, rf"(?: ?[-–] ?| to | and )\d\d?(?::\d\d)? ?(?i:{MERIDIEM})")
    if not (is_marked or (is_led and (part or match["military"]))) or follows(match, r"ratio(?: of)?|score(?: of)?"):
        return None
    figures = match["military"] or match["hour"]
    hour, minute = divmod(int(figures), 100) if match["military"] else (number_of(figures), int(match["minute"] or 0))
    if hour > 24 or minute > 59 or int(match["second"] or 0) > 59:
        return None
    if turn := (match["turn"] or "").lower():
        minutes = 30 if turn == "half" else 15 if "quarter" in turn else number_of(turn.split()[0])
        minute += -minutes if match["side"].lower() == "to" else minutes
    fields = clock_of(hour, minute, match["second"], match["zone"])
    if hour > 12 or (
        not match["meridiem"] and (match["military"] or figures[0] == "0" or match["second"] or match["zone"])
    ):
        return fields
    if match["meridiem"]:
        return fields | {"hour": fields["hour"] % 12 + 12 * match["meridiem"].lower().startswith("p")}
    if part:  # The part of the day is that of the time itself, not of the hour that it is "a quarter to".
        return fields | {"hour": in_part_of_day(fields["hour"], part)}
    return fields | {"hour_is_ambiguous": True, "is_in_figures": bool(match["colon"])}


@form("|".join(NAMED_HOURS), rf"(?:12 )?({'|'.join(NAMED_HOURS)})\b{_ZONE}")
def _named_hour(match: re.Match[str]) -> Stated | None:
    if precedes(match, " of (?:the|a) ") and match[1].lower() in ROUGH_HOURS:
        return None
    return clock_of(NAMED_HOURS[match[1].lower()], zone=match["zone"]) | {
        "hour_is_rough": match[1].lower() in ROUGH_HOURS
    }


@form("|".join(PARTS_OF_DAY), rf"(?:the (?:early )?)?({PART_OF_DAY})(?P<of> of(?= the [a-z]))?")
def _part_of_day(match: re.Match[str]) -> Stated:
    of_event = {"origin": EVENT, "shift": 0.0, "grain": Grain.DAY}
    return rough_hour(match[1]) | (of_event if match["of"] else {"is_fragment": True})
