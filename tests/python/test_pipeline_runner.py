"""What a pipeline holds in memory while it runs, and streams of inputs."""

import itertools
import json
import os
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import onnx
import pytest

import kerf
from bench import models
from graphs import Graph, assert_agree, oracle

MIB = 1 << 20

# Prints the MiB that a session adds to a fresh process at its peak, over a stream of four inputs.
MEASURE = """
import json, sys, kerf
def mib(field):
    lines = open("/proc/self/status").read().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith(field)) / 1024
model, (options, runs) = sys.argv[1], json.loads(sys.argv[2])
feed = kerf.sample_inputs(model)
open("/proc/self/clear_refs", "w").write("5")
before = mib("VmRSS")
session = kerf.InferenceSession(model, kerf.SessionOptions(2, **options))
assert sum(1 for _ in session.run_stream(None, [feed] * 4, concurrent_runs=runs)) == 4
print(mib("VmHWM") - before)
"""

needs_proc = pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc")


def added_mib(model, concurrent_runs=1, **options):
    settings = json.dumps([options, concurrent_runs], default=str)
    return float(subprocess.check_output([sys.executable, "-c", MEASURE, model, settings]))


@pytest.fixture(scope="module")
def heavy(tmp_path_factory):
    """Four stages, each with 24 MiB of weights: their folder, an input and its results."""
    g = Graph()
    x, ends = g.input(g.floats(1, 1024)), []
    for _ in range(4):
        for _ in range(6):
            x = g.Tanh(g.MatMul(x, (g.random.random((1024, 1024), np.float32) - 0.5) / 8))
        ends.append(x)
    model, folder = g.model(x), tmp_path_factory.mktemp("heavy")
    kerf.split(model, folder, at=ends[:-1], verify=False)
    return folder, g.feed, oracle(model).run(None, g.feed)


@pytest.fixture
def stages(classifier):
    return kerf.split(classifier, parts=3, verify=False)


def frames(count):
    random = np.random.default_rng(0)
    return [{"image": random.random((1 + i % 3, 3, 96, 96), np.float32)} for i in range(count)]


def assert_equal(expected, actual):
    for wanted, got in zip(expected, actual, strict=True):
        np.testing.assert_array_equal(np.concatenate(got, None), np.concatenate(wanted, None))


@needs_proc
def test_a_tensor_is_freed_after_its_last_reader(tmp_path):
    g = Graph()
    tensors = [g.input(np.zeros(2 * MIB, np.float32))]
    for _ in range(16):
        tensors.append(g.Neg(tensors[-1]))
    kerf.split(g.model(g.ReduceMax(tensors[-1])), tmp_path, at=tensors[1:], verify=False)
    assert added_mib(tmp_path) < 4 * 8  # Sixteen tensors of 8 MiB cross, two at a time.


def test_a_stage_may_pass_on_what_it_reads(tmp_path):
    first, second = Graph(), Graph()
    first.Neg(first.input(np.float32([1, 2]), name="x"), name="a")
    second.Abs(second.input(np.float32([0, 0]), name="a"), name="b")
    onnx.save(first.model("a"), tmp_path / "first.onnx")
    model = second.model("b")
    model.graph.output.append(model.graph.input[0])
    onnx.save(model, tmp_path / "second.onnx")
    entries = [
        {"file": "first.onnx", "inputs": ["x"], "outputs": ["a"]},
        {"file": "second.onnx", "inputs": ["a"], "outputs": ["b", "a"]},
    ]
    pipeline = {"format": 1, "inputs": ["x"], "outputs": ["a", "b"], "stages": entries}
    (tmp_path / "pipeline.json").write_text(json.dumps(pipeline))
    results = kerf.InferenceSession(tmp_path).run(None, first.feed)
    assert [result.tolist() for result in results] == [[-1, -2], [1, 2]]


@needs_proc
@pytest.mark.parametrize("cached", [False, True])
def test_one_stage_at_a_time_holds_one_stage(heavy, tmp_path, cached):
    options = {"cache_dir": tmp_path if cached else None}
    assert added_mib(heavy[0], **options) > 4 * 24
    assert added_mib(heavy[0], 4, one_stage_at_a_time=True, **options) < 2 * 24


