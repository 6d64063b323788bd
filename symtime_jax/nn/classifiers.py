"""The encoder of RoBERTa and XLM-R, and the two networks that tell whether a premise entails a hypothesis."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import flax.linen as nn
import jax.numpy as jnp

from symtime_jax.core.examples import BILSTM
from symtime_jax.nn.config import RobertaConfig, full_precision
from symtime_jax.nn.layers import Attention, Dense, exact_gelu, masked, parameter, stacked

if TYPE_CHECKING:
    from jaxtyping import Array, Float, Int


_NORMAL = nn.initializers.normal(0.02)

_WIDTH = 128  # The size of the BiLSTM's state in each direction.


def position_ids(segments: Int[Array, "B T"], pad_id: int) -> Int[Array, "B T"]:
    """Returns RoBERTa's position for each token. Padding gets `pad_id`, and each text counts up from `pad_id + 1`."""
    is_same_so_far = (segments[:, :, None] == segments[:, None, :]) & jnp.tri(segments.shape[1], dtype=bool)
    return pad_id + jnp.where(segments > 0, is_same_so_far.sum(axis=-1), 0)


def _norm(config: RobertaConfig, name: str) -> nn.LayerNorm:
    # The fast variance subtracts two large means, and XLM-R has a few very large features.
    return nn.LayerNorm(config.architecture.norm_epsilon, dtype=jnp.float32, use_fast_variance=False, name=name)


class _RobertaAttention(Attention):
    @nn.compact
    def __call__(self, x: Float[Array, "B T D"], bias: Array) -> Float[Array, "B T D"]:
        query, key, value = map(self._split_heads, self._projection("qkv", 1.0, 1.0, 1.0)(x))
        return self._output(self._attend(query * self._query_gain, key, value, bias))


class _RobertaLayer(nn.Module):
    config: RobertaConfig
    deterministic: bool

    @nn.compact
    def __call__(self, x: Float[Array, "B T D"], bias: Array) -> tuple[Float[Array, "B T D"], Float[Array, "B T D"]]:
        config, dtype = self.config, self.config.activation_dtype
        embed, mlp = ("embed", config.architecture.width), ("mlp", config.architecture.mlp_width)
        dropout = nn.Dropout(config.dropout_rate, deterministic=self.deterministic)
        attended = _RobertaAttention(config, self.deterministic, name="attention")(x.astype(dtype), bias)
        x = _norm(config, "attention_norm")(x + dropout(attended))
        hidden = exact_gelu(Dense(config, embed, mlp, name="mlp_input")(x.astype(dtype))[0])
        x = _norm(config, "mlp_norm")(x + dropout(Dense(config, mlp, embed, name="mlp_output")(hidden)[0]))
        return x, x


class Roberta(nn.Module):
    """The encoder of RoBERTa and XLM-R.

    Rows are padded with the padding token. To pack several texts in a row, number them from 1 in `segments`.
    """

    config: RobertaConfig

    @nn.compact
    def __call__(
        self, tokens: Int[Array, "B T"], segments: Int[Array, "B T"] | None = None, enable_dropout: bool = False
    ) -> tuple[Float[Array, "B T D"], Float[Array, "L B T D"]]:
        """Returns the last layer's output, and the outputs of all layers stacked."""
        config, architecture = self.config, self.config.architecture
        if segments is None:
            segments = (tokens != architecture.pad_id).astype(jnp.int32)

        def table(name: str, rows: int) -> Array:
            return parameter(self, name, _NORMAL, vocab=rows, embed=architecture.width)

        x = (
            table("embedding", architecture.vocabulary_size)[tokens]
            + table("position_embedding", architecture.positions)[position_ids(segments, architecture.pad_id)]
            + table("type_embedding", architecture.token_types)[0]
        )
        x = nn.Dropout(config.inner_dropout_rate)(_norm(config, "embedding_norm")(x), not enable_dropout)
        layers = stacked(_RobertaLayer, architecture.layers, config.remat)(config, not enable_dropout, name="layers")
        with config.precision():
            last, every = layers(x, masked(0.0, segments[:, :, None] == segments[:, None, :]))
        return last, every


class ClassifierHead(nn.Module):
    """RoBERTa's classification head: one hidden layer with tanh, from a vector for each text to its logits."""

    dropout_rate: float
    classes: int = 2

    @nn.compact
    def __call__(self, x: Float[Array, "N D"], enable_dropout: bool = False) -> Float[Array, "N classes"]:
        dropout = nn.Dropout(self.dropout_rate, deterministic=not enable_dropout)
        with full_precision():
            hidden = jnp.tanh(nn.Dense(x.shape[-1], kernel_init=_NORMAL, name="hidden")(dropout(x)))
            return nn.Dense(self.classes, kernel_init=_NORMAL, name="output")(dropout(hidden))


