"""The evidence for a yes or a no about two events: their places on the timeline, their dates, and their telling."""

import collections
import itertools
import re
from collections.abc import Iterator, Sequence

from symtime_jax.timeline.ask.amount_votes import End
from symtime_jax.timeline.ask.findings import NO, UNKNOWN, YES, Findings
from symtime_jax.timeline.ask.queries import TimeQuery
from symtime_jax.timeline.ask.scoring import Features
from symtime_jax.timeline.ask.subjects import Referent
from symtime_jax.times.calendar import Moment


def order_options(query: TimeQuery, ends: Sequence[End], findings: Findings) -> list[Features]:
    """Returns the features of a yes and of a no.

    `ends` has what was found for the query's two slots and then, if it asks "during", for the end of the first.
    """
    first, second, *ending = ends
    evidence = _precedence(first, second, findings)
    verdicts = [(findings.of(query, named), chance) for named, chance in pairs_of(first, second)]
    by_timeline = sum({YES: 1, NO: -1, UNKNOWN: 0}[each.answer] * each.trust * chance for each, chance in verdicts)
    if query.option != "during":
        sign = 1 if query.option == "before" else -1
        return [{name: sign * value for name, value in evidence.items()} | {"timeline": by_timeline, "yes": 1}, {}]
    has_ended = _precedence(ending[0], second, findings)
    is_still = bool(re.search(r"(?i)\bstill\b", query.slots[0].words))
    features = {"during": 1, "still": is_still, "during/timeline": by_timeline}
    for name in ("places", "dates"):
        features |= {f"during/started by {name}": evidence[name], f"during/ended by {name}": has_ended[name]}
    return [features, {}]


def pairs_of(first: End, second: End) -> list[tuple[tuple[Referent, Referent], float]]:
    """Returns each choice of two different events with its share of the probability, the likeliest first."""
    every = itertools.product(first[0].referents, second[0].referents)
    pairs = [(one, other) for one, other in every if one.mention is not other.mention]
    chances = [one.probability * other.probability for one, other in pairs]
    shares = [chance / (sum(chances) + 0.01) for chance in chances]
    return sorted(zip(pairs, shares, strict=True), key=lambda pair: -pair[1])


def _precedence(first: End, second: End, findings: Findings) -> dict[str, float]:
    """For each kind of evidence, how far it says that the first starts before the second, from -1 to 1."""
    evidence: dict[str, float] = collections.defaultdict(float, places=0, dates=0)
    for named, chance in pairs_of(first, second):
        for name, value in _of_pair(*named):
            evidence[name] += chance * value
    for (one, one_chance), (other, other_chance) in itertools.product(first[1].answers, second[1].answers):
        is_comparable = Moment.parse(one.answer).frame is Moment.parse(other.answer).frame
        if is_comparable and not (one.answer.startswith(other.answer) or other.answer.startswith(one.answer)):
            evidence["dates"] += one_chance * other_chance * _sign(findings.hours_apart(one.answer, other.answer))
    return evidence


def _of_pair(first: Referent, second: Referent) -> Iterator[tuple[str, float]]:
    if first.mention.spans and second.mention.spans and first.mention.shares_thread(second.mention):
        told_first = _sign(second.mention.spans[0][0] - first.mention.spans[0][0])
        is_one_sentence = first.mention.citations[:1] == second.mention.citations[:1]
        yield "told in one sentence" if is_one_sentence else "told", told_first
    if not _are_placed((first, second)):
        return
    by_mentions = _sign(second.mention.start - first.mention.start)
    yield "mentions", by_mentions
    yield "sure mentions", by_mentions * min(first.mention.confidence, second.mention.confidence) ** 4
    if first.subject.is_entry and second.subject.is_entry and first.subject is not second.subject:
        by_entries = _sign(second.event.start - first.event.start)
        yield from (("entries", by_entries), ("places", by_entries))
        yield "sure entries", by_entries * min(first.event.confidence, second.event.confidence) ** 4
    else:
        yield "places", by_mentions


def _are_placed(named: Sequence[Referent]) -> bool:
    return not any(each.subject.is_state or each.subject.is_denied for each in named)


def _sign(value: float) -> int:
    return (value > 0) - (value < 0)
