"""Dense ReLU networks in ONNX, as PyTorch and Keras export them."""

from __future__ import annotations

from math import prod
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from xdsl.loaders.models.extras import optional
from xdsl.loaders.models.saved import (
    Dense,
    Layers,
    SavedModel,
    require,
    scored,
    unsupported,
    within_limit,
)
from xdsl.loaders.models.steps import Column, Derived, Scale

Array = NDArray[np.float64]

_DENSE = (
    "xpl takes one chain of dense layers with ReLU, scaling and batch normalization; "
    "import a model of another kind from its own library's file"
)
_ARITHMETIC = {1: "float32", 11: "float64"}  # by ONNX's element type
_HEADS = ("Sigmoid", "Softmax", "LogSoftmax")
_RESHAPES = ("Flatten", "Reshape", "Squeeze")


class Operation(NamedTuple):
    """A node on the way from the input to the output."""

    kind: str
    operands: list[Array | None]  # the constants, with None for the data and for what is absent
    attributes: dict[str, Any]


def read_onnx(path: Path) -> SavedModel:
    onnx = optional("onnx", "onnx")
    try:
        graph = onnx.load(path, format="protobuf").graph
    except Exception as error:  # protobuf and onnx have exceptions of their own
        raise ValueError(error) from error
    stored = {tensor.name for tensor in graph.initializer}
    inputs = [value for value in graph.input if value.name not in stored]
    require(inputs and graph.output, "it has no graph")
    if len(inputs) > 1 or len(graph.output) > 1:
        raise unsupported("an ONNX graph with several inputs or outputs", _DENSE)
    tensor = inputs[0].type.tensor_type
    sizes = [dimension.dim_value for dimension in tensor.shape.dim]
    shape = tuple(sizes[1:] or sizes)
    if tensor.elem_type not in _ARITHMETIC or min(shape, default=0) < 1:
        raise unsupported("this ONNX input", "export float32 rows of a fixed shape")
    count = within_limit(prod(shape), "inputs")
    with np.errstate(all="ignore"):  # what overflows is refused with the other bad weights
        network = _Network(shape, _ARITHMETIC[tensor.elem_type])
        for operation in _Graph(onnx, graph, inputs[0].name).chain():
            network.apply(operation)
        body = network.finish()
    if network.head == "Sigmoid" and body.outputs > 1:
        raise unsupported("a Sigmoid on several outputs", "export one output, or end in a Softmax")
    require(body.outputs > 1 or network.head in (None, "Sigmoid"), "a Softmax has one class")
    classes = tuple(range(max(body.outputs, 2))) if network.head or body.outputs > 1 else ()
    return SavedModel(count, None, *scored(body, classes)._replace(arithmetic=network.arithmetic))


class _Graph:
    def __init__(self, onnx: Any, graph: Any, source: str) -> None:
        self._onnx, self._source, self._sink = onnx, source, graph.output[0].name
        self._tensors = {tensor.name: tensor for tensor in graph.initializer}
        self._makers = {node.output[0]: node for node in graph.node}
        self._varying = {source}
        for node in graph.node:  # they are in topological order
            if node.op_type != "Shape" and self._varying.intersection(node.input):
                self._varying.update(node.output)

    def chain(self) -> list[Operation]:
        operations: list[Operation] = []
        name = self._sink
        while name != self._source:
            require(len(operations) < len(self._makers), "the graph has a cycle")
            node = self._makers[name]
            data = [operand for operand in node.input if operand in self._varying]
            if len(data) != 1 or node.domain not in ("", "ai.onnx"):
                raise unsupported(f"the ONNX operator {node.op_type}, as it is used here,", _DENSE)
            name = data[0]
            # A reshape's target may be computed. The next layer's width shows whether it is flat.
            given = [] if node.op_type in _RESHAPES else node.input
            operands = [None if each in (name, "") else self._constant(each) for each in given]
            operations.append(Operation(node.op_type, operands, self._attributes(node)))
        return operations[::-1]

    def _attributes(self, node: Any) -> dict[str, Any]:
        return {each.name: self._onnx.helper.get_attribute_value(each) for each in node.attribute}

    def _constant(self, name: str) -> Array:
        if name in self._tensors:
            return self._array(self._tensors[name])
        node = self._makers[name]
        attributes = self._attributes(node)
        match node.op_type:
            case "Constant" if "value" in attributes:
                return self._array(attributes["value"])
            case "Constant" if keys := attributes.keys() & {"value_float", "value_floats"}:
                return np.array(attributes[keys.pop()], dtype=np.float64)
            case "Identity":
                return self._constant(node.input[0])
            case "Transpose":
                return self._constant(node.input[0]).transpose(attributes.get("perm"))
        raise unsupported(
            f"the ONNX operator {node.op_type} on weights", "export with constant folding"
        )

    def _array(self, tensor: Any) -> Array:
        return np.asarray(self._onnx.numpy_helper.to_array(tensor), dtype=np.float64)


