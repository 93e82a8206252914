"""What `kerf quantize` makes of a model's layers."""

import numpy as np
import onnx
import onnxruntime as ort
import pytest
from onnx import TensorProto, helper

import kerf
from graphs import Graph, assert_agree, kernels_of, oracle
from quantizing import (
    constants,
    convolve,
    dequantized_from,
    fused_by_onnx_runtime,
    node_named,
    operators,
    perceptron,
    quantized,
    reasons,
    samples_of,
)

both_ways = pytest.mark.parametrize("dynamic", [False, True], ids=["static", "dynamic"])


def residual_network(opset=17):
    g = Graph(opset)
    x = convolve(g, g.input(g.floats(2, 3, 12, 12)), inputs=3)
    x = g.BatchNormalization(x, g.floats(8), g.floats(8), g.floats(8), 1 + g.floats(8) ** 2)
    x = g.MaxPool(g.Relu(x, name="stem"), kernel_shape=[2, 2], strides=[2, 2], name="pooled")
    inner = convolve(g, x)
    inner = g.Clip(inner, 0.0, 6.0) if opset > 10 else g.Clip(inner, min=0.0, max=6.0)
    x = g.Relu(g.Add(x, convolve(g, inner, inputs=1, group=8)))
    x = g.Concat(convolve(g, x, size=1, name="left"), g.Sigmoid(x), axis=1, name="joined")
    x = g.Flatten(g.GlobalAveragePool(x))
    return g, g.model(g.Softmax(g.Gemm(x, g.floats(5, 16) / 4, g.floats(5), transB=1)))


def test_a_convolutional_network_is_fused_by_both_runtimes(tmp_path):
    graph, model = residual_network()
    result, report = quantized(model, samples_of(graph))
    assert report["quantized_layers"] == 5
    assert not operators(result).keys() & {"BatchNormalization", "Relu", "Clip"}
    fused = fused_by_onnx_runtime(result, tmp_path)
    assert (fused["QLinearConv"], fused["QLinearAdd"], fused["QGemm"]) == (4, 1, 1)
    assert (fused["QuantizeLinear"], fused["DequantizeLinear"]) == (1, 0)
    kernels = kernels_of(result, graph.feed)
    assert [kernels.count(f"QLinear{kind}") for kind in ("Conv", "Add", "MatMul")] == [4, 1, 1]


def test_what_only_moves_data_keeps_its_scale():
    graph, model = residual_network()
    result, _ = quantized(model, samples_of(graph))
    for before, after in ("stem", "pooled"), ("left", "joined"):
        assert dequantized_from(result, before)[1:] == dequantized_from(result, after)[1:]


def test_dynamic_layers_are_fused_by_both_runtimes(tmp_path):
    graph = perceptron()
    result, _ = quantized(graph.model("third"), samples_of(graph), dynamic=True)
    assert fused_by_onnx_runtime(result, tmp_path)["DynamicQuantizeMatMul"] == 3
    assert kernels_of(result, graph.feed).count("QLinearMatMul") == 3


@pytest.mark.parametrize(
    ("opset", "options", "expected"),
    [(9, {}, 13), (9, {"per_tensor": True}, 11), (9, {"dynamic": True}, 11), (21, {}, 21),
     (13, {"dynamic": True, "per_tensor": True}, 13)],
)  # fmt: skip
def test_the_opset_rises_only_as_far_as_needed(opset, options, expected):
    graph, model = residual_network(opset)
    result, report = quantized(model, samples_of(graph), **options)
    assert result.opset_import[0].version == report["opset"] == expected
    assert report["quantized_layers"] == 5


@both_ways
def test_each_channel_has_its_own_scale(dynamic):
    g = Graph()
    weights = g.floats(32, 6) * np.float32([1e-4, 1e-2, 1, 1e2, 1e4, 0])
    model = g.model(g.MatMul(g.input(g.floats(64, 32)), weights))
    result, _ = quantized(model, [g.feed], dynamic=dynamic)
    assert_agree(*(oracle(m).run(None, g.feed) for m in (model, result)), 0.03, by_column=True)


@pytest.mark.parametrize("size", [0, 1e-30, 1e-9])
def test_the_bias_of_tiny_weights_neither_overflows_nor_vanishes(size):
    g = Graph()
    weights = g.floats(3, 16)
    weights[1:] *= size
    model = g.model(g.Gemm(g.input(g.floats(4, 16)), weights, np.float32([1, -7, 1e-3]), transB=1))
    result, _ = quantized(model, [g.feed])
    assert dequantized_from(result, node_named(result, "node_gemm0").input[2])[0].dtype == np.int32
    for runtime in ort, kerf:
        (y,) = runtime.InferenceSession(result.SerializeToString()).run(None, g.feed)
        np.testing.assert_allclose(y[:, 1:], [[-7, 1e-3]] * 4, rtol=1e-4)


