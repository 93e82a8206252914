"""`convert --fp16` halves what it safely can, and says what it leaves."""

import json

import numpy as np
import onnx
import pytest
from onnx import TensorProto, parser

import kerf
from graphs import Graph, assert_agree, oracle
from test_backend import NODE_CASES
from test_cases import CASES, FOLDER, expecting, read_tensors
from test_opset import FUNCTIONS, is_valid


def halved(model, *feeds, **options):
    """The FP16 form and its float32 layers. It is valid, and close in both runtimes."""
    result = kerf.convert(model, fp16=True, **options)
    proto = result.to_proto()
    onnx.checker.check_model(proto, full_check=True)
    for feed in feeds:
        expected = oracle(model).run(None, feed)
        assert_agree(expected, oracle(proto).run(None, feed), 1e-2)
        assert_agree(expected, kerf.InferenceSession(result).run(None, feed), 1e-2)
    return proto, {entry["node"]: entry["reason"] for entry in result.report["kept_float32"]}


def types_of(model):
    graph = onnx.shape_inference.infer_shapes(model).graph
    infos = [*graph.value_info, *graph.input, *graph.output]
    types = {info.name: info.type.tensor_type.elem_type for info in infos}
    return types | {weight.name: weight.data_type for weight in graph.initializer}


def operators(model):
    return [node.op_type for node in model.graph.node]


def test_command_halves_the_file_with_a_cast_at_each_end(cli, classifier, tmp_path):
    output = tmp_path / "half.onnx"
    report = json.loads(cli("convert", classifier, "-o", output, "--fp16", "--opset", 11, "--json"))
    assert (report["verified"], report["kept_float32"], report["opset"]) == (True, [], 11)
    assert output.stat().st_size < 0.52 * classifier.stat().st_size
    model = onnx.load(output)
    onnx.checker.check_model(model, full_check=True)
    assert [i for i, op in enumerate(operators(model)) if op == "Cast"] == [
        0,
        len(model.graph.node) - 1,
    ]
    feed = {"image": np.random.default_rng(0).random((2, 3, 96, 96), np.float32)}
    assert_agree(oracle(classifier).run(None, feed), oracle(output).run(None, feed), 1e-2)


def test_half_inputs_and_outputs(classifier):
    model, _ = halved(classifier, fp16_io=True)
    assert "Cast" not in operators(model)
    for info in *model.graph.input, *model.graph.output:
        assert info.type.tensor_type.elem_type == TensorProto.FLOAT16


def test_layers_that_overflow_stay():
    g = Graph()
    x = g.MatMul(g.input(g.floats(4, 64)), 100 * g.floats(64, 64))
    mean = g.ReduceMean(g.Mul(x, x, name="square"), axes=[1], name="mean")
    y = g.MatMul(g.Div(x, g.Sqrt(mean, name="root")), g.floats(64, 64), name="last")
    model, kept = halved(g.model(y), g.feed, inputs=g.feed)
    assert list(kept) == ["node_square", "node_mean", "node_root"]
    assert "reaches" in kept["node_square"]
    assert {weight.data_type for weight in model.graph.initializer} == {TensorProto.FLOAT16}


@pytest.mark.parametrize("verify", [True, False])
def test_a_mask_stays_up_to_its_softmax_even_if_the_sample_hides_nothing(verify):
    g = Graph()
    scores = g.MatMul(g.input(g.floats(2, 8)), g.floats(8, 8))
    hidden = g.Cast(g.input(np.ones((2, 8), np.int64), name="hidden"), to=TensorProto.FLOAT)
    masked = g.Add(scores, g.Mul(hidden, np.finfo(np.float32).min), name="masked")
    y = g.MatMul(g.Softmax(masked, name="softmax"), g.floats(8, 8))
    sample = g.feed | {"hidden": np.zeros((2, 8), np.int64)}
    _, kept = halved(g.model(y), g.feed, sample, inputs=sample, verify=verify)
    assert list(kept) == ["node_masked", "node_softmax"]


