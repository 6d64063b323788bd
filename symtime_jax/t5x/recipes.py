"""A recipe of `symtime train` under t5x. Its data go through the built-in trainer's own split and stream."""

import dataclasses
import functools
import itertools
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

import gin
import seqio
import tensorflow as tf
from t5x import partitioning, utils

import symtime_jax.training.gin_setup  # noqa: F401  It registers the names that a recipe's file uses.
from symtime_jax.core.examples import Example
from symtime_jax.t5x.data import lengths_that_hold, unused_name
from symtime_jax.t5x.run import steps_done
from symtime_jax.tokens.packing import round_up
from symtime_jax.tokens.questions import QuestionEncoder
from symtime_jax.training.config import TrainConfig
from symtime_jax.training.mixture import Mixture, load_mixture, open_sources
from symtime_jax.training.questions.batches import ExampleTokenizer, token_features
from symtime_jax.weights.hub import find_file
from symtime_jax.weights.saved_model import VOCABULARY
from symtime_tasks import register_examples


@dataclasses.dataclass(frozen=True, eq=False)
class RecipeData:
    """A recipe's settings, its base model's vocabulary file, and its examples split into training and dev."""

    recipe: TrainConfig
    vocabulary: Path
    mixture: Mixture[Example]

    def batches(self, first_step: int = 0) -> Iterator[list[Example]]:
        """Returns the batches that `symtime train` would see, from `first_step` to the recipe's last step."""
        recipe = self.recipe
        stream = self.mixture.batches(recipe.batch_size, recipe.swap_rate, recipe.seed, first_step)
        return itertools.islice(stream, max(recipe.steps - first_step, 0))


def setting(recipe: TrainConfig) -> Any:
    """Returns the recipe's field that the gin scope names, as in `@learning_rate/recipes.setting()`."""
    return getattr(recipe, gin.current_scope()[-1])


def load(recipe: TrainConfig, batch_size: int, data_dir: str | None = None) -> RecipeData:
    """Reads and splits a recipe's data, once. `batch_size` replaces the recipe's own."""
    return _load(dataclasses.replace(recipe, sources=tuple(recipe.sources), batch_size=batch_size), data_dir)


# gin calls a function again for each use of its macro.
@functools.cache
def _load(recipe: TrainConfig, data_dir: str | None) -> RecipeData:
    vocabulary = find_file(recipe.model.base_model, VOCABULARY)
    sources = open_sources(recipe.sources, data_dir, skip_invalid=False)
    return RecipeData(recipe, vocabulary, load_mixture(sources, QuestionEncoder(recipe.model, vocabulary), recipe.seed))


def task(data: RecipeData) -> str:
    """Registers the recipe's examples as a task, once, and returns its name. Its `validation` split is the dev set."""
    return _task(data)


@functools.cache
def _task(data: RecipeData) -> str:
    splits = {"train": list(itertools.chain(*data.mixture.train)), "validation": data.mixture.dev}
    return str(register_examples(unused_name("recipe"), {name: rows for name, rows in splits.items() if rows}).name)


def feature_lengths(data: RecipeData) -> dict[str, int]:
    """Returns feature lengths that are just long enough for every example that the run trains on or scores."""
    return dict(_feature_lengths(data))


@functools.cache
def _feature_lengths(data: RecipeData) -> dict[str, int]:
    tokenize = ExampleTokenizer(data.recipe.model, data.vocabulary, {})
    examples = set(itertools.chain(data.mixture.dev, itertools.chain.from_iterable(data.batches())))
    return lengths_that_hold((tokenize(example)[0] for example in examples), data.recipe.model)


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
    lengths = dataset.task_feature_lengths
    first_step = steps_done(model_dir)
    tokenize = ExampleTokenizer(data.recipe.model, data.vocabulary, lengths)
    names = token_features(data.recipe.model)

    def token_rows() -> Iterator[Mapping[str, list[int]]]:
        for examples in data.batches(first_step):
            for place in range(shard_id, dataset.batch_size, num_shards):
                tokens = tokenize(examples[place])[0] if place < len(examples) else {}
                yield {name: tokens.get(name, []) for name in names}

    signature = dict.fromkeys(names, tf.TensorSpec([None], tf.int32))
    converted = converter(pack=False)(tf.data.Dataset.from_generator(token_rows, output_signature=signature), lengths)
    return converted.batch(dataset.batch_size // num_shards, drop_remainder=True).prefetch(2)
