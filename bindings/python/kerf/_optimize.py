"""`kerf optimize` as a function."""

from kerf import _core
from kerf._arrays import Feed
from kerf._model import ModelSource, ReportedModel, delivered, open_model
from kerf._paths import PathLike
from kerf._samples import Dims, Shapes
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
    threads: int = 0,
) -> OptimizedModel:
    """A simpler model of standard ONNX, which is written only if `output` names a file.

    It runs against the original on `inputs`, or on random ones. If the results differ, an Error
    with the code "mismatch" is raised, and nothing is written.

    `verify`, `tolerance`, `inputs`, `shapes`, `dims`, `seed` and `threads` say how it is verified.
    """
    handle = open_model(model)
    checks = verify_options(handle, verify, tolerance, inputs, shapes, dims, seed, threads)
    return delivered(OptimizedModel, _core.optimize(handle, checks), output)
