"""The small networks that choose among an answer's options, by features that have names.

`python -m benchmarks.fit_asking` fits them. They must be fitted again whenever a feature changes.
"""

import functools
import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from symtime_jax.nn.values import AnyArray

SCORERS_FILE = Path(__file__).parent / "weights" / "scorers.json"

Features = Mapping[str, float]


class OptionScorer(NamedTuple):
    """A linear model with one hidden layer beside it.

    Attributes:
        names: The features that it knows.
        inputs: [1 + features, 1 + hidden]. The first row has the biases, and the first column is the linear model.
        outputs: [hidden].
    """

    names: Sequence[str]
    inputs: AnyArray
    outputs: AnyArray

    def matrix(self, options: Sequence[Features]) -> np.ndarray:
        """Returns a row of numbers for each option."""
        return np.array([[1, *(option.get(name, 0) for name in self.names)] for option in options], np.float32)

    def scores(self, matrix: AnyArray) -> AnyArray:
        """Returns each row's logit, in NumPy or in JAX according to the arrays that are given."""
        units = matrix @ self.inputs
        return units[..., 0] + units.__array_namespace__().tanh(units[..., 1:]) @ self.outputs

    def probabilities(self, options: Sequence[Features]) -> list[float]:
        """Returns how likely each option is to be the right one."""
        scores = self.scores(self.matrix(options))
        chances = np.exp(scores - scores.max())
        return list(map(float, chances / chances.sum()))


@functools.cache
def shipped_scorers() -> dict[str, OptionScorer]:
    """Returns the scorers for an `event`, a `date`, an `amount` and an `order`."""
    stored = json.loads(SCORERS_FILE.read_text(encoding="utf-8"))
    return {
        kind: OptionScorer(names, np.array(inputs), np.array(outputs))
        for kind, (names, inputs, outputs) in stored.items()
    }


def log_odds(share: float) -> float:
    """Returns a share on a scale from about -1 to 1, on which those near 0 and near 1 stay apart."""
    share = min(share, 1.0)
    return float(np.log((share + 0.005) / (1.005 - share))) / 5
