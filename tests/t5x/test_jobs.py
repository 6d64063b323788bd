"""The gin files, from pre-training to inference, on a tiny T5."""

import dataclasses
import json
import math
import os
import re
import shutil

import numpy as np
import pytest

from symtime_jax.nn.params import under
from symtime_jax.training.run_folder import lock_folder
from symtime_jax.training.temperature import store_temperature
from symtime_jax.training.trainer import train
from symtime_jax.weights.checkpoints import BestCheckpoint, read_t5x_params
from symtime_jax.weights.saved_model import SavedModel
from tests.helpers import LABELLED, ROOT, assert_same_arrays, devices, json_lines, python, tiny_config
from tests.t5x.jobs import arguments, logged, needs_t5x, refusal, scores, t5x

pytestmark = needs_t5x
HELD_OUT = ROOT / "examples/held_out.csv"


@pytest.fixture(scope="module")
def small(tmp_path_factory, tiny_base):
    values = {"BASE_MODEL": tiny_base, "TFDS_DIR": tmp_path_factory.mktemp("tfds"), "BATCH_SIZE": 4}
    return values | {"TRAIN_STEPS": 4, "EVAL_PERIOD": 2, "EVAL_STEPS": 1, "STATS_PERIOD": 1, "LEARNING_RATE": 0.01}


@pytest.fixture(scope="module")
def pretrained(tmp_path_factory, small, records):
    """PatternTime and the duration model, each stopped at step 2 and resumed."""
    folder = tmp_path_factory.mktemp("pretrained")
    for name in ("patterntime", "duration"):
        for steps in (2, 4):
            values = small | {"RECORDS_DIR": records, "MODEL_DIR": folder / name, "TRAIN_STEPS": steps, "MLM_RATE": 1}
            log = t5x("train", f"pretrain_{name}", values)
        assert "Starting main loop over steps 2-4" in log
    return folder


@pytest.fixture(scope="module")
def finetuned(tmp_path_factory, small, records, pretrained):
    """SymTime, stopped at step 2, and resumed on a mesh when the models that it started from are gone."""
    run = tmp_path_factory.mktemp("finetuned")
    values = small | {"RECORDS_DIR": records, "MODEL_DIR": run, "TRAIN_FILE": LABELLED, "DEV_FILE": HELD_OUT}
    values["MIN_STEPS"] = 4
    starts = {"PATTERNTIME": pretrained / "patterntime", "DURATION_MODEL": pretrained / "duration/checkpoint_2"}
    t5x("train", "finetune_symtime", values | starts | {"TRAIN_STEPS": 2})
    (run / "best.json").unlink()
    log = t5x("train", "finetune_symtime", values | dict.fromkeys(starts, "gone") | {"MODEL_PARALLEL": 2}, 4)
    assert "Starting main loop over steps 2-4" in log
    return run


def test_pretrainings_pack_their_rows_and_are_scored(pretrained):
    for name, task, estimate in [("patterntime", "distance", "distance"), ("duration", "duration", "duration")]:
        run = pretrained / name
        assert list(logged(run)) == [1, 2, 3, 4]
        assert min(logged(run, "examples_per_step").values()) > 4
        assert [row["step"] for row in scores(run, f"symtime_{task}") if "unit_accuracy" in row] == [2, 4]
        assert SavedModel.open(run).manifest.estimates == (estimate,)
    assert max(logged(pretrained / "patterntime", "spans_loss").values()) > 0


def test_symtime_starts_from_the_two_checkpoints_and_trains_both(pretrained, finetuned):
    first, last = (SavedModel.open(finetuned / f"checkpoint_{step}").trained_params() for step in (0, 4))
    for t5, source in {"order_model": "patterntime", "duration_model": "duration/checkpoint_2"}.items():
        assert_same_arrays(
            under(t5, first), under("order_model", SavedModel.open(pretrained / source).trained_params())
        )
        assert all(np.any(value != under(t5, first)[path]) for path, value in under(t5, last).items())
    assert SavedModel.open(finetuned).manifest.estimates == ("distance", "duration")


