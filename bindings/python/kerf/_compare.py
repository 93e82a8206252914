"""`kerf compare` as a function."""

from collections.abc import Mapping, Sequence
from typing import Any

from kerf import _core
from kerf._arrays import Array, Feed, by_name, to_tensors
from kerf._commands import Report, _report
from kerf._error import Error
from kerf._model import PipelineSource
from kerf._options import Providers, SessionOptions, to_core_options
from kerf._paths import PathLike, is_path, to_path
from kerf._samples import Dims, Shapes, given_inputs, sample_options
from kerf._session import open_as_trusted
from kerf._verify import to_tolerance

Expected = PathLike | Feed | Sequence[Any] | Array


def _expected_tensors(expect: Any, model: _core.Pipeline) -> dict[str, _core.Tensor]:
    if is_path(expect):
        return _core.load_tensors(to_path(expect))
    if not isinstance(expect, Mapping):
        values = expect if isinstance(expect, list | tuple) else [expect]
        expect = {f"arr_{position}": value for position, value in enumerate(values)}
    return to_tensors(expect, by_name(model.inputs() + model.outputs()))


def compare(
    a: PipelineSource,
    b: PipelineSource | None = None,
    *,
    expect: Expected | None = None,
    inputs: Feed | None = None,
    tolerance: float | None = None,
    shapes: Shapes | None = None,
    dims: Dims | None = None,
    seed: int = 0,
    options: SessionOptions | None = None,
    providers: Providers | None = None,
    b_options: SessionOptions | None = None,
    b_providers: Providers | None = None,
    outputs_only: bool = False,
) -> Report:
    """Holds `b` against `a` on the same inputs, or `a` against what is expected of it.

    `b` runs as `a` does unless it has options or providers of its own, and with those it may be
    left out, to run `a` in two ways. `expect` is a file, a dict by tensor name, or the outputs in
    their order. A difference raises nothing: the report's "agree" is False.

    The digest and the keys in `options` are those of `a` alone, and `b_options` has those of `b`.
    """
    has_second = b is not None or b_options is not None or b_providers is not None
    if has_second == (expect is not None):
        raise Error("say what to compare with: either b, b_options or b_providers, or expect")
    first = open_as_trusted(a, options)
    settings = _core.CompareOptions(
        sample_options(given_inputs(first, inputs), shapes, dims, seed),
        to_tolerance(tolerance),
        to_core_options(options, providers),
        to_core_options(b_options or options, providers if b_providers is None else b_providers),
        not outputs_only,
    )
    if not has_second:
        return _report(_core.compare(first, _expected_tensors(expect, first), settings))
    second = first if b is None else open_as_trusted(b, b_options)
    return _report(_core.compare(first, second, settings))