def test_one_stage_at_a_time_is_predicted(heavy):
    def predicted(**options):
        report = kerf.info(heavy[0], options=kerf.SessionOptions(**options))
        return report["memory"]["predicted_peak_bytes"] / MIB

    assert predicted() - predicted(one_stage_at_a_time=True) == pytest.approx(3 * 24, abs=1)


@pytest.mark.parametrize("budget", [None, "24MB"])
@pytest.mark.parametrize("cached", [False, True])
def test_one_stage_at_a_time_serves_many_threads(heavy, tmp_path, cached, budget):
    folder, feed, expected = heavy
    options = kerf.SessionOptions(2, one_stage_at_a_time=True, memory_budget=budget)
    options.cache_dir = tmp_path if cached else None
    # The plain session must not lose weights that it would otherwise share with the other.
    sessions = [kerf.InferenceSession(folder, options), kerf.InferenceSession(folder)]
    with ThreadPoolExecutor(4) as pool:
        for results in pool.map(lambda session: session.run(None, feed), sessions * 3):
            assert_agree(expected, results)


@needs_proc
def test_a_stream_keeps_to_the_budget(heavy):
    assert added_mib(heavy[0], 4, memory_budget="32MB") <= 32


@pytest.mark.parametrize("concurrent_runs", [0, 1, 5])
@pytest.mark.parametrize("names", [None, ["add18", "conv2"]])
def test_a_stream_gives_what_run_does(stages, names, concurrent_runs):
    session = kerf.InferenceSession(stages, kerf.SessionOptions(4))
    results = session.run_stream(names, frames(12), concurrent_runs=concurrent_runs)
    assert_equal([session.run(names, feed) for feed in frames(12)], results)
    assert list(session.run_stream(names, [])) == []


def test_a_source_may_reuse_its_array(stages):
    session = kerf.InferenceSession(stages)

    def camera():
        buffer = np.empty((4, 3, 96, 96), np.float32)
        for level in range(8):
            buffer.fill(level)
            yield {"image": buffer}

    expected = [session.run(None, feed) for feed in camera()]
    assert_equal(expected, session.run_stream(None, camera()))


def calling(name, function):
    """Two stages, of which each calls the function with its number and its input's only value."""

    def compute(x, stage):
        function(stage, int(x[0]))
        return x.copy()

    kerf.register_operator("stream", name, lambda x, stage: (x.dtype, x.shape), compute)
    g = Graph()
    call = getattr(g, name)
    middle = call(g.input(np.float32([0])), domain="stream", stage=1)
    model = g.model(call(middle, domain="stream", stage=2))
    return kerf.InferenceSession(kerf.split(model, at=[middle], verify=False))


def numbers():
    return ({"x0": np.float32([number])} for number in itertools.count())


def test_the_stages_overlap():
    meeting = threading.Barrier(2, timeout=30)
    session = calling("Meet", lambda *place: place in [(2, 0), (1, 1)] and meeting.wait())
    results = session.run_stream(None, itertools.islice(numbers(), 3))
    assert [result[0][0] for result in results] == [0, 1, 2]


@pytest.mark.parametrize(("concurrent_runs", "ahead"), [(1, 0), (3, 3)])
def test_an_endless_source_is_read_only_a_little_ahead(concurrent_runs, ahead):
    source = numbers()
    stream = calling("Idle", lambda *_: None).run_stream(
        None, source, concurrent_runs=concurrent_runs
    )
    assert [result[0][0] for result in itertools.islice(stream, 10)] == list(range(10))
    assert next(source)["x0"] == 10 + ahead


def broken_source():
    yield from frames(3)
    raise LookupError("the camera is gone")


