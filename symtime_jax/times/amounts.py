"""Amounts of time in words or figures, such as "three days" or "half an hour"."""

import re
import statistics

HOURS_IN = {
    "instant": 1 / 3600,
    "second": 1 / 3600,
    "moment": 1 / 360,
    "minute": 1 / 60,
    "hour": 1.0,
    "night": 24.0,  # Nights are counted as days are: "for three nights".
    "day": 24.0,
    "week": 168.0,
    "fortnight": 336.0,
    "month": 730.0,
    "year": 8760.0,
    "decade": 87_600.0,
    "century": 876_000.0,
}
_ONE_NIGHT = 8.0
_WRITTEN_UNITS = ("year", "month", "day", "hour", "minute", "second")

_ONES = "one two three four five six seven eight nine"
_TEENS = "ten eleven twelve thirteen fourteen fifteen sixteen seventeen eighteen nineteen"
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
NUMBER_WORDS = {word: value for value, word in enumerate(f"{_ONES} {_TEENS}".split(), 1)} | {
    word: 10 * value for value, word in enumerate(_TENS.split(), 2)
}
_MULTIPLES = {"dozen": 12, "hundred": 100, "thousand": 1000, "million": 1_000_000}
_SEVERAL = 3.0
_VAGUE = {"couple": 2.0, "few": _SEVERAL, "several": 4.0, "some": _SEVERAL, "many": 6.0}

_WORD = "|".join(sorted(NUMBER_WORDS, key=len, reverse=True))
_MULTIPLE = "|".join(_MULTIPLES)
_NUMBER = (
    rf"(?:\d{{1,3}}(?:,\d{{3}}){{1,3}}|\d{{1,9}}(?:\.\d{{1,3}})?|(?:{_WORD})(?:(?:[- ]|-and-)(?:{_WORD}))?|an?)"
    rf"(?: (?:{_MULTIPLE})(?: and (?:{_WORD})(?:-(?:{_WORD}))?)?)?"
)
_HALF = r"[- ]and[- ]a[- ]half"
_COUNT = (
    r"(?:half an?|a half|(?:a|three)[- ]quarters? of an?|a couple(?: of)?|(?:a )?few|several|some|(?:a great )?many"
    rf"|{_NUMBER}(?:(?: or | to |[-–]){_NUMBER})?(?:{_HALF})?)"
)
_ADJECTIVE = (
    r"(?:more|long|short|brief|full|whole|further|straight|consecutive|successive|additional"
    r"|business|working|trading|banking|court|calendar)"
)
_UNIT = "|".join(HOURS_IN)
_PLURAL = "(?:" + "|".join(f"{unit}s" for unit in HOURS_IN if unit != "century") + "|centuries)"
_HEDGE = (
    r"(?:about|around|almost|nearly|roughly|approximately|only|just|barely|exactly|some|another|over|fully|well"
    r"|more than|at least|a total of|a period of|a further|a mere|a full|a good|a little)"
)

# A regular expression with no groups, for use with re.IGNORECASE. "Less than an hour" is left out: its unit is unknown.
AMOUNT = (
    rf"(?:{_HEDGE} ){{0,2}}(?:{_COUNT}[- ](?:{_ADJECTIVE} )?(?:{_PLURAL}|{_UNIT})|{_PLURAL})\b"
    rf"(?:{_HALF}| or (?:two|so|more)\b|,? (?:and )?{_NUMBER} {_PLURAL})?"
)
# A quick test that a lower-case sentence may hold an amount.
UNIT_WORD = re.compile(rf"(?:{_UNIT}|centuries)")

_PART = re.compile(rf"(.*?)\b({_UNIT}|centuries)s?\b")


def hours_of(amount: str) -> float:
    """The hours in a phrase that `AMOUNT` matches. A range counts as its middle, and "hours" alone as three."""
    amount = re.sub(rf"^(?:{_HEDGE} )+", "", amount.lower())
    hours = 0.0
    for count, word in _PART.findall(amount):
        unit = HOURS_IN.get(word, HOURS_IN["century"])
        number = _count(count, plural=word + "s" in amount or word == "centuries")
        hours += _ONE_NIGHT if word == "night" and number == 1 else number * unit
        if amount.endswith(("half", "or two")):
            hours += unit / 2
    return hours


def amount_of(hours: float) -> str:
    """Writes a number of hours in words, with at most two units: "1 hour 20 minutes"."""
    unit = _leading_unit(hours)
    count, rest = divmod(hours + 1e-9, HOURS_IN[unit])
    counts = {unit: int(count)}
    if unit != _WRITTEN_UNITS[-1]:
        next_unit = _WRITTEN_UNITS[_WRITTEN_UNITS.index(unit) + 1]
        counts[next_unit] = round(rest / HOURS_IN[next_unit])
    return " ".join(f"{number} {name}{'' if number == 1 else 's'}" for name, number in counts.items() if number)


def _leading_unit(hours: float) -> str:
    """Years, months or days if they measure the amount exactly, and else the largest unit that it fills."""
    for unit in ("year", "month"):
        if hours % HOURS_IN[unit] == 0:
            return unit
    if hours % HOURS_IN["day"] == 0 and hours < HOURS_IN["year"]:
        return "day"
    return next((unit for unit in _WRITTEN_UNITS if hours >= HOURS_IN[unit]), "second")


def _count(text: str, plural: bool) -> float:
    """How many units the words before a unit stand for. `plural` says whether that unit is in the plural."""
    text, halves = re.subn(_HALF, "", text)
    if "quarter" in text:
        return 0.75 if "three" in text else 0.25
    if "half" in text:
        return 0.5
    ends = [_number(end) for end in re.split(r" or | to |(?<=\d)[-–]", text.rstrip("- "))]
    count = statistics.mean(ends)
    if not count and not plural:  # "An hour".
        count = 1.0
    elif not count and "0" not in text:  # "Hours", but not "0 hours".
        count = _SEVERAL
    return count + halves / 2


def _number(text: str) -> float:
    value = 0.0
    for word in re.findall(r"\d[\d,.]*|[a-z]+", text):
        if word in _MULTIPLES:
            value = (value or 1) * _MULTIPLES[word]
        elif word[0].isdigit():
            value += float(word.replace(",", ""))
        else:
            value += NUMBER_WORDS.get(word) or _VAGUE.get(word, 0)
    return value
