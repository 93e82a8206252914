"""In parallel mode, independent branches run at the same time and give the same results."""

import threading

import numpy as np
import onnx
import pytest
from onnx import helper

import kerf
from graphs import Graph, assert_agree, oracle


def parallel(threads=2, intra=1):
    options = kerf.SessionOptions(intra)
    options.execution_mode = kerf.ExecutionMode.ORT_PARALLEL
    options.inter_op_num_threads = threads
    return options


def register(name, compute):
    kerf.register_operator("parallel", name, lambda x: (x.dtype, x.shape), compute)


def two_branches(name):
    """Each has built-in nodes around a custom one, and the file has one after the other."""
    g = Graph()
    x = g.input(np.float32([1, -2, 3]))
    left = g.Neg(getattr(g, name)(g.Relu(x), domain="parallel"))
    right = g.Abs(getattr(g, name)(g.Neg(g.Abs(x)), domain="parallel"))
    return g.model(g.Sub(left, right)), g.feed


def test_branches_that_wait_for_each_other_meet():
    barrier = threading.Barrier(2, timeout=20)
    register("Meet", lambda x: (barrier.wait(), x * 2)[1])
    model, feed = two_branches("Meet")
    session = kerf.InferenceSession(model, parallel())
    for _ in range(3):
        assert session.run(None, feed)[0].tolist() == [-4, -4, -12]


@pytest.mark.parametrize(
    "options", [parallel(1, intra=2), kerf.SessionOptions(2, inter_op_num_threads=2)]
)
def test_it_takes_both_the_mode_and_the_threads(options):
    seen = []
    register("Note", lambda x: (seen.append((threading.get_ident(), x[0])), x)[1])
    model, feed = two_branches("Note")
    kerf.InferenceSession(model, options).run(None, feed)
    assert seen == [(threading.get_ident(), 1), (threading.get_ident(), -1)]


def random_network(seed):
    """Branches that join and fork, with views, shared inputs and results that overwrite inputs."""
    g = Graph(seed=seed)
    tensors = [g.input(g.floats(1, 16, 24, 24))]

    def pick():
        return tensors[-1 - min(g.random.geometric(0.3) - 1, len(tensors) - 1)]

    def conv(x, channels=16, size=3):
        return g.Conv(x, g.floats(16, channels, size, size) / 12, pads=[size // 2] * 4)

    def crossed(x):
        first, second = g.Split(x, axis=1, outputs=2)
        return g.Concat(g.Sin(second), g.Neg(first), axis=1)

    makers = [
        lambda: conv(pick()),
        lambda: g.Sin(pick()),
        lambda: g.Add(pick(), pick()),
        lambda: g.Mul(g.Cos(pick()), pick()),
        lambda: g.MaxPool(pick(), kernel_shape=[3, 3], pads=[1] * 4),
        lambda: conv(g.Concat(conv(pick()), conv(pick(), size=1), pick(), axis=1), 48, 1),
        lambda: g.Reshape(g.Softmax(g.Reshape(pick(), [16, -1])), [1, 16, 24, 24]),
        lambda: crossed(pick()),
    ]
    for _ in range(30):
        tensors.append(makers[g.random.integers(len(makers))]())
    read = {name for node in g.nodes for name in node.input}
    return g.model(*(name for name in tensors if name not in read)), g.feed


@pytest.mark.parametrize("seed", range(12))
def test_results_are_those_of_the_sequence(seed):
    model, feed = random_network(seed)
    expected = kerf.InferenceSession(model, kerf.SessionOptions(1)).run(None, feed)
    for options in parallel(2), parallel(4, intra=2):
        session = kerf.InferenceSession(model, options)
        for _ in range(3):
            for wanted, got in zip(expected, session.run(None, feed), strict=True):
                np.testing.assert_array_equal(got, wanted)


def test_subgraphs_and_data_dependent_shapes():
    g = Graph()
    x, flag = g.input(g.floats(64, 64)), g.input(np.array(True))

    def choice(op_type):
        nodes = [
            helper.make_node(op_type, [x], [f"{op_type}_inner"]),
            helper.make_node("MatMul", [f"{op_type}_inner", x], [op_type]),
        ]
        result = helper.make_tensor_value_info(op_type, onnx.TensorProto.FLOAT, [64, 64])
        branch = helper.make_graph(nodes, op_type, [], [result])
        return g.If(flag, then_branch=branch, else_branch=branch)

    model = g.model(g.NonZero(g.Relu(x)), g.Add(choice("Sin"), choice("Cos")))
    session = kerf.InferenceSession(model, parallel(3))
    for _ in range(5):
        assert_agree(oracle(model).run(None, g.feed), session.run(None, g.feed))


def test_an_error_in_a_branch_names_its_node():
    g = Graph()
    x, index = g.input(g.floats(4, 8)), g.input(np.array([1]), name="index")
    model = g.model(g.Sin(x), g.Gather(x, index, name="lookup"), g.Cos(x))
    session = kerf.InferenceSession(model, parallel())
    with pytest.raises(kerf.Error, match="node_lookup"):
        session.run(None, {**g.feed, "index": np.array([9])})
    assert_agree(oracle(model).run(None, g.feed), session.run(None, g.feed))


def test_the_profile_has_every_layer_wave_by_wave():
    g = Graph()
    x = g.input(g.floats(8, 8))
    model = g.model(g.Softmax(g.Sin(x)), g.Hardmax(g.Cos(x)))
    layers = kerf.bench(model, g.feed, runs=1, options=parallel())["layers"]
    order = [layer["op_type"] for layer in layers]
    assert [set(order[:2]), set(order[2:])] == [{"Sin", "Cos"}, {"Softmax", "Hardmax"}]


def test_a_negative_number_of_threads_is_refused():
    g = Graph()
    with pytest.raises(kerf.Error, match="inter_op_num_threads is -1"):
        kerf.InferenceSession(g.model(g.Neg(g.input(g.floats(2)))), parallel(-1))
