"""Our optimiser in the form that t5x takes, and what t5x's Adafactor needs to know of our axes."""

from __future__ import annotations

from typing import Any

import jax
import optax
from t5x import adafactor, optimizers

from symtime_jax.core.spec import ModelSpec
from symtime_jax.nn.params import is_trainable
from symtime_jax.training.optimizer import AdamW


def adamw(settings: AdamW, spec: ModelSpec) -> optimizers.OptimizerDef:
    """Returns the optimiser of `symtime train` in t5x's form. Frozen weights have no moments and do not decay."""

    def mask(params: Any) -> Any:
        return jax.tree.map_with_path(
            lambda path, _: is_trainable(jax.tree_util.keystr(path, simple=True, separator="/"), spec), params
        )

    return optimizers.OptaxWrapper(optax.masked(settings.transformation(), mask))


def learning_rate(settings: AdamW) -> optax.Schedule:
    """Returns the learning-rate schedule for t5x's trainer to log. Under AdamW, optax applies the schedule itself."""
    return settings.schedule()


def factor_rules() -> dict[str, adafactor.FactorDim]:
    """Returns t5x's standard factoring rules with one for the adapter's axis, since Adafactor needs every axis."""
    return {**adafactor.standard_logical_factor_rules(), "lora_rank": adafactor.FactorDim.BATCH}
