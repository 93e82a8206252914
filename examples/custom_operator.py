"""Runs a model that has an operator which ONNX lacks."""

import numpy as np
import onnx.parser
from numpy.typing import NDArray

import kerf

MODEL = """
<ir_version: 8, opset_import: ["" : 17, "example" : 1]>
top_scores (float[batch, 4] scores) => (float[batch, 2] best) {
    probabilities = Softmax(scores)
    best = example.Largest <count = 2> (probabilities)
}
"""


def infer(x: kerf.NodeArg, count: int) -> tuple[str, list[int | str | None]]:
    return x.dtype, [*x.shape[:-1], count]


def compute(x: NDArray[np.float32], count: int) -> NDArray[np.float32]:
    return -np.sort(-x)[..., :count]


kerf.register_operator("example", "Largest", infer, compute)
session = kerf.InferenceSession(onnx.parser.parse_model(MODEL))
print(session.run(None, {"scores": np.log(np.float32([[1, 4, 2, 3]]))})[0].round(2))
