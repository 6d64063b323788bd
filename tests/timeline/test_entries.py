"""The rows of a chronology: their labels, standings, names and dates, by plain rules and by the shipped heads."""

import json
import random

import pytest

from benchmarks.chronologies import figures
from symtime_jax import InputError, Timeline, TimelineEntry, build_timeline
from symtime_jax.datasets.registry import DATA_SETS
from symtime_jax.syntax.parser import parse
from symtime_jax.timeline.entries.labels import clause_word, label_of
from symtime_jax.timeline.entries.standing import standing_of

CAREER = (
    "Ann Lee joined Acme Corp in 2015. She resigned on 3 May 2018. Bo Chan replaced Lee a week later. "
    "According to the complaint, Chan forged two invoices in June 2019."
)
LOG = (
    "- 2022-06-08 01:00: backups began to fail\n- 03:10: the shop went offline\n- 03:40: Ines restarted the database\n"
)


def words_of(sentence):
    return {token.text: token for token in next(parse([sentence]))}


def rows(text, **options):
    return [(entry.date, entry.basis, entry.text) for entry in build_timeline(text, **options).entries]


@pytest.mark.parametrize(
    ("sentence", "labels"),
    [
        ("On 3 May 2021, the pump failed.", {"failed": "the pump failed"}),
        ("However, staff reported a loss of power.", {"loss": "staff reported a loss of power"}),
        ("She called Bo, and he drove her home.", {"called": "She called Bo", "drove": "he drove her home"}),
        (
            "The clerk was arrested at home and charged with theft.",
            {"arrested": "The clerk was arrested at home", "charged": "The clerk was … charged with theft"},
        ),
        (
            "They came back two days after they saw the rash.",
            {"came": "They came back", "saw": "they saw the rash"},
        ),
        ("The board adopted and affirmed the ruling.", {"affirmed": "The board adopted and affirmed the ruling"}),
        ("We posted the fix at https://example.org/a?b=1.", {"posted": "We posted the fix at"}),
        (
            "Bo was injured on February 27, 2007, when he caught his hand in a planer.",
            {"injured": "Bo was injured on February 27, 2007", "caught": "he caught his hand in a planer"},
        ),
        ("The turn began (see Figure 3).", {"began": "The turn began"}),
        (
            "Impact: Table locked for 30 mins, exhausted 100% of slots including admin slots (PgBouncer overflow).",
            {
                "locked": "Impact: Table locked for 30 mins",
                "exhausted": "Table … exhausted 100% of slots including admin slots (PgBouncer overflow)",
            },
        ),
        ("She joined Acme Inc.", {"joined": "She joined Acme Inc."}),
    ],
)
def test_a_label_is_a_clause_of_the_source(sentence, labels):
    words = words_of(sentence)
    heads = {text: clause_word(words[text], has_own_date=False) for text in labels}
    assert {text: label_of(words[text], head, heads.values()) for text, head in heads.items()} == labels


@pytest.mark.parametrize(
    ("sentence", "word", "standing"),
    [
        ("The tenant alleged that the landlord changed the locks.", "changed", ("alleged", "the tenant")),
        ("The tenant alleged that the landlord changed the locks.", "alleged", ("", "")),
        ("Ford allegedly took the money.", "took", ("alleged", "")),
        ("According to the complaint, Ford took the money.", "took", ("alleged", "the complaint")),
        ("Police accused Ford of taking the money.", "taking", ("alleged", "police")),
        ("A witness said that the engine stopped.", "stopped", ("", "a witness")),
        ("Jo proposed that they create a working group.", "create", ("discussed", "Jo")),
        ("The board discussed selling the depot.", "selling", ("discussed", "the board")),
        ("The complaint states that Ford took the money.", "took", ("alleged", "the complaint")),
        ("She complained of a headache.", "headache", ("", "")),
        ("The scan suggested that the bone had healed.", "healed", ("", "")),
    ],
)
def test_on_whose_word(sentence, word, standing):
    assert standing_of(words_of(sentence)[word]) == standing


def test_a_model_with_no_heads_shows_main_clauses_and_whatever_is_dated(model):
    timeline = build_timeline("Ann sold the boat that she had built. She left after she paid in May 2020.", model=model)
    assert {entry.word for entry in timeline.entries} >= {"sold", "left"}
    assert "built" not in {entry.word for entry in timeline.entries}
    assert "built" in {event.word for event in timeline.events}


