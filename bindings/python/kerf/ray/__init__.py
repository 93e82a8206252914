"""Runs a split model across machines, on Ray. This needs the extra `onnx-kerf[ray]`."""

try:
    import ray  # noqa: F401
except ModuleNotFoundError as error:
    message = f"kerf.ray needs Ray ({error}); install Kerf with its extra, onnx-kerf[ray], or run "
    raise ModuleNotFoundError(message + "`pip install ray`", name=error.name) from None

from kerf.ray._pipeline import Pipeline
from kerf.ray._stream import Stream

__all__ = ["Pipeline", "Stream"]
