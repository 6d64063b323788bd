"""`symtime reproduce`, `symtime probe`, `symtime plot` and `symtime recast`."""

import dataclasses
import functools
import json
import logging
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from rich.markup import escape

from symtime_jax.cli import options
from symtime_jax.cli.console import print_table, progress_bar
from symtime_jax.cli.data import extract_with_progress
from symtime_jax.cli.models import train_with_progress
from symtime_jax.cli.options import as_binding
from symtime_jax.core.errors import require, require_extra
from symtime_jax.core.examples import DEFAULT_ENCODER
from symtime_jax.datasets.event_pairs import describe_problems, read_corpus
from symtime_jax.datasets.fields import entailment_row
from symtime_jax.datasets.records import STATS, ExtractionSettings
from symtime_jax.datasets.registry import find_data
from symtime_jax.studies.paper.catalogue import DISTANT_EXAMPLES, SETTINGS, SIZES, SYSTEMS, choose_rows
from symtime_jax.studies.probing.results import FEATURES, ProbeSettings

if TYPE_CHECKING:
    from symtime_jax.studies.paper.plan import Plan

logger = logging.getLogger(__name__)


_SIZE_HELP = f"{', '.join(SIZES)}, or a model's name or folder."

_MODEL_HELP = "An XLM-R, RoBERTa or T5, a run's folder or a SymTime model. Repeat it to compare several."

_T5X_HELP = "Train under t5x, with a partitioning such as gpu8_data or one_device, or with a gin file of your own."

_DENSE_HELP = "Events that are BEFORE or AFTER may overlap, as in TimeBank-Dense."


