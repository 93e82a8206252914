"""Models to compare, and edits of them."""

import copy

import numpy as np
from onnx import TensorProto, helper, numpy_helper

from graphs import Graph


def random_model(seed, size=40, unused=0):
    """Branches that fork and join, with many equal nodes. `unused` adds copies of a dead branch."""
    g = Graph(seed=seed)
    tensors = [g.input(g.floats(2, 4)), g.input(g.floats(2, 4))]

    def pick():
        return tensors[-min(g.random.geometric(0.4), len(tensors))]

    makers = [
        lambda: g.MatMul(pick(), g.floats(4, 4)),
        lambda: g.Mul(pick(), 2.0),
        lambda: g.Relu(pick()),
        lambda: g.LeakyRelu(pick(), alpha=0.25),
        lambda: g.Add(pick(), pick()),
        lambda: g.Sub(pick(), pick()),
    ]
    for _ in range(size):
        tensors.append(makers[g.random.integers(len(makers))]())
    read = {name for node in g.nodes for name in node.input}
    output = g.Concat(*(name for name in tensors if name not in read), axis=0)
    for _ in range(2 * unused):
        fork = g.Abs(tensors[5])
        g.Add(g.Sin(fork), g.Sin(fork))
    return g.model(output)


def looping_model(alpha=0.25, scale=2.0, inner="Sin", captured="right"):
    """An If within a Loop, which reads two levels up, and then a call of a function."""
    node = helper.make_node

    def info(name, element_type=TensorProto.FLOAT, shape=(2,)):
        return helper.make_tensor_value_info(name, element_type, shape)

    then_nodes = [node(inner, ["scaled"], ["wave"]), node("Sub", ["wave", "left"], ["then"])]
    else_nodes = [
        node("Add", ["scaled", captured], ["sum"]),
        node("Div", ["sum", "right"], ["else"]),
    ]
    branches = {
        "then_branch": helper.make_graph(then_nodes, "then", [], [info("then")]),
        "else_branch": helper.make_graph(else_nodes, "else", [], [info("else")]),
    }
    body = helper.make_graph(
        [
            node("Mul", ["state", "scale"], ["scaled"]),
            node("If", ["go"], ["next"], "if", **branches),
        ],
        "body",
        [info("step", TensorProto.INT64, ()), info("go", TensorProto.BOOL, ()), info("state")],
        [info("go", TensorProto.BOOL, ()), info("next")],
        [numpy_helper.from_array(np.float32(scale), "scale")],
    )
    nodes = [
        node("Relu", ["x"], ["left"]),
        node("Abs", ["x"], ["right"]),
        node("Loop", ["count", "", "x"], ["last"], "loop", body=body),
        node("Block", ["last"], ["y"], domain="my"),
    ]
    count = numpy_helper.from_array(np.int64(3), "count")
    opsets = [helper.make_opsetid("", 17), helper.make_opsetid("my", 1)]
    parts = [node("LeakyRelu", ["a"], ["b"], alpha=alpha), node("Tanh", ["b"], ["c"])]
    return helper.make_model(
        helper.make_graph(nodes, "looping", [info("x")], [info("y")], [count]),
        opset_imports=opsets,
        functions=[helper.make_function("my", "Block", ["a"], ["c"], parts, opsets[:1])],
        ir_version=10,
    )


def disguised(model, seed):
    """A copy with new names and in a new order, and the new name for each old one."""
    model = copy.deepcopy(model)
    random = np.random.default_rng(seed)
    names = {"": ""}

    def renamed(name):
        return names.setdefault(name, f"n{random.integers(2**60):x}")

    def shuffle(items):
        shuffled = [copy.deepcopy(items[index]) for index in random.permutation(len(items))]
        del items[:]
        items.extend(shuffled)

    def disguise_nodes(nodes):
        for node in nodes:
            node.name = renamed(node.name)
            node.input[:] = map(renamed, node.input)
            node.output[:] = map(renamed, node.output)
            for attribute in node.attribute:
                if attribute.HasField("g"):
                    disguise_graph(attribute.g)
            shuffle(node.attribute)
        shuffle(nodes)

    def disguise_graph(graph):
        for value in (*graph.input, *graph.output, *graph.initializer):
            value.name = renamed(value.name)
        shuffle(graph.initializer)
        disguise_nodes(graph.node)

    disguise_graph(model.graph)
    for function in model.functions:
        function.input[:] = map(renamed, function.input)
        function.output[:] = map(renamed, function.output)
        disguise_nodes(function.node)
    return model, names


def node_named(model, name):
    return next(node for node in model.graph.node if node.name == name)


def weight_of(model, name):
    return next(numpy_helper.to_array(w) for w in model.graph.initializer if w.name == name)


def set_weight(model, name, value):
    weight = next(weight for weight in model.graph.initializer if weight.name == name)
    weight.CopyFrom(numpy_helper.from_array(np.asarray(value, np.float32), name))


def set_attribute(node, name, value):
    attribute = next(attribute for attribute in node.attribute if attribute.name == name)
    attribute.CopyFrom(helper.make_attribute(name, value))


def insert_after(model, tensor, op_type):
    """Makes all readers of the tensor read a new node instead, and returns the name of that."""
    name = f"after_{tensor}"
    for node in model.graph.node:
        node.input[:] = [name if operand == tensor else operand for operand in node.input]
    position = next(i for i, node in enumerate(model.graph.node) if tensor in node.output)
    model.graph.node.insert(position + 1, helper.make_node(op_type, [tensor], [name], name))
    return name
