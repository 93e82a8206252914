"""NumPy arrays to tensors and back. Both ways share memory wherever they can."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kerf import _core
from kerf._error import Error

Array = NDArray[Any]
Feed = Mapping[str, Any]


def to_array(tensor: _core.Tensor) -> Array:
    try:
        dtype = np.dtype(tensor.dtype)
        return tensor.bytes().view(dtype).reshape(tensor.shape)
    except (TypeError, ValueError):
        message = f"NumPy cannot hold a tensor of {tensor.dtype}; have the model cast it to float32"
        raise Error(message, "unsupported") from None


def to_tensor(name: str, value: Any, expected_dtype: str | None) -> _core.Tensor:
    """Only an array that is not contiguous, or not in this machine's byte order, is copied."""
    try:
        # Plain Python numbers have no type of their own, so they take the model's.
        is_plain = not isinstance(value, np.generic) and isinstance(
            value, list | tuple | int | float
        )
        array = np.asarray(value, dtype=expected_dtype if is_plain else None)
        if array.dtype.kind in "OSUMm":
            raise TypeError(f"it is {type(value).__name__} with elements of {array.dtype}")
        array = array.astype(array.dtype.newbyteorder("="), order="C", copy=False)
        return _core.Tensor.borrow(array.dtype.name, array.shape, array.reshape(-1).view(np.uint8))
    except (TypeError, ValueError, OverflowError, Error) as error:
        message = f"the input {name!r} is no numeric array ({error}); give a NumPy array"
        raise Error(message, "invalid_input") from None


def to_tensors(feed: Feed, dtypes: Mapping[str, str]) -> dict[str, _core.Tensor]:
    if not isinstance(feed, Mapping) or not all(isinstance(name, str) for name in feed):
        raise Error(f"the inputs must be a dict of arrays by name, which are {list(dtypes)}")
    return {name: to_tensor(name, value, dtypes.get(name)) for name, value in feed.items()}
