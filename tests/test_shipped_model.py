"""The shipped models, and symtime-base on the real Flan-T5."""

import json
import runpy
import zlib

import pytest
from huggingface_hub import try_to_load_from_cache

from benchmarks.gpu_inference import LENGTHS
from benchmarks.questions import length_counts, tracie_questions
from symtime_jax import UNITS, SymTime, build_timeline
from symtime_jax.datasets.fields import parse_labelled_query
from symtime_jax.datasets.registry import DATA_SETS
from symtime_jax.training.gin_setup import load_config
from symtime_jax.weights.hub import SAFETENSORS
from symtime_jax.weights.saved_model import WEIGHTS, SavedModel
from tests.helpers import ROOT, STORIES, json_lines

DINER = "Sam was hungry. He drove to a diner and ordered a burger. Afterwards he went home to bed."
DEMO = [True, False, True, True, False, False, True, False]
LEFT_TOWN = "Sam lived in the town ends before he ordered a burger"


@pytest.fixture(scope="module")
def model():
    return SymTime.load("symtime-base")


def large_model(name):
    manifest = SavedModel.open(name).manifest
    if not try_to_load_from_cache(manifest.spec.base_model, SAFETENSORS, revision=manifest.base_revision):
        pytest.skip("needs Flan-T5 large, which is 3 GB, in Hugging Face's cache")
    return SymTime.load(name, dtype="int8")


@pytest.mark.parametrize(
    ("name", "recipe", "megabytes"),
    [
        ("symtime-base", "base_apart", 8),
        ("symtime-base-v2", "base_implicit", 8),
        ("symtime-base-v1", "base", 8),
        ("symtime-large", "large_durations", 19),
        ("symtime-reader", "reader", 14),
        ("symtime-reader-large", "reader_large", 11),
        ("symtime-zero-shot", "zero_shot", 8),
    ],
)
def test_each_is_small_and_is_the_model_of_its_recipe(name, recipe, megabytes):
    saved = SavedModel.open(name)
    bindings = [
        "MODEL_DIR = 'unused'",
        *["INIT_FROM = 'unused'"] * (recipe in ("base_apart", "reader", "large_durations")),
    ]
    bindings += ["RECORDS_DIR = 'unused'"] * (recipe == "zero_shot")
    config, _ = load_config([f"runs/symtime_{recipe}.gin"], bindings)
    assert saved.manifest.spec == config.model
    assert saved.manifest.estimates == ("distance", "duration")
    assert f"of {saved.manifest.temperature:.2f}" in (saved.folder / "README.md").read_text(encoding="utf-8")
    assert sum(path.stat().st_size for path in saved.folder.iterdir()) < megabytes * 1e6


@pytest.mark.parametrize(
    ("name", "crc32"),
    [
        ("symtime-base-v1", 1759724246),
        ("symtime-base-v2", 1385618456),
        ("symtime-base-v3", 168656395),
        ("symtime-large-v1", 2313882392),
        ("symtime-reader-v1", 3563871272),
        ("symtime-reader-v2", 3563871272),
        ("symtime-reader-large-v1", 825249445),
        ("symtime-zero-shot-v1", 4018815103),
    ],
)
def test_a_versioned_name_keeps_its_weights(name, crc32):
    assert zlib.crc32((SavedModel.open(name).folder / WEIGHTS).read_bytes()) == crc32


@pytest.mark.parametrize("recipe", ["reader", "reader_large"])
def test_a_readers_fine_tuning_goes_on_from_the_model_that_it_describes(recipe):
    config, _ = load_config([f"runs/finetune_{recipe}.gin"], ["MODEL_DIR = 'unused'", "TRAIN_FILE = 'unused'"])
    assert config.init_from == f"symtime-{recipe.replace('_', '-')}"
    assert SavedModel.open(config.init_from).manifest.spec == config.model


@pytest.mark.parametrize("dtype", ["float32", "int8"])
def test_the_demos_answers_are_right(dtype):
    model = SymTime.load("symtime-base", dtype=dtype)
    answers = model.predict_stream((row["story"], row["hypothesis"]) for row in json_lines(STORIES))
    assert [answer.holds for answer in answers] == DEMO


def test_in_int8_its_probabilities_are_near_the_exact_ones_and_the_same_in_any_batch(model):
    queries = [(row["story"], row["hypothesis"]) for row in json_lines(STORIES)]
    rounded = SymTime.load("symtime-base", dtype="int8", shortcuts="none")
    together = [answer.probability for answer in rounded.predict_stream(queries)]
    assert together == pytest.approx([answer.probability for answer in model.predict_stream(queries)], abs=0.05)
    rounded.forget()
    assert [rounded.predict(*query)[0].probability for query in queries] == pytest.approx(together, abs=1e-6)


def test_symtime_large_answers_the_demo_where_its_base_is_at_hand():
    answers = large_model("symtime-large").predict_stream(
        (row["story"], row["hypothesis"]) for row in json_lines(STORIES)
    )
    assert [answer.holds for answer in answers] == DEMO


def test_the_large_reader_puts_a_flashback_first():
    story = "Tom apologised. He had broken the vase because the dog had startled him. His aunt forgave him."
    timeline = build_timeline(story, model=large_model("symtime-reader-large"))
    assert [event.word for event in timeline.events] == ["startled", "broken", "apologised", "forgave"]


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


def test_a_state_that_began_decades_ago_still_holds(model):
    [answer] = model.predict(DINER, LEFT_TOWN)
    assert not answer.holds


def test_version_2s_accuracy_on_every_twentieth_story_of_tracie_does_not_move(corpora):
    model = SymTime.load("symtime-base-v2")
    labelled = list(map(parse_labelled_query, DATA_SETS["tracie"].rows("test", corpora)))
    stories = list(dict.fromkeys(query.story for query, _ in labelled))[::20]
    queries, truths = zip(*(each for each in labelled if each[0].story in stories), strict=True)
    right = sum(
        answer.holds == truth
        for answer, truth in zip(model.predict_stream(queries, model_only=True), truths, strict=True)
    )
    assert (right, len(queries)) == (182, 234)


def test_the_tour_runs(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    order = [event.text for event in runpy.run_path(str(ROOT / "examples/tour.py"))["timeline"].events]
    assert order.index("His grandmother had taught him to sail") < order.index("he launched it")
    assert "Painting is before launching." in capsys.readouterr().out
    assert (tmp_path / "omar.html").exists()


def test_the_gpu_benchmark_has_tracies_real_lengths(corpora):
    questions = tracie_questions(str(corpora / "tracie/iid/tracie_test.txt"), "google/flan-t5-small")
    assert length_counts(questions) == json.loads(LENGTHS.read_text())
