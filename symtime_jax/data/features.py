"""An example as the token features of a seqio task."""

from collections.abc import Mapping
from pathlib import Path

from symtime_jax.core.examples import DurationExample, Example, OrderExample
from symtime_jax.core.spec import ModelSpec
from symtime_jax.data.encoding import QuestionEncoder
from symtime_jax.data.span_corruption import MAX_TARGET_TOKENS


def token_features(spec: ModelSpec) -> tuple[str, ...]:
    """A symbolic rule asks two questions of an end hypothesis, so its duration questions stand apart.

    The blended rule asks a third, about the end itself.
    """
    return (*["direct_inputs"] * spec.is_blended, *["duration_inputs"] * spec.is_symbolic, "inputs", "targets")


class ExampleTokenizer:
    """Fits each feature to its length, or to the model's window where none is given."""

    def __init__(self, spec: ModelSpec, vocabulary: Path, lengths: Mapping[str, int]) -> None:
        self._asked_in = ("inputs", "duration_inputs" if spec.is_symbolic else "inputs", "direct_inputs")
        self._encoders = {
            name: QuestionEncoder(spec, vocabulary, lengths.get(name)) for name in token_features(spec)[:-1]
        }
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
        direct = encoder.direct_question(example.query) if isinstance(example, OrderExample) else None
        questions = zip(self._asked_in, (*encoder.questions_of(example), direct), strict=True)
        encoded = {name: self._encoders[name].encode(question) for name, question in questions if question}
        tokens = {name: list(question.tokens) for name, question in encoded.items()}
        return tokens | {"targets": targets}, any(question.truncated for question in encoded.values())
