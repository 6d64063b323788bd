"""Paths on this machine, or in a bucket, where the runs of a pod are."""

from pathlib import Path
from typing import cast


def is_in_bucket(path: str | Path) -> bool:
    return "://" in str(path)


def as_path(name: str | Path) -> Path:
    if not is_in_bucket(name):
        return Path(name).expanduser()
    from etils import epath

    return cast(Path, epath.Path(name))


def absolute(path: Path) -> Path:
    """Orbax refuses a relative path, and resolving a bucket's would put the current folder before it."""
    return path if is_in_bucket(path) else path.resolve()
