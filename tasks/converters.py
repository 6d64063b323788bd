"""From a task's features to a model's."""

from collections.abc import Mapping
from typing import Any, ClassVar

import seqio
import tensorflow as tf

from symtime_jax.core.errors import require
from symtime_jax.core.prompts import FIRST_SENTINEL_ID

_TOKENS = seqio.FeatureConverter.FeatureSpec(dtype=tf.int32)
_MADE_FROM = {
    "encoder_input_tokens": "inputs",
    "duration_input_tokens": "duration_inputs",
    "decoder_input_tokens": "targets",
    "decoder_target_tokens": "targets",
}


class QuestionFeatureConverter(seqio.EncDecFeatureConverter):
    """seqio's own features, for a model that computes only the answer tokens' logits."""

    def _convert_features(self, ds: tf.data.Dataset, task_feature_lengths: Mapping[str, int]) -> tf.data.Dataset:
        return super()._convert_features(ds.map(_refuse_paragraphs), task_feature_lengths)


class SymTimeFeatureConverter(seqio.FeatureConverter):
    """One example a row, with its order question and its duration question. One that it lacks is all padding."""

    _made_from: ClassVar[dict[str, str]] = _MADE_FROM
    TASK_FEATURES = dict.fromkeys(_MADE_FROM.values(), _TOKENS)
    MODEL_FEATURES = dict.fromkeys(_MADE_FROM, _TOKENS)

    def __init__(self, pack: bool = False, **options: Any) -> None:
        require(not pack, "SymTime joins two questions of one example, so its rows cannot be packed. Set pack=False.")
        super().__init__(pack=False, **options)

    def _convert_features(self, ds: tf.data.Dataset, task_feature_lengths: Mapping[str, int]) -> tf.data.Dataset:
        def convert(row: Mapping[str, tf.Tensor]) -> dict[str, tf.Tensor]:
            features = {name: row[source] for name, source in self._made_from.items()}
            return features | {"decoder_input_tokens": seqio.utils.make_autoregressive_inputs(row["targets"])}

        return self._pack_or_pad(ds.map(_refuse_paragraphs), _at_least_one(task_feature_lengths)).map(convert)

    def get_model_feature_lengths(self, task_feature_lengths: Mapping[str, int]) -> Mapping[str, int]:
        lengths = _at_least_one(task_feature_lengths)
        return {name: lengths[source] for name, source in self._made_from.items()}


class BlendedFeatureConverter(SymTimeFeatureConverter):
    """An end hypothesis has its direct question too."""

    _made_from = _MADE_FROM | {"direct_input_tokens": "direct_inputs"}
    TASK_FEATURES = dict.fromkeys(_made_from.values(), _TOKENS)
    MODEL_FEATURES = dict.fromkeys(_made_from, _TOKENS)


def _at_least_one(lengths: Mapping[str, int]) -> dict[str, int]:
    """An evaluation measures its lengths, and finds 0 for a kind of question that it never asks."""
    return {name: max(length, 1) for name, length in lengths.items()}


def _refuse_paragraphs(row: Mapping[str, tf.Tensor]) -> Mapping[str, tf.Tensor]:
    message = "Only PatternTimeModel learns from span corruption. Take the paragraphs out of this task."
    tf.debugging.Assert(tf.reduce_all(row["targets"] != FIRST_SENTINEL_ID), [message])
    return row
