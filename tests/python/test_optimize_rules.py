"""Each rule of `optimize`, where it applies and where it must not, judged by ONNX Runtime."""

from collections import Counter

import numpy as np
import onnx
import pytest
from onnx import TensorProto
from onnxruntime.capi.onnxruntime_pybind11_state import Fail

import kerf
from graphs import Graph, assert_agree, oracle
from test_engine import random_network

END = np.iinfo(np.int64).max


def optimized(model, *feeds):
    """The optimized model, once it has proved valid, no larger and equal in its results."""
    result = kerf.optimize(model, inputs=feeds[0])
    assert result.report["verified"]
    proto = result.to_proto()
    onnx.checker.check_model(proto, full_check=True)
    assert len(result.to_bytes()) <= model.ByteSize()
    assert (proto.graph.input, proto.graph.output) == (model.graph.input, model.graph.output)
    for feed in feeds:
        assert_agree(oracle(model).run(None, feed), oracle(proto).run(None, feed))
    return proto


def operators(graph):
    return " ".join(node.op_type for node in graph.node)


def normalize(g, x, channels):
    variance = np.abs(g.floats(channels)) + 0.1
    return g.BatchNormalization(x, *g.floats(3, channels), variance)


def conv(g, x, before=4, after=6, size=3, **attributes):
    return g.Conv(x, g.floats(after, before, size, size), g.floats(after), **attributes)


def dense(g, x, before, after):
    return g.Add(g.MatMul(x, g.floats(before, after)), g.floats(after))


def cast(g, x, *types):
    for name in types:
        x = g.Cast(x, to=getattr(TensorProto, name))
    return x


def size(g, x, axis):
    return g.Unsqueeze(g.Gather(g.Shape(x), axis), [0])


def matrix(g, x):
    return g.ReduceMax(x, axes=[1, 2], keepdims=0)


def shared_filter(g, x):
    weights = g.weight(g.floats(6, 4, 3, 3))
    return g.Max(*(normalize(g, g.Conv(x, weights, dilations=d), 6) for d in ([1, 1], [1, 1])))


def equal_filters(g, x):
    weights = g.floats(6, 4, 3, 3)
    return g.Max(g.Conv(x, weights), g.Conv(x, weights.copy()))


def shared_result(g, x):
    y = conv(g, x)
    return g.Max(y, normalize(g, y, 6))


