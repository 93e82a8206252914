"""`kerf optimize` as a function."""

import json

from kerf import _core
from kerf._arrays import Feed
from kerf._commands import Dims, Shapes
from kerf._model import ModelSource, ReportedModel, open_model
from kerf._paths import PathLike
from kerf._verify import verify_options


class OptimizedModel(ReportedModel):
    """What `kerf.optimize` returns."""


def optimize(
    model: ModelSource,
    output: PathLike | None = None,
    *,
    verify: bool = True,
    tolerance: float | None = None,
    inputs: Feed | None = None,
    shapes: Shapes | None = None,
    dims: Dims | None = None,
    seed: int = 0,
) -> OptimizedModel:
    """A simpler model of standard ONNX, which is written only if `output` names a file.

    It runs against the original on `inputs`, or on random ones. If the results differ, an Error
    with the code "mismatch" is raised, and nothing is written.
    """
    handle = open_model(model)
    options = verify_options(handle, verify, tolerance, inputs, shapes, dims, seed)
    result, report = _core.optimize(handle, options)
    optimized = OptimizedModel(result, json.loads(report))
    if output is not None:
        optimized.save(output)
    return optimized
