"""Operators of the user's own."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from kerf import _core
from kerf._arrays import to_python, to_tensor
from kerf._error import Error
from kerf._model import NodeArg, to_node_args

Output = tuple[DTypeLike, Sequence[int | str | None] | None]
ShapeRule = Callable[..., Output | list[Output]]
Kernel = Callable[..., Any]

# The library holds only the keys, so it keeps no Python object alive at exit.
_operators: list[tuple[ShapeRule, Kernel]] = []


def register_operator(domain: str, name: str, infer: ShapeRule, compute: Kernel) -> None:
    """Adds an operator for the sessions that this process creates from now on.

    Both functions get the inputs as positional arguments, None where omitted, and the node's
    attributes as keywords. `infer` gets NodeArgs and returns (dtype, shape), or a list of those for
    several outputs; a shape may repeat the names of the inputs' open axes, and has None for a size
    that depends on the data. `compute` gets read-only arrays and returns an array, or a tuple.
    """
    if not (
        isinstance(domain, str) and isinstance(name, str) and callable(infer) and callable(compute)
    ):
        raise Error("a custom operator needs a domain, a name, a shape rule and a kernel")
    _operators.append((infer, compute))
    _core.register_operator(domain, name, len(_operators) - 1)


def _keywords(attributes: dict[str, Any]) -> dict[str, Any]:
    return {k: to_python(v) if isinstance(v, _core.Tensor) else v for k, v in attributes.items()}


def call_rule(
    key: int, inputs: list[_core.TensorInfo], attributes: dict[str, Any]
) -> list[_core.TensorInfo]:
    arguments: list[NodeArg | None] = [
        arg if arg.dtype != "undefined" else None for arg in to_node_args(inputs)
    ]
    outputs = _operators[key][0](*arguments, **_keywords(attributes))
    return [
        _core.TensorInfo(
            "string" if dtype in ("string", str, object) else np.dtype(dtype).name, shape
        )
        for dtype, shape in (outputs if isinstance(outputs, list) else [outputs])
    ]


def call_kernel(
    key: int, inputs: list[_core.Tensor], attributes: dict[str, Any]
) -> list[_core.Tensor]:
    arguments = [None if tensor.dtype == "undefined" else to_python(tensor) for tensor in inputs]
    outputs = _operators[key][1](*arguments, **_keywords(attributes))
    return [to_tensor(output) for output in (outputs if isinstance(outputs, tuple) else [outputs])]
