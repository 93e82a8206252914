"""The forms of each operator that the XNNPACK provider claims or declines, on floats."""

import itertools

import numpy as np
import pytest
from onnx import TensorProto

import kerf
from drop_in import BUILD
from graphs import Graph, assert_agree
from xnnpack_checks import PROVIDERS, declined, on_xnnpack, strict


def image(g, *shape):
    """It is channels-last inside the piece, as a convolution's result."""
    mixing = g.floats(shape[1], shape[1], *[1] * (len(shape) - 2))
    return g.Conv(g.input(g.floats(*shape)), mixing)


def random_window(g, axes, dilates=True):
    kernel = g.random.integers(1, 5, axes)
    return {
        "kernel_shape": kernel,
        "strides": g.random.integers(1, 4, axes),
        "dilations": g.random.integers(1, 3 if dilates else 2, axes),
        "pads": g.random.integers(0, np.tile(kernel, 2)),
    }


@pytest.mark.parametrize("seed", range(40))
@pytest.mark.parametrize("op_type", ["Conv", "ConvTranspose"])
def test_convolutions(op_type, seed):
    g = Graph(seed=seed)
    axes = 1 + (seed % 4 > 0)
    groups, inputs, outputs = [(1, 3, 19), (3, 5, 2), (21, 1, 1), (4, 1, 3), (1, 17, 1)][seed % 5]
    window = random_window(g, axes) | {"group": groups}
    if seed % 7 == 0:
        window = {k: v for k, v in window.items() if k != "pads"} | {"auto_pad": "SAME_LOWER"}
    elif op_type == "ConvTranspose":
        window["output_padding"] = g.random.integers(0, window["strides"])
    channels = (groups * outputs, inputs) if op_type == "Conv" else (groups * inputs, outputs)
    x = g.input(g.floats(1 + seed % 2, groups * inputs, *g.random.integers(7, 12, axes)))
    bias = g.floats(groups * outputs) if seed % 3 else None
    y = getattr(g, op_type)(x, g.floats(*channels, *window["kernel_shape"]), bias, **window)
    on_xnnpack(g, g.Clip(y, -1.0, 2.0) if seed % 2 else y)


@pytest.mark.parametrize("seed", range(40))
@pytest.mark.parametrize("op_type", ["MaxPool", "AveragePool"])
def test_poolings(op_type, seed):
    g = Graph(19, seed)
    axes = 1 + (seed % 4 > 0)
    window = random_window(g, axes, dilates=False) | {"ceil_mode": seed % 2}
    if op_type == "AveragePool":
        window["count_include_pad"] = seed // 2 % 2
    x = image(g, 1 + seed % 2, 5, *g.random.integers(4, 10, axes))
    on_xnnpack(g, getattr(g, op_type)(x, **window))


@pytest.mark.parametrize("opset", [11, 18])
def test_means(opset):
    g = Graph(opset)
    x = image(g, 2, 5, 7, 3)

    def mean(axes, **attributes):
        if opset < 18:
            return g.ReduceMean(x, axes=axes, **attributes)
        return g.ReduceMean(x, np.int64(axes), **attributes)

    volume = g.GlobalAveragePool(g.input(g.floats(2, 3, 4, 5, 2)))
    on_xnnpack(g, g.Relu(g.GlobalAveragePool(x)), mean([2, 3]), mean([-1, 2], keepdims=0), volume)


def test_products():
    g = Graph()
    outputs = [g.MatMul(g.input(g.floats(*shape)), g.floats(7, 9)) for shape in [[7], [2, 3, 7]]]
    outputs.append(g.MatMul(image(g, 2, 3, 4, 7), g.floats(7, 1)))
    for a, b, bias in itertools.product([0, 1], [0, 1], [(), (9,), (1, 9)]):
        left, right = g.floats(5, 7), g.floats(7, 9)
        left, right = (left.T if a else left), (right.T if b else right)
        outputs.append(g.Gemm(g.input(left), right, g.floats(*bias), transA=a, transB=b, beta=0.5))
    on_xnnpack(g, *outputs)


@pytest.mark.parametrize("op_type", ["Add", "Sub", "Mul", "Max", "Min", "Sum"])
def test_broadcasting(op_type):
    g = Graph()
    x, apply = image(g, 2, 5, 3, 7), getattr(g, op_type)
    outputs = [apply(x, x), apply(g.input(np.float32(2)), g.input(np.float32(3)))]
    for shape in [(), (7,), (5, 1, 1), (2, 1, 3, 1), (2, 5, 3, 7), (2, 3, 1, 1, 1, 7)]:
        outputs += [g.Relu(apply(x, g.floats(*shape))), apply(g.input(g.floats(*shape)), x)]
    on_xnnpack(g, *outputs)


