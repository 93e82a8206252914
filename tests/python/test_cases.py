"""The awkward files of tests/cases run right, also saved and cut, or are refused clearly."""

import json
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx import numpy_helper

import kerf
from graphs import assert_agree, oracle, run_chained

FOLDER = Path(__file__).parent.parent / "cases"
CASES = {
    path.parent.name: json.loads(path.read_text()) for path in sorted(FOLDER.glob("*/case.json"))
}


def expecting(outcome):
    return pytest.mark.parametrize(
        "name", [n for n, case in CASES.items() if case["expect"] == outcome]
    )


def read_tensors(folder, kind):
    tensors = [onnx.load_tensor(path) for path in sorted(folder.glob(f"{kind}_*.pb"))]
    return {tensor.name: numpy_helper.to_array(tensor) for tensor in tensors}


def assert_runs_right(name, model, options=None):
    session = kerf.InferenceSession(model, options)
    folders = sorted((FOLDER / name).glob("test_data_set_*"))
    assert folders
    for folder in folders:
        names = [arg.name for arg in session.get_outputs()]
        results = dict(zip(names, session.run(None, read_tensors(folder, "input")), strict=True))
        expected = read_tensors(folder, "output")
        assert results.keys() == expected.keys()
        for key, array in expected.items():
            tolerances = CASES[name]["rtol"], CASES[name]["atol"]
            np.testing.assert_allclose(results[key], array, *tolerances, strict=True)


@expecting("run")
def test_runs(name):
    path = FOLDER / name / "model.onnx"
    assert_runs_right(name, path)
    assert_runs_right(name, path, kerf.SessionOptions(1, kerf.GraphOptimizationLevel(0)))
    report = kerf.check(path)
    assert (report["errors"], report["will_run"]) == ([], True)


@expecting("run")
def test_survives_saving_and_cutting(name, tmp_path):
    model = kerf.load(FOLDER / name / "model.onnx")
    model.save(tmp_path / "copy.onnx")
    assert_runs_right(name, tmp_path / "copy.onnx")
    inputs = read_tensors(FOLDER / name / "test_data_set_0", "input")
    try:
        kerf.split(model, tmp_path / "stages", parts=2, inputs=inputs)
    except kerf.Error as error:
        if "ask for at most 1" not in str(error):
            raise
        kerf.split(model, tmp_path / "stages", parts=1, inputs=inputs)
    assert_runs_right(name, tmp_path / "stages")
    kerf.merge(tmp_path / "stages", tmp_path / "merged.onnx", inputs=inputs)
    assert_runs_right(name, tmp_path / "merged.onnx")


@expecting("run")
def test_stages_equal_the_whole_in_onnx_runtime(name, tmp_path):
    path, data = FOLDER / name / "model.onnx", FOLDER / name / "test_data_set_0"
    inputs = read_tensors(data, "input")
    if (
        name == "nameless-and-duplicate-nodes"
    ):  # ONNX Runtime refuses the whole, but not its stages.
        expected = list(read_tensors(data, "output").values())
    else:
        expected = oracle(path).run(None, inputs)
    tolerance = 1e-2 if expected[0].dtype == np.float16 else 1e-4
    points = kerf.split(path, parts=1, dry_run=True, inputs=inputs).report["cut_points"]
    for number, where in enumerate([{"parts": 1}, *({"at": point["at"]} for point in points[:3])]):
        stages = kerf.split(path, tmp_path / str(number), inputs=inputs, **where)
        assert_agree(expected, run_chained(tmp_path / str(number), inputs), tolerance)
        merged = kerf.merge(stages, inputs=inputs).to_proto()
        assert_agree(expected, oracle(merged).run(None, inputs), tolerance)


@expecting("refuse")
def test_is_refused(name):
    path = FOLDER / name / "model.onnx"
    with pytest.raises(kerf.Error) as caught:
        kerf.run(path, read_tensors(FOLDER / name / "test_data_set_0", "input"))
    report = kerf.check(path)
    assert not report["will_run"]
    for message in str(caught.value), " ".join(report["errors"] + report["warnings"]):
        assert any(
            word in message.replace(str(path.parent), "").lower()
            for word in CASES[name]["mentions"]
        )
