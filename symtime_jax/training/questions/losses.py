"""SymTime's joint loss, on the built-in trainer's batches and on seqio's. It needs neither t5x nor TensorFlow."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax

from symtime_jax.core.prompts import END_ID, PROMPTS, Prompt
from symtime_jax.core.units import UNITS, typical_units
from symtime_jax.nn.network import Outputs, SymTimeNetwork
from symtime_jax.nn.rules import Evidence
from symtime_jax.nn.values import UNLABELLED, AnswerLogits, Inputs, Labels, Lesson, TokenRows
from symtime_jax.tokens.questions import duration_answer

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
        """Returns the sum over all examples, with the distance and duration losses multiplied by `unit_weight`.

        Every example counts alike, a paragraph as much as a question.
        """
        questions = jnp.sum(self.relation + unit_weight * (self.distance + self.duration))
        return questions if self.spans is None else questions + self.spans.sum()

    def mean(self, unit_weight: float = 1.0) -> Float[Array, ""]:
        """Returns the `total` divided by the number of examples."""
        return self.total(unit_weight) / len(self.relation)

    def sums(self) -> dict[str, Array]:
        """Returns the sum of each kind of loss, under the name that it is logged by."""
        return {f"{name}_loss": values.sum() for name, values in self._asdict().items() if values is not None}


def example_losses(outputs: Outputs, labels: Labels) -> Losses:
    """Returns each example's losses.

    The relation's loss passes through the head, so a label about an end trains order, distance and duration.
    """
    logits, targets = outputs.span_logits, labels.spans
    losses = Losses(
        relation=_negative_log_likelihood(outputs.relation, labels.relation),
        distance=cross_entropy(outputs.evidence.distance, labels.distance),
        duration=cross_entropy(outputs.evidence.duration, labels.duration),
        spans=None if logits is None or targets is None else _span_losses(logits, targets),
    )
    return losses if labels.lesson is None else _with_lesson(losses, outputs.evidence, labels.lesson)


def _with_lesson(losses: Losses, evidence: Evidence, lesson: Lesson) -> Losses:
    """Gives the teacher its share of each loss. It teaches the evidence, from which an end follows by the rule."""

    def mixed(labelled: Array, logits: Array, taught: Array) -> Array:
        return (1 - lesson.share) * labelled + lesson.share * optax.softmax_cross_entropy(logits, taught)

    return losses._replace(
        relation=mixed(losses.relation, evidence.order, lesson.order),
        distance=mixed(losses.distance, evidence.distance, lesson.distance),
        duration=mixed(losses.duration, evidence.duration, lesson.duration),
    )


def token_losses(logits: Float[Array, "rows S V"], targets: Int[Array, "rows S"]) -> Float[Array, "rows S"]:
    """Returns the cross-entropy of each target token, or 0 where the target is padding."""
    return optax.softmax_cross_entropy_with_integer_labels(logits, targets) * (targets > 0)


def _span_losses(logits: Float[Array, "rows S V"], targets: Int[Array, "rows S"]) -> Float[Array, " rows"]:
    """Returns the mean loss of each row's target tokens."""
    return token_losses(logits, targets).sum(axis=1) / jnp.maximum(jnp.count_nonzero(targets, axis=1), 1)


def cross_entropy(logits: Float[Array, "*B N"], labels: Int[Array, " *B"]) -> Float[Array, " *B"]:
    """Returns the cross-entropy of each label, or 0 where it is `UNLABELLED`."""
    return _negative_log_likelihood(jax.nn.log_softmax(logits), labels)


def _negative_log_likelihood(log_probabilities: Float[Array, "*B N"], labels: Int[Array, " *B"]) -> Float[Array, " *B"]:
    chosen = jnp.take_along_axis(log_probabilities, jnp.maximum(labels, 0)[..., None], axis=-1)[..., 0]
    return jnp.where(labels == UNLABELLED, 0.0, -chosen)


class BatchLosses(NamedTuple):
    """The losses of a seqio batch, in the order of its rows, and the number of examples that the rows hold."""

    losses: Losses
    examples: Array


