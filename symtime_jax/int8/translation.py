"""Translating JAX's trace of a Flax network into an ONNX graph, so that the network is defined only once."""

import math
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import jax
import numpy as np
from jax.extend.core import ClosedJaxpr, Jaxpr, JaxprEqn, Literal

from symtime_jax.int8.attention import attention_by_head
from symtime_jax.int8.graph import Graph, Value, onnx_type
from symtime_jax.int8.products import products
from symtime_jax.nn.params import FlatParams

_ELEMENTWISE = {
    "add": "Add",
    "sub": "Sub",
    "mul": "Mul",
    "div": "Div",
    "min": "Min",
    "max": "Max",
    "neg": "Neg",
    "abs": "Abs",
    "sign": "Sign",
    "exp": "Exp",
    "log": "Log",
    "tanh": "Tanh",
    "stop_gradient": "Identity",
    "eq": "Equal",
    "lt": "Less",
    "le": "LessOrEqual",
    "gt": "Greater",
    "ge": "GreaterOrEqual",
    "and": "And",
}
# Primitives that call another trace, and the parameter that holds it.
_CALLS = {"jit": "jaxpr", "remat2": "jaxpr", "checkpoint": "jaxpr", "custom_jvp_call": "call_jaxpr"}
# The functions of `nn/layers.py` that are translated whole, rather than primitive by primitive.
_WHOLE = {"attend", "exact_gelu", "gelu", "look_up", "rms_norm", "softmax_parts", "times_each"}


def write_graph(
    function: Callable[..., Any],
    params: FlatParams,
    inputs: Mapping[str, str],
    graph_file: Path,
    weights_file: Path,
) -> None:
    """Exports `function(params, *inputs)` to ONNX.

    Args:
        function: What to export.
        params: The parameters, which become the graph's constants.
        inputs: The name and the type of each input, such as `{"tokens": "int32[rows, 2]"}`.
        graph_file: Where to write the graph.
        weights_file: Where to write its large constants, in the same folder.
    """
    scope = jax.export.SymbolicScope()
    types = {}
    for name, written in inputs.items():
        dtype, _, shape = written.removesuffix("]").partition("[")
        types[name] = jax.ShapeDtypeStruct(jax.export.symbolic_shape(shape, scope=scope), np.dtype(dtype))
    traced = jax.make_jaxpr(function)(
        {path: jax.ShapeDtypeStruct(value.shape, np.float32) for path, value in params.items()}, *types.values()
    )
    with weights_file.open("wb") as weights:
        graph = Graph(weights)
        arguments = [
            *jax.tree.leaves(params),
            *(graph.input(name, each.dtype, each.shape) for name, each in types.items()),
        ]
        for output in _Translation(graph).run(traced, arguments):
            graph.output(output, np.float32)
    graph.save(graph_file)


