import itertools
import math
import random

import pytest

from symtime_jax.inference.point_order import Belief, end_of, rank_points, start_of

EVENTS = 8


def true_beliefs(rng, strength):
    times = [time for _ in range(EVENTS) for time in sorted([rng.random(), rng.random()])]
    pairs = (pair for pair in itertools.permutations(range(2 * EVENTS), 2) if times[pair[0]] < times[pair[1]])
    return [Belief(*pair, strength()) for pair in pairs if rng.random() < 0.5]


@pytest.mark.parametrize("seed", range(30))
def test_under_any_beliefs_each_event_starts_before_it_ends(seed):
    rng = random.Random(seed)
    beliefs = [Belief.of(*rng.sample(range(2 * EVENTS), 2), rng.gauss(0, 3)) for _ in range(40)]
    ranks = rank_points(EVENTS, beliefs)
    assert all(ranks[start_of(event)] < ranks[end_of(event)] for event in range(EVENTS))


@pytest.mark.parametrize("seed", range(30))
def test_consistent_beliefs_are_all_kept(seed):
    rng = random.Random(seed)
    beliefs = true_beliefs(rng, lambda: 10 ** rng.uniform(-6, 1))
    ranks = rank_points(EVENTS, beliefs)
    assert all(ranks[earlier] < ranks[later] for earlier, later, _ in beliefs)


@pytest.mark.parametrize("seed", range(30))
def test_what_is_certain_outweighs_any_guesses(seed):
    rng = random.Random(seed)
    certain = true_beliefs(rng, lambda: math.inf)
    ranks = rank_points(EVENTS, certain + [Belief(later, earlier, 14) for earlier, later, _ in certain])
    assert all(ranks[earlier] < ranks[later] for earlier, later, _ in certain)
