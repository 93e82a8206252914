"""Measures one workload on several engines, on a machine whose speed may drift meanwhile."""

import math
import statistics
import sys
from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bench.engines import TITLES
from bench.worker import EngineError, Worker
from bench.workloads import WORKLOADS, Results, Workload

REFERENCE = "onnxruntime"
TURN_SECONDS = 0.04
LEAST_TURNS = 3

Engines = Mapping[str, Mapping[str, str]]
"""By name, with what each has in its environment."""


@dataclass(frozen=True)
class Figures:
    latency: float
    startup: float
    """In seconds, as is the latency."""
    memory: float
    """In MiB."""
    error: float

    @staticmethod
    def of_rounds(rounds: Sequence["Figures"]) -> "Figures":
        return Figures(
            latency=statistics.median(figures.latency for figures in rounds),
            startup=statistics.median(figures.startup for figures in rounds),
            memory=statistics.median(figures.memory for figures in rounds),
            error=max(figures.error for figures in rounds),
        )


def relative_error(expected: NDArray[Any], actual: NDArray[Any], by_column: bool) -> float:
    """The largest difference over the largest expected magnitude; infinite for NaN or a misfit."""
    if expected.shape != actual.shape or not np.isfinite(actual).all():
        return math.inf
    axes = tuple(range(expected.ndim - 1)) if by_column else None
    largest = np.maximum(np.abs(expected).max(axes), np.finfo(np.float32).tiny)
    return float(np.max(np.abs(expected - actual).max(axes) / largest))


def take_turns(
    workers: Mapping[str, Worker], workload: Workload, seconds: float
) -> dict[str, float]:
    """The median latencies. All do the same runs, a few at a time and in a rotating order."""
    # With the first run, these three leave each worker at the start of a pair.
    run_seconds = statistics.mean(min(worker.ask("time_runs", 3)) for worker in workers.values())
    least_pairs = 5 if workload.times_new_shapes else 1
    runs = 2 * max(least_pairs, round(TURN_SECONDS / run_seconds / 2))
    samples = defaultdict(list)
    order = list(workers)
    for _ in range(max(LEAST_TURNS, round(seconds / (runs * run_seconds)))):
        for engine in order:
            samples[engine] += workload.samples(workers[engine].ask("time_runs", runs))
        order.append(order.pop(0))
    return {engine: statistics.median(times) for engine, times in samples.items()}


def measure_round(
    name: str, path: Path, engines: Engines, threads: int, seconds: float
) -> dict[str, Figures]:
    """Gives each engine a fresh process. A peer that cannot run the model is left out."""
    workload = WORKLOADS[name]
    workers, startup, memory = {}, {}, {}
    results: dict[str, Results] = {}
    with ExitStack() as stack:
        for engine, environment in {REFERENCE: {}, **engines}.items():
            worker = stack.enter_context(closing(Worker(engine, name, threads, environment)))
            try:
                startup[engine], results[engine] = worker.ask("start", path, threads)
                workers[engine] = worker
            except EngineError as error:
                message = f"{TITLES[engine]} cannot run {name}: {error!s:.300}"
                if engine in ("kerf", REFERENCE):
                    sys.exit(message)
                print(message, file=sys.stderr)
        timed = {engine: workers[engine] for engine in engines if engine in workers}
        latency = take_turns(timed, workload, seconds)
        for engine, worker in workers.items():
            memory[engine], last = worker.ask("finish")
            results[engine] = [*results[engine], *last]

    def error_of(engine: str) -> float:
        pairs = zip(results[REFERENCE], results[engine], strict=True)
        return max(relative_error(*pair, workload.by_column) for pair in pairs)

    return {e: Figures(latency[e], startup[e], memory[e], error_of(e)) for e in timed}


def measure(
    name: str, path: Path, engines: Engines, threads: int, rounds: int, seconds: float
) -> dict[str, Figures]:
    samples = defaultdict(list)
    for _ in range(rounds):
        for engine, figures in measure_round(name, path, engines, threads, seconds).items():
            samples[engine].append(figures)
    return {engine: Figures.of_rounds(figures) for engine, figures in samples.items()}
