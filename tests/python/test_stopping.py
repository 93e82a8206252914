"""An endless Loop ends on a time limit, a cancellation or Ctrl-C, and the session goes on."""

import copy
import os
import pickle
import signal
import subprocess
import sys
import threading

import numpy as np
import onnx
import pytest

import kerf

COUNTER = """
<ir_version: 10, opset_import: ["": 17]>
counter (int64 trips) => (float total) <float zero = {0}, float one = {1}, bool yes = {1}> {
    total = Loop (trips, yes, zero) <body = body (int64 i, bool go, float sum) => (bool on, float next) {
        on = Identity (go)
        next = Add (sum, one)
    }>
}"""  # noqa: E501
ENDLESS = {"trips": np.array(2**62)}
BRIEF = {"trips": np.array(3)}


@pytest.fixture
def counter(tmp_path):
    onnx.save(onnx.parser.parse_model(COUNTER), tmp_path / "counter.onnx")
    np.save(tmp_path / "endless.npy", ENDLESS["trips"])
    return tmp_path / "counter.onnx"


def assert_stopped(session, options, words):
    with pytest.raises(kerf.Error, match=words) as caught:
        session.run(None, ENDLESS, options)
    assert caught.value.code == "cancelled"
    assert session.run(None, BRIEF) == [3]


@pytest.mark.parametrize("options", [{}, {"memory_budget": "64MB"}])
def test_a_time_limit(counter, options):
    session = kerf.InferenceSession(counter, kerf.SessionOptions(**options))
    assert_stopped(session, kerf.RunOptions(time_limit=0.05), r"Loop.*time limit of 0.05 s")
    assert session.run(None, BRIEF, kerf.RunOptions(time_limit=600)) == [3]


@pytest.mark.parametrize("limit", [0, -1, float("nan"), "soon"])
def test_a_limit_that_makes_no_sense(counter, limit):
    with pytest.raises(kerf.Error, match="number of seconds"):
        kerf.InferenceSession(counter).run(None, BRIEF, kerf.RunOptions(time_limit=limit))


def test_terminate_from_another_thread(counter):
    session, options = kerf.InferenceSession(counter), kerf.RunOptions(logid="a")
    threading.Timer(0.05, setattr, (options, "terminate", True)).start()
    assert_stopped(session, options, "cancelled")
    assert options.terminate
    assert pickle.loads(pickle.dumps(options)) == copy.deepcopy(options) == options
    binding = session.io_binding()
    binding.bind_cpu_input("trips", BRIEF["trips"])
    binding.bind_output("total")
    with pytest.raises(kerf.Error, match="cancelled"):
        session.run_with_iobinding(binding, options)
    options.terminate = False
    assert session.run(None, BRIEF, options) == [3]


def test_closing_a_stream_ends_its_runs(counter):
    stream = kerf.InferenceSession(counter).run_stream(None, [BRIEF, ENDLESS], concurrent_runs=2)
    assert next(stream) == [3]
    stream.close()
    assert list(stream) == []


CALLS = {
    "run": "session.run(None, endless)",
    "stream": "list(session.run_stream(None, [endless] * 3, concurrent_runs=2))",
    "bench": "kerf.bench(path, endless)",
    "verification": "kerf.split(path, path + '.stages', parts=1, inputs=endless)",
}


@pytest.mark.parametrize("call", CALLS.values(), ids=CALLS)
def test_ctrl_c_in_python(counter, call):
    script = f"""
import os, signal, sys, threading, numpy as np, kerf
signal.signal(signal.SIGINT, signal.default_int_handler)
path, endless = sys.argv[1], {{"trips": np.array(2**62)}}
session = kerf.InferenceSession(path)
try:
    threading.Timer(0.2, os.kill, (os.getpid(), signal.SIGINT)).start()
    {call}
except KeyboardInterrupt:
    print(session.run(None, {{"trips": np.array(3)}})[0])
"""
    command = [sys.executable, "-c", script, counter]
    assert subprocess.check_output(command, text=True, timeout=120) == "3.0\n"
    assert sorted(os.listdir(counter.parent)) == ["counter.onnx", "endless.npy"]


@pytest.mark.parametrize("command", ["run", "bench", "optimize"])
def test_the_programs_time_limit(cli, counter, command, tmp_path):
    output = ["-o", tmp_path / "out.onnx"] if command == "optimize" else []
    arguments = [counter, "-i", tmp_path / "endless.npy", "--time-limit", 0.1, *output]
    assert "time limit of 0.1 s" in cli(command, *arguments, status=1)
    assert not (tmp_path / "out.onnx").exists()


def test_a_session_works_after_fork(classifier):
    session = kerf.InferenceSession(classifier, kerf.SessionOptions(2))
    feed = {"image": np.ones((2, 3, 96, 96), np.float32)}
    expected = session.run(None, feed)
    if (child := os.fork()) == 0:
        status = 1
        try:
            signal.alarm(120)
            status = int(not np.array_equal(session.run(None, feed), expected))
        finally:
            os._exit(status)
    assert os.waitpid(child, 0)[1] == 0
