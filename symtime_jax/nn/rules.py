"""The rules: from start order, distance and duration to "before or after"."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

import flax.linen as nn
import jax
import jax.numpy as jnp

from symtime_jax.core.spec import check_rule
from symtime_jax.core.units import UNITS
from symtime_jax.nn.layers import parameter

if TYPE_CHECKING:
    from jaxtyping import Array, Bool, Float


RULES_WITH_TIES = ("probabilistic", "blended")

SIGN_SHARPNESS = 10_000.0
# Adam moves a parameter by about the learning rate a step: too little for a logit in a short fine-tune.
TIE_GAIN = 20.0


def has_parameters(rule: str) -> bool:
    return rule in RULES_WITH_TIES


class Evidence(NamedTuple):
    """T5's logits for each example. Pairs are always (before, after)."""

    order: Float[Array, "*B 2"]
    distance: Float[Array, "*B U"]
    duration: Float[Array, "*B U"]


def paper_rule(evidence: Evidence) -> Float[Array, "*B 2"]:
    """Equations 1 and 2 of Zhou et al.: A ends first when signed distance + duration is negative."""
    order, distance, duration = map(jax.nn.softmax, evidence)
    steps = jnp.arange(len(UNITS))
    # The tanh is a sign: its gradient is zero, except for a spike at an even order.
    direction = jax.lax.stop_gradient(jnp.tanh(SIGN_SHARPNESS * (order[..., 1] - order[..., 0])))
    end = jnp.sum(distance * steps, axis=-1) * direction + jnp.sum(duration * steps, axis=-1)
    return jax.nn.log_softmax(jnp.stack([-end, end], axis=-1))


def probabilistic_rule(evidence: Evidence, tie_logits: Float[Array, " U"]) -> Float[Array, "*B 2"]:
    """A ends first when it starts first and is shorter than the distance.

    Where both fall in one unit, A is the shorter with probability sigmoid(`tie_logits`). Each outcome is
    summed on its own, in log space: log(1 - p) loses its gradient as p nears 1.
    """
    order, distance, duration = map(jax.nn.log_softmax, evidence)
    joint = distance[..., :, None] + duration[..., None, :]
    tie, at_most = jnp.eye(len(UNITS)), jnp.tri(len(UNITS), dtype=bool)
    shorter = jax.nn.logsumexp(joint + tie * jax.nn.log_sigmoid(tie_logits), axis=(-2, -1), where=at_most)
    longer = jax.nn.logsumexp(joint + tie * jax.nn.log_sigmoid(-tie_logits), axis=(-2, -1), where=at_most.T)
    return jnp.stack([order[..., 0] + shorter, jnp.logaddexp(order[..., 1], order[..., 0] + longer)], axis=-1)


class SymTimeHead(nn.Module):
    """Log-probabilities of (before, after). Start hypotheses use the order alone, and end hypotheses the rule.

    The blended rule also takes `direct`, the logits of the question about the end. It gives the mean of two
    log-probabilities: its softmax is the blend, and as a loss it makes each of the two learn to answer alone.
    """

    rule: str

    @nn.compact
    def __call__(
        self, evidence: Evidence, is_about_end: Bool[Array, " *B"], direct: Float[Array, "*B 2"] | None = None
    ) -> Float[Array, "*B 2"]:
        check_rule(self.rule)
        order = jax.nn.log_softmax(evidence.order)
        if self.rule == "direct":
            return order
        if self.rule == "paper":
            end = paper_rule(evidence)
        else:
            ties = parameter(self, "ties", nn.initializers.zeros, stack=len(UNITS))
            end = probabilistic_rule(evidence, TIE_GAIN * ties)
        if self.rule == "blended":
            assert direct is not None, "The blended rule needs the direct question's answer."
            end = (end + jax.nn.log_softmax(direct)) / 2
        return jnp.where(is_about_end[..., None], end, order)
