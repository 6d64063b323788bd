"""SymTime's read-once form: T5's encoder reads a text, and small heads estimate order, distance and duration."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, NamedTuple

import flax.linen as nn
import jax
import jax.numpy as jnp

from symtime_jax.core.labelled_documents import STATUSES
from symtime_jax.core.spec import ModelSpec
from symtime_jax.core.units import UNITS
from symtime_jax.nn.config import Architecture, T5Config, full_precision
from symtime_jax.nn.layers import parameter
from symtime_jax.nn.network import Outputs, SymTimeNetwork, build
from symtime_jax.nn.rules import Evidence, SymTimeHead
from symtime_jax.nn.t5 import T5
from symtime_jax.nn.values import AnyArray, TokenRows, Words

if TYPE_CHECKING:
    from jaxtyping import Array, Bool, Float

_WIDTH = 256


class PairInputs(NamedTuple):
    """Rows of text, and the pairs of events that are asked about in each row.

    Attributes:
        rows: The texts. They have no decoder tokens.
        first: For each row and pair, the column of the first event's token.
        second: The same for the second event.
        is_about_end: For each row and pair, whether the first event's end is asked about.
    """

    rows: TokenRows
    first: AnyArray
    second: AnyArray
    is_about_end: AnyArray


class _Linear(nn.Module):
    inputs: str
    outputs: tuple[str, int]

    @nn.compact
    def __call__(self, x: Float[Array, "*B I"]) -> Float[Array, "*B O"]:
        outputs = dict([self.outputs])
        matrix = parameter(self, "matrix", nn.initializers.lecun_normal(), **{self.inputs: x.shape[-1]}, **outputs)
        with full_precision():
            return x @ matrix + parameter(self, "bias", nn.initializers.zeros, **outputs)


class _Heads(nn.Module):
    """The layers above the encoder: `words` describes each token, and `pairs` compares two of them."""

    rule: str

    def setup(self) -> None:
        self.word, self.vector = _Linear("embed", ("mlp", _WIDTH)), _Linear("embed", ("joined_kv", _WIDTH))
        self.status, self.duration = _Linear("mlp", ("stack", len(STATUSES))), _Linear("mlp", ("stack", len(UNITS)))
        self.pair = _Linear("embed", ("mlp", _WIDTH))
        self.order, self.distance = _Linear("mlp", ("stack", 1)), _Linear("mlp", ("stack", len(UNITS)))
        self.told_first = parameter(self, "told_first", nn.initializers.normal(0.1), joined_kv=_WIDTH)
        self.ends = SymTimeHead(self.rule)

    def words(self, states: Float[Array, "B T D"]) -> Words:
        states = jax.nn.standardize(states.astype(jnp.float32))
        hidden = nn.gelu(self.word(states))
        return Words(self.status(hidden), self.duration(hidden), self.vector(states), states)

    def pairs(self, a: Words, b: Words, telling: Float[Array, " N"], is_about_end: Bool[Array, " N"]) -> Outputs:
        """Compares each word of `a` with its partner in `b`. `telling` is 1 if `a` is told first, and -1 if `b` is.

        One hidden layer sees the pair from either side. The order comes from the difference between the two views, so
        swapping the events reverses it. The distance comes from their sum, so swapping leaves it unchanged.
        """

        def hidden(first: Array, second: Array, telling: Array) -> Array:
            marked = first + telling[:, None] * self.told_first
            return nn.gelu(self.pair(jnp.concatenate([marked, second, first * second], axis=-1)))

        forth, back = hidden(a.vector, b.vector, telling), hidden(b.vector, a.vector, -telling)
        logit = self.order(forth) - self.order(back)
        evidence = Evidence(jnp.concatenate([logit, -logit], axis=-1) / 2, self.distance(forth + back), a.duration)
        return Outputs(self.ends(evidence, is_about_end), evidence)


class ReaderNetwork(nn.Module):
    """T5's encoder with heads that find events, say how long they last, and compare them.

    Training calls the whole network. Prediction calls `read`, chooses the events, and then calls `compare`.
    """

    config: T5Config
    spec: ModelSpec

    def setup(self) -> None:
        """Declares the T5 and the heads."""
        self.order_model, self.head = T5(self.config), _Heads(self.spec.rule)

    def read(self, rows: TokenRows, enable_dropout: bool = False) -> Words:
        """Encodes the rows, and returns each token's `Words`."""
        states = self.order_model.encode(
            rows.encoder_tokens, rows.encoder_segments, enable_dropout, rows.encoder_states
        )
        return self.head.words(states)

    def compare(self, words: Words, first: Array, second: Array, is_about_end: Array) -> Outputs:
        """Compares pairs of the tokens that `read` described, and returns the pairs of all rows as one flat batch.

        `first`, `second` and `is_about_end` are as in `PairInputs`.
        """

        def at(columns: Array) -> Words:
            compared = words.status, words.duration, words.vector
            taken = (jnp.take_along_axis(part, columns[..., None], axis=1) for part in compared)
            return Words(*(part.reshape(columns.size, -1) for part in taken))

        return self.head.pairs(at(first), at(second), jnp.sign(second - first).ravel(), is_about_end.ravel())

    def __call__(self, inputs: PairInputs, *, enable_dropout: bool = True) -> tuple[Words, Outputs]:
        words = self.read(inputs.rows, enable_dropout)
        return words, self.compare(words, inputs.first, inputs.second, inputs.is_about_end)

    @staticmethod
    def smallest_inputs() -> PairInputs:
        """Returns the smallest inputs with which `init` creates every parameter."""
        columns = jnp.zeros((1, 1), int)
        return PairInputs(TokenRows(jnp.ones((1, 2), int), None), columns, columns, columns == 0)


def build_either(spec: ModelSpec, architecture: Architecture, *options: Any) -> SymTimeNetwork | ReaderNetwork:
    """Returns the network that asks questions or the one that reads once, as the spec says. See `build` for options."""
    network = build(spec, architecture, *options)
    return as_reader(network) if spec.reads_once else network


def as_reader(network: SymTimeNetwork) -> ReaderNetwork:
    """Returns the read-once network that has the same config and spec."""
    return ReaderNetwork(network.config, network.spec)