def test_an_event_that_is_told_four_times_is_one_row():
    timeline = build_timeline(
        "The pump failed on 3 May 2022. The failure flooded the cellar. "
        "Staff reported the failure, and an inspection of the failure was carried out."
    )
    assert [entry.text for entry in timeline.entries] == [
        "The pump failed on 3 May 2022",
        "The failure flooded the cellar",
        "Staff reported the failure",
        "an inspection of the failure was carried out",
    ]
    assert [mention.word for mention in timeline.entries[0].mentions] == ["failed", "failure", "failure", "failure"]
    assert len(timeline.with_every_mention().entries) == len(timeline.events) == 8


def test_two_dated_events_of_one_clause_have_a_label_each():
    text = (
        "The firm sent two more letters: a second letter mailed on June 24, 2008, and a third mailed on July 29, 2008."
    )
    labels = {date: label for date, _, label in rows(text)}
    assert "third" not in labels["2008-06-24"]
    assert "second" not in labels["2008-07-29"]


def test_headings_that_seem_to_tell_events_get_one_note(model):
    text = "# What went wrong\n# ORDER GRANTED\n# The disk filled up\n# The pump stopped again\nAnn called Bo.\n"
    assert build_timeline(text, model=model).notes == (
        '"The disk filled up" is taken for a heading, and so is 1 more like it. If it tells an event, end it with a '
        "full stop.",
    )


def test_a_tables_row_is_one_entry_with_who_did_it():
    table = "| Date | Who | What |\n|---|---|---|\n| 3 May 2021 | Marek | Restarted the database |\n"
    table += "| 4 May 2021 | Priya | Deleted the old audit logs |\n"
    assert rows(table) == [
        ("2021-05-03", "stated", "Marek | Restarted the database"),
        ("2021-05-04", "stated", "Priya | Deleted the old audit logs"),
    ]
    assert [entry.word for entry in build_timeline(table).about("Priya").entries] == ["Deleted"]


def test_numbers_that_differ_keep_events_apart():
    texts = [entry.text for entry in build_timeline("We released version 3.0. We released version 3.1.").entries]
    assert texts == ["We released version 3.0", "We released version 3.1"]


def test_an_allegation_is_no_fact():
    timeline = build_timeline(
        "The tenant alleged that the landlord changed the locks on 3 May 2021. The landlord denies this."
    )
    [entry] = [each for each in timeline.entries if "locks" in each.text]
    assert (entry.date, entry.caveat) == ("2021-05-03", "alleged by the tenant, denied by the landlord")
    assert timeline.find("the landlord changed the locks").status == "alleged"


def test_what_is_only_discussed_gets_no_row_of_its_own():
    text = "# 15 March 2021\n- The committee discussed complaints about renaming the hall.\n"
    assert rows(text) == [("2021-03-15", "derived", "The committee discussed complaints about renaming the hall")]


def test_names_and_about():
    timeline = build_timeline(CAREER)
    assert [entry.names for entry in timeline.entries[:3]] == [
        ("Ann Lee", "Acme Corp"),
        ("Ann Lee",),
        ("Bo Chan", "Ann Lee"),
    ]
    assert [entry.word for entry in timeline.about("ann lee").entries] == ["joined", "resigned", "replaced"]
    assert [entry.word for entry in timeline.about("Chan").entries] == ["replaced", "forged"]
    with pytest.raises(InputError, match=r'No entry is about "Cy Lee". Try: Ann Lee'):
        timeline.about("Cy Lee")


def test_the_command_shows_entries_or_every_mention_or_those_of_one_person(symtime, tmp_path):
    (tmp_path / "career.txt").write_text(CAREER)
    shown = symtime("timeline", tmp_path / "career.txt", "--output", tmp_path / "saved.json").out
    assert "[Alleged by the complaint]" in shown
    assert "3 May 2018" in shown
    every = json.loads(symtime("timeline", tmp_path / "saved.json", "--all", "--json").out)
    assert len(every["entries"]) == len(every["events"]) > 4
    about = symtime("timeline", tmp_path / "saved.json", "--about", "Chan").out
    assert "replaced" in about
    assert "resigned" not in about


def test_stated_means_stated():
    timeline = build_timeline(LOG)
    assert [(entry.date, entry.basis) for entry in timeline.entries] == [
        ("2022-06-08T01:00", "stated"),
        ("2022-06-08T03:10", "derived"),
        ("2022-06-08T03:40", "derived"),
    ]
    assert timeline.entries[1].reason == 'From "2022-06-08 01:00", then "03:10"'


def test_a_date_that_the_heads_chose_is_an_estimate():
    timeline = build_timeline("On 4 May 2019 the glider took off from the airfield. It climbed and hit a fence.")
    entry = timeline.entries[-1]
    assert (entry.date, entry.basis) == ("2019-05-04", "estimated")
    assert 0.5 < entry.date_probability < 1
    assert "4 May 2019" in entry.reason


