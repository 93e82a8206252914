"""Casts and quantized operators against ONNX Runtime, ml_dtypes and ONNX's reference."""

import ml_dtypes
import numpy as np
import pytest
from onnx import TensorProto, helper
from onnx.reference import ReferenceEvaluator

import kerf
from graphs import Graph, check, oracle

seeds = pytest.mark.parametrize("seed", range(12))
ZERO = np.uint8(0)
MICROSOFT = {"domain": "com.microsoft"}


def pick(graph, *choices):
    return choices[graph.random.integers(len(choices))]


def codes(graph, dtype, *shape):
    limits = np.iinfo(dtype)
    return np.asarray(graph.random.integers(limits.min, limits.max, shape, dtype, endpoint=True))


def scales(graph, *shape):
    return np.asarray(graph.random.uniform(0.01, 0.03, shape), np.float32)


def run(graph, *outputs):
    return kerf.InferenceSession(graph.model(*outputs)).run(None, graph.feed)


def cast(values, dtype, **attributes):
    graph = Graph(28)
    to = helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
    return run(graph, graph.Cast(graph.input(values), to=to, **attributes))[0]


def check_codes(graph, output):
    """Results that are rounded from floats may differ by a step, where they are close to a tie."""
    (expected,) = oracle(graph.model(output)).run(None, graph.feed)
    (actual,) = run(graph, output)
    assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape)
    assert np.abs(actual.astype(int) - expected).max() <= 1
    assert np.mean(actual != expected) < 0.05


@pytest.mark.parametrize(
    "name",
    ["float16", "float4_e2m1fn", "float6_e2m3fn", "float6_e3m2fn"]
    + [f"float8_{kind}" for kind in ("e4m3fn", "e4m3fnuz", "e5m2", "e5m2fnuz")],
)
@np.errstate(all="ignore")
def test_every_narrow_float_is_read_and_rounded_to(name):
    dtype = np.dtype(name)
    every = np.arange(2 ** ml_dtypes.finfo(dtype).bits).astype(f"u{dtype.itemsize}").view(dtype)
    wide = every.astype(np.float32)
    np.testing.assert_array_equal(cast(every, np.float32), wide)

    finite = np.unique(wide[np.isfinite(wide)])
    ties = (finite[1:] + finite[:-1]) / 2
    near = [np.nextafter(ties, np.float32(end)) for end in (-np.inf, np.inf)]
    values = np.concatenate([finite, ties, *near, finite * 2, np.float32([np.inf, -np.inf])])
    np.testing.assert_array_equal(
        cast(values, dtype, saturate=0).astype(np.float32), values.astype(dtype).astype(np.float32)
    )


def test_wide_numbers_are_rounded_once():
    assert cast(np.float64([1 + 2**-11 + 2**-40]), np.float16) == 1 + 2**-10
    assert cast(np.int64([2**40 + 2**32 + 1]), ml_dtypes.bfloat16).astype(float) == 2**40 + 2**33


@pytest.mark.parametrize(
    ("attributes", "expected"),
    [
        ({}, [2, 4, 4, 2.0**127]),
        ({"round_mode": "down"}, [2, 2, 2, 2.0**127]),
        ({"round_mode": "nearest", "saturate": 0}, [2, 2, 4, np.nan]),
    ],
)
def test_rounding_to_powers_of_two(attributes, expected):
    powers = cast(np.float32([2, 2.9, 3, np.inf]), ml_dtypes.float8_e8m0fnu, **attributes)
    np.testing.assert_array_equal(powers.astype(float), expected)


def test_strings_keep_every_digit():
    for numbers in np.float32([0.1, -3e20, np.inf, np.nan]), np.int64([2**63 - 1, -7]):
        np.testing.assert_array_equal(cast(cast(numbers, object), numbers.dtype), numbers)
    with pytest.raises(kerf.Error, match="'1x' is no number"):
        cast(np.array(["+1", "1x"], object), np.float32)


