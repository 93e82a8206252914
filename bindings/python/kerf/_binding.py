"""ONNX Runtime's `OrtValue` and `IOBinding`, for values in the processor's memory."""

import ctypes
import math
from collections.abc import Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import DTypeLike

from kerf import _core
from kerf._arrays import Array, numpy_dtype
from kerf._error import Error, whole_number
from kerf._options import RunOptions

if TYPE_CHECKING:
    from kerf._session import InferenceSession

ElementType = DTypeLike | int
"""A NumPy type, or a number of onnx.TensorProto.DataType."""

_DTYPES_BY_NUMBER = dict(enumerate([
    "float32", "uint8", "int8", "uint16", "int16", "int32", "int64", "object", "bool", "float16",
    "float64", "uint32", "uint64", "complex64", "complex128", "bfloat16",
], start=1))  # fmt: skip


def _require_cpu(device_type: str) -> None:
    if device_type != "cpu":
        raise Error(f"Kerf keeps no values on {device_type!r}; give 'cpu'", "unsupported")


def _to_dtype(element_type: ElementType | None) -> np.dtype[Any]:
    with suppress(KeyError, TypeError):
        if isinstance(element_type, int):
            name = _DTYPES_BY_NUMBER[element_type]
            return np.dtype(name) if name == "object" else numpy_dtype(name)
        if element_type is not None:
            return np.dtype(element_type)
    raise Error(f"{element_type!r} is no element type; give one such as np.float32")


def _to_shape(shape: Sequence[int] | None) -> list[int]:
    if shape is None or not hasattr(shape, "__iter__"):
        raise Error(f"the shape is {shape!r}; give a list of sizes")
    return [whole_number("a size", size) for size in shape]


def _array_at(address: int, element_type: ElementType | None, shape: Sequence[int] | None) -> Array:
    """A view of memory that the caller keeps alive."""
    dtype, sizes = _to_dtype(element_type), _to_shape(shape)
    if dtype.hasobject:
        raise Error("strings cannot be bound by address; bind an array of them")
    if math.prod(sizes) == 0:
        return np.empty(sizes, dtype)
    if not isinstance(address, int) or address <= 0:
        raise Error(f"buffer_ptr is {address!r}; give the address of the first element")
    memory = (ctypes.c_byte * (math.prod(sizes) * dtype.itemsize)).from_address(address)
    return np.frombuffer(memoryview(memory), dtype).reshape(sizes)


class OrtValue:
    """An input or a result. One that is made from an array shares its memory."""

    def __init__(self, value: Any) -> None:
        self._value = value

    @staticmethod
    def ortvalue_from_numpy(
        numpy_obj: Array, device_type: str = "cpu", device_id: int = 0
    ) -> "OrtValue":
        """A value on the array itself, or on a copy if that is not contiguous."""
        _require_cpu(device_type)
        if not isinstance(numpy_obj, np.ndarray):
            raise Error(f"the value is a {type(numpy_obj).__name__}; give a NumPy array")
        return OrtValue(np.asarray(numpy_obj, order="C"))

    @staticmethod
    def ortvalue_from_shape_and_type(
        shape: Sequence[int],
        element_type: ElementType,
        device_type: str = "cpu",
        device_id: int = 0,
    ) -> "OrtValue":
        """A tensor of zeros."""
        _require_cpu(device_type)
        return OrtValue(np.zeros(_to_shape(shape), _to_dtype(element_type)))

    def numpy(self) -> Array:
        """The tensor itself, and no copy."""
        if not isinstance(self._value, np.ndarray):
            raise Error("the value is no tensor; get it from `run` or `copy_outputs_to_cpu`")
        return self._value

    def shape(self) -> list[int]:
        """The tensor's sizes."""
        return list(self.numpy().shape)

    def data_type(self) -> str:
        """As ONNX spells it, such as `tensor(float)`."""
        dtype = self.numpy().dtype
        name = "string" if dtype.kind in "OSUT" else dtype.name
        return f"tensor({_core.TensorInfo(name, None).onnx_type})"

    def element_type(self) -> int:
        """Its number in onnx.TensorProto.DataType."""
        dtype = self.numpy().dtype
        name = "object" if dtype.kind in "OSUT" else dtype.name
        for number, known in _DTYPES_BY_NUMBER.items():
            if known == name:
                return number
        raise Error(f"no number is known for {name}; use data_type()", "unsupported")

    def data_ptr(self) -> int:
        """The first element's address."""
        return self.numpy().ctypes.data

    def tensor_size_in_bytes(self) -> int:
        """Of its elements together."""
        return self.numpy().nbytes

    def device_name(self) -> str:
        """Values stay on the CPU, whichever provider runs."""
        return "cpu"

    def has_value(self) -> bool:
        """False for an optional that is empty."""
        return self._value is not None

    def is_tensor(self) -> bool:
        """Whether `numpy` has an answer."""
        return isinstance(self._value, np.ndarray)

    def is_tensor_sequence(self) -> bool:
        """Whether it is a list of values."""
        return isinstance(self._value, list)

    def is_sparse_tensor(self) -> bool:
        """Kerf has only dense ones."""
        return False

    def update_inplace(self, np_arr: Array) -> None:
        """Copies in an array of the same type and shape."""
        self._fill(np.asarray(np_arr), "the array")

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> Array:
        return np.array(self.numpy(), dtype) if copy else np.asarray(self.numpy(), dtype)

    def _fill(self, source: Array, what: str) -> None:
        target = self.numpy()
        if (source.dtype, source.shape) != (target.dtype, target.shape):
            raise Error(
                f"{what} is {source.dtype}{list(source.shape)}, but the value that it goes into "
                f"is {target.dtype}{list(target.shape)}; make the two alike",
                "invalid_input",
            )
        if not target.flags.writeable:
            raise Error(f"{what} cannot go into a read-only array; give a copy", "invalid_input")
        np.copyto(target, source)


