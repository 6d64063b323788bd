"""Writing files and folders that appear whole or not at all, on this machine or in a bucket."""

import contextlib
import errno
import os
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path

from symtime_jax.core.errors import ModelError, SymTimeError
from symtime_jax.core.paths import as_path, is_in_bucket, upload

_SCRATCH, _LOCK = ".partial-", ".writing"
_WRITE_FAILURES = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EROFS, errno.EIO)


@contextlib.contextmanager
def atomic(destination: Path, marks: tuple[str, ...] = ()) -> Iterator[Path]:
    """Yields a local path to create. It replaces `destination` if the block ends without an error.

    A bucket takes a folder file by file. Readers know it by the files named in `marks`, which therefore go last.
    """
    destination = as_path(destination)
    with writing(destination):
        if is_in_bucket(destination):
            with tempfile.TemporaryDirectory() as scratch:
                yield (draft := Path(scratch, destination.name))
                upload(draft, destination, marks)
            return
        destination = destination.resolve()
        destination.parent.mkdir(parents=True, exist_ok=True)
        _remove_abandoned(destination)
        # Beside the destination, since a rename is atomic only within one file system.
        with (
            tempfile.TemporaryDirectory(dir=destination.parent, prefix=_SCRATCH) as scratch,
            _lock(Path(scratch)),
        ):
            yield (draft := Path(scratch, destination.name))
            if destination.exists():
                shutil.copymode(destination, draft)
            draft.replace(destination)


@contextlib.contextmanager
def writing(output: object) -> Iterator[None]:
    """Names `output` in a failure such as a full disk's, for which the system names no file or only a draft."""
    try:
        yield
    except SymTimeError:
        raise
    except Exception as error:  # safetensors and TensorStore quote the system's words in errors of their own.
        number = next((number for number in _WRITE_FAILURES if os.strerror(number) in str(error)), None)
        if isinstance(error, OSError) and _SCRATCH in str(error.filename):
            number = error.errno
        if number is None:
            raise
        raise OSError(number, f"Writing failed ({os.strerror(number)})", str(output)) from error


def _lock(scratch: Path, timeout: float = -1) -> contextlib.AbstractContextManager[object]:
    import filelock  # It takes a tenth of a second, which `--help` should not wait for.

    return filelock.FileLock(scratch / _LOCK, timeout=timeout)


def _remove_abandoned(destination: Path) -> None:
    """A killed writer leaves its draft behind. A living one holds its lock, from before its draft exists."""
    for scratch in destination.parent.glob(f"{_SCRATCH}*"):
        with contextlib.suppress(OSError):  # A held lock, or another user's folder.
            if (scratch / destination.name).exists():
                with _lock(scratch, timeout=0):
                    pass
                shutil.rmtree(scratch)


@contextlib.contextmanager
def new_folder(destination: Path, marks: tuple[str, ...] = ()) -> Iterator[Path]:
    """Yields an empty folder to fill, which becomes `destination`. Nothing is overwritten."""
    check_is_new(destination)
    with atomic(destination, marks) as draft:
        draft.mkdir()
        yield draft


def check_is_new(folder: Path) -> None:
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise ModelError(f"{folder} already exists. Choose a new folder, or remove that one.")


def write_text(destination: Path, text: str) -> None:
    with atomic(destination) as draft:
        draft.write_text(text, encoding="utf-8")
