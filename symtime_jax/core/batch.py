"""The arrays that pass from batching to the network. Named tuples are JAX pytrees as they stand."""

from collections.abc import Sequence
from typing import Any, NamedTuple

Array = Any  # NumPy on the host, JAX inside a compiled function.

UNLABELLED = -1


class Encoded(NamedTuple):
    """One question's tokens. `truncated` says that its story was shortened."""

    tokens: Sequence[int]
    decoder_prefix: Sequence[int]
    truncated: bool = False


class TokenRows(NamedTuple):
    """Questions as rows of tokens. Segments number a row's questions from 1; without them a row holds one.

    A *slot* is a decoder position, counted across the rows: row × decoder length + column.
    """

    encoder_tokens: Array
    decoder_tokens: Array
    encoder_segments: Array | None = None
    decoder_segments: Array | None = None


class Inputs(NamedTuple):
    """Examples as the network takes them, each pointing at the last slots of its questions.

    Without `duration_rows`, a shared T5 finds its duration questions among `order_rows`.
    `span_rows` hold the batch's corrupted paragraphs, one a row, for the order model.
    `direct_slot` is for the blended rule, and points among `order_rows`.
    """

    order_rows: TokenRows
    duration_rows: TokenRows | None
    order_slot: Array
    duration_slot: Array
    is_about_end: Array
    span_rows: TokenRows | None = None
    direct_slot: Array | None = None


class Labels(NamedTuple):
    """Each example's relation (0 before, 1 after), distance and duration, or `UNLABELLED`.

    `spans` has the target tokens of each span row, padded with 0.
    """

    relation: Array
    distance: Array
    duration: Array
    spans: Array | None = None
