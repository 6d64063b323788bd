"""How `symtime train` trains the read-once model."""

import functools
import logging
import random
from collections.abc import Callable, Iterator, Sequence
from itertools import chain, islice
from pathlib import Path
from typing import Any

import jax
import numpy as np

from symtime_jax.core.errors import require
from symtime_jax.core.examples import Example
from symtime_jax.core.labelled_documents import LabelledDocument, as_documents
from symtime_jax.nn.devices import LocalDevices
from symtime_jax.nn.params import FlatParams
from symtime_jax.tokens.windows import DocumentEncoder
from symtime_jax.training.config import TrainConfig
from symtime_jax.training.frozen_layers import Batch
from symtime_jax.training.mixture import OpenSource, mix
from symtime_jax.training.objective import SymTimeObjective
from symtime_jax.training.reader.batches import LabelledWindow, in_batches, labelled_windows, packed
from symtime_jax.training.reader.losses import margins
from symtime_jax.training.steps import Stepper
from symtime_jax.training.temperature import fit_temperature, store_temperature

logger = logging.getLogger(__name__)

_WINDOWS_PACKED_TOGETHER = 96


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

        def as_windows(examples: list[LabelledDocument | Example]) -> list[LabelledWindow]:
            return [window for document in as_documents(examples) for window in labelled_windows(document, encoder)]

        def check(example: LabelledDocument | Example) -> None:
            for document in as_documents([example]):
                phrases = [event.phrase for event in document.events if event.phrase]
                next(encoder.windows([], phrases))  # This raises `InputError` if a phrase is too long.

        self._mixture = mix(sources, config.seed, check, as_windows)
        self.fingerprint = self._mixture.fingerprint()
        self.estimates = {name for window in chain(*self._mixture.train) for name in window.estimates}

    def batches(self, first_step: int) -> Iterator[Batch]:
        """Returns batches of packed windows from `first_step` on."""
        size = self._config.batch_size
        remaining_rows = islice(self._training_rows(), first_step * size, None)
        return in_batches(remaining_rows, size, self._config.model.window)

    def _training_rows(self) -> Iterator[list[LabelledWindow]]:
        seed = self._config.seed
        groups = self._mixture.batches(_WINDOWS_PACKED_TOGETHER, swap_rate=0.0, seed=seed)
        for number, windows in enumerate(groups):
            rows = packed(windows, self._config.model.window)
            # Packing places the longest windows first, so the rows are shuffled again.
            yield from random.Random(seed + number).sample(rows, len(rows))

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
