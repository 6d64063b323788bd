"""The events from which phrases such as "on day 3" and "at the age of 40" count, without naming them."""

import functools
import re

from symtime_jax.core.blocks import Layout
from symtime_jax.times.calendar import Grain
from symtime_jax.times.forms.parts import (
    ACCIDENT,
    BIRTH,
    DELIVERY,
    DISCHARGE,
    EVENT,
    FIRST_DAY,
    FOLLOW_UP,
    OPERATION,
    PREGNANCY,
)
from symtime_jax.times.mentions import TimeMention
from symtime_jax.times.phrases import AT, FROM, NAMED, TimePhrase

# The words that tell of each origin.
ORIGIN_WORDS = {
    FIRST_DAY: re.compile(r"(?:re)?admi(?:t|ssion)|present(?:ed|ation)|hospitali[sz]", re.I),
    OPERATION: re.compile(
        r"operat(?:ed|ion)|(?<![\w-])operative|surgery|underwent|\w+(?:ectomy|plasty|otomy)|transplant", re.I
    ),
    BIRTH: re.compile(r"born\b|birth\b", re.I),
    DISCHARGE: re.compile(r"discharge", re.I),
    DELIVERY: re.compile(r"deliver(?:ed|y)|birth\b|ca?esar[ei]an", re.I),
    PREGNANCY: re.compile(r"conceived|conception", re.I),
    ACCIDENT: re.compile(r"accident|crash|colli(?:ded|sion)|damaged|destroyed|incident\b|outage", re.I),
}
_NOUN_BEHIND = re.compile(r" (?:(?:the|his|her|their|this|that) )?(?:hospital |initial )?(\w+)")
_CLAUSE_BEHIND = re.compile(r" (?:(?:he|she|they|we|I|it)\b|[A-Z]|\w+ing\b)")
_LONGEST_COUNT_OF_DAYS = 1.5 * Grain.MONTH.hours


def origins_for(name: str) -> tuple[str, ...]:
    """Returns the keys of `ORIGIN_WORDS` that a phrase with this `origin` may count from, the likeliest first."""
    if name == FOLLOW_UP:
        return OPERATION, DISCHARGE, FIRST_DAY
    return (name,) if name in ORIGIN_WORDS else ()


class Origins:
    """Remembers when a document's admission, operation and so on were."""

    def __init__(self, layout: Layout) -> None:
        self._layout = layout
        self._mentions: dict[str, TimeMention] = {}

    def remember(self, mention: TimeMention) -> None:
        """Takes a resolved mention for the time of each origin that its sentence tells.

        A later operation or admission replaces an earlier one, but a birth or an accident is told once.
        """
        phrase = mention.phrase
        if phrase.role not in (AT, FROM, NAMED) or phrase.dates_what_follows:
            return
        counted_from = self._names(mention)
        for name, found in _origins_told(mention.sentence_in(self._layout)).items():
            if name in counted_from:
                continue
            known = self._mentions.get(name)
            if known is None:
                self._mentions[name] = mention
            elif known.offset == mention.offset:
                if mention.follows is known and phrase.hour is not None:
                    self._mentions[name] = mention
            elif name in (FIRST_DAY, OPERATION, DISCHARGE) and _is_told_anew(found, mention):
                self._mentions[name] = mention

    def of(self, mention: TimeMention) -> TimeMention | None:
        """Returns the time that a mention counts from, if that is an origin whose time has been told."""
        known = (self._mentions[name] for name in self._names(mention) if name in self._mentions)
        return next((origin for origin in known if _is_fine_enough(origin, mention.phrase)), None)

    def counts_from_a_clause(self, mention: TimeMention) -> bool:
        """Whether a mention counts from an event that is told only behind it, as in "a week after we applied"."""
        return mention.phrase.origin == EVENT and bool(_CLAUSE_BEHIND.match(self._layout.story, mention.span[1]))

    def _names(self, mention: TimeMention) -> tuple[str, ...]:
        """The origins that a phrase stands for, or that the noun behind it names: "two days after admission"."""
        if mention.phrase.origin != EVENT:
            return origins_for(mention.phrase.origin)
        noun = _NOUN_BEHIND.match(self._layout.story, mention.span[1])
        return tuple(name for name, words in ORIGIN_WORDS.items() if noun and words.match(noun[1]))


@functools.lru_cache(maxsize=1)  # The times of one sentence come one after another.
def _origins_told(sentence: str) -> dict[str, re.Match[str]]:
    matches = {name: words.search(sentence) for name, words in ORIGIN_WORDS.items()}
    return {name: match for name, match in matches.items() if match}


def _is_told_anew(word: re.Match[str], mention: TimeMention) -> bool:
    is_a_verb = word.string[word.start() :].split()[0].rstrip(".,;").endswith(("ed", "underwent"))
    is_performed = bool(re.search(r"\b(?:performed|done)\b", word.string))
    return (is_a_verb or is_performed) and not mention.looks_back


def _is_fine_enough(origin: TimeMention, phrase: TimePhrase) -> bool:
    """Days are not counted from a bare year, which is more likely that of an old operation than of this one."""
    counts_days = abs(phrase.shift or 0) < _LONGEST_COUNT_OF_DAYS
    return origin.moment is not None and not (counts_days and origin.moment.grain <= Grain.YEAR and origin.looks_back)
