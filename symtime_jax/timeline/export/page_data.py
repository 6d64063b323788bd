"""What the page's script is given: a row for each entry, minor mention and dropped event, and the story."""

import bisect
import collections
import html
import itertools
from collections.abc import Iterator
from typing import Any

from symtime_jax.core.hypotheses import MAX_EVENT_CHARACTERS
from symtime_jax.timeline.correction_lines import HEADER, MAX_CORRECTIONS, Named
from symtime_jax.timeline.events import Chronology, Citation, TimelineEntry, TimelineEvent
from symtime_jax.timeline.export.presentation import Presentation, PresentedRow, is_settled, place_in
from symtime_jax.timeline.export.scale import scale_of
from symtime_jax.times.calendar import MONTHS, Civil

_EPOCH = Civil(1970).seconds  # From which JavaScript counts.
_LONGEST_SENTENCE = 80  # In a name. The place makes it exact, so more would only make the line hard to read.


class PageData:
    """The rows of a timeline's page, in the order in which they are listed.

    A minor mention follows the entry that starts before it, and a dropped event the row that is told before it.
    """

    def __init__(self, timeline: Chronology, shown: Presentation) -> None:
        self._timeline, self._shown = timeline, shown
        self._scale = scale_of(timeline.entries)
        self._namesakes = collections.Counter(event.text.casefold() for event in (*timeline.events, *timeline.dropped))
        self._rows = list(self._listed())

    def record(self) -> dict[str, Any]:
        """Returns everything but the story, ready for JSON."""
        timeline, scale = self._timeline, self._scale
        bars = iter(scale.bars)
        rows = []
        for kind, row in self._rows:
            bar = [round(place, 6) for place in next(bars)] if kind == "entry" else None
            rows.append({"kind": kind, "bar": bar, **self._row_record(row)})
        calendar = None
        if scale.calendar:
            calendar = scale.calendar._asdict() | {"seconds": [each - _EPOCH for each in scale.calendar.seconds]}
        return {
            "rows": rows,
            "conflicts": self._conflicts(),
            "remarks": [remark for remark in self._shown.remarks if remark[0] != "Conflict"],
            "axis": {"calendar": calendar, "folds": scale.folds, "note": scale.note},
            "corrections": timeline.corrections,
            "header": HEADER,
            "most_corrections": MAX_CORRECTIONS,
            "months": MONTHS,
        }

    def marked_story(self) -> Iterator[str]:
        """Yields the story as HTML, with the words of each row in spans that list the numbers of their rows."""
        story = self._timeline.story
        changes: dict[int, collections.Counter[int]] = collections.defaultdict(collections.Counter)
        for number, (_, row) in enumerate(self._rows):
            for start, end in row.event.spans:
                changes[start][number] += 1
                changes[end][number] -= 1
        inside: collections.Counter[int] = collections.Counter()
        for start, end in itertools.pairwise(sorted({0, *changes, len(story)})):
            inside += changes[start]
            words = html.escape(story[start:end])
            numbers = " ".join(map(str, inside))
            yield f'<span id="at{start}" data-rows="{numbers}">{words}</span>' if inside else words

    def _listed(self) -> Iterator[tuple[str, PresentedRow]]:
        timeline = self._timeline
        leads = {_lead(entry): number for number, entry in enumerate(timeline.entries)}
        in_entries = {mention for entry in timeline.entries for mention in entry.mentions}
        followers = collections.defaultdict(list)
        previous = -1
        for event in timeline.events:
            previous = leads.get(event, previous)
            if event not in in_entries:
                followers[previous].append(("minor", event))
        told = sorted((event.spans[0][0], number) for event, number in leads.items() if event.spans)
        for event in _one_for_each_line(timeline.dropped):
            place = bisect.bisect(told, event.spans[0]) if event.spans else 0
            followers[told[place - 1][1] if place else -1].append(("dropped", event))

        for number in range(-1, len(timeline.entries)):
            if number >= 0:
                yield "entry", self._shown.rows[number]
            for kind, event in followers[number]:
                yield kind, self._shown.row(TimelineEntry.of(event))

    def _row_record(self, row: PresentedRow) -> dict[str, Any]:
        entry, lead = row.event, _lead(row.event)
        named = self._name(lead)
        told = [each for each in reversed(entry.mentions) if each.citations and each.spans]
        story_places = {each.citations[0]: each.spans[0][0] for each in told}
        mentions_lines = (line for mention in entry.mentions for line in mention.corrections)
        return {
            # Unlike the name, this stays the same when the event is renamed.
            "id": f"{named.source}@{named.place}" if lead.head else f"+{lead.text}",
            "name": str(named),
            "text": entry.title,
            "date": entry.date,
            "when": row.when,
            "note": row.date_note,
            "basis": entry.basis,
            "doubt": row.doubt,
            "status": entry.status,
            "caveat": row.caveat,
            "names": entry.names,
            "sources": list(row.pages),
            "cited": row.cited(with_sources=len(self._shown.sources) > 1),
            "citations": [self._citation(each) | {"at": story_places.get(each)} for each in entry.citations],
            "reason": entry.reason,
            "details": _details(entry),
            "lines": list(dict.fromkeys((*entry.corrections, *mentions_lines))),
        }

    def _name(self, event: TimelineEvent) -> Named:
        """Returns a name that fits only this mention, and that still may if the document is edited elsewhere."""
        words = _first_words(event.text, MAX_EVENT_CHARACTERS)
        if not (event.head and event.citations):
            return Named(words)
        citation = event.citations[0]
        is_renamed = any(line.lower().startswith("rename") for line in event.corrections)
        needs_sentence = is_renamed or self._namesakes[event.text.casefold()] > 1
        return Named(
            words,
            sentence=_first_words(citation.quotation, _LONGEST_SENTENCE) if needs_sentence else "",
            source=self._shown.sources[citation.source] if len(self._shown.sources) > 1 else "",
            place=event.head[0],
        )

    def _citation(self, citation: Citation) -> dict[str, Any]:
        source = self._shown.sources.get(citation.source) or self._shown.shortened(citation.source)
        return {"quotation": citation.quotation, "place": place_in(source, str(citation.page or ""))}

    def _conflicts(self) -> list[dict[str, Any]]:
        row_numbers = [number for number, (kind, _) in enumerate(self._rows) if kind == "entry"]
        records = []
        for conflict, entries in zip(self._timeline.conflicts, self._shown.conflict_rows, strict=True):
            record = {
                "problem": conflict.problem,
                "citations": list(map(self._citation, conflict.citations)),
                "rows": [row_numbers[entry] for entry in entries],
                "settled": is_settled(conflict, self._timeline.corrections),
            }
            records.append(record)
        return records


def _lead(entry: TimelineEntry) -> TimelineEvent:
    return entry.mentions[0] if entry.mentions else entry


def _one_for_each_line(dropped: tuple[TimelineEvent, ...]) -> list[TimelineEvent]:
    """Returns the first event that each `drop` line removed. One line removes all the mentions of an entry."""
    by_line: dict[str, TimelineEvent] = {}
    for event in dropped:
        for line in event.corrections:
            if line.lower().startswith("drop"):
                by_line.setdefault(line, event)
    return list(by_line.values())


def _first_words(text: str, most_characters: int) -> str:
    return text if len(text) <= most_characters else text[:most_characters].rsplit(" ", 1)[0]


def _details(event: TimelineEvent) -> str:
    parts = []
    if event.duration:
        parts.append(
            f"Lasts {event.duration}, as told" if event.duration_is_stated else f"Likely lasts {event.duration}"
        )
    if "sure of its place" not in event.reason and event.confidence < 1:
        parts.append(f"{min(event.confidence, 0.99):.0%} sure of its place")
    return " · ".join(parts)
