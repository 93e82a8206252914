"""`kerf info` on nodes and weights, and the weights as arrays."""

import copy
import gc
import json
import pickle
import subprocess
import sys

import ml_dtypes
import numpy as np
import onnx
import onnx.parser
import pytest
from onnx import TensorProto, helper, numpy_helper

import kerf
from graphs import Graph
from model_edits import looping_model

NUMERIC_TYPES = sorted(
    set(TensorProto.DataType.values()) - {TensorProto.UNDEFINED, TensorProto.STRING}
)
FIGURES = ("minimum", "maximum", "mean", "deviation", "zeros", "nans", "infinities")


def holding(*weights, sparse=()):
    """A model whose weights nothing reads."""
    g = Graph()
    model = g.model(g.Relu(g.input(g.floats(2))))
    model.graph.initializer.extend(weights)
    model.graph.sparse_initializer.extend(sparse)
    return model


def statistics_of(model):
    (weight,) = kerf.info(model, weights=True)["weights"]
    return [weight[figure] for figure in FIGURES]


def by_numpy(array):
    x = np.abs(array.astype(complex)) if array.dtype.kind == "c" else array.astype(float)
    finite = x[np.isfinite(x)]
    counts = [np.sum(x == 0), np.isnan(x).sum(), np.isinf(x).sum()]
    return pytest.approx(
        [np.nanmin(x), np.nanmax(x), finite.mean(), finite.std(), *counts], rel=1e-9
    )


@pytest.mark.parametrize("storage", ["raw", "typed", "external"])
@pytest.mark.parametrize("element_type", NUMERIC_TYPES, ids=TensorProto.DataType.Name)
def test_statistics_and_views_of_every_type(element_type, storage, tmp_path):
    dtype = helper.tensor_dtype_to_np_dtype(element_type)
    random = np.random.default_rng(element_type)
    values = random.normal(1, 2, (37 if storage == "typed" else 1237, 31))
    if dtype.kind == "c":
        values = values + 1j * values[::-1]
    elif "int" in dtype.name or dtype.kind == "b":
        values = values.astype(np.int64)
    array = (np.abs(values) if "e8m0" in dtype.name else values).astype(dtype)
    tensor = numpy_helper.from_array(array, "w")
    if storage == "typed":
        tensor = helper.make_tensor("w", element_type, array.shape, array.ravel())
        array = numpy_helper.to_array(tensor)
    path = tmp_path / "model.onnx"
    onnx.save(holding(tensor), path, save_as_external_data=storage == "external")

    assert statistics_of(path) == by_numpy(array)
    view = kerf.load(path).weights["w"]
    assert (view.dtype, view.shape, view.flags.writeable) == (dtype, array.shape, False)
    np.testing.assert_array_equal(view.astype(values.dtype), array.astype(values.dtype))


@pytest.mark.parametrize(
    ("array", "expected"),
    [
        (np.float32([1, np.nan, 3, -0.0, np.nan, 0]), [0, 3, 1, 1.5**0.5, 2, 2, 0]),
        (np.float16([np.inf, 2, 4]), [2, None, 3, 1, 0, 0, 1]),
        (np.full(40000, np.nan, ml_dtypes.bfloat16), [None] * 4 + [0, 40000, 0]),
        (np.zeros((0, 3), np.float32), [None] * 4 + [0, 0, 0]),
        (np.array(["a", ""], object), [None] * 4 + [0, 0, 0]),
        (np.repeat([-1e308, 1e308], 20000), [-1e308, 1e308, 0, 1e308, 0, 0, 0]),
        (np.repeat([1e9 - 0.25, 1e9 + 0.25], 20001), [1e9 - 0.25, 1e9 + 0.25, 1e9, 0.25, 0, 0, 0]),
    ],
)
def test_awkward_statistics(array, expected):
    figures = statistics_of(holding(numpy_helper.from_array(array, "w")))
    # A mean is as exact as the elements are large.
    assert figures[2] == pytest.approx(expected[2], abs=1e-12 * abs(expected[0] or 1))
    assert figures[:2] + figures[3:] == pytest.approx(expected[:2] + expected[3:])


def test_a_sparse_weight_is_never_made_dense():
    def sparse(shape):
        parts = (
            numpy_helper.from_array(np.float32([2, 6]), "w"),
            numpy_helper.from_array(np.int64([1, 7])),
        )
        return holding(sparse=[helper.make_sparse_tensor(*parts, shape)])

    assert statistics_of(sparse([2, 4])) == by_numpy(np.float32([0, 2, 0, 0, 0, 0, 0, 6]))
    assert statistics_of(sparse([2**20, 2**20]))[:5] == pytest.approx(
        [0, 6, 8 / 2**40, 40**0.5 / 2**20, 2**40 - 2]
    )


