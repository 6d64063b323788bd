"""SymTime whole: the arrays that it takes, and one or two T5s under the rule."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, NamedTuple

import flax.linen as nn
import jax
import jax.numpy as jnp

from symtime_jax.core.hypotheses import Probabilities
from symtime_jax.core.prompts import PROMPTS
from symtime_jax.core.spec import ModelSpec
from symtime_jax.nn import cudnn
from symtime_jax.nn.config import Architecture, T5Config
from symtime_jax.nn.devices import can_use_cudnn, choose_dtype
from symtime_jax.nn.rules import Evidence, SymTimeHead
from symtime_jax.nn.t5 import T5

if TYPE_CHECKING:
    from jaxtyping import Array, Float


AnyArray = Any  # NumPy on the host, JAX inside a compiled function.

UNLABELLED = -1

ORDER_MODEL, DURATION_MODEL, HEAD = "order_model", "duration_model", "head"


class TokenRows(NamedTuple):
    """Questions as rows of tokens. Segments number a row's questions from 1; without them a row holds one.

    A *slot* is a decoder position, counted across the rows: row × decoder length + column.
    `encoder_states` are the output of frozen layers, where the network has only those above them.
    """

    encoder_tokens: AnyArray
    decoder_tokens: AnyArray
    encoder_segments: AnyArray | None = None
    decoder_segments: AnyArray | None = None
    encoder_states: AnyArray | None = None


class Inputs(NamedTuple):
    """Examples as the network takes them, each pointing at the last slots of its questions.

    Without `duration_rows`, a shared T5 finds its duration questions among `order_rows`.
    `span_rows` hold the batch's corrupted paragraphs, one a row, for the order model.
    `direct_slot` is for the blended rule, and points among `order_rows`.
    """

    order_rows: TokenRows
    duration_rows: TokenRows | None
    order_slot: AnyArray
    duration_slot: AnyArray
    is_about_end: AnyArray
    span_rows: TokenRows | None = None
    direct_slot: AnyArray | None = None


class Labels(NamedTuple):
    """Each example's relation (0 before, 1 after), distance and duration, or `UNLABELLED`.

    `spans` has the target tokens of each span row, padded with 0.
    """

    relation: AnyArray
    distance: AnyArray
    duration: AnyArray
    spans: AnyArray | None = None


class Outputs(NamedTuple):
    relation: Float[Array, "B 2"]  # Log-probabilities of (before, after).
    evidence: Evidence
    span_logits: Float[Array, "rows S V"] | None = None

    def probabilities(self) -> Probabilities[Array]:
        return Probabilities(*map(jax.nn.softmax, (self.relation, *self.evidence)))


class AnswerLogits(NamedTuple):
    """The logits of the nine answer tokens, by name."""

    order: Any
    unit: Any

    @classmethod
    def of(cls, nine: Any) -> AnswerLogits:
        return cls(nine[..., :2], nine[..., 2:])

    @classmethod
    def among(cls, logits: Float[Array, "rows S V"], prompt: str) -> AnswerLogits:
        """From the logits of the whole vocabulary, with a row for each slot."""
        answer_ids = PROMPTS[prompt].answer_ids
        return cls.of(logits[..., jnp.array(answer_ids)].reshape(-1, len(answer_ids)))

    def at(self, last_slots: Any) -> AnswerLogits:
        """The answers of the questions that end at these decoder positions."""
        return AnswerLogits(self.order[last_slots - 1], self.unit[last_slots])


def t5_names(spec: ModelSpec) -> tuple[str, ...]:
    """The keys of the parameter tree that hold a T5."""
    return (ORDER_MODEL,) if spec.shared else (ORDER_MODEL, DURATION_MODEL)


def answer_logits(t5: T5, rows: TokenRows, prompt: str | None, enable_dropout: bool) -> Float[Array, "slots V"]:
    """At every decoder position of a bound T5, the logits of a prompt's answer tokens, or of the whole vocabulary."""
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
    """Training calls it whole. Prediction calls `read` and `conclude` apart, and so remembers each question."""

    config: T5Config
    spec: ModelSpec

    def setup(self) -> None:
        self.order_model, self.head = T5(self.config), SymTimeHead(self.spec.rule)
        if not self.spec.shared:
            self.duration_model = T5(self.config)

    def read(self, rows: TokenRows, enable_dropout: bool = False, of_durations: bool = False) -> AnswerLogits:
        t5 = self.duration_model if of_durations and not self.spec.shared else self.order_model
        return AnswerLogits.of(answer_logits(t5, rows, self.spec.prompt, enable_dropout))

    def read_spans(self, rows: TokenRows, enable_dropout: bool = False) -> Float[Array, "rows S V"]:
        return answer_logits(self.order_model, rows, None, enable_dropout).reshape(*rows.decoder_tokens.shape, -1)

    def conclude(
        self, order: AnswerLogits, duration: AnswerLogits, direct: AnswerLogits | None, is_about_end: Array
    ) -> Outputs:
        """From the answers to each pair's questions."""
        evidence = Evidence(order.order, order.unit, duration.unit)
        return Outputs(self.head(evidence, is_about_end, None if direct is None else direct.order), evidence)

    def __call__(self, inputs: Inputs, *, enable_dropout: bool = True, whole_vocabulary: bool = False) -> Outputs:
        """With `whole_vocabulary`, the `span_logits` are those of `order_rows`, which may then hold any text."""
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
        outputs = self.conclude(
            order.at(inputs.order_slot), duration.at(inputs.duration_slot), direct, inputs.is_about_end
        )
        if inputs.span_rows is not None:
            span_logits = self.read_spans(inputs.span_rows, enable_dropout)
        return outputs._replace(span_logits=span_logits)

    @staticmethod
    def smallest_inputs() -> Inputs:
        """Inputs for `init`, which create every parameter."""
        rows, slot = TokenRows(jnp.ones((1, 2), int), jnp.zeros((1, 2), int)), jnp.ones(1, int)
        return Inputs(rows, rows, slot, slot, jnp.ones(1, bool), direct_slot=slot)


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
