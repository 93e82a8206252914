"""Where the drop-in and the real ONNX Runtime are."""

import shutil
from pathlib import Path

import onnxruntime
import pytest

CLIENTS = Path(__file__).resolve().parent.parent / "clients"
BUILD = Path(shutil.which("kerf")).parent
DROP_IN = BUILD / "src/drop-in/libonnxruntime.so.1"
REAL = next(Path(onnxruntime.__file__).parent.glob("capi/libonnxruntime.so.*"), None)


def require_drop_in() -> None:
    if not DROP_IN.exists() and not any(map(shutil.which, ["micromamba", "mamba", "conda"])):
        pytest.skip("NOT TESTED: fetching ONNX Runtime's headers needs micromamba")
    assert DROP_IN.exists(), f"{DROP_IN} was not built; `cmake {BUILD}` says why"


def link_real(folder: Path) -> Path:
    """The real library under the name by which programs look for it."""
    link = folder / DROP_IN.name
    link.symlink_to(REAL)
    return link
