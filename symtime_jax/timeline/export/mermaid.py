"""Mermaid's `timeline` diagram."""

import itertools
import re
from pathlib import Path

from symtime_jax.core.errors import require
from symtime_jax.io.files import write_text
from symtime_jax.timeline.events import Chronology

MAX_DIAGRAM_CHARACTERS = 50_000  # The default of Mermaid's `maxTextSize`, which no diagram can raise for itself.


def save_mermaid(timeline: Chronology, path: Path) -> None:
    """Writes a timeline as a Mermaid diagram. Raises `ConfigError` if it is longer than Mermaid draws."""
    lines = ["timeline"]
    for date, events in itertools.groupby(timeline.events, lambda event: event.date):
        cells = [date or "undated", *(event.title for event in events)]
        lines.append("    " + " : ".join(map(_escaped, cells)))
    diagram = "\n".join(lines) + "\n"
    require(
        len(diagram) <= MAX_DIAGRAM_CHARACTERS,
        f"Mermaid draws up to {MAX_DIAGRAM_CHARACTERS:,} characters, and {path.name} would have {len(diagram):,}. "
        "Use .html.",
    )
    write_text(path, diagram)


def _escaped(text: str) -> str:
    """Colons, tags, comments and directives become entity codes, which Mermaid shows as text."""
    return re.sub(r"[^\w ,.'!?/-]", lambda character: f"#{ord(character[0])};", text)
