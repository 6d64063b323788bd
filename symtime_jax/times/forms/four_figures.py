"""Clock times in four figures, such as "at 1350" and "1420Z", which look like years and counts."""

import re

from symtime_jax.times.calendar import MONTHS
from symtime_jax.times.forms.parts import Stated, clock_of, follows, form, precedes
from symtime_jax.times.zones import ZONE_NAME

_CUE = r"(?<!\d)[0-2]\d[0-5]\d(?!\d)"
_FIGURES = r"(?P<hour>[01]\d|2[0-3]|24(?=00))(?P<minute>[0-5]\d)(?::(?P<second>[0-5]\d)(?:\.\d+)?)?"
_MARK = (
    r"(?P<hours> ?(?:hours|hrs?|h)\b)?"
    rf"(?P<mark>(?-i: ?Z\b|L\b)| zulu\b| local time| local(?![ -]?\w)| ?\(?(?P<zone>{ZONE_NAME}))?"
)
_CLOCK = rf"{_FIGURES}{_MARK}(?:(?<=[A-Z])(?<!time)\))?(?![\w%°/]|[.,:]\d)"

_ROUGHLY = r"\b(?:about|around|approximately|roughly)"
_LEADS_TO_CLOCK = rf"{_ROUGHLY}|\b(?:at|by|until|till|from|to|between|and|before|after|since)|\btime:|\d ?[-–]"
_MONTH = "(?:" + "|".join(month[:3] for month in MONTHS) + r")[a-z]*\.?"
_WHOLE_DATE = rf"(?:\d{{4}}-\d\d-\d\d|\d\d?/\d\d?/\d{{2,4}}|{_MONTH} \d\d?,? \d{{4}}|\d {_MONTH} \d{{4}})"
# What may stand behind a time. A unit or a street may not: "at 1500 feet", "at 1600 Mill Road".
_ENDS_A_TIME = (
    r"$|[,.;:)\]]| ?[-–—]| \(| (?:on|the|an?|he|she|they|we|I|it|his|her|their|and|but|when|while|that|this|with|for|to"
    r"|in|from|by|after|as|under|there|was|were|is|had|en|yesterday|today|tomorrow|next|sharp"
    r"|near|over|during|before|until|about|[a-z]{2,}(?:ed|ing|ly))\b"
)
# "Id. at 1312" cites a page, and "valued at 1500" gives an amount.
_LEADS_TO_NUMBER = (
    r"(?:(?<!a\.m)(?<!p\.m)\.,?|\d(?:d|th)|supra,?|\b(?:valued|priced|estimated|stood|stands|set|capped|peaked"
    r"|fixed|measured|rated|sold|traded|elevated|high|low|counts?|levels?|index|rate|\w+cytes|platelets))"
    r" (?:at|about)(?: \w+)?"
)
_LIKELY_YEARS = range(1940, 2060)


def _clock(match: re.Match[str]) -> Stated:
    is_utc = (match["mark"] or "").strip().lower() in ("z", "zulu")
    fields = clock_of(int(match["hour"]), int(match["minute"]), match["second"], "Z" if is_utc else match["zone"])
    return fields | {"has_four_figures": True}


def _opens_a_line(match: re.Match[str]) -> bool:
    return match.string[: match.start()] in ("", "[", "(") and precedes(match, r"[:\])]| ?[-–—]| [A-Z]|$")


@form(_CUE, _CLOCK)
def _plain_clock(match: re.Match[str]) -> Stated | None:
    """Reads four figures that their own sentence shows to be a time of day."""
    if match["mark"]:
        is_zone_of_a_year = follows(match, rf"{_MONTH}(?: \d\d?,?)?|\bin|:\d\d")
        return None if is_zone_of_a_year else _clock(match)
    has_preposition = follows(match, _LEADS_TO_CLOCK)
    has_leading_zero = match["hour"].startswith("0")
    if match["hours"]:
        counts_hours = precedes(match, r" (?:of|total|flight|in (?:the|this) (?:make|type))\b") or follows(
            match, r"(?:ed|had|has|for) about"
        )
        is_time = has_leading_zero or (not counts_hours and (has_preposition or _opens_a_line(match)))
    elif follows(match, _LEADS_TO_NUMBER):
        is_time = False
    elif has_leading_zero or match["second"]:
        opens_range = precedes(match, r" ?[-–] ?[0-2]\d[0-5]\d(?![-\d])") and follows(match, r"[a-z]{3} |\(")
        is_cited = not has_leading_zero and not follows(match, rf"{_ROUGHLY}|\b(?:at|until|by)|^")
        is_counted = follows(match, r"[-–]") and not follows(match, r"\b[0-2]\d[0-5]\d ?[-–]")
        stands_as_time = has_preposition or opens_range or _opens_a_line(match) or follows(match, rf"{_WHOLE_DATE},?")
        is_time = stands_as_time and not (is_cited or is_counted or follows(match, r"(?:19|20)\d\d-"))
    else:
        opens_sentence = follows(match, rf"^At(?: {_ROUGHLY})?") and precedes(match, r" [A-Z]\w+ [a-z]+\b")
        has_lead = follows(match, rf"\btime:|\bat(?: {_ROUGHLY})?|{_WHOLE_DATE}(?:,? {_ROUGHLY})?")
        is_time = opens_sentence or (has_lead and precedes(match, _ENDS_A_TIME))
    return _clock(match) if is_time else None


@form(_CUE, _CLOCK, needs_four_figures=True)
def _likely_clock(match: re.Match[str]) -> Stated | None:
    """Reads "about 1405" and "until 1420" in a document that is known to write its clock times so."""
    if _opens_a_line(match):
        return _clock(match)
    if match["hours"] or follows(match, _LEADS_TO_NUMBER) or not precedes(match, _ENDS_A_TIME):
        return None
    if precedes(match, r"(?: to | and | ?[-–] ?)\d+ (?:ft|feet|rpm|lbs?|pounds|m|meters|metres|kg)\b"):
        return None
    may_be_a_year = int(match["hour"] + match["minute"]) in _LIKELY_YEARS
    is_time = follows(match, _ROUGHLY if may_be_a_year else _LEADS_TO_CLOCK)
    return _clock(match) if is_time else None
