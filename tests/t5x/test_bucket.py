"""A t5x run whose records, prepared datasets and checkpoints are all in Cloud Storage."""

import json

import pytest

from symtime_jax.io.paths import as_path, upload
from symtime_jax.weights.checkpoints import COMMIT_MARK, is_finished
from tests.buckets import emulators
from tests.helpers import STORIES, python
from tests.t5x.jobs import arguments, needs_t5x, refusal

pytestmark = needs_t5x
BUCKET = f"gs://{emulators.BUCKET}"


def test_a_run_in_a_bucket_resumes_from_its_last_finished_checkpoint(tiny_base, records, tmp_path, monkeypatch):
    def succeeding(*command):
        result = python(*command)
        assert result.returncode == 0, result.stderr[-5000:]
        return result

    def answers():
        lines = succeeding("-m", "symtime_jax", "predict", STORIES, "--model", f"{BUCKET}/run").stdout.splitlines()
        return [json.loads(line)["probability"] for line in lines]

    values = {"RECORDS_DIR": f"{BUCKET}/records", "MODEL_DIR": f"{BUCKET}/run", "TFDS_DIR": f"{BUCKET}/tfds"}
    values |= {"BASE_MODEL": tiny_base, "BATCH_SIZE": 4, "TRAIN_STEPS": 4, "EVAL_PERIOD": 2, "EVAL_STEPS": 1}
    command = arguments("train", "pretrain_duration", values)
    with emulators.cloud_storage() as storage, emulators.tensorflow_proxy(storage, tmp_path) as environment:
        for name, value in environment.items():
            monkeypatch.setenv(name, value)
        upload(records, as_path(f"{BUCKET}/records"))
        succeeding(*command)
        unbroken, last = pytest.approx(answers(), abs=1e-6), as_path(f"{BUCKET}/run/checkpoint_4")
        (last / COMMIT_MARK).unlink()
        assert answers() != unbroken
        assert "Starting main loop over steps 2-4" in succeeding(*command).stderr
        assert is_finished(last)
        assert answers() == unbroken
        metrics = as_path(f"{BUCKET}/run/inference_eval/symtime_duration-metrics.jsonl").read_text()
        assert [json.loads(line)["step"] for line in metrics.splitlines()] == [2, 4, 4]


def test_a_bucket_that_tensorflow_lacks_is_refused(tiny_base):
    values = {"BASE_MODEL": tiny_base, "MODEL_DIR": "s3://stories/run"}
    assert "knows no bucket but gs://" in refusal("train", "smoke", values)
