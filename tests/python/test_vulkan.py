"""The Vulkan provider's operators against the CPU's, under the validation layer."""

import itertools

import numpy as np
import pytest
from onnx import TensorProto

import kerf
from graphs import Graph, assert_agree
from vulkan_sessions import VULKAN, check_on_vulkan, providers_of

SPECIAL = np.float32([0, -0.0, 0.5, -0.5, 1.5, 2.5, -1, 1, 1e-4, -1e-4, 30, -30, 100, -100, 1e4])
SPECIAL = np.concatenate([SPECIAL, np.float32([-1e4, np.inf, -np.inf, np.nan])])


def channels_last(g, *shape):
    """An input that lies on the device as the result of a convolution does."""
    x = g.input(g.floats(shape[0], *shape[2:], shape[1]))
    return g.Transpose(x, perm=[0, len(shape) - 1, *range(1, len(shape) - 1)])


def test_convolutions():
    g = Graph()
    outputs = []
    for shape, filters, attributes in [
        ((1, 3, 13, 11), (16, 3, 3, 3), {"pads": [1, 1, 1, 1], "strides": [2, 1]}),
        ((2, 8, 9, 7), (70, 8, 1, 1), {}),
        ((1, 5, 9, 9), (7, 5, 2, 3), {"pads": [0, 2, 3, 1], "dilations": [2, 3]}),
        ((1, 12, 8, 9), (30, 12, 3, 3), {"auto_pad": "SAME_LOWER", "strides": [2, 2]}),
        ((2, 6, 7, 7), (9, 2, 3, 3), {"group": 3}),
        ((1, 16, 5, 5), (128, 8, 1, 1), {"group": 2}),
        ((1, 4, 6, 6), (8, 1, 3, 3), {"group": 4}),
        ((1, 70, 3, 3), (37, 70, 3, 3), {}),
        ((3, 6, 31), (10, 6, 5), {"pads": [2, 1], "strides": [2]}),
        ((2, 8, 9, 11), (8, 1, 3, 3), {"group": 8, "pads": [1, 1, 1, 1]}),
        ((1, 7, 12, 13), (7, 1, 5, 3), {"group": 7, "strides": [2, 3], "dilations": [1, 2]}),
        ((1, 3, 17), (3, 1, 4), {"group": 3, "auto_pad": "SAME_UPPER"}),
        ((1, 1, 6, 6), (1, 1, 3, 3), {}),
        ((1, 4, 2, 2), (4, 4, 1, 1), {"pads": [2, 2, 2, 2]}),
    ]:
        weights = g.floats(*filters)
        outputs.append(g.Conv(g.input(g.floats(*shape)), weights, **attributes))
        bias = g.floats(filters[0])
        outputs.append(g.Conv(channels_last(g, *shape), weights, bias, **attributes))
    check_on_vulkan(g, *outputs)


def test_transposed_convolutions():
    g = Graph()
    outputs = []
    for shape, filters, attributes in [
        ((1, 8, 5, 6), (8, 5, 2, 2), {"strides": [2, 2]}),
        ((2, 5, 4, 5), (5, 4, 4, 3), {"strides": [2, 3], "pads": [1, 0, 1, 2]}),
        ((1, 4, 5, 5), (4, 3, 3, 3), {"strides": [2, 2], "output_padding": [1, 1], "group": 2}),
        ((1, 3, 4, 4), (3, 2, 3, 2), {"strides": [4, 3], "dilations": [2, 3]}),
        ((1, 3, 4, 4), (3, 2, 1, 1), {"strides": [3, 2]}),
        ((1, 6, 5, 5), (6, 1, 4, 1), {"strides": [2, 2], "group": 6, "auto_pad": "SAME_UPPER"}),
        ((1, 2, 3, 3), (2, 2, 3, 3), {"strides": [2, 2], "output_shape": [6, 8]}),
        ((1, 2, 4, 4), (2, 3, 3, 3), {"dilations": [2, 1], "pads": [1, 2, 0, 0]}),
        ((2, 6, 9), (6, 3, 8), {"strides": [4], "pads": [2, 2]}),
    ]:
        bias = g.floats(filters[1] * attributes.get("group", 1))
        x = g.input(g.floats(*shape))
        outputs.append(g.ConvTranspose(x, g.floats(*filters), bias, **attributes))
    spread = g.ConvTranspose(g.input(g.floats(1, 4, 5, 5)), g.floats(4, 6, 2, 2), strides=[2, 2])
    outputs.append(g.Relu(g.Add(spread, g.input(g.floats(1, 6, 10, 10)))))
    check_on_vulkan(g, *outputs)


