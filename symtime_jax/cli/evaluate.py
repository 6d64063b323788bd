"""`symtime evaluate`."""

import dataclasses
import json
from collections.abc import Iterable
from typing import Annotated

import typer

from symtime_jax.cli import options
from symtime_jax.cli.answering import ChosenModel, answer_file, opened
from symtime_jax.cli.tables import print_consistency_scores, print_duration_scores, print_scores
from symtime_jax.core.errors import ModelError, require
from symtime_jax.core.examples import Event, Query
from symtime_jax.core.metrics import Outcome, Scores, score
from symtime_jax.core.prediction import Prediction
from symtime_jax.data.checked_file import CheckedFile
from symtime_jax.data.fields import parse_distance, parse_duration, parse_labelled_query
from symtime_jax.data.predictions import mark_predictions
from symtime_jax.data.rows import TextFile
from symtime_jax.inference.duration_scores import DurationScores, score_durations

Answered = tuple[tuple[Query, bool], Prediction]


def evaluate(
    file: Annotated[str, typer.Argument(help="Labelled hypotheses, in any format that `predict` reads.")],
    model: options.Model = options.DEFAULT_MODEL,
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
) -> None:
    """Score a model, or a file of predictions, on labelled hypotheses; or a model on durations or distances."""
    require(predictions is None or model == options.DEFAULT_MODEL, "Give either --model or --predictions, not both.")
    jobs = {
        "--predictions": predictions,
        "--durations": durations,
        "--distances": distances,
        "--consistent": consistent,
    }
    given = [flag for flag, value in jobs.items() if value]
    require(len(given) < 2, f"{' and '.join(given)} do not go together. Give one of them.")
    require(predictions is None or rule is None, "--rule is for a model. Leave out --predictions.")
    chosen = ChosenModel(model, dtype, rule)
    with opened(file, data_dir) as gold_file:
        if durations or distances:
            unit_scores = (_score_durations if durations else _score_distances)(gold_file, chosen, skip_invalid)
            spans = "durations" if durations else "distances"
            return _print_json(unit_scores) if as_json else print_duration_scores(unit_scores, spans)
        gold = CheckedFile(gold_file, parse_labelled_query, skip_invalid)
        if predictions is None:
            answers = ((labelled, said) for _, labelled, said in answer_file(gold, lambda row: row[0], chosen))
            if consistent:
                return _compare_with_consistent(answers, as_json)
            scores = _score_answers(answers)
        else:
            with opened(predictions, data_dir) as predictions_file:
                scores = score(mark_predictions(predictions_file, (labelled for _, labelled in gold), len(gold)))
    return _print_json(scores) if as_json else print_scores(scores)


def _score_answers(answers: Iterable[Answered]) -> Scores:
    return score(Outcome(query, said.holds == holds, said.confidence) for (query, holds), said in answers)


def _compare_with_consistent(answers: Iterable[Answered], as_json: bool) -> None:
    from symtime_jax.inference.consistency import count_contradictions, reconcile_by_story

    gold, alone = zip(*answers, strict=True)
    stories = [query.story for query, _ in gold]
    before, after = (
        (_score_answers(zip(gold, said, strict=True)), count_contradictions(stories, said))
        for said in (alone, reconcile_by_story(stories, alone))
    )
    if not as_json:
        return print_consistency_scores({"One at a time": before, "Consistent": after})
    independent, joint = (dataclasses.asdict(scores) | {"contradictions": count} for scores, count in (before, after))
    print(json.dumps(joint | {"independent": independent}))


def _score_durations(file: TextFile, model: ChosenModel, skip_invalid: bool) -> DurationScores:
    gold, encoder = CheckedFile(file, parse_duration, skip_invalid), model.encoder()
    gold.check(lambda row: encoder.encode(encoder.duration_question(row.story, row.event, row.verb_index)))
    examples = [example for _, example in gold]
    events = [Event(example.event, example.story, example.verb_index) for example in examples]
    return score_durations(model.load().durations(events), [example.unit for example in examples])


def _score_distances(file: TextFile, model: ChosenModel, skip_invalid: bool) -> DurationScores:
    estimates, labels = [], []
    for _, (_, unit), said in answer_file(CheckedFile(file, parse_distance, skip_invalid), lambda row: row[0], model):
        if said.distance is None:
            raise ModelError("This model had no distance labels. Use one that did, such as symtime-base.")
        estimates.append(said.distance)
        labels.append(unit)
    return score_durations(estimates, labels)


def _print_json(scores: Scores | DurationScores) -> None:
    print(json.dumps(dataclasses.asdict(scores)))
