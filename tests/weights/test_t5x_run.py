"""`t5x_run_v1` was saved by the real t5x on a 2×2 mesh: three steps of smoke.gin, on one T5 of width 2."""

import json
import shutil
from pathlib import Path

import pytest

from symtime_jax import ConfigError, ModelError, SymTime
from symtime_jax.io.paths import absolute, as_path
from symtime_jax.training.steps import load_start
from symtime_jax.training.trainer import train
from symtime_jax.weights.saved_model import SavedModel, write_planned_steps
from tests.helpers import assert_same_arrays, json_lines, tiny_config

STORED_RUN = Path(__file__).with_name("t5x_run_v1")
ASKED = STORED_RUN.with_suffix(".jsonl")
# What t5x.infer said of those.
FROM_T5X = [0.366735, 0.558014, 0.464851, 0.540795, 0.587819, 0.594945, 0.484924, 0.434743]


@pytest.fixture
def run(tmp_path, vocabulary):
    run = shutil.copytree(STORED_RUN, tmp_path / "run")
    shutil.copyfile(vocabulary, run / "spiece.model")
    return run


def test_a_run_its_checkpoint_and_its_export_answer_as_t5x_did(run, tmp_path, caplog):
    SavedModel.open(run).export(tmp_path / "model")
    queries = [(row["story"], row["hypothesis"]) for row in json_lines(ASKED)]
    for model in (run, run / "checkpoint_3", tmp_path / "model"):
        answers = SymTime.load(model).predict_stream(queries)
        assert [answer.probability for answer in answers] == pytest.approx(FROM_T5X, abs=2e-5)
    assert not [record for record in caplog.records if record.levelname == "WARNING"]


def test_the_latest_finished_checkpoint_is_read_and_damage_is_named(run):
    (run / "checkpoint_20.orbax-checkpoint-tmp").mkdir()
    assert SavedModel.open(run).t5x_checkpoint == run / "checkpoint_3"
    (run / "checkpoint_10").mkdir()
    with pytest.raises(ModelError, match="checkpoint_10 is damaged"):
        SymTime.load(run)
    with pytest.raises(ModelError, match="There is no model"):
        SymTime.load(run / "checkpoint_4")


def test_a_checkpoint_that_was_copied_half_written_from_a_bucket_is_passed_over(run):
    metadata = shutil.copytree(run / "checkpoint_3", run / "checkpoint_6") / "_CHECKPOINT_METADATA"
    metadata.write_text(json.dumps(json.loads(metadata.read_text()) | {"commit_timestamp_nsecs": None}))
    assert SavedModel.open(run).t5x_checkpoint == run / "checkpoint_3"
    with pytest.raises(ModelError, match="checkpoint_6 is not finished"):
        SavedModel.open(run / "checkpoint_6")


def test_the_built_in_trainer_starts_from_it_but_never_writes_into_it(run, tiny_base, tmp_path):
    start = load_start(tiny_config(tmp_path, tiny_base, {"lora_rank": 0}, init_from=str(run)))
    assert_same_arrays(start.trainable, SavedModel.open(run).trained_params())
    with pytest.raises(ConfigError, match="different shapes"):
        load_start(tiny_config(tmp_path, tiny_base, {"lora_rank": 0, "shared": False}, duration_init_from=str(run)))
    with pytest.raises(ConfigError, match="a t5x run's"):
        train(tiny_config(run, tiny_base))


def test_a_path_in_a_bucket_stays_in_it():
    assert str(absolute(as_path("gs://bucket/run")) / "state") == "gs://bucket/run/state"
    assert absolute(as_path("run")) == Path.cwd() / "run"


def test_a_run_that_stopped_short_says_so_and_one_that_learnt_nothing_is_refused(tmp_path, caplog):
    run = shutil.copytree(STORED_RUN, tmp_path / "run")
    write_planned_steps(run, 300)
    SavedModel.open(run)
    assert "is of step 3 of 300" in caplog.text
    first = (run / "checkpoint_3").rename(run / "checkpoint_0")
    with pytest.raises(ModelError, match="has learnt nothing"):
        SavedModel.open(run)
    assert SavedModel.open(first).trained_params()
