"""The read-once model's tasks. An example is one row of packed windows, just as the built-in trainer makes it."""

import dataclasses
import functools
import json
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from importlib import resources
from typing import Any

import flax.struct
import numpy as np
import seqio
import tensorflow as tf

from symtime_jax.core.errors import require
from symtime_jax.core.spec import ModelSpec
from symtime_jax.datasets.data_set import TRAIN, VALIDATION
from symtime_jax.datasets.documents import parse_for_reading
from symtime_jax.datasets.fields import parse_query
from symtime_jax.datasets.registry import DATA_SETS
from symtime_jax.tokens.packing import round_up
from symtime_jax.tokens.windows import DocumentEncoder
from symtime_jax.training.reader.batches import (
    ROW_FEATURES,
    LabelledWindow,
    as_features,
    asking_window,
    packed,
)
from symtime_jax.training.reader.data import windows_of
from symtime_jax.weights.checkpoints import checksum
from symtime_jax.weights.hub import find_file
from symtime_jax.weights.saved_model import VOCABULARY
from symtime_tasks.settings import TaskSettings, TaskVocabulary
from symtime_tasks.sources import ROW, TaskSource, checked_file

TRUNCATED = "truncated"  # Says of a hypothesis that its story was shortened.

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


class WindowSource(TaskSource):
    """Gives each split's labelled windows as packed rows.

    Args:
        splits: The names of the splits.
        windows: Returns a split's windows, as a model with the given settings reads them.
    """

    def __init__(self, splits: Iterable[str], windows: Callable[[str, ModelSpec], Sequence[LabelledWindow]]) -> None:
        super().__init__(splits)

        @functools.cache
        def arrays(split: str, spec: ModelSpec) -> dict[str, np.ndarray]:
            return as_features(packed(windows(split, spec), spec.window), spec.window)

        self._arrays = arrays

    @property
    def performs_internal_shuffling(self) -> bool:
        """The whole split is shuffled anew for each pass."""
        return True

    def num_input_examples(self, split: str) -> int:
        """Returns the number of packed rows in the split."""
        return len(self._arrays(split, TaskSettings().spec)["inputs"])

    def fingerprint(self, split: str) -> str:
        """Returns a digest of the split's rows."""
        return checksum(self._arrays(split, TaskSettings().spec))

    def rows_a_window(self, split: str) -> float:
        """Returns how much of a row one window of the split takes on average. Short windows share a row."""
        segments = self._arrays(split, TaskSettings().spec)["segments"]
        return len(segments) / int(segments.max(axis=1).sum())

    def _rows(self, split: str, shuffle: bool, seed: int | None, shard: seqio.ShardInfo) -> tf.data.Dataset:
        arrays = self._arrays(split, TaskSettings().spec)
        dataset = tf.data.Dataset.from_tensor_slices(arrays).shard(shard.num_shards, shard.index)
        return dataset.shuffle(len(arrays["inputs"]) + 1, seed=seed) if shuffle else dataset


class _QuerySource(TaskSource):
    """Hypotheses to answer, each in a row of its own, whose first pair is the one that is asked about."""

    def __init__(self, file: str, skip_invalid: bool) -> None:
        super().__init__(["test"])
        self._file, self._skip_invalid = file, skip_invalid

    @functools.cached_property
    def _arrays(self) -> dict[str, Any]:
        spec = TaskSettings().spec
        encoder = DocumentEncoder.for_answering(spec, find_file(spec.base_model, VOCABULARY))
        queries = checked_file(self._file, parse_query, self._skip_invalid)
        queries.check(encoder.check)
        windows, truncated = zip(*(asking_window(query, encoder) for _, query in queries), strict=True)
        width = round_up(max(len(window.tokens) for window in windows), 2)
        features = as_features([[window] for window in windows], width)
        return {**features, TRUNCATED: list(truncated), ROW: [json.dumps(row.fields) for row, _ in queries]}

    def num_input_examples(self, split: str) -> int:
        return len(self._arrays[ROW])

    def fingerprint(self, split: str) -> str:
        return checksum({name: self._arrays[name] for name in ROW_FEATURES})

    def _rows(self, split: str, shuffle: bool, seed: int | None, shard: seqio.ShardInfo) -> tf.data.Dataset:
        return tf.data.Dataset.from_tensor_slices(self._arrays).shard(shard.num_shards, shard.index)


