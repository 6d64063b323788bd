"""What a new user does first. `.ci/try-wheel` runs it beside a copy of the README and the examples."""

import doctest
import importlib.metadata
import importlib.util
import json
import platform
import re
import shlex
import subprocess
from pathlib import Path


def symtime(arguments: str) -> str:
    print(f"$ symtime {arguments}", flush=True)
    return subprocess.run(["symtime", *shlex.split(arguments)], check=True, stdout=subprocess.PIPE, text=True).stdout


def verdicts(table: str) -> list[str]:
    """The answers in a table of `symtime predict`. Its probabilities differ a little between precisions."""
    return re.findall(r"  (yes|no)  ", table)


def follow_the_readme() -> None:
    readme = Path("README.md").read_text(encoding="utf-8")
    commands = re.findall(r"^\$ symtime ((?:.*\\\n)*.*)\n((?:(?!```|\$ ).*\n)*)", readme, re.MULTILINE)
    assert commands
    for command, printed in commands:
        assert verdicts(symtime(command.replace("\\\n", ""))) == verdicts(printed)
    python = "".join(re.findall(r"^```pycon\n(.*?)^```", readme, re.DOTALL | re.MULTILINE))
    failed, attempted = doctest.DocTestRunner().run(doctest.DocTestParser().get_doctest(python, {}, "README", None, 0))
    assert attempted and not failed


def draw_a_timeline() -> None:
    symtime("timeline examples/incident.md --output incident.png --output incident.html --output incident.json")
    assert Path("incident.png").read_bytes().startswith(b"\x89PNG")
    assert symtime("ask incident.json 'Did the compressor trip before the monitor sent an alert?'").startswith("yes")
    assert symtime("ask incident.json 'When did the compressor fail?'").startswith("20")


def fine_tune() -> None:
    flags = "--gin.TRAIN_FILE=examples/labelled.csv --gin.INIT_FROM=symtime-base --gin.TRAIN_STEPS=3 --gin.BATCH_SIZE=4"
    assert json.loads(symtime(f"train --gin_file=runs/finetune.gin --gin.MODEL_DIR=run {flags}"))["steps"] == 3
    assert json.loads(symtime("evaluate examples/held_out.csv --model run --json"))["all"] > 50


def read_a_seqio_task() -> None:
    import symtime_tasks

    task = symtime_tasks.register_file("mine", {"train": "examples/labelled.csv"})
    assert len(next(task.get_dataset({"inputs": 128, "targets": 8}).as_numpy_iterator())["inputs"]) > 0


if __name__ == "__main__":
    print(f"Python {platform.python_version()}, JAX {importlib.metadata.version('jax')}", flush=True)
    follow_the_readme()
    draw_a_timeline()
    fine_tune()
    if importlib.util.find_spec("seqio"):  # It has no wheels for the very newest Python.
        read_a_seqio_task()
    print("The wheel works.")
