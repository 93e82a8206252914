"""What SECURITY.md lists as a limit is refused beyond it, and works up to it."""

import resource
import subprocess
import sys

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper

import kerf
from graphs import Graph

OPSETS = [helper.make_opsetid("", 17), helper.make_opsetid("local", 1)]
ONE = {"x": np.ones(1, np.float32)}


def floats(name, shape=(1,)):
    return helper.make_tensor_value_info(name, TensorProto.FLOAT, shape)


def delimited(number, payload):
    """A protobuf field. The onnx package refuses to hold messages that are nested deeply."""
    length, size = bytearray(), len(payload)
    while size >= 0x80:
        length.append(size & 0x7F | 0x80)
        size >>= 7
    return bytes([number << 3 | 2, *length, size]) + payload


def model_of(graph, functions=()):
    header = onnx.ModelProto(ir_version=10, opset_import=OPSETS, functions=functions)
    return header.SerializeToString() + delimited(7, graph)


def main_graph(*nodes, input_shape=(1,)):
    graph = helper.make_graph(nodes, "main", [floats("x", input_shape)], [floats("y", None)])
    return graph.SerializeToString()


def call(level, source, result, **attributes):
    return helper.make_node(f"F{level}", [source], [result], domain="local", **attributes)


def function(level, nodes, attributes=()):
    return helper.make_function("local", f"F{level}", ["x"], ["y"], nodes, OPSETS, attributes)


def chain_of_functions(depth, calls):
    """Each calls the one before it so many times. The first negates."""
    names = ["x", *(f"t{i}" for i in range(1, calls)), "y"]
    functions = [function(0, [helper.make_node("Neg", ["x"], ["y"])])]
    for level in range(1, depth):
        functions.append(
            function(level, [call(level - 1, *names[i : i + 2]) for i in range(calls)])
        )
    return functions


def nested_loops(depth):
    """Each body runs once. The innermost doubles its tensor's length, so no shape ever settles."""

    def node(level):
        if level == depth:
            inner = helper.make_node("Concat", [f"x{level}"] * 2, [f"y{level}"], axis=0)
            return inner.SerializeToString()
        inputs = [onnx.ValueInfoProto(name=f"{name}{level + 1}") for name in "icx"]
        outputs = [onnx.ValueInfoProto(name=f"{name}{level + 1}") for name in "cy"]
        body = helper.make_graph([], "body", inputs, outputs).SerializeToString()
        attribute = onnx.AttributeProto(name="body", type=onnx.AttributeProto.GRAPH)
        encoded = attribute.SerializeToString() + delimited(6, body + delimited(1, node(level + 1)))
        ends = [f"{name}{level or ''}" for name in "xy"]
        loop = helper.make_node("Loop", ["once", "", ends[0]], [ends[1]])
        return loop.SerializeToString() + delimited(5, encoded)

    once = helper.make_node("Constant", [], ["once"], value_int=1)
    return model_of(main_graph(once) + delimited(1, node(0)))


def assert_refused(model, words, tmp_path):
    (path := tmp_path / "model.onnx").write_bytes(model)
    for command in kerf.load, kerf.info, kerf.InferenceSession:
        with pytest.raises(kerf.Error, match=words):
            command(path)
    assert words in kerf.check(path)["errors"][0]


def test_nested_subgraphs(tmp_path):
    deepest = nested_loops(64)
    assert kerf.check(deepest)["will_run"]
    assert kerf.InferenceSession(deepest).run(None, ONE)[0].tolist() == [1, 1]
    assert_refused(nested_loops(65), "more than 64 deep", tmp_path)


@pytest.mark.parametrize("order", [list, reversed])
def test_nested_calls(order, tmp_path):
    def model(depth):
        return model_of(main_graph(call(depth - 1, "x", "y")), order(chain_of_functions(depth, 1)))

    assert kerf.InferenceSession(model(64)).run(None, ONE) == [-1]
    for depth in 65, 20_000:
        assert_refused(model(depth), "more than 64 deep", tmp_path)


def test_functions_that_double_at_each_level(tmp_path):
    def model(depth):
        return model_of(main_graph(call(depth - 1, "x", "y")), chain_of_functions(depth, 2))

    assert kerf.InferenceSession(model(10)).run(None, ONE) == [1]
    assert_refused(model(60), "over 2000000 nodes", tmp_path)


def test_a_graph_that_is_passed_on_twice_at_each_level(tmp_path):
    def branching():
        node = helper.make_node("If", ["x"], ["y"])
        for name in "then_branch", "else_branch":
            node.attribute.add(name=name, ref_attr_name="g", type=onnx.AttributeProto.GRAPH)
        return node

    twice = helper.make_graph([branching()], "twice", [], [floats("y")])
    functions = [function(0, [branching()], ["g"])]
    functions += [function(i, [call(i - 1, "x", "y", g=twice)], ["g"]) for i in range(1, 22)]
    leaf = helper.make_graph([helper.make_node("Neg", ["x"], ["y"])], "leaf", [], [floats("y")])
    model = model_of(main_graph(call(21, "x", "y", g=leaf)), functions)
    assert_refused(model, "over 2000000 nodes", tmp_path)


def test_too_many_nodes(tmp_path):
    assert_refused(model_of(delimited(1, b"") * 2_000_001), "over 2000000 nodes", tmp_path)


def test_rank(tmp_path):
    def model(rank):
        return model_of(main_graph(helper.make_node("Neg", ["x"], ["y"]), input_shape=[1] * rank))

    x = np.ones([1] * 32, np.float32)
    assert kerf.InferenceSession(model(32)).run(None, {"x": x})[0].shape == x.shape
    assert_refused(model(33), "33 axes, and the limit is 32", tmp_path)
    weight = helper.make_tensor("w", TensorProto.FLOAT, [1] * 33, [0])
    constant = helper.make_node("Constant", [], ["y"], value=weight)
    assert_refused(model_of(main_graph(constant)), "33 axes", tmp_path)


def test_tensor_size():
    g = Graph()
    session = kerf.InferenceSession(g.model(g.ConstantOfShape(g.input([2, 3]))))
    with pytest.raises(kerf.Error, match=r"at most 2\^40 elements"):
        session.run(None, {"x0": np.array([2**20, 2**20 + 1])})
    assert session.run(None, g.feed)[0].shape == (2, 3)


def test_a_failed_allocation_is_an_error(tmp_path):
    g = Graph()
    ones = g.ConstantOfShape(g.input([2, 3]), value=helper.make_tensor("", 1, [1], [1]))
    onnx.save(g.model(g.ReduceSum(ones), ones), tmp_path / "model.onnx")
    script = """
import sys, numpy as np, kerf
session = kerf.InferenceSession(sys.argv[1], kerf.SessionOptions(1))
for outputs in [session.get_outputs()[0].name], None:
    try:
        session.run(outputs, {"x0": np.array([2**16, 2**16])})
    except kerf.Error as error:
        print(error.code, "16" in str(error), session.run(None, {"x0": np.array([2, 3])})[0].item())
"""
    printed = subprocess.check_output(
        [sys.executable, "-c", script, tmp_path / "model.onnx"],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (8 << 30, 8 << 30)),
        text=True,
    )
    assert printed == "out_of_memory True 6.0\n" * 2