def reproduce(
    context: typer.Context,
    system: Annotated[list[str] | None, typer.Option(help=f"{', '.join(SYSTEMS)}.", show_default="all")] = None,
    setting: Annotated[list[str] | None, typer.Option(help=f"{', '.join(SETTINGS)}.", show_default="all")] = None,
    table: Annotated[list[int] | None, typer.Option(help="The settings of the paper's table 1, 2 or 3.")] = None,
    size: Annotated[list[str] | None, typer.Option(help=_SIZE_HELP, show_default="base")] = None,
    seed: Annotated[list[int] | None, typer.Option(help="A seed to train with.", show_default="0")] = None,
    records: Annotated[str | None, typer.Option(help="A folder from `symtime extract`.")] = None,
    corpus: Annotated[
        list[str] | None, typer.Option(help="Text to extract the records from: a file, a folder or a pattern.")
    ] = None,
    t5x: Annotated[str | None, typer.Option("--t5x", help=_T5X_HELP, metavar="PARTITIONING")] = None,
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
    require(not (corpus and records), "Give either --corpus or --records, not both.")
    rows = choose_rows(system or (), setting or (), table or ())
    require_extra("reproduce", "Reproducing the paper")

    from symtime_jax.studies.paper import report, running
    from symtime_jax.studies.paper.plan import Plan, Request
    from symtime_jax.studies.paper.results import by_row
    from symtime_jax.studies.paper.under_t5x import find_partitioning
    from symtime_jax.training.frozen_layers import shared_between_runs

    output = output.expanduser().absolute()
    records_folder = find_data(records, data_dir).path if records else None
    request = Request(output, records_folder, distant_examples, overrides, data_dir, t5x and find_partitioning(t5x))
    plan_for = functools.partial(Plan, rows=rows, sizes=size or ["base"], seeds=seed or [0])
    plan = plan_for(request)  # A wrong option or missing data shows now, and not after the extraction.
    if corpus and any(job.stage.is_distant for job in plan.jobs):
        if not dry_run:
            running.read_data(plan, [step for step, _ in running.steps_of(plan)], data_dir)
        plan = plan_for(dataclasses.replace(request, records=_records_of(corpus, output, may_extract=not dry_run)))
    if dry_run:
        return print_table("The work, in order", ["Task", "Name", "Steps", "Batch", "State"], _listing(plan))
    measured = None
    with shared_between_runs():
        for _ in running.carry_out(plan, data_dir, functools.partial(train_with_progress, data_dir=data_dir)):
            measured = by_row(running.stored_results(output, plan.jobs))
            report.write_report(measured, output)
    if measured is None:  # Every row had been measured already.
        measured = by_row(running.stored_results(output, plan.jobs))
        report.write_report(measured, output)
    for scores in report.score_tables(measured):
        print_table(*scores)
    if shared := report.shared_changes(measured):
        logger.info("Every row was run with %s.", " ".join(shared))
    logger.info("The tables and the plot are in %s.", output)


def _records_of(corpus: list[str], output: Path, may_extract: bool) -> Path | None:
    """Returns the folder of the corpus's records in `output`, after extracting them if need be and if allowed."""
    require_extra("extract", "--corpus")

    from symtime_jax.extraction.inputs import find_files, fingerprint

    folder = output / f"records-{fingerprint(find_files(corpus))}"
    if not (folder / STATS).exists():
        if not may_extract:
            return None
        logger.info("Extracting the records to %s.", folder)
        counts = extract_with_progress(corpus, str(folder), ExtractionSettings())["records"]
        logger.info("Records: %s.", ", ".join(f"{count:,} {kind}" for kind, count in counts.items()))
    return folder


def _listing(plan: "Plan") -> Iterator[list[str]]:
    from symtime_jax.studies.paper.plan import Stage
    from symtime_jax.studies.paper.running import steps_of

    for step, is_done in steps_of(plan):
        state = "done" if is_done else "to do"
        if isinstance(step, Stage):
            if not is_done and Path(step.config.model_dir).exists():
                state = "begun"
            if step.is_distant and not plan.request.records:
                state = "needs records"
            yield ["train", step.name, f"{step.config.steps:,}", str(step.config.batch_size), state]
        else:
            yield ["test", f"{step.row.system.title} on {step.row.setting.title}", "", "", state]


def probe(
    train: Annotated[str, typer.Option(help="A seven-column file, or a folder of TimeML documents.")],
    test: Annotated[str, typer.Option(help="The same, to score on.")],
    output: Annotated[
        Path,
        typer.Option(help="The folder for results.json, tables.md and layers.png.", callback=options.on_this_machine),
    ],
    model: Annotated[list[str] | None, typer.Option(help=_MODEL_HELP, show_default=DEFAULT_ENCODER)] = None,
    vectors: Annotated[list[str] | None, typer.Option(help="A word2vec file, as a static baseline.")] = None,
    features: Annotated[list[str] | None, typer.Option(help=f"{' or '.join(FEATURES)}.", show_default="both")] = None,
    vague: Annotated[bool, typer.Option(help="Keep the pairs labelled VAGUE.")] = True,
    folds: Annotated[int, typer.Option(help="Cross-validation's folds, or 0 for none.")] = ProbeSettings.folds,
    control: Annotated[bool, typer.Option(help="Also fit each probe to shuffled labels.")] = True,
    name: Annotated[str | None, typer.Option(help="The corpus's name in the plot.", show_default="its folder")] = None,
    seed: Annotated[int, typer.Option(help="Fixes the shuffle and the bootstrap.")] = 0,
    jobs: Annotated[int | None, typer.Option(help="SVMs to fit at once.", show_default="one a core, up to 8")] = None,
    cache: Annotated[bool, typer.Option(help="Keep features and predictions under $SYMTIME_CACHE_DIR.")] = True,
    dtype: Annotated[str, typer.Option(help="float32 or bfloat16.")] = ProbeSettings.dtype,
    data_dir: options.DataDir = None,
) -> None:
    """Find which layers of a language model know how events are ordered in time."""
    settings = ProbeSettings(
        models=model or ProbeSettings.models,
        vectors=[str(find_data(path, data_dir).path) for path in vectors or ()],
        features=[kind.replace("-", "_") for kind in features or FEATURES],
        drop_vague=not vague,
        folds=folds,
        control=control,
        seed=seed,
        dtype=dtype,
        jobs=jobs,
        cache=cache,
    )
    corpora = read_corpus(train, data_dir), read_corpus(test, data_dir)
    require_extra("probe", "Probing")
    output.mkdir(parents=True, exist_ok=True)
    tempfile.TemporaryFile(dir=output).close()  # A folder that cannot be written to shows now, and not at the end.

    from symtime_jax.studies.probing import report, study

    with progress_bar() as bar:
        task = bar.add_task("Loading", total=None)
        stages = set()

        def on_progress(stage: str, done: int, total: int) -> None:
            if stage not in stages:
                stages.add(stage)
                bar.reset(task, description=escape(stage), total=total)
                if bar.disable:
                    logger.info("%s.", stage)
            bar.update(task, completed=done)

        results = study.run_study(*corpora, settings, name, on_progress)
    report.write_report(results, output)
    print_table(*report.summary(results))
    logger.info("The results, the tables and the plot are in %s.", output)


def plot(
    studies: Annotated[list[Path], typer.Argument(help="Folders that `symtime probe` wrote.")],
    output: Annotated[Path, typer.Option(help="A .png, .svg or .pdf file.", callback=options.on_this_machine)],
) -> None:
    """Draw probing studies side by side, with a panel for each."""
    require_extra("probe", "Plotting")

    from symtime_jax.studies.probing.report import save_plot
    from symtime_jax.studies.probing.results import Results

    save_plot([Results.read(folder) for folder in studies], output)
    print(output)


def recast(
    corpus: Annotated[str, typer.Argument(help="An English seven-column file, or a folder of TimeML documents.")],
    dense: Annotated[bool | None, typer.Option(help=_DENSE_HELP, show_default="if the corpus has VAGUE")] = None,
    data_dir: options.DataDir = None,
) -> None:
    """Print a corpus's relations as premises and hypotheses in JSON Lines, to fine-tune an encoder on."""
    pairs = read_corpus(corpus, data_dir)
    require_extra("extract", "Recasting")

    from symtime_jax.studies.probing import recast as recasting

    examples, vague, problems = recasting.recast(pairs, dense)
    for line in describe_problems(problems):
        logger.warning("%s", line)
    for example in examples:
        print(json.dumps(entailment_row(example)))
    logger.info("Wrote %d hypotheses, and left out %d vague pairs.", len(examples), vague)
