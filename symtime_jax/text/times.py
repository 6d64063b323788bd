"""The phrases that say when: dates, clock times, weekdays and relative expressions."""

import dataclasses
import functools
import re

from symtime_jax.text.amounts import AMOUNT, HOURS_IN, NUMBER_WORDS, hours_of

MONTHS = "January February March April May June July August September October November December".split()  # noqa: SIM905
WEEKDAYS = ["Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"]
PARTS_OF_DAY = {"morning": 8, "afternoon": 15, "evening": 19, "night": 22}
ROUGH_HOURS = {"dawn": 6, "daybreak": 6, "sunrise": 6, "sunset": 18, "dusk": 19, "nightfall": 20}
NAMED_HOURS = ROUGH_HOURS | {"noon": 12, "midday": 12, "midnight": 0}

# A month needs its capital, or "may" and "march" would be dates.
_MONTH = rf"(?-i:{'|'.join(MONTHS)}|(?:Jan|Feb|Mar|Apr|Jun|Jul|Aug|Sept?|Oct|Nov|Dec)\b\.?)(?!\w)"
_WEEKDAY = rf"(?:{'|'.join(WEEKDAYS)})\b"
_PART = rf"(?:{'|'.join(PARTS_OF_DAY)})\b"
_ORDINAL = r"\d\d?(?:st|nd|rd|th)\b"
_DAY = rf"(?:{_ORDINAL}|\d\d?\b(?![:.]\d))"
_YEAR = r"(?:1\d|20)\d\d\b(?![,.]\d)"
# "On 2 July, 114 delegates met" has no year.
_EARLY_YEAR = r"\d{3}(?=[,.;] |\.?$| (?:AD|CE|BC|he|she|they|the|and)\b)"
_OF_YEAR = (
    rf"(?:(?:, ?| of | )(?:{_YEAR}|{_EARLY_YEAR})|,? (?:of )?(?:that(?: same)?|the (?:same|next|following)) year)"
)
_DATE = (
    rf"(?:(?:{_WEEKDAY},? )?(?:(?:the )?{_DAY} (?:of )?{_MONTH}|{_MONTH} (?:the )?{_DAY}){_OF_YEAR}?"
    r"|\d{4}-\d\d-\d\d\b)"
)
# "The 25th" is a day unless a noun follows, as in "the 25th anniversary".
_BARE_DAY = (
    rf"(?:{_WEEKDAY},? )?the {_ORDINAL}"
    r"(?=[,.;:]|$| (?:he|she|they|we|I|it|the|a|an|and|at|his|her|their)\b| (?-i:[A-Z]\w+ [a-z]))"
)
_ON_DAY = rf"(?:the (?:early )?{_PART} of )?(?:{_DATE}|{_BARE_DAY}|{_WEEKDAY})(?: {_PART})?"

_HOUR = rf"(?:\d\d?|{'|'.join(word for word, value in NUMBER_WORDS.items() if value <= 12)})"
_MERIDIEM = r"(?:[ap]\.m\b(?:\.(?!$))?|[ap]m\b)"
_CLOCK = (
    rf"(?:{_HOUR}(?:[:.]\d\d(?::\d\d)?)? ?{_MERIDIEM}|\d\d?:\d\d(?::\d\d)?\b(?: hours| hrs)?|\d{{4}} (?:hours|hrs)"
    rf"|(?:half|(?:a )?quarter)[- ](?:past|to) {_HOUR}\b(?: o'clock)?|{_HOUR} o'clock"
    rf"|{_HOUR}(?= in the {_PART}| at night)|(?:{'|'.join(NAMED_HOURS)})\b)"
    rf"(?: in the {_PART}| at night)?(?: local time| (?-i:UTC|GMT|[A-Z]{{1,2}}[SDE]?T)\b)?"
)
_AT_CLOCK = rf"(?:at (?:about |around |approximately |exactly )?|(?:about|around) (?=\d\d?:|{_HOUR} o'clock)){_CLOCK}"
_NEXT_DAY = rf"(?:on )?(?:(?:the )?(?:very )?(?:next|following)|the previous) (?:day\b|{_PART})"
_THAT_DAY = rf"(?:that|that same|the same) {_PART}"
_STAGE = r"(?:(?:early|late|mid)[- ]|the (?:spring|summer|autumn|fall) of )?"
_CLAUSE_FOLLOWS = r"(?=,| (?:he|she|they|we|I|it|the)\b| (?-i:[A-Z]))"

