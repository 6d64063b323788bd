"""Timelines with symtime-reader, on the real Flan-T5."""

import pytest

from benchmarks.timeline_dates import date_scores, plain_times
from benchmarks.timeline_order import scores
from symtime_jax import build_timeline
from symtime_jax.datasets.registry import DATA_SETS, find_data
from symtime_jax.datasets.rows import read_rows
from tests.helpers import ROOT


def test_main_clauses_nouns_reports_plans_and_denials():
    timeline = build_timeline(
        "A 54-year-old man presented with chest pain that began three hours earlier. His wife said that he had fallen. "
        "After the operation in 2009 he never smoked again. We will repeat the scan."
    )
    order = [event.word for event in timeline.events if event.word in ("operation", "began", "presented", "repeat")]
    assert order == ["operation", "began", "presented", "repeat"]
    assert "three hours earlier" in next(event.reason for event in timeline.events if event.word == "began")
    assert "fallen" in [event.word for event in timeline.events]
    assert [event.word for event in timeline.not_happened] == ["smoked"]
    assert timeline.find("We will repeat").planned


def test_the_demos_snow_comes_with_its_storm():
    timeline = build_timeline((ROOT / "examples/story.txt").read_text(), "It was snowing")
    assert timeline.relation("It was snowing", "a storm") not in ("before", "after")
    assert timeline.find("buried").start < timeline.find("waited").start


def test_the_manuals_incident_answers_the_manuals_question():
    timeline = build_timeline((ROOT / "examples/incident.md").read_text())
    assert timeline.ask("When did the compressor fail?").answer == "2025-04-07T02:10"
    assert timeline.ask("When was the compressor replaced?").answer == "unknown"
    # It need not know that tripping is cutting out, but must then show the entry, and not say that there is none.
    assert [event.word for event in timeline.ask("When did the compressor cut out?").events] == ["tripped"]


@pytest.mark.parametrize("verb", ["ended", "finished", "was completed"])
def test_an_end_answers_every_word_for_an_end_and_none_for_a_start(verb):
    end = f"The strike {verb} on 3 March 2021."
    for story, start in ((end, "unknown"), (f"The strike began on 1 March 2021. {end}", "2021-03-01")):
        timeline = build_timeline(story)
        answers = [timeline.ask(f"When did the strike {word}?").answer for word in ("end", "finish", "stop", "start")]
        assert answers == ["2021-03-03"] * 3 + [start]
    assert build_timeline(end).ask("Did the strike start before 2 March 2021?").answer == "unknown"


def test_the_figures_on_documents(corpora):
    rows = DATA_SETS["documents"].rows("validation", corpora)
    timelines = [build_timeline(row["text"], created=row["created"]) for row in rows]
    found = scores(rows, timelines) | date_scores(rows, timelines)
    assert found["events_found"] >= 97
    assert found["strict"] >= 95
    assert found["exact"] >= 90
    asked = [(timeline, each) for row, timeline in zip(rows, timelines, strict=True) for each in row["questions"]]
    assert sum(timeline.ask(each["question"]).answer == each["answer"] for timeline, each in asked) >= 0.9 * len(asked)


def test_the_times_of_wikiwars(corpora):
    rows = (row.fields for row in read_rows(find_data("wikiwars/dev.jsonl.gz", corpora)))
    marks = [value == found for row in rows for _, value, found in plain_times(row)]
    assert sum(marks) >= 0.9 * len(marks)
