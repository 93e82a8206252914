"""Python's values to tensors and back. Numeric arrays share memory with them wherever they can.

A sequence is a list, a map a dict, an optional without a value None, and strings are str objects.
"""

from collections.abc import Mapping
from typing import Any, NoReturn

import numpy as np
from numpy.typing import NDArray

from kerf import _core
from kerf._error import Error

Array = NDArray[Any]
Feed = Mapping[str, Any]


def numpy_dtype(name: str) -> np.dtype[Any]:
    if not hasattr(np, name if name != "bool" else "bool_"):
        try:
            import ml_dtypes
        except ImportError:
            message = f"NumPy alone cannot hold {name}; run `pip install ml_dtypes`"
            raise Error(message, "unsupported") from None
        scalar_type: type[np.generic] = getattr(ml_dtypes, name)
        return np.dtype(scalar_type)
    return np.dtype(name)


def to_python(tensor: _core.Tensor) -> Any:
    if (array := tensor.array()) is not None:
        return array
    match tensor.dtype:
        case "none":
            return None
        case "sequence":
            return tensor.score_dicts() or [to_python(item) for item in tensor.items()]
        case "map":
            keys, values = (to_python(item).tolist() for item in tensor.items())
            return dict(zip(keys, values, strict=True))
        case "string":
            return np.array(tensor.strings(), object).reshape(tensor.shape)
        case dtype:
            return tensor.bytes().view(numpy_dtype(dtype)).reshape(tensor.shape)


def _array_to_tensor(value: Any, dtype: str) -> _core.Tensor:
    """Only an array that is not contiguous, or not in this machine's byte order, is copied."""
    # Plain Python numbers have no type of their own, so they take the model's.
    is_plain = not isinstance(value, np.generic) and isinstance(value, list | tuple | int | float)
    takes_dtype = is_plain and dtype not in ("undefined", "string")
    array = np.asarray(value, dtype=numpy_dtype(dtype) if takes_dtype else None)
    if array.dtype.kind in "OSUT":
        texts = [
            s.decode(errors="surrogateescape") if isinstance(s, bytes) else s for s in array.flat
        ]
        if not all(isinstance(text, str) for text in texts):
            raise TypeError(f"it holds objects other than strings, in a {type(value).__name__}")
        return _core.Tensor.of_strings(array.shape, texts)
    if array.dtype.byteorder == ">":
        array = array.astype(array.dtype.newbyteorder("="))
    data = np.ascontiguousarray(array).reshape(-1).view(np.uint8)
    return _core.Tensor.borrow(array.dtype.name, array.shape, data)


def to_tensor(value: Any, expected: _core.TensorInfo | None = None) -> _core.Tensor:
    if type(value) is np.ndarray and (tensor := _core.Tensor.of_array(value)):
        return tensor
    dtype = expected.dtype if expected else "undefined"
    parts = expected.parts if expected else []
    if value is None:
        return _core.Tensor.none()
    if isinstance(value, Mapping):
        key_type, value_type = (
            [part.dtype for part in parts] if dtype == "map" else ["undefined"] * 2
        )
        keys, values = list(value), list(value.values())
        return _core.Tensor.map(
            _array_to_tensor(keys, key_type), _array_to_tensor(values, value_type)
        )
    if isinstance(value, list | tuple) and (dtype == "sequence" or expected is None):
        return _core.Tensor.sequence(
            [to_tensor(item, parts[0] if parts else None) for item in value]
        )
    return _array_to_tensor(value, dtype)


def _refuse_feed(inputs: Mapping[str, _core.TensorInfo]) -> NoReturn:
    raise Error(f"the inputs must be a dict of arrays by name, which are {list(inputs)}")


def to_tensors(feed: Feed, inputs: Mapping[str, _core.TensorInfo]) -> dict[str, _core.Tensor]:
    # Asking for a Mapping is slow enough to show in a short run.
    if type(feed) is not dict and not isinstance(feed, Mapping):
        _refuse_feed(inputs)
    tensors = {}
    for name, value in feed.items():
        if not isinstance(name, str):
            _refuse_feed(inputs)
        try:
            tensors[name] = to_tensor(value, inputs.get(name))
        except (TypeError, ValueError, OverflowError, Error) as error:
            message = f"the input {name!r} is no array that a model can take ({error})"
            raise Error(f"{message}; give a NumPy array", "invalid_input") from None
    return tensors


def by_name(infos: list[_core.TensorInfo]) -> dict[str, _core.TensorInfo]:
    return {info.name: info for info in infos}