def test_epilogues():
    g = Graph()
    x = channels_last(g, 2, 6, 5, 7)

    def dense():
        return g.Conv(x, g.floats(6, 6, 3, 3), g.floats(6), pads=[1] * 4)

    def depthwise():
        return g.Conv(x, g.floats(6, 1, 3, 3), group=6, pads=[1] * 4)

    outputs = []
    for layer in dense, depthwise:
        gated, clipped, shared = layer(), layer(), layer()
        outputs += [
            g.Relu(g.Add(x, layer())),
            g.Add(g.Mul(gated, g.Sigmoid(gated)), x),
            g.Div(g.Mul(clipped, g.Clip(g.Add(clipped, 3.0), 0.0, 6.0)), 6.0),
            g.Relu(g.Add(layer(), g.input(g.floats(5, 1)))),
            g.Add(layer(), g.input(g.floats(3, 1, 1, 1, 1))),
            g.Add(g.Relu(shared), shared),
            shared,
        ]
    check_on_vulkan(g, *outputs)


def test_matrix_products():
    g = Graph()
    outputs = []
    for left, right in [
        ((67, 19), (19, 61)),
        ((2, 300), (300, 45)),
        ((2, 3, 11, 8), (8, 12)),
        ((2, 1, 9, 5), (3, 5, 7)),
        ((2, 1, 2, 1, 3, 4), (1, 3, 1, 2, 4, 5)),
        ((2, 1, 2, 3, 4), (4, 5)),
        ((7,), (7, 5)),
        ((7,), (2, 7, 5)),
        ((2, 10, 7), (7,)),
        ((7,), (7,)),
    ]:
        a, b = g.floats(*left), g.floats(*right)
        x, y = g.input(a), g.input(b)
        outputs += [g.MatMul(x, b), g.MatMul(x, y), g.MatMul(a, y)]
    x = g.input(g.floats(2, 9, 12))
    outputs.append(g.Add(g.Add(g.MatMul(x, g.floats(12, 12)), g.floats(12)), x))
    scores = g.MatMul(x, g.Transpose(x, perm=[0, 2, 1]))
    outputs.append(g.Relu(g.Add(scores, g.input(g.floats(2, 1, 9)))))
    check_on_vulkan(g, *outputs)


def test_gemm():
    g = Graph()
    outputs = []
    addends = itertools.cycle([(6,), (10, 1), (10, 6), (), (1, 6)])
    factors = [{}, {"alpha": 0.5, "beta": -2.0}, {"beta": 0.0}]
    for across, down, scales in itertools.product([0, 1], [0, 1], factors):
        a = g.input(g.floats(5, 10) if across else g.floats(10, 5))
        b = g.floats(6, 5) if down else g.floats(5, 6)
        attributes = {"transA": across, "transB": down, **scales}
        outputs.append(g.Gemm(a, b, g.floats(*next(addends)), **attributes))
        outputs.append(g.Gemm(a, g.input(b), g.input(g.floats(*next(addends))), **attributes))
    outputs.append(g.Gemm(g.input(g.floats(3, 4)), g.floats(4, 2), alpha=3.0))
    check_on_vulkan(g, *outputs)


def test_long_sums():
    g = Graph()
    rows = g.input(g.floats(9, 200_000))
    check_on_vulkan(g, g.MatMul(rows, g.floats(200_000, 3)), g.ReduceL1(rows))


def test_poolings():
    g = Graph(19)
    outputs = []
    for shape, attributes in [
        ((1, 8, 9, 9), {"kernel_shape": [3, 3], "strides": [2, 2], "pads": [1, 1, 1, 1]}),
        ((2, 3, 8, 7), {"kernel_shape": [3, 2], "strides": [2, 2], "ceil_mode": 1}),
        ((1, 5, 8, 8), {"kernel_shape": [3, 3], "strides": [3, 2], "pads": [1, 1, 0, 1]}),
        ((1, 6, 6, 6), {"kernel_shape": [3, 3], "strides": [2, 2], "pads": [1] * 4}),
        ((1, 6, 9, 9), {"kernel_shape": [2, 3], "dilations": [3, 2], "auto_pad": "SAME_UPPER"}),
        ((2, 7, 20), {"kernel_shape": [5], "strides": [3], "pads": [2, 1]}),
    ]:
        x = g.input(g.floats(*shape))
        outputs += [g.MaxPool(x, **attributes), g.AveragePool(x, **attributes)]
        outputs.append(g.AveragePool(x, count_include_pad=1, **{"ceil_mode": 1, **attributes}))
        outputs += [g.GlobalAveragePool(channels_last(g, *shape)), g.GlobalMaxPool(x)]
    check_on_vulkan(g, *outputs)


