"""A file whose rows are all checked before any work starts, and then streamed."""

import logging
import os
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any, Generic, TypeVar

from symtime_jax.core.errors import InputError
from symtime_jax.core.paths import as_path, is_in_bucket, on_disk
from symtime_jax.data.rows import Row, TextFile, read_rows

logger = logging.getLogger(__name__)

DATA_DIR_VARIABLE = "SYMTIME_DATA_DIR"

T = TypeVar("T")


def find_data(name: str, data_dir: str | Path | None = None) -> TextFile:
    """A relative path is looked for in the current folder, and then in the data folder. A bucket's is downloaded."""
    path = as_path(name)
    folder = None if is_in_bucket(path) else data_dir or os.environ.get(DATA_DIR_VARIABLE)
    if not path.exists() and folder:
        path = as_path(folder) / path.as_posix()
    if not path.exists():
        places = f", here or in {folder}" if folder else ""
        raise InputError(f"There is no file {name}{places}. Check the path, or set --data-dir or {DATA_DIR_VARIABLE}.")
    return TextFile(on_disk(path), str(path))


class CheckedFile(Generic[T]):
    """Raises on the first bad row or, with `skip_invalid`, reports each one and leaves it out."""

    def __init__(self, file: TextFile, parse: Callable[[Mapping[str, Any]], T], skip_invalid: bool = False) -> None:
        self.file = file
        self.skipped_lines: set[int] = set()
        self._parse, self._skip_invalid = parse, skip_invalid
        self._count = 0
        self._is_first_pass = True
        self.check(lambda _: None)
        self._is_first_pass = False

    def check(self, test: Callable[[T], object]) -> None:
        """Puts every row through a further test, which raises `InputError` for a bad one."""
        self._count = 0
        for row in self._remaining_rows():
            if row.doubt and self._is_first_pass:
                logger.warning("%s", self.file.error(row.line, row.doubt))
            try:
                if row.problem:
                    raise InputError(row.problem)
                test(self._parse(row.fields))
                self._count += 1
            except InputError as problem:
                error = self.file.error(row.line, problem)
                if not self._skip_invalid:
                    raise error from None
                logger.warning("Skipped %s", error)
                self.skipped_lines.add(row.line)
        if not self._count:
            raise InputError(f"{self.file.name} has no usable rows. Give it a story and a hypothesis on each row.")

    def __len__(self) -> int:
        return self._count

    def __iter__(self) -> Iterator[tuple[Row, T]]:
        return ((row, self._parse(row.fields)) for row in self._remaining_rows())

    def _remaining_rows(self) -> Iterator[Row]:
        return (row for row in read_rows(self.file) if row.line not in self.skipped_lines)
