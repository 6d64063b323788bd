"""Running the read-once model: one pass over a text, and then any number of its words and pairs."""

import collections
import itertools
import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple, Protocol

import jax
import numpy as np

from symtime_jax.core.examples import Event
from symtime_jax.core.hypotheses import Comparison, Distributions, Probabilities
from symtime_jax.core.spec import ModelSpec
from symtime_jax.inference.scorer import check_finite, softmax
from symtime_jax.nn.config import Architecture, T5Config
from symtime_jax.nn.devices import can_use_cudnn
from symtime_jax.nn.network import HEAD, ORDER_MODEL, TokenRows
from symtime_jax.nn.params import FlatParams, nest, with_kernels_in
from symtime_jax.nn.reader import ReaderNetwork, Words
from symtime_jax.tokens.windows import DocumentEncoder, Tokenized

WIDTH_STEP, _FEW_PAIRS, _MANY_PAIRS = 128, 64, 2048  # Each shape is compiled.
_TEXTS_AHEAD = 64  # Their windows are read side by side, so that short texts leave no core idle.
_WINDOWS_IN_FLIGHT = 2  # A second takes up the cores that the first leaves idle between kernels.

Key = int | str  # A word's number in the text, or the phrase of an event that is named apart from it.
Progress = Callable[[int, int], object]  # Called with the windows that are read, and their number.


class Seen(NamedTuple):
    """One window's outputs, a row for each word or phrase that it holds."""

    rows: dict[Key, int]
    words: Words


class Compared(NamedTuple):
    """`pairs` has the places of two keys in each row, and the probabilities are means over the windows of both."""

    pairs: np.ndarray
    said: Probabilities[np.ndarray]


class ReadText:
    def __init__(
        self, text: Tokenized, windows: Sequence[Seen], compare: Callable[..., Probabilities[np.ndarray]]
    ) -> None:
        self.text, self._windows, self._compare = text, windows, compare

    def statuses(self) -> np.ndarray:
        """For each word, the probability of each of `STATUSES`."""
        return self._means(range(len(self.text.words)), lambda words: words.status)

    def durations(self, keys: Sequence[Key]) -> np.ndarray:
        return self._means(keys, lambda words: words.duration)

    def compare(self, keys: Sequence[Key]) -> Compared:
        """Every two keys that share a window, either way round. `relation` is about the first one's end."""
        places, parts = [], []
        for (_, words), held, rows in self._holding(keys):
            first, second = np.nonzero(~np.eye(len(held), dtype=bool))
            places.append(held[first] * len(keys) + held[second])
            parts.append(self._compare(words, rows[first], rows[second]))
        distinct, which, counts = np.unique(np.concatenate(places), return_inverse=True, return_counts=True)

        def mean(*columns: np.ndarray) -> np.ndarray:
            sums = np.zeros((len(distinct), columns[0].shape[-1]), np.float32)
            np.add.at(sums, which, np.concatenate(columns))
            return np.divide(sums, counts[:, None], out=sums)

        return Compared(np.stack(np.divmod(distinct, max(len(keys), 1)), axis=-1), Probabilities(*map(mean, *parts)))

    def _means(self, keys: Sequence[Key], logits_of: Callable[[Words], np.ndarray]) -> np.ndarray:
        sums = np.zeros((len(keys), logits_of(self._windows[0].words).shape[-1]))
        for (_, words), held, rows in self._holding(keys):
            sums[held] += softmax(logits_of(words)[rows])
        return np.asarray(sums / sums.sum(axis=-1, keepdims=True))

    def _holding(self, keys: Sequence[Key]) -> Iterator[tuple[Seen, np.ndarray, np.ndarray]]:
        """Each window, the places of the keys that it holds, and their rows in it."""
        places = collections.defaultdict(list)
        for place, key in enumerate(keys):
            places[key].append(place)
        for window in self._windows:
            found = [(place, row) for key, row in window.rows.items() for place in places.get(key, ())]
            held, rows = np.array(found, int).reshape(-1, 2).T
            yield window, held, rows


class WindowRunner(Protocol):
    config: T5Config

    def words(self, windows: Sequence[Sequence[int]]) -> Iterator[Words]:
        """For each window of tokens, in order, a row for each token."""


