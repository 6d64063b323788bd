"""From rows to tokens. The work is done by the built-in trainer's own Python, so that a prompt is defined once."""

import functools
import logging
from collections.abc import Mapping
from typing import Any

import numpy as np
import seqio
import tensorflow as tf

from symtime_jax.core.errors import InputError
from symtime_jax.core.sampling import for_scoring, for_training, unit_shares
from symtime_jax.core.units import UNITS
from symtime_jax.data.features import ExampleTokenizer, token_features
from symtime_jax.data.fields import RECORD_FIELDS, parse_example, record_of
from symtime_jax.weights.hub import find_file
from symtime_jax.weights.saved_model import VOCABULARY
from symtime_tasks.builders import open_records
from symtime_tasks.settings import TaskSettings
from symtime_tasks.sources import IS_TRAINING, ROW

logger = logging.getLogger(__name__)

Tensors = dict[str, tf.Tensor]
_KEEP = "keep"


def balance_units(dataset: tf.data.Dataset, kind: str) -> tf.data.Dataset:
    """Passes over training records of the commoner units at random, and other ones in each epoch."""
    counts = np.array(open_records().unit_counts[kind])
    if not counts.any():
        return dataset
    boost = unit_shares(counts.tolist(), TaskSettings().unit_balance) / np.maximum(counts, 1)
    keep_rates = tf.constant(boost / boost.max(), tf.float32)

    @seqio.map_over_dataset(num_seeds=1)
    def mark(row: Tensors, seed: tf.Tensor) -> Tensors:
        rate = keep_rates[tf.argmax(tf.equal(row["unit"], UNITS))]
        return {**row, _KEEP: ~row[IS_TRAINING] | (tf.random.stateless_uniform([], seed) < rate)}

    return _kept(mark(dataset))


def tokenize(dataset: tf.data.Dataset, sequence_length: Mapping[str, int] | None = None) -> tf.data.Dataset:
    """Adds the token features. A long story is shortened around its events, so the question is never cut."""
    settings, lengths = TaskSettings(), sequence_length or {}
    tokenizer = ExampleTokenizer(settings.spec, find_file(settings.spec.base_model, VOCABULARY), lengths)
    features, names = token_features(settings.spec), [n for n in dataset.element_spec if n not in (IS_TRAINING, ROW)]
    warn_once = functools.cache(logger.warning)

    def encode(values: np.ndarray, is_training: bool, draw: float) -> tuple[np.ndarray, ...]:
        example = parse_example({name: value.decode() for name, value in zip(names, values, strict=True)})
        example = for_training(example, draw, settings.swap_rate) if is_training else for_scoring(example)
        try:
            tokens, truncated = tokenizer(example)
        except InputError:
            if not (is_training or example.document):
                raise  # A benchmark's score must be of all its examples.
            warn_once("Examples whose question alone overflows its feature's length are left out.")
            tokens, truncated = {}, False
        if truncated:
            warn_once("Long stories are shortened around their events, to fit their feature's length.")
        record = record_of(example)
        fields = np.array([record[name].encode() for name in RECORD_FIELDS], object)
        return fields, *(np.array(tokens.get(name, []), np.int32) for name in features)

    @seqio.map_over_dataset(num_seeds=1)
    def add_tokens(row: Tensors, seed: tf.Tensor) -> Tensors:
        arguments = [tf.stack([row[name] for name in names]), row[IS_TRAINING], tf.random.stateless_uniform([], seed)]
        values, *arrays = tf.numpy_function(encode, arguments, [tf.string, *[tf.int32] * len(features)], stateful=False)
        tokens = {name: tf.ensure_shape(array, [None]) for name, array in zip(features, arrays, strict=True)}
        fields = dict(zip(RECORD_FIELDS, tf.unstack(tf.ensure_shape(values, [len(RECORD_FIELDS)])), strict=True))
        original = {ROW: row[ROW]} if ROW in row else {}
        return {**fields, **original, **tokens, _KEEP: tf.size(tokens["targets"]) > 0}

    return _kept(add_tokens(dataset))


def _kept(dataset: tf.data.Dataset) -> tf.data.Dataset:
    def unmarked(row: Tensors) -> dict[str, Any]:
        return {name: value for name, value in row.items() if name != _KEEP}

    return dataset.filter(lambda row: row[_KEEP]).map(unmarked)