def test_weights_are_found_wherever_they_are():
    model = looping_model()
    one = numpy_helper.from_array(np.float32([1]))
    model.graph.node.append(helper.make_node("Constant", [], ["sizes"], value_ints=[4, 5]))
    model.graph.node.append(helper.make_node("ConstantOfShape", ["sizes"], ["ones"], value=one))
    model.functions[0].node.append(helper.make_node("Constant", [], ["half"], value_float=0.5))
    weights = kerf.info(model, weights=True)["weights"]
    assert [(weight["scope"], weight["name"], weight["mean"]) for weight in weights] == [
        ("", "count", 3),
        ("loop.body", "scale", 2),
        ("", "sizes", 4.5),
        ("", "ones.value", 1),
        ("my.Block()", "half", 0.5),
    ]
    loaded = kerf.load(model)
    assert list(loaded.weights) == [
        "count",
        "loop.body/scale",
        "sizes",
        "ones.value",
        "my.Block()/half",
    ]
    assert list(loaded.initializers) == ["count"]


def test_patterns_choose_weights(cli, tmp_path):
    names = ["conv.weight", "conv.bias", "fc.weight", "fc.bias"]
    path = tmp_path / "model.onnx"
    onnx.save(holding(*(numpy_helper.from_array(np.float32([1, 3]), n) for n in names)), path)

    def listed(*arguments):
        return [w["name"] for w in json.loads(cli("info", "--json", *arguments))["weights"]]

    assert listed(path, "--weights") == listed("--weights", path) == names
    assert listed(path, "--weights", "--nodes") == names
    assert listed(path, "--weights", "conv") == names[:2]
    assert listed("--weights", "*.bia?", path) == names[1::2]
    assert "weights" not in kerf.info(path)
    assert "did you mean 'fc.bias'" in cli("info", path, "--weights", "fc.bais", status=1)
    row = cli("info", path, "--weights", "fc.bias").splitlines()[-1]
    assert row.split() == ["fc.bias", "float32[2]", "1", "3", "2", "1", "0", "0"]
    with pytest.raises(kerf.Error, match="give True, or a pattern"):
        kerf.info(path, weights=3)


def test_nodes_have_attributes_shapes_and_cost():
    g = Graph()
    x = g.input(g.floats(1, 3, 8, 8), ["n", 3, 8, 8])
    x = g.Conv(x, g.floats(4, 3, 3, 3), strides=[2, 2], auto_pad="VALID")
    report = kerf.info(g.model(g.LeakyRelu(x, alpha=1e-5)), nodes=True)
    conv, relu = report["nodes"]
    assert conv["attributes"] == {"auto_pad": "VALID", "strides": [2, 2]}
    assert relu["attributes"] == {"alpha": 1e-5}
    assert [operand["shape"] for operand in conv["operands"]] == [["n", 3, 8, 8], [4, 3, 3, 3]]
    assert (conv["flops"], conv["weight_bytes"], conv["result_bytes"]) == (2 * 36 * 27, 432, 144)
    assert "node_conv0 reads x0 float32[n, 3, 8, 8], w0 float32[4, 3, 3, 3]\n" in repr(report)
    assert 'auto_pad="VALID" strides=[2, 2]\n' in repr(report)


def test_subgraphs_are_listed_under_their_nodes():
    report = kerf.info(looping_model(), nodes=True)
    _, choice = report["nodes"][2]["subgraphs"]["body"]
    wave, _ = choice["subgraphs"]["then_branch"]
    assert wave["outputs"] == [{"name": "wave", "type": "float32", "shape": [2]}]
    assert "then_branch:" in repr(report)


CONTROL_FLOW = """
<ir_version: 10, opset_import: ["" : 17]>
main (float[5, 4] x, float[4, 4] w, bool flag, int64 n) => (float[5, 4] y)
<int64 three = {{3}}, int64 endless = {{9223372036854775807}}, bool no = {{0}}> {{ y = {} }}
"""
BRANCHES = """<
then_branch = a () => (float[5, 4] twice) { once = MatMul(x, w) twice = MatMul(once, w) },
else_branch = b () => (float[5, 4] product) { product = MatMul(x, w) }>"""
LOOP = """<body = round (int64 i, bool go, float[5, 4] state) => (bool more, float[5, 4] next) {
more = Identity(go) next = MatMul(state, w) }>"""
SCAN = """<num_scan_inputs = 1, scan_input_axes = [-1],
body = step (float[5, 4] state, float[5] item) => (float[5, 4] next) { next = MatMul(state, w) }>"""


