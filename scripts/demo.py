"""Inspects a model, cuts it in three, verifies the stages, runs them, and times them."""

import argparse
import shlex
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx
from huggingface_hub import hf_hub_download
from onnx import helper, numpy_helper

MINILM = "Xenova/all-MiniLM-L6-v2"
FOLDER = Path(__file__).resolve().parent.parent / "build/demo"


def download_minilm(file: str = "model.onnx") -> Path:
    return Path(hf_hub_download(MINILM, f"onnx/{file}"))


def generate_classifier(path: Path) -> Path:
    """A small residual network with seeded weights."""
    random = np.random.default_rng(0)
    nodes, weights = [], []

    def add(op_type: str, *inputs: str, **attributes: list[int]) -> str:
        name = f"{op_type.lower()}{len(nodes)}"
        nodes.append(helper.make_node(op_type, inputs, [name], name=name, **attributes))
        return name

    def weight(*shape: int) -> str:
        values = random.normal(size=shape) / np.sqrt(np.prod(shape[1:]))
        weights.append(numpy_helper.from_array(values.astype(np.float32), f"w{len(weights)}"))
        return weights[-1].name

    x = add("Relu", add("Conv", "image", weight(32, 3, 3, 3), strides=[2, 2], pads=[1] * 4))
    for _ in range(6):
        x = add("Relu", add("Add", x, add("Conv", x, weight(32, 32, 3, 3), pads=[1] * 4)))
    scores = add("MatMul", add("Flatten", add("GlobalAveragePool", x)), weight(32, 10))
    image = helper.make_tensor_value_info("image", onnx.TensorProto.FLOAT, ["batch", 3, 96, 96])
    output = helper.make_tensor_value_info(scores, onnx.TensorProto.FLOAT, ["batch", 10])
    graph = helper.make_graph(nodes, "classifier", [image], [output], weights)
    opsets = [helper.make_opsetid("", 17)]
    onnx.save(helper.make_model(graph, opset_imports=opsets, ir_version=8), path)
    return path


def default_model(folder: Path) -> tuple[Path, list[str]]:
    """The model, and the arguments that size its inputs."""
    try:
        return download_minilm(), ["--dim", "sequence_length=128"]
    except Exception as error:  # The hub's client raises many kinds.
        reason = type(error).__name__
        print(f"{MINILM} cannot be downloaded ({reason}), so a small generated model stands in.")
        return generate_classifier(folder / "classifier.onnx"), []


def main() -> int:
    parser = argparse.ArgumentParser(prog="./dev demo", description=__doc__)
    parser.add_argument("model", nargs="?", type=Path, help=f"default: {MINILM}")
    parser.add_argument("--folder", type=Path, default=FOLDER, help="where the stages go")
    arguments = parser.parse_args()
    arguments.folder.mkdir(parents=True, exist_ok=True)
    model, sizes = (arguments.model, []) if arguments.model else default_model(arguments.folder)

    stages = str(arguments.folder / "stages")
    for step in (
        ["info", str(model)],
        ["split", str(model), "--parts", "3", "-o", stages],
        ["run", stages, "--random"],
        ["bench", stages, "--layers", "5"],
    ):
        command = ["kerf", *step, *sizes]
        print(f"\n$ {shlex.join(command)}", flush=True)
        if status := subprocess.run(command).returncode:
            return status
    return 0


if __name__ == "__main__":
    sys.exit(main())
