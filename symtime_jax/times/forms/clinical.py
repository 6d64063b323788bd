"""The forms that count from an admission, an operation or a birth, as case reports do."""

import re

from symtime_jax.times.amounts import HOURS_IN, NUMBER_WORDS
from symtime_jax.times.calendar import Grain
from symtime_jax.times.forms.offsets import STEP, offset_of
from symtime_jax.times.forms.parts import (
    BIRTH,
    DELIVERY,
    DISCHARGE,
    EVENT,
    FIRST_DAY,
    FOLLOW_UP,
    LEADS_TO,
    OPERATION,
    ORDINAL,
    PREGNANCY,
    Stated,
    follows,
    form,
    number_of,
    precedes,
)

_POSTOPERATIVE = r"post[- ]?(?:op(?:erative(?:ly)?|eration)?|surg(?:ery|ical))\b"
# The words that name each origin beside a number of days.
_NAMES = {
    OPERATION: _POSTOPERATIVE,
    DELIVERY: r"post[- ]?(?:partum|natal|delivery)\b",
    FIRST_DAY: r"(?:hospital(?:i[sz]ation| stay)?|(?:post[- ]?)?admission|inpatient)\b",
    BIRTH: r"(?:life|age)\b",
    PREGNANCY: r"(?:gestation(?:al)?|pregnancy|amenorrh?o?ea)\b",
    FOLLOW_UP: r"follow[- ]?up\b",
}
_OCCASIONS = {"admission": FIRST_DAY, "presentation": FIRST_DAY, "discharge": DISCHARGE, "birth": BIRTH}
_NAME = "|".join(_NAMES.values())
_NAME_BEHIND = rf"(?:'? (?:(?:of|on|into) (?:the |his |her )?)?(?P<behind>{_NAME}))"
_NUMBER = rf"(?:\d{{1,3}}|{'|'.join(NUMBER_WORDS)})\b(?![:.,/]\d)"
_OF_AN_EVENT = rf"(?: (?P<side>after|following|post|of){LEADS_TO})"


def _origin_named(words: str) -> str:
    return next(origin for origin, name in _NAMES.items() if re.fullmatch(name, words, re.IGNORECASE))


def _numbered(match: re.Match[str], unit: str) -> Stated | None:
    """The fields of a numbered day or week. The day of admission or birth is day 1, and that of an operation day 0."""
    name = match["before"] or match["behind"]
    side = (match["side"] or "").lower()
    origin = _origin_named(name) if name else EVENT if side else FIRST_DAY
    counts_from_zero = (name or "").lower().startswith("post") or side not in ("", "of")
    count = number_of(match["number"]) - (0 if counts_from_zero and unit == "day" else 1)
    if count < 0:
        return None
    if unit == "day":
        return {"origin": origin, "shift": 24.0 * count, "grain": Grain.DAY}
    grain = Grain.DAY if unit == "week" else Grain.MONTH
    return {"origin": origin, "shift": (count + 0.5) * HOURS_IN[unit], "grain": grain, "is_vague": True}


@form(
    r"(?:day|week) #?\w",
    rf"(?:(?P<before>{_NAME})[- ])?(?P<unit>day|week) #?(?P<number>{_NUMBER})(?:{_NAME_BEHIND}|{_OF_AN_EVENT})?",
)
def _numbered_day(match: re.Match[str]) -> Stated | None:
    """Reads "on postoperative day 3" and "by day 5 of life"."""
    has_lead = follows(match, r"\b(?:on|by|at|until|from)|^|\(")
    is_told = has_lead or (match["before"] and match["number"].isdigit())
    return _numbered(match, match["unit"].lower()) if is_told else None


