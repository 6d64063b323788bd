"""Whether some words tell that something starts or that it ends."""

import functools
import re

from symtime_jax.core import order_words
from symtime_jax.matching.lemmas import roots
from symtime_jax.matching.wording import root_of
from symtime_jax.timeline.ask.agreement import roots_of
from symtime_jax.timeline.events import TimelineEvent

# "Was the strike over" is about an end, and "did the car roll over" is not.
_TAKE_OVER = (
    "flip roll nose turn tip fall fell fallen take took taken hand pull run ran knock switch fail cut come go move"
)
_OVER = "".join(rf"(?<!\b{verb} )" for verb in _TAKE_OVER.split()) + r"(?<!\wed )over(?= *$)"
ENDING = re.compile(rf"\b(?:{order_words.ENDING}|{_OVER})\b", re.IGNORECASE)
ENDING_VERBS = ("end", "finish", "complete", "conclude", "cease", "stop")
STARTING = re.compile(rf"\b(?:{order_words.STARTING})\b", re.IGNORECASE)
_OTHER_CLAUSE = re.compile(r"\b(?:after|before|when|while|during|following|because|and|but)\b|[;:]", re.IGNORECASE)

_OPENERS = (
    "start open launch initiate introduce declare trigger fire alert fail depart takeoff admit present convene "
    "enter join appoint file"
)
_CLOSERS = (
    "end finish stop conclude cease complete resolve restore recover close adjourn discharge land crash impact "
    "accident fix clear discontinue withdraw terminate lift expire halt die resign normal healthy over until"
)
_OPENING_PHRASE = re.compile(r"(?i)\b(?:(?:went|go(?:es)?|gone) (?:down|offline)|t(?:ook|akes?) off|to order)\b")
_CLOSING_PHRASE = re.compile(r"(?i)\b(?:(?:c[ao]mes?|was|were|is|are) back|back (?:up|online|to)|(?:went|sent) home)\b")


@functools.lru_cache(maxsize=5_000)
def opens(words: str) -> bool:
    """Whether the words tell an event with which something longer commonly starts, such as a take-off."""
    return _has_any(words, _OPENERS) or bool(_OPENING_PHRASE.search(words))


@functools.lru_cache(maxsize=5_000)
def closes(words: str) -> bool:
    """Whether the words tell an event with which something longer commonly ends, such as a repair."""
    return _has_any(words, _CLOSERS) or bool(_CLOSING_PHRASE.search(words))


def is_ending(word: str) -> bool:
    """Whether a main word says no more than that something ends, as in "the war ended"."""
    return bool(ENDING.fullmatch(word)) or root_of(word) in map(root_of, ENDING_VERBS)


def tells_end_of(event: TimelineEvent, words: str) -> bool:
    """Whether an event is the end of what some words name, as "the war ended in May" is of "did the war begin"."""
    named = roots(ENDING.sub("", STARTING.sub("", words)))
    clause = next((part for part in _OTHER_CLAUSE.split(event.text) if event.word in part), "")
    return is_ending(event.word) and bool(named) and named <= roots(clause)


def asks_for_start(words: str) -> bool:
    """Whether some words ask only for the start of what they name."""
    return bool(STARTING.search(words)) and not ENDING.search(words)


def _has_any(words: str, wanted: str) -> bool:
    return not set(map(root_of, wanted.split())).isdisjoint(roots_of(words))