def answer_rows(network: SymTimeNetwork, params: Params, batch: Batch) -> Outputs:
    """Returns the network's outputs on a seqio batch with one example in each row. The targets are not read."""
    prompt = network.spec.wording
    prefixes = _repeated(prompt.start_prefix, len(batch["encoder_input_tokens"]))
    outputs = network.apply({"params": params}, _row_inputs(batch, prompt, prefixes), enable_dropout=False)
    assert isinstance(outputs, Outputs)
    return outputs


def joint_losses(network: SymTimeNetwork, params: Params, batch: Batch, dropout_key: Array | None) -> BatchLosses:
    """Returns SymTime's losses through the head, on a seqio batch with one example in each row.

    A row whose target is free text, such as a corrupted paragraph, has the mean loss of its tokens under the order
    model. A row of padding does not count as an example. Dropout is off if `dropout_key` is None.
    """
    prompt = network.spec.wording
    width = max(batch["decoder_target_tokens"].shape[1], len(prompt.start_prefix))
    given = _padded(batch["decoder_input_tokens"], width)
    targets = _padded(batch["decoder_target_tokens"], width)
    is_text = _is_text(targets, (targets > 0).astype(int), prompt)

    # The decoder is given a text's own tokens, and for a question the fixed prefix, as at prediction.
    prefixes = _padded(_repeated(prompt.start_prefix, len(targets)), width)
    decoder_tokens = jnp.where(is_text[:, :1], given, prefixes)
    inputs = _row_inputs(batch, prompt, decoder_tokens)
    outputs = network.apply({"params": params}, inputs, whole_vocabulary=True, **_dropout(dropout_key))
    assert isinstance(outputs, Outputs) and outputs.span_logits is not None

    # Under the blended rule each example has a second row, for its direct question. A text is in the first.
    logits_by_example = outputs.span_logits.reshape(len(targets), -1, *outputs.span_logits.shape[1:])
    text_logits = logits_by_example[:, 0]
    answer_targets = jnp.where(is_text, 0, targets)
    labels = _row_labels(given, answer_targets, prompt)
    text_targets = jnp.where(is_text, targets, 0)
    losses = example_losses(outputs._replace(span_logits=text_logits), labels._replace(spans=text_targets))
    return BatchLosses(losses, examples=jnp.count_nonzero(targets[:, 0]))


def direct_losses(network: SymTimeNetwork, params: Params, batch: Batch, dropout_key: Array | None) -> BatchLosses:
    """Returns one T5's losses on seqio's stock features, packed or not, with an entry for each decoder position.

    An example whose target is free text, such as a corrupted paragraph, has the mean loss of its tokens.
    Dropout is off if `dropout_key` is None.
    """
    prompt = PROMPTS[network.spec.prompt]
    given, targets = batch["decoder_input_tokens"], batch["decoder_target_tokens"]
    segments = batch.get("decoder_segment_ids", (targets > 0).astype(int))
    is_text = _is_text(targets, segments, prompt)

    # The distance is read after a fixed prefix, as at prediction, and so not after the true order.
    before, after = prompt.order_ids
    decoder_tokens = jnp.where((given == after) & ~is_text, before, given)
    rows = TokenRows(
        batch["encoder_input_tokens"],
        decoder_tokens,
        batch.get("encoder_segment_ids"),
        batch.get("decoder_segment_ids"),
    )
    bound = network.bind({"params": params}, rngs=_dropout(dropout_key)["rngs"])
    logits = bound.read_spans(rows, dropout_key is not None)
    answers = AnswerLogits.among(logits, network.spec.prompt)
    outputs = bound.conclude(answers, answers, None, jnp.zeros(targets.size, bool))

    answer_targets = jnp.where(is_text, 0, targets)
    labels = _token_labels(given, answer_targets, prompt)
    losses = example_losses(outputs, jax.tree.map(jnp.ravel, labels))

    text_targets = jnp.where(is_text, targets, 0)
    text_token_losses = token_losses(logits, text_targets)
    target_lengths = _same_example(segments).sum(axis=-1)
    losses = losses._replace(spans=text_token_losses / target_lengths)
    return BatchLosses(losses, examples=segments.max(axis=1).sum())