@form(
    r"(?:st|nd|rd|th) (?:[\w-]+ ){0,2}(?:day|week|month)",
    rf"(?:(?:the|his|her) )?(?P<number>{ORDINAL}) (?:(?P<before>{_NAME}) )?(?P<unit>day|week|month)\b"
    rf"(?:{_NAME_BEHIND}|{_OF_AN_EVENT})?",
)
def _ordinal_day(match: re.Match[str]) -> Stated | None:
    """Reads "the third postoperative day" and "on the 11th day of life", but not "the first week of May"."""
    unit = match["unit"].lower()
    if match["before"] or match["behind"]:
        return _numbered(match, unit)
    is_of_the_calendar = match["side"] and precedes(match, r" (?:[A-Z\d]|(?:\w+ ){1,2}(?:week|month|year)\b)")
    is_told = unit == "day" and follows(match, r"\b(?:on|by)") and not is_of_the_calendar
    return _numbered(match, unit) if is_told else None


@form(r"pod|dpo|dol|hd", r"(?-i:(POD|DOL|HD) ?[#-]?(\d{1,3})|(\d{1,3}) ?DPO)\b(?![.:]\d)")
def _abbreviated_day(match: re.Match[str]) -> Stated | None:
    origin = {"DOL": BIRTH, "HD": FIRST_DAY}.get(match[1], OPERATION)
    if origin != OPERATION and not follows(match, r"\b(?:on|by)"):
        return None
    days = int(match[2] or match[3]) - (0 if origin == OPERATION else 1)
    return {"origin": origin, "shift": 24.0 * days, "grain": Grain.DAY}


@form(
    r"post|life|of age|gestation|pregnan|amenor|follow[- ]?up|hospital|admission",
    rf"(?:the )?(?P<amount>{STEP}){_NAME_BEHIND}",
)
def _amount_since(match: re.Match[str]) -> Stated | None:
    """Reads "2 weeks postoperatively", "at 6-month follow-up" and "after 97 days of life"."""
    origin = _origin_named(match["behind"])
    is_a_point = match["behind"].lower().startswith("post") or " into " in match[0]
    if follows(match, r"\bfor") or not (is_a_point or follows(match, r"\b(?:at|after|by|on|until)(?: an?| his| her)?")):
        return None
    fields = offset_of(match["amount"], 1) | {"origin": origin}
    return fields | {"is_step": True}


@form(r"pta\b|pre-?op", rf"(?P<amount>{STEP}) (?:(?P<admission>(?-i:PTA))|pre-?op(?:eratively)?)\b")
def _amount_before(match: re.Match[str]) -> Stated:
    return offset_of(match["amount"], -1) | {"origin": FIRST_DAY if match["admission"] else OPERATION}


@form("history", rf"(?:an? (?=\S+[- ](?:hour|day|week|month|year)))?(?P<amount>{STEP})'?[- ]history(?= of)")
def _history(match: re.Match[str]) -> Stated:
    return offset_of(match["amount"], -1) | {"origin": FIRST_DAY, "dates_what_follows": True}


@form("|".join(_OCCASIONS), rf"(?:on|upon|at) (?:the time of )?({'|'.join(_OCCASIONS)})\b(?! of)")
def _on_admission(match: re.Match[str]) -> Stated:
    return {"origin": _OCCASIONS[match[1].lower()], "shift": 0.0, "grain": Grain.DAY}


@form(r"age of \w+ (?:day|week|month)", rf"the age of (?=\w+ (?:day|week|month))({STEP})")
def _age_of_an_infant(match: re.Match[str]) -> Stated:
    return offset_of(match[1], 1) | {"origin": BIRTH}


@form(r"\bage", rf"(?:the )?age (?:of )?(\d\d?|{'|'.join(NUMBER_WORDS)})\b(?![-.]\w| (?:day|week|month))(?: years)?")
def _age(match: re.Match[str]) -> Stated | None:
    fields = {"origin": BIRTH, "shift": (number_of(match[1]) + 0.5) * HOURS_IN["year"], "grain": Grain.YEAR}
    return fields | {"is_vague": True} if follows(match, r"\b(?:at|since)") else None
