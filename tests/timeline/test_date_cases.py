"""Dates in whole timelines, with symtime-reader: the shared cases, and others of their kinds."""

import pytest

from benchmarks.timeline_order import found_events
from symtime_jax import build_timeline
from symtime_jax.datasets.documents import from_chains
from tests.helpers import json_lines


def by_word(text, created=None):
    return {event.word: event for event in build_timeline(text, created=created).events}


@pytest.mark.parametrize("name", ["dates", "reported_dates"])
def test_every_shared_case(corpora, name):
    if not (path := corpora.parent / "cases" / f"{name}.jsonl").exists():
        pytest.skip(f"needs cases/{name}.jsonl beside the data folder")
    failures = []
    for row in from_chains(json_lines(path)):
        found = found_events(row, build_timeline(row["text"], created=row["created"]))
        dates = [found[each["id"]] and found[each["id"]].date for each in row["events"]]
        if dates != [each["date"] for each in row["events"]] or not all(found.values()):
            failures.append((row["about"], dates))
        elif not all(found[each["first"]].start < found[each["second"]].start for each in row["relations"]):
            failures.append((row["about"], "out of order"))
    assert not failures


@pytest.mark.parametrize(
    ("text", "dates"),
    [
        (
            "On 4 May 2019 at about 1420 local time, the glider hit a fence. The pilot took off at 1350. "
            "At about 1405, he reported strong sink.",
            {"took": "2019-05-04T13:50", "reported": "2019-05-04T14:05", "hit": "2019-05-04T14:20"},
        ),
        (
            "Appeal from the District Court\nNo. 4:19-CV-310\n\nThe buyer paid the deposit. The seller disagreed.",
            {"paid": None, "disagreed": None},
        ),
        (
            "All entries are on 2022-06-09 unless marked.\n\n- 2022-06-08 01:00: backups began to fail\n"
            "- 03:10: the shop went offline\n- 03:40: Ines restarted the database\n",
            {"began": "2022-06-08T01:00", "went": "2022-06-09T03:10", "restarted": "2022-06-09T03:40"},
        ),
        (
            "0915: The crew boarded\n1405: The ship sailed\n2210: The engine failed",
            {"sailed": "T14:05", "failed": "T22:10"},
        ),
        (
            "Surgery was performed on 14 March 2022. He was extubated after 6 hours and antibiotics were stopped "
            "after 48 hours. He went home 2 weeks postoperatively.",
            {"stopped": "2022-03-16", "went": "2022-03-28"},
        ),
        (
            "She underwent surgery on 2 May 2021. She walked after 2 days and went home after 5 days. "
            "The drain was removed on POD 3. At 6-month follow-up she reported no pain.",
            {"walked": "2021-05-04", "went": "2021-05-07", "removed": "2021-05-05"},
        ),
        (
            "He was admitted on 10 June 2020 with a 3-day history of vomiting. He had fallen five days PTA. "
            "He improved on the fourth day of hospitalization.",
            {"admitted": "2020-06-10", "vomiting": "2020-06-07", "fallen": "2020-06-05", "improved": "2020-06-13"},
        ),
        ("The boy was born on 1 May 2019. On the 11th day of life he was transferred.", {"transferred": "2019-05-11"}),
        (
            "Her parents brought her in on 12 th June 2021, two days after they saw the rash.",
            {"brought": "2021-06-12", "saw": "2021-06-10"},
        ),
        ("The letter was sent in July 1950, but it took until October to reach him.", {"reach": "1950-10"}),
        ("The wall fell in May 2001. It took them until 4 June to clear the road.", {"clear": "2001-06-04"}),
        ("It was not until 4 June 2001 that the road reopened.", {"reopened": "2001-06-04"}),
        ("The shop closed two days before Thanksgiving 2016.", {"closed": "2016-11-22"}),
        ("The bank got the form on 9 March 2023. It paid ten business days later.", {"paid": "2023-03-23"}),
        (
            "On June 30, 2023, about 1349, the airplane crashed. The pilot bought it on May 2, 2019. "
            "He refuelled it the day before the accident.",
            {"refuelled": "2023-06-29"},
        ),
        (
            "| No. | What | When |\n|--|--|--|\n| 1 | Bo signed the lease | 4 March 2020 |\n"
            "| 2 | Ann drafted the lease | 2 January 2020 |",
            {"signed": "2020-03-04", "drafted": "2020-01-02"},
        ),
        (
            "| Day | Time | What |\n|--|--|--|\n| 2020-03-04 | 10:40 | The pump failed |\n"
            "| 2020-03-05 | 09:15 | Bo replaced the seal |",
            {"failed": "2020-03-04T10:40", "replaced": "2020-03-05T09:15"},
        ),
    ],
)
def test_dates(text, dates):
    events = by_word(text)
    assert {word: events[word].date for word in dates} == dates


def test_a_row_states_its_date_even_in_two_cells():
    events = by_word("| Day | Time | What |\n|--|--|--|\n| 2020-03-04 | 10:40 | The pump failed |")
    assert events["failed"].basis == "stated"


def test_a_limit_is_no_finer_than_the_text():
    events = by_word(
        "Symptoms began in August 2019. She had an operation. "
        "She was discharged in August 2020 and the biopsy results arrived 11 days later."
    )
    assert (events["operation"].earliest, events["operation"].latest) == ("2019-08", "2020-08")
    assert (events["arrived"].earliest, events["arrived"].latest) == ("2020-08-12", "2020-09-11")


@pytest.mark.parametrize(
    "text",
    ["The tenant paid within 30 days of 5 May 2021.", "The notice came on 5 May 2021. The tenant paid within 30 days."],
)
def test_a_deadline_is_a_limit_and_no_date(text):
    paid = by_word(text)["paid"]
    assert (paid.date, paid.latest) == (None, "2021-06-04")


def test_a_clause_keeps_its_own_subject():
    events = by_word("He was extubated after 6 hours and antibiotics were stopped after 48 hours.")
    assert events["stopped"].text.lower().startswith("antibiotics were stopped")
