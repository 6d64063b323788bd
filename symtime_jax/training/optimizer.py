"""The optimiser of both trainers."""

import dataclasses

import optax

from symtime_jax.core.errors import require
from symtime_jax.core.settings import check_types


@dataclasses.dataclass(frozen=True)
class AdamW:
    """AdamW on clipped gradients. Its rate rises linearly from 0, and falls linearly to 0 at `steps`.

    Attributes:
        steps: The length of the run.
        learning_rate: The peak rate.
        warmup_fraction: The share of `steps` spent rising.
        weight_decay: AdamW's decay.
        clip_norm: The limit on the gradient's global norm.
    """

    steps: int
    learning_rate: float = 5e-4
    warmup_fraction: float = 0.1
    weight_decay: float = 0.0
    clip_norm: float = 1.0

    def __post_init__(self) -> None:
        check_types(self)
        for name in ("steps", "learning_rate", "clip_norm"):
            require(getattr(self, name) > 0, f"{name} is {getattr(self, name)}. Use a positive number.")
        require(self.weight_decay >= 0, f"weight_decay is {self.weight_decay}. Use 0 or more.")
        require(
            0 <= self.warmup_fraction < 1, f"warmup_fraction is {self.warmup_fraction}. Use a share from 0 to below 1."
        )

    def schedule(self) -> optax.Schedule:
        warmup = int(self.warmup_fraction * self.steps)
        rise = optax.linear_schedule(self.learning_rate / (warmup + 1), self.learning_rate, max(warmup, 1))
        fall = optax.linear_schedule(self.learning_rate, 0.0, self.steps - warmup)
        return optax.join_schedules([rise, fall], [warmup])

    def transformation(self) -> optax.GradientTransformation:
        return optax.chain(
            optax.clip_by_global_norm(self.clip_norm), optax.adamw(self.schedule(), weight_decay=self.weight_decay)
        )
