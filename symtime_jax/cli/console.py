"""Results as tables on standard output, and messages and progress on standard error."""

import itertools
import logging
import os
import re
import sys
import textwrap
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import TextIO

from rich import box, progress
from rich.console import Console
from rich.table import Table
from rich.text import Text

from symtime_jax.core.errors import SymTimeError, first_line
from symtime_jax.core.hypotheses import Prediction
from symtime_jax.core.metrics import DurationScores, Scores
from symtime_jax.core.units import likely_units

logger = logging.getLogger(__name__)


stderr = Console(stderr=True, highlight=False, soft_wrap=True)

_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f]")

_MAX_ROWS = 200  # A table is laid out whole, so a longer one is split.
_MAX_STORY_SHOWN = 1000
_BUCKET_CLIENTS = ("gcsfs", "google.auth", "google.api_core", "botocore", "aiobotocore", "aiohttp")
_FILE_WIDTH, _REASON_WIDTH = 200, 30


def plain(text: object, style: str = "") -> Text:
    """Returns a user's text in a form in which neither Rich's markup nor a terminal's escape codes take effect."""
    return Text(_CONTROL.sub("\ufffd", str(text)), style)


def message_of(error: Exception) -> str | None:
    """Returns what to tell the user of an error, or None if it is our own fault and deserves its traceback."""
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}."
    if type(error).__module__.startswith(_BUCKET_CLIENTS):
        return f"A bucket cannot be used ({first_line(error)}). Check its name, the network and your credentials."
    return str(error) if isinstance(error, SymTimeError | OSError) else None


class _Handler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        stderr.print(plain(record.getMessage(), "yellow" if record.levelno >= logging.WARNING else ""))


def show_logs() -> None:
    """Sends the package's log messages to standard error, and silences the routine ones of other libraries."""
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


def print_answers(answers: Iterable[tuple[str, Prediction]], sink: TextIO) -> None:
    """Prints each story to `sink`, and under it a table of its hypotheses with their answers and reasons."""
    console = Console(file=sink, highlight=False)
    for story, group in itertools.groupby(answers, key=lambda answer: answer[0]):
        console.print(plain(story if len(story) <= _MAX_STORY_SHOWN else f"{story[:_MAX_STORY_SHOWN]} …", "italic"))
        while rows := list(itertools.islice(group, _MAX_ROWS)):
            table = Table(box=box.SIMPLE_HEAD)
            table.add_column("Hypothesis", overflow="fold")
            table.add_column("Holds", no_wrap=True)
            table.add_column("P(holds)", justify="right", no_wrap=True)
            table.add_column("Why", no_wrap=True)
            for _, prediction in rows:
                verdict = Text("yes", "green") if prediction.holds else Text("no", "red")
                why = "\n".join(_reasons(prediction))
                table.add_row(_hypothesis(prediction), verdict, _percent(prediction.probability), plain(why))
            console.print(table)


def print_scores(scores: Scores) -> None:
    """Prints the four accuracies as a table, with the calibration error if it is known."""
    table = Table("Start", "End", "All", "Story", box=box.SIMPLE_HEAD)
    table.add_row(*_accuracy_cells(scores))
    note = f"{_scope(scores)}."
    if scores.calibration_error is not None:
        note += f" Calibration error: {scores.calibration_error:.3f}."
    Console(highlight=False).print(table, note)


def print_consistency_scores(results: Mapping[str, tuple[Scores, int]]) -> None:
    """Prints a row for each way of answering. `results` has its scores and its number of contradictions, by name."""
    rows = ([name, *_accuracy_cells(scores), f"{count:,}"] for name, (scores, count) in results.items())
    scores, _ = next(iter(results.values()))
    print_table(_scope(scores), ["", "Start", "End", "All", "Story", "Contradictions"], rows)


def print_duration_scores(scores: DurationScores, spans: str) -> None:
    """Prints the model's scores and the best constant answer's. `spans` is "durations" or "distances"."""
    spearman = "-" if scores.spearman is None else f"{scores.spearman:.3f}"
    rows = [
        ["The model", f"{scores.exact:.2f}", f"{scores.within_one:.2f}", spearman],
        ["The best constant answer", f"{scores.constant_exact:.2f}", f"{scores.constant_within_one:.2f}", "-"],
    ]
    print_table(f"Percent right, of {scores.events:,} {spans}", ["", "Exact", "Within one unit", "Spearman"], rows)


def print_document_scores(scores: Mapping[str, float | None]) -> None:
    """Prints the scores on labelled documents, given the result of `score_documents` as a dictionary."""
    names = {"start": "Start", "as_told": "As told", "end": "End", "event_f1": "Events' F1"}
    row = [_score_cell(scores[name]) for name in names]
    print_table(f"Percent, of {scores['pairs']:,} pairs in {scores['documents']:,} documents", [*names.values()], [row])


def print_table(title: str, header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    """Prints plain text cells as a table on standard output, which is laid out wide if that is not a terminal."""
    table = Table(title=plain(title), box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True)
    for name in header:
        table.add_column(plain(name), overflow="fold")
    for row in rows:
        table.add_row(*map(plain, row))
    Console(highlight=False, width=None if sys.stdout.isatty() else _FILE_WIDTH).print(table)


def _accuracy_cells(scores: Scores) -> list[str]:
    return [_score_cell(score) for score in (scores.start, scores.end, scores.all, scores.story)]


def _score_cell(score: float | None) -> str:
    return "-" if score is None else f"{score:.2f}"


def _scope(scores: Scores) -> str:
    return f"Percent right, of {scores.hypotheses:,} hypotheses in {scores.stories:,} stories"


def _hypothesis(prediction: Prediction) -> Text:
    hypothesis = prediction.hypothesis
    phrase = f" {hypothesis.comparator} {hypothesis.relation} "
    return Text.assemble(plain(hypothesis.event_a), (phrase, "bold"), plain(hypothesis.event_b))


def _reasons(prediction: Prediction) -> Iterator[str]:
    """The lines of the "Why" column: the story's own words, or what the model makes of the first event."""
    if prediction.reason:
        yield from textwrap.wrap(prediction.reason, _REASON_WIDTH)
    elif (first := prediction.starts_before) is not None:
        yield f"starts first ({_percent(first)})" if first > 0.5 else f"starts second ({_percent(1 - first)})"
    for wording, units in (("{} apart", prediction.distance), ("lasts {}", prediction.duration)):
        if units:
            likely = likely_units(units)
            named = "–".join(dict.fromkeys([likely[0], likely[-1]]))
            yield f"{wording.format(named)} ({_percent(sum(units[unit] for unit in likely))})"
    if prediction.truncated:
        yield "story shortened"


def _percent(probability: float) -> str:
    """Rounding must not turn a guess into a certainty."""
    if probability < 0.01:
        return "<1%"
    if probability > 0.99:
        return ">99%"
    return f"{probability:.0%}"
