"""What the forms share: their words, and the search for all of them in a sentence."""

import functools
import re
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from symtime_jax.times.amounts import NUMBER_WORDS
from symtime_jax.times.zones import read_zone

WEEKDAYS = ["Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"]
PARTS_OF_DAY = {"morning": 8, "afternoon": 15, "evening": 19, "night": 22}
ROUGH_HOURS = {"dawn": 6, "daybreak": 6, "sunrise": 6, "sunset": 18, "dusk": 19, "nightfall": 20}
NAMED_HOURS = ROUGH_HOURS | {"noon": 12, "midday": 12, "midnight": 0}
# What a relative phrase counts from, if not from the time last spoken of.
CREATED, EVENT, FIRST_DAY, OPERATION, BIRTH = "created", "event", "admission", "operation", "birth"
DISCHARGE, DELIVERY, PREGNANCY, FOLLOW_UP, ACCIDENT = "discharge", "delivery", "pregnancy", "follow-up", "accident"
NEXT_DATE = "next date"  # The date that stands right behind the phrase: "ten days after 5 May".

_FIRST_ORDINALS = "first second third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth".split()  # noqa: SIM905
ORDINALS = {word: number for number, word in enumerate(_FIRST_ORDINALS, 1)}
ORDINALS |= {re.sub("y$", "ie", word) + "th": n for word, n in NUMBER_WORDS.items() if 12 < n <= 30}
ORDINALS |= {f"twenty-{word}": 20 + n for word, n in ORDINALS.items() if n < 10} | {"thirty-first": 31}
SUFFIX = r"(?: ?(?:st|nd|rd|th))"  # A raised "th" often comes out of a PDF file behind a space.
ORDINAL = rf"(?:\d\d?{SUFFIX}|{'|'.join(sorted(ORDINALS, key=len, reverse=True)).replace('-', '[- ]')})\b"
DIRECTIONS = {"last": -1, "past": -1, "previous": -1, "preceding": -1, "next": 1, "following": 1, "coming": 1}
PART_OF_DAY = rf"(?:{'|'.join(PARTS_OF_DAY)})\b"
STAGE = r"(?:(?:the )?(?P<stage>early|mid|late)[- ](?:in )?|the (?P<edge>start|beginning|middle|end) of )?"
HOUR_FIGURE = rf"(?:\d\d?|{'|'.join(word for word, value in NUMBER_WORDS.items() if value <= 12)})"
MERIDIEM = r"(?:[ap]\.m\b(?:\.(?!$))?|[ap]m\b)"
LEADS_TO = r"(?= (?!that\b|which\b)[\w\"'])"

Stated = dict[str, Any]  # The fields of a `TimePhrase` that some words state, by name.


class Part(NamedTuple):
    """Some characters of a sentence that give a part of a time, such as "5 May" or "10:00", and what they state."""

    start: int
    end: int
    fields: Stated


_Read = Callable[[re.Match[str]], Stated | None]


class _Form(NamedTuple):
    cue: re.Pattern[str]
    pattern: str
    read: _Read
    needs_four_figures: bool


_FORMS: list[_Form] = []


def form(cue: str, pattern: str, needs_four_figures: bool = False) -> Callable[[_Read], _Read]:
    """Returns a decorator that registers a function as the reader of one way to write a time.

    The function takes a match of `pattern`, and returns the fields that it states, or None if it is no time after all.

    Args:
        cue: A quick regular expression. The slow `pattern` is tried only if the sentence in lower case holds the cue.
        pattern: The regular expression of the form. It ignores case.
        needs_four_figures: Whether the form is read only in a document whose clock times have four figures.
    """

    def register(read: _Read) -> _Read:
        _FORMS.append(_Form(re.compile(cue), pattern, read, needs_four_figures))
        return read

    return register


@functools.cache
def _compiled(pattern: str) -> re.Pattern[str]:
    """A form's pattern, which does not match inside a word, an address, a sum of money or a longer number."""
    return re.compile(rf"(?<![\w$£€#@=])(?<!\d[.,:])(?:{pattern})", re.IGNORECASE)


def find_parts(sentence: str, has_four_figures: bool = False) -> Iterator[Part]:
    """Yields the parts of times in a sentence, in order.

    Of two that overlap, the earlier wins, then the longer, and then a clock time. `has_four_figures` says that the
    sentence's document writes clock times as 1405.
    """
    lower = sentence.lower()
    found = []
    for cue, pattern, read, needs_four_figures in _FORMS:
        if (needs_four_figures and not has_four_figures) or not cue.search(lower):
            continue
        for match in _compiled(pattern).finditer(sentence):
            fields = read(match)
            if fields:
                found.append(Part(match.start(), match.end(), fields))

    last_end = 0
    for part in sorted(found, key=lambda part: (part.start, -part.end, "hour" not in part.fields)):
        if part.start >= last_end:
            last_end = part.end
            yield part


def follows(match: re.Match[str], words: str, reach: int = 36) -> bool:
    """Whether the match comes right after `words`, a regular expression that ignores case, of up to `reach` letters."""
    before = match.string[max(0, match.start() - reach) : match.start()]
    return bool(re.search(rf"(?:{words}) ?$", before, re.IGNORECASE))


def precedes(match: re.Match[str], words: str) -> bool:
    """Whether the match comes right before `words`, a regular expression that heeds case and spaces."""
    return bool(re.match(words, match.string[match.end() : match.end() + 40]))


def number_of(word: str) -> int:
    """Returns the number that a word such as "third", "three" or "3rd" stands for."""
    word = word.lower().replace(" ", "-")
    return ORDINALS.get(word) or NUMBER_WORDS.get(word) or int(re.sub(r"\D", "", word))


def stage_of(match: re.Match[str]) -> Stated:
    """Returns the `share` that "early", "mid" or "the end of" states, in a match whose pattern holds `STAGE`."""
    word = (match["stage"] or match["edge"] or "").lower()
    if not word:
        return {}
    if "mid" in word:
        return {"share": (0.25, 0.75)}
    return {"share": (0.5, 1) if word in ("late", "end") else (0, 0.5)}


def which_of(match: re.Match[str]) -> Stated:
    """Returns the `origin` and `direction` that the match's group `which` states, if it has matched.

    "Last May" counts from the document's date, and "the previous May" from the time last spoken of.
    """
    words = (match["which"] or "").lower().split()
    if not words:
        return {}
    return {"origin": "" if words[0] in ("the", "that") else CREATED, "direction": DIRECTIONS.get(words[-1], 0)}


def clock_of(hour: int, minute: int = 0, second: str | None = None, zone: str | None = None) -> Stated:
    """Returns the fields of a clock time. `second` and `zone` are as the text writes them, or None if it does not."""
    fields: Stated = {"hour": hour + minute / 60 + int(second or 0) / 3600, "has_seconds": second is not None}
    return fields | ({"zone": read_zone(zone)} if zone else {})


def in_part_of_day(hour: float, part: float) -> float:
    """Turns an hour by a clock of 12 into one by a clock of 24. `part` is a value of `PARTS_OF_DAY`."""
    is_small_hours = part == PARTS_OF_DAY["night"] and hour % 12 < 5.5
    is_after_noon = part > 12 and not is_small_hours
    return hour % 12 + (12 if is_after_noon else 0)


def rough_hour(part: str) -> Stated:
    """Returns the fields of a part of the day, such as "morning"."""
    return {"hour": PARTS_OF_DAY[part.lower()], "hour_is_rough": True}
