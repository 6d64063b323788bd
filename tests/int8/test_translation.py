import jax
import numpy as np
import onnxruntime
import pytest

from symtime_jax.int8 import translation
from symtime_jax.int8.graph import Graph
from symtime_jax.int8.products import products
from symtime_jax.nn.config import T5Config
from symtime_jax.nn.params import nest
from symtime_jax.nn.t5 import T5
from symtime_jax.weights.pretrained import load_t5
from tests.helpers import tiny_torch_t5


@pytest.mark.parametrize("kind", ["v1.0", "v1.1"])
@pytest.mark.parametrize("declared_rows", ["rows", "1"])  # A program of one row attends head by head.
def test_with_exact_products_one_graph_is_the_flax_t5_at_every_shape(kind, declared_rows, tmp_path, monkeypatch):
    monkeypatch.setattr(translation, "products", lambda graph, x, stack: [graph.add("MatMul", x, m.T) for m in stack])
    tiny_torch_t5(kind, vocabulary_size=2000).save_pretrained(tmp_path)
    architecture, params = load_t5(str(tmp_path))

    def logits(params, tokens, prefixes):
        return T5(T5Config(architecture)).apply({"params": nest(params)}, tokens, prefixes, enable_dropout=False)

    inputs = {"tokens": f"int32[{declared_rows}, length]", "prefixes": f"int32[{declared_rows}, 3]"}
    translation.write_graph(logits, params, inputs, tmp_path / "graph", tmp_path / "weights")
    session, random = onnxruntime.InferenceSession(tmp_path / "graph"), np.random.default_rng(0)
    for rows, length in [(1, 1), (3, 7), (2, 300)] if declared_rows == "rows" else [(1, 1), (1, 300)]:
        tokens, prefixes = (random.integers(1, 2000, (rows, width), np.int32) for width in (length, 3))
        tokens[1:, length // 2 :] = 0
        [found] = session.run(None, {"tokens": tokens, "prefixes": prefixes})
        np.testing.assert_allclose(found, jax.jit(logits)(params, tokens, prefixes), atol=2e-5)


@pytest.mark.parametrize("axis", [0, 2])
def test_an_array_is_taken_apart(axis, tmp_path):
    """JAX 0.11 does that wherever a network iterates over an array."""

    def parts(_, x):
        return jax.numpy.unstack(x, axis=axis)

    translation.write_graph(parts, {}, {"x": "float32[3, rows, 2]"}, tmp_path / "graph", tmp_path / "weights")
    x = np.arange(24, dtype=np.float32).reshape(3, 4, 2)
    np.testing.assert_array_equal(onnxruntime.InferenceSession(tmp_path / "graph").run(None, {"x": x}), parts({}, x))


def multiplied(x, matrix, folder):
    with (folder / "weights").open("wb") as weights:
        graph = Graph(weights)
        graph.output(*products(graph, graph.input("x", np.float32, x.shape), matrix[None]), np.float32)
    graph.save(folder / "graph")
    return onnxruntime.InferenceSession(folder / "graph").run(None, {"x": x})[0]


@pytest.mark.parametrize("width", [7, 24, 768])
def test_a_product_is_within_three_percent_in_every_row_whatever_its_size(width, tmp_path):
    random = np.random.default_rng(width)
    x = random.standard_normal((40, width), np.float32) * np.logspace(-5, 5, 40, dtype=np.float32)[:, None]
    matrix = random.standard_normal((200, width), np.float32)
    error = multiplied(x, matrix, tmp_path) - x @ matrix.T
    assert np.all(error.std(axis=1) < 0.03 * (x @ matrix.T).std(axis=1))


def test_a_large_channel_leaves_the_others_their_steps(tmp_path):
    random = np.random.default_rng(0)
    x, matrix = random.standard_normal((2, 100, 768), np.float32)
    x[:, 5], matrix[:, 5] = 40, 0
    # Unrotated, the inputs' steps of 40 / 127 alone would give an error of 9%.
    assert (multiplied(x, matrix, tmp_path) - x @ matrix.T).std() < 0.05 * (x @ matrix.T).std()


def test_the_largest_numbers_do_not_overflow_and_zeros_stay_zeros(tmp_path):
    x = np.zeros((2, 64), np.float32)
    x[0, ::32] = 1  # Rotated, every channel is the largest.
    np.testing.assert_allclose(multiplied(x, x, tmp_path), [[2, 0], [0, 0]], atol=1e-5)
