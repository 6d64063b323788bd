"""A hypothesis that the story settles in so many words: by the times of its two events, or by "before" or "after".

It needs no parser, and so is strict: each event must have all its words in one clause, and in no other.
"""

import collections
import functools
import itertools
import re
from typing import NamedTuple

from symtime_jax.core.hypotheses import Hypothesis, Prediction
from symtime_jax.text.dating import TimeMention, Times
from symtime_jax.text.layout import lay_out
from symtime_jax.text.sentences import without
from symtime_jax.text.times import AT, FROM, UNTIL, find_time_phrases
from symtime_jax.text.words import content_words, same_stem

_CLAUSE_EDGE = re.compile(
    r"[;:] |,? (?=(?:and|but|so|because|while|when|which|who|that|before|after|until|although|if)\b)", re.IGNORECASE
)
_OPENING = re.compile(r"\b(?:before|after) [^,]+, ", re.IGNORECASE)
_NOT_A_FACT = re.compile(r"n't|\b(?:not|never|no|if|would|could|might|(?:want|plan|hope|decide)\w*)\b", re.IGNORECASE)


class _Part(NamedTuple):
    """A clause. `joins` is the number of the clause that its opening "before" or "after" ties it to."""

    text: str
    words: list[str]
    times: list[TimeMention]
    joins: int | None


def stated_answer(story: str, hypothesis: Hypothesis) -> Prediction | None:
    parts = _clauses(story)
    a, b = (_only_match(event, parts) for event in (hypothesis.event_a, hypothesis.event_b))
    if a is None or b is None or a == b:
        return None
    found = _by_times(parts[a], parts[b], hypothesis.is_about_end) or _by_conjunction(parts, a, b, hypothesis)
    if found is None:
        return None
    is_before, starts_before, words = found
    holds, reason = is_before == hypothesis.says_before, "stated: " + " and ".join(f'"{each}"' for each in words)
    return Prediction(hypothesis, holds, float(holds), float(starts_before), None, None, False, reason)


@functools.lru_cache(maxsize=4)
def _clauses(story: str) -> list[_Part]:
    layout, parts = lay_out(story), list[_Part]()
    mentions = collections.deque(Times(layout).mentions)
    for start, end in (sentence for block in layout.blocks for sentence in block.sentences):
        opening = _OPENING.match(layout.story, start, end)
        cuts = {edge.end() for edge in _CLAUSE_EDGE.finditer(layout.story, start, end)}
        cuts |= {clause.end() for clause in _OPENING.finditer(layout.story, start, end)}
        for first, last in itertools.pairwise([start, *sorted(cuts), end]):
            text, times = layout.story[first:last].strip(" ,;:.!"), []
            while mentions and mentions[0].span[0] < last:
                times.append(mentions.popleft())
            joins = len(parts) + (1 if first == start else -1) if re.match(r"(?i)(?:before|after) ", text) else None
            is_whole = first > start or (opening is not None and last == opening.end())
            parts.append(_Part(text, content_words(text), times, joins if is_whole else None))
    return parts


def _only_match(event: str, parts: list[_Part]) -> int | None:
    timeless = without(event, [(phrase.start, phrase.end) for phrase in find_time_phrases(event)])
    wanted = content_words(timeless)
    found = [
        n for n, part in enumerate(parts) if wanted and all(any(same_stem(w, x) for x in part.words) for w in wanted)
    ]
    return found[0] if len(found) == 1 and not _NOT_A_FACT.search(f"{parts[found[0]].text} {event}") else None


def _by_times(a: _Part, b: _Part, is_about_end: bool) -> tuple[bool, bool, list[str]] | None:
    starts = [[each for each in part.times if each.phrase.role in (AT, FROM)] for part in (a, b)]
    if [len(each) for each in starts] != [1, 1]:
        return None
    if (starts_before := _is_before(starts[0][0], starts[1][0])) is None:
        return None
    ends = [each for each in a.times if each.phrase.role == UNTIL]
    is_before = (
        starts_before if not (is_about_end and starts_before) else _is_before(ends[0], starts[1][0]) if ends else None
    )
    return None if is_before is None else (is_before, starts_before, [a.text, b.text])


def _is_before(first: TimeMention, second: TimeMention) -> bool | None:
    """None unless both are absolute: "the next day" may count from an event that has no time."""
    one, other = first.moment, second.moment
    if not (one and other and one.frame is other.frame) or first.phrase.shift or second.phrase.shift:
        return None
    if one.frame is not None and (first.phrase.hour_is_rough or one.value is None or other.value is None):
        return None
    (low, high), (other_low, other_high) = one.bounds(other.zone), other.bounds()
    return True if high < other_low else False if other_high < low else None


def _by_conjunction(parts: list[_Part], a: int, b: int, hypothesis: Hypothesis) -> tuple[bool, bool, list[str]] | None:
    for inner, main in ((a, b), (b, a)):
        if parts[inner].joins == main:
            starts_before = parts[inner].text.lower().startswith("after") == (inner == a)
            if not (hypothesis.is_about_end and starts_before):  # What starts first may still go on.
                return starts_before, starts_before, [parts[inner].text]
    return None
