"""Each command names the output that it could not write. A limit on files' size stands for a full disk."""

import sys

import pytest

from symtime_jax import Timeline, TimelineEvent
from tests.helpers import CORPUS, LABELLED, STORIES, python

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs /dev/full and limits on a process")


def limited(*arguments, size=1500):
    script = f"""
import resource, signal
from symtime_jax.cli.main import main
signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
resource.setrlimit(resource.RLIMIT_FSIZE, ({size}, {size}))
main()
"""
    return python("-c", script, *arguments, PYTHONDONTWRITEBYTECODE="1", JAX_ENABLE_COMPILATION_CACHE="false")


@pytest.mark.parametrize("command", ["predict", "export", "extract"])
def test_an_output_is_named_and_no_part_of_it_shows(tiny_run, tmp_path, command):
    arguments = {"predict": (STORIES, "--model", tiny_run), "export": (tiny_run,), "extract": (CORPUS,)}[command]
    result = limited(command, *arguments, "--output", tmp_path / "out")
    assert result.returncode == 1
    assert result.stderr.strip() == f"Error: {tmp_path / 'out'}: Writing failed (File too large)."
    assert not list(tmp_path.glob("out/[!.]*" if command == "extract" else "*"))


def test_a_checkpoint_is_named(tiny_base, tmp_path):
    values = {"MODEL_DIR": tmp_path, "TRAIN_FILE": LABELLED, "BASE_MODEL": tiny_base, "TRAIN_STEPS": 0}
    result = limited("train", "--gin_file=runs/finetune.gin", *(f"--gin.{k}={v}" for k, v in values.items()), size=5000)
    assert f"Error: {tmp_path / 'checkpoints/0'}: Writing failed (File too large)." in result.stderr


@pytest.mark.parametrize("unbuffered", ["", "1"])
def test_standard_output_is_named(tiny_run, unbuffered):
    script = "import os; os.dup2(os.open('/dev/full', os.O_WRONLY), 1); from symtime_jax.cli.main import main; main()"
    result = python("-c", script, "predict", STORIES, "--model", tiny_run, PYTHONUNBUFFERED=unbuffered)
    assert result.returncode == 1
    assert result.stderr.strip() == "Error: standard output: Writing failed (No space left on device)."


def test_a_spreadsheet_is_named(tmp_path):
    Timeline("", (TimelineEvent("it rained", False, 0, 1, None, False, 1, ()),)).save(tmp_path / "saved.json")
    result = limited("timeline", tmp_path / "saved.json", "--output", tmp_path / "out.xlsx")
    assert result.stderr.strip() == f"Error: {tmp_path / 'out.xlsx'}: Writing failed (File too large)."
