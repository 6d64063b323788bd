"""A user's corrections: the lines of their file, what they do to an account, and what a model can learn from them."""

import dataclasses
import itertools
import json
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from symtime_jax.core.errors import InputError
from symtime_jax.core.examples import Fields
from symtime_jax.core.hypotheses import clean_event
from symtime_jax.core.labelled_documents import HAPPENED, NO_EVENT, PLANNED
from symtime_jax.documents.dates import find_times
from symtime_jax.matching.matcher import Matcher, only_one
from symtime_jax.timeline.event_graph import EventDate, EventGraph, EventLink, Rank, Statement
from symtime_jax.timeline.events import CORRECTED, Citation, TimelineEvent
from symtime_jax.timeline.naming import as_candidate, name_of
from symtime_jax.timeline.result import Timeline
from symtime_jax.times.calendar import Moment

FORMAT_VERSION = 1
MAX_CORRECTIONS = 2_000
EXAMPLES = {
    "date": 'date "the server crashed" 2024-03-11T14:00',
    "order": 'order "the backup ran" before "the server crashed"',
    "add": 'add "the disk filled up"',
    "rename": 'rename "it crashed" to "the server crashed"',
    "merge": 'merge "the outage" into "the server crashed"',
    "drop": 'drop "we are sorry"',
}
_QUOTED = r'"(?:[^"\\]|\\.)*"'
_EVENT = rf"({_QUOTED})(?:\s+in\s+({_QUOTED}))?"
_RESTS = {
    "date": r"\s+(.{1,60})",
    "order": rf"\s+(before|after)\s+{_EVENT}",
    "add": "",
    "rename": rf"\s+to\s+({_QUOTED})",
    "merge": rf"\s+(into|with)\s+{_EVENT}",
    "drop": "",
}
_VERSION = re.compile(r"#\s*symtime corrections,? version (\d+)", re.IGNORECASE)


class Named(NamedTuple):
    """An event by its words and, where those are not enough, by some of its sentence's."""

    words: str
    sentence: str = ""


class Correction(NamedTuple):
    """`value` is the date, the new name, or the word between two events."""

    line: str
    action: str
    event: Named
    value: str = ""
    other: Named | None = None

    @property
    def statement(self) -> Statement:
        return Statement(self.line, Citation("corrections", 0, len(self.line), self.line), Rank.USER)


def parse_corrections(text: str, name: str = "the corrections") -> list[Correction]:
    if (version := _VERSION.match(text.lstrip("\ufeff"))) and int(version[1]) > FORMAT_VERSION:
        raise InputError(f"{name} has version {version[1]}, and this release reads {FORMAT_VERSION}. Upgrade it.")
    found = []
    for number, line in enumerate((line.replace("\ufeff", "").strip() for line in text.splitlines()), 1):
        try:
            found += [_parse(line)] if line and not line.startswith("#") else []
        except ValueError as error:
            raise InputError(f"{name}, line {number}: {error}") from error
    if len(found) > MAX_CORRECTIONS:
        raise InputError(f"{name} has {len(found):,} lines, and the limit is {MAX_CORRECTIONS:,}. Keep fewer.")
    return found


def _parse(line: str) -> Correction:
    line = line if '"' in line else re.sub("[“”]", '"', line)  # As a word processor saves them.
    if (action := line.split()[0].lower()) not in EXAMPLES:
        raise InputError(f"{line[:40]!r} is no correction. Start with one of {', '.join(EXAMPLES)}, or with #.")
    if not (match := re.fullmatch(rf"{action}\s+{_EVENT}{_RESTS[action]}", line, re.IGNORECASE)):
        raise InputError(f"{line[:40]!r} cannot be read. Write it as: {EXAMPLES[action]}")
    parts = [json.loads(part, strict=False) if part.startswith('"') else part for part in match.groups("")]
    value, other = next(iter(parts[2:]), ""), Named(clean_event(parts[3]), parts[4]) if parts[3:] else None
    if action == "date":
        spelt = [each.value for each in find_times(value) if each.text == value and re.search("[a-z]", value)]
        Moment.parse(value := spelt[0] if spelt and spelt[0] else value)
    value = clean_event(value, "the new name") if action == "rename" else value
    return Correction(line, action, Named(clean_event(parts[0]), parts[1]), value, other)


