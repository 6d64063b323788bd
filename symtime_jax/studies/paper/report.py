"""The measured rows beside the published figures, as tables and as a plot with a panel for each setting."""

import itertools
import shlex
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from symtime_jax.io.files import write_text
from symtime_jax.io.reports import COLOURS, NOTHING, Table, escaped, figure, save_figure
from symtime_jax.studies.paper.catalogue import SETTINGS, SYSTEMS, published
from symtime_jax.studies.paper.results import RowResult

TABLES, PLOT = "tables.md", "accuracy.png"
_NOTES = (
    "Scores are percentages, and means over the seeds. An interval is the middle 95% of a bootstrap over the test "
    "set's stories, or MATRES's documents; it leaves out the variation between seeds. The published figures are from "
    "T5-large, RoBERTa-large or T5-3B, trained in full. Flan-T5 is instruction-tuned, and a stronger base than T5 at "
    "the same size. † marks a figure of the preprint, whose TRACIE was an earlier form of the data."
)
# What is added, the system with it, and the one without.
_ABLATIONS = (
    ("The rule", "base_lm_rule", "base_lm"),
    ("The rule", "symtime", "patterntime"),
    ("The rule", "implicit_rule", "implicit_direct"),
    ("Implicit labels", "implicit_direct", "base_lm"),
    ("Implicit labels", "implicit_rule", "base_lm_rule"),
    ("Distant supervision", "patterntime", "base_lm"),
    ("Distant supervision", "symtime", "base_lm_rule"),
)

_OURS: dict[str, Any] = {"color": COLOURS[0], "marker": "o"}
_PUBLISHED: dict[str, Any] = {"color": COLOURS[1], "marker": "D", "linestyle": ""}
_ON_EARLIER_DATA = _PUBLISHED | {"markerfacecolor": "none"}
_KEY = {"measured, with 95% interval": _OURS, "published": _PUBLISHED, "published, on earlier data": _ON_EARLIER_DATA}


def write_report(rows: Sequence[RowResult], folder: Path) -> None:
    """Writes the tables (`tables.md`) and the plot (`accuracy.png`) of these rows into `folder`."""
    lines = ["# Zhou et al.'s experiments\n", _NOTES, f"\n![Accuracy beside the published figures]({PLOT})"]
    if shared := shared_changes(rows):
        lines.append(f"\nEvery row was run with {escaped(shlex.join(shared))}.")
    for table in [*score_tables(rows), _provenance(rows)]:
        lines += table.as_section()
    write_text(folder / TABLES, "\n".join(lines) + "\n")
    save_figure(lambda: draw(rows), folder / PLOT)


def score_tables(rows: Sequence[RowResult]) -> Iterator[Table]:
    """Yields a table of scores for each setting, and then one of the ablations if the rows allow any."""
    for name, group in itertools.groupby(rows, key=lambda row: row.first.setting):
        members = list(group)
        setting = SETTINGS[name]
        parts = ["start", "end"] if members[0].mean("end") is not None else []
        parts += ["story"] if setting.has_whole_stories else []
        header = ["System", "Seeds", "Dev", "All", "Published", *map(str.title, parts), "Calibration error"]
        yield Table(setting.title, header, [[label_of(row, rows), *_cells(row, parts)] for row in members])
    if ablations := list(_ablations(rows)):
        yield Table("Ablations", ["Added", "Setting", "With", "Without", "Gain", "Gain on ends"], ablations)


def _cells(row: RowResult, parts: Sequence[str]) -> list[str]:
    return [
        str(len(row.seeds)),
        figure(row.mean("dev_accuracy"), 1),
        "{:.1f} ({:.1f}–{:.1f})".format(*row.accuracy()),
        _published_cell(row),
        *(figure(row.mean(part), 1) for part in parts),
        figure(row.mean("calibration_error")),
    ]


def _published_cell(row: RowResult) -> str:
    theirs = published(row.first.setting, row.first.system)
    if theirs is None:
        return NOTHING
    return f"{theirs.accuracy}†" if theirs.is_on_earlier_data else str(theirs.accuracy)


