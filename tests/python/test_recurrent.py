"""RNN, GRU and LSTM against ONNX Runtime, on seeded random shapes and attributes."""

import numpy as np
import pytest

import kerf
from graphs import Graph, assert_agree, check

GATES = {"RNN": 1, "GRU": 3, "LSTM": 4}
cells = pytest.mark.parametrize("op_type", GATES)


def operands(g, op_type, steps=5, batch=3, features=7, hidden=9, directions=1):
    """Every input of the operator, in order."""
    width = GATES[op_type] * hidden
    inputs = {
        "x": g.floats(steps, batch, features),
        "w": g.floats(directions, width, features) / np.float32(features**0.5),
        "r": g.floats(directions, width, hidden) / np.float32(hidden**0.5),
        "bias": g.floats(directions, 2 * width),
        "lengths": g.random.integers(1, steps + 1, batch, np.int32),
        "hidden": g.floats(directions, batch, hidden),
    }
    if op_type == "LSTM":
        inputs["cell"] = g.floats(directions, batch, hidden)
        inputs["peepholes"] = g.floats(directions, 3 * hidden)
    return inputs


def add(g, op_type, inputs, **attributes):
    """Adds the node, with X as the model's input."""
    x, *rest = inputs.values()
    r = inputs["r"]
    attributes["hidden_size"] = (g.feed[r] if isinstance(r, str) else r).shape[2]
    return getattr(g, op_type)(g.input(x), *rest, outputs=2 + (op_type == "LSTM"), **attributes)


def run(g, outputs):
    return kerf.InferenceSession(g.model(*outputs)).run(None, g.feed)


@cells
@pytest.mark.parametrize("seed", range(20))
def test_random_layers(op_type, seed):
    g = Graph(seed=seed)
    direction = ["forward", "reverse", "bidirectional"][seed % 3]
    sizes = (int(size) for size in g.random.integers(1, [8, 9, 40, 90]))
    inputs = operands(g, op_type, *sizes, directions=1 + (direction == "bidirectional"))
    for position, (name, value) in list(enumerate(inputs.items()))[1:]:
        if position > 2 and g.random.random() < 0.4:
            inputs[name] = None
        elif g.random.random() < 0.3:
            inputs[name] = g.input(value)
    attributes = {"clip": 0.7} if seed % 5 == 0 else {}
    if flag := {"GRU": "linear_before_reset", "LSTM": "input_forget"}.get(op_type):
        attributes[flag] = seed % 2
    check(g, *add(g, op_type, inputs, direction=direction, **attributes))


@pytest.mark.parametrize(
    "name",
    [
        "Relu",
        "Affine",
        "LeakyRelu",
        "ThresholdedRelu",
        "ScaledTanh",
        "HardSigmoid",
        "Elu",
        "Softsign",
        "Softplus",
    ],
)
def test_activations(name):
    g = Graph()
    parameters = {"activation_alpha": [0.3, 0.6], "activation_beta": [0.4, 0.8]}
    inputs = operands(g, "LSTM", directions=2)
    names = ["Sigmoid", name, "Tanh", "Sigmoid", "Tanh", name]
    check(g, *add(g, "LSTM", inputs, direction="bidirectional", activations=names, **parameters))


@cells
def test_batch_first_layout_is_a_transpose(op_type):
    g, flipped = Graph(), Graph()
    inputs = operands(g, op_type, directions=2)
    y, *states = run(g, add(g, op_type, inputs, direction="bidirectional"))
    for name in inputs.keys() & {"x", "hidden", "cell"}:
        inputs[name] = inputs[name].swapaxes(0, 1).copy()
    actual = run(flipped, add(flipped, op_type, inputs, direction="bidirectional", layout=1))
    assert_agree([y.transpose(2, 0, 1, 3), *(s.swapaxes(0, 1) for s in states)], actual, 1e-6)


@cells
def test_an_empty_sequence_gives_zeros(op_type):
    g = Graph()
    check(g, *add(g, op_type, operands(g, op_type) | {"lengths": np.int32([2, 0, 5])}))


@cells
def test_only_the_last_state_is_wanted(op_type):
    g = Graph()
    _, last, *_ = add(g, op_type, operands(g, op_type))
    g.nodes[-1].output[:] = ["", last]
    check(g, g.Neg(last))


@cells
def test_float16(op_type):
    g, narrow = Graph(), Graph()
    inputs = operands(g, op_type)
    expected = [y.astype(np.float16) for y in run(g, add(g, op_type, inputs))]
    halves = {k: v if k == "lengths" else v.astype(np.float16) for k, v in inputs.items()}
    assert_agree(expected, run(narrow, add(narrow, op_type, halves)), 1e-2)


@pytest.mark.parametrize(
    ("change", "attributes", "message"),
    [
        ({"lengths": np.int32([1, 6, 1])}, {}, "sequence length 6 must be between 0 and 5"),
        ({"lengths": np.int32([1, -1, 1])}, {}, "sequence length -1"),
        ({"bias": np.zeros((1, 5), np.float32)}, {}, "input B must have the shape"),
        ({}, {"direction": "bidirectional"}, "input W must have the shape"),
        ({}, {"activations": ["Tanh"]}, "names 1 activations, but needs 3"),
        ({}, {"activations": ["Tanh", "Tanh", "Sine"]}, "no recurrent activation"),
    ],
)
def test_bad_layers(change, attributes, message):
    g = Graph()
    with pytest.raises(kerf.Error, match=message):
        run(g, add(g, "LSTM", operands(g, "LSTM") | change, **attributes))
