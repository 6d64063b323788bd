"""The optimiser that both `symtime train` and t5x use."""

import dataclasses

import jax
import optax

from symtime_jax.core.errors import check_types, require
from symtime_jax.nn.params import is_in_encoder_layer


@dataclasses.dataclass(frozen=True)
class AdamW:
    """AdamW on clipped gradients. The learning rate rises linearly to its peak, and falls linearly to 0 at `steps`.

    Attributes:
        steps: The number of steps in the run.
        learning_rate: The peak learning rate.
        warmup_fraction: The share of `steps` during which the learning rate rises.
        weight_decay: How strongly the trained weights are pulled towards 0. At 0 there is no decay.
        clip_norm: A gradient whose global norm is larger than this is scaled down to it.
        frozen_share: The share of a T5's encoder layers, from the lowest up, that is left unchanged.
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
        """Returns how many layers are frozen in an encoder that has `encoder_layers` of them."""
        return int(self.frozen_share * encoder_layers)

    def schedule(self) -> optax.Schedule:
        """Returns the learning rate as a function of the step, counted from 0."""
        warmup = int(self.warmup_fraction * self.steps)
        rise = optax.linear_schedule(self.learning_rate / (warmup + 1), self.learning_rate, max(warmup, 1))
        fall = optax.linear_schedule(self.learning_rate, 0.0, self.steps - warmup)
        return optax.join_schedules([rise, fall], [warmup])

    def transformation(self) -> optax.GradientTransformation:
        """Returns the optax optimiser, which clips the gradient, applies AdamW and leaves frozen layers unchanged."""
        parts = optax.clip_by_global_norm(self.clip_norm), optax.adamw(self.schedule(), weight_decay=self.weight_decay)
        if not self.frozen_share:
            return optax.chain(*parts)
        # Frozen layers are zeroed first so that they do not count towards the norm, and last so that they do not decay.
        hold = optax.stateless(lambda updates, _: jax.tree.map_with_path(self._without_frozen_layers, updates))
        return optax.chain(hold, *parts, hold)

    def _without_frozen_layers(self, path: jax.tree_util.KeyPath, update: jax.Array) -> jax.Array:
        if not is_in_encoder_layer(jax.tree_util.keystr(path, simple=True, separator="/")):
            return update
        return update.at[: self.frozen_layers(len(update))].set(0)
