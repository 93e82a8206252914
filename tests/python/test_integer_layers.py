"""Quantized graphs run on their codes, and agree with ONNX Runtime's plain reading of them."""

import ml_dtypes
import numpy as np
import pytest
from onnx import TensorProto
from onnx.reference import ReferenceEvaluator

import kerf
from graphs import Graph, assert_agree, check, kernels_of, oracle

both_types = pytest.mark.parametrize("dtype", [np.uint8, np.int8])


class Quantized(Graph):
    """Spells layers as a quantizer does, between DequantizeLinear and QuantizeLinear."""

    def __init__(self, dtype, seed=0, opset=21):
        super().__init__(opset, seed)
        self.dtype = dtype

    def codes(self, *shape, dtype=None):
        dtype = dtype or self.dtype
        limits = ml_dtypes.iinfo(dtype)
        return np.asarray(self.random.integers(limits.min, limits.max + 1, shape)).astype(dtype)

    def coding(self):
        zero = np.iinfo(self.dtype).min + self.random.integers(90, 160)
        return float(self.random.uniform(0.02, 0.04)), self.dtype(zero)

    def data(self, *shape, declared=None):
        return self.DequantizeLinear(self.input(self.codes(*shape), declared), *self.coding())

    def weights_of(self, *shape, axis=0, zeros=False):
        """With a scale for each position on the axis, unless that is None."""
        count = () if axis is None else (shape[axis],)
        depth = np.prod(shape) / shape[axis or 0]
        scales = np.float32(self.random.uniform(0.5, 1, count) / 100 / np.sqrt(depth))
        points = self.codes(*count, dtype=np.int8) // 4 * np.int8(zeros)
        return self.DequantizeLinear(
            self.codes(*shape, dtype=np.int8), scales, points, axis=axis or 0
        )

    def quantized(self, value):
        return self.QuantizeLinear(value, *self.coding())

    def rounded(self, value):
        coding = self.coding()
        return self.DequantizeLinear(self.QuantizeLinear(value, *coding), *coding)

    def check_codes(self, value, kernels, steps=1):
        """A result near a tie may round either way, and later layers pass that on."""
        model = self.model(self.quantized(value))
        (expected,) = oracle(model).run(None, self.feed)
        (actual,) = kerf.InferenceSession(model, kerf.SessionOptions(2)).run(None, self.feed)
        assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape)
        assert len(np.unique(expected)) > 8
        assert np.abs(actual.astype(int) - expected).max() <= steps
        assert np.mean(actual != expected) < 0.01
        assert [kind for kind in kernels_of(model, self.feed) if kind != "Transpose"] == kernels


@both_types
@pytest.mark.parametrize(
    ("image", "weights", "attributes"),
    [
        ((2, 3, 20, 17), (20, 3, 5, 5), {"strides": [2, 2], "pads": [2, 1, 2, 0]}),
        ((1, 40, 9, 9), (70, 40, 1, 1), {}),
        ((1, 24, 9, 11), (24, 1, 3, 3), {"group": 24, "auto_pad": "SAME_UPPER"}),
        ((1, 12, 9, 11), (18, 4, 3, 3), {"group": 3, "dilations": [2, 1]}),
        ((3, 6, 30), (9, 6, 3), {"pads": [1, 1]}),
        ((1, 4, 5, 6, 7), (9, 4, 2, 3, 2), {}),
    ],
)
@pytest.mark.parametrize("axis", [0, None])
def test_a_convolution_goes_from_codes_to_codes(dtype, image, weights, attributes, axis):
    g = Quantized(dtype)
    bias = g.DequantizeLinear(g.codes(weights[0], dtype=np.int16).astype(np.int32), 1e-5)
    filters = g.weights_of(*weights, axis=axis, zeros=dtype == np.uint8)
    g.check_codes(g.Relu(g.Conv(g.data(*image), filters, bias, **attributes)), ["QLinearConv"])


@both_types
@pytest.mark.parametrize("form", ["MatMul", "Gemm", "Transpose"])
def test_a_dense_layer_goes_from_codes_to_codes(dtype, form):
    g = Quantized(dtype)
    x = g.data(21, 50, declared=["rows", 50])
    if form == "Gemm":
        y = g.Gemm(x, g.weights_of(35, 50), g.floats(35), transB=1)
    else:
        weights = g.Transpose(g.weights_of(35, 50)) if form == "Transpose" else None
        y = g.Add(g.MatMul(x, weights or g.weights_of(50, 35, axis=1)), g.floats(35))
    g.check_codes(y, ["QLinearMatMul"])


