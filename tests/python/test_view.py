"""`kerf view` and `kerf.view`: the file that they write, and how they fail."""

import json
import sys

import numpy as np
import onnx
import onnxruntime as ort
import pytest
from onnx import helper

import kerf
from graphs import Graph
from pages import case, data_of


def dense_layer(size):
    graph = Graph()
    x = graph.input(graph.floats(1, size), ["batch", size])
    return graph.model(graph.Relu(graph.MatMul(x, graph.floats(size, size), name="product")))


def page_data(model, folder, **options):
    return data_of(kerf.view(model, folder / "page.html", **options).html)


def named(things, name):
    return next(thing for thing in things if thing["name"] == name)


def test_program_and_module_write_the_same_page(cli, classifier, tmp_path):
    assert cli("view", classifier, "-o", tmp_path / "a.html") == f"Wrote {tmp_path}/a.html\n"
    page = kerf.view(classifier, tmp_path / "b.html")
    assert (tmp_path / "a.html").read_text() == (tmp_path / "b.html").read_text() == page.html


def test_page_holds_no_weights(tmp_path):
    small, large = (len(kerf.view(dense_layer(n), tmp_path / "p.html").html) for n in (4, 1000))
    assert abs(large - small) < 200


def test_statistics_are_numpys_and_can_be_left_out(tmp_path):
    model = dense_layer(50)
    values = onnx.numpy_helper.to_array(model.graph.initializer[0]).astype(np.float64)
    assert dict(named(page_data(model, tmp_path)["tensors"], "w0")["statistics"]) == {
        "range": f"{values.min():.4g} to {values.max():.4g}",
        "mean": f"{values.mean():.4g}",
        "deviation": f"{values.std():.4g}",
    }
    assert "statistics" not in named(page_data(model, tmp_path, statistics=False)["tensors"], "w0")


def test_costs_follow_the_given_sizes(tmp_path):
    for dims, shape, rows in ({}, "batch", 1), ({"batch": 5}, "5", 5):
        data = page_data(dense_layer(8), tmp_path, dims=dims)
        product = named(data["tensors"], "product")
        assert (product["shape"], product["bytes"]) == ([shape, "8"], rows * 8 * 4)
        assert named(data["nodes"], "node_product")["flops"] == rows * 8 * 8 * 2


def test_scopes_come_from_names_or_from_pytorchs_metadata(tmp_path):
    model = dense_layer(4)
    model.graph.node[0].name = "/encoder/layer.0/MatMul"
    scopes = {"pkg.torch.onnx.name_scopes": "['', 'head', 'head.act', 'relu']"}
    helper.set_metadata_props(model.graph.node[1], {"namespace": "other", **scopes})
    found = [node["scope"] for node in page_data(model, tmp_path)["nodes"]]
    assert found == [["encoder", "layer.0"], ["head", "head.act"]]


def test_times_are_medians_shared_among_fused_nodes(tmp_path):
    run = {"cat": "Session", "name": "run", "dur": 1}
    layer = {
        "cat": "Node",
        "name": "node_product",
        "args": {"nodes": ["node_product", "node_relu1"]},
    }
    stray = {"cat": "Node", "name": "other", "dur": 300, "args": {"nodes": ["other"]}}
    events = [run] * 3 + [layer | {"dur": time} for time in (9000, 300, 200)] + [stray]
    (tmp_path / "trace.json").write_text(json.dumps(events))
    data = page_data(dense_layer(64), tmp_path, profile=tmp_path / "trace.json")
    product, relu = (node["seconds"] for node in data["nodes"])
    assert product + relu == pytest.approx(300e-6)
    assert product > 50 * relu
    assert data["faults"][0]["message"].startswith("25% of the trace's time")


