"""Each family of operators against ONNX Runtime, on seeded random shapes and attributes."""

import numpy as np
import pytest
from onnx import TensorProto

import kerf
from graphs import Graph, check, oracle

seeds = pytest.mark.parametrize("seed", range(25))


def random_shape(graph, least_rank=0, least_size=1):
    rank = graph.random.integers(least_rank, 5)
    return [int(size) for size in graph.random.integers(least_size, 7, rank)]


def pick(graph, *choices):
    return choices[graph.random.integers(len(choices))]


def broadcastable(graph, shape):
    return [pick(graph, size, size, 1) for size in shape[graph.random.integers(len(shape) + 1) :]]


@pytest.mark.parametrize(
    "op_type",
    [
        "Abs",
        "Ceil",
        "Cos",
        "Erf",
        "Exp",
        "Floor",
        "Gelu",
        "HardSigmoid",
        "HardSwish",
        "IsNaN",
        "LeakyRelu",
        "Log",
        "Neg",
        "Reciprocal",
        "Relu",
        "Round",
        "Sigmoid",
        "Sign",
        "Sin",
        "Softplus",
        "Sqrt",
        "Tanh",
    ],
)
@pytest.mark.parametrize("shape", [(), (0, 3), (5, 37)])
def test_unary(op_type, shape):
    g = Graph(opset=20)
    check(g, getattr(g, op_type)(g.input(g.floats(*shape) * 3)), tolerance=1e-6)


@seeds
def test_broadcasting(seed):
    g = Graph(seed=seed)
    shape = random_shape(g, least_size=0)
    dtype = pick(g, np.float32, np.float32, np.float64, np.int32, np.int64)
    a, b, c = (g.input((g.floats(*broadcastable(g, shape)) * 9 + 30).astype(dtype)) for _ in "abc")
    less, equal = g.Less(a, b), g.Equal(a, c)
    binary = ["Add", "Sub", "Mul", "Div", "Greater", "GreaterOrEqual", "LessOrEqual"]
    check(
        g,
        *(getattr(g, op_type)(a, b) for op_type in binary),
        *(getattr(g, op_type)(less, equal) for op_type in ("And", "Or", "Xor")),
        g.Min(a, b, c),
        g.Max(a, b, a),
        g.Where(g.Not(less), a, c),
        *(g.Pow(a, dtype(exponent)) for exponent in (2, 3, 4)),
        g.Clip(a, dtype(25), pick(g, None, dtype(33))),
    )


@pytest.mark.parametrize("source", [np.float32, np.float64, np.float16, np.int64, np.uint8, bool])
def test_cast(source):
    g = Graph()
    x = g.input(np.array([0, 1, 2.5, 3.5, 100.7, 1e-6, 0.1]).astype(source))
    types = [
        "FLOAT",
        "DOUBLE",
        "FLOAT16",
        "INT8",
        "INT16",
        "INT32",
        "INT64",
        "UINT8",
        "UINT16",
        "UINT32",
        "UINT64",
        "BOOL",
    ]
    check(g, *(g.Cast(x, to=getattr(TensorProto, name)) for name in types), tolerance=0)


def test_integers_keep_all_their_bits():
    g = Graph()
    x = g.input(np.array([2**62 + 1, -(2**62) - 3, 7]))
    check(
        g,
        g.Add(x, x),
        g.Mul(x, [3]),
        g.Div(x, [-3]),
        g.Neg(x),
        g.Abs(x),
        g.Cast(x, to=TensorProto.INT32),
    )


