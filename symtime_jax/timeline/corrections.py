"""A user's corrections: parsing their file, applying them to an event graph, and turning them into training data."""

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
# What follows the first event on a line, by the line's action.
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
    """How a correction names an event: by its words and, if those fit several, by some words of its sentence."""

    words: str
    sentence: str = ""


class Correction(NamedTuple):
    """One line of a corrections file.

    Attributes:
        line: The line's text.
        action: Its first word, which is one of the keys of `EXAMPLES`.
        event: The first event that it names.
        value: The date, the new name, or the word between two events, such as "before".
        other: The second event, for `order` and `merge`.
    """

    line: str
    action: str
    event: Named
    value: str = ""
    other: Named | None = None

    @property
    def statement(self) -> Statement:
        """The line as a statement that outranks anything in the text."""
        return Statement(self.line, Citation("corrections", 0, len(self.line), self.line), Rank.USER)


def parse_corrections(text: str, name: str = "the corrections") -> list[Correction]:
    """Parses the text of a corrections file, skipping blank lines and comments.

    Raises `InputError` for a line that cannot be read. `name` is what the message calls the file.
    """
    version = _VERSION.match(text.lstrip("\ufeff"))
    if version and int(version[1]) > FORMAT_VERSION:
        raise InputError(f"{name} has version {version[1]}, and this release reads {FORMAT_VERSION}. Upgrade it.")
    found = []
    for number, raw_line in enumerate(text.splitlines(), 1):
        line = raw_line.replace("\ufeff", "").strip()
        if not line or line.startswith("#"):
            continue
        try:
            found.append(_parse(line))
        except ValueError as error:
            raise InputError(f"{name}, line {number}: {error}") from error
    if len(found) > MAX_CORRECTIONS:
        raise InputError(f"{name} has {len(found):,} lines, and the limit is {MAX_CORRECTIONS:,}. Keep fewer.")
    return found


def _parse(line: str) -> Correction:
    if '"' not in line:
        line = re.sub("[“”]", '"', line)  # A word processor saves curly quotation marks.
    action = line.split()[0].lower()
    if action not in EXAMPLES:
        raise InputError(f"{line[:40]!r} is no correction. Start with one of {', '.join(EXAMPLES)}, or with #.")
    match = re.fullmatch(rf"{action}\s+{_EVENT}{_RESTS[action]}", line, re.IGNORECASE)
    if not match:
        raise InputError(f"{line[:40]!r} cannot be read. Write it as: {EXAMPLES[action]}")

    words, sentence, *rest = map(_unquoted, match.groups(""))
    value = rest[0] if rest else ""
    other = None
    if action in ("order", "merge"):
        _, other_words, other_sentence = rest
        other = Named(clean_event(other_words), other_sentence)
    elif action == "date":
        value = _iso_date(value)
    elif action == "rename":
        value = clean_event(value, "the new name")
    return Correction(line, action, Named(clean_event(words), sentence), value, other)


def _unquoted(part: str) -> str:
    return json.loads(part, strict=False) if part.startswith('"') else part


def _iso_date(text: str) -> str:
    """Returns a date in ISO 8601, also if it is spelt out as "5 May 2020". Raises `InputError` if it is no date."""
    spelt = [time.value for time in find_times(text) if time.text == text and re.search("[a-z]", text)]
    date = spelt[0] if spelt and spelt[0] else text
    Moment.parse(date)
    return date


def correct(graph: EventGraph, corrections: Sequence[Correction]) -> EventGraph:
    """Applies corrections to a graph, and returns the corrected graph. The one that is given is changed too.

    Events that the corrections add must be in the graph already. A correction whose event cannot be found is left
    out with a note, and the others still hold.
    """
    leaders = list(range(len(graph.events)))  # As `EventGraph.regrouped` takes them.
    names = _Names(graph.events)
    for correction in corrections:
        try:
            named = [names.find(each) for each in (correction.event, correction.other) if each]
        except InputError as error:
            graph.notes.append(f"The correction {correction.line} is not used: {error}")
            continue
        if any(leaders[number] == -1 for number in named):
            graph.notes.append(f"The correction {correction.line} is not used: an earlier line drops its event.")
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
            leaders = [leaders[second] if leader == leaders[first] else leader for leader in leaders]
        elif correction.action == "drop":
            leaders = [-1 if leader == leaders[first] else leader for leader in leaders]
            graph.dropped.append(graph.events[first])
        elif correction.action == "rename":
            names.add(first, correction.value)
            graph.events[first] = dataclasses.replace(graph.events[first], text=correction.value)
    graph.corrections = [correction.line for correction in corrections]
    return graph.regrouped(leaders)


class _Names:
    """Finds events by their own words, or by the names that earlier corrections have given them."""

    def __init__(self, events: Sequence[TimelineEvent]) -> None:
        self._events, self._matcher = events, Matcher(map(as_candidate, events))
        self._event_numbers = list(range(len(events)))  # The event of each of the matcher's candidates.

    def add(self, number: int, name: str) -> None:
        self._matcher.add(as_candidate(self._events[number])._replace(text=name))
        self._event_numbers.append(number)

    def find(self, named: Named) -> int:
        candidates = self._matcher.quoted(named.words, named.sentence)
        found = list(dict.fromkeys(self._event_numbers[candidate] for candidate in candidates))
        remedy = 'Give more words, or add: in "its sentence".'
        only_one(named.words, [name_of(self._events[number]) for number in found], remedy)
        return found[0]


def training_rows(timeline: Timeline, texts: Mapping[str, str]) -> Iterator[Fields]:
    """Yields a labelled document for each source that was corrected, with only what the user settled.

    Args:
        timeline: A timeline that was built with corrections.
        texts: The text of each of its sources, by name.
    """
    for source, text in texts.items():
        told = _told_in(source, timeline.events)
        pairs = _settled_pairs(told)
        corrected = [event for event in told if event.corrections]
        labelled = dict.fromkeys([*corrected, *itertools.chain(*pairs)])
        statuses = {event.head: PLANNED if event.planned else HAPPENED for event in labelled}
        statuses |= {event.head: NO_EVENT for event in _told_in(source, timeline.dropped)}
        events = [{"id": head[0], "start": head[0], "status": status} for head, status in statuses.items() if head]
        relations = [
            {"first": a.head[0], "relation": "before", "second": b.head[0]} for a, b in pairs if a.head and b.head
        ]
        if events:
            yield {"document": source, "text": text, "events": events, "relations": relations}


def _told_in(source: str, events: Sequence[TimelineEvent]) -> list[TimelineEvent]:
    return [event for event in events if event.head and event.citations[0].source == source]


def _settled_pairs(events: Sequence[TimelineEvent]) -> list[tuple[TimelineEvent, TimelineEvent]]:
    """Returns each pair of events whose order a correction settles, with the earlier event first."""
    pairs = []
    corrected = [event for event in events if event.corrections]
    for one, other in itertools.product(corrected, events):
        earlier, later = (other, one) if other.start < one.start else (one, other)
        if one is not other and _is_settled(earlier, later):
            pairs.append((earlier, later))
    return list(dict.fromkeys(pairs))


def _is_settled(first: TimelineEvent, second: TimelineEvent) -> bool:
    """Whether one correction names both events, or their dates order them and one of the two is corrected."""
    is_ordered = not set(first.corrections).isdisjoint(second.corrections)
    return is_ordered or (CORRECTED in (first.basis, second.basis) and first.surely_precedes(second))
