"""The commands that make and move models: `train`, `train-entries`, `teach`, `calibrate`, `export` and `import`."""

import dataclasses
import enum
import json
import logging
import sys
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from symtime_jax.cli import options
from symtime_jax.cli.console import progress_bar, stderr
from symtime_jax.cli.options import as_binding
from symtime_jax.core.errors import require, require_extra
from symtime_jax.core.examples import OrderExample
from symtime_jax.datasets.chronologies import parse_chronology
from symtime_jax.datasets.corpora import has_documents, open_checked
from symtime_jax.datasets.documents import parse_document
from symtime_jax.datasets.fields import parse_event, parse_labelled_query, record_of
from symtime_jax.datasets.rows import CheckedFile
from symtime_jax.io.files import check_is_new
from symtime_jax.io.paths import absolute, as_path

if TYPE_CHECKING:
    from symtime_jax.training.config import RunConfig
    from symtime_jax.training.loop import TrainResult

logger = logging.getLogger(__name__)


def train(
    context: typer.Context,
    gin_file: Annotated[list[str], typer.Option("--gin_file", help="A gin file; later ones override earlier ones.")],
    gin_bindings: Annotated[list[str] | None, typer.Option("--gin_bindings", help="A gin binding.")] = None,
    gin_search_paths: Annotated[str, typer.Option("--gin_search_paths", help="Folders, separated by commas.")] = "",
    export: Annotated[str | None, typer.Option(help="At the end, write a compact model to this new folder.")] = None,
    data_dir: options.DataDir = None,
    skip_invalid: options.SkipInvalid = False,
) -> None:
    """Train a model. Set any value with --gin.NAME=VALUE. Running the same command again resumes."""
    bindings = [*(gin_bindings or []), *map(as_binding, context.args)]

    from symtime_jax.training.config import TrainConfig
    from symtime_jax.training.gin_setup import load_config, warn_of_unused_scopes
    from symtime_jax.weights.saved_model import SavedModel

    config, gin_text = load_config(gin_file, bindings, list(filter(None, gin_search_paths.split(","))))
    warn_of_unused_scopes(bindings, [gin_text])
    if export:
        require(isinstance(config, TrainConfig), "An encoder's run cannot be exported. Leave out --export.")
        run, destination = (absolute(as_path(name)).as_posix() for name in (config.model_dir, export))
        holds_the_run = f"{run}/".startswith(f"{destination}/")
        require(not holds_the_run, f"The run itself goes in {export}. Give --export another folder.")
        check_is_new(as_path(export))
    result = train_with_progress(config, gin_text, data_dir, skip_invalid)
    if export:
        SavedModel.open(as_path(config.model_dir)).export(export)
    print(json.dumps(dataclasses.asdict(result)))


def train_with_progress(
    config: "RunConfig", gin_text: str, data_dir: str | Path | None = None, skip_invalid: bool = False
) -> "TrainResult":
    """Trains a model or an encoder, with a progress bar on a terminal and log lines elsewhere.

    Args:
        config: The run's settings.
        gin_text: The gin configuration that they came from, which is stored with the run.
        data_dir: Where to look for data files that are not in this folder.
        skip_invalid: Report bad rows and go on without them.
    """
    from symtime_jax.training import trainer
    from symtime_jax.training.config import TrainConfig
    from symtime_jax.training.trainer import train_encoder

    with progress_bar() as bar:
        task = bar.add_task("Preparing", total=config.steps)

        def on_step(step: int, loss: float) -> None:
            bar.update(task, completed=step, description=f"Training, loss {loss:.3f}")
            if bar.disable and step % config.checkpoint_period == 0:
                logger.info("Step %d of %d: loss %.3f.", step, config.steps, loss)

        run: Callable[..., Any] = trainer.train if isinstance(config, TrainConfig) else train_encoder
        return run(config, data_dir=data_dir, skip_invalid=skip_invalid, gin_text=gin_text, on_step=on_step)


def train_entries(
    files: Annotated[list[str], typer.Argument(help="Documents with labelled `entries`, such as chronologies:train.")],
    output: Annotated[str, typer.Option(help="The folder to create.")],
    model: Annotated[str, typer.Option(help="The reader to copy.")] = "symtime-reader",
    dtype: options.Dtype = "auto",
    data_dir: options.DataDir = None,
) -> None:
    """Teach a reader which events are rows of a chronology, which are the same, and what dates them."""
    documents = []
    for name in files:
        with options.opened(name, data_dir) as file:
            documents += [document for _, document in CheckedFile(file, parse_chronology)]
    require_extra("timeline", "Training a reader's entries")

    from symtime_jax.training.entries import trainer

    with progress_bar() as bar:
        task = bar.add_task("Training", total=len(documents) + trainer.FOLDS)
        trainer.train_entries(model, documents, output, dtype, lambda: bar.advance(task))