def _ablations(rows: Sequence[RowResult]) -> Iterator[list[str]]:
    """Yields the cells for each two rows that differ by one of `_ABLATIONS`, and are otherwise alike."""
    for (added, *systems), richer, plainer in itertools.product(_ABLATIONS, rows, rows):
        ours, other = richer.first, plainer.first
        is_like_for_like = (
            (ours.setting, ours.base_model, ours.asked) == (other.setting, other.base_model, other.asked)
            and set(other.changes) <= set(ours.changes)
            and other.records in (None, ours.records)
        )
        if [ours.system, other.system] == systems and is_like_for_like:
            gains = _gain(richer, plainer), _gain(richer.of_ends(), plainer.of_ends())
            yield [added, SETTINGS[ours.setting].title, label_of(richer, rows), label_of(plainer, rows), *gains]


def _gain(richer: RowResult | None, plainer: RowResult | None) -> str:
    return "{:+.1f} ({:+.1f} to {:+.1f})".format(*richer.accuracy(less=plainer)) if richer and plainer else NOTHING


def _provenance(rows: Sequence[RowResult]) -> Table:
    def cells(row: RowResult) -> list[str]:
        first = row.first
        flags = [f"--system={first.system}", f"--setting={first.setting}", f"--size={first.size}"]
        flags += [*(f"--seed={result.seed}" for result in row.seeds), *first.changes]
        hardware = "; ".join(dict.fromkeys(result.hardware for result in row.seeds))
        records = first.records[:8] if first.records else NOTHING
        return [SYSTEMS[first.system].title, shlex.join(flags), first.base_model, records, hardware]

    header = ["System", "Flags of symtime reproduce", "Base model", "Records", "Hardware"]
    return Table("How each row was run", header, [cells(row) for row in rows])


def label_of(row: RowResult, rows: Sequence[RowResult]) -> str:
    """Returns what tables and plots call a row: its system, its base model, and the changes that some `rows` lack."""
    own = [change for change in row.first.changes if change not in shared_changes(rows)]
    changes = (change.removeprefix("--").removeprefix("gin.") for change in own)
    return ", ".join([SYSTEMS[row.first.system].title, Path(row.first.base_model).name, *changes])


def shared_changes(rows: Sequence[RowResult]) -> list[str]:
    """Returns the flags by which all the rows differ from their default recipes."""
    return [change for change in rows[0].first.changes if all(change in row.first.changes for row in rows)]


def draw(rows: Sequence[RowResult]) -> Figure:
    """Returns a plot of each row's accuracy and interval beside the published figure, with a panel for each setting."""
    panels = [list(group) for _, group in itertools.groupby(rows, key=lambda row: row.first.setting)]
    width = 6 + 0.065 * max(len(label_of(row, rows)) for row in rows)
    figure = Figure(figsize=(width, 0.9 + 0.45 * len(panels) + 0.3 * len(rows)), layout="constrained")
    heights = [len(panel) for panel in panels]
    column = figure.subplots(len(panels), sharex=True, squeeze=False, height_ratios=heights)[:, 0]
    for axes, panel in zip(column, panels, strict=True):
        _draw_panel(axes, panel, [label_of(row, rows) for row in panel])
    column[-1].set_xlabel("Accuracy on the test set (%)")
    handles = [Line2D([], [], label=label, **style) for label, style in _KEY.items()]
    figure.legend(handles=handles, loc="outside lower center", ncols=len(handles), frameon=False)
    return figure


def _draw_panel(axes: Axes, rows: Sequence[RowResult], labels: Sequence[str]) -> None:
    for place, row in enumerate(rows):
        accuracy, low, high = row.accuracy()
        axes.hlines(place, low, high, color=_OURS["color"])
        axes.plot(accuracy, place, **_OURS)
        if theirs := published(row.first.setting, row.first.system):
            style = _ON_EARLIER_DATA if theirs.is_on_earlier_data else _PUBLISHED
            axes.plot(theirs.accuracy, place, **style)
    axes.set_yticks(range(len(rows)), labels)
    axes.set_ylim(len(rows) - 0.5, -0.5)
    axes.set_title(SETTINGS[rows[0].first.setting].title, loc="left")
    axes.grid(axis="x", alpha=0.25)