@pytest.mark.parametrize("opset", [11, 18])
def test_reductions(opset):
    g = Graph(opset)
    x = g.input(np.abs(g.floats(2, 3, 2, 5, 3, 2)) * 0.1 + 0.95)
    image = channels_last(g, 2, 37, 9, 70)

    def reduce(kind, source, axes, **attributes):
        add = getattr(g, "Reduce" + kind)
        if opset < 18:
            return add(source, axes=axes, **attributes)
        return add(source, np.int64(axes), **attributes)

    kinds = ["Sum", "Mean", "Max", "Min", "Prod", "L1", "L2", "SumSquare", "LogSum", "LogSumExp"]
    outputs = [reduce(kind, x, [1, -1], keepdims=0) for kind in kinds]
    outputs += [reduce("Mean", x, axes) for axes in ([0, 2, 4], [1, 3, 5], [0])]
    outputs += [reduce("Mean", image, axes) for axes in ([2, 3], [1], [3], [0, 1])]
    outputs.append(g.ReduceMax(image))
    if opset >= 18:
        outputs.append(g.ReduceSumSquare(x, noop_with_empty_axes=1))
    check_on_vulkan(g, *outputs)


@pytest.mark.parametrize("opset", [11, 13])
def test_softmax(opset):
    g = Graph(opset)
    masked = np.where(g.floats(4, 700) > 0, g.floats(4, 700) * 50, -np.inf).astype(np.float32)
    shuffled = g.Transpose(g.input(g.floats(2, 3, 4, 5, 3)), perm=[0, 3, 1, 4, 2])
    sliced = g.Slice(shuffled, [1, 1, 1], [9, 9, 9], [1, 3, 4])
    outputs = [g.Softmax(g.input(masked)), g.Softmax(sliced, axis=1)]
    for axis in range(4):
        outputs.append(g.Softmax(channels_last(g, 2, 5, 3, 7), axis=axis))
        outputs.append(g.LogSoftmax(g.input(g.floats(2, 5, 1, 7)), axis=axis))
    check_on_vulkan(g, *outputs)


@pytest.mark.parametrize("opset", [18, 23])
def test_normalizations(opset):
    g = Graph(opset)
    rows, image = g.input(g.floats(3, 5, 133) + 10), channels_last(g, 2, 6, 5, 7)
    grouped = 3 if opset < 21 else 6
    centred = g.Sub(rows, g.ReduceMean(rows, [-1]))
    deviation = g.Sqrt(g.Add(g.ReduceMean(g.Pow(centred, 2.0), [-1]), 1e-5))
    outputs = [
        g.LayerNormalization(rows, g.floats(133), g.floats(133)),
        g.LayerNormalization(rows, g.input(g.floats(3, 1, 133)), epsilon=0.5),
        g.LayerNormalization(image, g.floats(6, 5, 7), g.floats(7), axis=1),
        g.Add(g.Mul(g.Div(centred, deviation), g.floats(133)), g.floats(133)),
        g.InstanceNormalization(image, g.floats(6), g.floats(6)),
        g.InstanceNormalization(rows, g.input(g.floats(5)), g.floats(5)),
        g.GroupNormalization(image, g.floats(grouped), g.floats(grouped), num_groups=3),
        g.Relu(g.BatchNormalization(image, *g.floats(3, 6), np.abs(g.floats(6)))),
        g.LRN(image, size=3, alpha=0.5),
        g.LRN(g.input(g.floats(1, 5, 3, 3)), size=8, alpha=2.0, beta=0.5, bias=2.0),
    ]
    if opset >= 23:
        outputs.append(g.RMSNormalization(rows, g.floats(5, 133), axis=1))
    check_on_vulkan(g, *outputs)


