"""Generates graphs of very many small nodes."""

from pathlib import Path

import numpy as np
import onnx
from onnx import helper, numpy_helper


def write_long_graph(path: Path, blocks: int) -> Path:
    """Each block has ten nodes: a layer with its normalization, and what exporters leave around."""
    random = np.random.default_rng(0)
    nodes, weights = [], []

    def add(op_type: str, *inputs: str) -> str:
        nodes.append(helper.make_node(op_type, inputs, [f"t{len(nodes)}"]))
        return f"t{len(nodes) - 1}"

    def weight(*shape: int) -> str:
        weights.append(
            numpy_helper.from_array(random.random(shape, np.float32), f"w{len(weights)}")
        )
        return weights[-1].name

    x = "x"
    for _ in range(blocks):
        x = add("Add", add("MatMul", x, weight(4, 4)), weight(4))
        x = add("BatchNormalization", x, *(weight(4) for _ in range(4)))
        x = add("Reshape", add("Transpose", add("Transpose", x)), add("Shape", x))
        x = add("Mul", add("Tanh", x), add("Tanh", x))
    infos = [helper.make_tensor_value_info(n, onnx.TensorProto.FLOAT, ["n", 4]) for n in ("x", x)]
    graph = helper.make_graph(nodes, "long", infos[:1], infos[1:], weights)
    onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)]), path)
    return path


def write_large_graph(path: Path, count: int, *, is_regular: bool) -> Path:
    """Residual blocks of ten nodes, or else nodes that each read recent results at random.

    Neither has names to group it by, and the second has no repeats either.
    """
    random = np.random.default_rng(0)
    block = ["MatMul", "Add", "Relu", "MatMul", "Tanh", "Mul", "Sigmoid", "MatMul", "Sub", "Add"]
    nodes, weights, results = [], [], ["x"]
    for index in range(count):
        op_type = block[index % 10 if is_regular else random.integers(10)]
        inputs = [results[-1]]
        if op_type == "MatMul":
            weights.append(numpy_helper.from_array(random.random((8, 8), np.float32), f"w{index}"))
            inputs.append(weights[-1].name)
        elif op_type in ("Add", "Mul", "Sub"):
            back = index % 10 + 1 if is_regular else random.integers(2, 20)
            inputs.append(results[-min(back, len(results))])
        results.append(f"t{index}")
        nodes.append(helper.make_node(op_type, inputs, results[-1:]))
    ends = [
        helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, ["n", 8])
        for name in (results[0], results[-1])
    ]
    graph = helper.make_graph(nodes, "large", ends[:1], ends[1:], weights)
    onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)]), path)
    return path


def write_edited(source: Path, target: Path) -> Path:
    """Renames everything, and inserts a node after every thousandth."""
    model = onnx.load(source)
    graph = model.graph
    names = {value.name: f"v{i}" for i, value in enumerate([*graph.input, *graph.initializer])}
    nodes = []
    for index, node in enumerate(graph.node):
        names[node.output[0]] = f"r{index}"
        nodes.append(helper.make_node(node.op_type, [names[x] for x in node.input], [f"r{index}"]))
        if index % 1000 == 500:
            names[node.output[0]] = f"new{index}"
            nodes.append(helper.make_node("Neg", [f"r{index}"], [f"new{index}"]))
    for value in (*graph.input, *graph.initializer, *graph.output):
        value.name = names[value.name]
    del graph.node[:]
    graph.node.extend(nodes)
    onnx.save(model, target)
    return target


def write_chain(path: Path, length: int) -> Path:
    """The hardest to match: no weight and no attribute tells its nodes apart."""
    nodes = [helper.make_node("Relu", [f"t{i}"], [f"t{i + 1}"]) for i in range(length)]
    ends = [
        helper.make_tensor_value_info(f"t{i}", onnx.TensorProto.FLOAT, [4]) for i in (0, length)
    ]
    graph = helper.make_graph(nodes, "chain", ends[:1], ends[1:])
    onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)]), path)
    return path
