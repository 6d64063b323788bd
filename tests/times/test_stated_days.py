"""A day with no year, in a document that has both a date of its own and an older story."""

import pytest

from symtime_jax import find_times

OPENING = (
    "At a September 26 hearing, four employees testified. He fell on July 25, 2018. A note of 2019 confirms it.\n\n"
)


@pytest.mark.parametrize(
    ("sentence", "value"),
    [
        ("She spoke to him on July 25.", "2018-07-25"),
        ("He saw a nurse on August 3.", "2018-08-03"),
        ("The judge heard them again on September 30.", "2019-09-30"),
        ("The trial will open on August 3.", "2020-08-03"),
    ],
)
def test_it_joins_the_episode_that_it_is_nearest(sentence, value):
    assert find_times(OPENING + sentence, created="2019-10-02")[-1].value == value
