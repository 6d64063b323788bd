"""The commands, and the one place where errors become messages."""

import atexit
import gc
import os
import signal
import sys
from typing import Annotated

import typer

from symtime_jax import __version__
from symtime_jax.cli import timeline
from symtime_jax.cli.answering import evaluate, predict
from symtime_jax.cli.console import message_of, plain, show_logs, stderr
from symtime_jax.cli.data import BEAM_FLAGS, convert, dated, extract, get_sets, list_sets
from symtime_jax.cli.models import calibrate, export, import_model, teach, train, train_entries
from symtime_jax.cli.options import GIN_FLAGS
from symtime_jax.cli.studies import plot, probe, recast, reproduce
from symtime_jax.io.files import writing

_RESULTS = "standard output"

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
app.command()(predict)
app.command()(timeline.timeline)
app.command()(timeline.ask)
app.command()(evaluate)
app.command(context_settings=GIN_FLAGS)(train)
app.command(context_settings=GIN_FLAGS)(reproduce)
app.command()(train_entries)
app.command()(teach)
app.command()(calibrate)
app.command()(export)
app.command("import")(import_model)
app.command(context_settings=BEAM_FLAGS)(extract)
app.command()(dated)
data = typer.Typer(no_args_is_help=True, help="List the data sets, or fetch them.")
data.command("list")(list_sets)
data.command("get")(get_sets)
app.add_typer(data, name="data")
app.command()(convert)
app.command()(probe)
app.command()(plot)
app.command()(recast)


def _print_version(asked: bool) -> None:
    if asked:
        print(__version__)
        raise typer.Exit


@app.callback()
def _symtime(
    version: Annotated[bool, typer.Option("--version", callback=_print_version, help="Show the version.")] = False,
) -> None:
    """Tell whether an event in a story starts or ends before another."""


def run(arguments: list[str] | None = None) -> None:
    """Runs one command and exits: with 0, with 1 for an error, or with 2 for wrong usage."""
    show_logs()
    try:
        try:
            app(arguments, prog_name="symtime")
        finally:
            _flush_results()
    except Exception as error:
        if (message := message_of(error)) is None:
            raise
        stderr.print(plain("Error:", "bold red"), plain(message))
        sys.exit(1)


def _flush_results() -> None:
    """Flushes standard output. Left to Python's exit, a failure would name neither its cause nor the output."""
    try:
        with writing(_RESULTS):
            sys.stdout.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # Or the exit would try again.
        raise


def _report_unraisable(unraisable: "sys.UnraisableHookArgs") -> None:
    # Orbax abandons its other reads when one fails, and each would print a traceback beside our message.
    if str(unraisable.exc_value) != "Event loop is closed":
        sys.__unraisablehook__(unraisable)


def main() -> None:
    """The entry point of `symtime`: sets up the process's output and signals, and runs the command line's command."""
    sys.unraisablehook = _report_unraisable
    os.environ.setdefault("EPATH_USE_TF", "false")  # Orbax would import TensorFlow to read a bucket.
    sys.stdout.reconfigure(encoding="utf-8")  # type: ignore[union-attr]  # As every file is, whatever the locale.
    sys.stdout.write = writing(_RESULTS)(sys.stdout.write)  # type: ignore[method-assign]
    # Unwinding removes half-written files, which the default action would leave.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    atexit.register(gc.freeze)  # Or Python's exit would search every object of every library for garbage.
    run()
