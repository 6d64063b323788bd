"""SymTime's joint loss, on the built-in trainer's batches and on seqio's. It needs neither t5x nor TensorFlow."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax

from symtime_jax.core.prompts import FIRST_SENTINEL_ID, PROMPTS, Prompt
from symtime_jax.core.units import UNITS
from symtime_jax.nn.network import (
    UNLABELLED,
    AnswerLogits,
    Inputs,
    Labels,
    Outputs,
    SymTimeNetwork,
    TokenRows,
)

if TYPE_CHECKING:
    from jaxtyping import Array, Float, Int


Batch = Mapping[str, Any]
Params = Mapping[str, Any]


class Losses(NamedTuple):
    """Each example's cross-entropies, which are 0 where it has no such label. `spans` has one for each span row."""

    relation: Float[Array, " B"]
    distance: Float[Array, " B"]
    duration: Float[Array, " B"]
    spans: Float[Array, " rows"] | None = None

    def total(self, unit_weight: float = 1.0) -> Float[Array, ""]:
        """Every example counts alike, a paragraph as much as a question."""
        questions = jnp.sum(self.relation + unit_weight * (self.distance + self.duration))
        return questions if self.spans is None else questions + self.spans.sum()

    def mean(self, unit_weight: float = 1.0) -> Float[Array, ""]:
        return self.total(unit_weight) / len(self.relation)

    def sums(self) -> dict[str, Array]:
        """Each part's sum, under the name that it is logged by."""
        return {f"{name}_loss": values.sum() for name, values in self._asdict().items() if values is not None}


def example_losses(outputs: Outputs, labels: Labels) -> Losses:
    """The relation's loss passes through the head, and so an end label trains order, distance and duration."""
    logits, targets = outputs.span_logits, labels.spans
    return Losses(
        relation=_negative_log_likelihood(outputs.relation, labels.relation),
        distance=cross_entropy(outputs.evidence.distance, labels.distance),
        duration=cross_entropy(outputs.evidence.duration, labels.duration),
        spans=None if logits is None or targets is None else _span_losses(logits, targets),
    )


def token_losses(logits: Float[Array, "rows S V"], targets: Int[Array, "rows S"]) -> Float[Array, "rows S"]:
    return optax.softmax_cross_entropy_with_integer_labels(logits, targets) * (targets > 0)


def _span_losses(logits: Float[Array, "rows S V"], targets: Int[Array, "rows S"]) -> Float[Array, " rows"]:
    """The mean over each row's target tokens."""
    return token_losses(logits, targets).sum(axis=1) / jnp.maximum(jnp.count_nonzero(targets, axis=1), 1)


def cross_entropy(logits: Float[Array, "*B N"], labels: Int[Array, " *B"]) -> Float[Array, " *B"]:
    return _negative_log_likelihood(jax.nn.log_softmax(logits), labels)


def _negative_log_likelihood(log_probabilities: Float[Array, "*B N"], labels: Int[Array, " *B"]) -> Float[Array, " *B"]:
    chosen = jnp.take_along_axis(log_probabilities, jnp.maximum(labels, 0)[..., None], axis=-1)[..., 0]
    return jnp.where(labels == UNLABELLED, 0.0, -chosen)


class BatchLosses(NamedTuple):
    """Losses with the rows as their leading part, and how many examples the rows hold."""

    losses: Losses
    examples: Array


def answer_rows(network: SymTimeNetwork, params: Params, batch: Batch, dropout_key: Array | None = None) -> Outputs:
    """The network's outputs on rows of one example each. They do not depend on the targets."""
    prompt, tokens = PROMPTS[network.spec.prompt], batch["encoder_input_tokens"]
    count = len(tokens)

    def rows(tokens: Array, prefix: tuple[int, ...]) -> TokenRows:
        return TokenRows(tokens, jnp.tile(jnp.array(prefix), (len(tokens), 1)))

    def last_slots(read: tuple[int, ...], given: tuple[int, ...]) -> Array:
        return jnp.arange(count) * len(given) + len(read) - 1

    order, duration = prompt.order_prefix, prompt.duration_prefix
    if (second := batch.get("duration_input_tokens")) is None:
        # A row's one question may be of either kind, and the order's prefix opens with the duration's.
        duration_rows, duration_slot, is_about_end = None, last_slots(duration, order), jnp.zeros(count, bool)
    else:
        duration_rows, duration_slot = rows(second, duration), last_slots(duration, duration)
        is_about_end = second[:, 0] > 0
    inputs = Inputs(rows(tokens, order), duration_rows, last_slots(order, order), duration_slot, is_about_end)
    if (third := batch.get("direct_input_tokens")) is not None:
        # Each direct question goes under its order question, so that both stay on the device that has their row.
        width = max(tokens.shape[1], third.shape[1])
        pairs = jnp.stack([jnp.pad(each, [(0, 0), (0, width - each.shape[1])]) for each in (tokens, third)], axis=1)
        order_slot = last_slots(order, order + order)
        inputs = inputs._replace(
            order_rows=rows(pairs.reshape(-1, width), order), order_slot=order_slot, direct_slot=order_slot + len(order)
        )
    outputs = network.apply({"params": params}, inputs, **_dropout(dropout_key))
    assert isinstance(outputs, Outputs)
    return outputs


