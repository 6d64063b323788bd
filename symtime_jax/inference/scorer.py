"""The one interface to a model: a story and pairs of its events go in, and their distributions come out.

Below it are the runners, each of which exists in JAX and for ONNX Runtime.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, Protocol

import numpy as np

from symtime_jax.core.errors import ModelError
from symtime_jax.core.examples import Event
from symtime_jax.core.hypotheses import Comparison, Distributions, Probabilities
from symtime_jax.core.spec import ModelSpec
from symtime_jax.nn.config import T5Config
from symtime_jax.nn.values import AnswerLogits, WordPairs, Words
from symtime_jax.tokens.packing import Encoded


class Scorer(Protocol):
    """What `SymTime` needs of a model. Its callers know nothing of prompts, logits or rules.

    Attributes:
        spec: The model's base, prompt, rule and window.
        computed: How many texts the network has read so far.
    """

    spec: ModelSpec
    computed: int

    def score(self, stories: Mapping[str, Sequence[Comparison]]) -> dict[str, list[Distributions]]:
        """Returns the distributions of each story's pairs, in order. Several stories come at once, to fill a batch."""

    def durations(self, events: Sequence[Event]) -> list[Sequence[float]]:
        """Returns, for each event, the probability that it lasts each unit."""

    def forget(self) -> None:
        """Drops whatever is remembered."""


class QuestionRunner(Protocol):
    """Anything that puts tokenised questions to one T5: `T5Runner`, or its counterpart in eight bits."""

    config: T5Config

    def answer(self, questions: Sequence[Encoded]) -> AnswerLogits:
        """Returns a row of logits for each answer of each question. For a duration, only `unit` has a meaning."""


class WindowRunner(Protocol):
    """Anything that runs the read-once model over windows: `EncoderRunner`, or its counterpart in eight bits."""

    config: T5Config

    def words(self, windows: Sequence[Sequence[int]]) -> Iterator[Words]:
        """Yields the outputs for each window of tokens, in order, with a row for each token."""


# Compares the pairs of each of some windows. In the result, the relation is about the end of a pair's first event.
PairRunner = Callable[[Sequence[WordPairs]], list[Probabilities[np.ndarray]]]

# Applies a model's rule to a batch of pairs. It takes the answers to their order, duration and direct questions, and
# whether each is about an end. It returns the fields of `Probabilities`.
RuleRunner = Callable[[AnswerLogits, AnswerLogits, AnswerLogits, np.ndarray], Sequence[Any]]


def check_finite(scores: Iterable[np.ndarray], spec: ModelSpec) -> None:
    """Raises `ModelError` if any score is infinite or NaN, which means that the weights are damaged."""
    if not all(np.isfinite(part).all() for part in scores):
        raise ModelError(f"The model's scores are not numbers. Download {spec.base_model} again, or retrain.")


def softmax(logits: np.ndarray | Sequence[float]) -> np.ndarray:
    """Returns the softmax along the last axis. Importing SciPy's would add a tenth of a second to every start."""
    weights = np.exp(np.subtract(logits, np.max(logits, axis=-1, keepdims=True)))
    return np.asarray(weights / weights.sum(axis=-1, keepdims=True))
