"""Times `kerf diff` and `kerf info --weights`, as whole processes, and takes their peak memory.

Run it as `./dev bench inspect [MODEL...] [--large]`.
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np

import kerf
from bench import large_model, models
from bench.launcher import launch
from bench.long_graphs import write_chain, write_edited, write_long_graph
from bench.tables import print_heading, print_row


def measure(title: str, *arguments: str | Path) -> None:
    """Prints the best of three times, and the highest peak."""
    runs = [launch(["kerf", *arguments]) for _ in range(3)]
    seconds, peak = min(run.seconds for run in runs), max(run.peak for run in runs)
    print_row([title, f"{seconds:.2f}", f"{peak:.0f}"])


def main() -> None:
    parser = argparse.ArgumentParser(prog="./dev bench inspect", description=__doc__)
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
