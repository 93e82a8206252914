"""Times quantized models beside ONNX Runtime, and float16 ones beside their originals."""

import itertools
import logging
import sys
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import onnx
from onnxruntime import quantization

import kerf
from bench import models, tables
from bench.engines import Settings
from bench.measure import REFERENCE, take_turns
from bench.worker import Worker
from bench.workloads import WORKLOADS, Feed, Results

STATIC = ("resnet50", "mobilenet_v2", "yolov5s")
DYNAMIC = ("minilm",)
FOUR_BITS = ("distilgpt2",)
HALVED = ("resnet50", "minilm", "distilgpt2")
MODELS = (*STATIC, *DYNAMIC, *FOUR_BITS)
ENGINES = ("kerf", REFERENCE)
CALIBRATION_RUNS = 4

Runner = tuple[str, Path] | tuple[str, Path, Settings]


@dataclass(frozen=True)
class Outcome:
    latency: float
    """In ms."""
    memory: float
    """In MiB."""
    result: np.ndarray


class Samples(quantization.CalibrationDataReader):  # type: ignore[misc]
    def __init__(self, name: str) -> None:
        seeds = range(100, 100 + CALIBRATION_RUNS)
        self.feeds: Iterator[Feed] = (next(WORKLOADS[name].feeds(seed)) for seed in seeds)

    def get_next(self) -> Feed | None:
        return next(self.feeds, None)


def quantized(name: str, source: Path) -> Path:
    """The model as ONNX Runtime's tools quantize it, which is kept beside the original."""
    target = source.with_suffix(".quantized.onnx")
    if target.exists():
        return target
    logging.disable(logging.WARNING)
    model = onnx.load(source)
    if name in FOUR_BITS:
        from onnxruntime.quantization.matmul_nbits_quantizer import MatMulNBitsQuantizer

        # The quantizer would leave a Gemm's weights in float32.
        quantization.onnx_model.ONNXModel(model).replace_gemm_with_matmul()
        quantizer = MatMulNBitsQuantizer(model, block_size=32, is_symmetric=True)
        quantizer.process()
        onnx.save(quantizer.model.model, target)
    elif name in DYNAMIC:
        quantization.quantize_dynamic(model, target, per_channel=True)
    else:
        if model.opset_import[0].version < 13:
            model = onnx.version_converter.convert_version(model, 13)
        quantization.quantize_static(model, target, Samples(name), per_channel=True)
    return target


def side_by_side(
    name: str, runners: Mapping[str, Runner], threads: int, seconds: float
) -> dict[str, Outcome]:
    """Each runner is an engine, its file, and perhaps its settings."""
    with ExitStack() as stack:
        workers = {
            title: stack.enter_context(closing(Worker(engine, name, threads, {})))
            for title, (engine, *_) in runners.items()
        }
        for title, (_, path, *settings) in runners.items():
            workers[title].ask("start", path, threads, *settings)
        latency = take_turns(workers, WORKLOADS[name], seconds)
        finished: dict[str, tuple[float, Results]] = {
            title: worker.ask("finish") for title, worker in workers.items()
        }
    return {
        title: Outcome(latency[title] * 1e3, memory, results[0])
        for title, (memory, results) in finished.items()
    }


def exact_result(name: str, path: Path) -> np.ndarray:
    with closing(Worker(REFERENCE, name, 1, {})) as worker:
        worker.ask("start", path, 1)
        return np.asarray(worker.ask("finish")[1][0])


def mean_error(exact: np.ndarray, result: np.ndarray) -> float:
    """In percent of the mean size."""
    return float(100 * np.abs(result - exact).mean() / np.abs(exact).mean())


def compare_quantized(paths: Mapping[str, Path], threads: Sequence[int], seconds: float) -> None:
    outcomes: dict[str, dict[str, Outcome]] = {}
    for count in threads:
        for name, path in paths.items():
            print(f"{name} on {count}...", file=sys.stderr)
            runners = {engine: (engine, quantized(name, path)) for engine in ENGINES}
            outcomes[name] = side_by_side(name, runners, count, seconds)
        for bits, names in (8, STATIC + DYNAMIC), (4, FOUR_BITS):
            if rows := {
                name: {engine: outcome.latency for engine, outcome in row.items()}
                for name, row in outcomes.items()
                if name in names
            }:
                tables.print_comparison(f"{bits} bits on {count} threads, in ms", rows, ENGINES)
    memory = {name: {e: row[e].memory for e in ENGINES} for name, row in outcomes.items()}
    tables.print_comparison("Peak memory, in MiB", memory, ENGINES)
    errors = {}
    for name, row in outcomes.items():
        exact = exact_result(name, paths[name])
        errors[name] = {engine: mean_error(exact, row[engine].result) for engine in ENGINES}
    tables.print_comparison("Mean error against float32, in % of the mean size", errors, ENGINES)


def compare_halved(paths: Mapping[str, Path], threads: Sequence[int], seconds: float) -> None:
    columns = ["Threads", "float32, ms", "float16", "Ratio", "float32, MiB", "float16", "Ratio"]
    tables.print_heading("Kerf on float16 weights", columns)
    with tempfile.TemporaryDirectory() as folder:
        halved = {name: Path(folder, path.name) for name, path in paths.items()}
        for name, path in paths.items():
            kerf.convert(path, halved[name], fp16=True, verify=False)
        for name, count in itertools.product(paths, threads):
            runners = {"wide": ("kerf", paths[name]), "narrow": ("kerf", halved[name])}
            wide, narrow = side_by_side(name, runners, count, seconds).values()
            cells = [name, str(count)]
            for before, after in (wide.latency, narrow.latency), (wide.memory, narrow.memory):
                cells += [*map(tables.format_value, (before, after)), f"{after / before:.2f}"]
            tables.print_row(cells)


def run_suite(names: Sequence[str], threads: Sequence[int], seconds: float) -> None:
    paths = models.exported(names)
    compare_quantized(paths, threads, seconds)
    compare_halved({name: paths[name] for name in names if name in HALVED}, threads, seconds)
