"""`symtime.json`, which says what an exported model or a run is."""

import dataclasses
import json
import math
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from symtime_jax.core.errors import ModelError, first_line
from symtime_jax.core.files import write_text
from symtime_jax.core.spec import ModelSpec
from symtime_jax.nn.config import Architecture
from symtime_jax.weights.hub import at_revision

FORMAT_VERSION = 1
MANIFEST, ENCODER_MANIFEST = "symtime.json", "encoder.json"
BEST = "best"  # The checkpoint group that holds the weights chosen on dev.
_LOWEST_TEMPERATURE = 0.01  # Far below this, both probabilities round to 0.


@dataclasses.dataclass(frozen=True)
class Manifest:
    """A model's description.

    Attributes:
        spec: Its base model, prompt and rule.
        architecture: The shape of its T5s.
        estimates: Which of `distance` and `duration` it had labels for. The others are never reported.
        temperature: What the log-odds of before against after are divided by, to calibrate them.
        base_revision: The commit of the base on Hugging Face that an adapter belongs to, where that is known.
    """

    spec: ModelSpec
    architecture: Architecture
    estimates: tuple[str, ...]
    temperature: float = 1.0
    base_revision: str | None = None

    @property
    def base(self) -> str:
        return at_revision(self.spec.base_model, self.base_revision)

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
            spec, architecture = ModelSpec(**fields["spec"]), Architecture(**fields["architecture"])
            return cls(
                spec, architecture, tuple(fields["estimates"]), read_temperature(fields), fields.get("base_revision")
            )
        except (ValueError, KeyError, TypeError) as error:
            raise ModelError(f"{path} is damaged ({first_line(error)}). Restore it from a copy.") from error


def read_temperature(fields: Mapping[str, Any]) -> float:
    """A model that was stored without one is not calibrated."""
    temperature = float(fields.get("temperature", 1.0))
    if not _LOWEST_TEMPERATURE <= temperature < math.inf:
        raise ValueError(f"its temperature is {temperature}")
    return temperature


def check_version(folder: Path, found: int, known: int) -> None:
    if found > known:
        raise ModelError(
            f"{folder} has format version {found}, and this release reads up to {known}. Upgrade symtime-jax."
        )
