"""`optimize` on whole models: what it keeps, how deep it reaches, and how it is verified."""

import json

import numpy as np
import onnx
import pytest
from onnx import helper, parser

import kerf
from bench import models
from graphs import Graph, assert_agree, oracle
from test_cases import FOLDER, assert_runs_right, expecting, read_tensors
from test_optimize_rules import conv, normalize, operators, optimized


def parse(text):
    return parser.parse_model('<ir_version: 10, opset_import: ["": 17, "local": 1]>' + text)


def passes_full_check(path):
    try:
        onnx.checker.check_model(path, full_check=True)
    except (onnx.checker.ValidationError, onnx.shape_inference.InferenceError):
        return False
    return True


@expecting("run")
def test_awkward_files_survive(name, tmp_path):
    source, path = FOLDER / name / "model.onnx", tmp_path / "model.onnx"
    feed = read_tensors(FOLDER / name / "test_data_set_0", "input")
    report = kerf.optimize(source, path, inputs=feed).report
    assert report["verified"]
    assert report["nodes_after"] <= report["nodes_before"]
    if not (tmp_path / "model.onnx.data").exists():
        assert path.stat().st_size <= source.stat().st_size
    assert_runs_right(name, path)
    if passes_full_check(source):
        onnx.checker.check_model(path, full_check=True)
        if name != "nameless-and-duplicate-nodes":  # ONNX Runtime refuses the original.
            assert_agree(oracle(source).run(None, feed), oracle(path).run(None, feed))


def test_a_constant_if_becomes_its_branch():
    model = parse("""
        g (float[n, 3] x) => (float[n, 3] y) <int64 one = {1}, int64 three = {3}> {
            shape = Shape(x)
            width = Gather(shape, one)
            is_narrow = Equal(width, three)
            t = Tanh(x)
            y = If(is_narrow) <
                then_branch = a () => (float[n, 3] r) { u = Neg(t) r = Add(u, x) },
                else_branch = b () => (float[n, 3] s) { s = Exp(x) }>
        }""")
    model.graph.node[3].name = model.graph.node[4].attribute[0].g.node[0].name = "twice"
    result = optimized(model, {"x": np.ones((2, 3), "f")})
    assert operators(result.graph) == "Tanh Neg Add"


def test_subgraphs_are_optimized_with_what_is_known_outside():
    model = parse("""
        g (float[2] x, int64 trips) => (float[N] y) {
            one = Constant<value_float = 1.0>()
            alias = Identity(x)
            unread = Exp(x)
            y = Loop(trips, , x) <body = b (int64 i, bool go, float[K] v) => (bool on, float[M] w) {
                on = Identity(go)
                dead = Neg(unread)
                same = Mul(alias, one)
                length = Shape(v)
                flat = Reshape(v, length)
                w = Concat<axis = 0>(flat, same)
            }>
        }""")
    result = optimized(model, {"x": np.float32([1, 2]), "trips": np.array(3)})
    assert operators(result.graph) == "Loop"
    assert operators(result.graph.node[0].attribute[0].g) == "Identity Concat"


def test_an_inlined_name_does_not_clash_with_one_in_a_later_subgraph():
    model = parse("""
        g (float[2] x, bool c) => (float[2] y) <bool always = {1}> {
            t = If(always) <
                then_branch = a () => (float[2] r) { r = Tanh(x) },
                else_branch = b () => (float[2] r) { r = Exp(x) }>
            y = If(c) <
                then_branch = d () => (float[2] s) { r = Exp(x) s = Sub(r, t) },
                else_branch = e () => (float[2] s) { s = Neg(x) }>
        }""")
    result = optimized(model, {"x": np.float32([1, 2]), "c": np.array(True)})
    assert operators(result.graph) == "Tanh If"


def test_functions_are_optimized_for_every_caller():
    model = parse("""
        g (float[2] x) => (float[2] y) { t = local.F<slope = 0.1>(x) y = local.F<slope = 0.5>(t) }
        <domain: "local", opset_import: ["": 17]>
        F<slope>(a) => (b) {
            two = Constant<value_float = 2.0>()
            four = Mul(two, two)
            given = Constant<value_float: float = @slope>()
            turned = Transpose<perm = [0]>(a)
            back = Transpose<perm = [0]>(turned)
            length = Constant<value_ints = [2]>()
            rows = Flatten(back)
            flat = Reshape(rows, length)
            copy = Identity(flat)
            leaky = LeakyRelu<alpha: float = @slope>(copy)
            scaled = Mul(leaky, four)
            b = Add(scaled, given)
        }
        <domain: "local", opset_import: ["": 17]>
        Unused(a) => (b) { b = Neg(a) }""")
    (function,) = optimized(model, {"x": np.float32([-1, 2])}).functions
    assert operators(function) == "Constant Constant Constant Reshape LeakyRelu Mul Add"


