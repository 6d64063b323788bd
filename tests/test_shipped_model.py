"""symtime-base itself, on the real Flan-T5."""

import json
import runpy

import pytest

from benchmarks.gpu_inference import LENGTHS
from benchmarks.questions import length_counts, tracie_questions
from symtime_jax import UNITS, SymTime
from symtime_jax.datasets.fields import parse_labelled_query
from symtime_jax.datasets.registry import DATA_SETS
from symtime_jax.store.models import SavedModel
from symtime_jax.training.gin_setup import load_config
from tests.helpers import ROOT

DINER = "Sam was hungry. He drove to a diner and ordered a burger. Afterwards he went home to bed."
LEFT_TOWN = "Sam lived in the town ends before he ordered a burger"


@pytest.fixture(scope="module")
def model():
    return SymTime.load("symtime-base")


def test_it_is_small_and_is_the_model_of_its_recipe():
    saved = SavedModel.open("symtime-base")
    config, _ = load_config(
        ["runs/symtime_base_everyday.gin"], [f"{n} = 'unused'" for n in ("MODEL_DIR", "RECORDS_DIR", "INIT_FROM")]
    )
    assert saved.manifest.spec == config.model.answering_by("probabilistic")
    assert saved.manifest.estimates == ("distance", "duration")
    assert f"of {saved.manifest.temperature:.2f};" in (saved.folder / "README.md").read_text(encoding="utf-8")
    assert sum(path.stat().st_size for path in saved.folder.iterdir()) < 8e6


def test_it_places_implicit_events_and_tells_short_from_long(model):
    claims = {
        "Sam got into his car starts before he ordered a burger": True,
        "Sam fell asleep starts before he ordered a burger": False,
        "Sam parked ends before he went home to bed": True,
        "Sam liked burgers ends before he ordered a burger": False,
    }
    predictions = model.predict(DINER, claims)
    assert [prediction.holds for prediction in predictions] == list(claims.values())
    ends = [*predictions[2:], *model.predict(DINER, LEFT_TOWN)]
    parked, liked, lived = (UNITS.index(max(p.duration, key=p.duration.get)) for p in ends)
    assert parked < liked
    assert parked < lived


@pytest.mark.xfail(strict=True, raises=AssertionError, reason="Distance and duration tie: see the card's limits.")
def test_a_state_that_began_decades_ago_still_holds(model):
    [answer] = model.predict(DINER, LEFT_TOWN)
    assert not answer.holds


def test_its_accuracy_on_every_twentieth_story_of_tracie_does_not_move(model, corpora):
    labelled = list(map(parse_labelled_query, DATA_SETS["tracie"].rows("test", corpora)))
    stories = list(dict.fromkeys(query.story for query, _ in labelled))[::20]
    queries, truths = zip(*(each for each in labelled if each[0].story in stories), strict=True)
    right = sum(answer.holds == truth for answer, truth in zip(model.predict_stream(queries), truths, strict=True))
    assert (right, len(queries)) == (180, 234)


def test_the_tour_runs(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    order = [event.text for event in runpy.run_path(str(ROOT / "examples/tour.py"))["timeline"].events]
    assert order.index("His grandmother had taught him the recipe") < order.index("he made sauce")
    assert "Picking is before making sauce." in capsys.readouterr().out
    assert (tmp_path / "omar.html").exists()


def test_the_gpu_benchmark_has_tracies_real_lengths(corpora):
    questions = tracie_questions(str(corpora / "tracie/iid/tracie_test.txt"), "google/flan-t5-small")
    assert length_counts(questions) == json.loads(LENGTHS.read_text())
