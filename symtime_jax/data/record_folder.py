"""A finished folder of `symtime extract`."""

import json
from pathlib import Path

from symtime_jax.core.errors import InputError, first_line
from symtime_jax.core.records import FORMAT_VERSION, KINDS, STATS
from symtime_jax.core.units import UNITS


class RecordFolder:
    """`path` may be any object with `Path`'s methods, such as a bucket's."""

    def __init__(self, path: Path) -> None:
        self.path = path
        if not (path / STATS).exists():
            cause = (
                f"{path} has no {STATS}, so it is no finished extraction" if path.exists() else f"There is no {path}"
            )
            raise InputError(f"{cause}. Run `symtime extract INPUT --output {path}`.")
        try:
            stats = json.loads((path / STATS).read_text(encoding="utf-8"))
            version = stats["format_version"]
            if version <= FORMAT_VERSION:
                self.digest = str(stats["digest"])
                self.counts = {kind: int(stats["records"][kind]) for kind in KINDS}
                self.unit_counts = {
                    kind: [int(counts[unit]) for unit in UNITS] for kind, counts in stats["units"].items()
                }
                self._shards = {kind: [path / name for name in stats["shards"][kind]] for kind in KINDS}
        except (ValueError, KeyError, TypeError, AttributeError) as error:
            raise InputError(f"{path / STATS} is damaged ({first_line(error)}). Copy or extract it again.") from error
        if version > FORMAT_VERSION:
            raise InputError(
                f"{path} has format version {version}, and this release reads up to {FORMAT_VERSION}. "
                "Upgrade symtime-jax."
            )

    def shards(self, kind: str) -> list[Path]:
        if not self._shards[kind]:
            raise InputError(f"{self.path} has no {kind} records. Extract from more text, or set their rate to 0.")
        if missing := [shard for shard in self._shards[kind] if not shard.exists()]:
            raise InputError(f"{missing[0]} is missing, though {STATS} lists it. Copy the whole folder.")
        return self._shards[kind]
