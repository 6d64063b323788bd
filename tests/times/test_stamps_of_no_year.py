import pytest

from symtime_jax import build_timeline, find_times
from symtime_jax.documents.layout import lay_out
from symtime_jax.timeline.export.written_dates import written_when
from symtime_jax.times.in_document import DocumentTimes

STAMPS = [
    "03-27 04:10",
    "[03-27 4:10]",
    "03-27T04:10",
    "03/27, 04:10",
    "27.03. 04:10",
    "03-27 at 04:10",
    "03-27 - 04:10",
]


@pytest.mark.parametrize("stamp", STAMPS)
def test_a_stamp_keeps_its_day_with_a_year_or_without(stamp):
    log = f"- 03-26 02:50 The disk failed.\n- {stamp} Ann replaced it."
    assert [each.value for each in find_times(log, "2021-04-02")] == ["2021-03-26T02:50", "2021-03-27T04:10"]
    times = DocumentTimes(lay_out(log))
    assert [each.moment.day_of_no_year for each in times.mentions] == ["26 March", "27 March"]
    assert times.notes == ['The text gives no year for "03-26 02:50". For whole dates, give the document\'s date.']


@pytest.mark.parametrize("text", ["They led 10-12 at 14:10.", "10.12 - 14:10 It rained."])
def test_a_score_or_a_range_is_no_day(text):
    assert all(each.phrase.day is None for each in DocumentTimes(lay_out(text)).mentions)


def test_a_chronology_shows_the_day_that_has_no_year():
    timeline = build_timeline("- 03-26 02:50 The disk failed.\n- 03-28 01:10 Ann replaced the disk.\n- 04:00 Bo left.")
    assert list(map(written_when, timeline.entries)) == ["26 March, 02:50", "28 March, 01:10", "28 March, 04:00"]
