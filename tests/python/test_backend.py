"""The node tests and the small model tests of the onnx package, through kerf.backend."""

import json
import warnings
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx import numpy_helper
from onnx.backend.test.case import node as node_cases
from onnx.backend.test.runner import Runner

import kerf
import kerf.backend

with warnings.catch_warnings():
    warnings.simplefilter("ignore")
    NODE_CASES = {case.name: case for case in node_cases.collect_testcases(None)}

DATA = Path(onnx.__file__).parent / "backend/test/data"
FAILURES = Path(__file__).with_name("backend_failures.txt").read_text().splitlines()
KNOWN_FAILURES = dict(line.split(None, 1) for line in FAILURES if line and line[0] != "#")


def to_value(data):
    if isinstance(data, list):
        return [to_value(item) for item in data]
    return numpy_helper.to_array(data) if isinstance(data, onnx.TensorProto) else data


def as_case(name):
    reason = KNOWN_FAILURES.get(name)
    return pytest.param(
        name, marks=[pytest.mark.xfail(reason=reason, strict=True)] if reason else []
    )


def with_seeds(model):
    """Fixes the draws of random nodes: ten unseeded ones match NumPy's now and then, by luck."""
    seeded = onnx.ModelProto()
    seeded.CopyFrom(model)
    for node in seeded.graph.node:
        is_random = node.op_type in ("Bernoulli", "Multinomial") or "Random" in node.op_type
        if is_random and all(attribute.name != "seed" for attribute in node.attribute):
            node.attribute.append(onnx.helper.make_attribute("seed", 1.0))
    return seeded


def assert_similar(expected, actual, rtol, atol):
    """onnx's own comparison, but item by item: it cannot take a sequence that holds a scalar."""
    for wanted, got in zip(expected, actual, strict=True):
        if isinstance(wanted, list):
            assert isinstance(got, list)
            assert_similar(wanted, got, rtol, atol)
        else:
            Runner.assert_similar_outputs([wanted], [got], rtol, atol)


def assert_inferred_shapes_hold(model, expected):
    nodes = kerf.info(model, nodes=True)["nodes"]
    inferred = {output["name"]: output for node in nodes for output in node["outputs"]}
    for output, array in zip(model.graph.output, expected, strict=True):
        sizes = inferred.get(output.name, {}).get("shape")
        if sizes is not None and isinstance(array, np.ndarray):
            pairs = zip(sizes, array.shape, strict=True)
            assert all(size == actual for size, actual in pairs if isinstance(size, int))


@pytest.mark.parametrize("name", [as_case(name) for name in NODE_CASES])
def test_node(name):
    case = NODE_CASES[name]
    prepared = kerf.backend.prepare(with_seeds(case.model))
    for inputs, outputs in case.data_sets:
        expected = to_value(list(outputs))
        assert_similar(expected, prepared.run(to_value(list(inputs))), case.rtol, case.atol)
        assert_inferred_shapes_hold(case.model, expected)


def read_values(folder, kind):
    paths = sorted(folder.glob(f"{kind}_*.pb"), key=lambda path: int(path.stem.split("_")[1]))
    return [numpy_helper.to_array(onnx.load_tensor(path)) for path in paths]


@pytest.mark.parametrize("name", [as_case(path.name) for path in sorted(DATA.glob("simple/*"))])
def test_simple_model(name):
    folder = DATA / "simple" / name
    results = kerf.backend.prepare(folder / "model.onnx").run(
        read_values(folder / "test_data_set_0", "input")
    )
    assert_similar(read_values(folder / "test_data_set_0", "output"), results, 1e-3, 1e-7)


@pytest.mark.parametrize("name", [path.stem for path in sorted(DATA.glob("light/*.onnx"))])
def test_light_model(name):
    """Well-known networks whose weights are generated, on the input that onnx's runner makes."""
    prepared = kerf.backend.prepare(DATA / f"light/{name}.onnx")
    (arg,) = prepared.session.get_inputs()
    count = np.prod(arg.shape)
    results = prepared.run((np.arange(count) / count).astype(np.float32).reshape(arg.shape))
    expected = numpy_helper.to_array(onnx.load_tensor(DATA / f"light/{name}_output_0.pb"))
    case = json.loads((DATA / "real" / name.replace("light", "test") / "data.json").read_text())
    assert_similar([expected], results, case["rtol"], case["atol"])
