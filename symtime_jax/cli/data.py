"""`symtime data`, `symtime convert`, `symtime dated` and `symtime extract`."""

import contextlib
import itertools
import json
import logging
import threading
from collections.abc import Callable, Iterator, Sequence
from typing import Annotated, Any

import typer

from symtime_jax.cli import options
from symtime_jax.cli.console import progress_bar
from symtime_jax.core.errors import require, require_extra
from symtime_jax.datasets import matres
from symtime_jax.datasets.records import ExtractionSettings
from symtime_jax.datasets.registry import DATA_SETS, find_data

logger = logging.getLogger(__name__)


# Beam's flags cannot be declared ahead.
BEAM_FLAGS = {"ignore_unknown_options": True}

_SECONDS_BETWEEN_BARS, _SECONDS_BETWEEN_LINES = 3, 60


def list_sets(
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object a set.")] = False,
    data_dir: options.DataDir = None,
) -> None:
    """Show each data set: its splits, licence, credit and source, and whether it is here."""
    for name, each in DATA_SETS.items():
        facts = {field: getattr(each, field) for field in ("summary", "licence", "credit", "source")}
        is_present = each.is_present(data_dir)
        megabytes = round(sum(file.megabytes for file in each.files), 1)
        if megabytes:
            facts["download"] = f"about {megabytes} MB"
        if as_json:
            print(json.dumps({"name": name, "present": is_present, "splits": each.splits, **facts}))
            continue
        print(f"{name}: {facts.pop('summary')} ({'here' if is_present else 'not here'})")
        for field, value in {"splits": ", ".join(each.splits), **facts}.items():
            print(f"  {field:9}{value}")


def get_sets(
    names: Annotated[list[str], typer.Argument(metavar="NAME...", help="Names from `symtime data list`.")],
    data_dir: Annotated[
        str | None, typer.Option(help="The folder to fill. Default: $SYMTIME_DATA_DIR, or else one in the cache.")
    ] = None,
) -> None:
    """Fetch data sets from their authors, check them and print their paths. Files that are here are only checked."""
    names = [name.lower().replace("-", "_") for name in names]
    for name in names:
        require(name in DATA_SETS, f"There is no data set {name!r}. Use one of: {', '.join(DATA_SETS)}.")
    for name in names:
        for path in DATA_SETS[name].get(data_dir):
            print(path)
        logger.info("%s is ready. Licence: %s. Credit: %s.", name, DATA_SETS[name].licence, DATA_SETS[name].credit)


def convert(
    file: Annotated[str, typer.Argument(help="A MATRES file, or an XML file of its contrast set.")],
    timeml: Annotated[str, typer.Option(help="The folder of MATRES's TimeML documents.")] = "tempeval3",
    context: Annotated[str, typer.Option(help="sentences: the verbs' own. document: others too.")] = "sentences",
    max_words: Annotated[int, typer.Option(min=1, help="A document is shortened to this.")] = matres.MAX_WORDS,
    seed: Annotated[int, typer.Option(help="Chooses the sentences of a shortened document.")] = 0,
    data_dir: options.DataDir = None,
) -> None:
    """Print MATRES's before and after pairs as JSON Lines, for `evaluate` and `train`."""
    path = find_data(file, data_dir).path
    if path.suffix.lower() == ".xml":
        pairs = matres.read_contrast_set(path)
    else:
        pairs = matres.read_matres(path, find_data(timeml, data_dir).path).pairs
    rows = matres.rows_of(pairs, context, max_words, seed)
    for row in rows:
        print(json.dumps(row))
    logger.info("Wrote %d pairs, and left out %d that are equal or vague.", len(rows), len(pairs) - len(rows))


def extract(
    arguments: Annotated[
        list[str],
        typer.Argument(metavar="INPUT... [BEAM_FLAG...]", help="Files, folders or patterns, then any of Beam's flags."),
    ],
    output: Annotated[str, typer.Option(help="A new folder for the records.")],
    workers: Annotated[int | None, typer.Option(help="Local processes. Default: one a core.")] = None,
    unit_boundaries: Annotated[
        str, typer.Option(help="calendar, or authors to match Zhou et al.'s files.")
    ] = ExtractionSettings.unit_boundaries,
    paragraph_stride: Annotated[
        int, typer.Option(help="Keep one paragraph in this many for span corruption; 0 keeps none.")
    ] = ExtractionSettings.paragraph_stride,
    shard_megabytes: Annotated[
        float, typer.Option(help="The text behind one shard.")
    ] = ExtractionSettings.shard_megabytes,
) -> None:
    """Turn raw text into order, distance and duration records. Running it again after a kill goes on."""
    settings = ExtractionSettings(unit_boundaries, paragraph_stride, shard_megabytes)
    inputs = list(itertools.takewhile(lambda argument: not argument.startswith("--"), arguments))
    require(bool(inputs), f"There is no input ahead of {arguments[0]}. Give the inputs first, and Beam's flags last.")
    stats = extract_with_progress(inputs, output, settings, workers, arguments[len(inputs) :])
    print(json.dumps({name: value for name, value in stats.items() if name != "shards"}))


def extract_with_progress(
    inputs: Sequence[str],
    output: str,
    settings: ExtractionSettings,
    workers: int | None = None,
    beam_flags: Sequence[str] = (),
) -> dict[str, Any]:
    """Runs or resumes an extraction, with the arguments of `symtime extract`, and returns its statistics."""
    require_extra("extract", "Extraction")

    from symtime_jax.extraction import pipeline

    with _showing(pipeline.workspace_for(output).progress):
        return pipeline.extract(inputs, output, settings, workers=workers, pipeline_args=beam_flags)


def dated(
    inputs: Annotated[list[str], typer.Argument(help="Files, folders or patterns, as for `extract`.")],
    most: Annotated[int, typer.Option(min=1, help="Stop after this many passages.")] = 1000,
) -> None:
    """Print passages whose dates order their verbs, half of them with the dates masked, to train a reader on."""
    require_extra("extract", "Labelling by dates")

    from symtime_jax.extraction.dated import dated_passages
    from symtime_jax.extraction.inputs import find_files

    for row in itertools.islice(dated_passages(find_files(inputs)), most):
        print(json.dumps(row))


@contextlib.contextmanager
def _showing(progress: Callable[[], tuple[int, int]]) -> Iterator[None]:
    """Shows an extraction's progress while the block runs. `progress` returns the chunks done and their total.

    It is read from the output folder, which works wherever the workers are.
    """
    over = threading.Event()
    with progress_bar() as bar:
        task = bar.add_task("Extracting", total=None)

        def watch() -> None:
            while not over.wait(_SECONDS_BETWEEN_LINES if bar.disable else _SECONDS_BETWEEN_BARS):
                with contextlib.suppress(OSError):  # A file may move while it is listed.
                    done, total = progress()
                    bar.update(task, completed=done, total=total or None)
                    if bar.disable:
                        logger.info("%d of %d chunks are done.", done, total)

        threading.Thread(target=watch, daemon=True).start()
        try:
            yield
        finally:
            over.set()
