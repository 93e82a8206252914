"""Whole and cut in three, real architectures agree with ONNX Runtime."""

import numpy as np
import onnx
import onnxruntime as ort
import pytest

import demo
import kerf
from bench import models
from bench.workloads import SUITES, padded_tokens
from graphs import assert_agree, assert_same_model, check_stage_files, oracle, run_chained

ENCODERS = ("minilm", "bert_base")


def padded_batches(path):
    random = np.random.default_rng(0)
    names = [arg.name for arg in kerf.load(path).inputs]
    for lengths in [128], [1], [37, 5, 20], [3, 64]:
        tensors = padded_tokens(random, lengths)
        tensors["token_type_ids"] = np.zeros_like(tensors["input_ids"])
        yield {name: tensors[name] for name in names}


def check_model(path, feeds, folder, by_column=False):
    stages = kerf.split(path, folder, parts=3)
    assert stages.report["verified"]
    flops = [stage["flops"] for stage in stages.report["stages"]]
    assert len(flops) == 3
    assert max(flops) <= 0.45 * sum(flops)
    check_stage_files(folder)
    assert_same_model(onnx.load(path), kerf.merge(folder).to_proto())
    reference, whole, cut = oracle(path), kerf.InferenceSession(path), kerf.InferenceSession(folder)
    for feed in feeds:
        expected = reference.run(None, feed)
        for results in whole.run(None, feed), cut.run(None, feed), run_chained(folder, feed):
            assert_agree(expected, results, by_column=by_column)
    return stages


def check_encoder(path, folder, batch, seq):
    for stage in check_model(path, padded_batches(path), folder):
        for arg in stage.inputs + stage.outputs:
            assert arg.shape[0] == batch
            assert {size for size in arg.shape if not isinstance(size, int)} == {batch, seq}


def test_real_minilm(real_minilm, tmp_path):
    check_encoder(real_minilm, tmp_path, "batch_size", "sequence_length")


def test_real_minilm_as_onnx_runtime_optimizes_it(real_minilm, tmp_path):
    options = ort.SessionOptions()
    options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_ENABLE_EXTENDED
    options.optimized_model_filepath = str(tmp_path / "optimized.onnx")
    reference = ort.InferenceSession(real_minilm, options)
    assert "com.microsoft" in {node.domain for node in kerf.load(tmp_path / "optimized.onnx").nodes}
    session = kerf.InferenceSession(tmp_path / "optimized.onnx")
    for feed in padded_batches(real_minilm):
        assert_agree(reference.run(None, feed), session.run(None, feed))


def test_real_minilm_quantized(real_minilm):
    """A code that rounds the other way changes later ones, so float32 sets the measure."""
    path = demo.download_minilm("model_quantized.onnx")
    feed = next(padded_batches(path))
    sessions = oracle(real_minilm), oracle(path), kerf.InferenceSession(path)
    exact, expected, actual = (session.run(None, feed)[0] for session in sessions)
    error = np.abs(expected - exact).mean()
    assert np.abs(actual - exact).mean() < 1.1 * error
    assert np.abs(actual - expected).mean() < 0.5 * error


@pytest.mark.models
@pytest.mark.parametrize("name", ENCODERS)
def test_encoder(name, tmp_path):
    check_encoder(models.exported([name])[name], tmp_path, "batch", "seq")


@pytest.mark.models
@pytest.mark.parametrize("name", [name for name in SUITES["headline"] if name not in ENCODERS])
def test_vision_model(name, tmp_path):
    path = models.exported([name])[name]
    workload = SUITES["headline"][name]
    check_model(path, [next(workload.feeds(0))], tmp_path, workload.by_column)


@pytest.mark.models
@pytest.mark.parametrize("name", [name for name in SUITES["general"] if name != "resnet18_real"])
def test_other_architecture(name):
    workload = SUITES["general"][name]
    path, feed = models.exported([workload.model])[workload.model], next(workload.feeds(0))
    assert_agree(oracle(path).run(None, feed), kerf.InferenceSession(path).run(None, feed))


@pytest.mark.models
def test_detector_at_three_sizes(tmp_path):
    (path,) = models.exported(["yolov5s_dynamic"]).values()
    random = np.random.default_rng(0)
    shapes = [(1, 3, 640, 640), (2, 3, 320, 416), (1, 3, 96, 32)]
    feeds = [{"images": random.random(shape, np.float32)} for shape in shapes]
    for stage in check_model(path, feeds, tmp_path, by_column=True):
        assert all(arg.shape[0] == "batch" for arg in stage.inputs + stage.outputs)


@pytest.mark.models
@pytest.mark.parametrize("name", ["yolov5s", "yolov5s_dynamic"])
def test_detector_becomes_network_and_decoding_tail(name, tmp_path):
    path = models.exported([name])[name]
    supported = ["Conv", "Sigmoid", "Mul", "Add", "Concat", "MaxPool", "Resize"]
    network, tail = kerf.split(path, tmp_path, supported_ops=supported)
    assert {node.op_type for node in network.nodes} == set(supported)
    assert "Conv" not in {node.op_type for node in tail.nodes}
    feed = next(SUITES["headline"]["yolov5s"].feeds(0))
    assert_agree(oracle(path).run(None, feed), run_chained(tmp_path, feed), by_column=True)
