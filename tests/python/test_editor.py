"""Building and editing graphs."""

import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx
import pytest

import kerf
from graphs import oracle
from test_cases import FOLDER, assert_runs_right, expecting

X = np.float32([[-1, 2]])


@pytest.fixture
def editor():
    """It computes y = 2 * relu(x)."""
    editor = kerf.ModelEditor()
    editor.add_node("Mul", ["positive", editor.set_initializer("factor", 2.0)], "y", name="scale")
    editor.add_node("Relu", [editor.add_input("x", np.float32, ["batch", 2])], "positive")
    editor.add_output("y")
    return editor


def run(editor, **feed):
    proto = editor.build().to_proto()
    onnx.checker.check_model(proto, full_check=True)
    return [array.tolist() for array in oracle(proto).run(None, feed or {"x": X})]


def test_the_examples():
    script = Path(__file__).parents[2] / "examples/build_and_edit.py"
    program = Path(shutil.which("kerf")).parent / "examples/build_and_edit"
    for command in [sys.executable, script], [program]:
        assert subprocess.check_output(command, text=True) == "3 0\n3 -2\n"


def test_builds_in_any_order(editor):
    assert run(editor) == [[[0, 4]]]
    assert editor.build().outputs[0].shape == ["batch", 2]


def test_inserts_replaces_and_removes(editor):
    editor.replace_uses("x", editor.add_node("Neg", ["x"], name="negate"))
    assert run(editor) == [[[2, 0]]]
    editor.replace_node("positive", "LeakyRelu", alpha=0.1)
    editor.set_attribute("positive", "alpha", 0.5)
    assert run(editor) == [[[2, -2]]]
    editor.bypass_node("negate")
    editor.set_node_input("scale", 1, [4.0, 1.0])
    assert run(editor) == [[[-2, 2]]]
    editor.bypass_node("scale")
    editor.remove_unused()
    assert run(editor) == [[[-0.5, 2]]]
    assert not editor.build().initializers


def test_changes_the_interface(editor):
    editor.rename("y", "scores")
    editor.add_output("positive")
    editor.set_metadata("a", "b")
    assert run(editor) == [[[0, 4]], [[0, 2]]]
    editor.remove_output("positive")
    editor.add_input("positive", "float32", [3])
    editor.remove_input("x")
    editor.remove_unused()
    assert run(editor, positive=np.float32([-1, 0, 1])) == [[-2, 0, 2]]
    model = editor.build()
    assert (model.outputs[0].name, model.outputs[0].shape) == ("scores", [3])
    assert model.metadata == {"a": "b"}


def test_models_and_sessions_never_change(editor):
    factor = np.float32([3, 3])
    editor.set_initializer("factor", factor)
    model = editor.build()
    session, saved = kerf.InferenceSession(model), model.to_bytes()
    factor[:] = 0
    for later in editor, kerf.ModelEditor(model):
        later.set_initializer("factor", 5.0)
        assert run(later) == [[[0, 10]]]
    assert session.run(None, {"x": X})[0].tolist() == [[0, 6]]
    assert model.to_bytes() == saved


@pytest.mark.parametrize(
    ("edit", "words"),
    [
        (lambda e: e.remove_node("scal"), "did you mean 'scale'"),
        (lambda e: e.add_node("Neg", ["x"], "y"), "defined already"),
        (lambda e: e.replace_node("scale", "Mull"), "no operator 'Mull'"),
        (lambda e: e.set_initializer("y", 1.0), "remove that node first"),
        (lambda e: e.rename("x", "y"), "named 'y' already"),
        (lambda e: e.add_input("z", "float32", [-1]), "negative"),
        (lambda e: e.remove_input("y"), "no input 'y'"),
        (lambda e: e.add_node("Neg", ["x"], alpha={}), "cannot take"),
    ],
)
def test_a_refused_edit_changes_nothing(editor, edit, words):
    before = editor.build().to_bytes()
    with pytest.raises(kerf.Error, match=words):
        edit(editor)
    assert editor.build().to_bytes() == before


@pytest.mark.parametrize(
    ("edit", "words"),
    [
        (lambda e: e.remove_node("positive"), "needs the tensor 'positive'"),
        (lambda e: e.set_node_input("positive", 0, "y"), "cycle"),
        (lambda e: e.set_initializer("factor", [1.0, 2.0, 3.0]), "'scale'"),
        (lambda e: e.remove_output("y"), "no outputs"),
        (lambda e: e.add_output(e.add_node("Mine", ["x"], domain="my")), "cannot be inferred"),
    ],
)
def test_a_faulty_graph_is_not_built(editor, edit, words):
    edit(editor)
    with pytest.raises(kerf.Error, match=words):
        editor.build()


@expecting("run")
def test_cases_survive_renaming_every_inner_tensor(name):
    model = kerf.load(FOLDER / name / "model.onnx")
    editor = kerf.ModelEditor(model)
    kept = {"", *(arg.name for arg in model.outputs)}
    for tensor in {output for node in model.nodes for output in node.outputs} - kept:
        editor.rename(tensor, "new/" + tensor)
    editor.remove_unused()
    assert_runs_right(name, editor.build().to_bytes())
