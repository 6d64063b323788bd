"""A timeline as an SVG or a PNG."""

import textwrap
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure
from matplotlib.patches import Patch

from symtime_jax.reports.figures import COLOURS, save_figure
from symtime_jax.timeline.result import AXIS_NOTE, Timeline

_WIDTH, _ROW_HEIGHT, _MARGINS = 9, 0.32, 1.1  # Inches.
_LINE_CHARACTERS = 52
_NOTE: dict[str, Any] = {"va": "center", "color": "0.4", "bbox": {"color": "white", "pad": 2}}


def save_picture(timeline: Timeline, path: Path) -> None:
    save_figure(lambda: _draw(timeline), path)


def _draw(timeline: Timeline) -> Figure:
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