class _Translation:
    """Adds the nodes of a trace to a graph.

    Each primitive that the networks use has a row in one of the tables above, or a method that is named after it.
    The functions in `_WHOLE` have such methods too, because the runtime has kernels of its own for them.
    """

    def __init__(self, graph: Graph) -> None:
        self._graph = graph

    def run(self, traced: ClosedJaxpr | Jaxpr, inputs: Sequence[Any]) -> list[Value]:
        """Translates a trace that is applied to these inputs, and returns its outputs."""
        jaxpr, constants = (traced.jaxpr, traced.consts) if isinstance(traced, ClosedJaxpr) else (traced, [])
        values = dict(zip([*jaxpr.constvars, *jaxpr.invars], [*map(np.asarray, constants), *inputs], strict=True))

        def read(atom: Any) -> Value:
            aval: Any = atom.aval
            return np.asarray(atom.val, aval.dtype) if isinstance(atom, Literal) else values[atom]

        for equation in jaxpr.eqns:
            results = self._equation(equation, list(map(read, equation.invars)))
            values.update(zip(equation.outvars, results if isinstance(results, list) else [results], strict=True))
        return list(map(read, jaxpr.outvars))

    def _equation(self, equation: JaxprEqn, inputs: list[Value]) -> Value | list[Value]:
        name, graph = equation.primitive.name, self._graph
        if name == "jit" and equation.params["name"] in _WHOLE:
            name = equation.params["name"]
        if name in _CALLS:
            return self.run(equation.params[_CALLS[name]], inputs)
        if name in _ELEMENTWISE:
            return graph.add(_ELEMENTWISE[name], *inputs)
        return getattr(self, f"_{name}")(equation, *inputs)

    def _times_each(self, equation: JaxprEqn, x: Value, matrices: np.ndarray) -> list[Value]:
        return [self._reshape(equation, product) for product in products(self._graph, x, matrices)]

    def _attend(self, equation: JaxprEqn, *inputs: Value) -> Value | list[Value]:
        """Translates a program of one row head by head. Batches of short texts are faster with all heads together."""
        rows, _, heads, width = _shape(equation.outvars[0])
        if rows != 1:
            return self.run(equation.params["jaxpr"], inputs)
        query, key, value, bias = inputs
        bias_heads = _shape(equation.invars[3])[1]
        attended = attention_by_head(self._graph, query, key, value, bias, heads, width, bias_heads)
        return self._reshape(equation, attended)

    def _gelu(self, _: JaxprEqn, x: Value) -> Value:
        return self._graph.add("com.microsoft.FastGelu", x)

    def _exact_gelu(self, _: JaxprEqn, x: Value) -> Value:
        return self._graph.add("com.microsoft.Gelu", x)

    def _rms_norm(self, _: JaxprEqn, x: Value, scale: Value, epsilon: np.ndarray) -> Value:
        return self._graph.add("SimplifiedLayerNormalization", x, scale, epsilon=float(epsilon))

    def _softmax_parts(self, _: JaxprEqn, scores: Value) -> list[Value]:
        return [self._graph.add("Softmax", scores), np.array(1, np.float32)]

    def _look_up(self, _: JaxprEqn, table: np.ndarray, buckets: Value) -> Value:
        return self._graph.transpose(self._graph.add("Gather", table, buckets), [2, 0, 1])

    def _scan(self, equation: JaxprEqn, *inputs: Any) -> list[Value]:
        """Unrolls the loop over layers, since the runtime packs each layer's weights ahead of time."""
        state_start, state_end = _place_of_state(equation)
        constants, state, stacks = inputs[:state_start], list(inputs[state_start:state_end]), inputs[state_end:]
        by_layer = []  # What each layer returns beside its state.
        for layer in range(equation.params["length"]):
            layer_params = [stack[layer] for stack in stacks]
            outputs = self.run(equation.params["jaxpr"], [*constants, *state, *layer_params])
            state = outputs[: len(state)]
            by_layer.append(outputs[len(state) :])
        return [*state, *(self._stacked(each, axis=0) for each in zip(*by_layer, strict=True))]

    def _dot_general(self, equation: JaxprEqn, left: Value, right: Value) -> Value:
        graph, (summed, batched) = self._graph, equation.params["dimension_numbers"]
        shapes = [_shape(atom) for atom in equation.invars]

        def as_matrices(side: int, value: Value, is_second_factor: bool) -> Value:
            """Arranges the left (0) or right (1) operand as MatMul takes it: batch axes, then rows and columns."""
            shape = shapes[side]
            free = [axis for axis in range(len(shape)) if axis not in (*summed[side], *batched[side])]
            rows, columns = (summed[side], free) if is_second_factor else (free, summed[side])
            value = graph.transpose(value, [*batched[side], *rows, *columns])
            groups = [*([axis] for axis in batched[side]), rows, columns]
            sizes = [math.prod(shape[axis] for axis in group) for group in groups]
            return value if len(rows) == len(columns) == 1 else graph.reshape(value, sizes)

        if isinstance(left, str):
            product = graph.add("MatMul", as_matrices(0, left, False), as_matrices(1, right, True))
            return self._reshape(equation, product)
        # The runtime adds up in an order that depends on the second factor's width. So the weights go second, and the
        # size of a batch changes no answer.
        transposed = graph.add("MatMul", as_matrices(1, right, False), as_matrices(0, left, True))
        # The axes are put back last, so that the runtime can merge that with a transposition that follows.
        shape = _shape(equation.outvars[0])
        axes, left_start, left_end = range(len(shape)), len(batched[0]), len(shapes[0]) - len(summed[0])
        computed = [*axes[:left_start], *axes[left_end:], *axes[left_start:left_end]]
        unfolded = graph.reshape(transposed, [shape[axis] for axis in computed])
        return graph.transpose(unfolded, [computed.index(axis) for axis in axes])

    def _gather(self, equation: JaxprEqn, table: Any, indices: Value) -> Value:
        """Translates a gather of whole rows, as in `table[indices]`. No other kind is supported."""
        numbers = equation.params["dimension_numbers"]
        assert numbers.start_index_map == numbers.collapsed_slice_dims == (0,)
        rows = self._graph.reshape(indices, _shape(equation.invars[1])[:-1])
        return self._graph.add("Gather", table, rows) if isinstance(rows, str) else np.asarray(table[rows])

    def _reshape(self, equation: JaxprEqn, value: Value) -> Value:
        return self._graph.reshape(value, _shape(equation.outvars[0]))

    def _transpose(self, equation: JaxprEqn, value: Value) -> Value:
        return self._graph.transpose(value, equation.params["permutation"])

    def _broadcast_in_dim(self, equation: JaxprEqn, value: Value) -> Value:
        return self._spread(equation, value, equation.params["broadcast_dimensions"], _shape(equation.invars[0]))

    def _iota(self, equation: JaxprEqn) -> Value:
        axis, dtype = equation.params["dimension"], equation.params["dtype"]
        size = equation.params["shape"][axis]
        count = self._graph.add("Cast", self._graph.reshape(self._graph.shape([size]), []), to=onnx_type(dtype))
        steps = self._graph.add("Range", np.array(0, dtype), count, np.array(1, dtype))
        return self._spread(equation, steps, [axis], [size])

    def _spread(self, equation: JaxprEqn, value: Value, axes: Sequence[int], sizes: Sequence[Any]) -> Value:
        """Broadcasts `value`, of shape `sizes`, to the equation's output, in which its own axes become `axes`."""
        shape, kept = _shape(equation.outvars[0]), dict(zip(axes, sizes, strict=True))
        narrow = tuple(kept.get(axis, 1) for axis in range(len(shape)))
        value = self._graph.reshape(value, narrow)
        return value if narrow == shape else self._graph.add("Expand", value, self._graph.shape(shape))

    def _convert_element_type(self, equation: JaxprEqn, value: Value) -> Value:
        return self._graph.add("Cast", value, to=onnx_type(equation.params["new_dtype"]))

    def _reduce_sum(self, equation: JaxprEqn, value: Value) -> Value:
        return self._graph.add("ReduceSum", value, np.array(equation.params["axes"], np.int64), keepdims=0)

    def _reduce_max(self, equation: JaxprEqn, value: Value) -> Value:
        return self._graph.add("ReduceMax", value, np.array(equation.params["axes"], np.int64), keepdims=0)

    def _cumsum(self, equation: JaxprEqn, value: Value) -> Value:
        return self._graph.add("CumSum", value, np.array(equation.params["axis"], np.int64))

    def _slice(self, equation: JaxprEqn, value: Value) -> Value:
        starts, ends = (np.array(equation.params[name], np.int64) for name in ("start_indices", "limit_indices"))
        return self._graph.add("Slice", value, starts, ends)

    _squeeze = _reshape

    def _concatenate(self, equation: JaxprEqn, *values: Value) -> Value:
        return self._graph.add("Concat", *values, axis=equation.params["dimension"])

    def _stack(self, equation: JaxprEqn, *values: Value) -> Value:
        return self._stacked(values, equation.params["axis"])

    def _unstack(self, equation: JaxprEqn, value: Value) -> list[Value]:
        places = (np.array(place, np.int64) for place in range(len(equation.outvars)))
        return [self._graph.add("Gather", value, place, axis=equation.params["axis"]) for place in places]

    def _stacked(self, values: Sequence[Value], axis: int) -> Value:
        widened = (self._graph.add("Unsqueeze", value, np.array([axis], np.int64)) for value in values)
        return self._graph.add("Concat", *widened, axis=axis)

    def _ne(self, _: JaxprEqn, left: Value, right: Value) -> Value:
        return self._graph.add("Not", self._graph.add("Equal", left, right))

    def _is_finite(self, _: JaxprEqn, value: Value) -> Value:
        return self._graph.add("Less", self._graph.add("Abs", value), np.array(np.inf, np.float32))

    def _log1p(self, _: JaxprEqn, value: Value) -> Value:
        return self._graph.add("Log", self._graph.add("Add", value, np.array(1, np.float32)))

    def _select_n(self, _: JaxprEqn, which: Value, if_not: Value, if_so: Value) -> Value:
        return self._graph.add("Where", which, if_so, if_not)

    def _rsqrt(self, _: JaxprEqn, value: Value) -> Value:
        return self._graph.add("Reciprocal", self._graph.add("Sqrt", value))

    def _square(self, _: JaxprEqn, value: Value) -> Value:
        return self._graph.add("Mul", value, value)

    def _integer_pow(self, equation: JaxprEqn, value: Value) -> Value:
        return self._graph.add("Pow", value, np.array(equation.params["y"], np.float32))


def _place_of_state(scan: JaxprEqn) -> tuple[int, int]:
    """Where the state starts and ends among a scan's inputs. JAX 0.10 and 0.11 record it differently."""
    if "num_consts" in scan.params:
        constants, state = scan.params["num_consts"], scan.params["num_carry"]
    else:
        constants, state, _ = map(len, scan.params["ft_in"].unpack())
    return constants, constants + state


def _shape(atom: Any) -> tuple[Any, ...]:
    return tuple(size if jax.export.is_symbolic_dim(size) else int(size) for size in atom.aval.shape)
