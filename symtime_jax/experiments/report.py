"""The tables of measured rows, beside the published figures."""

import itertools
import shlex
from collections.abc import Iterator, Sequence
from pathlib import Path

from symtime_jax.core.files import write_text
from symtime_jax.experiments.catalogue import SETTINGS, SYSTEMS
from symtime_jax.experiments.plot import draw, label_of
from symtime_jax.experiments.published import published
from symtime_jax.experiments.results import RowResult
from symtime_jax.reports.figures import save_figure
from symtime_jax.reports.markdown import NOTHING, Table, figure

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
    ("Distant supervision", "patterntime", "base_lm"),
    ("Distant supervision", "symtime", "base_lm_rule"),
)


def write_report(rows: Sequence[RowResult], folder: Path) -> None:
    lines = ["# Zhou et al.'s experiments\n", _NOTES, f"\n![Accuracy beside the published figures]({PLOT})"]
    for table in [*score_tables(rows), _provenance(rows)]:
        lines += table.as_section()
    write_text(folder / TABLES, "\n".join(lines) + "\n")
    save_figure(lambda: draw(rows), folder / PLOT)


def score_tables(rows: Sequence[RowResult]) -> Iterator[Table]:
    """One for each setting, and then the ablations."""
    for name, group in itertools.groupby(rows, key=lambda row: row.first.setting):
        members, setting = list(group), SETTINGS[name]
        parts = ["start", "end"] if members[0].mean("end") is not None else []
        parts += ["story"] if setting.has_whole_stories else []
        header = ["System", "Seeds", "Dev", "All", "Published", *map(str.title, parts), "Calibration error"]
        yield Table(setting.title, header, [_cells(row, parts) for row in members])
    if ablations := list(_ablations(rows)):
        yield Table("Ablations", ["Added", "Setting", "With", "Without", "Gain"], ablations)


def _cells(row: RowResult, parts: Sequence[str]) -> list[str]:
    theirs = published(row.first.setting, row.first.system)
    return [
        label_of(row),
        str(len(row.seeds)),
        figure(row.mean("dev_accuracy"), 1),
        "{:.1f} ({:.1f}–{:.1f})".format(*row.accuracy()),
        f"{theirs.accuracy}{'†' * theirs.is_on_earlier_data}" if theirs else NOTHING,
        *(figure(row.mean(part), 1) for part in parts),
        figure(row.mean("calibration_error")),
    ]


def _ablations(rows: Sequence[RowResult]) -> Iterator[list[str]]:
    for (added, *systems), richer, plainer in itertools.product(_ABLATIONS, rows, rows):
        ours, other = richer.first, plainer.first
        is_like_for_like = (
            (ours.setting, ours.base_model, ours.asked) == (other.setting, other.base_model, other.asked)
            and set(other.changes) <= set(ours.changes)
            and other.records in (None, ours.records)
        )
        if [ours.system, other.system] == systems and is_like_for_like:
            gain = "{:+.1f} ({:+.1f} to {:+.1f})".format(*richer.accuracy(less=plainer))
            yield [added, SETTINGS[ours.setting].title, label_of(richer), label_of(plainer), gain]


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
