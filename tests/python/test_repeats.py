"""What a graph computes twice is computed once, and what only looks alike is not merged."""

import numpy as np

import kerf
from graphs import Graph, check, kernels_of


def test_equal_nodes_on_equal_constants_run_once():
    g = Graph()
    x = g.input(g.floats(3, 5))
    twins = [g.CumSum(g.Softmax(x, axis=0), np.array(1)) for _ in range(2)]
    model = check(g, g.Concat(*twins, axis=0))
    assert kernels_of(model, g.feed).count("CumSum") == 1


def test_other_attributes_constants_and_outputs_stay_apart():
    g = Graph()
    x = g.input(g.floats(4, 4))
    parts = [
        *(g.Softmax(x, axis=axis) for axis in (0, 1)),
        *(g.CumSum(x, np.array(axis)) for axis in (0, 1)),
        *(g.Add(x, np.arange(4, dtype=np.float32).reshape(shape)) for shape in (4, (4, 1))),
        *(g.Sub(*order) for order in [(x, 1.0), (1.0, x)]),
        g.Split(x, outputs=2)[0],
        g.Split(x, outputs=4)[0],
    ]
    check(g, g.Concat(*parts, axis=0))


def test_twins_that_are_outputs_are_both_given():
    g = Graph()
    x = g.input(g.floats(6))
    first, second = g.Sin(x), g.Sin(x)
    check(g, first, second, g.Add(first, second))


def test_random_nodes_draw_for_themselves():
    g = Graph()
    x = g.input(g.floats(100))
    model = g.model(g.Sub(g.RandomNormalLike(x), g.RandomNormalLike(x)))
    assert kerf.InferenceSession(model).run(None, g.feed)[0].std() > 0.5
