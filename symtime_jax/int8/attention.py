"""Attention over one long text, in float32, laid out so that its scores stay in the CPU's cache."""

import numpy as np

from symtime_jax.int8.graph import Graph, Value


def attention_by_head(
    graph: Graph, query: Value, key: Value, value: Value, bias: Value, heads: int, width: int, bias_heads: int
) -> Value:
    """Adds attention to the graph one head at a time, and returns its result with a row for each token.

    The scores of all heads together take tens of megabytes for a long window, and would cross the memory bus several
    times. One head's are a plain matrix, whose product can also start from the bias, which saves a pass.

    Args:
        graph: The graph to add to.
        query, key, value: Each is [1, length, heads, width].
        bias: It is [1, bias_heads, length, length].
        heads: The number of heads.
        width: The width of one head.
        bias_heads: It is `heads`, or 1 if they all have one bias.
    """
    queries, keys, values = (
        graph.split(graph.reshape(each, [-1, heads * width]), heads) for each in (query, key, value)
    )
    results = []
    for head, (its_query, its_key, its_value) in enumerate(zip(queries, keys, values, strict=True)):
        index = np.array(head % bias_heads, np.int64)
        its_bias = graph.add("Squeeze", graph.add("Gather", bias, index, axis=1), np.array([0], np.int64))
        scores = graph.add("Gemm", its_query, its_key, its_bias, transB=1)
        results.append(graph.add("MatMul", graph.add("Softmax", scores), its_value))
    return graph.add("Concat", *results, axis=1)