def test_an_epsilon_does_not_vanish():
    g = Graph()
    x = g.input(np.zeros((2, 4), np.float32))
    y = g.Div(x, g.Sqrt(g.Add(g.Mul(x, x), 1e-12, name="guarded")))
    _, kept = halved(g.model(y), g.feed)
    assert "1e-12" in kept["node_guarded"]


def test_layers_that_lose_precision_are_found():
    g = Graph()
    x = g.Relu(g.MatMul(g.input(g.floats(4, 64)), g.floats(64, 64) / 8))
    x = g.Sub(g.Add(x, 3000.0, name="up"), 3000.0, name="down")
    model, kept = halved(g.model(g.MatMul(x, g.floats(64, 64))), g.feed)
    assert set(kept) == {"node_up", "node_down"}
    assert types_of(model)["w0"] == TensorProto.FLOAT16


@pytest.mark.parametrize("opset", [11, 13, 19])
def test_sizes_and_scales_stay_exact(opset):
    g = Graph(opset)
    x = g.Relu(g.input(g.floats(1, 1, 2, 4099), [1, 1, "height", "width"]))
    sizes = g.Mul(g.Cast(g.Shape(x), to=TensorProto.FLOAT), np.float32([1, 1, 1.5, 1.0]))
    none = np.float32([]) if opset == 11 else None
    y = g.Resize(x, none, none, g.Cast(g.Floor(sizes), to=TensorProto.INT64))
    y = g.Resize(y, none, g.Mul(np.float32([1, 1, 1, 1.0003]), np.float32([1, 1, 2, 1])))
    model, kept = halved(g.model(y), g.feed)
    assert (kept, operators(model).count("Cast")) == ({}, 4)


def test_keeping_by_name_and_by_operator():
    g = Graph()
    y = g.MatMul(g.input(g.floats(2, 64)), g.floats(64, 64) / 8, name="first")
    model = g.model(g.Tanh(g.MatMul(g.Relu(y), g.floats(64, 64) / 8), name="tanh"))
    result, kept = halved(model, g.feed, keep_fp32=["node_first", "Tanh"])
    assert list(kept) == ["node_first", "node_tanh"]
    assert [types_of(result)[name] for name in ("w0", "w1")] == [1, TensorProto.FLOAT16]
    assert halved(model, g.feed, keep_fp32=["*_f?rst", "node_tan*"])[1] == kept
    with pytest.raises(kerf.Error, match="`kerf info --nodes` lists them"):
        kerf.convert(model, fp16=True, keep_fp32=["/backbone/*"])
    with pytest.raises(kerf.Error, match="did you mean 'Tanh'"):
        kerf.convert(model, fp16=True, keep_fp32=["Tahn"])


@pytest.mark.parametrize("condition", [True, False])
def test_functions_and_subgraphs(condition):
    feed = {"x": Graph().floats(2, 3), "c": np.array(condition)}
    model, _ = halved(parser.parse_model(FUNCTIONS), feed)
    branches = [attribute.g for attribute in model.graph.node[-1].attribute]
    assert [branch.node[-1].op_type for branch in branches] == ["Cast", "Cast"]


@pytest.mark.parametrize("fp16_io", [False, True])
def test_every_operator_keeps_valid_types(fp16_io):
    for name, case in NODE_CASES.items():
        if "_expanded" not in name:
            result = kerf.convert(case.model, fp16=True, fp16_io=fp16_io, verify=False)
            assert is_valid(result.to_proto()) or not is_valid(case.model), name


@expecting("run")
def test_cases_survive(name):
    path = FOLDER / name / "model.onnx"
    feed = read_tensors(FOLDER / name / "test_data_set_0", "input")
    result = kerf.convert(path, fp16=True, inputs=feed)
    assert is_valid(result.to_proto()) or not is_valid(path)
    expected = read_tensors(FOLDER / name / "test_data_set_0", "output")
    sessions = [kerf.InferenceSession(result)]
    if CASES[name]["onnxruntime"]:
        sessions.append(oracle(result.to_proto()))
    for session in sessions:
        assert_agree(list(expected.values()), session.run(list(expected), feed), 1e-2)
