"""Building and editing graphs."""

from collections.abc import Callable, Sequence
from functools import wraps
from typing import Any, ParamSpec, TypeVar

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from kerf import _core
from kerf._arrays import to_tensor
from kerf._error import Error, name_list, whole_number
from kerf._model import Model, ModelSource, open_model

Sizes = Sequence[int | str | None]
Operand = str | ArrayLike | None
"""A tensor's name, the values of a new constant, or None for an omitted input."""

_Arguments = ParamSpec("_Arguments")
_Result = TypeVar("_Result")


def _checked(method: Callable[_Arguments, _Result]) -> Callable[_Arguments, _Result]:
    """Makes an Error of an argument that the library cannot take."""

    @wraps(method)
    def call(*arguments: _Arguments.args, **keywords: _Arguments.kwargs) -> _Result:
        try:
            return method(*arguments, **keywords)
        except (TypeError, ValueError, OverflowError) as error:
            name = method.__qualname__
            raise Error(f"{name} cannot take these arguments; see help(kerf.{name})") from error

    return call


def _tensor(values: ArrayLike) -> _core.Tensor:
    """Python's own floats become float32, which is what models compute in."""
    array = np.asarray(values)
    if array.dtype == np.float64 and not isinstance(values, np.ndarray | np.generic):
        array = array.astype(np.float32)
    return to_tensor(array)


def _attribute(value: Any) -> object:
    if isinstance(value, np.ndarray):
        return _tensor(value)
    if isinstance(value, list | tuple):
        return [_attribute(item) for item in value]
    if isinstance(value, float | np.floating):
        return float(np.float32(value))
    return int(value) if isinstance(value, bool | np.integer) else value


def _info(dtype: DTypeLike, shape: Sizes | None) -> _core.TensorInfo:
    return _core.TensorInfo(dtype if isinstance(dtype, str) else np.dtype(dtype).name, shape)


class ModelEditor:
    """Builds a model, from nothing or from a copy of another. Weights are shared, not copied.

    Tensors go by their names, and a node by its own or by that of an output. Nodes may be added in
    any order. The source, and sessions that run it, never change.
    """

    def __init__(self, model: ModelSource | None = None, *, opset: int | None = None) -> None:
        """`opset` is for a new model, and is 17 unless given."""
        if model is not None and opset is not None:
            raise Error("a model keeps its opset; change that with kerf.convert(model, opset=N)")
        version = whole_number("opset", 17 if opset is None else opset)
        self._handle = _core.ModelEditor(version if model is None else open_model(model))

    @_checked
    def add_input(self, name: str, dtype: DTypeLike, shape: Sizes) -> str:
        """Returns `name`. If a node or a weight gave that tensor, the input takes its place."""
        self._handle.add_input(name, _info(dtype, shape))
        return name

    @_checked
    def remove_input(self, name: str) -> None:
        """What reads it must get it elsewhere before the model is built."""
        self._handle.remove_input(name)

    @_checked
    def add_output(
        self, name: str, dtype: DTypeLike | None = None, shape: Sizes | None = None
    ) -> None:
        """The type and the shape are needed only where they cannot be inferred."""
        if dtype is None and shape is not None:
            raise Error(f"the output {name!r} has a shape but no dtype; give both or neither")
        self._handle.add_output(name, None if dtype is None else _info(dtype, shape))

    @_checked
    def remove_output(self, name: str) -> None:
        """The nodes that compute it stay until `remove_unused`."""
        self._handle.remove_output(name)

    @_checked
    def set_initializer(self, name: str, values: ArrayLike) -> str:
        """Adds or replaces a weight, with a copy of the values. Returns `name`."""
        self._handle.set_initializer(name, _tensor(values))
        return name

    @_checked
    def remove_initializer(self, name: str) -> None:
        """What reads it must get it elsewhere before the model is built."""
        self._handle.remove_initializer(name)

    @_checked
    def add_node(
        self,
        op_type: str,
        inputs: Sequence[Operand],
        outputs: Sequence[str] | str = (),
        *,
        name: str = "",
        domain: str = "",
        **attributes: Any,
    ) -> str:
        """Returns the name of the first output, which is made up if `outputs` is empty."""
        node = self._node(op_type, inputs, outputs, attributes, name, domain)
        return self._handle.add_node(node)[0]

    @_checked
    def replace_node(
        self,
        node: str,
        op_type: str,
        inputs: Sequence[Operand] = (),
        outputs: Sequence[str] | str = (),
        *,
        name: str = "",
        domain: str = "",
        **attributes: Any,
    ) -> str:
        """Like add_node, but inputs, outputs and name are the old node's unless given."""
        new = self._node(op_type, inputs, outputs, attributes, name, domain)
        return self._handle.replace_node(node, new)[0]

    @_checked
    def remove_node(self, node: str) -> None:
        """What reads its outputs must get them elsewhere before the model is built."""
        self._handle.remove_node(node)

    @_checked
    def bypass_node(self, node: str) -> None:
        """Removes a node, and passes its first input on in place of its first output."""
        self._handle.bypass_node(node)

    @_checked
    def set_node_input(self, node: str, index: int, tensor: Operand) -> None:
        """Takes the name of a tensor, or the values of a new constant."""
        self._handle.set_node_input(node, whole_number("index", index), self._operand(tensor))

    @_checked
    def set_attribute(self, node: str, name: str, value: Any) -> None:
        """Adds or replaces it."""
        self._handle.set_attribute(node, name, _attribute(value))

    @_checked
    def replace_uses(self, tensor: str, replacement: str) -> None:
        """Makes nodes read `replacement`, but for those that it is computed by."""
        self._handle.replace_uses(tensor, replacement)

    @_checked
    def rename(self, tensor: str, name: str) -> None:
        """Gives a tensor another name, wherever it is read."""
        self._handle.rename(tensor, name)

    def remove_unused(self) -> None:
        """Removes the nodes and weights that no output needs."""
        self._handle.remove_unused()

    @_checked
    def set_metadata(self, key: str, value: str) -> None:
        """Adds or replaces an entry."""
        self._handle.set_metadata(key, value)

    @_checked
    def remove_metadata(self, key: str) -> None:
        """Removes an entry."""
        self._handle.remove_metadata(key)

    @_checked
    def import_domain(self, domain: str, version: int) -> None:
        """Without this, the first node of a new domain imports its version 1."""
        self._handle.import_domain(domain, version)

    def build(self) -> Model:
        """Sorts, checks and returns the model. Later edits leave that one as it is."""
        return Model(self._handle.build())

    def _operand(self, operand: Operand) -> str:
        if operand is None or isinstance(operand, str):
            return operand or ""
        return self._handle.add_constant(_tensor(operand))

    def _node(
        self,
        op_type: str,
        inputs: Sequence[Operand],
        outputs: Sequence[str] | str,
        attributes: dict[str, Any],
        name: str,
        domain: str,
    ) -> _core.NewNode:
        return _core.NewNode(
            op_type,
            [self._operand(operand) for operand in ([inputs] if type(inputs) is str else inputs)],
            name_list("outputs", outputs),
            {key: _attribute(value) for key, value in attributes.items()},
            name,
            domain,
        )
