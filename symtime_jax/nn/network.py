"""SymTime whole: one or two T5s under the head."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

import flax.linen as nn
import jax.numpy as jnp

from symtime_jax.core.batch import Inputs, TokenRows
from symtime_jax.core.prompts import PROMPTS
from symtime_jax.core.spec import ModelSpec
from symtime_jax.nn import cudnn
from symtime_jax.nn.config import Architecture, T5Config, can_use_cudnn, choose_dtype
from symtime_jax.nn.head import Evidence, SymTimeHead
from symtime_jax.nn.t5 import T5

if TYPE_CHECKING:
    from jaxtyping import Array, Float

ORDER_MODEL, DURATION_MODEL, HEAD = "order_model", "duration_model", "head"


class Outputs(NamedTuple):
    relation: Float[Array, "B 2"]  # Log-probabilities of (before, after).
    evidence: Evidence
    span_logits: Float[Array, "rows S V"] | None = None


def t5_names(spec: ModelSpec) -> tuple[str, ...]:
    """The keys of the parameter tree that hold a T5."""
    return (ORDER_MODEL,) if spec.shared else (ORDER_MODEL, DURATION_MODEL)


def answer_logits(t5: T5, rows: TokenRows, prompt: str, enable_dropout: bool) -> Float[Array, "slots 9"]:
    """The nine answer tokens' logits at every decoder position of a bound T5."""
    logits = t5(
        rows.encoder_tokens,
        rows.decoder_tokens,
        encoder_segment_ids=rows.encoder_segments,
        decoder_segment_ids=rows.decoder_segments,
        enable_dropout=enable_dropout,
        output_ids=PROMPTS[prompt].answer_ids,
    )
    return logits.reshape(-1, logits.shape[-1])


class SymTimeNetwork(nn.Module):
    config: T5Config
    spec: ModelSpec

    @nn.compact
    def __call__(self, inputs: Inputs, *, enable_dropout: bool = True) -> Outputs:
        order_model = T5(self.config, name=ORDER_MODEL)
        order = duration = answer_logits(order_model, inputs.order_rows, self.spec.prompt, enable_dropout)
        assert self.spec.shared or inputs.duration_rows is not None, "Separate T5s each need rows of their own."
        if inputs.duration_rows is not None:
            duration_model = order_model if self.spec.shared else T5(self.config, name=DURATION_MODEL)
            duration = answer_logits(duration_model, inputs.duration_rows, self.spec.prompt, enable_dropout)
        evidence = Evidence(
            order=order[inputs.order_slot - 1, :2],
            distance=order[inputs.order_slot, 2:],
            duration=duration[inputs.duration_slot, 2:],
        )
        direct = None if inputs.direct_slot is None else order[inputs.direct_slot - 1, :2]
        relation = SymTimeHead(self.spec.rule, name=HEAD)(evidence, inputs.is_about_end, direct)
        if (rows := inputs.span_rows) is None:
            return Outputs(relation, evidence)
        return Outputs(
            relation, evidence, order_model(rows.encoder_tokens, rows.decoder_tokens, enable_dropout=enable_dropout)
        )


def build(
    spec: ModelSpec,
    architecture: Architecture,
    dtype: str = "auto",
    dropout_rate: float = 0.0,
    inner_dropout_rate: float = 0.0,
    remat: bool = False,
    cudnn_attention: bool = False,
) -> SymTimeNetwork:
    """The options are those of `T5Config`, but `dtype` may be `auto`, and cuDNN is used only where it may train."""
    dtype = choose_dtype(dtype)
    can_fuse = cudnn_attention and can_use_cudnn(architecture, dtype)
    config = T5Config(
        architecture,
        lora_rank=spec.lora_rank,
        lora_scale=spec.lora_scale,
        dtype=dtype,
        dropout_rate=dropout_rate,
        inner_dropout_rate=inner_dropout_rate,
        remat=remat,
        cudnn_attention=can_fuse and cudnn.may_train(architecture.head_width, learns_bias=not spec.lora_rank),
    )
    return SymTimeNetwork(config, spec)


def smallest_inputs() -> Inputs:
    """Inputs for `init`, which create every parameter."""
    rows, slot = TokenRows(jnp.ones((1, 2), int), jnp.zeros((1, 2), int)), jnp.ones(1, int)
    return Inputs(rows, rows, slot, slot, jnp.ones(1, bool), direct_slot=slot)
