"""Times `kerf diff` and `kerf info --weights`, as whole processes, and takes their peak memory.

Run it as `python -m bench.inspect_models [MODEL...] [--large]`.
"""

import argparse
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
import onnx
from onnx import helper

import kerf
from bench import large_model, models
from bench.optimize import write_long_graph
from bench.tables import print_heading, print_row


def measure(title: str, *arguments: str | Path) -> None:
    """Prints the best of three times, and the highest peak."""
    seconds, peaks = [], []
    for _ in range(3):
        start = time.perf_counter()
        # A child of this process would start with this one's peak, so a small one measures.
        command = ["/usr/bin/time", "-f", "%M", "kerf", *arguments]
        done = subprocess.run(
            command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, check=True
        )
        seconds.append(time.perf_counter() - start)
        peaks.append(int(done.stderr) / 1024)
    print_row([title, f"{min(seconds):.2f}", f"{max(peaks):.0f}"])


def write_edited(source: Path, target: Path) -> Path:
    """Renames everything, and inserts a node after every thousandth."""
    model = onnx.load(source)
    graph = model.graph
    names = {value.name: f"v{i}" for i, value in enumerate([*graph.input, *graph.initializer])}
    nodes = []
    for index, node in enumerate(graph.node):
        names[node.output[0]] = f"r{index}"
        nodes.append(helper.make_node(node.op_type, [names[x] for x in node.input], [f"r{index}"]))
        if index % 1000 == 500:
            names[node.output[0]] = f"new{index}"
            nodes.append(helper.make_node("Neg", [f"r{index}"], [f"new{index}"]))
    for value in (*graph.input, *graph.initializer, *graph.output):
        value.name = names[value.name]
    del graph.node[:]
    graph.node.extend(nodes)
    onnx.save(model, target)
    return target


def write_chain(path: Path, length: int) -> Path:
    """The hardest to match: no weight and no attribute tells its nodes apart."""
    nodes = [helper.make_node("Relu", [f"t{i}"], [f"t{i + 1}"]) for i in range(length)]
    ends = [
        helper.make_tensor_value_info(f"t{i}", onnx.TensorProto.FLOAT, [4]) for i in (0, length)
    ]
    graph = helper.make_graph(nodes, "chain", ends[:1], ends[1:])
    onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)]), path)
    return path


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", default=["yolov5s", "bert_base"])
    parser.add_argument("--large", action="store_true", help="also a generated model of 3 GiB")
    arguments = parser.parse_args()

    print_heading("Inspecting", ["Seconds", "Peak, MiB"])
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        other = folder / "other.onnx"
        for model, path in models.fetch(arguments.models).items():
            measure(f"{model}: `info --weights`", "info", path, "--weights")
            kerf.optimize(path, verify=False).save(other)
            measure(f"{model}: `diff` with its optimized form", "diff", path, other)
        for count in 10_000, 100_000:
            for kind, path in (
                ("layers", write_long_graph(folder / "layers.onnx", count // 10)),
                ("a chain of Relus", write_chain(folder / "chain.onnx", count)),
            ):
                title = f"{count:,} nodes of {kind}: `diff` with a renamed and edited copy"
                measure(title, "diff", path, write_edited(path, other))
        if arguments.large:
            path = folder / "large.onnx"
            large_model.generate(path, np.zeros((1, large_model.NARROW), np.float32))
            measure("3 GiB: `info`", "info", path)
            measure("3 GiB: `info --weights`", "info", path, "--weights")


if __name__ == "__main__":
    main()