def test_reads_onnx_runtimes_trace(tmp_path):
    model = dense_layer(8)
    options = ort.SessionOptions()
    options.enable_profiling, options.profile_file_prefix = True, str(tmp_path / "trace")
    options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_DISABLE_ALL
    session = ort.InferenceSession(model.SerializeToString(), options)
    session.run(None, {"x0": np.ones((1, 8), np.float32)})
    nodes = page_data(model, tmp_path, profile=session.end_profiling())["nodes"]
    assert ["seconds" in node for node in nodes] == [True, True]


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("", "is no trace"),
        ('{"a": 1}', "is no trace"),
        ('[{"cat": "Node", "args": {"nodes": 3}}]', "is no trace"),
        ('[{"cat": "Node", "dur": 1, "args": {"nodes": ["x"]}}]', "none of this model's nodes"),
    ],
)
def test_refuses_a_wrong_trace(cli, classifier, tmp_path, text, complaint):
    (tmp_path / "trace").write_text(text)
    page = tmp_path / "page.html"
    assert complaint in cli(
        "view", classifier, "--profile", tmp_path / "trace", "-o", page, status=1
    )
    assert not page.exists()


def test_refuses_what_is_no_model_and_keeps_a_model_whole(cli, classifier, tmp_path):
    page = tmp_path / "page.html"
    assert "HTML" in cli("view", case("download-page-saved-as-model"), "-o", page, status=1)
    assert "absent.onnx" in cli("view", tmp_path / "absent.onnx", "-o", page, status=1)
    before = classifier.read_bytes()
    assert ".html" in cli("view", classifier, "-o", classifier, status=2)
    assert classifier.read_bytes() == before


@pytest.fixture
def own_browser(tmp_path, monkeypatch):
    """Makes a script the browser, which copies the page to the returned path."""
    script = tmp_path / "browser"
    script.write_text(f'#!/bin/sh\ncp "$1" {tmp_path}/shown.html\n')
    script.chmod(0o700)
    monkeypatch.setenv("BROWSER", f"{tmp_path}/absent:{script}")
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    return tmp_path / "shown.html"


def test_opens_a_browser_without_an_output(cli, classifier, own_browser):
    assert cli("view", classifier).startswith(f"Opened {own_browser.parent}/kerf-view-")
    assert data_of(own_browser.read_text())["title"] == "classifier.onnx"
    own_browser.unlink()
    assert kerf.view(classifier).html == own_browser.read_text()


def test_the_page_may_be_part_of_an_argument(cli, classifier, own_browser, monkeypatch):
    monkeypatch.setenv("BROWSER", f"dd if=%s of={own_browser}")
    cli("view", classifier)
    assert data_of(own_browser.read_text())["title"] == "classifier.onnx"


def test_a_missing_temporary_folder_is_explained(cli, classifier, own_browser, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(own_browser.parent / "absent"))
    assert "set TMPDIR" in cli("view", classifier, status=1)


def test_names_the_page_if_no_browser_starts(cli, classifier, own_browser, monkeypatch):
    monkeypatch.setenv("BROWSER", "false")
    message = cli("view", classifier, status=1)
    (page,) = own_browser.parent.glob("kerf-view-*/index.html")
    assert f"open '{page}' yourself" in message


def test_a_notebook_shows_the_page_in_place(classifier, own_browser, monkeypatch):
    monkeypatch.setitem(sys.modules, "ipykernel", object())
    assert kerf.view(classifier)._repr_html_().startswith('<iframe srcdoc="&lt;!doctype html')
    assert not own_browser.exists()


def test_an_encrypted_model_is_drawn_with_its_key(cli, classifier, tmp_path):
    kerf.keygen(tmp_path / "key", secret=True)
    kerf.encrypt(classifier, tmp_path / "model.enc", key=tmp_path / "key")
    arguments = "view", tmp_path / "model.enc", "--key", tmp_path / "key", "-o", tmp_path / "a.html"
    cli(*arguments, "--shape", "5x3x96x96")
    page = (tmp_path / "a.html").read_text()
    assert "relu4" in page
    assert "there is no key" not in page
