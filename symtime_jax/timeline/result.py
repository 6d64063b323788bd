"""A fitted timeline: finding its events, and saving it."""

import dataclasses
from pathlib import Path
from typing import Any

from symtime_jax.core.documents import MAX_DOCUMENT_CHARACTERS
from symtime_jax.core.errors import InputError, require
from symtime_jax.core.files import write_text
from symtime_jax.timeline.bars import Conflict, TimelineEvent

# The sizes past which a timeline is refused.
MAX_CHARACTERS = MAX_DOCUMENT_CHARACTERS
MAX_TOLD_EVENTS = 1_200  # For a model that is asked about each pair.
MAX_IMPLICIT_EVENTS = 20

DEFAULT_READER = "symtime-reader"
FORMAT_VERSION = 1
FORMATS = (".html", ".svg", ".png")


@dataclasses.dataclass(frozen=True)
class Timeline:
    """A document's events in the order of their starts.

    Attributes:
        story: The text as it was read, with single spaces and no markup.
        conflicts: The statements that contradict each other.
        not_happened: What the text denies or only supposes. It has no place.
        notes: What could not be used, and why.
    """

    story: str
    events: tuple[TimelineEvent, ...]
    conflicts: tuple[Conflict, ...] = ()
    not_happened: tuple[TimelineEvent, ...] = ()
    notes: tuple[str, ...] = ()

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
        record = dataclasses.asdict(self)
        events = [
            fields | {"doubtful": each.doubtful} for fields, each in zip(record["events"], self.events, strict=True)
        ]
        return {"format_version": FORMAT_VERSION, **record, "events": events}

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
