"""The engines under comparison, behind one interface. Each is imported only where it is used."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from bench.workloads import Feed, Results

Run = Callable[[Feed], Results]
Settings = Mapping[str, Any]
"""Attributes of the session's options, or where a name has a dot, entries of its configuration.
The name "providers" has the session's."""
Open = Callable[[Path, int, Settings], Run]


def session_opener(module: Any) -> Open:
    def open_session(path: Path, threads: int, settings: Settings) -> Run:
        options = module.SessionOptions()
        options.intra_op_num_threads = threads
        for name, value in settings.items():
            if "." in name:
                options.add_session_config_entry(name, value)
            elif name == "graph_optimization_level":
                options.graph_optimization_level = module.GraphOptimizationLevel(value)
            elif name != "providers":
                setattr(options, name, value)
        providers = settings.get("providers", ["CPUExecutionProvider"])
        session = module.InferenceSession(str(path), options, providers=providers)
        return lambda inputs: session.run(None, inputs)

    return open_session


def import_kerf() -> Open:
    import kerf

    return session_opener(kerf)


def import_onnxruntime() -> Open:
    import onnxruntime

    return session_opener(onnxruntime)


def import_openvino() -> Open:
    import openvino

    def open_request(path: Path, threads: int, extra: Settings) -> Run:
        # Left alone, it may compute in bf16.
        settings = {
            "INFERENCE_PRECISION_HINT": "f32",
            "INFERENCE_NUM_THREADS": threads,
            "PERFORMANCE_HINT": "LATENCY",
            **extra,
        }
        request = openvino.Core().compile_model(str(path), "CPU", settings).create_infer_request()
        return lambda inputs: request.infer(
            inputs, share_inputs=True, share_outputs=True
        ).to_tuple()

    return open_request


ENGINES = {"kerf": import_kerf, "onnxruntime": import_onnxruntime, "openvino": import_openvino}
TITLES = {"kerf": "Kerf", "onnxruntime": "ONNX Runtime", "openvino": "OpenVINO"}

HELD_TO_AVX2 = {
    "kerf": {"KERF_MAX_ISA": "avx2"},
    "openvino": {"ONEDNN_MAX_CPU_ISA": "AVX2"},
}
"""The environment that holds an engine to AVX2. ONNX Runtime has no such switch."""
