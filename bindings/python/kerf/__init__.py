"""Kerf opens, cuts and runs ONNX models. `import kerf as ort` runs ONNX Runtime scripts."""

from kerf import _core
from kerf._binding import IOBinding, OrtValue
from kerf._commands import (
    bench,
    check,
    info,
    run,
    sample_inputs,
    supported_operators,
)
from kerf._compare import compare
from kerf._convert import ConvertedModel, convert
from kerf._custom import register_operator
from kerf._diff import diff
from kerf._editor import ModelEditor
from kerf._error import Error
from kerf._integrity import decrypt, encrypt, keygen, seal, verify
from kerf._model import Model, Node, NodeArg, ReportedModel, Stages, load
from kerf._optimize import OptimizedModel, optimize
from kerf._options import ExecutionMode, GraphOptimizationLevel, RunOptions, SessionOptions
from kerf._quantize import QuantizedModel, quantize
from kerf._session import InferenceSession, ModelMetadata, get_available_providers, get_device
from kerf._split import extract, merge, split
from kerf._split_model import load_model_mapped, split_model
from kerf._view import Page, export_graph_diff, view
from kerf._weights import Weights

__version__ = _core.version()

__all__ = [
    "ConvertedModel",
    "Error",
    "ExecutionMode",
    "GraphOptimizationLevel",
    "IOBinding",
    "InferenceSession",
    "Model",
    "ModelEditor",
    "ModelMetadata",
    "Node",
    "NodeArg",
    "OptimizedModel",
    "OrtValue",
    "Page",
    "QuantizedModel",
    "ReportedModel",
    "RunOptions",
    "SessionOptions",
    "Stages",
    "Weights",
    "bench",
    "check",
    "compare",
    "convert",
    "decrypt",
    "diff",
    "encrypt",
    "export_graph_diff",
    "extract",
    "get_available_providers",
    "get_device",
    "info",
    "keygen",
    "load",
    "load_model_mapped",
    "merge",
    "optimize",
    "quantize",
    "register_operator",
    "run",
    "sample_inputs",
    "seal",
    "split",
    "split_model",
    "supported_operators",
    "verify",
    "view",
]
