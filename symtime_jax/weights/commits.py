"""Telling a finished Orbax checkpoint from one that is being written, or whose writer was killed.

On a disk, Orbax gives a checkpoint its name last. A bucket has no renaming, so there a file marks it as finished.
"""

import json
import logging
from pathlib import Path

from symtime_jax.core.paths import is_in_bucket, remove_folder

logger = logging.getLogger(__name__)

COMMIT_MARK = "commit_success.txt"
_METADATA = "_CHECKPOINT_METADATA"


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
