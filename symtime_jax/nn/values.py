"""What goes into the networks and comes out of them, and the names of their parts. None of it needs JAX."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from symtime_jax.core.hypotheses import Probabilities
from symtime_jax.core.prompts import PROMPTS
from symtime_jax.core.spec import ModelSpec

if TYPE_CHECKING:
    from jaxtyping import Array, Float

AnyArray = Any  # NumPy on the host, JAX inside a compiled function.

UNLABELLED = -1

ORDER_MODEL, DURATION_MODEL, HEAD = "order_model", "duration_model", "head"


class TokenRows(NamedTuple):
    """Questions as rows of tokens, ready for T5.

    A *slot* is a decoder position, counted across the rows: row × decoder length + column.

    Attributes:
        encoder_tokens: The questions, padded with 0.
        decoder_tokens: The decoder's input for each question.
        encoder_segments: For each token, the number of its question in the row, from 1. None if a row holds one.
        decoder_segments: The same for the decoder's tokens.
        encoder_states: The output of the frozen lower layers, if the network has only the layers above them.
    """

    encoder_tokens: AnyArray
    decoder_tokens: AnyArray
    encoder_segments: AnyArray | None = None
    decoder_segments: AnyArray | None = None
    encoder_states: AnyArray | None = None


class Inputs(NamedTuple):
    """A batch of examples as the network takes it. Each example points at the slots of its answers.

    Attributes:
        order_rows: The questions for the order model.
        duration_rows: The duration questions. If this is None, a shared T5 finds them among `order_rows`.
        order_slot: The slot of each example's distance. Its order is read one slot earlier.
        duration_slot: The slot of each example's duration.
        is_about_end: Whether each example is about its first event's end.
        span_rows: Corrupted paragraphs for the order model to restore, one in each row.
        direct_slot: For the blended rule, the last slot in `order_rows` of each question about the end itself.
        is_turned: In the one-pass form, whether each example's order question names its second event first.
    """

    order_rows: TokenRows
    duration_rows: TokenRows | None
    order_slot: AnyArray
    duration_slot: AnyArray
    is_about_end: AnyArray
    span_rows: TokenRows | None = None
    direct_slot: AnyArray | None = None
    is_turned: AnyArray | None = None


class Lesson(NamedTuple):
    """What a teacher says of each example. A row of zeros teaches nothing.

    Attributes:
        share: The part of the example's loss that is measured against the teacher, and not against its labels.
        order, distance, duration: The teacher's probabilities for the fields of `Evidence`.
    """

    share: AnyArray
    order: AnyArray
    distance: AnyArray
    duration: AnyArray


class Labels(NamedTuple):
    """Each example's relation (0 before, 1 after), distance and duration, or `UNLABELLED`.

    `spans` has the target tokens of each span row, padded with 0. `lesson` is there if the run has a teacher.
    """

    relation: AnyArray
    distance: AnyArray
    duration: AnyArray
    spans: AnyArray | None = None
    lesson: Lesson | None = None


class AnswerLogits(NamedTuple):
    """The logits of the nine answer tokens: two for the order (before, after), and seven for the unit."""

    order: Any
    unit: Any

    @classmethod
    def of(cls, nine: Any) -> AnswerLogits:
        """Splits an array whose last axis has the nine answer tokens."""
        return cls(nine[..., :2], nine[..., 2:])

    @classmethod
    def among(cls, logits: Float[Array, "rows S V"], prompt: str) -> AnswerLogits:
        """Picks the named prompt's answer tokens from the logits of the whole vocabulary, with a row for each slot."""
        answer_ids = PROMPTS[prompt].answer_ids
        return cls.of(logits[..., np.array(answer_ids)].reshape(-1, len(answer_ids)))

    def at(self, last_slots: Any) -> AnswerLogits:
        """Returns the answers of the questions that end at these slots. The order is read one slot before the unit."""
        return AnswerLogits(self.order[last_slots - 1], self.unit[last_slots])


class Words(NamedTuple):
    """What a reader says of each token.

    Attributes:
        status, duration: Their logits.
        vector: The vector by which the token is compared with others.
        state: The encoder's standardised output, which the heads of a chronology read.
    """

    status: AnyArray
    duration: AnyArray
    vector: AnyArray
    state: AnyArray = None


class WordPairs(NamedTuple):
    """Pairs of one window's tokens, whose rows in `words` are `first` and `second`."""

    words: Words
    first: np.ndarray
    second: np.ndarray

    def batches(self, size: int) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Yields `first` and `second` in one or more batches of this size. The last is filled up with surplus pairs."""
        shape = max(1, math.ceil(len(self.first) / size)), size
        return zip(np.resize(self.first, shape), np.resize(self.second, shape), strict=True)


def joined(batches: Iterable[Sequence[np.ndarray]], count: int) -> Probabilities[np.ndarray]:
    """Returns the probabilities of the first `count` pairs, given the fields of `Probabilities` for each batch."""
    return Probabilities(*(np.concatenate(field)[:count] for field in zip(*batches, strict=True)))


def t5_names(spec: ModelSpec) -> tuple[str, ...]:
    """Returns the keys of the parameter tree that hold a T5."""
    return (ORDER_MODEL,) if spec.shared else (ORDER_MODEL, DURATION_MODEL)
