"""A recipe of `symtime train` under t5x. Its data go through the built-in trainer's own split and stream."""

import abc
import dataclasses
import functools
import itertools
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import gin
import seqio
import tensorflow as tf
from t5x import partitioning, utils

import symtime_jax.training.gin_setup  # noqa: F401  It registers the names that a recipe's file uses.
from symtime_jax.core.errors import require
from symtime_jax.core.examples import Example
from symtime_jax.datasets.documents import parse_for_reading
from symtime_jax.t5x.data import lengths_that_hold, unused_name
from symtime_jax.t5x.grouping import GroupedDataset, element_spec
from symtime_jax.t5x.run import pinned_base, steps_done
from symtime_jax.tokens.packing import round_up
from symtime_jax.tokens.questions import QuestionEncoder
from symtime_jax.tokens.windows import DocumentEncoder
from symtime_jax.training.config import TrainConfig
from symtime_jax.training.mixture import Mixture, load_mixture, open_sources
from symtime_jax.training.questions.batches import ExampleTokenizer
from symtime_jax.training.questions.groups import GroupPacker, TaskExample
from symtime_jax.training.questions.shapes import example_batches
from symtime_jax.training.reader.batches import ROW_FEATURES, as_features
from symtime_jax.training.reader.data import load_windows, training_rows
from symtime_jax.weights.hub import find_file
from symtime_jax.weights.saved_model import VOCABULARY
from symtime_tasks import register_examples
from symtime_tasks.reading import register_windows

Row = Mapping[str, Any]  # One row's task features.


class RecipeData(abc.ABC):
    """A recipe's examples, split into training and dev, in the form that its model reads."""

    _mixture: Mixture[Any]
    _register: Callable[..., seqio.Task]

    def __init__(self, recipe: TrainConfig) -> None:
        self.recipe = recipe
        self._vocabulary = find_file(pinned_base(recipe.model_dir, recipe.origin()), VOCABULARY)

    @functools.cached_property
    def task(self) -> str:
        """The name of a task on the recipe's examples, whose `validation` split is the dev set."""
        splits = {"train": list(itertools.chain(*self._mixture.train)), "validation": self._mixture.held_out}
        return str(self._register(unused_name("recipe"), {name: rows for name, rows in splits.items() if rows}).name)

    @functools.cached_property
    @abc.abstractmethod
    def lengths(self) -> dict[str, int]:
        """Feature lengths that are just long enough for every example that the run trains on or scores."""

    @abc.abstractmethod
    def rows(self, first_step: int, places: range) -> Iterator[Row]:
        """Yields the rows at `places` of each batch of `symtime train`, from `first_step` to the last step.

        A place beyond the recipe's batch size gets an empty row.
        """


class _Questions(RecipeData):
    _register = staticmethod(register_examples)

    def __init__(self, recipe: TrainConfig, data_dir: str | None) -> None:
        super().__init__(recipe)
        sources = open_sources(recipe.sources, data_dir, skip_invalid=False)
        self._encoder = QuestionEncoder(recipe.model, self._vocabulary)
        self._mixture = load_mixture(sources, self._encoder, recipe.seed)

    @functools.cached_property
    def lengths(self) -> dict[str, int]:
        tokenize = ExampleTokenizer(self.recipe.model, self._vocabulary, {})
        examples = set(itertools.chain(self._mixture.dev, itertools.chain.from_iterable(self._batches(0))))
        return lengths_that_hold((tokenize(example)[0] for example in examples), self.recipe.model)

    def rows(self, first_step: int, places: range) -> Iterator[Row]:
        tokenize = ExampleTokenizer(self.recipe.model, self._vocabulary, self.lengths)
        for examples in self._batches(first_step):
            for place in places:
                tokens = tokenize(examples[place])[0] if place < len(examples) else {}
                yield {name: tokens.get(name, []) for name in self.lengths}

    def _batches(self, first_step: int) -> Iterator[list[Example]]:
        stream = example_batches(self._mixture, self.recipe, self._encoder, first_step)
        return itertools.islice(stream, max(self.recipe.steps - first_step, 0))


