"""The choices that change an extraction's output."""

import dataclasses

from symtime_jax.core.errors import require
from symtime_jax.core.settings import check_types
from symtime_jax.core.units import BOUNDARIES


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
        return round(1_000_000 * self.shard_megabytes)
