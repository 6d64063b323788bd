"""Reading and writing the Orbax checkpoints of both trainers. One whose writing was cut off is never used.

On a disk, Orbax gives a checkpoint its name last. A bucket has no renaming, so there a file marks it as finished.
"""

import contextlib
import dataclasses
import importlib
import json
import logging
import re
import tempfile
import zlib
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from symtime_jax.core.errors import ModelError
from symtime_jax.io.files import read_stored, write_stored, writing
from symtime_jax.io.paths import absolute, is_in_bucket, on_disk, remove_folder, upload
from symtime_jax.nn.params import FlatParams, flatten, nest

logger = logging.getLogger(__name__)


COMMIT_MARK = "commit_success.txt"
_METADATA = "_CHECKPOINT_METADATA"

CHECKPOINTS = "checkpoints"
_RECORD = "record"
_KEPT = 2  # The older one is there to fall back on.

PREFIX = "checkpoint_"
_BEST, _BEST_VERSION = "best.json", 1


def is_finished(checkpoint: Path) -> bool:
    """Returns whether this checkpoint was written to its end. A damaged one counts, and fails when it is read."""
    if (checkpoint / COMMIT_MARK).exists():
        return True
    try:
        if is_in_bucket(checkpoint):
            return False
        # An unfinished checkpoint that was copied from a bucket has its name already, but no time of its commit.
        metadata = json.loads((checkpoint / _METADATA).read_bytes())
        return bool(metadata["commit_timestamp_nsecs"])
    except (OSError, ValueError, KeyError, TypeError):
        return True


def checkpoints_in(folder: Path, prefix: str = "") -> dict[int, Path]:
    """Returns the folder's checkpoints by step, earliest first, finished or not. Each name is `prefix` + step."""
    names = (path.name for path in folder.iterdir()) if folder.is_dir() else ()
    steps = (name.removeprefix(prefix) for name in names if name.startswith(prefix))
    return {int(step): folder / f"{prefix}{step}" for step in sorted(filter(str.isdecimal, steps), key=int)}


def latest_finished(folder: Path, prefix: str = "") -> int | None:
    """Returns the step of the folder's latest finished checkpoint, or None if it has none."""
    for step, path in reversed(checkpoints_in(folder, prefix).items()):
        if is_finished(path):
            return step
    return None


def remove_unfinished(folder: Path, prefix: str = "") -> None:
    """Deletes the checkpoints whose writing was cut off. Only a run's one writer may call this, before it writes."""
    for path in checkpoints_in(folder, prefix).values():
        if not is_finished(path):
            logger.warning("Removing %s, whose writing was cut off.", path)
            remove_folder(path)


def checksum(arrays: Mapping[str, Any]) -> str:
    """Returns a checksum of the arrays and their names. Neither safetensors nor Orbax notices a changed byte."""
    total = 0
    for name in sorted(arrays):
        total = zlib.crc32(name.encode(), total)
        total = zlib.crc32(np.ascontiguousarray(arrays[name]).view(np.uint8).data, total)
    return f"{total:08x}"


def _orbax() -> Any:
    """Imports Orbax on first use. That takes a second, which loading an exported model should not wait for."""
    return importlib.import_module("orbax.checkpoint")


