"""From rows to a task's tokens, and from those to a model's features. It uses the built-in trainer's own Python."""

import functools
import logging
from collections.abc import Iterable, Mapping
from typing import Any, ClassVar

import numpy as np
import seqio
import tensorflow as tf

from symtime_jax.core.errors import InputError, require
from symtime_jax.core.examples import for_scoring, for_training, unit_shares
from symtime_jax.core.units import UNITS
from symtime_jax.datasets.fields import RECORD_FIELDS, parse_example, record_of
from symtime_jax.training.questions.batches import ExampleTokenizer, token_features
from symtime_jax.weights.hub import find_file
from symtime_jax.weights.saved_model import VOCABULARY
from symtime_tasks.builders import open_records
from symtime_tasks.settings import TaskSettings, TaskVocabulary
from symtime_tasks.sources import IS_TRAINING, ROW

logger = logging.getLogger(__name__)


Tensors = dict[str, tf.Tensor]
_KEEP = "keep"

_TOKENS = seqio.FeatureConverter.FeatureSpec(dtype=tf.int32)
# For each model feature, the task feature that it is made from.
_MADE_FROM = {
    "encoder_input_tokens": "inputs",
    "duration_input_tokens": "duration_inputs",
    "decoder_input_tokens": "targets",
    "decoder_target_tokens": "targets",
}


def balance_units(dataset: tf.data.Dataset, kind: str) -> tf.data.Dataset:
    """Evens out the units among training records of this `kind`, as far as `TaskSettings.unit_balance` says.

    It drops records of the commoner units at random, and drops different ones in each epoch.
    """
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
    settings = TaskSettings()
    lengths = sequence_length or {}
    tokenizer = ExampleTokenizer(settings.spec, find_file(settings.spec.base_model, VOCABULARY), lengths)
    features = token_features(settings.spec)
    field_names = [name for name in dataset.element_spec if name not in (IS_TRAINING, ROW)]
    pieces = TaskVocabulary().tokenizer
    text_features = (*RECORD_FIELDS, "inputs_pretokenized")
    warn_once = functools.cache(logger.warning)

    def encode(values: np.ndarray, is_training: bool, draw: float) -> tuple[np.ndarray, ...]:
        example = parse_example({name: value.decode() for name, value in zip(field_names, values, strict=True)})
        example = for_training(example, draw, settings.swap_rate) if is_training else for_scoring(example)
        try:
            tokens, truncated = tokenizer(example)
        except InputError as error:
            if not (is_training or example.document):  # A benchmark's score must be of all its examples.
                remedy = f"Or give more than {dict(lengths)}: INPUT_LENGTH and DURATION_LENGTH set those under t5x."
                raise InputError(f"{error} {remedy}" if lengths else str(error)) from None
            warn_once("Examples whose question alone overflows its feature's length are left out.")
            tokens, truncated = {}, False
        if truncated:
            warn_once("Long stories are shortened around their events, to fit their feature's length.")
        # The prompt is decoded from its tokens, so that it shows the story as it was shortened.
        texts = {**record_of(example), "inputs_pretokenized": pieces.decode(list(tokens.get("inputs", [])))}
        fields = np.array([texts[name].encode() for name in text_features], object)
        return fields, *(np.array(tokens.get(name, []), np.int32) for name in features)

    @seqio.map_over_dataset(num_seeds=1)
    def add_tokens(row: Tensors, seed: tf.Tensor) -> Tensors:
        given = tf.stack([row[name] for name in field_names])
        draw = tf.random.stateless_uniform([], seed)
        output_types = [tf.string] + [tf.int32] * len(features)
        values, *arrays = tf.numpy_function(encode, [given, row[IS_TRAINING], draw], output_types, stateful=False)
        tokens = {name: tf.ensure_shape(array, [None]) for name, array in zip(features, arrays, strict=True)}
        fields = dict(zip(text_features, tf.unstack(tf.ensure_shape(values, [len(text_features)])), strict=True))
        original = {ROW: row[ROW]} if ROW in row else {}
        return {**fields, **original, **tokens, _KEEP: tf.size(tokens["targets"]) > 0}

    return _kept(add_tokens(dataset))


def _kept(dataset: tf.data.Dataset) -> tf.data.Dataset:
    def unmarked(row: Tensors) -> dict[str, Any]:
        return {name: value for name, value in row.items() if name != _KEEP}

    return dataset.filter(lambda row: row[_KEEP]).map(unmarked)


def with_empty_questions(dataset: tf.data.Dataset, features: Iterable[str]) -> tf.data.Dataset:
    """Adds each further question among `features` that the rows lack. It is empty, which stands for none."""
    empty = dict.fromkeys(set(features) - {"inputs", "targets"}, tf.zeros([0], tf.int32))
    return dataset.map(lambda row: {**empty, **row})


class SymTimeFeatureConverter(seqio.FeatureConverter):
    """Puts each example in a row of its own, with its order question and its duration question.

    A question that an example lacks is all padding.
    """

    _made_from: ClassVar[dict[str, str]] = _MADE_FROM
    TASK_FEATURES = dict.fromkeys(_MADE_FROM.values(), _TOKENS)
    MODEL_FEATURES = dict.fromkeys(_MADE_FROM, _TOKENS)

    def __init__(self, pack: bool = False, **options: Any) -> None:
        require(not pack, "SymTime joins two questions of one example, so its rows cannot be packed. Set pack=False.")
        super().__init__(pack=False, **options)

    def __call__(self, ds: tf.data.Dataset, task_feature_lengths: Mapping[str, int]) -> tf.data.Dataset:
        """Converts a task's rows. A plain task with only `inputs` and `targets` gets empty further questions."""
        return super().__call__(with_empty_questions(ds, self.TASK_FEATURES), task_feature_lengths)

    def _convert_features(self, ds: tf.data.Dataset, task_feature_lengths: Mapping[str, int]) -> tf.data.Dataset:
        def convert(row: Mapping[str, tf.Tensor]) -> dict[str, tf.Tensor]:
            features = {name: row[source] for name, source in self._made_from.items()}
            return features | {"decoder_input_tokens": seqio.utils.make_autoregressive_inputs(row["targets"])}

        return self._pack_or_pad(ds, _at_least_one(task_feature_lengths)).map(convert)

    def get_model_feature_lengths(self, task_feature_lengths: Mapping[str, int]) -> Mapping[str, int]:
        """Gives each model feature the length of the task feature that it is made from, and at least 1."""
        lengths = _at_least_one(task_feature_lengths)
        return {name: lengths[source] for name, source in self._made_from.items()}


class BlendedFeatureConverter(SymTimeFeatureConverter):
    """The converter for the blended rule, under which an end hypothesis has a direct question too."""

    _made_from = _MADE_FROM | {"direct_input_tokens": "direct_inputs"}
    TASK_FEATURES = dict.fromkeys(_made_from.values(), _TOKENS)
    MODEL_FEATURES = dict.fromkeys(_made_from, _TOKENS)


def _at_least_one(lengths: Mapping[str, int]) -> dict[str, int]:
    """Raises each length to at least 1. An evaluation measures 0 for a kind of question that it never asks."""
    return {name: max(length, 1) for name, length in lengths.items()}
