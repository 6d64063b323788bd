"""A vector for every mention at every layer: from an encoder, in packed batches, or from static vectors."""

from __future__ import annotations

import collections
import dataclasses
import functools
import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

import jax
import joblib
import numpy as np

from symtime_jax.core.errors import InputError, ModelError
from symtime_jax.core.examples import TRANSFORMER
from symtime_jax.core.spec import ModelSpec
from symtime_jax.datasets.event_pairs import Mention, Words
from symtime_jax.datasets.word_vectors import read_word_vectors
from symtime_jax.io.paths import as_path
from symtime_jax.nn.classifiers import Roberta
from symtime_jax.nn.config import Architecture, RobertaArchitecture, RobertaConfig, T5Config
from symtime_jax.nn.devices import LocalDevices
from symtime_jax.nn.layers import with_kernels_in
from symtime_jax.nn.params import FlatParams, nest
from symtime_jax.nn.t5 import T5, encoder_layers
from symtime_jax.tokens.word_pieces import PackedTexts, RobertaPieces, T5Pieces, WordPieces, pack_texts
from symtime_jax.weights.checkpoints import checksum
from symtime_jax.weights.hub import find_file, read_any_config
from symtime_jax.weights.pretrained import MODEL_TYPES, TOKENIZER, load_roberta, load_t5
from symtime_jax.weights.saved_model import VOCABULARY, EncoderRun, SavedModel

if TYPE_CHECKING:
    from jaxtyping import Array, Float, Int


# Tokens in a device's batch. Every layer's output comes back to the host, so an accelerator's is modest too.
_CPU_BATCH_TOKENS, _ACCELERATOR_BATCH_TOKENS = 1024, 8192

T = TypeVar("T")

CACHE_BYTES = 10 * 10**9
_CACHE_VERSION = 1  # Raise it when the same key would give another array.


@dataclasses.dataclass(frozen=True)
class Subject:
    """An encoder to probe, with its weights in memory and its tokenizer (`pieces`)."""

    architecture: Architecture | RobertaArchitecture
    params: FlatParams
    pieces: WordPieces

    @property
    def window(self) -> int:
        """The most tokens that the encoder reads at once, including its special tokens."""
        return self.architecture.window if isinstance(self.architecture, RobertaArchitecture) else ModelSpec.window


def layer_outputs(
    architecture: Architecture | RobertaArchitecture,
    dtype: str,
    params: dict[str, Any],
    tokens: Int[Array, "B T"],
    segments: Int[Array, "B T"],
) -> Float[Array, "L B T D"]:
    """Returns every layer's output from a T5's or a RoBERTa's encoder, for rows of packed texts.

    Args:
        architecture: The encoder's shape, which also tells which kind it is.
        dtype: The type of the matrix products.
        params: The encoder's weights, nested.
        tokens: The rows of tokens.
        segments: For each token, the number of its text within the row, from 1. Padding has 0.
    """
    if isinstance(architecture, Architecture):
        return encoder_layers(T5(T5Config(architecture, dtype=dtype)), params, tokens, segments)
    return Roberta(RobertaConfig(architecture, dtype=dtype)).bind({"params": params})(tokens, segments)[1]


def find_subject(model: str) -> Callable[[], Subject]:
    """Returns a function that loads the model. Its name is checked now, so that a slip fails before hours of work.

    `model` is a RoBERTa, XLM-R or T5 in the layout of transformers, an encoder's run, or a SymTime model.
    """
    folder = as_path(model)
    if folder.is_dir():
        model = str(folder)
    if EncoderRun.is_at(folder):
        run = EncoderRun.open(folder)
        if run.network != TRANSFORMER:
            raise ModelError(f"{folder} is a {run.network} run, which has no layers to probe. Give a transformer's.")
        return functools.partial(_fine_tuned, run)
    if SavedModel.is_at(model):
        return functools.partial(_symtime, SavedModel.open(model))
    kind = read_any_config(model)["model_type"]
    if kind == "t5":
        return lambda: _t5(*load_t5(model), find_file(model, VOCABULARY))
    if kind in MODEL_TYPES:
        return lambda: Subject(*load_roberta(model), RobertaPieces(find_file(model, TOKENIZER)))
    raise ModelError(f"{model} is a {kind!r} model. Probe one of type: {', '.join(MODEL_TYPES)}, t5.")


