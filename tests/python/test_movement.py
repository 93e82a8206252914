"""Operators that move elements, transform signals and draw numbers, on seeded random cases."""

import numpy as np
import pytest
from onnx import TensorProto

import kerf
from graphs import Graph, assert_agree, check

seeds = pytest.mark.parametrize("seed", range(12))
REDUCTIONS = ["none", "add", "mul", "max", "min"]


def sizes(g, rank, least=1):
    return [int(size) for size in g.random.integers(least, 6, rank)]


def session_of(g, *outputs):
    return kerf.InferenceSession(g.model(*outputs))


def run(g, *outputs):
    return session_of(g, *outputs).run(None, g.feed)


def index_tuples(g, leading, axes):
    return np.stack([g.random.integers(-size, size, leading) for size in axes], axis=-1)


@seeds
def test_scatter_elements(seed):
    g = Graph(18, seed)
    shape = sizes(g, 1 + seed % 3)
    axis = int(g.random.integers(-len(shape), len(shape)))
    indices = g.random.integers(-shape[axis], shape[axis], g.random.integers(1, np.add(shape, 1)))
    data, updates = g.Neg(g.input(g.floats(*shape))), g.input(g.floats(*indices.shape))
    y = g.ScatterElements(
        data, g.input(indices), updates, axis=axis, reduction=REDUCTIONS[seed % 5]
    )
    check(g, g.Neg(y))


@seeds
def test_scatter_nd(seed):
    g = Graph(18, seed)
    shape, leading = sizes(g, 1 + seed % 4), sizes(g, seed % 3, least=0)
    depth = g.random.integers(1, len(shape) + 1)
    indices = g.input(index_tuples(g, leading, shape[:depth]))
    data, updates = g.Neg(g.input(g.floats(*shape))), g.input(g.floats(*leading, *shape[depth:]))
    y = g.ScatterND(data, indices, updates, reduction=REDUCTIONS[seed % 5])
    check(g, g.Add(y, data) if seed % 2 else g.Neg(y))


@seeds
def test_gather_nd(seed):
    g = Graph(seed=seed)
    batch, indexed = sizes(g, seed % 3), sizes(g, 1 + seed % 2)
    data = g.input(g.floats(*batch, *indexed, *sizes(g, g.random.integers(3))))
    indices = index_tuples(g, batch + sizes(g, g.random.integers(3)), indexed)
    check(g, g.GatherND(data, g.input(indices), batch_dims=len(batch)))


@seeds
def test_position_patterns(seed):
    g = Graph(seed=seed)
    k = int(g.random.integers(-6, 7))
    matrices = g.Neg(g.input(g.floats(*sizes(g, 2 + seed % 3, least=0))))
    indices = g.input(g.random.integers(-7, 7, sizes(g, 1 + seed % 3)))
    check(
        g,
        g.Neg(g.Trilu(matrices, g.input(np.int64(k)), upper=seed % 2)),
        g.EyeLike(g.input(g.floats(*sizes(g, 2))), k=k, dtype=TensorProto.INT64),
        g.OneHot(indices, np.int64(5), np.float32([2, 7]), axis=seed % 4 - 2),
    )


@seeds
def test_rearranging(seed):
    g = Graph(18, seed)
    n, c, h, w = sizes(g, 4)
    block, time_axis = 1 + seed % 3, seed % 2
    x = g.input(g.floats(n, c * block * block, h, w))
    wide = g.DepthToSpace(x, blocksize=block, mode=["DCR", "CRD"][seed % 2])
    shape = g.feed[x].shape
    lengths = g.random.integers(1, shape[time_axis] + 1, shape[1 - time_axis])
    check(
        g,
        wide,
        g.SpaceToDepth(wide, blocksize=block),
        g.CenterCropPad(x, np.int64(sizes(g, 2)), axes=[-1, 2]),
        g.ReverseSequence(x, lengths, time_axis=time_axis, batch_axis=1 - time_axis),
        g.Compress(x, g.input(g.random.random(h) < 0.5), axis=-2),
        g.Compress(x, g.input(g.random.random(n) < 0.5)),
    )


def test_strings_are_moved():
    g = Graph()
    words = g.Constant(value_strings=["a", "bb", "c" * 40])
    replaced = g.ScatterND(words, g.input(np.int64([[0]])), g.Constant(value_strings=["d"]))
    (kept,) = run(g, g.Compress(replaced, g.input([True, False, True])))
    assert kept.tolist() == ["d", "c" * 40]


