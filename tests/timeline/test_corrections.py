import json

import pytest

from symtime_jax import InputError, build_timeline
from symtime_jax.datasets.documents import parse_document
from symtime_jax.timeline.correction_lines import Named, parse_corrections
from symtime_jax.timeline.read.source import SourceDocument
from tests.timeline.typed_dates import TYPED_DATES

STORY = "Ann sold the car in 1999. She bought a bike. She painted the shed. She mended the roof. Bo waved."
LINES = """# symtime corrections, version 1

DATE "bought a bike" 1990-05
order "mended the roof" before "painted the shed"
rename "Bo waved" to "Bo said \\"bye\\""
add "Ann saved money"
"""


@pytest.mark.parametrize("story", [STORY, f"Bo woke early. {STORY} It rained."])
def test_corrections_hold_and_are_the_users_wherever_else_the_text_changes(model, story):
    timeline = build_timeline(story, model=model, corrections=LINES)
    bike = timeline.find("bike")
    assert (bike.date, bike.basis, bike.corrections) == ("1990-05", "corrected", ('DATE "bought a bike" 1990-05',))
    assert bike.start < timeline.find("sold").start
    assert timeline.find("roof").start < timeline.find("shed").start
    assert timeline.find('said "bye"').corrections
    assert timeline.find("saved").implicit
    assert not (timeline.conflicts or timeline.notes)


def test_merging_and_dropping(model):
    timeline = build_timeline(STORY, model=model, corrections='merge "sold" into "bought"\ndrop “Bo waved”')
    assert len(timeline.events) == 3
    assert (timeline.find("bought").date, len(timeline.find("bought").citations)) == ("1999", 2)


def test_a_dropped_event_is_not_merged(model):
    lines = 'drop "sold"\ndrop "waved"\nmerge "sold" into "bought"'
    timeline = build_timeline(STORY, model=model, corrections=lines)
    assert len(timeline.find("bought").citations) == 1
    assert "an earlier line drops its event" in timeline.notes[0]


@pytest.mark.parametrize(
    ("lines", "quotation", "date"),
    [
        ('date "sold" 2005', "Ann sold the car in 1999.", "2005"),
        ('date "bike" 1990\norder "sold" before "bike"', "Ann sold the car in 1999.", None),
        ('order "roof" before "shed"\norder "roof" after "shed"', 'order "roof" after "shed"', "1999"),
    ],
)
def test_a_contradiction_is_reported(model, lines, quotation, date):
    timeline = build_timeline(STORY, model=model, corrections=lines)
    [conflict] = timeline.conflicts
    assert (conflict.citations[-1].quotation, timeline.find("sold").date) == (quotation, date)


def test_a_correction_that_names_no_one_event_is_noted_and_the_others_hold(model):
    timeline = build_timeline(STORY, model=model, corrections='drop "flew"\ndrop "She"\ndrop "She" in "bike"')
    assert len(timeline.events) == 4
    assert ['no event has the words "flew"' in timeline.notes[0], '3 events fit "She"' in timeline.notes[1]] == [
        True,
        True,
    ]


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        ("\nmove it", "line 2: 'move it' is no correction"),
        ("date sold 1990", 'Write it as: date "the server'),
        ('date "sold" May', "Write a real one"),
        ('drop ""', "the event is empty"),
        ("# symtime corrections, version 3", "Upgrade"),
    ],
)
def test_a_bad_line_is_refused_before_the_model_is_asked(lines, message):
    with pytest.raises(InputError, match=message):
        build_timeline(STORY, model=NotImplemented, corrections=lines)


def test_the_last_date_holds_also_across_a_merge(model):
    lines = 'date "bike" 1980\ndate "bike" 7 April 2025\ndate "shed" 2001\nmerge "shed" into "roof"\ndate "roof" 2002'
    timeline = build_timeline(STORY, model=model, corrections=lines)
    bike = timeline.find("bike")
    assert (bike.date, bike.corrections) == ("2025-04-07", ('date "bike" 7 April 2025',))
    assert (timeline.find("roof").date, timeline.conflicts) == ("2002", ())


@pytest.mark.parametrize(
    "lines", ['order "bike" before "bought"', 'merge "bike" into "shed"\norder "bike" after "shed"']
)
def test_an_event_is_not_ordered_against_itself(model, lines):
    timeline = build_timeline(STORY, model=model, corrections=lines)
    assert timeline.notes[0].endswith("itself.")
    assert not [line for event in timeline.events for line in event.corrections if line.startswith("order")]


