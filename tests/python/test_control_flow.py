"""Subgraphs, functions, and the values that are no numeric tensors."""

import ml_dtypes
import numpy as np
import onnx.parser
import pytest
from onnx import helper, numpy_helper

import kerf
import kerf.backend
from graphs import Graph, assert_agree, oracle


def parse(text):
    return onnx.parser.parse_model('<ir_version: 10, opset_import: ["" : 18, "local" : 1]>' + text)


def inferred_shapes(model):
    nodes = kerf.info(model, nodes=True)["nodes"]
    return {output["name"]: output["shape"] for node in nodes for output in node["outputs"]}


GROWING_LOOP = """
g (int64 trips, float[n] x) => (float[?] grown, float[n] same, float[?, n] steps, int64[1] size) {
    grown, same, steps = Loop(trips, , x, x) <body = b (int64 i, bool go, float[?] a, float[n] b)
        => (bool on, float[?] longer, float[n] sum, float[n] step) {
        limit = Constant <value_int = 3> ()
        on = Less(i, limit)
        longer = Concat <axis = 0> (a, x)
        sum = Add(b, x)
        step = Neg(sum)
    }>
    size = Shape(grown)
}
"""


@pytest.mark.parametrize("trips", [1, 2, 9])
def test_a_loop_whose_value_grows(trips):
    model, feed = parse(GROWING_LOOP), {"trips": np.array(trips), "x": np.float32([1, 2])}
    assert_agree(oracle(model).run(None, feed), kerf.InferenceSession(model).run(None, feed))


def test_a_loop_that_never_runs_gives_its_inputs():
    results = kerf.run(parse(GROWING_LOOP), {"trips": np.array(0), "x": np.float32([1, 2])})
    assert results["grown"].tolist() == [1, 2]
    assert results["steps"].shape[0] == 0


def test_a_branch_and_a_scan_check_their_inputs_in_each_run():
    model = parse("""
        g (bool[n] c, float[a, 2] x, float[b, 2] y) => (float[a, 2] sums) {
          z = If(c) <then_branch = t () => (float[a, 2] r) { r = Neg(x) },
                     else_branch = e () => (float[a, 2] r) { r = Abs(x) }>
          sums = Scan(z, y) <num_scan_inputs = 2,
                             body = b (float[2] p, float[2] q) => (float[2] s) { s = Add(p, q) }>
        }""")
    session = kerf.InferenceSession(model)
    feed = {"c": np.array([True]), "x": np.ones((3, 2), "f"), "y": np.full((3, 2), 5, "f")}
    assert session.run(None, feed)[0].tolist() == [[4, 4]] * 3
    with pytest.raises(kerf.Error, match="condition must be one number"):
        session.run(None, feed | {"c": np.array([True, False])})
    with pytest.raises(kerf.Error, match="scans axes of 3 and of 4 together"):
        session.run(None, feed | {"y": np.ones((4, 2), "f")})


def test_shapes_come_out_of_branches_and_scans():
    model = parse("""
    g (bool flag, float[batch, 3] x) => (float[?, ?] y) {
        picked = If(flag) <
            then_branch = t () => (float[?, ?] a) { a = Relu(x) },
            else_branch = e () => (float[?, ?] b) { b = Concat <axis = 1> (x, x) }>
        start = Constant <value_floats = [0.0, 0.0, 0.0]> ()
        total, y = Scan(start, x) <num_scan_inputs = 1, scan_output_axes = [1],
            scan_input_directions = [1],
            body = s (float[3] sum, float[3] row) => (float[3] next, float[3] out) {
            next = Add(sum, row)
            out = Mul(next, next)
        }>
    }""")
    shapes = inferred_shapes(model)
    assert (shapes["picked"], shapes["total"], shapes["y"]) == (["batch", None], [3], [3, "batch"])
    feed = {"flag": np.array(True), "x": Graph().floats(4, 3)}
    assert_agree(oracle(model).run(None, feed), kerf.InferenceSession(model).run(None, feed))


FUNCTIONS = """
g (float[n] x) => (float[n] y) {
    a = local.Outer <slope = 0.5> (x)
    y = local.Outer(a)
}
<domain: "local", opset_import: ["" : 18, "local" : 1]>
Outer <slope: float = 2.0> (x, low) => (y) {
    a = local.Inner <gain: float = @slope> (x)
    y = Clip(a, low)
}
<domain: "local", opset_import: ["" : 18, "local" : 1]>
Inner <gain> (x) => (y) { y = %s <alpha: float = @gain> (x) }
"""


