"""A study's tables, and the folder that holds them with the results and the plot."""

from collections.abc import Iterator
from pathlib import Path

from symtime_jax.core.event_pairs import describe_problems
from symtime_jax.core.files import write_text
from symtime_jax.probing.plot import save_plot
from symtime_jax.probing.results import ENCODER, Results, System
from symtime_jax.reports.markdown import NOTHING, Table, escaped, figure

TABLES, PLOT = "tables.md", "layers.png"


def write_report(results: Results, folder: Path) -> None:
    results.write(folder)
    write_text(folder / TABLES, as_markdown(results))
    save_plot([results], folder / PLOT)


def summary(results: Results) -> Table:
    def at(system: System, layer: int | None) -> list[str]:
        if system.kind != ENCODER:
            return [NOTHING, with_interval(system, 1)]
        return [str(layer), with_interval(system, layer)] if layer else [NOTHING, NOTHING]

    def with_interval(system: System, layer: int) -> str:
        score = system.scores[layer - 1]
        return "{:.3f} ({:.2f}–{:.2f})".format(score.micro_f1, *score.interval)

    rows = [
        [each.title, *at(each, each.best_by_cross_validation), *at(each, each.best_on_test), figure(each.shuffled_f1)]
        for each in results.systems
    ]
    header = ["System", "Layer by CV", "Micro-F1", "Layer by test", "Micro-F1", "Shuffled labels"]
    return Table("Micro-F1 on the test set, with 95% intervals", header, rows)


def as_markdown(results: Results) -> str:
    train, test = map(sum, zip(*results.label_counts.values(), strict=True))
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
    encoders = [system for system in results.systems if system.kind == ENCODER]
    depth = max(len(system.scores) for system in encoders)
    for title, field in (("the test set", "micro_f1"), ("cross-validation", "cross_validated_f1")):
        by_layer = [[getattr(score, field) for score in system.scores] for system in encoders]
        if by_layer[0][0] is not None:
            rows = [
                [system.title, *map(figure, scores + [None] * (depth - len(scores)))]
                for system, scores in zip(encoders, by_layer, strict=True)
            ]
            yield Table(f"Micro-F1 by layer, in {title}", ["System", *map(str, range(1, depth + 1))], rows)
    yield _by_label(results)
    for key, where in (("last_layer", "the last layer"), ("best_layer", "the layer that is best on the test set")):
        rows = [
            [f"{row}. {system.title}", *(_p_value(p) if column > row else "" for column, p in enumerate(ps[1:], 2))]
            for row, (system, ps) in enumerate(zip(results.systems, results.mcnemar[key], strict=True), 1)
        ]
        yield Table(f"McNemar's p, at {where}", ["System", *map(str, range(2, len(rows) + 1))], rows)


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


def _p_value(p: float) -> str:
    return "under 0.001" if p < 0.001 else f"{p:.3f}"