def test_functions():
    g = Graph(20)
    x = image(g, 2, 5, 3, 7)
    names = "Relu LeakyRelu Sigmoid HardSigmoid HardSwish Tanh Gelu Erf Exp Abs Neg Floor Ceil Elu"
    outputs = [getattr(g, name)(x) for name in [*names.split(), "Round"]]
    outputs += [g.Clip(x, None, 0.5), g.Clip(x, 1.0, -1.0), g.Clip(x, 1.0, 1.0), g.Pow(x, 2.0)]
    outputs += [g.Div(x, g.floats(5, 1, 1)), g.LeakyRelu(x, alpha=-3.0), g.Elu(x, alpha=0.3)]
    outputs += [g.PRelu(x, g.floats(*shape)) for shape in [(1,), (5, 1, 1), (7,), (1, 1, 3, 1)]]
    statistics = [g.floats(5), g.floats(5), g.floats(5), np.abs(g.floats(5))]
    on_xnnpack(g, *outputs, g.Relu(g.BatchNormalization(x, *statistics, epsilon=0.1)))


@pytest.mark.parametrize("opset", [11, 13])
def test_softmax(opset):
    g = Graph(opset)
    x = image(g, 2, 5, 3, 7)
    on_xnnpack(g, g.Softmax(x), *[g.Softmax(x, axis=axis) for axis in range(-1, 3)])


@pytest.mark.parametrize("mode", ["nearest", "linear"])
@pytest.mark.parametrize(
    "coordinates", ["half_pixel", "pytorch_half_pixel", "align_corners", "asymmetric"]
)
def test_resize(mode, coordinates):
    g = Graph()
    x = image(g, 2, 3, 6, 5)
    settings = {"mode": mode, "coordinate_transformation_mode": coordinates}
    outputs = [g.Resize(x, None, np.float32([1, 1, *s]), **settings) for s in [(2, 3), (0.5, 1)]]
    for size in (13, 2), (6, 90):
        outputs.append(g.Resize(x, None, None, np.int64([2, 3, *size]), **settings))
    on_xnnpack(g, *outputs)


def test_old_forms():
    g = Graph(7)
    x = image(g, 1, 3, 4, 5)
    outputs = [g.Upsample(x, scales=[1.0, 1.0, 2.0, 3.0], mode=m) for m in ["nearest", "linear"]]
    outputs += [g.Pad(x, pads=[0, 1, 2, 0, 1, 0, 0, 3], value=2.0), g.Clip(x, min=-1.0, max=0.5)]
    on_xnnpack(g, *outputs, g.Slice(x, starts=[1], ends=[3], axes=[1]))


@pytest.mark.parametrize("shape", [(2, 6, 4, 10), (1, 6, 130, 100)])
def test_moves_between_layouts(shape):
    g = Graph(18)
    x, plain = image(g, *shape), g.input(g.floats(*shape))
    outputs = [
        g.Flatten(x),
        g.Neg(g.Reshape(plain, np.int64([-1, 5]))),
        g.Unsqueeze(x, np.int64([1])),
    ]
    for axis in range(4):
        outputs.append(g.Neg(g.Concat(plain, x, g.floats(*shape), axis=axis)))
    for axis in range(1, 4):
        outputs.append(g.Sub(*g.Split(x, axis=axis, num_outputs=2, outputs=2)))
    shuffled = g.Transpose(g.Reshape(x, np.int64([0, 2, 3, *shape[2:]])), perm=[0, 2, 1, 3, 4])
    outputs.append(g.Conv(g.Reshape(shuffled, np.int64(shape)), g.floats(3, 6, 3, 3)))
    outputs.append(g.Pad(g.Transpose(x), np.int64([0, 1, 2, 0, 1, 0, 0, 3]), np.float32(1.5)))
    on_xnnpack(g, *outputs, g.Slice(x, np.int64([-3]), np.int64([999]), np.int64([2])))


def test_computes_float16_as_float32():
    g = Graph()
    x = g.Conv(g.input(np.float16(g.floats(1, 3, 5, 7))), np.float16(g.floats(4, 3, 3, 3)))
    x = g.Add(g.PRelu(x, np.float16(g.floats(4, 1, 1))), np.float16(g.floats(5)))
    x = g.Clip(x, np.float16(-1), np.float16(9))
    on_xnnpack(g, x, agree=lambda expected, actual: assert_agree(expected, actual, 2e-3))
    g.feed["x0"][0, -1, -1, -1] = np.nan
    with pytest.raises(kerf.Error, match="an input has a NaN"):
        on_xnnpack(g, x)


def test_a_cast_rounds():
    g = Graph()
    x = g.Cast(g.input(np.float32([2049, 1e5])), to=TensorProto.FLOAT16)
    model = g.model(g.Neg(g.Cast(x, to=TensorProto.FLOAT)))
    assert declined(model) == []
    [result] = kerf.InferenceSession(model, strict(), PROVIDERS).run(None, g.feed)
    assert result.tolist() == [-2048, -np.inf]


