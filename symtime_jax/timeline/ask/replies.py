"""Puts an answer into words, with the events that it rests on, their quotations, and whatever disputes them."""

from collections.abc import Sequence

from symtime_jax.timeline.ask.findings import UNKNOWN, Finding
from symtime_jax.timeline.ask.queries import TimeQuery, Way
from symtime_jax.timeline.ask.subjects import Referent
from symtime_jax.timeline.events import CORRECTED, HAPPENED, Citation, Conflict, Reply, TimelineEvent

_DISPUTED = 0.5  # One of two sides is right.
_MOST_DESCRIBED = 20
# An answer that is less likely than this is not given. Chance alone gives a yes or a no one half.
LEAST_PROBABLE, LEAST_PROBABLE_OF_TWO = 0.35, 0.52


def reply_if_likely(
    query: TimeQuery, finding: Finding, probability: float, named: Sequence[Referent], conflicts: Sequence[Conflict]
) -> Reply:
    """Returns what `reply_of` does, but declines an answer that is too unlikely."""
    least = LEAST_PROBABLE_OF_TWO if query.way in (Way.ORDER, Way.WHICH) else LEAST_PROBABLE
    if finding.answer != UNKNOWN and probability < least and not finding.listed:
        finding = Finding(UNKNOWN, note=f"The text does not settle it. The likeliest answer is {finding.answer}.")
    return reply_of(finding, probability, named, conflicts)


def reply_of(finding: Finding, probability: float, named: Sequence[Referent], conflicts: Sequence[Conflict]) -> Reply:
    """Returns the reply for a finding about the `named` events. If they are disputed, it is at most half sure."""
    events = tuple(dict.fromkeys(each.event for each in named if not each.subject.is_state))
    lines = [f"This is only {event.caveat}: {event.text}." for event in events if event.status != HAPPENED]
    lines += [finding.note] if finding.note else []
    for each in {each.subject: each for each in named}.values():
        is_denied = each.subject.is_denied
        lines.append(
            f'"{each.event.text}."' if each.subject.is_state else _described(each.event, each.telling, is_denied)
        )
    listed = finding.listed[:_MOST_DESCRIBED]
    lines += [_described(event, event) if event.reason or event.citations else f'"{event.text}."' for event in listed]

    disputes = _disputes(events, conflicts)
    lines += [f"This is disputed: {conflict}" for conflict in _disputes(events + finding.listed, conflicts)]
    if finding.answer == UNKNOWN:
        return Reply(UNKNOWN, 0.0, "\n".join(lines), events)
    is_list = bool(finding.listed) or finding.answer == "nothing"
    probability = min(probability, _DISPUTED) if disputes else probability
    return Reply(finding.answer, probability, "\n".join(lines), finding.listed if is_list else events)


def _disputes(events: Sequence[TimelineEvent], conflicts: Sequence[Conflict]) -> list[Conflict]:
    citations = {citation for event in events if event.basis != CORRECTED for citation in event.citations}
    return [conflict for conflict in conflicts if not citations.isdisjoint(conflict.citations)]


def _described(event: TimelineEvent, telling: TimelineEvent, is_denied: bool = False) -> str:
    """An event with its date and the reason for that, and below it the sentences that tell it."""
    caveat = f" ({event.caveat})" if event.caveat else ""
    when = f"{event.when}, " if event.when else ""
    place = "" if is_denied else f": {when}{'implicit' if event.implicit else event.basis} ({event.reason})"
    citations = dict.fromkeys([*event.citations[:1], *telling.citations[:1]])
    return "\n".join([f"{event.title}{caveat}{place}.", *map(_quoted, citations)])


def _quoted(citation: Citation) -> str:
    where = ", ".join(filter(None, (citation.source, f"page {citation.page}" if citation.page else "")))
    return f'  "{citation.quotation}"' + (f" ({where})" if where else "")
