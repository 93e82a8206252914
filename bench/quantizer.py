"""Compares the error of `kerf quantize` with that of ONNX Runtime's quantizer, on real weights.

Both get the same samples. Every result runs in ONNX Runtime, on inputs that neither has seen.
"""

import logging
import sys
import tempfile
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime
from huggingface_hub import hf_hub_download
from onnxruntime import quantization

import kerf
from bench import models, precision, real_inputs, tables
from bench.workloads import Feed

MODELS = ("minilm", "resnet18")
CALIBRATION_SAMPLES = 64
HELD_OUT_SAMPLES = 64
MOST_RATIO = 1.2

PEER_SETTINGS: dict[str, dict[str, Any]] = {
    "Per tensor": {},
    "Per channel": {"per_channel": True},
    "7 bits": {"per_channel": True, "reduce_range": True},
    "uint8": {"per_channel": True, "weight_type": quantization.QuantType.QUInt8},
}
"""Of the weights. On x86 without VNNI, ONNX Runtime's sums can saturate with the first two."""


@dataclass(frozen=True)
class Case:
    title: str
    source: Path
    inputs: Callable[[int, bool], Iterator[Feed]]
    is_dynamic: bool = False
    peer_operators: Sequence[str] | None = None
    """Those that ONNX Runtime is to quantize. With all, it would round the attention's mask."""


class Reader(precision.Samples):
    def __init__(self, feeds: Iterator[Feed]) -> None:
        self.feeds = feeds


def cases_of(name: str) -> list[Case]:
    if name == "resnet18":
        source = models.exported(["resnet18_real"])["resnet18_real"]
        return [Case("ResNet-18, static", source, real_inputs.photos)]
    source = Path(hf_hub_download(real_inputs.MINILM, "onnx/model.onnx"))
    return [
        Case("MiniLM, dynamic", source, real_inputs.sentences, is_dynamic=True),
        Case("MiniLM, static", source, real_inputs.sentences, peer_operators=["MatMul"]),
    ]


def preprocess(source: Path, target: Path) -> None:
    model = onnx.load(source)
    if model.opset_import[0].version < 13:
        model = onnx.version_converter.convert_version(model, 13)
    onnx.save(model, target)
    quantization.quant_pre_process(target, target, skip_symbolic_shape=True)


def quantize_by_peer(case: Case, source: Path, target: Path, settings: dict[str, Any]) -> None:
    if case.is_dynamic:
        quantization.quantize_dynamic(source, target, **settings)
        return
    quantization.quantize_static(
        source,
        target,
        Reader(case.inputs(CALIBRATION_SAMPLES, False)),
        activation_type=quantization.QuantType.QUInt8,
        op_types_to_quantize=case.peer_operators,
        extra_options={
            "MatMulConstBOnly": True,
            "OpTypesToExcludeOutputQuantization": case.peer_operators or [],
        },
        **settings,
    )


def results_of(path: Path, case: Case) -> np.ndarray:
    session = onnxruntime.InferenceSession(path)
    feeds = case.inputs(HELD_OUT_SAMPLES, True)
    return np.concatenate([session.run(None, feed)[0].ravel() for feed in feeds])


def errors_of(case: Case, folder: Path) -> list[float]:
    """Kerf's, and then the peer's with each of its settings."""
    exact = results_of(case.source, case)
    prepared, target = folder / "prepared.onnx", folder / "quantized.onnx"

    def error() -> float:
        return precision.mean_error(exact, results_of(target, case))

    samples = None if case.is_dynamic else case.inputs(CALIBRATION_SAMPLES, False)
    kerf.quantize(case.source, target, calibrate=samples, dynamic=case.is_dynamic, verify=False)
    onnx.checker.check_model(target, full_check=True)
    errors = [error()]
    preprocess(case.source, prepared)
    for settings in PEER_SETTINGS.values():
        quantize_by_peer(case, prepared, target, settings)
        errors.append(error())
    return errors


def run_suite(names: Sequence[str]) -> bool:
    """Returns whether Kerf's error is near enough to the peer's best in every case."""
    logging.disable(logging.WARNING)
    cases = [case for name in names for case in cases_of(name)]
    title = "Mean error against float32, in % of the mean size: Kerf, and ONNX Runtime's settings"
    tables.print_heading(title, ["Kerf", *PEER_SETTINGS, "Kerf / best"])
    ratios = []
    for case in cases:
        with tempfile.TemporaryDirectory() as folder:
            errors = errors_of(case, Path(folder))
        ratios.append(errors[0] / min(errors[1:]))
        tables.print_row([case.title, *map(tables.format_value, errors), f"{ratios[-1]:.2f}"])
    if max(ratios) > MOST_RATIO:
        print(f"Kerf's error is over {MOST_RATIO} times ONNX Runtime's", file=sys.stderr)
    return max(ratios) <= MOST_RATIO
