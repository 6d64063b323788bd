"""A run's stream of batches, which can be taken up at any step.

TensorFlow cannot store its place in a stream that runs Python, but the seed and the step give it. The stream is cut
into stretches, each shuffled with a seed of its own, so a resumed run reads only a part of one stretch again.
"""

import functools
import itertools
import logging
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
import seqio
import tensorflow as tf
from t5x import utils

from symtime_jax.t5x.grouping import GroupedDataset, Regrouper
from symtime_tasks.sources import TaskSource

logger = logging.getLogger(__name__)

_ROWS_A_STRETCH = 16_384
_FEWEST_STEPS_A_STRETCH = 100
_STRETCHES_A_SEED = 100_003  # Keeps the stretches of two runs' seeds apart.
_BATCHES_AHEAD = 64  # The devices go on with these while the next stretch is opened.
_BATCHES_TAKEN_EARLY = 2  # By t5x and TensorFlow, before the first step.


def batches_from(
    step: int, dataset: utils.DatasetConfig, shard: seqio.ShardInfo, converter: Callable[..., seqio.FeatureConverter]
) -> tf.data.Dataset:
    """Returns the batches that an unbroken run would have after `step` steps.

    Args:
        step: The number of batches that the run has had.
        dataset: The training data. If it is shuffled without a seed it never repeats, and so starts anew. The
            batches of a `GroupedDataset` are packed.
        shard: This host's share of each batch.
        converter: The model's feature converter class.
    """
    examples = dataset.examples if isinstance(dataset, GroupedDataset) else dataset
    is_repeatable = not examples.shuffle or examples.seed is not None
    if is_repeatable and examples.shuffle and _starts_anywhere(examples):
        utils.multihost_assert_equal(np.array(examples.seed), "DATA_SEED is not the same on all hosts.")
        length = max(_FEWEST_STEPS_A_STRETCH, _ROWS_A_STRETCH // examples.batch_size)
        return _in_stretches(step, length, dataset, shard, functools.partial(_stretch, examples, shard, converter))

    whole = utils.get_dataset(examples, shard.index, shard.num_shards, converter)
    if isinstance(dataset, GroupedDataset):
        # Reading a dataset changes how it is shuffled the next time, so the sample is of one of its own.
        start = utils.get_dataset(examples, shard.index, shard.num_shards, converter)
        regroup, padded = Regrouper(dataset, shard.num_shards, start), whole
        whole = _read_ahead(lambda: regroup(padded.as_numpy_iterator()), regroup.element_spec)
    if not (is_repeatable and step):
        return whole
    logger.info("Passing over the %d batches that the run has had.", step)
    return whole.skip(step)


def _in_stretches(
    step: int,
    length: int,
    dataset: utils.DatasetConfig,
    shard: seqio.ShardInfo,
    open_stretch: Callable[[int], tf.data.Dataset],
) -> tf.data.Dataset:
    """Returns the batches from `step` on, of a stream whose stretches have `length` steps each."""
    first, done = divmod(step, length)

    # seqio and gin keep global state while a dataset is opened, and t5x opens others as it starts. So the stretches
    # that may be read ahead during that time are opened here, and not in the background.
    last = (step + _BATCHES_AHEAD + _BATCHES_TAKEN_EARLY) // length
    opened = {number: open_stretch(number) for number in range(first, last + 1)}

    regroup: Callable[[Iterable[Any]], Iterator[Any]] = iter
    element_spec = opened[first].element_spec
    if isinstance(dataset, GroupedDataset):
        regroup = regrouper = Regrouper(dataset, shard.num_shards, open_stretch(0))
        element_spec = regrouper.element_spec

    def batches() -> Iterator[Any]:
        # seqio's packing needs AutoGraph, which TensorFlow turns off in the thread that runs a generator.
        with ThreadPoolExecutor(1) as opener:
            for number in itertools.count(first):
                stretch = opened.pop(number, None)
                if stretch is None:
                    stretch = opener.submit(open_stretch, number).result()
                yield from itertools.islice(
                    regroup(stretch.as_numpy_iterator()), done if number == first else 0, length
                )

    return _read_ahead(batches, element_spec)


def _read_ahead(batches: Callable[[], Iterator[Any]], element_spec: Any) -> tf.data.Dataset:
    return tf.data.Dataset.from_generator(batches, output_signature=element_spec).prefetch(_BATCHES_AHEAD)


def _starts_anywhere(dataset: utils.DatasetConfig) -> bool:
    """Whether a new seed starts every task at a new place. Another's source might give its first rows every time."""
    tasks = seqio.get_subtasks(seqio.get_mixture_or_task(dataset.mixture_or_task_name))
    return all(isinstance(task.source, TaskSource) for task in tasks)


def _stretch(
    dataset: utils.DatasetConfig, shard: seqio.ShardInfo, converter: Callable[..., seqio.FeatureConverter], number: int
) -> tf.data.Dataset:
    """Opens one stretch. t5x's own function would call on the other hosts, which a background thread must not do."""
    return seqio.get_dataset(
        dataset.mixture_or_task_name,
        dataset.task_feature_lengths,
        converter(pack=dataset.pack, use_custom_packing_ops=dataset.use_custom_packing_ops),
        dataset.split,
        shuffle=True,
        num_epochs=None,
        shard_info=shard,
        verbose=False,
        seed=(dataset.seed * _STRETCHES_A_SEED + number) % 2**31,
        batch_size=dataset.batch_size // shard.num_shards,
        trim_output_features=dataset.trim_output_features,
    )