# x is float32[n, 4, 5, 6].
CASES = {
    "dead": (lambda g, x: [conv(g, x), g.Relu(x)][1], "Relu"),
    "repeated": (lambda g, x: g.Add(g.Tanh(x), g.Tanh(x)), "Tanh Add"),
    "equal weights": (equal_filters, "Conv Max"),
    "constants": (lambda g, x: g.Max(x, g.Exp(g.Transpose(g.floats(6, 5)))), "Max"),
    "large constants": (
        lambda g, x: g.MatMul(x, g.Transpose(g.Mul(g.floats(4000, 6), 2.0))),
        "MatMul",
    ),
    "constant selection": (
        lambda g, x: g.Gather(x, g.Squeeze(g.NonZero(np.float32([1, 0, 2, 3])), [0]), axis=1),
        "Gather",
    ),
    "huge tile": (lambda g, x: g.MatMul(x, g.Tile(g.floats(6, 2), [1, 5000])), "Tile MatMul"),
    "quantized weight": (
        lambda g, x: g.Mul(g.MatMul(x, g.DequantizeLinear(np.ones((6, 2), np.int8), 0.5)), 3.0),
        "DequantizeLinear MatMul Mul",
    ),
    "neutral": (
        lambda g, x: g.Tanh(g.Pow(g.Div(g.Add(0.0, g.Mul(g.Dropout(x), 1.0)), 1.0), 1.0)),
        "Tanh",
    ),
    "neutral but broadcast": (lambda g, x: g.Add(x, np.zeros((2, 1, 1, 1, 1), "f")), "Add"),
    "not neutral": (lambda g, x: g.Sub(0.0, g.Div(1.0, x)), "Div Sub"),
    "identities": (lambda g, x: g.Identity(g.Relu(g.Relu(g.Neg(g.Neg(g.Identity(x)))))), "Relu"),
    "input as output": (lambda g, x: g.Tile(g.Sum(x), [1, 1, 1, 1]), "Identity"),
    "single pixels": (lambda g, x: g.Tanh(g.MaxPool(x, kernel_shape=[1, 1])), "Tanh"),
    "strided pixels": (lambda g, x: g.MaxPool(x, kernel_shape=[1, 1], strides=[2, 2]), "MaxPool"),
    "normalization": (lambda g, x: normalize(g, conv(g, x), 6), "Conv"),
    "grouped transposed": (
        lambda g, x: normalize(g, g.ConvTranspose(x, g.floats(4, 3, 2, 2), group=2), 6),
        "ConvTranspose",
    ),
    "channel arithmetic": (
        lambda g, x: g.Sub(g.floats(6, 1, 1), g.Div(g.Sub(conv(g, x), 2.0), g.floats(1, 6, 1, 1))),
        "Conv",
    ),
    "column arithmetic": (lambda g, x: g.Mul(conv(g, x, after=4), g.floats(4)), "Conv Mul"),
    "scaled normalization": (
        lambda g, x: g.Add(g.Mul(normalize(g, x, 4), g.floats(4, 1, 1)), 1.5),
        "BatchNormalization",
    ),
    "shared filter": (shared_filter, "Conv BatchNormalization BatchNormalization Max"),
    "shared result": (shared_result, "Conv BatchNormalization Max"),
    "scaled input": (lambda g, x: conv(g, g.Div(x, 255.0), pads=[1] * 4), "Conv"),
    "pointwise": (lambda g, x: conv(g, conv(g, x, pads=[1] * 4), 6, 5, 1), "Conv"),
    "padded pointwise": (lambda g, x: conv(g, conv(g, x), 6, 5, 1, pads=[1] * 4), "Conv Conv"),
    "dense layers": (lambda g, x: dense(g, dense(g, x, 6, 8), 8, 3), "MatMul Add"),
    "low rank": (lambda g, x: dense(g, dense(g, x, 6, 1), 1, 9), "MatMul Add MatMul Add"),
    "layer scale": (lambda g, x: g.Mul(dense(g, x, 6, 3), g.floats(3)), "MatMul Add"),
    "gemm": (lambda g, x: normalize(g, dense(g, matrix(g, x), 6, 3), 3), "ReduceMax Gemm"),
    "gemms": (
        lambda g, x: g.Gemm(
            g.Gemm(matrix(g, x), g.floats(8, 6), g.floats(1, 8), transB=1, beta=0.5),
            g.floats(3, 8),
            g.floats(3),
            transB=1,
        ),
        "ReduceMax Gemm",
    ),
    "gemm of tensors": (
        lambda g, x: g.Add(g.MatMul(g.Transpose(m := matrix(g, x)), m), g.floats(6, 6)),
        "ReduceMax Gemm",
    ),
    "addend wider than the product": (
        lambda g, x: g.Add(g.MatMul(matrix(g, x), g.floats(6, 1)), g.floats(5)),
        "ReduceMax MatMul Add",
    ),
    "padding": (lambda g, x: conv(g, g.Pad(x, [0, 0, 1, 2, 0, 0, 0, 1])), "Conv"),
    "zeros before a maximum": (
        lambda g, x: g.MaxPool(g.Pad(x, [0, 0, 1, 1] * 2), kernel_shape=[2, 2]),
        "Pad MaxPool",
    ),
    "sums and products": (
        lambda g, x: g.Div(g.Mul(g.floats(6), g.Sub(g.Add(x, g.floats(6)), 2.0)), 3.0),
        "Add Mul",
    ),
    "rounding trick": (lambda g, x: g.Sub(g.Add(x, 12582912.0), 12582912.0), "Add Sub"),
    "computed shape": (
        lambda g, x: g.Reshape(x, g.Concat(size(g, x, 0), size(g, x, 1), [30], axis=0)),
        "Reshape",
    ),
    "views": (lambda g, x: g.Unsqueeze(g.Flatten(g.Reshape(x, [0, 20, 6])), [1]), "Reshape"),
    "views that cancel": (lambda g, x: g.Tanh(g.Squeeze(g.Unsqueeze(x, [1]), [1])), "Tanh"),
    "axes": (lambda g, x: g.Unsqueeze(g.Unsqueeze(x, [0, -1]), [2]), "Unsqueeze"),
    "transposes": (
        lambda g, x: g.Transpose(g.Transpose(x, perm=[0, 2, 3, 1]), perm=[1, 0, 2, 3]),
        "Transpose",
    ),
    "slices of two axes": (
        lambda g, x: g.Slice(g.Slice(x, [-1], [0], [-1], [-2]), [1], [3], [1]),
        "Slice",
    ),
    "strided slices": (
        lambda g, x: g.Slice(g.Slice(x, [1], [END], [3], [2]), [-2], [END], [-1]),
        "Slice",
    ),
    "slices of an open axis": (lambda g, x: g.Slice(g.Slice(x, [1], [END]), [0], [1]), "Slice"),
    "slices from an open end": (
        lambda g, x: g.Slice(g.Slice(x, [0], [2]), [-1], [END]),
        "Slice Slice",
    ),
    "exact casts": (lambda g, x: g.Tanh(cast(g, x, "DOUBLE", "FLOAT")), "Tanh"),
    "rounding casts": (lambda g, x: cast(g, x, "INT32", "INT64", "FLOAT"), "Cast Cast"),
    "concats": (lambda g, x: g.Concat(g.Concat(x, x, axis=-1), x, axis=3), "Concat"),
    "concats across": (
        lambda g, x: g.Concat(c := g.Concat(x, x, axis=1), g.Tanh(c), axis=2),
        "Concat Tanh Concat",
    ),
    "split and joined": (
        lambda g, x: g.Tanh(g.Concat(*g.Split(x, axis=1, outputs=2), axis=1)),
        "Tanh",
    ),
    "split and swapped": (
        lambda g, x: g.Concat(*g.Split(x, axis=1, outputs=2)[::-1], axis=1),
        "Split Concat",
    ),
}


