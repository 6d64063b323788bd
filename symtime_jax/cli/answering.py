"""`symtime predict` and `symtime evaluate`."""

import contextlib
import dataclasses
import enum
import json
import logging
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any, TextIO, TypeVar

import typer

from symtime_jax.cli import options
from symtime_jax.cli.console import (
    print_answers,
    print_consistency_scores,
    print_document_scores,
    print_duration_scores,
    print_scores,
    print_table,
    progress_bar,
)
from symtime_jax.cli.options import ChosenModel, opened
from symtime_jax.core.errors import ModelError, require
from symtime_jax.core.examples import Event
from symtime_jax.core.hypotheses import Prediction, Query
from symtime_jax.core.labelled_documents import LabelledDocument
from symtime_jax.core.metrics import DurationScores, Outcome, Scores, score, score_candidates, score_durations
from symtime_jax.datasets.corpora import has_documents, open_checked
from symtime_jax.datasets.documents import parse_document
from symtime_jax.datasets.fields import answered_row, parse_distance, parse_duration, parse_labelled_query, parse_query
from symtime_jax.datasets.mctaco import is_mctaco, read_mctaco
from symtime_jax.datasets.predictions import mark_predictions
from symtime_jax.datasets.rows import CheckedFile, Row, TextFile
from symtime_jax.io.files import atomic
from symtime_jax.io.paths import as_path, is_in_bucket, is_same_file
from symtime_jax.timeline.result import DEFAULT_READER

logger = logging.getLogger(__name__)


Answered = tuple[Mapping[str, Any], Query, Prediction]  # An input row's fields, its query, and the answer.

Marked = tuple[tuple[Query, bool], Prediction]  # A query with whether it truly holds, and the answer.

T = TypeVar("T")


class AnswerFormat(enum.StrEnum):
    """The values of `--format` for `symtime predict`."""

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
        AnswerFormat, typer.Option("--format", help="auto is a table on a terminal, and JSON Lines elsewhere.")
    ] = AnswerFormat.AUTO,
    skip_invalid: options.SkipInvalid = False,
    dtype: options.Dtype = "auto",
    data_dir: options.DataDir = None,
    both_ways: options.BothWays = None,
    model_only: options.ModelOnly = False,
    shortcuts: options.Shortcuts = "auto",
) -> None:
    """Tell whether hypotheses hold in their stories."""
    chosen = ChosenModel(model, dtype, rule, both_ways, model_only, shortcuts)
    destination = as_path(output) if output else None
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
        _write_answers(answers, output_format, sink)


def _write_answers(answers: Iterable[Answered], output_format: AnswerFormat, sink: TextIO) -> None:
    if output_format == AnswerFormat.TABLE or (output_format == AnswerFormat.AUTO and sink.isatty()):
        print_answers(((query.story, prediction) for _, query, prediction in answers), sink)
    else:
        for fields, _, prediction in answers:
            print(json.dumps(answered_row(fields, prediction)), file=sink)


def _answer_arguments(story: str, hypotheses: Iterable[str], model: ChosenModel) -> Iterator[Answered]:
    queries = [(text, Query.of(story, text)) for text in hypotheses]
    predictions = model.load().predict_stream((query for _, query in queries), model_only=model.model_only)
    for (text, query), prediction in zip(queries, predictions, strict=True):
        yield {"story": story, "hypothesis": text}, query, prediction


def _reconciled(answers: Iterable[Answered]) -> Iterator[Answered]:
    """The answers, changed so that one timeline fits all those about a story. All are read before one is yielded."""
    from symtime_jax.inference.consistency import reconcile_by_story

    rows, queries, predictions = zip(*answers, strict=True)
    reconciled = reconcile_by_story([query.story for query in queries], predictions)
    yield from zip(rows, queries, reconciled, strict=True)


def _is_same(output: Path, file: TextFile) -> bool:
    return str(output) == file.name if is_in_bucket(output) else is_same_file(output, file.path)


@contextlib.contextmanager
def _writing(output: Path) -> Iterator[TextIO]:
    require(output.is_file() or not output.exists(), f"{output} is not a plain file. Choose another --output.")
    require(
        output.suffix.lower() not in (".csv", ".tsv", ".xlsx", ".gz"),
        f"The output is plain JSON Lines, which {output.name} would hide. Name it {output.stem}.jsonl.",
    )
    with atomic(output) as draft, draft.open("w", encoding="utf-8") as sink:
        yield sink


