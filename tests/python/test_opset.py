"""Changing the opset gives a valid model with the same results, or is refused."""

import numpy as np
import onnx
import pytest
from onnx import numpy_helper, parser

import kerf
import kerf.backend
from graphs import Graph, assert_agree, oracle
from test_backend import KNOWN_FAILURES, NODE_CASES, assert_similar, to_value
from test_cases import FOLDER, assert_runs_right, expecting

NEWEST = onnx.defs.onnx_opset_version()


def is_valid(model):
    try:
        onnx.checker.check_model(model, full_check=True)
    except (onnx.checker.ValidationError, onnx.shape_inference.InferenceError):
        return False
    return True


def converted(model, opset):
    result = kerf.load(model, target_opset=opset).to_proto()
    for owner in result, *result.functions:
        assert {o.version for o in owner.opset_import if o.domain in ("", "ai.onnx")} == {opset}
    onnx.checker.check_model(result, full_check=True)
    return result


def check_opsets(model, feed, *opsets):
    expected = oracle(model).run(None, feed)
    results = [converted(model, opset) for opset in opsets]
    for result in results:
        assert_agree(expected, oracle(result).run(None, feed))
        assert_agree(expected, kerf.InferenceSession(result).run(None, feed))
    return results


def with_constant_parameters(case):
    """Node tests pass axes and bounds as inputs, where an exporter writes constants."""
    model = onnx.ModelProto()
    model.CopyFrom(case.model)
    model.ir_version = max(model.ir_version, 4)
    inputs = to_value(list(case.data_sets[0][0]))
    for i in reversed(range(1, len(inputs))):
        value = inputs[i]
        is_numbers = isinstance(value, np.ndarray | np.generic) and value.dtype.kind in "fib"
        if is_numbers and value.ndim <= 1 and value.size <= 8:
            name = model.graph.input.pop(i).name
            model.graph.initializer.append(numpy_helper.from_array(np.asarray(inputs.pop(i)), name))
    return model, inputs


@pytest.fixture(scope="module")
def node_cases():
    cases = [
        (case, *with_constant_parameters(case))
        for name, case in NODE_CASES.items()
        if name not in KNOWN_FAILURES and "_expanded" not in name
    ]
    return [entry for entry in cases if is_valid(entry[1])]


@pytest.mark.parametrize(
    ("opset", "least"),
    [
        (7, 670),
        (13, 1100),
        (NEWEST, 1540),
        # These take as long each, and cross the same steps.
        pytest.param(9, 780, marks=pytest.mark.models),
        pytest.param(11, 990, marks=pytest.mark.models),
        pytest.param(17, 1160, marks=pytest.mark.models),
        pytest.param(21, 1320, marks=pytest.mark.models),
    ],
)
def test_node_tests_are_right_or_refused(node_cases, opset, least):
    count = 0
    for case, model, inputs in node_cases:
        try:
            result = converted(model, opset)
        except kerf.Error as error:
            if "opset that works is" not in str(error):
                raise
            continue
        expected = to_value(list(case.data_sets[0][1]))
        try:
            assert_similar(expected, kerf.backend.prepare(result).run(inputs), case.rtol, case.atol)
        except AssertionError as error:
            pytest.fail(f"{case.name}: {error}")
        count += 1
    print(f"opset {opset}: {count} of {len(node_cases)} converted")
    assert count >= least


@expecting("run")
def test_cases_survive(name):
    path = FOLDER / name / "model.onnx"
    was_valid = is_valid(path)
    for opset in 11, 13, 21:
        result = kerf.load(path, target_opset=opset)
        assert is_valid(result.to_proto()) or not was_valid
        assert_runs_right(name, result)


def test_transformer_block_with_open_sizes():
    g = Graph(opset=23)
    x = g.input(g.floats(2, 5, 16), ["batch", "seq", 16])
    y = g.LayerNormalization(x, g.floats(16), g.floats(16))
    keys = g.MatMul(y, g.floats(16, 8))
    y = g.Attention(y, keys, keys, q_num_heads=4, kv_num_heads=2, is_causal=1)
    y = g.RMSNormalization(g.Gelu(g.HardSwish(y), approximate="tanh"), g.floats(16))
    y = g.Trilu(g.Softmax(g.Gelu(y), axis=1), np.int64(1), upper=0)
    check_opsets(g.model(y), g.feed, 11, 13, 17, 21)


@pytest.mark.parametrize("axis", [0, 1, 2, -1])
def test_old_softmax_flattens(axis):
    g = Graph(opset=11)
    y = g.Softmax(g.input(g.floats(2, 3, 4), ["batch", 3, 4]), axis=axis)
    check_opsets(g.model(y), g.feed, 7, 13, 21)


@pytest.mark.parametrize(("mode", "scale"), [("nearest", 1.5), ("nearest", 0.6), ("linear", 2)])
def test_first_resize(mode, scale):
    g = Graph(opset=10)
    y = g.Resize(g.input(g.floats(1, 2, 7, 9)), np.float32([1, 1, scale, scale]), mode=mode)
    check_opsets(g.model(y), g.feed, 11, 13, 19, *([7, 9] if scale > 1 else []))