def assert_close_everywhere(expected, actual):
    for wanted, got in zip(expected, actual, strict=True):
        np.testing.assert_allclose(got, wanted, rtol=2e-5, atol=1e-6, strict=True)


def test_functions_on_extreme_numbers():
    g = Graph(24)
    x = g.input(np.concatenate([SPECIAL[:-3], g.floats(200) * 4, np.float32([np.nan])]))
    names = "Abs Ceil Elu Erf Exp Floor Gelu HardSigmoid HardSwish IsNaN LeakyRelu Log Mish Neg"
    names += " Reciprocal Relu Round Selu Sigmoid Softplus Softsign Sqrt Tanh"
    outputs = [getattr(g, name)(x) for name in names.split()]
    outputs += [g.Gelu(x, approximate="tanh"), g.Celu(x, alpha=2.0), g.Swish(x, alpha=1.7)]
    endless = g.input(SPECIAL)
    saturating = ["Erf", "Exp", "Log", "Relu", "Sigmoid", "Softplus", "Sqrt", "Tanh"]
    outputs += [getattr(g, name)(endless) for name in saturating]
    outputs += [g.Clip(endless, None, 1.0), g.Clip(endless, 2.0, 1.0)]
    check_on_vulkan(g, *outputs, compare=assert_close_everywhere)


def test_arithmetic_on_extreme_numbers():
    g = Graph()
    a, b = g.input(SPECIAL[:, None]), g.input(SPECIAL)
    names = ["Add", "Sub", "Mul", "Div", "Min", "Max", "Less", "Greater", "Equal"]
    outputs = [getattr(g, name)(a, b) for name in names]
    bases = g.input(np.float32([-3, -1, -0.5, 0, 0.5, 1, 7, np.inf, np.nan])[:, None])
    outputs.append(g.Pow(bases, g.input(np.float32([-3, -2, -0.5, 0, 0.5, 1, 2, 5, np.nan]))))
    outputs += [g.Pow(a, exponent) for exponent in (2.0, 3.0, np.int64(2))]
    outputs.append(g.Pow(bases, np.int64([4, 5])))
    outputs += [g.ReduceMax(outputs[0], axes=[1]), g.ReduceMin(outputs[2], axes=[0])]
    check_on_vulkan(g, *outputs, compare=assert_close_everywhere)


def test_broadcasting():
    g = Graph()
    image, scalar = channels_last(g, 2, 6, 3, 5), g.input(np.float32(0.25))
    odd, even = g.input(g.floats(2, 1, 3, 1, 2, 1, 5)), g.input(g.floats(2, 1, 3, 1, 4, 1))
    check_on_vulkan(
        g,
        g.Mul(image, g.input(g.floats(2, 6, 1, 1))),
        g.Sub(g.floats(3, 1), image),
        g.Add(odd, even),
        g.Mul(scalar, scalar),
        g.Sum(image, scalar, g.floats(5)),
        g.Mean(g.floats(5), image, scalar),
        g.Max(image),
        g.PRelu(image, g.floats(6, 1, 1)),
        g.Clip(image, scalar),
        g.Clip(image, -1.0, scalar),
        g.Where(g.input(g.floats(3, 5) > 0), image, scalar),
        g.Where(g.Less(image, 0.0), 1.0, image),
        g.Or(g.And(g.Less(image, 0.0), g.input(g.floats(3, 1) > 0)), g.floats(5) > 0.5),
    )


def test_data_movement():
    g = Graph(19)
    outputs = []
    for x in g.input(g.floats(2, 8, 4, 6)), channels_last(g, 2, 8, 4, 6):
        shuffled = g.Transpose(g.Reshape(x, [2, 2, 4, 4, 6]), perm=[0, 2, 1, 3, 4])
        outputs += [
            g.Identity(x),
            g.Flatten(x, axis=2),
            g.Reshape(x, [3, -1]),
            g.Reshape(shuffled, [2, 8, 4, 6]),
            g.Squeeze(g.Unsqueeze(x, [0, 3]), [0]),
            g.Transpose(x),
            g.Slice(x, [-1, 1, 0], [-99, 7, 6], [3, 1, 2], [-2, 3, 1]),
            g.Slice(x, [1], [2], [0]),
            *g.Split(x, [1, 5, 2], axis=1, outputs=3),
            g.Expand(g.Slice(x, [1], [2], [2]), [3, 1, 1, 5, 1]),
            g.Tile(x, [2, 3, 2, 2]),
            g.Gather(x, np.int64(-2), axis=1),
            g.Gather(x, np.int32([[5, 0], [-1, 0]]), axis=3),
            g.Gather(x, [7, 1, 1], axis=1),
            g.DepthToSpace(x, blocksize=2),
            g.DepthToSpace(x, blocksize=2, mode="CRD"),
            g.SpaceToDepth(x, blocksize=2),
            g.Pad(x, [0, 1, 2, -1, 1, 0, 0, 3], 1.5),
            g.Pad(x, [1, -1], None, [2]),
            *(g.Pad(x, [0, 0, 3, 1, 0, 2, 1, 5], mode=m) for m in ("reflect", "edge", "wrap")),
        ]
    for dtype in np.uint8, np.int8, np.bool_, np.float16:
        outputs.append(g.Transpose(g.input((g.floats(3, 5) * 20).astype(np.int32).astype(dtype))))
    check_on_vulkan(g, *outputs, compare=np.testing.assert_equal)


