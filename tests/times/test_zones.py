import pytest

from symtime_jax import find_times


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ("at 10:00 ET on 3 July 2024", ["2024-07-03T10:00-04:00"]),
        ("at 10:00 ET on 3 January 2024", ["2024-01-03T10:00-05:00"]),
        ("on 20 March 2006 at 9 am PT", ["2006-03-20T09:00-08:00"]),  # Summer time then began in April.
        ("on 20 March 2007 at 9 am Pacific Time", ["2007-03-20T09:00-07:00"]),
        ("on 3 May 2020 at 14:05 central daylight time", ["2020-05-03T14:05-05:00"]),
        ("at 10:00 AKST on 3 March 2020", ["2020-03-03T10:00-09:00"]),
        ("at 10:00 ACST on 3 May 2020", ["2020-05-03T10:00+09:30"]),
        ("at 10:00 on 3 May 2020 PDT", ["2020-05-03T10:00-07:00"]),
        ("2024-05-02 10:00:00+02", ["2024-05-02T10:00:00+02:00"]),
        ("2024-05-02 10:00:00.123-05", ["2024-05-02T10:00:00-05:00"]),
        ("2024-05-02T10:00:00 UTC", ["2024-05-02T10:00:00+00:00"]),
        ("2024-05-02 10:00 -0700", ["2024-05-02T10:00-07:00"]),
        ("2024-05-02 10:00-12:00", ["2024-05-02T10:00", "2024-05-02T12:00"]),
        ("2021-03-03 09:00 - 10:00 CET", ["2021-03-03T09:00+01:00", "2021-03-03T10:00+01:00"]),
        ("at 10:00 ET", ["T10:00"]),
    ],
)
def test_a_time_keeps_its_zone(text, values):
    assert [each.value for each in find_times(text)] == values
