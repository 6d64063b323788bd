"""Where the parts of a time come from, corrections that carry on, and years that are doubted."""

import pytest

from symtime_jax.documents.layout import lay_out
from symtime_jax.times.calendar import Moment
from symtime_jax.times.in_document import DocumentTimes

LOG = "- 2022-06-08 01:00: backups began to fail\n- 03:10: the shop went offline\n- 03:40: Ines restarted it\n"


@pytest.mark.parametrize(
    ("text", "created", "sources", "uses_created", "is_whole"),
    [
        ("It shut on 5 May 2020.", "2021-01-01", [], False, True),
        ("It shut at 09:00.", None, [], False, True),
        ("On 5 May 2020 it opened, and it shut at 09:00.", None, ["5 May 2020"], False, True),
        (LOG, None, ["2022-06-08 01:00"], False, False),
        ("It opened in 2020. It grew on 5 May. It shut at 09:00.", None, ["2020", "5 May"], False, False),
        ("It opened on 2 May 2020. It grew on 4 May. It shut on 9 May.", None, ["2 May 2020"], False, False),
        ("Date: 3 May 2021\n\nIt shut yesterday.", None, ["3 May 2021"], False, False),
        ("# 3 May 2021\nIt opened at 08:00.\n\nIt shut at 09:00.", None, ["3 May 2021"], False, False),
        ("It shut yesterday.", "2021-05-03", [], True, False),
        ("It opened yesterday. It shut at 09:00.", "2021-05-03", ["yesterday"], True, False),
    ],
)
def test_where_the_last_time_takes_its_parts_from(text, created, sources, uses_created, is_whole):
    layout = lay_out(text)
    last = DocumentTimes(layout, created).mentions[-1]
    assert [each.words_in(layout) for each in last.takes_from] == sources
    assert (last.uses_created, last.is_whole) == (uses_created, is_whole)


def test_a_long_run_of_steps_keeps_its_first_date_and_stays_short():
    layout = lay_out("It opened on 2 May 2020. " + "It grew the next day. " * 50)
    last = DocumentTimes(layout).mentions[-1]
    assert last.moment.value == "2020-06-21"
    assert (last.takes_from[0].words_in(layout), len(last.takes_from)) == ("2 May 2020", 5)


def test_the_documents_own_date():
    layout = lay_out("Date: 3 May 2021\n\nIt shut.")
    own, given = DocumentTimes(layout), DocumentTimes(layout, "2022-01-02")
    assert (own.date.value, own.date_mention.words_in(layout)) == ("2021-05-03", "3 May 2021")
    assert (given.date.value, given.date_mention) == ("2022-01-02", None)
    assert DocumentTimes(lay_out("It shut on 3 May 2021.")).date is None


def test_a_correction_carries_on_to_the_lines_that_inherit_it():
    layout = lay_out(LOG)
    span = DocumentTimes(layout).mentions[1].span
    mentions = DocumentTimes(layout, corrected={span: Moment.parse("2022-06-09T03:10")}).mentions
    assert [each.moment.value for each in mentions[1:]] == ["2022-06-08T03:10", "2022-06-09T03:40"]
    assert [(each.span, each.is_corrected) for each in mentions[2].takes_from] == [(span, True)]


@pytest.mark.parametrize(
    ("text", "doubted"),
    [
        ("It crashed on 4 May 2019. See the form (1710). It was sold in June.", ["1710"]),
        ("It opened on 2 May 2021. It grew on 3 May 1021. It shut on 9 May 2021.", ["3 May 1021"]),
        ("It opened on 2 May 2021. It grew on 3 May 202. It shut on 9 May 2021.", ["3 May 202"]),
        ("Ann (born 1921) moved on 4 May 2019, and died on 9 May 2019.", []),
        ("The mill was built in 1710. It shut on 4 May 2010, and burned on 9 May 2010.", []),
        ("Bach (1685–1750) was played on 4 May 2019.", []),
        ("1066: the invasion\n1215: the charter\n1415: the battle", []),
    ],
)
def test_a_far_year_is_doubted_unless_it_is_plainly_history(text, doubted):
    layout = lay_out(text)
    times = DocumentTimes(layout)
    assert [each.words_in(layout) for each in times.mentions if each.is_doubted] == doubted
    assert len(times.notes) == len(doubted)
    assert not any(source.is_doubted for each in times.mentions for source in each.takes_from)
