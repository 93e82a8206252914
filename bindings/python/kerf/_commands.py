"""The commands of the `kerf` program as functions. A report is the dict that `--json` prints.

`shapes` gives whole input shapes, as sizes or as "1x3x640x640", and `dims` the sizes of named axes.
"""

import json
import os
from collections.abc import Mapping, Sequence
from typing import Any

from kerf import _core
from kerf._arrays import Array, Feed, by_name, to_python, to_tensors
from kerf._error import Error, name_list, whole_number
from kerf._model import (
    ModelSource,
    PathLike,
    PipelineSource,
    Stages,
    is_path,
    open_model,
    open_pipeline,
    to_path,
)
from kerf._options import SessionOptions, to_core_options
from kerf._session import open_session

Shapes = Mapping[str, Sequence[int] | str]
Dims = Mapping[str, int]
Report = dict[str, Any]


def _samples(
    model: _core.Pipeline,
    inputs: Feed | None,
    shapes: Shapes | None,
    dims: Dims | None,
    seed: int = 0,
) -> _core.SampleOptions:
    def to_shape(name: str, shape: Sequence[int] | str) -> list[int]:
        if isinstance(shape, str):
            return _core.parse_shape(shape)
        return [whole_number(f"a size of {name!r}", size) for size in shape]

    return _core.SampleOptions(
        to_tensors({} if inputs is None else inputs, by_name(model.inputs())),
        {name: to_shape(name, shape) for name, shape in (shapes or {}).items()},
        {name: whole_number(f"the size of {name!r}", size) for name, size in (dims or {}).items()},
        whole_number("seed", seed),
    )


def _report(text: str) -> Report:
    report: Report = json.loads(text)
    return report


def info(
    model: PipelineSource,
    *,
    nodes: bool = False,
    shapes: Shapes | None = None,
    dims: Dims | None = None,
    options: SessionOptions | None = None,
) -> Report:
    """Versions, inputs, outputs, operators, weights, compute and memory, without running."""
    pipeline = open_pipeline(model)
    samples = _samples(pipeline, None, shapes, dims)
    return _report(_core.summarize(pipeline, samples, bool(nodes), to_core_options(options)))


def check(model: PipelineSource) -> Report:
    """Lists every fault under "errors" and "warnings", and predicts whether the model will run."""
    return _report(_core.check(to_path(model) if is_path(model) else open_pipeline(model)))


def supported_operators() -> dict[str, list[str]]:
    """The operators that sessions can run, by domain."""
    return _core.supported_operators()


def sample_inputs(
    model: PipelineSource, *, shapes: Shapes | None = None, dims: Dims | None = None, seed: int = 0
) -> dict[str, Array]:
    """Seeded random inputs. An open axis gets the smallest size that the model accepts."""
    pipeline = open_pipeline(model)
    tensors = _core.sample_inputs(pipeline, _samples(pipeline, None, shapes, dims, seed))
    return {name: to_python(tensor) for name, tensor in tensors.items()}


def run(
    model: PipelineSource,
    inputs: Feed | None = None,
    *,
    fetch: Sequence[str] | None = None,
    random: bool = False,
    shapes: Shapes | None = None,
    dims: Dims | None = None,
    seed: int = 0,
    options: SessionOptions | None = None,
) -> dict[str, Array]:
    """Runs the model once. With `random`, the inputs that are not given are made up."""
    session = open_session(model, options)
    pipeline = session.model()
    if random:
        tensors = _core.sample_inputs(pipeline, _samples(pipeline, inputs, shapes, dims, seed))
    else:
        tensors = to_tensors({} if inputs is None else inputs, by_name(pipeline.inputs()))
    names = name_list("fetch", fetch) if fetch else [output.name for output in pipeline.outputs()]
    return dict(zip(names, map(to_python, session.run(tensors, names)), strict=True))


def bench(
    model: PipelineSource,
    inputs: Feed | None = None,
    *,
    runs: int | None = None,
    seconds: float = 2,
    shapes: Shapes | None = None,
    dims: Dims | None = None,
    options: SessionOptions | None = None,
    stream: bool = False,
) -> Report:
    """Measures loading, the first run, latency, the process's peak memory and each layer.

    With `stream`, it also measures the throughput of `InferenceSession.run_stream`.
    """
    pipeline = open_pipeline(model)
    return _report(
        _core.benchmark(
            to_path(model) if is_path(model) else pipeline,
            to_core_options(options),
            _samples(pipeline, inputs, shapes, dims),
            None if runs is None else whole_number("runs", runs),
            seconds,
            bool(stream),
        )
    )


def _split(
    model: ModelSource,
    parts: int | None,
    at: Sequence[str] | None,
    verify: bool,
    tolerance: float | None = None,
    inputs: Feed | None = None,
    shapes: Shapes | None = None,
    dims: Dims | None = None,
) -> _core.Split:
    handle = open_model(model)
    return _core.split(
        handle,
        None if parts is None else whole_number("the number of parts", parts),
        name_list("the places to cut", at or []),
        bool(verify),
        tolerance,
        _samples(_core.Pipeline(handle), inputs, shapes, dims),
    )


def split(
    model: ModelSource,
    output: PathLike | None = None,
    *,
    parts: int | None = None,
    at: Sequence[str] | None = None,
    verify: bool = True,
    tolerance: float | None = None,
    inputs: Feed | None = None,
    shapes: Shapes | None = None,
    dims: Dims | None = None,
) -> Stages:
    """Cuts into `parts` of equal compute, or after the tensors or nodes that `at` names.

    The stages are written only if `output` names a folder.
    """
    stages = Stages(_split(model, parts, at, verify, tolerance, inputs, shapes, dims))
    if output is not None:
        stages.save(output)
    return stages


def split_model(
    model: ModelSource,
    mode: str | None = None,
    num_splits: int | None = None,
    *,
    split_points: Sequence[str] | None = None,
    output_prefix: PathLike | None = None,
    verbose: bool = False,
    verify: bool = True,
) -> Stages:
    """Cuts a model into `num_splits` stages ("layer") or at `split_points` ("custom").

    The mode follows from the other arguments, and with none the model is cut in two. An
    `output_prefix` of "out/part_" writes out/part_1.onnx... and out/part_pipeline.json.
    """
    if mode not in (None, "layer", "custom"):
        raise Error(f"the mode is {mode!r}; give 'layer' or 'custom'")
    if mode is not None and (mode == "custom") != bool(split_points):
        raise Error("give split_points with mode='custom', and num_splits with mode='layer'")
    result = _split(model, num_splits, split_points, verify)
    stages = Stages(result)
    if output_prefix is not None:
        stages.save(*os.path.split(to_path(output_prefix)))
    if verbose:
        print(result.text(), end="")
    return stages
