"""`symtime reproduce`."""

import functools
import logging
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from symtime_jax.cli import options
from symtime_jax.cli.extras import require_extra
from symtime_jax.cli.gin_flags import as_binding
from symtime_jax.cli.tables import print_table
from symtime_jax.cli.train import train_with_progress
from symtime_jax.core.errors import require
from symtime_jax.data.checked_file import find_data
from symtime_jax.experiments.catalogue import DISTANT_EXAMPLES, SETTINGS, SIZES, SYSTEMS, choose_rows

if TYPE_CHECKING:
    from symtime_jax.experiments.plan import Plan

logger = logging.getLogger(__name__)

_SIZE_HELP = f"{', '.join(SIZES)}, or a model's name or folder."


def reproduce(
    context: typer.Context,
    system: Annotated[list[str] | None, typer.Option(help=f"{', '.join(SYSTEMS)}.", show_default="all")] = None,
    setting: Annotated[list[str] | None, typer.Option(help=f"{', '.join(SETTINGS)}.", show_default="all")] = None,
    table: Annotated[list[int] | None, typer.Option(help="The settings of the paper's table 1, 2 or 3.")] = None,
    size: Annotated[list[str] | None, typer.Option(help=_SIZE_HELP, show_default="base")] = None,
    seed: Annotated[list[int] | None, typer.Option(help="A seed to train with.", show_default="0")] = None,
    records: Annotated[str | None, typer.Option(help="A folder from `symtime extract`.")] = None,
    distant_examples: Annotated[int, typer.Option(help="What the two pre-trainings see in all.")] = DISTANT_EXAMPLES,
    output: Annotated[
        Path, typer.Option(help="The folder for runs, results, tables and plot.", callback=options.on_this_machine)
    ] = Path("runs/paper"),
    dry_run: Annotated[bool, typer.Option("--dry-run", help="List the work, and do none of it.")] = False,
    data_dir: options.DataDir = None,
) -> None:
    """Run rows of Zhou et al.'s tables. The first five options may be repeated. The same command again resumes."""
    overrides = [as_binding(flag) for flag in context.args]
    require(
        bool(system or setting or table or dry_run),
        "Choose rows with --system, --setting or --table. With --dry-run alone, all of them are listed.",
    )
    rows = choose_rows(system or (), setting or (), table or ())
    require_extra("reproduce", "Reproducing the paper")

    from symtime_jax.experiments import report, running
    from symtime_jax.experiments.plan import Plan, Request
    from symtime_jax.experiments.results import by_row

    output = output.expanduser().absolute()
    request = Request(output, find_data(records, data_dir).path if records else None, distant_examples, overrides)
    plan = Plan(request, rows, size or ["base"], seed or [0])
    if dry_run:
        return print_table("The work, in order", ["Task", "Name", "Steps", "Batch", "State"], _listing(plan))
    measured = None
    for _ in running.carry_out(plan, data_dir, functools.partial(train_with_progress, data_dir=data_dir)):
        report.write_report(measured := by_row(running.stored_results(output)), output)
    if measured is None:  # Every row had been measured already.
        report.write_report(measured := by_row(running.stored_results(output)), output)
    for scores in report.score_tables(measured):
        print_table(*scores)
    logger.info("The tables and the plot are in %s.", output)


def _listing(plan: "Plan") -> Iterator[list[str]]:
    from symtime_jax.experiments.plan import Stage
    from symtime_jax.experiments.running import steps_of

    for step, is_done in steps_of(plan):
        state = "done" if is_done else "to do"
        if isinstance(step, Stage):
            state = "begun" if not is_done and Path(step.config.model_dir).exists() else state
            state = "needs --records" if step.is_distant and not plan.request.records else state
            yield ["train", step.name, f"{step.config.steps:,}", str(step.config.batch_size), state]
        else:
            yield ["test", f"{step.row.system.title} on {step.row.setting.title}", "", "", state]
