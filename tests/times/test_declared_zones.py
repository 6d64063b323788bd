import pytest

from symtime_jax import find_times

LOG = "On 3 July 2024 it failed at 10:00."


def values(text):
    return [each.value for each in find_times(text) if "T" in (each.value or "")]


@pytest.mark.parametrize(
    ("declaration", "offset"),
    [
        ("All times are UTC.", "+00:00"),
        ("All times in PST", "-08:00"),
        ("_All times listed in CEST unless noted._", "+02:00"),
        ("Times are given in Pacific time.", "-07:00"),
        ("All dates and times in this report are Central.", "-05:00"),
        ("Unless otherwise noted, all timestamps are in UTC+5:30.", "+05:30"),
        ("All times are local (eastern daylight time).", "-04:00"),
        ("All times are Coordinated Universal Time (UTC).", "+00:00"),
        ("Time zone: JST", "+09:00"),
        ("## What happened (all times ET)", "-04:00"),
        ("## Incident timeline (CET)", "+01:00"),
        ("The clock showed UTC at all times.", ""),
        ("He was at all times in PT.", ""),
        ("She went three times to CT.", ""),
        ("## Prothrombin time (PT)", ""),
    ],
)
def test_a_declared_zone_is_that_of_the_clock_times(declaration, offset):
    assert values(f"{declaration}\n\n{LOG}") == [f"2024-07-03T10:00{offset}"]


@pytest.mark.parametrize("words", ["10:00 local time", "10:00 XYT"])
def test_a_time_in_another_zone_does_not_take_the_declared_one(words):
    assert values(f"All times are UTC. On 3 July 2024 it failed at {words}.") == ["2024-07-03T10:00"]


@pytest.mark.parametrize(
    ("text", "offsets"),
    [
        (f"{LOG}\n\nAll times are UTC.", ["+00:00"]),
        (f"{LOG}\n\nAll times below are UTC.\n\n{LOG}", ["", "+00:00"]),
        (f"{LOG}\n\nAll times are UTC.\n\n{LOG}\n\nAll times are JST.\n\n{LOG}", ["", "+00:00", "+09:00"]),
        (f"All times are UTC.\n\n{LOG[:-1]} PDT.\n\n> {LOG}\n\n{LOG}", ["-07:00", "", "+00:00"]),
        (f"## Timeline (UTC)\n\n### Day one\n\n{LOG}\n\n## Lessons\n\n{LOG}", ["+00:00", ""]),
        (f"| Date and Time in CET | Event |\n|-|-|\n| 2024-07-03 10:00 | It failed |\n\n{LOG}", ["+01:00", ""]),
    ],
)
def test_a_declaration_holds_only_where_it_is_meant(text, offsets):
    assert values(text) == [f"2024-07-03T10:00{offset}" for offset in offsets]


def test_the_time_of_another_place_is_not_in_the_declared_zone():
    assert values("All times are PST. On 3 July 2024 it failed at 10:00 UK time.") == ["2024-07-03T10:00"]
