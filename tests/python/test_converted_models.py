"""Real architectures in other opsets, and in float16."""

import onnx
import pytest

import kerf
from bench import models
from bench.workloads import SUITES
from graphs import assert_agree, oracle

pytestmark = pytest.mark.models

NEWER_EXPORTS = "squeezenet regnet_y convnext_tiny vit_small distilbert whisper_encoder"
WORKLOADS = SUITES["headline"] | {name: SUITES["general"][name] for name in NEWER_EXPORTS.split()}


def model_and_feed(name):
    workload = WORKLOADS[name]
    return models.exported([workload.model])[workload.model], next(workload.feeds(0))


@pytest.mark.parametrize("name", WORKLOADS)
def test_opsets(name, tmp_path):
    path, feed = model_and_feed(name)
    expected = oracle(path).run(None, feed)
    for opset in 11, 13, 21:
        output = tmp_path / "converted.onnx"
        assert kerf.convert(path, output, opset=opset).report["verified"]
        onnx.checker.check_model(output, full_check=True)
        results = oracle(output).run(None, feed)
        assert_agree(expected, results, by_column=WORKLOADS[name].by_column)


@pytest.mark.parametrize("name", WORKLOADS)
def test_fp16(name, tmp_path):
    path, feed = model_and_feed(name)
    output = tmp_path / "half.onnx"
    assert kerf.convert(path, output, fp16=True).report["verified"]
    assert output.stat().st_size <= 0.51 * path.stat().st_size
    onnx.checker.check_model(output, full_check=True)
    expected = oracle(path).run(None, feed)
    for session in oracle(output), kerf.InferenceSession(output):
        assert_agree(expected, session.run(None, feed), 1e-2, WORKLOADS[name].by_column)
