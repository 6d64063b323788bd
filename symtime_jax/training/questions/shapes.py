"""The shapes of the built-in trainer's batches of questions on an accelerator."""

import functools
from collections.abc import Iterator, Sequence

from symtime_jax.core.examples import Example
from symtime_jax.tokens.packing import round_up
from symtime_jax.tokens.questions import QuestionEncoder
from symtime_jax.training.config import TrainConfig
from symtime_jax.training.mixture import Mixture
from symtime_jax.training.questions.batches import BatchShape, Load
from symtime_jax.training.shapes import even_batches


def example_batches(
    mixture: Mixture[Example], config: TrainConfig, encoder: QuestionEncoder, first_step: int
) -> Iterator[list[Example]]:
    """Yields a run's batches without end, from `first_step` on. On an accelerator they are evened out."""
    batches_from = functools.partial(mixture.batches, config.batch_size, config.swap_rate, config.seed)
    return even_batches(batches_from, first_step, lambda example: Load.of([example], encoder).tokens_by_kind())


def fitting_shape(batches: Sequence[Sequence[Example]], encoder: QuestionEncoder, devices: int) -> BatchShape:
    """Returns a small shape that holds each of these batches, with a multiple of `devices` rows in each block."""
    return BatchShape.fitting([Load.of(batch, encoder) for batch in batches], encoder.prompt, devices)


def spare_shape(usual: BatchShape, encoder: QuestionEncoder, devices: int) -> BatchShape:
    """Returns a roomier shape, for the rare batch that overflows the usual one. It holds the longest of questions."""
    paragraphs = round_up(usual.paragraphs + 1, devices) if usual.paragraphs else 0
    return BatchShape(tuple(block.roomier(encoder.window, devices) for block in usual.blocks), paragraphs)
