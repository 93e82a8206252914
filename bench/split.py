"""Measures cutting models and running their stages. Run it as `./dev bench split [PART...]`.

peer      bert_base cut in three, beside onnx.utils.extract_model
large     the memory and the time of `info`, `check` and `split` on large models, beside a copy
nodes     how the time of a split grows with the graph
examples  the worked examples' pipelines, beside their whole models
stages    one stage at a time, and streams of inputs

No cut is verified but the examples'. Sources are in the page cache, and times are medians.
"""

import argparse
import json
import os
import shutil
import statistics
import sys
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path

import numpy as np

import kerf
from bench import large_model, models
from bench.engines import Settings
from bench.launcher import Command, costs
from bench.long_graphs import write_long_graph
from bench.measure import relative_error, take_turns
from bench.memory import THREADS, process
from bench.tables import print_table
from bench.workloads import WORKLOADS, Results
from examples import efficientnet_in_half_the_memory as efficientnet
from examples import yolo_backbone_and_head as yolo

Setups = Mapping[str, tuple[Path, Settings]]
"""By title, a model or a pipeline with the options of its session."""

# It is told the crossing tensors, and prints its seconds without those of its imports.
EXTRACT_MODEL = """
import json, os, sys, time, onnx.utils
source, folder, stages = sys.argv[1:]
os.mkdir(folder)
start = time.perf_counter()
for number, (inputs, outputs) in enumerate(json.loads(stages)):
    onnx.utils.extract_model(source, f"{folder}/{number}.onnx", inputs, outputs, check_model=False)
print("seconds", time.perf_counter() - start)
"""


def split_command(source: Path, output: Path) -> Command:
    return ["kerf", "split", source, "--parts", "3", "--no-verify", "-o", output]


def copy_command(files: Sequence[Path], output: Path, then: str = "true") -> Command:
    return ["sh", "-c", f'mkdir "$0" && cp "$@" "$0" && {then}', output, *files]


def measure_peer(folder: Path, rounds: int) -> None:
    source, output = models.exported(["bert_base"])["bert_base"], folder / "out"
    ends = [
        [[tensor.name for tensor in tensors] for tensors in (stage.inputs, stage.outputs)]
        for stage in kerf.split(source, parts=3, verify=False)
    ]
    commands = {
        "Kerf": split_command(source, output),
        "onnx": [sys.executable, "-c", EXTRACT_MODEL, source, output, json.dumps(ends)],
    }
    found = costs(commands, output, rounds)
    row = {f"{tool}, s": cost.seconds for tool, cost in found.items()}
    row |= {f"{tool}, MiB": cost.peak for tool, cost in found.items()}
    print_table("Cut in three", {"bert_base": row}, {"onnx / Kerf": ("onnx, s", "Kerf, s")})


def measure_large(folder: Path, rounds: int) -> None:
    if shutil.disk_usage(folder).free < 9 << 30:
        sys.exit(f"the large models need 9 GiB in {folder.parent}; set KERF_CACHE elsewhere")
    external, embedded, output = folder / "external.onnx", folder / "embedded.onnx", folder / "out"
    large_model.generate(external, np.zeros((1, large_model.NARROW), np.float32))
    ten_layers, _ = kerf.split(external, at=["layer9"], verify=False)
    kerf.convert(ten_layers, embedded, external_data=False, verify=False)

    peaks, times = {}, {}
    for title, files in (
        ("3 GiB, external data", [external, external.with_suffix(".data")]),
        ("1.9 GiB, embedded", [embedded]),
    ):
        commands = {
            "info": ["kerf", "info", files[0]],
            "check": ["kerf", "check", files[0]],
            "split": split_command(files[0], output),
            "cp": copy_command(files, output),
            "cp and sync": copy_command(files, output, then='sync "$0"/*'),
        }
        found = costs(commands, output, rounds)
        peaks[title] = {name: found[name].peak for name in ("info", "check", "split")}
        times[title] = {name: cost.seconds for name, cost in found.items()}
        # A copy's time swings with the state of the system's memory.
        times[f"{title}, fastest"] = {name: cost.fastest for name, cost in found.items()}
    print_table("Large models: peak memory, in MiB", peaks, {})
    ratios = {f"split / {copy}": ("split", copy) for copy in ("cp", "cp and sync")}
    print_table("Large models: time, in s", times, ratios)