@pytest.mark.parametrize("model", ["finetuned", "patterntime"])
def test_eval_and_infer_agree_with_symtime(symtime, finetuned, pretrained, tmp_path, model):
    run = finetuned if model == "finetuned" else pretrained / model / "checkpoint_4"
    expected = json.loads(symtime("evaluate", HELD_OUT, "--model", run, "--one-way", "--json").out)
    t5x("eval", "eval", {"CHECKPOINT_PATH": run, "EVAL_FILE": HELD_OUT, "EVAL_OUTPUT_DIR": tmp_path})
    for found in [scores(folder, "held_out")[-1] for folder in (tmp_path, *[run] * (run == finetuned))]:
        assert found == pytest.approx({"step": 4} | {name: expected[name] for name in ("start", "end", "all", "story")})

    ours = [json.loads(line) for line in symtime("predict", HELD_OUT, "--model", run, "--one-way").out.splitlines()]
    answers = json_lines(tmp_path / "inference_eval/held_out-000004-answers.jsonl")
    assert all(row["prompt"].endswith("Answer:") for row in answers)
    right = [row["is_true"] == (row["probability"] > 0.5) for row in answers]
    assert 100 * np.mean(right) == pytest.approx(expected["all"])
    confidences = (sorted(abs(row["probability"] - 0.5) for row in rows) for rows in (answers, ours))
    np.testing.assert_allclose(*confidences, atol=1e-5)

    values = {"CHECKPOINT_PATH": run, "INPUT_FILE": HELD_OUT, "INFER_OUTPUT_DIR": tmp_path}
    t5x("infer", "infer", values | {"BATCH_SIZE": 4, "infer.checkpoint_period": 2, "MODEL_PARALLEL": 2}, 4)
    output = tmp_path / "held_out-predict_with_aux.jsonl-00000-of-00001"
    marked = json.loads(symtime("evaluate", HELD_OUT, "--predictions", output, "--json").out)
    assert marked == expected | {"calibration_error": None}
    changed = tmp_path / "changed" / HELD_OUT.name
    changed.parent.mkdir()
    changed.write_text("".join(HELD_OUT.read_text().splitlines(keepends=True)[:-1]))
    assert "holds answers from another file" in refusal(
        "infer", "infer", values | {"INPUT_FILE": changed, "BATCH_SIZE": 4}
    )
    for theirs, row in zip(json_lines(output), ours, strict=True):
        assert theirs == {name: pytest.approx(value, abs=1e-5) for name, value in row.items()}


def test_a_one_pass_model_is_trained_further_and_answers_as_symtime_does(symtime, small, tiny_base, tmp_path):
    start, run = tmp_path / "start", tmp_path / "run"
    train(tiny_config(start, tiny_base, {"one_pass": True, "layers_apart": 1}, steps=0))
    t5x(
        "train",
        "finetune",
        small | {"MODEL_DIR": run, "INIT_FROM": start, "TRAIN_FILE": LABELLED, "DEV_FILE": HELD_OUT},
    )
    assert SavedModel.open(run).manifest.spec == SavedModel.open(start).manifest.spec

    expected = json.loads(symtime("evaluate", HELD_OUT, "--model", run / "checkpoint_4", "--json").out)
    assert scores(run, "held_out")[-1]["all"] == pytest.approx(expected["all"])
    t5x("infer", "infer", {"CHECKPOINT_PATH": run, "INPUT_FILE": HELD_OUT, "INFER_OUTPUT_DIR": tmp_path})
    answers = json_lines(tmp_path / "held_out-predict_with_aux.jsonl-00000-of-00001")
    ours = map(json.loads, symtime("predict", HELD_OUT, "--model", run).out.splitlines())
    for theirs, row in zip(answers, ours, strict=True):
        assert theirs == {name: pytest.approx(value, abs=1e-5) for name, value in row.items()}


def test_a_run_starts_from_a_built_in_one_and_stores_none_of_its_base(small, tiny_run, tmp_path):
    t5x("train", "finetune adafactor", small | {"MODEL_DIR": tmp_path, "INIT_FROM": tiny_run, "TRAIN_FILE": LABELLED})
    assert_same_arrays(*(SavedModel.open(run).trained_params() for run in (tmp_path / "checkpoint_0", tiny_run)))
    stored = read_t5x_params(tmp_path / "checkpoint_4", lambda path: True)
    assert stored.keys() == SavedModel.open(tiny_run).trained_params().keys()
    assert SavedModel.open(tmp_path).manifest.estimates == ("duration",)