def evaluate(
    file: Annotated[str, typer.Argument(help="Labelled hypotheses, in any format that `predict` reads; or documents.")],
    model: Annotated[
        str | None, typer.Option(help="As for `predict`.", show_default="symtime-base, or symtime-reader for documents")
    ] = None,
    rule: options.Rule = None,
    consistent: options.Consistent = False,
    predictions: Annotated[
        str | None, typer.Option(help="Score this file in place of a model: our output, or Zhou et al.'s.")
    ] = None,
    durations: Annotated[bool, typer.Option("--durations", help="The file has events and their units.")] = False,
    distances: Annotated[bool, typer.Option("--distances", help="Score the hypotheses' `distance` field.")] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object.")] = False,
    skip_invalid: options.SkipInvalid = False,
    dtype: options.Dtype = "auto",
    data_dir: options.DataDir = None,
    both_ways: options.BothWays = None,
    model_only: options.ModelOnly = False,
    shortcuts: options.Shortcuts = "auto",
) -> None:
    """Score a model or its predictions on labelled hypotheses; or a model on durations, distances or documents."""
    require(predictions is None or model is None, "Give either --model or --predictions, not both.")
    jobs = {
        "--predictions": predictions,
        "--durations": durations,
        "--distances": distances,
        "--consistent": consistent,
    }
    given = [flag for flag, value in jobs.items() if value]
    require(len(given) < 2, f"{' and '.join(given)} do not go together. Give one of them.")
    ways_flag = "--both-ways" if both_ways else "--one-way"
    for flag, value in (("--rule", rule), (ways_flag, both_ways)):
        require(predictions is None or value is None, f"{flag} is for a model. Leave out --predictions.")
    chosen = ChosenModel(model or options.DEFAULT_MODEL, dtype, rule, both_ways, model_only, shortcuts)
    with opened(file, data_dir) as gold_file:
        if is_mctaco(gold_file):
            require(durations or not given, f"{gold_file.name} is MC-TACO's. Leave out {' and '.join(given)}.")
            _evaluate_mctaco(gold_file, chosen, as_json)
        elif has_documents(gold_file):
            require(
                not given, f"{gold_file.name} holds documents, which {' and '.join(given)} is not for. Leave it out."
            )
            reader = chosen._replace(name=model or DEFAULT_READER)
            _evaluate_reader(open_checked(gold_file, parse_document, skip_invalid), reader, as_json)
        elif durations:
            _show_unit_scores(_score_durations(gold_file, chosen, skip_invalid), "durations", as_json)
        elif distances:
            _show_unit_scores(_score_distances(gold_file, chosen, skip_invalid), "distances", as_json)
        else:
            gold = CheckedFile(gold_file, parse_labelled_query, skip_invalid)
            if predictions is not None:
                _show_scores(_score_predictions(predictions, gold, data_dir), as_json)
            elif consistent:
                _compare_with_consistent(_answer_labelled(gold, chosen), as_json)
            else:
                _show_scores(_score_answers(_answer_labelled(gold, chosen)), as_json)


def _evaluate_reader(documents: CheckedFile[LabelledDocument], model: ChosenModel, as_json: bool) -> None:
    from symtime_jax.inference.reader_scores import score_documents

    with progress_bar() as bar:
        task = bar.add_task("Reading", total=len(documents))
        found = score_documents(model.load(), (each for _, each in documents), lambda: bar.advance(task))
    scores = dataclasses.asdict(found)
    if as_json:
        print(json.dumps(scores))
    else:
        print_document_scores(scores)


def _evaluate_mctaco(file: TextFile, model: ChosenModel, as_json: bool) -> None:
    """Prints MC-TACO's scores on its duration questions, beside those of rejecting or accepting every candidate."""
    questions, others = read_mctaco(file)
    estimates = model.load().durations([question.event for question in questions])
    answers = [question.answers(estimate) for question, estimate in zip(questions, estimates, strict=True)]
    labels = [[each.is_plausible for each in question.candidates] for question in questions]
    scores = score_candidates(answers, labels)
    candidates = [each for question in questions for each in question.candidates]
    no_amount = sum(each.unit is None for each in candidates)
    if as_json:
        counts = {"questions": len(questions), "candidates": len(candidates), "candidates_with_no_amount": no_amount}
        print(json.dumps(dataclasses.asdict(scores) | counts | {"other_questions": others}))
        return
    results = {"The model": scores}
    for name, constant in (("Always no", False), ("Always yes", True)):
        results[name] = score_candidates([[constant] * len(each) for each in labels], labels)
    rows = ([name, f"{each.exact_match:.2f}", f"{each.f1:.2f}"] for name, each in results.items())
    print_table(f"Percent, of {len(questions):,} questions", ["Event Duration", "Exact match", "F1"], rows)
    print("A candidate is accepted if it is within one unit of the model's median unit.")
    print(f"Candidates that name no amount, and so are rejected: {no_amount:,} of {len(candidates):,}.")
    print(f"Questions of other categories, which are not scored: {others:,}.")