class EncoderRunner:
    """Runs the encoder and the words' heads in XLA."""

    def __init__(
        self, spec: ModelSpec, architecture: Architecture, t5: FlatParams, head: FlatParams, dtype: str
    ) -> None:
        self.config = T5Config(architecture, dtype=dtype, cudnn_attention=can_use_cudnn(architecture, dtype))
        network = ReaderNetwork(self.config, spec)
        self._variables = jax.device_put({"params": {ORDER_MODEL: nest(with_kernels_in(dtype, t5)), HEAD: nest(head)}})
        self._read = jax.jit(lambda variables, rows: network.apply(variables, rows, method=network.read))

    def words(self, windows: Sequence[Sequence[int]]) -> Iterator[Words]:
        with ThreadPoolExecutor(_WINDOWS_IN_FLIGHT) as pool:
            yield from pool.map(self._words, windows)

    def _words(self, window: Sequence[int]) -> Words:
        tokens = np.zeros((1, math.ceil(len(window) / WIDTH_STEP) * WIDTH_STEP), np.int32)
        tokens[0, : len(window)] = window
        return Words(*(part[0] for part in jax.device_get(self._read(self._variables, TokenRows(tokens, None)))))


class Reader:
    """It is a `Scorer` too, which appends a hypothesis's two events to the story."""

    def __init__(self, spec: ModelSpec, vocabulary: Path, runner: WindowRunner, head: FlatParams) -> None:
        self.spec, self.computed, self._runner = spec, 0, runner
        self.encoder = DocumentEncoder.for_answering(spec, vocabulary)
        network, self._heads = ReaderNetwork(runner.config, spec), jax.device_put({"params": {HEAD: nest(head)}})
        self._pairs = jax.jit(lambda heads, *pairs: network.bind(heads).compare(*pairs).probabilities())

    def read(self, text: str, phrases: Sequence[str] = (), progress: Progress | None = None) -> ReadText:
        [read] = self._read_together([(text, phrases)], progress)
        return read

    def read_each(self, texts: Iterable[tuple[str, Sequence[str]]]) -> Iterator[ReadText]:
        """As `read`, for any number of texts with their phrases, in order and in bounded memory."""
        stream = iter(texts)
        while some := list(itertools.islice(stream, _TEXTS_AHEAD)):
            yield from self._read_together(some)

    def score(self, stories: Mapping[str, Sequence[Comparison]]) -> dict[str, list[Distributions]]:
        """Two events are read alone and by the alphabet, so that no answer depends on what else is asked."""
        asked = list(dict.fromkeys((story, _events(pair)) for story, pairs in stories.items() for pair in pairs))
        texts = self.read_each((story, list(dict.fromkeys(events))) for story, events in asked)
        compared = {key: read.compare(key[1]).said for key, read in zip(asked, texts, strict=True)}

        def distributions(story: str, pair: Comparison) -> Distributions:
            row = _events(pair).index(pair[0])
            said = Probabilities(*(part[row].tolist() for part in compared[story, _events(pair)]))
            return Distributions.of(said, pair.with_end, True, False)

        return {story: [distributions(story, pair) for pair in pairs] for story, pairs in stories.items()}

    def durations(self, events: Sequence[Event]) -> list[Sequence[float]]:
        texts = self.read_each((event.story, [event.text]) for event in events)
        return [read.durations([event.text])[0].tolist() for event, read in zip(events, texts, strict=True)]

    def forget(self) -> None:
        """It remembers nothing."""

    def _read_together(
        self, texts: Sequence[tuple[str, Sequence[str]]], progress: Progress | None = None
    ) -> Iterator[ReadText]:
        tokenized = [(self.encoder.tokenize(text), phrases) for text, phrases in texts]
        cut = [(text, list(self.encoder.windows(text.tokens, phrases))) for text, phrases in tokenized]
        outputs = self._runner.words([window.tokens for _, windows in cut for window in windows])
        for text, windows in cut:
            words_at, seen = collections.defaultdict(list), []
            for word, anchor in enumerate(text.anchors):
                words_at[anchor].append(word)
            for window, words in zip(windows, outputs, strict=False):
                check_finite(words, self.spec)
                keys = ((words_at[at] if isinstance(at, int) else [at], row) for at, row in window.places.items())
                seen.append(Seen({key: row for its_keys, row in keys for key in its_keys}, words))
                self.computed += 1
                if progress:
                    progress(len(seen), len(windows))
            yield ReadText(text, seen, self._compared)

    def _compared(self, words: Words, first: np.ndarray, second: np.ndarray) -> Probabilities[np.ndarray]:
        row = jax.device_put(Words(*(np.resize(part, (1, self.encoder.window, part.shape[-1])) for part in words)))
        size = _FEW_PAIRS if len(first) <= _FEW_PAIRS else _MANY_PAIRS
        batches = max(1, math.ceil(len(first) / size))
        columns = (np.resize(side, (batches, 1, size)) for side in (first, second))
        about_ends = itertools.repeat(np.ones((1, size), bool))
        found = [self._pairs(self._heads, row, *batch) for batch in zip(*columns, about_ends, strict=False)]
        return Probabilities(*(np.concatenate(parts)[: len(first)] for parts in zip(*found, strict=True)))


def _events(pair: Comparison) -> tuple[str, ...]:
    return tuple(sorted(pair[:2]))
