"""The Vulkan provider on small, discrete and faulty devices, as a mock loader shows them."""

import ctypes
import itertools
import json
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest

import kerf
from graphs import Graph, assert_agree
from vulkan_sessions import VULKAN, providers_of, strict_session

OUT_OF_DEVICE_MEMORY, DEVICE_LOST = -2, -4


class Mock:
    """The variables of vulkan_mock.c, as items."""

    def __init__(self, path):
        self.path, self.library = str(path), ctypes.CDLL(str(path))
        self.provider = (VULKAN[0], VULKAN[1] | {"library": self.path})

    def __getitem__(self, name):
        return ctypes.c_int.in_dll(self.library, name).value

    def __setitem__(self, name, value):
        ctypes.c_int.in_dll(self.library, name).value = value

    def session(self, model, options=None):
        return strict_session(model, options, library=self.path)


@pytest.fixture(scope="module")
def mock_library(tmp_path_factory):
    path = tmp_path_factory.mktemp("vulkan") / "mock.so"
    source = Path(__file__).with_name("vulkan_mock.c")
    subprocess.run(["cc", "-shared", "-fPIC", "-o", path, source, "-ldl"], check=True)
    return path


@pytest.fixture
def mock(mock_library, tmp_path, capfd):
    yield Mock(shutil.copy(mock_library, tmp_path))
    # That is where the layer's findings go while a session closes, such as leaks.
    assert "Validation" not in capfd.readouterr().err


def network(size=12, shape=None):
    """It has a dispatch of each shader."""
    g = Graph()
    x = g.input(g.floats(1, 3, size, size), shape)
    x = g.Conv(x, g.floats(16, 3, 3, 3), pads=[1] * 4)
    x = g.Conv(x, g.floats(16, 1, 3, 3), group=16, pads=[1] * 4)
    x = g.Pad(g.MaxPool(x, kernel_shape=[2, 2]), [0, 0, 1, 0, 0, 0, 0, 1])
    x = g.MatMul(x, x)
    return g.model(g.Abs(x), g.ReduceMean(x, axes=[1])), g.feed


def two_poolings():
    g = Graph()
    x = g.MaxPool(g.input(g.floats(1, 1, 5, 5)), kernel_shape=[2, 2])
    return g.model(g.Add(g.MaxPool(x, kernel_shape=[2, 2]), 1.0)), g.feed


def assert_as_on_the_cpu(session, model, feed):
    assert_agree(kerf.InferenceSession(model).run(None, feed), session.run(None, feed))


@pytest.mark.parametrize(("discrete", "incoherent"), [(0, 0), (0, 1), (1, 0), (1, 1)])
def test_each_kind_of_memory(mock, discrete, incoherent):
    mock["is_discrete"], mock["is_incoherent"] = discrete, incoherent
    model, feed = network()
    session = mock.session(model)
    for factor in 1, -2:
        assert_as_on_the_cpu(session, model, {"x0": feed["x0"] * factor})
    assert (mock["copies"] > 0, mock["flushes"] > 0) == (discrete, incoherent)


def test_validation_finds_a_missing_barrier(mock):
    mock["drops_barriers"] = 1
    model, feed = two_poolings()
    with pytest.raises(kerf.Error, match=r"validation layer objects.*SYNC-HAZARD"):
        mock.session(model).run(None, feed)


def test_each_shape_is_recorded_once_and_weights_are_shared(mock):
    g = Graph()
    weights = g.floats(256, 256)
    x = g.MatMul(g.input(g.floats(1, 256), ["rows", 256]), weights)
    model = g.model(g.Relu(g.Add(x, g.floats(256))))
    session = mock.session(model)
    for rows in 1, 2, 3, 1, 2, 3:
        assert_as_on_the_cpu(session, model, {"x0": g.floats(rows, 256)})
    assert (mock["recordings"], mock["dispatches"]) == (3, 3)
    assert weights.nbytes < mock["allocated_bytes"] < 1.1 * weights.nbytes


def test_layers_are_fused_and_their_memory_is_reused(mock):
    g = Graph()
    x = g.Transpose(g.input(g.floats(1, 32, 32, 8)), perm=[0, 3, 1, 2])
    for _ in range(6):
        halves = [g.Conv(x, g.floats(4, 8, 1, 1) / 3) for _ in range(2)]
        y = g.Concat(*(g.Mul(half, g.Sigmoid(half)) for half in halves), axis=1)
        x = g.Relu(g.Add(g.Conv(y, g.floats(8, 8, 1, 1) / 3), x))
    model = g.model(g.Transpose(x, perm=[0, 2, 3, 1]))
    assert_as_on_the_cpu(mock.session(model), model, g.feed)
    assert mock["dispatches"] == 6 * 3
    assert mock["allocated_bytes"] < 4 * g.feed["x0"].nbytes


def test_workgroups_stay_within_the_limit(mock):
    mock["most_groups_in_a_row"] = 3
    model, feed = network(size=21)
    assert_as_on_the_cpu(mock.session(model), model, feed)
    assert mock["widest_dispatch"] == 3


