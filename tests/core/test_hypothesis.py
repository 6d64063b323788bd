import random

import pytest

from symtime_jax import Hypothesis, InputError
from symtime_jax.core.examples import OrderExample
from symtime_jax.core.hypotheses import Query


@pytest.mark.parametrize(
    ("text", "parts"),
    [
        ("She napped after lunch ends before he left", ("She napped after lunch", "ends", "before", "he left")),
        ("met friends before noon starts after dawn", ("met friends before noon", "starts", "after", "dawn")),
        ("weekends after exams ends after it rained", ("weekends after exams", "ends", "after", "it rained")),
        ("Tom’s “fun” ends before tea", ('Tom\'s "fun"', "ends", "before", "tea")),
        ("it restarts before noon ends before lunch", ("it restarts before noon", "ends", "before", "lunch")),
        ("he starts after-school club ends before tea", ("he starts after-school club", "ends", "before", "tea")),
        ("The talks began prior to the strike", ("The talks", "starts", "before", "the strike")),
        ("Did the talks finish later than the strike?", ("the talks", "ends", "after", "the strike")),
        ("the nap after lunch had ended before he left", ("the nap after lunch", "ends", "before", "he left")),
        ("Tom ran before he left", ("Tom ran", "starts", "before", "he left")),
        ("\ufeff Tom  ran.  Starts \xa0Before\the left. \r\n", ("Tom ran", "starts", "before", "he left")),
    ],
)
def test_parsing(text, parts):
    assert Hypothesis.parse(text) == Hypothesis(*parts)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("the film starts before ten ends after dinner", "ambiguous"),
        ("Tom ran and he left", "compares nothing"),
        ("Tom ran before tea after he left", "ambiguous"),
        ("Tom began before the film ended", "second event's end"),
        ("starts before he left", "first event is empty"),
        ("Tom ran ends after .", "second event is empty"),
        ("x" * 1001 + " ends after y", "limit is 1,000"),
        ("a\ud800 ends after y", "Unicode"),
        (7, "must be text"),
    ],
)
def test_refusals_name_the_cause(text, cause):
    with pytest.raises(InputError, match=cause):
        Hypothesis.parse(text)


def test_the_structured_form_takes_events_that_hold_a_comparator():
    hypothesis = Hypothesis("the film starts before ten", "End", "AFTER", "dinner")
    assert (hypothesis.event_a, hypothesis.is_about_end, hypothesis.says_before) == (
        "the film starts before ten",
        True,
        False,
    )


def test_any_hypothesis_survives_printing_and_parsing():
    rng = random.Random(0)
    words = ["before", "after", "friends", "weekends", "story:", "é", '"hi"', "</s>", "restarts"]
    for _ in range(300):
        a, b = (" ".join(rng.choices(words, k=rng.randint(1, 5))) for _ in range(2))
        hypothesis = Hypothesis(a, rng.choice(["starts", "ends"]), rng.choice(["before", "after"]), b)
        assert Hypothesis.parse(str(hypothesis)) == hypothesis


def test_opposite_rows_are_one_example_and_only_starts_swap():
    start = OrderExample.of(Query.of("S", "a starts after b"), holds=True)
    assert start == OrderExample.of(Query.of("S", "a starts before b"), holds=False)
    assert start.swapped() == OrderExample("S", "b", "starts", "a", before=True)
    end = OrderExample("S", "a", "ends", "b", before=False)
    assert end.swapped() == end
