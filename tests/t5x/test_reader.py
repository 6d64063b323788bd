"""The read-once model under t5x."""

import json

import numpy as np
import pytest

from symtime_jax import SymTime
from tests.helpers import DOCUMENTS, STORY, json_lines
from tests.t5x.jobs import logged, needs_t5x, scores, t5x

pytestmark = needs_t5x


@pytest.fixture(scope="module")
def settings(tiny_base, tiny_reader):
    values = {"BASE_MODEL": tiny_base, "INIT_FROM": tiny_reader, "TRAIN_FILE": DOCUMENTS, "DEV_FILE": DOCUMENTS}
    return values | {"BATCH_SIZE": 4, "TRAIN_STEPS": 6, "LEARNING_RATE": 0.01, "STATS_PERIOD": 1, "EVAL_PERIOD": 6}


@pytest.fixture(scope="module")
def run(settings, tmp_path_factory):
    folder = tmp_path_factory.mktemp("reader")
    t5x("train", "reader", settings | {"MODEL_DIR": folder})
    return folder


def test_it_trains_sharded_with_the_losses_of_one_device_and_then_reads(settings, run, tmp_path):
    t5x("train", "reader", settings | {"MODEL_DIR": tmp_path, "MODEL_PARALLEL": 2}, device_count=4)
    losses = logged(run)
    assert losses[6] < losses[1]
    assert logged(tmp_path) == pytest.approx(losses, rel=1e-3)
    model = SymTime.load(tmp_path)
    assert model.estimates == ("duration",)
    assert model.read(STORY).statuses().shape == (12, 4)


def test_eval_scores_as_training_did_and_writes_each_pair_in_words(run, tmp_path):
    t5x("eval", "eval", {"CHECKPOINT_PATH": run, "EVAL_FILE": DOCUMENTS, "EVAL_OUTPUT_DIR": tmp_path})
    [found] = scores(tmp_path, "documents")
    assert found == pytest.approx(scores(run, "documents")[-1])
    windows = json_lines(tmp_path / "inference_eval/documents-000006-answers.jsonl")
    pairs = [(window["prompt"], pair) for window in windows for pair in window["pairs"]]
    right = [pair["is_true"] == (pair["probability"] > 0.5) for _, pair in pairs]
    assert 100 * np.mean(right) == pytest.approx(found["all"])
    assert all(pair["hypothesis"].split()[0] in prompt for prompt, pair in pairs)


def test_infer_answers_as_predict_does_and_says_where_it_shortened(symtime, run, tmp_path):
    hypotheses = ["Mia shopped starts before they ate", "they ate ends after Mia shopped", "Al ran ends before Al ran"]
    rows = [{"story": STORY, "hypothesis": hypothesis} for hypothesis in hypotheses]
    rows.append({"story": " ".join([STORY] * 20), "hypothesis": hypotheses[0]})
    file = tmp_path / "asked.jsonl"
    file.write_text("".join(json.dumps(row) + "\n" for row in rows))
    t5x("infer", "infer", {"CHECKPOINT_PATH": run, "INPUT_FILE": file, "INFER_OUTPUT_DIR": tmp_path, "BATCH_SIZE": 4})
    *short, long = json_lines(tmp_path / "asked-predict_with_aux.jsonl-00000-of-00001")
    ours = map(json.loads, symtime("predict", file, "--model", run, "--model-only").out.splitlines())
    for theirs, row in zip(short[:2], ours, strict=False):
        assert theirs == {name: pytest.approx(value, abs=1e-5) for name, value in row.items()}
    assert [row["truncated"] for row in (*short, long)] == [False, False, False, True]