def test_every_opset_there_and_back_with_the_lowest_ir_version():
    g = Graph(opset=9)
    y = g.Pad(g.Clip(g.input(g.floats(2, 6, 4)), min=-0.5), pads=[0, 0, 1, 0, 0, 1], value=2.0)
    y = g.ReduceSum(g.Slice(y, starts=[1], ends=[5], axes=[1]), axes=[2])
    first, second = g.Split(g.Unsqueeze(g.Squeeze(y, axes=[2]), axes=[0]), axis=2, outputs=2)
    model = g.model(g.ReduceMax(g.Add(first, second), axes=[1]))
    for opset in range(7, NEWEST + 1):
        result = converted(model, opset)
        lowest = min(row[1] for row in onnx.helper.VERSION_TABLE if row[2] >= opset)
        assert result.ir_version == max(lowest, 4 if result.graph.initializer else 3)
        back = converted(result, 9)
        assert_agree(oracle(model).run(None, g.feed), oracle(back).run(None, g.feed))


FUNCTIONS = """
<ir_version: 10, opset_import: ["": 20, "local": 1]>
main (float[2, 3] x, bool c) => (float[2, 3] y) {
  t = local.Centre(x)
  u = local.Spread <axis = 0> (t)
  y = If(c) <
    then_branch = a () => (float[2, 3] r) { r = Gelu(u) },
    else_branch = b () => (float[2, 3] s) { s = local.Centre(u) }>
}
<domain: "local", opset_import: ["": 20]>
Centre (x) => (y) {
  axes = Constant <value_ints = [1]> ()
  t = ReduceMean(x, axes)
  y = Sub(x, t)
}
<domain: "local", opset_import: ["": 20]>
Spread <axis> (x) => (y) {
  t = Softmax <axis: int = @axis> (x)
  y = Gelu(t)
}
"""


@pytest.mark.parametrize("condition", [True, False])
def test_functions_stay_where_they_can_and_subgraphs_follow(condition):
    feed = {"x": Graph().floats(2, 3), "c": np.array(condition)}
    results = check_opsets(parser.parse_model(FUNCTIONS), feed, 11, 17, 21)
    kept = [[function.name for function in result.functions] for result in results]
    assert kept == [[], ["Centre"], ["Centre", "Spread"]]


def test_a_short_loop_over_a_sequence_is_unrolled():
    model = parser.parse_model("""
        <ir_version: 8, opset_import: ["": 18]>
        main (float[2] x) => (float[6] y) <int64 n = {3}> {
          empty = SequenceEmpty()
          items = Loop(n, , empty) <body = body (int64 i, bool c, seq(float[2]) s)
                                             => (bool d, seq(float[2]) t) {
            d = Identity(c)
            factor = CastLike(i, x)
            item = Mul(x, factor)
            t = SequenceInsert(s, item)
          }>
          y = ConcatFromSequence <axis = 0> (items)
        }""")
    results = check_opsets(model, {"x": np.float32([1, 2])}, 11, 13)
    assert ["Loop" in [node.op_type for node in r.graph.node] for r in results] == [False, True]


def test_branches_of_different_rank_need_opset_11():
    with pytest.raises(kerf.Error, match="branches with different shapes"):
        kerf.load(FOLDER / "if-branches-of-different-rank/model.onnx", target_opset=10)


def test_refusal_names_every_node_and_the_lowest_opset():
    g = Graph(opset=20)
    x = g.input(g.floats(1, 1, 4, 4))
    sampled = g.GridSample(g.Gelu(x), g.floats(1, 2, 2, 2), name="sampled")
    wrapped = g.Pad(x, np.int64([0, 0, 1, 1] * 2), mode="wrap", name="wrapped")
    with pytest.raises(kerf.Error, match="lowest opset that works is 19") as caught:
        kerf.load(g.model(sampled, wrapped), target_opset=13)
    assert str(caught.value).splitlines()[1:] == [
        "  node 'node_sampled' (GridSample): the operator is new in opset 16",
        "  node 'node_wrapped' (Pad): the mode 'wrap' needs opset 19",
    ]


def test_an_input_with_a_default_is_no_constant():
    g = Graph(opset=13)
    axes = g.input(np.int64([0]), name="axes")
    model = g.model(g.ReduceSum(g.input(g.floats(2, 2)), axes))
    model.graph.initializer.append(numpy_helper.from_array(np.int64([1]), "axes"))
    with pytest.raises(kerf.Error, match="'axes' must be constant"):
        kerf.load(model, target_opset=11)


@pytest.mark.parametrize("opset", [6, NEWEST + 1, -1, "13", 2**70])
def test_no_such_opset(classifier, opset):
    with pytest.raises(kerf.Error, match="opset"):
        kerf.load(classifier, target_opset=opset)


def test_subgraphs_of_an_inlined_function_keep_their_names():
    model = parser.parse_model("""
        <ir_version: 10, opset_import: ["" : 17, "my" : 1]>
        main (float[3] x, bool flag) => (float[3] y) { y = my.Choose(x, flag) }
        <domain: "my", opset_import: ["" : 17]>
        Choose (a, c) => (b) { b = If (c) <
            then_branch = up () => (float[3] p) { p = Abs(a) },
            else_branch = down () => (float[3] q) { q = Neg(a) }> }""")
    lowered = kerf.convert(model, opset=13).to_proto()
    assert [attribute.g.name for attribute in lowered.graph.node[0].attribute] == ["up", "down"]
    onnx.checker.check_model(lowered, full_check=True)
