"""Telling t5x of batches whose questions are packed. `training.questions.groups` does the packing."""

import dataclasses
import itertools
import math
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np
import tensorflow as tf
from jax.experimental import multihost_utils
from t5x import partitioning, utils

from symtime_jax.core.errors import require
from symtime_jax.core.spec import ModelSpec
from symtime_jax.training.questions.groups import Features, GroupLayout, GroupPacker, TaskExample
from symtime_jax.training.shapes import STEPS_DEALT_TOGETHER

_EXAMPLES_MEASURED = 8192  # The shape is fitted to about this many from the start of the run.
# The task feature that each of a converter's features holds.
_TASK_FEATURES = {
    "encoder_input_tokens": "inputs",
    "duration_input_tokens": "duration_inputs",
    "direct_input_tokens": "direct_inputs",
    "decoder_target_tokens": "targets",
}


@dataclasses.dataclass(kw_only=True)
class GroupedDataset(utils.DatasetConfig):
    """Training data whose `batch_size` counts groups, since t5x takes it for the length of each feature.

    Attributes:
        examples: The same data, with the number of examples in a batch.
        spec: The model that the questions are for.
    """

    examples: utils.DatasetConfig
    spec: ModelSpec

    def layout(self, num_shards: int, steps_dealt: int = 1) -> GroupLayout:
        """Returns how one of so many hosts' shares is cut up."""
        return GroupLayout(self.batch_size // num_shards, self.examples.batch_size // self.batch_size, steps_dealt)


def grouped(
    dataset: utils.DatasetConfig,
    spec: ModelSpec,
    partitioner: partitioning.BasePartitioner,
    microbatches: int = 1,
    pack_questions: bool = True,
) -> utils.DatasetConfig:
    """Returns the training data with a group for each device and microbatch, as far as its batch size allows.

    The dataset is returned unchanged without `pack_questions`, and if seqio or a reader's task packs it already.
    """
    if not pack_questions or dataset.pack or spec.reads_once:
        return dataset
    devices = partitioner.data_mesh_size
    require(
        dataset.batch_size % devices == 0 and dataset.batch_size % microbatches == 0,
        f"BATCH_SIZE is {dataset.batch_size}. Use a multiple of the {devices} data-parallel devices, "
        f"and of MICROBATCHES, which is {microbatches}.",
    )
    groups = math.gcd(dataset.batch_size, devices * microbatches)
    return GroupedDataset(**vars(dataset) | {"batch_size": groups}, examples=dataset, spec=spec)


class Regrouper:
    """Turns a feature converter's padded batches into packed ones. Every host must make one at the same time.

    Args:
        dataset: The training data.
        num_shards: The number of hosts' shares in a batch.
        start: This host's padded batches from the start of the run, to which the shape is fitted.

    Attributes:
        element_spec: The shapes and types of a packed batch.
    """

    def __init__(self, dataset: GroupedDataset, num_shards: int, start: tf.data.Dataset) -> None:
        self._spec = dataset.spec
        layout = dataset.layout(num_shards, STEPS_DEALT_TOGETHER if dataset.shuffle else 1)

        deals = math.ceil(_EXAMPLES_MEASURED / dataset.examples.batch_size / layout.steps_dealt)
        sample = next(start.batch(deals * layout.steps_dealt).take(1).as_numpy_iterator())
        ours = {name: rows.reshape(-1, rows.shape[-1]) for name, rows in sample.items() if name in _TASK_FEATURES}
        of_all = multihost_utils.process_allgather(ours)
        by_host = (dict(zip(of_all, arrays, strict=True)) for arrays in zip(*of_all.values(), strict=True))
        lengths = {_TASK_FEATURES[name]: rows.shape[-1] for name, rows in ours.items()}
        self._packer = GroupPacker(dataset.spec, layout, lengths, map(self._examples, by_host))
        self.element_spec = element_spec(self._packer)

    def __call__(self, batches: Iterable[Mapping[str, np.ndarray]]) -> Iterator[Features]:
        """Yields a packed batch for each padded one. Shuffled data are evened out among neighbouring batches."""
        examples = itertools.chain.from_iterable(map(self._examples, batches))
        return self._packer.batches(examples)

    def _examples(self, batch: Mapping[str, np.ndarray]) -> Iterator[TaskExample]:
        features = {_TASK_FEATURES[name]: _unpadded(rows) for name, rows in batch.items() if name in _TASK_FEATURES}
        for row in zip(*features.values(), strict=True):
            yield TaskExample.of(dict(zip(features, row, strict=True)), self._spec)


def element_spec(packer: GroupPacker) -> dict[str, Any]:
    """Returns the shapes and types of the packer's batches, as TensorFlow wants them."""
    return {name: tf.TensorSpec(array.shape, array.dtype) for name, array in packer.empty_batch().items()}


def _unpadded(rows: np.ndarray) -> list[list[int]]:
    return [row[:length].tolist() for row, length in zip(rows, np.count_nonzero(rows, axis=1), strict=True)]
