"""Finding the phrases that say when: dates, clock times, weekdays and relative expressions."""

import dataclasses
import functools
import re

from symtime_jax.extraction import time_phrases
from symtime_jax.extraction.amounts import HOURS_IN, NUMBER_WORDS, hours_of
from symtime_jax.extraction.time_phrases import MONTHS, NAMED_HOURS, PARTS_OF_DAY, ROUGH_HOURS, WEEKDAYS

_REACH = 50  # How far ahead of its first cue a mention may start.
_OPENER = re.compile(r"\b\w")


@dataclasses.dataclass(frozen=True)
class Mention:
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
def find_mentions(sentence: str) -> tuple[Mention, ...]:
    mentions, position = [], 0
    while cue := time_phrases.CUE.search(sentence, position):
        match = _match_over(sentence, position, cue)
        position = match.end() if match else cue.end()
        if match:
            mentions.append(_read(match))
    return tuple(mentions)


def _match_over(sentence: str, earliest: int, cue: re.Match[str]) -> re.Match[str] | None:
    for opener in _OPENER.finditer(sentence, max(earliest, cue.start() - _REACH), cue.end()):
        if (match := time_phrases.MENTION.match(sentence, opener.start())) and match.end() > cue.start():
            return match
    return None


def _read(match: re.Match[str]) -> Mention:
    form, text = match.lastgroup, match[match.lastgroup or 0].lower()
    settled = not time_phrases.UNSETTLED.match(match.string, match.end())
    stands_alone = not time_phrases.GOVERNED.search(match.string, max(0, match.start() - 10), match.start())
    mention = Mention(*match.span(), dates_event=settled and stands_alone and form != "reference")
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


def _with_clock(mention: Mention, text: str) -> tuple[Mention, str]:
    """The mention with its time of day, and the text that is left for the date."""
    part = next((PARTS_OF_DAY[word] for word in re.findall(r"\w+", text) if word in PARTS_OF_DAY), None)
    clock = time_phrases.CLOCK.search(text)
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


def _with_date(mention: Mention, text: str) -> Mention:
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