class _Windows(RecipeData):
    _register = staticmethod(register_windows)

    def __init__(self, recipe: TrainConfig, data_dir: str | None) -> None:
        super().__init__(recipe)
        sources = open_sources(recipe.sources, data_dir, skip_invalid=False, parse=parse_for_reading)
        self._mixture = load_windows(sources, DocumentEncoder(self._vocabulary, recipe.model.window), recipe.seed)

    @functools.cached_property
    def lengths(self) -> dict[str, int]:
        return dict.fromkeys(ROW_FEATURES, self.recipe.model.window)

    def rows(self, first_step: int, places: range) -> Iterator[Row]:
        recipe = self.recipe
        stream = training_rows(self._mixture, recipe, first_step)
        for _ in range(first_step, recipe.steps):
            batch = list(itertools.islice(stream, recipe.batch_size))
            ours = [batch[place] if place < len(batch) else () for place in places]
            features = as_features(ours, recipe.model.window)
            for row in range(len(ours)):
                yield {name: array[row] for name, array in features.items()}


def setting(recipe: TrainConfig) -> Any:
    """Returns the recipe's field that the gin scope names, as in `@learning_rate/recipes.setting()`."""
    return getattr(recipe, gin.current_scope()[-1])


def load(recipe: TrainConfig, batch_size: int, data_dir: str | None = None) -> RecipeData:
    """Reads and splits a recipe's data, once. `batch_size` replaces the recipe's own."""
    require(
        recipe.teacher is None,
        "t5x trains on labels alone. Run this recipe with `symtime train`, or set TrainConfig.teacher=None.",
    )
    return _load(dataclasses.replace(recipe, sources=tuple(recipe.sources), batch_size=batch_size), data_dir)


# gin calls a function again for each use of its macro.
@functools.cache
def _load(recipe: TrainConfig, data_dir: str | None) -> RecipeData:
    return _Windows(recipe, data_dir) if recipe.model.reads_once else _Questions(recipe, data_dir)


def task(data: RecipeData) -> str:
    """Returns the name of the task on the recipe's examples, for gin."""
    return data.task


def feature_lengths(data: RecipeData) -> dict[str, int]:
    """Returns the lengths of that task's features, for gin."""
    return dict(data.lengths)


def rows(batch_size: int, partitioner: partitioning.BasePartitioner, microbatches: int = 1) -> int:
    """Returns `batch_size` rounded up to a number of rows that divides evenly over the mesh and the microbatches."""
    return round_up(batch_size, partitioner.data_mesh_size * microbatches)


def batches(
    dataset: utils.DatasetConfig,
    shard_id: int,
    num_shards: int,
    converter: Callable[..., seqio.FeatureConverter],
    data: RecipeData,
    model_dir: str,
) -> tf.data.Dataset:
    """Returns this host's share of each batch, from the step that the run has reached. It is a `get_dataset_fn`.

    Args:
        dataset: Gives the feature lengths and the number of rows. Rows beyond the recipe's batch size are padding.
        shard_id: The number of this host's share, from 0.
        num_shards: The number of shares.
        converter: The model's feature converter class.
        data: The recipe's data, from `load`.
        model_dir: The run's folder, whose checkpoints tell the step.
    """
    if isinstance(dataset, GroupedDataset):
        return _packed_batches(dataset, shard_id, num_shards, data, steps_done(model_dir))
    places = range(shard_id, dataset.batch_size, num_shards)
    token_rows = functools.partial(data.rows, steps_done(model_dir), places)
    signature = dict.fromkeys(data.lengths, tf.TensorSpec([None], tf.int32))
    stream = tf.data.Dataset.from_generator(token_rows, output_signature=signature)
    converted = converter(pack=False)(stream, dataset.task_feature_lengths)
    return converted.batch(len(places), drop_remainder=True).prefetch(2)


def _packed_batches(
    dataset: GroupedDataset, shard_id: int, num_shards: int, data: RecipeData, first_step: int
) -> tf.data.Dataset:
    """Returns the same batches with their questions packed, in a shape that holds every batch of the run."""

    def examples(shard: int, step: int) -> Iterator[TaskExample]:
        places = range(shard, dataset.examples.batch_size, num_shards)
        return (TaskExample.of(row, dataset.spec) for row in data.rows(step, places))

    whole_run = (examples(shard, 0) for shard in range(num_shards))
    packer = GroupPacker(dataset.spec, dataset.layout(num_shards), data.lengths, whole_run)
    return tf.data.Dataset.from_generator(
        lambda: packer.batches(examples(shard_id, first_step)), output_signature=element_spec(packer)
    ).prefetch(2)