def _row_inputs(batch: Batch, prompt: Prompt, order_decoder_tokens: Int[Array, "B S"]) -> Inputs:
    """Returns the network's inputs for a seqio batch with one example in each row.

    The order model's decoder is given `order_decoder_tokens`. An answer is read at the last token of its question's
    fixed decoder prefix. That place is given as a slot, which counts through the decoder's rows laid end to end.
    """
    order_tokens = batch["encoder_input_tokens"]
    duration_tokens = batch.get("duration_input_tokens")
    direct_tokens = batch.get("direct_input_tokens")
    count, width = order_decoder_tokens.shape

    def last_slots(prefix: tuple[int, ...], slots_an_example: int) -> Array:
        return jnp.arange(count) * slots_an_example + len(prefix) - 1

    order_rows, slots_an_example = TokenRows(order_tokens, order_decoder_tokens), width
    if direct_tokens is not None:
        # Each direct question goes under its order question, so that both stay on the device that has their row.
        length = max(order_tokens.shape[1], direct_tokens.shape[1])
        paired = jnp.stack([_padded(order_tokens, length), _padded(direct_tokens, length)], axis=1)
        order_rows = TokenRows(paired.reshape(-1, length), order_decoder_tokens.repeat(2, axis=0))
        slots_an_example = 2 * width
    order_slot = last_slots(prompt.order_prefix, slots_an_example)
    direct_slot = None if direct_tokens is None else order_slot + width

    # A row's one question may be of either kind. The duration's prefix is the start of the order's, so the same
    # decoder row serves both, read at different slots.
    lone_slot = last_slots(prompt.duration_prefix, slots_an_example)
    inputs = Inputs(order_rows, None, order_slot, lone_slot, jnp.zeros(count, bool), direct_slot=direct_slot)
    if duration_tokens is None:
        return inputs
    if prompt.whose_ids:  # The one-pass form. `token_features` says what these tokens mean.
        whose = duration_tokens[:, 0]
        is_turned = whose == prompt.whose_ids[1]
        return inputs._replace(
            duration_slot=jnp.where(whose > 0, order_slot + duration_answer(is_turned), lone_slot),
            is_about_end=(duration_tokens == END_ID).any(axis=1),
            is_turned=is_turned,
        )
    return inputs._replace(
        duration_rows=TokenRows(duration_tokens, _repeated(prompt.duration_prefix, count)),
        duration_slot=last_slots(prompt.duration_prefix, len(prompt.duration_prefix)),
        is_about_end=duration_tokens[:, 0] > 0,
    )


def _is_text(targets: Int[Array, "B S"], segments: Int[Array, "B S"], prompt: Prompt) -> Bool[Array, "B S"]:
    """Returns, for each target token, whether its example's target is free text: none of the prompt's answers."""
    answers = _possible_answers(prompt)
    answer_lengths = [len(answer) for answer in answers]
    longest = max(answer_lengths)
    padded_answers = [answer + [0] * (longest - len(answer)) for answer in answers]
    answer_tokens_by_position = jnp.array(padded_answers).T

    same_example = _same_example(segments)
    positions = jnp.tril(same_example).sum(axis=-1) - 1  # Where each token is within its own example's target.
    target_lengths = same_example.sum(axis=-1)

    # The last axis of these two arrays runs over the answers.
    token_differs = answer_tokens_by_position[jnp.minimum(positions, longest - 1)] != targets[..., None]
    token_differs |= target_lengths[..., None] != jnp.array(answer_lengths)
    example_differs = (same_example[..., None] & token_differs[:, None]).any(axis=2)
    return example_differs.all(axis=-1) & (segments > 0)


def _possible_answers(prompt: Prompt) -> list[list[int]]:
    """Returns the target of every answer: each order with and without a distance, and each duration."""
    units = range(len(UNITS))
    orders = [prompt.order_target(before, distance) for before in (True, False) for distance in (None, *units)]
    durations = [prompt.duration_target(unit) for unit in units]
    return orders + durations


def _same_example(segments: Int[Array, "B S"]) -> Bool[Array, "B S S"]:
    """Returns, for every two positions of a row, whether they belong to the same example."""
    return segments[:, :, None] == segments[:, None, :]


def _repeated(prefix: tuple[int, ...], rows: int) -> Int[Array, "B S"]:
    return jnp.tile(jnp.array(prefix), (rows, 1))


