"""New input sizes: a converted network must equal the same one built for those sizes."""

import numpy as np
import onnx
import onnx.parser
import pytest

import kerf
from graphs import Graph, assert_agree, oracle
from test_cases import FOLDER


def ints(*numbers):
    return np.int64(numbers)


def shuffle(g, x, n, h, w):
    """Its groups and channels equal the old batch, height and width by coincidence."""
    groups = g.Transpose(g.Reshape(x, ints(n, 2, 2, h, w)), perm=[0, 2, 1, 3, 4])
    return g.Reshape(groups, ints(n, 4, h, w), allowzero=1)


def tokens_and_back(g, x, n, h, w):
    tokens = g.Transpose(g.Reshape(x, ints(n, 4, h * w)), perm=[0, 2, 1])
    rows = g.Gemm(g.Reshape(tokens, ints(n * h * w, 4)), g.floats(4, 6))
    return g.Reshape(g.Softmax(g.Reshape(rows, ints(n, h * w, 6)), axis=1), ints(n, h, w, 6))


def sequence_first_attention(g, x, n, h, w):
    tokens = g.Transpose(g.Reshape(x, ints(n, 4, -1)), perm=[2, 0, 1])
    heads = g.Transpose(g.Reshape(tokens, ints(h * w, n * 2, 2)), perm=[1, 0, 2])
    mixed = g.MatMul(g.Softmax(g.MatMul(heads, g.Transpose(heads, perm=[0, 2, 1]))), heads)
    rows = g.Gemm(g.Reshape(g.Transpose(mixed, perm=[1, 0, 2]), ints(h * w * n, 4)), g.floats(4, 4))
    return g.Reshape(rows, ints(h * w, n, 4))


def class_token(g, x, n, h, w):
    token = g.floats(1, 4, 1)
    tokens = [g.Expand(token, ints(n, 4, 1)), np.repeat(token, n, 0), g.Reshape(x, ints(0, 0, -1))]
    return g.Concat(*tokens, axis=2)


def mask(g, x, n, h, w):
    rows = g.Expand(g.ReduceMax(x, axes=[1, 2]), ints(n, 1, h, w))
    means = g.Tile(g.GlobalAveragePool(x), ints(1, 1, h, w))
    return g.Add(g.Sum(x, g.Neg(rows), means), g.ConstantOfShape(ints(n, 4, h, w)))


def decoder(g, x, n, h, w):
    small = g.MaxPool(x, kernel_shape=[2, 2], strides=[2, 2])
    pooled = g.GlobalAveragePool(x)
    parts = [g.Resize(y, None, None, ints(n, 4, h, w), mode="linear") for y in (small, pooled)]
    return g.Resize(g.Concat(x, *parts, axis=1), None, None, ints(n, 12, 3 * h, 3 * w))


def head(g, x, n, h, w):
    whole = g.Slice(x, ints(0, 0, 1), ints(n, h, w), ints(0, 2, 3))
    return g.Gemm(g.Reshape(g.GlobalMaxPool(whole), ints(n, -1)), g.floats(4, 3))


def partly_computed(g, x, n, h, w):
    height = g.Slice(g.Shape(x), ints(2), ints(3))
    return g.Reshape(x, g.Concat(ints(n, 2, -1), height, ints(w), axis=0))


def recurrent(g, x, n, h, w):
    steps = g.Transpose(g.Reshape(x, ints(n, 4, h * w)), perm=[2, 0, 1])
    state = np.repeat(g.floats(1, 1, 3), n, 1)
    return g.GRU(steps, g.floats(1, 9, 4), g.floats(1, 9, 3), None, None, state, hidden_size=3)


NETWORKS = [
    shuffle,
    tokens_and_back,
    sequence_first_attention,
    class_token,
    mask,
    decoder,
    head,
    partly_computed,
    recurrent,
]


def build(network, n, h, w):
    g = Graph()
    image = np.random.default_rng(1).normal(size=(n, 4, h, w)).astype(np.float32)
    model = g.model(network(g, g.input(image, name="x"), n, h, w))
    if not model.graph.output[0].type.tensor_type.HasField("shape"):
        shape = oracle(model).run(None, g.feed)[0].shape
        name = model.graph.output[0].name
        model.graph.output[0].CopyFrom(onnx.helper.make_tensor_value_info(name, 1, shape))
    return onnx.shape_inference.infer_shapes(model), g.feed


def assert_equals_built(converted, network, *sizes):
    proto = converted.to_proto()
    onnx.checker.check_model(proto, full_check=True)
    model, feed = build(network, *sizes)
    assert_agree(oracle(model).run(None, feed), oracle(proto).run(None, feed))


@pytest.mark.parametrize("network", NETWORKS)
@pytest.mark.parametrize(("before", "after"), [(1, 3), (2, 1), (4, 6)])
def test_changes_the_batch(network, before, after):
    model, _ = build(network, before, 4, 4)
    fixed = kerf.convert(model, shapes={"x": [after, 4, 4, 4]})
    dynamic = kerf.convert(model, dynamic={"x": {0: "batch"}})
    for converted in fixed, dynamic:
        assert converted.report["verified"]
        assert "Each item" in converted.report["size_checks"][-1]
        assert_equals_built(converted, network, after, 4, 4)
    assert "batch" in dynamic.outputs[0].shape
    assert_equals_built(dynamic, network, 1, 4, 4)


@pytest.mark.parametrize("network", NETWORKS)
@pytest.mark.parametrize("batch", [1, 2])
def test_changes_the_image(network, batch):
    model, _ = build(network, 1, 4, 4)
    fixed = kerf.convert(model, shapes={"x": [batch, 4, 6, 10]})
    assert not fixed.report["verified"]
    assert "does not run on the new sizes" in fixed.report["unverified_because"]
    assert_equals_built(fixed, network, batch, 6, 10)
    dynamic = kerf.convert(model, dynamic=["x:0=batch", "x:2=height", "-1=width"])
    assert "agrees with the original" in dynamic.report["size_checks"][0]
    assert_equals_built(dynamic, network, batch, 6, 10)


