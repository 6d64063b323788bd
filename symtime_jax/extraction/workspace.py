"""The output folder while it is being made. Work stays in a hidden folder until all of it is done."""

import collections
import dataclasses
import hashlib
import json
import re
import uuid
from collections.abc import Iterable
from typing import IO, Any

from apache_beam.io.filesystem import CompressionTypes
from apache_beam.io.filesystems import FileSystems

from symtime_jax.core.errors import InputError, require
from symtime_jax.core.examples import DISTANCE, DURATION, KINDS
from symtime_jax.core.units import UNITS
from symtime_jax.datasets.records import FORMAT_VERSION, STATS, shard_name
from symtime_jax.extraction.inputs import files_under
from symtime_jax.io.files import writing

SKIPPED = "skipped.txt"
_HIDDEN = ".unfinished"
_FOLDERS = ("drafts", "chunks", "reports", "final", *KINDS)
_PUBLISHED = re.compile(rf"(?:{'|'.join(KINDS)})-\d+\.jsonl|{SKIPPED}")


@dataclasses.dataclass
class Report:
    """What one chunk of text gave. `counts` has flat keys such as `documents` and `distance/hours`."""

    counts: dict[str, int]
    skipped: list[str]
    digest: str


@dataclasses.dataclass(frozen=True)
class Workspace:
    """The files of an extraction into the folder `output`, on any file system that Beam knows.

    Its hidden folder has `chunks` of input, a folder for each kind of record, and `reports` on the finished chunks. In
    each of those, a file is named after its chunk.
    """

    output: str

    def prepare(self) -> None:
        """Clears what a killed run left, apart from the chunks that it finished."""
        names = self._names(self.output)
        is_ours = any(name.startswith(_HIDDEN) for name in names)
        others = [name for name in names if not name.startswith(".") and not (is_ours and _PUBLISHED.fullmatch(name))]
        require(STATS not in others, f"{self.output} holds a finished extraction. Choose a new folder, or remove it.")
        require(not others, f"{self.output} holds other files. Choose a new or an empty folder.")
        self.discard("chunks")
        FileSystems.delete([FileSystems.join(self.output, name) for name in names if _PUBLISHED.fullmatch(name)])
        for folder in map(self._hidden, _FOLDERS):  # A rename makes none.
            if not FileSystems.exists(folder):
                FileSystems.mkdirs(folder)

    def write(self, folder: str, name: str, content: bytes) -> None:
        """Writes a file of the hidden folder, whole or not at all."""
        path = self._hidden(folder, name)
        system = FileSystems.get_filesystem(path)
        # In an object store a file appears whole by itself.
        draft = self._hidden("drafts", uuid.uuid4().hex) if system.has_dirs() else path
        with writing(self.output), system.create(draft, compression_type=CompressionTypes.UNCOMPRESSED) as file:
            file.write(content)
        if draft != path:
            if system.exists(path):  # From a run that was killed. HDFS and Windows rename over nothing.
                system.delete([path])
            system.rename([draft], [path])

    def open(self, folder: str, name: str) -> IO[bytes]:
        """Opens a file that `write` wrote, to read its bytes."""
        return FileSystems.open(self._hidden(folder, name), compression_type=CompressionTypes.UNCOMPRESSED)

    def chunks(self) -> list[str]:
        """Returns the sorted names of the chunks that have been cut so far."""
        return sorted(name for name in self._names(self._hidden("chunks")) if not name.startswith("."))

    def is_done(self, chunk: str) -> bool:
        """Whether a chunk's records have all been written, which its report shows."""
        return FileSystems.exists(self._hidden("reports", chunk))

    def progress(self) -> tuple[int, int]:
        """Returns how many chunks are done, and how many have been cut so far."""
        chunks = self.chunks()
        return len(set(chunks) & set(self._names(self._hidden("reports")))), len(chunks)

    def publish(self, settings: dict[str, Any]) -> tuple[dict[str, Any], list[str]]:
        """Moves the records into place, and writes the stats last. Returns those, and what was skipped."""
        reports = {chunk: self._report(chunk) for chunk in self.chunks()}
        skipped = [line for report in reports.values() for line in report.skipped]
        moves: dict[str, str] = {}
        shards: dict[str, list[str]] = {kind: [] for kind in KINDS}
        for chunk, report in reports.items():
            for kind in filter(report.counts.get, KINDS):
                shards[kind].append(shard_name(kind, len(shards[kind])))
                moves[self._hidden(kind, chunk)] = FileSystems.join(self.output, shards[kind][-1])
        stats = _stats(reports.values(), settings) | {"shards": shards}
        if not stats["documents"]:
            self.discard()
            raise InputError(f"No document could be read. {skipped[0] if skipped else 'The input holds no article.'}")
        if skipped:
            self.write("final", SKIPPED, "".join(f"{line}\n" for line in skipped).encode(errors="replace"))
            moves[self._hidden("final", SKIPPED)] = FileSystems.join(self.output, SKIPPED)
        self.write("final", STATS, (json.dumps(stats, indent=2) + "\n").encode())
        self.discard("reports")  # Their records are about to move, so no later run may count on them.
        FileSystems.rename(list(moves), list(moves.values()))
        FileSystems.rename([self._hidden("final", STATS)], [FileSystems.join(self.output, STATS)])
        self.discard()
        return stats, skipped

    def discard(self, *folder: str) -> None:
        """Deletes the named part of the hidden folder or, with no name, all of it."""
        path = self._hidden(*folder)
        # Object stores have no folders to delete, only the files below one.
        FileSystems.delete([path] if FileSystems.exists(path) else [f"{path}/{name}" for name in self._names(path)])

    def _report(self, chunk: str) -> Report:
        with self.open("reports", chunk) as file:
            return Report(**json.load(file))

    def _hidden(self, *parts: str) -> str:
        return FileSystems.join(self.output, _HIDDEN, *parts)

    @staticmethod
    def _names(folder: str) -> list[str]:
        return [file.path.removeprefix(folder.rstrip("/") + "/") for file in files_under(folder)]


def _stats(reports: Iterable[Report], settings: dict[str, Any]) -> dict[str, Any]:
    counts: collections.Counter[str] = collections.Counter()
    digest = hashlib.sha256()
    for report in reports:
        counts.update(report.counts)
        digest.update(report.digest.encode())
    return {
        "format_version": FORMAT_VERSION,
        "settings": settings,
        **{name: counts[name] for name in ("documents", "characters", "sentences", "parsed_sentences")},
        "skipped": {reason: counts[reason] for reason in ("malformed", "oversized")},
        "records": {kind: counts[kind] for kind in KINDS},
        "units": {kind: {unit: counts[f"{kind}/{unit}"] for unit in UNITS} for kind in (DISTANCE, DURATION)},
        "digest": digest.hexdigest(),
    }
