"""Times Kerf beside ONNX Runtime and OpenVINO, and prints tables in Markdown.

For each workload, each engine gets a fresh process, pinned to as many cores as it has threads. The
processes take turns of some 40 ms, so that all see the machine at the same speeds, and a latency is
the median of an engine's runs. The first and the last results are compared with ONNX Runtime's, and
the exit status is 1 if any of Kerf's is off by more than 1e-4.

The memory suite measures peaks, start-up, budgets and leaks instead, beside ONNX Runtime alone.
The precision suite has quantized and float16 models, and reports errors in place of judging them.
So do the bf16 suite, beside OpenVINO, and the providers suite, which times --providers too.
The quantizer suite times nothing: it compares the errors of `kerf quantize` and of ONNX Runtime's.
The ray suite streams inputs through two one-core stages on Ray, beside one core.
"""

import argparse
import os
import sys
import tempfile
from collections.abc import Mapping, Sequence
from importlib.metadata import version
from pathlib import Path

from bench import bfloat16, memory, models, precision, providers, quantizer, ray_stages, tables
from bench.engines import ENGINES, HELD_TO_AVX2, TITLES
from bench.measure import Engines, Figures, measure
from bench.workloads import SUITES, WORKLOADS

TOLERANCE = 1e-4
PEERS = [engine for engine in ENGINES if engine != "kerf"]
MEMBERS = {
    **SUITES,
    "memory": memory.MODELS,
    "precision": precision.MODELS,
    "bf16": bfloat16.MODELS,
    "providers": providers.MODELS,
    "quantizer": quantizer.MODELS,
    "ray": ray_stages.MODELS,
}

Measured = Mapping[str, Mapping[str, Figures]]
"""By workload and by engine."""


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="./dev bench", description=__doc__)
    add = parser.add_argument
    add("--suite", nargs="+", choices=MEMBERS, help="the default is headline")
    add(
        "--models",
        nargs="+",
        choices=[*WORKLOADS, "large"],
        metavar="NAME",
        help="only these: %(choices)s",
    )
    add("--peers", nargs="+", choices=PEERS, default=PEERS)
    add("--providers", nargs="+", default=["xnnpack"], help="for the providers suite")
    add("--isa", choices=["avx2"], help="hold the engines to it, and leave out ONNX Runtime")
    add("--threads", nargs="+", type=int, default=[1, 2])
    add("--rounds", type=int, default=1, help="of fresh processes; a figure is their median")
    add("--seconds", type=float, default=1, help="timed in each process")
    arguments = parser.parse_args()
    cores = len(os.sched_getaffinity(0))
    if arguments.rounds < 1 or not all(1 <= threads <= cores for threads in arguments.threads):
        parser.error(f"give 1 or more rounds, and 1 to {cores} threads")
    if arguments.isa and not HELD_TO_AVX2.keys() & arguments.peers:
        parser.error("ONNX Runtime cannot be held to AVX2; add openvino to --peers")
    arguments.suite = arguments.suite or (list(SUITES) if arguments.models else ["headline"])
    for name in arguments.models or []:
        if not any(name in MEMBERS[suite] for suite in arguments.suite):
            home = next(suite for suite, names in MEMBERS.items() if name in names)
            parser.error(f"{name} is not in {' or '.join(arguments.suite)}; give --suite {home}")
    return arguments


def prepare_files(names: Sequence[str], folder: Path) -> dict[str, Path]:
    """Each workload's model. Those that are made static are saved in `folder`."""
    files = models.fetch(WORKLOADS[name].model for name in names)
    paths = {name: files[WORKLOADS[name].model] for name in names}
    for name in names:
        if WORKLOADS[name].is_made_static:
            shapes = {key: array.shape for key, array in next(WORKLOADS[name].feeds(0)).items()}
            paths[name] = models.fix_shapes(paths[name], shapes, folder / f"{name}.onnx")
    return paths


def rows_of(measured: Measured, quantity: str, scale: float = 1) -> dict[str, dict[str, float]]:
    return {
        name: {engine: getattr(figures, quantity) * scale for engine, figures in row.items()}
        for name, row in measured.items()
    }


def print_latencies(measured: Measured, engines: Sequence[str], setting: str) -> None:
    rows = rows_of(measured, "latency", 1e3)
    extras = {name: rows.pop(name) for name in measured if WORKLOADS[name].times_new_shapes}
    if rows:
        tables.print_comparison(f"Latency {setting}, in ms", rows, engines)
    if extras:
        tables.print_values(f"What a new shape adds {setting}, in ms", extras, engines)


def print_costs(measured: Measured, engines: Sequence[str], setting: str) -> None:
    startup, memory = rows_of(measured, "startup", 1e3), rows_of(measured, "memory")
    tables.print_comparison(f"Load and first run {setting}, in ms", startup, engines)
    tables.print_comparison(f"Peak memory {setting}, in MiB", memory, engines)


def report_errors(measured: Measured, setting: str) -> bool:
    """Returns whether Kerf's results are within the tolerance."""
    errors = rows_of(measured, "error")
    largest, name = max((row["kerf"], name) for name, row in errors.items())
    print(f"\nKerf's largest error {setting}: {largest:.1e}, on {name}", flush=True)
    for name, row in errors.items():
        for engine, error in row.items():
            if error > TOLERANCE:
                print(f"{TITLES[engine]} is off by {error:.1e} on {name}, beyond {TOLERANCE:.0e}")
    return largest <= TOLERANCE


def run_suite(
    suite: str, paths: Mapping[str, Path], engines: Engines, arguments: argparse.Namespace
) -> bool:
    agrees = True
    for threads in arguments.threads:
        measured = {}
        for name, path in paths.items():
            print(f"{name} on {threads}...", file=sys.stderr)
            measured[name] = measure(
                name, path, engines, threads, arguments.rounds, arguments.seconds
            )
        setting = f"on {threads} thread{'s' * (threads > 1)}{' with AVX2' * bool(arguments.isa)}"
        print_latencies(measured, list(engines), setting)
        if suite == "headline" and threads == arguments.threads[-1]:
            print_costs(measured, list(engines), setting)
        agrees &= report_errors(measured, setting)
    return agrees


def main() -> None:
    arguments = parse_arguments()
    engines: Engines = {engine: {} for engine in ["kerf", *arguments.peers]}
    if arguments.isa:
        engines = {engine: HELD_TO_AVX2[engine] for engine in engines if engine in HELD_TO_AVX2}
    print(", ".join(f"{TITLES[peer]} {version(peer)}" for peer in engines if peer in PEERS))
    agrees = True
    for suite in arguments.suite:
        names = [name for name in MEMBERS[suite] if name in (arguments.models or MEMBERS[suite])]
        if not names:
            continue
        print(f"\n## The {suite} suite", flush=True)
        if suite == "memory":
            agrees &= memory.run_suite(names, arguments.rounds, arguments.seconds, TOLERANCE)
        elif suite == "precision":
            precision.run_suite(names, arguments.threads, arguments.seconds)
        elif suite == "bf16":
            bfloat16.run_suite(names, arguments.threads, arguments.seconds)
        elif suite == "providers":
            providers.run_suite(names, arguments.providers, arguments.threads, arguments.seconds)
        elif suite == "quantizer":
            agrees &= quantizer.run_suite(names)
        elif suite == "ray":
            agrees &= ray_stages.run_suite(names, arguments.seconds)
        else:
            with tempfile.TemporaryDirectory() as folder:
                agrees &= run_suite(suite, prepare_files(names, Path(folder)), engines, arguments)
    sys.exit(0 if agrees else 1)


if __name__ == "__main__":
    main()
