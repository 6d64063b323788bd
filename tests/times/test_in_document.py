import datetime
import random

import pytest

from symtime_jax import InputError, find_times
from symtime_jax.core.blocks import Kind
from symtime_jax.documents.layout import lay_out
from symtime_jax.times.calendar import DAY, Civil, Moment
from symtime_jax.times.in_document import DocumentTimes


def values(text, created=None, **options):
    return [each.value for each in find_times(text, created, **options)]


@pytest.mark.parametrize(
    ("text", "created", "expected"),
    [
        ("It fell in 146 BC, and rose in AD 64.", None, ["-0145", "0064"]),
        ("It ran in the early 1970s and in the 12th century.", None, ["197X", "11XX"]),
        ("She taught from 1955 to 1986, and in 1990-92.", None, ["1955", "1986", "1990", "1992"]),
        ("The war lasted from 499 to 493 BC.", None, ["-0498", "-0492"]),
        ("It crashed at 14:00. It ran at 09:00.", None, ["T14:00", "T09:00"]),
        ("On 5 June 2019 it docked at noon.", None, ["2019-06-05", "2019-06-05T12:00"]),
        (
            "On 31 May 2020 it left at 23:30. It came at 00:20.",
            None,
            ["2020-05-31", "2020-05-31T23:30", "2020-06-01T00:20"],
        ),
        ("It began at 2024-05-02T10:40:00+02:00.", None, ["2024-05-02T10:40:00+02:00"]),
        ("It shut on 4 March 1991. It opened two days later.", None, ["1991-03-04", "1991-03-06"]),
        ("It burst on Monday. We will mend it on Monday.", "2025-01-03", ["2024-12-30", "2025-01-06"]),
        ("It shut last Tuesday, and opened today.", datetime.date(2021, 5, 18), ["2021-05-11", "2021-05-18"]),
        ("It shut yesterday, and on Monday, and in March.", None, [None, None, None]),
        ("Date: 3 May 2021\n\nIt shut yesterday.", None, ["2021-05-03", "2021-05-02"]),
        ("Date: 3 May 2021\n\nIt shut yesterday.", "2022-01-02", ["2021-05-03", "2022-01-01"]),
        ("It shut yesterday.\n\n3 May 2021", None, ["2021-05-02", "2021-05-03"]),
        ("OSLO, May 3, 2021 (Wire) - It shut yesterday.", None, ["2021-05-03", "2021-05-02"]),
        (
            "# 1 May 2020\nIt shut at 09:00.\n# 9 May 2020\nIt opened yesterday.",
            None,
            ["2020-05-01", "2020-05-01T09:00", "2020-05-09", "2020-05-08"],
        ),
        ("It shut on 25/11/2021 and opened on 04/03/2021.", None, ["2021-11-25", "2021-03-04"]),
        ("It shut on 04/03/2021 and opened on 11/25/2021.", None, ["2021-04-03", "2021-11-25"]),
        ("It shut on 03-Dec-12.", "2013-02-01", ["2012-12-03"]),
        ("It shut on February 30, 2015.", None, [None]),
        ("It may ship 4120 sacks, at http://example.org/1874/.", None, []),
        ("It rose in 44 BC, grew in the second century AD, and fell in 439.", None, ["-0043", "01XX", "0439"]),
        ("It shut 2-4pm on 8 May 2023.", None, ["2023-05-08T14:00", "2023-05-08T16:00"]),
        ("It shut in Q3 2023, in '09 and on 14NOV2022.", None, ["2023", "2009", "2022-11-14"]),
        ("It shut on the first Monday of March 2021.", None, ["2021-03-01"]),
        ("He limped in June 2019. He fell on 2 March.", "2024-03-13", ["2019-06", "2024-03-02"]),
        ("It broke on 22 August 2022. It had last been serviced in January.", None, ["2022-08-22", "2022-01"]),
        (
            "It failed on 9 May 2023 for a key of 5 May 2022.\n\n- 14:09 Bo woke",
            None,
            ["2023-05-09", "2022-05-05", "2023-05-09T14:09"],
        ),
        ("14/02/2023 18:22 - Tom: I paid yesterday.", None, ["2023-02-14T18:22", "2023-02-13"]),
        ("It passed on 17\nNovember 2016.", None, ["2016-11-17"]),
        ("", None, []),
    ],
)
def test_values(text, created, expected):
    assert values(text, created) == expected


