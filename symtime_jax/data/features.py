"""An example as the token features of a seqio task."""

from collections.abc import Mapping
from pathlib import Path

from symtime_jax.core.errors import require
from symtime_jax.core.examples import DurationExample, Example, OrderExample
from symtime_jax.core.spec import ModelSpec
from symtime_jax.data.encoding import QuestionEncoder
from symtime_jax.data.span_corruption import MAX_TARGET_TOKENS


def token_features(spec: ModelSpec) -> tuple[str, ...]:
    """A symbolic rule asks two questions of an end hypothesis, so its duration questions stand apart."""
    require(
        not spec.is_blended,
        "The seqio tasks have no feature for the blended rule's third question. Use `symtime train`, or another rule.",
    )
    return ("duration_inputs", "inputs", "targets") if spec.is_symbolic else ("inputs", "targets")


class ExampleTokenizer:
    """Fits each feature to its length, or to the model's window where none is given."""

    def __init__(self, spec: ModelSpec, vocabulary: Path, lengths: Mapping[str, int]) -> None:
        self._asked_in = ("inputs", "duration_inputs" if spec.is_symbolic else "inputs")
        self._encoders = {name: QuestionEncoder(spec, vocabulary, lengths.get(name)) for name in set(self._asked_in)}
        self._max_targets = min(lengths.get("targets", MAX_TARGET_TOKENS), MAX_TARGET_TOKENS)

    def __call__(self, example: Example) -> tuple[dict[str, list[int]], bool]:
        """The features that the example has, and whether its story was shortened."""
        encoder = self._encoders["inputs"]
        if isinstance(example, OrderExample):
            targets = encoder.prompt.order_target(example.before, example.distance)
        elif isinstance(example, DurationExample):
            targets = encoder.prompt.duration_target(example.unit)
        else:
            inputs, targets = encoder.corrupt(example, self._max_targets)
            return {"inputs": inputs, "targets": targets}, False
        questions = zip(self._asked_in, encoder.questions_of(example), strict=True)
        encoded = {name: self._encoders[name].encode(question) for name, question in questions if question}
        tokens = {name: list(question.tokens) for name, question in encoded.items()}
        return tokens | {"targets": targets}, any(question.truncated for question in encoded.values())