@both_types
def test_scales_along_the_depth_are_applied_to_the_weights(dtype):
    g = Quantized(dtype)
    check(g, g.MatMul(g.data(9, 30), g.weights_of(30, 30, axis=0)))


def test_a_sum_that_would_overflow_is_taken_in_floats():
    g = Quantized(np.uint8)
    largest = np.full((1, 40000), 255, np.uint8)
    x = g.DequantizeLinear(g.input(largest), 1 / 256)
    check(g, g.MatMul(x, g.DequantizeLinear(largest.T, 1 / 256)), tolerance=1e-3)


@both_types
def test_an_activation_between_codes_is_a_table_of_its_layer(dtype):
    g = Quantized(dtype)
    x = g.rounded(g.Conv(g.data(1, 8, 12, 12), g.weights_of(16, 8, 3, 3)))
    g.check_codes(g.Mul(x, g.rounded(g.Sigmoid(x))), ["QLinearConv"], steps=3)


@both_types
def test_a_residual_block_stays_in_codes(dtype):
    g = Quantized(dtype)
    x = g.data(2, 16, 12, 12)
    y = g.rounded(g.Conv(x, g.weights_of(16, 16, 3, 3), pads=[1] * 4))
    g.check_codes(g.Relu(g.Add(x, y)), ["QLinearConv", "QLinearAdd"], steps=2)


@both_types
def test_a_sum_that_broadcasts_is_right(dtype):
    g = Quantized(dtype)
    kernels = ["DequantizeLinear", "DequantizeLinear", "Add", "QuantizeLinear"]
    g.check_codes(g.Add(g.data(4, 30, 5), g.data(30, 1)), kernels)


@both_types
@pytest.mark.parametrize("window", [2, 5])
def test_pooling_and_joining_stay_in_codes(dtype, window):
    g = Quantized(dtype)
    x = g.data(1, 20, 9, 9)
    pooled = g.MaxPool(x, kernel_shape=[window] * 2, auto_pad="SAME_LOWER")
    model = g.model(g.quantized(g.Concat(x, pooled, axis=1)))
    expected = oracle(model).run(None, g.feed)
    np.testing.assert_array_equal(kerf.InferenceSession(model).run(None, g.feed), expected)
    assert set(kernels_of(model, g.feed)) <= {"Transpose", "MaxPool", "Lookup", "Concat"}


@both_types
@pytest.mark.parametrize(
    ("shape", "attributes"),
    [
        ((2, 70, 9, 8), {"kernel_shape": [3, 3], "pads": [1] * 4}),
        ((1, 9, 9, 8), {"kernel_shape": [3, 2], "pads": [1, 0, 1, 1], "count_include_pad": 1}),
        ((1, 17, 20), {"kernel_shape": [3], "strides": [2], "dilations": [2], "ceil_mode": 1}),
        ((1, 8, 4, 5, 6), {"kernel_shape": [2, 3, 2]}),
        ((3, 130, 3, 2), None),
    ],
)
def test_averages_stay_in_codes(dtype, shape, attributes):
    g = Quantized(dtype)
    x = g.data(*shape)
    means = g.AveragePool(x, **attributes) if attributes else g.GlobalAveragePool(x)
    g.check_codes(means, ["QLinearAveragePool"])


def test_a_maximum_and_a_later_average_share_their_image():
    g = Quantized(np.uint8)
    x = g.data(1, 8, 6, 6)
    most = g.quantized(g.MaxPool(x, kernel_shape=[2, 2]))
    check(g, most, g.quantized(g.AveragePool(x, kernel_shape=[3, 3])))


def test_the_average_of_a_large_image_loses_nothing():
    g = Graph()
    coding = 1.0, np.uint8(0)
    x = g.DequantizeLinear(g.input(np.full((1, 1, 3000, 3000), 201, np.uint8)), *coding)
    model = g.model(g.QuantizeLinear(g.GlobalAveragePool(x), *coding))
    assert kerf.InferenceSession(model).run(None, g.feed)[0].item() == 201