def test_nested_functions_with_defaults_and_omitted_inputs():
    model = parse(FUNCTIONS % "LeakyRelu")
    assert inferred_shapes(model)["a"] == ["n"]
    for source in model, kerf.split(model, parts=2):
        results = kerf.run(source, {"x": np.float32([-4, 3])}, fetch=["a", "y"])
        assert [array.tolist() for array in results.values()] == [[-2, 3], [-4, 3]]


@pytest.mark.parametrize(
    ("inner", "message"), [("local.Outer", "calls itself"), ("Mystery", "'Mystery'")]
)
def test_faults_inside_functions(inner, message):
    with pytest.raises(kerf.Error, match=message):
        kerf.InferenceSession(parse(FUNCTIONS % inner))


def test_sequences_are_lists_and_cross_a_cut(tmp_path):
    model = parse("""
    g (seq(float[?]) items, float[2] x) => (seq(float[?]) rest, float[?] joined) {
        more = SequenceInsert(items, x)
        first = Constant <value_int = 0> ()
        rest = SequenceErase(more, first)
        joined = ConcatFromSequence <axis = 0> (more)
    }""")
    feed = {"items": [np.float32([1]), np.float32([2, 3, 4])], "x": np.float32([5, 6])}
    kerf.split(model, tmp_path, at=["more"], inputs=feed)
    for source in model, tmp_path:
        session = kerf.InferenceSession(source)
        rest, joined = session.run(None, feed)
        assert ([item.tolist() for item in rest], joined.tolist()) == (
            [[2, 3, 4], [5, 6]],
            [1, 2, 3, 4, 5, 6],
        )
        assert session.get_inputs()[0].type == "seq(tensor(float))"
    with pytest.raises(kerf.Error, match=r"'items\[1\]' is float64"):
        kerf.run(model, feed | {"items": [np.float32([1]), np.ones(2)]})


def test_strings_move_like_numbers_and_outlive_their_inputs(cli, tmp_path):
    g = Graph()
    words = np.array([["a" * 100, ""], ["猫", "d"]], object)
    x = g.input(words)
    model = g.model(
        g.Gather(g.Concat(g.Transpose(x), np.array([["e", "f"]], object), axis=0), [2, 0])
    )
    expected = [["e", "f"], ["a" * 100, "猫"]]
    assert kerf.InferenceSession(model).run(None, {x: words.astype(str)})[0].tolist() == expected

    onnx.save(model, tmp_path / "model.onnx")
    np.save(tmp_path / "in.npy", np.asfortranarray(words.astype(">U100")))
    cli("run", tmp_path / "model.onnx", "-i", tmp_path / "in.npy", "-o", tmp_path / "out.npz")
    assert [array.tolist() for array in np.load(tmp_path / "out.npz").values()] == [expected]


@pytest.mark.parametrize("name", ["int4", "uint2", "float6_e2m3fn", "float8_e5m2", "bfloat16"])
def test_narrow_weights_are_ml_dtypes_arrays_and_survive_saving(name, tmp_path):
    values = np.array([[1, 0, 3], [2, 1, 1], [0, 3, 2]]).astype(getattr(ml_dtypes, name))
    graph = helper.make_graph(
        [], "g", [], [onnx.ValueInfoProto(name="w")], [numpy_helper.from_array(values, "w")]
    )
    onnx.save(
        helper.make_model(graph), tmp_path / "a.onnx", save_as_external_data=True, size_threshold=0
    )
    kerf.load(tmp_path / "a.onnx").save(tmp_path / "b.onnx")
    saved = numpy_helper.to_array(onnx.load(tmp_path / "b.onnx").graph.initializer[0])
    for array in saved, kerf.run(tmp_path / "b.onnx")["w"]:
        assert (array.dtype, array.tolist()) == (values.dtype, values.tolist())


def test_the_backend_runs_a_single_node():
    node = helper.make_node("Sub", ["a", "b"], ["c"])
    assert kerf.backend.run_node(node, [np.float32([3]), np.float32([1])]).c.tolist() == [2]
    assert not kerf.backend.supports_device("CUDA")
