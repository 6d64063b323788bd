"""From a t5x model's outputs to answers that people can read, for `t5x.eval` and `t5x.infer`.

Each `run` here is the folder or the checkpoint of the model that answered.
"""

import functools
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from symtime_jax.core.examples import DurationExample, OrderExample
from symtime_jax.core.hypotheses import Prediction, Probabilities, Query, by_unit, tempered
from symtime_jax.core.prompts import END_ID
from symtime_jax.core.units import UNITS
from symtime_jax.datasets.fields import RECORD_FIELDS, parse_example
from symtime_jax.t5x.trained import open_run
from symtime_jax.tokens.questions import QuestionEncoder
from symtime_jax.tokens.vocabulary import load_sentencepiece

Row = Mapping[str, Any]  # One example of a task.
Said = Probabilities[Any]

_MOST_PIECES_A_WORD = 12


def by_row(outputs: Mapping[str, Sequence[Any]]) -> Iterator[Said]:
    """Yields each row's probabilities, given the auxiliary values of `predict_batch_with_aux`."""
    for fields in zip(*(outputs[name] for name in Probabilities._fields), strict=True):
        yield Probabilities(*fields)


def judged(run: str, query: Query, said: Said, truncated: bool) -> Prediction:
    """Returns the calibrated answer to a query, given the network's probabilities for it."""
    manifest = open_run(run).manifest
    return Prediction.of(
        query.hypothesis, said, manifest.spec.is_symbolic, manifest.estimates, truncated, manifest.temperature
    )


def is_shortened(run: str, query: Query) -> bool:
    """Returns whether any of the questions that the model asks about this query has only a part of its story."""
    return _encoder(run).shortens(OrderExample.of(query, holds=True))


@functools.cache
def _encoder(run: str) -> QuestionEncoder:
    saved = open_run(run)
    return QuestionEncoder(saved.manifest.spec, saved.vocabulary())


@functools.cache
def _pieces(run: str) -> Any:
    return load_sentencepiece(open_run(run).vocabulary())


def question_records(run: str, row: Row, said: Said) -> Iterator[dict[str, Any]]:
    """Yields the prompt, the true answer and the model's answer of a row of our tasks. Free text gives nothing."""
    if not row.keys() >= set(RECORD_FIELDS):
        return
    example = parse_example({name: row[name].decode() for name in RECORD_FIELDS})
    asked = {"prompt": row["inputs_pretokenized"].decode()}
    if isinstance(example, DurationExample):
        yield asked | {"event": example.event, "true_unit": UNITS[example.unit], "duration": by_unit(said.duration)}
    elif isinstance(example, OrderExample):
        query = example.query
        asked = asked | {"hypothesis": str(query.hypothesis)}
        truth: dict[str, Any] = {"is_true": example.before}
        if example.distance is not None:
            truth["true_unit"] = UNITS[example.distance]
        yield asked | truth | judged(run, query, said, is_shortened(run, query)).as_record()


def pair_records(run: str, row: Row, said: Said) -> Iterator[dict[str, Any]]:
    """Yields each window of a reader's row, with its text and, for each labelled pair, the truth and the answer."""
    saved = open_run(run)
    pieces = _pieces(run)
    tokens, segments = row["inputs"].tolist(), row["segments"]

    def event_at(column: int) -> str:
        if tokens[column] == END_ID:  # A named event is read at the end token that follows it.
            start = max(place for place in range(column) if tokens[place] == END_ID) + 1
            return str(pieces.decode(tokens[start:column]))
        return str(pieces.decode(tokens[column : column + _MOST_PIECES_A_WORD])).partition(" ")[0]

    def pair_at(place: int) -> dict[str, Any]:
        first, second = event_at(row["first"][place]), event_at(row["second"][place])
        before, _ = tempered(said.relation[place], saved.manifest.temperature)
        return {
            "hypothesis": f"{first} {'ends' if row['is_about_end'][place] else 'starts'} before {second}",
            "is_true": bool(row["relation"][place] == 0),
            "probability": before,
        }

    for segment in range(1, segments.max() + 1):
        columns = segments == segment
        places = np.flatnonzero(columns & (row["pair_counts"] > 0))  # A window's pairs lie in its own columns.
        yield {
            "prompt": pieces.decode(row["inputs"][columns].tolist()),
            "pairs": [pair_at(place) for place in places.tolist()],
        }
