"""`symtime extract`."""

import contextlib
import itertools
import json
import logging
import os
import signal
import threading
from collections.abc import Callable, Iterator
from typing import Annotated

import typer

from symtime_jax.cli.console import plain, progress_bar, stderr
from symtime_jax.cli.extras import require_extra
from symtime_jax.core.errors import require
from symtime_jax.extraction.settings import ExtractionSettings

logger = logging.getLogger(__name__)

# Beam's flags cannot be declared ahead.
CONTEXT_SETTINGS = {"ignore_unknown_options": True}

_SECONDS_BETWEEN_BARS, _SECONDS_BETWEEN_LINES = 3, 60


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
    require_extra("extract", "Extraction")

    from symtime_jax.extraction import pipeline

    with _ending_at_once(), _showing(pipeline.workspace_for(output).progress):
        stats = pipeline.extract(inputs, output, settings, workers=workers, pipeline_args=arguments[len(inputs) :])
    print(json.dumps({name: value for name, value in stats.items() if name != "shards"}))


@contextlib.contextmanager
def _ending_at_once() -> Iterator[None]:
    """Beam meets an interrupt by waiting for all its workers, and a dead worker by waiting for ever.

    Leaving at once is safe: the output is made to survive a kill.
    """

    def end(code: int) -> None:
        stderr.show_cursor()
        os._exit(code)

    def on_thread_error(failure: threading.ExceptHookArgs) -> None:
        if failure.thread and failure.thread.name == "run_worker":
            advice = "Run the command again to go on, with fewer --workers if memory ran out."
            stderr.print(plain("Error:", "bold red"), plain(f"{failure.exc_value}. {advice}"))
            end(1)

    handlers = {number: signal.signal(number, lambda n, _: end(128 + n)) for number in (signal.SIGINT, signal.SIGTERM)}
    hook, threading.excepthook = threading.excepthook, on_thread_error
    try:
        yield
    finally:
        threading.excepthook = hook
        for number, handler in handlers.items():
            signal.signal(number, handler)


@contextlib.contextmanager
def _showing(progress: Callable[[], tuple[int, int]]) -> Iterator[None]:
    """Watches the output folder, which works wherever the workers are."""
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
