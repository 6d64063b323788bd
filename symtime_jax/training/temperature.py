"""Calibration: the temperature under which a model is as sure of its answers as it is often right."""

import dataclasses
import logging
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
from scipy import optimize

from symtime_jax.core.examples import Example, OrderExample
from symtime_jax.inference.point_order import log_odds
from symtime_jax.inference.predictor import SymTime
from symtime_jax.weights.saved_model import Manifest

logger = logging.getLogger(__name__)

FEWEST_HYPOTHESES = 30
_BOUNDS = (0.25, 25.0)


def fit_temperature(margins: np.ndarray) -> float:
    """The likeliest temperature, given the log-odds that the model gave to each true answer.

    The target is Platt's, just short of certainty, so that a small dev set with no mistake cannot make a model sure.
    """
    if len(margins) < FEWEST_HYPOTHESES:
        return 1.0
    target = (len(margins) + 1) / (len(margins) + 2)

    def loss(temperature: float) -> float:
        scaled = margins / temperature
        return float(np.mean(target * np.logaddexp(0, -scaled) + (1 - target) * np.logaddexp(0, scaled)))

    return round(float(optimize.minimize_scalar(loss, bounds=_BOUNDS, method="bounded").x), 3)


def temperature_for(model: SymTime, examples: Sequence[OrderExample]) -> float:
    """What suits these examples, whatever temperature the model has now."""
    answers = SymTime.of(model.scorer).predict_stream((example.query for example in examples), model_only=True)
    before = np.array([log_odds(answer.probability) for answer in answers])
    return fit_temperature(before * [1 if example.before else -1 for example in examples])


def store_temperature(folder: Path, temperature: float) -> None:
    dataclasses.replace(Manifest.read(folder), temperature=temperature).write(folder)


def calibrate_run(folder: Path, dev: Iterable[Example], dtype: str) -> None:
    """Fits the answers that users will get: those of the stored step, asked as they will ask."""
    examples = [example for example in dev if isinstance(example, OrderExample)]
    if len(examples) >= FEWEST_HYPOTHESES:
        model = SymTime.load(folder, dtype=dtype, shortcuts="none")  # They go by the temperature.
        store_temperature(folder, temperature := temperature_for(model, examples))
        logger.info("Calibrated on dev, with a temperature of %.2f.", temperature)
