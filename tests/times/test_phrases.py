import datetime
import random

import pytest

from symtime_jax.core.units import UNITS, unit_of_hours
from symtime_jax.times.amounts import hours_of
from symtime_jax.times.phrases import find_time_phrases
from symtime_jax.times.resolving import hours_between, place

DAY, MONTH, YEAR = 24, 730, 8760


def moments(*phrases, looks_back=False):
    placed = [None]
    for phrase in phrases:
        [mention] = find_time_phrases(f"She left {phrase}.")
        placed.append(place(mention, placed[-1], looks_back))
    return placed[1:]


@pytest.mark.parametrize(
    ("amount", "hours"),
    [
        ("90 minutes", 1.5),
        ("18 months", 18 * MONTH),
        ("half an hour", 0.5),
        ("three quarters of an hour", 0.75),
        ("an hour and a half", 1.5),
        ("two and a half days", 60),
        ("two or three days", 60),
        ("2–4 days", 72),
        ("almost twenty-five years", 25 * YEAR),
        ("five-and-twenty minutes", 25 / 60),
        ("a hundred and ten days", 110 * DAY),
        ("1,000 hours", 1000),
        ("2.5 hours", 2.5),
        ("2 hours and 30 minutes", 2.5),
        ("a couple of weeks", 14 * DAY),
        ("some 30 days", 30 * DAY),
        ("hours", 3),
        ("one night", 8),
        ("three nights", 72),
        ("two centuries", 200 * YEAR),
        ("0 days", 0),
        ("24-hours", 24),
        ("a full 90-minute", 1.5),
        ("2-4-day", 72),
    ],
)
def test_amounts(amount, hours):
    assert hours_of(amount) == pytest.approx(hours)


@pytest.mark.parametrize(
    ("phrase", "hour"),
    [
        ("a quarter to twelve in the morning", 11.75),
        ("a quarter to twelve at night", 23.75),
        ("a quarter past twelve at night", 0.25),
        ("a quarter to one in the morning", 0.75),
        ("a quarter to one in the afternoon", 12.75),
        ("a quarter to six at night", 17.75),
        ("half past twelve in the afternoon", 12.5),
        ("a quarter to 12 pm", 11.75),
        ("a quarter to 12 am", 23.75),
    ],
)
def test_clock_times_around_twelve(phrase, hour):
    assert [mention.hour for mention in find_time_phrases(f"She left at {phrase}.")] == [hour]


def test_a_span_takes_the_largest_unit_that_it_fills():
    hours = [0.99, 1, 23.9, 24, 167, 168, 719, 720, 8759, 8760, 87599, 87600]
    assert [unit_of_hours(each) for each in hours] == [0, 1, 1, 2, 2, 3, 3, 4, 4, 5, 5, 6]
    assert [UNITS[unit_of_hours(each, "authors")] for each in (0.4, 0.5, 12, 84, 336, 4320, 43800)] == list(UNITS)


@pytest.mark.parametrize(
    "sentence",
    [
        "The mill may have shipped 4120 sacks in 45 minutes.",
        "They march in May's parade on the 25th anniversary.",
        "It was built in 1200 BC.",
        "She won in 1990 and 1991.",
        "They met on 4–5 March.",
        "He stayed until the next morning.",
        "It aired on Thursdays at 9:30 pm.",
        "He left at 27:90.",
        "The city grew in the 1990s.",
    ],
)
def test_what_dates_no_event(sentence):
    assert not [mention for mention in find_time_phrases(sentence) if mention.dates_event]


@pytest.mark.parametrize(
    ("phrase", "clock"),
    [
        ("at 3 pm", "15:00"),
        ("at 12 am", "00:00"),
        ("at 12 pm", "12:00"),
        ("at 9:05 P.M", "21:05"),
        ("at 0630 hours", "06:30"),
        ("at noon", "12:00"),
        ("at four o'clock in the afternoon", "16:00"),
        ("at a quarter to six in the evening", "17:45"),
        ("at half past two at night", "02:30"),
    ],
)
def test_clock_times(phrase, clock):
    assert moments(phrase)[0].time.strftime("%H:%M") == clock


