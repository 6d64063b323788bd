"""A study's folder: its results, its tables, and the paper's figure 1, micro-F1 by layer."""

import math
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from symtime_jax.datasets.event_pairs import describe_problems
from symtime_jax.io.files import write_text
from symtime_jax.io.reports import COLOURS, NOTHING, Table, escaped, figure, save_figure
from symtime_jax.studies.probing.results import ENCODER, EVENTS, EVENTS_AND_SENTENCES, MAJORITY, ProbedSystem, Results

TABLES, PLOT = "tables.md", "layers.png"

_COLUMNS = 3
_MARKERS = "osD^v"  # They tell models apart when there are more models than colours.
_LINES: dict[str | None, Any] = {EVENTS: "-", EVENTS_AND_SENTENCES: "--", None: ":"}
_RING: dict[str, Any] = {"marker": "o", "markersize": 10, "markerfacecolor": "none", "linestyle": ""}


def write_report(results: Results, folder: Path) -> None:
    """Writes `results.json`, `tables.md` and `layers.png` into `folder`."""
    results.write(folder)
    write_text(folder / TABLES, as_markdown(results))
    save_plot([results], folder / PLOT)


def summary(results: Results) -> Table:
    """Returns a table of each system's test score at the layers that cross-validation and the test set choose."""

    def at(system: ProbedSystem, layer: int | None) -> list[str]:
        if system.kind != ENCODER:
            return [NOTHING, with_interval(system, 1)]
        return [str(layer), with_interval(system, layer)] if layer else [NOTHING, NOTHING]

    def with_interval(system: ProbedSystem, layer: int) -> str:
        score = system.scores[layer - 1]
        return "{:.3f} ({:.2f}–{:.2f})".format(score.micro_f1, *score.interval)

    rows = [
        [each.title, *at(each, each.best_by_cross_validation), *at(each, each.best_on_test), figure(each.shuffled_f1)]
        for each in results.systems
    ]
    header = ["System", "Layer by CV", "Micro-F1", "Layer by test", "Micro-F1", "Shuffled labels"]
    return Table("Micro-F1 on the test set, with 95% intervals", header, rows)


def as_markdown(results: Results) -> str:
    """Returns the text of `tables.md`: every table of the study, and the rows that had problems."""
    train = sum(count for count, _ in results.label_counts.values())
    test = sum(count for _, count in results.label_counts.values())
    vague = ", without VAGUE" if results.settings.drop_vague else ""
    lines = [
        f"# {escaped(results.name)}\n",
        escaped(f"Trained on {train:,} pairs of {results.train}, and tested on {test:,} of {results.test}{vague}."),
        f"\n![Micro-F1 by layer]({PLOT})",
    ]
    for table in _tables(results):
        lines += table.as_section()
    if results.problems:
        lines.append("\n## Rows with problems\n")
        for line in describe_problems(results.problems, shown=20):
            lines.append(f"{'  ' if line.startswith(' ') else ''}- {escaped(line)}")
    return "\n".join(lines) + "\n"


def _tables(results: Results) -> Iterator[Table]:
    yield summary(results)
    yield from _by_layer(results)
    yield _by_label(results)
    if results.seen_counts:  # A study of format version 1 has none.
        yield _by_seen_words(results)
    yield _mcnemar(results, "last_layer", "the last layer")
    yield _mcnemar(results, "best_layer", "the layer that is best on the test set")


def _by_layer(results: Results) -> Iterator[Table]:
    """Yields the encoders' scores at every layer: on the test set and, if it was done, in cross-validation."""
    encoders = [system for system in results.systems if system.kind == ENCODER]
    depth = max(len(system.scores) for system in encoders)
    for title, field in (("the test set", "micro_f1"), ("cross-validation", "cross_validated_f1")):
        if getattr(encoders[0].scores[0], field) is None:
            continue
        rows = []
        for system in encoders:
            scores = [getattr(score, field) for score in system.scores]
            scores += [None] * (depth - len(scores))
            rows.append([system.title, *map(figure, scores)])
        yield Table(f"Micro-F1 by layer, in {title}", ["System", *map(str, range(1, depth + 1))], rows)


def _mcnemar(results: Results, key: str, where: str) -> Table:
    """Returns the p-value for every two systems. Only the cells above the diagonal are filled."""
    rows = []
    for row, (system, p_values) in enumerate(zip(results.systems, results.mcnemar[key], strict=True), 1):
        cells = [_p_value(p) if column > row else "" for column, p in enumerate(p_values[1:], 2)]
        rows.append([f"{row}. {system.title}", *cells])
    return Table(f"McNemar's p, at {where}", ["System", *map(str, range(2, len(rows) + 1))], rows)


def _by_label(results: Results) -> Table:
    labels = sorted(results.label_counts, key=lambda label: -results.label_counts[label][1])
    rows = [
        [f"Pairs in {split}", NOTHING, *(f"{results.label_counts[label][place]:,}" for label in labels)]
        for place, split in enumerate(("training", "the test set"))
    ]
    for system in results.systems:
        scores = system.scores[system.chosen_layer - 1].per_label_f1
        layer = str(system.chosen_layer) if system.kind == ENCODER else NOTHING
        rows.append([system.title, layer, *(figure(scores.get(label)) for label in labels)])
    return Table("F1 by label", ["System", "Layer", *labels], rows)


def _by_seen_words(results: Results) -> Table:
    """Returns the scores by how many of a test pair's events have a word that is an event in training too."""
    rows = [["Pairs in the test set", NOTHING, *(f"{count:,}" for count in results.seen_counts.values())]]
    for system in results.systems:
        scores = system.scores[system.chosen_layer - 1].by_seen_words
        layer = str(system.chosen_layer) if system.kind == ENCODER else NOTHING
        rows.append([system.title, layer, *(figure(scores.get(group)) for group in results.seen_counts)])
    header = ["System", "Layer", *map(str.title, results.seen_counts)]
    return Table("Micro-F1 by which events' words were seen in training", header, rows)


def _p_value(p: float) -> str:
    return "under 0.001" if p < 0.001 else f"{p:.3f}"


def save_plot(studies: Sequence[Results], path: Path) -> None:
    """Draws the studies' scores by layer, and saves the picture at `path`."""
    save_figure(lambda: draw(studies), path)


def draw(studies: Sequence[Results]) -> Figure:
    """Returns a plot of micro-F1 by layer, with a panel for each study.

    A model has the same colour in every panel, and each kind of features has its own kind of line.
    """
    systems = [system for study in studies for system in study.systems]
    encoders_first = sorted(systems, key=lambda system: system.kind != ENCODER)
    names = list(dict.fromkeys(system.name for system in encoders_first if system.kind != MAJORITY))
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
