"""The page that compares two models."""

import json

import numpy as np
import onnx
import pytest

import kerf
from graphs import Graph
from pages import CASES, case, data_of


def network(*, is_new):
    """The new one has other names, one node for another, one other attribute and other weights."""
    graph = Graph()
    prefix = "new_" if is_new else "old_"
    x = graph.input(graph.floats(2, 4))
    x = graph.MatMul(x, graph.floats(4, 4), name=prefix + "first")
    x = (graph.Tanh if is_new else graph.Sigmoid)(x, name=prefix + "swapped")
    x = graph.LeakyRelu(x, alpha=0.5 if is_new else 0.25, name=prefix + "leaky")
    x = graph.MatMul(x, np.eye(4, dtype=np.float32) * (3 if is_new else 2), name=prefix + "last")
    return graph.model(graph.Softmax(x, name="y"))


@pytest.fixture
def show_diff(show, tmp_path):
    def open_diff(a, b):
        kerf.export_graph_diff(a, b, tmp_path / "diff.html")
        return show(tmp_path / "diff.html")

    return open_diff


def test_marks_what_is_added_removed_and_changed(show_diff):
    viewer = show_diff(network(is_new=False), network(is_new=True))
    marked = {c: viewer.names(f".box[data-change={c}]") for c in ("added", "removed", "changed")}
    assert marked == {
        "added": ["node_new_swapped"],
        "removed": ["node_old_swapped"],
        "changed": ["node_new_leaky", "node_new_last"],
    }
    assert viewer.panel.locator(".figures b").all_text_contents() == ["1", "1", "2"]
    # The removed node hangs between what its neighbours have become.
    assert (viewer.edge("new_first").count(), viewer.edge("old_swapped").count()) == (2, 1)

    viewer.box("node_new_leaky").click()
    assert "alpha0.250.5" in viewer.panel.locator(".difference").all_text_contents()
    viewer.press("n")
    assert viewer.names(".box[data-selected]") == ["node_new_last"]
    differences = viewer.panel.locator(".difference").all_text_contents()
    assert {"elements changed4", "largest change1"} <= set(differences)


def test_b_may_be_a_pipeline(show_diff):
    model = network(is_new=False)
    viewer = show_diff(model, kerf.split(model, at=["old_swapped"]))
    assert viewer.names(".frame") == ["stage 1", "stage 2"]
    assert viewer.names(".edge[data-crossing]") == ["old_swapped"]
    assert (len(viewer.names(".node")), viewer.names(".box[data-change]")) == (5, [])


def test_changes_within_a_subgraph_and_among_the_ports(show_diff):
    old = onnx.load(case("if-branches-read-outer-tensors"))
    new = onnx.load(case("if-branches-read-outer-tensors"))
    (subtraction,) = [
        n for a in new.graph.node[1].attribute for n in a.g.node if n.op_type == "Sub"
    ]
    subtraction.op_type, subtraction.name = "Mul", "product"
    old.graph.input.append(
        onnx.helper.make_tensor_value_info("unused", onnx.TensorProto.FLOAT, [1])
    )
    viewer = show_diff(old, new)
    assert viewer.names(".box[data-change=added]") == ["product"]
    assert sorted(viewer.names(".box[data-change=removed]")) == ["Sub_4", "unused"]
    viewer.box("If_6").locator(".toggle").click()
    assert {"+1", "−1"} <= set(viewer.box("If_6").locator(".badge").all_text_contents())


def test_program_prints_its_report_and_writes_the_page(cli, tmp_path):
    paths = [tmp_path / "a.onnx", tmp_path / "b.onnx"]
    for path, is_new in zip(paths, (False, True), strict=True):
        onnx.save(network(is_new=is_new), path)
    printed = json.loads(cli("diff", *paths, "-o", tmp_path / "cli.html", "--json"))
    assert printed == kerf.export_graph_diff(*paths, tmp_path / "module.html") == kerf.diff(*paths)
    html = (tmp_path / "cli.html").read_text()
    assert html == (tmp_path / "module.html").read_text()
    assert data_of(html)["title"] == "a.onnx → b.onnx"


def test_page_has_every_node_that_the_report_adds_or_removes(tmp_path):
    cases = sorted(CASES.glob("*/case.json"))
    paths = [
        p.with_name("model.onnx") for p in cases if json.loads(p.read_text())["expect"] == "run"
    ]
    for a, b in zip(paths, paths[1:] + paths[:1], strict=True):
        report = kerf.export_graph_diff(a, b, tmp_path / "diff.html")
        data = data_of((tmp_path / "diff.html").read_text())
        for change, side, other in ("added", "b", "a"), ("removed", "a", "b"):
            drawn = [n["op"] for n in data["nodes"] if n.get("delta", {}).get("change") == change]
            listed = [n["op_type"] for n in report["nodes"] if n[side] and not n[other]]
            assert set(drawn) == {op_type.rpartition(".")[2] for op_type in listed}, (a, b)
