"""A run's Orbax checkpoints. Each is a few named groups of arrays and a record of progress."""

import contextlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import jax
import numpy as np
import orbax.checkpoint as ocp

from symtime_jax.core.errors import ModelError
from symtime_jax.nn.params import FlatParams
from symtime_jax.weights.checksum import checksum

CHECKPOINTS = "checkpoints"
_RECORD = "record"
_KEPT = 2  # The older one is there to fall back on.


class Checkpoints:
    """Orbax writes to a temporary folder and renames it, so a checkpoint exists whole or not at all."""

    def __init__(self, run: Path) -> None:
        self.folder = run.resolve() / CHECKPOINTS

    def latest_step(self) -> int | None:
        return max((int(path.name) for path in self.folder.glob("*") if path.name.isdecimal()), default=None)

    def save(self, step: int, groups: dict[str, FlatParams], progress: dict[str, Any]) -> None:
        groups = jax.tree.map(np.asarray, groups)
        record = {"progress": progress, "checksums": {name: checksum(group) for name, group in groups.items()}}
        # Orbax may make file names of keys.
        items = {
            name: ocp.args.PyTreeSave({path.replace("/", ":"): array for path, array in group.items()})
            for name, group in groups.items()
        }
        options = ocp.CheckpointManagerOptions(
            max_to_keep=_KEPT, cleanup_tmp_directories=True, enable_async_checkpointing=False
        )
        with ocp.CheckpointManager(self.folder, options=options) as manager:
            manager.save(step, args=ocp.args.Composite(**items, **{_RECORD: ocp.args.JsonSave(record)}), force=True)

    def progress(self, step: int) -> dict[str, Any]:
        with reading(self.folder / str(step)):
            return dict(self._record(step)["progress"])

    def restore(self, step: int, group: str) -> FlatParams:
        """One group as NumPy arrays, whatever devices it was trained on."""
        with reading(self.folder / str(step)):
            stored = ocp.PyTreeCheckpointer().restore(self.folder / str(step) / group)
            arrays = {key.replace(":", "/"): np.asarray(array) for key, array in stored.items()}
            if checksum(arrays) != self._record(step)["checksums"][group]:
                raise ValueError("The checksum differs.")
            return arrays

    def _record(self, step: int) -> Any:
        return ocp.Checkpointer(ocp.JsonCheckpointHandler()).restore(self.folder / str(step) / _RECORD)


@contextlib.contextmanager
def reading(checkpoint: Path) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # TensorStore and Orbax raise many kinds, plain Exception among them.
        raise ModelError(
            f"The checkpoint {checkpoint} is damaged. "
            "Restore it from a copy, or delete that folder to go back to the checkpoint before it."
        ) from error
