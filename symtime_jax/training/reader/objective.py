"""How `symtime train` trains the read-once model."""

import functools
import logging
from collections.abc import Callable, Iterator, Sequence
from itertools import chain, starmap
from pathlib import Path
from typing import Any

import jax
import numpy as np

from symtime_jax.core.errors import require
from symtime_jax.nn.devices import LocalDevices
from symtime_jax.nn.params import FlatParams
from symtime_jax.tokens.windows import DocumentEncoder
from symtime_jax.training.config import TrainConfig
from symtime_jax.training.frozen_layers import Batch
from symtime_jax.training.mixture import OpenSource
from symtime_jax.training.objective import SymTimeObjective
from symtime_jax.training.reader.batches import as_arrays, in_batches, packed
from symtime_jax.training.reader.data import load_windows, training_rows
from symtime_jax.training.reader.losses import margins
from symtime_jax.training.reader.shapes import batches_with_widths
from symtime_jax.training.steps import Stepper
from symtime_jax.training.temperature import fit_temperature, store_temperature

logger = logging.getLogger(__name__)


class ReaderObjective(SymTimeObjective):
    """Trains the read-once model on windows of labelled documents.

    A source's weight is its share of the windows. The batch size counts rows, each as wide as the model's window.
    """

    def __init__(self, config: TrainConfig, sources: Sequence[OpenSource]) -> None:
        super().__init__(config)
        encoder = DocumentEncoder(self.vocabulary, config.model.window)
        devices = LocalDevices().count
        require(
            config.batch_size % devices == 0,
            f"batch_size is {config.batch_size}. Use a multiple of the {devices} devices.",
        )
        self._mixture = load_windows(sources, encoder, config.seed)
        self.fingerprint = self._mixture.fingerprint()
        self.estimates = {name for window in chain(*self._mixture.train) for name in window.estimates}

    def batches(self, first_step: int) -> Iterator[Batch]:
        """Returns batches of packed windows from `first_step` on. On an accelerator, some may be narrower."""
        size, window = self._config.batch_size, self._config.model.window
        rows_from = functools.partial(training_rows, self._mixture, self._config)
        if jax.default_backend() == "cpu":
            return in_batches(rows_from(first_step), size, window)
        return starmap(as_arrays, batches_with_widths(rows_from, first_step, size, window))

    def dev_batches(self) -> Iterator[Batch]:
        """Returns the dev windows, packed into rows and batched."""
        width = self._config.model.window
        return in_batches(packed(self._mixture.dev, width), self._config.batch_size, width)

    def score(self, stepper: Stepper, params: FlatParams, batches: Sequence[Batch]) -> dict[str, float]:
        """Returns the accuracy on the dev pairs, and the mean loss of a row.

        If dev has no pairs the accuracy is always 0, and so the last step is kept.
        """
        pair_margins, loss = self._margins_and_loss(stepper, params, batches)
        right = float(np.sum(pair_margins > 0))
        return {"accuracy": 100 * right / max(len(pair_margins), 1), "loss": loss}

    def calibration(self, stepper: Stepper, params: FlatParams, batches: Sequence[Batch]) -> Callable[[Path], None]:
        """Fits the temperature to the dev pairs at once, and returns a function that only stores it."""
        pair_margins, _ = self._margins_and_loss(stepper, params, batches)
        temperature = fit_temperature(pair_margins)
        logger.info("The temperature is %.2f.", temperature)
        return functools.partial(store_temperature, temperature=temperature)

    def _margins_and_loss(
        self, stepper: Stepper, params: FlatParams, batches: Sequence[Batch]
    ) -> tuple[np.ndarray, float]:
        """Returns the log-odds of every pair's true answer, and the mean loss of a row."""
        pair_margins: list[Any] = []
        losses: list[float] = []
        for inputs, labels in batches:
            (_, pairs), row_losses = jax.device_get(stepper.evaluate(params, inputs, labels))
            pair_margins.extend(margins(pairs, labels))
            losses.extend(row_losses.by_row())
        return np.array(pair_margins), float(np.mean(losses))
