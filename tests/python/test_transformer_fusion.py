"""Normalizations, activations, projections and shape arithmetic, as exporters spell them."""

import numpy as np
import pytest

import kerf
from graphs import Graph, assert_agree, check, kernels_of, oracle

DIVISIONS = {
    "div": lambda g, x, square: g.Div(x, g.Sqrt(square)),
    "one over": lambda g, x, square: g.Mul(x, g.Div(1.0, g.Sqrt(square))),
    "reciprocal": lambda g, x, square: g.Mul(g.Reciprocal(g.Sqrt(square)), x),
    "power": lambda g, x, square: g.Mul(x, g.Pow(square, -0.5)),
}


def mean(g, x):
    return g.ReduceMean(x, axes=[-1])


@pytest.mark.parametrize("division", DIVISIONS)
@pytest.mark.parametrize("centrings", range(3))
@pytest.mark.parametrize("parameters", ["", "scale", "bias", "scale bias"])
def test_normalizations(division, centrings, parameters):
    g = Graph()
    x = g.input(g.floats(2, 3, 85) + 5, ["batch", "seq", 85])
    average = mean(g, x) if centrings else None
    centred = [g.Sub(x, average) for _ in range(centrings)] or [x]
    y = DIVISIONS[division](g, centred[0], g.Add(mean(g, g.Pow(centred[-1], 2.0)), 0.01))
    if "scale" in parameters:
        y = g.Mul(g.floats(85), y)
    if "bias" in parameters:
        y = g.Add(y, g.floats(85))
    root_mean_square = ["RMSNormalization", *["Add"] * ("bias" in parameters)]
    expected = ["LayerNormalization"] if centrings else root_mean_square
    assert kernels_of(check(g, y), g.feed) == expected


@pytest.mark.parametrize(("axis", "other"), [(0, 0), (1, 1), (2, -2), (1, 2)])
def test_a_normalization_along_an_inner_axis(axis, other):
    g = Graph()
    x = g.input(g.floats(3, 5, 4, 6), ["n", 5, "h", "w"])
    centred = g.Sub(x, g.ReduceMean(x, axes=[axis]))
    variance = g.ReduceMean(g.Mul(centred, centred), axes=[other])
    model = check(g, g.Mul(g.Div(centred, g.Sqrt(g.Add(variance, 0.01))), g.floats(5, 1, 1)))
    assert ("LayerNormalization" in kernels_of(model, g.feed)) == (axis == other % 4)


def test_near_misses_of_normalizations():
    g = Graph()
    x, y = g.input(g.floats(4, 6)), g.input(g.floats(4, 6))

    def square(value, power=2.0):
        return g.Add(mean(g, g.Pow(value, power)), 0.01)

    shared = g.Sub(x, mean(g, x))
    check(
        g,
        g.Div(x, g.Sqrt(square(y))),
        g.Div(x, g.Sqrt(square(x, 4.0))),
        g.Mul(x, g.Sqrt(square(x))),
        g.Mul(x, g.Div(2.0, g.Sqrt(square(x)))),
        g.Div(x, g.Sqrt(square(g.Sub(x, mean(g, x))))),
        g.Div(g.Sub(y, mean(g, y)), g.Sqrt(square(g.Sub(x, mean(g, x))))),
        g.Div(shared, g.Sqrt(square(shared))),
        shared,
        g.Mul(g.LayerNormalization(x, g.floats(6)), g.floats(6)),
        g.Mul(g.Add(g.Div(x, g.Sqrt(square(x))), g.floats(6)), g.floats(6)),
        g.Add(g.LayerNormalization(x, g.floats(6), g.floats(6)), g.floats(6)),
    )


ROOT, CUBIC = (2 / np.pi) ** 0.5, 0.044715
ARGUMENTS = {
    "power": lambda g, x, c: g.Mul(g.Add(x, g.Mul(g.Pow(x, 3.0), c)), ROOT),
    "products": lambda g, x, c: g.Mul(ROOT, g.Add(x, g.Mul(c, g.Mul(x, g.Mul(x, x))))),
    "factored": lambda g, x, c: g.Mul(g.Mul(x, ROOT), g.Add(g.Mul(g.Mul(x, c), x), 1.0)),
}


@pytest.mark.parametrize("argument", ARGUMENTS)
@pytest.mark.parametrize("cubic", [CUBIC, 0.05])
def test_gelu_by_tanh(argument, cubic):
    g = Graph()
    x = g.input(g.floats(3, 50) * 2)
    gate = g.Add(g.Tanh(ARGUMENTS[argument](g, x, cubic)), 1.0)
    model = check(g, g.Mul(g.Mul(x, 0.5), gate))
    assert (kernels_of(model, g.feed) == ["Gelu"]) == (cubic == CUBIC)


@pytest.mark.parametrize(("shift", "top"), [(3.0, 6.0), (2.0, 6.0), (3.0, 5.0)])
@pytest.mark.parametrize("divides_last", [False, True])
def test_hard_swish_by_clip(shift, top, divides_last):
    g = Graph(opset=11)
    x = g.input(g.floats(3, 50) * 4)
    gate = g.Clip(g.Add(x, shift), 0.0, top)
    model = check(g, g.Div(g.Mul(x, gate), 6.0) if divides_last else g.Mul(g.Div(gate, 6.0), x))
    assert (kernels_of(model, g.feed) == ["HardSwish"]) == ((shift, top) == (3, 6))


