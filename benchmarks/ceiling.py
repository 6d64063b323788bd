"""The dense products that a text needs, and how fast this machine can do such products."""

import tempfile
import timeit
from pathlib import Path

import numpy as np
import onnxruntime

from symtime_jax.int8.graph import Graph
from symtime_jax.int8.programs import on_every_core
from symtime_jax.io.files import cores
from symtime_jax.nn.config import Architecture

_ROWS, _PRODUCTS_A_CORE, _TRIES = 1024, 8, 5


def operations(architecture: Architecture, tokens: int, decoder_tokens: int = 0) -> int:
    """Two for each weight and position. Attention's own products do not count."""
    attention = 4 * architecture.width * architecture.heads * architecture.head_width
    mlp = (2 if architecture.activation == "relu" else 3) * architecture.width * architecture.mlp_width
    encoder = architecture.encoder_layers * (attention + mlp) * tokens
    return 2 * (encoder + architecture.decoder_layers * (2 * attention + mlp) * decoder_tokens)


def int8_operations_a_second(architecture: Architecture) -> float:
    """The best of several tries, with a large product on every core and nothing around it."""
    random = np.random.default_rng(0)
    inputs = random.integers(256, size=(_ROWS, architecture.width), dtype=np.uint8)
    matrix = random.integers(-63, 64, (architecture.width, architecture.mlp_width), np.int8)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    with tempfile.TemporaryDirectory() as folder:
        with Path(folder, "weights").open("wb") as weights:
            graph = Graph(weights)
            graph.output(graph.add("MatMulInteger", graph.input("x", np.uint8, inputs.shape), matrix), np.int32)
        graph.save(Path(folder, "graph"))
        session = onnxruntime.InferenceSession(Path(folder, "graph"), options, ["CPUExecutionProvider"])
    count = _PRODUCTS_A_CORE * cores()

    def multiply() -> None:
        list(on_every_core(lambda _: session.run(None, {"x": inputs})[0].shape, range(count)))

    return 2 * _ROWS * matrix.size * count / min(timeit.repeat(multiply, number=1, repeat=_TRIES))


def xla_operations_a_second(dtype: str) -> float:
    """The same for one of JAX's devices, with products of this type."""
    import jax

    size = 1024 if jax.default_backend() == "cpu" else 8192
    matrix = jax.random.normal(jax.random.key(0), (size, size), dtype)
    multiply = jax.jit(lambda x: jax.numpy.matmul(x, x.T + 1, precision="highest"))
    seconds = timeit.repeat(lambda: multiply(matrix).block_until_ready(), number=4, repeat=_TRIES)
    return 4 * 2 * size**3 / min(seconds)