def _fine_tuned(run: EncoderRun) -> Subject:
    return Subject(run.architecture, run.merged_encoder(), RobertaPieces(run.vocabulary()))


def _symtime(saved: SavedModel) -> Subject:
    """Returns the encoder of a SymTime model's first T5, which is the one that orders events."""
    _, params = next(saved.merged_t5s(saved.trained_params()))
    return _t5(saved.manifest.architecture, params, saved.vocabulary())


def _t5(architecture: Architecture, params: FlatParams, vocabulary: Path) -> Subject:
    encoder = {path: value for path, value in params.items() if not path.startswith("decoder/")}
    return Subject(architecture, encoder, T5Pieces(vocabulary))


_layer_outputs = jax.jit(layer_outputs, static_argnums=(0, 1))


class Share(NamedTuple):
    """The tokens of one text that belong to a mention, and the weight of each in that mention's mean."""

    mention: int
    start: int
    stop: int
    weight: float


class Tokenised(NamedTuple):
    """The mentions' sentences as the encoder reads them.

    Attributes:
        texts: The tokens of each text. A sentence is one text, or several if it is longer than the window.
        shares: For each text, which of its tokens belong to which mentions.
        overlong: The sentences that are longer than the window, each with its number of tokens.
        unknown_share: The share of all tokens that the vocabulary does not know.
    """

    texts: list[list[int]]
    shares: list[list[Share]]
    overlong: dict[Words, int]
    unknown_share: float


def tokenise(subject: Subject, mentions: Sequence[Mention]) -> Tokenised:
    """Tokenises each distinct sentence of the mentions for the subject, and finds each mention's tokens."""
    vocabulary = subject.pieces
    lead = len(vocabulary.opening)
    special = lead + len(vocabulary.closing)
    room = subject.window - special
    by_sentence = collections.defaultdict(list)
    for number, mention in enumerate(mentions):
        by_sentence[mention.sentence].append(number)

    texts, shares, overlong = [], [], {}
    for sentence, numbers in by_sentence.items():
        by_word = vocabulary.of_words(sentence)
        pieces = list(itertools.chain(*by_word))
        word_starts = [0, *itertools.accumulate(map(len, by_word))]
        if len(pieces) > room:
            overlong[sentence] = len(pieces) + special
        spans = {
            number: (word_starts[mentions[number].start], word_starts[mentions[number].stop]) for number in numbers
        }
        # A long sentence is cut into even parts, so that no part is left with little context.
        part_count = math.ceil(len(pieces) / room)
        size = math.ceil(len(pieces) / part_count)
        for first in range(0, len(pieces), size):
            texts.append(vocabulary.opening + pieces[first : first + size] + vocabulary.closing)
            shares.append(_shares_in_part(spans, first, size, lead))
    unknown = sum(text.count(vocabulary.unknown) for text in texts)
    return Tokenised(texts, shares, overlong, unknown / sum(len(text) - special for text in texts))


def _shares_in_part(spans: dict[int, tuple[int, int]], first: int, size: int, lead: int) -> list[Share]:
    """Returns the mentions' tokens within one part of a sentence.

    Args:
        spans: Where each mention starts and stops among the sentence's tokens, by the mention's number.
        first: Where the part starts among the sentence's tokens.
        size: The most tokens in a part.
        lead: How many special tokens come before the part in its text.
    """
    shares = []
    for mention, (start, stop) in spans.items():
        if start < first + size and stop > first:
            start_in_text = lead + max(start - first, 0)
            stop_in_text = lead + min(stop - first, size)
            shares.append(Share(mention, start_in_text, stop_in_text, 1 / (stop - start)))
    return shares


def encode(
    subject: Subject, tokenised: Tokenised, dtype: str, on_progress: Callable[[int, int], None] = lambda *_: None
) -> Float[np.ndarray, "L mentions D"]:
    """Runs the encoder, and returns the mean of each mention's token vectors at every layer.

    `on_progress` is called after each batch with the number of texts that are done, and the number of all texts.
    """
    devices = LocalDevices()
    params = devices.replicate(nest(with_kernels_in(dtype, subject.params)))
    sums: dict[int, np.ndarray] = collections.defaultdict(lambda: np.zeros((), np.float32))

    def launch(batch: PackedTexts) -> Array:
        return _layer_outputs(subject.architecture, dtype, params, *devices.split((batch.tokens, batch.segments)))

    done = 0
    launched = ((launch(batch), batch.starts, texts) for batch, texts in _batches(tokenised.texts, devices.count))
    for outputs, starts, texts in _one_ahead(launched):
        states = np.asarray(outputs, np.float32)
        states = states.reshape(len(states), -1, states.shape[-1])
        for offset, text in zip(starts, texts, strict=True):
            for mention, start, stop, weight in tokenised.shares[text]:
                sums[mention] = sums[mention] + states[:, offset + start : offset + stop].sum(axis=1) * weight
        done += len(texts)
        on_progress(done, len(tokenised.texts))
    return np.stack([sums[mention] for mention in range(len(sums))], axis=1)


