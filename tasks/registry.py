"""The tasks and the mixture, by name."""

import functools
import os
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import seqio

from symtime_jax.core.examples import Example
from symtime_jax.core.records import DISTANCE, DURATION, ORDER, PARAGRAPH
from symtime_jax.data.features import token_features
from symtime_tasks import metrics
from symtime_tasks.builders import SymtimeMatres, SymtimeTracie
from symtime_tasks.preprocessors import balance_units, tokenize
from symtime_tasks.settings import TaskSettings
from symtime_tasks.sources import BuilderSource, ExampleSource, FileSource, QuerySource, RecordSource
from symtime_tasks.vocabulary import TaskVocabulary

# `tokenize` adds the end token itself, since a target with no known distance must have none.
_FEATURE = seqio.Feature(TaskVocabulary(), add_eos=False)
_BENCHMARK_SPLITS = ("train", "validation", "full_train", "test")
_FILE_METRICS = (metrics.tracie_scores, metrics.unit_accuracy)
_SHUFFLE_BUFFER = 10_000  # Holds MATRES, which is stored in the order of its documents.

FilePath = str | os.PathLike[str]


class _Task(seqio.Task):
    @property
    def output_features(self) -> Mapping[str, seqio.Feature]:
        """They follow the settings, which gin reads after the task is registered."""
        return dict.fromkeys(token_features(TaskSettings().spec), _FEATURE)


def register_file(name: str, files: FilePath | Mapping[str, FilePath], *, skip_invalid: bool = False) -> seqio.Task:
    """Registers a task on a file that `symtime train` reads: the `train` split, or a mapping of splits to files."""
    splits = files if isinstance(files, Mapping) else {"train": files}
    source = FileSource({split: os.fspath(path) for split, path in splits.items()}, skip_invalid)
    return _add(name, source, _FILE_METRICS)


def register_examples(name: str, examples: Mapping[str, Sequence[Example]]) -> seqio.Task:
    """Registers a task on examples by split, with the metrics of a file's."""
    return _add(name, ExampleSource(examples), _FILE_METRICS)


def register_queries(name: str, file: FilePath, *, skip_invalid: bool = False) -> seqio.Task:
    """Registers a file that `symtime predict` reads as the `test` split of a task, to infer on."""
    return _add(name, QuerySource({"test": os.fspath(file)}, skip_invalid), [])


def _add(
    name: str, source: seqio.DataSource, metric_fns: Sequence[Callable[..., Any]], balanced_kind: str | None = None
) -> seqio.Task:
    balancing = [functools.partial(balance_units, kind=balanced_kind)] if balanced_kind else []
    task = _Task(
        name,
        source,
        output_features={"inputs": _FEATURE, "targets": _FEATURE},
        preprocessors=[*balancing, tokenize],
        postprocess_fn=metrics.postprocess,
        metric_fns=metric_fns,
        shuffle_buffer_size=_SHUFFLE_BUFFER,
    )
    seqio.TaskRegistry.add_provider(name, task)
    return task


_add("symtime_before_after", RecordSource(ORDER), [metrics.order_accuracy])
_add("symtime_distance", RecordSource(DISTANCE), [metrics.order_accuracy, metrics.unit_accuracy], DISTANCE)
_add("symtime_duration", RecordSource(DURATION), [metrics.unit_accuracy], DURATION)
_add("symtime_mlm", RecordSource(PARAGRAPH), [])
seqio.MixtureRegistry.add(
    "symtime_patterntime_mix",
    [
        ("symtime_before_after", lambda _: TaskSettings().before_after_rate),
        ("symtime_distance", lambda _: TaskSettings().distance_rate),
        ("symtime_mlm", lambda _: TaskSettings().mlm_rate),
    ],
)

_add("symtime_tracie_iid", BuilderSource(SymtimeTracie, lambda: "iid", _BENCHMARK_SPLITS), [metrics.tracie_scores])
_add(
    "symtime_tracie_uniform_prior",
    BuilderSource(SymtimeTracie, lambda: "uniform_prior", _BENCHMARK_SPLITS),
    [metrics.tracie_scores],
)
_add(
    "symtime_matres",
    BuilderSource(
        SymtimeMatres,
        lambda: TaskSettings().matres_context,
        (*_BENCHMARK_SPLITS, "contrast_original", "contrast_perturbed"),
    ),
    [metrics.order_accuracy],
)