@pytest.mark.parametrize("name", CASES)
def test_rule(name):
    build, expected = CASES[name]
    g = Graph()
    model = g.model(build(g, g.input(g.floats(3, 4, 5, 6), ["n", 4, 5, 6])))
    result = optimized(model, g.feed, {"x0": g.floats(1, 4, 5, 6)})
    assert Counter(operators(result.graph).split()) == Counter(expected.split())


def test_attributes_stand_for_inputs_in_an_old_opset():
    g = Graph(opset=9)
    x = g.Slice(g.input(g.floats(4, 6), ["rows", "columns"]), starts=[1], ends=[4])
    x = g.Slice(x, starts=[1, 2], ends=[9, -1], axes=[0, 1])
    model = g.model(g.Unsqueeze(g.Unsqueeze(x, axes=[1]), axes=[0]))
    assert operators(optimized(model, g.feed).graph) == "Slice Unsqueeze"


def test_a_gemm_does_not_take_in_the_reversal_of_three_axes():
    g = Graph(29)
    x, weights = g.floats(4, 4, 4), g.floats(4, 6)
    result = kerf.optimize(g.model(g.Gemm(g.Transpose(g.input(x)), weights)), verify=False)
    assert_agree([x.T @ weights], kerf.InferenceSession(result).run(None, g.feed))


def test_a_reshape_still_takes_an_empty_batch():
    g = Graph()
    x = g.input(g.floats(2, 3, 4), ["n", "rows", 4])
    target = g.Concat(size(g, x, 0), g.Mul(size(g, x, 1), [4]), axis=0)
    optimized(g.model(g.Reshape(x, target)), g.feed, {"x0": g.floats(0, 3, 4)})


def test_axes_of_one_name_may_differ():
    g = Graph()
    a, b = g.input(g.floats(3), ["n"]), g.input(g.floats(3), ["n"])
    model = g.model(g.Concat(g.Shape(a), g.Shape(b), axis=0))
    optimized(model, g.feed, {"x0": g.floats(2), "x1": g.floats(5)})


@pytest.mark.parametrize("seed", range(20))
def test_random_networks(seed):
    g, outputs = random_network(seed)
    optimized(g.model(*outputs), g.feed)


def random_chain(seed):
    """Movements and arithmetic in a row, on an input whose axes may be open."""
    g = Graph(seed=seed)
    pick = g.random.integers
    array = g.floats(*pick(1, 5, 3))
    declared = [f"d{axis}" if pick(2) else n for axis, n in enumerate(array.shape)]
    x = g.input(array, declared)

    def sliced(axis):
        bounds = [0, 1, 2, -1, -2, END, -END]
        start, end = (bounds[i] for i in (pick(5), pick(7)))
        step = [1, 1, 2, -1][pick(4)]
        if step < 0:
            start = -1
        kept = array[(slice(None),) * axis + (slice(start, end, step),)]
        return (g.Slice(x, [start], [end], [axis], [step]), kept) if kept.size else (x, array)

    def merged(axis):
        sizes = [size(g, x, before) for before in range(axis)]
        target = g.Concat(*sizes, [-1], axis=0)
        return g.Reshape(x, target), array.reshape(*array.shape[:axis], -1)

    def transposed(_):
        order = g.random.permutation(array.ndim).tolist()
        return g.Transpose(x, perm=order), array.transpose(order)

    def gathered(axis):
        return g.Unsqueeze(g.Gather(x, -1, axis=axis), [axis]), array.take([-1], axis)

    def arithmetic(_):
        operands = [x, np.float32(pick(1, 4))][:: [1, 1, -1][pick(3)]]
        return getattr(g, ["Add", "Sub", "Mul"][pick(3)])(*operands), array

    steps = [
        sliced,
        sliced,
        merged,
        transposed,
        gathered,
        arithmetic,
        lambda axis: (g.Unsqueeze(x, [axis]), np.expand_dims(array, axis)),
        lambda axis: (
            g.Flatten(x, axis=axis),
            array.reshape(np.prod(array.shape[:axis], dtype=int), -1),
        ),
        lambda axis: (g.Concat(x, x, axis=axis), np.concatenate([array] * 2, axis)),
        lambda _: (g.Expand(x, g.Shape(x)), array),
    ]
    for _ in range(8):
        x, array = steps[pick(len(steps))](int(pick(array.ndim)))
    model = g.model(x)
    model.graph.output[0].CopyFrom(
        onnx.helper.make_tensor_value_info(x, TensorProto.FLOAT, [None] * array.ndim)
    )
    other = [n if isinstance(n, int) else pick(1, 7) for n in declared]
    return model, [g.feed, {"x0": g.floats(*other)}]


@pytest.mark.parametrize("seed", range(60))
def test_random_chains_hold_for_other_sizes(seed):
    model, feeds = random_chain(seed)
    try:
        oracle(model).run(None, feeds[1])
    except Fail:  # An axis became empty, which the original cannot take either.
        feeds.pop()
    optimized(model, *feeds)
