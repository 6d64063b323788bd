"""The head and its loss, against cases worked out from the equations."""

import functools
import math

import jax
import numpy as np
import pytest

from symtime_jax import paper_rule, probabilistic_rule
from symtime_jax.nn.network import Outputs
from symtime_jax.nn.rules import TIE_GAIN, Evidence, SymTimeHead
from symtime_jax.nn.values import UNLABELLED, Labels
from symtime_jax.training.questions.losses import example_losses
from tests.helpers import devices, python


def evidence(before, distance, duration):
    """One example, from the probability of "before" and two {unit number: probability}."""
    units = ([[chances.get(unit, 1e-30) for unit in range(7)]] for chances in (distance, duration))
    return Evidence(np.log([[before, 1 - before]]), *map(np.log, units))


def head(rule, evidence, is_about_end=True, tie=0.5):
    ties = np.broadcast_to(np.log(np.divide(tie, np.subtract(1, tie))) / TIE_GAIN, 7)
    params = {"ties": ties} if rule == "probabilistic" else {}
    return jax.jit(SymTimeHead(rule).apply)({"params": params}, evidence, np.full(len(evidence.order), is_about_end))


@pytest.mark.parametrize(
    ("case", "end"),
    [
        (evidence(0.9, {2: 1}, {1: 1}), -2 + 1),  # Starts days earlier and lasts hours.
        (evidence(0.9, {1: 1}, {5: 1}), -1 + 5),  # Starts hours earlier and lasts years.
        (evidence(0.2, {3: 1}, {0: 1}), 3 + 0),  # Starts later.
        (evidence(0.51, {2: 0.5, 6: 0.5}, {0: 0.75, 4: 0.25}), -4 + 1),  # Only the order's sign counts.
        (evidence(0.5, {6: 1}, {1: 1}), 0 + 1),
    ],
)
def test_paper_rule(case, end):
    before = math.exp(-end) / (math.exp(-end) + math.exp(end))
    np.testing.assert_allclose(np.exp(head("paper", case)), [[before, 1 - before]], rtol=1e-4)


def test_no_gradient_reaches_the_order_under_the_paper_rule():
    gradient = jax.grad(lambda case: head("paper", case)[0, 0])(evidence(0.50001, {1: 0.5, 2: 0.5}, {0: 0.5, 3: 0.5}))
    assert not gradient.order.any()
    assert gradient.distance[0, 2] > 0 > gradient.duration[0, 3]


@pytest.mark.parametrize(
    ("case", "tie", "before"),
    [
        (evidence(0.9, {2: 1}, {1: 1}), 0.5, 0.9),
        (evidence(0.9, {1: 1}, {5: 1}), 0.5, 0),
        (evidence(0.9, {0: 1}, {0: 1}), 0.8, 0.9 * 0.8),  # Minutes against minutes can come out "before".
        (
            evidence(0.8, {0: 0.5, 2: 0.5}, {0: 0.6, 2: 0.3, 4: 0.1}),
            [0.9, 0.5, 0.2, 0.5, 0.5, 0.5, 0.5],
            0.8 * (0.5 * 0.6 + 0.9 * 0.5 * 0.6 + 0.2 * 0.5 * 0.3),
        ),
    ],
)
def test_probabilistic_rule(case, tie, before):
    np.testing.assert_allclose(np.exp(head("probabilistic", case, tie=tie)), [[before, 1 - before]], atol=1e-5)


def test_the_blend_averages_the_log_odds_of_the_rule_and_the_direct_question():
    case = jax.tree.map(lambda part: np.repeat(part, 2, 0), evidence(0.9, {2: 1}, {1: 1}))
    direct, params = np.log([[0.2, 0.8]] * 2), {"params": {"ties": np.zeros(7)}}
    end, start = SymTimeHead("blended").apply(params, case, np.array([True, False]), direct) @ np.array([1, -1])
    assert (end, start) == pytest.approx(((math.log(9) + math.log(1 / 4)) / 2, math.log(9)), abs=1e-4)


@pytest.mark.parametrize(("rule", "is_about_end"), [("paper", False), ("probabilistic", False), ("direct", True)])
def test_starts_and_the_direct_rule_use_the_order_alone(rule, is_about_end):
    np.testing.assert_allclose(np.exp(head(rule, evidence(0.7, {0: 1}, {6: 1}), is_about_end)), [[0.7, 0.3]], rtol=1e-5)


