"""Opening a trained run for `t5x.eval` and `t5x.infer`. The run says itself what model it is."""

import functools

from symtime_jax.core.errors import ModelError
from symtime_jax.core.spec import ModelSpec
from symtime_jax.io.paths import absolute, for_tensorflow
from symtime_jax.nn.config import Architecture
from symtime_jax.weights.saved_model import SavedModel


def checkpoint(path: str) -> str:
    """Returns the checkpoint to restore: `path` itself if it is one, or else the run's best or latest."""
    return str(open_run(path).t5x_checkpoint)


def spec(path: str) -> ModelSpec:
    """Returns the settings of the model in the run or the checkpoint at `path`."""
    return open_run(path).manifest.spec


def architecture(path: str) -> Architecture:
    """Returns the shape of the T5 in the run or the checkpoint at `path`."""
    return open_run(path).manifest.architecture


@functools.cache  # The tasks' settings ask for the spec once an example.
def open_run(path: str) -> SavedModel:
    """Opens a t5x run or one of its checkpoints, once, or raises `ModelError` if `path` holds neither."""
    for_tensorflow(path)  # This refuses a bucket that TensorFlow cannot read.
    saved = SavedModel.open(path)
    if saved.t5x_checkpoint is None:
        raise ModelError(f"{path} holds no t5x checkpoint. Use `symtime evaluate` or `symtime predict` on it.")
    return SavedModel(saved.folder, saved.manifest, absolute(saved.t5x_checkpoint))
