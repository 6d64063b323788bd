"""One HTML page, which needs nothing else, on which a chronology is read, corrected and printed."""

import hashlib
import html
import json
import string
from importlib import resources
from pathlib import Path

from symtime_jax.io.files import write_text
from symtime_jax.timeline.events import Chronology
from symtime_jax.timeline.export.page_data import PageData
from symtime_jax.timeline.export.presentation import DATE_KEY, Presentation

_SCRIPTS = ("dates.js", "review.js", "axis.js", "view.js", "controls.js")  # Each uses only those before it.


def save_page(timeline: Chronology, path: Path) -> None:
    """Writes the page that `render_page` makes to a file."""
    write_text(path, render_page(timeline))


def render_page(timeline: Chronology) -> str:
    """Returns a timeline as an interactive HTML page, with its data, its style and its script inside it."""
    shown = Presentation(timeline)
    data = PageData(timeline, shown)
    # The browser keeps unsaved corrections under this key, which is the same for each run on one document.
    key = hashlib.sha256((timeline.story or shown.title).encode(errors="replace")).hexdigest()[:16]
    record = json.dumps({"key": key, **data.record()}, ensure_ascii=False, separators=(",", ":"))
    return string.Template(_part("html")).substitute(
        title=html.escape(shown.title),
        style=_part("css"),
        script="\n".join(map(_part, _SCRIPTS)),
        data=record.replace("<", "\\u003c"),  # No text can then close the element that holds it.
        story="".join(data.marked_story()),
        plain_rows=_plain_rows(shown),
        date_key=html.escape(DATE_KEY),
    )


def _part(ending: str) -> str:
    return resources.files(__package__).joinpath(f"page.{ending}").read_text("utf-8")


def _plain_rows(shown: Presentation) -> str:
    """Returns the entries as rows of a table, for a viewer that runs no script, such as a mail program's preview."""
    lines = []
    for row in shown.rows:
        when = f"{row.when} ({row.date_remarks})" if row.date_remarks else row.when
        lines.append("<tr>" + "".join(f"<td>{html.escape(cell)}</td>" for cell in (when, row.label, row.cited())))
    return "\n".join(lines)
