"""A timeline as a picture."""

import logging
import textwrap
import warnings
from pathlib import Path
from typing import Any

import matplotlib
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from symtime_jax.core.errors import require
from symtime_jax.io.reports import COLOURS, NOT_XML, save_figure
from symtime_jax.timeline.events import CORRECTED, DERIVED, ESTIMATED, STATED, Chronology, TimelineEvent
from symtime_jax.timeline.export.scale import scale_of

logger = logging.getLogger(__name__)

MAX_PICTURED_EVENTS = 1_200
_WIDTH, _ROW_HEIGHT, _MARGINS = 11, 0.32, 1.3  # Inches.
_LINE_CHARACTERS, _THINNEST_BAR = 52, 0.008
_NOTE: dict[str, Any] = {"va": "center", "color": "0.4", "size": "small", "annotation_clip": False}


def save_picture(timeline: Chronology, path: Path) -> None:
    """Draws a timeline as SVG or PNG, by the ending of `path`. Raises `ConfigError` if it has too many events."""
    count = len(timeline.events)
    require(count <= MAX_PICTURED_EVENTS, f"A picture holds {MAX_PICTURED_EVENTS:,} events, not {count:,}. Use .html.")
    with warnings.catch_warnings(record=True) as caught, matplotlib.rc_context({"svg.fonttype": "none"}):
        warnings.simplefilter("always")
        save_figure(lambda: _draw(timeline), path)
    if path.suffix.lower() == ".png" and any("missing from" in str(each.message) for each in caught):
        logger.warning("The picture's font lacks some of the characters, and shows boxes. Use .svg or .html.")


def _draw(timeline: Chronology) -> Figure:
    events, scale = timeline.events, scale_of(timeline.events)
    figure = Figure((_WIDTH, _MARGINS + _ROW_HEIGHT * len(events)), layout="constrained")
    axes = figure.subplots()
    kinds = {}
    for row, (event, bar) in enumerate(zip(events, scale.bars, strict=True)):
        look = _look(event.basis, event.implicit, event.doubtful)
        kinds[_legend_label(event)] = look
        axes.barh(row, max(bar.right - bar.left, _THINNEST_BAR), 0.55, bar.left, zorder=3, **look)
        note = event.when if event.date else event.duration
        if note:
            axes.annotate(note, (1.01, row), (6, 0), textcoords="offset points", **_NOTE)
    axes.hlines(range(len(events)), [bar.low for bar in scale.bars], [bar.high for bar in scale.bars], "0.7", lw=1.5)
    for place in scale.folds:
        axes.axvline(place, color="0.85", linestyle=":")
        axes.text(place, 0, "≈", transform=axes.get_xaxis_transform(), ha="center", va="bottom")
    titles = (NOT_XML.sub(" ", event.title) + " (planned)" * event.planned for event in events)
    names = [textwrap.fill(title, _LINE_CHARACTERS, max_lines=2, placeholder="…") for title in titles]
    for label, event in zip(axes.set_yticks(range(len(events)), names), events, strict=True):
        label.label1.set_fontstyle("italic" if event.implicit else "normal")
    axes.set(xlim=(-0.01, 1.01), ylim=(len(events) - 0.2, -0.6), axisbelow=True)
    axes.set_xticks(*zip(*scale.ticks, strict=True))
    axes.tick_params(axis="y", length=0)
    axes.grid(color="0.93")
    axes.spines["left"].set_visible(False)
    handles = [Patch(label=name, **look) for name, look in kinds.items()]
    figure.legend(handles=handles, loc="outside upper right", ncols=len(handles), frameon=False)
    figure.supxlabel(scale.note, size="small", color="0.4")
    return figure


def _legend_label(event: TimelineEvent) -> str:
    if event.doubtful:
        return "In doubt"
    return "Implicit" if event.implicit else event.basis.title()


def _look(basis: str, implicit: bool, doubtful: bool) -> dict[str, Any]:
    colour = COLOURS[2 if basis == CORRECTED else implicit]
    fills = {STATED: colour, CORRECTED: colour, DERIVED: COLOURS[5], ESTIMATED: "white"}
    return {"edgecolor": colour, "facecolor": "white" if doubtful else fills[basis], "hatch": "/////" * doubtful}
