import json
import os
from xml.etree import ElementTree

import pytest

from symtime_jax import ConfigError, Timeline, TimelineEvent
from symtime_jax.timeline.result import FORMATS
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
    out = timeline("--all", "--event", "[bold]Ann\x1b paid $x^$ --> <b>", "--output", tmp_path / "out.svg").out
    assert "+ [Implied, not told] [bold]Ann\ufffd paid $x^$ --> <b>" in out
    assert out.index("She paid the bill") < out.index("Ann left the café")
    assert ElementTree.parse(tmp_path / "out.svg").getroot().tag.endswith("svg")
    timeline("--output", tmp_path / "out.PNG")
    assert (tmp_path / "out.PNG").read_bytes().startswith(b"\x89PNG")


def test_dates_are_shown_and_a_saved_timeline_is_asked_and_drawn_without_a_model(timeline, symtime, tmp_path):
    flags = "--created", "2021-05-18", "--day-first", "--output", tmp_path / "saved.json"
    shown = timeline(*flags, content=b"Ann left yesterday. Bo paid on 04/03/2021.").out
    assert shown.index("4 March 2021") < shown.index("17 May 2021")
    assert symtime("timeline", tmp_path / "saved.json", "--model", "absent").out == shown
    asked = symtime("ask", tmp_path / "saved.json", "Did Bo pay before Ann left?", "--model", "absent")
    assert asked.out.startswith("yes (88%)")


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
        (STORY.encode(), ["--output", "out.odt"], "Use .html, .svg, .png"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_bad_input_gets_its_cause(timeline, content, options, message):
    outcome = timeline(*options, content=content)
    assert (outcome.code, outcome.out) == (1, "")
    assert message in outcome.err


@pytest.mark.parametrize("flag", ["--training-data", "--output"])
def test_the_corrections_are_never_overwritten(timeline, tmp_path, monkeypatch, flag):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "k.md").write_text('drop "slept"\n\u00a0\n', encoding="utf-8")
    (tmp_path / "link.md").symlink_to("k.md")
    for name in (tmp_path / "k.md", "link.md"):
        assert "holds the corrections" in timeline("--corrections", "k.md", flag, name).err
    assert "slept" not in timeline("--corrections", "k.md").out


def test_one_output_that_fails_does_not_lose_the_others(timeline, tmp_path):
    (tmp_path / "file").touch()
    outcome = timeline("--output", tmp_path / "file/a.csv", "--output", tmp_path / "b.csv")
    assert outcome.code == 1 and "file" in outcome.err and (tmp_path / "b.csv").exists()


def test_a_folder_may_hold_its_own_timelines_and_corrections(symtime, tiny_run, tmp_path):
    (tmp_path / os.fsdecode(b"caf\xe9.txt")).write_text(STORY, encoding="utf-8")
    (tmp_path / "fixes.txt").write_text('date "slept" 1999')
    command = "timeline", tmp_path, "--model", tiny_run, "--json", "--corrections", tmp_path / "fixes.txt"
    outputs = [f"--output={tmp_path}/out{ending}" for ending in FORMATS] + [f"--training-data={tmp_path}/out.jsonl"]
    first = symtime(*command, *outputs)
    assert first.code == 0 and "caf\\xe9.txt" in json.loads(first.out)["events"][0]["citations"][0]["source"]
    assert symtime(*command, *outputs) == symtime(*command) == first
    (tmp_path / "notes.md").write_text("Bo left.")
    assert "is one of the sources" in symtime(*command, "--output", tmp_path / "notes.md").err


def test_a_diagram_that_mermaid_would_refuse_is_not_written(tmp_path):
    event = TimelineEvent("it rained " * 10, False, 0, 1, None, False, 1, ())
    with pytest.raises(ConfigError, match="50,000 characters"):
        Timeline("", (event,) * 600).save(tmp_path / "long.mmd")
