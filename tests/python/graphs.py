"""Building small models, and judging Kerf by ONNX Runtime."""

import json

import numpy as np
import onnx
import onnxruntime as ort
from onnx import helper, numpy_helper

import kerf

ort.set_default_logger_severity(4)


class Graph:
    """Each operator is a method that returns its result's name. Arrays become weights."""

    def __init__(self, opset=17, seed=0):
        self.opset, self.random = opset, np.random.default_rng(seed)
        self.nodes, self.weights, self.inputs, self.feed = [], [], [], {}

    def floats(self, *shape):
        return self.random.normal(size=shape).astype(np.float32)

    def input(self, value, shape=None, name=None):
        name = name or f"x{len(self.inputs)}"
        self.feed[name] = value = np.asarray(value)
        element_type = helper.np_dtype_to_tensor_dtype(value.dtype)
        self.inputs.append(helper.make_tensor_value_info(name, element_type, shape or value.shape))
        return name

    def weight(self, value):
        if value is None or isinstance(value, str):
            return value or ""
        array = np.float32(value) if type(value) is float else np.asarray(value)
        self.weights.append(numpy_helper.from_array(np.asarray(array), f"w{len(self.weights)}"))
        return self.weights[-1].name

    def __getattr__(self, op_type):
        def add(*inputs, outputs=1, name=None, **attributes):
            name = name or f"{op_type.lower()}{len(self.nodes)}"
            names = [name] if outputs == 1 else [f"{name}_{i}" for i in range(outputs)]
            inputs = [self.weight(value) for value in inputs]
            self.nodes.append(
                helper.make_node(op_type, inputs, names, f"node_{name}", **attributes)
            )
            return name if outputs == 1 else names

        return add

    def model(self, *outputs):
        """The outputs get the types and shapes that onnx infers for them."""
        infos = [onnx.ValueInfoProto(name=name) for name in outputs]
        graph = helper.make_graph(self.nodes, "test", self.inputs, infos, self.weights)
        domains = sorted({node.domain for node in self.nodes} - {""})
        opsets = [
            helper.make_opsetid("", self.opset),
            *(helper.make_opsetid(d, 1) for d in domains),
        ]
        model = helper.make_model(graph, opset_imports=opsets, ir_version=10)
        model = onnx.shape_inference.infer_shapes(model)
        del model.graph.value_info[:]
        return model


def oracle(model):
    options = ort.SessionOptions()
    options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads = 1
    source = model.SerializeToString() if isinstance(model, onnx.ModelProto) else str(model)
    return ort.InferenceSession(source, options)


def assert_agree(expected, actual, tolerance=1e-4, by_column=False):
    """The largest difference is at most `tolerance` of the largest expected magnitude."""
    for wanted, got in zip(expected, actual, strict=True):
        assert (got.dtype, got.shape) == (wanted.dtype, wanted.shape)
        if wanted.dtype.kind != "f":
            np.testing.assert_array_equal(got, wanted)
            continue
        finite = np.isfinite(wanted)
        np.testing.assert_array_equal(got[~finite], wanted[~finite])
        wanted, got = (np.where(finite, array, 0).astype(np.float64) for array in (wanted, got))
        axes = tuple(range(wanted.ndim - 1)) if by_column else None
        largest = np.abs(wanted).max(axes, initial=0)
        assert np.all(np.abs(got - wanted).max(axes, initial=0) <= tolerance * largest)


def check(graph, *outputs, tolerance=1e-4):
    """Kerf agrees with ONNX Runtime, rewritten or not, and infers the shapes that come out."""
    model = graph.model(*outputs)
    expected = oracle(model).run(None, graph.feed)
    for level in kerf.GraphOptimizationLevel(0), kerf.GraphOptimizationLevel.ORT_ENABLE_ALL:
        session = kerf.InferenceSession(model, kerf.SessionOptions(2, level))
        assert_agree(expected, session.run(None, graph.feed), tolerance)

    nodes = kerf.info(model, nodes=True, shapes={k: v.shape for k, v in graph.feed.items()})[
        "nodes"
    ]
    inferred = {output["name"]: output["shape"] for node in nodes for output in node["outputs"]}
    for name, array in zip(outputs, expected, strict=True):
        sizes = inferred.get(name) or array.shape
        assert [
            a if isinstance(s, int) else s for s, a in zip(sizes, array.shape, strict=True)
        ] == list(sizes)
    return model


def kernels_of(model, feed):
    """The operators of the kernels that a run calls."""
    return [layer["op_type"] for layer in kerf.bench(model, feed, runs=1)["layers"]]


def run_chained(folder, feed):
    """Runs a split in ONNX Runtime, as any runtime could: in order, with one dictionary."""
    pipeline = json.loads((folder / "pipeline.json").read_text())
    tensors = dict(feed)
    for stage in pipeline["stages"]:
        inputs = {name: tensors[name] for name in stage["inputs"]}
        results = oracle(folder / stage["file"]).run(stage["outputs"], inputs)
        tensors.update(zip(stage["outputs"], results, strict=True))
    return [tensors[name] for name in pipeline["outputs"]]


def check_stage_files(folder):
    files = sorted(folder.glob("*.onnx"))
    assert files
    for file in files:
        onnx.checker.check_model(file, full_check=True)


def assert_same_model(original, merged):
    """The same interface, nodes and weights, in any order."""

    def contents(graph):
        nodes = [
            (node.op_type, node.name, [*node.input], [*node.output], len(node.attribute))
            for node in graph.node
        ]
        weights = {w.name: numpy_helper.to_array(w).tobytes() for w in graph.initializer}
        inputs = [value for value in graph.input if value.name not in weights]
        return graph.name, inputs, [*graph.output], sorted(nodes), weights

    assert contents(merged.graph) == contents(original.graph)
