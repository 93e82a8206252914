"""Independent branches run in an order that keeps little alive."""

import numpy as np
import pytest

import kerf
from graphs import Graph, assert_agree, oracle


@pytest.mark.parametrize("rows", [256, "rows"])
def test_branches_are_finished_one_by_one(rows):
    g = Graph()
    x = g.input(g.floats(256, 4), [rows, 4])
    large = [g.MatMul(x, g.floats(4, 1024 + i)) for i in range(8)]
    large = [g.Softmax(tensor, axis=0) for tensor in large]
    model = g.model(g.Concat(*(g.ReduceMax(tensor, axes=[1]) for tensor in large), axis=1))
    assert kerf.bench(model, g.feed, runs=1)["alive_at_peak"]["bytes"] < 3 << 20
    assert_agree(oracle(model).run(None, g.feed), kerf.InferenceSession(model).run(None, g.feed))


def test_branches_that_share_a_tensor_are_finished_together():
    g = Graph()
    x = g.input(g.floats(256, 4))
    large = [g.MatMul(x, g.floats(4, 1024 + i)) for i in range(8)]
    highs = g.Concat(*(g.ReduceMax(tensor, axes=[1]) for tensor in large), axis=1)
    lows = g.Concat(*(g.ReduceMin(tensor, axes=[1]) for tensor in large), axis=1)
    assert kerf.bench(g.model(highs, lows), g.feed, runs=1)["alive_at_peak"]["bytes"] < 2 << 20


@pytest.mark.parametrize("seed", range(10))
def test_any_order_gives_the_same_results(seed):
    g = Graph(seed=seed)
    tensors = [(g.input(g.floats(256, 4)), 4)]
    for _ in range(40):
        (a, left), (b, right) = (tensors[i] for i in g.random.integers(len(tensors), size=2))
        width = int(g.random.choice([1, 4, 200]))
        weight = g.floats(left + right, width) / np.float32(left + right)
        tensors.append((g.MatMul(g.Concat(a, b, axis=1), weight), width))
    model = g.model(*(name for name, _ in tensors[-8:]))
    assert_agree(oracle(model).run(None, g.feed), kerf.InferenceSession(model).run(None, g.feed))
