"""Paths on this machine or in a bucket, and local copies for the libraries that read only from a disk."""

import functools
import hashlib
import importlib.util
import shutil
import tempfile
from pathlib import Path
from typing import Any, cast

from symtime_jax.core.errors import require

# For each scheme, fsspec's package for it and our extra.
SCHEMES = {"gs": ("gcsfs", "gcs"), "s3": ("s3fs", "s3")}


def is_in_bucket(path: str | Path) -> bool:
    """Whether a path has a scheme, as `gs://bucket/name` does."""
    return "://" in str(path)


def as_path(name: str | Path) -> Path:
    """Returns the path of a local file, with `~` expanded, or of one in a bucket.

    A bucket's path has the methods of `Path`, but is not one: `Path()` would make it local, and `open()` refuses it.
    """
    if not is_in_bucket(name):
        path = Path(name).expanduser()
        require(
            not any(path.parts[:1] == (f"{scheme}:",) for scheme in SCHEMES),
            f"{name} is a bucket's address where a local path is due. Name a place on this machine.",
        )
        return path
    scheme = str(name).partition("://")[0]
    require(scheme in SCHEMES, f"{name} is in no known kind of bucket. Use {' or '.join(f'{s}://' for s in SCHEMES)}.")
    package, extra = SCHEMES[scheme]
    require(
        importlib.util.find_spec(package) is not None,
        f"{scheme}:// needs the `{extra}` extra. In a clone, run `pip install '.[{extra}]'`.",
    )
    from upath import UPath

    return cast(Path, UPath(str(name).rstrip("/"), use_listings_cache=False))  # Other hosts write there too.


def for_tensorflow(name: str | Path) -> Path:
    """Returns a path for t5x or TFDS to open, or raises `ConfigError` if it is in a bucket that they cannot use."""
    require(
        not is_in_bucket(name) or str(name).startswith("gs://"),
        f"t5x and TFDS cannot use {name}, since TensorFlow knows no bucket but gs://. Use that, or a shared disk.",
    )
    return as_path(name)


def absolute(path: Path) -> Path:
    """Makes a local path absolute, as Orbax needs. A bucket's path is absolute already, and is left alone."""
    return path if is_in_bucket(path) else path.resolve()


def is_same_file(one: Path, other: Path) -> bool:
    """Whether two paths lead to one file, by whatever links. Neither need exist yet."""
    if is_in_bucket(one) or is_in_bucket(other):
        return str(one) == str(other)
    return one.samefile(other) if one.exists() and other.exists() else one.resolve() == other.resolve()


def printable_name(name: str) -> str:
    """A file's name with any bytes that are not UTF-8 spelt out, so that it can be shown and saved."""
    return name.encode(errors="surrogateescape").decode(errors="backslashreplace")


def on_disk(path: Path) -> Path:
    """The file or folder itself or, if it is in a bucket, a copy that lasts as long as the process."""
    if not is_in_bucket(path):
        return path
    remote: Any = path
    versions = {name: remote.fs.ukey(name) for name in remote.fs.find(remote.path) if not name.endswith("/")}
    copy = Path(_downloads().name) / hashlib.sha256(repr((str(path), versions)).encode()).hexdigest() / path.name
    if not copy.exists():
        with tempfile.TemporaryDirectory(dir=_downloads().name) as scratch:
            draft = Path(scratch, "draft")
            for name in versions:
                file = draft.joinpath(path.name, name.removeprefix(remote.path).lstrip("/"))
                require(file.resolve().is_relative_to(draft.resolve()), f"{name} leads out of {path}. Remove it.")
                file.parent.mkdir(parents=True, exist_ok=True)
                remote.fs.get_file(name, str(file))
            if not versions:
                raise FileNotFoundError(f"There is no {path}.")
            draft.rename(copy.parent)
    return copy


def upload(source: Path, destination: Path, last: tuple[str, ...] = ()) -> None:
    """Copies a file or a folder to a bucket. Files named in `last` mark it as whole, and follow all the others."""
    files = [file for file in source.rglob("*") if file.is_file()] if source.is_dir() else [source]
    for file in sorted(files, key=lambda file: (file.name in last, -len(file.parts))):
        remote: Any = destination.joinpath(*file.relative_to(source).parts)
        remote.fs.put_file(str(file), remote.path)


def remove_folder(folder: Path) -> None:
    """Removes a folder and everything in it, here or in a bucket."""
    remote: Any = folder
    if is_in_bucket(folder):
        remote.fs.rm(remote.fs.find(remote.path))
    else:
        shutil.rmtree(folder)


def scratch_folder() -> Path:
    """A new folder that lasts as long as the process."""
    return Path(tempfile.mkdtemp(dir=_downloads().name))


@functools.cache
def _downloads() -> tempfile.TemporaryDirectory[str]:
    return tempfile.TemporaryDirectory(prefix="symtime-")
