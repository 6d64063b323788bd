"""The tasks and the mixture by name, and their metrics, which are in percent."""

import dataclasses
import functools
import os
import statistics
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import gin
import seqio

from symtime_jax.core.examples import DISTANCE, DURATION, ORDER, PARAGRAPH, Example, OrderExample, unit_of
from symtime_jax.core.metrics import score
from symtime_jax.core.prompts import PROMPTS, Answer
from symtime_jax.datasets.fields import RECORD_FIELDS, parse_example
from symtime_jax.training.questions.batches import token_features
from symtime_tasks.builders import SymtimeMatres, SymtimeTracie
from symtime_tasks.features import balance_units, tokenize
from symtime_tasks.settings import TaskSettings, TaskVocabulary
from symtime_tasks.sources import BuilderSource, ExampleSource, FileSource, QuerySource, RecordSource

# `tokenize` adds the end token itself, since a target with no known distance must have none.
_FEATURE = seqio.Feature(TaskVocabulary(), add_eos=False)
_BENCHMARK_SPLITS = ("train", "validation", "full_train", "test")

FilePath = str | os.PathLike[str]


def postprocess(text: str, example: Mapping[str, Any] | None = None, is_target: bool = False) -> Any:
    """Returns a predicted text as an `Answer`, or a target as its example's record. Both can be written as JSON."""
    if is_target and example is not None:
        return {name: bytes(example[name]).decode() for name in RECORD_FIELDS}
    return PROMPTS[TaskSettings().spec.prompt].read_answer(text)


def tracie_scores(targets: Sequence[Mapping[str, str]], predictions: Sequence[Answer]) -> dict[str, float]:
    """Returns the scores `start`, `end`, `all` and `story`, as `symtime evaluate` gives them.

    A prediction with no answer in it counts as wrong.
    """
    outcomes = [
        (example.query, answer.before == example.before)
        for example, answer in _paired(targets, predictions)
        if isinstance(example, OrderExample)
    ]
    scores = dataclasses.asdict(score(outcomes))
    return {name: scores[name] for name in ("start", "end", "all", "story") if scores[name] is not None}


def order_accuracy(targets: Sequence[Mapping[str, str]], predictions: Sequence[Answer]) -> dict[str, float]:
    """Returns the `accuracy` on all the hypotheses, or nothing if the targets have none."""
    overall = tracie_scores(targets, predictions).get("all")
    return {} if overall is None else {"accuracy": overall}


def unit_accuracy(targets: Sequence[Mapping[str, str]], predictions: Sequence[Answer]) -> dict[str, float]:
    """Returns how often a distance or a duration is exactly right, and how often it is at most one unit off."""
    errors = []
    for example, answer in _paired(targets, predictions):
        unit = unit_of(example)
        if unit is not None:
            errors.append(float("inf") if answer.unit is None else abs(answer.unit - unit))
    if not errors:
        return {}
    return {
        "unit_accuracy": 100 * statistics.fmean(error == 0 for error in errors),
        "unit_within_one": 100 * statistics.fmean(error <= 1 for error in errors),
    }


def _paired(targets: Sequence[Mapping[str, str]], predictions: Sequence[Answer]) -> list[tuple[Example, Answer]]:
    return list(zip(map(parse_example, targets), predictions, strict=True))


_FILE_METRICS = (tracie_scores, unit_accuracy)


class SymTimeTask(seqio.Task):
    """A task whose features are those that the model of `TaskSettings` reads."""

    @property
    def output_features(self) -> Mapping[str, seqio.Feature]:
        """The features that the current settings call for. gin reads those settings after the task is registered."""
        # A gin file may import a user's mixture, which asks for the features while the settings are only half read.
        is_parsing_gin = len(gin.config._PARSE_CONTEXTS) > 1
        if is_parsing_gin:
            return {"inputs": _FEATURE, "targets": _FEATURE}
        return dict.fromkeys(token_features(TaskSettings().spec), _FEATURE)


def register_file(name: str, files: FilePath | Mapping[str, FilePath], *, skip_invalid: bool = False) -> seqio.Task:
    """Registers a task on files of the kind that `symtime train` reads, and returns it.

    Args:
        name: The task's name in seqio's registry.
        files: One file, which becomes the `train` split, or a file for each split.
        skip_invalid: Leave out rows that cannot be read, with a warning. By default such a row is an error.
    """
    splits = files if isinstance(files, Mapping) else {"train": files}
    source = FileSource({split: os.fspath(path) for split, path in splits.items()}, skip_invalid)
    return _add(name, source, _FILE_METRICS)


def register_examples(name: str, examples: Mapping[str, Sequence[Example | Mapping[str, Any]]]) -> seqio.Task:
    """Registers a task on each split's examples, with the same metrics as `register_file`, and returns it.

    An example may be a dictionary with the fields of a file's row, such as `story`, `hypothesis` and `label`.
    """
    parsed = {
        split: [parse_example(row) if isinstance(row, Mapping) else row for row in rows]
        for split, rows in examples.items()
    }
    return _add(name, ExampleSource(parsed), _FILE_METRICS)


def register_queries(name: str, file: FilePath, *, skip_invalid: bool = False) -> seqio.Task:
    """Registers a file that `symtime predict` reads as the `test` split of a task, to infer on."""
    return _add(name, QuerySource({"test": os.fspath(file)}, skip_invalid), [])


def _add(
    name: str, source: seqio.DataSource, metric_fns: Sequence[Callable[..., Any]], balanced_kind: str | None = None
) -> seqio.Task:
    balancing = [functools.partial(balance_units, kind=balanced_kind)] if balanced_kind else []
    task = SymTimeTask(
        name,
        source,
        output_features={"inputs": _FEATURE, "targets": _FEATURE},
        preprocessors=[*balancing, tokenize],
        postprocess_fn=postprocess,
        metric_fns=metric_fns,
    )
    seqio.TaskRegistry.add_provider(name, task)
    return task


_add("symtime_before_after", RecordSource(ORDER), [order_accuracy])
_add("symtime_distance", RecordSource(DISTANCE), [order_accuracy, unit_accuracy], DISTANCE)
_add("symtime_duration", RecordSource(DURATION), [unit_accuracy], DURATION)
_add("symtime_mlm", RecordSource(PARAGRAPH), [])
seqio.MixtureRegistry.add(
    "symtime_patterntime_mix",
    [
        ("symtime_before_after", lambda _: TaskSettings().before_after_rate),
        ("symtime_distance", lambda _: TaskSettings().distance_rate),
        ("symtime_mlm", lambda _: TaskSettings().mlm_rate),
    ],
)


_add("symtime_tracie_iid", BuilderSource(SymtimeTracie, lambda: "iid", _BENCHMARK_SPLITS), [tracie_scores])
_add(
    "symtime_tracie_uniform_prior",
    BuilderSource(SymtimeTracie, lambda: "uniform_prior", _BENCHMARK_SPLITS),
    [tracie_scores],
)
_add(
    "symtime_matres",
    BuilderSource(
        SymtimeMatres,
        lambda: TaskSettings().matres_context,
        (*_BENCHMARK_SPLITS, "contrast_original", "contrast_perturbed"),
    ),
    [order_accuracy],
)
