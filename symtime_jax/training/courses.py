"""What the two forms of SymTime do differently in a run: their examples, batches, dev scores and calibration."""

import functools
import logging
import random
from collections.abc import Callable, Iterator, Sequence
from itertools import chain, islice
from pathlib import Path
from typing import Any, Protocol

import jax
import numpy as np

from symtime_jax.core.documents import LabelledDocument, as_documents
from symtime_jax.core.errors import require
from symtime_jax.core.examples import Example
from symtime_jax.model.encoding import QuestionEncoder
from symtime_jax.model.windows import DocumentEncoder
from symtime_jax.nn.config import LocalDevices
from symtime_jax.nn.params import FlatParams
from symtime_jax.training.batches import make_batch
from symtime_jax.training.config import TrainConfig
from symtime_jax.training.frozen_layers import Batch
from symtime_jax.training.mixture import OpenSource, load_mixture, mix
from symtime_jax.training.reading import LabelledWindow, in_batches, labelled_windows, margins, packed
from symtime_jax.training.steps import Stepper, score_dev
from symtime_jax.training.temperature import calibrate_run, fit_temperature, store_temperature

logger = logging.getLogger(__name__)

_WINDOWS_PACKED_TOGETHER = 96
# Each row count is compiled. For an accelerator that takes some twenty seconds, and a few empty rows cost little.
_ACCELERATOR_ROWS = 8


class Course(Protocol):
    """`estimates` are those of `distance` and `duration` that have labels here."""

    fingerprint: str
    estimates: set[str]

    def batches(self, first_step: int) -> Iterator[Batch]: ...

    def dev_batches(self) -> Iterator[Batch]: ...

    def score(self, stepper: Stepper, params: FlatParams, batches: Sequence[Batch]) -> dict[str, float]: ...

    def calibration(self, stepper: Stepper, params: FlatParams, batches: Sequence[Batch]) -> Callable[[Path], None]:
        """What stores the temperature in the run's folder. It is called once the stepper's memory is free."""


def row_multiple() -> int:
    """What a batch of questions has a multiple of."""
    return LocalDevices().count * (1 if jax.default_backend() == "cpu" else _ACCELERATOR_ROWS)


class QuestionCourse:
    def __init__(self, config: TrainConfig, sources: Sequence[OpenSource], vocabulary: Path) -> None:
        encoder = QuestionEncoder(config.model, vocabulary)
        self._config, self._mixture = config, load_mixture(sources, encoder, config.seed)
        self._as_batch = functools.partial(make_batch, encoder=encoder, devices=row_multiple())
        self.fingerprint, self.estimates = self._mixture.fingerprint(), self._mixture.estimates

    def batches(self, first_step: int) -> Iterator[Batch]:
        config = self._config
        return map(self._as_batch, self._mixture.batches(config.batch_size, config.swap_rate, config.seed, first_step))

    def dev_batches(self) -> Iterator[Batch]:
        return map(self._as_batch, self._mixture.dev_batches(self._config.batch_size))

    def score(self, stepper: Stepper, params: FlatParams, batches: Sequence[Batch]) -> dict[str, float]:
        return score_dev(stepper, params, batches)

    def calibration(self, stepper: Stepper, params: FlatParams, batches: Sequence[Batch]) -> Callable[[Path], None]:
        return functools.partial(calibrate_run, dev=self._mixture.dev, dtype=self._config.dtype)


class ReadingCourse:
    """A source's weight is its share of the windows, and the batch size counts rows, each as wide as a window."""

    def __init__(self, config: TrainConfig, sources: Sequence[OpenSource], vocabulary: Path) -> None:
        encoder, devices = DocumentEncoder(vocabulary, config.model.window), LocalDevices().count
        require(
            config.batch_size % devices == 0,
            f"batch_size is {config.batch_size}. Use a multiple of the {devices} devices.",
        )

        def as_windows(examples: list[LabelledDocument | Example]) -> list[LabelledWindow]:
            return [window for document in as_documents(examples) for window in labelled_windows(document, encoder)]

        def check(example: LabelledDocument | Example) -> None:
            for document in as_documents([example]):
                next(encoder.windows([], [event.phrase for event in document.events if event.phrase]))

        self._config, self._mixture = config, mix(sources, config.seed, check, as_windows)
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
