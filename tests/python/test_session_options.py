"""Budgets as people spell them, their prediction, and saving the optimized model."""

import json
import warnings
from pathlib import Path

import numpy as np
import onnx
import pytest

import kerf
from graphs import Graph, assert_agree, oracle, run_chained
from kerf._options import to_byte_count


@pytest.mark.parametrize(
    ("size", "expected"),
    [
        ("64MB", 64 << 20), ("512MiB", 512 << 20), ("1.5g", 3 << 29), (" 2 Gi ", 2 << 30),
        (".5k", 512), ("1T", 1 << 40), ("4096", 4096), ("7 B", 7), ("0", 0),
        (None, 0), (5 << 30, 5 << 30), (64e6, 64_000_000),
    ],
)  # fmt: skip
def test_sizes(size, expected):
    assert to_byte_count("size", size) == expected


@pytest.mark.parametrize(
    "size",
    ["", "MB", "-1MB", "1.2.3", "64 megs", "1,5g", "nan", "0.5", "99999999T", -1, 0.5, True, [1]],
)
def test_a_bad_size_is_refused(classifier, size):
    with pytest.raises(kerf.Error, match=r"size|unit") as raised:
        kerf.InferenceSession(classifier, kerf.SessionOptions(memory_budget=size))
    assert raised.value.code == "invalid_argument"


def test_a_bad_size_is_wrong_usage(cli, classifier):
    assert "64MB" in cli("run", classifier, "--random", "--memory", "lots", status=2)


def test_info_predicts_the_smallest_budget(cli, classifier):
    sizes = ["--dim", "batch=16", "--threads", 2]
    memory = json.loads(cli("info", classifier, *sizes, "--json"))["memory"]
    options = kerf.SessionOptions(2)
    assert kerf.info(classifier, dims={"batch": 16}, options=options)["memory"] == memory
    assert kerf.info(classifier)["memory"]["predicted_peak_bytes"] < memory["predicted_peak_bytes"]
    assert "Smallest budget" in cli("info", classifier)

    smallest = memory["smallest_budget_bytes"]
    cli("run", classifier, "--random", *sizes, "--memory", smallest)
    cli("run", classifier, "--random", *sizes, "--memory", smallest - (1 << 20), status=1)


def test_info_says_where_it_cannot_predict():
    g = Graph()
    x = g.input(g.floats(4, 4))
    assert not kerf.info(g.model(g.NonZero(x)))["memory"]["complete"]
    report = kerf.info(g.model(g.Mystery(x, domain="custom")))
    assert report["memory"] is None
    assert "no operator 'Mystery'" in report["unpredicted_because"]


@pytest.mark.parametrize(
    ("level", "operators"),
    [(0, ["Conv", "BatchNormalization", "Identity", "Relu"]), (99, ["Conv", "Relu"])],
)
def test_the_optimized_model_is_standard_onnx(tmp_path, level, operators):
    g = Graph()
    y = g.Conv(g.input(g.floats(1, 3, 8, 8)), g.floats(4, 3, 3, 3))
    model = g.model(g.Relu(g.Identity(g.BatchNormalization(y, *abs(g.floats(4, 4))))))
    path = tmp_path / "optimized.onnx"
    options = kerf.SessionOptions(1, level, optimized_model_filepath=path)
    results = kerf.InferenceSession(model, options).run(None, g.feed)
    onnx.checker.check_model(path, full_check=True)
    assert_agree(oracle(path).run(None, g.feed), results)
    assert [node.op_type for node in kerf.load(path).nodes] == operators


def test_optimized_stages_are_saved_as_a_pipeline(classifier, tmp_path):
    options = kerf.SessionOptions(optimized_model_filepath=tmp_path / "stages")
    feed = kerf.sample_inputs(classifier)
    results = kerf.InferenceSession(kerf.split(classifier, parts=2), options).run(None, feed)
    assert_agree(run_chained(tmp_path / "stages", feed), results)


def test_bf16_is_close_to_fp32_or_warns_and_is_fp32(cli, classifier):
    g = Graph()
    model = g.model(g.MatMul(g.input(g.floats(9, 70)), g.floats(70, 33)))
    exact = kerf.InferenceSession(model).run(None, g.feed)
    with warnings.catch_warnings(record=True, action="always") as caught:
        session = kerf.InferenceSession(model, kerf.SessionOptions(precision="bf16"))
    results = session.run(None, g.feed)
    assert_agree(exact, results, 1e-2)
    has_bf16 = {"avx512_bf16", "bf16"} & set(Path("/proc/cpuinfo").read_text().split())
    assert ["fp32 is used" in str(w.message) for w in caught] == ([] if has_bf16 else [True])
    assert np.array_equal(exact, results) == (not has_bf16)
    assert "fp32 or bf16" in cli("run", classifier, "--random", "--precision", "int8", status=2)
