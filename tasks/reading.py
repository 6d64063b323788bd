"""The read-once model's tasks. An example is one row of packed windows, just as the built-in trainer makes it."""

import functools
import re
from collections.abc import Mapping
from importlib import resources
from typing import Any

import numpy as np
import seqio
import tensorflow as tf

from symtime_jax.core.errors import require
from symtime_jax.core.labelled_documents import as_documents
from symtime_jax.core.spec import ModelSpec
from symtime_jax.datasets.documents import parse_for_reading
from symtime_jax.datasets.registry import DATA_SETS, TRAIN, VALIDATION
from symtime_jax.tokens.windows import DocumentEncoder
from symtime_jax.training.reader.batches import ROW_FEATURES, as_features, labelled_windows, packed
from symtime_jax.weights.hub import find_file
from symtime_jax.weights.saved_model import VOCABULARY
from symtime_tasks.settings import TaskSettings, TaskVocabulary
from symtime_tasks.sources import FileSource

_NUMBERS = seqio.Feature(seqio.PassThroughVocabulary(0), add_eos=False)
_FEATURES = dict.fromkeys(ROW_FEATURES, _NUMBERS) | {"inputs": seqio.Feature(TaskVocabulary(), add_eos=False)}
_RECIPE = "runs/symtime_reader_start.gin"  # The mixture takes its weights from this file.
# For each task, the gin scope of its source in the recipe, and its training data.
_TASKS = {
    "passages": ("written", "passages:written"),
    "wikipedia": ("wikipedia", "passages:wikipedia"),
    "stories": ("stories", "passages:stories_ccby"),
    "wikinews": ("wikinews", "passages:timeset"),
    "timeset": ("timeset", "timeset:train"),
    "narrativetime": ("narrativetime", "narrativetime:train"),
    "eventstoryline": ("eventstoryline", "eventstoryline:train"),
    "torque": ("torque", "torque_events:train"),
    "litbank": ("litbank", "litbank_events:train"),
    "uds_time": ("uds_time", "uds_time_pairs:train"),
    "implicit": ("implicit", "implicit:all_train"),
}


class WindowSource(FileSource):
    """Reads each split's file of labelled documents or of questions, and gives it as rows of packed windows."""

    def __init__(self, files: Mapping[str, str], skip_invalid: bool) -> None:
        super().__init__(files, skip_invalid)
        self._arrays = functools.cache(self._arrays_now)

    def num_input_examples(self, split: str) -> int:
        """Returns the number of packed rows in the split."""
        return len(self._arrays(split, TaskSettings().spec)["inputs"])

    def rows_a_window(self, split: str) -> float:
        """Returns how much of a row one window of the split takes on average. Short windows share a row."""
        segments = self._arrays(split, TaskSettings().spec)["segments"]
        return len(segments) / int(segments.max(axis=1).sum())

    def _arrays_now(self, split: str, spec: ModelSpec) -> dict[str, np.ndarray]:
        encoder = DocumentEncoder(find_file(spec.base_model, VOCABULARY), spec.window)
        documents = as_documents(example for _, example in self._checked(split, parse_for_reading))
        windows = [window for document in documents for window in labelled_windows(document, encoder)]
        return as_features(packed(windows, spec.window), spec.window)

    def _rows(self, split: str, shuffle: bool, seed: int | None, shard: seqio.ShardInfo) -> tf.data.Dataset:
        arrays = self._arrays(split, TaskSettings().spec)
        dataset = tf.data.Dataset.from_tensor_slices(arrays).shard(shard.num_shards, shard.index)
        return dataset.shuffle(len(arrays["inputs"]) + 1, seed=seed) if shuffle else dataset


def _whole(dataset: tf.data.Dataset, sequence_length: Mapping[str, int] | None = None) -> tf.data.Dataset:
    """Returns the dataset unchanged, after refusing feature lengths at which seqio would cut its rows."""
    window, lengths = TaskSettings().spec.window, sequence_length or {}
    is_cut = any(length < window for length in lengths.values())
    require(not is_cut, f"A row has the model's window of {window} tokens, and cannot be cut. Give that length.")
    return dataset


class ReaderFeatureConverter(seqio.FeatureConverter):
    """Hands the read-once model its rows unchanged, since they are packed and padded already."""

    TASK_FEATURES = MODEL_FEATURES = dict.fromkeys(ROW_FEATURES, seqio.FeatureConverter.FeatureSpec(dtype=tf.int32))

    def __init__(self, pack: bool = False, **options: Any) -> None:
        super().__init__(pack=False, **options)

    def _convert_features(self, ds: tf.data.Dataset, task_feature_lengths: Mapping[str, int]) -> tf.data.Dataset:
        return ds.map(lambda row: {name: row[name] for name in ROW_FEATURES})

    def get_model_feature_lengths(self, task_feature_lengths: Mapping[str, int]) -> Mapping[str, int]:
        """Returns the task's lengths, since the model's features are the same ones."""
        return task_feature_lengths


def register_documents(name: str, files: Mapping[str, str], *, skip_invalid: bool = False) -> seqio.Task:
    """Registers a task for a read-once model, and returns it.

    Args:
        name: The task's name in seqio's registry.
        files: The file of labelled documents, or of questions, for each split.
        skip_invalid: Leave out rows that cannot be read, with a warning. By default such a row is an error.
    """
    task = seqio.Task(name, WindowSource(files, skip_invalid), _FEATURES, preprocessors=[_whole])
    seqio.TaskRegistry.add_provider(name, task)
    return task


def _splits(path: str) -> dict[str, str]:
    """Returns the files of a task that trains on `path`, with its data set's validation split if there is one."""
    data_set = path.partition(":")[0]
    splits = {TRAIN: path}
    if VALIDATION in DATA_SETS[data_set].splits:
        splits[VALIDATION] = f"{data_set}:{VALIDATION}"
    return splits


def _rate(scope: str, task: seqio.Task) -> float:
    """Converts a source's weight in the recipe, a share of the windows, to seqio's rate, a share of the rows."""
    recipe = (resources.files("symtime_gin_configs") / _RECIPE).read_text(encoding="utf-8")
    [weight] = re.findall(rf"^{scope}/Source.weight = ([\d.]+)", recipe, re.MULTILINE)
    return float(weight) * task.source.rows_a_window(TRAIN)


seqio.MixtureRegistry.add(
    "symtime_reader_mix",
    [
        (register_documents(f"symtime_reader_{name}", _splits(path)).name, functools.partial(_rate, scope))
        for name, (scope, path) in _TASKS.items()
    ],
)
