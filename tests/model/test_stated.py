import json

import pytest

from symtime_jax import Hypothesis
from symtime_jax.text.stated import stated_answer

MEMOIR = "Ann died in 2004. Her memoir appeared in 1995."


@pytest.mark.parametrize(
    ("story", "hypothesis", "holds"),
    [
        (MEMOIR, "her memoir appeared starts before Ann died", True),
        (MEMOIR, "Ann died ends before the memoir appeared", False),
        (MEMOIR, "her memoir appeared ends before Ann died", None),  # No end is stated.
        (MEMOIR, "Ann wrote her memoir starts before Ann died", None),
        (
            "The server crashed at 14:00. The backup ran at 09:00.",
            "the server crashed starts after the backup ran",
            True,
        ),
        ("Bo taught from 1955 to 1986. He married in 1958.", "Bo taught ends before he married", False),
        ("Bo left after he paid the bill.", "Bo left starts before he paid the bill", False),
        ("Before Bo left, he paid the bill.", "he paid the bill starts before Bo left", True),
        ("Bo did not sail in 1990. He married in 1991.", "Bo sailed starts before he married", None),
        ("Bo sailed in 1990. He married in May 1990.", "Bo sailed starts before he married", None),
        ("Bo sailed in 1990. Bo sailed in 1999. He married in 1995.", "Bo sailed starts before he married", None),
    ],
)
def test_only_what_the_story_states_is_answered_without_the_model(story, hypothesis, holds):
    answer = stated_answer(story, Hypothesis.parse(hypothesis))
    assert (answer and answer.holds) == holds


def test_predict_says_that_it_is_stated_unless_only_the_model_is_wanted(symtime, tiny_run):
    asked = "predict", "--story", MEMOIR, "--hypothesis", "her memoir appeared prior to Ann died", "--model", tiny_run
    stated, own = (json.loads(symtime(*asked, *flags).out) for flags in ((), ("--model-only",)))
    assert (stated["probability"], stated["reason"]) == (
        1,
        'stated: "Her memoir appeared in 1995" and "Ann died in 2004"',
    )
    assert 0 < own["probability"] < 1
    assert "reason" not in own
    assert "stated:" in symtime(*asked, "--format=table").out