CLOCK = re.compile(rf"\b(?:at|about|around) (?:\w+ly |about |around )?({_CLOCK})", re.IGNORECASE)

# The name of the group that matches is the phrase's form. A `reference` is a date with no preposition of its own.
MENTION = re.compile(
    r"\b(?:(?:early|earlier|late|later|also|then|finally) )?(?:"
    rf"(?P<next_day>(?:{_AT_CLOCK} )?{_NEXT_DAY}(?:,? {_AT_CLOCK})?)"
    rf"|(?P<calendar>{_AT_CLOCK}(?:,? on {_ON_DAY}| {_WEEKDAY}| {_THAT_DAY})?"
    rf"|on {_ON_DAY}(?:,? {_AT_CLOCK})?|in {_STAGE}(?:{_MONTH}(?! {_DAY}){_OF_YEAR}?|{_YEAR})|{_THAT_DAY})"
    r"|(?P<next_unit>(?:in )?the (?:next|following|previous) (?:week|month|year)\b"
    r"|the (?:day|night|week|year) before(?=[,.;]))"
    r"|(?P<next_moment>(?:the next|in another) (?:moment|instant|minute)\b)"
    rf"|(?P<shift>{AMOUNT} (?:later|afterwards?|earlier|previously|(?:before|after)(?=[,.;]))\b)"
    rf"|(?P<wait>^(?:after|(?:in|within)(?= [\w ]{{0,20}}(?:second|moment|minute))) {AMOUNT}{_CLAUSE_FOLLOWS})"
    rf"|(?P<reference>{_DATE}|{_MONTH},? {_YEAR}|(?<=[a-z] ){_YEAR}(?=[,.;]|$)))",
    re.IGNORECASE,
)

# `MENTION` is slow, so it is tried only just ahead of one of these, which every mention holds.
CUE = re.compile(
    rf"\d(?:\d{{3}}|:\d|(?:th|st|nd|rd)\b| ?[apAP]\.?[mM]\b)| (?:{'|'.join(month[:3] for month in MONTHS)})"
    r"|day\b|morning|noon|evening|night|Next |minute|moment"
    r"| (?:o'clock|[ap]\.?m\b|dawn|daybreak|sunrise|sunset|dusk|half.past|quarter|later|afterward|earlier|previous"
    r"|before[,.;]|after[,.;]|next |following |instant|seconds)|^After "
)

# After these a phrase gives no one time: "in 1990 and 1991", "on 4–5 March", "in 1200 BC", "the next day's paper".
UNSETTLED = re.compile(
    r"[-–/]| ?[-–] ?\d|'s| BCE?\b| than\b|, \d{4}"
    rf"|,? (?:and|or|to|through|until) (?:again )?(?:in |on )?(?:\d|{_MONTH}|two\b|so\b)"
)
# Behind these it is part of a longer phrase: "until the next morning", "on Thursdays at 9:30".
GOVERNED = re.compile(
    r"(?:\b(?:for|over|by|until|till|of|from|since|during|within|than|through|to|into|every|spent)|days) $",
    re.IGNORECASE,
)

_REACH = 50  # How far ahead of its first cue a mention may start.
_OPENER = re.compile(r"\b\w")