@flax.struct.dataclass
class PairAccuracy(seqio.metrics.Metric):
    """How many of the labelled pairs are ordered rightly, in percent: `start`, `end` and `all`.

    A pair counts once for each window that holds both of its events, as in the dev score of `symtime train`.
    """

    scores: Mapping[str, float] = dataclasses.field(default_factory=dict)

    @classmethod
    def from_model_output(
        cls, inputs: Iterable[Mapping[str, Any]], model_output: np.ndarray, *_: Any, **__: Any
    ) -> "PairAccuracy":
        """Scores the answers, of which `model_output` has one for each place for a pair in each row of `inputs`."""
        rows = list(inputs)
        relation, is_about_end, pair_counts = (
            np.stack([row[name] for row in rows]) for name in ("relation", "is_about_end", "pair_counts")
        )
        is_right, is_pair = model_output == relation, pair_counts > 0
        parts = {"start": is_pair & (is_about_end == 0), "end": is_pair & (is_about_end > 0), "all": is_pair}
        scores = {name: 100 * float(is_right[part].mean()) for name, part in parts.items() if part.any()}
        return cls(seqio.metrics.ModelOutputType.PREDICTION, scores)

    def compute(self) -> dict[str, float]:
        """Returns the scores for which there are pairs."""
        return dict(self.scores)


def _whole(dataset: tf.data.Dataset, sequence_length: Mapping[str, int] | None = None) -> tf.data.Dataset:
    """Returns the dataset unchanged, after refusing feature lengths at which seqio would cut its rows."""
    window, lengths = TaskSettings().spec.window, sequence_length or {}
    is_cut = any(length < window for length in lengths.values())
    require(not is_cut, f"A row has the model's window of {window} tokens, and cannot be cut. Give that length.")
    return dataset


class _WindowTask(seqio.Task):
    """A task whose rows are in memory at their full width, so that seqio need neither cache nor trim each one."""

    def get_dataset(self, *args: Any, **options: Any) -> tf.data.Dataset:
        return super().get_dataset(*args, **options | {"try_in_mem_cache": False, "trim_output_features": False})


class ReaderFeatureConverter(seqio.FeatureConverter):
    """Hands the read-once model its rows unchanged, since they are packed and padded already."""

    TASK_FEATURES = MODEL_FEATURES = dict.fromkeys(ROW_FEATURES, seqio.FeatureConverter.FeatureSpec(dtype=tf.int32))

    def __init__(self, pack: bool = False, **options: Any) -> None:
        super().__init__(pack=False, **options)

    def __call__(self, ds: tf.data.Dataset, task_feature_lengths: Mapping[str, int]) -> tf.data.Dataset:
        """Converts a task's rows. That fixes their shapes, so seqio's slow check of each row is left out."""
        return self._convert_features(ds, task_feature_lengths)

    def _convert_features(self, ds: tf.data.Dataset, task_feature_lengths: Mapping[str, int]) -> tf.data.Dataset:
        def convert(row: Mapping[str, tf.Tensor]) -> dict[str, tf.Tensor]:
            return {name: tf.ensure_shape(row[name], [task_feature_lengths[name]]) for name in ROW_FEATURES}

        return ds.map(convert)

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

    def windows(split: str, spec: ModelSpec) -> list[LabelledWindow]:
        encoder = DocumentEncoder(find_file(spec.base_model, VOCABULARY), spec.window)
        rows = checked_file(files[split], parse_for_reading, skip_invalid)
        return windows_of((example for _, example in rows), encoder)

    return _add(name, WindowSource(files, windows))


def register_windows(name: str, windows: Mapping[str, Sequence[LabelledWindow]]) -> seqio.Task:
    """Registers a read-once model's task on each split's windows, which are in memory already, and returns it."""
    return _add(name, WindowSource(windows, lambda split, _: windows[split]))


def register_reader_queries(name: str, file: str, *, skip_invalid: bool = False) -> seqio.Task:
    """Registers a file that `symtime predict` reads as the `test` split of a read-once model's task, to infer on."""
    return seqio.TaskRegistry.add(name, _QuerySource(file, skip_invalid), _FEATURES)


def _add(name: str, source: WindowSource) -> seqio.Task:
    metric = PairAccuracy(seqio.metrics.ModelOutputType.PREDICTION)
    task = _WindowTask(name, source, _FEATURES, preprocessors=[_whole], metric_objs=[metric], shuffle_buffer_size=None)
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
