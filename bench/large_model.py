"""Generates a model of 3 GiB, each of whose matrices alone is larger than its budget."""

from pathlib import Path
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import helper

NARROW, WIDE, LAYERS = 4096, 12288, 16
ROWS_AT_A_TIME = 512


def generate(path: Path, x: NDArray[np.float32]) -> NDArray[Any]:
    """Writes the model with external data, and returns its result for `x`, by NumPy."""
    random = np.random.default_rng(0)
    data = path.with_suffix(".data")
    nodes, weights, name = [], [], "input"
    with data.open("wb") as file:
        for layer in range(LAYERS):
            rows, columns = (WIDE, NARROW) if layer % 2 else (NARROW, WIDE)
            place = {"location": data.name, "offset": file.tell(), "length": 4 * rows * columns}
            product = np.zeros((len(x), columns))
            for row in range(0, rows, ROWS_AT_A_TIME):
                block = random.random((ROWS_AT_A_TIME, columns), np.float32)
                block -= 0.5
                block *= (24 / rows) ** 0.5  # It keeps the activations' size from layer to layer.
                block.tofile(file)
                product += x[:, row : row + ROWS_AT_A_TIME] @ block
            x = np.maximum(product, 0).astype(np.float32)
            weights.append(
                onnx.TensorProto(
                    name=f"weight{layer}",
                    data_type=onnx.TensorProto.FLOAT,
                    dims=[rows, columns],
                    data_location=onnx.TensorProto.EXTERNAL,
                    external_data=[{"key": key, "value": str(v)} for key, v in place.items()],
                )
            )
            nodes.append(helper.make_node("MatMul", [name, f"weight{layer}"], [f"product{layer}"]))
            name = f"layer{layer}"
            nodes.append(helper.make_node("Relu", [f"product{layer}"], [name]))
    first, last = (
        helper.make_tensor_value_info(end, onnx.TensorProto.FLOAT, x.shape)
        for end in ("input", name)
    )
    graph = helper.make_graph(nodes, "large", [first], [last], weights)
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
    path.write_bytes(model.SerializeToString())
    return x
