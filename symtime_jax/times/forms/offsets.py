"""The forms that count from another time."""

import re

from symtime_jax.times.amounts import AMOUNT, HOURS_IN, NUMBER_WORDS, hours_of
from symtime_jax.times.calendar import Grain
from symtime_jax.times.forms.parts import (
    CREATED,
    DIRECTIONS,
    EVENT,
    LEADS_TO,
    ORDINAL,
    PART_OF_DAY,
    PARTS_OF_DAY,
    STAGE,
    Stated,
    follows,
    form,
    number_of,
    precedes,
    rough_hour,
    stage_of,
    which_of,
)

_UNITS = {"century": Grain.CENTURY, "decade": Grain.DECADE, "year": Grain.YEAR, "month": Grain.MONTH}
_UNITS |= dict.fromkeys(("fortnight", "week", "night", "day"), Grain.DAY)
_UNITS |= {"hour": Grain.MINUTE, "minute": Grain.MINUTE} | dict.fromkeys(("moment", "second", "instant"), Grain.SECOND)
_SIDES = {"before": -1, "prior to": -1, "of": 0, "after": 1, "following": 1}
_WORKING_DAY = r"(?:business|working|trading|banking|court) day"
_HOURS_OF_USE = r"\b(?:flight|flying|engine|airframe|operating|running|service)"  # Those are no time on the clock.
_DEADLINE = r"\b(?:within|no later than|not later than)"
_SHORT_UNITS = {"sec": "second", "min": "minute", "h": "hour", "hr": "hour", "wk": "week", "yr": "year"}
_SHORT_AMOUNT = rf"(\d{{1,3}}) ?({'|'.join([*_SHORT_UNITS, *_UNITS])})s?\b"
# An amount by which a text may step: one that `AMOUNT` matches, or one that is cut short, as "20min" is.
STEP = rf"(?:{AMOUNT}|(?:\d\d?|{'|'.join(NUMBER_WORDS)}) weekdays?\b|{_SHORT_AMOUNT.replace('(', '(?:')})"
_UNIT_CUE = r"(?:sec|moment|min|hour|hr|\d ?h\b|day|night|week|wk|month|year|yr|decade|centur)\w*"


@form("today|tonight|yesterday|tomorrow", r"(the day (?:before|after) )?(today|tonight|yesterday|tomorrow)\b")
def _near_day(match: re.Match[str]) -> Stated | None:
    if match[0].istitle() and follows(match, r"(?-i:[a-z] [A-Z]\w+) "):  # "In the newspaper USA Today".
        return None
    days = {"yesterday": -1, "tomorrow": 1}.get(match[2].lower(), 0) * (2 if match[1] else 1)
    fields: Stated = {"origin": CREATED, "shift": 24.0 * days, "grain": Grain.DAY}
    return fields | rough_hour("night") if match[2].lower() == "tonight" else fields


@form(
    r"(?:last|next|this|that|same|following|previous|preceding|the|another) "
    r"(?:day|week|month|year|morning|afternoon|evening|night|moment|instant|minute)",
    rf"{STAGE}(?:(?P<which>(?<!the )(?:last|next)|this|that(?: same)?|in another"
    r"|the (?:same|(?:very )?next|following|previous|preceding)|the) )"
    rf"(?P<unit>day|weekend|week|month|year|moment|instant|minute|{PART_OF_DAY})\b"
    rf"(?: (?P<side>before|after|following|prior to|of)\b(?P<leads>{LEADS_TO})?)?",
)
def _next_unit(match: re.Match[str]) -> Stated | None:
    """Reads phrases such as "last week", "the next morning" and "the day before"."""
    which, unit, side = match["which"].lower(), match["unit"].lower(), (match["side"] or "").lower()
    fields: Stated
    if which == "the" and _has_side(match, unit, side):
        count = _SIDES.get(side, 1)
        names_an_event = match["leads"] is not None and not precedes(match, " and ")
        fields = {"origin": EVENT if names_an_event else ""}
    elif which == "the" and not (stage_of(match) and unit in ("month", "year")):
        return None  # "The month" is no time, though "the end of the month" is.
    elif which == "in another":
        count = 1
        fields = {"origin": "", "words_end": match.end("unit")}
    else:
        count = DIRECTIONS.get(which.split()[-1], 0)
        fields = {"origin": which_of(match)["origin"], "words_end": match.end("unit")}

    if follows(match, r"\b(?:his|her|its|their|our|my|your|\w's)"):  # "Her last day".
        return None
    if unit in ("moment", "instant", "minute") and count < 1:  # "That moment", "last minute".
        return None
    return fields | _units_away(match, unit, count, fields["origin"])


def _has_side(match: re.Match[str], unit: str, side: str) -> bool:
    """Whether a word such as "before" follows the unit. "Of" counts only as in "the day of the storm"."""
    if side == "of":
        return unit == "day" and precedes(match, " (?:the|his|her|adm|surgery|operation|presentation|discharge)")
    return bool(side)


def _units_away(match: re.Match[str], unit: str, count: int, origin: str) -> Stated:
    """The fields of the morning, week or other unit that is `count` of them away from its origin."""
    if unit in PARTS_OF_DAY:
        relative: Stated = {"shift": 24.0 * count, "grain": Grain.DAY} if count or origin else {"direction": 0}
        return rough_hour(unit) | relative
    if unit.startswith("week"):
        share = (5 / 7 if unit == "weekend" else 0.0, 1)
        return {"shift": 168.0 * count, "grain": Grain.DAY, "is_week": True, "share": share}
    grain = _UNITS[unit]
    hours = HOURS_IN["moment" if grain > Grain.DAY else unit]
    return stage_of(match) | {"shift": count * hours, "grain": grain}


