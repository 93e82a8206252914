"""Two one-core stages on Ray, beside one core that runs the whole model.

Each stage has a node of its own on this machine, and its worker is pinned to one of two cores. The
driver and all of Ray's processes share those two. The setups take turns, and a figure is the median
of the turns. A stream's time includes filling and draining it. Every result is compared with the
whole model's, and the exit status is 1 if any is off by more than 1e-4.
"""

import argparse
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import TYPE_CHECKING

import kerf
from bench import models, tables
from bench.measure import relative_error
from bench.workloads import WORKLOADS, Feed, Results
from scripts import without_network

if TYPE_CHECKING:
    import kerf.ray

MODELS = ("bert_base",)
TOLERANCE = 1e-4
TURNS = 5
DISTINCT_FEEDS = 4
LEAST_STREAM = 60
"""Filling and draining two stages costs one input's time, which is then under 2%."""
COLUMNS = {
    "Throughput, in inputs/s": ["One core", "Two stages", "Ratio", "Ratio of two whole copies"],
    "One input at a time, in ms": ["Whole", "Stage 1", "Stage 2", "Run", "Overhead per stage"],
    "Sent for each input, in KiB": ["By stage 1", "By stage 2"],
}


def pin_process(pid: int, core: int) -> None:
    for thread in Path(f"/proc/{pid}/task").iterdir():
        with suppress(ProcessLookupError):
            os.sched_setaffinity(int(thread.name), {core})


class Trial:
    """One model, whole and in two stages."""

    def __init__(self, path: Path, feeds: Sequence[Feed], pipeline: "kerf.ray.Pipeline") -> None:
        self.feeds, self.pipeline, self.error = feeds, pipeline, 0.0
        self.cores = sorted(os.sched_getaffinity(0))
        self.whole = kerf.InferenceSession(path, kerf.SessionOptions(intra_op_num_threads=1))
        self.expected = [self.whole.run(None, feed) for feed in feeds]
        for stage, core in zip(pipeline.report()["stages"], self.cores, strict=True):
            pin_process(stage["workers"][0]["pid"], core)
        self.stream_rate(len(feeds))

    def repeated(self, count: int) -> list[Feed]:
        return [self.feeds[index % len(self.feeds)] for index in range(count)]

    def check(self, results: Sequence[Results], count: int) -> None:
        for index, result in zip(range(count), results, strict=True):
            for pair in zip(self.expected[index % len(self.feeds)], result, strict=True):
                self.error = max(self.error, relative_error(*pair, by_column=False))

    def whole_rate(self, count: int, cores: Sequence[int]) -> float:
        """With a thread on each of these cores."""

        def work(core: int) -> None:
            os.sched_setaffinity(0, {core})
            for feed in self.repeated(count):
                self.whole.run(None, feed)

        start = time.perf_counter()
        with ThreadPoolExecutor(len(cores)) as pool:
            list(pool.map(work, cores))
        return count * len(cores) / (time.perf_counter() - start)

    def stream_rate(self, count: int) -> float:
        start = time.perf_counter()
        results = list(self.pipeline.map(self.repeated(count)))
        rate = count / (time.perf_counter() - start)
        self.check(results, count)
        return rate

    def totals(self, figure: str) -> list[float]:
        return [stage[figure] for stage in self.pipeline.report()["stages"]]

    def single_runs(self, count: int) -> dict[str, float]:
        """The overhead is the time of a run that no stage spends computing, halved."""
        before, start = self.totals("seconds"), time.perf_counter()
        results = [self.pipeline.run(None, feed) for feed in self.repeated(count)]
        run = (time.perf_counter() - start) / count * 1e3
        self.check(results, count)
        first, second = (
            (new - old) / count * 1e3
            for new, old in zip(self.totals("seconds"), before, strict=True)
        )
        overhead = (run - first - second) / 2
        return {"Stage 1": first, "Stage 2": second, "Run": run, "Overhead per stage": overhead}

    def turn(self, count: int) -> dict[str, float]:
        alone = self.whole_rate(count, self.cores[-1:])
        staged = self.stream_rate(max(LEAST_STREAM, 2 * count))
        return {
            "One core": alone,
            "Two stages": staged,
            "Ratio": staged / alone,
            "Ratio of two whole copies": self.whole_rate(count, self.cores) / alone,
            "Whole": 1e3 / alone,
            **self.single_runs(count),
        }

    def measure(self, seconds: float) -> dict[str, float]:
        count = max(10, round(seconds * self.whole_rate(2, self.cores[-1:])))
        turns = [self.turn(count) for _ in range(TURNS)]
        figures = {name: statistics.median(turn[name] for turn in turns) for name in turns[0]}
        sent = zip(self.totals("bytes_sent"), self.totals("runs"), strict=True)
        return figures | {f"By stage {i}": b / runs / 1024 for i, (b, runs) in enumerate(sent, 1)}


