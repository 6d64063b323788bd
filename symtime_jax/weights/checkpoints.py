"""Both trainers' Orbax checkpoints, which count whole or not at all.

On a disk, Orbax gives a checkpoint its name last. A bucket has no renaming, so there a file marks it as finished.
"""

import contextlib
import importlib
import json
import logging
import re
import tempfile
import zlib
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

import jax
import numpy as np

from symtime_jax.core.errors import ModelError
from symtime_jax.io.files import writing
from symtime_jax.io.paths import absolute, is_in_bucket, on_disk, remove_folder, upload
from symtime_jax.nn.params import FlatParams, flatten, nest

logger = logging.getLogger(__name__)


COMMIT_MARK = "commit_success.txt"
_METADATA = "_CHECKPOINT_METADATA"

CHECKPOINTS = "checkpoints"
_RECORD = "record"
_KEPT = 2  # The older one is there to fall back on.

PREFIX = "checkpoint_"


def is_finished(checkpoint: Path) -> bool:
    if (checkpoint / COMMIT_MARK).exists():
        return True
    try:
        # One that was copied from a bucket has its name already, but no time of its commit.
        return not is_in_bucket(checkpoint) and bool(
            json.loads((checkpoint / _METADATA).read_bytes())["commit_timestamp_nsecs"]
        )
    except (OSError, ValueError, KeyError, TypeError):
        return True  # Damaged, which reading it will say.


def checkpoints_in(folder: Path, prefix: str = "") -> dict[int, Path]:
    """Each checkpoint by its step, finished or not, from the earliest on."""
    names = (path.name for path in folder.iterdir()) if folder.is_dir() else ()
    steps = (name.removeprefix(prefix) for name in names if name.startswith(prefix))
    return {int(step): folder / f"{prefix}{step}" for step in sorted(filter(str.isdecimal, steps), key=int)}


def latest_finished(folder: Path, prefix: str = "") -> int | None:
    return next((step for step, path in reversed(checkpoints_in(folder, prefix).items()) if is_finished(path)), None)


def remove_unfinished(folder: Path, prefix: str = "") -> None:
    """For a run's one writer, before it writes."""
    for path in checkpoints_in(folder, prefix).values():
        if not is_finished(path):
            logger.warning("Removing %s, whose writing was cut off.", path)
            remove_folder(path)


def checksum(arrays: Mapping[str, Any]) -> str:
    """Neither safetensors nor Orbax notices a changed byte of data."""
    total = 0
    for name in sorted(arrays):
        total = zlib.crc32(name.encode(), total)
        total = zlib.crc32(np.ascontiguousarray(arrays[name]).view(np.uint8).data, total)
    return f"{total:08x}"


def _orbax() -> Any:
    """It takes a second to import, which a model that is no run should not wait for."""
    return importlib.import_module("orbax.checkpoint")


class Checkpoints:
    """A checkpoint counts whole or not at all. One for a bucket is written on this machine, and then uploaded."""

    def __init__(self, run: Path) -> None:
        self.folder = absolute(run) / CHECKPOINTS

    def latest_step(self) -> int | None:
        return latest_finished(self.folder)

    def save(
        self,
        step: int,
        groups: dict[str, FlatParams],
        progress: dict[str, Any],
        may_write: Callable[[], None] = lambda: None,
    ) -> None:
        """`may_write` raises if the folder is no longer this process's. It is asked before anything counts or goes."""
        ocp, groups = _orbax(), jax.tree.map(np.asarray, groups)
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

        may_write()
        remove_unfinished(self.folder)
        if not is_in_bucket(self.folder):
            return write(self.folder)
        with tempfile.TemporaryDirectory() as scratch:
            write(Path(scratch))
            draft = Path(scratch, str(step))
            mark = (draft / COMMIT_MARK).rename(Path(scratch, COMMIT_MARK))
            may_write()
            upload(draft, self.folder / str(step))
            may_write()
            upload(mark, self.folder / str(step) / COMMIT_MARK)
        for old in list(checkpoints_in(self.folder).values())[:-_KEPT]:
            (old / COMMIT_MARK).unlink()  # First, in case the rest is cut off.
            remove_folder(old)

    def progress(self, step: int) -> dict[str, Any]:
        record = self._record(step)
        with explaining_read_errors(self.folder / str(step)):
            return dict(record["progress"])

    def restore(self, step: int, group: str) -> FlatParams:
        """One group as NumPy arrays, whatever devices it was trained on."""
        item, record = on_disk(self.folder / str(step) / group), self._record(step)
        with explaining_read_errors(self.folder / str(step)):
            stored = _orbax().PyTreeCheckpointer().restore(item)
            arrays = {key.replace(":", "/"): np.asarray(array) for key, array in stored.items()}
            if checksum(arrays) != record["checksums"][group]:
                raise ValueError("The checksum differs.")
            return arrays

    def _record(self, step: int) -> Any:
        item = on_disk(self.folder / str(step) / _RECORD)
        with explaining_read_errors(self.folder / str(step)):
            return _orbax().Checkpointer(_orbax().JsonCheckpointHandler()).restore(item)


@contextlib.contextmanager
def explaining_read_errors(checkpoint: Path) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # TensorStore and Orbax raise many kinds, plain Exception among them.
        raise ModelError(
            f"The checkpoint {checkpoint} is damaged. "
            "Restore it from a copy, or delete that folder to go back to the checkpoint before it."
        ) from error


def is_t5x_checkpoint(path: Path) -> bool:
    return re.fullmatch(rf"{PREFIX}\d+", path.name) is not None


def latest_t5x_checkpoint(run: Path) -> Path | None:
    """The latest that is finished."""
    step = latest_finished(run, PREFIX)
    return None if step is None else run / f"{PREFIX}{step}"


def has_checkpoint(run: Path) -> bool:
    """Whether either trainer has finished a checkpoint in this folder."""
    return latest_t5x_checkpoint(run) is not None or latest_finished(run / CHECKPOINTS) is not None


def read_t5x_params(checkpoint: Path, wanted: Callable[[str], bool]) -> FlatParams:
    """The wanted parameters as NumPy arrays, whatever mesh saved them. The optimiser's state is not read."""
    from etils import epath

    ocp = _orbax()
    # Orbax reads just the wanted arrays from Cloud Storage, and knows no other kind of bucket.
    folder = checkpoint if str(checkpoint).startswith("gs://") else absolute(on_disk(checkpoint))
    state, handler = epath.Path(str(folder)) / "state", ocp.PyTreeCheckpointHandler()
    with explaining_read_errors(checkpoint), ocp.Checkpointer(handler) as checkpointer:
        paths = list(filter(wanted, flatten(handler.metadata(state)["target"])))
        item, as_numpy = (
            {"target": nest(dict.fromkeys(paths, leaf))} for leaf in (0, ocp.RestoreArgs(restore_type=np.ndarray))
        )
        restored = checkpointer.restore(state, args=ocp.args.PyTreeRestore(item, as_numpy, partial_restore=True))
        return {path: np.asarray(array, np.float32) for path, array in flatten(restored["target"]).items()}
