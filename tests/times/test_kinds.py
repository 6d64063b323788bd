"""Kinds of times in reports, opinions, case notes and logs. Each case gives the values that the text should have."""

import datetime
import random

import pytest

from symtime_jax import find_times
from symtime_jax.documents.layout import lay_out
from symtime_jax.times.in_document import DocumentTimes


def values(text, created=None):
    return [each.value for each in find_times(text, created)]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("On July 6, 2019, about 1845 eastern daylight time, it hit a pole.", ["2019-07-06T18:45-04:00"]),
        ("It left at 1420Z on 3 May 2020.", ["2020-05-03T14:20+00:00"]),
        ("It left at 0530. It came back at 2015.", ["T05:30", "T20:15"]),
        ("At 1148:48, the pilot called.", ["T11:48:48"]),
        ("It left at 2130 hrs on 16 January 2023.", ["2023-01-16T21:30"]),
        ("At 1915 Smith rang the bell.", ["T19:15"]),
        ("It left at 1350. About 1405, it sank, and by 1420 it was down.", ["T13:50", "T14:05", "T14:20"]),
        ("It left at 1350. It had flown since 2015.", ["T13:50", "2015"]),
        ("It rained between 0800 and 0900.", ["T08:00", "T09:00"]),
        (
            "It flew on 4 May 2019. About 1405, it sank. By 1420, it lay.",
            ["2019-05-04", "2019-05-04T14:05", "2019-05-04T14:20"],
        ),
        ("- 2022-02-02 1625: Bo woke\n- 2022-02-02 2150: Bo slept", ["2022-02-02T16:25", "2022-02-02T21:50"]),
        ("0915: Bo woke\n1405: Bo ate\n2210: Bo slept", ["T09:15", "T14:05", "T22:10"]),
        ("It shut at 14.30 on 5 May 2020, and at 16h45.", ["2020-05-05T14:30", "2020-05-05T16:45"]),
        ("It shut at 9:06a, and opened at 12:28p.", ["T09:06", "T12:28"]),
        ("On 5 May 2021 it ran from 1300 to 1530.", ["2021-05-05", "2021-05-05T13:00", "2021-05-05T15:30"]),
        ("The drill ran 0900-1130 on 5 May 2021.", ["2021-05-05T09:00", "2021-05-05T11:30"]),
        ("On 5 May 2021 the alarm rang around 1430.", ["2021-05-05", "2021-05-05T14:30"]),
        ("On 5 May 2021 it burned a hall built around 1430.", ["2021-05-05", "1430"]),
        ("He came at 1930 complaining of pain.", ["T19:30"]),
        ("It fell about 1100 Hawaii-Aleutian standard time.", ["T11:00-10:00"]),
        ("It fell at 11:00 Central European Summer Time.", ["T11:00+02:00"]),
        ("It fell at 20190305T1420Z.", ["2019-03-05T14:20+00:00"]),
        ("The monks came about 1405, and left by 1420.", ["1405", "1420"]),
    ],
)
def test_clock_times(text, expected):
    assert values(text) == expected


@pytest.mark.parametrize(
    "text",
    [
        "It flew at 1500 feet, and he lives at 1600 Mill Road.",
        "It was valued at 1200, and he had about 1500 hours of flight time.",
        "See No. 4:19-CV-310, 1:20-cv-01234 and No. 20-1111.",
        "See 42 U.S.C. 1983, 28 U.S.C. § 1332 and section 2053(a).",
        "See Smith v. Jones, 968 F.2d 1570, 1576. Id. at 1312.",
        "See Roe v. Doe, 496 U.S. 334, 345-46, and 2008 WL 190364.",
        "See HAR § 13-5-24(c), and version 1.2.2020.",
        "The titer was 1:10, and the D-dimer (1415 ng/ml) rose.",
        'It failed in "base.py", line 1900, as posts/2018/10/19/update shows.',
        "They signed the Easter Rising pact by a Christmas tree on Easter Island.",
        "It was felt in two thousand homes, by nineteen hundred people.",
        "They met after hours, and parted after ten years of marriage.",
        "It sold at 14.30 a share.",
    ],
)
def test_what_is_no_time(text):
    assert values(text) == []


