"""Finds the events that a question names in the text's own words. It needs no model."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from symtime_jax.core import order_words
from symtime_jax.matching.matcher import Closeness, Matcher
from symtime_jax.timeline.ask.phases import ENDING, ENDING_VERBS, STARTING, is_ending, tells_end_of
from symtime_jax.timeline.ask.queries import HELPER, Need, Slot
from symtime_jax.timeline.ask.subjects import EventSubject, Referent
from symtime_jax.timeline.naming import as_candidate

_OPENING = re.compile(rf"^(?:is it true that|{HELPER}) ", re.IGNORECASE)
# These ask whether or when, and say nothing of which event is meant. "Still's disease" does.
_FILLERS = re.compile(
    rf"\b(?:already|still|yet|ever|{order_words.HAPPENING}|happening|going on|under ?way|ongoing)\b(?!')", re.IGNORECASE
)
_LIGHT_VERB = re.compile(r"\b(?:c[ao]me|last)(?= *$)", re.IGNORECASE)
_WHICH_TIME = re.compile(r"\b(?:for the (first|last) time|(first|last)(?= \w| *$))\b", re.IGNORECASE)
_BARE_NOUN = re.compile(r"(?:the|this|that) \w+", re.IGNORECASE)
# The most that an answer's probability can be, by how well the words fit. A looser fit is left to the model.
_MOST_PROBABLE = {Closeness.PART: 0.97, Closeness.IN_CONTEXT: 0.8, Closeness.WITHOUT_MAIN_WORD: 0.7}
_FEW_WORDS = 12


class Fitting(NamedTuple):
    """The events that fit some words best, in the timeline's order, and how well. There may be none, or several."""

    referents: Sequence[Referent]
    closeness: Closeness


class OwnWords:
    """Matches words, in any tense, with those of the `subjects`."""

    def __init__(self, subjects: Sequence[EventSubject]) -> None:
        tellings = [(subject, telling) for subject in subjects for telling in subject.tellings]
        self._tellings = sorted(tellings, key=lambda pair: (not pair[1].spans, pair[1].spans))
        self._matcher = Matcher(
            as_candidate(telling)._replace(date=as_candidate(subject.event).date) for subject, telling in self._tellings
        )

    def find(self, slot: Slot) -> Fitting:
        """Returns the events that a slot's words name.

        "The strike ended" is first looked for as an event of its own, and then as the end of "the strike".
        """
        fitting = self._named_by(slot)
        referents = [each for each in fitting.referents if slot.need.is_amount or not each.subject.is_state]
        return fitting._replace(referents=referents)

    def _named_by(self, slot: Slot) -> Fitting:
        phase = {Need.START: " start", Need.END: " end"}.get(slot.need, "")
        full = _without(slot.words, _FILLERS) + phase
        bare = _without(full, ENDING, STARTING, _LIGHT_VERB) or full
        fitting = self._fitting(full, is_end=False)
        if bare == full or fitting.closeness > Closeness.WITHOUT_MAIN_WORD:
            return fitting
        if ENDING.search(full):
            return self._ending_of(bare) or self._fitting(bare, is_end=True)
        referents, closeness = self._fitting(bare, is_end=False)
        # "The war ended" tells when the war did, and not when it began.
        others = [each for each in referents if not (is_ending(each.telling.word) or tells_end_of(each.event, bare))]
        return Fitting(others, closeness)

    def _ending_of(self, words: str) -> Fitting | None:
        """Finds the events that tell, with any verb for it, that what the words name ends."""
        for verb in ENDING_VERBS:
            referents, closeness = self._fitting(f"{words} {verb}", is_end=False)
            if ends := [each for each in referents if tells_end_of(each.event, words)]:
                return Fitting(ends, closeness)
        return None

    def _fitting(self, words: str, is_end: bool) -> Fitting:
        """Returns the events that fit the words. "First" or "last" picks one of several."""
        fitting = self._matched(words, is_end)
        if fitting.closeness < Closeness.PART and (which := _WHICH_TIME.search(words)):
            every_time, closeness = self._matched(_without(words, _WHICH_TIME), is_end)
            if closeness > fitting.closeness and every_time:
                is_first = (which[1] or which[2]).lower() == "first"
                return Fitting(every_time[:1] if is_first else every_time[-1:], closeness)
        return fitting

    def _matched(self, words: str, is_end: bool) -> Fitting:
        numbers, closeness = self._matcher.match(words)
        if closeness not in _MOST_PROBABLE:
            return Fitting([], closeness)
        by_subject: dict[EventSubject, Referent] = {}
        for subject, telling in (self._tellings[number] for number in numbers):
            if closeness < Closeness.PART and len(telling.text.split()) > _FEW_WORDS:
                return Fitting([], Closeness.LOOSE)  # A long clause has many words that are not what it tells.
            by_subject.setdefault(subject, Referent(subject, telling, is_end, _MOST_PROBABLE[closeness]))
        found = list(by_subject.values())
        found = [each for each in found if not each.subject.is_denied] or found
        found = [each for each in found if each.subject.is_entry] or found
        found.sort(key=lambda each: each.event.start)
        # "The outage", with no date, only refers back to where the outage is told.
        told = [each for each in found if each.event.date or not _BARE_NOUN.fullmatch(each.telling.text)]
        return Fitting(told or found[:1], closeness)


def without_fillers(words: str) -> str:
    """Returns the words of a slot as they would follow "when": "did the pump fail" for "Did the pump ever fail"."""
    return _OPENING.sub(lambda helper: helper[0].lower(), _without(words, _FILLERS)) or words


def plain_words(words: str) -> str:
    """Returns the words of a slot without those that only ask: "the pump fail" for "did the pump ever fail"."""
    return _OPENING.sub("", _without(words, _FILLERS)) or words


def event_words(words: str) -> str:
    """Returns `plain_words`, and without those that choose the event's start or its end."""
    return _without(plain_words(words), ENDING, STARTING, _LIGHT_VERB) or plain_words(words)


def _without(words: str, *patterns: re.Pattern[str]) -> str:
    for pattern in patterns:
        words = pattern.sub("", words)
    return " ".join(words.split())
