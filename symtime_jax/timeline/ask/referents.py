"""What a part of a question refers to: which events, and whether their starts or their ends."""

import dataclasses
import re
from collections.abc import Sequence

from symtime_jax.core import order_words
from symtime_jax.matching.matcher import Closeness, Matcher
from symtime_jax.matching.wording import root_of
from symtime_jax.timeline.events import TimelineEvent
from symtime_jax.timeline.naming import as_candidate, as_told

HELPER = "(?:did|does|do|was|were|is|are|had|has|have|will)"
_OPENING = re.compile(rf"^(?:is it true that|{HELPER}) ", re.IGNORECASE)
_ENDING = re.compile(rf"\b(?:{order_words.ENDING}|over(?= *$))\b", re.IGNORECASE)
_STARTING = re.compile(rf"\b(?:{order_words.STARTING})\b", re.IGNORECASE)
# These ask whether or when, and say nothing of which event is meant.
_FILLERS = re.compile(
    rf"\b(?:already|still|yet|ever|{order_words.HAPPENING}|happening|going on|under ?way|ongoing)\b", re.IGNORECASE
)
_LIGHT_VERB = re.compile(r"\b(?:c[ao]me|last)(?= *$)", re.IGNORECASE)
_WHICH_TIME = re.compile(r"\b(?:for the (first|last) time|(first|last)(?= \w| *$))\b", re.IGNORECASE)
_BARE_NOUN = re.compile(r"(?:the|this|that) \w+", re.IGNORECASE)


@dataclasses.dataclass(frozen=True)
class Referent:
    """Some words of a question, and what they name.

    Attributes:
        words: The words, without those that only ask.
        events: The events that fit them best, in the timeline's order. There may be none, or several.
        closeness: How well they fit.
        is_end: Whether the words are about the event's end.
    """

    words: str
    events: tuple[TimelineEvent, ...]
    closeness: Closeness
    is_end: bool

    @property
    def event(self) -> TimelineEvent:
        """The event, where exactly one fits."""
        [event] = self.events
        return event


class Referents:
    """Finds what words refer to, among the events that `happened` and those that the text `denied`."""

    def __init__(self, happened: Sequence[TimelineEvent], denied: Sequence[TimelineEvent]) -> None:
        self._events, self._denied = as_told([*happened, *denied]), set(denied)
        self._matcher = Matcher(map(as_candidate, self._events))

    def of(self, words: str) -> Referent:
        """Returns the events that some words of a question refer to.

        "The strike ended" is first looked for as an event of its own, and then as the end of "the strike".
        """
        full = _without(words, _FILLERS)
        bare = _without(full, _ENDING, _STARTING, _LIGHT_VERB) or full
        phrase = _OPENING.sub("", bare)
        is_end = bool(_ENDING.search(full))
        events, closeness = self._fitting(full)
        if bare == full or closeness > Closeness.WITHOUT_MAIN_WORD:
            return Referent(phrase, events, closeness, is_end=False if events else is_end)
        events, closeness = self._fitting(bare)
        # "The war ended" tells when the war did, and not when it began.
        events = tuple(event for event in events if not (_tells_an_end(event) and not is_end))
        return Referent(phrase, events, closeness if events else Closeness.UNRELATED, is_end)

    def _fitting(self, words: str) -> tuple[tuple[TimelineEvent, ...], Closeness]:
        """Returns the events that fit the words, and how well. "First" or "last" picks one of several."""
        events, closeness = self._matched(words)
        if closeness < Closeness.PART and (which := _WHICH_TIME.search(words)):
            every_time, closeness_without = self._matched(_without(words, _WHICH_TIME))
            if closeness_without > closeness and every_time:
                is_first = (which[1] or which[2]).lower() == "first"
                return every_time[:1] if is_first else every_time[-1:], closeness_without
        return events, closeness

    def _matched(self, words: str) -> tuple[tuple[TimelineEvent, ...], Closeness]:
        numbers, closeness = self._matcher.match(words)
        events = sorted((self._events[number] for number in numbers), key=lambda event: event.start)
        events = [event for event in events if event not in self._denied] or events
        # "The outage", with no date, only refers back to where the outage is told.
        events = [event for event in events if event.date or not _BARE_NOUN.fullmatch(event.text)] or events[:1]
        return tuple(events), closeness


def _tells_an_end(event: TimelineEvent) -> bool:
    return bool(_ENDING.fullmatch(event.word) or _ENDING.fullmatch(root_of(event.word)))


def _without(words: str, *patterns: re.Pattern[str]) -> str:
    for pattern in patterns:
        words = pattern.sub("", words)
    return " ".join(words.split())