def grid(g, x, n, h, w):
    return g.Add(x, g.Identity(g.floats(1, 1, h, w), name="grid"))


def windows(g, x, n, h, w):
    return g.Reshape(x, ints(n, 4, h // 2, 2, w))


def dense(g, x, n, h, w):
    return g.Gemm(g.Flatten(x), g.Identity(g.floats(4 * h * w, 2), name="matrix"))


def whole_window(g, x, n, h, w):
    return g.AveragePool(x, kernel_shape=[h, w])


def odd_ratio(g, x, n, h, w):
    return g.Resize(x, None, None, ints(n, 4, 7, 7))


@pytest.mark.parametrize(
    ("network", "words"),
    [
        (grid, "constant 'grid'"),
        (windows, r"constant 'w0' \(\[1, 4, 2, 2, 4\]\)"),
        (dense, "constant 'matrix'"),
        (whole_window, "kernel_shape"),
        (odd_ratio, "constant 'w0'"),
    ],
)
@pytest.mark.parametrize("options", [{"shapes": {"x": "1x4x8x8"}}, {"dynamic": "x:2=height"}])
def test_names_what_cannot_follow(network, words, options):
    model, _ = build(network, 1, 4, 4)
    with pytest.raises(kerf.Error, match=words):
        kerf.convert(model, verify=False, **options)
    assert_equals_built(kerf.convert(model, dynamic="x:0=batch"), network, 3, 4, 4)


@pytest.mark.parametrize(
    "network",
    [
        lambda g, x, *_: g.Sub(x, g.ReduceMean(x)),
        lambda g, x, *_: g.Gather(x, np.int64(0)),
        lambda g, x, *_: g.Concat(x, g.Neg(x), axis=0),
    ],
)
def test_items_that_mix_are_an_error(network, tmp_path):
    model, _ = build(network, 1, 4, 4)
    for options in {"shapes": {"x": "3x4x4x4"}}, {"dynamic": "x:0=batch"}:
        with pytest.raises(kerf.Error, match="mixes the items") as caught:
            kerf.convert(model, tmp_path / "out.onnx", **options)
        assert caught.value.code == "mismatch"
    assert not list(tmp_path.iterdir())
    assert (
        "affect each other" in kerf.convert(model, dynamic="x:0=time").report["unverified_because"]
    )


@pytest.mark.parametrize(
    "network",
    [
        lambda g, x, *_: g.Gather(x, np.int64(3), axis=2, name="last"),
        lambda g, x, *_: g.Slice(x, ints(1), ints(3), ints(2), name="last"),
        lambda g, x, *_: g.MaxPool(x, kernel_shape=[4, 4], name="last"),
    ],
)
def test_lists_constants_that_may_be_stale(network):
    model, _ = build(network, 1, 4, 4)
    (doubt,) = kerf.convert(model, shapes={"x": "1x4x8x8"}).report["doubtful_constants"]
    assert doubt["node"] == "node_last"


def test_fixing_a_named_axis_fixes_it_everywhere():
    g = Graph()
    a, b = (g.input(g.floats(2, 3), ["batch", 3], name) for name in "ab")
    converted = kerf.convert(g.model(g.Add(a, b)), shapes={"a": [5, 3]})
    assert [arg.shape for arg in converted.inputs + converted.outputs] == [[5, 3]] * 3
    assert converted.report["verified"]


NESTED = """
<ir_version: 8, opset_import: ["" : 17, "local" : 1]>
nested (float[1, 2, 3] x, float[1, 2, 3] fixed) => (float[1, 6] y, float[1, 6] z, float[1, 6] s) {
    condition = Constant <value = bool {1}> ()
    trips = Constant <value = int64 {2}> ()
    target = Constant <value = int64[2] {1, 6}> ()
    flat = If (condition) <
        then_branch = first () => (float[1, 6] a) { a = Reshape (x, target) },
        else_branch = second () => (float[1, 6] b) { b = local.Flat (x) }>
    y = Loop (trips, condition, flat) <body = body (int64 i, bool c, float[1, 6] v)
            => (bool d, float[1, 6] w) {
        d = Identity (c)
        doubled = Add (v, v)
        w = Reshape (doubled, target)
    }>
    z = local.Flat (x)
    s = local.Flat (fixed)
}
<domain: "local", opset_import: ["" : 17]>
Flat (t) => (u) {
    shape = Constant <value = int64[2] {1, 6}> ()
    u = Reshape (t, shape)
}
"""


@pytest.mark.parametrize("options", [{"shapes": {"x": [4, 2, 3]}}, {"dynamic": "x:0=batch"}])
def test_reaches_into_subgraphs_and_functions(options):
    converted = kerf.convert(onnx.parser.parse_model(NESTED), **options)
    assert converted.report["verified"]
    onnx.checker.check_model(converted.to_proto(), full_check=True)
    x = np.arange(24, dtype=np.float32).reshape(4, 2, 3)
    flat = x.reshape(4, 6)
    results = oracle(converted.to_proto()).run(None, {"x": x, "fixed": x[:1]})
    assert_agree([4 * flat, flat, flat[:1]], results)


def test_the_batch_may_lie_on_another_axis_of_each_input():
    source = FOLDER / "scan-reads-outer-weights/model.onnx"
    report = kerf.convert(source, dynamic={"frames": {1: "batch"}, "h0": {0: "batch"}}).report
    assert "Each item of a batch of 4" in report["size_checks"][-1]
