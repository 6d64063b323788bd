"""A timeline as one HTML page that needs nothing else."""

import html
import string
from collections.abc import Iterator
from importlib import resources

from symtime_jax.timeline.result import AXIS_NOTE, Timeline, TimelineEvent


def render_page(timeline: Timeline) -> str:
    template = string.Template(resources.files(__package__).joinpath("page.html").read_text(encoding="utf-8"))
    rows = (_row(number, event, timeline.length) for number, event in enumerate(timeline.events))
    return template.substitute(story="".join(_marked_story(timeline)), rows="\n".join(rows), axis_note=AXIS_NOTE)


def _marked_story(timeline: Timeline) -> Iterator[str]:
    marks = sorted((*span, number) for number, event in enumerate(timeline.events) for span in event.spans)
    done = 0
    for start, end, number in marks:
        yield html.escape(timeline.story[done:start])
        yield f'<span data-event="{number}">{html.escape(timeline.story[start:end])}</span>'
        done = end
    yield html.escape(timeline.story[done:])


def _row(number: int, event: TimelineEvent, length: float) -> str:
    is_late = event.start > length - event.end  # Its details go on the side that has more room.
    kinds = "row" + " implicit" * event.implicit + " doubtful" * event.doubtful + " late" * is_late
    place = f"left: {event.start / length:.3%}; width: {(event.end - event.start) / length:.3%}"
    return (
        f'<li class="{kinds}" data-event="{number}" tabindex="0">'
        f'<span class="name">{html.escape(event.title)}</span>'
        f'<span class="track"><span class="bar" style="{place}"></span></span>'
        f'<span class="details">{_details(event)}</span></li>'
    )


def _details(event: TimelineEvent) -> str:
    parts = ["Implied, not told"] if event.implicit else []
    if event.duration:
        parts.append(
            f"Lasts {event.duration}, as told" if event.duration_is_stated else f"Likely lasts {event.duration}"
        )
    return " · ".join([*parts, f"{min(event.confidence, 0.99):.0%} sure of its place"])