class _Network:
    """Folds each run of linear operations into one layer."""

    def __init__(self, shape: tuple[int, ...], arithmetic: str) -> None:
        self.arithmetic = arithmetic
        self.head: str | None = None
        self._shape = shape  # of one row
        self._columns: tuple[Column, ...] = tuple(range(prod(shape)))
        self._layers: list[Dense] = []
        self._start()

    def _start(self) -> None:
        self._weights: Array = np.ones(prod(self._shape))  # a vector stands for a diagonal
        self._biases: Array = np.zeros(prod(self._shape))

    def apply(self, operation: Operation) -> None:
        kind, operands, attributes = operation
        flat = len(self._shape) == 1
        match kind, operands:
            case "Identity", _:
                pass
            case "Dropout", _ if not any(np.any(training) for training in operands[2:]):
                pass
            case "Cast", _ if attributes["to"] in _ARITHMETIC:
                self.arithmetic = min(self.arithmetic, _ARITHMETIC[attributes["to"]])
            case _ if kind in _RESHAPES:
                self._shape = (prod(self._shape),)
            case _ if self.head:
                raise unsupported(f"the ONNX operator {kind} after {self.head}", _DENSE)
            case _ if kind == "Sigmoid" or (
                kind in _HEADS and attributes.get("axis", 1) in (1, -1)
            ):
                self.head = kind
            case "Relu", _:
                self._close()
            case "MatMul", [None, np.ndarray() as weights] if flat:
                self._multiply(weights)
            case "Gemm", [None, np.ndarray() as weights, *bias] if not attributes.get("transA"):
                weights = weights.T if attributes.get("transB") else weights
                self._multiply(attributes.get("alpha", 1.0) * weights)
                if bias and bias[0] is not None:
                    self._scale(1.0, attributes.get("beta", 1.0) * bias[0])
            case "Add", [None, np.ndarray() as term] | [np.ndarray() as term, None]:
                self._scale(1.0, term)
            case "Sub", [None, np.ndarray() as term]:
                self._scale(1.0, -term)
            case "Sub", [np.ndarray() as term, None]:
                self._scale(-1.0, term)
            case "Mul", [None, np.ndarray() as factor] | [np.ndarray() as factor, None]:
                self._scale(factor, 0.0)
            case "Div", [None, np.ndarray() as divisor]:
                self._scale(1 / divisor, 0.0)
            case "BatchNormalization", _ if flat and not attributes.get("training_mode"):
                gain, offset, mean, variance = np.array(operands[1:], dtype=np.float64)
                factor = gain / np.sqrt(variance + attributes.get("epsilon", 1e-5))
                self._scale(factor, offset - mean * factor)
            case _:
                raise unsupported(f"the ONNX operator {kind}, as it is used here,", _DENSE)

    def _scale(self, factor: Array | float, term: Array | float) -> None:
        factors, terms = (np.broadcast_to(x, (1, *self._shape)).ravel() for x in (factor, term))
        self._weights, self._biases = self._weights * factors, self._biases * factors + terms

    def _multiply(self, matrix: Array) -> None:
        require(matrix.ndim == 2 and matrix.shape[:1] == self._shape, "a layer has the wrong shape")
        within_limit(len(self._weights) * matrix.shape[1], "weights")
        diagonal = self._weights.ndim == 1
        if diagonal and not self._layers and (self._weights > 0).all():
            # As columns, scaled inputs keep the size that bounds their rounding error.
            pairs = zip(self._weights.tolist(), self._biases.tolist(), strict=True)
            scales = [Scale(multiply=factor, add=term) for factor, term in pairs]
            self._columns = tuple(
                at if scale == Scale() else Derived(at, scale) for at, scale in enumerate(scales)
            )
            self._start()
        self._weights = self._weights[:, None] * matrix if diagonal else self._weights @ matrix
        self._biases, self._shape = self._biases @ matrix, matrix.shape[1:]

    def _close(self) -> None:
        if self._weights.ndim == 1:
            within_limit(len(self._weights) ** 2, "weights")
            self._weights = np.diag(self._weights)
        self._layers.append(Dense(self._weights.tolist(), self._biases.tolist()))
        self._start()

    def finish(self) -> Layers:
        self._close()
        return Layers(self._columns, tuple(self._layers))