def teach(
    files: Annotated[list[str], typer.Argument(help="Rows with a `story` and an `event`. They need no labels.")],
    model: options.Model = "symtime-large",
    least_confidence: Annotated[float, typer.Option(min=0.5, max=1, help="Leave out less sure answers.")] = 0.6,
    skip_invalid: options.SkipInvalid = False,
    dtype: options.Dtype = "auto",
    data_dir: options.DataDir = None,
) -> None:
    """Print a model's answers about each event and each sentence of its story, for a smaller model to train on."""
    from symtime_jax.inference.distillation import queries_about, taught_examples

    chosen = options.ChosenModel(model, dtype)
    encoder = chosen.encoder()
    events = []
    for name in files:
        with options.opened(name, data_dir) as file:
            rows = CheckedFile(file, parse_event, skip_invalid)
            rows.check(lambda event: list(map(encoder.check, queries_about(event))))
            events += [event for _, event in rows]
    with progress_bar(not sys.stdout.isatty()) as bar:
        tracked = bar.track(dict.fromkeys(events), description="Answering")
        for example in taught_examples(chosen.load(), tracked, least_confidence):
            print(json.dumps({name: value for name, value in record_of(example).items() if value}))


def calibrate(
    model: Annotated[str, typer.Argument(help="A run's folder or an export. Its symtime.json is rewritten.")],
    files: Annotated[list[str], typer.Argument(help="Labelled hypotheses, or documents, that it was not trained on.")],
    skip_invalid: options.SkipInvalid = False,
    dtype: options.Dtype = "auto",
    data_dir: options.DataDir = None,
) -> None:
    """Fit a model's temperature to each file, and keep the highest, so that it is too sure on none of them."""
    from symtime_jax.inference.reader_scores import margins_of
    from symtime_jax.training.temperature import FEWEST_HYPOTHESES, fit_temperature, store_temperature, temperature_for
    from symtime_jax.weights.saved_model import SHIPPED, SavedModel

    chosen = options.ChosenModel(model, dtype, shortcuts="none")
    folder = SavedModel.open(model).folder
    require(folder.parent != SHIPPED, f"{model} is part of the package. Calibrate a copy from `symtime export`.")
    sets: dict[str, list[Any]] = {}
    encoder = chosen.encoder()
    documents = set()  # The names of the files that hold documents, and not hypotheses.
    for name in files:
        with options.opened(name, data_dir) as file:
            if has_documents(file):
                documents.add(name)
                sets[name] = [each for _, each in open_checked(file, parse_document, skip_invalid)]
            else:
                rows = CheckedFile(file, parse_labelled_query, skip_invalid)
                rows.check(lambda row: encoder.check(row[0]))
                sets[name] = list(dict.fromkeys(OrderExample.of(*row) for _, row in rows))
        count = sum(len(each.pairs) for each in sets[name]) if name in documents else len(sets[name])
        require(
            count >= FEWEST_HYPOTHESES, f"{name} has {count} distinct hypotheses. Give {FEWEST_HYPOTHESES} or more."
        )
    symtime = chosen.load()
    with stderr.status("Answering"):
        fitted = {
            name: fit_temperature(margins_of(symtime, rows)) if name in documents else temperature_for(symtime, rows)
            for name, rows in sets.items()
        }
    store_temperature(folder, max(fitted.values()))
    print(json.dumps({"temperature": max(fitted.values()), "by_file": fitted}))


class ExportFormat(enum.StrEnum):
    """The values of `--format` for `symtime export`."""

    SYMTIME = "symtime"
    TRANSFORMERS = "transformers"


def export(
    model: Annotated[str, typer.Argument(help="A run's folder, a t5x checkpoint or any other model.")],
    output: Annotated[str, typer.Option(help="The folder to create.")],
    output_format: Annotated[
        ExportFormat, typer.Option("--format", help="A compact model folder, or plain T5s that transformers loads.")
    ] = ExportFormat.SYMTIME,
) -> None:
    """Write a model's weights as a compact folder, or for Hugging Face's transformers."""
    from symtime_jax.weights.saved_model import SavedModel
    from symtime_jax.weights.transformers_folder import export_to_transformers

    saved = SavedModel.open(model)
    if output_format == ExportFormat.TRANSFORMERS:
        export_to_transformers(saved, output)
    else:
        saved.export(output)
    print(output)


def import_model(
    folder: Annotated[str, typer.Argument(help="A T5's folder, or one that holds a `start` and a `duration` T5.")],
    output: Annotated[str, typer.Option(help="The folder to create.")],
) -> None:
    """Make a model of Zhou et al.'s PyTorch checkpoints, or of an export for transformers."""
    from symtime_jax.weights.transformers_folder import import_from_transformers

    spec = import_from_transformers(folder, output).spec
    logger.info("The model has the `%s` prompt and the `%s` rule.", spec.prompt, spec.rule)
    print(output)
