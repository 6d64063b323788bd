"""What releases 0.1.0 (fef9a83) and 0.2.0 (002ecdf) stored, as `pin.py` made it, opens whole and gives what it did."""

import json
import shutil
import tarfile
from pathlib import Path

import pytest

from symtime_jax import SymTime, Timeline, build_timeline
from symtime_jax.cli.options import as_binding
from symtime_jax.datasets.records import RecordFolder
from symtime_jax.studies.paper.catalogue import choose_rows
from symtime_jax.studies.paper.plan import Plan, Request
from symtime_jax.studies.paper.results import Result
from symtime_jax.studies.paper.running import stored_results
from symtime_jax.studies.probing.results import Results
from symtime_jax.training.config import Source
from symtime_jax.training.mixture import open_sources
from symtime_jax.weights.saved_model import SavedModel
from tests.helpers import ROOT, STORIES, assert_same_arrays, json_lines, python
from tests.release import pin
from tests.t5x.jobs import needs_t5x, t5x

only_second_release = pytest.mark.parametrize("release", ["0.2.0"], indirect=True)


@pytest.fixture(scope="module", params=["0.1.0", "0.2.0"])
def release(request):
    return request.param


@pytest.fixture(scope="module")
def stored(release, tmp_path_factory):
    place = tmp_path_factory.mktemp("release")
    pin.prepare(place)
    with tarfile.open(Path(__file__).with_name(f"{release}.tar.xz")) as archive:
        archive.extractall(place / "stored", filter="data")
    pin.replace_in_text(place / "stored", pin.PLACE, str(place))
    pin.prepare_data(place)
    return place / "stored"


def approximately(value, tolerance):
    if isinstance(value, dict):
        return {name: approximately(each, tolerance) for name, each in value.items()}
    if isinstance(value, list):
        return [approximately(each, tolerance) for each in value]
    return pytest.approx(value, abs=tolerance) if isinstance(value, float) else value


def assert_answers(model, file, tolerance=2e-5):
    rows = json_lines(file)
    answers = SymTime.load(model).predict_stream((row["story"], row["hypothesis"]) for row in rows)
    assert [row | answer.as_record() for row, answer in zip(rows, answers, strict=True)] == approximately(
        rows, tolerance
    )


@pytest.mark.parametrize("name", ["run", "model", "t5x_run"])
def test_a_model_answers_as_it_did(stored, name):
    assert_answers(stored / name, stored / f"{name}.jsonl")


def test_that_releases_symtime_base_answers_as_it_did(release, stored):
    assert_answers("symtime-base-v1" if release == "0.1.0" else "symtime-base-v2", stored / "symtime-base.jsonl", 2e-4)


@only_second_release
def test_a_reader_answers_as_it_did(stored):
    assert_answers(stored / "reader", stored / "reader.jsonl")


def holds_all_of(new, old):
    """Whether some JSON has every value of older JSON, in the same place. Its objects may have more fields."""
    if isinstance(old, dict):
        return all(name in new and holds_all_of(new[name], value) for name, value in old.items())
    if isinstance(old, list):
        return len(new) == len(old) and all(map(holds_all_of, new, old))
    return new == old


@only_second_release
def test_a_corrected_timeline_opens_whole_and_its_corrections_still_apply(stored):
    then = Timeline.load(stored / "corrected.json")
    assert holds_all_of(json.loads(json.dumps(then.as_record())), json.loads((stored / "corrected.json").read_text()))
    now = build_timeline((stored / "report.txt").read_text(), corrections=(stored / "corrections.txt").read_text())
    assert (now.corrections, now.notes, len(now.dropped)) == (then.corrections, (), 1)
    assert {event.text: event.date for event in now.events} == {event.text: event.date for event in then.events}


def test_an_export_for_transformers_is_imported(symtime, stored, tmp_path):
    assert symtime("import", stored / "transformers", "--output", tmp_path / "model").code == 0
    assert_answers(tmp_path / "model", stored / "run.jsonl")


def test_a_run_goes_on_from_its_own_config_to_the_same_weights(symtime, stored, tmp_path):
    run = shutil.copytree(stored / "run", tmp_path / "run")
    shutil.rmtree(run / "checkpoints/4")
    outcome = symtime("train", f"--gin_file={run}/config.gin", f"--gin.MODEL_DIR={run}")
    assert "Resuming from step 2" in outcome.err
    assert_same_arrays(*(SavedModel.open(each).trained_params() for each in (run, stored / "run")), tolerance=1e-3)