def correct(graph: EventGraph, corrections: Sequence[Correction]) -> EventGraph:
    """The added events are in the account already. A correction whose event is gone is noted, and the others hold."""
    numbers, names = list(range(len(graph.events))), _Names(graph.events)
    for correction in corrections:
        try:
            named = [names.find(each) for each in (correction.event, correction.other) if each]
        except InputError as error:
            graph.notes.append(f"The correction {correction.line} is not used: {error}")
            continue
        first, second = named[0], named[-1]
        for number in named:
            event = graph.events[number]
            graph.events[number] = dataclasses.replace(event, corrections=(*event.corrections, correction.line))
        if correction.action == "date":
            graph.dates.append(EventDate(first, Moment.parse(correction.value), correction.statement))
        elif correction.action == "order":
            earlier, later = named if correction.value.lower() == "before" else reversed(named)
            graph.links.insert(0, EventLink(earlier, later, correction.statement))
        elif correction.action == "merge":
            numbers = [numbers[second] if number == numbers[first] else number for number in numbers]
        elif correction.action == "drop":
            numbers = [-1 if number == numbers[first] else number for number in numbers]
            graph.dropped.append(graph.events[first])
        elif correction.action == "rename":
            names.add(first, correction.value)
            graph.events[first] = dataclasses.replace(graph.events[first], text=correction.value)
    graph.corrections = [correction.line for correction in corrections]
    return graph.regrouped(numbers)


class _Names:
    """The events by their own words, and by those that earlier corrections have given them."""

    def __init__(self, events: Sequence[TimelineEvent]) -> None:
        self._events, self._matcher = events, Matcher(map(as_candidate, events))
        self._event_numbers = list(range(len(events)))  # For each of the matcher's candidates.

    def add(self, number: int, name: str) -> None:
        self._matcher.add(as_candidate(self._events[number])._replace(text=name))
        self._event_numbers.append(number)

    def find(self, named: Named) -> int:
        found = list(dict.fromkeys(self._event_numbers[n] for n in self._matcher.quoted(named.words, named.sentence)))
        remedy = 'Give more words, or add: in "its sentence".'
        only_one(named.words, [name_of(self._events[number]) for number in found], remedy)
        return found[0]


def training_rows(timeline: Timeline, texts: Mapping[str, str]) -> Iterator[Fields]:
    """A labelled document for each source that was corrected. It holds what the user settled, and no guess."""
    for source, text in texts.items():
        told = [event for event in timeline.events if event.head and event.citations[0].source == source]
        touched = (
            sorted((a, b), key=lambda event: event.start) for a in told if a.corrections for b in told if a is not b
        )
        pairs = list(dict.fromkeys((a, b) for a, b in touched if _is_settled(a, b)))
        labelled = dict.fromkeys([*(event for event in told if event.corrections), *itertools.chain(*pairs)])
        statuses = {event.head: PLANNED if event.planned else HAPPENED for event in labelled}
        statuses |= {e.head: NO_EVENT for e in timeline.dropped if e.head and e.citations[0].source == source}
        events = [{"id": head[0], "start": head[0], "status": status} for head, status in statuses.items() if head]
        relations = [
            {"first": a.head[0], "relation": "before", "second": b.head[0]} for a, b in pairs if a.head and b.head
        ]
        if events:
            yield {"document": source, "text": text, "events": events, "relations": relations}


def _is_settled(first: TimelineEvent, second: TimelineEvent) -> bool:
    is_ordered = not set(first.corrections).isdisjoint(second.corrections)
    return is_ordered or (CORRECTED in (first.basis, second.basis) and first.surely_precedes(second))