def test_a_corrected_date_carries_on():
    timeline = build_timeline(LOG, corrections='date "shop went offline" 2022-06-09T03:10')
    for told in (timeline.entries, [event for event in timeline.events if event.word in ("went", "restarted")]):
        assert [(each.date, each.basis) for each in told[-2:]] == [
            ("2022-06-09T03:10", "corrected"),
            ("2022-06-09T03:40", "derived"),
        ]


def test_corrections_act_on_whole_entries():
    text = "The pump failed on 3 May 2022. The failure flooded the cellar. Staff reported the failure."
    assert [row[2] for row in rows(text, corrections='drop "The pump failed on 3 May 2022"')] == [
        "The failure flooded the cellar",
        "Staff reported the failure",
    ]
    assert rows(text, corrections='rename "pump failed" to "Pump 2 seized"')[0] == (
        "2022-05-03",
        "stated",
        "Pump 2 seized",
    )
    merged = build_timeline(text, corrections='merge "flooded the cellar" into "pump failed"').entries
    assert [entry.word for entry in merged] == ["failed", "reported"]
    assert "The failure flooded the cellar." in [citation.quotation for citation in merged[0].citations]


CRASH = (
    "The main database crashed and took the shop offline.\n\n"
    "The database crash occurred on 3 March 2024. Lee restored the database on 4 March 2024."
)


def test_lines_that_read_alike_at_different_times_stay_apart():
    log = "2024-05-01 10:00:01 The worker crashed\n2024-05-01 10:00:45 The worker crashed\n"
    assert [date for date, _, _ in rows(log)] == ["2024-05-01T10:00:01", "2024-05-01T10:00:45"]


def test_a_date_is_stated_only_by_the_sentence_that_labels_the_entry():
    for entry in build_timeline(CRASH).entries:
        if entry.basis == "stated":
            assert "2024" in entry.citations[0].quotation
        elif entry.word == "crashed":
            assert (entry.date, entry.basis) == ("2024-03-03", "derived")


@pytest.mark.parametrize("names", ["ab", "ba"])
def test_the_names_of_the_sources_decide_neither_a_status_nor_what_a_correction_reaches(names):
    told = "Bob Ray struck her car on 3 May 2021."
    texts = told, f"Ann Lee alleges that {told} Bob Ray denies this. Crews cleared the road on 6 May."
    timeline = build_timeline(dict(zip(names, texts, strict=True)), corrections='date "struck her car" 3 May 2020')
    [struck] = [entry for entry in timeline.entries if entry.word == "struck"]
    assert struck.caveat == "alleged by Ann Lee, denied by Bob Ray"
    assert timeline.entries[-1].date == "2020-05-06"


def test_a_correction_that_contradicts_an_entrys_date_is_a_conflict():
    timeline = build_timeline(CRASH, corrections='order "restored the database" before "main database crashed"')
    assert len(timeline.conflicts) == 1


def test_keeping_a_joined_mention_splits_it_off():
    text = "The pump failed on 3 May 2022. The failure flooded the cellar."
    before = build_timeline(text).entries
    after = build_timeline(text, corrections='keep "The failure" @35').entries
    assert (len(before), len(after)) == (2, 3)


def test_the_last_entry_cannot_be_dropped():
    with pytest.raises(InputError, match="drop every"):
        build_timeline("The pump failed because of the corrosion of a valve.", corrections='drop "pump failed"')


def test_about_finds_the_same_person_among_every_mention():
    words = {entry.word for entry in build_timeline(CAREER).with_every_mention().about("Ann Lee").entries}
    assert words >= {"joined", "resigned", "replaced"}


def test_entries_are_saved_and_older_files_have_one_for_each_event(tmp_path):
    timeline = build_timeline(CAREER)
    timeline.save(tmp_path / "new.json")
    assert Timeline.load(tmp_path / "new.json") == timeline
    record = {name: value for name, value in timeline.as_record().items() if name not in ("entries", "title")}
    (tmp_path / "old.json").write_text(json.dumps(record))
    assert Timeline.load(tmp_path / "old.json").entries == tuple(map(TimelineEntry.of, timeline.events))


