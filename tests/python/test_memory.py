"""The memory budget, the weight cache, and weights that stay in their files."""

import os
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper

import kerf
from graphs import Graph, assert_agree, oracle

MIB = 1 << 20

# Prints the MiB that sessions add to a fresh process at its peak, and saves the last result.
MEASURE = """
import sys, numpy as np, kerf
def mib(field):
    lines = open("/proc/self/status").read().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith(field)) / 1024
model, inputs, budget, cache, sessions = sys.argv[1:]
feed = dict(np.load(inputs))
options = kerf.SessionOptions(2)
options.memory_budget = int(budget)
options.cache_dir = cache or None
open("/proc/self/clear_refs", "w").write("5")
before = mib("VmRSS")
opened = [kerf.InferenceSession(model, options) for _ in range(int(sessions))]
for session in opened * 2:
    result = None
    result = session.run(None, feed)
print(mib("VmHWM") - before)
np.savez(inputs + ".out.npz", *result)
"""

needs_proc = pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc")


def session_of(model, budget=0, cache=None):
    options = kerf.SessionOptions(2)
    options.memory_budget, options.cache_dir = budget, cache
    return kerf.InferenceSession(model, options)


def added_mib(path, feed, expected, budget=0, cache="", sessions=1):
    inputs = path.parent / "inputs.npz"
    np.savez(inputs, **feed)
    arguments = map(str, (path, inputs, budget, cache, sessions))
    printed = subprocess.check_output([sys.executable, "-c", MEASURE, *arguments])
    assert_agree(expected, list(np.load(f"{inputs}.out.npz").values()))
    return float(printed)


def smallest_budget(work):
    with pytest.raises(kerf.Error, match="too small") as refusal:
        work()
    return int(re.search(r"would do is (\d+) MiB", str(refusal.value))[1]) * MIB


@pytest.fixture(scope="module")
def large(tmp_path_factory):
    """A table and four layers of 12 to 24 MiB each: its file, its inputs and its results."""
    g = Graph()

    def weights(*shape):
        return (g.random.random(shape, np.float32) - 0.5) / 16

    x = g.Gather(weights(12000, 512), g.input(g.random.integers(0, 12000, 90)))
    x = g.Tanh(g.Gemm(x, weights(6000, 512), weights(6000), transB=1))
    x = g.Add(g.MatMul(x, weights(6000, 600)), weights(600))
    image = g.Reshape(x, [1, 600, 9, 10])
    y = g.Relu(g.Conv(image, weights(700, 600, 3, 3), weights(700), pads=[1] * 4))
    model = g.model(y, g.MatMul(x, g.Transpose(weights(5500, 600))))
    path = tmp_path_factory.mktemp("large") / "model.onnx"
    onnx.save(model, path)
    return path, g.feed, oracle(path).run(None, g.feed)


def small_model(path, seed=0):
    g = Graph(seed=seed)
    x = g.input(np.linspace(0, 1, 2 * 40, dtype=np.float32).reshape(2, 40), ["rows", 40])
    onnx.save(g.model(g.MatMul(g.Relu(g.MatMul(x, g.floats(40, 70))), g.floats(70, 9))), path)
    return g.feed, oracle(path).run(None, g.feed)


@needs_proc
@pytest.mark.parametrize("cached", [False, True])
def test_the_smallest_budget_holds(large, tmp_path, cached):
    path, feed, expected = large
    budget = smallest_budget(lambda: session_of(path, MIB))
    assert budget < path.stat().st_size / 2.5
    assert smallest_budget(lambda: session_of(path, budget - 1)) == budget
    for _ in range(1 + cached):
        assert added_mib(path, feed, expected, budget, tmp_path if cached else "") <= budget / MIB


@needs_proc
def test_a_wider_budget_keeps_some_weights_and_holds_too(large):
    assert 34 < added_mib(*large, budget=56 * MIB) <= 56


@needs_proc
def test_a_budget_covers_all_stages_of_a_pipeline(large, tmp_path):
    path, feed, expected = large
    kerf.split(path, tmp_path / "parts", parts=3, verify=False)
    budget = smallest_budget(lambda: session_of(tmp_path / "parts", MIB))
    assert added_mib(tmp_path / "parts", feed, expected, budget) <= budget / MIB


