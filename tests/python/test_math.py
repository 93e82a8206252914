"""Element-wise functions, reductions and products, on seeded random shapes and attributes."""

import numpy as np
import pytest

import kerf
from graphs import Graph, assert_agree, check, kernels_of

seeds = pytest.mark.parametrize("seed", range(8))


def random_shape(graph, least_rank=1, least_size=1):
    rank = graph.random.integers(least_rank, 5)
    return [int(size) for size in graph.random.integers(least_size, 7, rank)]


def random_axis(graph, shape):
    return int(graph.random.integers(-len(shape), len(shape)))


def flags(graph, *names):
    return {name: int(graph.random.integers(2)) for name in names}


def with_ties(graph, shape, dtype=np.float32):
    return graph.random.integers(-3, 4, shape).astype(dtype)


def run(graph, *outputs):
    """For what ONNX Runtime lacks, or leaves open."""
    return kerf.InferenceSession(graph.model(*outputs)).run(None, graph.feed)


@pytest.mark.parametrize("shape", [(), (0, 3), (5, 37)])
def test_unary(shape):
    g = Graph(opset=20)
    x = g.input(g.floats(*shape) * 3)
    functions = [g.Acos, g.Acosh, g.Asin, g.Asinh, g.Atan, g.Atanh, g.Cosh, g.Sinh, g.Tan]
    functions += [g.Mish, g.Selu, g.Softsign, g.IsInf]
    units = [unit(x, alpha=0.7) for unit in (g.Elu, g.Celu, g.ThresholdedRelu)]
    check(g, *(f(x) for f in functions), *units, g.Shrink(x, bias=0.2, lambd=1.5), tolerance=1e-5)


@pytest.mark.parametrize(
    ("op_type", "function"),
    [
        ("Sin", np.sin),
        ("Cos", np.cos),
        ("Log", np.log),
        ("Elu", lambda x: np.where(x > 0, x, np.expm1(x))),
        ("Softplus", lambda x: np.logaddexp(x, 0)),
        ("Mish", lambda x: x * np.tanh(np.logaddexp(x, 0))),
    ],
)
def test_accuracy_of_fast_forms(op_type, function):
    g = Graph(opset=18)
    sizes = np.geomspace(1e-30, 1e30, 50001), np.arange(9999) * np.pi / 2, np.linspace(0, 80, 9999)
    x = np.concatenate([*sizes, [np.inf, np.nan]]).astype(np.float32)
    x = np.concatenate([x, -x[1:]])
    with np.errstate(all="ignore"):
        expected = function(x.astype(np.float64))
    (result,) = run(g, getattr(g, op_type)(g.input(x)))
    np.testing.assert_allclose(result, expected, rtol=4e-7, atol=1e-35)


@seeds
def test_binary(seed):
    g = Graph(opset=18, seed=seed)
    shape = random_shape(g, least_rank=0, least_size=0)
    other = [size if g.random.integers(2) else 1 for size in shape[1:]]
    x, y = g.input(g.floats(*shape)), g.input(g.floats(*other))
    i = g.input(g.random.integers(-99, 99, shape, np.int32))
    j = g.input(g.random.choice(np.int32([-7, -2, 1, 3, 10]), other))
    reals = [g.PRelu(x, y), g.Min(x, y), g.Max(y, x), g.Mean(x, y, x), g.Mod(x, y, fmod=1)]
    integers = [f(i, j) for f in (g.Mod, g.BitwiseAnd, g.BitwiseOr, g.BitwiseXor)]
    check(g, *reals, *integers, g.Mod(i, j, fmod=1), g.BitwiseNot(i))


def test_min_and_max_keep_nan():
    g = Graph()
    a, b = np.float32([np.nan, 1, 2] * 3), np.float32([0, np.nan, 3] * 3)
    x, y = g.input(a), g.input(b)
    assert_agree([np.minimum(a, b), np.maximum(a, b)], run(g, g.Min(x, y), g.Max(x, y)))


def test_remainder_of_the_least_integer():
    g = Graph()
    assert run(g, g.Mod(g.input(np.int64([-(2**63)])), g.input(np.int64([-1]))))[0] == 0


@seeds
def test_reductions(seed):
    g = Graph(seed=seed)
    shape = random_shape(g)
    x = g.input(g.floats(*shape))
    axes = sorted({random_axis(g, shape) % len(shape) for _ in range(2)})
    options = {"axes": axes, **flags(g, "keepdims")}
    reductions = g.ReduceL1, g.ReduceL2, g.ReduceSumSquare, g.ReduceLogSumExp
    check(
        g,
        *(reduce(x, **options) for reduce in reductions),
        g.ReduceLogSum(g.Exp(x), **options),
        g.ReduceLogSumExp(g.Mul(x, 1000.0), **options),
        g.GlobalLpPool(g.input(g.floats(2, 3, 4, 5)), p=seed % 3 + 1),
    )


@seeds
def test_cumulative(seed):
    g = Graph(seed=seed)
    shape = [*random_shape(g, least_rank=0), 70]
    axis, options = random_axis(g, shape), flags(g, "exclusive", "reverse")
    inputs = g.floats(*shape), with_ties(g, shape, np.int64)
    check(g, *(g.CumSum(g.input(x), np.int64(axis), **options) for x in inputs))


