"""Choosing, mixing and sizing the seqio tasks from gin."""

import dataclasses
import functools
import hashlib
import importlib.resources
import logging
import math
import re
from collections.abc import Callable, Iterable, Mapping, Sequence, Sized
from pathlib import Path

import seqio
from t5x import utils

from symtime_jax.core.errors import require
from symtime_jax.core.prompts import PROMPTS
from symtime_jax.core.spec import ModelSpec
from symtime_jax.core.units import UNITS
from symtime_jax.tokens.packing import round_up
from symtime_jax.tokens.questions import MIN_STORY_TOKENS
from symtime_jax.training.questions.batches import WHOSE_DURATION_TOKENS, token_features
from symtime_jax.training.reader.batches import ROW_FEATURES
from symtime_tasks import TaskSettings, register_documents, register_file, register_mixture
from symtime_tasks.sources import TaskSource

logger = logging.getLogger(__name__)

_SAMPLE = 1000  # How many examples are read to check a dataset before training.


def packaged_file(name: str) -> str:
    """Returns the path of a file that is installed with `gin_configs`, given its name within that folder."""
    return str(importlib.resources.files("symtime_gin_configs") / name)


def task(
    name: str | None = None, train: str | None = None, validation: str | None = None, test: str | None = None
) -> str | None:
    """Registers a task on the files that are given for its splits, and returns the task's name.

    The task is named after the last of those files, which is the one that is scored. If no file is given, nothing is
    registered and `name` is returned.
    """
    return _task_on(register_file, train=train, validation=validation, test=test) or name


def reading_task(name: str, train: str | None = None, validation: str | None = None) -> str:
    """Registers a read-once model's task on the given files, and returns its name. Without `train`, returns `name`."""
    return _task_on(register_documents, train=train, validation=validation) or name


def scored_task(spec: ModelSpec, name: str | None = None, file: str | None = None) -> str:
    """Returns the name of the task to score this model on, after registering `file`, if given, as its `test` split.

    With neither a `name` nor a `file`, it is TRACIE or, for a read-once model, MATRES.
    """
    if not spec.reads_once:
        return task(test=file) or name or "symtime_tracie_iid"
    if file or not name:
        return str(_task_on(register_documents, test=file or "matres_events:test"))
    reads_documents = set(ROW_FEATURES) <= seqio.get_mixture_or_task(name).output_features.keys()
    require(reads_documents, f"{name} is no reader's task. Set EVAL_FILE, which may be a split such as 'tracie:test'.")
    return name


def mixture(rates: Sequence[tuple[str | None, float]]) -> str:
    """Returns the name of a mixture of the named tasks at their rates, leaving out any that is None or has rate 0."""
    return _mixture(tuple((name, rate) for name, rate in rates if name and rate))


def feature_lengths(spec: ModelSpec, inputs: int, targets: int, duration_inputs: int) -> dict[str, int]:
    """Returns the length in tokens of each task feature that the model reads.

    Args:
        spec: The model. For a read-once model every feature is as long as its window, and the rest is ignored.
        inputs: The length of an order question or a direct question, and of a duration question that shows its story.
        targets: The length of a target.
        duration_inputs: The length of a duration question that does not show its story.
    """
    if spec.reads_once:
        return dict.fromkeys(ROW_FEATURES, spec.window)
    shortest = len(PROMPTS[spec.prompt].order_target(True, 0))
    require(targets >= shortest, f"TARGET_LENGTH is {targets}, which would cut labels off. Use {shortest} or more.")
    lengths = {"inputs": inputs, "direct_inputs": inputs, "targets": targets}
    lengths["duration_inputs"] = inputs if spec.story_in_duration else duration_inputs
    if spec.asks_once:
        lengths["duration_inputs"] = WHOSE_DURATION_TOKENS
    return {name: lengths[name] for name in token_features(spec)}


def lengths_that_hold(rows: Iterable[Mapping[str, Sized]], spec: ModelSpec) -> dict[str, int]:
    """Returns short feature lengths for these token rows, which cut no story more than the model's window does."""
    longest = dict.fromkeys(token_features(spec), 0)
    for row in rows:
        longest = {name: max(length, len(row.get(name, ()))) for name, length in longest.items()}
    return {name: min(round_up(length + MIN_STORY_TOKENS, 2), spec.window) for name, length in longest.items()}


