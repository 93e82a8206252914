"""`kerf optimize` as a function."""

from typing import TYPE_CHECKING

from kerf import _core
from kerf._model import ModelSource, ReportedModel, delivered, open_model
from kerf._paths import PathLike
from kerf._verify import VerifyingAtShapes, verify_options

if TYPE_CHECKING:
    from typing_extensions import Unpack


class OptimizedModel(ReportedModel):
    """What `kerf.optimize` returns."""


def optimize(
    model: ModelSource,
    output: PathLike | None = None,
    **verifying: "Unpack[VerifyingAtShapes]",
) -> OptimizedModel:
    """A simpler model of standard ONNX, which is written only if `output` names a file.

    It runs against the original on `inputs`, or on random ones. If the results differ, an Error
    with the code "mismatch" is raised, and nothing is written.

    `verify`, `tolerance`, `inputs`, `shapes`, `dims`, `seed` and `threads` say how it is verified.
    """
    handle = open_model(model)
    result = _core.optimize(handle, verify_options(handle, verifying))
    return delivered(OptimizedModel, result, output)
