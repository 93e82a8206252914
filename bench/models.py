"""The benchmark models: where they are kept, how they get there, and what goes into them."""

import hashlib
import os
import shutil
import subprocess
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

EXPORTER = Path(__file__).with_name("export.py")
TOKENS = 128

IMAGE_SIZES = {
    "yolov5s": 640,
    "resnet18": 224,
    "resnet50": 224,
    "mobilenet_v2": 224,
    "mobilenet_v3": 224,
    "efficientnet_b4": 380,
    "lraspp512": 512,
}
ENCODERS = ("minilm", "bert_base")
NAMES = (*IMAGE_SIZES, *ENCODERS)


def cache_folder() -> Path:
    return Path(os.environ.get("KERF_CACHE", Path.home() / ".cache/kerf"))


def exporter_python() -> Path:
    """A Python that has PyTorch, in an environment of its own. conda-forge's CPU build is small."""
    environment = cache_folder() / "exporter"
    python = environment / "bin/python"
    complete = environment / "complete"
    if complete.exists():
        return python
    print(f"Installing PyTorch into {environment}, to export the models", file=sys.stderr)
    shutil.rmtree(environment, ignore_errors=True)
    if shutil.which("micromamba"):
        packages = ["python=3.12", "onnx", "transformers", "pytorch=*=cpu*", "torchvision=*=cpu*"]
        create = ["micromamba", "create", "-q", "-y", "-p", str(environment), "-c", "conda-forge"]
        subprocess.run([*create, *packages], check=True, stdout=sys.stderr)
    else:
        subprocess.run([sys.executable, "-m", "venv", environment], check=True)
        packages = ["onnx", "transformers", "torch", "torchvision"]
        subprocess.run([python, "-m", "pip", "install", "-q", *packages], check=True)
    complete.touch()
    return python


def exported(names: Iterable[str]) -> dict[str, Path]:
    """The files of these models. Those that this version of the exporter has not made are made."""
    folder = cache_folder() / "models" / hashlib.sha256(EXPORTER.read_bytes()).hexdigest()[:12]
    paths = {name: folder / f"{name}.onnx" for name in names}
    if missing := [name for name, path in paths.items() if not path.exists()]:
        subprocess.run(
            [exporter_python(), EXPORTER, folder, *missing], check=True, stdout=sys.stderr
        )
    return paths


def make_inputs(name: str, seed: int) -> dict[str, NDArray[Any]]:
    """A batch of one."""
    random = np.random.default_rng(seed)
    if name in ENCODERS:
        tokens = random.integers(1000, 30000, (1, TOKENS))
        return {"input_ids": tokens, "attention_mask": np.ones_like(tokens)}
    image = random.random((1, 3, IMAGE_SIZES[name], IMAGE_SIZES[name]), dtype=np.float32)
    return {"images" if name == "yolov5s" else "input": image}


def relative_error(expected: NDArray[Any], actual: NDArray[Any], by_column: bool = False) -> float:
    """The largest difference over the largest expected magnitude; infinite for NaN or a misfit.

    `by_column` judges each position on the last axis by its own magnitude, as a detector needs.
    """
    if expected.shape != actual.shape or not np.isfinite(actual).all():
        return np.inf
    axes = tuple(range(expected.ndim - 1)) if by_column else None
    return float(np.max(np.abs(expected - actual).max(axes) / np.abs(expected).max(axes)))
