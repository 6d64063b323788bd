"""An ONNX graph under construction, whose large constants go straight to a file beside it."""

import functools
import hashlib
import itertools
from collections.abc import Sequence
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import onnx
from onnx import helper, numpy_helper

Value = str | np.ndarray  # The name of a node's output, or a constant.

_OPERATOR_SETS, _IR_VERSION = {"": 21, "com.microsoft": 1}, 10
_PAGE = 1 << 16  # The runtime maps a constant that starts on a page, and reads only what it uses of it.


def onnx_type(dtype: Any) -> int:
    """Returns ONNX's number for a NumPy dtype."""
    return int(helper.np_dtype_to_tensor_dtype(np.dtype(dtype)))


class Graph:
    """Builds an ONNX graph node by node. Large constants are written to the open file `weights` as they are added."""

    def __init__(self, weights: BinaryIO) -> None:
        self._weights, self._names = weights, map("v{}".format, itertools.count())
        self._proto = onnx.GraphProto(name="symtime")
        self._sizes: dict[str, str] = {}
        self._constants: dict[tuple[str, tuple[int, ...], bytes], str] = {}
        self._shape = functools.cache(self._joined_sizes)

    def input(self, name: str, dtype: Any, shape: Sequence[Any]) -> str:
        """Declares an input and returns its name. A size that is not a number is a variable, which `shape` can use."""
        self._proto.input.append(helper.make_tensor_value_info(name, onnx_type(dtype), list(map(_plain, shape))))
        for axis, size in enumerate(map(_plain, shape)):
            if isinstance(size, str) and size not in self._sizes:
                self._sizes[size] = self.add("Shape", name, start=axis, end=axis + 1)
        return name

    def output(self, value: Value, dtype: Any) -> None:
        """Declares a value to be the graph's next output."""
        self._proto.output.append(helper.make_tensor_value_info(self.add("Identity", value), onnx_type(dtype), None))

    def add(self, operator: str, *inputs: Value, **attributes: Any) -> str:
        """Adds a node and returns the name of its output. An operator outside the standard is written `domain.Name`."""
        domain, _, operator = operator.rpartition(".")
        name = next(self._names)
        node = helper.make_node(operator, list(map(self.named, inputs)), [name], domain=domain, **attributes)
        self._proto.node.append(node)
        return name

    def split(self, matrix: Value, count: int) -> list[str]:
        """Cuts a matrix between its columns into so many equal parts, and returns their names."""
        names = [next(self._names) for _ in range(count)]
        self._proto.node.append(helper.make_node("Split", [self.named(matrix)], names, axis=1, num_outputs=count))
        return names

    def named(self, value: Value) -> str:
        """Returns a value's name in the graph, storing it first if it is a constant. Equal constants share a name."""
        if isinstance(value, str):
            return value
        value = np.asarray(value, order="C")
        key = value.dtype.str, value.shape, hashlib.sha256(value.data).digest()
        if key not in self._constants:
            self._constants[key] = self._stored(value)
        return self._constants[key]

    def shape(self, sizes: Sequence[Any]) -> Value:
        """Returns a vector of sizes. Each is a number, or a product of numbers and the inputs' variables."""
        return self._shape(tuple(map(_plain, sizes)))

    def reshape(self, value: Value, sizes: Sequence[Any]) -> Value:
        """Returns the value with these sizes. A constant is reshaped at once, and adds no node."""
        if not isinstance(value, str):
            return np.reshape(value, sizes)
        numbers = [size if isinstance(size, int) else -1 for size in sizes]
        return self.add("Reshape", value, self.shape(numbers if numbers.count(-1) < 2 else sizes))

    def transpose(self, value: Value, order: Sequence[int]) -> Value:
        """Returns the value with its axes in this order. A constant is transposed at once, and adds no node."""
        if not isinstance(value, str):
            return np.transpose(value, order)
        return value if list(order) == sorted(order) else self.add("Transpose", value, perm=list(order))

    def save(self, path: Path) -> None:
        """Writes the graph to `path`, which must be in the same folder as the file of weights."""
        sets = list(itertools.starmap(helper.make_opsetid, _OPERATOR_SETS.items()))
        path.write_bytes(helper.make_model(self._proto, opset_imports=sets, ir_version=_IR_VERSION).SerializeToString())

    def _joined_sizes(self, sizes: tuple[int | str, ...]) -> Value:
        if all(isinstance(size, int) for size in sizes):
            return np.array(sizes, np.int64)
        return self.add("Concat", *(self._product(str(size).split("*")) for size in sizes), axis=0)

    def _product(self, factors: list[str]) -> Value:
        values = (self._sizes.get(factor) or np.array([int(factor)], np.int64) for factor in factors)
        return functools.reduce(functools.partial(self.add, "Mul"), values)

    def _stored(self, value: np.ndarray) -> str:
        """Stores a constant, in the graph if it is small and else in the weights' file, and returns its name."""
        name = next(self._names)
        if value.nbytes < _PAGE:
            self._proto.initializer.append(numpy_helper.from_array(value, name))
            return name
        tensor = self._proto.initializer.add(name=name, data_type=onnx_type(value.dtype), dims=value.shape)
        offset = self._weights.seek(-self._weights.tell() % _PAGE, 1)
        length = self._weights.write(value.data)
        tensor.data_location = onnx.TensorProto.EXTERNAL
        for key, entry in {"location": Path(self._weights.name).name, "offset": offset, "length": length}.items():
            tensor.external_data.add(key=key, value=str(entry))
        return name


def _plain(size: Any) -> int | str:
    return size if isinstance(size, int) else str(size)
