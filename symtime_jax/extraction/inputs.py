"""The files that a run reads, on any file system that Beam knows."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from apache_beam.io.filesystems import FileSystems

from symtime_jax.core.errors import InputError


class InputFile(NamedTuple):
    """`name` is the path below the input that led to it, so that records hold no machine's paths."""

    path: str
    name: str
    size: int


def is_remote(path: str) -> bool:
    return "://" in path


def find_files(inputs: Sequence[str]) -> list[InputFile]:
    """The files of each path, folder or pattern, in a fixed order, and each once."""
    files: dict[str, InputFile] = {}
    for pattern in inputs:
        found = sorted(_remote_files(pattern) if is_remote(pattern) else _local_files(pattern))
        if not found:
            raise InputError(f"There is no file at {pattern}. Give a file, a folder with files, or a pattern.")
        files |= {file.path: file for file in found if file.path not in files}
    names: set[str] = set()
    return [file._replace(name=_unused(file.name, names)) for file in files.values()]


def _unused(name: str, names: set[str]) -> str:
    """A file's name may become a document's id, so two files never share one."""
    unique = name if name not in names else f"{len(names)}/{name}"
    names.add(unique)
    return unique


def _remote_files(pattern: str) -> Iterator[InputFile]:
    exact, inside = FileSystems.match([pattern, pattern.rstrip("/") + "/**"])
    folder = pattern.partition("*")[0].rstrip("/").rpartition("/")[0] + "/"
    for match in exact.metadata_list or inside.metadata_list:
        if not match.path.endswith("/") and "/." not in match.path:
            yield InputFile(match.path, match.path.removeprefix(folder), match.size_in_bytes)


def _local_files(pattern: str) -> Iterator[InputFile]:
    path = Path(pattern).expanduser().absolute()
    for root in [path] if path.exists() else Path(path.anchor).glob(str(path.relative_to(path.anchor))):
        for file in root.rglob("*") if root.is_dir() else [root]:
            name = file.relative_to(root) if root.is_dir() else Path(file.name)
            if file.is_file() and (file == path or not any(part.startswith(".") for part in name.parts)):
                yield InputFile(str(file.resolve()), name.as_posix(), file.stat().st_size)
