"""`kerf quantize` as a function."""

import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from kerf import _core
from kerf._arrays import Array, Feed, by_name, to_tensors
from kerf._error import Error, name_list, whole_number
from kerf._model import ModelSource, ReportedModel, delivered, open_model
from kerf._paths import PathLike, is_path, to_path
from kerf._samples import Dims, Shapes
from kerf._verify import verify_options

Samples = Iterable[Feed | Array]


class QuantizedModel(ReportedModel):
    """What `kerf.quantize` returns."""


def _sample_source(
    model: _core.Model, samples: object
) -> Callable[[], dict[str, _core.Tensor] | None]:
    if not isinstance(samples, Iterable) or isinstance(samples, Mapping | bytes):
        raise Error(
            f"calibrate is a {type(samples).__name__}; give a folder, or a list of feeds, "
            "such as [{'images': array}]"
        )
    inputs = by_name(model.inputs())

    def to_sample(feed: Any) -> dict[str, _core.Tensor]:
        is_bare = not isinstance(feed, Mapping) and len(inputs) == 1
        return to_tensors(dict.fromkeys(inputs, feed) if is_bare else feed, inputs)

    tensors = map(to_sample, samples)
    return lambda: next(tensors, None)


def quantize(
    model: ModelSource,
    output: PathLike | None = None,
    *,
    calibrate: PathLike | Samples | None = None,
    dynamic: bool = False,
    keep_fp32: Sequence[str] | str | None = None,
    keep_worst: int = 0,
    per_tensor: bool = False,
    full_range: bool = False,
    verify: bool = True,
    tolerance: float | None = None,
    inputs: Feed | None = None,
    shapes: Shapes | None = None,
    dims: Dims | None = None,
    seed: int = 0,
    threads: int = 0,
) -> QuantizedModel:
    """An 8-bit model of standard ONNX, which is written only if `output` names a file.

    Give `dynamic`, or else `calibrate`: a folder of sample inputs, or an iterable of feeds, which
    is gone through once. For a model with one input, an array serves as a feed.
    `keep_fp32` has the names, patterns or operators of nodes that stay float32, and so do the
    `keep_worst` layers that lose most. The report has the errors on `inputs`, else on the first
    samples, and else on random inputs. One beyond `tolerance` is only a warning.

    `verify`, `tolerance`, `inputs`, `shapes`, `dims`, `seed` and `threads` say how it is verified.
    """
    handle = open_model(model)
    options = _core.QuantizeOptions()
    options.dynamic = bool(dynamic)
    options.keep_fp32 = name_list("keep_fp32", keep_fp32 or [])
    options.keep_worst = whole_number("keep_worst", keep_worst)
    options.per_tensor = bool(per_tensor)
    options.full_range = bool(full_range)
    options.verify = verify_options(handle, verify, tolerance, inputs, shapes, dims, seed, threads)
    folder = to_path(calibrate) if is_path(calibrate) else ""
    source = None if calibrate is None or is_path(calibrate) else _sample_source(handle, calibrate)
    quantized = delivered(QuantizedModel, _core.quantize(handle, options, folder, source), output)
    for warning in quantized.report["warnings"]:
        warnings.warn(warning, stacklevel=2)
    return quantized
