"""Element-wise nodes run as one pass over memory."""

import numpy as np
import pytest

from graphs import Graph, check, kernels_of


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ((), ()),
        ((5000,), (1,)),
        ((3, 700, 3), (3,)),
        ((2, 5, 2100), (2, 5, 1)),
        ((2, 9, 11, 130), (2, 1, 1, 130)),
        ((4, 1, 17), (1, 6, 1)),
        ((0, 3), (3,)),
    ],
)
def test_a_chain_broadcasts_its_inputs(first, second):
    g = Graph()
    x, y = g.input(g.floats(*first)), g.input(g.floats(*second))
    mixed = g.Max(g.Sub(x, y), g.Mul(x, y), -0.5)
    snake = g.Add(mixed, g.Div(g.Pow(g.Sin(mixed), 2.0), 3.0))
    model = check(g, g.Clip(g.Min(g.Tanh(snake), g.Abs(snake)), -0.25, 0.9))
    assert kernels_of(model, g.feed) == ([] if 0 in first else ["Elementwise"])


def test_what_is_shared_or_repeated_is_computed_once():
    g = Graph()
    x, gate = g.input(g.floats(6, 8)), g.input(g.floats(8))
    kept = g.Exp(x)
    gated = g.Neg(g.Mul(kept, g.Sigmoid(gate)))
    model = check(g, kept, g.Floor(gated), g.Ceil(gated))
    assert kernels_of(model, g.feed) == ["Exp", "Sigmoid", "Elementwise", "Floor", "Ceil"]


def test_a_chain_ends_where_it_has_too_many_inputs_or_steps():
    g = Graph()
    x = g.input(g.floats(3, 50))
    powers = [g.Cos(g.Mul(x, float(i))) for i in range(1, 12)]
    for power in powers * 3:
        x = g.Sub(power, g.Tanh(x))
    assert 2 < len(kernels_of(check(g, g.Sum(x, *powers)), g.feed)) < 25


def test_a_product_is_rounded_before_it_is_added():
    g = Graph()
    x = g.input(np.float32(np.arange(1, 2000)) / np.float32(7))
    check(g, g.Floor(g.Add(g.Mul(x, 7.0), -1.0)), tolerance=0)


def test_other_types_and_exponents_keep_their_own_kernels():
    g = Graph()
    x, counts = g.input(np.abs(g.floats(5))), g.input(np.arange(5))
    model = check(
        g,
        g.Neg(g.Pow(x, 2.5)),
        g.Neg(g.Pow(x, np.float32([[2]]))),
        g.Neg(g.Add(counts, counts)),
    )
    assert "Elementwise" not in kernels_of(model, g.feed)
