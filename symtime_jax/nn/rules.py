"""The rules that decide whether event A ends before or after event B starts.

A rule works this out from three things that the network estimates:

    order     whether A starts before or after B starts
    distance  how far apart the two starts are, in one of seven units from minutes to decades
    duration  how long A lasts, in the same units

If A starts days before B and lasts hours, it ends before B starts. If it lasts weeks, it does not. Every rule is
differentiable, so a label about an end also trains the estimates that it rests on.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np

from symtime_jax.core.errors import require
from symtime_jax.core.rules import find_rule
from symtime_jax.core.units import UNITS
from symtime_jax.nn.layers import parameter

if TYPE_CHECKING:
    from jaxtyping import Array, Bool, Float


# The paper's rule takes the sign of x as tanh(SIGN_SHARPNESS * x).
SIGN_SHARPNESS = 10_000.0
# The tie logits are their parameters times this gain. Adam moves a parameter by about the learning rate in each step,
# which alone would be too little for a logit in a short fine-tune.
TIE_GAIN = 20.0


class Evidence(NamedTuple):
    """The network's logits about each pair of events, from which a rule draws its conclusion.

    Attributes:
        order: Whether A starts (before, after) B starts.
        distance: The unit of the time between the two starts.
        duration: The unit of how long A lasts.
    """

    order: Float[Array, "*B 2"]
    distance: Float[Array, "*B U"]
    duration: Float[Array, "*B U"]


def paper_rule(evidence: Evidence) -> Float[Array, "*B 2"]:
    """Returns the log-probabilities that A ends (before, after) B starts, by equations 1 and 2 of Zhou et al.

    The units are numbered from 0 to 6, and the distance and the duration are each reduced to their expected number.
    The distance counts as negative if A starts first. Adding the duration then gives A's end relative to B's start,
    and A ends first if that is negative.
    """
    order, distance, duration = map(jax.nn.softmax, evidence)
    unit_numbers = jnp.arange(len(UNITS))
    # This is -1 if A starts first, and +1 otherwise. Its gradient is stopped, because it is zero everywhere except
    # for a spike where both orders are equally likely.
    direction = jax.lax.stop_gradient(jnp.tanh(SIGN_SHARPNESS * (order[..., 1] - order[..., 0])))
    start_of_a = jnp.sum(distance * unit_numbers, axis=-1) * direction
    end_of_a = start_of_a + jnp.sum(duration * unit_numbers, axis=-1)
    return jax.nn.log_softmax(jnp.stack([-end_of_a, end_of_a], axis=-1))


def probabilistic_rule(evidence: Evidence, tie_logits: Float[Array, " U"] | float = 0.0) -> Float[Array, "*B 2"]:
    """Returns the log-probabilities that A ends (before, after) B starts, taking the three estimates as independent.

        P(ends before) = P(starts before) * P(duration < distance)
        P(ends after)  = P(starts before) * P(duration > distance) + P(starts after)

    Each outcome is summed on its own in log space, because log(1 - p) loses its gradient as p nears 1.

    Args:
        evidence: The logits of the order, the distance and the duration.
        tie_logits: For each unit, the log-odds that the duration is the shorter when it and the distance both fall
            in that unit. By default a tie is even.
    """
    order, distance, duration = map(jax.nn.log_softmax, evidence)
    # A table of log-probabilities, with a row for each unit of distance and a column for each unit of duration.
    joint = distance[..., :, None] + duration[..., None, :]
    is_tie = jnp.eye(len(UNITS))
    may_be_shorter = jnp.tri(len(UNITS), dtype=bool)
    shorter = jax.nn.logsumexp(joint + is_tie * jax.nn.log_sigmoid(tie_logits), axis=(-2, -1), where=may_be_shorter)
    longer = jax.nn.logsumexp(joint + is_tie * jax.nn.log_sigmoid(-tie_logits), axis=(-2, -1), where=may_be_shorter.T)
    ends_before = order[..., 0] + shorter
    ends_after = jnp.logaddexp(order[..., 1], order[..., 0] + longer)
    return jnp.stack([ends_before, ends_after], axis=-1)


def learnt_ties_rule(evidence: Evidence, ties: Float[Array, " U"]) -> Float[Array, "*B 2"]:
    """The rule `probabilistic` as models have it: `probabilistic_rule`, with the tie logits as scaled parameters."""
    return probabilistic_rule(evidence, TIE_GAIN * ties)


def direct_rule(evidence: Evidence) -> Float[Array, "*B 2"]:
    """Works nothing out. T5 was asked about the end itself, and its answer is `evidence.order`."""
    return jax.nn.log_softmax(evidence.order)


def blended_rule(evidence: Evidence, direct: Float[Array, "*B 2"], ties: Float[Array, " U"]) -> Float[Array, "*B 2"]:
    """Returns the mean of the log-probabilities of `learnt_ties_rule` and of T5's `direct` answer about the end.

    The softmax of that mean is the blend. It is left unnormalised so that, as a loss, it teaches each to answer alone.
    """
    return (learnt_ties_rule(evidence, ties) + jax.nn.log_softmax(direct)) / 2


class SymTimeHead(nn.Module):
    """Answers hypotheses about a start from the order alone, and hypotheses about an end by a rule.

    Its inputs may have any leading axes, and may come from any model.

    Attributes:
        rule: `paper`, `probabilistic`, `direct`, `blended`, or a name that was given to `register_rule`.
    """

    rule: str

    @nn.compact
    def __call__(
        self, evidence: Evidence, is_about_end: Bool[Array, " *B"], direct: Float[Array, "*B 2"] | None = None
    ) -> Float[Array, "*B 2"]:
        """Returns the log-probabilities of (before, after) for each pair.

        Args:
            evidence: The network's logits about each pair.
            is_about_end: Whether each hypothesis is about A's end rather than its start.
            direct: The logits of T5's answer when it is asked about the end itself. Only the blended rule uses them.
        """
        rule = find_rule(self.rule)
        arguments = {
            name: self._parameter(name, np.array(first, np.float32)) for name, first in rule.parameters.items()
        }
        if rule.needs.direct:
            require(direct is not None, f"The rule {self.rule!r} needs the direct question's logits. Give `direct`.")
            arguments["direct"] = jnp.asarray(direct)
        end = rule(evidence, **arguments)
        require(
            end.shape == evidence.order.shape,
            f"The rule {self.rule!r} gives the shape {end.shape}. Give (before, after): {evidence.order.shape}.",
        )
        return jnp.where(jnp.asarray(is_about_end)[..., None], end, jax.nn.log_softmax(evidence.order))

    def _parameter(self, name: str, first: np.ndarray) -> Array:
        """Stores the parameter flat, so that one logical axis, which is never split, serves any shape."""
        return parameter(self, name, lambda *_: jnp.ravel(first), stack=first.size).reshape(first.shape)
