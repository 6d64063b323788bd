"""`symtime probe`."""

import logging
import tempfile
from pathlib import Path
from typing import Annotated

import typer
from rich.markup import escape

from symtime_jax.cli import options
from symtime_jax.cli.console import progress_bar
from symtime_jax.cli.extras import require_extra
from symtime_jax.cli.tables import print_table
from symtime_jax.core.spec import DEFAULT_ENCODER
from symtime_jax.data.checked_file import find_data
from symtime_jax.data.pair_corpus import read_corpus
from symtime_jax.probing.settings import FEATURES, ProbeSettings

logger = logging.getLogger(__name__)

_MODEL_HELP = "An XLM-R, RoBERTa or T5, a run's folder or a SymTime model. Repeat it to compare several."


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

    from symtime_jax.probing import report, study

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
