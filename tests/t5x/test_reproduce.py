"""`symtime reproduce --t5x`, from a corpus to a table."""

import pytest

from symtime_jax.studies.paper.running import stored_results
from tests.helpers import CORPUS, devices, python
from tests.studies.paper.conftest import toy_data  # noqa: F401
from tests.t5x.jobs import needs_t5x

pytestmark = needs_t5x


@pytest.fixture
def reproduce(tiny_base, toy_data, tmp_path):  # noqa: F811
    places = "--output", tmp_path, "--data-dir", toy_data, "--size", tiny_base
    return lambda *flags, count=1: python("-m", "symtime_jax", "reproduce", *places, *flags, **devices(count))


def test_one_command_goes_from_a_corpus_to_a_table_and_resumes_on_another_mesh(reproduce, tmp_path):
    flags = "--system=symtime", "--setting=iid", "--corpus", CORPUS
    flags += "--distant-examples=16", "--gin.BATCH_SIZE=4", "--gin.TRAIN_STEPS=2", "--gin.TrainConfig.eval_period=1"
    first = reproduce(*flags, "--t5x=gpu8_model", count=4)
    assert first.returncode == 0, first.stderr[-3000:]
    assert first.stderr.count("The best is") >= 3  # Even this corpus has a dev set for each pre-training.
    assert {result.system for result in stored_results(tmp_path)} == {"symtime"}
    assert "SymTime, " in first.stdout
    assert "| SymTime, " in (tmp_path / "tables.md").read_text(encoding="utf-8")

    [run] = tmp_path.glob("runs/symtime-iid-*")
    (run / "finished.json").unlink()
    (run / "checkpoint_2").rename(tmp_path / "cut_off")
    next(tmp_path.glob("results/*--symtime-iid-*")).unlink()
    second = reproduce(*flags, "--t5x=gpu8_fully_sharded", count=2)
    assert second.returncode == 0, second.stderr[-3000:]
    assert (second.stderr.count(": training "), "Extracting" in second.stderr) == (1, False)
    assert "Starting main loop over steps 1-2" in (run / "t5x.log").read_text()


def test_a_job_that_fails_gives_its_reason(reproduce):
    flags = "--system=base_lm", "--setting=iid"
    assert "Use a gin file, or one of: gpu8_data" in reproduce(*flags, "--t5x=gpu9").stderr
    failed = reproduce(*flags, "--t5x=gpu8_model")
    assert (failed.returncode, "MODEL_PARALLEL is 4, and there are 1 devices" in failed.stderr) == (1, True)
