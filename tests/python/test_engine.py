"""Rewrites, memory sharing and planning must never change a result."""

import numpy as np
import pytest
from onnx import TensorProto

import kerf
from graphs import Graph, assert_agree, check, kernels_of, oracle


def conv(g, x, channels_in, channels_out, kernel=1):
    weights = g.floats(channels_out, channels_in, kernel, kernel) / (kernel * channels_in**0.5)
    return g.Conv(x, weights, g.floats(channels_out), pads=[kernel // 2] * 4)


def silu(g, x):
    return g.Mul(x, g.Sigmoid(x))


def test_a_detector_block_is_its_convolutions_and_one_transpose():
    g = Graph()
    x = silu(g, conv(g, g.input(g.floats(1, 3, 9, 7), ["n", 3, "h", "w"]), 3, 8, 3))
    deep = g.Add(x, silu(g, conv(g, x, 8, 8, 3)))
    side = g.Clip(g.BatchNormalization(conv(g, x, 8, 5), *np.abs(g.floats(4, 5))), 0.0, 6.0)
    model = check(g, g.HardSwish(conv(g, g.Concat(deep, side, axis=1), 13, 4)))
    assert kernels_of(model, g.feed) == [*["Conv"] * 4, "Transpose"]


@pytest.mark.parametrize("spelling", range(3))
def test_a_feed_forward_block_is_three_kernels(spelling):
    g = Graph(opset=11)
    x = g.input(g.floats(2, 5, 12), ["batch", "seq", 12])
    hidden = g.Add(g.floats(20), g.MatMul(x, g.floats(12, 20)))
    gate = g.Add(g.Erf(g.Mul(hidden, 0.5**0.5) if spelling else g.Div(hidden, 2**0.5)), 1.0)
    first, second, third = np.roll(np.array([hidden, gate, 0.5], object), spelling)
    summed = g.Add(g.MatMul(g.Mul(g.Mul(first, second), third), g.floats(20, 12)), x)
    centred = g.Sub(summed, g.ReduceMean(summed, axes=[-1]))
    deviation = g.Sqrt(g.Add(g.ReduceMean(g.Pow(centred, 2.0), axes=[2]), 1e-5))
    model = check(g, g.Add(g.Mul(g.Div(centred, deviation), g.floats(12)), g.floats(12)))
    assert kernels_of(model, g.feed) == ["MatMul", "MatMul", "LayerNormalization"]


@pytest.mark.parametrize(("summed_axis", "kernels"), [(1, 2), (0, 7)])
def test_a_spelled_out_softmax_is_fused_only_over_one_axis(summed_axis, kernels):
    g = Graph(opset=11)
    x = g.input(g.floats(3, 3, 4))
    shifted = [g.Sub(x, g.ReduceMax(x, axes=[-2])) for _ in range(2)]
    powers = [g.Exp(value) for value in shifted]
    sums = [g.ReduceSum(power, axes=[summed_axis]) for power in powers]
    model = check(g, g.Div(powers[0], sums[0]), g.Sub(shifted[1], g.Log(sums[1])))
    assert len(kernels_of(model, g.feed)) == kernels


def test_near_misses_are_not_fused():
    g = Graph(opset=11)
    x, y = g.input(g.floats(4, 4)), g.input(g.floats(4, 4))
    centred = g.Sub(x, g.ReduceMean(x, axes=[0]))
    deviation = g.Sqrt(g.Add(g.ReduceMean(g.Pow(centred, 2.0), axes=[0]), 1e-5))
    check(
        g,
        g.Mul(y, g.Sigmoid(x)),
        g.Mul(g.Mul(x, g.Add(g.Erf(g.Div(x, 1.5)), 1.0)), 0.5),
        g.Mul(g.Mul(x, g.Add(g.Erf(g.Div(x, 2**0.5)), 1.0)), np.float32([[[0.5]]])),
        g.Add(g.Mul(g.Div(centred, deviation), g.floats(4)), g.floats(4)),
        g.Add(g.MatMul(x, g.floats(4, 4)), g.floats(4, 1)),
        g.Add(g.Relu(g.MatMul(x, g.floats(4, 4))), g.floats(4)),
    )


def test_axes_of_one_name_need_not_be_equal():
    g = Graph()
    x, y = g.input(g.floats(3, 4), ["n", 4]), g.input(g.floats(1, 4), ["n", 4])
    check(g, g.Add(g.MatMul(x, g.floats(4, 4)), y), g.Expand(y, g.Shape(x)))


def random_network(seed):
    """Branches that share, join, view and overwrite tensors, with inner ones as outputs too."""
    g = Graph(seed=seed)
    tensors = [(g.input(g.floats(2, 4, 5, 6), ["n", 4, 5, 6]), 4)]

    def recent():
        return tensors[-1 - g.random.integers(min(len(tensors), 4))]

    def grow(x, channels, other, other_channels):
        twin = other if other_channels == channels else x
        wider = int(g.random.choice([4, 4, 17]))
        return [
            lambda: (conv(g, x, channels, wider, int(g.random.choice([1, 3]))), wider),
            lambda: (conv(g, x, channels, channels), channels),
            lambda: (
                g.Conv(x, g.floats(channels, 1, 3, 3) / 3, group=channels, pads=[1] * 4),
                channels,
            ),
            lambda: (g.Relu(x), channels),
            lambda: (silu(g, x), channels),
            lambda: (g.Add(x, twin), channels),
            lambda: (g.Sum(x, twin, x), channels),
            lambda: (g.Sub(g.floats(channels, 1, 1), x), channels),
            lambda: (g.Mul(x, g.Sigmoid(g.GlobalAveragePool(twin))), channels),
            lambda: (g.Concat(x, other, axis=1), channels + other_channels),
            lambda: (g.MaxPool(x, kernel_shape=[3, 3], pads=[1] * 4), channels),
            lambda: (g.Reshape(g.Tanh(g.Flatten(x)), g.Shape(x)), channels),
            lambda: (g.Softmax(x, axis=1), channels),
            lambda: (g.Identity(x), channels),
        ][g.random.integers(14)]()

    while len(tensors) < 22:
        tensors.append(grow(*recent(), *recent()))
    inner = g.random.choice(
        [name for name, _ in tensors[1:-1]], g.random.integers(3), replace=False
    )
    return g, [tensors[-1][0], *map(str, inner)]


@pytest.mark.parametrize("seed", range(150))
def test_random_networks(seed):
    g, outputs = random_network(seed)
    check(g, *outputs)


def test_shapes_that_follow_from_data_are_planned_for_each_run():
    g = Graph()
    scores, length = g.input(g.floats(9), ["n"]), g.input(np.int64(3))
    kept = g.Gather(scores, g.Reshape(g.NonZero(g.Greater(scores, 0.5)), [-1]))
    steps = g.Cast(
        g.Range(np.int64(0), g.Add(length, g.Size(kept)), np.int64(1)), to=TensorProto.FLOAT
    )
    longest = g.Cast(g.Ceil(g.ReduceMax(g.Abs(scores))), to=TensorProto.INT64)
    model = g.model(g.Mul(g.Unsqueeze(kept, [1]), steps), g.Expand(g.ReduceSum(scores), longest))
    session, reference = kerf.InferenceSession(model), oracle(model)
    for size, count, scale in [(9, 3, 1), (9, 5, 1), (9, 5, 4), (4, 0, 0.01), (9, 3, 1)]:
        feed = {scores: g.floats(size) * np.float32(scale), length: np.array(count)}
        assert_agree(reference.run(None, feed), session.run(None, feed))


def test_more_shapes_than_are_cached():
    g = Graph()
    model = g.model(g.Relu(conv(g, g.input(g.floats(1, 3, 4, 4), [1, 3, "h", 4]), 3, 5, 3)))
    session, reference = kerf.InferenceSession(model), oracle(model)
    for height in [*range(1, 50), 1, 49]:
        feed = {"x0": g.floats(1, 3, height, 4)}
        assert_agree(reference.run(None, feed), session.run(None, feed))


def test_symbols_pass_through_shape_arithmetic():
    g = Graph()
    x = g.input(g.floats(2, 5, 12), ["batch", "seq", 12])
    batch, seq = (g.Unsqueeze(g.Gather(g.Shape(x), np.int64(axis)), [0]) for axis in (0, 1))
    heads = g.Reshape(x, g.Concat(batch, seq, [-1], [4], axis=0), name="heads")
    rows = g.Reshape(heads, g.Concat(g.Mul(batch, seq), [-1], axis=0), name="rows")
    twice = g.Concat(x, g.Slice(x, [0], [2**63 - 1], [1]), axis=1, name="twice")
    image = g.input(g.floats(1, 1, 9, 9), [1, 1, "height", 9])
    pooled = g.MaxPool(image, kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4, name="pooled")
    nodes = kerf.info(check(g, rows, twice, pooled), nodes=True)["nodes"]
    shapes = {output["name"]: output["shape"] for node in nodes for output in node["outputs"]}
    assert shapes["heads"] == ["batch", "seq", 3, 4]
    assert shapes["rows"] == ["batch*seq", 12]
    assert shapes["twice"] == ["batch", "2*seq", 12]
    assert shapes["pooled"] == [1, 1, "(height+1)/2", 5]


def test_a_long_chain_needs_no_recursion():
    g = Graph()
    x = g.input(g.floats(3))
    for _ in range(20_000):
        x = g.Neg(x)
    model = g.model(x)
    model.graph.node.reverse()
    np.testing.assert_array_equal(kerf.run(kerf.split(model, parts=4), g.feed)[x], g.feed["x0"])


def test_a_normalization_by_element_is_not_folded_into_a_filter():
    g = Graph(opset=7)
    features = conv(g, g.input(g.floats(1, 2, 3, 3)), 2, 4)
    check(g, g.BatchNormalization(features, *np.abs(g.floats(4, 4, 3, 3)), spatial=0))


def test_one_dimensional_layers_meet_a_tensor_in_the_other_order():
    g = Graph()
    features = g.Conv(g.input(g.floats(1, 3, 9)), g.floats(4, 3, 1))
    model = check(g, g.Conv(g.Mul(features, g.input(g.floats(1, 4, 9))), g.floats(2, 4, 3)))
    assert kernels_of(model, g.feed) == [
        "Transpose",
        "Conv",
        "Transpose",
        "Mul",
        "Conv",
        "Transpose",
    ]
