"""The entailment baseline of Bowman et al. (2015), which reads the premise and the hypothesis apart."""

from __future__ import annotations

from typing import TYPE_CHECKING

import flax.linen as nn
import jax.numpy as jnp

from symtime_jax.nn.config import RobertaConfig, full_precision
from symtime_jax.nn.layers import parameter
from symtime_jax.nn.roberta import ClassifierHead

if TYPE_CHECKING:
    from jaxtyping import Array, Float, Int

_WIDTH = 128  # In each direction.


class _WordVectors(nn.Module):
    """RoBERTa's input embeddings, under the name that they have there."""

    config: RobertaConfig

    @nn.compact
    def __call__(self, tokens: Int[Array, "B T"]) -> Float[Array, "B T D"]:
        shape = self.config.architecture
        return parameter(self, "embedding", nn.initializers.zeros, vocab=shape.vocabulary_size, embed=shape.width)[
            tokens
        ]


class _Comparison(nn.Module):
    dropout_rate: float

    @nn.compact
    def __call__(
        self, words: Float[Array, "B T D"], is_word: Array, premise_rows: Int[Array, " N"], enable_dropout: bool
    ) -> Float[Array, "N classes"]:
        words = nn.Dropout(self.dropout_rate)(nn.LayerNorm(name="norm")(words), not enable_dropout)
        forward, backward = (nn.RNN(nn.OptimizedLSTMCell(_WIDTH, name=name)) for name in ("forward", "backward"))
        with full_precision():
            states = nn.Bidirectional(forward, backward)(words, seq_lengths=is_word.sum(axis=-1))
        assert not isinstance(states, tuple)
        sentences = jnp.max(states, axis=1, where=is_word[..., None], initial=-1.0)  # No state is below -1.
        premise, hypothesis = sentences[premise_rows], sentences[premise_rows + 1]
        features = jnp.concatenate([premise, hypothesis, jnp.abs(premise - hypothesis), premise * hypothesis], axis=-1)
        return ClassifierHead(self.dropout_rate, name="classifier")(features, enable_dropout)


class BiLstmClassifier(nn.Module):
    config: RobertaConfig

    @nn.compact
    def __call__(
        self, tokens: Int[Array, "B T"], segments: Int[Array, "B T"], starts: Int[Array, " N"], enable_dropout: bool
    ) -> Float[Array, "N classes"]:
        """A row holds one text. Premises begin at `starts`, counted across the rows, each above its hypothesis."""
        words = _WordVectors(self.config, name="encoder")(tokens)
        comparison = _Comparison(self.config.dropout_rate, name="head")
        return comparison(words, segments > 0, starts // tokens.shape[1], enable_dropout)
