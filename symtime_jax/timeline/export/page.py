"""One HTML page that needs nothing else."""

import collections
import html
import json
import string
from collections.abc import Iterator
from importlib import resources
from pathlib import Path

from symtime_jax.io.files import write_text
from symtime_jax.timeline.events import Chronology, TimelineEvent
from symtime_jax.timeline.export.scale import Bar, scale_of


def save_page(timeline: Chronology, path: Path) -> None:
    """Writes the page that `render_page` makes to a file."""
    write_text(path, render_page(timeline))


def render_page(timeline: Chronology) -> str:
    """Returns a timeline as an interactive HTML page, with its style and its script inside it."""
    page, style, script = (
        resources.files(__package__).joinpath(f"page.{kind}").read_text("utf-8") for kind in ("html", "css", "js")
    )
    scale = scale_of(timeline.events)
    names = collections.Counter(event.text.casefold() for event in timeline.events)
    rows = (
        _row(number, event, bar, names[event.text.casefold()] > 1)
        for number, (event, bar) in enumerate(zip(timeline.events, scale.bars, strict=True))
    )
    marks = [
        f'<span class="tick" style="left: {place:.3%}">{html.escape(label)}</span>' for place, label in scale.ticks
    ]
    marks += [f'<span class="fold" style="left: {place:.3%}">≈</span>' for place in scale.folds]
    remarks = "".join(f"<li><strong>{kind}:</strong> {html.escape(text)}</li>" for kind, text in timeline.remarks)
    remarks_state = "open" if timeline.conflicts else ""
    return string.Template(page).substitute(
        style=style,
        script=script,
        story="".join(_marked_story(timeline)),
        rows="\n".join(rows),
        axis="".join(marks),
        axis_note=scale.note,
        remarks=remarks,
        remark_count=len(timeline.remarks),
        remarks_state=remarks_state if remarks else "hidden",
        corrections=html.escape("".join(f"{line}\n" for line in timeline.corrections)),
    )


def _marked_story(timeline: Chronology) -> Iterator[str]:
    """Yields the story as HTML, with the words of each event in a span that has the event's number."""
    marks = sorted((*span, number) for number, event in enumerate(timeline.events) for span in event.spans)
    done = 0
    for start, end, number in marks:
        yield html.escape(timeline.story[done:start])
        yield f'<span data-event="{number}">{html.escape(timeline.story[start:end])}</span>'
        done = end
    yield html.escape(timeline.story[done:])


def _row(number: int, event: TimelineEvent, bar: Bar, has_namesake: bool) -> str:
    """Returns an event's row. `has_namesake` says that a correction needs its sentence to tell it from another."""
    kinds = f"row {event.basis}" + " implicit" * event.implicit + " doubtful" * event.doubtful
    name = json.dumps(event.text, ensure_ascii=False)
    if has_namesake and event.citations:
        name += f" in {json.dumps(event.citations[0].quotation, ensure_ascii=False)}"
    cited = "".join(
        f"<q>{html.escape(each.quotation)}</q> <cite>{html.escape(each.source)}</cite> " for each in event.citations
    )
    return (
        f'<li class="{html.escape(kinds)}" data-event="{number}" data-name="{html.escape(name)}" '
        f'tabindex="{0 if number == 0 else -1}">'
        f'<span class="when">{html.escape(event.when)}</span>'
        f'<span class="name">{html.escape(event.title)}{" (planned)" * event.planned}</span>'
        f'<span class="track"><span class="range" style="left: {bar.low:.3%}; width: {bar.high - bar.low:.3%}"></span>'
        f'<span class="bar" style="left: {bar.left:.3%}; width: {bar.right - bar.left:.3%}"></span></span>'
        f'<span class="details">{html.escape(_details(event))}</span><span class="cited">{cited}</span></li>'
    )


def _details(event: TimelineEvent) -> str:
    parts = ["Implied, not told"] if event.implicit else []
    parts.append(f"{event.basis.title()}: {event.reason}" if event.reason else "")
    parts += [f"Yours: {line}" for line in event.corrections if line not in event.reason]
    if event.duration:
        parts.append(
            f"Lasts {event.duration}, as told" if event.duration_is_stated else f"Likely lasts {event.duration}"
        )
    if "sure of its place" not in event.reason and event.confidence < 1:
        parts.append(f"{min(event.confidence, 0.99):.0%} sure of its place")
    return " · ".join(filter(None, parts))