def test_a_default_can_still_be_overridden():
    model = parse("g (float[2] x, float k) => (float[2] y) <float k = {1}> { y = Mul(x, k) }")
    feed = {"x": np.float32([1, 2])}
    optimized(model, feed, feed | {"k": np.array(3, "f")})


def test_metadata_stays_and_the_source_is_unchanged():
    g = Graph()
    model = g.model(normalize(g, conv(g, g.input(g.floats(1, 4, 5, 5))), 6))
    model.doc_string, model.graph.doc_string = "the model", "the graph"
    helper.set_model_props(model, {"classes": "cat,dog"})
    source = kerf.load(model)
    result = kerf.optimize(source).to_proto()
    assert source.to_proto() == model
    assert result.graph.doc_string == "the graph"
    for proto in result, model:
        proto.ClearField("graph")
    assert result == model


def test_small_constants_are_not_folded_into_a_larger_file():
    g = Graph()
    x = g.Identity(g.input(g.floats(500)))
    result = optimized(g.model(g.Add(x, g.Tile(g.floats(2), [250]))), g.feed)
    assert operators(result.graph) == "Tile Add"


def test_random_operators_stay_apart_and_are_verified():
    g = Graph()
    x = g.input(g.floats(50))
    noise = g.Sub(g.RandomNormalLike(x), g.RandomNormalLike(x))
    result = kerf.optimize(g.model(noise, g.Identity(g.RandomUniform(shape=[3]))))
    assert result.report["difference"] == 0
    assert operators(result.to_proto().graph).count("Random") == 3
    assert not any(a.name == "seed" for n in result.to_proto().graph.node for a in n.attribute)


def test_what_cannot_run_is_optimized_unverified():
    model = parse("""
        g (float[2] x) => (float[2] y) {
            a = Identity(x) b = local.Mystery(a) c = local.Mystery(a) d = Identity(b) y = Add(d, c)
        }""")
    result = kerf.optimize(model)
    assert operators(result.to_proto().graph) == "Mystery Mystery Add"
    assert "'Mystery'" in result.report["unverified_because"]


def test_a_node_without_its_inputs_is_refused():
    with pytest.raises(kerf.Error, match=r"node 'y' \(Mul\)"):
        kerf.optimize(parse("g (float[2] x) => (float[2] y) { y = Mul(x) }"), verify=False)


def test_a_long_chain_of_folds_into_one_large_weight():
    g = Graph()
    x = g.MatMul(g.input(g.floats(1, 128)), g.floats(128, 128))
    for _ in range(1000):
        x = g.Mul(x, -1.0)
    assert operators(optimized(g.model(x), g.feed).graph) == "MatMul"


def test_the_command(cli, tmp_path):
    g = Graph()
    source, target = tmp_path / "model.onnx", tmp_path / "out.onnx"
    onnx.save(g.model(normalize(g, conv(g, g.input(g.floats(1, 4, 9, 9))), 6)), source)
    assert "differs from the original's" in cli(
        "optimize", source, "-o", target, "--tolerance", 0, status=1
    )
    assert "-o OUT" in cli("optimize", source, status=2)
    assert "Verified" in cli("optimize", source, "--dry-run")
    assert list(tmp_path.iterdir()) == [source]

    lines = cli("optimize", source, "-o", target, "--no-verify").splitlines()
    assert ["BatchNormalization", "1", "0", "-1"] in [line.split() for line in lines]
    assert lines[-2].startswith("Not verified")
    report = json.loads(cli("optimize", source, "-o", source, "--json"))
    assert (report["nodes_before"], report["nodes_after"], report["verified"]) == (2, 1, True)
    assert report["bytes_after"] == source.stat().st_size == target.stat().st_size


@pytest.mark.models
@pytest.mark.parametrize("name", models.EXPORTERS[0].models)
def test_benchmark_models_survive(name, tmp_path):
    source, path = models.exported([name])[name], tmp_path / "model.onnx"
    assert kerf.optimize(source, path).report["verified"]
    assert path.stat().st_size <= source.stat().st_size
    onnx.checker.check_model(path, full_check=True)
    sizes = {"batch": 3, "seq": 7, "height": 96, "width": 160}
    axes = {axis for arg in kerf.load(source).inputs for axis in arg.shape}
    feed = kerf.sample_inputs(source, dims={axis: sizes[axis] for axis in axes & sizes.keys()})
    assert_agree(oracle(source).run(None, feed), oracle(path).run(None, feed))


@pytest.mark.parametrize("tool", [kerf.optimize, kerf.convert, kerf.split, kerf.merge])
def test_each_change_takes_the_same_keywords(classifier, tool):
    assert "7, 3, 96, 96" in str(tool(classifier, dims={"batch": 7}, seed=1, threads=1).report)
    with pytest.raises(TypeError, match="'tolerence'"):
        tool(classifier, tolerence=1)
