"""The words of a sentence that may answer "when" or "how long": its time phrases and its amounts of time."""

import re
from typing import NamedTuple

from symtime_jax.core.blocks import Span
from symtime_jax.times.amounts import AMOUNT, HOURS_IN, hours_of
from symtime_jax.times.phrases import TimePhrase, find_time_phrases

_SHORT_UNITS = {"sec": "second", "min": "minute", "hr": "hour", "h": "hour", "wk": "week", "mo": "month", "yr": "year"}
_PART = rf"(\d{{1,4}}(?:\.\d{{1,3}})?)[- ]?({'|'.join([*HOURS_IN, *_SHORT_UNITS])}|(?<=\d)m)s?(?![a-z])"
_AMOUNT = re.compile(
    rf"\b(?:(?P<figures>{_PART}(?:,? ?(?:and )?{_PART}){{0,2}})(?![- ]and a half| or )|{AMOUNT})", re.I
)
_VAGUE = re.compile(r"(?i)few|several|some|many|couple|moment|instant|^[a-z]+$|^an? second$")


class TimeWords(NamedTuple):
    """Some words of a sentence. They say when if they have a `phrase`, and are an amount if they have `hours`."""

    span: Span
    phrase: TimePhrase | None
    hours: float | None


def time_words_in(sentence: str, has_four_figures: bool = False) -> list[TimeWords]:
    """Returns the times and the amounts of a sentence, in order. "Two days later" is both."""
    amounts = {match.span(): _hours(match) for match in _AMOUNT.finditer(sentence) if not _VAGUE.search(match[0])}
    found = []
    for phrase in find_time_phrases(sentence, has_four_figures):
        start, end = phrase.words
        hours = [amounts.pop(span) for span in list(amounts) if span[0] < end and start < span[1]]
        shift = None if phrase.is_vague else abs(phrase.shift or 0)
        found.append(TimeWords(phrase.words, phrase, (hours[0] if hours else shift) or None))
    found += [TimeWords(span, None, hours) for span, hours in amounts.items() if hours]
    return sorted(found, key=lambda each: each.span)


def _hours(match: re.Match[str]) -> float:
    if not match["figures"] or "night" in match[0]:
        return hours_of(match[0])
    units = _SHORT_UNITS | {"m": "minute"}
    return sum(float(count) * HOURS_IN[units.get(unit, unit)] for count, unit in re.findall(_PART, match[0].lower()))