@pytest.mark.parametrize("channels", [3, 8])
def test_no_pair_of_products_can_saturate(channels):
    g = Graph()
    x = g.input(np.ones((1, channels, 6, 6), np.float32))
    model = g.model(g.Conv(x, 1 + g.floats(16, channels, 3, 3) / 8, name="y"))

    def largest_pair(result):
        codes = dequantized_from(result, node_named(result, "node_y").input[1])[0]
        return np.abs(codes.astype(int).transpose(0, 2, 3, 1).reshape(16, -1)[:, :26]
                      .reshape(16, -1, 2).sum(-1)).max()  # fmt: skip

    assert 120 < largest_pair(quantized(model, [g.feed], 0.01)[0]) <= 128
    assert largest_pair(kerf.quantize(model, calibrate=[g.feed], full_range=True).to_proto()) > 200


def test_the_errors_of_a_channels_weights_cancel():
    g = Graph()
    weights = g.floats(16, 32, 3, 3)
    model = g.model(g.Conv(g.input(g.floats(1, 32, 6, 6)), weights, name="y"))
    result, _ = quantized(model, [g.feed])
    codes, scales, zeros = dequantized_from(result, node_named(result, "node_y").input[1])
    errors = codes - weights / scales.reshape(-1, 1, 1, 1)
    assert codes.dtype == np.int8
    assert not zeros.any()
    assert np.abs(errors).max() < 1
    assert np.abs(errors.sum((1, 2, 3))).max() < 0.501
    assert np.abs(errors.sum((2, 3))).mean() < 0.35


@pytest.mark.parametrize(("low", "high", "stays"), [(-1.0, 0.5, 0), (0.5, 2.0, 1), (-9.0, -1.0, 1)])
def test_a_clip_goes_only_if_rounding_does_its_work(low, high, stays):
    g = Graph()
    model = g.model(convolve(g, g.Clip(convolve(g, g.input(g.floats(1, 8, 8, 8))), low, high)))
    assert operators(quantized(model, samples_of(g))[0])["Clip"] == stays


def test_a_relu_beside_negative_numbers_still_clamps():
    g = Graph()
    x = g.input(g.floats(1, 8, 8, 8))
    joined = g.Concat(g.Relu(convolve(g, x)), convolve(g, x), axis=1)
    quantized(g.model(convolve(g, joined, inputs=16)), samples_of(g))


def test_inner_tensors_may_be_outputs_too():
    g = Graph()
    sums = convolve(g, g.input(g.floats(1, 8, 8, 8)))
    first, second = g.Split(relu := g.Relu(sums), axis=1, outputs=2)
    quantized(g.model(sums, relu, first, convolve(g, second, inputs=4)), samples_of(g))


@both_ways
@pytest.mark.parametrize("bias", [None, (), (6,), (1, 6), (4, 1), (4, 6), "computed"])
@pytest.mark.parametrize("attributes", [{"transB": 1}, {"transA": 1, "alpha": -0.5, "beta": 2.0}])
def test_gemm(dynamic, bias, attributes):
    g = Graph()
    x = g.input(g.floats(16, 4) if "transA" in attributes else g.floats(4, 16))
    weights = g.floats(6, 16) if "transB" in attributes else g.floats(16, 6)
    if bias is not None:
        bias = g.input(g.floats(4, 6)) if bias == "computed" else g.floats(*bias)
    model = g.model(g.Gemm(x, weights, bias, **attributes))
    result, report = quantized(model, samples_of(g), dynamic=dynamic)
    assert [layer["node"] for layer in report["layers"]] == ["node_gemm0"]
    assert "QLinearMatMul" in kernels_of(result, g.feed)


@both_ways
@pytest.mark.parametrize("shape", [(8,), (8, 8, 8), (2, 3, 8, 5)])
def test_a_gemm_of_opset_29_transposes_each_matrix_of_a_stack(dynamic, shape):
    g = Graph(29)
    x, weights = g.floats(*shape), g.floats(8, 6)
    model = g.model(g.Gemm(g.input(x), weights, transA=1))
    result = kerf.quantize(model, **({"dynamic": True} if dynamic else {"calibrate": [g.feed]}))
    assert result.report["quantized_layers"] == 1
    expected = (x.swapaxes(-1, -2) if x.ndim > 1 else x) @ weights
    assert_agree([expected], kerf.InferenceSession(result).run(None, g.feed), 0.04)


@both_ways
def test_layers_of_other_ranks(dynamic):
    g = Graph()
    vector = g.MatMul(g.input(g.floats(16)), g.floats(16, 4))
    column = g.MatMul(g.input(g.floats(9, 16)), g.floats(16, 1))
    line = g.Conv(g.input(g.floats(2, 4, 9)), g.floats(6, 2, 3), g.input(g.floats(6)), group=2)
    volume = g.Conv(g.input(g.floats(1, 2, 4, 4, 4)), g.floats(1, 2, 2, 2, 2))
    _, report = quantized(g.model(vector, column, line, volume), [g.feed], dynamic=dynamic)
    assert report["quantized_layers"] == 4