@dataclasses.dataclass(frozen=True)
class TimePhrase:
    """A phrase that says when, with only the fields that it states.

    Attributes:
        start, end: Its characters in the sentence.
        dates_event: False for a date that only sets the scene, as in "since May 1990".
        hour: The time of day, with minutes as a fraction.
        hour_is_rough: The hour stands for a part of the day.
        hour_is_ambiguous: The hour may be 12 later, as with "at five o'clock".
        years_on: 0 for "in May that year", and 1 for "in May the next year".
        shift: The hours since the time last spoken of, if the phrase is relative. Negative for "earlier".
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


@functools.lru_cache(maxsize=4096)
def find_time_phrases(sentence: str) -> tuple[TimePhrase, ...]:
    mentions, position = [], 0
    while cue := CUE.search(sentence, position):
        match = _match_over(sentence, position, cue)
        position = match.end() if match else cue.end()
        if match:
            mentions.append(_read(match))
    return tuple(mentions)


def _match_over(sentence: str, earliest: int, cue: re.Match[str]) -> re.Match[str] | None:
    for opener in _OPENER.finditer(sentence, max(earliest, cue.start() - _REACH), cue.end()):
        if (match := MENTION.match(sentence, opener.start())) and match.end() > cue.start():
            return match
    return None


def _read(match: re.Match[str]) -> TimePhrase:
    form, text = match.lastgroup, match[match.lastgroup or 0].lower()
    settled = not UNSETTLED.match(match.string, match.end())
    stands_alone = not GOVERNED.search(match.string, max(0, match.start() - 10), match.start())
    mention = TimePhrase(*match.span(), dates_event=settled and stands_alone and form != "reference")
    if form in ("calendar", "reference"):
        if match.string.startswith(" BC", match.end()):
            return mention
        mention, rest = _with_clock(mention, text)
        return _with_date(mention, rest)
    if form == "next_day":
        mention = _with_clock(mention, text)[0]
        hours = HOURS_IN["day"]
    elif form == "next_moment":
        hours = HOURS_IN["moment"]
    elif form == "next_unit":
        hours = next(HOURS_IN[word] for word in text.split() if word in HOURS_IN)
    else:
        hours = hours_of(text.rpartition(" ")[0] if form == "shift" else text.partition(" ")[2])
    looks_back = re.search(r"earlier|previous|before", text)
    return dataclasses.replace(mention, shift=-hours if looks_back else hours)


def _with_clock(mention: TimePhrase, text: str) -> tuple[TimePhrase, str]:
    """The mention with its time of day, and the text that is left for the date."""
    part = next((PARTS_OF_DAY[word] for word in re.findall(r"\w+", text) if word in PARTS_OF_DAY), None)
    clock = CLOCK.search(text)
    if not clock:
        return dataclasses.replace(mention, hour=part, hour_is_rough=part is not None), text
    rest, words = text.replace(clock[0], ""), re.findall(r"\d+|[a-z]+", clock[1].replace(".m", "m"))
    if words[0] in NAMED_HOURS:
        named = NAMED_HOURS[words[0]]
        return dataclasses.replace(mention, hour=named, hour_is_rough=words[0] in ROUGH_HOURS), rest
    figures = [word for word in words if word.isdigit() or word in NUMBER_WORDS]
    if figures[0].isdigit() and len(figures[0]) == 4:
        figures = [figures[0][:2], figures[0][2:]]
    hour, minute = (NUMBER_WORDS.get(figure) or int(figure) for figure in [*figures, "0"][:2])
    if hour > 24 or minute > 59:
        return dataclasses.replace(mention, dates_event=False), rest
    minute += 30 if "half" in words else 0 if "quarter" not in words else -15 if "to" in words else 15
    is_military = figures[0].startswith("0") or hour > 12 or {"hours", "hrs", "utc", "gmt"} & set(words)
    is_ambiguous = not (is_military or part or {"am", "pm"} & set(words))
    time = hour + minute / 60
    if not is_military:
        time %= 12  # The part of the day is that of the time itself, not of the hour that it is "a quarter to".
        small_hours = part == PARTS_OF_DAY["night"] and max(time, hour % 12) < 6
        time += 12 * ("pm" in words or ("am" not in words and (part or 0) > 12 and not small_hours))
    return dataclasses.replace(mention, hour=time % 24, hour_is_ambiguous=is_ambiguous), rest


def _with_date(mention: TimePhrase, text: str) -> TimePhrase:
    if iso := re.search(r"(\d{4})-(\d\d)-(\d\d)", text):
        return dataclasses.replace(mention, year=int(iso[1]), month=int(iso[2]), day=int(iso[3]))
    words = re.findall(r"\d+|[a-z]+", text)
    months = (
        n for n, name in enumerate(MONTHS, 1) for word in words if len(word) > 2 and name.lower().startswith(word)
    )
    return dataclasses.replace(
        mention,
        year=next((int(word) for word in words if word.isdigit() and len(word) > 2), None),
        month=next(months, None),
        day=next((int(word) for word in words if word.isdigit() and len(word) <= 2), None),
        weekday=next((number for number, name in enumerate(WEEKDAYS) if name.lower() in words), None),
        years_on=int("next" in words or "following" in words) if "year" in words else None,
    )
