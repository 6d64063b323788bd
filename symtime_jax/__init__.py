"""Temporal reasoning over stories: does an event start or end before another?"""

from typing import TYPE_CHECKING, Any

from symtime_jax import _moved  # noqa: F401  Importing it keeps the earlier module paths working.
from symtime_jax.core.errors import ConfigError, InputError, ModelError, SymTimeError
from symtime_jax.core.examples import Event
from symtime_jax.core.hypotheses import Hypothesis, Prediction
from symtime_jax.core.units import UNITS
from symtime_jax.timeline.bars import TimelineEvent
from symtime_jax.timeline.result import Timeline

if TYPE_CHECKING:
    from symtime_jax.model.predictor import SymTime
    from symtime_jax.timeline.building import build_timeline

__version__ = "0.2.0"
__all__ = [
    "UNITS",
    "ConfigError",
    "Event",
    "Hypothesis",
    "InputError",
    "ModelError",
    "Prediction",
    "SymTime",
    "SymTimeError",
    "Timeline",
    "TimelineEvent",
    "build_timeline",
]


def __getattr__(name: str) -> Any:
    # JAX takes a second to import, which `--help` and a bad file should not wait for.
    if name == "SymTime":
        from symtime_jax.model.predictor import SymTime

        return SymTime
    if name == "build_timeline":  # It needs the `timeline` extra.
        from symtime_jax.timeline.building import build_timeline

        return build_timeline
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
