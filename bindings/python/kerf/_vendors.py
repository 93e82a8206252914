"""Tells the providers that run on ONNX Runtime where its Python package has its library.

The wheel's `kerf` command imports this file by itself, so it imports nothing of Kerf.
"""

import importlib.util
from collections.abc import Sequence
from pathlib import Path

_OWN_PROVIDERS = ("cpu", "vulkan", "xnnpack")


def library_in_package() -> str | None:
    """The package is not imported: that would load a second copy, in its extension module."""
    try:
        package = importlib.util.find_spec("onnxruntime")
    except ValueError:  # Something without a spec stands in for it.
        return None
    # A plain folder of that name, as in the working folder, has no origin.
    if package is None or package.origin is None:
        return None
    files = sorted(Path(package.origin).absolute().parent.glob("capi/libonnxruntime.*"))
    return str(files[0]) if files else None


def with_onnxruntime_library(
    providers: Sequence[str], options: dict[str, dict[str, str]]
) -> dict[str, dict[str, str]]:
    """The providers' options, and `python_library` for each that needs ONNX Runtime."""
    names = [
        name
        for name in providers
        if name.removesuffix("ExecutionProvider").lower() not in _OWN_PROVIDERS
    ]
    library = library_in_package() if names else None
    if library is None:
        return options
    return options | {name: {"python_library": library} | options.get(name, {}) for name in names}
