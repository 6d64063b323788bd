"""Static word vectors in word2vec's text or binary format. Only the wanted words are kept in memory."""

import gzip
import zlib
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import IO

import numpy as np

from symtime_jax.core.errors import InputError, first_line

MAX_DIMENSIONS = 4096
_MAX_WORD_BYTES = 10_000
_MAX_BYTES_A_NUMBER = 32


def read_word_vectors(path: Path, words: Collection[str]) -> dict[str, np.ndarray]:
    """The vectors of those `words` that the file has. A name with `.bin` is binary, and one with `.gz` gzipped."""
    suffixes = [suffix.lower() for suffix in path.suffixes]
    wanted = {word.encode(): word for word in words}
    vectors: dict[str, np.ndarray] = {}
    try:
        with gzip.open(path) if ".gz" in suffixes[-1:] else path.open("rb") as file:
            count, dimensions = _header(file, path)
            is_binary = ".bin" in suffixes[-2:]
            entries = _binary_entries(file, dimensions) if is_binary else _text_entries(file, dimensions)
            found = 0
            for word, numbers in entries:
                found += 1
                if word in wanted and wanted[word] not in vectors:
                    vector = np.frombuffer(numbers, "<f4") if is_binary else np.array(numbers.split(), np.float32)
                    if len(vector) != dimensions or not np.isfinite(vector).all():
                        raise ValueError(f"entry {found:,} is not {dimensions} numbers")
                    vectors[wanted[word]] = vector
            if found != count:
                raise ValueError(f"it has {found:,} entries, and its first line says {count:,}")
    except (OSError, EOFError, zlib.error, ValueError) as error:
        if isinstance(error, InputError):
            raise
        raise InputError(
            f"{path} cannot be read as word vectors: {first_line(error)}. "
            "Give a whole word2vec file, named .bin if it is binary and only then."
        ) from error
    return vectors


def _header(file: IO[bytes] | gzip.GzipFile, path: Path) -> tuple[int, int]:
    fields = file.readline(100).decode("utf-8-sig", errors="replace").split()
    if len(fields) != 2 or not all(map(str.isdecimal, fields)):
        raise InputError(f"{path} does not start as word2vec files do. Add a first line like `50000 300`: words, size.")
    count, dimensions = map(int, fields)
    if not 0 < dimensions <= MAX_DIMENSIONS:
        raise InputError(f"{path} has {dimensions:,} dimensions. Use vectors with 1 to {MAX_DIMENSIONS:,}.")
    return count, dimensions


def _text_entries(file: IO[bytes] | gzip.GzipFile, dimensions: int) -> Iterator[tuple[bytes, bytes]]:
    while line := file.readline(_MAX_WORD_BYTES + dimensions * _MAX_BYTES_A_NUMBER):
        # Counting from the right allows for a word with a space in it, but is only needed for one.
        fields = line.split(maxsplit=1) if line.rstrip().count(b" ") <= dimensions else line.rsplit(maxsplit=dimensions)
        if fields:
            yield fields[0].strip(), b" ".join(fields[1:])


def _binary_entries(file: IO[bytes] | gzip.GzipFile, dimensions: int) -> Iterator[tuple[bytes, bytes]]:
    while True:
        word = b""
        while (byte := file.read(1)) not in (b" ", b"") and len(word) < _MAX_WORD_BYTES:
            word += byte
        if len(numbers := file.read(4 * dimensions)) < 4 * dimensions:
            return
        yield word.lstrip(b"\n"), numbers
