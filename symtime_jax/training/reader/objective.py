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
    """A source's weight is its share of the windows, and the batch size counts rows, each as wide as a window."""

    def __init__(self, config: TrainConfig, sources: Sequence[OpenSource]) -> None:
        super().__init__(config)
        encoder, devices = DocumentEncoder(self.vocabulary, config.model.window), LocalDevices().count
        require(
            config.batch_size % devices == 0,
            f"batch_size is {config.batch_size}. Use a multiple of the {devices} devices.",
        )

        def as_windows(examples: list[LabelledDocument | Example]) -> list[LabelledWindow]:
            return [window for document in as_documents(examples) for window in labelled_windows(document, encoder)]

        def check(example: LabelledDocument | Example) -> None:
            for document in as_documents([example]):
                next(encoder.windows([], [event.phrase for event in document.events if event.phrase]))

        self._mixture = mix(sources, config.seed, check, as_windows)
        self.fingerprint = self._mixture.fingerprint()
        self.estimates = {name for window in chain(*self._mixture.train) for name in window.estimates}

    def batches(self, first_step: int) -> Iterator[Batch]:
        size, width, seed = self._config.batch_size, self._config.model.window, self._config.seed
        # The longest windows are placed first, so the rows are shuffled again.
        groups = (packed(group, width) for group in self._mixture.batches(_WINDOWS_PACKED_TOGETHER, 0.0, seed))
        rows = chain.from_iterable(random.Random(n).sample(group, len(group)) for n, group in enumerate(groups, seed))
        return in_batches(islice(rows, first_step * size, None), size, width)

    def dev_batches(self) -> Iterator[Batch]:
        width = self._config.model.window
        return in_batches(packed(self._mixture.dev, width), self._config.batch_size, width)

    def score(self, stepper: Stepper, params: FlatParams, batches: Sequence[Batch]) -> dict[str, float]:
        """Accuracy is on the pairs. Where dev has none it is always 0, and so the last step is kept."""
        found, loss = self._judged(stepper, params, batches)
        return {"accuracy": 100 * float(np.sum(found > 0)) / max(len(found), 1), "loss": loss}

    def calibration(self, stepper: Stepper, params: FlatParams, batches: Sequence[Batch]) -> Callable[[Path], None]:
        temperature = fit_temperature(self._judged(stepper, params, batches)[0])
        logger.info("The temperature is %.2f.", temperature)
        return functools.partial(store_temperature, temperature=temperature)

    def _judged(self, stepper: Stepper, params: FlatParams, batches: Sequence[Batch]) -> tuple[np.ndarray, float]:
        found: list[Any] = []
        losses: list[float] = []
        for inputs, labels in batches:
            (_, pairs), row_losses = jax.device_get(stepper.evaluate(params, inputs, labels))
            found.extend(margins(pairs, labels))
            losses.extend(row_losses.by_row())
        return np.array(found), float(np.mean(losses))
