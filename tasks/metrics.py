"""Scoring a decoder's text under either prompt. All scores are in percent."""

import dataclasses
import statistics
from collections.abc import Mapping, Sequence
from typing import Any

from symtime_jax.core.examples import Example, OrderExample, unit_of
from symtime_jax.core.metrics import score
from symtime_jax.core.prompts import PROMPTS, Answer
from symtime_jax.data.fields import RECORD_FIELDS, parse_example
from symtime_tasks.settings import TaskSettings


def postprocess(text: str, example: Mapping[str, Any] | None = None, is_target: bool = False) -> Any:
    """A prediction as an `Answer`, and a target as the record behind it. Both can be written as JSON."""
    if is_target and example is not None:
        return {name: bytes(example[name]).decode() for name in RECORD_FIELDS}
    return PROMPTS[TaskSettings().spec.prompt].read_answer(text)


def tracie_scores(targets: Sequence[Mapping[str, str]], predictions: Sequence[Answer]) -> dict[str, float]:
    """`start`, `end`, `all` and `story`, as `symtime evaluate` gives them. A text with no answer is wrong."""
    outcomes = [
        (example.query, answer.before == example.before)
        for example, answer in _paired(targets, predictions)
        if isinstance(example, OrderExample)
    ]
    scores = dataclasses.asdict(score(outcomes))
    return {name: scores[name] for name in ("start", "end", "all", "story") if scores[name] is not None}


def order_accuracy(targets: Sequence[Mapping[str, str]], predictions: Sequence[Answer]) -> dict[str, float]:
    overall = tracie_scores(targets, predictions).get("all")
    return {} if overall is None else {"accuracy": overall}


def unit_accuracy(targets: Sequence[Mapping[str, str]], predictions: Sequence[Answer]) -> dict[str, float]:
    """How often a distance or a duration is exactly right, and how often at most one unit off."""
    units = [(unit_of(example), answer.unit) for example, answer in _paired(targets, predictions)]
    errors = [float("inf") if said is None else abs(said - unit) for unit, said in units if unit is not None]
    margins = {"unit_accuracy": 0, "unit_within_one": 1} if errors else {}
    return {name: 100 * statistics.fmean(error <= margin for error in errors) for name, margin in margins.items()}


def _paired(targets: Sequence[Mapping[str, str]], predictions: Sequence[Answer]) -> list[tuple[Example, Answer]]:
    return list(zip(map(parse_example, targets), predictions, strict=True))
