"""The page in Chromium. The `show` fixture fails a test on any console error or request."""

import itertools
import json
from xml.etree import ElementTree

import numpy as np
import onnx
import pytest
from onnx import helper

import kerf
from bench.long_graphs import write_large_graph
from graphs import Graph
from pages import CASES, case

UNREADABLE = {
    "download-page-saved-as-model",
    "download-stopped-half-way",
    "file-with-no-content",
    "pointer-text-from-a-clone",
    "training-file-renamed-to-onnx",
}


def small_network():
    graph = Graph()
    image = graph.input(graph.floats(1, 3, 32, 32), ["batch", 3, 32, 32], "image")
    kernel = np.linspace(-1, 3, 8 * 27, dtype=np.float32).reshape(8, 3, 3, 3)
    features = graph.Conv(image, kernel, name="features", kernel_shape=[3, 3], pads=[1] * 4)
    total = graph.Add(features, graph.Relu(features, name="positive"), name="total")
    return graph.model(graph.Flatten(graph.GlobalAveragePool(total, name="pooled"), name="scores"))


def layered_network(layers, prefix):
    """Each layer has eight nodes, whose names start with `prefix`, formatted with its number."""
    graph = Graph()
    x = graph.input(graph.floats(1, 4))
    for layer in range(layers):
        first = len(graph.nodes)
        y = graph.Tanh(graph.Add(graph.MatMul(x, graph.floats(4, 4)), graph.floats(4)))
        y = graph.Softmax(graph.Mul(graph.Sigmoid(y), y))
        x = graph.Relu(graph.Sub(x, y))
        for node in graph.nodes[first:]:
            node.name = prefix.format(layer) + node.name
    return graph.model(x)


def overlap(a, b):
    return all(
        a[start] < b[start] + b[size] - 1 and b[start] < a[start] + a[size] - 1
        for start, size in (("x", "width"), ("y", "height"))
    )


def test_draws_nodes_weights_and_edges(show):
    viewer = show(small_network())
    assert len(viewer.names(".node")) == 5
    assert viewer.names(".port") == ["image", "scores"]
    assert viewer.box("node_features").locator(".row text").all_text_contents() == ["W", "8×3×3×3"]
    assert viewer.page.locator(".label[data-name=pooled]").text_content() == "batch×8×1×1"
    assert viewer.edge("features").count() == 2
    assert len({viewer.fill_of(f"node_{name}") for name in ("features", "positive", "total")}) == 3
    thick, thin = (viewer.edge(name).locator(".line") for name in ("total", "pooled"))
    assert float(thick.get_attribute("stroke-width")) > 3 * float(
        thin.get_attribute("stroke-width")
    )
    tops = [viewer.box(name).bounding_box()["y"] for name in viewer.names(".node")]
    assert tops == sorted(set(tops))


def test_panel_describes_a_clicked_node(show):
    viewer = show(small_network())
    viewer.box("node_features").click()
    assert viewer.panel.locator("h2").text_content() == "Conv"
    assert viewer.property("pads") == "[1, 1, 1, 1]"
    assert viewer.property("range") == "-1 to 3"
    assert viewer.property("compute").startswith("442.4 kFLOPs")
    assert "float32 batch×8×32×32" in viewer.section("Outputs").text_content()
    viewer.press("Escape")
    assert viewer.property("opsets") == "ai.onnx 17"


def test_pans_zooms_and_follows_the_minimap(show):
    viewer = show(layered_network(7, ""))
    mouse, first, last = viewer.page.mouse, viewer.box("x0"), viewer.box("relu55")
    start = first.bounding_box()
    mouse.move(200, 400)
    mouse.down()
    mouse.move(250, 430, steps=3)
    mouse.up()
    dragged = first.bounding_box()
    assert (dragged["x"] - start["x"], dragged["y"] - start["y"]) == pytest.approx(
        (50, 30), abs=0.1
    )

    viewer.page.keyboard.down("Control")
    mouse.wheel(0, -100)
    viewer.page.keyboard.up("Control")
    viewer.page.evaluate(
        "new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))"
    )
    assert first.bounding_box()["width"] > 1.2 * start["width"]

    assert not viewer.is_in_view(last)
    minimap = viewer.page.locator("#minimap")
    minimap.click(position={"x": 52, "y": minimap.bounding_box()["height"] - 10})
    assert (viewer.is_in_view(first), viewer.is_in_view(last)) == (False, True)
    viewer.press("0")
    assert (viewer.is_in_view(first), viewer.is_in_view(last)) == (True, True)


def test_keyboard_walks_the_graph_and_cuts(show):
    viewer = show(small_network())
    viewer.press("ArrowDown", "ArrowDown", "ArrowDown")
    assert viewer.names(".box[data-selected]") == ["node_positive"]
    viewer.press("ArrowUp", "c")
    assert "--at=features " in viewer.panel.locator("code").text_content()


def test_theme_follows_the_system_and_the_button(show):
    def brightness():
        color = viewer.page.locator("main").evaluate("(e) => getComputedStyle(e).backgroundColor")
        return int(color.removeprefix("rgb(").split(",")[0])

    viewer = show(small_network(), color_scheme="dark")
    assert brightness() < 60
    viewer.button("Light or dark").click()
    assert brightness() > 200


