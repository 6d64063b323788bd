"""`symtime.json`, which says what an exported model or a run is."""

import dataclasses
import json
from pathlib import Path

from symtime_jax.core.errors import ModelError, first_line
from symtime_jax.core.files import write_text
from symtime_jax.core.spec import ModelSpec
from symtime_jax.nn.config import Architecture

FORMAT_VERSION = 1
MANIFEST, ENCODER_MANIFEST = "symtime.json", "encoder.json"
BEST = "best"  # The checkpoint group that holds the weights chosen on dev.


@dataclasses.dataclass(frozen=True)
class Manifest:
    """A model's description.

    Attributes:
        spec: Its base model, prompt and rule.
        architecture: The shape of its T5s.
        estimates: Which of `distance` and `duration` it had labels for. The others are never reported.
    """

    spec: ModelSpec
    architecture: Architecture
    estimates: tuple[str, ...]

    def as_json(self) -> str:
        return json.dumps({"format_version": FORMAT_VERSION, **dataclasses.asdict(self)}, indent=2) + "\n"

    def write(self, folder: Path) -> None:
        write_text(folder / MANIFEST, self.as_json())

    @classmethod
    def read(cls, folder: Path) -> "Manifest":
        path = folder / MANIFEST
        try:
            fields = json.loads(path.read_text(encoding="utf-8"))
            check_version(folder, fields["format_version"], FORMAT_VERSION)
            return cls(ModelSpec(**fields["spec"]), Architecture(**fields["architecture"]), tuple(fields["estimates"]))
        except (ValueError, KeyError, TypeError) as error:
            raise ModelError(f"{path} is damaged ({first_line(error)}). Restore it from a copy.") from error


def check_version(folder: Path, found: int, known: int) -> None:
    if found > known:
        raise ModelError(
            f"{folder} has format version {found}, and this release reads up to {known}. Upgrade symtime-jax."
        )
