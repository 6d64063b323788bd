"""Accuracy with its interval beside the published figure, with a panel for each setting."""

import itertools
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from symtime_jax.experiments.catalogue import SETTINGS, SYSTEMS
from symtime_jax.experiments.published import published
from symtime_jax.experiments.results import RowResult
from symtime_jax.reports.figures import COLOURS

_OURS: dict[str, Any] = {"color": COLOURS[0], "marker": "o"}
_PUBLISHED: dict[str, Any] = {"color": COLOURS[1], "marker": "D", "linestyle": ""}
_ON_EARLIER_DATA = _PUBLISHED | {"markerfacecolor": "none"}
_KEY = {"measured, with 95% interval": _OURS, "published": _PUBLISHED, "published, on earlier data": _ON_EARLIER_DATA}


def label_of(row: RowResult) -> str:
    changes = (change.removeprefix("--").removeprefix("gin.") for change in row.first.changes)
    return ", ".join([SYSTEMS[row.first.system].title, Path(row.first.base_model).name, *changes])


def draw(rows: Sequence[RowResult]) -> Figure:
    panels = [list(group) for _, group in itertools.groupby(rows, key=lambda row: row.first.setting)]
    width = 6 + 0.065 * max(len(label_of(row)) for row in rows)
    figure = Figure(figsize=(width, 0.9 + 0.45 * len(panels) + 0.3 * len(rows)), layout="constrained")
    column = figure.subplots(len(panels), sharex=True, squeeze=False, height_ratios=[len(each) for each in panels])[
        :, 0
    ]
    for axes, panel in zip(column, panels, strict=True):
        _draw_panel(axes, panel)
    column[-1].set_xlabel("Accuracy on the test set (%)")
    handles = [Line2D([], [], label=label, **style) for label, style in _KEY.items()]
    figure.legend(handles=handles, loc="outside lower center", ncols=len(handles), frameon=False)
    return figure


def _draw_panel(axes: Axes, rows: Sequence[RowResult]) -> None:
    for place, row in enumerate(rows):
        accuracy, low, high = row.accuracy()
        axes.hlines(place, low, high, color=_OURS["color"])
        axes.plot(accuracy, place, **_OURS)
        if theirs := published(row.first.setting, row.first.system):
            axes.plot(theirs.accuracy, place, **_ON_EARLIER_DATA if theirs.is_on_earlier_data else _PUBLISHED)
    axes.set_yticks(range(len(rows)), [label_of(row) for row in rows])
    axes.set_ylim(len(rows) - 0.5, -0.5)
    axes.set_title(SETTINGS[rows[0].first.setting].title, loc="left")
    axes.grid(axis="x", alpha=0.25)