def test_an_ambiguous_date_is_reported_until_it_is_settled():
    text = "It shut on 04/03/2021."
    assert [values(text, day_first=order) for order in (None, True, False)] == [[None], ["2021-03-04"], ["2021-04-03"]]
    assert "ambiguous" in DocumentTimes(lay_out(text)).notes[0]


def test_places_are_those_of_the_input_as_given():
    text = "\ufeff#  Log\r\n\r\n- It **shut**  on 4\r\n  March 1991."
    [time] = find_times(text)
    assert (text[time.start : time.end], time.value) == ("4\r\n  March 1991", "1991-03-04")


@pytest.mark.parametrize("created", ["yesterday", "2021-02-30", "", 20210504])
def test_a_date_of_writing_that_is_none_is_refused(created):
    with pytest.raises(InputError, match="the document's date is"):
        find_times("It shut today.", created)


def test_the_calendar_agrees_with_pythons_and_values_survive_parsing():
    rng = random.Random(0)
    for _ in range(500):
        date = datetime.date.fromordinal(rng.randrange(1, 3_000_000))
        assert Civil.at(date.toordinal() * DAY) == (date.year, date.month, date.day, 0)
        for value in (
            date.isoformat(),
            date.isoformat()[:7],
            f"-{date.year:04}",
            f"{date}T07:05",
            f"{date.year:04}"[:3] + "X",
        ):
            assert Moment.parse(value).value == value


@pytest.mark.parametrize(
    ("text", "blocks"),
    [
        ("A Day Out\nAnn left.", [(Kind.HEADING, "A Day Out"), (Kind.PROSE, "Ann left.")]),
        ("Nora quit her job last\nFriday. She moved.", [(Kind.PROSE, "Nora quit her job last Friday. She moved.")]),
        (
            "She tele-\nphoned and **waited** as it ﬂew \x1b[31mby\x1b[0m.",
            [(Kind.PROSE, "She telephoned and waited as it flew by.")],
        ),
        ("server started\ndisk failed", [(Kind.ITEM, "server started"), (Kind.ITEM, "disk failed")]),
        (
            "Plan\n====\n1. Ann left\n   early\n* Bo came",
            [(Kind.HEADING, "Plan"), (Kind.ITEM, "Ann left early"), (Kind.ITEM, "Bo came")],
        ),
        (
            "| When | What |\n|--|--|\n| 1990 | Ann left |",
            [(Kind.HEADER, "When | What"), (Kind.ITEM, "1990 | Ann left")],
        ),
        (
            "From: Bo\nSubject: We won\n\nWe did.",
            [(Kind.HEADER, "From: Bo"), (Kind.HEADER, "Subject: We won"), (Kind.PROSE, "We did.")],
        ),
        ("Ann typed a[1], 2*3*4 and my_file_name.[2]", [(Kind.PROSE, "Ann typed a[1], 2*3*4 and my_file_name.")]),
    ],
)
def test_layouts(text, blocks):
    layout = lay_out(text)
    assert [(block.kind, layout.story[block.start : block.end]) for block in layout.blocks] == blocks


def test_no_jumble_of_markup_and_times_raises_or_misplaces_a_letter():
    rng = random.Random(0)
    parts = [
        "\n",
        "\n\n",
        "\r\n",
        "# ",
        "- ",
        "| ",
        "|--|",
        "---",
        "**",
        "> ",
        "Date: ",
        " ",
        ". ",
        "Ann ran",
        "on",
        "to",
    ]
    parts += [
        "1990",
        "04/03/21",
        "10:42",
        "Monday",
        "last May",
        "the 31st",
        "two days later",
        "44 BC",
        "yesterday",
        "-",
    ]
    for _ in range(1500):
        text = " ".join(rng.choices(parts, k=rng.randint(1, 14))).replace("\n ", "\n")
        layout = lay_out(text)
        assert all(
            text[origin] == letter
            for letter, origin in zip(layout.story, layout.origins, strict=True)
            if letter.isalnum()
        )
        DocumentTimes(layout, rng.choice([None, "2020-02-29"]))


@pytest.mark.parametrize("line", ["Date of next meeting: 8 June 2021", "Date due: 8 June 2021"])
def test_a_date_that_lies_ahead_is_not_the_documents(line):
    assert DocumentTimes(lay_out(f"The board met.\n\n{line}")).date is None
