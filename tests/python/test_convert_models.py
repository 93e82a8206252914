"""Real architectures survive `convert`, as ONNX Runtime judges it."""

import numpy as np
import onnx
import pytest

import kerf
from bench import models
from bench.workloads import SUITES
from graphs import assert_agree, oracle

pytestmark = pytest.mark.models


@pytest.mark.parametrize("name", SUITES["headline"])
def test_survives_all_options_at_once(name, tmp_path):
    workload = SUITES["headline"][name]
    source, path = models.exported([workload.model])[workload.model], tmp_path / "out.onnx"
    report = kerf.convert(
        source,
        path,
        dynamic="0=batch",
        replace_resize=True,
        infer_shapes=True,
        external_data=True,
        metadata={"converted": "yes"},
    ).report
    assert (report["verified"], report["kept_resizes"]) == (True, [])
    onnx.checker.check_model(path, full_check=True)
    first = next(workload.feeds(0))
    second = {key: np.ascontiguousarray(array[..., ::-1]) for key, array in first.items()}
    original = oracle(source)
    parts = zip(original.run(None, first), original.run(None, second), strict=True)
    both = {key: np.concatenate([first[key], second[key]]) for key in first}
    expected = [np.concatenate(pair) for pair in parts]
    assert_agree(expected, oracle(path).run(None, both), by_column=workload.by_column)


def test_a_detectors_grid_is_named():
    (source,) = models.exported(["yolov5s"]).values()
    with pytest.raises(kerf.Error, match=r"constant .*\[1, 1, 80, 80, 2\]"):
        kerf.convert(source, shapes={"images": "1x3x320x320"})
