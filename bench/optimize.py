"""Holds `kerf.optimize` against onnxslim: the nodes left, and the time taken.

Neither verifies its result. Run it as `./dev bench optimize [MODEL...]`.
"""

import argparse
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import onnx
import onnxslim

import kerf
from bench import models
from bench.long_graphs import write_long_graph
from bench.tables import format_value, print_heading, print_row
from bench.workloads import SUITES

MODELS = list(SUITES["headline"])


@dataclass(frozen=True)
class Tool:
    optimize: Callable[[Path], Any]
    save: Callable[[Any, Path], object]


KERF = Tool(lambda source: kerf.optimize(source, verify=False), kerf.Model.save)
ONNXSLIM = Tool(lambda source: onnxslim.slim(str(source)), onnx.save)


@dataclass(frozen=True)
class Measurement:
    """The times are the best, in seconds. Both include reading."""

    nodes: int
    optimized: float
    written: float


def measure(tool: Tool, source: Path, rounds: int) -> Measurement:
    optimized, written = [], []
    with tempfile.TemporaryDirectory() as folder:
        for number in range(rounds):
            target = Path(folder) / f"{number}.onnx"
            start = time.perf_counter()
            model = tool.optimize(source)
            optimized.append(time.perf_counter() - start)
            tool.save(model, target)
            written.append(time.perf_counter() - start)
        return Measurement(len(kerf.load(target).nodes), min(optimized), min(written))


def print_model(source: Path, rounds: int) -> None:
    ours, theirs = (measure(tool, source, rounds) for tool in (KERF, ONNXSLIM))
    cells = [source.stem, len(kerf.load(source).nodes), f"{ours.nodes} / {theirs.nodes}"]
    for a, b in (ours.optimized, theirs.optimized), (ours.written, theirs.written):
        cells += [f"{a * 1e3:.0f} / {b * 1e3:.0f}", format_value(b / a)]
    print_row([str(cell) for cell in cells])


def main() -> None:
    parser = argparse.ArgumentParser(prog="./dev bench optimize", description=__doc__)
    parser.add_argument("models", nargs="*", default=MODELS, help="names of models, or files")
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()
    paths = models.fetch(name for name in arguments.models if not Path(name).is_file())

    columns = ["Nodes", "Nodes left", "Optimized, ms", "Ratio", "And written, ms", "Ratio"]
    print_heading("Kerf / onnxslim", columns)
    for name in arguments.models:
        print_model(paths.get(name, Path(name)), arguments.rounds)

    with tempfile.TemporaryDirectory() as folder:
        source = write_long_graph(Path(folder) / "long.onnx", blocks=10_000)
        result = measure(KERF, source, rounds=1)
    print(f"\nKerf takes a graph from 100000 nodes to {result.nodes} in {result.written:.1f} s.")


if __name__ == "__main__":
    main()