def test_keeping_marks_the_event_and_changes_nothing_else(model):
    plain, kept = (build_timeline(STORY, model=model, corrections=lines) for lines in ("", 'keep "waved"'))
    assert kept.find("waved").corrections == ('keep "waved"',)
    assert [(each.text, each.date) for each in kept.events] == [(each.text, each.date) for each in plain.events]


@pytest.mark.parametrize("in_text", "'’")
@pytest.mark.parametrize("line", ['drop "Bo’s dog barked"', "drop “Bo's dog barked”", 'drop “barked" in "Bo’s dog”'])
def test_curly_marks_are_as_straight_ones(model, in_text, line):
    timeline = build_timeline(f"Ann left. Bo{in_text}s dog barked.", model=model, corrections=line)
    assert [event.word for event in timeline.events] == ["left"]


def test_a_place_and_a_source_tell_twins_apart(model):
    text = "The pump failed in {}. Bo reset it. Ann left. Bo reset it."
    texts = {"logs/a.txt": text.format(2001), "logs/ba.txt": text.format(2009).replace("Ann", "Eve")}
    second = texts["logs/a.txt"].rindex("reset")
    name = Named("Bo reset it", "Bo reset it.", "a.txt", second)
    assert parse_corrections(f"drop {name}")[0].event == name
    [dropped] = build_timeline(texts, model=model, corrections=f"drop {name}").dropped
    assert (dropped.head[0], dropped.citations[0].source) == (second, "logs/a.txt")


def test_a_place_that_an_edit_has_moved_is_never_guessed(model):
    story = "Ann left. Bo reset it. Eve came. Bo reset it."
    lines = f'drop "Ann left" @{story.index("left")}\ndrop "Bo reset it" @{story.rindex("reset")}'
    timeline = build_timeline(f"Al woke. {story}", model=model, corrections=lines)
    assert [event.text for event in timeline.dropped] == ["Ann left"]
    assert "2 events fit" in timeline.notes[0] and "@22 or @45" in timeline.notes[0]


@pytest.mark.parametrize(("typed", "date"), TYPED_DATES.items())
def test_dates_as_people_type_them(typed, date):
    if date:
        assert parse_corrections(f'date "it" @12 {typed}')[0].value == date
    else:
        with pytest.raises(InputError, match="Write a real one"):
            parse_corrections(f'date "it" {typed}')


def test_they_become_training_data_with_no_guess_in_it(symtime, tiny_run, tmp_path):
    (tmp_path / "story.txt").write_text(STORY)
    (tmp_path / "fixes.txt").write_text(LINES.replace('rename "Bo waved" to "Bo said \\"bye\\""', 'drop "waved"'))
    flags = "--corrections", tmp_path / "fixes.txt", "--training-data", tmp_path / "own.jsonl", "--model", tiny_run
    assert "(corrected)" in symtime("timeline", tmp_path / "story.txt", *flags).out
    document = parse_document(json.loads((tmp_path / "own.jsonl").read_text()))
    words = [STORY[event.start :].split()[0] for event in document.events]
    assert {(words[pair.first], words[pair.second]) for pair in document.pairs} == {
        ("bought", "sold"),
        ("mended", "painted"),
    }
    assert document.events[words.index("waved.")].statuses == ("none",)


@pytest.mark.parametrize(("corrected", "judged_again"), [("Bo waved", []), ("disk failed", ["log"])])
def test_a_corrected_date_has_a_source_judged_again_only_if_it_replaces_a_time_of_the_text(
    model, monkeypatch, corrected, judged_again
):
    judged, event_graph = [], SourceDocument.event_graph
    monkeypatch.setattr(
        SourceDocument, "event_graph", lambda self, by: judged.append(self.parsed.story) or event_graph(self, by)
    )
    texts = {"log": "The disk failed on 3 May 2021. Cy replaced it the next day.", "story": STORY}
    timeline = build_timeline(texts, model=model, corrections=f'date "{corrected}" 2001-02-03')
    assert judged == [texts[name] for name in ("log", "story", *judged_again)]
    assert timeline.find("replaced").date == ("2001-02-04" if judged_again else "2021-05-04")
