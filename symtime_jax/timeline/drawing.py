"""A timeline as one HTML page that needs nothing else, or as a picture."""

import html
import string
import textwrap
from collections.abc import Iterator
from importlib import resources
from pathlib import Path
from typing import Any, Protocol

from matplotlib.figure import Figure
from matplotlib.patches import Patch

from symtime_jax.core.reports import COLOURS, save_figure
from symtime_jax.timeline.bars import AXIS_NOTE, TimelineEvent

_WIDTH, _ROW_HEIGHT, _MARGINS = 9, 0.32, 1.1  # Inches.
_LINE_CHARACTERS = 52
_NOTE: dict[str, Any] = {"va": "center", "color": "0.4", "bbox": {"color": "white", "pad": 2}}


class Drawable(Protocol):
    @property
    def story(self) -> str: ...
    @property
    def events(self) -> tuple[TimelineEvent, ...]: ...
    @property
    def length(self) -> float: ...


def render_page(timeline: Drawable) -> str:
    template = string.Template(resources.files(__package__).joinpath("page.html").read_text(encoding="utf-8"))
    rows = (_page_row(number, event, timeline.length) for number, event in enumerate(timeline.events))
    return template.substitute(story="".join(_marked_story(timeline)), rows="\n".join(rows), axis_note=AXIS_NOTE)


def _marked_story(timeline: Drawable) -> Iterator[str]:
    marks = sorted((*span, number) for number, event in enumerate(timeline.events) for span in event.spans)
    done = 0
    for start, end, number in marks:
        yield html.escape(timeline.story[done:start])
        yield f'<span data-event="{number}">{html.escape(timeline.story[start:end])}</span>'
        done = end
    yield html.escape(timeline.story[done:])


def _page_row(number: int, event: TimelineEvent, length: float) -> str:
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


def save_picture(timeline: Drawable, path: Path) -> None:
    save_figure(lambda: _draw(timeline), path)


def _draw(timeline: Drawable) -> Figure:
    events = timeline.events
    figure = Figure((_WIDTH, _MARGINS + _ROW_HEIGHT * len(events)), layout="constrained")
    axes = figure.subplots()
    for row, event in enumerate(events):
        axes.barh(row, event.end - event.start, 0.55, event.start, **_look(event.implicit, event.doubtful))
        if event.duration:
            axes.annotate(event.duration, (event.end, row), (6, 0), textcoords="offset points", **_NOTE)
    names = (textwrap.fill(event.title, _LINE_CHARACTERS, max_lines=2, placeholder="…") for event in events)
    for label, event in zip(axes.set_yticks(range(len(events)), list(names)), events, strict=True):
        label.label1.set_fontstyle("italic" if event.implicit else "normal")
    axes.set(xlim=(-0.01 * timeline.length, 1.12 * timeline.length), ylim=(len(events) - 0.4, -0.6))
    axes.set_xticks([0.04 * timeline.length, 1.06 * timeline.length], ["earlier", "later →"])
    axes.tick_params(length=0)
    axes.grid(axis="y", color="0.93")
    axes.set_axisbelow(True)
    axes.spines["left"].set_visible(False)
    kinds = {"Told": (False, False), "Implicit": (True, False), "Order in doubt": (False, True)}
    handles = [Patch(label=name, **_look(*kind)) for name, kind in kinds.items()]
    figure.legend(handles=handles, loc="outside upper right", ncols=len(handles), frameon=False)
    figure.supxlabel(AXIS_NOTE, size="small", color="0.4")
    return figure


def _look(implicit: bool, doubtful: bool) -> dict[str, Any]:
    colour = COLOURS[implicit]
    return {"edgecolor": colour, "facecolor": "white" if doubtful else colour, "hatch": "/////" if doubtful else None}
