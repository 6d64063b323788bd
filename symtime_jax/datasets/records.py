"""A folder of extracted records: the layout and the settings on which its writer and its readers agree."""

import dataclasses
from pathlib import Path

from symtime_jax.core.errors import InputError, check_types, require
from symtime_jax.core.examples import KINDS
from symtime_jax.core.units import BOUNDARIES, UNITS
from symtime_jax.io.files import read_stored

FORMAT_VERSION = 1
STATS = "stats.json"  # Written last: a folder without it is unfinished.


def shard_name(kind: str, number: int) -> str:
    """Returns the file name of one shard of records, such as `order-00003.jsonl`."""
    return f"{kind}-{number:05d}.jsonl"


@dataclasses.dataclass(frozen=True)
class ExtractionSettings:
    """How records are labelled, sampled and stored.

    Attributes:
        unit_boundaries: `calendar`, or `authors` to match Zhou et al.'s files.
        paragraph_stride: One in this many paragraphs is kept for span corruption, or none if 0.
        shard_megabytes: The text behind one shard, which is also a worker's unit of work.
    """

    unit_boundaries: str = "calendar"
    paragraph_stride: int = 10
    shard_megabytes: float = 1.0

    def __post_init__(self) -> None:
        check_types(self)
        require(
            self.unit_boundaries in BOUNDARIES,
            f"The unit boundaries are {self.unit_boundaries!r}. Use one of: {', '.join(BOUNDARIES)}.",
        )
        require(self.paragraph_stride >= 0, f"The paragraph stride is {self.paragraph_stride}. Use 0 or more.")
        require(0 < self.shard_megabytes <= 1000, f"The shard size is {self.shard_megabytes} MB. Use up to 1000.")

    @property
    def shard_characters(self) -> int:
        """`shard_megabytes` as a number of characters, at one byte each."""
        return round(1_000_000 * self.shard_megabytes)


@dataclasses.dataclass(frozen=True)
class _Stats:
    digest: str
    records: dict[str, int]
    units: dict[str, dict[str, int]]
    shards: dict[str, list[str]]


class RecordFolder:
    """A finished extraction, opened for reading.

    Attributes:
        path: The folder, which may be any object with `Path`'s methods, such as a bucket's.
        digest: A checksum of the records.
        counts: The number of records of each kind.
        unit_counts: For distances and for durations, the number of records of each unit, in the order of `UNITS`.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        if not (path / STATS).exists():
            cause = (
                f"{path} has no {STATS}, so it is no finished extraction" if path.exists() else f"There is no {path}"
            )
            raise InputError(f"{cause}. Run `symtime extract INPUT --output {path}`.")
        stats = read_stored(path / STATS, _Stats, FORMAT_VERSION, "Copy or extract it again.", InputError)
        self.digest = stats.digest
        self.counts = {kind: stats.records.get(kind, 0) for kind in KINDS}
        self.unit_counts = {kind: [counts.get(unit, 0) for unit in UNITS] for kind, counts in stats.units.items()}
        self._shards = {kind: [path / name for name in stats.shards.get(kind, ())] for kind in KINDS}

    def shards(self, kind: str) -> list[Path]:
        """Returns the files with one kind of record, or raises `InputError` if there are none or one is missing."""
        if not self._shards[kind]:
            raise InputError(f"{self.path} has no {kind} records. Extract from more text, or set their rate to 0.")
        if missing := [shard for shard in self._shards[kind] if not shard.exists()]:
            raise InputError(f"{missing[0]} is missing, though {STATS} lists it. Copy the whole folder.")
        return self._shards[kind]