@pytest.mark.parametrize(
    ("feeds", "error", "message"),
    [
        (broken_source, LookupError, "camera"),
        (lambda: [*frames(3), {"image": np.zeros(3)}, *frames(3)], kerf.Error, "stage 1.*'image'"),
        (lambda: [*frames(3), "image", *frames(3)], kerf.Error, "must be a dict"),
    ],
)
def test_an_error_comes_after_the_earlier_results(stages, feeds, error, message):
    session = kerf.InferenceSession(stages)
    stream = session.run_stream(None, feeds())
    assert_equal([session.run(None, feed) for feed in frames(3)], itertools.islice(stream, 3))
    with pytest.raises(error, match=message):
        next(stream)
    assert list(stream) == []


def test_wrong_arguments_are_explained(stages):
    session = kerf.InferenceSession(stages)
    with pytest.raises(kerf.Error, match="the feeds are a dict"):
        session.run_stream(None, frames(1)[0])
    with pytest.raises(kerf.Error, match="give 1 to 1024"):
        next(session.run_stream(None, frames(1), concurrent_runs=5000))


@needs_proc
def test_an_abandoned_stream_leaves_no_thread():
    lanes = set()
    session = calling("Note", lambda *_: lanes.add(threading.get_native_id()))
    for _ in session.run_stream(None, numbers(), concurrent_runs=3):
        assert lanes <= set(map(int, os.listdir("/proc/self/task"))) - {threading.get_native_id()}
        break
    # The system may list a thread for a moment after it has been joined.
    for _ in range(1000):
        if not lanes & set(map(int, os.listdir("/proc/self/task"))):
            return
        threading.Event().wait(0.01)
    pytest.fail("the stream's threads are still there")


def test_a_process_may_fork_and_exit_with_a_stream_open():
    script = """
import os, sys, time, kerf
from test_pipeline_runner import calling, numbers
stream = calling("Sleep", lambda *_: time.sleep(0.01)).run_stream(None, numbers())
next(stream)
if os.fork() == 0:
    try:
        next(stream)
    except kerf.Error as error:
        print(error, flush=True)
    os._exit(0)
os.wait()
print(next(stream)[0])
"""
    environment = {**os.environ, "PYTHONPATH": os.pathsep.join(sys.path)}
    printed = subprocess.check_output([sys.executable, "-c", script], env=environment, timeout=120)
    assert printed.decode().endswith("forked; start a new one here\n[1.]\n")


def test_the_program_streams_files(stages, tmp_path, cli):
    folder, inputs = stages.save(tmp_path / "stages"), tmp_path / "frames"
    inputs.mkdir()
    for number, feed in enumerate(frames(4)):
        np.savez(inputs / f"{number}.npz", **feed)
    printed = cli("run", folder, "--stream", inputs, "-o", tmp_path / "out", "--check-digests")
    assert "3.npz:matmul22" in printed
    session = kerf.InferenceSession(stages)
    saved = [[np.load(tmp_path / f"out/{number}.npz")["matmul22"]] for number in range(4)]
    assert_equal([session.run(None, feed) for feed in frames(4)], saved)

    assert "would replace" in cli("run", folder, "--stream", inputs, "-o", inputs, status=2)
    np.save(inputs / "4.npy", np.zeros(3))
    assert "4.npy': stage 1" in cli("run", folder, "--stream", inputs, status=1)


def test_the_program_measures_a_stream_and_one_stage(heavy, cli):
    plain = json.loads(cli("bench", heavy[0], "--runs", 2, "--json"))
    options = "--stream", "--one-stage-at-a-time"
    frugal = json.loads(cli("bench", heavy[0], "--runs", 2, "--json", *options))
    assert plain["streamed_per_second"] is None
    assert frugal["streamed_per_second"] > 0
    assert frugal["added_memory_bytes"] < plain["added_memory_bytes"] / 2


@pytest.mark.models
@pytest.mark.parametrize(
    ("model", "script", "expected"),
    [
        ("yolov5s", "yolo_backbone_and_head.py", "Frame 3: the best of 25200 boxes"),
        ("efficientnet_b4", "efficientnet_in_half_the_memory.py", "The best class is"),
    ],
)
def test_the_examples(tmp_path, model, script, expected):
    path = Path(__file__).parents[2] / "examples" / script
    command = [sys.executable, path, models.exported([model])[model], tmp_path]
    assert expected in subprocess.check_output(command, text=True)
