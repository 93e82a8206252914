"""`kerf split`, `kerf extract` and `kerf merge` as functions."""

import json
import operator
import os
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, TypeAlias

from kerf import _core
from kerf._arrays import Feed
from kerf._error import Error, name_list, whole_number
from kerf._model import (
    ModelSource,
    PipelineSource,
    ReportedModel,
    Stages,
    delivered,
    open_model,
    open_pipeline,
)
from kerf._paths import PathLike, is_path, to_path
from kerf._samples import Dims, Shapes
from kerf._verify import verify_options

Names: TypeAlias = Sequence[str] | str
Sizes: TypeAlias = Sequence[int | str] | int | str
OutputShapes: TypeAlias = Mapping[str, Sequence[int | str | None] | str]


def _listed(value: Any) -> list[Any]:
    if value is None:
        return []
    return list(value) if isinstance(value, Iterable) and not isinstance(value, str) else [value]


def _axis(size: Any) -> int | str | None:
    if size is None or isinstance(size, str):
        return size
    return None if operator.index(size) == -1 else whole_number("a size", size)


def _output_shapes(shapes: OutputShapes | None) -> list[tuple[str, _core.TensorInfo]]:
    def to_info(shape: Sequence[int | str | None] | str) -> _core.TensorInfo:
        if isinstance(shape, str):
            return _core.parse_output_shape(f"shape={shape}")
        return _core.TensorInfo("undefined", [_axis(size) for size in shape])

    try:
        return [(name + "", to_info(shape)) for name, shape in (shapes or {}).items()]
    except (TypeError, AttributeError):
        example = "{'features': ['batch', 64]} or {'indices': 'int64:batch,10'}"
        raise Error(f"output_shapes is {shapes!r}; give it as {example}") from None


def split_options(
    parts: int | None, at: Names | None, by_op: Names | None, memory: Sizes | None
) -> _core.SplitOptions:
    options = _core.SplitOptions()
    options.parts = None if parts is None else whole_number("the number of parts", parts)
    options.at = name_list("the places to cut", _listed(at))
    options.by_op = name_list("the operators to cut by", _listed(by_op))
    options.memory = [_core.parse_size(str(size)) for size in _listed(memory)]
    return options


def split_with(
    model: _core.Model,
    options: _core.SplitOptions,
    balance: str,
    output_shapes: OutputShapes | None,
    verify: _core.VerifyOptions,
) -> _core.Split:
    return _core.split(model, options, str(balance), _output_shapes(output_shapes), verify)


def split(
    model: ModelSource,
    output: PathLike | None = None,
    *,
    parts: int | None = None,
    balance: str = "compute",
    at: Names | None = None,
    by_op: Names | None = None,
    supported_ops: Names | None = None,
    memory: Sizes | None = None,
    fp16: Sequence[int] | int | bool = False,
    optimize: bool = False,
    output_shapes: OutputShapes | None = None,
    dry_run: bool = False,
    verify: bool = True,
    tolerance: float | None = None,
    inputs: Feed | None = None,
    shapes: Shapes | None = None,
    dims: Dims | None = None,
    seed: int = 0,
    threads: int = 0,
) -> Stages:
    """Cuts a model by one of `parts`, `at`, `by_op`, `supported_ops` and `memory`, or else in two.

    `parts` are even by `balance`: "compute", "weights" or "depth". `memory` is a size, or one for
    each device. `fp16` lists stages from 1 up, or is True for all. `output_shapes` gives the shapes
    that cannot be inferred. The stages are written only if `output` names a folder. A `dry_run`
    neither verifies nor writes, and adds memory and the best cut points to the report.

    `verify`, `tolerance`, `inputs`, `shapes`, `dims`, `seed` and `threads` say how it is verified.
    """
    handle = open_model(model)
    options = split_options(parts, at, by_op, memory)
    options.supported_ops = name_list("supported_ops", _listed(supported_ops))
    if isinstance(fp16, bool):
        options.fp16_all = fp16
    else:
        options.fp16 = [whole_number("a stage in fp16", stage) for stage in _listed(fp16)]
    options.optimize = bool(optimize)
    options.surveys = bool(dry_run)
    verify = verify and not dry_run
    checks = verify_options(handle, verify, tolerance, inputs, shapes, dims, seed, threads)
    result = split_with(handle, options, balance, output_shapes, checks)
    stages = Stages(result.pipeline, json.loads(result.json()))
    if output is not None and not dry_run:
        stages.save(output)
    return stages


def _is_same_file(source: str, output: str) -> bool:
    return os.path.exists(output) and os.path.samefile(source, output)


def extract(
    model: ModelSource,
    output: PathLike | None = None,
    *,
    from_: Names | None = None,
    to: Names | None = None,
    output_shapes: OutputShapes | None = None,
    verify: bool = True,
    tolerance: float | None = None,
    inputs: Feed | None = None,
    shapes: Shapes | None = None,
    dims: Dims | None = None,
    seed: int = 0,
    threads: int = 0,
) -> ReportedModel:
    """The network between the tensors `from_` and `to`, which default to the model's own ends.

    `verify`, `tolerance`, `inputs`, `shapes`, `dims`, `seed` and `threads` say how it is verified.
    The inputs and sizes are those of the whole model.
    """
    handle = open_model(model)
    if output is not None and is_path(model) and _is_same_file(to_path(model), to_path(output)):
        raise Error("the part would replace the whole model; choose another name")
    starts, ends = name_list("from_", _listed(from_)), name_list("to", _listed(to))
    checks = verify_options(handle, verify, tolerance, inputs, shapes, dims, seed, threads)
    result = _core.extract(handle, starts, ends, _output_shapes(output_shapes), checks)
    return delivered(ReportedModel, result, output)


def merge(
    pipeline: PipelineSource,
    output: PathLike | None = None,
    *,
    verify: bool = True,
    tolerance: float | None = None,
    inputs: Feed | None = None,
    shapes: Shapes | None = None,
    dims: Dims | None = None,
    seed: int = 0,
    threads: int = 0,
) -> ReportedModel:
    """The stages of a split as one model, verified against them.

    `verify`, `tolerance`, `inputs`, `shapes`, `dims`, `seed` and `threads` say how it is verified.
    """
    stages = open_pipeline(pipeline)
    checks = verify_options(stages, verify, tolerance, inputs, shapes, dims, seed, threads)
    return delivered(ReportedModel, _core.merge(stages, checks), output)
