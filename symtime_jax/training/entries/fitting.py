"""Fitting the heads to labelled chronologies. The reader stays as it is, so each document is read only once."""

import dataclasses
import itertools
from collections.abc import Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import optax

from symtime_jax.nn.entry_heads import EntryLogits, entry_logits, initial_params
from symtime_jax.nn.params import FlatParams
from symtime_jax.nn.values import UNLABELLED
from symtime_jax.training.entries.examples import BATCH_MENTIONS, EntryExample, EntryTargets, batches
from symtime_jax.training.optimizer import AdamW

_FEWEST_STEPS = 20


@dataclasses.dataclass(frozen=True)
class HeadSettings:
    """How one set of heads is trained. The defaults were chosen on documents that were held out of the pool.

    Attributes:
        epochs: About how often each mention is seen.
        learning_rate, weight_decay: As for `AdamW`.
        dropout_rate: The share of the reader's states, and of the first layers' outputs, that is hidden in each step.
    """

    epochs: int = 10
    learning_rate: float = 2e-3
    weight_decay: float = 0.3
    dropout_rate: float = 0.35


def fit_heads(examples: Sequence[EntryExample], settings: HeadSettings, seed: int) -> FlatParams:
    """Trains one set of heads, and returns its parameters."""
    mentions = sum(len(example.inputs.neighbours) for example in examples)
    steps = max(_FEWEST_STEPS, settings.epochs * mentions // BATCH_MENTIONS)
    optimizer = AdamW(steps, settings.learning_rate, weight_decay=settings.weight_decay).transformation()

    def loss(params: FlatParams, batch: EntryExample, key: jax.Array) -> jax.Array:
        keys = (jax.random.fold_in(key, number) for number in itertools.count())

        def dropout(x: jax.Array) -> jax.Array:
            is_kept = jax.random.bits(next(keys), x.shape, jnp.uint8) >= round(256 * settings.dropout_rate)
            return jnp.where(is_kept, x / (1 - settings.dropout_rate), 0)

        return entry_loss(entry_logits(params, batch.inputs, dropout), batch.targets)

    @jax.jit
    def step(params: FlatParams, state: Any, batch: EntryExample, number: int) -> tuple[Any, Any]:
        key = jax.random.fold_in(jax.random.key(seed, impl="rbg"), number)
        updates, state = optimizer.update(jax.grad(loss)(params, batch, key), state, params)
        return optax.apply_updates(params, updates), state

    params = initial_params(examples[0].inputs, seed)
    state = optimizer.init(params)
    for number, batch in zip(range(steps), batches(examples, np.random.default_rng(seed)), strict=False):
        params, state = step(params, state, batch, number)
    return dict(jax.device_get(params))


def entry_loss(logits: EntryLogits, targets: EntryTargets) -> jax.Array:
    """Returns the sum of each head's mean cross-entropy. Several choices of anchor may give the right date."""

    def mean(losses: jax.Array, is_labelled: jax.Array) -> jax.Array:
        return jnp.sum(losses, where=is_labelled) / jnp.maximum(jnp.sum(is_labelled), 1)

    def of_classes(found: jax.Array, right: jax.Array) -> jax.Array:
        losses = optax.softmax_cross_entropy_with_integer_labels(found, jnp.maximum(right, 0))
        return mean(losses, right != UNLABELLED)

    def of_verdicts(found: jax.Array, right: jax.Array) -> jax.Array:
        return mean(optax.sigmoid_binary_cross_entropy(found, right), right != UNLABELLED)

    right_anchors = jnp.where(targets.anchor, jax.nn.log_softmax(logits.anchor), -1e4)
    return (
        of_classes(logits.importance, targets.importance)
        + 0.5 * of_verdicts(logits.lead, targets.lead)
        + 0.5 * of_classes(logits.standing, targets.standing)
        + 4 * of_verdicts(logits.same, targets.same)  # Few pairs are one event, so this loss is small.
        + of_verdicts(logits.before, targets.before)
        + mean(-jax.nn.logsumexp(right_anchors, axis=-1), targets.anchor.any(axis=-1))
    )
