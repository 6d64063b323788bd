import json
import subprocess
import sys
import time

import pytest

from symtime_jax.training.gin_setup import load_config
from symtime_jax.weights.checkpoints import Checkpoints
from tests.helpers import LABELLED, ROOT, STORIES, assert_same_arrays, python


@pytest.fixture
def command(tiny_base):
    def call(model_dir, *extra):
        values = {"MODEL_DIR": model_dir, "TRAIN_FILE": f"'{LABELLED}'", "BASE_MODEL": tiny_base, "BATCH_SIZE": 3}
        values |= {"TRAIN_STEPS": 12, "TrainConfig.eval_period": 4, "TrainConfig.checkpoint_period": 2}
        return ["train", "--gin_file=runs/finetune.gin", *(f"--gin.{k}={v}" for k, v in values.items()), *extra]

    return call


def test_train_export_predict_and_the_saved_config(symtime, command, tmp_path):
    trained = symtime(*command(tmp_path / "run"))
    assert json.loads(trained.out)["steps"] == 12
    assert "Step 4: dev accuracy" in trained.err
    assert symtime("export", tmp_path / "run", "--output", tmp_path / "model").code == 0
    assert len(symtime("predict", STORIES, "--model", tmp_path / "model").out.splitlines()) == 8

    saved = tmp_path / "run/config.gin"
    assert "TrainConfig.clip_norm = 1.0" in saved.read_text()  # A default, written out.
    again = symtime("train", f"--gin_file={saved}")
    assert (again.out, "Resuming from step 12" in again.err) == (trained.out, True)


def test_a_run_killed_again_and_again_reaches_the_same_weights(symtime, command, tmp_path):
    symtime(*command(tmp_path / "unbroken"))
    run = tmp_path / "killed"
    # Before its first step, inside a save, and between saves.
    for sign in ("symtime.json", "checkpoints/[468].*tmp*", "checkpoints/8"):
        with subprocess.Popen(
            [sys.executable, "-m", "symtime_jax", *command(run)], stderr=subprocess.DEVNULL
        ) as process:
            while process.poll() is None and not any(run.glob(sign)):
                time.sleep(0.002)
            process.kill()
        assert (Checkpoints(run).latest_step() or 0) < 12
    assert symtime(*command(run)).code == 0
    for group in ("params", "optimizer", "best"):
        assert_same_arrays(Checkpoints(run).restore(12, group), Checkpoints(tmp_path / "unbroken").restore(12, group))


def test_four_devices_train_and_answer_as_one_does(symtime, command, tmp_path):
    def on_four(*arguments):
        result = python("-m", "symtime_jax", *arguments, JAX_NUM_CPU_DEVICES="4")
        assert result.returncode == 0, result.stderr
        return result.stdout

    options = "--gin.TrainConfig.dropout_rate=0", "--gin.TRAIN_STEPS=3"
    on_four(*command(tmp_path / "four", *options))
    symtime(*command(tmp_path / "one", *options))
    assert_same_arrays(*(Checkpoints(tmp_path / run).restore(3, "params") for run in ("one", "four")), tolerance=2e-5)
    asking = "predict", LABELLED, "--model", tmp_path / "four"
    four, one = (
        [json.loads(line)["probability"] for line in out.splitlines()]
        for out in (on_four(*asking), symtime(*asking).out)
    )
    assert four == pytest.approx(one, abs=1e-5)


@pytest.mark.parametrize(
    ("flag", "message"),
    [
        ("--gin.TRAIN_STEP=5", "no use for TRAIN_STEP"),
        ("--gin.TrainConfig.stepz=5", "stepz"),
        ("--gin.TRAIN_STEPS=many", "TrainConfig.steps is 'many'. Use a whole number"),
        ("--gin.TRAIN_STEPS=-1", "steps is -1"),
        ("--gin.TRAIN_STEPS=[1,", "cannot be read"),
        ("--gin.TRAIN_STEPS=%NOTHING", "NOTHING is not set"),
        ("--gin.MODEL_DIR=%gin.REQUIRED", "MODEL_DIR is not set"),
        ("--gin.RULE=magic", "The rule is 'magic'"),
        ("--gin.TrainConfig.dtype=float16", "65,504"),
        ("--gin.TRAIN_FILE=nowhere.csv", "There is no file nowhere.csv"),
        (f"--gin.TRAIN_FILE={STORIES}", "stories.jsonl, line 1: the row has no label"),
        ("--gin_file=nowhere.gin", "nowhere.gin"),
        (f"--export={ROOT / 'examples'}", "already exists"),
        ("--steps=5", "not an option"),
    ],
)
def test_a_bad_setting_gets_one_message_and_leaves_no_run(symtime, command, tmp_path, flag, message):
    outcome = symtime(*command(tmp_path / "run", flag))
    assert outcome.code == 1
    assert message in outcome.err
    assert outcome.err.count("\n") == 1
    assert not (tmp_path / "run").exists()


def test_a_misspelt_scope_gets_a_warning(symtime, command, tmp_path):
    outcome = symtime(*command(tmp_path / "run", "--gin.TRAIN_STEPS=0", "--gin.traice/Source.weight=2"))
    assert outcome.code == 0
    assert "traice/Source.weight has no effect" in outcome.err


@pytest.mark.parametrize("model", sorted((ROOT / "gin_configs/models").glob("*.gin")), ids=lambda path: path.name)
def test_every_model_file_combines_with_a_run(model, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    config, _ = load_config(["gin_configs/runs/symtime_base.gin", f"models/{model.name}"], ["MODEL_DIR = 'x'"])
    assert config.model.prompt == {"paper": "paper", "reader": "document"}.get(model.stem, "question")
