"""Traces, and what `kerf bench` makes of them."""

import json
import threading
from pathlib import Path

import pytest

import kerf
from graphs import Graph


def convolution():
    g = Graph()
    x = g.input(g.floats(1, 16, 64, 64))
    y = g.Relu(g.Conv(x, g.floats(32, 16, 3, 3), pads=[1] * 4, name="conv"), name="relu")
    return g.model(g.NonZero(y, name='a"\x1b\\')), g.feed


def profiled(model, folder, threads=2):
    options = kerf.SessionOptions(threads, enable_profiling=True, profile_file_prefix=folder / "p")
    return kerf.InferenceSession(model, options)


def events_of(path, **wanted):
    events = json.loads(Path(path).read_text("ascii"))
    return [event for event in events if wanted.items() <= event.items()]


def test_a_trace_has_phases_layers_threads_and_memory(tmp_path):
    model, feed = convolution()
    (tmp_path / "m.onnx").write_bytes(model.SerializeToString())
    session = profiled(tmp_path / "m.onnx", tmp_path)
    for _ in range(3):
        session.run(None, feed)
    path = session.end_profiling()
    assert Path(path).match(str(tmp_path / "p_*.json"))

    phases = {event["name"] for event in events_of(path, cat="Session")}
    assert phases >= {"load", "read", "simplify", "lower", "plan", "load weights", "run"}
    runs, layers = events_of(path, name="run"), events_of(path, cat="Node")
    assert len(runs) == 3
    for layer in layers:
        assert layer["args"]["provider"] == "CPUExecutionProvider"
        assert any(r["ts"] <= layer["ts"] <= r["ts"] + r["dur"] - layer["dur"] for r in runs)
    fused = [e["args"] for e in layers if {"node_conv", "node_relu"} <= set(e["args"]["nodes"])]
    assert any(sorted(args["output_shapes"][0]) == [1, 32, 64, 64] for args in fused)
    assert layers[-1]["name"] == 'node_a"\x1b\\'
    assert layers[-1]["args"]["input_shapes"] == [[1, 32, 64, 64]]

    assert events_of(path, name="busy")
    totals = events_of(path, name="totals")[0]["args"]
    assert len(totals["thread_busy_us"]) == 2
    assert 0 < max(totals["thread_busy_us"]) <= totals["run_us"]
    assert min(e["args"]["bytes"] for e in events_of(path, ph="C", name="memory")) > 1 << 20
    assert max(e["args"]["bytes"] for e in events_of(path, name="tensors")) >= 32 * 64 * 64 * 4


def test_a_trace_ends_once_and_is_never_lost(tmp_path):
    model, feed = convolution()
    assert kerf.InferenceSession(model).end_profiling() == ""
    ended, dropped = profiled(model, tmp_path), profiled(model, tmp_path)
    assert ended.end_profiling()
    ended.run(None, feed)
    assert ended.end_profiling() == ""
    del ended, dropped
    assert len(list(tmp_path.iterdir())) == 2


def test_a_trace_that_cannot_be_saved_is_refused_at_once(tmp_path):
    with pytest.raises(kerf.Error, match=r"cannot save the profile.*absent"):
        profiled(convolution()[0], tmp_path / "absent")


def test_a_model_that_cannot_be_opened_leaves_no_trace(tmp_path):
    with pytest.raises(kerf.Error):
        profiled(tmp_path / "absent.onnx", tmp_path)
    assert not list(tmp_path.iterdir())


def test_concurrent_runs_are_kept_apart(tmp_path):
    model, feed = convolution()
    session, other = profiled(model, tmp_path), kerf.InferenceSession(model)

    def work():
        for _ in range(5):
            session.run(None, feed)
            other.run(None, feed)

    threads = [threading.Thread(target=work) for _ in range(3)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    path = session.end_profiling()
    assert len(events_of(path, name='node_a"\x1b\\')) == 15
    assert len({event["tid"] for event in events_of(path, name="run")}) == 3


def test_a_long_trace_is_bounded(tmp_path):
    g = Graph()
    x = g.input(g.floats(2, 2))
    for _ in range(50):
        x = g.Softmax(x)
    session = profiled(g.model(x), tmp_path, threads=1)
    for _ in range(1500):
        session.run(None, g.feed)
    events = events_of(session.end_profiling())
    assert len(events) < 100_010
    assert events[-1]["args"]["dropped_events"] > 50_000


def test_compare_traces_both_sides(cli, classifier, tmp_path):
    cli("compare", classifier, classifier, "--profile", tmp_path / "trace")
    assert len(events_of(tmp_path / "trace", name="lower")) == 2
    assert events_of(tmp_path / "trace", cat="Node")


@pytest.mark.parametrize("command", ["run", "bench"])
def test_commands_save_a_trace(cli, classifier, tmp_path, command):
    limit = ["--runs", 2] * (command == "bench")
    cli(command, classifier, "--random", *limit, "--profile", tmp_path / "trace")
    assert events_of(tmp_path / "trace", cat="Node")
    assert events_of(tmp_path / "trace", name="read")


def test_bench_sums_up_and_names_the_tensors_at_the_peak(cli, tmp_path):
    g = Graph()
    wide = g.MatMul(g.input(g.floats(512, 4)), g.floats(4, 512), name="wide")
    model = g.model(g.MatMul(g.MatMul(wide, wide, name="square"), g.floats(512, 1)))
    report = kerf.bench(model, runs=2, options=kerf.SessionOptions(2))
    peak = report["alive_at_peak"]
    assert peak["nodes"] == ["node_square"]
    assert {t["name"] for t in peak["tensors"] if t.get("shape") == [512, 512]} == {
        "wide",
        "square",
    }
    assert peak["bytes"] == sum(tensor["bytes"] for tensor in peak["tensors"])
    assert sum(entry["seconds"] for entry in report["operators"]) == pytest.approx(
        sum(layer["seconds"] for layer in report["layers"])
    )
    assert [0 <= share <= 1 for share in report["thread_busy_shares"]] == [True, True]

    (tmp_path / "m.onnx").write_bytes(model.SerializeToString())
    assert "Alive at the peak, in node_square" in cli("bench", tmp_path / "m.onnx", "--runs", 1)
    report = json.loads(cli("bench", tmp_path / "m.onnx", "--runs", 1, "--json"))
    assert 2 << 20 < report["added_memory_bytes"] < report["peak_memory_bytes"]