@needs_t5x
def test_t5x_still_answers_from_a_checkpoint_that_holds_its_base(stored, symtime, tmp_path):
    t5x("infer", "infer", {"CHECKPOINT_PATH": stored / "t5x_run", "INPUT_FILE": STORIES, "INFER_OUTPUT_DIR": tmp_path})
    theirs = json_lines(tmp_path / "stories-predict_with_aux.jsonl-00000-of-00001")
    ours = symtime("predict", STORIES, "--model", stored / "t5x_run", "--one-way", "--model-only").out.splitlines()
    assert [row["probability"] for row in theirs] == pytest.approx(
        [json.loads(row)["probability"] for row in ours], abs=1e-5
    )


@needs_t5x
def test_a_t5x_run_goes_on_from_its_own_config_with_the_gin_names_that_it_had(stored, tmp_path):
    run = shutil.copytree(stored / "t5x_run", tmp_path / "run")
    shutil.rmtree(run / "checkpoint_4")
    flags = "--gin.spec.ModelSpec.window=512", "--gin.optimizer.AdamW.clip_norm=1.0", "--gin.network.build.remat=False"
    job = python("-m", "t5x.train", f"--gin_file={run}/config.gin", f"--gin.MODEL_DIR='{run}'", *flags)
    assert job.returncode == 0 and "Starting main loop over steps 2-4" in job.stderr, job.stderr[-3000:]
    assert SavedModel.open(run).t5x_checkpoint.name == "checkpoint_4"


def test_records_are_read_whole_and_are_what_extraction_gives_today(symtime, stored, tmp_path):
    folder = stored / "records"
    for kind, count in RecordFolder(folder).counts.items():
        [opened] = open_sources([Source(str(folder), kind=kind)], None, skip_invalid=False)
        assert sum(map(len, opened.files)) == count > 0
    assert symtime("extract", stored.parent / "examples/corpus", "--output", tmp_path, "--workers=1").code == 0
    assert RecordFolder(tmp_path).digest == RecordFolder(folder).digest


def test_a_timeline_opens_whole_and_a_new_one_has_its_fields(symtime, stored):
    then = json.loads((stored / "timeline.json").read_text())
    again = json.loads(symtime("timeline", stored / "timeline.json", "--json").out)
    assert again["story"] == then["story"]
    assert holds_all_of(again["events"], then["events"])
    story = ROOT / "examples" / "story.txt"
    now = json.loads(symtime("timeline", story, "--event=It was snowing", "--json", "--model=symtime-base-v1").out)
    assert (now["format_version"], now["story"]) == (then["format_version"], then["story"])
    assert then["events"][0].keys() <= now["events"][0].keys()


def test_a_row_of_the_paper_is_read_and_its_encoder_scores_as_it_did(symtime, stored):
    paper, base = stored / "paper", stored.parent / "roberta"
    [path], [run] = (paper / "results").iterdir(), (paper / "runs").iterdir()
    earlier = Result.read(path)
    path.unlink()
    # A run's name follows from its base's place, which is new.
    request = Request(paper, overrides=list(map(as_binding, pin.TINY)), data_dir=stored.parent / "data")
    run.rename(Plan(request, choose_rows(["roberta"], ["iid"]), [str(base)], [0]).jobs[0].stage.config.model_dir)
    places = "--size", base, "--data-dir", stored.parent / "data", "--output", paper
    assert "1 of 1: testing" in symtime("reproduce", "--system=roberta", "--setting=iid", *pin.TINY, *places).err
    [found] = stored_results(paper)
    assert (found.right, found.dev_accuracy) == (earlier.right, earlier.dev_accuracy)
    assert found.scores.calibration_error == pytest.approx(earlier.scores.calibration_error, abs=1e-4)


def test_a_probing_study_is_read_whole(stored, tmp_path):
    Results.read(stored / "study").write(tmp_path)
    written = json.loads((tmp_path / "results.json").read_text())
    assert (written.pop("seen_counts"), written["format_version"]) == ({}, 2)
    assert not any(score.pop("by_seen_words") for system in written["systems"] for score in system["scores"])
    assert written | {"format_version": 1} == json.loads((stored / "study/results.json").read_text())