def _one_ahead(items: Iterator[T]) -> Iterator[T]:
    """Yields each item only after taking the next, so the devices work on a batch while the host reads the last."""
    current = next(items)
    for following in items:
        yield current
        current = following
    yield current


def _batches(texts: Sequence[Sequence[int]], devices: int) -> Iterator[tuple[PackedTexts, np.ndarray]]:
    """Packs the texts into batches of one shape, and yields each batch with the numbers of the texts in it."""
    budget = _CPU_BATCH_TOKENS if jax.default_backend() == "cpu" else _ACCELERATOR_BATCH_TOKENS
    tokens, segments, starts = pack_texts(texts, row_count=lambda rows: rows)
    width = tokens.shape[1]
    size = max(1, budget // width) * devices
    tokens, segments = (np.pad(rows, [(0, -len(rows) % size), (0, 0)]) for rows in (tokens, segments))
    for first in range(0, len(tokens), size):
        rows = slice(first, first + size)
        inside = np.flatnonzero(starts // (width * size) == first // size)
        yield PackedTexts(tokens[rows], segments[rows], starts[inside] - first * width), inside


def encoder_features(
    subject: Subject, tokenised: Tokenised, dtype: str, cache: Path | None, on_progress: Callable[[int, int], None]
) -> Float[np.ndarray, "L mentions D"]:
    """Returns the result of `encode`, from the folder `cache` if it is there. With None, nothing is cached.

    The cache's key holds the weights' checksum and the tokens, so a model that has trained further is encoded anew.
    """
    key = subject.architecture, checksum(subject.params), dtype, tokenised.texts, tokenised.shares
    return cached(cache, key, lambda: encode(subject, tokenised, dtype, on_progress))


def static_features(path: Path, mentions: Sequence[Mention]) -> tuple[Float[np.ndarray, "1 mentions D"], float]:
    """Returns each mention's mean word vector from the file at `path`, and the share of words that the file lacks.

    A word is looked up as written, and then in lower case. A mention with no known word gets zeros.
    """
    sentences = {mention.sentence for mention in mentions}
    words = [word for sentence in sentences for word in sentence]
    stored = read_word_vectors(path, {*words, *map(str.lower, words)})
    known = {}
    for word in words:
        vector = stored.get(word, stored.get(word.lower()))
        if vector is not None:
            known[word] = vector
    if not known:
        raise InputError(f"{path} has none of the corpus's words. Give vectors of its language, without tags on them.")

    width = len(next(iter(known.values())))
    vectors = np.zeros((1, len(mentions), width), np.float32)
    for number, (sentence, start, stop) in enumerate(mentions):
        found = [known[word] for word in sentence[start:stop] if word in known]
        if found:
            vectors[0, number] = np.mean(found, axis=0)
    return vectors, sum(word not in known for word in words) / len(words)


def cached(folder: Path | None, key: Sequence[object], compute: Callable[[], np.ndarray]) -> np.ndarray:
    """Returns the array that `folder` holds under `key`, or else calls `compute` and stores its result there.

    `key` must hold everything that the array depends on. If `folder` is None, nothing is stored. Arrays are compressed
    because damage to a compressed file is noticed, and the array is then computed again.
    """
    memory = joblib.Memory(folder, compress=1, verbose=0)
    return memory.cache(_computed, ignore=["compute"])([_CACHE_VERSION, *key], compute)


def trim_cached(folder: Path | None) -> None:
    """Removes the arrays that were used longest ago, once all of them take more than `CACHE_BYTES`."""
    joblib.Memory(folder, verbose=0).reduce_size(CACHE_BYTES)


def _computed(key: Sequence[object], compute: Callable[[], np.ndarray]) -> np.ndarray:
    return compute()