def test_producers_write_into_concatenations():
    g = Graph()
    x = g.input(g.floats(2, 4, 5, 5))
    a, b = (g.Conv(x, g.floats(size, 4, 1, 1)) for size in (5, 8))
    pooled = g.MaxPool(a, kernel_shape=[3, 3], pads=[1] * 4)
    inner = g.Concat(a, pooled, g.Relu(x), a, np.zeros((2, 0, 5, 5), np.float32), axis=1)
    outer = g.Concat(g.floats(2, 3, 5, 5), inner, b, axis=-3)
    rows = g.Concat(*(g.Conv(x, g.floats(3, 4, 1, 1)) for _ in range(2)), axis=2)
    flat = g.Concat(g.Reshape(pooled, [2, -1]), g.Flatten(b), axis=1)
    check_on_vulkan(g, g.Conv(outer, g.floats(3, 30, 3, 3)), inner, rows, flat, g.Flatten(a))


def test_resizing():
    g = Graph(19)
    outputs = []
    coordinates = ["half_pixel", "half_pixel_symmetric", "pytorch_half_pixel", "align_corners"]
    for x in g.input(g.floats(2, 5, 4, 7)), channels_last(g, 1, 6, 4, 7):
        for mode, way in itertools.product(["nearest", "linear"], [*coordinates, "asymmetric"]):
            attributes = {"mode": mode, "coordinate_transformation_mode": way}
            outputs.append(g.Resize(x, None, np.float32([1, 1, 2, 3]), **attributes))
            outputs.append(g.Resize(x, None, np.float32([1, 1, 1.1, 0.6]), **attributes))
        crop = {"coordinate_transformation_mode": "tf_crop_and_resize", "extrapolation_value": 7.0}
        region = np.float32([0.2, -0.3, 1.4, 0.9])
        outputs += [
            g.Resize(x, None, None, [8, 10], axes=[2, 3], nearest_mode="ceil"),
            g.Resize(x, None, None, [9, 3], axes=[2, 3], mode="cubic", exclude_outside=1),
            g.Resize(x, None, None, [3, 2], axes=[1, 3], mode="linear", antialias=1),
            g.Resize(x, region, None, [5, 6], axes=[2, 3], mode="linear", **crop),
            g.Resize(x, None, np.float32([1, 1, 1, 1])),
        ]
    check_on_vulkan(g, *outputs)


def test_forms_of_old_opsets():
    g = Graph(7)
    x = g.input(g.floats(1, 3, 4, 5))
    check_on_vulkan(
        g,
        g.Upsample(x, scales=[1.0, 1.0, 2.0, 2.0]),
        g.Upsample(x, scales=[1.0, 1.0, 1.5, 2.0], mode="linear"),
        g.Pad(x, pads=[0, 0, 1, 2, 0, 0, 0, 1], value=2.0),
        g.Slice(x, starts=[1], ends=[3], axes=[2]),
        g.Clip(x, min=-0.5),
        g.Dropout(x),
        *g.Split(x, axis=3, split=[2, 3], outputs=2),
    )


