import random

import pytest

from symtime_jax import TimelineEvent
from symtime_jax.timeline.solve.axis import Extent, lay_out_bars


@pytest.mark.parametrize("seed", range(30))
def test_each_bar_holds_just_the_starts_that_its_event_outlasts(seed):
    rng = random.Random(seed)
    count = rng.randint(1, 12)
    extents = [Extent(rng.randrange(count - place), rng.randrange(7), rng.randrange(7)) for place in range(count)]
    bars = lay_out_bars(extents)
    starts = [start for start, _ in bars]
    assert starts == sorted(set(starts))
    assert [sum(start < other <= end for other in starts) for start, end in bars] == [each.outlasts for each in extents]


def test_longer_units_get_longer_bars():
    minutes, years, days = (end - start for start, end in lay_out_bars([Extent(duration=unit) for unit in (0, 5, 2)]))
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
