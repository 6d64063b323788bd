"""Fitting a model's temperature on dev."""

import logging
from collections.abc import Sequence

import jax
import numpy as np
from scipy import optimize

from symtime_jax.core.batch import UNLABELLED, Inputs, Labels
from symtime_jax.nn.params import FlatParams
from symtime_jax.training.step import Stepper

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


def calibrate(stepper: Stepper, params: FlatParams, dev: Sequence[tuple[Inputs, Labels]]) -> float:
    margins = [np.zeros(0)]
    for inputs, labels in dev:
        if (is_labelled := labels.relation != UNLABELLED).any():
            before, after = jax.device_get(stepper.evaluate(params, inputs, labels)[0].relation).T
            margins.append(np.where(labels.relation, after - before, before - after)[is_labelled])
    temperature = fit_temperature(np.concatenate(margins))
    if temperature != 1:
        logger.info("Calibrated on dev, with a temperature of %.2f.", temperature)
    return temperature