def test_the_best_checkpoint_outlasts_later_ones_and_is_the_runs_model(small, tmp_path):
    values = small | {"MODEL_DIR": tmp_path, "TRAIN_FILE": LABELLED, "DEV_FILE": HELD_OUT, "KEEP_CHECKPOINTS": 1}
    log = t5x("train", "finetune", values | {"TRAIN_STEPS": 2})
    [scored] = scores(tmp_path, "held_out")
    assert f"Step 2: dev accuracy {scored['all']:.1f}. The best is {scored['all']:.1f}, at step 2." in log
    assert f"Step 1 of 2: loss {logged(tmp_path)[1]:.3f}." in log
    shutil.rmtree(tmp_path / "inference_eval")  # As if the run had been killed while it was scored.
    (tmp_path / "best.json").unlink()
    t5x("train", "finetune", values | {"TRAIN_STEPS": 2})
    dataclasses.replace(BestCheckpoint.read(tmp_path), score=101.0).write(tmp_path)  # No later step can beat it.
    t5x("train", "finetune", values | {"TRAIN_STEPS": 6})
    assert sorted(path.name for path in tmp_path.glob("checkpoint_*")) == ["checkpoint_2", "checkpoint_6"]
    assert SavedModel.open(tmp_path).t5x_checkpoint.name == "checkpoint_2"


def test_a_second_run_compiles_nothing_and_neither_goes_on_with_other_data(small, tmp_path):
    values = small | {"TRAIN_FILE": LABELLED, "DEV_FILE": HELD_OUT, "TRAIN_STEPS": 2}
    for name in ("first", "second"):
        job = python(*arguments("train", "finetune", values | {"MODEL_DIR": tmp_path / name}), JAX_LOG_COMPILES="1")
        assert job.returncode == 0, job.stderr[-5000:]
    needed = re.findall(r"Finished XLA compilation of (\S+)", job.stderr)
    fetched = re.findall(r"Persistent compilation cache hit for '(\S+)'", job.stderr)
    assert any("train_step" in name for name in fetched)
    assert len(fetched) == len(needed)

    changed = tmp_path / LABELLED.name
    changed.write_text("".join(LABELLED.read_text().splitlines(keepends=True)[:-2]))
    values |= {"MODEL_DIR": tmp_path / "first", "TRAIN_FILE": changed, "TRAIN_STEPS": 4}
    assert "holds a run on other training data" in refusal("train", "finetune", values)


def test_a_folder_that_another_run_holds_is_refused(small, tmp_path):
    with lock_folder(tmp_path):
        message = refusal("train", "finetune", small | {"MODEL_DIR": tmp_path, "TRAIN_FILE": LABELLED})
    assert "Another process is training" in message


def test_the_papers_preset_on_tracie(small, corpora, tmp_path):
    values = small | {"MODEL_DIR": tmp_path, "DATA_DIR": corpora, "EVAL_PERIOD": 4, "EVAL_EXAMPLES": 20}
    t5x("train", "finetune presets/paper", values)
    spec = SavedModel.open(tmp_path).manifest.spec
    assert (spec.prompt, spec.rule, spec.shared, spec.lora_rank) == ("paper", "paper", False, 0)
    assert scores(tmp_path, "symtime_tracie_iid")[-1].keys() == {"step", "start", "end", "all", "story"}


def test_matres_from_patterntime(small, corpora, pretrained, tmp_path):
    values = small | {"MODEL_DIR": tmp_path, "DATA_DIR": corpora, "INIT_FROM": pretrained / "patterntime"}
    t5x("train", "finetune_matres", values | {"EVAL_PERIOD": 4, "EVAL_EXAMPLES": 16})
    assert scores(tmp_path, "symtime_matres")[-1].keys() == {"step", "accuracy"}


@pytest.mark.parametrize(("count", "model_parallel"), [(1, 1), (4, 2)])
def test_smoke(tmp_path, count, model_parallel):
    t5x("train", "smoke", {"MODEL_DIR": tmp_path, "MODEL_PARALLEL": model_parallel}, count)
    assert logged(tmp_path)[100] < logged(tmp_path)[10] / 2
    assert [row["step"] for row in scores(tmp_path, "dev")] == [50, 100]


def test_a_run_goes_on_from_its_own_config(finetuned, tmp_path):
    run = shutil.copytree(finetuned, tmp_path / "run")
    result = python(
        *arguments("train", "", {"MODEL_DIR": run, "TRAIN_STEPS": 5}), f"--gin_file={run}/config.gin", **devices(2)
    )
    assert "Starting main loop over steps 4-5" in result.stderr, result.stderr[-5000:]
    assert result.returncode == 0


def test_the_folder_of_another_model_is_refused(small, finetuned, tiny_run, tmp_path):
    values = small | {"TRAIN_FILE": LABELLED}
    assert "holds a run with shared=False" in refusal("train", "finetune", values | {"MODEL_DIR": finetuned})
    other = shutil.copytree(tiny_run, tmp_path / "built_in")
    assert "is not a t5x run" in refusal("train", "finetune", values | {"MODEL_DIR": other})
    assert (other / "symtime.json").read_text() == (tiny_run / "symtime.json").read_text()