@both_types
def test_a_negative_scale_turns_the_order_of_codes(dtype):
    g = Quantized(dtype)
    x = g.DequantizeLinear(g.input(g.codes(1, 4, 6, 6)), -0.5, dtype(3))
    check(g, g.MaxPool(x, kernel_shape=[2, 2]), tolerance=0)


@both_types
def test_an_enlarged_image_stays_in_codes(dtype):
    g = Quantized(dtype)
    x = g.rounded(g.Conv(g.data(1, 8, 6, 6), g.weights_of(8, 8, 1, 1)))
    x = g.Resize(x, None, np.float32([1, 1, 2, 2]))
    kernels = ["QLinearConv", "Resize", "QLinearConv"]
    g.check_codes(g.Conv(x, g.weights_of(8, 8, 3, 3)), kernels, steps=2)


def test_a_layer_whose_floats_are_wanted_too_gives_both():
    g = Quantized(np.uint8)
    y = g.Conv(g.data(1, 8, 6, 6), g.weights_of(8, 8, 1, 1))
    check(g, y, g.quantized(g.Floor(y)), g.Shape(g.rounded(y)))


@pytest.mark.parametrize("per_column", [(), (40,)])
@both_types
def test_a_dynamically_quantized_layer_is_two_kernels(dtype, per_column):
    g = Quantized(dtype)
    x, scale, zero = g.DynamicQuantizeLinear(g.input(g.floats(2, 7, 33)), outputs=3)
    sums = g.MatMulInteger(x, g.codes(33, 40), zero, g.codes(*per_column))
    factor = g.Mul(scale, np.float32(g.random.uniform(0.01, 0.02, per_column)))
    y = g.Relu(g.Add(g.Mul(g.Cast(sums, to=TensorProto.FLOAT), factor), g.floats(40)))
    model = g.model(y)
    # Without VNNI, ONNX Runtime saturates products of uint8 and int8.
    expected = ReferenceEvaluator(model).run(None, g.feed)
    assert_agree(expected, kerf.InferenceSession(model).run(None, g.feed))
    kernels = kernels_of(model, g.feed)
    assert [kind for kind in kernels if kind != "Mul"] == ["DynamicQuantizeLinear", "QLinearMatMul"]


def test_the_qlinear_operators_are_the_same_layers():
    g = Quantized(np.uint8)
    x, weights = g.input(g.codes(1, 8, 9, 9)), g.codes(16, 8, 3, 3, dtype=np.int8)
    bias = g.codes(16, dtype=np.int16).astype(np.int32)
    y = g.QLinearConv(x, *g.coding(), weights, 0.001, np.int8(0), *g.coding(), bias)
    y = g.QLinearMatMul(y, *g.coding(), g.codes(7, 5), 0.002, np.uint8(128), *g.coding())
    kernels = kernels_of(g.model(y), g.feed)
    assert [kind for kind in kernels if kind != "Transpose"] == ["QLinearConv", "QLinearMatMul"]


@pytest.mark.parametrize("dtype", [ml_dtypes.int4, ml_dtypes.uint4, np.int8, np.uint8])
@pytest.mark.parametrize("block", [0, 32])
@pytest.mark.parametrize("rows", [1, 9])
@pytest.mark.parametrize("transposed", [0, 1])
def test_dequantized_weights_stay_codes(dtype, block, rows, transposed):
    g = Quantized(dtype)
    depth = 256 if rows == 1 else 150
    order = slice(None, None, -1 if transposed else 1)
    shape = (-(-depth // block), 70)[order] if block else (70,)
    weights = g.DequantizeLinear(
        g.codes(*(depth, 70)[order]),
        np.float32(g.random.uniform(0.01, 0.02, shape)),
        g.codes(*shape) if transposed else None,
        axis=transposed if block else 1 - transposed,
        block_size=block,
    )
    model = check(g, g.Gemm(g.input(g.floats(rows, depth)), weights, transB=transposed))
    assert kernels_of(model, g.feed) == ["MatMulNBits"]


def test_a_float_convolution_dequantizes_its_filter_once():
    g = Quantized(np.int8)
    model = check(g, g.Conv(g.input(g.floats(1, 60, 5, 5)), g.weights_of(64, 60, 3, 3)))
    assert "DequantizeLinear" not in kernels_of(model, g.feed)
