"""Opening a trained run for `t5x.eval` and `t5x.infer`. The run says itself what model it is."""

import functools

from symtime_jax.core.errors import ModelError
from symtime_jax.core.spec import ModelSpec
from symtime_jax.io.paths import absolute, for_tensorflow
from symtime_jax.nn.config import Architecture
from symtime_jax.weights.saved_model import SavedModel


def checkpoint(path: str) -> str:
    """The checkpoint itself, or a run's latest."""
    return str(open_run(path).t5x_checkpoint)


def spec(path: str) -> ModelSpec:
    found = open_run(path).manifest.spec
    if found.reads_once:
        raise ModelError(f"{path} is a read-once model. Give it to `symtime evaluate` or `symtime timeline`.")
    return found


def architecture(path: str) -> Architecture:
    return open_run(path).manifest.architecture


@functools.cache  # The tasks' settings ask for the spec once an example.
def open_run(path: str) -> SavedModel:
    for_tensorflow(path)
    saved = SavedModel.open(path)
    if saved.t5x_checkpoint is None:
        raise ModelError(f"{path} holds no t5x checkpoint. Use `symtime evaluate` or `symtime predict` on it.")
    return SavedModel(saved.folder, saved.manifest, absolute(saved.t5x_checkpoint))
