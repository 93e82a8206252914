"""Scripts that use ONNX Runtime's OrtValue and IOBinding behave the same on Kerf."""

import numpy as np
import onnxruntime
import pytest

import kerf
from graphs import Graph

X = np.float32([[1, -2, 3]])


def open_session(ort):
    g = Graph()
    model = g.model(g.Neg(g.input(X, name="x"), name="y"))
    return ort.InferenceSession(model.SerializeToString(), providers=["CPUExecutionProvider"])


@pytest.mark.parametrize("ort", [onnxruntime, kerf])
def test_values(ort):
    session, value = open_session(ort), ort.OrtValue.ortvalue_from_numpy(X)
    assert (value.shape(), value.data_type(), value.element_type()) == ([1, 3], "tensor(float)", 1)
    assert (value.data_ptr(), value.device_name()) == (X.ctypes.data, "cpu")
    np.testing.assert_array_equal(session.run(None, {"x": value})[0], -X)
    np.testing.assert_array_equal(session.run_with_ort_values(["y"], {"x": value})[0].numpy(), -X)


@pytest.mark.parametrize("ort", [onnxruntime, kerf])
def test_bindings(ort):
    session = open_session(ort)
    binding = session.io_binding()
    binding.bind_cpu_input("x", X)
    binding.bind_output("y")
    session.run_with_iobinding(binding)
    np.testing.assert_array_equal(binding.copy_outputs_to_cpu()[0], -X)

    x, y = X.copy(), np.zeros_like(X)
    binding.bind_input("x", "cpu", 0, np.float32, x.shape, x.ctypes.data)
    binding.bind_output("y", "cpu", 0, np.float32, y.shape, y.ctypes.data)
    x *= 2
    session.run_with_iobinding(binding)
    np.testing.assert_array_equal(y, -2 * X)

    source, target = (ort.OrtValue.ortvalue_from_shape_and_type([1, 3], np.float32) for _ in "xy")
    binding.bind_ortvalue_input("x", source)
    binding.bind_ortvalue_output("y", target)
    source.update_inplace(3 * X)
    session.run_with_iobinding(binding)
    np.testing.assert_array_equal(target.numpy(), -3 * X)
    assert binding.get_outputs()[0].data_ptr() == target.data_ptr()


def test_faults_are_named():
    session = open_session(kerf)
    binding = session.io_binding()
    binding.bind_cpu_input("x", X)
    with pytest.raises(kerf.Error, match="bind_output"):
        session.run_with_iobinding(binding)
    with pytest.raises(kerf.Error, match="'cuda'"):
        binding.bind_output("y", "cuda")
    with pytest.raises(kerf.Error, match="buffer_ptr"):
        binding.bind_input("x", "cpu", 0, np.float32, [1, 3], 0)
    binding.bind_ortvalue_output("y", kerf.OrtValue.ortvalue_from_numpy(np.zeros(3, np.float32)))
    with pytest.raises(kerf.Error, match=r"'y' is float32\[1, 3\].*float32\[3\]"):
        session.run_with_iobinding(binding)
