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
    recipe: TrainConfig
    vocabulary: Path
    mixture: Mixture[Example]

    def batches(self, first_step: int = 0) -> Iterator[list[Example]]:
        recipe = self.recipe
        stream = self.mixture.batches(recipe.batch_size, recipe.swap_rate, recipe.seed, first_step)
        return itertools.islice(stream, max(recipe.steps - first_step, 0))


def setting(recipe: TrainConfig) -> Any:
    """The field that the gin scope names, as in `@learning_rate/recipes.setting()`."""
    return getattr(recipe, gin.current_scope()[-1])


def load(recipe: TrainConfig, batch_size: int, data_dir: str | None = None) -> RecipeData:
    return _load(dataclasses.replace(recipe, sources=tuple(recipe.sources), batch_size=batch_size), data_dir)


# gin calls a function again for each use of its macro.
@functools.cache
def _load(recipe: TrainConfig, data_dir: str | None) -> RecipeData:
    vocabulary = find_file(recipe.model.base_model, VOCABULARY)
    sources = open_sources(recipe.sources, data_dir, skip_invalid=False)
    return RecipeData(recipe, vocabulary, load_mixture(sources, QuestionEncoder(recipe.model, vocabulary), recipe.seed))


def task(data: RecipeData) -> str:
    """A task whose `validation` split is the recipe's dev set."""
    return _task(data)


@functools.cache
def _task(data: RecipeData) -> str:
    splits = {"train": list(itertools.chain(*data.mixture.train)), "validation": data.mixture.dev}
    return str(register_examples(unused_name("recipe"), {name: rows for name, rows in splits.items() if rows}).name)


def feature_lengths(data: RecipeData) -> dict[str, int]:
    return dict(_feature_lengths(data))


@functools.cache
def _feature_lengths(data: RecipeData) -> dict[str, int]:
    tokenize = ExampleTokenizer(data.recipe.model, data.vocabulary, {})
    examples = set(itertools.chain(data.mixture.dev, itertools.chain.from_iterable(data.batches())))
    return lengths_that_hold((tokenize(example)[0] for example in examples), data.recipe.model)


def rows(batch_size: int, partitioner: partitioning.BasePartitioner, microbatches: int = 1) -> int:
    """The fewest rows that hold a batch and divide over the mesh."""
    return round_up(batch_size, partitioner.data_mesh_size * microbatches)


def batches(
    dataset: utils.DatasetConfig,
    shard_id: int,
    num_shards: int,
    converter: Callable[..., seqio.FeatureConverter],
    data: RecipeData,
    model_dir: str,
) -> tf.data.Dataset:
    """A `get_dataset_fn`: this host's share of each batch, from the step that the run has reached."""
    lengths, first_step = dataset.task_feature_lengths, steps_done(model_dir)
    tokenize, names = ExampleTokenizer(data.recipe.model, data.vocabulary, lengths), token_features(data.recipe.model)

    def token_rows() -> Iterator[Mapping[str, list[int]]]:
        for examples in data.batches(first_step):
            for place in range(shard_id, dataset.batch_size, num_shards):
                tokens = tokenize(examples[place])[0] if place < len(examples) else {}
                yield {name: tokens.get(name, []) for name in names}

    signature = dict.fromkeys(names, tf.TensorSpec([None], tf.int32))
    converted = converter(pack=False)(tf.data.Dataset.from_generator(token_rows, output_signature=signature), lengths)
    return converted.batch(dataset.batch_size // num_shards, drop_remainder=True).prefetch(2)
