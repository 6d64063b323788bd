"""Stores what a release writes: python -m tests.release.pin FOLDER, with that release installed.

It needs t5x. In the stored text, PLACE stands for the folder that the files were made in.
"""

import json
import shutil
import sys
import tempfile
from pathlib import Path

from huggingface_hub import hf_hub_download

import symtime_jax
from tests.helpers import ROOT, python, tiny_torch_roberta, tiny_torch_t5, with_pinned_weights

PLACE = "/PLACE"
VOCABULARIES = ("spiece.model", "tokenizer.json")  # Not ours to keep.
TINY = "--gin.TRAIN_STEPS=4", "--gin.BATCH_SIZE=4"
STORIES = {
    "Sam was hungry. He drove to a diner and ordered a burger. Afterwards he went home to bed.": [
        ("Sam got into his car", "he ordered a burger"),
        ("Sam fell asleep", "he drove to a diner"),
        ("Sam liked burgers", "he went home"),
    ],
    "Ines found her bicycle with a flat tyre. She walked to the office. That evening a neighbour mended it.": [
        ("A nail pierced the tyre", "she walked to the office"),
        ("Ines thanked the neighbour", "a neighbour mended it"),
        ("Ines worked at her desk", "a neighbour mended it"),
    ],
    'The choir had rehearsed since May. "Ready?" asked the conductor. They sang, and the hall applauded.': [
        ("The singers learnt their parts", "they sang"),
        ("The audience sat in the hall", "the conductor asked"),
        ("The choir bowed", "they sang"),
    ],
}
REPORT = """On 4 March 2021 the council closed the footbridge. Two days later a diver inspected the piers.

The county ordered steel on 19 March. A crane arrived, and the crew lifted the deck. They hoisted it at dawn.
The mayor waved. The bridge reopened on 2 August 2021 at 09:30.
"""
CORRECTIONS = """# symtime corrections, version 1
date "a crane arrived" 2021-06-07
order "the crew lifted the deck" before "the bridge reopened"
add "the steel was delivered"
rename "the bridge reopened" to "the footbridge reopened"
merge "hoisted" into "the crew lifted the deck"
drop "waved" in "The mayor waved"
"""


def prepare(place):
    """The inputs and the two bases, which are the same whenever they are made."""
    shutil.copytree(ROOT / "examples", place / "examples")
    with_pinned_weights(tiny_torch_t5("v1.1")).save_pretrained(place / "t5")
    with_pinned_weights(tiny_torch_roberta()).save_pretrained(place / "roberta")
    shutil.copyfile(hf_hub_download("google/flan-t5-small", VOCABULARIES[0]), place / "t5" / VOCABULARIES[0])
    shutil.copyfile(hf_hub_download("FacebookAI/roberta-base", VOCABULARIES[1]), place / "roberta" / VOCABULARIES[1])


def prepare_data(place):
    (data := place / "data/tracie/iid").mkdir(parents=True)
    shutil.copyfile(place / "examples/labelled.csv", data / "tracie_train.txt")
    shutil.copyfile(place / "examples/held_out.csv", data / "tracie_test.txt")


def replace_in_text(folder, old, new):
    for path in folder.rglob("*"):
        if path.suffix in (".json", ".gin") or (path.name, path.parent.name) == ("metadata", "record"):
            path.write_text(path.read_text(encoding="utf-8").replace(old, new), encoding="utf-8")


def run(*arguments):
    result = python("-m", *arguments)
    assert result.returncode == 0, result.stderr[-3000:]
    return result.stdout


def store(place):
    out, examples = place / "stored", place / "examples"
    out.mkdir()

    def symtime(*arguments, into=None):
        printed = run("symtime_jax", *arguments)
        if into:
            (out / into).write_text(printed, encoding="utf-8")

    values = {"BASE_MODEL": str(place / "t5"), "TRAIN_FILE": str(examples / "labelled.csv")}
    values |= {"TRAIN_STEPS": 4, "BATCH_SIZE": 4, "MODEL_DIR": str(out / "run")}
    changes = {"TrainConfig.learning_rate": 0.01, "TrainConfig.checkpoint_period": 2, "TrainConfig.eval_period": 2}
    symtime("train", "--gin_file=runs/finetune.gin", *(f"--gin.{name}={v}" for name, v in (values | changes).items()))
    symtime("export", out / "run", "--output", out / "model")
    symtime("export", out / "run", "--output", out / "transformers", "--format=transformers")

    values |= {"MODEL_DIR": str(out / "t5x_run"), "LEARNING_RATE": 0.01, "EVAL_PERIOD": 2, "DATA_SEED": 0}
    flags = (f"--gin.{name}={value!r}" for name, value in values.items())
    run("t5x.train", "--gin_file=symtime_gin_configs/t5x/finetune.gin", *flags)
    for name in ("run", "model", "t5x_run"):
        symtime("predict", examples / "stories.jsonl", "--model", out / name, into=f"{name}.jsonl")

    prepare_data(place)
    row = "--system=roberta", "--setting=iid", "--size", place / "roberta", "--data-dir", place / "data"
    symtime("reproduce", *row, *TINY, "--output", out / "paper")
    [encoder] = (out / "paper/runs").iterdir()
    pairs = "--train", examples / "pairs/train.txt", "--test", examples / "pairs/test.txt"
    symtime("probe", *pairs, "--model", encoder, "--no-cache", "--output", out / "study")

    symtime("extract", examples / "corpus", "--output", out / "records", "--workers=1")
    symtime("timeline", examples / "story.txt", "--event=It was snowing", "--json", into="timeline.json")
    rows = (
        {"story": story, "hypothesis": f"{a} {phrase} {b}"}
        for story, events in STORIES.items()
        for a, b in events
        for phrase in ("starts before", "starts after", "ends before", "ends after")
    )
    (place / "questions.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    symtime("predict", place / "questions.jsonl", "--dtype=float32", into="symtime-base.jsonl")
    return out


def store_chronology(place, out):
    """A reader that was trained here, and a dated timeline with its corrections."""
    examples = place / "examples"
    values = {"BASE_MODEL": place / "t5", "TRAIN_FILE": examples / "documents.jsonl", "MODEL_DIR": place / "reader_run"}
    flags = *TINY, "--gin.INIT_FROM=None", *(f"--gin.{name}={value}" for name, value in values.items())
    run("symtime_jax", "train", "--gin_file=runs/finetune_reader.gin", *flags, "--export", out / "reader")
    answers = run("symtime_jax", "predict", examples / "stories.jsonl", "--model", out / "reader", "--model-only")
    (out / "reader.jsonl").write_text(answers, encoding="utf-8")

    (out / "report.txt").write_text(REPORT, encoding="utf-8")
    (out / "corrections.txt").write_text(CORRECTIONS, encoding="utf-8")
    flags = "--corrections", out / "corrections.txt", "--output", out / "corrected.json"
    run("symtime_jax", "timeline", out / "report.txt", *flags)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        prepare(Path(scratch))
        stored = store(Path(scratch))
        store_chronology(Path(scratch), stored)
        replace_in_text(stored, scratch, PLACE)
        unwanted = shutil.ignore_patterns(*VOCABULARIES, "*.png", "*.md", "events.*", "model-info.txt", ".lock")
        kept = shutil.copytree(stored, Path(scratch, "kept"), ignore=unwanted)
        archive = Path(sys.argv[1], symtime_jax.__version__)
        shutil.make_archive(str(archive), "xztar", kept, owner="root", group="root")
