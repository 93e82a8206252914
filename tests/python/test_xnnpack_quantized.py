"""The XNNPACK provider on 8-bit codes."""

import numpy as np
import pytest
from onnx import TensorProto

from graphs import Graph
from xnnpack_checks import declined, on_xnnpack

CODE_TYPES = pytest.mark.parametrize("dtype", [np.int8, np.uint8])


def within_a_step(expected, actual):
    """Ties may be rounded either way."""
    for wanted, got in zip(expected, actual, strict=True):
        assert (got.dtype, got.shape) == (wanted.dtype, wanted.shape)
        assert len(np.unique(wanted)) > 3
        difference = np.abs(np.int32(got) - np.int32(wanted))
        assert difference.max() <= 1
        assert difference.mean() < 0.05


def codes(g, dtype, *shape):
    return np.asarray(g.random.integers(0, 256, shape), np.uint8).view(dtype)


def zero(dtype, offset):
    """The code that lies so far from the middle."""
    return np.asarray(np.iinfo(dtype).min + 128 + np.asarray(offset), dtype)


def coded_input(g, dtype, *shape, scale=0.02):
    return g.DequantizeLinear(g.input(codes(g, dtype, *shape)), scale, zero(dtype, -9))


def quantized(g, x, dtype, scale):
    return g.QuantizeLinear(x, scale, zero(dtype, 5))


def weights(g, form, axis, *shape):
    dtype, offset, per_channel = form
    size = [shape[axis]] if per_channel else []
    scales = np.asarray(g.random.uniform(0.005, 0.01, size), np.float32)
    zeros = zero(dtype, np.full(size, offset))
    return g.DequantizeLinear(codes(g, dtype, *shape), scales, zeros, axis=axis)


# The type, the zero point's distance from the middle, and whether each channel has a scale.
WEIGHT_FORMS = [
    (t, offset, each) for t in (np.int8, np.uint8) for offset in (0, 7) for each in (0, 1)
]


@CODE_TYPES
@pytest.mark.parametrize("form", WEIGHT_FORMS)
def test_layers(dtype, form):
    g = Graph()
    x, rows = coded_input(g, dtype, 2, 18, 7, 9), coded_input(g, dtype, 13, 35)
    bias = g.DequantizeLinear(np.int32(g.floats(18) * 9000), 0.00013, axis=0)
    outputs = [
        g.Relu(
            g.Conv(x, weights(g, form, 0, 18, 18, 3, 2), bias, pads=[1, 0, 2, 1], strides=[2, 1])
        ),
        g.Conv(x, weights(g, form, 0, 18, 1, 3, 3), bias, group=18, pads=[1, 1, 1, 1]),
        g.Conv(x, weights(g, form, 0, 6, 9, 1, 1), group=2),
        g.Conv(x, weights(g, form, 1, 6, 18, 1, 1)),
        g.ConvTranspose(x, weights(g, form, 1, 18, 5, 3, 3), strides=[2, 2], pads=[1, 0, 0, 1]),
        g.Gemm(rows, weights(g, form, 0, 18, 35), bias, transB=1),
        g.MatMul(rows, weights(g, form, 1, 35, 11)),
    ]
    on_xnnpack(g, *[quantized(g, y, dtype, 0.13) for y in outputs], agree=within_a_step)


@CODE_TYPES
def test_operators_without_weights(dtype):
    g = Graph()
    x, y = coded_input(g, dtype, 2, 18, 7, 9), coded_input(g, np.int8, 2, 18, 1, 9, scale=0.0137)
    outputs = [g.Relu(g.Add(x, y)), g.Sub(y, x), g.Mul(x, y), g.Max(x, y), g.GlobalAveragePool(x)]
    outputs += [
        g.MaxPool(x, kernel_shape=[3, 2], pads=[1, 1, 0, 0]),
        g.AveragePool(x, kernel_shape=[3, 3]),
    ]
    outputs += [
        g.Sigmoid(x),
        g.Concat(x, y, g.floats(2, 18, 2, 9), axis=2),
        g.Flatten(x),
        g.Softmax(x),
    ]
    outputs.append(g.Resize(x, None, np.float32([1, 1, 2, 2])))
    on_xnnpack(g, *[quantized(g, y, dtype, 0.0213) for y in outputs], agree=within_a_step)


@pytest.mark.parametrize("scale", [1e-14, 1e-6, 600.0])
def test_scales_beyond_xnnpack_are_computed_on_floats(scale):
    g = Graph()
    x, y = coded_input(g, np.int8, 1, 4, 7, 9, scale=scale), coded_input(g, np.int8, 1, 4, 7, 9)
    convolution = g.Conv(x, weights(g, WEIGHT_FORMS[0], 0, 4, 4, 1, 1), g.floats(4))
    outputs = [g.Add(x, y), g.Mul(x, y), g.GlobalAveragePool(x), convolution]

    def agree(expected, actual):
        for wanted, got in zip(expected, actual, strict=True):
            np.testing.assert_allclose(np.int32(got), wanted, atol=1)

    on_xnnpack(g, *[quantized(g, y, np.int8, 0.0213) for y in outputs], agree=agree)


@CODE_TYPES
@pytest.mark.parametrize("form", WEIGHT_FORMS)
def test_linear_convolution(dtype, form):
    g = Graph()
    size = [6] if form[2] else []
    image = g.input(codes(g, dtype, 1, 5, 7, 9)), 0.02, zero(dtype, -9)
    scales = np.asarray(g.random.uniform(0.005, 0.01, size), np.float32)
    kernel = codes(g, form[0], 6, 5, 3, 3), scales, zero(form[0], np.full(size, form[1]))
    y = g.QLinearConv(
        *image, *kernel, 0.13, zero(dtype, 5), np.int32(g.floats(6) * 9000), pads=[1] * 4
    )
    on_xnnpack(g, y, agree=within_a_step)


def test_keeps_a_bias_that_is_finer_than_the_sums():
    g = Graph()
    x = g.DequantizeLinear(g.input(np.int8([[[0, 1, -1, 0]]])), 1.0)
    y = g.Conv(x, g.DequantizeLinear(np.int8([[[1]], [[-1]]]), 1.0), np.float32([0.4, -0.3]))
    on_xnnpack(g, g.QuantizeLinear(y, 0.02, np.int8(0)))


def test_dynamic_quantization():
    g = Graph()
    x, x_zero = g.input(codes(g, np.uint8, 1, 5, 7, 9)), g.input(np.uint8(99))
    sums = g.ConvInteger(x, codes(g, np.uint8, 6, 5, 3, 3), x_zero, np.uint8(120), pads=[1] * 4)
    on_xnnpack(g, g.Mul(g.Cast(sums, to=TensorProto.FLOAT), g.input(np.float32(0.01))))
    assert declined(g.model(sums)) == ["XNNPACK cannot give its exact sums"]


def test_declines_activations_with_a_scale_for_each_channel():
    g = Graph()
    x = g.DequantizeLinear(g.input(codes(g, np.int8, 1, 2, 3)), np.float32([1, 2]))
    assert "one constant scale" in declined(g.model(x))[0]
