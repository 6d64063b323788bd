"""`symtime evaluate`."""

import dataclasses
import json
from typing import Annotated

import typer

from symtime_jax.cli import options
from symtime_jax.cli.answering import answer_file, encoder_of, opened
from symtime_jax.cli.tables import print_duration_scores, print_scores
from symtime_jax.core.errors import require
from symtime_jax.core.examples import DurationExample, Event
from symtime_jax.core.metrics import Outcome, Scores, score
from symtime_jax.data.checked_file import CheckedFile
from symtime_jax.data.fields import parse_duration, parse_labelled_query
from symtime_jax.data.predictions import mark_predictions
from symtime_jax.inference.duration_scores import DurationScores, score_durations


def evaluate(
    file: Annotated[str, typer.Argument(help="Labelled hypotheses, in any format that `predict` reads.")],
    model: options.Model = options.DEFAULT_MODEL,
    predictions: Annotated[
        str | None, typer.Option(help="Score this file in place of a model: our output, or Zhou et al.'s.")
    ] = None,
    durations: Annotated[bool, typer.Option("--durations", help="The file has events and their units.")] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object.")] = False,
    skip_invalid: options.SkipInvalid = False,
    dtype: options.Dtype = "auto",
    data_dir: options.DataDir = None,
) -> None:
    """Score a model, or a file of predictions, on labelled hypotheses; or a model on durations."""
    require(predictions is None or model == options.DEFAULT_MODEL, "Give either --model or --predictions, not both.")
    require(predictions is None or not durations, "--durations scores a model. Leave out --predictions.")
    with opened(file, data_dir) as gold_file:
        if durations:
            duration_scores = _score_durations(CheckedFile(gold_file, parse_duration, skip_invalid), model, dtype)
            return _print_json(duration_scores) if as_json else print_duration_scores(duration_scores)
        gold = CheckedFile(gold_file, parse_labelled_query, skip_invalid)
        if predictions is None:
            answers = answer_file(gold, lambda labelled: labelled[0], model, dtype)
            scores = score(Outcome(query, said.holds == holds, said.confidence) for _, (query, holds), said in answers)
        else:
            with opened(predictions, data_dir) as predictions_file:
                scores = score(mark_predictions(predictions_file, (labelled for _, labelled in gold), len(gold)))
    return _print_json(scores) if as_json else print_scores(scores)


def _score_durations(gold: CheckedFile[DurationExample], model: str, dtype: str) -> DurationScores:
    from symtime_jax.inference.predictor import SymTime

    encoder = encoder_of(model)
    gold.check(lambda row: encoder.encode(encoder.duration_question(row.story, row.event, row.verb_index)))
    examples = [example for _, example in gold]
    events = [Event(example.event, example.story, example.verb_index) for example in examples]
    return score_durations(SymTime.load(model, dtype=dtype).durations(events), [example.unit for example in examples])


def _print_json(scores: Scores | DurationScores) -> None:
    print(json.dumps(dataclasses.asdict(scores)))
