"""Operators that the user registers."""

import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx
import pytest

import generate_operator_list
import kerf
from graphs import Graph


def test_the_examples(tmp_path):
    script = Path(__file__).parents[2] / "examples/custom_operator.py"
    done = subprocess.run([sys.executable, script], capture_output=True, text=True, check=True)
    assert (done.stdout, done.stderr) == ("[[0.4 0.3]]\n", "")

    g = Graph()
    model = g.model(g.Scale(g.input(g.floats(2), name="x"), domain="example", factor=1.5))
    onnx.save(model, tmp_path / "model.onnx")
    program = Path(shutil.which("kerf")).parent / "examples/custom_operator"
    assert subprocess.check_output([program, tmp_path / "model.onnx"], text=True) == "1.5\n3\n"


def test_symbols_attributes_and_several_outputs():
    def infer(x, omitted, table):
        assert omitted is None
        return [(x.dtype, [x.shape[0], len(table)]), (np.int64, [None])]

    def compute(x, omitted, table):
        assert not x.flags.writeable
        return np.outer(x, table), np.flatnonzero(x)

    kerf.register_operator("test", "Spread", infer, compute)
    g = Graph()
    table = onnx.numpy_helper.from_array(np.float32([1, 10]))
    x = g.Relu(g.input(np.float32([2, -1, 3]), ["n"]))
    spread, positions = g.Spread(x, None, domain="test", table=table, outputs=2)
    model = g.model(g.Neg(spread), positions)
    stages = kerf.split(model, at=[spread])
    assert stages[1].inputs[0].shape == ["n", 2]
    results = kerf.InferenceSession(stages).run(None, g.feed)
    assert [array.tolist() for array in results] == [[[-2, -20], [0, 0], [-3, -30]], [0, 2]]


@pytest.mark.parametrize(
    ("compute", "message"),
    [
        (lambda x: 1 / 0, "kernel failed: ZeroDivisionError"),
        (lambda x: x[:1], r"gave float32\[1\] where its shape rule says float32\[2\]"),
        (lambda x: (x, x), "2 results for 1 outputs"),
    ],
)
def test_a_faulty_kernel_is_an_error_that_names_the_node(compute, message):
    kerf.register_operator("test", "Faulty", lambda x: (x.dtype, x.shape), compute)
    g = Graph()
    with pytest.raises(kerf.Error, match=f"node_faulty0.*{message}"):
        kerf.run(g.model(g.Faulty(g.input(g.floats(2)), domain="test")), g.feed)


def test_built_in_operators_cannot_be_replaced():
    with pytest.raises(kerf.Error, match="has the operator 'Relu' already"):
        kerf.register_operator("ai.onnx", "Relu", print, print)


def test_the_documented_list_is_current():
    # In a new process, which has no operators of the user's.
    code = "import generate_operator_list as g; print(g.render_page(), end='')"
    folder = Path(generate_operator_list.__file__).parent
    page = subprocess.check_output([sys.executable, "-c", code], cwd=folder, text=True)
    assert page == generate_operator_list.PAGE.read_text(), "run scripts/generate_operator_list.py"
