"""Running the real t5x, each job in a process of its own."""

import importlib.util
import os

import pytest
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
from tensorboard.util.tensor_util import make_ndarray

from tests.helpers import devices, json_lines, python

needs_t5x = pytest.mark.skipif(
    importlib.util.find_spec("t5x") is None, reason="needs t5x, which is not on PyPI: see docs/scale.md"
)


def arguments(program, files, values):
    """`files` names gin files, with spaces between."""
    values = {name: os.fspath(value) if isinstance(value, os.PathLike) else value for name, value in values.items()}
    return [
        *("-m", f"t5x.{program}"),
        *(f"--gin_file=symtime_gin_configs/t5x/{name}.gin" for name in files.split()),
        *(f"--gin.{name}={value!r}" for name, value in values.items()),
    ]


def t5x(program, files, values, device_count=1):
    """Runs a job that must succeed, and returns its log."""
    result = python(*arguments(program, files, values), **devices(device_count))
    assert result.returncode == 0, result.stderr[-5000:]
    return result.stderr


def refusal(program, files, values):
    result = python(*arguments(program, files, values))
    assert result.returncode != 0
    return result.stderr[-3000:]


def logged(run, name="loss"):
    events = EventAccumulator(str(run / "train"), {"tensors": 0}).Reload()
    return {event.step: float(make_ndarray(event.tensor_proto)) for event in events.Tensors(name)}


def scores(folder, task):
    return json_lines(folder / "inference_eval" / f"{task}-metrics.jsonl")
