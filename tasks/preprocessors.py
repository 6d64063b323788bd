"""From rows to tokens. The work is done by the built-in trainer's own Python, so that a prompt is defined once."""

import functools
import logging
from collections.abc import Mapping
from typing import Any

import numpy as np
import seqio
import tensorflow as tf

from symtime_jax.core.errors import InputError
from symtime_jax.core.examples import DurationExample, Example, OrderExample
from symtime_jax.core.sampling import for_scoring, for_training, unit_shares
from symtime_jax.core.units import UNITS
from symtime_jax.data.encoding import QuestionEncoder
from symtime_jax.data.fields import RECORD_FIELDS, parse_example, record_of
from symtime_jax.data.span_corruption import MAX_TARGET_TOKENS
from symtime_jax.weights.hub import find_file
from symtime_jax.weights.saved_model import VOCABULARY
from symtime_tasks.builders import open_records
from symtime_tasks.settings import TaskSettings
from symtime_tasks.sources import IS_TRAINING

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


def tokenize(dataset: tf.data.Dataset, sequence_length: Mapping[str, int] | None) -> tf.data.Dataset:
    """Adds `inputs` and `targets`. A long story is shortened around its events, so the question is never cut."""
    settings, lengths = TaskSettings(), sequence_length or {}
    encoder = QuestionEncoder(settings.spec, find_file(settings.base_model, VOCABULARY), lengths.get("inputs"))
    names = [name for name in dataset.element_spec if name != IS_TRAINING]
    max_targets = min(lengths.get("targets", MAX_TARGET_TOKENS), MAX_TARGET_TOKENS)
    warn_once = functools.cache(logger.warning)

    def encode(values: np.ndarray, is_training: bool, draw: float) -> tuple[np.ndarray, ...]:
        example = parse_example({name: value.decode() for name, value in zip(names, values, strict=True)})
        example = for_training(example, draw, settings.swap_rate) if is_training else for_scoring(example)
        try:
            inputs, targets = inputs_and_targets(example, encoder, max_targets)
        except InputError:
            if not (is_training or example.document):
                raise  # A benchmark's score must be of all its examples.
            warn_once("Examples whose question alone overflows %d input tokens are left out.", encoder.window)
            inputs, targets = [], []
        record = record_of(example)
        return (
            np.array(inputs, np.int32),
            np.array(targets, np.int32),
            np.array([record[name].encode() for name in RECORD_FIELDS], object),
        )

    @seqio.map_over_dataset(num_seeds=1)
    def add_tokens(row: Tensors, seed: tf.Tensor) -> Tensors:
        arguments = [tf.stack([row[name] for name in names]), row[IS_TRAINING], tf.random.stateless_uniform([], seed)]
        inputs, targets, values = tf.numpy_function(encode, arguments, [tf.int32, tf.int32, tf.string], stateful=False)
        tokens = {"inputs": tf.ensure_shape(inputs, [None]), "targets": tf.ensure_shape(targets, [None])}
        fields = dict(zip(RECORD_FIELDS, tf.unstack(tf.ensure_shape(values, [len(RECORD_FIELDS)])), strict=True))
        return {**fields, **tokens, _KEEP: tf.size(inputs) > 0}

    return _kept(add_tokens(dataset))


def inputs_and_targets(example: Example, encoder: QuestionEncoder, max_targets: int) -> tuple[list[int], list[int]]:
    order, duration = encoder.questions_of(example)
    question = order or duration
    if isinstance(example, OrderExample):
        targets = encoder.prompt.order_target(example.before, example.distance)
    elif isinstance(example, DurationExample):
        targets = encoder.prompt.duration_target(example.unit)
    else:
        return encoder.corrupt(example, max_targets)
    assert question is not None
    return list(encoder.encode(question).tokens), targets


def _kept(dataset: tf.data.Dataset) -> tf.data.Dataset:
    def unmarked(row: Tensors) -> dict[str, Any]:
        return {name: value for name, value in row.items() if name != _KEEP}

    return dataset.filter(lambda row: row[_KEEP]).map(unmarked)
