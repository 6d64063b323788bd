"""Dense products in whole numbers: eight bits for each token's input, and seven for each row of weights."""

import math

import numpy as np
import scipy.linalg

from symtime_jax.int8.graph import Graph, Value

# Without VNNI a CPU adds two products in 16 bits, which eight-bit weights would overflow. So all CPUs get seven.
_LARGEST_WEIGHT, _LARGEST_INPUT = 63, 127
_INPUT_ZERO = np.array(128, np.uint8)  # The instructions take unsigned inputs.
_BLOCK = 32
_TINY = np.finfo(np.float32).tiny  # The smallest step, so that a row of zeros is not divided by zero.


def products(graph: Graph, x: Value, matrices: np.ndarray) -> list[Value]:
    """Adds the eight-bit product x Mᵀ to the graph for each matrix M, and returns the results.

    Values are rounded to whole multiples of a *step*, which the largest value in their row determines. A few of T5's
    channels are far larger than the rest, which would then all round to zero. So blocks of channels are first rotated,
    in `x` and in the weights. That spreads the large values out and leaves the product as it was.
    """
    width = matrices.shape[-1]
    block = math.gcd(width, _BLOCK)
    rotation = (scipy.linalg.hadamard(block) / math.sqrt(block)).astype(np.float32)
    x = graph.reshape(graph.add("MatMul", graph.reshape(x, [-1, block]), rotation), [-1, width])
    inputs, input_steps = _rounded_inputs(graph, x)
    rotated = (np.reshape(matrix.reshape(-1, block) @ rotation, matrix.shape) for matrix in matrices)
    return [
        graph.add("com.microsoft.MatMulIntegerToFloat", inputs, weights.T, input_steps, steps, _INPUT_ZERO)
        for weights, steps in map(_rounded_weights, rotated)
    ]


def _rounded_inputs(graph: Graph, x: Value) -> tuple[Value, Value]:
    """Returns `x` in eight bits, and each token's step. No step is shared, so the batch affects no answer."""
    largest = graph.add("ReduceMax", graph.add("Abs", x), np.array([1], np.int64), keepdims=0)
    steps = graph.add("Max", graph.add("Div", largest, np.array(_LARGEST_INPUT, np.float32)), np.array(_TINY))
    zeros = graph.add("Expand", _INPUT_ZERO, graph.add("Shape", steps))
    return graph.add("QuantizeLinear", x, steps, zeros, axis=0), graph.reshape(steps, [-1, 1])


def _rounded_weights(matrix: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Returns the matrix in seven bits, and each row's step."""
    steps = np.maximum(np.abs(matrix).max(axis=1) / _LARGEST_WEIGHT, _TINY)
    with np.errstate(invalid="ignore"):  # A NaN stays in its step, and shows in the scores.
        return np.rint(matrix / steps[:, None]).astype(np.int8), steps
