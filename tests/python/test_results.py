"""Results are the caller's own, though their memory serves later runs once they are dropped."""

import gc
import resource

import numpy as np
import pytest

import kerf
from graphs import Graph


def open_session():
    g = Graph()
    x = g.input(g.floats(4), ["n"], name="x")
    return kerf.InferenceSession(g.model(g.Neg(x), g.Add(x, x)))


def test_kept_results_survive_later_runs_and_the_session():
    session = open_session()
    sizes = [50_000, 50_000, 60_000, 30_000, 700_000, 50_000, 3, 0, 690_000]
    kept = [session.run(None, {"x": np.full(n, i, np.float32)})[1] for i, n in enumerate(sizes)]
    del session
    gc.collect()
    for i, (result, size) in enumerate(zip(kept, sizes, strict=True)):
        np.testing.assert_array_equal(result, np.full(size, 2 * i, np.float32))
        result += 1


@pytest.mark.parametrize("sizes", [[10_000_000] * 3, range(100_000, 102_000, 100)])
def test_steady_runs_touch_no_new_pages(sizes):
    session, x = open_session(), np.ones(max(sizes), np.float32)
    session.run(None, {"x": x[: sizes[0]]})
    before = resource.getrusage(resource.RUSAGE_SELF).ru_minflt
    for size in sizes:
        session.run(None, {"x": x[:size]})
    pages_of_one_result = 4 * sizes[0] // resource.getpagesize()
    assert resource.getrusage(resource.RUSAGE_SELF).ru_minflt - before < pages_of_one_result


@pytest.mark.parametrize(
    "dtype", ["?", "i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8", "f2", "f4", "f8"]
)
def test_arrays_of_any_type_and_layout_come_back(dtype):
    base = (np.arange(24) % 5).astype(dtype).reshape(2, 3, 4)
    frozen = base.copy()
    frozen.flags.writeable = False
    swapped = base.astype(base.dtype.newbyteorder())
    for array in base, frozen, swapped, base.T, base[:, ::-1], base[:0], np.array(base[1, 1, 1]):
        g = Graph()
        x = g.input(array.astype(dtype))
        (result,) = kerf.InferenceSession(g.model(g.Identity(x))).run(None, {x: array})
        np.testing.assert_array_equal(result, array.astype(dtype), strict=True)
        assert result.flags.writeable
        assert not np.shares_memory(result, array)
