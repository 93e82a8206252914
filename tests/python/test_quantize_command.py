"""The samples, the options and the report of `kerf quantize`."""

import json
import weakref

import numpy as np
import onnx
import onnxruntime as ort
import pytest
from onnx import numpy_helper

import kerf
from graphs import Graph, oracle
from quantizing import (
    constants,
    convolve,
    dequantized_from,
    fused_by_onnx_runtime,
    node_named,
    perceptron,
    quantized,
    reasons,
    samples_of,
)


@pytest.fixture
def path(tmp_path):
    onnx.save(perceptron().model("third"), tmp_path / "model.onnx")
    return tmp_path / "model.onnx"


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "samples").mkdir()
    return tmp_path / "samples"


def two_inputs():
    g = Graph()
    a, b = g.input(g.floats(2, 16), name="b/a"), g.input(g.floats(2, 8), name="b")
    return g, g.model(g.Add(g.MatMul(a, g.floats(16, 4)), g.MatMul(b, g.floats(8, 4))))


def save_proto(array, path, name=""):
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(numpy_helper.from_array(array, name).SerializeToString())


def test_the_command(cli, path, folder, tmp_path):
    for index, feed in enumerate(samples_of(perceptron(), 10)):
        np.save(folder / f"{index}.npy", feed["x0"])
    text = cli(
        "quantize", path, "--calibrate", folder, "--keep-worst", 1, "-o", tmp_path / "q.onnx"
    )
    for part in "2 of 3 layers on 10 samples", "node_second", "kept", "Errors on 8 of", "Wrote":
        assert part in text
    onnx.checker.check_model(tmp_path / "q.onnx", full_check=True)
    report = json.loads(cli("quantize", path, "--dynamic", "--dry-run", "--json"))
    assert report == kerf.quantize(path, dynamic=True).report
    assert (report["verified"], report["measured_on"]) == (True, "random inputs")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["-o", "OUT"], "either --calibrate"),
        (["-o", "OUT", "--dynamic", "--calibrate", "."], "either --calibrate"),
        (["--dynamic"], "-o OUT"),
        (["-o", "OUT", "--dynamic", "--keep-worst", "1", "--no-verify"], "leave out --no-verify"),
        (["-o", "OUT", "--dynamic", "--keep-fp32", "node_frist"], "did you mean 'node_first'"),
        (["-o", "OUT", "--dynamic", "--keep-fp32", "MatMul,/encoder/*"], "kerf info --nodes"),
    ],
)
def test_wrong_usage(cli, path, tmp_path, arguments, message):
    arguments = [tmp_path / "out.onnx" if word == "OUT" else word for word in arguments]
    assert message in cli("quantize", path, *arguments, status=2)
    assert not (tmp_path / "out.onnx").exists()


def test_every_kind_of_file_counts(path, folder):
    random = np.random.default_rng(0)
    arrays = [random.normal(size=(1 + n, 3 + n, 32)).astype(np.float32) for n in range(5)]
    np.save(folder / "a.npy", arrays[0].astype(np.float64))
    np.savez(folder / "b.npz", arrays[1])
    np.savez_compressed(folder / "c.npz", x0=arrays[2])
    save_proto(arrays[3], folder / "d.pb")
    save_proto(arrays[4], folder / "test_data_set_0/input_0.pb")
    save_proto(arrays[4] * 9, folder / "test_data_set_0/output_0.pb")
    for name in "notes.txt", "._a.npy":
        (folder / name).write_text("no sample")
    result = kerf.quantize(path, calibrate=folder)
    assert result.report["calibration_samples"] == 5
    assert result.to_proto() == kerf.quantize(path, calibrate=arrays).to_proto()

    proto = result.to_proto()
    _, scale, zero = dequantized_from(proto, node_named(proto, "node_first").input[0])
    low, high = min(map(np.min, arrays)), max(map(np.max, arrays))
    assert scale == pytest.approx((high - low) / 255)
    assert zero == round(-low / scale)


def test_samples_of_several_inputs(folder):
    graph, model = two_inputs()
    feeds = samples_of(graph, 3)
    np.savez(folder / "a.npz", **feeds[0])
    for index, array in enumerate(feeds[1].values()):
        save_proto(array, folder / f"by_position/input_{index}.pb")
    save_proto(feeds[2]["b/a"], folder / "by_name/input_1.pb", "b/a")
    np.save(folder / "by_name/b.npy", feeds[2]["b"])
    expected = kerf.quantize(model, calibrate=feeds).to_proto()
    assert kerf.quantize(model, calibrate=folder).to_proto() == expected
    assert kerf.quantize(model, calibrate=folder / "by_position").report["calibration_samples"] == 1


