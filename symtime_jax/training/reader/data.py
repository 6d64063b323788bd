"""The read-once model's training data under either trainer: its windows, split into training and dev, and its rows."""

import random
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import Any

from symtime_jax.core.examples import Example
from symtime_jax.core.labelled_documents import LabelledDocument, as_documents
from symtime_jax.tokens.windows import DocumentEncoder
from symtime_jax.training.config import TrainConfig
from symtime_jax.training.mixture import Mixture, OpenSource, mix
from symtime_jax.training.reader.batches import LabelledWindow, labelled_windows, packed

_WINDOWS_PACKED_TOGETHER = 96


def windows_of(examples: Iterable[LabelledDocument | Example], encoder: DocumentEncoder) -> list[LabelledWindow]:
    """Returns the labelled windows of documents, or of questions, which are gathered by their stories."""
    return [window for document in as_documents(examples) for window in labelled_windows(document, encoder)]


def load_windows(sources: Sequence[OpenSource], encoder: DocumentEncoder, seed: int) -> Mixture[Any]:
    """Returns the mixture of the opened sources' windows. `seed` chooses the stories that are held out."""

    def check(example: LabelledDocument | Example) -> None:
        for document in as_documents([example]):
            phrases = [event.phrase for event in document.events if event.phrase]
            next(encoder.windows([], phrases))  # This raises `InputError` if a phrase is too long.

    return mix(sources, seed, check, lambda examples: windows_of(examples, encoder))


def training_rows(mixture: Mixture[Any], config: TrainConfig, first_step: int) -> Iterator[list[LabelledWindow]]:
    """Returns the run's endless stream of packed rows, from the first row of `first_step` on."""

    def from_the_start() -> Iterator[list[LabelledWindow]]:
        groups = mixture.batches(_WINDOWS_PACKED_TOGETHER, swap_rate=0.0, seed=config.seed)
        for number, windows in enumerate(groups):
            rows = packed(windows, config.model.window)
            # Packing places the longest windows first, so the rows are shuffled again.
            yield from random.Random(config.seed + number).sample(rows, len(rows))

    return islice(from_the_start(), first_step * config.batch_size, None)
