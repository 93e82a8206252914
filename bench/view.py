"""Times the viewer: writing a page, drawing it in Chromium, and opening all its groups.

Run it as `python -m bench.view [MODEL...]`. Each figure is the median of fresh browser contexts.
"""

import argparse
import statistics
import tempfile
import time
from pathlib import Path

import numpy as np
import onnx
from onnx import helper, numpy_helper
from playwright.sync_api import Browser

import kerf
from bench import models
from bench.browser import WINDOW, chromium, load
from bench.tables import print_heading, print_row

MODELS = ["yolov5s", "minilm", "bert_base"]

OPEN_ALL = """async () => {
  const start = performance.now();
  document.querySelector("[aria-label='Open all groups']").click();
  await new Promise((done) => requestAnimationFrame(() => setTimeout(done)));
  return (performance.now() - start) / 1000;
}"""


def write_large_graph(path: Path, count: int, *, is_regular: bool) -> Path:
    """Residual blocks of ten nodes, or else nodes that each read recent results at random.

    Neither has names to group it by, and the second has no repeats either.
    """
    random = np.random.default_rng(0)
    block = ["MatMul", "Add", "Relu", "MatMul", "Tanh", "Mul", "Sigmoid", "MatMul", "Sub", "Add"]
    nodes, weights, results = [], [], ["x"]
    for index in range(count):
        op_type = block[index % 10 if is_regular else random.integers(10)]
        inputs = [results[-1]]
        if op_type == "MatMul":
            weights.append(numpy_helper.from_array(random.random((8, 8), np.float32), f"w{index}"))
            inputs.append(weights[-1].name)
        elif op_type in ("Add", "Mul", "Sub"):
            back = index % 10 + 1 if is_regular else random.integers(2, 20)
            inputs.append(results[-min(back, len(results))])
        results.append(f"t{index}")
        nodes.append(helper.make_node(op_type, inputs, results[-1:]))
    ends = [
        helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, ["n", 8])
        for name in (results[0], results[-1])
    ]
    graph = helper.make_graph(nodes, "large", ends[:1], ends[1:], weights)
    onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)]), path)
    return path


def measure(browser: Browser, model: Path, file: Path) -> tuple[float, float, float]:
    start = time.perf_counter()
    kerf.view(model, file)
    written = time.perf_counter() - start
    with browser.new_context(viewport=WINDOW) as context:
        page = context.new_page()
        return written, load(page, file), page.evaluate(OPEN_ALL)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", default=MODELS, help="names of models, or files")
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()
    fetched = models.fetch(name for name in arguments.models if not Path(name).is_file())
    paths = {Path(name).stem: fetched.get(name, Path(name)) for name in arguments.models}

    with tempfile.TemporaryDirectory() as folder, chromium() as browser:
        for name, is_regular in ("repeated blocks", True), ("random graph", False):
            paths[name] = write_large_graph(Path(folder, name), 10_000, is_regular=is_regular)
        file = Path(folder, "page.html")
        columns = ["Nodes", "Page, KiB", "Written, s", "Drawn, s", "All opened, s"]
        print_heading(f"The viewer in Chromium {browser.version}", columns)
        for name, path in paths.items():
            rounds = [measure(browser, path, file) for _ in range(arguments.rounds)]
            times = [f"{statistics.median(column):.2f}" for column in zip(*rounds, strict=True)]
            print_row(
                [name, str(len(kerf.load(path).nodes)), str(file.stat().st_size >> 10), *times]
            )


if __name__ == "__main__":
    main()
