import json
from xml.etree import ElementTree

import pytest

from tests.helpers import python

STORY = "Ann left the café after she paid the bill.\nShe slept for two hours.\n"


@pytest.fixture
def timeline(symtime, tiny_run, tmp_path):
    def call(*options, content=STORY.encode()):  # noqa: B008
        (tmp_path / "story.txt").write_bytes(content)
        return symtime("timeline", tmp_path / "story.txt", "--model", tiny_run, *options)

    return call


def test_json_has_every_event_however_the_file_was_saved(timeline):
    events = json.loads(timeline("--json", "--event", "Ann dreamt").out)["events"]
    assert sorted(event["implicit"] for event in events) == [False, False, False, True]
    assert all(event["start"] < event["end"] and event["duration"] for event in events)
    saved = "\ufeff\nA Day Out\n" + STORY + "\n\n"
    again = timeline("--json", "--event", "Ann dreamt", content=saved.replace("\n", "\r\n").encode())
    places = dict.fromkeys(("spans", "head", "citations"))
    assert [e | places for e in json.loads(again.out)["events"]] == [e | places for e in events]


def test_users_text_stays_text_in_the_terminal_and_in_pictures(timeline, tmp_path):
    out = timeline("--event", "[bold]Ann\x1b paid $x^$ --> <b>", "--output", tmp_path / "out.svg").out
    assert "+ [bold]Ann\ufffd paid $x^$ --> <b>" in out
    assert out.index("She paid the bill") < out.index("Ann left the café")
    assert ElementTree.parse(tmp_path / "out.svg").getroot().tag.endswith("svg")
    timeline("--output", tmp_path / "out.PNG")
    assert (tmp_path / "out.PNG").read_bytes().startswith(b"\x89PNG")


def test_dates_are_shown_and_a_saved_timeline_is_asked_and_drawn_without_a_model(timeline, symtime, tmp_path):
    flags = "--created", "2021-05-18", "--day-first", "--output", tmp_path / "saved.json"
    shown = timeline(*flags, content=b"Ann left yesterday. Bo paid on 04/03/2021.").out
    assert shown.index("2021-03-04") < shown.index("2021-05-17")
    assert symtime("timeline", tmp_path / "saved.json", "--model", "absent").out == shown
    asked = symtime("ask", tmp_path / "saved.json", "Did Bo pay before Ann left?", "--model", "absent")
    assert asked.out.startswith("yes (100%)")


def test_the_bars_print_in_any_locale(tiny_run, tmp_path):
    (tmp_path / "story.txt").write_text(STORY, encoding="utf-8")
    result = python(
        "-m", "symtime_jax", "timeline", tmp_path / "story.txt", "--model", tiny_run, PYTHONIOENCODING="ascii"
    )
    assert "Ann left the café" in result.stdout, result.stderr


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        (b"\n", [], "story.txt is empty"),
        (b"Apples and pears.", [], "No event was found"),
        (STORY.encode("utf-16"), [], "line 1: this is not UTF-8"),
        (STORY.encode("cp1252"), [], "line 1: this is not UTF-8"),
        (STORY.encode() * 9000, [], "the limit of 500,000 characters"),
        (STORY.encode(), ["--created", "May"], "--created is 'May'"),
        (STORY.encode(), ["--output", "out.docx"], "Use .html, .svg, .png"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_bad_input_gets_its_cause(timeline, content, options, message):
    outcome = timeline(*options, content=content)
    assert (outcome.code, outcome.out) == (1, "")
    assert message in outcome.err