class Checkpoints:
    """The checkpoints that the built-in trainer keeps in a run's folder.

    A checkpoint for a bucket is written on this machine, and then uploaded.
    """

    def __init__(self, run: Path) -> None:
        self.folder = absolute(run) / CHECKPOINTS

    def latest_step(self) -> int | None:
        """Returns the step of the latest finished checkpoint, or None if there is none."""
        return latest_finished(self.folder)

    def save(
        self,
        step: int,
        groups: dict[str, FlatParams],
        progress: dict[str, Any],
        may_write: Callable[[], None] = lambda: None,
    ) -> None:
        """Writes a checkpoint, and removes all but the latest two.

        Args:
            step: The training step, which names the checkpoint.
            groups: Sets of arrays by name, each of which `restore` can read alone.
            progress: Anything else to keep, which must fit in JSON.
            may_write: Raises if the folder no longer belongs to this process. It is called before anything is removed
                or marked as finished.
        """
        ocp = _orbax()
        groups = {name: {path: np.asarray(array) for path, array in group.items()} for name, group in groups.items()}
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
        """Returns the `progress` that was saved with this step's checkpoint."""
        record = self._record(step)
        with explaining_read_errors(self.folder / str(step)):
            return dict(record["progress"])

    def restore(self, step: int, group: str) -> FlatParams:
        """Returns one group of this step's checkpoint as NumPy arrays, whatever devices it was trained on."""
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
    """Turns any error inside the block into a `ModelError` that says that this checkpoint is damaged."""
    try:
        yield
    except Exception as error:  # TensorStore and Orbax raise many kinds, plain Exception among them.
        raise ModelError(
            f"The checkpoint {checkpoint} is damaged. "
            "Restore it from a copy, or delete that folder to go back to the checkpoint before it."
        ) from error


def is_t5x_checkpoint(path: Path) -> bool:
    """Returns whether the path is named as t5x names a checkpoint, such as `checkpoint_1000`."""
    return re.fullmatch(rf"{PREFIX}\d+", path.name) is not None


def latest_t5x_checkpoint(run: Path) -> Path | None:
    """Returns the folder of a t5x run's latest finished checkpoint, or None if it has none."""
    step = latest_finished(run, PREFIX)
    return None if step is None else run / f"{PREFIX}{step}"


@dataclasses.dataclass(frozen=True)
class BestCheckpoint:
    """The step of a t5x run that did best on dev.

    Attributes:
        step: The checkpoint's step.
        score: The mean of the metrics.
        metrics: What was scored, each as `TASK/METRIC`.
    """

    step: int
    score: float
    metrics: tuple[str, ...]

    def replaces(self, other: "BestCheckpoint") -> bool:
        """Returns whether this step takes the other's place: it scored no less, or the run is now scored otherwise."""
        return self.score >= other.score or self.metrics != other.metrics

    def write(self, run: Path) -> None:
        """Stores this as `best.json` in the run's folder."""
        write_stored(run / _BEST, dataclasses.asdict(self), _BEST_VERSION)

    @classmethod
    def read(cls, run: Path) -> "BestCheckpoint | None":
        """Returns the run's best step, or None if dev has chosen none or that checkpoint has been deleted."""
        if not (run / _BEST).exists():
            return None
        best = read_stored(run / _BEST, cls, _BEST_VERSION, "Delete it to use the latest checkpoint.")
        checkpoint = run / f"{PREFIX}{best.step}"
        return best if checkpoint.is_dir() and is_finished(checkpoint) else None


def has_checkpoint(run: Path) -> bool:
    """Returns whether either trainer has finished a checkpoint in this folder."""
    return latest_t5x_checkpoint(run) is not None or latest_finished(run / CHECKPOINTS) is not None


def read_t5x_params(checkpoint: Path, wanted: Callable[[str], bool]) -> FlatParams:
    """Returns the parameters whose paths `wanted` accepts as NumPy arrays, whatever mesh saved them.

    The optimiser's state is not read.
    """
    from etils import epath

    ocp = _orbax()
    # Orbax reads just the wanted arrays from Cloud Storage, and knows no other kind of bucket.
    folder = checkpoint if str(checkpoint).startswith("gs://") else absolute(on_disk(checkpoint))
    state, handler = epath.Path(str(folder)) / "state", ocp.PyTreeCheckpointHandler()
    with explaining_read_errors(checkpoint), ocp.Checkpointer(handler) as checkpointer:
        paths = list(filter(wanted, flatten(handler.metadata(state)["target"])))
        item = {"target": nest(dict.fromkeys(paths, 0))}
        as_numpy = {"target": nest(dict.fromkeys(paths, ocp.RestoreArgs(restore_type=np.ndarray)))}
        restored = checkpointer.restore(state, args=ocp.args.PyTreeRestore(item, as_numpy, partial_restore=True))
        return {path: np.asarray(array, np.float32) for path, array in flatten(restored["target"]).items()}
