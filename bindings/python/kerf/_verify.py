"""The arguments of the functions that change a model, and run it before and after."""

from numbers import Real

from kerf import _core
from kerf._arrays import Feed
from kerf._error import Error, whole_number
from kerf._samples import Dims, Shapes, given_inputs, sample_options


def to_tolerance(tolerance: object) -> float | None:
    if tolerance is None:
        return None
    if not isinstance(tolerance, Real):
        raise Error(f"the tolerance is {tolerance!r}; give a number, such as 1e-4")
    return float(tolerance)


def verify_options(
    model: _core.Model | _core.Pipeline,
    verify: bool,
    tolerance: float | None = None,
    inputs: Feed | None = None,
    shapes: Shapes | None = None,
    dims: Dims | None = None,
    seed: int = 0,
    threads: int = 0,
) -> _core.VerifyOptions:
    samples = sample_options(given_inputs(model, inputs), shapes, dims, seed)
    return _core.VerifyOptions(
        bool(verify), to_tolerance(tolerance), samples, whole_number("threads", threads)
    )
