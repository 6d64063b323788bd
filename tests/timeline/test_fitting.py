import itertools
import math
import random

import pytest

from symtime_jax import TimelineEvent
from symtime_jax.timeline.evidence import StoryEvidence


def some_pairs(rng, events):
    return [pair for pair in itertools.permutations(range(events), 2) if rng.random() < 0.6]


def agreement(evidence, intervals):
    """Each belief's log-odds, and whether the intervals bear it out."""
    for point, beliefs in enumerate((evidence.starts, evidence.ends)):
        for (a, b), odds in beliefs.items():
            yield odds, (intervals[a][point] < intervals[b][0]) == (odds > 0)


def true_evidence(rng, events, strength):
    truth = [sorted([rng.random(), rng.random()]) for _ in range(events)]
    starts, ends = (
        {(a, b): math.copysign(strength(), truth[b][0] - truth[a][point]) for a, b in some_pairs(rng, events)}
        for point in (0, 1)
    )
    return StoryEvidence(events, starts, ends, {event: rng.randrange(7) for event in range(events)})


@pytest.mark.parametrize("seed", range(30))
def test_any_probabilities_give_intervals(seed):
    rng = random.Random(seed)
    events = rng.randint(1, 12)
    starts, ends = (
        {pair: rng.choice([0, math.inf, -math.inf, *[rng.gauss(0, 3)] * 9]) for pair in some_pairs(rng, events)}
        for _ in range(2)
    )
    intervals = StoryEvidence(events, starts, ends).intervals()
    assert all(0 <= start < end < math.inf for start, end in intervals)
    assert len({start for start, _ in intervals}) == events


@pytest.mark.parametrize("seed", range(30))
def test_consistent_beliefs_are_all_kept(seed):
    rng = random.Random(seed)
    evidence = true_evidence(rng, rng.randint(2, 12), lambda: 10 ** rng.uniform(-6, 1))
    assert all(is_kept for _, is_kept in agreement(evidence, evidence.intervals()))


@pytest.mark.parametrize("seed", range(30))
def test_what_is_stated_outweighs_any_guesses(seed):
    rng = random.Random(seed)
    evidence = true_evidence(rng, 8, lambda: rng.choice([math.inf, 14]))
    for beliefs in (evidence.starts, evidence.ends):
        beliefs |= {pair: -odds for pair, odds in beliefs.items() if math.isfinite(odds)}
    assert all(is_kept for odds, is_kept in agreement(evidence, evidence.intervals()) if math.isinf(odds))


def test_longer_units_get_longer_bars():
    evidence = StoryEvidence(3, {(0, 1): math.inf, (2, 1): -math.log(1.5)}, durations={0: 0, 1: 5, 2: 2})
    minutes, years, days = (end - start for start, end in evidence.intervals())
    assert minutes < days < years


@pytest.mark.parametrize(
    ("start", "end", "relation", "inverse"),
    [
        (0, 1, "before", "after"),
        (0, 2, "meets", "met by"),
        (0, 3, "overlaps", "overlapped by"),
        (2, 3, "starts", "started by"),
        (3, 4, "during", "contains"),
        (3, 5, "finishes", "finished by"),
        (2, 5, "equals", "equals"),
    ],
)
def test_allens_thirteen_relations(start, end, relation, inverse):
    first, second = (TimelineEvent("", False, *span, None, False, 1, ()) for span in ((start, end), (2, 5)))
    assert (first.relation_to(second), second.relation_to(first)) == (relation, inverse)