def feeds_of(name: str, path: Path) -> list[Feed]:
    if name in WORKLOADS:
        return [next(WORKLOADS[name].feeds(seed)) for seed in range(DISTINCT_FEEDS)]
    shapes = kerf.split(path, dry_run=True).report["input_shapes"]
    return [kerf.sample_inputs(path, seed=seed, shapes=shapes) for seed in range(DISTINCT_FEEDS)]


def measure_all(paths: Mapping[str, Path], seconds: float) -> bool:
    without_network.require_isolation()
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[-2:])
    from ray.cluster_utils import Cluster

    from kerf.ray import Pipeline
    from kerf.ray._cluster import staying_on_this_machine

    rows, errors = {}, {}
    with ExitStack() as stack:
        stack.enter_context(staying_on_this_machine())
        cluster = Cluster()
        stack.callback(cluster.shutdown)
        for _ in range(2):
            cluster.add_node(num_cpus=1, object_store_memory=1 << 30, include_dashboard=False)
        for name, path in paths.items():
            print(f"{name} on Ray...", file=sys.stderr)
            feeds = feeds_of(name, path)
            shapes = {key: array.shape for key, array in feeds[0].items()}
            stages = kerf.split(path, parts=2, shapes=shapes, verify=False)
            with Pipeline(stages, address=cluster.address, resources={"CPU": 1}) as pipeline:
                trial = Trial(path, feeds, pipeline)
                rows[name], errors[name] = trial.measure(seconds), trial.error
    for title, columns in COLUMNS.items():
        tables.print_heading(title, columns)
        for name, row in rows.items():
            tables.print_row([name, *(tables.format_value(row[column]) for column in columns)])
    largest, name = max((error, name) for name, error in errors.items())
    print(f"\nThe largest difference from the whole model: {largest:.1e}, on {name}")
    return largest <= TOLERANCE


def run_suite(names: Sequence[str], seconds: float) -> bool:
    """Takes workloads or paths. They are fetched here, and then measured without a network."""
    if len(os.sched_getaffinity(0)) < 2:
        sys.exit("the ray suite needs two cores")
    files = models.fetch(WORKLOADS[name].model for name in names if name in WORKLOADS)
    paths = [files[WORKLOADS[name].model] if name in WORKLOADS else name for name in names]
    command = [sys.executable, "-m", "bench.ray_stages", "--seconds", seconds]
    command += ["--models", *names, "--fetched", *paths]
    environment = os.environ | {"OPENBLAS_NUM_THREADS": "1"}
    return subprocess.run(without_network.wrap(command), env=environment).returncode == 0


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.ray_stages", description=__doc__)
    add = parser.add_argument
    add("--models", nargs="+", default=MODELS, help="names of the benchmark's models, or paths")
    add("--seconds", type=float, default=1, help="of one core's work in each turn")
    add("--fetched", nargs="+", type=Path, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.fetched:
        paths = dict(zip(arguments.models, arguments.fetched, strict=True))
        agrees = measure_all(paths, arguments.seconds)
    else:
        agrees = run_suite(arguments.models, arguments.seconds)
    sys.exit(0 if agrees else 1)


if __name__ == "__main__":
    main()
