"""The files that a run reads, on any file system that Beam knows."""

import contextlib
import hashlib
import io
import logging
import time
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import IO, Any, NamedTuple

from apache_beam.io.filesystem import BeamIOError, CompressionTypes, FileMetadata
from apache_beam.io.filesystems import FileSystems

from symtime_jax.core.errors import InputError, ReadError, first_line
from symtime_jax.extraction.corpora import CorpusDocument, Skipped, read_corpus
from symtime_jax.io.paths import is_in_bucket

logger = logging.getLogger(__name__)

_SECONDS_BEFORE_RETRIES = (0.5, 2, 8)


class InputFile(NamedTuple):
    """A file to extract from, with its `size` in bytes.

    `name` is its path below the input that led to it, so that records hold no machine's paths.
    """

    path: str
    name: str
    size: int


class RetryingReader(io.RawIOBase):
    """A file's bytes, all of them or a `ReadError`. After a failure it opens the file again, and goes on from there."""

    def __init__(self, file: InputFile) -> None:
        self._file, self._position = file, 0
        self._stream: IO[bytes] | None = None

    def readable(self) -> bool:
        """Always true, as `io.BufferedReader` requires."""
        return True

    def readinto(self, buffer: Any) -> int:
        """Reads the next bytes into `buffer` and returns their number. Raises `ReadError` if the last retry fails."""
        for pause in (*_SECONDS_BEFORE_RETRIES, None):
            try:
                data = self._read(len(buffer))
                break
            except Exception as error:  # Each file system's client has kinds of its own.
                self._drop_stream()
                failure = f"{self._file.path} cannot be read past byte {self._position:,} ({first_line(error)})."
                if pause is None:
                    raise ReadError(f"{failure} Run the command again to go on.") from error
                logger.warning("%s Trying again.", failure)
                time.sleep(pause)
        buffer[: len(data)] = data
        self._position += len(data)
        return len(data)

    def close(self) -> None:
        """Closes the file, even if its last read failed."""
        self._drop_stream()
        super().close()

    def _read(self, size: int) -> bytes:
        if self._stream is None:
            self._stream = FileSystems.open(self._file.path, compression_type=CompressionTypes.UNCOMPRESSED)
            self._stream.seek(self._position)
        data = self._stream.read(size)
        if not data and self._position < self._file.size:
            raise EOFError(f"it should have {self._file.size:,}")
        return data

    def _drop_stream(self) -> None:
        stream, self._stream = self._stream, None
        if stream:
            with contextlib.suppress(Exception):  # It may be as broken as its last read.
                stream.close()


is_remote = is_in_bucket


def read_file(file: InputFile) -> Iterator[CorpusDocument | Skipped]:
    """Yields a file's documents, and a `Skipped` for each that cannot be used. A failed read is tried again."""
    with io.BufferedReader(RetryingReader(file)) as stream:
        yield from read_corpus(stream, file.name)


def files_under(folder: str) -> list[FileMetadata]:
    """The files at any depth. A folder that is not there has none."""
    system, pattern = FileSystems.get_filesystem(folder), folder.rstrip("/") + "/**"
    if system.scheme() != "hdfs":
        return list(system.match([pattern])[0].metadata_list)
    # Beam lists one level of HDFS, and gives a folder as an empty file.
    entries = system.match([pattern])[0].metadata_list if system.exists(folder) else []
    return [file for entry in entries for file in _itself_or_files_under(entry)]


def _itself_or_files_under(entry: FileMetadata) -> list[FileMetadata]:
    if entry.size_in_bytes or not entry.path.startswith("hdfs://"):
        return [entry]
    try:
        return files_under(entry.path)
    except BeamIOError as error:
        if "is not a directory" not in str(error):
            raise
        return [entry]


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
    matches = FileSystems.match([pattern.rstrip("/")])[0].metadata_list
    files = [file for match in matches for file in _itself_or_files_under(match)] or files_under(pattern)
    folder = pattern.partition("*")[0].rstrip("/").rpartition("/")[0] + "/"
    for file in files:
        name = file.path.removeprefix(folder)
        if not name.endswith("/") and "/." not in f"/{name}":
            yield InputFile(file.path, name, file.size_in_bytes)


def _local_files(pattern: str) -> Iterator[InputFile]:
    """The files of a path or a pattern. A hidden file counts only if the path names that very file."""
    path = Path(pattern).expanduser().absolute()
    matches = [path] if path.exists() else Path(path.anchor).glob(str(path.relative_to(path.anchor)))
    for root in matches:
        is_folder = root.is_dir()
        for file in root.rglob("*") if is_folder else [root]:
            name = file.relative_to(root) if is_folder else Path(file.name)
            is_hidden = any(part.startswith(".") for part in name.parts)
            if file.is_file() and (file == path or not is_hidden):
                yield InputFile(str(file.resolve()), name.as_posix(), file.stat().st_size)


def fingerprint(files: Iterable[InputFile]) -> str:
    """Returns a short digest that changes when any of the files is added, removed or written to. None is read."""
    states = [(file.path, file.size, FileSystems.last_updated(file.path)) for file in files]
    return hashlib.sha256(repr(states).encode()).hexdigest()[:8]
