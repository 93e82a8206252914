"""Splitting under the names that published tutorials use."""

import json
import os
from collections.abc import Mapping

from kerf import _core
from kerf._commands import sample_inputs
from kerf._convert import convert
from kerf._error import Error
from kerf._model import Model, ModelSource, Stages, load, open_model
from kerf._paths import PathLike, to_path
from kerf._split import Names, OutputShapes, Sizes, split_options, split_with
from kerf._verify import verify_options

DynamicDims = Mapping[str, Mapping[int, str]]

_ARGUMENTS_OF_MODES = {
    "layer": ["num_splits"],
    "op_type": ["op_types"],
    "custom": ["split_points"],
    "memory": ["num_splits", "memory"],
}


def load_model_mapped(path: PathLike) -> Model:
    """Opens a model of any size. Its weights stay in the file until they are used."""
    return load(to_path(path))


def _check_mode(mode: str | None, options: _core.SplitOptions) -> None:
    if mode is None:
        return
    if not isinstance(mode, str) or mode not in _ARGUMENTS_OF_MODES:
        raise Error(f"the mode is {mode!r}; give 'layer', 'op_type', 'custom' or 'memory'")
    given = {
        "num_splits": options.parts is not None,
        "op_types": bool(options.by_op),
        "split_points": bool(options.at),
        "memory": bool(options.memory),
    }
    wanted = _ARGUMENTS_OF_MODES[mode]
    others = [name for name, is_given in given.items() if is_given and name not in wanted]
    if others or not ("num_splits" in wanted or given[wanted[0]]):
        instead = f", and not {' or '.join(others)}" if others else ""
        raise Error(f"give {' or '.join(wanted)} with mode={mode!r}{instead}")


def _resized(model: Model, keeps_open: bool, dynamic: DynamicDims | None, verify: bool) -> Model:
    shapes = {} if keeps_open else {k: v.shape for k, v in sample_inputs(model).items()}
    if isinstance(dynamic, Mapping):
        # PyTorch's dynamic_axes lists the outputs too, whose axes follow from those of the inputs.
        outputs = {arg.name for arg in model.outputs} - {arg.name for arg in model.inputs}
        dynamic = {name: axes for name, axes in dynamic.items() if name not in outputs}
    if not shapes and not dynamic:
        return model
    return convert(model, shapes=shapes, dynamic=dynamic, verify=verify)


def split_model(
    model: ModelSource,
    mode: str | None = None,
    num_splits: int | None = None,
    *,
    op_types: Names | None = None,
    split_points: Names | None = None,
    memory: Sizes | None = None,
    output_prefix: PathLike | None = None,
    keep_original_names: bool = True,
    optimize_submodels: bool = False,
    verbose: bool = False,
    output_shapes: OutputShapes | None = None,
    keep_dynamic_dims: bool = True,
    dynamic_dims: DynamicDims | None = None,
    start_point: bool = False,
    verify: bool = True,
) -> Stages:
    """Cuts a model, and returns the stages as models.

    "layer" makes `num_splits` stages of equal compute, "op_type" one for each run of one of
    `op_types`, and "custom" cuts at `split_points`. "memory" makes `num_splits` stages with equal
    weights, or the fewest that each run within `memory`. The mode follows from the other arguments,
    and with none the model is cut in two.

    An `output_prefix` of "out/part_" writes out/part_1.onnx... and out/part_pipeline.json.
    `keep_original_names` is about nodes; tensors always keep theirs. `output_shapes` gives the
    shapes that cannot be inferred, by tensor or node. Without `keep_dynamic_dims`, open axes get
    the smallest sizes that the model accepts. `dynamic_dims` opens axes, as in
    {"input": {0: "batch"}}. `start_point` keeps only what follows the first cut.
    """
    options = split_options(num_splits, split_points, op_types, memory)
    _check_mode(mode, options)
    options.keeps_node_names = bool(keep_original_names)
    options.optimize = bool(optimize_submodels)
    options.drops_first_stage = bool(start_point)
    balance = "weights" if mode == "memory" and not options.memory else "compute"
    handle = open_model(_resized(load(model), keep_dynamic_dims, dynamic_dims, verify))
    checks = verify_options(handle, verify)
    result = split_with(handle, options, balance, output_shapes, checks)
    stages = Stages(result.pipeline, json.loads(result.json()))
    if output_prefix is not None:
        stages.save(*os.path.split(to_path(output_prefix)))
    if verbose:
        print(result.text(), end="")
    return stages
