"""A run's Orbax checkpoints. Each is a few named groups of arrays and a record of progress."""

import contextlib
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import jax
import numpy as np
import orbax.checkpoint as ocp

from symtime_jax.core.errors import ModelError
from symtime_jax.core.files import writing
from symtime_jax.core.paths import absolute, is_in_bucket, on_disk, remove_folder, upload
from symtime_jax.nn.params import FlatParams
from symtime_jax.weights.checksum import checksum
from symtime_jax.weights.commits import COMMIT_MARK, checkpoints_in, latest_finished, remove_unfinished

CHECKPOINTS = "checkpoints"
_RECORD = "record"
_KEPT = 2  # The older one is there to fall back on.


class Checkpoints:
    """A checkpoint counts whole or not at all. One for a bucket is written on this machine, and then uploaded."""

    def __init__(self, run: Path) -> None:
        self.folder = absolute(run) / CHECKPOINTS

    def latest_step(self) -> int | None:
        return latest_finished(self.folder)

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

        def write(folder: Path) -> None:
            with writing(self.folder / str(step)), ocp.CheckpointManager(folder, options=options) as manager:
                manager.save(step, args=ocp.args.Composite(**items, **{_RECORD: ocp.args.JsonSave(record)}), force=True)

        remove_unfinished(self.folder)
        if not is_in_bucket(self.folder):
            return write(self.folder)
        with tempfile.TemporaryDirectory() as scratch:
            write(Path(scratch))
            upload(Path(scratch, str(step)), self.folder / str(step), last=(COMMIT_MARK,))
        for old in list(checkpoints_in(self.folder).values())[:-_KEPT]:
            (old / COMMIT_MARK).unlink()  # First, in case the rest is cut off.
            remove_folder(old)

    def progress(self, step: int) -> dict[str, Any]:
        record = self._record(step)
        with reading(self.folder / str(step)):
            return dict(record["progress"])

    def restore(self, step: int, group: str) -> FlatParams:
        """One group as NumPy arrays, whatever devices it was trained on."""
        item, record = on_disk(self.folder / str(step) / group), self._record(step)
        with reading(self.folder / str(step)):
            stored = ocp.PyTreeCheckpointer().restore(item)
            arrays = {key.replace(":", "/"): np.asarray(array) for key, array in stored.items()}
            if checksum(arrays) != record["checksums"][group]:
                raise ValueError("The checksum differs.")
            return arrays

    def _record(self, step: int) -> Any:
        item = on_disk(self.folder / str(step) / _RECORD)
        with reading(self.folder / str(step)):
            return ocp.Checkpointer(ocp.JsonCheckpointHandler()).restore(item)


@contextlib.contextmanager
def reading(checkpoint: Path) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # TensorStore and Orbax raise many kinds, plain Exception among them.
        raise ModelError(
            f"The checkpoint {checkpoint} is damaged. "
            "Restore it from a copy, or delete that folder to go back to the checkpoint before it."
        ) from error