def test_a_layer_that_cannot_be_bound_is_declined(mock):
    mock["largest_binding"] = 4096
    g = Graph()
    model = g.model(g.MatMul(g.Relu(g.input(g.floats(2, 64))), g.floats(64, 64)))
    partition = kerf.info(model, providers=[mock.provider])["partition"]
    assert providers_of(partition) == ["VulkanExecutionProvider", "CPUExecutionProvider"]
    assert "larger than the 4" in partition["declined"][0]["reason"]
    assert_as_on_the_cpu(mock.session(model), model, g.feed)


@pytest.mark.parametrize(
    ("limit", "value", "reason"),
    [
        ("largest_binding", 20_000, "the device binds at most"),
        ("largest_allocation", 40_000, "the device allows"),
        ("most_allocations", 2, "out of memory"),
    ],
)
def test_shapes_beyond_a_limit_fall_back(mock, tmp_path, limit, value, reason):
    mock[limit] = value
    model, small = network(shape=[1, 3, "size", "size"])
    large = network(size=24)[1]
    strict = mock.session(model)
    assert_as_on_the_cpu(strict, model, small)
    with pytest.raises(kerf.Error, match=reason):
        strict.run(None, large)
    assert_as_on_the_cpu(strict, model, small)
    del strict

    options = kerf.SessionOptions(1)
    options.enable_profiling, options.profile_file = True, tmp_path / "trace.json"
    session = kerf.InferenceSession(model, options, [mock.provider])
    for feed in small, large:
        assert_as_on_the_cpu(session, model, feed)
    events = json.loads(Path(session.end_profiling()).read_text())
    [fallback] = [event for event in events if event["cat"] == "Fallback"]
    assert reason in fallback["args"]["reason"]


def test_any_call_may_run_out_of_memory(mock):
    mock["is_discrete"] = mock["is_incoherent"] = 1
    mock["failure"] = OUT_OF_DEVICE_MEMORY
    model, feed = two_poolings()
    for call in itertools.count(1):
        mock["failing_call"] = call
        try:
            mock.session(model).run(None, feed)
            break
        except kerf.Error as error:
            message = str(error)
        assert "out of memory" in message
    # Only a run with fewer calls than that has succeeded.
    assert mock["failing_call"] == 1
    assert call > 40


def test_a_lost_device_is_an_error(mock):
    model, feed = two_poolings()
    session = mock.session(model)
    session.run(None, feed)
    mock["failure"] = DEVICE_LOST
    # A run resets its fence, submits, and waits.
    for call in 2, 3:
        mock["failing_call"] = call
        with pytest.raises(kerf.Error, match="the device is lost; make a new session"):
            session.run(None, feed)


def test_a_wait_for_the_device_can_be_stopped(mock):
    model, feed = two_poolings()
    session = mock.session(model)
    session.run(None, feed)
    mock["is_busy"] = 1
    with pytest.raises(kerf.Error, match="time limit"):
        session.run(None, feed, kerf.RunOptions(time_limit=0.05))
    mock["is_busy"] = 0
    assert_as_on_the_cpu(session, model, {"x0": -feed["x0"]})


def test_the_pipeline_cache_is_used_only_if_it_is_intact(mock, tmp_path):
    model, feed = two_poolings()
    options = kerf.SessionOptions(1)
    options.cache_dir = tmp_path / "cache"

    def is_used():
        assert_as_on_the_cpu(mock.session(model, options), model, feed)
        return mock["initial_cache_bytes"] > 0

    assert not is_used()
    assert is_used()
    [file] = (tmp_path / "cache").iterdir()
    saved = file.read_bytes()
    for damaged in b"", saved[:-1], saved[:-1] + bytes([saved[-1] ^ 1]), b"Another\nformat":
        file.write_bytes(damaged)
        assert not is_used()
    assert is_used()
    mock["driver_version"] = 12345
    assert not is_used()
    file.unlink()
    file.mkdir()
    assert not is_used()


def test_choosing_a_device():
    model, feed = two_poolings()
    for device in 0, "LLVMpipe":
        assert_as_on_the_cpu(strict_session(model, device=device), model, feed)
    for device in 99, "abacus":
        with pytest.raises(kerf.Error, match=f"'device' is '{device}'.*there are.*llvmpipe"):
            strict_session(model, device=device)


def test_a_missing_loader_or_driver(tmp_path, monkeypatch):
    model, feed = two_poolings()
    with pytest.raises(kerf.Error, match="cannot be opened"):
        strict_session(model, library=str(tmp_path / "absent.so"))
    with pytest.raises(kerf.Error, match="has no vkCreateInstance"):
        strict_session(model, library="libm.so.6")
    monkeypatch.setenv("VK_LAYER_PATH", str(tmp_path))
    with pytest.raises(kerf.Error, match="validation layer is not installed"):
        strict_session(model)
    monkeypatch.setenv("VK_ICD_FILENAMES", str(tmp_path / "absent.json"))
    with pytest.warns(UserWarning, match="no driver has Vulkan"):
        session = kerf.InferenceSession(model, providers=["vulkan"])
    assert session.get_providers() == ["CPUExecutionProvider"]
    assert np.isfinite(session.run(None, feed)[0]).all()
