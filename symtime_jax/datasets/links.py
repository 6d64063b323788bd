"""Turns a document's temporal links, between events and times, into the ordered pairs that the reader learns from.

A relation is a few statements that one point, a start or an end, is no later than another. Two events are ordered if
a link between them says so, or if a chain of such statements leads from one to the other through times alone.
"""

import collections
import dataclasses
import datetime
import itertools
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from symtime_jax.core.errors import InputError
from symtime_jax.core.hypotheses import clean_text
from symtime_jax.core.labelled_documents import (
    HAPPENED,
    MAX_DOCUMENT_CHARACTERS,
    NO_EVENT,
    NOT_HAPPENED,
    PLANNED,
    STATUSES,
    LabelledDocument,
    LabelledEvent,
    LabelledPair,
)
from symtime_jax.datasets.event_pairs import Place, Problem
from symtime_jax.datasets.timeml import Link

UNKNOWN_END = "links that name no event or time of the text"
NOT_TEMPORAL = "annotations that are not temporal links"
UNKNOWN_RELATION = "links whose relation is unknown or vague"
NO_ORDER = "links between events that put neither start first"
IDLE_TIME_LINK = "links to times that order no events"
CONTRADICTED = "links that others contradict"

# What each relation says of the start and the end of its source, `a`, and those of its target, `b`.
_MEANINGS = {
    "BEFORE": "a.end <= b.start",
    "IBEFORE": "a.end <= b.start, b.start <= a.end",
    "INCLUDES": "a.start < b.start, b.end < a.end",
    "OVERLAPS": "a.start < b.start, b.start < a.end, a.end < b.end",
    "DURING": "b.start <= a.start, a.end <= b.end",  # Corpora use it both for "inside" and for "throughout".
    "BEGINS": "a.start <= b.start, b.start <= a.start, a.end < b.end",
    "ENDS": "b.start < a.start, a.end <= b.end, b.end <= a.end",
    "SIMULTANEOUS": "a.start <= b.start, b.start <= a.start, a.end <= b.end, b.end <= a.end",
    "STARTS_BEFORE": "a.start < b.start",
    "STARTS_WITH": "a.start <= b.start, b.start <= a.start",
}
_SYNONYMS = {"CONTAINS": "INCLUDES", "MEETS": "IBEFORE"} | dict.fromkeys(
    ("IDENTITY", "IDENTICAL", "EQUAL", "EQUIV", "SAME"), "SIMULTANEOUS"
)
_INVERSES = {
    "AFTER": "BEFORE",
    "IAFTER": "IBEFORE",
    "IS_INCLUDED": "INCLUDES",
    "DURING_INV": "DURING",
    "BEGUN_BY": "BEGINS",
    "ENDED_BY": "ENDS",
}
_STATEMENTS = {name: re.findall(r"(\w)\.(\w+) (<=?) (\w)\.(\w+)", meaning) for name, meaning in _MEANINGS.items()}

_CALENDAR_VALUE = re.compile(r"(\d{4})(?:-Q([1-4])|-W(\d\d)(?:-WE)?|-(\d\d)(?:-(\d\d)(?:T.*)?)?)?")

_Point = tuple[str, str]  # The id of an event or a time, and `start` or `end`.
_Question = tuple[_Point, _Point]  # A point of one event, and the start of another. Which of them is first?


@dataclasses.dataclass(frozen=True)
class LinkedDocument:
    """A document as an annotation format gives it.

    Attributes:
        name: The document's name, which decides whether it is held out for dev.
        place: Where the document is. Its links are in the same file.
        text: The text.
        events: For each event's id, the first character of each of its mentions.
        times: For each time's id, its value in TimeML's form, which may be empty.
        links: The temporal links, whose relations have TimeML's names.
        marks_every_event: Whether a word that is not marked is known to be no event.
        problems: What the format's reader has already had to leave out.
    """

    name: str
    place: Place
    text: str
    events: Mapping[str, Sequence[int]]
    times: Mapping[str, str]
    links: Sequence[Link]
    marks_every_event: bool = False
    problems: Sequence[Problem] = ()