@pytest.mark.parametrize(
    ("words", "value"),
    [
        ("on 12 th June 2021", "2021-06-12"),
        ("on March 26 th, 2012", "2012-03-26"),
        (
            "on the twenty-first day of March, in the year of our Lord one thousand nine hundred and twelve",
            "1912-03-21",
        ),
        ("this 3rd day of June, Two Thousand and Nineteen", "2019-06-03"),
        ("on the thirty first of May, twenty twenty-one", "2021-05-31"),
        ("on May first, nineteen oh five", "1905-05-01"),
        ("on the second of May, A.D. one thousand eight hundred and ninety-two", "1892-05-02"),
        ("in eighteen sixty-four", "1864"),
        ("in the year two thousand", "2000"),
        ("in March of nineteen hundred", "1900-03"),
        ("in the summer of nineteen sixty-nine", "1969"),
        ("on Good Friday 2019", "2019-04-19"),
        ("on Easter Monday, 1916", "1916-04-24"),
        ("on Thanksgiving Day of 2021", "2021-11-25"),
        ("on Memorial Day 2021", "2021-05-31"),
        ("on Labor Day 2020", "2020-09-07"),
        ("on Boxing Day 2004", "2004-12-26"),
        ("on St. Patrick’s Day 2015", "2015-03-17"),
        ("on Veterans Day 2018", "2018-11-11"),
        ("on Halloween 1999", "1999-10-31"),
        ("on New Year's Eve 1999 at 23:50", "1999-12-31T23:50"),
        ("on the Fourth of July 1976", "1976-07-04"),
        ("on 2021-W09-3", "2021-03-03"),
        ("in week 10 of 2021", "2021-03"),
        ("in FY2019", "2019"),
        ("in H2 2020", "2020"),
    ],
)
def test_dates_in_other_words(words, value):
    assert values(f"It was signed {words}.") == [value]


@pytest.mark.parametrize(
    ("text", "created", "expected"),
    [
        ("It shut on 2 January 2018. It opened on Easter Sunday.", None, "2018-04-01"),
        ("It shut on 2 December 2018. It opened on Good Friday.", None, "2019-04-19"),
        ("It shut last Thanksgiving.", "2022-02-01", "2021-11-25"),
        ("It came on Friday 4 June 2021. It left the next business day.", None, "2021-06-07"),
        ("It came on 5 June 2021. It left two working days later.", None, "2021-06-08"),
        ("It came on 7 June 2021. It was sent three business days earlier.", None, "2021-06-02"),
        ("It came on 7 June 2021. It left ten calendar days later.", None, "2021-06-17"),
        ("It came on 7 June 2021 at 10:00. It left 20min later.", None, "2021-06-07T10:20"),
        ("It came at 10:00 on 7 June 2021. It left about 2 minutes later.", None, "2021-06-07T10:02"),
        ("It came on 3 March 2023. It left three weekdays later.", None, "2023-03-08"),
        ("It came on 3 March 2023. It left on the second trading day after that.", None, "2023-03-07"),
        ("It came on 3 March 1989. See Roe, 496 U.S. 334 (1960). It left on 9 May.", None, "1989-05-09"),
        ("It came on 3 March 1989. It was in the paper USA Today on 9 May.", None, "1989-05-09"),
        ("On July 22, 2005 it asked for the July rent, and sued a week later.", None, "2005-07-29"),
        ("It came on 7 June 2021. It left on that date.", None, "2021-06-07"),
        ("It came on 7 June 2021. It was paid six weeks after we asked.", None, None),
        ("It came on 2 May 2020. It left on 1O June 2O20. It sank two days later.", None, None),
        ("It came on 2 May 2020. It left on 04/06/2020. It sank at 10:00.", "2021-01-01", "T10:00"),
    ],
)
def test_the_last_time_of_a_story(text, created, expected):
    assert values(text, created)[-1] == expected


@pytest.mark.parametrize(
    ("words", "value"),
    [
        ("within 30 days of 5 May 2021", "2021-06-04"),
        ("two days before Thanksgiving 2016", "2016-11-22"),
        ("on the Friday before Easter 2018", "2018-03-30"),
        ("the day after Christmas 2016", "2016-12-26"),
        ("ten business days after March 9, 2023", "2023-03-23"),
    ],
)
def test_an_offset_from_the_date_behind_it(words, value):
    assert values(f"It was paid {words}.")[0] == value


@pytest.mark.parametrize(
    ("words", "value"),
    [
        ("after 48 hours", "2022-03-16"),
        ("2 weeks postoperatively", "2022-03-28"),
        ("3 days post-op", "2022-03-17"),
        ("on POD 3", "2022-03-17"),
        ("on POD#3", "2022-03-17"),
        ("on 6DPO", "2022-03-20"),
        ("on the fifth postoperative day", "2022-03-19"),
        ("on the second day after surgery", "2022-03-16"),
        ("on postoperative day one", "2022-03-15"),
        ("at 6-month follow-up", "2022-09"),
        ("after three months of follow-up", "2022-06"),
        ("on the 11th day of life", "2022-03-11"),
        ("on day 3 of life", "2022-03-03"),
        ("three days PTA", "2022-03-07"),
        ("two days prior to admission", "2022-03-08"),
        ("on the tenth day of hospitalization", "2022-03-19"),
        ("on hospital day 2", "2022-03-11"),
        ("with a 3-day history of fever", "2022-03-07"),
        ("at the age of 3 weeks", "2022-03-22"),
        ("on the day of surgery", "2022-03-14"),
        ("on admission", "2022-03-10"),
        ("at 20 weeks gestation", None),
    ],
)
def test_clinical_offsets(words, value):
    case = "She was born on 1 March 2022. She was admitted on 10 March. Surgery was performed on 14 March."
    assert values(f"{case} She was seen {words}.")[3:] == [value]


