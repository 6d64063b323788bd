"""Standard error: messages and progress. Results alone go to standard output."""

import logging
import os
import re

from rich import progress
from rich.console import Console
from rich.text import Text

stderr = Console(stderr=True, highlight=False, soft_wrap=True)

_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def plain(text: object, style: str = "") -> Text:
    """Users' text, in which neither Rich's markup nor a terminal's escape codes take effect."""
    return Text(_CONTROL.sub("\ufffd", str(text)), style)


class _Handler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        stderr.print(plain(record.getMessage(), "yellow" if record.levelno >= logging.WARNING else ""))


def show_logs() -> None:
    logger = logging.getLogger("symtime_jax")
    logger.handlers, logger.propagate = [_Handler()], False
    logger.setLevel(logging.INFO)
    # gin and Orbax log routine steps as errors and warnings; their real failures reach us as exceptions.
    logging.getLogger().handlers = [logging.NullHandler()]
    os.environ.setdefault("HF_HUB_VERBOSITY", "error")  # The hub warns twice for each retry.


def progress_bar(wanted: bool = True) -> progress.Progress:
    """A bar that shows on a terminal only, and leaves nothing behind."""
    return progress.Progress(
        progress.TextColumn("{task.description}"),
        progress.BarColumn(),
        progress.MofNCompleteColumn(),
        progress.TimeRemainingColumn(),
        console=stderr,
        transient=True,
        redirect_stdout=False,
        disable=not (wanted and stderr.is_terminal),
        speed_estimate_period=600,
    )
