"""The network that points at the event that a question means, and at the words that give its time."""

from __future__ import annotations

from typing import TYPE_CHECKING

import flax.linen as nn
import jax.numpy as jnp

from symtime_jax.nn.classifiers import Roberta
from symtime_jax.nn.config import RobertaConfig, full_precision

if TYPE_CHECKING:
    from jaxtyping import Array, Float, Int

_ABSENT = -1e4


class PointerNetwork(nn.Module):
    """A RoBERTa that reads a question with a passage, and a linear head on the states of all of its layers."""

    config: RobertaConfig

    @nn.compact
    def __call__(
        self, tokens: Int[Array, "B T"], ranges: Int[Array, "B kinds places 2 2"]
    ) -> Float[Array, "B kinds places"]:
        """Returns a logit for each place, which is the sum of a mean over each of its two ranges of tokens."""
        _, layers = Roberta(self.config, name="encoder")(tokens)
        head = self.param("head", nn.initializers.zeros, (len(layers), layers.shape[-1], ranges.shape[1], 2))
        positions = jnp.arange(tokens.shape[1])
        is_inside = (ranges[..., :1] <= positions) & (positions < ranges[..., 1:])
        sizes = is_inside.sum(axis=-1, dtype=jnp.float32)
        shares = is_inside / jnp.maximum(sizes, 1)[..., None]
        with full_precision():
            by_token = jnp.einsum("lbtd,ldkr->bkrt", layers, head)
            logits = jnp.einsum("bkprt,bkrt->bkp", shares, by_token)
        return jnp.where(sizes.sum(axis=-1) > 0, logits, _ABSENT)
