"""The read-once model's tasks. An example is one row of packed windows, just as the built-in trainer makes it."""

import functools
from collections.abc import Mapping
from typing import Any

import numpy as np
import seqio
import tensorflow as tf

from symtime_jax.core.documents import as_documents
from symtime_jax.core.errors import require
from symtime_jax.datasets.documents import parse_for_reading
from symtime_jax.datasets.registry import DATA_SETS, TRAIN, VALIDATION
from symtime_jax.model.windows import DocumentEncoder
from symtime_jax.nn.network import ModelSpec
from symtime_jax.store.hub import find_file
from symtime_jax.store.models import VOCABULARY
from symtime_jax.training.reading import ROW_FEATURES, as_features, labelled_windows, packed
from symtime_tasks.settings import TaskSettings, TaskVocabulary
from symtime_tasks.sources import FileSource

_NUMBERS = seqio.Feature(seqio.PassThroughVocabulary(0), add_eos=False)
_FEATURES = dict.fromkeys(ROW_FEATURES, _NUMBERS) | {"inputs": seqio.Feature(TaskVocabulary(), add_eos=False)}
# Each task's training data, and its share of the mixture's rows, which is near that in runs/symtime_reader.gin.
_TASKS = {
    "passages": ("passages:written", 36),
    "wikipedia": ("passages:wikipedia", 16),
    "stories": ("passages:stories_ccby", 5.5),
    "wikinews": ("passages:timeset", 1.7),
    "timeset": ("timeset:train", 2.5),
    "narrativetime": ("narrativetime:train", 4),
    "eventstoryline": ("eventstoryline:train", 1.5),
    "torque": ("torque_events:train", 1),
    "litbank": ("litbank_events:train", 8),
    "uds_time": ("uds_time_pairs:train", 6),
    "implicit": ("implicit:all_train", 4),
}


class WindowSource(FileSource):
    """Files of labelled documents, or of questions, by split."""

    def __init__(self, files: Mapping[str, str], skip_invalid: bool) -> None:
        super().__init__(files, skip_invalid)
        self._arrays = functools.cache(self._arrays_now)

    def num_input_examples(self, split: str) -> int:
        return len(self._arrays(split, TaskSettings().spec)["inputs"])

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
    window, lengths = TaskSettings().spec.window, sequence_length or {}
    is_cut = any(length < window for length in lengths.values())
    require(not is_cut, f"A row has the model's window of {window} tokens, and cannot be cut. Give that length.")
    return dataset


class ReaderFeatureConverter(seqio.FeatureConverter):
    """The rows are packed and padded already."""

    TASK_FEATURES = MODEL_FEATURES = dict.fromkeys(ROW_FEATURES, seqio.FeatureConverter.FeatureSpec(dtype=tf.int32))

    def __init__(self, pack: bool = False, **options: Any) -> None:
        super().__init__(pack=False, **options)

    def _convert_features(self, ds: tf.data.Dataset, task_feature_lengths: Mapping[str, int]) -> tf.data.Dataset:
        return ds.map(lambda row: {name: row[name] for name in ROW_FEATURES})

    def get_model_feature_lengths(self, task_feature_lengths: Mapping[str, int]) -> Mapping[str, int]:
        return task_feature_lengths


def register_documents(name: str, files: Mapping[str, str], *, skip_invalid: bool = False) -> seqio.Task:
    """Registers a task for a read-once model, on a mapping of splits to files."""
    task = seqio.Task(name, WindowSource(files, skip_invalid), _FEATURES, preprocessors=[_whole])
    seqio.TaskRegistry.add_provider(name, task)
    return task


def _splits(path: str) -> dict[str, str]:
    data_set = path.partition(":")[0]
    return {TRAIN: path} | (
        {VALIDATION: f"{data_set}:{VALIDATION}"} if VALIDATION in DATA_SETS[data_set].splits else {}
    )


seqio.MixtureRegistry.add(
    "symtime_reader_mix",
    [(register_documents(f"symtime_reader_{name}", _splits(path)).name, rate) for name, (path, rate) in _TASKS.items()],
)
