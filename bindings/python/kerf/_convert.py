"""`kerf convert` as a function."""

from collections.abc import Mapping, Sequence

from kerf import _core
from kerf._arrays import Feed
from kerf._error import Error, name_list, whole_number
from kerf._model import ModelSource, ReportedModel, delivered, open_model
from kerf._paths import PathLike
from kerf._samples import Dims, Shapes, to_shapes
from kerf._verify import verify_options

DynamicAxes = Mapping[str, Mapping[int, str]] | Sequence[str] | str


class ConvertedModel(ReportedModel):
    """What `kerf.convert` returns."""


def _dynamic_axes(dynamic: DynamicAxes) -> list[str]:
    if not isinstance(dynamic, Mapping):
        return name_list("dynamic", dynamic)
    return [
        f"{name}:{axis}={label}" for name, axes in dynamic.items() for axis, label in axes.items()
    ]


def convert(
    model: ModelSource,
    output: PathLike | None = None,
    *,
    opset: int | None = None,
    fp16: bool = False,
    fp16_io: bool = False,
    keep_fp32: Sequence[str] | str | None = None,
    shapes: Shapes | None = None,
    dynamic: DynamicAxes | None = None,
    replace_resize: bool = False,
    infer_shapes: bool = False,
    external_data: bool | None = None,
    metadata: Mapping[str, str] | None = None,
    verify: bool = True,
    tolerance: float | None = None,
    inputs: Feed | None = None,
    dims: Dims | None = None,
    seed: int = 0,
    threads: int = 0,
) -> ConvertedModel:
    """Changes a model, verifies the result, and writes it if `output` is given.

    `opset` moves it up or down. `fp16` makes it compute in float16, but for the nodes, patterns
    or operators in `keep_fp32` and those that need more; `fp16_io` halves its inputs and outputs
    too. `shapes` gives inputs new shapes. `dynamic` opens axes, as {"images": {0: "batch"}} or as
    "images:0=batch". `external_data` moves the weights out of the file, or with False into it.

    `verify`, `tolerance`, `inputs`, `dims`, `seed` and `threads` say how it is verified.
    """
    handle = open_model(model)
    options = _core.ConvertOptions()
    try:
        options.shapes = to_shapes(shapes)
        for axis in _dynamic_axes(dynamic or []):
            options.add_dynamic(axis)
        options.metadata = dict(metadata or {})
    except (TypeError, ValueError, AttributeError):
        raise Error(
            "give shapes as {'images': [1, 3, 320, 320]}, dynamic as {'images': {0: 'batch'}}, "
            "and metadata as a dict of strings"
        ) from None
    options.opset = None if opset is None else whole_number("opset", opset)
    options.fp16 = bool(fp16)
    options.fp16_io = bool(fp16_io)
    options.keep_fp32 = name_list("keep_fp32", keep_fp32 or [])
    options.replace_resize = bool(replace_resize)
    options.infer_shapes = bool(infer_shapes)
    options.external_data = None if external_data is None else bool(external_data)
    options.verify = verify_options(handle, verify, tolerance, inputs, None, dims, seed, threads)
    return delivered(ConvertedModel, _core.convert(handle, options), output)