@pytest.mark.parametrize(
    ("node", "products"),
    [
        (f"If (flag) {BRANCHES}", 2),
        (f"If (no) {BRANCHES}", 1),
        (f"Loop (three, flag, x) {LOOP}", 3),
        (f"Loop (n, flag, x) {LOOP}", 1),
        (f"Loop (endless, flag, x) {LOOP}", 1),
        (f"Scan (x, x) {SCAN}", 4),
    ],
    ids=["if", "settled_if", "for", "given_count", "while", "scan"],
)
def test_subgraphs_cost_as_often_as_they_run(node, products):
    report = kerf.info(onnx.parser.parse_model(CONTROL_FLOW.format(node)))
    flops = {entry["name"]: entry["flops"] for entry in report["operators"]}
    assert flops["MatMul"] == products * 2 * 5 * 4 * 4
    assert report["flops"] == sum(flops.values())


def test_the_weights_of_functions_are_parameters():
    model = onnx.parser.parse_model("""
        <ir_version: 10, opset_import: ["" : 17, "my" : 1]>
        main (float[3] x) => (float[3] y) { y = my.Shift(x) }
        <domain: "my", opset_import: ["" : 17]>
        Shift (a) => (b) { step = Constant <value = float[3] {1, 2, 3}> () b = Add(a, step) }""")
    report = kerf.info(model)
    assert (report["parameters"], report["weight_bytes"]) == (3, 12)


@pytest.mark.parametrize("padding", range(4))
def test_a_weight_is_a_view_on_the_file_at_any_alignment(padding, tmp_path):
    g = Graph()
    values = g.floats(700, 30)
    model = g.model(g.Identity(g.input(values)), g.Identity(values))
    model.producer_name = "p" * padding
    onnx.save(model, tmp_path / "model.onnx")
    loaded = kerf.load(tmp_path / "model.onnx")
    view = loaded.initializers["w0"]
    assert np.shares_memory(view, loaded.weights["w0"])
    with pytest.raises(ValueError, match="read-only"):
        view[0, 0] = 1
    np.testing.assert_array_equal(kerf.InferenceSession(loaded).run(None, {"x0": view})[0], values)
    del loaded
    gc.collect()
    np.testing.assert_array_equal(view, values)


PEAK = """
import sys, kerf
def kib(field):
    return next(int(line.split()[1]) for line in open("/proc/self/status") if field in line)
def bytes_read():
    return int(open("/proc/self/io").readline().split()[1])
a, b = sys.argv[1:]
open("/proc/self/clear_refs", "w").write("5")
resident, read = kib("VmRSS"), bytes_read()
kerf.info(a, nodes=True)
read = bytes_read() - read
zeros = kerf.info(a, weights=True)["weights"][0]["zeros"]
changed = kerf.diff(a, b)["weights"][0]["distance"]["changed_elements"]
print(read >> 20, zeros, changed, (kib("VmHWM") - resident) >> 10)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc")
def test_a_large_weight_is_streamed(tmp_path):
    side = 6144
    for name, last in ("a", 0), ("b", 1):
        with (tmp_path / f"{name}.data").open("wb") as file:
            file.seek(4 * side * side - 4)
            file.write(np.float32(last).tobytes())
        g = Graph()
        model = g.model(g.MatMul(g.input(g.floats(1, side)), "w"))
        weight = model.graph.initializer.add(name="w", data_type=TensorProto.FLOAT, dims=[side] * 2)
        weight.data_location = TensorProto.EXTERNAL
        weight.external_data.add(key="location", value=f"{name}.data")
        (tmp_path / f"{name}.onnx").write_bytes(model.SerializeToString())
    command = [sys.executable, "-c", PEAK, tmp_path / "a.onnx", tmp_path / "b.onnx"]
    read_mib, zeros, changed, added_mib = map(int, subprocess.check_output(command).split())
    assert (read_mib, zeros, changed) == (0, side * side, 1)
    assert added_mib < 16


def test_reports_and_models_show_themselves(cli, classifier):
    report = kerf.info(classifier, nodes=True, weights=True)
    assert repr(report) + "\n" == cli("info", classifier, "--nodes", "--weights")
    for twin in pickle.loads(pickle.dumps(report)), copy.deepcopy(report):
        assert (twin, repr(twin)) == (report, repr(report))
    model = kerf.load(classifier)
    assert f"{report['parameters']:,} parameters, from (image float32[batch, 3, 96, 96])" in repr(
        model
    )
    assert ">float32[32, 3, 3, 3]</td>" in model.weights._repr_html_()


def test_a_model_that_has_been_shown_can_be_pickled(classifier):
    model = kerf.load(classifier)
    shown = repr(model)
    assert repr(pickle.loads(pickle.dumps(model))) == shown