@pytest.mark.parametrize(
    "phrase",
    ["on March 4,1991", "on 4 March 1991", "on the 4th of March, 1991", "on Monday, Mar. 4, 1991", "on 1991-03-04"],
)
def test_dates(phrase):
    assert moments(phrase)[0].time == datetime.datetime(1991, 3, 4)


@pytest.mark.parametrize("phrase", ["on February 30, 2015", "on 29 February 1900", "on 0 May 2001", "on 2001-13-01"])
def test_impossible_dates_are_dropped(phrase):
    assert moments(phrase) == [None]


@pytest.mark.parametrize(
    ("first", "second", "hours"),
    [
        ("at 20:00 on 31 January", "at 08:00 on 1 February", 12),
        ("on March 22nd", "on the 25th", 3 * DAY),
        ("on 28 April 2001", "on the 2nd", 4 * DAY),
        ("on 30 November 1917", "on 2 February", 64 * DAY),
        ("on 30 November 1917", "in March the following year", 105.7 * DAY),
        ("in February 1990", "in March", MONTH),
        ("in 1995", "in 1990", -5 * YEAR),
        ("on Friday", "on Monday", 3 * DAY),
        ("on 4 March 1991", "on Thursday", 3 * DAY),
        ("at 11 pm", "at 2 am", 3),
        ("at eleven o'clock", "at one o'clock", 2),
        ("at 3 pm", "at five o'clock", 2),
        ("on Sunday evening", "on Monday afternoon", 20),
        ("in 1990", "in March 1990", None),
        ("on 4 March", "at 3 pm", None),
        ("in December 1990", "in 1991", None),  # Anything from a day to a year.
        ("on 10 March 1990", "on 4 March", None),  # A step back, more likely than 359 days on.
        ("on 4 March", "on 6 March 1991", None),  # The clock supplies no year.
        ("on 4 March", "on Friday", None),
        ("in 1990", "on the 25th", None),
    ],
)
def test_hours_between_mentions(first, second, hours):
    assert hours_between(*moments(first, second)) == (hours and pytest.approx(hours, abs=1))


def test_the_past_perfect_looks_back():
    assert hours_between(*moments("on Friday", "on Wednesday", looks_back=True)) == -2 * DAY
    assert hours_between(*moments("on 2 February 1918", "on 30 November", looks_back=True)) == -64 * DAY


def test_a_relative_phrase_moves_what_is_inherited():
    assert moments("in 1990", "two years later", "in March")[-1].time == datetime.datetime(1992, 3, 1)


def test_random_dates_in_any_wording_are_as_far_apart_as_the_calendar_says():
    rng = random.Random(0)
    forms = ["on {0.day} {0:%B}", "on {0:%B} {0.day}", "on {0:%A}, {0.day} {0:%B}"]
    for _ in range(300):
        first = datetime.date(1800, 1, 1) + datetime.timedelta(rng.randrange(80_000))
        second = first + datetime.timedelta(rng.randrange(1, 200))
        if (second.month, second.day) != (2, 29):
            phrases = rng.choice(forms).format(first) + f", {first.year}", rng.choice(forms).format(second)
            assert hours_between(*moments(*phrases)) == DAY * (second - first).days, phrases


def test_no_jumble_of_time_words_raises():
    rng = random.Random(0)
    words = "on in at the next two 99999 0 31 12 1990 00:61 5:30 pm o'clock May Feb Friday night later years"
    words = f"{words} half past a quarter to of , hours morning million earlier 0000 After that year noon".split()
    for _ in range(3000):
        moment = None
        for mention in find_time_phrases(" ".join(rng.choices(words, k=12))):
            moment = place(mention, moment, rng.random() < 0.5)
            assert 0 <= mention.start < mention.end