class RobertaClassifier(nn.Module):
    """Classifies each text by the state that RoBERTa gives its first token."""

    config: RobertaConfig

    @nn.compact
    def __call__(
        self, tokens: Int[Array, "B T"], segments: Int[Array, "B T"], starts: Int[Array, " N"], enable_dropout: bool
    ) -> Float[Array, "N classes"]:
        """Returns the logits of each text. `starts` has the position of each first token in the flattened rows."""
        last, _ = Roberta(self.config, name="encoder")(tokens, segments, enable_dropout)
        first_tokens = last.reshape(-1, last.shape[-1])[starts]
        return ClassifierHead(self.config.dropout_rate, name="head")(first_tokens, enable_dropout)


class _WordVectors(nn.Module):
    """RoBERTa's input embeddings, under the name that they have there."""

    config: RobertaConfig

    @nn.compact
    def __call__(self, tokens: Int[Array, "B T"]) -> Float[Array, "B T D"]:
        shape = self.config.architecture
        table = parameter(self, "embedding", nn.initializers.zeros, vocab=shape.vocabulary_size, embed=shape.width)
        return table[tokens]


def _lstm_states(
    cell: nn.RNNCellBase, words: Float[Array, "B T D"], segments: Int[Array, "B T"], backwards: bool
) -> Float[Array, "B T H"]:
    """Runs a cell along packed rows. It starts afresh at each text, and so reads it as if it were alone."""

    def step(cell: nn.RNNCellBase, carry: tuple[Array, ...], column: tuple[Array, Array]) -> Any:
        word, goes_on = column
        return cell(tuple(part * goes_on[:, None] for part in carry), word)

    goes_on = segments == jnp.roll(segments, -1 if backwards else 1, axis=1)
    scan = nn.scan(
        step, variable_broadcast="params", split_rngs={"params": False}, in_axes=1, out_axes=1, reverse=backwards
    )
    zeros = jnp.zeros((len(words), _WIDTH))
    states: Array = scan(cell, (zeros, zeros), (words, goes_on))[1]
    return states


class _Comparison(nn.Module):
    """Pools a BiLSTM's states into one vector for each text, and classifies each premise with the text after it."""

    dropout_rate: float

    @nn.compact
    def __call__(
        self, words: Float[Array, "B T D"], segments: Int[Array, "B T"], starts: Int[Array, " M"], enable_dropout: bool
    ) -> Float[Array, "N classes"]:
        words = nn.Dropout(self.dropout_rate)(nn.LayerNorm(name="norm")(words), not enable_dropout)
        with full_precision():
            forward = _lstm_states(nn.OptimizedLSTMCell(_WIDTH, name="forward"), words, segments, backwards=False)
            backward = _lstm_states(nn.OptimizedLSTMCell(_WIDTH, name="backward"), words, segments, backwards=True)
        rows = starts // segments.shape[1]
        is_own = segments[rows] == segments.ravel()[starts, None]
        states = jnp.concatenate([forward, backward], axis=-1)[rows]
        sentences = jnp.max(states, axis=1, where=is_own[..., None], initial=-1.0)  # No state is below -1.
        premise, hypothesis = sentences[::2], sentences[1::2]
        features = jnp.concatenate([premise, hypothesis, jnp.abs(premise - hypothesis), premise * hypothesis], axis=-1)
        return ClassifierHead(self.dropout_rate, name="classifier")(features, enable_dropout)


class BiLstmClassifier(nn.Module):
    """The baseline of Bowman et al. (2015), which reads the premise and the hypothesis apart."""

    config: RobertaConfig

    @nn.compact
    def __call__(
        self, tokens: Int[Array, "B T"], segments: Int[Array, "B T"], starts: Int[Array, " M"], enable_dropout: bool
    ) -> Float[Array, "N classes"]:
        """Returns the logits of each premise and its hypothesis.

        `starts` has the position of each text's first token in the flattened rows: a premise's, then its hypothesis's.
        """
        words = _WordVectors(self.config, name="encoder")(tokens)
        return _Comparison(self.config.dropout_rate, name="head")(words, segments, starts, enable_dropout)


def classifier(network: str, config: RobertaConfig) -> nn.Module:
    """Returns the entailment network of that name: `bilstm`, or else RoBERTa.

    Both are called with the fields of `PackedTexts`, and give the logits of (not entailed, entailed).
    """
    return BiLstmClassifier(config) if network == BILSTM else RobertaClassifier(config)
