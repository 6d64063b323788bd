"""Figure 1 of the paper: micro-F1 by layer, with a panel for each corpus."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from symtime_jax.probing.results import ENCODER, MAJORITY, Results
from symtime_jax.probing.settings import EVENTS, EVENTS_AND_SENTENCES
from symtime_jax.reports.figures import COLOURS, save_figure

_COLUMNS = 3
_MARKERS = "osD^v"  # For when the colours come round again.
_LINES: dict[str | None, Any] = {EVENTS: "-", EVENTS_AND_SENTENCES: "--", None: ":"}
_RING: dict[str, Any] = {"marker": "o", "markersize": 10, "markerfacecolor": "none", "linestyle": ""}


def save_plot(studies: Sequence[Results], path: Path) -> None:
    save_figure(lambda: draw(studies), path)


def draw(studies: Sequence[Results]) -> Figure:
    """A model has one colour in every panel, and each kind of features one kind of line."""
    systems = [system for study in studies for system in study.systems]
    names = list(dict.fromkeys(s.name for s in sorted(systems, key=lambda s: s.kind != ENCODER) if s.kind != MAJORITY))
    styles = {
        name: {"color": COLOURS[number % len(COLOURS)], "marker": _MARKERS[number // len(COLOURS) % len(_MARKERS)]}
        for number, name in enumerate(names)
    }
    columns, rows = min(len(studies), _COLUMNS), math.ceil(len(studies) / _COLUMNS)
    figure = Figure(figsize=(3.8 * columns + 3, 4 * rows), layout="constrained")
    for number, study in enumerate(studies, 1):
        _draw_panel(figure.add_subplot(rows, columns, number), study, styles)
    key = [(name, Line2D([], [], color=style["color"], linewidth=3)) for name, style in styles.items()]
    for features in dict.fromkeys(system.features for system in systems):
        label = features.replace("_", " ") if features else "majority label"
        key.append((label, Line2D([], [], color="black", linestyle=_LINES[features], linewidth=1)))
    if any(system.best_by_cross_validation for system in systems):
        key.append(("chosen by cross-validation", Line2D([], [], color="black", **_RING)))
    labels, handles = zip(*key, strict=True)
    figure.legend(handles, labels, loc="outside right center", frameon=False)
    return figure


def _draw_panel(axes: Axes, study: Results, styles: dict[str, dict[str, Any]]) -> None:
    for system in study.systems:
        scores, line = [score.micro_f1 for score in system.scores], _LINES[system.features]
        style: dict[str, Any] = {"color": "black"} if system.kind == MAJORITY else styles[system.name]
        if system.kind != ENCODER:
            axes.axhline(scores[0], color=style["color"], linestyle=line, linewidth=1)
            continue
        axes.plot(range(1, len(scores) + 1), scores, linestyle=line, linewidth=1.4, markersize=3, **style)
        if layer := system.best_by_cross_validation:
            axes.plot(layer, scores[layer - 1], color=style["color"], **_RING)
    vague = ", without VAGUE" if study.settings.drop_vague else ""
    axes.set(title=study.name + vague, xlabel="Layer", ylabel="Micro-F1")
    axes.xaxis.set_major_locator(MaxNLocator(12, integer=True))
    axes.grid(axis="y", alpha=0.25)