@pytest.mark.parametrize(
    ("write", "message"),
    [
        (lambda folder: folder.rmdir(), "is no folder"),
        (lambda folder: (folder / "cat.jpg").write_text("a cat"), "has no .npy, .npz or .pb"),
        (lambda folder: (folder / "cut.npz").write_text("PK"), "cut.npz"),
        (lambda folder: np.save(folder / "c.npy", np.zeros(2)), "none of the inputs 'b/a', 'b'"),
        (lambda folder: np.savez(folder / "few.npz", b=np.zeros((2, 8))), "few.npz.*'b/a'"),
        (lambda folder: np.savez(folder / "odd.npz", **{"b/a": [1.0], "b": [1.0]}), "odd.*shape"),
        (lambda folder: [np.save(folder / n, [1.0]) for n in ("b", "input_1")], "several files"),
    ],
)
def test_a_wrong_folder(folder, tmp_path, write, message):
    write(folder)
    with pytest.raises(kerf.Error, match=message):
        kerf.quantize(two_inputs()[1], tmp_path / "out.onnx", calibrate=folder)
    assert not (tmp_path / "out.onnx").exists()


@pytest.mark.parametrize(
    ("samples", "message"),
    [
        ([], "no samples"),
        ({"x0": 1}, "a list of feeds"),
        (3, "a list of feeds"),
        ([np.ones((1, 1, 32)), np.ones((1, 1, 31))], "sample 2.*shape"),
        ([{"x0": object()}], "no array"),
    ],
)
def test_wrong_samples(path, samples, message):
    with pytest.raises(kerf.Error, match=message):
        kerf.quantize(path, calibrate=samples)


def test_an_exception_of_the_samples_reaches_the_caller(path):
    def feeds():
        yield perceptron().feed
        raise ZeroDivisionError

    with pytest.raises(ZeroDivisionError):
        kerf.quantize(path, calibrate=feeds())


def test_samples_are_not_held(path):
    references = []

    def arrays():
        for feed in samples_of(perceptron(), 20):
            assert sum(reference() is not None for reference in references) <= 1
            array = feed["x0"].copy()
            references.append(weakref.ref(array))
            yield array

    assert kerf.quantize(path, calibrate=arrays()).report["calibration_samples"] == 20


def test_samples_may_share_a_buffer(path):
    feeds = samples_of(perceptron())

    def refilled(buffer):
        for feed in feeds:
            buffer[:] = feed["x0"]
            yield buffer

    report = kerf.quantize(path, calibrate=refilled(np.empty((4, 5, 32), np.float32))).report
    assert report == kerf.quantize(path, calibrate=feeds).report


def test_the_reported_errors_are_the_real_ones():
    g = Graph()
    model = g.model(g.Relu(convolve(g, g.input(g.floats(2, 8, 9, 9)), name="y"), name="z"))
    feeds = samples_of(g)
    result, report = quantized(model, feeds)
    exact, rounded = (np.array([oracle(m).run(None, f) for f in feeds]) for m in (model, result))
    errors = np.abs(rounded - exact)
    (output,), (layer,) = report["outputs"], report["layers"]
    assert (output["name"], layer["node"], layer["op_type"]) == ("z", "node_y", "Conv")
    assert output["mean_error"] == pytest.approx(errors.mean(), rel=0.02)
    assert output["largest_error"] == pytest.approx(errors.max(), rel=0.02)
    assert layer["error"] == pytest.approx(np.linalg.norm(errors) / np.linalg.norm(exact), rel=0.02)