@both_ways
def test_shared_weights_are_stored_once(dynamic):
    g = Graph()
    table, matrix = g.weight(g.floats(256, 32)), g.weight(g.floats(32, 32) / 6)
    words = [g.Gather(table, g.input(np.array([[3, -1, 200]]))) for _ in range(2)]
    x = g.MatMul(g.Tanh(g.MatMul(g.Add(*words), matrix)), matrix)
    result, report = quantized(g.model(g.MatMul(x, g.Transpose(table))), [g.feed], 0.06, dynamic)
    assert report["quantized_layers"] == 5
    large = sorted((a.size, a.dtype) for a in constants(result).values() if a.size > 256)
    assert large == [(32 * 32, np.int8), (256 * 32, np.int8)]


@both_ways
def test_each_row_of_a_table_has_its_own_scale(dynamic):
    g = Graph()
    table = g.floats(128, 32) * np.logspace(-5, 3, 128, dtype=np.float32)[:, None]
    indices = g.input(np.arange(128))
    model = g.model(g.Gather(table, indices), g.Gather(g.floats(2048, 4), indices))
    result, report = quantized(model, [g.feed], dynamic=dynamic)
    rows = oracle(result).run(None, g.feed)[0]
    assert_agree([table.T], [rows.T], 1 / 127, by_column=True)
    assert report["quantized_layers"] == 1


@both_ways
def test_attention_and_shape_arithmetic_stay_float(dynamic):
    g = Graph()
    x = g.input(g.floats(2, 6, 16), ["batch", "length", 16])
    mask = g.Where(g.input(np.arange(6) < 4, ["length"]), 0.0, -3e38)
    query, key, value = (g.MatMul(x, g.floats(16, 16) / 6) for _ in range(3))
    scores = g.Add(g.MatMul(query, g.Transpose(key, perm=[0, 2, 1])), mask)
    shape = g.Cast(g.Floor(g.Cast(g.Shape(x), to=TensorProto.FLOAT)), to=TensorProto.INT64)
    mixed = g.Reshape(g.MatMul(g.Softmax(scores), value), shape, name="mixed")
    model = g.model(g.Reshape(g.MatMul(mixed, g.floats(16, 16)), [-1, 16]))
    longer = {"x0": g.floats(1, 9, 16), "x1": np.arange(9) < 7}
    result, _ = quantized(model, [g.feed, longer], 0.06, dynamic)
    assert {n.input[0] for n in result.graph.node if "Quantize" in n.op_type} == {"x0", "mixed"}


@pytest.mark.parametrize(
    ("number", "reason"), [(np.nan, "NaN"), (-np.inf, "infinity"), (-3e38, "mask"), (0, "always 0")]
)
def test_a_layer_whose_input_has_no_range_stays_float(number, reason):
    g = Graph()
    odd = g.floats(4, 16) * (number != 0)
    odd[0, 3] = number
    first = g.MatMul(g.input(odd), g.floats(16, 4) / 16, name="odd")
    model = g.model(first, g.MatMul(g.input(g.floats(4, 16)), g.floats(16, 4)))
    _, report = quantized(model, [g.feed])
    assert reason in reasons(report)["node_odd"]
    assert report["quantized_layers"] == 1


def test_a_result_without_a_range_is_not_rounded():
    g = Graph()
    x = g.input(g.floats(1, 8, 4, 4))
    dead = g.Relu(g.Conv(x, g.floats(2, 8, 1, 1), np.float32([-99, -99])))
    masked = g.Conv(x, g.floats(2, 8, 1, 1), np.float32([0, -3e38]))
    result, report = quantized(g.model(dead, masked), [g.feed])
    assert report["quantized_layers"] == 2
    assert dequantized_from(result, dead) is dequantized_from(result, masked) is None


@both_ways
def test_layers_that_cannot_be_quantized_are_listed(dynamic):
    g = Graph()
    x, weights = g.input(g.floats(1, 4, 4, 4)), g.floats(4, 4)
    weights[0, 0] = np.inf
    model = g.model(
        g.MatMul(x, weights, name="infinite"),
        g.MatMul(g.input(g.floats(1, 40000)), g.floats(40000, 2), name="deep"),
        g.ConvTranspose(x, g.floats(4, 2, 2, 2), name="transposed"),
        g.MatMul(g.floats(4, 4), x, name="left"),
        g.MatMul(x, g.floats(4, 4)),
    )
    found = reasons(quantized(model, [g.feed], dynamic=dynamic)[1])
    assert "infinity" in found.pop("node_infinite")
    assert "overflow" in found.pop("node_deep")
    assert found.keys() == {"node_transposed", "node_left"}