def test_scopes_start_closed_and_search_opens_them(show):
    viewer = show(layered_network(12, "/layer.{}/"))
    assert (viewer.names(".group"), viewer.names(".node")) == (
        [f"layer.{n}" for n in range(12)],
        [],
    )
    viewer.search("layer.11 softmax")
    assert viewer.names(".frame") == ["layer.11"]
    assert viewer.names(".box[data-selected]") == ["/layer.11/node_softmax93"]
    assert viewer.is_in_view(viewer.box("/layer.11/node_softmax93"))
    viewer.press("Backspace")
    assert viewer.names(".frame") == []
    viewer.press("/")
    viewer.page.keyboard.insert_text("no such thing")
    assert viewer.page.locator("#results").text_content() == "0 results"


def test_a_group_opens_in_place_and_nothing_overlaps(show):
    viewer = show(layered_network(12, "/layer.{}/"))
    top = viewer.box("layer.2").bounding_box()["y"]
    viewer.box("layer.2").dblclick()
    assert viewer.names(".frame") == ["layer.2"]
    assert viewer.box("layer.2").bounding_box()["y"] == pytest.approx(top, abs=2)
    viewer.press("e")
    assert len(viewer.names(".node")) == 96
    boxes = viewer.page.locator(".node, .port, .label").evaluate_all(
        "(all) => all.map((e) => e.getBoundingClientRect().toJSON())"
    )
    assert not any(overlap(a, b) for a, b in itertools.combinations(boxes, 2))


def test_blocks_that_repeat_are_found_without_names(show):
    viewer = show(layered_network(12, ""))
    assert viewer.names(".frame") == ["12 × block"]
    assert viewer.names(".group") == [f"block {n}" for n in range(1, 13)]
    viewer.box("block 2").locator(".toggle").click()
    assert viewer.names(".node")[0] == "node_matmul8"


@pytest.mark.parametrize("is_regular", [True, False])
def test_a_large_graph_has_few_elements_at_a_time(show, tmp_path, is_regular):
    viewer = show(write_large_graph(tmp_path / "large.onnx", 2000, is_regular=is_regular))
    assert 3 <= len(viewer.names(".box")) <= 70
    viewer.press("e")
    viewer.search("t1990")
    assert viewer.is_in_view(viewer.box("t1990"))
    assert len(viewer.names(".box")) < 200


def test_every_edge_of_a_dense_graph_is_drawn_downwards(show):
    graph = Graph()
    results = [graph.input(graph.floats(1, 4))]
    for _ in range(25):
        results.append(graph.Sum(*results))
    viewer = show(graph.model(results[-1]))
    drops = viewer.page.locator(".line").evaluate_all(
        "(all) => all.map((e) => e.getPointAtLength(1e9).y - e.getPointAtLength(0).y)"
    )
    assert len(drops) == 25 * 26 // 2 + 1
    assert min(drops) > 0


def test_subgraphs_open_in_place_with_edges_from_outside(show):
    path = case("if-branches-read-outer-tensors")
    (choice,) = [node for node in onnx.load(path).graph.node if node.op_type == "If"]
    name = choice.name or choice.output[0]
    viewer = show(path)
    assert sorted(viewer.names(".frame")) == sorted([name, "else_branch", "then_branch"])
    frame = viewer.box(name).bounding_box()
    for branch in choice.attribute:
        for node in branch.g.node:
            inner = viewer.box(node.name or node.output[0]).first
            assert overlap(frame, inner.bounding_box())
    # One edge enters the If, and within it forks and goes on into each branch.
    assert viewer.edge("relu_0").count() == 1 + 2 + 2
    viewer.box(name).locator(".toggle").click()
    assert (viewer.names(".frame"), viewer.names(".group")) == ([], [name])


def test_each_call_of_a_function_opens_with_its_own_attributes(show):
    body = helper.make_node("LeakyRelu", ["in"], ["out"], "inner")
    body.attribute.append(helper.make_attribute_ref("alpha", onnx.AttributeProto.FLOAT))
    graph = Graph()
    x = graph.Leak(graph.input(graph.floats(2, 3)), name="first", domain="own", alpha=0.25)
    model = graph.model(graph.Leak(x, name="second", domain="own", alpha=0.5))
    opsets = model.opset_import[:1]
    model.functions.append(
        helper.make_function("own", "Leak", ["in"], ["out"], [body], opsets, ["alpha"])
    )
    viewer = show(model)
    assert viewer.names(".group") == ["node_first", "node_second"]
    viewer.box("node_second").dblclick()
    viewer.box("inner").click()
    assert viewer.property("alpha") == "0.5"
    assert viewer.section("Inputs").locator(".name").all_text_contents() == ["first"]
    assert "float32 2×3" in viewer.section("Outputs").text_content()


