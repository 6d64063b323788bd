"""The sizes past which a timeline is refused."""

import dataclasses
from pathlib import Path
from typing import Any

from symtime_jax.core.errors import InputError, require
from symtime_jax.core.files import write_text

MAX_CHARACTERS = 40_000
MAX_TOLD_EVENTS = 1_200
MAX_IMPLICIT_EVENTS = 20

FORMAT_VERSION = 1
FORMATS = (".html", ".svg", ".png")
DOUBTFUL_BELOW = 0.7
AXIS_NOTE = "The axis shows order. Lengths are only rough: a bar for years is a few times as long as one for minutes."

# By how the two starts compare, and then the two ends: earlier, the same, later.
_INTERSECTING = (
    ("overlaps", "finished by", "contains"),
    ("starts", "equals", "started by"),
    ("during", "finishes", "overlapped by"),
)


@dataclasses.dataclass(frozen=True)
class TimelineEvent:
    """One bar.

    Attributes:
        text: The event as a phrase.
        implicit: The user named it, and it was not found in the story.
        start, end: Its places on the timeline's axis, which has no unit.
        duration: The unit in which it likely lasts. None if neither the text nor the model tells.
        duration_is_stated: The text says how long it lasts.
        confidence: The probability of the less certain of its orderings with the events that start next to it.
        spans: The start and end of each run of its words in the timeline's `story`.
    """

    text: str
    implicit: bool
    start: float
    end: float
    duration: str | None
    duration_is_stated: bool
    confidence: float
    spans: tuple[tuple[int, int], ...]

    @property
    def title(self) -> str:
        return self.text[:1].upper() + self.text[1:]

    @property
    def doubtful(self) -> bool:
        return self.confidence < DOUBTFUL_BELOW

    def relation_to(self, other: "TimelineEvent") -> str:
        """One of Allen's thirteen relations, such as `before`, `overlaps` or `during`."""
        if self.end <= other.start:
            return "meets" if self.end == other.start else "before"
        if other.end <= self.start:
            return "met by" if other.end == self.start else "after"
        return _INTERSECTING[_compare(self.start, other.start)][_compare(self.end, other.end)]


@dataclasses.dataclass(frozen=True)
class Timeline:
    """A story's events in the order of their starts. `story` is the text as it was read, with single spaces."""

    story: str
    events: tuple[TimelineEvent, ...]

    @property
    def length(self) -> float:
        """Where the axis ends. It starts at 0."""
        return max(event.end for event in self.events)

    def find(self, words: str) -> TimelineEvent:
        """The event with this text or else the only one whose text holds it, in any letter case."""
        wanted = words.casefold()
        found = [event for event in self.events if event.text.casefold() == wanted]
        found = found or [event for event in self.events if wanted in event.text.casefold()]
        if len(found) != 1:
            raise InputError(f"{len(found)} events have the words {words!r}. Use words of one, or pick from `events`.")
        return found[0]

    def relation(self, first: str, second: str) -> str:
        """The Allen relation of two events, each named as for `find`."""
        return self.find(first).relation_to(self.find(second))

    def as_record(self) -> dict[str, Any]:
        events = [dataclasses.asdict(event) | {"doubtful": event.doubtful} for event in self.events]
        return {"format_version": FORMAT_VERSION, "story": self.story, "events": events}

    def save(self, path: str | Path) -> None:
        """Writes a page or a picture, by the name's ending."""
        check_output(path := Path(path))
        if path.suffix.lower() == ".html":
            from symtime_jax.timeline.drawing import render_page

            write_text(path, render_page(self))
        else:
            from symtime_jax.timeline.drawing import save_picture  # Matplotlib is slow to import.

            save_picture(self, path)


def check_output(path: Path) -> None:
    require(path.suffix.lower() in FORMATS, f"A timeline cannot be saved as {path.name}. Use {', '.join(FORMATS)}.")
    require(not path.is_dir(), f"{path} is a folder. Name a file.")


def _compare(first: float, second: float) -> int:
    return (first >= second) + (first > second)