@pytest.mark.parametrize("way", ["calibrate", "dynamic"])
def test_keeping_the_layer_that_loses_most(way):
    g = Graph()
    x = g.Tanh(g.MatMul(g.input(g.floats(8, 32)), g.floats(32, 32) / 6))
    outlier, weights = np.float32([500] + [0] * 31), g.floats(32, 32) / 6
    weights[0] = 0
    x = g.Tanh(g.MatMul(g.Max(x, outlier), weights, name="coarse"))
    model = g.model(g.MatMul(x, g.floats(32, 8)))
    options = {way: [g.feed] if way == "calibrate" else True, "inputs": g.feed}
    with pytest.warns(UserWarning, match="--keep-worst"):
        before = kerf.quantize(model, tolerance=0.05, **options).report
    after = kerf.quantize(model, tolerance=0.05, keep_worst=1, **options).report
    assert before["layers"][0]["node"] == "node_coarse"
    assert [layer["kept"] for layer in after["layers"]] == [True, False, False]
    assert [*reasons(after)] == ["node_coarse"]
    assert before["difference"] > 0.3
    assert after["difference"] < 0.05
    assert after["measured_on"] == "the given inputs"


@pytest.mark.parametrize(
    ("requests", "expected"),
    [("node_first", ["first"]), (["*ir?*"], ["first", "third"]), (["Tanh", "*ond"], ["second"])],
)
def test_keeping_by_name(path, requests, expected):
    report = kerf.quantize(path, dynamic=True, keep_fp32=requests).report
    assert [*reasons(report)] == [f"node_{name}" for name in expected]


def test_keeping_everything_is_a_warning(path):
    with pytest.warns(UserWarning, match="every layer stays float32"):
        assert kerf.quantize(path, dynamic=True, keep_fp32="MatMul").report["difference"] < 1e-5


@pytest.mark.parametrize("request_", ["middle", "normalized"])
def test_a_kept_layer_is_exact_under_any_of_its_names(request_, tmp_path):
    g = Graph()
    first = g.Relu(convolve(g, g.input(g.floats(1, 8, 8, 8))))
    x = convolve(g, first, name="middle")
    x = g.BatchNormalization(x, *(1 + g.floats(8) ** 2 for _ in range(4)), name="normalized")
    model = g.model(convolve(g, x))
    for node in model.graph.node:
        node.name = ""
    result, report = quantized(model, samples_of(g), keep_fp32=request_)
    assert [*reasons(report)] == ["middle"]
    assert dequantized_from(result, first) is None
    assert constants(result)[node_named(result, "middle").input[1]].dtype == np.float32
    # Between a DequantizeLinear and a QuantizeLinear, ONNX Runtime would quantize it after all.
    assert fused_by_onnx_runtime(result, tmp_path)["QLinearConv"] == 1


def test_a_model_without_layers():
    g = Graph()
    with pytest.raises(kerf.Error, match="nothing to quantize"):
        kerf.quantize(g.model(g.Relu(g.input(g.floats(3)))), dynamic=True)


def test_a_model_that_cannot_run_is_quantized_unverified():
    graph = perceptron()
    model = graph.model(graph.Mystery("third", domain="elsewhere"))
    report = kerf.quantize(model, dynamic=True).report
    assert (report["quantized_layers"], report["verified"], report["outputs"]) == (3, False, [])
    assert "Mystery" in report["unverified_because"]
    for options in {"calibrate": [graph.feed]}, {"dynamic": True, "keep_worst": 1}:
        with pytest.raises(kerf.Error, match=r"has to run.*Mystery"):
            kerf.quantize(model, **options)


def test_wrong_inputs_are_an_error(path):
    with pytest.raises(kerf.Error, match="shape"):
        kerf.quantize(path, dynamic=True, inputs={"x0": np.ones((1, 1, 31), np.float32)})


def test_a_decrypted_model_stays_confidential(path, tmp_path):
    key = b"0123456789abcdef" * 4
    kerf.encrypt(path, tmp_path / "secret", key=key)
    result = kerf.quantize(kerf.load(tmp_path / "secret", key=key), dynamic=True)
    with pytest.warns(UserWarning, match="the cache is not used"):
        kerf.InferenceSession(result, kerf.SessionOptions(cache_dir=tmp_path / "cache"))


def test_external_weights_stay_external_and_may_be_replaced(cli, path):
    onnx.save(onnx.load(path), path, save_as_external_data=True, location="model.onnx.data")
    before = path.with_suffix(".onnx.data").stat().st_size
    assert "Not verified" in cli("quantize", path, "--dynamic", "--no-verify", "-o", path)
    assert before / 5 < path.with_suffix(".onnx.data").stat().st_size < before / 2
    assert ort.InferenceSession(path).run(None, perceptron().feed)[0].shape == (4, 5, 8)
