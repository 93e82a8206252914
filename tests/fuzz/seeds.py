"""The inputs that each fuzzer starts from. It is also the pytest plugin that gathers models."""

import io
import json
import os
import struct
import subprocess
import sys
import tempfile
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import onnx
from onnx import numpy_helper

import kerf

TESTS = Path(__file__).resolve().parent.parent
LARGEST_MODEL = 16 << 10
# Between them, these build every fused pattern, and the operators that onnx has no tests for.
HARVESTED = (
    "attention attention_fusion chains classical control_flow convolutions layout math microsoft "
    "movement operators optimize_rules quantization recurrent spatial text transformer_fusion"
)
MOST_MODELS_PER_TEST = 6


def node_tests() -> Iterator[bytes]:
    """Small inputs become weights, since sizes, axes and indices must be in the file to mutate."""
    from onnx.backend.test.case import node

    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        cases = node.collect_testcases(None)
    for case in cases:
        if "_expanded" in case.name:
            continue
        graph = case.model.graph
        for info, value in list(zip(graph.input, case.data_sets[0][0], strict=False))[1:]:
            if isinstance(value, np.ndarray | np.generic) and value.size <= 16:
                graph.initializer.append(numpy_helper.from_array(np.asarray(value), info.name))
                graph.input.remove(info)
        yield case.model.SerializeToString()


def pytest_configure() -> None:
    """Saves a few of the models for which each test opens a session."""
    opened = kerf.InferenceSession.__init__
    counts: dict[str, int] = {}

    def record(session, model, *arguments, **options):
        test = os.environ.get("PYTEST_CURRENT_TEST", "").split("[")[0].split("/")[-1]
        is_small = isinstance(model, onnx.ModelProto) and model.ByteSize() <= LARGEST_MODEL
        counts[test] = count = counts.get(test, 0) + is_small
        if is_small and count % 2 and count < 2 * MOST_MODELS_PER_TEST:
            onnx.save(model, Path(os.environ["KERF_HARVEST"]) / f"{test}{count}.onnx")
        opened(session, model, *arguments, **options)

    kerf.InferenceSession.__init__ = record


def harvested_models() -> Iterator[bytes]:
    with tempfile.TemporaryDirectory() as folder:
        files = [TESTS / f"python/test_{name}.py" for name in HARVESTED.split()]
        path = f"{TESTS / 'fuzz'}{os.pathsep}{os.environ['PYTHONPATH']}"
        subprocess.run(
            [sys.executable, "-m", "pytest", "-q", "-p", "seeds", "-m", "not models", *files],
            env=os.environ | {"KERF_HARVEST": folder, "PYTHONPATH": path},
            check=True,
        )
        yield from (file.read_bytes() for file in sorted(Path(folder).iterdir()))


def models() -> Iterator[bytes]:
    cases = (file.read_bytes() for file in TESTS.glob("cases/*/model.onnx"))
    for source in cases, node_tests(), harvested_models():
        yield from (model for model in source if len(model) <= LARGEST_MODEL)


def written(save: Callable[..., None], *arrays, **named) -> bytes:
    file = io.BytesIO()
    save(file, *arrays, **named)
    return file.getvalue()


def arrays() -> Iterator[bytes]:
    table = np.arange(24).reshape(2, 3, 4)
    samples = [table.astype(kind) for kind in ("<f4", ">f8", "<i2", "?", "u1", "<f2", "<c8", "<U3")]
    samples += [table.T, table.astype("S2"), np.float32(1), np.zeros((0, 3))]
    for array in samples:
        yield written(np.save, array)
        yield written(np.lib.format.write_array, np.asarray(array), version=(2, 0))
    for save in np.savez, np.savez_compressed:
        yield written(save, a=samples[0], b=samples[2])


def pipelines() -> Iterator[bytes]:
    def manifest(first: str, **more) -> str:
        stages = [
            {"file": first, "inputs": ["x"], "outputs": ["hidden"], **more},
            {"file": "stage2.onnx", "inputs": ["hidden"], "outputs": ["y"]},
        ]
        return json.dumps({"format": 1, "inputs": ["x"], "outputs": ["y"], "stages": stages})

    for name in "stage1.onnx", "./stage1.onnx", "../outside.onnx", "link.onnx", "/stage1.onnx":
        yield manifest(name).encode()
    yield manifest("stage1.onnx", sha256="0" * 64, data={"file": "stage2.onnx"}).encode()
    yield manifest("stage1.onnx").encode("utf-16")
    yield from (file.read_bytes() for file in TESTS.glob("pipelines/**/pipeline.json"))
    yield f"{'a' * 64} *model.onnx\r\nSHA256 (b) = {'B' * 64}\n".encode()


def cache_changes() -> Iterator[bytes]:
    yield from (b"\0\0", b"\xff\xff", b"\0\1", b"\x80\0", b"\0\0\0\1", bytes(100) + b"\1")


def encrypted_files() -> Iterator[bytes]:
    def container(files: dict[str, bytes]) -> bytes:
        number = struct.Struct("<Q").pack
        entries = (number(len(n)) + n.encode() + number(len(c)) for n, c in files.items())
        return number(len(files)) + b"".join(entries) + b"".join(files.values())

    for folder in TESTS / "cases/external-weights-at-offsets", TESTS / "pipelines/format-1":
        for main in [*folder.rglob("model.onnx"), *folder.rglob("pipeline.json")]:
            others = [file for file in sorted(main.parent.iterdir()) if file.is_file()]
            yield container({file.name: file.read_bytes() for file in [main, *others]})
    yield container({"a": b"", "b/c": b"x"})
    yield from (file.read_bytes() for file in TESTS.glob("encrypted/*/*.enc"))
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder) / "model.enc"
        kerf.encrypt(TESTS / "cases/default-domain-spelled-out/model.onnx", file, key=b"7" * 64)
        yield file.read_bytes()


SOURCES: dict[str, Callable[[], Iterator[bytes]]] = {
    "reader": models,
    "engine": models,
    "tools": models,
    "arrays": arrays,
    "pipeline": pipelines,
    "cache": cache_changes,
    "encrypted": encrypted_files,
}