DECLINED = {
    "no such operator": lambda g, x: g.Sqrt(x),
    "more than two spatial": lambda g, x: g.Conv(
        g.input(g.floats(1, 1, 2, 2, 2)), g.floats(1, 1, 2, 2, 2)
    ),
    "weights are not constant": lambda g, x: g.Conv(x, g.input(g.floats(1, 2, 1, 1))),
    "larger than its result": lambda g, x: g.ConvTranspose(
        x, g.floats(2, 1, 3, 3), strides=[3, 3], pads=[7, 0, 7, 0]
    ),
    "output_padding": lambda g, x: g.ConvTranspose(
        x, g.floats(2, 1, 3, 3), dilations=[2, 2], output_padding=[1, 0]
    ),
    "no constant matrix": lambda g, x: g.MatMul(x, x),
    "alpha is not 1": lambda g, x: g.Gemm(g.Flatten(x), g.floats(50, 2), alpha=2.0),
    "no constant row": lambda g, x: g.Gemm(g.Flatten(x, axis=2), g.floats(25, 2), g.floats(2, 2)),
    "indices are wanted": lambda g, x: g.MaxPool(x, kernel_shape=[2, 2], outputs=2)[1],
    "dilated": lambda g, x: g.MaxPool(x, kernel_shape=[2, 2], dilations=[2, 1]),
    "over the pixels": lambda g, x: g.ReduceMean(x, axes=[1, 2]),
    "divide 0 by 0": lambda g, x: g.Div(x, x),
    "exponent": lambda g, x: g.Pow(x, 3.0),
    "bounds are not constant": lambda g, x: g.Clip(x, g.input(np.float32(0))),
    "along one axis": lambda g, x: g.PRelu(x, g.floats(5, 5)),
    "fixed amounts": lambda g, x: g.Pad(x, np.int64([0, 0, 1, 1, 0, 0, 1, 1]), mode="reflect"),
    "way of sampling": lambda g, x: g.Resize(x, None, np.float32([1, 1, 2, 2]), mode="cubic"),
    "whole sizes": lambda g, x: g.Resize(x, None, np.float32([1, 1, 1.5, 2]), mode="linear"),
    "height and the width": lambda g, x: g.Resize(x, None, np.float32([1, 2, 2, 2])),
    "float32": lambda g, x: g.Neg(g.input(np.float64([1, 2]))),
    "six axes": lambda g, x: g.Add(x, g.floats(2, 1, 1, 1, 1, 1, 1)),
    "tested for NaN": lambda g, x: g.IsNaN(g.Softmax(x)),
}


@pytest.mark.parametrize("reason", DECLINED)
def test_declines(reason):
    g = Graph()
    model = g.model(DECLINED[reason](g, image(g, 1, 2, 5, 5)))
    assert any(reason in text for text in declined(model))
    actual = kerf.InferenceSession(model, strict(), PROVIDERS).run(None, g.feed)
    assert_agree(kerf.InferenceSession(model).run(None, g.feed), actual)


@pytest.mark.parametrize("position", [0, 77, -1])
def test_the_cpu_does_a_run_with_nan(position):
    g = Graph()
    model = g.model(g.Relu(image(g, 1, 3, 111, 111)))
    faulty = {"x0": g.feed["x0"].copy()}
    faulty["x0"].flat[position] = np.nan
    session, cpu = kerf.InferenceSession(model, providers=PROVIDERS), kerf.InferenceSession(model)
    for feed in g.feed, faulty, g.feed:
        assert_agree(cpu.run(None, feed), session.run(None, feed))
    session = kerf.InferenceSession(model, strict(), PROVIDERS)
    with pytest.raises(kerf.Error, match="an input has a NaN"):
        session.run(None, faulty)
    assert_agree(cpu.run(None, g.feed), session.run(None, g.feed))


def test_infinities_pass_but_a_weight_of_nan_does_not():
    g = Graph()
    x = g.input(np.float32([np.inf, -np.inf, 1]))
    on_xnnpack(g, g.Add(x, g.floats(3)))
    with pytest.raises(kerf.Error, match="a weight has a NaN"):
        on_xnnpack(g, g.Add(x, np.float32([1, 2, np.nan])))


@pytest.mark.parametrize(
    ("library", "fault"),
    [("/no/such.so", "No such file"), (BUILD / "src/libkerf.so", "another ABI")],
)
def test_refuses_another_library(classifier, library, fault):
    with pytest.warns(UserWarning, match=f"not available.*{fault}.*install Debian's libxnnpack0"):
        kerf.InferenceSession(classifier, providers=[("xnnpack", {"library": library})])
