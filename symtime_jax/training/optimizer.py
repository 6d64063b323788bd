"""The optimiser of both trainers."""

import dataclasses

import jax
import optax

from symtime_jax.core.errors import check_types, require
from symtime_jax.nn.params import is_in_encoder_layer


@dataclasses.dataclass(frozen=True)
class AdamW:
    """AdamW on clipped gradients. Its rate rises linearly from 0, and falls linearly to 0 at `steps`.

    Attributes:
        steps: The length of the run.
        learning_rate: The peak rate.
        warmup_fraction: The share of `steps` spent rising.
        weight_decay: AdamW's decay.
        clip_norm: The limit on the gradient's global norm.
        frozen_share: The share of a T5's encoder layers, from the lowest up, that it leaves as they are.
    """

    steps: int
    learning_rate: float = 5e-4
    warmup_fraction: float = 0.1
    weight_decay: float = 0.0
    clip_norm: float = 1.0
    frozen_share: float = 0.0

    def __post_init__(self) -> None:
        check_types(self)
        for name in ("steps", "learning_rate", "clip_norm"):
            require(getattr(self, name) > 0, f"{name} is {getattr(self, name)}. Use a positive number.")
        require(self.weight_decay >= 0, f"weight_decay is {self.weight_decay}. Use 0 or more.")
        for name in ("warmup_fraction", "frozen_share"):
            require(0 <= getattr(self, name) < 1, f"{name} is {getattr(self, name)}. Use a share from 0 to below 1.")

    def frozen_layers(self, encoder_layers: int) -> int:
        return int(self.frozen_share * encoder_layers)

    def schedule(self) -> optax.Schedule:
        warmup = int(self.warmup_fraction * self.steps)
        rise = optax.linear_schedule(self.learning_rate / (warmup + 1), self.learning_rate, max(warmup, 1))
        fall = optax.linear_schedule(self.learning_rate, 0.0, self.steps - warmup)
        return optax.join_schedules([rise, fall], [warmup])

    def transformation(self) -> optax.GradientTransformation:
        parts = optax.clip_by_global_norm(self.clip_norm), optax.adamw(self.schedule(), weight_decay=self.weight_decay)
        if not self.frozen_share:
            return optax.chain(*parts)
        # Ahead of the norm, which they must not count towards, and again behind the weight decay.
        hold = optax.stateless(lambda updates, _: jax.tree.map_with_path(self._without_frozen_layers, updates))
        return optax.chain(hold, *parts, hold)

    def _without_frozen_layers(self, path: jax.tree_util.KeyPath, update: jax.Array) -> jax.Array:
        if not is_in_encoder_layer(jax.tree_util.keystr(path, simple=True, separator="/")):
            return update
        return update.at[: self.frozen_layers(len(update))].set(0)
