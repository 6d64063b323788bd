"""Runs, models and users' files in a bucket."""

import json
import shutil

import pytest

from symtime_jax import ConfigError, ModelError
from symtime_jax.io import paths
from symtime_jax.io.paths import as_path, on_disk, upload
from symtime_jax.training.config import Source
from symtime_jax.training.trainer import train
from symtime_jax.weights import checkpoints
from symtime_jax.weights.checkpoints import COMMIT_MARK, checkpoints_in
from symtime_jax.weights.saved_model import SavedModel
from tests.helpers import DURATIONS, LABELLED, STORIES, assert_same_arrays, json_lines, python, tiny_config
from tests.weights.test_t5x_run import ASKED, FROM_T5X, STORED_RUN


def test_a_run_that_is_cut_off_in_an_upload_resumes_and_ends_as_a_local_one(
    bucket, tiny_base, tiny_run, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    run, data = as_path(f"{bucket}/run"), f"{bucket}/labelled.csv"
    upload(LABELLED, as_path(data))
    config = tiny_config(run, tiny_base, sources=[Source(data, 3, dev_fraction=0.2), Source(str(DURATIONS), 1)])

    def cut_off_at_step_4(source, destination):
        paths.upload(source, destination)
        if source.name == "4":
            raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(checkpoints, "upload", cut_off_at_step_4)
        train(config)
    assert list(checkpoints_in(run / "checkpoints")) == [2, 4]
    assert checkpoints.Checkpoints(run).latest_step() == 2

    steps = []
    train(config, on_step=lambda step, _: steps.append(step))
    assert steps == [3, 4, 5, 6]
    assert list(checkpoints_in(run / "checkpoints")) == [4, 6]
    assert_same_arrays(SavedModel.open(str(run)).trained_params(), SavedModel.open(tiny_run).trained_params())
    assert list((run / "tensorboard").iterdir())
    assert not list(tmp_path.iterdir())


def test_of_two_runs_in_one_folder_the_earlier_stops_and_removes_nothing(bucket, tiny_base, tiny_run):
    config = tiny_config(as_path(f"{bucket}/twice"), tiny_base)
    with pytest.raises(ConfigError, match="Another process has begun"):
        train(config, on_step=lambda step, _: step == 3 and train(config))
    assert list(checkpoints_in(as_path(config.model_dir) / "checkpoints")) == [4, 6]
    assert_same_arrays(*(SavedModel.open(run).trained_params() for run in (config.model_dir, tiny_run)))


def test_models_and_answers_go_to_a_bucket_and_come_back(bucket, symtime, tiny_run):
    def probabilities(rows):
        return [row["probability"] for row in rows]

    expected = probabilities(map(json.loads, symtime("predict", STORIES, "--model", tiny_run).out.splitlines()))
    assert symtime("export", tiny_run, "--output", f"{bucket}/compact").code == 0
    assert "already exists" in symtime("export", tiny_run, "--output", f"{bucket}/compact/").err
    assert symtime("export", f"{bucket}/compact", "--output", f"{bucket}/plain", "--format=transformers").code == 0
    assert symtime("import", f"{bucket}/plain", "--output", f"{bucket}/full").code == 0
    upload(STORIES, as_path(f"{bucket}/data/stories.jsonl"))
    for model in ("compact", "full"):
        options = "--data-dir", f"{bucket}/data", "--model", f"{bucket}/{model}", "--output", f"{bucket}/{model}.jsonl"
        assert symtime("predict", "stories.jsonl", *options).code == 0
        answers = json_lines(as_path(f"{bucket}/{model}.jsonl"))
        assert probabilities(answers) == pytest.approx(expected, abs=2e-3)


def test_a_base_model_may_be_in_a_bucket(bucket, tiny_base, tiny_run, tmp_path):
    upload(tiny_base, as_path(f"{bucket}/base"))
    train(tiny_config(tmp_path, f"{bucket}/base"))
    assert SavedModel.open(tmp_path).manifest.base == f"{bucket}/base"
    assert_same_arrays(*(SavedModel.open(run).trained_params() for run in (tmp_path, tiny_run)))


def test_predict_reads_the_latest_finished_checkpoint_of_a_t5x_run(bucket, vocabulary, tmp_path):
    run = shutil.copytree(STORED_RUN, tmp_path / "run")
    shutil.copyfile(vocabulary, run / "spiece.model")
    for folder in ("checkpoint_3", "checkpoint_3/state"):
        (run / folder / COMMIT_MARK).write_text("done")
    shutil.copytree(run / "checkpoint_3/state/d", run / "checkpoint_9/state/d")
    upload(run, as_path(f"{bucket}/t5x"))
    result = python("-m", "symtime_jax", "predict", ASKED, "--model", f"{bucket}/t5x")
    assert result.returncode == 0, result.stderr
    assert [json.loads(line)["probability"] for line in result.stdout.splitlines()] == pytest.approx(FROM_T5X, abs=2e-5)
    with pytest.raises(ModelError, match="checkpoint_9 is not finished"):
        SavedModel.open(f"{bucket}/t5x/checkpoint_9")


def test_a_copy_follows_the_file(bucket):
    path = as_path(f"{bucket}/note.txt")
    for text in ("one", "two"):
        path.write_text(text)
        assert on_disk(path).read_text() == text


def test_what_is_not_there_is_named(bucket, symtime):
    assert f"There is no model '{bucket}/absent'" in symtime("predict", STORIES, "--model", f"{bucket}/absent").err
    assert f"There is no file {bucket}/absent.csv" in symtime("predict", f"{bucket}/absent.csv").err


@pytest.mark.parametrize("command", [("timeline", STORIES), ("reproduce", "symtime"), ("plot", "study")])
def test_an_output_that_must_be_local_is_refused_at_once(symtime, tmp_path, monkeypatch, command):
    monkeypatch.chdir(tmp_path)
    assert "a local path is due" in symtime(*command, "--output", "gs://stories/out.png").err
    assert not list(tmp_path.iterdir())


def test_an_unknown_scheme_is_refused(symtime):
    assert "Use gs:// or s3://" in symtime("predict", STORIES, "--model", "ftp://127.0.0.1/model").err