@seeds
def test_movement(seed):
    g = Graph(opset=18, seed=seed)
    shape = random_shape(g, least_rank=1)
    rank = len(shape)
    x = g.input((g.floats(*shape) * 50).astype(pick(g, np.float32, np.int64, np.int8)))
    axis = int(g.random.integers(-rank, rank))
    size = shape[axis]
    bounds = [pick(g, *range(-8, 8), 2**63 - 1, -(2**63)) for _ in range(2)]
    step = pick(g, 1, 2, 3, -1, -2)
    if step < 0 and bounds[1] == 2**63 - 1:  # ONNX Runtime departs from the standard there.
        bounds[1] = -1
    check(
        g,
        g.Transpose(x, perm=g.random.permutation(rank).tolist()),
        g.Concat(x, g.Slice(x, [0], [1], [axis]), x, axis=axis),
        *g.Split(x, [size // 2, size - size // 2], axis=axis, outputs=2),
        g.Slice(x, bounds[:1], bounds[1:], [axis], [step]),
        g.Gather(x, g.input(g.random.integers(-size, size, random_shape(g)[:2])), axis=axis),
        g.GatherElements(x, g.random.integers(-size, size, shape).astype(np.int32), axis=axis),
        g.Expand(g.Unsqueeze(x, [-1]), [2, *shape, 3]),
        g.Tile(x, g.random.integers(1, 4, rank)),
        g.Flatten(x, axis=axis),
        g.Reshape(x, [0, -1]),
        g.Squeeze(g.Unsqueeze(x, [0, -1]), [0]),
        g.Shape(x, start=axis),
        g.Size(x),
    )


@seeds
def test_pad(seed):
    g = Graph(opset=19, seed=seed)
    shape = [size + 2 for size in random_shape(g, least_rank=1)]
    mode = pick(g, "constant", "reflect", "edge", "wrap")
    pads = g.random.integers(-1 if mode == "constant" else 0, 3, 2 * len(shape))
    check(g, g.Pad(g.input(g.floats(*shape)), pads, pick(g, None, 1.5), mode=mode), tolerance=0)


@seeds
def test_reductions_and_normalizations(seed):
    g = Graph(opset=18, seed=seed)
    shape = random_shape(g, least_rank=1)
    x = g.input(g.floats(*shape))
    axes = g.random.permutation(len(shape))[: g.random.integers(1, len(shape) + 1)]
    axis = int(axes[0])
    keep = pick(g, 0, 1)
    reductions = ["ReduceSum", "ReduceMean", "ReduceProd", "ReduceMin", "ReduceMax"]
    check(
        g,
        *(getattr(g, op_type)(x, pick(g, axes, None), keepdims=keep) for op_type in reductions),
        g.Softmax(x, axis=axis),
        g.LogSoftmax(x, axis=axis),
        *g.LayerNormalization(
            x, g.floats(*shape[axis:]), g.floats(*shape[axis:]), axis=axis, outputs=3
        ),
    )


def test_long_means_stay_accurate():
    g = Graph()
    x = g.input(g.floats(2, 20, 150, 150) + 5)
    check(
        g,
        g.GlobalAveragePool(g.MaxPool(x, kernel_shape=[1, 1])),
        g.GlobalAveragePool(x),
        g.GlobalMaxPool(x),
        tolerance=1e-5,
    )


def test_softmax_flattens_before_opset_13():
    g = Graph(opset=11)
    check(g, g.Softmax(g.input(g.floats(2, 3, 4))))


@seeds
def test_matrix_products(seed):
    g = Graph(seed=seed)
    m, k, n = (pick(g, 1, 2, 7, 19, 70) for _ in range(3))
    batch = random_shape(g)[:2]
    dtype = pick(g, np.float32, np.float32, np.float64)

    def operand(*shape):
        value = g.floats(*shape).astype(dtype)
        return pick(g, g.input, g.weight)(value)

    trans_a, trans_b = pick(g, 0, 1), pick(g, 0, 1)
    a, b = operand(*[m, k][:: 1 - 2 * trans_a]), operand(*[k, n][:: 1 - 2 * trans_b])
    scales = pick(g, {}, {"alpha": 0.5, "beta": -2.0})
    check(
        g,
        g.MatMul(operand(*broadcastable(g, batch), m, k), operand(*broadcastable(g, batch), k, n)),
        g.MatMul(operand(k), operand(*batch, k, n)),
        g.MatMul(operand(*batch, m, k), operand(k)),
        g.Gemm(a, b, operand(*broadcastable(g, [m, n])), transA=trans_a, transB=trans_b, **scales),
    )


def random_window(g, rank):
    kernel = [pick(g, 1, 2, 3, 3, 5) for _ in range(rank)]
    window = {"kernel_shape": kernel, "strides": [pick(g, 1, 1, 2, 3) for _ in range(rank)]}
    if pick(g, True, False, False):
        # ONNX Runtime takes negative pads where a stride is longer than the kernel.
        window["strides"] = [min(s, k) for s, k in zip(window["strides"], kernel, strict=True)]
        return window | {"auto_pad": pick(g, "SAME_UPPER", "SAME_LOWER", "VALID")}
    return window | {
        "pads": [pick(g, *range(size)) for size in kernel * 2],
        "dilations": [pick(g, 1, 1, 2) for _ in range(rank)],
    }


@pytest.mark.parametrize("seed", range(60))
def test_convolution_and_pooling(seed):
    g = Graph(opset=19, seed=seed)
    rank = pick(g, 1, 2, 2, 2, 3)
    groups, group_in, group_out = pick(g, (1, 3, 20), (1, 17, 65), (3, 2, 5), (19, 1, 1), (4, 1, 3))
    x = g.input(g.floats(pick(g, 1, 2), groups * group_in, *g.random.integers(9, 14, rank)))
    window = random_window(g, rank)
    weights = g.floats(groups * group_out, group_in, *window["kernel_shape"])
    bias = pick(g, None, g.floats(len(weights)))
    ceil_mode = 0 if "auto_pad" in window else pick(g, 0, 1)
    check(
        g,
        g.Conv(x, pick(g, g.input, g.weight)(weights), bias, group=groups, **window),
        g.MaxPool(x, ceil_mode=ceil_mode, **window),
        g.AveragePool(x, ceil_mode=ceil_mode, count_include_pad=pick(g, 0, 1), **window),
        g.BatchNormalization(x, *np.abs(g.floats(4, groups * group_in))),
    )


@pytest.mark.parametrize("seed", range(60))
def test_resize(seed):
    g = Graph(opset=19, seed=seed)
    x = g.input(g.floats(2, 3, 8, 12))
    attributes = {
        "mode": pick(g, "nearest", "linear", "cubic"),
        "coordinate_transformation_mode": pick(
            g,
            "half_pixel",
            "pytorch_half_pixel",
            "align_corners",
            "asymmetric",
            "half_pixel_symmetric",
        ),
        "nearest_mode": pick(g, "round_prefer_floor", "round_prefer_ceil", "floor", "ceil"),
    }
    scales = np.float32([1, 1, pick(g, 0.5, 2, 1.25), pick(g, 0.25, 1, 4)])
    sizes = [2, 3, pick(g, 4, 16, 32), pick(g, 3, 6, 24)]
    target = pick(g, (None, scales), (None, None, sizes))
    pooled = g.MaxPool(x, kernel_shape=[1, 1])  # So that the second runs with its channels last.
    check(g, g.Resize(x, *target, **attributes), g.Neg(g.Resize(pooled, *target, **attributes)))


@pytest.mark.parametrize("mode", ["linear", "cubic"])
@pytest.mark.parametrize("dtype", [np.uint8, np.int8])
@pytest.mark.parametrize("is_in_place", [False, True])
def test_resized_codes_are_rounded_and_saturated(mode, dtype, is_in_place):
    limits = np.iinfo(dtype)
    image = np.random.default_rng(0).integers(limits.min, limits.max + 1, (2, 3, 8, 12))

    def resized(element_type):
        g = Graph(opset=19)
        x = g.input(image.astype(element_type))
        if is_in_place:  # Reads a part of a wider channels-last image, and writes one.
            x = g.Split(g.MaxPool(g.Concat(x, x, axis=1), kernel_shape=[1, 1]), **halves)[1]
        y = g.Resize(x, None, np.float32([1, 1, 2, 0.75]), mode=mode)
        if is_in_place:
            y = g.MaxPool(g.Concat(y, y, axis=1), kernel_shape=[1, 1])
        return g.model(y), g.feed

    halves = {"axis": 1, "num_outputs": 2, "outputs": 2}
    model, feed = resized(np.float32)
    (exact,) = oracle(model).run(None, feed)
    model, feed = resized(dtype)
    (codes,) = kerf.InferenceSession(model).run(None, feed)
    assert codes.dtype == dtype
    np.testing.assert_allclose(codes, exact.clip(limits.min, limits.max), rtol=0, atol=0.501)


def test_wider_integers_are_not_interpolated():
    g = Graph(opset=19)
    y = g.Resize(g.input(np.int64([1, 2])), None, np.float32([2]), mode="linear")
    with pytest.raises(kerf.Error, match="cannot interpolate int64; Cast its input to float32"):
        kerf.InferenceSession(g.model(y)).run(None, g.feed)


@pytest.mark.parametrize(
    ("start", "limit", "step"), [(0, 7, 2), (5, -4, -3), (3, 3, 1), (1.0, 2.0, 0.25)]
)
def test_range(start, limit, step):
    g = Graph()
    dtype = np.float32 if isinstance(start, float) else np.int64
    check(g, g.Range(g.input(dtype(start)), g.input(dtype(limit)), dtype(step)))


def test_float16_layers():
    g = Graph()
    x = g.input(g.floats(1, 4, 6, 6).astype(np.float16))
    features = g.Relu(g.Conv(x, g.floats(5, 4, 3, 3).astype(np.float16)))
    flat = g.Flatten(g.MaxPool(features, kernel_shape=[2, 2]))
    check(g, g.Softmax(g.MatMul(flat, (g.floats(45, 3) / 30).astype(np.float16))), tolerance=1e-2)