@seeds
def test_ranking(seed):
    g = Graph(opset=12 + seed % 2, seed=seed)
    shape = random_shape(g)
    x, axis = g.input(with_ties(g, shape)), random_axis(g, shape)
    options = flags(g, "keepdims", "select_last_index")
    count = g.random.integers(shape[axis] + 1, size=1)
    check(
        g,
        g.ArgMax(x, axis=axis, **options),
        g.ArgMin(x, axis=axis, **options),
        g.Hardmax(x, axis=axis),
        *g.TopK(x, count, axis=axis, outputs=2, **flags(g, "largest")),
        *g.TopK(g.input(with_ties(g, (2, 500), np.int64)), [3], outputs=2),
        *g.Unique(x, outputs=4, **flags(g, "sorted")),
        *g.Unique(g.Sign(x), axis=axis, outputs=4, **flags(g, "sorted")),
    )


@pytest.mark.parametrize(
    ("equation", "shapes"),
    [
        ("bhqd,bhkd->bhqk", [(2, 3, 4, 5), (2, 3, 6, 5)]),
        ("abc,cde->edba", [(2, 3, 4), (4, 5, 6)]),
        ("abc,cb", [(2, 3, 4), (4, 3)]),
        ("i,j", [(3,), (4,)]),
        ("i,i", [(3,), (3,)]),
        (",ij->j", [(), (3, 4)]),
        ("...ij, ...jk", [(2, 1, 3, 4), (5, 4, 2)]),
        ("ij,jk,kl,lm->im", [(2, 3), (3, 4), (4, 5), (5, 2)]),
        ("ij,jk->ik", [(2, 1), (3, 4)]),
        ("ij,jk->ik", [(2, 0), (0, 4)]),
        ("ij,kj->ik", [(0, 2), (3, 2)]),
        ("ijiji->ji", [(2, 3, 2, 3, 2)]),
        ("ii", [(4, 4)]),
        ("bA", [(2, 3)]),
    ],
)
@pytest.mark.parametrize("dtype", [np.float32, np.int8])
def test_einsum(equation, shapes, dtype):
    g = Graph()
    arrays = [with_ties(g, shape, dtype) for shape in shapes]
    result = run(g, g.Einsum(*map(g.input, arrays), equation=equation))
    assert_agree([np.asarray(np.einsum(equation, *arrays))], result)


def test_einsum_is_one_product():
    g = Graph()
    x = g.input(g.floats(2, 3, 4), shape=["batch", "length", 4])
    model = check(g, g.Einsum(x, g.floats(4, 5, 6), equation="bld,dhk->blhk"))
    assert [name for name in kernels_of(model, g.feed) if name != "Reshape"] == ["MatMul"]


@seeds
def test_gemm_of_any_rank(seed):
    g = Graph(opset=29, seed=seed)
    a = g.floats(*random_shape(g)).astype([np.float32, np.float64][seed % 2])
    left = a.swapaxes(-1, -2) if a.ndim > 1 else a
    b, c = (g.floats(*shape).astype(a.dtype) for shape in ((left.shape[-1], 5), (5,)))
    assert_agree([2 * left @ b + c], run(g, g.Gemm(g.input(a), b, c, transA=1, alpha=2.0)))


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_grouped_matmul(dtype):
    g = Graph(opset=29)
    x, w, bias = (g.floats(*shape).astype(dtype) for shape in ((200, 9), (3, 9, 70), (3, 70)))
    groups = g.random.integers(3, size=(200, 2))
    expected = np.einsum("mk,mskn->msn", x, w[groups]) + bias[groups]
    plain = g.GroupedMatMul(g.input(x), w, g.input(groups), bias)
    transposed = g.GroupedMatMul(g.input(x), g.input(w.swapaxes(1, 2)), groups, bias, transB=1)
    assert_agree([expected, expected], run(g, plain, transposed))


@seeds
def test_determinant(seed):
    g = Graph(seed=seed)
    check(g, g.Det(g.input(g.floats(3, seed + 1, seed + 1))))


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda g, x: g.Mod(g.input([1]), g.input([0])), "divided by zero"),
        (lambda g, x: g.TopK(x, g.input([4]), outputs=2)[0], "K is 4"),
        (lambda g, x: g.CumSum(x, g.input(2)), "no axis 2"),
        (lambda g, x: g.ArgMax(g.input(g.floats(0, 2))), "no extreme"),
        (lambda g, x: g.Det(x), "square"),
        (lambda g, x: g.PRelu(x, g.floats(2, 2, 3)), "cannot be broadcast"),
        (lambda g, x: g.SwiGLU(x, g.floats(1, 3)), "one shape"),
        (lambda g, x: g.Einsum(x, equation="ij->k"), "letter that an input has"),
        (lambda g, x: g.Einsum(x, g.floats(3, 2), equation="ij,ij"), "cannot be broadcast"),
        (lambda g, x: g.NegativeLogLikelihoodLoss(x, g.input([0, 3])), "none of the 3 classes"),
        (lambda g, x: g.GroupedMatMul(x, g.floats(2, 3, 1), [[0], [-1]]), "none of the 2 groups"),
    ],
)
def test_bad_input(build, message):
    g = Graph(opset=29)
    with pytest.raises(kerf.Error, match=message):
        run(g, build(g, g.input(g.floats(2, 3))))
