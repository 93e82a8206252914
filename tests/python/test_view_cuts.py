"""A cut that is tried in the page is the one that its command makes, whatever the names."""

import json
import subprocess

import numpy as np
import onnx
import pytest
from onnx import numpy_helper

import kerf
from graphs import Graph

STAGES_IN_PANEL = """(stages) => stages.map((stage) => ({
  nodes: stage.querySelector("h4 small").textContent,
  costs: [...stage.querySelectorAll(".costs dd")].slice(0, 2).map((cell) => cell.textContent),
  passes: [...stage.querySelectorAll(".crossing .name")].map((name) => name.textContent),
}))"""

MARKUP = "</script><img src=x onerror=alert(1)>"
AWKWARD_NAMES = [
    MARKUP,
    "<!--<script>@@data@@",
    "a,b",
    "back\\,slash\\",
    "[a,b]",
    "t*",
    "--help",
    'it\'s "$(touch made)" `touch made`; !x ~ {a,b}',
    "第一层 输出",
    "line\nbreak'\x1b[31m\u202e",
]


def random_network(seed):
    """It has skip connections, shared constants, a node with two results and a dead one."""
    graph = Graph(seed=seed)
    inputs = [graph.input(graph.floats(2, 4)) for _ in range(2)]
    constant = graph.Neg(graph.Constant(value=numpy_helper.from_array(graph.floats(4, 4))))
    results = list(inputs)
    for step in range(12):
        x, y = results[-1], results[graph.random.integers(len(results))]
        if step == 5:
            results.append(graph.Concat(*reversed(graph.Split(y, outputs=2, axis=1)), axis=1))
            results.append(graph.Add(x, results[-1]))
        elif step % 3 == 0:
            results.append(graph.MatMul(y, constant if step % 2 else graph.floats(4, 4)))
        else:
            results.append(graph.Add(x, y))
    graph.Relu(results[4])
    return graph.model(results[-1], results[6])


def scaled(number, step, units):
    power = 0
    while number >= step ** (power + 1):
        power += 1
    return f"{number / step**power:.{min(power, 1)}f} {units[power]}"


def assert_stages_match(viewer, report):
    viewer.panel.locator(".more").evaluate_all("(all) => all.forEach((more) => more.click())")
    shown = viewer.panel.locator(".stage").evaluate_all(STAGES_IN_PANEL)
    assert len(shown) == len(report["stages"])
    for index, (own, stage) in enumerate(zip(shown, report["stages"], strict=True)):
        later = {
            info["name"] for other in report["stages"][index + 1 :] for info in other["inputs"]
        }
        assert set(own["passes"]) == {info["name"] for info in stage["outputs"]} & later
        assert int(own["nodes"].split()[0]) == stage["nodes"]
        flops = scaled(stage["flops"], 1000, ["FLOPs", "kFLOPs", "MFLOPs", "GFLOPs"])
        assert own["costs"][0].startswith(flops + " ")
        assert own["costs"][1] == scaled(stage["weight_bytes"], 1024, ["B", "KiB", "MiB"])


def run_in_shell(command, folder):
    done = subprocess.run(["bash", "-c", command], cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.mark.parametrize("seed", range(4))
def test_every_cut_is_the_splitters(show, seed):
    model = random_network(seed)
    viewer = show(model)
    outcomes = set()
    for name in ["x0", *(output for node in model.graph.node for output in node.output)]:
        if name.startswith("constant"):
            continue  # It is drawn as a weight, and has no edge.
        viewer.search(name)
        try:
            report = kerf.split(model, at=[name], verify=False).report
        except kerf.Error:
            assert viewer.section("No cut here").count() == 1, name
            outcomes.add("refused")
        else:
            assert_stages_match(viewer, report)
            outcomes.add("cut")
    assert outcomes == {"refused", "cut"}


def test_clicked_edges_make_a_command_that_runs(show, tmp_path):
    graph = Graph()
    x = graph.input(graph.floats(2, 4))
    skip = graph.MatMul(x, graph.floats(4, 4), name="skip")
    middle = graph.Tanh(graph.Relu(skip, name="inner"), name="middle")
    late = graph.Sigmoid(graph.Add(middle, skip, name="joined"), name="late")
    onnx.save(graph.model(graph.Mul(late, x)), tmp_path / "model.onnx")
    viewer = show(tmp_path / "model.onnx")

    viewer.click_edge("inner")
    assert viewer.names(".node[data-stage='0']") == ["node_skip", "node_inner"]
    assert sorted(viewer.names(".edge[data-crossing]")) == ["inner", "skip"]
    assert viewer.property("also reads") == "x0"
    viewer.click_edge("joined", shift=True)
    command = viewer.copy_command()
    assert command == f"kerf split {tmp_path}/model.onnx --at=inner --at=joined -o stages"
    report = json.loads(run_in_shell(command + " --json", tmp_path))
    assert (len(report["stages"]), report["verified"]) == (3, True)
    assert_stages_match(viewer, report)
    viewer.click_edge("inner", shift=True)
    assert "--at=inner" not in viewer.copy_command()


def test_a_cut_of_minilm_is_the_splitters(show, real_minilm):
    nodes = kerf.load(real_minilm).nodes
    name = [node for node in nodes if node.op_type == "Softmax"][2].outputs[0]
    viewer = show(real_minilm)
    viewer.search(name)
    assert_stages_match(viewer, kerf.split(real_minilm, at=[name], verify=False).report)


@pytest.mark.parametrize("name", AWKWARD_NAMES)
def test_names_stay_text_in_the_page_and_in_the_command(show, tmp_path, monkeypatch, name):
    graph = Graph()
    x = graph.input(np.ones((2, 4), np.float32), [name, 4])
    for decoy in "a", "b", "t1":
        x = graph.Neg(x, name=decoy)
    model = graph.model(graph.Tanh(graph.Relu(x, name=name), name="t2"))
    model.graph.name = model.doc_string = name
    monkeypatch.chdir(tmp_path)
    onnx.save(model, "-it's <b>.onnx")

    viewer = show("-it's <b>.onnx")
    printable = (
        name.replace("\n", "\\x0a").replace("\x1b", "\\x1b").replace("\u202e", "\\xe2\\x80\\xae")
    )
    assert viewer.property("description") == printable
    assert viewer.page.locator("h1").text_content() == "-it's <b>.onnx"
    viewer.search(f"node_{printable}")
    assert viewer.panel.locator("hgroup p").text_content() == f"node_{printable}"
    viewer.click_edge(printable)
    assert (viewer.page.locator("img").count(), viewer.page.locator("script").count()) == (0, 2)

    command = viewer.copy_command()
    assert command.isprintable()
    run_in_shell(command, tmp_path)
    stages = json.loads((tmp_path / "stages/pipeline.json").read_text())["stages"]
    assert [stage["outputs"] for stage in stages] == [[name], ["t2"]]
    assert not (tmp_path / "made").exists()