def joint_losses(network: SymTimeNetwork, params: Params, batch: Batch, dropout_key: Array | None) -> BatchLosses:
    """SymTime's losses through the head, on rows of one example each. A row of padding is none."""
    labels = _row_labels(batch, PROMPTS[network.spec.prompt])
    losses = example_losses(answer_rows(network, params, batch, dropout_key), labels)
    return BatchLosses(losses, jnp.count_nonzero(batch["decoder_target_tokens"][:, 0]))


def direct_losses(
    network: SymTimeNetwork, params: Params, batch: Batch, dropout_key: Array | None, with_spans: bool
) -> BatchLosses:
    """One T5's losses on seqio's stock features, packed or not. Each decoder position carries its own token's."""
    prompt, targets = PROMPTS[network.spec.prompt], batch["decoder_target_tokens"]
    segments = batch.get("decoder_segment_ids", (targets > 0).astype(int))
    together = segments[:, :, None] == segments[:, None, :]
    is_span = (together & (targets[:, None, :] == FIRST_SENTINEL_ID)).any(axis=-1)
    # The distance is read after a fixed prefix, as at prediction, and so not after the true order.
    before, after = prompt.order_ids
    given = batch["decoder_input_tokens"]
    inputs = batch["encoder_input_tokens"], jnp.where((given == after) & ~is_span, before, given)
    rows = TokenRows(*inputs, batch.get("encoder_segment_ids"), batch.get("decoder_segment_ids"))
    bound = network.bind({"params": params}, rngs=_dropout(dropout_key)["rngs"])
    if with_spans:
        logits = bound.read_spans(rows, dropout_key is not None)
        answers = AnswerLogits.of(logits[..., jnp.array(prompt.answer_ids)].reshape(targets.size, -1))
    else:
        answers = bound.read(rows, dropout_key is not None)
    outputs = bound.conclude(answers, answers, None, jnp.zeros(targets.size, bool))
    labels = _token_labels(given, jnp.where(is_span, 0, targets), prompt)
    losses = example_losses(outputs, jax.tree.map(jnp.ravel, labels))
    if with_spans:
        losses = losses._replace(spans=token_losses(logits, jnp.where(is_span, targets, 0)) / together.sum(axis=-1))
    return BatchLosses(losses, segments.max(axis=1).sum())


def answer_tokens(outputs: Outputs, batch: Batch, prompt: Prompt) -> Int[Array, "B S"]:
    """The answers as the text that the tasks' metrics read. The targets only tell which kind of answer is due."""
    units = range(len(UNITS))
    texts = [[prompt.order_target(before, unit) for unit in units] for before in (True, False)]
    texts.append([[*prompt.duration_target(unit), 0] for unit in units])
    table = jnp.asarray(np.array(texts, np.int32))
    is_after = outputs.relation[:, 0] <= outputs.relation[:, 1]
    order = table[is_after.astype(int), outputs.evidence.distance.argmax(axis=-1)]
    duration = table[2, outputs.evidence.duration.argmax(axis=-1)]
    return jnp.where(_row_labels(batch, prompt).relation[:, None] == UNLABELLED, duration, order)


def _token_labels(given: Int[Array, "B S"], targets: Int[Array, "B S"], prompt: Prompt) -> Labels:
    """The label that each target token stands for. A unit is a distance where the decoder was given an order."""
    matches = targets[..., None] == jnp.array(prompt.answer_ids)

    def label(matches: Array) -> Array:
        return jnp.where(matches.any(axis=-1), matches.argmax(axis=-1), UNLABELLED)

    relation, unit = map(label, AnswerLogits.of(matches))
    follows_order = jnp.isin(given, jnp.array(prompt.order_ids))
    return Labels(relation, jnp.where(follows_order, unit, UNLABELLED), jnp.where(follows_order, UNLABELLED, unit))


def _row_labels(batch: Batch, prompt: Prompt) -> Labels:
    by_token = _token_labels(batch["decoder_input_tokens"], batch["decoder_target_tokens"], prompt)
    return jax.tree.map(lambda labels: labels.max(axis=1), by_token)


def _dropout(key: Array | None) -> dict[str, Any]:
    return {"enable_dropout": key is not None, "rngs": None if key is None else {"dropout": key}}