@needs_proc
@pytest.mark.parametrize("kernel", [None, 1, 3])
def test_weights_of_sixteen_bits_stay_so(tmp_path, kernel):
    def added_with(dtype):
        g = Graph()
        width = 384 if kernel == 3 else 1152
        x = g.input(g.floats(1, width, 8, 8) if kernel else g.floats(5, width))
        for _ in range(16):
            stored = g.floats(width, width, *[kernel] * 2 * bool(kernel)) / 50
            weights = g.Cast(stored.astype(dtype), to=TensorProto.FLOAT)
            x = g.Conv(x, weights, pads=[kernel // 2] * 4) if kernel else g.MatMul(x, weights)
        onnx.save(g.model(x), path := tmp_path / f"{dtype.__name__}.onnx")
        return added_mib(path, g.feed, oracle(path).run(None, g.feed))

    assert added_with(np.float16) < 0.65 * added_with(np.float32)


@needs_proc
@pytest.mark.parametrize("transposed", [0, 1])
def test_a_weight_is_in_memory_once_for_all_sessions_of_its_file(tmp_path, transposed):
    g = Graph()
    weights = g.random.random((3072, 3072), np.float32)
    model = g.model(g.Gemm(g.input(g.floats(1, 3072)), weights, transB=transposed))
    onnx.save(model, path := tmp_path / "model.onnx")
    added = added_mib(path, g.feed, oracle(path).run(None, g.feed), sessions=3)
    assert added < 1.5 * weights.nbytes / MIB


@needs_proc
def test_an_embedding_table_stays_in_its_file(tmp_path):
    g = Graph()
    table = g.random.random((20_000, 512), np.float32)
    rows = g.random.integers(-20_000, 20_000, 500)
    onnx.save(g.model(g.Gather(table, g.input(rows))), path := tmp_path / "model.onnx")
    assert added_mib(path, g.feed, [table[rows]]) < table.nbytes / MIB / 4


@needs_proc
@pytest.mark.parametrize("shape", [None, [1, 3, "height", "width"]])
def test_large_images_run_in_bands_if_they_must(tmp_path, shape):
    g = Graph()
    x = g.input(g.floats(1, 3, 400, 500), shape)
    for channels, out in (3, 32), (32, 32), (32, 32), (32, 2):
        x = g.Tanh(g.Conv(x, g.floats(out, channels, 3, 3) / 16, pads=[1] * 4))
    onnx.save(g.model(x), path := tmp_path / "model.onnx")
    assert added_mib(path, g.feed, oracle(path).run(None, g.feed), 14 * MIB) <= 14


def test_a_few_huge_layers_are_all_divided(tmp_path):
    g = Graph()
    x = g.input(g.floats(1, 16384))
    model = g.model(g.MatMul(g.MatMul(x, "first"), "second"))
    with (tmp_path / "zeros").open("wb") as file:
        file.truncate(1 << 30)
    for name in "first", "second":
        weight = model.graph.initializer.add(name=name, dims=[16384] * 2, data_type=1)
        weight.data_location = TensorProto.EXTERNAL
        weight.external_data.add(key="location", value="zeros")
    (tmp_path / "model.onnx").write_bytes(model.SerializeToString())
    assert smallest_budget(lambda: session_of(tmp_path / "model.onnx", MIB)) < 40 * MIB


def test_a_refusal_names_the_tensor_that_sets_it():
    g = Graph()
    x = g.input(g.floats(1, 1000))
    model = g.model(g.ReduceMax(g.Tile(x, [5000, 1], name="wide"), axes=[0]))
    with pytest.raises(kerf.Error, match=r"would do is 2\d MiB.*tensor 'wide'.*raise the budget"):
        session_of(model, "8MB")


def test_a_run_that_does_not_fit_is_refused_and_others_go_on(tmp_path):
    feed, expected = small_model(tmp_path / "model.onnx")
    session = session_of(tmp_path / "model.onnx", "12MB")
    tall = {"x0": np.zeros((50_000, 40), np.float32)}
    budget = smallest_budget(lambda: session.run(None, tall))
    assert_agree(expected, session.run(None, feed))
    assert session_of(tmp_path / "model.onnx", budget).run(None, tall)[0].shape == (50_000, 9)


def test_a_size_that_follows_from_data_is_checked_before_its_memory_is_taken():
    g = Graph()
    size = g.Cast(g.Abs(g.input(np.float32([3]))), to=TensorProto.INT64)
    session = session_of(g.model(g.ReduceSum(g.Expand(np.float32([1]), size))), "12MB")
    assert session.run(None, g.feed)[0] == 3
    with pytest.raises(kerf.Error, match="too small"):
        session.run(None, {"x0": np.float32([1e11])})


def test_concurrent_runs_take_turns_within_a_budget(large):
    path, feed, expected = large
    session = session_of(path, "40MB")
    with ThreadPoolExecutor(3) as pool:
        for results in pool.map(lambda _: session.run(None, feed), range(3)):
            assert_agree(expected, results)


def test_a_warm_cache_is_used_and_left_alone(tmp_path):
    feed, expected = small_model(tmp_path / "model.onnx")
    cache = tmp_path / "made" / "cache"
    states = []
    for _ in range(2):
        assert_agree(expected, session_of(tmp_path / "model.onnx", cache=cache).run(None, feed))
        states.append({file: file.stat().st_ino for file in cache.iterdir()})
    assert len(states[0]) == 2
    assert states[0] == states[1]


@pytest.mark.parametrize(
    "damage",
    [
        lambda own, other: b"",
        lambda own, other: own[: len(own) // 2],
        lambda own, other: own[:-1],
        lambda own, other: own + b"more",
        lambda own, other: own[:99] + bytes([own[99] ^ 64]) + own[100:],
        lambda own, other: other,
    ],
)
def test_a_damaged_cache_is_rebuilt(tmp_path, damage):
    feed, expected = small_model(tmp_path / "model.onnx")
    session_of(tmp_path / "model.onnx", cache=tmp_path / "cache").run(None, feed)
    good = {file: file.read_bytes() for file in (tmp_path / "cache").iterdir()}
    for file, other in zip(good, reversed(good.values()), strict=True):
        file.write_bytes(damage(good[file], other))
    session = session_of(tmp_path / "model.onnx", cache=tmp_path / "cache")
    assert_agree(expected, session.run(None, feed))
    assert {file: file.read_bytes() for file in good} == good


@pytest.mark.parametrize("cached", [False, True])
def test_a_changed_model_never_gets_old_weights(tmp_path, cached):
    path, cache = tmp_path / "model.onnx", tmp_path / "cache" if cached else None
    sessions = []
    for seed in range(20):
        feed, expected = small_model(path, seed)
        os.utime(path, (1, 1))
        sessions.append(session_of(path, cache=cache))
        assert_agree(expected, sessions[-1].run(None, feed))
        assert_agree(expected, session_of(path.read_bytes(), cache=cache).run(None, feed))


def test_a_changed_model_takes_the_place_of_the_old_in_the_cache(tmp_path):
    for seed in range(3):
        feed, _ = small_model(tmp_path / "model.onnx", seed)
        session_of(tmp_path / "model.onnx", cache=tmp_path / "cache").run(None, feed)
    assert len(list((tmp_path / "cache").iterdir())) == 2


def test_processes_share_a_cache_while_they_fill_it(large, tmp_path):
    path, feed, expected = large
    np.savez(tmp_path / "inputs.npz", **feed)
    command = ["kerf", "run", path, "-i", tmp_path / "inputs.npz", "--cache", tmp_path / "cache"]
    runs = [subprocess.Popen([*command, "-o", tmp_path / f"{i}.npz"]) for i in range(3)]
    assert [run.wait() for run in runs] == [0, 0, 0]
    for i in range(3):
        assert_agree(expected, sorted(np.load(tmp_path / f"{i}.npz").values(), key=np.size))
    assert {file.suffix for file in (tmp_path / "cache").iterdir()} == {".packed"}


def test_a_cache_that_vanishes_costs_only_time(large, tmp_path):
    path, feed, expected = large
    session = session_of(path, "36MB", tmp_path / "cache")
    session.run(None, feed)
    (tmp_path / "cache").rename(tmp_path / "gone")
    assert_agree(expected, session.run(None, feed))


def test_a_cache_folder_that_cannot_be_made_is_refused(tmp_path):
    small_model(tmp_path / "model.onnx")
    with pytest.raises(kerf.Error, match=r"cannot use .* as a cache folder"):
        session_of(tmp_path / "model.onnx", cache=tmp_path / "model.onnx")


def test_a_model_in_use_may_be_replaced_but_not_overwritten(large, tmp_path):
    source, feed, expected = large
    path = tmp_path / "model.onnx"
    path.write_bytes(source.read_bytes())
    replaced = session_of(path, "36MB")
    path.unlink()
    path.write_bytes(source.read_bytes())
    overwritten = session_of(path, "36MB")
    path.write_bytes(b"shorter")
    assert_agree(expected, replaced.run(None, feed))
    with pytest.raises(kerf.Error, match="has been overwritten since it was opened"):
        overwritten.run(None, feed)


def test_weights_in_float_data_are_streamed_too(tmp_path):
    g = Graph()
    model = g.model(g.MatMul(g.input(g.floats(2, 1100)), g.floats(1100, 1000)))
    values = numpy_helper.to_array(model.graph.initializer[0])
    model.graph.initializer[0].CopyFrom(
        helper.make_tensor("w0", TensorProto.FLOAT, values.shape, values)
    )
    onnx.save(model, tmp_path / "model.onnx")
    session = session_of(tmp_path / "model.onnx", "15MB", tmp_path / "cache")
    assert_agree(oracle(model).run(None, g.feed), session.run(None, g.feed))
    assert len(list((tmp_path / "cache").iterdir())) == 2
