"""Training only the top of the encoder. The layers below it read each question once, and their output is kept."""

import contextlib
import contextvars
import functools
import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple, TypeAlias

import cachetools
import jax
import numpy as np

from symtime_jax.nn.config import T5Config
from symtime_jax.nn.devices import LocalDevices
from symtime_jax.nn.params import FlatParams, encoder_slice, nest, under
from symtime_jax.nn.t5 import T5, raw_encoder_states
from symtime_jax.nn.values import DURATION_MODEL, ORDER_MODEL, TokenRows
from symtime_jax.tokens.packing import Encoded, RowShape, fill_rows, plan_rows
from symtime_jax.weights.checkpoints import checksum

CAPACITY = 4 << 30  # The most bytes of output to keep. Past this, the questions least recently met are forgotten.
_BATCHES_AHEAD = 8  # The new questions of this many batches are read together, so that few rows are padding.
_TOKENS_A_CALL = 1024

Batch = tuple[Any, Any]  # The inputs of either form of network, and their labels.
_Tokens = tuple[int, ...]
_Read = Callable[[Sequence[_Tokens], int], Iterator[tuple[_Tokens, np.ndarray]]]
_Key = tuple[str, _Tokens]  # The identity of some frozen layers, and a question that they read.
_Kept: TypeAlias = cachetools.LRUCache[_Key, np.ndarray]

_shared: contextvars.ContextVar[_Kept] = contextvars.ContextVar("shared")


def _nothing_kept() -> _Kept:
    return cachetools.LRUCache(CAPACITY, lambda states: states.nbytes)


@contextlib.contextmanager
def shared_between_runs() -> Iterator[None]:
    """Lets the runs in this context reuse the outputs that the same frozen layers gave in earlier runs."""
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
        """Yields each question with the layers' output for its tokens, in the order in which they were packed."""
        shape = RowShape(width, width)
        rows_a_call = max(1, _TOKENS_A_CALL // width) * self._devices.count
        questions = [Encoded(tokens, (0,)) for tokens in texts]
        plan = plan_rows(questions, shape)
        for first in range(0, len(plan), rows_a_call):
            rows, _ = fill_rows(questions, plan[first : first + rows_a_call], shape, rows_a_call)
            split = self._devices.split((rows.encoder_tokens, rows.encoder_segments))
            states = np.asarray(self._read(self._params, *split))
            for tokens, place in _questions(rows):
                yield tokens, states[place]


def _layers(config: T5Config, params: FlatParams, int8: bool) -> _Read:
    """Returns a function that runs these layers on questions, given the width of the rows to pack them in."""
    if not int8:
        return _XlaLayers(config, params).states
    from symtime_jax.int8.runners import Int8Layers  # It needs the `fast` extra.

    layers = Int8Layers(config, params)
    return lambda texts, _: layers.states(texts)


class _Part(NamedTuple):
    """Some rows of a batch, and the identity of the frozen layers that read them."""

    identity: str
    rows: TokenRows


class FrozenLayers:
    """Runs the first `count` encoder layers of each T5 in `params`, without dropout, and keeps their output.

    With `int8` the layers run in eight bits, on the CPU.

    Attributes:
        computed: How many questions the layers have read so far. One whose output was kept is not read again.
    """

    def __init__(self, config: T5Config, params: FlatParams, count: int, int8: bool = False) -> None:
        self._dtype = jax.numpy.dtype(config.dtype)
        self._width = config.architecture.width
        encoder_params = {path: value for path, value in params.items() if "/decoder/" not in path}
        lower_params = encoder_slice(encoder_params, slice(count))
        lower_config = config.encoder_slice(slice(count))

        # Layers with the same settings and weights have the same identity, and so share their outputs.
        self._identities: dict[str, str] = {}
        self._read: dict[str, _Read] = {}
        for name in (ORDER_MODEL, DURATION_MODEL):
            t5_params = under(name, lower_params)
            if not t5_params:
                continue
            identity = f"{lower_config}, {int8}, {checksum(t5_params)}"
            self._identities[name] = identity
            if identity not in self._read:
                self._read[identity] = _layers(lower_config, t5_params, int8)
        self._kept = _shared.get(_nothing_kept())
        self.computed = 0

    def complete(self, batches: Iterable[Batch]) -> Iterator[Batch]:
        """Yields each batch with the frozen layers' output in its `encoder_states`, for the layers above to read."""
        stream = iter(batches)
        while chunk := list(itertools.islice(stream, _BATCHES_AHEAD)):
            states = self._states(part for inputs, _ in chunk for part in self._parts(inputs).values())
            for inputs, labels in chunk:
                filled = {field: self._filled(part, states) for field, part in self._parts(inputs).items()}
                yield inputs._replace(**filled), labels

    def _parts(self, inputs: Any) -> dict[str, _Part]:
        """Returns the fields of `inputs` that hold rows of tokens, by name."""
        for_order = self._identities[ORDER_MODEL]
        for_durations = self._identities.get(DURATION_MODEL, for_order)
        parts = {}
        for field, value in inputs._asdict().items():
            if isinstance(value, TokenRows):
                parts[field] = _Part(for_durations if field == "duration_rows" else for_order, value)
        return parts

    def _states(self, parts: Iterable[_Part]) -> dict[_Key, np.ndarray]:
        """Returns the output for every question in `parts`, and computes only the outputs that are not kept."""
        row_widths: dict[_Key, int] = {}
        for identity, rows in parts:
            for tokens, _ in _questions(rows):
                row_widths[identity, tokens] = rows.encoder_tokens.shape[1]

        states: dict[_Key, np.ndarray] = {}
        unread: dict[tuple[str, int], list[_Tokens]] = {}
        for key, width in row_widths.items():
            if key in self._kept:
                states[key] = self._kept[key]
            else:
                identity, tokens = key
                unread.setdefault((identity, width), []).append(tokens)

        for (identity, width), questions in sorted(unread.items()):
            for tokens, output in self._read[identity](sorted(questions), width):
                states[identity, tokens] = self._kept[identity, tokens] = output.astype(self._dtype)
            self.computed += len(questions)
        return states

    def _filled(self, part: _Part, states: dict[_Key, np.ndarray]) -> TokenRows:
        """Returns the part's rows with each question's output at the places of its tokens."""
        filled = np.zeros((*part.rows.encoder_tokens.shape, self._width), self._dtype)
        for tokens, place in _questions(part.rows):
            filled[place] = states[part.identity, tokens]
        return part.rows._replace(encoder_states=filled)


def _questions(rows: TokenRows) -> Iterator[tuple[_Tokens, tuple[int, Any]]]:
    """Yields each question's tokens, and its place as an index: its row, and a mask of its columns."""
    segments = rows.encoder_tokens > 0 if rows.encoder_segments is None else rows.encoder_segments
    for row, numbers in enumerate(segments):
        for number in range(1, int(numbers.max()) + 1):
            place = row, numbers == number
            yield tuple(rows.encoder_tokens[place].tolist()), place
