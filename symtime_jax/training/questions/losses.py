"""SymTime's joint loss, on the built-in trainer's batches and on seqio's. It needs neither t5x nor TensorFlow."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax

from symtime_jax.core.prompts import PROMPTS, Prompt
from symtime_jax.core.units import UNITS, typical_units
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
    from jaxtyping import Array, Bool, Float, Int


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


def answer_rows(network: SymTimeNetwork, params: Params, batch: Batch) -> Outputs:
    """The network's outputs on rows of one example each. They do not depend on the targets."""
    prompt = PROMPTS[network.spec.prompt]
    prefixes = _repeated(prompt.order_prefix, len(batch["encoder_input_tokens"]))
    outputs = network.apply({"params": params}, _row_inputs(batch, prompt, prefixes), enable_dropout=False)
    assert isinstance(outputs, Outputs)
    return outputs


def joint_losses(network: SymTimeNetwork, params: Params, batch: Batch, dropout_key: Array | None) -> BatchLosses:
    """SymTime's losses through the head, on rows of one example each. A row of padding is none.

    A row whose target is no answer has the mean loss of its tokens, under the order model.
    """
    prompt = PROMPTS[network.spec.prompt]
    width = max(batch["decoder_target_tokens"].shape[1], len(prompt.order_prefix))
    given, targets = (_padded(batch[name], width) for name in ("decoder_input_tokens", "decoder_target_tokens"))
    is_text = _is_text(targets, (targets > 0).astype(int), prompt)
    prefixes = _padded(_repeated(prompt.order_prefix, len(targets)), width)
    inputs = _row_inputs(batch, prompt, jnp.where(is_text[:, :1], given, prefixes))
    outputs = network.apply({"params": params}, inputs, whole_vocabulary=True, **_dropout(dropout_key))
    assert isinstance(outputs, Outputs) and outputs.span_logits is not None

    # Under the blended rule, every second row is a direct question.
    own_logits = outputs.span_logits.reshape(len(targets), -1, *outputs.span_logits.shape[1:])[:, 0]
    labels = _row_labels(given, jnp.where(is_text, 0, targets), prompt)._replace(spans=jnp.where(is_text, targets, 0))
    losses = example_losses(outputs._replace(span_logits=own_logits), labels)
    return BatchLosses(losses, jnp.count_nonzero(targets[:, 0]))


def direct_losses(network: SymTimeNetwork, params: Params, batch: Batch, dropout_key: Array | None) -> BatchLosses:
    """One T5's losses on seqio's stock features, packed or not. Each decoder position carries its own token's.

    An example whose target is no answer, such as a corrupted paragraph, has the mean loss of its tokens.
    """
    prompt, targets = PROMPTS[network.spec.prompt], batch["decoder_target_tokens"]
    segments = batch.get("decoder_segment_ids", (targets > 0).astype(int))
    is_text = _is_text(targets, segments, prompt)

    # The distance is read after a fixed prefix, as at prediction, and so not after the true order.
    before, after = prompt.order_ids
    given = batch["decoder_input_tokens"]
    inputs = batch["encoder_input_tokens"], jnp.where((given == after) & ~is_text, before, given)
    rows = TokenRows(*inputs, batch.get("encoder_segment_ids"), batch.get("decoder_segment_ids"))
    bound = network.bind({"params": params}, rngs=_dropout(dropout_key)["rngs"])
    logits = bound.read_spans(rows, dropout_key is not None)
    answers = AnswerLogits.among(logits, network.spec.prompt)
    outputs = bound.conclude(answers, answers, None, jnp.zeros(targets.size, bool))

    labels = _token_labels(given, jnp.where(is_text, 0, targets), prompt)
    losses = example_losses(outputs, jax.tree.map(jnp.ravel, labels))
    text_losses = token_losses(logits, jnp.where(is_text, targets, 0)) / _together(segments).sum(axis=-1)
    return BatchLosses(losses._replace(spans=text_losses), segments.max(axis=1).sum())


