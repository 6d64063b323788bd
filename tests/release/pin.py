"""Stores what a release writes and offers: python -m tests.release.pin FOLDER, with that release installed.

It needs t5x. In the stored text, PLACE stands for the folder that the files were made in.
"""

import ast
import importlib
import inspect
import json
import re
import shutil
import sys
import tempfile
from pathlib import Path

import typer

import symtime_jax
from symtime_jax.cli.main import app
from symtime_jax.training.gin_setup import load_config
from symtime_jax.training.trainer import train
from symtime_jax.weights.hub import find_file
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


def prepare(place):
    """The inputs and the two bases, which are the same whenever they are made."""
    shutil.copytree(ROOT / "examples", place / "examples")
    with_pinned_weights(tiny_torch_t5("v1.1")).save_pretrained(place / "t5")
    with_pinned_weights(tiny_torch_roberta()).save_pretrained(place / "roberta")
    shutil.copyfile(find_file("google/flan-t5-small", VOCABULARIES[0]), place / "t5" / VOCABULARIES[0])
    shutil.copyfile(find_file("FacebookAI/roberta-base", VOCABULARIES[1]), place / "roberta" / VOCABULARIES[1])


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
    config, text = load_config(["runs/finetune.gin"], [f"{name} = {v!r}" for name, v in (values | changes).items()])
    train(config, gin_text=text)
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
    symtime("predict", place / "questions.jsonl", into="symtime-base.jsonl")
    return out


def parameters(function):
    """Each as `name`, or `name=` if it has a default, with `*` before those that must be named."""
    found = inspect.signature(function).parameters.values()
    return " ".join("*" * (p.kind == p.KEYWORD_ONLY) + p.name + "=" * (p.default is not p.empty) for p in found)


def describe(value):
    if inspect.isfunction(value):
        return {"()": parameters(value)}
    if not inspect.isclass(value) or issubclass(value, Exception):
        return {}
    members = {name: getattr(value, name, None) for name in vars(value) if name[0] != "_"}
    methods = {name: parameters(each) if inspect.isroutine(each) else None for name, each in members.items()}
    return {"()": parameters(value)} | methods


def surface():
    import seqio

    import symtime_tasks

    package, gin_folder = (
        Path(symtime_jax.__file__).parent,
        Path(importlib.import_module("symtime_gin_configs").__path__[0]),
    )
    gin_texts = {path.relative_to(gin_folder).as_posix(): path.read_text() for path in gin_folder.rglob("*.gin")}
    prose = [path.read_text() for path in package.parent.rglob("*.md")]
    text = re.sub(r"from (symtime_jax\.\w+) import (\w+)", r"\1.\2", "\n".join([*gin_texts.values(), *prose]))
    names = {module.__name__: list(module.__all__) for module in (symtime_jax, symtime_tasks)}
    for name in sorted({*re.findall(r"symtime_jax\.\w+\.\w+", text), "symtime_jax.training.config"}):
        names[name] = []
        for node in ast.parse(inspect.getsource(importlib.import_module(name))).body:
            targets = ast.walk(ast.Tuple(node.targets)) if isinstance(node, ast.Assign) else [node]
            defined = (getattr(each, "name", getattr(each, "id", "_")) for each in targets)
            names[name] += [each for each in defined if each[0] != "_"]
    return {
        "modules": {
            module: {name: describe(getattr(importlib.import_module(module), name)) for name in members}
            for module, members in names.items()
        },
        "commands": {
            name: [flag for option in command.params for flag in (*option.opts, *option.secondary_opts)]
            for name, command in typer.main.get_command(app).commands.items()
        },
        "gin": {
            name: sorted(set(re.findall(r"^([A-Z]\w+) =", each, re.M))) for name, each in sorted(gin_texts.items())
        },
        "tasks": {name: list(seqio.get_mixture_or_task(name).splits) for name in seqio.TaskRegistry.names()},
        "mixtures": list(seqio.MixtureRegistry.names()),
    }


if __name__ == "__main__":
    destination = Path(sys.argv[1])
    with tempfile.TemporaryDirectory() as scratch:
        prepare(Path(scratch))
        stored = store(Path(scratch))
        replace_in_text(stored, scratch, PLACE)
        unwanted = shutil.ignore_patterns(*VOCABULARIES, "*.png", "*.md", "events.*", "model-info.txt", ".lock")
        kept = shutil.copytree(stored, Path(scratch, "kept"), ignore=unwanted)
        destination.mkdir(parents=True, exist_ok=True)
        shutil.make_archive(str(destination / "stored"), "xztar", kept, owner="root", group="root")
    (destination / "surface.json").write_text(json.dumps(surface(), indent=1) + "\n")
