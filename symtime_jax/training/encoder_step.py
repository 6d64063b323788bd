"""The compiled steps of an encoder that learns entailment."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import jax
import numpy as np
import optax

from symtime_jax.data.packing import PackedTexts
from symtime_jax.nn.params import FlatParams, nest
from symtime_jax.training.step import BaseStepper

if TYPE_CHECKING:
    from jaxtyping import Array


class EncoderStepper(BaseStepper[PackedTexts, np.ndarray]):
    """A label is 1 where the hypothesis holds, and 0 elsewhere."""

    def score(self, params: FlatParams, batches: Sequence[tuple[PackedTexts, np.ndarray]]) -> dict[str, float]:
        """The mean loss, and accuracy in percent."""
        scored = [jax.device_get(self.evaluate(params, *batch)) for batch in batches]
        logits, losses = map(np.concatenate, zip(*scored, strict=True))
        is_right = logits.argmax(axis=-1) == np.concatenate([labels for _, labels in batches])
        return {"accuracy": 100 * float(is_right.mean()), "loss": float(losses.mean())}

    def _split_rows(self, inputs: PackedTexts) -> PackedTexts:
        return PackedTexts(*self.devices.split((inputs.tokens, inputs.segments)), inputs.starts)

    def _forward(
        self, params: FlatParams, frozen: FlatParams, inputs: PackedTexts, labels: np.ndarray, key: Array | None = None
    ) -> tuple[Array, Array]:
        rngs = None if key is None else {"dropout": key}
        logits = self._network.apply({"params": nest(frozen | params)}, *inputs, rngs is not None, rngs=rngs)
        assert isinstance(logits, jax.Array)
        return logits, optax.softmax_cross_entropy_with_integer_labels(logits, labels)

    def _objective(self, losses: Array, labels: np.ndarray) -> tuple[Array, dict[str, Array]]:
        return losses.mean(), {}
