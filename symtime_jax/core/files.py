"""Writing files and folders that appear whole or not at all."""

import contextlib
import tempfile
from collections.abc import Iterator
from pathlib import Path

from symtime_jax.core.errors import ModelError


@contextlib.contextmanager
def atomic(destination: Path) -> Iterator[Path]:
    """Yields a path to create. It replaces `destination` if the block ends without an error."""
    destination = destination.resolve()
    destination.parent.mkdir(parents=True, exist_ok=True)
    # Beside the destination, since a rename is atomic only within one file system.
    with tempfile.TemporaryDirectory(dir=destination.parent, prefix=".partial-") as scratch:
        draft = Path(scratch) / destination.name
        yield draft
        draft.replace(destination)


@contextlib.contextmanager
def new_folder(destination: Path) -> Iterator[Path]:
    """Yields an empty folder to fill, which becomes `destination`. Nothing is overwritten."""
    check_is_new(destination)
    with atomic(destination) as draft:
        draft.mkdir()
        yield draft


def check_is_new(folder: Path) -> None:
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise ModelError(f"{folder} already exists. Choose a new folder, or remove that one.")


def write_text(destination: Path, text: str) -> None:
    with atomic(destination) as draft:
        draft.write_text(text, encoding="utf-8")