@pytest.mark.parametrize("rule", ["paper", "probabilistic"])
def test_any_logits_give_a_distribution_and_finite_gradients(rule):
    rng = np.random.default_rng(0)
    scales = 10 ** rng.uniform(-2, 2.5, (300, 1))
    case = Evidence(*(rng.normal(size=(300, width)) * scales for width in (2, 7, 7)))
    np.testing.assert_allclose(np.exp(head(rule, case)).sum(axis=1), 1, atol=1e-4)
    assert all(np.isfinite(part).all() for part in jax.grad(lambda case: head(rule, case).sum())(case))


def test_a_confidently_wrong_before_can_still_be_unlearnt():
    case = Evidence(np.array([[60.0, 0]]), 60 * np.eye(7)[6:], 60 * np.eye(7)[:1])
    gradient = jax.grad(lambda case: head("probabilistic", case)[0, 1])(case)
    assert max(np.abs(part).max() for part in gradient) > 0.1


def test_each_loss_counts_only_where_there_is_a_label():
    case = jax.tree.map(lambda part: np.repeat(part, 3, 0), evidence(0.8, {1: 0.25, 2: 0.75}, {0: 0.5, 6: 0.5}))
    none = UNLABELLED
    labels = Labels(np.array([0, 1, none]), np.array([1, none, none]), np.array([none, none, 6]))
    losses = example_losses(Outputs(head("probabilistic", case), case), labels)
    np.testing.assert_allclose(np.exp(-np.array(losses[:3])), [[0.4, 0.6, 1], [0.25, 1, 1], [1, 1, 0.5]], rtol=1e-5)
    assert losses.spans is None
    assert losses.mean(unit_weight=0.5) == pytest.approx(-(math.log(0.4 * 0.6) + 0.5 * math.log(0.25 * 0.5)) / 3)


@pytest.mark.parametrize("rule", ["paper", "probabilistic", "direct", "blended"])
def test_a_rule_takes_any_leading_axes(rule):
    random = np.random.default_rng(0)
    order, distance, duration, direct = (random.normal(size=(3, 2, width)) for width in (2, 7, 7, 2))
    inputs, head = (Evidence(order, distance, duration), random.random((3, 2)) < 0.7, direct), SymTimeHead(rule)
    answer = functools.partial(head.apply, head.init(jax.random.key(0), *inputs))
    by_row = answer(*jax.tree.map(lambda part: part.reshape(6, *part.shape[2:]), inputs)).reshape(3, 2, 2)
    np.testing.assert_allclose(answer(*inputs), by_row, atol=1e-6)
    np.testing.assert_allclose(jax.vmap(jax.vmap(answer))(*inputs), by_row, atol=1e-6)


def test_the_head_and_its_gradient_keep_the_rows_on_their_devices():
    script = """
import jax, numpy as np
from jax.sharding import Mesh, NamedSharding, PartitionSpec
from symtime_jax import Evidence, SymTimeHead
random, head = np.random.default_rng(0), SymTimeHead("probabilistic")
inputs = Evidence(*(random.normal(size=(4, 6, width)) for width in (2, 7, 7))), random.random((4, 6)) < 0.7
variables = head.init(jax.random.key(0), *inputs)
answer = lambda evidence, is_about_end: head.apply(variables, evidence, is_about_end)
both = jax.jit(lambda *given: (answer(*given), jax.grad(lambda e: answer(e, given[1])[..., 0].sum())(given[0])))
split = NamedSharding(Mesh(np.reshape(jax.devices(), (2, 2)), ("a", "b")), PartitionSpec("a", "b"))
for whole, sharded in zip(jax.tree.leaves(both(*inputs)), jax.tree.leaves(both(*jax.device_put(inputs, split)))):
    np.testing.assert_allclose(sharded, whole, atol=1e-6)
    assert sharded.sharding.is_equivalent_to(split, 3)
"""
    result = python("-c", script, **devices(4))
    assert result.returncode == 0, result.stderr


@pytest.mark.parametrize("seed", range(10))
def test_the_rules_equal_a_sum_over_the_units(seed):
    random = np.random.default_rng(seed)
    order, distance, duration = (random.dirichlet(np.ones(width)) for width in (2, 7, 7))
    ties, logits = random.random(7), Evidence(np.log(order), np.log(distance), np.log(duration))
    pairs = [(d, v, distance[d] * duration[v]) for d in range(7) for v in range(7)]
    shorter = sum(chance * (ties[d] if v == d else v < d) for d, v, chance in pairs)
    before = order[0] * shorter
    found = jax.jit(probabilistic_rule)(logits, np.log(ties / (1 - ties)))
    np.testing.assert_allclose(np.exp(found), [before, 1 - before], atol=1e-5)
    end = sum(chance * (v + (-d if order[0] > 0.5 else d)) for d, v, chance in pairs)
    np.testing.assert_allclose(np.exp(paper_rule(logits)[0]), 1 / (1 + math.exp(2 * end)), atol=1e-5)
