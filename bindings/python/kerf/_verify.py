"""The arguments of the functions that change a model, and run it before and after."""

from numbers import Real
from typing import TypedDict

from kerf import _core
from kerf._arrays import Feed
from kerf._error import Error, whole_number
from kerf._samples import Dims, Shapes, given_inputs, sample_options


class Verifying(TypedDict, total=False):
    """The keywords that each of those functions takes."""

    verify: bool
    """Whether to run both models, as is the default."""
    tolerance: float | None
    """As a fraction of an output's largest magnitude: 1e-4, or 1e-2 for float16, unless given."""
    inputs: Feed | None
    """Real inputs. The others are random."""
    dims: Dims | None
    seed: int
    threads: int
    """The default, 0, stands for every core."""


class VerifyingAtShapes(Verifying, total=False):
    """For all but `convert`, whose `shapes` change the model."""

    shapes: Shapes | None


def to_tolerance(tolerance: object) -> float | None:
    if tolerance is None:
        return None
    if not isinstance(tolerance, Real):
        raise Error(f"the tolerance is {tolerance!r}; give a number, such as 1e-4")
    return float(tolerance)


def verify_options(
    model: _core.Model | _core.Pipeline, keywords: VerifyingAtShapes
) -> _core.VerifyOptions:
    for name in keywords:
        if name not in VerifyingAtShapes.__optional_keys__:
            raise TypeError(f"got an unexpected keyword argument {name!r}")
    given = given_inputs(model, keywords.get("inputs"))
    return _core.VerifyOptions(
        bool(keywords.get("verify", True)),
        to_tolerance(keywords.get("tolerance")),
        sample_options(
            given, keywords.get("shapes"), keywords.get("dims"), keywords.get("seed", 0)
        ),
        whole_number("threads", keywords.get("threads", 0)),
    )
