"""A model's weights as NumPy arrays on its mapped file."""

import math
from collections.abc import Iterator, Mapping

from kerf import _core
from kerf._arrays import Array, to_python
from kerf._display import format_type, html_table


class Weights(Mapping[str, Array]):
    """Weights by name. Each is a read-only view, and its pages are read when they are touched.

    A view keeps the file mapped, so it may outlive its model. Only what the file does not hold as
    an array is decoded: strings, sparse weights, types of under 8 bits, and lists of integers.
    """

    def __init__(self, model: _core.Model, *, initializers_only: bool = False) -> None:
        self._weights = _core.Weights(_core.Pipeline(model))
        # The main graph's initializers come first.
        count = len(model.initializers()) if initializers_only else len(self._weights)
        self._indices: dict[str, int] = {}
        for index in range(count):
            info = self._weights.info(index)
            name = f"{info.scope}/{info.name}" if info.scope else info.name
            while name in self._indices:  # Nodes may share a name, and so may their scopes.
                name += f"#{index}"
            self._indices[name] = index

    def __getitem__(self, name: str) -> Array:
        array: Array = to_python(self._weights.view(self._indices[name]))
        array.flags.writeable = False
        return array

    def __contains__(self, name: object) -> bool:
        return name in self._indices

    def __iter__(self) -> Iterator[str]:
        return iter(self._indices)

    def __len__(self) -> int:
        return len(self._indices)

    @property
    def parameters(self) -> int:
        """The number of all their elements."""
        return sum(math.prod(self._weights.info(index).shape) for index in self._indices.values())

    def __repr__(self) -> str:
        return f"<kerf.Weights: {len(self)} tensors, {self.parameters:,} parameters>"

    def _repr_html_(self) -> str:
        infos = {name: self._weights.info(index) for name, index in self._indices.items()}
        rows = [(name, format_type(info.dtype, info.shape)) for name, info in infos.items()]
        return html_table(["Weight", "Type"], rows)
