"""Marking a file of predictions: our own output, or either format that Zhou et al. released."""

import json
import math
import re
from collections.abc import Iterable, Iterator
from typing import Any

from symtime_jax.core.errors import InputError
from symtime_jax.core.examples import OrderExample
from symtime_jax.core.hypotheses import Query
from symtime_jax.datasets.fields import parse_query, parse_truth
from symtime_jax.datasets.rows import TextFile

# PatternTime's lines are generated text, which may repeat itself: the first label counts.
_PATTERNTIME = re.compile(r"(?:<pad>\s*)?answer\s*:\s*(positive|negative)", re.IGNORECASE)
_SYMTIME = re.compile(r"(positive|negative)\s+\[([^\]]*)\]$", re.IGNORECASE)


def mark_predictions(file: TextFile, gold: Iterable[tuple[Query, bool]], count: int) -> Iterator[tuple[Query, bool]]:
    """Each of the `count` gold queries, in no fixed order, with whether the file's answer to it is right."""
    found = sum(1 for _ in _lines(file))
    if found != count:
        raise InputError(f"{file.name} has {found:,} predictions for {count:,} hypotheses. Give one a line, in order.")
    # The authors' SymTime files are valid only on the true row of an end pair, which then counts for both.
    end_outcomes: dict[OrderExample, bool] = {}
    false_end_rows = []
    for (number, line), (query, holds) in zip(_lines(file), gold, strict=True):
        try:
            symtime = _SYMTIME.match(line)
            if not (symtime and query.hypothesis.is_about_end):
                yield query, _says_it_holds(line, query) == holds
            elif holds:
                is_right = (_number(symtime[2]) >= 0) == query.hypothesis.says_before
                end_outcomes[OrderExample.of(query, holds)] = is_right
                yield query, is_right
            else:
                false_end_rows.append((number, query))
        except InputError as problem:
            raise file.error(number, problem) from None
    for number, query in false_end_rows:
        outcome = end_outcomes.get(OrderExample.of(query, holds=False))
        if outcome is None:
            raise file.error(
                number, "this format needs the opposite of each false end hypothesis. Add it to the gold file."
            )
        yield query, outcome


def _lines(file: TextFile) -> Iterator[tuple[int, str]]:
    return ((number, line.strip()) for number, line in file.lines() if line.strip())


def _says_it_holds(line: str, query: Query) -> bool:
    if match := _SYMTIME.match(line) or _PATTERNTIME.match(line):
        return parse_truth(match[1])
    try:
        record: dict[str, Any] = json.loads(line)
        label = record["label"]
    except (ValueError, TypeError, KeyError, RecursionError):
        raise InputError(
            "this is not a prediction. Use UTF-8 lines from `symtime predict`, "
            "or lines like `answer: positive` or `positive<TAB>[0.5]`."
        ) from None
    if "story" in map(str.lower, record) and parse_query(record) != query:
        raise InputError(
            f"this does not answer {str(query.hypothesis)[:80]!r} in its story. Keep the gold file's order."
        )
    return parse_truth(label)


def _number(text: str) -> float:
    try:
        if not math.isnan(number := float(text)):
            return number
    except ValueError:
        pass
    raise InputError(f"{text[:40]!r} is not a number. Put one number between the brackets.")
