"""The commands of the `kerf` program as functions. A report is the dict that `--json` prints.

`shapes` gives whole input shapes, as sizes or as "1x3x640x640", and `dims` the sizes of named axes.
"""

import json
from collections.abc import Sequence
from typing import Any

from kerf import _core
from kerf._arrays import Array, Feed, to_python
from kerf._display import PrintedReport
from kerf._error import Error, name_list, whole_number
from kerf._model import PipelineSource, open_pipeline, path_or_pipeline
from kerf._options import Providers, SessionOptions, to_core_options
from kerf._samples import Dims, Shapes, given_inputs, sample_options
from kerf._session import open_as_trusted, open_session

Report = dict[str, Any]


def _report(text: str) -> Report:
    report: Report = json.loads(text)
    return report


def info(
    model: PipelineSource,
    *,
    nodes: bool = False,
    weights: bool | str = False,
    shapes: Shapes | None = None,
    dims: Dims | None = None,
    options: SessionOptions | None = None,
    providers: Providers | None = None,
) -> Report:
    """Versions, inputs, outputs, operators, weights, compute and memory, without running.

    `nodes` adds each node's attributes, shapes and cost. `weights` adds the statistics of all
    weights, or of those whose names contain the given text or fit its `*` and `?`. With
    `providers`, "partition" says which nodes go where, and why.
    """
    if not isinstance(weights, bool | str):
        raise Error(f"weights is {weights!r}; give True, or a pattern such as '*.bias'")
    pattern = weights if isinstance(weights, str) else "" if weights else None
    session = to_core_options(options, providers)
    samples = sample_options({}, shapes, dims)
    pipeline = open_as_trusted(model, options)
    return PrintedReport(_core.summarize(pipeline, samples, bool(nodes), session, pattern))


def check(model: PipelineSource) -> Report:
    """Lists every fault under "errors" and "warnings", and predicts whether the model will run."""
    return _report(_core.check(path_or_pipeline(model)))


def supported_operators() -> dict[str, list[str]]:
    """The operators that sessions can run, by domain."""
    return _core.supported_operators()


def sample_inputs(
    model: PipelineSource, *, shapes: Shapes | None = None, dims: Dims | None = None, seed: int = 0
) -> dict[str, Array]:
    """Seeded random inputs. An open axis gets the smallest size that the model accepts."""
    tensors = _core.sample_inputs(open_pipeline(model), sample_options({}, shapes, dims, seed))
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
    providers: Providers | None = None,
) -> dict[str, Array]:
    """Runs the model once. With `random`, the inputs that are not given are made up."""
    session = open_session(model, options, providers)
    pipeline = session.model()
    tensors = given_inputs(pipeline, inputs)
    if random:
        tensors = _core.sample_inputs(pipeline, sample_options(tensors, shapes, dims, seed))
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
    providers: Providers | None = None,
    seed: int = 0,
) -> Report:
    """Measures loading, the first run, latency, the process's peak memory and each layer.

    With `stream`, it also measures the throughput of `InferenceSession.run_stream`. With
    `providers`, it also times each of them by itself, and the CPU.
    """
    session = to_core_options(options, providers)
    given = {} if inputs is None else given_inputs(open_as_trusted(model, options), inputs)
    return _report(
        _core.benchmark(
            path_or_pipeline(model),
            session,
            sample_options(given, shapes, dims, seed),
            None if runs is None else whole_number("runs", runs),
            seconds,
            bool(stream),
        )
    )
