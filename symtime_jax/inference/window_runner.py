"""Running the read-once model's encoder over windows of tokens, and its head over pairs of them, with JAX."""

import itertools
import math
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from symtime_jax.core.hypotheses import Probabilities
from symtime_jax.core.spec import ModelSpec
from symtime_jax.nn.config import Architecture, T5Config
from symtime_jax.nn.devices import answers_with_cudnn, set_up_compiler
from symtime_jax.nn.layers import with_kernels_in
from symtime_jax.nn.params import FlatParams, nest
from symtime_jax.nn.reader import ReaderNetwork
from symtime_jax.nn.values import HEAD, ORDER_MODEL, TokenRows, WordPairs, Words, joined
from symtime_jax.tokens.packing import padded_rows
from symtime_jax.tokens.windows import answering_window

WIDTH_STEP = 128  # Every distinct shape is compiled anew, so on a CPU a window is padded to a multiple of this.
# An accelerator has only two shapes, each of this many tokens: one for short windows, and one for all the others.
_ACCELERATOR_BATCH_TOKENS, _SHORT_WINDOW = 8192, 256
_FEW_PAIRS, _MANY_PAIRS = 64, 2048  # Pairs are compared in batches of these sizes, and on an accelerator of the last.
_BATCHES_IN_FLIGHT = 2  # A second takes up the cores that the first leaves idle, and keeps a GPU's queue full.


class EncoderRunner:
    """Runs the encoder and the words' heads in XLA. `t5` has the encoder's parameters, with any adapter merged in."""

    def __init__(
        self, spec: ModelSpec, architecture: Architecture, t5: FlatParams, head: FlatParams, dtype: str
    ) -> None:
        set_up_compiler()
        self.config = T5Config(architecture, dtype=dtype, cudnn_attention=answers_with_cudnn(architecture, dtype))
        self._network, self._window = ReaderNetwork(self.config, spec), answering_window(spec)
        self._variables = jax.device_put({"params": {ORDER_MODEL: nest(with_kernels_in(dtype, t5)), HEAD: nest(head)}})
        self._read = jax.jit(self._by_row)

    def words(self, windows: Sequence[Sequence[int]]) -> Iterator[Words]:
        """Yields the outputs for each window of tokens, in order. Rows of padding may follow those of its tokens.

        The vectors stay on the device, where pairs are compared, and always have the rows of a whole window.
        """
        with ThreadPoolExecutor(_BATCHES_IN_FLIGHT) as pool:
            yield from itertools.chain.from_iterable(pool.map(self._words, self._batches(windows)))

    def _batches(self, windows: Sequence[Sequence[int]]) -> Iterator[tuple[np.ndarray, int]]:
        """Yields rows of tokens, each with a window in it, and how many of the rows are not padding."""
        if jax.default_backend() == "cpu":
            for window in windows:
                yield padded_rows([window], math.ceil(len(window) / WIDTH_STEP) * WIDTH_STEP), 1
            return
        are_short = all(len(window) <= _SHORT_WINDOW for window in windows)
        width = min(_SHORT_WINDOW, self._window) if are_short else self._window
        size = max(1, _ACCELERATOR_BATCH_TOKENS // width)
        for first in range(0, len(windows), size):
            some = windows[first : first + size]
            yield padded_rows(some, width, size), len(some)

    def _words(self, batch: tuple[np.ndarray, int]) -> list[Words]:
        tokens, count = batch
        statuses, durations, vectors, states = self._read(self._variables, tokens)
        statuses, durations, states = jax.device_get((statuses, durations, states))
        return [Words(statuses[row], durations[row], vectors[row], states[row]) for row in range(count)]

    def _by_row(self, variables: Any, tokens: jax.Array) -> Words:
        words: Any = self._network.apply(variables, TokenRows(tokens, None), method=self._network.read)
        missing = max(0, self._window - tokens.shape[1])
        vectors = jnp.pad(words.vector[:, : self._window], [(0, 0), (0, missing), (0, 0)])
        return Words(words.status, words.duration, list(vectors), words.state.astype(jnp.float16))


class PairComparer:
    """A `PairRunner` that runs the pairs' head in XLA. `head` has the parameters of the model's heads."""

    def __init__(self, config: T5Config, spec: ModelSpec, head: FlatParams) -> None:
        set_up_compiler()
        self._network, self._window = ReaderNetwork(config, spec), answering_window(spec)
        self._variables = jax.device_put({"params": {HEAD: nest(head)}})
        self._compare = jax.jit(self._compare_in_one_row)

    def __call__(self, windows: Sequence[WordPairs]) -> list[Probabilities[np.ndarray]]:
        """Compares each window's pairs. All the work is sent to the device before any result is waited for."""
        by_window = jax.device_get(list(map(self._sent, windows)))
        return [joined(batches, len(asked.first)) for asked, batches in zip(windows, by_window, strict=True)]

    def _sent(self, asked: WordPairs) -> list[Probabilities[jax.Array]]:
        """Starts the comparison of one window's pairs, in batches."""

        def padded(part: Any) -> Any:
            # `np.resize` pads by repeating. Vectors that a runner has left on the device are of this size already.
            return part if len(part) == self._window else np.resize(part, (self._window, part.shape[-1]))

        status, duration, vector, _ = asked.words
        words = jax.device_put(Words(padded(status), padded(duration), padded(vector)))
        are_few = len(asked.first) <= _FEW_PAIRS and jax.default_backend() == "cpu"
        batches = asked.batches(_FEW_PAIRS if are_few else _MANY_PAIRS)
        return [self._compare(self._variables, words, first, second) for first, second in batches]

    def _compare_in_one_row(
        self, variables: Any, words: Words, first: jax.Array, second: jax.Array
    ) -> Probabilities[jax.Array]:
        row = jax.tree.map(lambda part: part[None], (words, first, second, jnp.ones(first.shape, bool)))
        return self._network.bind(variables).compare(*row).probabilities()
