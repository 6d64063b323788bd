"""Mermaid's `timeline` diagram."""

import itertools
import re
from pathlib import Path

from symtime_jax.core.errors import require
from symtime_jax.io.files import write_text
from symtime_jax.timeline.events import Chronology
from symtime_jax.timeline.export.presentation import Presentation, PresentedRow

MAX_DIAGRAM_CHARACTERS = 50_000  # The default of Mermaid's `maxTextSize`, which no diagram can raise for itself.


def save_mermaid(timeline: Chronology, path: Path) -> None:
    """Writes a timeline as a Mermaid diagram. Raises `ConfigError` if it is longer than Mermaid draws."""
    shown = Presentation(timeline)
    lines = ["timeline", f"    title {_escaped(shown.title)}"]
    for period, rows in itertools.groupby(shown.rows, _period):
        cells = [period, *(_event(row, with_sources=len(shown.sources) > 1) for row in rows)]
        lines.append("    " + " : ".join(map(_escaped, cells)))
    diagram = "\n".join(lines) + "\n"
    require(
        len(diagram) <= MAX_DIAGRAM_CHARACTERS,
        f"Mermaid draws up to {MAX_DIAGRAM_CHARACTERS:,} characters, and {path.name} would have {len(diagram):,}. "
        "Use .html.",
    )
    write_text(path, diagram)


def _period(row: PresentedRow) -> str:
    remarks = row.date_remarks if row.event.date else row.doubt
    return f"{row.when} ({remarks})" if remarks else row.when


def _event(row: PresentedRow, with_sources: bool) -> str:
    cited = row.cited(with_sources)
    return f"{row.label} ({cited})" if cited else row.label


def _escaped(text: str) -> str:
    """Colons, tags, comments and directives become entity codes, which Mermaid shows as text."""
    return re.sub(r"[^\w ,.'!?/-]", lambda character: f"#{ord(character[0])};", text)
