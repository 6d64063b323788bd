"""The one matcher: people, numbers, dates and roles must agree."""

import itertools
import random

import pytest

from symtime_jax.matching.matcher import Candidate, Closeness, Matcher
from symtime_jax.times.calendar import Moment


def fits(words, text, word, date=None):
    matcher = Matcher([Candidate(text, word, text, date and Moment.parse(date))])
    return matcher.closeness(words, 0) > Closeness.LOOSE


@pytest.mark.parametrize(
    ("words", "text", "word"),
    [
        ("the pump fail", "The pump failed", "failed"),
        ("the pump's failure", "The pump failed", "failed"),
        ("was Bo hired", "Ann hired Bo", "hired"),
        ("Ann hire Bo", "Bo was hired by Ann", "hired"),
        ("the server restart", "Bo restarted the server", "restarted"),
        ("Bo marry Ann", "Ann married Bo", "married"),
        ("Lee resign", "Ann Lee resigned", "resigned"),
        ("Acme buy 2 mills", "Acme acquired two mills", "acquired"),
    ],
)
def test_what_fits(words, text, word):
    assert fits(words, text, word)


@pytest.mark.parametrize(
    ("words", "text", "word"),
    [
        ("the valve fail", "The pump failed", "failed"),
        ("the north pump fail", "The south pump failed", "failed"),
        ("pump B fail", "Pump A failed", "failed"),
        ("db-2 crash", "db-1 crashed", "crashed"),
        ("was version 3.1 released", "Version 3.0 was released", "released"),
        ("Bo phone Ann", "Ann phoned Bo", "phoned"),
        ("Bo phone", "Ann phoned Bo", "phoned"),
        ("was Ann hired", "Ann hired Bo", "hired"),
        ("the dog bite the snake", "The snake bit the dog", "bit"),
        ("Ann die", "Ann's brother died", "died"),
        ("Ann's brother die", "Ann died", "died"),
        ("Ann Lee resign", "Bo Lee resigned", "resigned"),
        ("Ann fly to Rome", "Ann flew to Oslo", "flew"),
        ("Ann not sign", "Ann signed", "signed"),
    ],
)
def test_what_does_not(words, text, word):
    assert not fits(words, text, word)


def test_a_date_in_the_words_must_be_the_events():
    assert fits("the pump fail in March 2021", "The pump failed", "failed", "2021-03-03")
    assert not fits("the pump fail in 2019", "The pump failed", "failed", "2021-03-03")


def test_a_pronoun_is_the_last_subject():
    matcher = Matcher([Candidate("Ann met Bo", "met"), Candidate("She left", "left")])
    assert [matcher.match(f"{name} leave").numbers for name in ("Ann", "Bo", "Cy")] == [[1], [], []]


@pytest.mark.parametrize("seed", range(5))
def test_words_name_their_own_event_among_others_that_differ_in_one_part(seed):
    parts = itertools.product(itertools.permutations(["Ann", "Bo", "Cy"], 2), ["paid", "sent"], [3, 30])
    events = [Candidate(f"{a} {verb} {b} {count} coins", verb) for (a, b), verb, count in parts]
    random.Random(seed).shuffle(events)
    matcher = Matcher(events)
    for number, event in enumerate(events):
        assert matcher.match(event.text).numbers == matcher.quoted(event.text) == [number]
    assert not any(matcher.could_be_one(*pair) for pair in itertools.combinations(range(len(events)), 2))
