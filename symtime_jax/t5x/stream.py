"""A run's stream of batches, which can be taken up at any step.

TensorFlow cannot store its place in a stream that runs Python, but the seed and the step give it. The stream is cut
into stretches, each shuffled with a seed of its own, so a resumed run reads only a part of one stretch again.
"""

import itertools
import logging
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import seqio
import tensorflow as tf
from t5x import utils

from symtime_tasks.sources import TaskSource

logger = logging.getLogger(__name__)

_ROWS_A_STRETCH = 16_384
_FEWEST_STEPS_A_STRETCH = 100
_STRETCHES_A_SEED = 100_003  # Keeps the stretches of two runs' seeds apart.
_BATCHES_AHEAD = 64  # The devices go on with these while the next stretch is opened.


def batches_from(
    step: int, dataset: utils.DatasetConfig, shard: seqio.ShardInfo, converter: Callable[..., seqio.FeatureConverter]
) -> tf.data.Dataset:
    """Returns the batches that an unbroken run would have after `step` steps.

    Args:
        step: The number of batches that the run has had.
        dataset: The training data. If it is shuffled without a seed it never repeats, and so starts anew.
        shard: This host's share of each batch.
        converter: The model's feature converter class.
    """
    whole = utils.get_dataset(dataset, shard.index, shard.num_shards, converter)  # It checks that the hosts agree.
    if dataset.shuffle and dataset.seed is None:
        return whole
    if not (dataset.shuffle and _starts_anywhere(dataset)):
        if step:
            logger.info("Passing over the %d batches that the run has had.", step)
        return whole.skip(step)

    length = max(_FEWEST_STEPS_A_STRETCH, _ROWS_A_STRETCH // dataset.batch_size)
    first, done = divmod(step, length)

    # seqio and gin keep global state while a dataset is opened, and t5x opens others as it starts. So the stretches
    # that may be read during that time are opened here, and not in the background.
    opened = {number: _stretch(number, dataset, shard, converter) for number in (first, first + 1)}

    def batches() -> Iterator[Any]:
        # seqio's packing needs AutoGraph, which TensorFlow turns off in the thread that runs a generator.
        with ThreadPoolExecutor(1) as opener:
            for number in itertools.count(first):
                stretch = opened.pop(number, None)
                if stretch is None:
                    stretch = opener.submit(_stretch, number, dataset, shard, converter).result()
                yield from stretch.take(length).skip(done if number == first else 0).as_numpy_iterator()

    return tf.data.Dataset.from_generator(batches, output_signature=whole.element_spec).prefetch(_BATCHES_AHEAD)


def _starts_anywhere(dataset: utils.DatasetConfig) -> bool:
    """Whether a new seed starts every task at a new place. Another's source might give its first rows every time."""
    tasks = seqio.get_subtasks(seqio.get_mixture_or_task(dataset.mixture_or_task_name))
    return all(isinstance(task.source, TaskSource) for task in tasks)


def _stretch(
    number: int, dataset: utils.DatasetConfig, shard: seqio.ShardInfo, converter: Callable[..., seqio.FeatureConverter]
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
