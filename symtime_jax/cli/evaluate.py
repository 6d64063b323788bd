"""`symtime evaluate`."""

import dataclasses
import json
from typing import Annotated

import typer

from symtime_jax.cli import options
from symtime_jax.cli.answering import answer_file, opened
from symtime_jax.cli.tables import print_scores
from symtime_jax.core.errors import require
from symtime_jax.core.metrics import score
from symtime_jax.data.checked_file import CheckedFile
from symtime_jax.data.fields import parse_labelled_query
from symtime_jax.data.predictions import mark_predictions


def evaluate(
    file: Annotated[str, typer.Argument(help="Labelled hypotheses, in any format that `predict` reads.")],
    model: options.Model = options.DEFAULT_MODEL,
    predictions: Annotated[
        str | None, typer.Option(help="Score this file in place of a model: our output, or Zhou et al.'s.")
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object.")] = False,
    skip_invalid: options.SkipInvalid = False,
    dtype: options.Dtype = "auto",
    data_dir: options.DataDir = None,
) -> None:
    """Score a model, or a file of predictions, on labelled hypotheses."""
    require(predictions is None or model == options.DEFAULT_MODEL, "Give either --model or --predictions, not both.")
    with opened(file, data_dir) as gold_file:
        gold = CheckedFile(gold_file, parse_labelled_query, skip_invalid)
        if predictions is None:
            answers = answer_file(gold, lambda labelled: labelled[0], model, dtype)
            scores = score((query, prediction.holds == holds) for _, (query, holds), prediction in answers)
        else:
            with opened(predictions, data_dir) as predictions_file:
                scores = score(mark_predictions(predictions_file, (labelled for _, labelled in gold), len(gold)))
    if as_json:
        print(json.dumps(dataclasses.asdict(scores)))
    else:
        print_scores(scores)
