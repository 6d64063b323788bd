"""Dense products in whole numbers: eight bits for each token's input, and seven for each row of weights."""

import math

import numpy as np
import scipy.linalg

from symtime_jax.int8.graph import Graph, Value

# Without VNNI a CPU adds two products in 16 bits, which eight-bit weights would overflow. So all CPUs get seven.
_LARGEST_WEIGHT, _LARGEST_INPUT = 63, 127
_INPUT_ZERO = np.array(128, np.uint8)  # The instructions take unsigned inputs.
_BLOCK = 32
_TINY = np.finfo(np.float32).tiny  # In the place of the step of a row of zeros.


def products(graph: Graph, x: Value, matrices: np.ndarray) -> list[Value]:
    """x Mᵀ for rows `x` and each matrix M.

    A few of T5's channels are far larger than the rest, and would leave the others no steps. So blocks of channels
    are first rotated, here and in the weights, which spreads those out and leaves the product as it was.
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
    """Each token has a step of its own, so that no answer depends on what else is in the batch."""
    largest = graph.add("ReduceMax", graph.add("Abs", x), np.array([1], np.int64), keepdims=0)
    steps = graph.add("Max", graph.add("Div", largest, np.array(_LARGEST_INPUT, np.float32)), np.array(_TINY))
    zeros = graph.add("Expand", _INPUT_ZERO, graph.add("Shape", steps))
    return graph.add("QuantizeLinear", x, steps, zeros, axis=0), graph.reshape(steps, [-1, 1])


def _rounded_weights(matrix: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    steps = np.maximum(np.abs(matrix).max(axis=1) / _LARGEST_WEIGHT, _TINY)
    with np.errstate(invalid="ignore"):  # A NaN stays in its step, and shows in the scores.
        return np.rint(matrix / steps[:, None]).astype(np.int8), steps
