"""The arguments that say what goes into a model that is run or weighed."""

from collections.abc import Mapping, Sequence

from kerf import _core
from kerf._arrays import Feed, by_name, to_tensors
from kerf._error import whole_number

Shapes = Mapping[str, Sequence[int] | str]
"""Whole shapes by input, as sizes or as "1x3x640x640"."""
Dims = Mapping[str, int]
"""The sizes of named axes."""


def to_shapes(shapes: Shapes | None) -> dict[str, list[int]]:
    def to_shape(name: str, shape: Sequence[int] | str) -> list[int]:
        if isinstance(shape, str):
            return _core.parse_shape(shape)
        return [whole_number(f"a size of {name!r}", size) for size in shape]

    return {name: to_shape(name, shape) for name, shape in (shapes or {}).items()}


def given_inputs(model: _core.Model | _core.Pipeline, feed: Feed | None) -> dict[str, _core.Tensor]:
    return {} if feed is None else to_tensors(feed, by_name(model.inputs()))


def sample_options(
    given: dict[str, _core.Tensor], shapes: Shapes | None, dims: Dims | None, seed: int = 0
) -> _core.SampleOptions:
    sizes = {
        name: whole_number(f"the size of {name!r}", size) for name, size in (dims or {}).items()
    }
    return _core.SampleOptions(given, to_shapes(shapes), sizes, whole_number("seed", seed))