def _score_predictions(name: str, gold: CheckedFile[tuple[Query, bool]], data_dir: str | None) -> Scores:
    with opened(name, data_dir) as file:
        labelled_queries = (labelled for _, labelled in gold)
        return score(mark_predictions(file, labelled_queries, len(gold)))


def _answer_labelled(gold: CheckedFile[tuple[Query, bool]], model: ChosenModel) -> Iterator[Marked]:
    for _, labelled, prediction in answer_file(gold, lambda row: row[0], model):
        yield labelled, prediction


def _score_answers(answers: Iterable[Marked]) -> Scores:
    return score(Outcome(query, said.holds == holds, said.confidence) for (query, holds), said in answers)


def _compare_with_consistent(answers: Iterable[Marked], as_json: bool) -> None:
    """Prints the scores and the contradictions of the answers as they are, and once they are reconciled."""
    from symtime_jax.inference.consistency import count_contradictions, reconcile_by_story

    gold, independent = zip(*answers, strict=True)
    stories = [query.story for query, _ in gold]
    joint = reconcile_by_story(stories, independent)

    def measure(predictions: Sequence[Prediction]) -> tuple[Scores, int]:
        return _score_answers(zip(gold, predictions, strict=True)), count_contradictions(stories, predictions)

    def as_record(scores: Scores, contradictions: int) -> dict[str, Any]:
        return dataclasses.asdict(scores) | {"contradictions": contradictions}

    before, after = measure(independent), measure(joint)
    if as_json:
        print(json.dumps(as_record(*after) | {"independent": as_record(*before)}))
    else:
        print_consistency_scores({"One at a time": before, "Consistent": after})


def _score_durations(file: TextFile, model: ChosenModel, skip_invalid: bool) -> DurationScores:
    gold = CheckedFile(file, parse_duration, skip_invalid)
    encoder = model.encoder()
    gold.check(lambda row: encoder.check_event(Event(row.event, row.story, row.verb_index)))
    examples = [example for _, example in gold]
    events = [Event(example.event, example.story, example.verb_index) for example in examples]
    return score_durations(model.load().durations(events), [example.unit for example in examples])


def _score_distances(file: TextFile, model: ChosenModel, skip_invalid: bool) -> DurationScores:
    estimates, labels = [], []
    rows = CheckedFile(file, parse_distance, skip_invalid)
    for _, (_, unit), said in answer_file(rows, lambda row: row[0], model._replace(model_only=True)):
        if said.distance is None:
            raise ModelError("This model had no distance labels. Use one that did, such as symtime-base.")
        estimates.append(said.distance)
        labels.append(unit)
    return score_durations(estimates, labels)


def _show_scores(scores: Scores, as_json: bool) -> None:
    if as_json:
        print(json.dumps(dataclasses.asdict(scores)))
    else:
        print_scores(scores)


def _show_unit_scores(scores: DurationScores, spans: str, as_json: bool) -> None:
    if as_json:
        print(json.dumps(dataclasses.asdict(scores)))
    else:
        print_duration_scores(scores, spans)


def answer_file(
    rows: CheckedFile[T], query_of: Callable[[T], Query], model: ChosenModel, show_progress: bool = True
) -> Iterator[tuple[Row, T, Prediction]]:
    """Yields each row with its parsed value and the model's answer.

    Every row is checked to fit the model before its weights are loaded.

    Args:
        rows: The file to answer.
        query_of: Gives the query in a row's parsed value.
        model: The model that answers.
        show_progress: Draw a progress bar, if standard error is a terminal.
    """
    encoder = model.encoder()
    rows.check(lambda item: encoder.check(query_of(item)))
    predictions = model.load().predict_stream((query_of(item) for _, item in rows), model_only=model.model_only)
    with progress_bar(show_progress) as bar:
        task = bar.add_task("Answering", total=len(rows))
        for (row, item), prediction in zip(rows, predictions, strict=True):
            yield row, item, prediction
            bar.advance(task)
    if rows.skipped_lines:
        logger.warning("Skipped %d of %d rows.", len(rows.skipped_lines), len(rows.skipped_lines) + len(rows))