def test_mish():
    g = Graph(opset=11)
    x, y = g.input(g.floats(3, 50) * 4), g.input(g.floats(3, 50))
    assert kernels_of(check(g, g.Mul(x, g.Tanh(g.Softplus(x)))), g.feed) == ["Mish"]
    check(g, g.Mul(y, g.Tanh(g.Softplus(x))))


def test_quick_gelu():
    g = Graph()
    x = g.input(g.floats(3, 50) * 2)
    assert kernels_of(check(g, g.Mul(x, g.Sigmoid(g.Mul(x, 1.702)))), g.feed) == ["Swish"]
    check(g, g.Mul(x, g.HardSigmoid(g.Mul(x, 1.702))), g.Mul(x, g.Sigmoid(g.Div(1.702, x))))


@pytest.mark.parametrize("transposes", [0, 1])
def test_reshapes_around_products_leave_their_epilogues_whole(transposes):
    g = Graph()
    x = g.input(g.floats(2, 5, 12), ["batch", "seq", 12])

    def dense(data, depth, columns):
        weights = g.floats(columns, depth) if transposes else g.floats(depth, columns)
        rows = g.Gemm(g.Reshape(data, [-1, depth]), weights, g.floats(columns), transB=transposes)
        return g.Reshape(rows, g.Concat(g.Shape(data, end=2), [columns], axis=0))

    model = check(g, g.Add(dense(g.Relu(dense(x, 12, 20)), 20, 12), x))
    assert kernels_of(model, g.feed) == ["Gemm", "Gemm"]


@pytest.mark.parametrize("target", [[3, 2, -1], [0, 1, 4], [6, 0], [4, 6], [-1]])
def test_other_reshapes_of_a_product(target):
    g = Graph()
    check(g, g.Reshape(g.MatMul(g.input(g.floats(6, 5)), g.floats(5, 4)), target))


def test_a_reshape_to_fewer_axes_than_the_bias_has():
    g = Graph()
    product = g.MatMul(g.input(g.floats(2, 3, 5)), g.floats(5, 4))
    check(g, g.Reshape(g.Add(product, g.floats(1, 1, 4)), [6, 4]))


@pytest.mark.parametrize("transposes", [0, 1])
@pytest.mark.parametrize(("shape", "kernels"), [((), 1), ((6,), 1), ((1, 6), 1), ((6, 1), None)])
def test_a_scale_before_a_residual_is_folded(transposes, shape, kernels):
    g = Graph()
    x = g.input(g.floats(6, 6))
    product = g.Gemm(x, g.floats(6, 6), g.floats(6), transB=transposes)
    model = check(g, g.Add(x, g.Mul(g.floats(*shape), product)))
    assert (len(kernels_of(model, g.feed)) == 1) == (kernels == 1)


def test_a_tensor_is_not_computed_for_its_shape():
    g = Graph()
    x = g.input(g.floats(1, 1, 9, 4), ["n", 1, "h", 4])
    y = g.input(g.floats(3, 1, 1, 4), ["n", 1, "h", 4])
    pooled = g.MaxPool(g.Add(x, y), kernel_shape=[3, 1], strides=[2, 1], pads=[1, 0, 1, 0])
    shape = g.Shape(g.Slice(g.Concat(pooled, pooled, axis=2), [1], [7], [2]))
    model = check(g, g.ConstantOfShape(shape))
    assert kernels_of(model, g.feed) == ["ConstantOfShape"]
    session, reference = kerf.InferenceSession(model), oracle(model)
    for first, second in [((2, 1), (1, 2)), ((2, 30), (2, 30)), ((1, 4), (5, 1))]:
        feed = {name: g.floats(n, 1, h, 4) for name, (n, h) in {x: first, y: second}.items()}
        assert_agree(reference.run(None, feed), session.run(None, feed))
    with pytest.raises(kerf.Error, match=r"sizes [23] and [23] cannot be broadcast"):
        session.run(None, {x: g.floats(2, 1, 1, 4), y: g.floats(3, 1, 1, 4)})


@pytest.mark.parametrize(
    ("first", "second", "table", "fuses"),
    [
        ((0, 19), (19, 2**63 - 1), (1, 1, 5, 38), True),
        ((0, -19), (-19, 38), (4, 1, 1, 1, 38), True),
        ((19, 38), (0, 19), (5, 38), False),
        ((0, 18), (18, 38), (5, 38), False),
        ((0, 19), (19, 38), (5, 1), False),
    ],
)
def test_rotary_embeddings(first, second, table, fuses):
    g = Graph()
    x = g.input(g.floats(2, 3, 5, 38), ["batch", 3, "seq", 38])
    cosines, sines = g.input(g.floats(*table)), g.input(g.floats(*table))
    kept, negated = (g.Slice(x, [start], [end], [-1]) for start, end in (first, second))
    turned = g.Concat(g.Neg(negated), kept, axis=-1)
    model = check(g, g.Add(g.Mul(x, cosines), g.Mul(sines, turned)))
    assert (kernels_of(model, g.feed) == ["RotaryEmbedding"]) == fuses


@pytest.mark.parametrize(
    ("left", "right"),
    [
        ((3, 1, 37), (3, 37, 101)),
        ((2, 3, 9, 37), (3, 37, 1)),
        ((37,), (2, 37, 5)),
        ((3, 130, 70), (3, 70, 150)),
        ((2, 4, 9, 7), (2, 1, 7, 5)),
    ],
)
def test_stacks_of_products(left, right):
    g = Graph()
    check(g, g.MatMul(g.input(g.floats(*left)), g.input(g.floats(*right))))
