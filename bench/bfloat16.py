"""Times Kerf's bf16 beside OpenVINO's, and reports how far each is from float32."""

import sys
from collections.abc import Sequence
from pathlib import Path

from bench import models, tables
from bench.precision import exact_result, mean_error, side_by_side
from bench.workloads import SUITES

MODELS = tuple(SUITES["headline"])
SETTINGS = {"kerf": {"precision": "bf16"}, "openvino": {"INFERENCE_PRECISION_HINT": "bf16"}}


def run_suite(names: Sequence[str], threads: Sequence[int], seconds: float) -> None:
    if not {"avx512_bf16", "bf16"} & set(Path("/proc/cpuinfo").read_text().split()):
        sys.exit("This processor has no bf16 products. Run this suite on one that has.")
    paths, engines = models.exported(names), list(SETTINGS)
    for count in threads:
        outcomes = {
            name: side_by_side(name, {e: (e, path, SETTINGS[e]) for e in engines}, count, seconds)
            for name, path in paths.items()
        }
        rows = {name: {e: row[e].latency for e in engines} for name, row in outcomes.items()}
        tables.print_comparison(f"bf16 on {count} threads, in ms", rows, engines)
    errors = {}
    for name, row in outcomes.items():
        exact = exact_result(name, paths[name])
        errors[name] = {engine: mean_error(exact, row[engine].result) for engine in engines}
    tables.print_values("Mean error against float32, in % of the mean size", errors, engines)
