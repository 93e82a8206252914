"""`check` lists every fault at once, and tells them from what is harmless."""

import json
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper

import kerf
from graphs import Graph

CASES = Path(__file__).parent.parent / "cases"


def test_all_faults_are_listed_with_their_nodes(cli, tmp_path):
    g = Graph()
    x = g.input(g.floats(2, 3))
    wrong = [g.Add(x, [1]), g.MatMul(x, g.floats(4, 4)), g.Relu(x, x), g.Concat(x), g.Neg("ghost")]
    branch = helper.make_graph(
        [helper.make_node("Not", [x], ["inner"], "node_inner")],
        "b",
        [],
        [onnx.ValueInfoProto(name="inner")],
    )
    choice = g.If(g.input(True), then_branch=branch, else_branch=branch)
    model = g.model(*wrong, choice, g.Abs(x, name="misdeclared"), g.Mul(x, g.floats(3)))
    model.graph.initializer[-1].raw_data = b"short"
    model.graph.output[-2].type.tensor_type.elem_type = TensorProto.INT8
    path = tmp_path / "model.onnx"
    onnx.save(model, path)

    report = kerf.check(path)
    assert (report["valid"], report["will_run"]) == (False, False)
    for culprit in [*wrong, "node_inner", "misdeclared", "'w2'"]:
        assert any(culprit in error for error in report["errors"]), culprit
    assert "is not valid" in cli("check", path, status=1)


def test_a_model_raises_its_faults():
    g = Graph()
    x = g.input(g.floats(2))
    with pytest.raises(kerf.Error, match=r"(?s)node_add0.*node_mul1"):
        kerf.load(g.model(g.Add(x, [1]), g.Mul(x, g.floats(3)))).check()


@pytest.mark.parametrize(
    ("case", "warning"),
    [
        ("nodes-listed-in-reverse", "not sorted"),
        ("nameless-and-duplicate-nodes", "name of several nodes"),
        ("stale-value-info-after-resizing", "another shape than the computed"),
        ("minus-one-and-unnamed-dimensions", "size of -1"),
    ],
)
def test_harmless_irregularities_are_warnings(cli, case, warning):
    report = json.loads(cli("check", CASES / case / "model.onnx", "--json"))
    assert (report["valid"], report["will_run"]) == (True, True)
    assert any(warning in text for text in report["warnings"])


def test_a_newer_ir_version_is_a_warning_and_runs(classifier):
    model = onnx.load(classifier)
    assert kerf.load(model).check() == []
    model.ir_version = 99
    (warning,) = kerf.load(model).check()
    assert "IR version 99" in warning
    assert kerf.run(model, random=True)["matmul22"].shape == (1, 10)


def test_what_kerf_cannot_run_is_a_warning():
    g = Graph()
    unknown = g.model(g.Mystery(g.input(g.floats(2)), domain="private"))
    g = Graph()
    weights = np.ones((1,) * 6, np.float32)
    four_spatial_axes = g.model(g.Conv(g.input(weights), weights))
    g = Graph()
    complex_cast = g.model(g.Cast(g.input(g.floats(2)), to=TensorProto.COMPLEX64))
    for model, cause in [
        (unknown, "Mystery"),
        (four_spatial_axes, "spatial axes"),
        (complex_cast, "complex64"),
    ]:
        report = kerf.check(model)
        assert (report["valid"], report["will_run"]) == (True, False)
        assert cause in report["warnings"][0]
        with pytest.raises(kerf.Error, match=cause):
            kerf.run(model, random=True)


def test_a_missing_data_file_is_reported_once(classifier, tmp_path):
    path = tmp_path / "external.onnx"
    onnx.save(onnx.load(classifier), path, save_as_external_data=True, location="weights.bin")
    (tmp_path / "weights.bin").unlink()
    (error,) = kerf.check(path)["errors"]
    assert "weights.bin' is missing" in error
