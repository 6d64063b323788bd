import json

import pytest

from symtime_jax import SymTime
from symtime_jax.core.examples import Event
from symtime_jax.datasets.fields import parse_example
from symtime_jax.datasets.registry import DATA_SETS
from symtime_jax.inference.distillation import queries_about, taught_examples
from symtime_jax.training.config import Source
from symtime_jax.training.trainer import train
from tests.helpers import tiny_config

STORY = "Bo fed the hens. He left before the market starts after lunch! Bo fed the hens."


@pytest.fixture
def events(tmp_path):
    (tmp_path / "events.csv").write_text(f"Story;Event\n{STORY};Bo woke up\n\n{STORY};The hens were hungry.\n")
    return tmp_path / "events.csv"


def test_an_event_meets_each_distinct_sentence_twice_whatever_its_words():
    assert [str(query.hypothesis) for query in queries_about(Event("Bo woke", STORY))] == [
        f"Bo woke {comparator} before {sentence}"
        for sentence in ("Bo fed the hens", "He left before the market starts after lunch!")
        for comparator in ("starts", "ends")
    ]
    assert queries_about(Event("Bo woke", "* * *")) == []


def test_only_the_sure_answers_are_taught(tiny_run):
    model, event = SymTime.load(tiny_run), Event("Bo woke", STORY)
    confidences = sorted(each.confidence for each in model.predict_stream(queries_about(event), model_only=True))
    assert [len(list(taught_examples(model, [event], least))) for least in confidences] == [4, 3, 2, 1]


def test_the_command_prints_the_teachers_answers_as_a_file_to_train_on(symtime, tiny_run, tiny_base, events, tmp_path):
    outcome = symtime("teach", events, events, "--model", tiny_run, "--least-confidence", 0.5)
    examples = [parse_example(json.loads(line)) for line in outcome.out.splitlines()]
    answers = SymTime.load(tiny_run).predict_stream((example.query for example in examples), model_only=True)
    assert len(examples) == 8
    assert [example.before for example in examples] == [answer.holds for answer in answers]
    assert {example.distance for example in examples} == {None}  # This teacher had no such labels.
    (taught := tmp_path / "taught.jsonl").write_text(outcome.out)
    assert train(tiny_config(tmp_path / "run", tiny_base, sources=[Source(str(taught))], steps=1)).steps == 1


@pytest.mark.parametrize(("event", "cause"), [("", "`event` is empty"), ("x1 " * 300, "Shorten")])
def test_a_bad_row_is_refused_before_anything_is_printed(symtime, tiny_run, events, event, cause):
    events.write_text(f"{events.read_text()}{STORY};{event}\n")
    outcome = symtime("teach", events, "--model", tiny_run)
    assert (outcome.code, outcome.out) == (1, "")
    assert cause in outcome.err


def test_the_plain_stories_are_a_thousand_with_seven_events_each():
    rows = DATA_SETS["plain"].rows("events")
    assert (len({row["story"] for row in rows}), len(rows)) == (1000, 7000)