def test_float16_is_computed_as_float32():
    g = Graph()
    x = g.input(g.floats(1, 6, 7, 7).astype(np.float16))
    y = g.Conv(x, g.floats(6, 6, 3, 3).astype(np.float16), g.floats(6).astype(np.float16))
    y = g.Resize(g.Mul(y, g.Sigmoid(y)), None, np.float32([1, 1, 2, 2]))
    statistics = np.abs(g.floats(4, 6)).astype(np.float16)
    outputs = g.Softmax(g.Flatten(y)), g.BatchNormalization(x, *statistics), g.Floor(x)
    # The results may round to neighbouring numbers.
    check_on_vulkan(g, *outputs, compare=lambda *results: assert_agree(*results, 2**-10))


def test_casts_and_quantization_round_as_the_cpu_does():
    g = Graph(19)
    edges = np.float32([65519, 65520, -1e6, 2049, 2051, 3e-8, 2**-25, 6.1e-5, 1e-6])
    half = g.Cast(g.input(np.concatenate([SPECIAL, edges, g.floats(99)])), to=TensorProto.FLOAT16)
    x = g.input(np.arange(-600, 600, dtype=np.float32).reshape(2, 3, 200) / 4)
    scales, zeros = np.float32([0.5, 1.5, 4]), np.int8([-3, 0, 100])
    codes = g.QuantizeLinear(x, scales, zeros)
    check_on_vulkan(
        g,
        g.Cast(half, to=TensorProto.FLOAT),
        g.Cast(g.input(np.uint8([0, 7, 255])), to=TensorProto.FLOAT),
        g.QuantizeLinear(x, 0.5),
        g.DequantizeLinear(g.QuantizeLinear(x, 0.5, np.uint8(128)), 0.5, np.uint8(128)),
        codes,
        g.DequantizeLinear(codes, scales, zeros),
        compare=np.testing.assert_equal,
    )


def test_quantized_convolutions():
    g = Graph()
    x = g.input(g.random.integers(0, 256, (1, 6, 7, 7), np.uint8))
    weights = g.random.integers(-127, 128, (4, 3, 3, 3), np.int8)
    # With these scales, float32 is exact.
    ends = 8.0, np.uint8(100)
    scales, bias = np.float32([1, 2, 0.5, 1]) / 32, np.int32([700, -9000, 0, 5])
    check_on_vulkan(
        g,
        g.QLinearConv(x, 0.5, np.uint8(120), weights, scales, np.int8(0), *ends, bias, group=2),
        g.QLinearConv(x, 0.5, np.uint8(128), weights, 1 / 32, np.int8(3), *ends, group=2),
        g.Cast(g.ConvInteger(x, weights, g.input(np.uint8(7)), group=2), to=TensorProto.FLOAT),
    )


BLOCKS = {"axis": 2, "block_size": 2}
CODES = np.full((1, 999, 1, 1), 255, np.uint8)
DECLINED = {
    "no shader for Sin": lambda g, x: g.Sin(x),
    "on int64": lambda g, x: g.Abs(g.input(np.int64([1, -2]))),
    "on float64": lambda g, x: g.Transpose(g.input(np.ones((2, 3)))),
    "on int32": lambda g, x: g.ConvInteger(g.input(CODES), CODES),
    "on uint8": lambda g, x: g.Add(g.input(np.uint8([200])), np.uint8(100)),
    "one or two spatial axes": lambda g, x: g.Conv(
        g.input(g.floats(1, 2, 3, 3, 3)), g.floats(2, 2, 2, 2, 2)
    ),
    "'x1' is not a constant": lambda g, x: g.Conv(x, g.input(g.floats(2, 2, 1, 1))),
    "'at' is not a constant": lambda g, x: g.Gather(x, g.input(np.int64([0]), name="at")),
    "only the first output": lambda g, x: g.MaxPool(x, kernel_shape=[2, 2], outputs=2)[1],
    "casts only to floats": lambda g, x: g.Cast(x, to=TensorProto.UINT8),
    "without blocks": lambda g, x: g.QuantizeLinear(x, np.ones((1, 2, 2, 4), "f"), **BLOCKS),
}


@pytest.mark.parametrize("reason", DECLINED)
def test_declined_forms_run_on_the_cpu(reason):
    g = Graph(21)
    model = g.model(DECLINED[reason](g, g.input(g.floats(1, 2, 4, 4))))
    partition = kerf.info(model, providers=[VULKAN])["partition"]
    assert providers_of(partition) == ["CPUExecutionProvider"]
    assert reason in str(partition)
    results = kerf.InferenceSession(model, providers=[VULKAN]).run(None, g.feed)
    assert_agree(kerf.InferenceSession(model).run(None, g.feed), results)