@pytest.mark.parametrize("seed", range(40))
def test_quantize_and_dequantize(seed):
    graph = Graph(21, seed)
    shape = [pick(graph, 1, 2, 5, 19, 40) for _ in range(seed % 4)]
    dtype = pick(graph, np.uint8, np.int8, np.uint16, np.int16)
    parameters, attributes = [], {}
    if shape and seed % 3:
        axis = attributes["axis"] = int(graph.random.integers(-len(shape), len(shape)))
        parameters = [shape[axis]]
        if seed % 3 == 2 and shape[axis] > 4:
            block = attributes["block_size"] = pick(graph, 2, 4)
            parameters = list(shape)
            parameters[axis] = -(-shape[axis] // block)
    elif seed % 9 == 0:
        shape.append(0)
    scale, zero = scales(graph, *parameters), codes(graph, dtype, *parameters)
    small = graph.QuantizeLinear(graph.input(graph.floats(*shape)), scale, zero, **attributes)
    check(graph, small, graph.DequantizeLinear(small, scale, zero, **attributes), tolerance=0)


@pytest.mark.parametrize("shape", [(), (3,), (7, 301)])
def test_dynamic_quantization(shape):
    graph = Graph()
    check(graph, *graph.DynamicQuantizeLinear(graph.input(graph.floats(*shape)), outputs=3))


@seeds
def test_integer_matmul_is_exact(seed):
    graph = Graph(seed=seed)
    rows, columns = pick(graph, 0, 1, 7, 200), pick(graph, 1, 19, 140)
    depth = pick(graph, 1, 30, 700)
    a = codes(graph, pick(graph, np.uint8, np.int8), *pick(graph, [], [2], [2, 1]), rows, depth)
    b = codes(graph, pick(graph, np.uint8, np.int8), *pick(graph, [], [2]), depth, columns)
    a_zero = codes(graph, a.dtype, *pick(graph, [], [*a.shape[:-1], 1]))
    b_zero = codes(graph, b.dtype, *pick(graph, [], [columns]))
    (sums,) = run(graph, graph.MatMulInteger(graph.input(a), b, a_zero, b_zero))
    np.testing.assert_array_equal(sums, (a.astype(float) - a_zero) @ (b.astype(float) - b_zero))


def test_sums_beyond_the_precision_of_float32():
    graph = Graph()
    largest = np.full(3001, 255, np.uint8)
    assert run(graph, graph.MatMulInteger(graph.input(largest), largest))[0] == 3001 * 255 * 255


@pytest.mark.parametrize("seed", range(24))
def test_integer_convolution(seed):
    graph = Graph(seed=seed)
    axes, groups, filters = 1 + seed % 3, pick(graph, 1, 1, 3), pick(graph, 1, 5)

    def each(*choices):
        return [pick(graph, *choices) for _ in range(axes)]

    attributes = {"group": groups}
    if seed % 4:
        attributes |= {"strides": each(1, 2), "dilations": each(1, 2)}
        attributes["pads"] = each(0, 1, 3) + each(0, 2)
    channels = pick(graph, 1, 4, 33)
    x = graph.input(codes(graph, np.uint8, 2, groups * channels, *each(5, 8, 19)))
    w = codes(
        graph, np.uint8, groups * filters, channels, *(each(1, 2, 3) if seed % 8 else each(1))
    )
    x_zero, w_zero = codes(graph, np.uint8), codes(graph, np.uint8)
    check(graph, graph.ConvInteger(x, w, x_zero, w_zero, **attributes))

    bias = codes(graph, np.int16, len(w)).astype(np.int32)
    operands = x, 0.02, x_zero, w, scales(graph, len(w)), w_zero, 0.7, np.uint8(120), bias
    check_codes(graph, graph.QLinearConv(*operands, **attributes))


@pytest.mark.parametrize(
    ("op_type", "operands", "attributes"),
    [
        ("QLinearAdd", 2, {}),
        ("QLinearMul", 2, {}),
        ("QLinearWhere", 2, {}),
        ("QLinearConcat", 3, {"axis": 1}),
        ("QLinearSigmoid", 1, {}),
        ("QLinearLeakyRelu", 1, {"alpha": 0.2}),
        ("QLinearSoftmax", 1, {"axis": 2, "opset": 11}),
        ("QLinearSoftmax", 1, {"axis": 1, "opset": 13}),
        ("QLinearAveragePool", 1, {"kernel_shape": [3, 2], "pads": [1, 0, 1, 1]}),
        ("QLinearAveragePool", 1, {"kernel_shape": [3, 2], "channels_last": 1}),
        ("QLinearGlobalAveragePool", 1, {"channels_last": 0}),
        ("QLinearGlobalAveragePool", 1, {"channels_last": 1}),
    ],
)
@pytest.mark.parametrize("dtype", [np.uint8, np.int8])
def test_quantized_forms_of_float_operators(op_type, operands, attributes, dtype):
    graph = Graph()
    shape, middle = (3, 4, 5, 6), dtype(np.iinfo(dtype).min + 120)
    inputs = []
    for _ in range(operands):
        inputs += graph.input(codes(graph, dtype, *shape)), scales(graph), middle
    result = [1 / 256, dtype(np.iinfo(dtype).min)] if "Softmax" in op_type else [0.0213, middle]
    inputs = result + inputs if "Concat" in op_type else inputs + result
    if "Where" in op_type:
        inputs.insert(0, graph.floats(*shape) > 0)
    check_codes(graph, getattr(graph, op_type)(*inputs, **attributes, **MICROSOFT))


def test_quantized_mean():
    graph = Graph()
    x = graph.input(np.uint8([[10, 20, 60], [0, 3, 3]]))
    mean = graph.QLinearReduceMean(x, 1.0, np.uint8(1), 0.5, axes=[1], keepdims=0, **MICROSOFT)
    assert run(graph, mean)[0].tolist() == [58, 2]


@seeds
def test_scaled_products(seed):
    graph = Graph(seed=seed)
    a, b = graph.input(codes(graph, np.uint8, 9, 9)), codes(graph, np.uint8, 9, 9)
    per_column = pick(graph, [], [9])
    a_zero, b_zero = codes(graph, np.uint8), codes(graph, np.uint8, *per_column)
    b_scale, bias = scales(graph, *per_column), pick(graph, None, graph.floats(9))
    operands = a, 0.02, a_zero, b, b_scale, b_zero
    gemm = {"transA": seed % 2, "transB": seed // 2 % 2, "alpha": 0.5, **MICROSOFT}
    addend = codes(graph, np.int16, 9).astype(np.int32)
    x = graph.input(graph.floats(2, 3, 9))
    check(
        graph,
        graph.MatMulIntegerToFloat(a, b, 0.02, b_scale, a_zero, b_zero, bias, **MICROSOFT),
        graph.DynamicQuantizeMatMul(x, b, b_scale, b_zero, bias, **MICROSOFT),
        graph.QGemm(*operands, addend, **gemm),
    )
    check_codes(graph, graph.QGemm(*operands, addend, 0.3, np.uint8(128), **gemm))
    check_codes(graph, graph.QLinearMatMul(*operands, 0.3, np.uint8(128)))


@seeds
def test_matmul_with_blocks_of_few_bits(seed):
    graph = Graph(seed=seed)
    bits, block = (2, 4, 8)[seed % 3], pick(graph, 16, 32, 128)
    depth, columns = pick(graph, 16, 75, 600), pick(graph, 1, 5, 130)
    blocks = -(-depth // block)
    zeros = pick(graph, None, codes(graph, np.uint8, columns, -(-blocks * bits // 8)))
    if seed % 6 == 4:
        zeros = graph.floats(columns, blocks)
    result = graph.MatMulNBits(
        graph.input(graph.floats(2, 3, depth)),
        codes(graph, np.uint8, columns, blocks, block * bits // 8),
        scales(graph, columns, blocks),
        zeros,
        None,
        pick(graph, None, graph.floats(columns)),
        **{"K": depth, "N": columns, "bits": bits, "block_size": block, **MICROSOFT},
    )
    check(graph, result)


@seeds
def test_unpack_undoes_pack(seed):
    graph = Graph(29, seed)
    radix, group = pick(graph, (2, 62), (3, 5), (8, 1), (11, 18), (256, 7))
    attributes = {"radix": radix, "group_size": group, "axis": seed % 3}
    x = graph.random.integers(0, radix, (3, 70, 8), np.uint8)
    word = pick(graph, TensorProto.UINT8, TensorProto.UINT32)
    packed = graph.Pack(graph.input(x), output_type=word, **attributes)
    words, back = run(graph, packed, graph.Unpack(packed, x.shape[seed % 3], **attributes))
    expected = ReferenceEvaluator(graph.model(packed)).run(None, graph.feed)[0]
    np.testing.assert_array_equal(words, expected)
    np.testing.assert_array_equal(back, x)


BYTES_OF_256_ELEMENTS = {
    **{"q1_0": 36, "q2_0": 72, "q4_0": 144, "q4_1": 160, "q5_0": 176, "q5_1": 192, "q8_0": 272},
    **{"q2_k": 84, "q3_k": 110, "q4_k": 144, "q5_k": 176, "q6_k": 210, "q8_k": 292, "q8_1": 288},
    **{"iq4_nl": 144, "iq4_xs": 136, "tq1_0": 54, "tq2_0": 66, "mxfp4": 136, "nvfp4": 144},
}


@pytest.mark.parametrize(("name", "size"), BYTES_OF_256_ELEMENTS.items())
@np.errstate(all="ignore")
def test_block_formats(name, size):
    graph = Graph(29)
    x = graph.input(codes(graph, np.uint8, 4 * size))
    y = graph.DequantizePacked(x, format=f"gguf:{name}", shape=[4, 256], output_dtype=1)
    expected = ReferenceEvaluator(graph.model(y)).run(None, graph.feed)[0]
    # Denormals are flushed to zero.
    np.testing.assert_allclose(run(graph, y)[0], expected, rtol=0, atol=np.finfo("f").tiny)


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda g, x: g.DequantizeLinear(x, scales(g, 3)), r"have the shape \[4\]"),
        (lambda g, x: g.DequantizeLinear(x, scales(g, 2, 3), block_size=2), r"shape \[2, 2\]"),
        (lambda g, x: g.MatMulInteger(x, x), "cannot be multiplied"),
        (
            lambda g, x: g.QLinearMatMul(
                x, scales(g, 2), ZERO, np.ones(4, "u1"), 1.0, ZERO, 1.0, ZERO
            ),
            "with a vector",
        ),
        (lambda g, x: g.BitCast(x, to=TensorProto.FLOAT), "differ in width"),
        (lambda g, x: g.Pack(x, bits=2), "must be below 4"),
        (lambda g, x: g.Unpack(x, 99, bits=2), "99 codes take 25 words"),
        (
            lambda g, x: g.DequantizePacked(x, format="gguf:iq1_s", shape=[256], output_dtype=1),
            "iq1_s",
        ),
    ],
)
def test_bad_nodes_are_explained(build, message):
    graph = Graph(29)
    output = build(graph, graph.input(np.full((2, 4), 9, np.uint8)))
    with pytest.raises(kerf.Error, match=message):
        run(graph, output)
