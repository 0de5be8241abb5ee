"""ONNX graphs in the shapes that PyTorch and Keras export, against onnxruntime."""

import numpy as np
import onnx
import onnxruntime
import pandas as pd
import pytest
from fitted import assert_agrees, features_of, points_of
from onnx import TensorProto, helper, numpy_helper

from xdsl.errors import XplError
from xdsl.ir.forward import estimate
from xdsl.loaders.models.reading import read_model

RANDOM = np.random.default_rng(0)
FRAME = pd.DataFrame(RANDOM.normal(size=(60, 4)), columns=list("abcd"))


def weights(*shape):
    return RANDOM.normal(size=shape).astype(np.float32)


def gemm(inputs, units):
    return "Gemm", [None, weights(units, inputs), weights(units)], {"transB": 1}


def dense(inputs, units):
    return ("MatMul", [None, weights(inputs, units)]), ("Add", [None, weights(units)])


def write(path, steps, shape=("rows", 4), **saving):
    """Each step is an operator, its operands with None for the data, and its attributes."""
    nodes, constants, data = [], [], "x"
    for step in steps:
        kind, operands, attributes = (
            (*step, {})[:3] if isinstance(step, tuple) else (step, [None], {})
        )
        names = []
        for operand in operands:
            if isinstance(operand, np.ndarray):
                constants.append(numpy_helper.from_array(operand, f"c{len(constants)}"))
                operand = constants[-1].name
            names.append(operand or data)
        data = f"v{len(nodes)}"
        nodes.append(helper.make_node(kind, names, [data], **attributes))
    source = helper.make_tensor_value_info("x", TensorProto.FLOAT, shape)
    sink = helper.make_tensor_value_info(data, TensorProto.FLOAT, None)
    graph = helper.make_graph(nodes, "g", [source], [sink], constants)
    model = helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 17)])
    onnx.save(model, path, **saving)
    return path


NORMALIZE = ("BatchNormalization", [None, *weights(3, 5), abs(weights(5))], {"epsilon": 0.01})
GRAPHS = {
    "logits": ([gemm(4, 5), "Relu", gemm(5, 6), "Relu", gemm(6, 3)], "scores"),
    "regressor": ([gemm(4, 5), NORMALIZE, "Relu", "Dropout", gemm(5, 1)], "value"),
    "last relu": ([gemm(4, 1), "Relu"], "value"),
    "scaled gemm": (
        [("Gemm", [None, weights(4, 2), weights(2)], {"alpha": 2.0, "beta": 0.5})],
        "scores",
    ),
    "keras": (
        [
            *(("Sub", [None, weights(1, 4)]), ("Div", [None, abs(weights(1, 4))])),
            *(*dense(4, 5), "Relu", ("Mul", [weights(5), None]), *dense(5, 1), "Sigmoid"),
        ],
        "chances",
    ),
    "softmax": (
        [("Sub", [weights(4), None]), *dense(4, 5), "Relu", NORMALIZE, *dense(5, 3), "Softmax"],
        "chances",
    ),
    "image": ([("Mul", [None, weights(2, 1)]), "Flatten", gemm(4, 3), "Identity"], "scores"),
}


@pytest.mark.parametrize("name", GRAPHS)
def test_networks(name, tmp_path):
    steps, gives = GRAPHS[name]
    shape = (2, 2) if name == "image" else (4,)
    path = write(tmp_path / "m.onnx", steps, ("rows", *shape))
    rows = FRAME.to_numpy(np.float32).reshape(-1, *shape)
    (outputs,) = onnxruntime.InferenceSession(path).run(None, {"x": rows})
    saved, features = read_model(path), features_of(FRAME)
    if gives == "chances":
        chances = np.hstack([1 - outputs, outputs]) if outputs.shape[1] == 1 else outputs
        assert_agrees(saved, FRAME, features, chances.argmax(axis=1), chances)
        return
    classes = outputs.argmax(axis=1) if gives == "scores" else None
    model = assert_agrees(saved, FRAME, features, classes, scores=outputs)
    for point, theirs in zip(points_of(FRAME, features), outputs, strict=True):
        ours, errors = estimate(model, point)
        assert (abs(np.array(ours) - theirs) <= errors).all()


def test_weights_in_a_file_beside_the_graph(tmp_path):
    beside = {"save_as_external_data": True, "location": "m.data", "size_threshold": 0}
    step = gemm(4, 3)
    path = write(tmp_path / "m.onnx", [step], **beside)
    assert read_model(path).body.layers[0].weights == step[1][1].T.tolist()
    (tmp_path / "m.data").unlink()
    with pytest.raises(XplError, match=r"m\.data"):
        read_model(path)


@pytest.mark.parametrize(
    ("steps", "message"),
    [
        ([gemm(4, 4), "Tanh", gemm(4, 2)], "operator Tanh"),
        ([gemm(4, 4), "Sigmoid", gemm(4, 2)], "Gemm after Sigmoid"),
        ([gemm(4, 4), "Relu", ("Add", [None, "x"])], "operator Add"),
        ([gemm(4, 3), "Sigmoid"], "several outputs"),
        ([gemm(4, 3), ("Softmax", [None], {"axis": 0})], "operator Softmax"),
        ([("Div", [weights(4), None]), gemm(4, 2)], "operator Div"),
        ([("Cast", [None], {"to": TensorProto.INT64}), gemm(4, 2)], "operator Cast"),
        ([gemm(5, 2)], "wrong shape"),
        ([("MatMul", [None, np.full((4, 2), np.nan, np.float32)])], "NaN"),
    ],
)
def test_refusals(steps, message, tmp_path):
    with pytest.raises(XplError, match=message):
        read_model(write(tmp_path / "m.onnx", steps))