class _Precedence(NamedTuple):
    """A statement that one point is before another or, unless it `is_strict`, at the same time."""

    earlier: _Point
    later: _Point
    is_strict: bool
    links: frozenset[Link] = frozenset()  # The links that it follows from.


def standard_relation(name: str) -> str:
    """Returns a relation's name in upper case and with underscores, so that `Is-included` is `IS_INCLUDED`."""
    return name.strip().upper().replace("-", "_")


def is_temporal(relation: str) -> bool:
    """Whether this is the name of a relation whose meaning in time is known."""
    name = standard_relation(relation)
    return name in _MEANINGS or name in _SYNONYMS or name in _INVERSES


def labelled(document: LinkedDocument) -> tuple[LabelledDocument, list[Problem]]:
    """Returns the document with its ordered pairs of events, and a problem for each annotation that gave none.

    A link between two events overrules what their times imply. Raises `InputError` if the text is empty or too long.
    """
    try:
        clean_text(document.text, "the text", MAX_DOCUMENT_CHARACTERS)
    except InputError as error:
        raise InputError(f"{document.place.file}, line {document.place.line}: {error}") from error
    faults = {link: fault for link in document.links if (fault := _fault(link, document))}
    sound = [link for link in document.links if link not in faults]
    between_events = [link for link in sound if link.source in document.events and link.target in document.events]
    with_times = [link for link in sound if link.source in document.times or link.target in document.times]

    direct = _answers(step for link in between_events for step in _steps(link))
    implied = _answers(_through_times(with_times, document.times))
    agreed = _undisputed(implied | direct)
    used: set[Link] = set()
    contradicted: set[Link] = set()
    for question, links_by_answer in itertools.chain(direct.items(), implied.items()):
        for answer, links in links_by_answer.items():
            (used if agreed.get(question) == answer else contradicted).update(links)

    problems = list(document.problems)
    for link in document.links:
        if link in used:
            continue
        has_time = link.source in document.times or link.target in document.times
        kind = CONTRADICTED if link in contradicted else IDLE_TIME_LINK if has_time else NO_ORDER
        detail = f"{link.source[:40]} {link.relation[:40]} {link.target[:40]}"
        problems.append(Problem(faults.get(link, kind), Place(document.place.file, link.line), detail))
    return _with_pairs(document, agreed), problems


def _fault(link: Link, document: LinkedDocument) -> str | None:
    """The kind of problem that keeps a link from being read at all, if there is one."""
    if not is_temporal(link.relation):
        return f"{UNKNOWN_RELATION} ({link.relation[:40]})"
    is_broken = any(name not in document.events and name not in document.times for name in (link.source, link.target))
    return UNKNOWN_END if is_broken else None


def _steps(link: Link) -> Iterator[_Precedence]:
    """What a link says of the points of its two ends, with what follows because each starts before it ends."""
    name = standard_relation(link.relation)
    sides = {"a": link.target, "b": link.source} if name in _INVERSES else {"a": link.source, "b": link.target}
    links = frozenset([link])
    for side, edge, sign, later_side, later_edge in _STATEMENTS[_INVERSES.get(name) or _SYNONYMS.get(name, name)]:
        # Whatever is after an end is after its start too, and whatever is before a start is before its end too.
        for first, second in itertools.product({"start", edge}, {later_edge, "end"}):
            is_strict = sign == "<" or (first, second) != (edge, later_edge)
            yield _Precedence((sides[side], first), (sides[later_side], second), is_strict, links)


def _through_times(links: Iterable[Link], times: Mapping[str, str]) -> Iterator[_Precedence]:
    """The steps from one event to another that can be made by way of times alone."""
    onward = collections.defaultdict(list)
    for step in itertools.chain(_calendar_steps(times), *map(_steps, links)):
        onward[step.earlier].append(step)
    for origin in [point for point in onward if point[0] not in times]:
        reached: set[tuple[_Point, bool]] = set()
        chains = collections.deque(onward[origin])
        while chains:
            chain = chains.popleft()
            if chain.later[0] not in times:
                yield chain
            elif (chain.later, chain.is_strict) not in reached:
                reached.add((chain.later, chain.is_strict))
                for step in onward.get(chain.later, ()):
                    is_strict = chain.is_strict or step.is_strict
                    chains.append(_Precedence(origin, step.later, is_strict, chain.links | step.links))


