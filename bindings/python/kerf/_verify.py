"""The arguments of the functions that change a model, and run it before and after."""

from numbers import Real

from kerf import _core
from kerf._arrays import Feed
from kerf._commands import Dims, Shapes, _samples
from kerf._error import Error


def to_tolerance(tolerance: object) -> float | None:
    if tolerance is None:
        return None
    if not isinstance(tolerance, Real):
        raise Error(f"the tolerance is {tolerance!r}; give a number, such as 1e-4")
    return float(tolerance)


def verify_options(
    model: _core.Model | _core.Pipeline,
    verify: bool,
    tolerance: float | None,
    inputs: Feed | None,
    shapes: Shapes | None = None,
    dims: Dims | None = None,
    seed: int = 0,
) -> _core.VerifyOptions:
    pipeline = model if isinstance(model, _core.Pipeline) else _core.Pipeline(model)
    samples = _samples(pipeline, inputs, shapes, dims, seed)
    return _core.VerifyOptions(bool(verify), to_tolerance(tolerance), samples)
