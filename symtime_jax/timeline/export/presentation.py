"""What every format says of a timeline: its title, its sources' names, and each entry's date, label and doubts."""

import collections
import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from symtime_jax.timeline.events import (
    ESTIMATED,
    STATED,
    Chronology,
    Citation,
    Conflict,
    TimelineEntry,
)
from symtime_jax.timeline.export.written_dates import written_limits, written_when

UNDATED = "Undated"
DISPUTED, IN_DOUBT = "disputed", "in doubt"
DATE_KEY = (
    "A date with no remark is stated in the source. A derived one is worked out from other statements, an estimated "
    "one is a model's choice, and a corrected one was set in review. The place of an undated entry may be a guess."
)
_LONGEST_TITLE = 200
_PATH = re.compile(r"([/\\~]|[A-Za-z]:[/\\]).*|.*\.[A-Za-z]\w{0,4}")  # Not a name such as "Report 12/2020".


class PresentedRow(NamedTuple):
    """An entry in the words that its reader gets.

    Attributes:
        event: The entry.
        when: Its date in words, or `UNDATED`.
        date_note: What keeps that from being a stated date, such as "estimated, 72%" or "likely 1990 or later".
        doubt: `DISPUTED`, `IN_DOUBT` or nothing.
        caveat: What keeps it from being a fact of the source, such as "Alleged by the tenant".
        pages: The pages on which each of its sources tells it, such as "3, 5", by the source's short name.
    """

    event: TimelineEntry
    when: str
    date_note: str
    doubt: str
    caveat: str
    pages: dict[str, str]

    @property
    def label(self) -> str:
        """The entry's words. Its caveat comes first, so that it is neither missed nor cut off."""
        return f"[{self.caveat}] {self.event.title}" if self.caveat else self.event.title

    @property
    def date_remarks(self) -> str:
        """The note on the date and the doubt, together."""
        return "; ".join(filter(None, (self.date_note, self.doubt)))

    def cited(self, with_sources: bool = True) -> str:
        """Returns where the entry is told, such as "report.pdf, pp. 3, 5; log.txt"."""
        places = (place_in(source if with_sources else "", pages) for source, pages in self.pages.items())
        return "; ".join(filter(None, places))


class Presentation:
    """A timeline in the words that its reader gets. With `whole_paths`, its sources' names are not shortened.

    Attributes:
        title: The timeline's title, which is never empty.
        sources: The short name of each source, by its whole name. It has no more of a path than tells them apart.
        rows: A row for each entry.
        conflict_rows: For each of the timeline's conflicts, the numbers of the rows that it is about.
        remarks: As those of the timeline, with the sources' short names.
    """

    def __init__(self, timeline: Chronology, whole_paths: bool = False) -> None:
        events = (*timeline.entries, *timeline.events, *timeline.dropped)
        self.sources = short_names(citation.source for event in events for citation in event.citations)
        if whole_paths:
            self.sources = {source: source for source in self.sources}
        title = " ".join(self.shortened(timeline.title).split()) or "Chronology"
        self.title = title if len(title) <= _LONGEST_TITLE else title[:_LONGEST_TITLE] + "…"
        self.remarks = [(kind, self.shortened(text)) for kind, text in timeline.remarks]
        self.conflict_rows = _rows_in_conflict(timeline.conflicts, timeline.entries)
        disputed: set[int] = set()
        for conflict, numbers in zip(timeline.conflicts, self.conflict_rows, strict=True):
            if not is_settled(conflict, timeline.corrections):
                disputed.update(numbers)
        self.rows = [self.row(entry, number in disputed) for number, entry in enumerate(timeline.entries)]

    def row(self, event: TimelineEntry, is_disputed: bool = False) -> PresentedRow:
        """Returns the row of an entry, which need not be one of the timeline's."""
        doubt = IN_DOUBT if event.doubtful else ""
        caveat = "; ".join(filter(None, ("implied, not told" if event.implicit else "", event.caveat)))
        return PresentedRow(
            event,
            when=written_when(event) or UNDATED,
            date_note=_date_note(event),
            doubt=DISPUTED if is_disputed else doubt,
            caveat=caveat[:1].upper() + caveat[1:],
            pages=self._pages(event.citations),
        )

    def shortened(self, text: str) -> str:
        """Returns a text with each source's short name in place of its whole one."""
        for whole in sorted(self.sources, key=len, reverse=True):
            text = text.replace(whole, self.sources[whole])
        return text

    def _pages(self, citations: Sequence[Citation]) -> dict[str, str]:
        pages: dict[str, set[int]] = {}
        for citation in citations:
            of_source = pages.setdefault(self.sources[citation.source], set())
            if citation.page is not None:
                of_source.add(citation.page)
        return {source: ", ".join(map(str, sorted(numbers))) for source, numbers in pages.items()}


def place_in(source: str, pages: str) -> str:
    """Returns a source with its pages, such as "report.pdf, p. 3". Either may be empty."""
    numbered = f"{'pp.' if ',' in pages else 'p.'} {pages}" if pages else ""
    return ", ".join(filter(None, (source, numbered)))


def short_names(sources: Iterable[str]) -> dict[str, str]:
    """Maps each source to the fewest last parts of its path that no other source ends with."""
    endings = {source: _endings(source) for source in sources}
    counts = collections.Counter(ending for own in endings.values() for ending in own)
    return {source: next((each for each in own if counts[each] == 1), source) for source, own in endings.items()}


def is_settled(conflict: Conflict, corrections: Sequence[str]) -> bool:
    """Whether the conflict is only that one of the user's corrections overrules the text."""
    is_users = [citation.quotation in corrections for citation in conflict.citations]
    return any(is_users) and not is_users[-1]


def _endings(source: str) -> list[str]:
    """Returns a path's last part, its last two, and so on. A name that is no path has only itself."""
    if not _PATH.fullmatch(source):
        return [source]
    parts = re.split(r"[/\\]", source)
    return ["/".join(parts[-count:]) for count in range(1, len(parts) + 1)]


def _date_note(event: TimelineEntry) -> str:
    if not event.date:
        limits = written_limits(event)
        return f"likely {limits}" if limits else ""  # Limits rest on the order, which may be a guess.
    if event.basis == ESTIMATED and event.date_probability is not None:
        return f"{ESTIMATED}, {min(event.date_probability, 0.99):.0%}"
    return "" if event.basis == STATED else event.basis


def _rows_in_conflict(conflicts: Sequence[Conflict], entries: Sequence[TimelineEntry]) -> list[list[int]]:
    """Returns, for each conflict, the entries that all of its sentences and lines tell, or else that any of them do."""
    told_by: dict[Citation | str, set[int]] = collections.defaultdict(set)
    for number, entry in enumerate(entries):
        for event in (entry, *entry.mentions):
            keys: list[Citation | str] = [*event.citations, *event.corrections]
            for key in keys:
                told_by[key].add(number)
    found = []
    for conflict in conflicts:
        sides = [told_by[citation] or told_by[citation.quotation] for citation in conflict.citations] or [set()]
        found.append(sorted(set.intersection(*sides) or set.union(*sides)))
    return found
