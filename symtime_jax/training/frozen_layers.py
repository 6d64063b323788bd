"""Training only the top of the encoder. The layers below it read each question once, and their output is kept."""

import contextlib
import contextvars
import functools
import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, TypeAlias

import cachetools
import jax
import numpy as np

from symtime_jax.nn.config import T5Config
from symtime_jax.nn.devices import LocalDevices
from symtime_jax.nn.network import DURATION_MODEL, ORDER_MODEL, TokenRows
from symtime_jax.nn.params import FlatParams, encoder_slice, nest, under
from symtime_jax.nn.t5 import T5, raw_encoder_states
from symtime_jax.tokens.packing import Encoded, RowShape, fill_rows, plan_rows
from symtime_jax.weights.checkpoints import checksum

CAPACITY = 4 << 30  # In bytes. Past this, the questions least recently met are forgotten.
_BATCHES_AHEAD = 8  # Their new questions are read together, so that few rows are padding.
_TOKENS_A_CALL = 1024

Batch = tuple[Any, Any]  # The inputs of either form of network, and their labels.
_Tokens = tuple[int, ...]
_Read = Callable[[Sequence[_Tokens], int], Iterator[tuple[_Tokens, np.ndarray]]]
_Kept: TypeAlias = cachetools.LRUCache[tuple[str, _Tokens], np.ndarray]  # By the layers' identity and the question.

_shared: contextvars.ContextVar[_Kept] = contextvars.ContextVar("shared")


def _nothing_kept() -> _Kept:
    return cachetools.LRUCache(CAPACITY, lambda states: states.nbytes)


@contextlib.contextmanager
def shared_between_runs() -> Iterator[None]:
    """Within this, a run takes over the output of the same frozen layers in earlier runs."""
    token = _shared.set(_nothing_kept())
    try:
        yield
    finally:
        _shared.reset(token)


class _XlaLayers:
    """One T5's layers on the local devices, which read questions packed in rows of a given width."""

    def __init__(self, config: T5Config, params: FlatParams) -> None:
        self._devices = LocalDevices()
        self._params = self._devices.replicate(nest(params))
        self._read = jax.jit(functools.partial(raw_encoder_states, T5(config)))

    def states(self, texts: Sequence[_Tokens], width: int) -> Iterator[tuple[_Tokens, np.ndarray]]:
        shape, size = RowShape(width, width), max(1, _TOKENS_A_CALL // width) * self._devices.count
        questions = [Encoded(tokens, (0,)) for tokens in texts]
        plan = plan_rows(questions, shape)
        for first in range(0, len(plan), size):
            rows, _ = fill_rows(questions, plan[first : first + size], shape, size)
            split = self._devices.split((rows.encoder_tokens, rows.encoder_segments))
            states = np.asarray(self._read(self._params, *split))
            yield from ((tokens, states[place]) for tokens, place in _questions(rows))


def _layers(config: T5Config, params: FlatParams, int8: bool) -> _Read:
    if not int8:
        return _XlaLayers(config, params).states
    from symtime_jax.int8.runners import Int8Layers  # It needs the `fast` extra.

    layers = Int8Layers(config, params)
    return lambda texts, _: layers.states(texts)


class FrozenLayers:
    """The first `count` encoder layers of each T5 in `params`, without dropout."""

    def __init__(self, config: T5Config, params: FlatParams, count: int, int8: bool = False) -> None:
        self._dtype, self._width = jax.numpy.dtype(config.dtype), config.architecture.width
        encoders = {path: value for path, value in params.items() if "/decoder/" not in path}
        encoders, lower = encoder_slice(encoders, slice(count)), config.with_encoder_layers(count)
        t5s = {name: t5 for name in (ORDER_MODEL, DURATION_MODEL) if (t5 := under(name, encoders))}
        self._identities = {name: f"{lower}, {int8}, {checksum(t5)}" for name, t5 in t5s.items()}
        distinct = {self._identities[name]: t5 for name, t5 in t5s.items()}
        self._read = {identity: _layers(lower, t5, int8) for identity, t5 in distinct.items()}
        self._kept = _shared.get(_nothing_kept())
        self.computed = 0

    def complete(self, batches: Iterable[Batch]) -> Iterator[Batch]:
        """The batches, with the states from which the layers above go on."""
        stream = iter(batches)
        while chunk := list(itertools.islice(stream, _BATCHES_AHEAD)):
            states = self._states(part for inputs, _ in chunk for part in self._parts(inputs).values())
            for inputs, labels in chunk:
                filled = {field: self._filled(*part, states) for field, part in self._parts(inputs).items()}
                yield inputs._replace(**filled), labels

    def _parts(self, inputs: Any) -> dict[str, tuple[str, TokenRows]]:
        """Each field of rows, with the identity of the layers that read it."""
        for_order = self._identities[ORDER_MODEL]
        for_durations = self._identities.get(DURATION_MODEL, for_order)
        fields = {field: rows for field, rows in inputs._asdict().items() if isinstance(rows, TokenRows)}
        return {f: (for_durations if f == "duration_rows" else for_order, rows) for f, rows in fields.items()}

    def _states(self, parts: Iterable[tuple[str, TokenRows]]) -> dict[tuple[str, _Tokens], np.ndarray]:
        widths = {
            (layers, tokens): rows.encoder_tokens.shape[1] for layers, rows in parts for tokens, _ in _questions(rows)
        }
        states = {key: self._kept[key] for key in widths if key in self._kept}
        new = sorted((key[0], width, key[1]) for key, width in widths.items() if key not in states)
        for (layers, width), group in itertools.groupby(new, lambda each: each[:2]):
            for tokens, found in self._read[layers]([tokens for *_, tokens in group], width):
                states[layers, tokens] = self._kept[layers, tokens] = found.astype(self._dtype)
        self.computed += len(new)
        return states

    def _filled(self, layers: str, rows: TokenRows, states: dict[tuple[str, _Tokens], np.ndarray]) -> TokenRows:
        filled = np.zeros((*rows.encoder_tokens.shape, self._width), self._dtype)
        for tokens, place in _questions(rows):
            filled[place] = states[layers, tokens]
        return rows._replace(encoder_states=filled)


def _questions(rows: TokenRows) -> Iterator[tuple[_Tokens, tuple[int, Any]]]:
    """Each question's tokens, and its place among the rows."""
    segments = rows.encoder_tokens > 0 if rows.encoder_segments is None else rows.encoder_segments
    for row, numbers in enumerate(segments):
        for number in range(1, int(numbers.max()) + 1):
            place = row, numbers == number
            yield tuple(rows.encoder_tokens[place].tolist()), place