def _padded(rows: Int[Array, "B T"], width: int) -> Int[Array, "B S"]:
    return jnp.pad(rows, [(0, 0), (0, width - rows.shape[1])])


def answer_tokens(outputs: Outputs, batch: Batch, prompt: Prompt) -> Int[Array, "B S"]:
    """Returns each row's answer as the tokens that a decoder would say, which the tasks' metrics read.

    The batch's targets only tell whether a row asks for an order or a duration.
    """
    units = range(len(UNITS))
    befores = [prompt.order_target(True, unit) for unit in units]
    afters = [prompt.order_target(False, unit) for unit in units]
    durations = [[*prompt.duration_target(unit), 0] for unit in units]  # Padded to the length of an order's answer.
    table = jnp.asarray(np.array([befores, afters, durations], np.int32))

    is_after = outputs.relation[:, 0] <= outputs.relation[:, 1]
    order_answers = table[is_after.astype(int), typical_units(jax.nn.softmax(outputs.evidence.distance))]
    duration_answers = table[2, typical_units(jax.nn.softmax(outputs.evidence.duration))]
    labels = _row_labels(batch["decoder_input_tokens"], batch["decoder_target_tokens"], prompt)
    asks_duration = labels.relation[:, None] == UNLABELLED
    return jnp.where(asks_duration, duration_answers, order_answers)


def with_decoded_text(network: SymTimeNetwork, params: Params, batch: Batch, answers: Array) -> Int[Array, "B S"]:
    """Returns `answers` with greedily decoded text in the rows that ask no question of ours.

    The batch's targets only tell which rows those are, and how long a text may be. T5 keeps no cache, so each token
    costs a whole pass. A batch with no such row costs nothing.
    """
    targets = batch["decoder_target_tokens"]
    is_text = _is_text(targets, (targets > 0).astype(int), PROMPTS[network.spec.prompt])[:, 0]
    length = targets.shape[1]

    def goes_on(state: tuple[Array, Array, Array]) -> Array:
        position, _, is_open = state
        return (position < length) & is_open.any()

    def add_token(state: tuple[Array, Array, Array]) -> tuple[Array, Array, Array]:
        position, decoded, is_open = state
        rows = TokenRows(batch["encoder_input_tokens"], jnp.pad(decoded, [(0, 0), (1, 0)])[:, :length])
        logits = jnp.asarray(network.apply({"params": params}, rows, method=network.read_spans))
        token = jnp.where(is_open, logits[:, position].argmax(axis=-1), 0)
        return position + 1, decoded.at[:, position].set(token), is_open & (token != END_ID)

    _, decoded, _ = jax.lax.while_loop(goes_on, add_token, (jnp.array(0), jnp.zeros_like(targets), is_text))
    width = max(length, answers.shape[1])
    return jnp.where(is_text[:, None], _padded(decoded, width), _padded(answers, width))


def _token_labels(given: Int[Array, "B S"], targets: Int[Array, "B S"], prompt: Prompt) -> Labels:
    """Returns the label that each target token stands for, where the decoder's input is `given`.

    A unit that follows "before" or "after" is a distance, and any other unit is a duration.
    """
    matches = AnswerLogits.of(targets[..., None] == jnp.array(prompt.answer_ids))

    def label(is_match: Array) -> Array:
        return jnp.where(is_match.any(axis=-1), is_match.argmax(axis=-1), UNLABELLED)

    relation, unit = label(matches.order), label(matches.unit)
    follows_order = jnp.isin(given, jnp.array(prompt.order_ids))
    return Labels(
        relation=relation,
        distance=jnp.where(follows_order, unit, UNLABELLED),
        duration=jnp.where(follows_order, UNLABELLED, unit),
    )


def _row_labels(given: Int[Array, "B S"], targets: Int[Array, "B S"], prompt: Prompt) -> Labels:
    """Returns the labels of rows that hold one example each. Any label is larger than `UNLABELLED`."""
    by_token = _token_labels(given, targets, prompt)
    return jax.tree.map(lambda labels: labels.max(axis=1), by_token)


def _dropout(key: Array | None) -> dict[str, Any]:
    return {"enable_dropout": key is not None, "rngs": None if key is None else {"dropout": key}}
