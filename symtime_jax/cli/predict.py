"""`symtime predict`."""

import contextlib
import enum
import json
import sys
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Annotated, Any, TextIO

import typer

from symtime_jax.cli import options
from symtime_jax.cli.answering import ChosenModel, answer_file, opened, warn_of_shortening
from symtime_jax.cli.tables import print_answers
from symtime_jax.core.errors import require
from symtime_jax.core.examples import Query
from symtime_jax.core.files import atomic
from symtime_jax.core.paths import as_path, is_in_bucket
from symtime_jax.core.prediction import Prediction
from symtime_jax.data.checked_file import CheckedFile
from symtime_jax.data.fields import answered_row, parse_query
from symtime_jax.data.rows import TextFile

Answered = tuple[Mapping[str, Any], Query, Prediction]


class Format(enum.StrEnum):
    AUTO = "auto"
    TABLE = "table"
    JSONL = "jsonl"


def predict(
    file: Annotated[
        str | None, typer.Argument(help="TRACIE lines, JSON Lines, CSV or TSV; - is standard input.")
    ] = None,
    story: Annotated[str | None, typer.Option(help="A story, in place of FILE.")] = None,
    hypothesis: Annotated[
        list[str] | None, typer.Option(help="'A starts|ends before|after B', about --story. May be repeated.")
    ] = None,
    model: options.Model = options.DEFAULT_MODEL,
    rule: options.Rule = None,
    consistent: options.Consistent = False,
    output: Annotated[str | None, typer.Option(help="Write here. The file appears whole or not at all.")] = None,
    output_format: Annotated[
        Format, typer.Option("--format", help="auto is a table on a terminal, and JSON Lines elsewhere.")
    ] = Format.AUTO,
    skip_invalid: options.SkipInvalid = False,
    dtype: options.Dtype = "auto",
    data_dir: options.DataDir = None,
) -> None:
    """Tell whether hypotheses hold in their stories."""
    chosen, destination = ChosenModel(model, dtype, rule), as_path(output) if output else None
    with contextlib.ExitStack() as stack:
        if file is None:
            require(story is not None and bool(hypothesis), "Give a FILE, or both --story and --hypothesis.")
            answers = _answer_arguments(story or "", hypothesis or [], chosen)
        else:
            require(story is None and not hypothesis, "Give either a FILE or --story and --hypothesis, not both.")
            rows = CheckedFile(stack.enter_context(opened(file, data_dir)), parse_query, skip_invalid)
            is_input = destination is not None and _is_same(destination, rows.file)
            require(not is_input, f"{output} is the input file. Choose another --output.")
            # A bar would be drawn over results that go to the same terminal.
            show_progress = output is not None or not sys.stdout.isatty()
            answered = answer_file(rows, lambda query: query, chosen, show_progress)
            answers = ((row.fields, query, prediction) for row, query, prediction in answered)
        if consistent:
            answers = _reconciled(answers)
        sink = stack.enter_context(_writing(destination)) if destination else sys.stdout
        if output_format == Format.TABLE or (output_format == Format.AUTO and sink.isatty()):
            print_answers(((query.story, prediction) for _, query, prediction in answers), sink)
        else:
            for fields, _, prediction in answers:
                print(json.dumps(answered_row(fields, prediction)), file=sink)


def _answer_arguments(story: str, hypotheses: Iterable[str], model: ChosenModel) -> Iterator[Answered]:
    queries = [(text, Query.of(story, text)) for text in hypotheses]
    symtime = model.load()
    predictions = list(symtime.predict_stream(query for _, query in queries))
    if shortened := sum(prediction.truncated for prediction in predictions):
        warn_of_shortening(shortened, symtime.spec.window)
    for (text, query), prediction in zip(queries, predictions, strict=True):
        yield {"story": story, "hypothesis": text}, query, prediction


def _reconciled(answers: Iterable[Answered]) -> Iterator[Answered]:
    from symtime_jax.inference.consistency import reconcile_by_story

    rows, queries, predictions = zip(*answers, strict=True)
    yield from zip(rows, queries, reconcile_by_story([query.story for query in queries], predictions), strict=True)


def _is_same(output: Path, file: TextFile) -> bool:
    return str(output) == file.name if is_in_bucket(output) else output.exists() and output.samefile(file.path)


@contextlib.contextmanager
def _writing(output: Path) -> Iterator[TextIO]:
    require(output.is_file() or not output.exists(), f"{output} is not a plain file. Choose another --output.")
    require(
        output.suffix.lower() not in (".csv", ".tsv", ".xlsx", ".gz"),
        f"The output is plain JSON Lines, which {output.name} would hide. Name it {output.stem}.jsonl.",
    )
    with atomic(output) as draft, draft.open("w", encoding="utf-8") as sink:
        yield sink
