"""Times Kerf beside ONNX Runtime and OpenVINO, and prints tables in Markdown.

Each measurement is a fresh process, pinned to as many cores as it has threads. The engines take
turns, in an order that rotates from round to round, and a figure is the median of the rounds. Every
process's first and last result must agree with ONNX Runtime's.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
from collections import defaultdict
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path

import numpy as np

from bench import models
from bench.worker import ENGINES

TOLERANCE = 1e-4
TITLES = {"kerf": "Kerf", "onnxruntime": "ONNX Runtime", "openvino": "OpenVINO"}

Figures = dict[str, float]
"""By quantity: latency and startup in seconds, memory in MiB, and the error of the results."""


def run_worker(engine: str, path: Path, threads: int, seconds: float, results: Path) -> Figures:
    cores = sorted(os.sched_getaffinity(0))[-threads:]
    arguments = map(str, (engine, path, threads, seconds, results))
    done = subprocess.run(
        [sys.executable, "-m", "bench.worker", *arguments],
        env={**os.environ, "OPENBLAS_NUM_THREADS": "1"},  # Or NumPy's threads spin at the start.
        preexec_fn=lambda: os.sched_setaffinity(0, cores),
        stdout=subprocess.PIPE,
        check=True,
    )
    figures: Figures = json.loads(done.stdout)
    return figures


def measure_model(
    path: Path, engines: list[str], threads: int, rounds: int, seconds: float
) -> dict[str, Figures]:
    samples: dict[str, list[Figures]] = defaultdict(list)
    with tempfile.TemporaryDirectory() as folder:
        files = [Path(folder, name) for name in ("first.npy", "last.npy")]
        run_worker("onnxruntime", path, threads, 0, Path(folder))
        expected = [np.load(file) for file in files]
        for turn in range(rounds * len(engines)):
            engine = engines[(turn + turn // len(engines)) % len(engines)]
            figures = run_worker(engine, path, threads, seconds, Path(folder))
            figures["error"] = max(
                models.relative_error(wanted, np.load(file), by_column=path.stem == "yolov5s")
                for wanted, file in zip(expected, files, strict=True)
            )
            if figures["error"] > TOLERANCE:
                sys.exit(f"{TITLES[engine]} is off by {figures['error']:.1e} on {path.stem}")
            samples[engine].append(figures)
    return {
        engine: {
            quantity: (max if quantity == "error" else statistics.median)(
                [r[quantity] for r in rows]
            )
            for quantity in rows[0]
        }
        for engine, rows in samples.items()
    }


def print_row(cells: Sequence[str]) -> None:
    print("| " + " | ".join(cells) + " |")


def print_table(
    title: str, results: dict[str, dict[str, Figures]], quantity: str, scale: float
) -> None:
    """One quantity for each engine, and each peer's as a multiple of Kerf's."""
    engines = list(next(iter(results.values())))
    peers = [engine for engine in engines if engine != "kerf"]
    print(f"\n{title}\n")
    print_row(["Model", *(TITLES[e] for e in engines), *(f"{TITLES[p]} / Kerf" for p in peers)])
    print_row(["---", *["---:"] * (len(engines) + len(peers))])
    ratios = defaultdict(list)
    for name, figures in results.items():
        for peer in peers:
            ratios[peer].append(figures[peer][quantity] / figures["kerf"][quantity])
        values = [f"{figures[engine][quantity] * scale:.1f}" for engine in engines]
        print_row([name, *values, *(f"{ratios[peer][-1]:.2f}" for peer in peers)])
    means = [f"**{statistics.geometric_mean(ratios[peer]):.2f}**" for peer in peers]
    print_row(["Geometric mean", *[""] * len(engines), *means])


def main() -> None:
    parser = argparse.ArgumentParser(prog="./dev bench", description=__doc__)
    parser.add_argument("--models", nargs="+", choices=models.NAMES, default=models.NAMES)
    parser.add_argument("--peers", nargs="+", choices=list(ENGINES)[1:], default=list(ENGINES)[1:])
    parser.add_argument("--threads", nargs="+", type=int, default=[1, 2])
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--seconds", type=float, default=1, help="timed in each process")
    arguments = parser.parse_args()
    cores = len(os.sched_getaffinity(0))
    if arguments.rounds < 1 or not all(1 <= threads <= cores for threads in arguments.threads):
        parser.error(f"give 1 or more rounds, and 1 to {cores} threads")

    paths = models.exported(arguments.models)
    engines = ["kerf", *arguments.peers]
    print(", ".join(f"{TITLES[peer]} {version(peer)}" for peer in arguments.peers))
    for threads in arguments.threads:
        results = {}
        for name, path in paths.items():
            print(f"{name} on {threads}...", file=sys.stderr)
            results[name] = measure_model(
                path, engines, threads, arguments.rounds, arguments.seconds
            )
        team = "1 thread" if threads == 1 else f"{threads} threads"
        print_table(f"Latency on {team}, in ms", results, "latency", 1e3)
        if threads == arguments.threads[-1]:
            print_table(f"Load and first run on {team}, in ms", results, "startup", 1e3)
            print_table(f"Peak memory on {team}, in MiB", results, "memory", 1)
        error = max(figures["kerf"]["error"] for figures in results.values())
        print(f"\nKerf's largest error on {team}: {error:.1e}", flush=True)


if __name__ == "__main__":
    main()