def steps_for(epochs: float, task: str, dataset: utils.DatasetConfig) -> int:
    """Returns how many steps of `dataset` show each example of `task` `epochs` times. Rows must not be packed.

    If the dataset does not draw from `task`, all of its own examples are counted.
    """
    drawn = seqio.get_mixture_or_task(dataset.mixture_or_task_name)
    drawn_tasks, named_tasks = seqio.get_subtasks(drawn), seqio.get_subtasks(seqio.get_mixture_or_task(task))
    counted = [each for each in drawn_tasks if each in named_tasks] or drawn_tasks
    sizes = [each.num_input_examples(dataset.split) for each in counted]
    require(None not in sizes, f"{drawn.name} does not say how many examples it has. Set TRAIN_STEPS.")
    share = 1.0
    if isinstance(drawn, seqio.Mixture):
        share = sum(map(drawn.get_rate, counted)) / sum(map(drawn.get_rate, drawn_tasks))
    return math.ceil(epochs * sum(sizes) / share / dataset.batch_size)


def where_not_empty(dataset: utils.DatasetConfig) -> utils.DatasetConfig | None:
    """Returns the dataset without the tasks that have no example in its split, or None if no task is left.

    t5x would fail on such a task only when it first scores it, which may be after hours of training.
    """
    tasks = seqio.get_subtasks(seqio.get_mixture_or_task(dataset.mixture_or_task_name))
    kept = [task for task in tasks if dataset.split in task.splits and task.num_input_examples(dataset.split) != 0]
    if not kept:
        logger.warning("%s has no %s examples, so nothing is scored.", dataset.mixture_or_task_name, dataset.split)
        return None
    if dataset.task_feature_lengths:
        _check_lengths(kept, dataset)
    if len(kept) == len(tasks):
        return dataset
    return dataclasses.replace(dataset, mixture_or_task_name=mixture([(task.name, 1) for task in kept]))


def _check_lengths(tasks: Iterable[seqio.Task], dataset: utils.DatasetConfig) -> None:
    """Reads the first examples, so that a length which is too short for them fails before the first step."""
    for task in tasks:
        list(task.get_dataset(dataset.task_feature_lengths, dataset.split, shuffle=False).take(_SAMPLE))


def fingerprint(dataset: utils.DatasetConfig) -> str:
    """Returns a digest of the examples in the dataset's tasks. A task with a source of the user's own adds nothing."""
    tasks = seqio.get_subtasks(seqio.get_mixture_or_task(dataset.mixture_or_task_name))
    sources = [task.source for task in tasks if isinstance(task.source, TaskSource) and dataset.split in task.splits]
    parts = sorted(source.fingerprint(dataset.split) for source in sources)
    return hashlib.sha256(" ".join(parts).encode()).hexdigest()


def labelled_estimates(dataset: utils.DatasetConfig) -> set[str]:
    """Returns which of `distance` and `duration` have labels in a sample of the training data."""
    rows = seqio.get_mixture_or_task(dataset.mixture_or_task_name).get_dataset(
        dataset.task_feature_lengths, dataset.split, shuffle=True, seed=0, num_epochs=_SAMPLE
    )
    if TaskSettings().spec.reads_once:
        sample = rows.take(_SAMPLE).as_numpy_iterator()
        return {name for row in sample for name in ("distance", "duration") if row[name].max() >= 0}
    prompt = PROMPTS[TaskSettings().spec.prompt]
    kinds = {}
    for unit in range(len(UNITS)):
        kinds[tuple(prompt.duration_target(unit))] = "duration"
        for before in (True, False):
            kinds[tuple(prompt.order_target(before, unit))] = "distance"
    targets = {tuple(row["targets"].tolist()) for row in rows.take(_SAMPLE).as_numpy_iterator()}
    return {kinds[target] for target in targets if target in kinds}


# gin calls a function again for each use of its macro, and seqio refuses a name twice.
@functools.cache
def _task_on(register: Callable[..., seqio.Task], **files: str | None) -> str | None:
    """Registers a task on the file of each split that has one, and returns its name, or None if there is no file."""
    given = {split: file for split, file in files.items() if file}
    require("train" in given or "validation" not in given, "DEV_FILE goes with a TRAIN_FILE. Set that too.")
    if not given:
        return None
    *_, last_file = given.values()
    return str(register(unused_name(last_file), given).name)


@functools.cache
def _mixture(rates: tuple[tuple[str, float], ...]) -> str:
    require(bool(rates) and min(rate for _, rate in rates) > 0, f"The rates are {rates}. Use 0 or more, one above 0.")
    if len(rates) == 1:
        return rates[0][0]
    return str(register_mixture(unused_name(f"{rates[0][0]}_mix"), rates).name)


def unused_name(path: str) -> str:
    """Makes a name from a file's name that seqio allows, and that no task or mixture has yet."""
    name = re.sub(r"\W", "_", Path(path).name.partition(".")[0], flags=re.ASCII) or "file"
    while name in seqio.TaskRegistry.names() or name in seqio.MixtureRegistry.names():
        name += "_"
    return name
