"""Reading a t5x run's checkpoints with Orbax alone."""

import re
from collections.abc import Callable
from pathlib import Path

import numpy as np

from symtime_jax.core.paths import absolute, on_disk
from symtime_jax.nn.params import FlatParams, flatten, nest
from symtime_jax.weights.commits import latest_finished

PREFIX = "checkpoint_"


def is_t5x_checkpoint(path: Path) -> bool:
    return re.fullmatch(rf"{PREFIX}\d+", path.name) is not None


def latest_t5x_checkpoint(run: Path) -> Path | None:
    """The latest that is finished."""
    step = latest_finished(run, PREFIX)
    return None if step is None else run / f"{PREFIX}{step}"


def read_t5x_params(checkpoint: Path, wanted: Callable[[str], bool]) -> FlatParams:
    """The wanted parameters as NumPy arrays, whatever mesh saved them. The optimiser's state is not read."""
    import orbax.checkpoint as ocp  # It takes a second to import.
    from etils import epath

    from symtime_jax.weights.checkpoints import reading

    # Orbax reads just the wanted arrays from Cloud Storage, and knows no other kind of bucket.
    folder = checkpoint if str(checkpoint).startswith("gs://") else absolute(on_disk(checkpoint))
    state, handler = epath.Path(str(folder)) / "state", ocp.PyTreeCheckpointHandler()
    with reading(checkpoint), ocp.Checkpointer(handler) as checkpointer:
        paths = list(filter(wanted, flatten(handler.metadata(state)["target"])))
        item, as_numpy = (
            {"target": nest(dict.fromkeys(paths, leaf))} for leaf in (0, ocp.RestoreArgs(restore_type=np.ndarray))
        )
        restored = checkpointer.restore(state, args=ocp.args.PyTreeRestore(item, as_numpy, partial_restore=True))
        return {path: np.asarray(array, np.float32) for path, array in flatten(restored["target"]).items()}
