"""The worked example of docs/extending.md, on a tiny T5."""

import os

import pytest

from tests.helpers import ROOT, json_lines, python
from tests.t5x.jobs import arguments, needs_t5x, scores

pytestmark = needs_t5x


@pytest.mark.parametrize("imports_first", [False, True])
def test_a_users_rule_and_task_train_and_are_scored(imports_first, tiny_base, tmp_path):
    run, steps = tmp_path / "run", 2 if imports_first else 300
    values = {"BENCHMARK": "my_mix", "RULE": "margin", "BASE_MODEL": tiny_base, "MODEL_DIR": run, "LORA_RANK": 0}
    values |= {"TRAIN_STEPS": steps, "EVAL_PERIOD": steps, "BATCH_SIZE": 8, "INPUT_LENGTH": 96}
    values |= {"LEARNING_RATE": 0.02, "DROPOUT_RATE": 0.0}
    (tmp_path / "mine.gin").write_text("import my_experiment\n")
    command = arguments("train", "finetune", values)
    command.insert(2 if imports_first else 3, f"--gin_file={tmp_path / 'mine.gin'}")
    path = os.pathsep.join([str(ROOT / "examples"), os.environ.get("PYTHONPATH", "")])
    job = python(*command, PYTHONPATH=path)
    assert job.returncode == 0, job.stderr[-5000:]

    assert {"start", "end", "all"} <= scores(run, "my_stories")[-1].keys()
    assert scores(run, "next_day_text")[-1]["exact_match"] == (0 if imports_first else 100)
    [first, *_] = json_lines(run / f"inference_eval/my_stories-{steps:06}.jsonl")
    assert "Question: Did" in first["input"]["inputs_pretokenized"]
    scored = python(
        "-m",
        "symtime_jax",
        "evaluate",
        "examples/held_out.csv",
        "--model",
        run,
        PYTHONPATH=path,
        SYMTIME_RULES="my_experiment",
    )
    assert scored.returncode == 0, scored.stderr
