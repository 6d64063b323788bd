"""The pod's commands, in two processes on loopback. JAX finds the hosts by itself, here from Slurm's variables."""

import contextlib
import json
import os
import subprocess
import sys
import time

import pytest

from symtime_jax.weights.checkpoints import latest_t5x_checkpoint
from symtime_jax.weights.saved_model import SavedModel
from tests.helpers import ROOT, assert_same_arrays, free_port, json_lines
from tests.t5x.jobs import arguments, needs_t5x, refusal, scores

pytestmark = needs_t5x
HELD_OUT = ROOT / "examples/held_out.csv"
STEPS = 12


@contextlib.contextmanager
def two_hosts(command, logs):
    address = f"127.0.0.1:{free_port()}"
    job = {
        "SLURM_JOB_ID": "1",
        "SLURM_STEP_NODELIST": "127.0.0.1",
        "SLURM_NTASKS": "2",
        "SLURM_LOCALID": "0",
        "JAX_COORDINATOR_ADDRESS": address,
        "JAX_COORDINATOR_BIND_ADDRESS": address,
        "JAX_CPU_COLLECTIVES_IMPLEMENTATION": "gloo",
    }
    with logs.open("a") as log:
        hosts = [
            subprocess.Popen(
                [sys.executable, *command], env=os.environ | job | {"SLURM_PROCID": n}, stderr=log, cwd=ROOT
            )
            for n in "01"
        ]
    try:
        yield hosts
    finally:
        for host in hosts:
            host.kill()
            host.wait()


def run_on_two_hosts(command, logs):
    with two_hosts(command, logs) as hosts:
        assert [host.wait(900) for host in hosts] == [0, 0], logs.read_text()[-5000:]


@pytest.fixture(scope="module")
def command(tmp_path_factory, tiny_base, records):
    """With packing, a mixture, shuffling and dropout, each of which a resumed run must take up where it was."""
    values = {"BASE_MODEL": tiny_base, "RECORDS_DIR": records, "TFDS_DIR": tmp_path_factory.mktemp("tfds")}
    values |= {"BATCH_SIZE": 4, "TRAIN_STEPS": STEPS, "EVAL_PERIOD": 4, "EVAL_STEPS": 1, "FULLY_SHARDED": True}
    return lambda run: [*arguments("train", "pretrain_patterntime", values | {"MODEL_DIR": run}), "--multiprocess_gpu"]


@pytest.fixture(scope="module")
def unbroken(tmp_path_factory, command):
    folder = tmp_path_factory.mktemp("unbroken")
    run_on_two_hosts(command(folder / "run"), folder / "log")
    return folder / "run"


def test_a_killed_run_ends_with_the_weights_of_an_unbroken_one(command, unbroken, tmp_path):
    run, logs = tmp_path / "run", tmp_path / "log"
    with two_hosts(command(run), logs) as hosts:
        while not (run / "checkpoint_4").exists() and all(host.poll() is None for host in hosts):
            time.sleep(0.05)
    assert latest_t5x_checkpoint(run).name == "checkpoint_4"
    run_on_two_hosts(command(run), logs)
    assert f"Starting main loop over steps 4-{STEPS}" in logs.read_text()
    weights = (SavedModel.open(each / f"checkpoint_{STEPS}").trained_params() for each in (run, unbroken))
    assert_same_arrays(*weights, tolerance=1e-6)  # The last bit may differ.


def test_eval_and_infer_on_two_hosts_agree_with_symtime(symtime, unbroken, tmp_path):
    values = {"CHECKPOINT_PATH": unbroken, "BATCH_SIZE": 4}
    scoring = values | {"EVAL_FILE": HELD_OUT, "EVAL_OUTPUT_DIR": tmp_path}
    run_on_two_hosts(arguments("eval", "eval several_hosts", scoring), tmp_path / "log")
    expected = json.loads(symtime("evaluate", HELD_OUT, "--model", unbroken, "--one-way", "--json").out)
    assert [row["all"] for row in scores(tmp_path, "held_out")] == [pytest.approx(expected["all"])]

    answering = values | {"INPUT_FILE": HELD_OUT, "INFER_OUTPUT_DIR": tmp_path}
    run_on_two_hosts(arguments("infer", "infer several_hosts", answering), tmp_path / "log")
    ours = map(json.loads, symtime("predict", HELD_OUT, "--model", unbroken, "--one-way").out.splitlines())
    theirs = json_lines(tmp_path / "held_out-predict_with_aux.jsonl-00000-of-00001")
    assert [row["probability"] for row in theirs] == pytest.approx([row["probability"] for row in ours], abs=1e-5)


def test_several_hosts_outside_a_cluster_is_refused(tmp_path):
    values = {"CHECKPOINT_PATH": tmp_path, "EVAL_OUTPUT_DIR": tmp_path}
    assert "The other hosts cannot be found" in refusal("eval", "eval several_hosts", values)
