"""Runs one page's examples in the working folder: its `kerf` commands and its Python, in order."""

import json
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx
import onnxruntime

import kerf
from graphs import Graph

# The others build or install Kerf, or start servers.
COMMANDS = ("kerf ", "openssl ", "sha256sum ")


def examples_of(page):
    """Pairs of a language and some code."""
    for language, code in re.findall(r"^```(\w+)\n(.*?)^```", page.read_text(), re.M | re.S):
        if language == "python":
            yield language, code
        elif language == "sh":
            lines = code.replace("\\\n", "").splitlines()
            yield from ((language, line) for line in lines if line.startswith(COMMANDS))


def make_model():
    """It has the names that the pages use."""
    g = Graph(13)
    x = g.input(g.floats(1, 3, 32, 32), ["batch", 3, 32, 32], "images")

    def conv(source, name, inputs=4, stride=2):
        weights = g.floats(4, inputs, 3, 3) / 5
        return g.Conv(source, weights, strides=[stride] * 2, pads=[1] * 4, name=name)

    c3 = conv(g.Relu(conv(x, "stem", 3), name="/backbone/Relu_output_0"), "c3")
    c4 = conv(c3, "c4")
    c5 = conv(c4, "c5")
    head = conv(g.Add(c4, g.Resize(c5, None, np.float32([1, 1, 2, 2]))), "head", stride=1)
    g.nodes[-1].name = "/head/Conv"
    pooled = g.Add(g.GlobalAveragePool(head), g.GlobalAveragePool(c3))
    boxes = g.Reshape(pooled, [0, 1, 4], name="boxes")
    g.weights.append(onnx.numpy_helper.from_array(g.floats(4, 5), "fc.weight"))
    return g.model(g.Softmax(g.MatMul(boxes, "fc.weight"), name="output")), g.feed["images"]


def set_scene():
    """Writes the files that the examples take for granted, and returns such variables."""
    model, images = make_model()
    onnx.save(model, "model.onnx")
    kerf.optimize(model, "optimized.onnx")
    kerf.split(model, "stages", parts=2)
    for folder in "frames", "samples":
        Path(folder).mkdir()
    for name in "images", "image", "photo", "frames/first", "samples/first":
        np.save(f"{name}.npy", images)
    session = kerf.InferenceSession(model)
    (output,) = session.run(None, {"images": images})
    np.savez("saved.npz", images=images, output=output)
    return {
        "json": json, "kerf": kerf, "np": np, "onnxruntime": onnxruntime,
        "camera": [images], "draw": print, "folder": Path("stages"), "images": images,
        "inputs": {"images": images}, "session": session,
    }  # fmt: skip


def run_page(page):
    variables = set_scene()
    for language, code in examples_of(page):
        print(code, flush=True)
        if language == "sh":
            subprocess.run(["bash", "-c", code.replace(" bench ", " bench --runs 1 ")], check=True)
        elif ".detach()" not in code:  # That one needs PyTorch.
            exec(code, variables)


if __name__ == "__main__":
    run_page(Path(sys.argv[1]))
