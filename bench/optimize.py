"""Holds `kerf.optimize` against onnxslim: the nodes left, and the time from file to file.

Neither verifies its result. Run it as `python -m bench.optimize [MODEL...]`.
"""

import argparse
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import onnx
import onnxslim
from onnx import helper, numpy_helper

import kerf
from bench import models
from bench.tables import format_value, print_heading, print_row
from bench.workloads import SUITES

MODELS = list(SUITES["headline"])
Optimizer = Callable[[Path, Path], object]
OPTIMIZERS: dict[str, Optimizer] = {
    "Kerf": lambda source, target: kerf.optimize(source, target, verify=False),
    "onnxslim": lambda source, target: onnx.save(onnxslim.slim(str(source)), target),
}


def measure(optimize: Optimizer, source: Path, rounds: int) -> tuple[int, float]:
    """The nodes that are left, and the best time in seconds."""
    times = []
    with tempfile.TemporaryDirectory() as folder:
        for number in range(rounds):
            target = Path(folder) / f"{number}.onnx"
            start = time.perf_counter()
            optimize(source, target)
            times.append(time.perf_counter() - start)
        return len(kerf.load(target).nodes), min(times)


def write_long_graph(path: Path, blocks: int) -> Path:
    """Each block has ten nodes: a layer with its normalization, and what exporters leave around."""
    random = np.random.default_rng(0)
    nodes, weights = [], []

    def add(op_type: str, *inputs: str) -> str:
        nodes.append(helper.make_node(op_type, inputs, [f"t{len(nodes)}"]))
        return f"t{len(nodes) - 1}"

    def weight(*shape: int) -> str:
        weights.append(
            numpy_helper.from_array(random.random(shape, np.float32), f"w{len(weights)}")
        )
        return weights[-1].name

    x = "x"
    for _ in range(blocks):
        x = add("Add", add("MatMul", x, weight(4, 4)), weight(4))
        x = add("BatchNormalization", x, *(weight(4) for _ in range(4)))
        x = add("Reshape", add("Transpose", add("Transpose", x)), add("Shape", x))
        x = add("Mul", add("Tanh", x), add("Tanh", x))
    infos = [helper.make_tensor_value_info(n, onnx.TensorProto.FLOAT, ["n", 4]) for n in ("x", x)]
    graph = helper.make_graph(nodes, "long", infos[:1], infos[1:], weights)
    onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)]), path)
    return path


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", default=MODELS, help="names of models, or files")
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()
    paths = models.fetch(name for name in arguments.models if not Path(name).is_file())

    columns = [f"{tool}, {unit}" for unit in ("nodes", "ms") for tool in OPTIMIZERS]
    print_heading("Optimizing", ["Nodes", *columns, "onnxslim / Kerf"])
    for name in arguments.models:
        source = paths.get(name, Path(name))
        counts, times = zip(
            *(measure(tool, source, arguments.rounds) for tool in OPTIMIZERS.values()), strict=True
        )
        cells = [len(kerf.load(source).nodes), *counts, *(format_value(t * 1e3) for t in times)]
        print_row([source.stem, *map(str, cells), f"{times[1] / times[0]:.1f}"])

    with tempfile.TemporaryDirectory() as folder:
        source = write_long_graph(Path(folder) / "long.onnx", blocks=10_000)
        count, seconds = measure(OPTIMIZERS["Kerf"], source, rounds=1)
    print(f"\nKerf takes a graph from 100000 nodes to {count} in {seconds:.1f} s.")


if __name__ == "__main__":
    main()