def _calendar_steps(times: Mapping[str, str]) -> Iterator[_Precedence]:
    """A step for each two times of which one is over, by their values, before the other begins."""
    days = {name: span for name, value in times.items() if (span := _days_of(value))}
    for (name, (_, last_day)), (other, (first_day, _)) in itertools.permutations(days.items(), 2):
        if last_day < first_day:
            yield _Precedence((name, "end"), (other, "start"), is_strict=False)


def _days_of(value: str) -> tuple[datetime.date, datetime.date] | None:
    """The first and the last day of a year, a quarter, a month, a week or a day. Other values give None."""
    match = _CALENDAR_VALUE.fullmatch(value.strip())
    if not match:
        return None
    year, quarter, week, month, day = (int(part or 0) for part in match.groups())
    try:
        if week:
            return datetime.date.fromisocalendar(year, week, 1), datetime.date.fromisocalendar(year, week, 7)
        if day:
            return datetime.date(year, month, day), datetime.date(year, month, day)
        first_month, last_month = (3 * quarter - 2, 3 * quarter) if quarter else (month or 1, month or 12)
        day_after = datetime.date(year + last_month // 12, last_month % 12 + 1, 1)
        return datetime.date(year, first_month, 1), day_after - datetime.timedelta(days=1)
    except ValueError:  # No calendar has this date.
        return None


def _answers(steps: Iterable[_Precedence]) -> dict[_Question, dict[bool, set[Link]]]:
    """For each question that steps between events settle, the links behind each answer. True means "before"."""
    answers: dict[_Question, dict[bool, set[Link]]] = collections.defaultdict(lambda: collections.defaultdict(set))
    about_ends = []
    starts_first = set()
    for earlier, later, is_strict, links in steps:
        edges = earlier[1], later[1]
        if earlier[0] == later[0]:
            continue
        if edges == ("start", "start") and is_strict:
            starts_first.add((earlier[0], later[0]))
            answers[min(earlier, later), max(earlier, later)][earlier < later] |= links
        elif edges == ("end", "start"):
            about_ends.append((earlier, later, True, links))
        elif edges == ("start", "end") and is_strict:
            about_ends.append((later, earlier, False, links))
    # The end of the event that starts second is plainly after the other's start, so it is not asked about.
    for end, start, is_before, links in about_ends:
        if (end[0], start[0]) in starts_first:
            answers[end, start][is_before] |= links
    return answers


def _undisputed(answers: Mapping[_Question, Mapping[bool, object]]) -> dict[_Question, bool]:
    """The questions that have just one answer, without any about the end of an event that does not start first."""
    single = {question: next(iter(given)) for question, given in answers.items() if len(given) == 1}

    def is_asked(point: _Point, other_start: _Point) -> bool:
        start = point[0], "start"
        return point == start or single.get((min(start, other_start), max(start, other_start))) == (start < other_start)

    return {question: answer for question, answer in single.items() if is_asked(*question)}


def _with_pairs(document: LinkedDocument, agreed: Mapping[_Question, bool]) -> LabelledDocument:
    """The labelled document, in which what is known of an event holds for each of its mentions."""
    starts = sorted(set(itertools.chain(*document.events.values())))
    numbers = {start: number for number, start in enumerate(starts)}
    pairs = set()
    for ((event, edge), (other, _)), is_before in agreed.items():
        for start, other_start in itertools.product(document.events[event], document.events[other]):
            first, second = numbers[start], numbers[other_start]
            if first == second:
                continue
            if edge == "end":
                pairs.add(LabelledPair(first, second, is_before, is_about_end=True))
            else:
                pairs.add(LabelledPair(first, second) if is_before else LabelledPair(second, first))
    # Where only some events are marked, learning from those alone would teach that every word is an event.
    statuses = (HAPPENED, PLANNED, NOT_HAPPENED) if document.marks_every_event else STATUSES
    unmarked = (NO_EVENT,) if document.marks_every_event else STATUSES
    events = tuple(LabelledEvent(start, statuses) for start in starts)
    return LabelledDocument(document.text, events, tuple(sorted(pairs)), unmarked, document.name)