@pytest.mark.parametrize("length", [1, 2, 6, 7, 37, 64, 74, 400, 961, 1009])
@pytest.mark.parametrize("samples", [5, 1100])
def test_dft(length, samples):
    g = Graph(20)
    pairs = g.random.normal(size=(2, samples, 3, 2))
    real, z = pairs[..., 0], pairs[..., 0] + 1j * pairs[..., 1]
    x, pair = g.input(pairs[..., :1].copy()), g.input(pairs)
    cases = [
        (x, {}, np.fft.fft(real, length, 1)),
        (x, {"onesided": 1}, np.fft.rfft(real, length, 1)),
        (x, {"inverse": 1}, np.fft.ifft(real, length, 1)),
        (pair, {}, np.fft.fft(z, length, 1)),
        (pair, {"inverse": 1}, np.fft.ifft(z, length, 1)),
        (pair, {"inverse": 1, "onesided": 1}, np.fft.irfft(z, length, 1)),
    ]
    outputs = [g.DFT(signal, np.int64(length), np.int64(1), **flags) for signal, flags, _ in cases]
    expected = [np.ascontiguousarray(y)[..., None].view(np.float64) for *_, y in cases]
    assert_agree(expected, run(g, *outputs), 1e-12)


@seeds
def test_spectrogram(seed):
    g = Graph(seed=seed)
    length, step = np.int64(g.random.integers(8, 100)), np.int64(g.random.integers(1, 50))
    kind = ["HannWindow", "HammingWindow", "BlackmanWindow"][seed % 3]
    window = getattr(g, kind)(length, periodic=seed % 2)
    signal = g.input(g.floats(2, 300, *[1] * (seed % 2)))
    check(
        g,
        g.STFT(signal, step, window, length, onesided=int(seed % 4 > 0)),
        g.MelWeightMatrix(np.int64(2 + seed), length, np.int64(16000), 20.0, 7000.0),
    )


@pytest.mark.parametrize(
    ("build", "mean", "deviation"),
    [
        (lambda g, x: g.RandomNormal(shape=[200, 200], mean=3.0, scale=2.0, seed=1.0), 3, 2),
        (lambda g, x: g.RandomNormalLike(x, dtype=TensorProto.DOUBLE, seed=1.0), 0, 1),
        (lambda g, x: g.RandomUniform(shape=[40000], low=-1.0, high=5.0, seed=1.0), 2, 3**0.5),
        (lambda g, x: g.RandomUniformLike(x, seed=1.0), 0.5, 12**-0.5),
        (lambda g, x: g.Bernoulli(x, seed=1.0), 0.2, 0.4),
        (lambda g, x: g.Dropout(x, 0.2, np.True_, seed=1), 0.2, 0.1),
        (
            lambda g, x: g.Multinomial(
                np.float32([[-np.inf, 9, 9 + np.log(4)]]), sample_size=40000, seed=1.0
            ),
            1.8,
            0.4,
        ),
    ],
)
def test_seeded_draws(build, mean, deviation):
    g = Graph()
    y = build(g, g.input(np.full((200, 200), 0.2, np.float32)))
    session, twin = session_of(g, y), session_of(g, y)
    first, second = (session.run(None, g.feed)[0] for _ in range(2))
    assert (first.mean(), first.std()) == pytest.approx((mean, deviation), abs=0.02 * deviation)
    assert abs(np.corrcoef(first.ravel(), second.ravel())[0, 1]) < 0.02
    for expected in first, second:
        np.testing.assert_array_equal(twin.run(None, g.feed)[0], expected)


def test_unseeded_sessions_differ():
    g = Graph()
    y = g.RandomUniform(shape=[64])
    assert not np.array_equal(run(g, y), run(g, y))


def test_dropout_mask_matches_its_output():
    g = Graph()
    x = g.floats(1000)
    y, mask = run(g, *g.Dropout(g.input(x), 0.75, g.input(np.True_), outputs=2))
    assert 0 < mask.sum() < 500
    np.testing.assert_array_equal(y, x * mask * 4)


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda g, x: g.GatherND(x, np.int64([[0, 4]])), "index 4 is outside"),
        (lambda g, x: g.GatherND(x, np.int64([[0, 0, 0, 0]])), "address 4 axes"),
        (lambda g, x: g.ScatterND(x, np.int64([[2]]), x), "updates must have the shape"),
        (lambda g, x: g.ScatterElements(x, np.full((2, 4, 1), -3), x), "index -3 is outside"),
        (lambda g, x: g.TensorScatter(x, x, np.int64([0, 1])), "do not fit a cache of 4"),
        (lambda g, x: g.ReverseSequence(x, np.int64([1, 1, 3, 1])), "between 0 and 2"),
        (lambda g, x: g.Compress(x, [False, False, True], axis=0), "index 2 is outside"),
        (lambda g, x: g.DepthToSpace(g.Unsqueeze(x, [0]), blocksize=2), "multiple of 4"),
        (lambda g, x: g.Dropout(x, 1.0, np.True_), "ratio is 1"),
        (lambda g, x: g.Bernoulli(x, dtype=8), "no type of real numbers"),
        (lambda g, x: g.DFT(x, np.int64(0)), "length is 0"),
        (lambda g, x: g.STFT(x, np.int64(1), None, np.int64(5)), "shorter than a frame"),
        (lambda g, x: g.MelWeightMatrix(*np.int64([4, 16, 100]), 0.0, 900.0), "edges must"),
    ],
)
def test_bad_input(build, message):
    g = Graph(24)
    with pytest.raises(kerf.Error, match=message):
        run(g, build(g, g.input(g.floats(2, 4, 1))))