@both_ways
@pytest.mark.parametrize("halves_interface", [False, True])
def test_a_float16_model(dynamic, halves_interface):
    g = Graph()
    x = g.Add(g.Gather(g.floats(128, 32), g.input(np.arange(4))), g.input(g.floats(4, 32)))
    model = g.model(g.MatMul(g.Relu(g.MatMul(x, g.floats(32, 64) / 6)), g.floats(64, 8)))
    half = kerf.convert(model, fp16=True, fp16_io=halves_interface).to_proto()
    feed = g.feed | {"x1": g.feed["x1"].astype(np.float16 if halves_interface else np.float32)}
    _, report = quantized(half, [feed], dynamic=dynamic)
    assert report["quantized_layers"] == 3
    assert report["bytes_after"] < 0.65 * report["bytes_before"]


def branching_model():
    g = Graph()
    x = g.Relu(g.MatMul(g.input(g.floats(4, 32)), g.floats(32, 32), name="outer"))
    shared = g.weight(g.floats(32, 64))

    def branch(name, op_type):
        nodes = [
            helper.make_node("MatMul", [x, shared], [f"{name}_sums"], name),
            helper.make_node(op_type, [f"{name}_sums"], [f"{name}_result"]),
        ]
        result = helper.make_tensor_value_info(f"{name}_result", TensorProto.FLOAT, [4, 64])
        return helper.make_graph(nodes, name, [], [result])

    y = g.If(
        g.input(np.array(True)), then_branch=branch("a", "Neg"), else_branch=branch("b", "Abs")
    )
    return g.model(y), [g.feed, g.feed | {"x1": np.array(False)}]


def test_dynamic_quantization_reaches_subgraphs():
    result, report = quantized(*branching_model(), dynamic=True)
    assert report["quantized_layers"] == 3
    assert all(a.dtype == np.int8 for a in constants(result).values() if a.size > 64)


def test_static_quantization_says_that_it_leaves_subgraphs():
    _, report = quantized(*branching_model())
    assert report["quantized_layers"] == 1
    assert ["--dynamic" in reasons(report)[name] for name in "ab"] == [True, True]


def test_each_call_of_a_function_has_its_own_range():
    g = Graph()
    body = [helper.make_node("MatMul", ["a", "b"], ["c"]), helper.make_node("Abs", ["c"], ["d"])]
    x = g.input(g.floats(4, 16))
    for name in "one", "two", "three":
        x = g.Dense(x, g.floats(16, 16) * 9, domain="local", name=name)
    model = g.model(g.Add(x, g.floats(4, 16)))
    opsets = [helper.make_opsetid("", 17)]
    model.functions.append(helper.make_function("local", "Dense", "ab", "d", body, opsets))
    model = onnx.shape_inference.infer_shapes(model)
    _, report = quantized(model, samples_of(g), keep_fp32="node_two")
    assert (report["quantized_layers"], [*reasons(report)]) == (2, ["node_two/MatMul"])


@pytest.mark.parametrize("ir_version", [3, 10])
def test_weights_that_are_listed_as_inputs(ir_version):
    graph = perceptron(opset=8)
    model = graph.model("third")
    model.ir_version = ir_version
    for weight in model.graph.initializer:
        model.graph.input.append(helper.make_tensor_value_info(weight.name, 1, weight.dims))
    result, report = quantized(model, samples_of(graph))
    assert report["quantized_layers"] == 3
    assert [value.name for value in result.graph.input] == ["x0"]


@both_ways
def test_a_model_that_is_quantized_already(dynamic):
    graph = perceptron()
    feeds = samples_of(graph)
    partly, _ = quantized(graph.model("third"), feeds, dynamic=dynamic, keep_fp32="node_second")
    wholly, report = quantized(partly, feeds, dynamic=dynamic)
    assert report["quantized_layers"] == 1
    with pytest.raises(kerf.Error, match="quantized already"):
        kerf.quantize(wholly, dynamic=True)


def test_real_minilm(real_minilm, tmp_path):
    # "the quick brown fox jumps over the lazy dog."
    ids = np.array([[101, 1996, 4248, 2829, 4419, 14523, 2058, 1996, 13971, 3899, 1012, 102]])
    feed = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": ids * 0}
    kerf.quantize(real_minilm, tmp_path / "int8.onnx", dynamic=True, verify=False)
    assert (tmp_path / "int8.onnx").stat().st_size < 0.26 * real_minilm.stat().st_size
    exact, rounded = (
        ort.InferenceSession(path).run(None, feed)[0][0].mean(0)
        for path in (real_minilm, tmp_path / "int8.onnx")
    )
    assert exact @ rounded / np.linalg.norm(exact) / np.linalg.norm(rounded) > 0.985
