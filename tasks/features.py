"""From rows to a task's tokens, and from those to a model's features. It uses the built-in trainer's own Python."""

import functools
import logging
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, ClassVar, NamedTuple

import numpy as np
import seqio
import tensorflow as tf

from symtime_jax.core.errors import InputError, require
from symtime_jax.core.examples import Example, ParagraphExample, for_scoring, for_training, unit_shares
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
_ROWS_AT_ONCE = 256  # Row by row, the calls from TensorFlow would cost more than the work.
_CACHED_EXAMPLES = 150_000
_TEXTS = "texts"
_TEXT_FEATURES = (*RECORD_FIELDS, "inputs_pretokenized")

_TOKENS = seqio.FeatureConverter.FeatureSpec(dtype=tf.int32)
# For each model feature, the task feature that it is made from.
_MADE_FROM = {
    "encoder_input_tokens": "inputs",
    "duration_input_tokens": "duration_inputs",
    "decoder_input_tokens": "targets",
    "decoder_target_tokens": "targets",
}


class _EncodedRow(NamedTuple):
    texts: list[bytes]
    tokens: dict[str, np.ndarray]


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
    def thin_out(rows: Tensors, seed: tf.Tensor) -> Tensors:
        rates = tf.gather(keep_rates, tf.argmax(tf.equal(rows["unit"][:, None], UNITS), axis=1))
        is_kept = ~rows[IS_TRAINING] | (tf.random.stateless_uniform(tf.shape(rates), seed) < rates)
        return {name: tf.boolean_mask(values, is_kept) for name, values in rows.items()}

    return thin_out(dataset.batch(_ROWS_AT_ONCE)).unbatch()


def tokenize(dataset: tf.data.Dataset, sequence_length: Mapping[str, int] | None = None) -> tf.data.Dataset:
    """Adds the token features. A long story is shortened around its events, so the question is never cut."""
    field_names = [name for name in dataset.element_spec if name not in (IS_TRAINING, ROW)]
    encoder = _row_encoder(TaskSettings(), tuple(field_names), tuple((sequence_length or {}).items()))
    features = encoder.features

    @seqio.map_over_dataset(num_seeds=1)
    def add_tokens(rows: Tensors, seed: tf.Tensor) -> Tensors:
        given = tf.stack([rows[name] for name in field_names], axis=1)
        draws = tf.random.stateless_uniform(tf.shape(rows[IS_TRAINING]), seed)
        types = [tf.int64, tf.string] + [tf.int32] * len(features)
        kept, texts, *tokens = tf.numpy_function(encoder, [given, rows[IS_TRAINING], draws], types, stateful=False)
        added = {name: tf.ensure_shape(array, [None, None]) for name, array in zip(features, tokens, strict=True)}
        added[_TEXTS] = tf.ensure_shape(texts, [None, len(_TEXT_FEATURES)])
        if ROW in rows:
            added[ROW] = tf.gather(rows[ROW], tf.ensure_shape(kept, [None]))
        return added

    def as_features(row: Tensors) -> Tensors:
        texts = dict(zip(_TEXT_FEATURES, tf.unstack(row[_TEXTS]), strict=True))
        unpadded = {name: row[name][1 : 1 + row[name][0]] for name in features}
        return texts | ({ROW: row[ROW]} if ROW in row else {}) | unpadded

    return add_tokens(dataset.batch(_ROWS_AT_ONCE)).unbatch().map(as_features)


class _RowEncoder:
    """The Python side of `tokenize`, for rows with the fields `field_names` and features of at most `lengths`."""

    def __init__(self, settings: TaskSettings, field_names: Sequence[str], lengths: Mapping[str, int]) -> None:
        self.features = token_features(settings.spec)
        self._field_names, self._lengths, self._swap_rate = field_names, dict(lengths), settings.swap_rate
        self._tokenizer = ExampleTokenizer(settings.spec, find_file(settings.spec.base_model, VOCABULARY), lengths)
        self._pieces = TaskVocabulary().tokenizer
        self._warn_once = functools.cache(logger.warning)
        self._parsed = functools.lru_cache(_CACHED_EXAMPLES)(self._parse)
        self._encoded = functools.lru_cache(_CACHED_EXAMPLES)(self._encode)

    def __call__(self, rows: np.ndarray, is_training: np.ndarray, draws: np.ndarray) -> list[np.ndarray]:
        """Returns the numbers of the rows that are kept, their texts, and an array of tokens for each feature.

        A row of tokens opens with their number, and is padded after them.
        """
        kept = {}
        for number, (values, trains, draw) in enumerate(zip(rows.tolist(), is_training, draws.tolist(), strict=True)):
            example = self._parsed(tuple(values))
            example = for_training(example, draw, self._swap_rate) if trains else for_scoring(example)
            # A paragraph has a new seed in each pass, so it would only fill the cache.
            encode = self._encode if isinstance(example, ParagraphExample) else self._encoded
            # A benchmark's score must be of all its examples.
            if encoded := encode(example, example.document, may_leave_out=bool(trains or example.document)):
                kept[number] = encoded
        texts = np.array([each.texts for each in kept.values()], object).reshape(len(kept), len(_TEXT_FEATURES))
        tokens = [_counted_rows([each.tokens[name] for each in kept.values()]) for name in self.features]
        return [np.array(list(kept), np.int64), texts, *tokens]

    def _parse(self, values: tuple[bytes, ...]) -> Example:
        return parse_example({name: value.decode() for name, value in zip(self._field_names, values, strict=True)})

    def _encode(self, example: Example, document: str, may_leave_out: bool) -> _EncodedRow | None:
        """Encodes one example. Its `document` is given for the cache's sake, since examples are equal without it."""
        try:
            tokens, truncated = self._tokenizer(example)
        except InputError as error:
            if may_leave_out:
                self._warn_once("Examples whose question alone overflows its feature's length are left out.")
                return None
            remedy = f"Or give more than {self._lengths}: INPUT_LENGTH and DURATION_LENGTH set those under t5x."
            raise InputError(f"{error} {remedy}" if self._lengths else str(error)) from None
        if truncated:
            self._warn_once("Long stories are shortened around their events, to fit their feature's length.")
        # The prompt is decoded from its tokens, so that it shows the story as it was shortened.
        texts = {**record_of(example), "inputs_pretokenized": self._pieces.decode(list(tokens.get("inputs", [])))}
        return _EncodedRow(
            [texts[name].encode() for name in _TEXT_FEATURES],
            {name: np.array(tokens.get(name, []), np.int32) for name in self.features},
        )


@functools.lru_cache(maxsize=4)  # So that its tokens are still there when a task is opened again.
def _row_encoder(settings: TaskSettings, fields: tuple[str, ...], lengths: tuple[tuple[str, int], ...]) -> _RowEncoder:
    return _RowEncoder(settings, fields, dict(lengths))


def _counted_rows(sequences: Sequence[np.ndarray]) -> np.ndarray:
    rows = np.zeros((len(sequences), 1 + max(map(len, sequences), default=0)), np.int32)
    for row, tokens in zip(rows, sequences, strict=True):
        row[0] = len(tokens)
        row[1 : 1 + len(tokens)] = tokens
    return rows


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
