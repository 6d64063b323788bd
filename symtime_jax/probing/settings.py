"""The choices of one probing study."""

import dataclasses
from collections.abc import Sequence

from symtime_jax.core.errors import require
from symtime_jax.core.settings import check_dtype, check_types
from symtime_jax.core.spec import DEFAULT_ENCODER

EVENTS, EVENTS_AND_SENTENCES = FEATURES = "events", "events_and_sentences"


@dataclasses.dataclass(frozen=True)
class ProbeSettings:
    """What to probe, and how.

    Attributes:
        models: RoBERTa, XLM-R or T5 models by name or folder, runs of `symtime train`, or SymTime models.
        vectors: Files of static word vectors, each a baseline.
        features: Which of `events` and `events_and_sentences` to probe.
        drop_vague: Leave out the pairs labelled VAGUE, in training and in testing.
        folds: The folds of the cross-validation that chooses a layer, or 0 for none.
        control: Also fit each probe to shuffled labels.
        seed: Fixes that shuffle, and the bootstrap.
        dtype: `float32` or `bfloat16`, for the encoders' matrix products.
        jobs: How many SVMs are fitted at once, or None for one a core, up to 8.
        cache: Keep features and predictions on disk.
    """

    models: Sequence[str] = (DEFAULT_ENCODER,)
    vectors: Sequence[str] = ()
    features: Sequence[str] = FEATURES
    drop_vague: bool = False
    folds: int = 3
    control: bool = True
    seed: int = 0
    dtype: str = "float32"
    jobs: int | None = None
    cache: bool = True

    def __post_init__(self) -> None:
        check_types(self)
        check_dtype(self.dtype)
        for name in ("models", "vectors", "features"):
            values = getattr(self, name)
            require(isinstance(values, list | tuple), f"{name} is {values!r}. Give a list.")
            object.__setattr__(self, name, tuple(dict.fromkeys(map(str, values))))
        require(bool(self.models), "There is no model to probe. Name one.")
        require(
            bool(self.features) and set(self.features) <= set(FEATURES),
            f"The features are {', '.join(self.features) or 'none'}. Use {' or '.join(FEATURES)}, or both.",
        )
        require(self.folds == 0 or self.folds > 1, f"folds is {self.folds}. Use 2 or more, or 0 for none.")
        require(self.seed >= 0, f"seed is {self.seed}. Use 0 or more.")
        require(self.jobs is None or self.jobs > 0, f"jobs is {self.jobs}. Use 1 or more.")