def _row_inputs(batch: Batch, prompt: Prompt, order_decoder_tokens: Int[Array, "B S"]) -> Inputs:
    """The network's inputs from rows of one example each, whose order model's decoder is given these tokens."""
    tokens, (count, width) = batch["encoder_input_tokens"], order_decoder_tokens.shape

    def last_slots(prefix: tuple[int, ...], slots_an_example: int) -> Array:
        return jnp.arange(count) * slots_an_example + len(prefix) - 1

    order, duration = prompt.order_prefix, prompt.duration_prefix
    if (second := batch.get("duration_input_tokens")) is None:
        # A row's one question may be of either kind, and the order's prefix opens with the duration's.
        duration_rows, duration_slot, is_about_end = None, last_slots(duration, width), jnp.zeros(count, bool)
    else:
        duration_rows, duration_slot = (
            TokenRows(second, _repeated(duration, count)),
            last_slots(duration, len(duration)),
        )
        is_about_end = second[:, 0] > 0
    order_rows = TokenRows(tokens, order_decoder_tokens)
    inputs = Inputs(order_rows, duration_rows, last_slots(order, width), duration_slot, is_about_end)
    if (third := batch.get("direct_input_tokens")) is None:
        return inputs

    # Each direct question goes under its order question, so that both stay on the device that has their row.
    length = max(tokens.shape[1], third.shape[1])
    pairs = jnp.stack([_padded(tokens, length), _padded(third, length)], axis=1).reshape(-1, length)
    order_slot = last_slots(order, 2 * width)
    order_rows = TokenRows(pairs, order_decoder_tokens.repeat(2, axis=0))
    return inputs._replace(order_rows=order_rows, order_slot=order_slot, direct_slot=order_slot + width)


def _is_text(targets: Int[Array, "B S"], segments: Int[Array, "B S"], prompt: Prompt) -> Bool[Array, "B S"]:
    """For each target token, whether its example's target is anything else than one of the prompt's answers."""
    units = range(len(UNITS))
    answers = [prompt.order_target(before, unit) for before in (True, False) for unit in (None, *units)]
    answers += [prompt.duration_target(unit) for unit in units]
    longest = max(map(len, answers))
    by_position = jnp.array([answer + [0] * (longest - len(answer)) for answer in answers]).T

    together = _together(segments)
    positions, lengths = jnp.tril(together).sum(axis=-1) - 1, together.sum(axis=-1)
    differs = by_position[jnp.minimum(positions, longest - 1)] != targets[..., None]
    differs |= lengths[..., None] != jnp.array(list(map(len, answers)))
    example_differs = (together[..., None] & differs[:, None]).any(axis=2)
    return example_differs.all(axis=-1) & (segments > 0)


def _together(segments: Int[Array, "B S"]) -> Bool[Array, "B S S"]:
    return segments[:, :, None] == segments[:, None, :]


def _repeated(prefix: tuple[int, ...], rows: int) -> Int[Array, "B S"]:
    return jnp.tile(jnp.array(prefix), (rows, 1))


def _padded(rows: Int[Array, "B T"], width: int) -> Int[Array, "B S"]:
    return jnp.pad(rows, [(0, 0), (0, width - rows.shape[1])])


def answer_tokens(outputs: Outputs, batch: Batch, prompt: Prompt) -> Int[Array, "B S"]:
    """The answers as the text that the tasks' metrics read. The targets only tell which kind of answer is due."""
    units = range(len(UNITS))
    texts = [[prompt.order_target(before, unit) for unit in units] for before in (True, False)]
    texts.append([[*prompt.duration_target(unit), 0] for unit in units])
    table = jnp.asarray(np.array(texts, np.int32))
    is_after = outputs.relation[:, 0] <= outputs.relation[:, 1]
    order = table[is_after.astype(int), typical_units(jax.nn.softmax(outputs.evidence.distance))]
    duration = table[2, typical_units(jax.nn.softmax(outputs.evidence.duration))]
    labels = _row_labels(batch["decoder_input_tokens"], batch["decoder_target_tokens"], prompt)
    return jnp.where(labels.relation[:, None] == UNLABELLED, duration, order)


def _token_labels(given: Int[Array, "B S"], targets: Int[Array, "B S"], prompt: Prompt) -> Labels:
    """The label that each target token stands for. A unit is a distance where the decoder was given an order."""
    matches = targets[..., None] == jnp.array(prompt.answer_ids)

    def label(matches: Array) -> Array:
        return jnp.where(matches.any(axis=-1), matches.argmax(axis=-1), UNLABELLED)

    relation, unit = map(label, AnswerLogits.of(matches))
    follows_order = jnp.isin(given, jnp.array(prompt.order_ids))
    return Labels(relation, jnp.where(follows_order, unit, UNLABELLED), jnp.where(follows_order, UNLABELLED, unit))


def _row_labels(given: Int[Array, "B S"], targets: Int[Array, "B S"], prompt: Prompt) -> Labels:
    by_token = _token_labels(given, targets, prompt)
    return jax.tree.map(lambda labels: labels.max(axis=1), by_token)


def _dropout(key: Array | None) -> dict[str, Any]:
    return {"enable_dropout": key is not None, "rngs": None if key is None else {"dropout": key}}