def measure_nodes(folder: Path, rounds: int) -> None:
    output, commands = folder / "out", {}
    for nodes in 10_000, 30_000, 100_000:
        source = write_long_graph(folder / f"{nodes}.onnx", blocks=nodes // 10)
        commands[str(nodes)] = split_command(source, output)
    rows = {
        f"{int(nodes):,} nodes": {
            "Time, s": cost.seconds,
            "Per node, µs": cost.seconds / int(nodes) * 1e6,
            "Peak, MiB": cost.peak,
        }
        for nodes, cost in costs(commands, output, rounds).items()
    }
    print_table("A long graph, cut in three", rows, {})


def measure_sessions(name: str, setups: Setups) -> dict[str, tuple[float, float, Results]]:
    """Each setup's peak, latency and results. Each has a fresh process, and they take turns."""
    with ExitStack() as stack:
        workers = {title: stack.enter_context(process("kerf", name)) for title in setups}
        results = {
            title: workers[title].ask("start", path, THREADS, settings)[1]
            for title, (path, settings) in setups.items()
        }
        times = take_turns(workers, WORKLOADS[name], seconds=1)
        return {t: (worker.ask("peak"), times[t], results[t]) for t, worker in workers.items()}


def print_sessions(name: str, setups: Setups, rounds: int) -> None:
    """The first setup is the yardstick."""
    for path, settings in setups.values():
        if "cache_dir" in settings:
            with process("kerf", name) as worker:
                worker.ask("start", path, THREADS, settings)  # It fills the cache.
    os.sync()
    samples = [measure_sessions(name, setups) for _ in range(rounds)]
    peaks = {title: max(sample[title][0] for sample in samples) for title in setups}
    times = {title: statistics.median(sample[title][1] for sample in samples) for title in setups}
    results = {title: samples[0][title][2] for title in setups}
    first = next(iter(setups))
    rows = {
        title: {
            "Peak, MiB": peaks[title],
            "Run, ms": times[title] * 1e3,
            "Memory, % of the first": 100 * peaks[title] / peaks[first],
            "Time, %": 100 * times[title] / times[first],
            "Difference, %": 100
            * relative_error(results[first][0], results[title][0], WORKLOADS[name].by_column),
        }
        for title in setups
    }
    print_table(f"{name} on {THREADS} threads", rows, {})


def measure_examples(folder: Path, rounds: int) -> None:
    paths = models.exported(["yolov5s", "efficientnet_b4"])
    cached = {"cache_dir": str(folder / "cache")}
    alone = {"one_stage_at_a_time": True, **cached}

    whole, stages = paths["yolov5s"], folder / "yolov5s"
    yolo.cut(whole, stages)
    setups = {
        "Whole": (whole, {}),
        "Backbone and head": (stages, {}),
        "The same, one at a time, cached": (stages, alone),
    }
    print_sessions("yolov5s", setups, rounds)

    whole, stages = paths["efficientnet_b4"], folder / "efficientnet_b4"
    efficientnet.cut(whole, stages)
    budget = {"memory_budget": efficientnet.MEMORY_BUDGET, **cached}
    setups = {
        "Whole": (whole, {}),
        "Pipeline": (stages, {}),
        "Pipeline, one at a time, cached": (stages, alone),
        "Pipeline, budget, cached": (stages, budget),
        "Whole, budget, cached": (whole, budget),
    }
    print_sessions("efficientnet_b4", setups, rounds)


def throughputs(name: str, stages: Path, rounds: int) -> dict[str, float]:
    session = kerf.InferenceSession(stages, kerf.SessionOptions(THREADS))
    feeds = [next(WORKLOADS[name].feeds(0))] * 12
    ways = {
        "run": lambda: (session.run(None, feed) for feed in feeds),
        "run_stream": lambda: session.run_stream(None, feeds),
    }
    rates: dict[str, list[float]] = {way: [] for way in ways}
    for _ in range(1 + rounds):
        for way, results in ways.items():
            start = time.perf_counter()
            count = sum(1 for _ in results())
            rates[way].append(count / (time.perf_counter() - start))
    return {way: statistics.median(values[1:]) for way, values in rates.items()}


def measure_stages(folder: Path, rounds: int) -> None:
    paths = models.exported(["bert_base", "yolov5s", "efficientnet_b4", "mobilenet_v3"])
    for name, path in paths.items():
        kerf.split(path, folder / name, parts=3, verify=False)
    stages, alone = folder / "bert_base", {"one_stage_at_a_time": True}
    setups = {
        "Three stages": (stages, {}),
        "One at a time": (stages, alone),
        "One at a time, cached": (stages, {**alone, "cache_dir": str(folder / "cache")}),
    }
    print_sessions("bert_base", setups, rounds)
    print_table(
        f"Three stages on {THREADS} threads, in inputs a second",
        {name: throughputs(name, folder / name, rounds) for name in paths},
        {"run_stream / run": ("run_stream", "run")},
    )


PARTS: dict[str, Callable[[Path, int], None]] = {
    "peer": measure_peer,
    "large": measure_large,
    "nodes": measure_nodes,
    "examples": measure_examples,
    "stages": measure_stages,
}


def main() -> None:
    parser = argparse.ArgumentParser(
        prog="./dev bench split",
        description=__doc__,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("parts", nargs="*", default=list(PARTS), metavar="PART")
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()
    if unknown := [part for part in arguments.parts if part not in PARTS]:
        parser.error(f"there is no part {unknown[0]!r}; choose from {', '.join(PARTS)}")
    models.cache_folder().mkdir(parents=True, exist_ok=True)
    for part in arguments.parts:
        # The usual temporary folder may be in memory, where nothing waits for a disk.
        with tempfile.TemporaryDirectory(dir=models.cache_folder()) as folder:
            PARTS[part](Path(folder), arguments.rounds)


if __name__ == "__main__":
    main()
