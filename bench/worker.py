"""Times one engine on one model, in a process of its own, and prints the result as JSON."""

import argparse
import json
import statistics
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bench import models

Run = Callable[[dict[str, NDArray[Any]]], NDArray[Any]]
Open = Callable[[Path, int], Run]
LEAST_RUNS = 5


def session_opener(module: Any) -> Open:
    def open_session(path: Path, threads: int) -> Run:
        options = module.SessionOptions()
        options.intra_op_num_threads = threads
        session = module.InferenceSession(str(path), options, providers=["CPUExecutionProvider"])
        return lambda inputs: session.run(None, inputs)[0]

    return open_session


def import_kerf() -> Open:
    import kerf

    return session_opener(kerf)


def import_onnxruntime() -> Open:
    import onnxruntime

    return session_opener(onnxruntime)


def import_openvino() -> Open:
    import openvino

    def open_request(path: Path, threads: int) -> Run:
        # Left alone, it may compute in bf16.
        settings = {
            "INFERENCE_PRECISION_HINT": "f32",
            "INFERENCE_NUM_THREADS": threads,
            "PERFORMANCE_HINT": "LATENCY",
        }
        request = openvino.Core().compile_model(str(path), "CPU", settings).create_infer_request()
        return lambda inputs: request.infer(inputs, share_inputs=True, share_outputs=True)[0]

    return open_request


ENGINES = {"kerf": import_kerf, "onnxruntime": import_onnxruntime, "openvino": import_openvino}


def resident_mib(field: str) -> float:
    lines = Path("/proc/self/status").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith(field)) / 1024


def measure(
    engine: str, path: Path, threads: int, seconds: float, results: Path
) -> dict[str, float]:
    """Saves the first and the last result, which are for different inputs, into `results`."""
    first_inputs, inputs = (models.make_inputs(path.stem, seed) for seed in (0, 1))
    open_model = ENGINES[engine]()
    baseline = resident_mib("VmRSS")

    start = time.perf_counter()
    run = open_model(path, threads)
    result = run(first_inputs)
    startup = time.perf_counter() - start
    np.save(results / "first.npy", result)

    times: list[float] = []
    while len(times) < LEAST_RUNS or sum(times) < seconds:
        del result
        start = time.perf_counter()
        result = run(inputs)
        times.append(time.perf_counter() - start)
    memory = resident_mib("VmHWM") - baseline
    np.save(results / "last.npy", result)
    return {"latency": statistics.median(times), "startup": startup, "memory": memory}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("engine", choices=ENGINES)
    parser.add_argument("path", type=Path)
    parser.add_argument("threads", type=int)
    parser.add_argument("seconds", type=float)
    parser.add_argument("results", type=Path)
    print(json.dumps(measure(**vars(parser.parse_args()))))


if __name__ == "__main__":
    main()