@pytest.mark.parametrize("seed", range(4))
def test_what_holds_of_any_chronology(seed):
    sentences = [
        *CAREER.split(". "),
        "The failure of the pump flooded the cellar two days later",
        "At 14:05 the alarm rang, and the guard, who had slept since noon, woke",
        "Staff will repaint the hall in March 2031",
        "After the merger in 2009 the firm moved to Leeds",
        "Disk failure on db-2",
        "He denies this",
    ]
    text = " ".join(f"{each.rstrip('.')}." for each in random.Random(seed).sample(sentences, 7))
    timeline = build_timeline(text, ["The firm was founded"])
    mentions = [mention for entry in timeline.entries for mention in entry.mentions]
    assert len(set(mentions)) == len(mentions)
    assert set(mentions) <= set(timeline.events)
    assert [entry.start for entry in timeline.entries] == sorted(entry.start for entry in timeline.entries)
    assert sum(entry.implicit for entry in timeline.entries) == 1
    for place, entry in enumerate(timeline.entries):
        assert entry.implicit or all(part in timeline.story for part in entry.text.split(" … "))
        assert not any(later.surely_precedes(entry) for later in timeline.entries[place + 1 :])
        if entry.basis == "stated":
            assert any(entry.reason.strip('"') in citation.quotation for citation in entry.citations)


def test_the_figures_on_some_real_documents(corpora):
    documents = DATA_SETS["chronologies"].rows("validation", corpora)[::4]
    found = figures(documents, (build_timeline(each["text"], created=each["created"]).entries for each in documents))
    assert found["rows_a_document"] < 32
    assert found["key_entries_found"] > 78
    assert found["useful_rows"] > 65
    assert found["right_date"] > 50
    assert found["pairs_in_order"] > 90


@pytest.mark.parametrize(
    "entry",
    ["{}\n{}\n", "{}\n{}\n\n", "### {}\n\n{}.\n\n", "{}\nDana Whit\n#ops-incident\n{}\n"],
    ids=["pasted", "spaced", "headings", "with names"],
)
def test_a_clock_time_on_a_line_of_its_own_dates_the_entry_below_it(entry):
    steps = {"05:40": "The disk alarm was raised", "05:45": "A ticket came in", "06:10": "The server was restarted"}
    log = "".join(entry.format(*step) for step in [*steps.items(), ("06:30", "The incident was closed")])
    found = {text: date for date, _, text in rows(f"14 November 2022\n\n{log}")}
    assert {text: found.get(text) for text in steps.values()} == {
        text: f"2022-11-14T{clock}" for clock, text in steps.items()
    }


def test_an_entry_has_the_minute_of_its_log_line_though_the_summary_gives_only_the_day():
    summary = "## Summary\n\nOn 29 November 2019 we doubled the number of worker nodes.\n\n## Timeline\n\n"
    log = "- 2019-11-29 12:00: We doubled the number of worker nodes.\n- 2019-11-30 08:24: The provider warned us.\n"
    assert [date for date, _, text in rows(summary + log) if "doubled" in text] == ["2019-11-29T12:00"]


@pytest.mark.parametrize(
    "closing",
    ["## Next meeting\n11 April 2023", "7. Date of next meeting\n\n11 April", "Next meeting in four weeks."],
)
def test_minutes_have_rows_for_the_meeting_and_for_the_next(closing):
    found = rows(f"# Parish council meeting, 14 March 2023\n\nThe council agreed to repair the bridge.\n\n{closing}")
    assert [date for date, _, text in found if "meeting" in text] == ["2023-03-14", "2023-04-11"]


def test_the_date_of_an_earlier_meeting_is_not_that_of_approving_its_minutes():
    found = rows(
        "# Parish council meeting, 14 March 2023\n\n"
        "The minutes of the meeting of 7 February were approved. The council agreed to repair the bridge."
    )
    assert [text for date, _, text in found if date == "2023-02-07"] == ["the meeting of 7 February"]


def test_estimates_follow_a_corrected_date():
    text = "Bob Ray struck her car on 3 May 2021. She called the police. He drove off."
    _, *estimated = build_timeline(text, corrections='date "struck her car" 3 May 2020').entries
    assert [entry.date for entry in estimated] == ["2020-05-03", "2020-05-03"]
    assert all("your correction (2020-05-03)" in entry.reason for entry in estimated)


@pytest.mark.parametrize("mark", ["🚀", "✅", "🛠️", "→"])
def test_an_emoji_is_no_row_of_its_own(mark):
    step = f"{mark} Deployment of the new search feature begins"
    assert [text for _, _, text in rows(f"# 20 May 2024\n\n- 1:45 PM - {step}.\n")] == [step]


@pytest.mark.parametrize("hyphen", ["\u2010", "\u2011"])
def test_a_word_processors_hyphen_reads_as_a_plain_one(hyphen):
    story = "The on-call engineer restarted db-2 on 2025-05-20."
    timeline = build_timeline(story.replace("-", hyphen), corrections=f'keep "on{hyphen}call engineer restarted"')
    assert [(entry.date, entry.text) for entry in timeline.entries] == [("2025-05-20", story[:-1])]
    assert timeline.ask(f"When did the engineer restart db{hyphen}2?").answer == "2025-05-20"
