"""Small models to quantize, and judging the results by onnx and ONNX Runtime."""

from collections import Counter

import numpy as np
import onnx
import onnxruntime as ort
from onnx import numpy_helper

import kerf
from graphs import Graph, assert_agree, oracle


def samples_of(graph, count=4, seed=1):
    """The graph's own feed, and others with new floats."""
    random = np.random.default_rng(seed)

    def vary(array):
        is_float = array.dtype.kind == "f"
        return random.normal(size=array.shape).astype(array.dtype) if is_float else array

    return [graph.feed] + [{k: vary(v) for k, v in graph.feed.items()} for _ in range(count - 1)]


def quantized(model, feeds, tolerance=0.04, dynamic=False, **options):
    """Quantizes, and checks that the result is valid, keeps the interface, and is near the original
    in Kerf and in ONNX Runtime, fused or not. Returns it and its report."""
    way = {"dynamic": True, "inputs": feeds[0]} if dynamic else {"calibrate": feeds}
    result = kerf.quantize(model, **way, **options)
    proto = result.to_proto()
    onnx.checker.check_model(proto, full_check=True)
    assert {node.domain for node in proto.graph.node} == {""}
    assert proto.graph.output == model.graph.output
    fused = ort.InferenceSession(proto.SerializeToString())
    for session in oracle(proto), fused, kerf.InferenceSession(result):
        for feed in feeds:
            assert_agree(oracle(model).run(None, feed), session.run(None, feed), tolerance)
    return proto, result.report


def operators(model):
    return Counter(node.op_type for node in model.graph.node)


def fused_by_onnx_runtime(model, folder):
    options = ort.SessionOptions()
    options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_ENABLE_EXTENDED
    options.optimized_model_filepath = str(folder / "fused.onnx")
    ort.InferenceSession(model.SerializeToString(), options)
    return operators(onnx.load(folder / "fused.onnx"))


def constants(model):
    return {tensor.name: numpy_helper.to_array(tensor) for tensor in model.graph.initializer}


def dequantized_from(model, tensor):
    """The constants of the DequantizeLinear that gives the tensor. None if it is not rounded."""
    node = next((node for node in model.graph.node if tensor in node.output), None)
    if node is None or node.op_type != "DequantizeLinear":
        return None
    return [constants(model).get(name) for name in node.input]


def node_named(model, name):
    return next(node for node in model.graph.node if node.name == name)


def reasons(report):
    return {entry["node"]: entry["reason"] for entry in report["kept_float32"]}


def convolve(graph, x, inputs=8, outputs=8, size=3, **attributes):
    weights = graph.floats(outputs, inputs, size, size) / (size * inputs**0.5)
    return graph.Conv(x, weights, graph.floats(outputs) / 4, pads=[size // 2] * 4, **attributes)


def perceptron(opset=17):
    """Three layers, the nodes node_first, node_second and node_third, that give `third`."""
    graph = Graph(opset)
    x = graph.input(graph.floats(4, 5, 32), ["batch", "length", 32])
    x = graph.Relu(graph.MatMul(x, graph.floats(32, 48), name="first"))
    x = graph.Tanh(graph.MatMul(x, graph.floats(48, 40) / 64, name="second"))
    graph.MatMul(x, graph.floats(40, 8), name="third")
    return graph