@form("date", r"(?:that(?: same)?|the same) date\b")
def _same_date(match: re.Match[str]) -> Stated:
    return {"shift": 0.0, "grain": Grain.DAY}


@form(
    _WORKING_DAY,
    rf"the (?:(?P<which>next|following|previous|preceding) {_WORKING_DAY}"
    rf"|(?P<number>{ORDINAL}) {_WORKING_DAY} (?P<side>after|following|before))\b",
)
def _working_day(match: re.Match[str]) -> Stated:
    """Reads "the next business day" and "the third working day after"."""
    if match["which"]:
        days, origin = DIRECTIONS[match["which"].lower()], ""
    else:
        days = number_of(match["number"]) * _SIDES[match["side"].lower()]
        origin = EVENT if precedes(match, r" (?!that\b)\w") else ""
    return {"shift": 24.0 * days, "grain": Grain.DAY, "skips_weekends": True, "origin": origin}


def offset_of(amount: str, sign: int) -> Stated:
    """Returns the fields of a step by an amount that `STEP` matches. `sign` is 1 for later, and -1 for earlier."""
    amount = re.sub(r"[- ]+(?=(?:hour|day|week|month|year))", " ", amount.lower())
    if re.search("second|minute|month", amount):  # "About two minutes" is as precise as its unit.
        amount = re.sub(r"^(?:about|around|approximately|roughly) ", "", amount)
    amount = amount.replace("weekday", "working day")
    if short := re.fullmatch(_SHORT_AMOUNT, amount):
        amount = f"{short[1]} {_SHORT_UNITS.get(short[2], short[2])}s"
    grain = max(grain for unit, grain in _UNITS.items() if unit[:-1] in amount.replace("today", ""))
    is_exact = re.match(r"(?:(?:only|just|exactly|a mere|a full|a further|another) )?(?:\d|an? |half|[a-z-]+ )", amount)
    is_vague = re.search(
        r"about|around|almost|near|rough|approx|some|over|than|least|few|several|many|couple| or | to ", amount
    )
    return {
        "shift": sign * hours_of(amount),
        "grain": max(grain, Grain.YEAR),
        "is_vague": bool(is_vague or not is_exact),
        "skips_weekends": bool(re.search(_WORKING_DAY, amount)),
    }


@form(
    rf"{_UNIT_CUE} (?:or \w+ |and a half )?"
    r"(?:later|after|thereafter|earlier|previous|before|ago|prior|following|from|into|post)",
    rf"(?P<amount>{STEP}) (?P<side>later|afterwards?|thereafter|earlier|previously|ago|from now|before(?:hand)?|after"
    r"|prior(?: to)?|following|post(?= )|into(?= (?:the|his|her|their) )|from(?= the date of| \d\d? ))"
    rf"\b(?P<leads>{LEADS_TO})?",
)
def _amount_away(match: re.Match[str]) -> Stated | None:
    side = match["side"].lower()
    leads = side in ("before", "after", "prior to", "following", "post", "into", "from") and match["leads"] is not None
    if follows(match, _HOURS_OF_USE):
        return None
    if precedes(match, " than") or (leads and follows(match, r"\b(?:for|took|spent|waited|lasted)")):
        return None
    if side in ("ago", "from now"):
        origin = CREATED
    elif leads and not precedes(match, " (?:and|but) "):
        origin = EVENT
    else:
        origin = ""
    sign = -1 if re.match("earl|prev|ago|bef|prior", side) else 1
    fields = offset_of(match["amount"], sign) | {"origin": origin}
    return fields | {"is_deadline": True} if follows(match, _DEADLINE) else fields


@form(r"^(?:in|within) ", rf"^(?:in|within)(?= [\w ]{{0,20}}(?:second|moment|minute)) ({AMOUNT})")
def _short_wait(match: re.Match[str]) -> Stated | None:
    return offset_of(match[1], 1) if precedes(match, r",| (?:he|she|they|we|I|it|the)\b| [A-Z]") else None


@form(rf"after .{{0,30}}{_UNIT_CUE}", rf"after ({STEP})")
def _wait(match: re.Match[str]) -> Stated | None:
    """Reads "after 48 hours". "After ten years of marriage" counts from a start that is not the last time told."""
    if match.start() == 0:
        is_wait = precedes(match, r",| (?:he|she|they|we|I|it|the)\b| [A-Z]")
    else:
        has_count = not match[1].isalpha()  # "After hours" is no wait.
        is_wait = has_count and precedes(match, r"$|[,.;)]| (?:and|but|when|with|the|he|she|they|we|it)\b")
    return offset_of(match[1], 1) | {"is_wait": match.start() > 0} if is_wait else None


@form("within", rf"within (?P<amount>{STEP})(?: (?P<side>of|from){LEADS_TO}|(?=$|[,.;)]| and ))")
def _deadline(match: re.Match[str]) -> Stated | None:
    if match.start() == 0 and not match["side"] and re.search("second|moment|minute", match["amount"]):
        return None  # "Within seconds" is a short wait.
    return offset_of(match["amount"], 1) | {"is_deadline": True, "origin": EVENT if match["side"] else ""}


@form(r"\bwill\b|'ll\b|time\b|\bnext ", rf"in ({AMOUNT})(?P<time>'s? time)?")
def _ahead(match: re.Match[str]) -> Stated | None:
    is_ahead = match["time"] or re.search(r"\bwill\b|'ll\b|\b[Nn]ext \w+(?: is|:)? $", match.string[: match.start()])
    return offset_of(match[1], 1) | {"origin": CREATED} if is_ahead else None
