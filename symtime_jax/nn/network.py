"""The whole SymTime network, which is one or two T5s under a rule."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

import flax.linen as nn
import jax
import jax.numpy as jnp

from symtime_jax.core.hypotheses import Probabilities
from symtime_jax.core.prompts import PROMPTS
from symtime_jax.core.spec import ModelSpec
from symtime_jax.nn import cudnn
from symtime_jax.nn.config import Architecture, T5Config
from symtime_jax.nn.devices import can_use_cudnn
from symtime_jax.nn.hardware import choose_dtype
from symtime_jax.nn.rules import Evidence, SymTimeHead
from symtime_jax.nn.t5 import T5
from symtime_jax.nn.values import HEAD, AnswerLogits, Inputs, TokenRows

if TYPE_CHECKING:
    from jaxtyping import Array, Float


class Outputs(NamedTuple):
    """What the network says about a batch of examples.

    Attributes:
        relation: The log-probabilities of (before, after), for the start or the end that each example is about.
        evidence: The logits of the order, the distance and the duration, from which `relation` follows.
        span_logits: The logits of the whole vocabulary, if the batch has text to restore.
    """

    relation: Float[Array, "B 2"]
    evidence: Evidence
    span_logits: Float[Array, "rows S V"] | None = None

    def probabilities(self) -> Probabilities[Array]:
        """Returns the relation, the order, the distance and the duration as probabilities."""
        return Probabilities(*map(jax.nn.softmax, (self.relation, *self.evidence)))


def answer_logits(t5: T5, rows: TokenRows, prompt: str | None, enable_dropout: bool) -> Float[Array, "slots V"]:
    """Runs a T5 that is bound to its parameters, and returns a row of logits for each slot.

    The logits are those of the named prompt's answer tokens, or of the whole vocabulary if `prompt` is None.
    """
    logits = t5(
        rows.encoder_tokens,
        rows.decoder_tokens,
        encoder_segment_ids=rows.encoder_segments,
        decoder_segment_ids=rows.decoder_segments,
        enable_dropout=enable_dropout,
        output_ids=PROMPTS[prompt].answer_ids if prompt else None,
        encoder_states=rows.encoder_states,
    )
    return logits.reshape(-1, logits.shape[-1])


class SymTimeNetwork(nn.Module):
    """One or two T5s that answer questions about order and duration, and the rule that joins their answers.

    Training calls the whole network. Prediction calls `read` and `conclude` separately, so that it can remember the
    answer to each question.
    """

    config: T5Config
    spec: ModelSpec

    def setup(self) -> None:
        """Declares the order model, the head, and a duration model unless one T5 is shared."""
        self.order_model, self.head = T5(self.config), SymTimeHead(self.spec.rule)
        if not self.spec.shared:
            self.duration_model = T5(self.config)

    def read(self, rows: TokenRows, enable_dropout: bool = False, of_durations: bool = False) -> AnswerLogits:
        """Returns the answer logits at every slot. `of_durations` asks the duration model, if there is one."""
        t5 = self.duration_model if of_durations and not self.spec.shared else self.order_model
        return AnswerLogits.of(answer_logits(t5, rows, self.spec.prompt, enable_dropout))

    def read_spans(self, rows: TokenRows, enable_dropout: bool = False) -> Float[Array, "rows S V"]:
        """Returns the order model's logits of the whole vocabulary, with which it restores corrupted spans."""
        return answer_logits(self.order_model, rows, None, enable_dropout).reshape(*rows.decoder_tokens.shape, -1)

    def conclude(
        self, order: AnswerLogits, duration: AnswerLogits, direct: AnswerLogits | None, is_about_end: Array
    ) -> Outputs:
        """Applies the rule to the answers to each pair's questions.

        Args:
            order: The answers to the order questions, whose units are the distances.
            duration: The answers to the duration questions.
            direct: The answers to the questions about the end itself. Only the blended rule uses them.
            is_about_end: Whether each pair is about its first event's end.
        """
        evidence = Evidence(order.order, order.unit, duration.unit)
        return Outputs(self.head(evidence, is_about_end, None if direct is None else direct.order), evidence)

    def __call__(self, inputs: Inputs, *, enable_dropout: bool = True, whole_vocabulary: bool = False) -> Outputs:
        """Reads a batch's questions and applies the rule to their answers.

        With `whole_vocabulary`, the `span_logits` are those of `order_rows`, which may then hold any text.
        """
        span_logits = None
        if whole_vocabulary:
            span_logits = self.read_spans(inputs.order_rows, enable_dropout)
            order = duration = AnswerLogits.among(span_logits, self.spec.prompt)
        else:
            order = duration = self.read(inputs.order_rows, enable_dropout)
        assert self.spec.shared or inputs.duration_rows is not None, "Separate T5s each need rows of their own."
        if inputs.duration_rows is not None:
            duration = self.read(inputs.duration_rows, enable_dropout, of_durations=True)
        direct = None if inputs.direct_slot is None else order.at(inputs.direct_slot)
        starts = order.at(inputs.order_slot)
        if inputs.is_turned is not None:
            starts = starts._replace(order=jnp.where(inputs.is_turned[:, None], starts.order[:, ::-1], starts.order))
        outputs = self.conclude(starts, duration.at(inputs.duration_slot), direct, inputs.is_about_end)
        if inputs.span_rows is not None:
            span_logits = self.read_spans(inputs.span_rows, enable_dropout)
        return outputs._replace(span_logits=span_logits)

    @staticmethod
    def smallest_inputs() -> Inputs:
        """Returns the smallest inputs with which `init` creates every parameter."""
        rows, slot = TokenRows(jnp.ones((1, 2), int), jnp.zeros((1, 2), int)), jnp.ones(1, int)
        return Inputs(rows, rows, slot, slot, jnp.ones(1, bool), direct_slot=slot)


def conclusions(config: T5Config, spec: ModelSpec, head: Mapping[str, Any], *answers: Any) -> Probabilities[Array]:
    """Returns the probabilities that the rule gives. `head` has its parameters, and `answers` go to `conclude`."""
    return SymTimeNetwork(config, spec).bind({"params": {HEAD: head}}).conclude(*answers).probabilities()


def build(
    spec: ModelSpec,
    architecture: Architecture,
    dtype: str = "auto",
    dropout_rate: float = 0.0,
    inner_dropout_rate: float = 0.0,
    remat: bool = False,
    cudnn_attention: bool = False,
) -> SymTimeNetwork:
    """Returns the network that a spec describes, without its parameters.

    The options are those of `T5Config`, with two differences: `dtype` may be `auto`, and `cudnn_attention` takes
    effect only where cuDNN's gradients can be trusted.
    """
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
        layers_apart=spec.layers_apart,
        cudnn_attention=can_fuse and cudnn.may_train(architecture.head_width, learns_bias=not spec.lora_rank),
    )
    return SymTimeNetwork(config, spec)
