"""Files that appear whole or not at all, stored JSON, and what a process may use: the cache and the cores."""

import contextlib
import errno
import json
import logging
import os
import shutil
import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, TypeVar

from symtime_jax.core.errors import ModelError, SymTimeError, UnknownRuleError, first_line
from symtime_jax.io.paths import as_path, is_in_bucket, upload

logger = logging.getLogger(__name__)


_SCRATCH, _LOCK = ".partial-", ".writing"
_WRITE_FAILURES = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EROFS, errno.EIO)

# What to say of a file that is not text, by its first bytes as they read under `errors="surrogateescape"`.
_OTHER_FORMATS = {
    mark.decode(errors="surrogateescape"): problem
    for mark, problem in {
        b"PK\x03\x04": "this is an .xlsx, a .docx or another zip archive. Save it as CSV or text, or unpack it.",
        b"\xd0\xcf\x11": "this is an .xls or a .doc file. Save it as CSV or text.",
        b"\x1f\x8b": "this is gzip data. Unpack it, or add .gz to its name.",
        b"BZh91AY": "this is bzip2 data. Unpack it.",
        b"\xfd7zXZ": "this is xz data. Unpack it.",
        b"%PDF-": "this is a PDF. Save its text as a plain file.",
    }.items()
}

CACHE_VARIABLE = "SYMTIME_CACHE_DIR"

Stored = TypeVar("Stored")


@contextlib.contextmanager
def atomic(destination: Path, marks: tuple[str, ...] = ()) -> Iterator[Path]:
    """Yields a local path to create. It replaces `destination` if the block ends without an error.

    A bucket takes a folder file by file. Readers know it by the files named in `marks`, which therefore go last.
    """
    destination = as_path(destination)
    with writing(destination):
        if is_in_bucket(destination):
            with tempfile.TemporaryDirectory() as scratch:
                draft = Path(scratch, destination.name)
                yield draft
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
            draft = Path(scratch, destination.name)
            yield draft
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
    """Removes the drafts that killed writers left. A living writer holds its lock from before its draft exists."""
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
    """Raises `ModelError` unless `folder` is an empty folder, or does not exist."""
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise ModelError(f"{folder} already exists. Choose a new folder, or remove that one.")


def write_text(destination: Path, text: str) -> None:
    """Writes a UTF-8 file, here or in a bucket, so that it appears whole or not at all."""
    with atomic(destination) as draft:
        draft.write_text(text, encoding="utf-8")


def other_format(head: str) -> str | None:
    """What is wrong with a file that opens with `head`, if it is of a format that is often taken for text."""
    return next((problem for mark, problem in _OTHER_FORMATS.items() if head.startswith(mark)), None)


def read_stored(
    path: Path,
    kind: type[Stored],
    version: int,
    remedy: str = "Restore it from a copy.",
    error: type[SymTimeError] = ModelError,
    pick: Callable[[dict[str, Any]], Any] = dict,
) -> Stored:
    """Reads a JSON file that `write_stored` wrote, as a dataclass.

    Args:
        path: The file.
        kind: The dataclass, against whose annotations the fields are checked.
        version: The newest format version that the caller can read.
        remedy: What the message advises if the file is damaged.
        error: What to raise if the file is damaged or too new.
        pick: Given the file's JSON object, returns the fields for `kind`, with `format_version` among them.
    """
    import msgspec  # The benchmarks run on hosts that have little but JAX.

    try:
        fields = pick(json.loads(path.read_bytes()))
        found = fields["format_version"]
        if found <= version:
            return msgspec.convert(fields, kind)
    except (msgspec.ValidationError, ValueError, LookupError, TypeError, AttributeError) as cause:
        if isinstance(cause.__cause__, UnknownRuleError):
            raise error(f"{path}: {cause.__cause__}") from cause
        raise error(f"{path} is damaged ({first_line(cause)}). {remedy}") from cause
    raise error(f"{path} has format version {found}, and this release reads up to {version}. Upgrade symtime-jax.")


def write_stored(path: Path, fields: Mapping[str, Any], version: int, indent: int | None = 2) -> None:
    """Writes `fields` as a JSON object, whole or not at all, with `version` as its `format_version`."""
    write_text(path, json.dumps({"format_version": version, **fields}, indent=indent) + "\n")


def cache_root() -> Path:
    """Returns the cache's folder, which may not exist yet: $SYMTIME_CACHE_DIR, or `symtime` in the user's cache."""
    default = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "symtime"
    return Path(os.environ.get(CACHE_VARIABLE) or default)


def cache_folder(name: str) -> Path | None:
    """One folder of the cache, or None, with a warning, if it cannot be made."""
    folder = cache_root() / name
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        logger.warning("Nothing can be cached in %s (%s). Set %s.", folder, error.strerror, CACHE_VARIABLE)
        return None
    return folder


def trim_cache(entries: Iterable[Path], most_bytes: int) -> None:
    """Removes the files or folders that were used longest ago, until the others take no more than `most_bytes`."""
    with contextlib.suppress(OSError):  # The cache is read-only, or another process is trimming it.
        usage = {entry: _last_use_and_size(entry) for entry in entries}
        total = 0
        for entry in sorted(usage, key=usage.__getitem__, reverse=True):
            _, size = usage[entry]
            total += size
            if total > most_bytes:
                _remove(entry)


def _remove(entry: Path) -> None:
    if entry.is_dir():
        shutil.rmtree(entry)
    else:
        entry.unlink()


def _last_use_and_size(entry: Path) -> tuple[float, int]:
    files = [path.stat() for path in (entry.iterdir() if entry.is_dir() else [entry])]
    last_use = max((max(file.st_atime, file.st_mtime) for file in files), default=0.0)
    return last_use, sum(file.st_size for file in files)


def cores() -> int:
    """Returns how many CPU cores this process may run on."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