def test_heat_by_flops_and_memory(show):
    viewer = show(small_network())
    assert viewer.button("Time").count() == 0
    plain = viewer.fill_of("node_features")
    viewer.button("FLOPs").click()
    assert viewer.box("node_features").locator(".figure").text_content() == "442.4 kFLOPs"
    assert viewer.fill_of("node_features") not in (plain, viewer.fill_of("node_scores"))
    assert "442.4 kFLOPs" in viewer.page.locator("#legend").text_content()
    viewer.button("Memory").click()
    figure = viewer.box("node_features").locator(".figure")
    assert figure.text_content() == f"{(8 * 32 * 32 + 8 * 27) * 4 / 1024:.1f} KiB"
    viewer.button("Operators").click()
    assert (viewer.fill_of("node_features"), figure.count()) == (plain, 0)


def test_heat_by_a_measured_profile(show, cli, classifier, tmp_path):
    cli("run", classifier, "--random", "--profile", tmp_path / "trace.json")
    viewer = show(classifier, profile=tmp_path / "trace.json")
    assert viewer.button("Time").get_attribute("aria-pressed") == "true"
    events = json.loads((tmp_path / "trace.json").read_text())
    total = sum(event["dur"] for event in events if event["cat"] == "Node")
    number, unit = viewer.property("time").split()
    assert float(number) == pytest.approx(total / {"µs": 1, "ms": 1e3, "s": 1e6}[unit], abs=0.051)


def test_memory_chart_finds_the_peak(show):
    viewer = show(small_network())
    assert viewer.page.locator("#memory .reading").text_content() == "peak 96.0 KiB at node_total"
    viewer.page.locator("#memory canvas").click(position={"x": 5, "y": 20})
    assert viewer.page.locator("#memory .reading").text_content() == "44.0 KiB at node_features"
    assert viewer.names(".box[data-selected]") == ["node_features"]


def test_says_where_data_decides_a_size(show):
    graph = Graph()
    viewer = show(graph.model(graph.Neg(graph.NonZero(graph.input(graph.floats(4)), name="found"))))
    assert "leave out 2 tensors of unknown size" in viewer.panel.text_content()
    viewer.click_edge("found")
    assert viewer.panel.locator(".crossing h4").text_content().endswith("of at least 0 B")


def test_faults_are_marked_on_their_nodes(show):
    graph = Graph()
    x = graph.Relu(graph.input(graph.floats(2, 3)), name="fine")
    wrong = graph.MatMul(x, graph.floats(5, 4), name="wrong")
    viewer = show(graph.model(wrong, graph.Mystery(x, name="unknown", domain="own")))
    assert viewer.names(".box:has(.badge.error)") == ["node_wrong"]
    assert viewer.names(".box:has(.badge.warning)") == ["node_unknown"]
    viewer.panel.locator(".fault.error").click()
    assert viewer.names(".box[data-selected]") == ["node_wrong"]
    assert "node 'node_wrong' (MatMul)" in viewer.panel.locator(".fault").text_content()


def test_exports_svg_that_needs_no_style_sheet(show):
    viewer = show(small_network())
    with viewer.page.expect_download() as download:
        viewer.button("Export as SVG").click()
    assert download.value.suggested_filename == "test.svg"
    picture = ElementTree.parse(download.value.path())
    assert {"Conv", "Flatten", "8×3×3×3"} <= {text.text for text in picture.findall(".//{*}text")}
    header = picture.find(".//*[@data-name='node_features']/*[@class='header']")
    assert header.get("fill") == viewer.fill_of("node_features")


def test_a_pipeline_is_shown_with_its_stages(show, tmp_path):
    kerf.split(small_network(), tmp_path / "parts", at=["positive", "pooled"])
    viewer = show(tmp_path / "parts")
    assert viewer.page.title() == "parts · Kerf"
    assert viewer.names(".frame") == ["stage 1", "stage 2", "stage 3"]
    assert overlap(viewer.box("stage 2").bounding_box(), viewer.box("node_total").bounding_box())
    assert sorted(viewer.names(".edge[data-crossing]")) == ["features", "pooled", "positive"]
    passed = viewer.section("Stages").locator(".crossing h4").all_text_contents()
    assert passed == ["Passes on 2 tensors of 64.0 KiB", "Passes on 1 tensor of 32 B"]
    viewer.click_edge("total")
    assert viewer.panel.locator("h2").all_text_contents() == ["Tensor"]


def test_minilm_starts_as_its_layers(show, real_minilm):
    viewer = show(real_minilm)
    assert {f"layer.{n}" for n in range(6)} <= set(viewer.names(".group"))
    viewer.search("layer.3 softmax")
    assert (
        "batch_size×12×sequence_length×sequence_length" in viewer.section("Outputs").text_content()
    )


@pytest.mark.parametrize(
    "name", sorted({p.parent.name for p in CASES.glob("*/*.onnx")} - UNREADABLE)
)
def test_draws_awkward_and_faulty_files(show, name):
    viewer = show(case(name))
    viewer.press("e")
    assert viewer.names(".box")
    report = kerf.check(case(name))
    listed = viewer.panel.locator(".fault").all_text_contents()
    assert set(listed) == {*report["errors"], *report["warnings"]}
