"""Mermaid's `timeline` diagram."""

import itertools
import re
from pathlib import Path

from symtime_jax.core.files import write_text
from symtime_jax.timeline.bars import Chronology


def save_mermaid(timeline: Chronology, path: Path) -> None:
    lines = ["timeline"]
    for date, events in itertools.groupby(timeline.events, lambda event: event.date):
        lines.append("    " + " : ".join(map(_escaped, [date or "undated", *(event.title for event in events)])))
    write_text(path, "\n".join(lines) + "\n")


def _escaped(text: str) -> str:
    """Colons, tags, comments and directives become entity codes, which Mermaid shows as text."""
    return re.sub(r"[^\w ,.'!?/-]", lambda character: f"#{ord(character[0])};", text)
