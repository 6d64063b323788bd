"""The amounts of time that the text gives for an event: how long it lasts, and how long after another it is."""

import functools
import re

from symtime_jax.timeline.ask.subjects import sentence_of
from symtime_jax.timeline.events import TimelineEvent
from symtime_jax.times.amounts import AMOUNT, hours_of
from symtime_jax.times.phrases import find_time_phrases

_AMOUNT = re.compile(
    r"(?:\b(?P<lead>for|after|within|in|over|lasted|lasting|took|aged?|every|at) "
    r"(?:the (?:next|following|past|last) )?)?"
    rf"\b(?P<amount>{AMOUNT})(?:'s?)?(?:[- ](?P<tail>old|of age|later|after|afterwards?|before|earlier|ago|prior|back"
    r"|previously|following|post\w*|from|into|history))?\b",
    re.IGNORECASE,
)
_VAGUE = re.compile(r"(?i)few|several|some|many|couple|moment|instant|^\w+$|^an? (?:second|day)$")


def stated_hours(telling: TimelineEvent, is_offset: bool) -> tuple[float | None, bool]:
    """Returns the hours that an event's words give, or else its sentence, and whether they are from its own words.

    With `is_offset` they lie between it and another event, and otherwise they are how long something lasts.
    """
    own = _amounts(telling.text, is_offset)
    if own:
        return own[0], True
    in_sentence = _amounts(sentence_of(telling), is_offset)
    return (in_sentence[0] if len(set(in_sentence)) == 1 else None), False


@functools.lru_cache(maxsize=5_000)
def _amounts(text: str, is_offset: bool) -> tuple[float, ...]:
    found = []
    for match in _AMOUNT.finditer(text):
        lead, tail = (match["lead"] or "").lower(), (match["tail"] or "").lower()
        if lead in ("age", "aged", "every") or tail in ("old", "of age") or _VAGUE.search(match["amount"]):
            continue
        can_be_length = tail in ("", "history", "later") and lead != "at"
        can_be_offset = bool(tail) or lead not in ("lasted", "lasting")
        if can_be_offset if is_offset else can_be_length:
            found.append(hours_of(match["amount"]))
    if is_offset and not found:  # "The next day", "on the fifth postoperative day".
        found = [abs(each.shift) for each in find_time_phrases(text) if each.shift and not each.is_vague]
    return tuple(filter(None, found))
