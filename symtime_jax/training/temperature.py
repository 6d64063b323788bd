"""Calibration: fitting the temperature at which a model's confidence matches how often it is right."""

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
    """Returns the likeliest temperature, given the log-odds (`margins`) that the model gave to each true answer.

    With fewer than `FEWEST_HYPOTHESES` answers it returns 1, which changes nothing. The target is Platt's, just short
    of certainty, so that a small dev set with no mistake cannot make a model sure.
    """
    if len(margins) < FEWEST_HYPOTHESES:
        return 1.0
    target = (len(margins) + 1) / (len(margins) + 2)

    def loss(temperature: float) -> float:
        scaled = margins / temperature
        return float(np.mean(target * np.logaddexp(0, -scaled) + (1 - target) * np.logaddexp(0, scaled)))

    return round(float(optimize.minimize_scalar(loss, bounds=_BOUNDS, method="bounded").x), 3)


def temperature_for(model: SymTime, examples: Sequence[OrderExample]) -> float:
    """Returns the temperature that fits these examples best, whatever temperature the model has now."""
    answers = SymTime(model.scorer).predict_stream((example.query for example in examples), model_only=True)
    before = np.array([log_odds(answer.probability) for answer in answers])
    return fit_temperature(before * [1 if example.before else -1 for example in examples])


def store_temperature(folder: Path, temperature: float) -> None:
    """Writes the temperature into the manifest of the model in `folder`."""
    dataclasses.replace(Manifest.read(folder), temperature=temperature).write(folder)


def calibrate_run(folder: Path, dev: Iterable[Example], dtype: str) -> None:
    """Fits and stores the temperature of the run in `folder`, if `dev` has enough hypotheses.

    It loads the stored model and asks it as a user would, so that the temperature fits the answers that users get.
    """
    examples = [example for example in dev if isinstance(example, OrderExample)]
    if len(examples) >= FEWEST_HYPOTHESES:
        model = SymTime.load(folder, dtype=dtype, shortcuts="none")  # Shortcuts depend on the temperature.
        temperature = temperature_for(model, examples)
        store_temperature(folder, temperature)
        logger.info("Calibrated on dev, with a temperature of %.2f.", temperature)
