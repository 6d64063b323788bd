"""`DataSet`: what is known of one data set, and how its splits are fetched and read. catalogue.py lists the sets."""

import dataclasses
import json
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path

from symtime_jax.core.errors import InputError
from symtime_jax.core.examples import Fields, held_out_stories, is_held_out
from symtime_jax.datasets.downloads import DataDir, Download, data_folders, locate
from symtime_jax.datasets.rows import CheckedFile, TextFile
from symtime_jax.io.paths import scratch_folder

TRAIN, VALIDATION, FULL_TRAIN, TEST = "train", "validation", "full_train", "test"
Reader = Callable[[DataDir], Iterable[Fields]]  # Gives one split's rows.


@dataclasses.dataclass(frozen=True)
class FileSplit:
    """A split that is one file, which commands read as it stands. `find` gives that file."""

    find: Callable[[DataDir], TextFile]


@dataclasses.dataclass(frozen=True)
class DataSet:
    """One data set of the registry.

    Wherever a method takes `data_dir`, it is the user's data folder, which by default is $SYMTIME_DATA_DIR.

    Attributes:
        summary: What it is.
        licence: Its licence, as its authors state it.
        credit: Whom to cite.
        source: Where it is from.
        files: What it needs in the data folder.
        readers: For each published split, the function that reads its rows, or its file.
        dev_fraction: If it publishes no dev set, the share of `full_train`'s stories or documents that make one.
    """

    summary: str
    licence: str
    credit: str
    source: str
    files: tuple[Download, ...]
    readers: Mapping[str, Reader | FileSplit]
    dev_fraction: float = 0.0

    @property
    def splits(self) -> tuple[str, ...]:
        """The names of its splits. With a `dev_fraction`, they include a `train` and a `validation` of our making."""
        return (TRAIN, VALIDATION, *self.readers) if self.dev_fraction else tuple(self.readers)

    def is_present(self, data_dir: DataDir = None) -> bool:
        """Whether all of its files are at hand. Their checksums are not compared."""
        return all(locate(file.path, data_dir) for file in self.files)

    def get(self, data_dir: DataDir = None, into: Path | None = None) -> list[Path]:
        """Checks the files that are there, and fetches the others, by default into the first data folder."""
        return [file.get(data_dir, into or data_folders(data_dir)[0]) for file in self.files]

    def rows(self, split: str, data_dir: DataDir = None) -> list[Fields]:
        """Returns the rows of one of its `splits`. Nothing is fetched, so a missing file raises `InputError`."""
        if split not in self.splits:
            raise InputError(f"The split is {split!r}. Use one of: {', '.join(self.splits)}.")
        reader = self.readers.get(split)
        if reader is None:
            return self._part_of_full_train(split, data_dir)
        if isinstance(reader, FileSplit):
            return [row.fields for row, _ in CheckedFile(reader.find(data_dir), dict)]
        return list(reader(data_dir))

    def open(self, split: str, data_dir: DataDir = None) -> TextFile:
        """Returns the split as a file, which lasts as long as the process."""
        reader = self.readers.get(split)
        if isinstance(reader, FileSplit):
            return reader.find(data_dir)
        path = scratch_folder() / f"{split}.jsonl"
        path.write_text("".join(json.dumps(row) + "\n" for row in self.rows(split, data_dir)), encoding="utf-8")
        return TextFile(path, str(path))

    def _part_of_full_train(self, split: str, data_dir: DataDir) -> list[Fields]:
        """The `train` or `validation` rows. Whole documents are held out, or whole stories where rows name none."""
        rows = self.rows(FULL_TRAIN, data_dir)
        held = held_out_stories({row.get("story", "") for row in rows}, self.dev_fraction)

        def is_dev(row: Fields) -> bool:
            return is_held_out(row["document"], self.dev_fraction) if row["document"] else row["story"] in held

        return [row for row in rows if is_dev(row) == (split == VALIDATION)]