CRASH = "On June 30, 2023, about 1349, the airplane was destroyed."
LOG = "- 2022-06-08 01:00: backups failed\n- 03:10: the shop shut"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (f"{CRASH}\n\nThe pilot got his licence on May 31, 2019.\n\nHe took off at 1301.", "2023-06-30T13:01"),
        (f"{CRASH}\n\nHe bought fuel on June 28. On the day of the accident he flew.", "2023-06-30"),
        (f"{CRASH}\n\nOn July 1 a crew came.\n\nAt 0900 they lifted it.", "2023-07-01T09:00"),
        (f"{CRASH} The report is due by July 30. He took off at 1301.", "2023-06-30T13:01"),
        (f"All entries are on 2022-06-09 unless marked.\n\n{LOG}", "2022-06-09T03:10"),
        (f"Unless noted, times are for 9 June 2022.\n\n{LOG}", "2022-06-09T03:10"),
        (LOG, "2022-06-08T03:10"),
        ("# 8 June 2022\n- 23:50 it shut\n- 00:40 it opened", "2022-06-09T00:40"),
        ("# 8 June 2022\n- 10:50 a key of 2 May 2021 expired\n- 11:40 it opened", "2022-06-08T11:40"),
        ("# 8 June 2022\n## 1:00-2:00 PM\n- 1:17: it shut", "2022-06-08T13:17"),
        ("Seen 2022-06-08 15:35, mended 2022-06-09 12:34.\n\n- 15:35 it shut\n- 16:08 Bo came", "2022-06-08T16:08"),
        ("All dates are in 1989 unless noted. He was hired in 1965. He left on October 9.", "1989-10-09"),
        (
            "# Meeting\nDate: 24 December 2017\n\nA grant was made on 17 December.\n\nBo joined at 05:27.",
            "2017-12-24T05:27",
        ),
        ("# Meeting\nDate: 6 June 2024\n\nThe call was moved to July 11th.", "2024-07-11"),
        ("Date: 4 July 2015\n\nA new fork occurred on 5 July.", "2015-07-05"),
        ("Date: 9 May 2023\n\nOn 2 May 2023, Bo wrote:\n> It broke yesterday.\n\nWe came yesterday.", "2023-05-08"),
        ("On 2 May 2023, Bo wrote:\n> It broke yesterday.\n\nWe came yesterday.", None),
    ],
)
def test_the_day_that_the_last_time_takes(text, expected):
    assert values(text)[-1] == expected


def test_a_line_that_declares_the_day_tells_no_event():
    assert DocumentTimes(lay_out(f"All entries are on 2022-06-09 unless marked.\n\n{LOG}")).date_lines == {0}


def test_a_quotation_keeps_its_own_date_when_the_user_gives_the_documents():
    text = "On 2 May 2023, Bo wrote:\n> It broke yesterday.\n\nWe came yesterday."
    assert values(text, "2023-05-09")[1:] == ["2023-05-01", "2023-05-08"]


def test_a_day_before_the_first_year_takes_that_year_if_it_is_near():
    assert values("It shut on Dec 30. It opened on Jan 2, 2026.")[0] == "2025-12-30"
    assert values("It shut on June 30. It opened on Jan 2, 2026.")[0] is None


@pytest.mark.parametrize(
    "words",
    ["1O October 2O18", "March 3, 2O14", "l5 March 2020", "May 2I, 1999", "June 19S4", "12 Ju1y 2019", "2O19-03-04"],
)
def test_a_misread_figure_gives_a_note_and_no_date(words):
    times = DocumentTimes(lay_out(f"It began on 1 May 2010. It ended on {words}."))
    assert [each.moment for each in times.mentions[1:]] == [None]
    assert times.notes[0].startswith(f'"{words}" has a letter')


def test_working_days_agree_with_counting_them():
    rng = random.Random(0)
    for _ in range(100):
        start = end = datetime.date(1960, 1, 1) + datetime.timedelta(rng.randrange(30_000))
        count = rng.randint(2, 40)
        for _ in range(count):
            end += datetime.timedelta({4: 3, 5: 2}.get(end.weekday(), 1))
        assert values(f"It came on {start}. It left {count} business days later.")[1] == end.isoformat()


def test_no_jumble_of_these_kinds_raises():
    rng = random.Random(0)
    listed = (
        "at|about|on|in|of|after|within|the|0530|1405|2400|1420Z|Easter|Thanksgiving|1200|9999|nineteen|hundred|and|oh"
        "|two thousand|five|POD 3|day|0 days|3 business days|later|history of|life|follow-up|1st|0th|week 53|2021|5 May"
        "|2O18|was admitted|.|,|\n- |\n\n|\n> |wrote:|All times are on|10:00|44 BC|week|post-op|FY|19|0001-01-01"
    )
    words = listed.split("|")
    for _ in range(1500):
        text = " ".join(rng.choices(words, k=rng.randint(2, 12)))
        for mention in DocumentTimes(lay_out(text), rng.choice([None, "2020-02-29"])).mentions:
            assert mention.span[0] < mention.span[1]
            assert mention.moment is None or mention.moment.bounds()[0] <= mention.moment.bounds()[1]