def test_a_length_that_is_too_short_for_dev_is_refused_before_the_first_step(small, tmp_path):
    values = small | {"MODEL_DIR": tmp_path, "TRAIN_FILE": LABELLED, "DEV_FILE": HELD_OUT, "DURATION_LENGTH": 16}
    assert "DURATION_LENGTH" in refusal("train", "finetune", values)
    assert not list(tmp_path.glob("checkpoint_*"))


def test_every_job_takes_every_preset_size_and_partitioning(corpora, tmp_path):
    result = python("-m", "tests.t5x.read_configs", corpora, tmp_path, **devices(8))
    assert result.returncode == 0, result.stderr[-5000:]
    found = json.loads(result.stdout.splitlines()[-1])
    paper = {"base": "google-t5/t5-large", "batch": 32, "rate": 5e-5}
    assert found["pretrain_patterntime presets/paper"] == paper | {"steps": 35_000}
    assert found["pretrain_duration presets/paper"] == paper | {"steps": 80_000}
    assert found["finetune_symtime presets/paper"] == paper | {"steps": math.ceil(50 * 1080 / 32)}
    assert found["finetune_symtime"]["steps"] == 6 * 1080 * 8 // 6 // 16
    assert found["finetune sizes/3b"]["base"] == "google/flan-t5-xl"
    assert found["finetune presets/paper sizes/3b"]["base"] == "google-t5/t5-3b"
    meshes = {"gpu8_data": [8, 1], "gpu8_model": [2, 4], "gpu8_fully_sharded": [8, 1]}
    assert {name: found[f"finetune partitioning/{name}"]["mesh"] for name in meshes} == meshes
    assert "is a TPU's shape" in found["finetune partitioning/tpu_model"]["mesh"]


def test_a_misspelt_macro_stops_the_job(small, tmp_path):
    values = small | {"MODEL_DIR": tmp_path / "run", "TRAIN_FILE": LABELLED, "LEARNIG_RATE": 1.0}
    assert "no use for LEARNIG_RATE. Did you mean LEARNING_RATE?" in refusal("train", "finetune", values)
    assert not (tmp_path / "run").exists()


def test_a_run_inherits_its_start_and_keeps_its_temperature(small, tiny_base, tmp_path):
    spec = {"story_in_duration": True, "lora_rank": 4, "window": 256, "rule": "blended"}
    train(tiny_config(tmp_path / "start", tiny_base, spec, steps=1))
    values = small | {"MODEL_DIR": tmp_path / "run", "TRAIN_FILE": LABELLED, "INIT_FROM": tmp_path / "start"}
    del values["BASE_MODEL"]
    t5x("train", "finetune", values | {"TRAIN_STEPS": 2})
    store_temperature(tmp_path / "run", 1.7)
    t5x("train", "finetune", values | {"TRAIN_STEPS": 2})
    start, run = (SavedModel.open(tmp_path / name).manifest for name in ("start", "run"))
    assert (run.spec, run.temperature) == (start.spec, 1.7)


@pytest.mark.parametrize("job", ["pretrain_patterntime", "finetune"])
def test_an_ordinary_seqio_task_is_learnt(small, tiny_base, tmp_path, job):
    (tmp_path / "my_tasks.py").write_text(f"""
import seqio, tensorflow as tf
from symtime_tasks import t5_vocabulary
rows = {{"inputs": ["Is snow white?", "Is coal white?"], "targets": ["yes", "no"]}}
read = lambda split, shuffle_files, seed=None: tf.data.Dataset.from_tensor_slices(rows)
source = seqio.FunctionDataSource(read, ["train"])
features = dict.fromkeys(rows, seqio.Feature(t5_vocabulary({str(tiny_base)!r})))
seqio.TaskRegistry.add("mine", source, features, [seqio.preprocessors.tokenize, seqio.preprocessors.append_eos])
""")
    (tmp_path / "mine.gin").write_text("import my_tasks")
    task = {"BENCHMARK": "mine"} if job == "finetune" else {"MIXTURE_OR_TASK_NAME": "mine", "RECORDS_DIR": "absent"}
    flags = arguments("train", job, small | task | {"MODEL_DIR": tmp_path / "run"})
    path = os.pathsep.join(filter(None, [str(tmp_path), os.environ.get("PYTHONPATH")]))
    result = python(*flags[:2], f"--gin_file={tmp_path}/mine.gin", *flags[2:], PYTHONPATH=path)
    assert result.returncode == 0, result.stderr[-5000:]
    losses = logged(tmp_path / "run")
    assert 0 < losses[4] < losses[1]