def _require_value(ortvalue: OrtValue) -> OrtValue:
    if not isinstance(ortvalue, OrtValue):
        raise Error(f"the value is a {type(ortvalue).__name__}; give a kerf.OrtValue")
    return ortvalue


class IOBinding:
    """Inputs and outputs that are named once for many runs.

    Inputs are read in place. A result is copied into the memory that is bound for it, if any.
    """

    def __init__(self, session: "InferenceSession") -> None:
        self._inputs: dict[str, Any] = {}
        self._targets: dict[str, OrtValue | None] = {}
        self._results: list[OrtValue] | None = None

    def bind_cpu_input(self, name: str, arr_on_cpu: Any) -> None:
        """Takes what a feed of `run` may hold."""
        self._inputs[name] = arr_on_cpu

    def bind_ortvalue_input(self, name: str, ortvalue: OrtValue) -> None:
        """Each run reads what the value holds then."""
        self._inputs[name] = _require_value(ortvalue)._value

    def bind_input(
        self,
        name: str,
        device_type: str,
        device_id: int,
        element_type: ElementType,
        shape: Sequence[int],
        buffer_ptr: int,
    ) -> None:
        """Binds memory by its address. The caller keeps it alive."""
        _require_cpu(device_type)
        self._inputs[name] = _array_at(buffer_ptr, element_type, shape)

    def bind_output(
        self,
        name: str,
        device_type: str = "cpu",
        device_id: int = 0,
        element_type: ElementType | None = None,
        shape: Sequence[int] | None = None,
        buffer_ptr: int | None = None,
    ) -> None:
        """Without `buffer_ptr`, each run makes a new result."""
        _require_cpu(device_type)
        self._targets[name] = (
            None if buffer_ptr is None else OrtValue(_array_at(buffer_ptr, element_type, shape))
        )

    def bind_ortvalue_output(self, name: str, ortvalue: OrtValue) -> None:
        """Each run fills the value, which must have the result's type and shape."""
        self._targets[name] = _require_value(ortvalue)

    def get_outputs(self) -> list[OrtValue]:
        """The last run's results, in the order in which they were bound."""
        if self._results is None:
            raise Error("there are no results yet; call run_with_iobinding first")
        return list(self._results)

    def copy_outputs_to_cpu(self) -> list[Any]:
        """The last run's results, as arrays that no later run changes."""
        return [v.numpy().copy() if v.is_tensor() else v._value for v in self.get_outputs()]

    def clear_binding_inputs(self) -> None:
        """Forgets every input."""
        self._inputs.clear()

    def clear_binding_outputs(self) -> None:
        """Forgets every output, and the last run's results."""
        self._targets.clear()
        self._results = None

    def synchronize_inputs(self) -> None:
        """Nothing is ever pending on the processor."""

    def synchronize_outputs(self) -> None:
        """Nothing is ever pending on the processor."""

    def _run(self, session: "InferenceSession", options: RunOptions | None) -> None:
        if not self._targets:
            raise Error("no output is bound; name each with bind_output")
        results = session.run(list(self._targets), self._inputs, options)
        values = []
        for (name, target), result in zip(self._targets.items(), results, strict=True):
            if target is not None:
                target._fill(OrtValue(result).numpy(), f"the output {name!r}")
            values.append(OrtValue(result) if target is None else target)
        self._results = values
