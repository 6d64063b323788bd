"""Temporal reasoning over stories: does an event start or end before another?"""

import importlib
from typing import TYPE_CHECKING, Any

from symtime_jax.core.errors import ConfigError, InputError, ModelError, SymTimeError
from symtime_jax.core.examples import Event
from symtime_jax.core.hypotheses import Hypothesis, Prediction
from symtime_jax.core.rules import register_rule
from symtime_jax.core.units import UNITS
from symtime_jax.documents.document import Document
from symtime_jax.timeline.events import Citation, Conflict, Reply, TimelineEntry, TimelineEvent
from symtime_jax.timeline.result import Timeline

if TYPE_CHECKING:
    from symtime_jax.documents.dates import find_times
    from symtime_jax.documents.reading import read_document
    from symtime_jax.inference.predictor import SymTime
    from symtime_jax.nn.rules import Evidence, SymTimeHead, paper_rule, probabilistic_rule
    from symtime_jax.timeline.building import build_timeline

__version__ = "0.2.0"
__all__ = [
    "UNITS",
    "Citation",
    "ConfigError",
    "Conflict",
    "Document",
    "Event",
    "Evidence",
    "Hypothesis",
    "InputError",
    "ModelError",
    "Prediction",
    "Reply",
    "SymTime",
    "SymTimeError",
    "SymTimeHead",
    "Timeline",
    "TimelineEntry",
    "TimelineEvent",
    "build_timeline",
    "find_times",
    "paper_rule",
    "probabilistic_rule",
    "read_document",
    "register_rule",
]


# JAX takes a second to import, which `--help` and a bad file should not wait for. Timelines need their extra.
_LATE = {"SymTime": "inference.predictor", "find_times": "documents.dates", "build_timeline": "timeline.building"}
_LATE |= {"read_document": "documents.reading"}
_LATE |= dict.fromkeys(("SymTimeHead", "Evidence", "paper_rule", "probabilistic_rule"), "nn.rules")


def __getattr__(name: str) -> Any:
    if name in _LATE:
        return getattr(importlib.import_module(f"symtime_jax.{_LATE[name]}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
