"""What the CPU provider fuses into convolutions, and the algorithms that it picks for them."""

import os
import subprocess
import sys

import numpy as np
import pytest

import kerf
from graphs import Graph, assert_agree, check, kernels_of, oracle


def conv(g, x, channels, out=None, kernel=1, stride=1, rank=2, **attributes):
    """Without `out`, it is depthwise."""
    shape = (out, channels) if out else (channels, 1)
    weights = g.floats(*shape, *[kernel] * rank) / np.float32(np.sqrt(shape[1] * kernel**rank))
    attributes = {"pads": [kernel // 2] * 2 * rank, "group": 1 if out else channels, **attributes}
    return g.Conv(x, weights, g.floats(shape[0]), strides=[stride] * rank, **attributes)


def swish(g, x):
    return g.Mul(x, g.Sigmoid(x))


def layers(g, *outputs):
    """The kernels, but for the changes of layout at the graph's ends."""
    return [k for k in kernels_of(check(g, *outputs), g.feed) if k != "Transpose"]


@pytest.mark.parametrize(("channels", "kernel", "stride"), [(1, 3, 1), (3, 7, 2), (4, 4, 4)])
def test_an_image_is_read_with_its_channels_first(channels, kernel, stride):
    g = Graph()
    x = g.input(g.floats(2, channels, 19, 23), ["batch", channels, "height", "width"])
    y = g.GlobalAveragePool(conv(g, x, channels, 10, kernel, stride))
    assert kernels_of(check(g, y), g.feed)[0] == "Conv"


@pytest.mark.parametrize("size", [(1, 1), (7, 7), (61, 50)])
@pytest.mark.parametrize("kernel", [3, 5])
def test_an_inverted_residual_is_one_kernel(size, kernel):
    g = Graph()
    x = conv(g, g.input(g.floats(2, 9, *size), ["batch", 9, "height", "width"]), 9, 24)
    y = swish(g, conv(g, g.Relu(conv(g, x, 24, 136)), 136, kernel=kernel))
    assert layers(g, g.Add(x, conv(g, y, 136, 24))) == ["Conv", "Conv"]


def test_layers_are_joined_along_one_axis_too():
    g = Graph()
    y = conv(g, g.input(g.floats(2, 9, 300)), 9, 70, rank=1)
    y = conv(g, g.Tanh(conv(g, y, 70, kernel=9, rank=1)), 70, 5, rank=1)
    assert layers(g, y) == ["Conv"]


def test_layers_are_not_joined_over_a_result_that_is_needed():
    g = Graph()
    wide = conv(g, g.input(g.floats(1, 9, 12, 12)), 9, 20)
    filtered = conv(g, wide, 20, kernel=3)
    assert layers(g, conv(g, filtered, 20, 4), wide, filtered) == ["Conv"] * 3


def test_a_padded_pointwise_layer_keeps_its_zeros():
    g = Graph()
    x = conv(g, g.input(g.floats(1, 9, 6, 6)), 9, 12, kernel=2, stride=2)
    y = g.Add(g.Mul(x, g.floats(12, 1, 1)), g.floats(12, 1, 1))
    z = conv(g, x, 12, kernel=3)
    check(g, conv(g, g.Relu(y), 12, 4, pads=[1, 0, 0, 2]), conv(g, z, 12, 4, pads=[1, 0, 0, 2]))


@pytest.mark.parametrize("batch", [1, 3])
def test_squeeze_and_excite_takes_no_pass_over_the_image(batch):
    g = Graph()
    x = g.input(g.floats(batch, 9, 21, 18), ["batch", 9, "height", "width"])
    y = swish(g, conv(g, swish(g, conv(g, x, 9, 72)), 72, kernel=5, stride=2))
    gate = g.Sigmoid(conv(g, g.Relu(conv(g, g.GlobalAveragePool(y), 72, 6)), 6, 72))
    assert layers(g, conv(g, g.Mul(gate, y), 72, 10)) == ["Conv"] * 4


@pytest.mark.parametrize("axes", [[2], [1, 2, 3], [0, 2, 3]])
def test_other_means_are_not_taken_for_a_squeeze(axes):
    g = Graph()
    y = conv(g, g.input(g.floats(2, 20, 5, 6)), 20, kernel=3)
    check(g, g.ReduceMean(y, axes=axes), y)


@pytest.mark.parametrize("scale", [(2, 1, 5, 6), (2, 12, 5, 1), (2, 1, 1, 1), (2, 12, 5, 6)])
def test_other_factors_are_not_taken_for_a_gate(scale):
    g = Graph()
    x = conv(g, g.input(g.floats(2, 9, 5, 6)), 9, 12)
    check(g, conv(g, g.Mul(x, g.input(g.floats(*scale))), 12, 7))


def test_a_gate_that_widens_the_batch_is_not_fused():
    g = Graph()
    x = conv(g, g.input(g.floats(1, 9, 5, 6)), 9, 12)
    check(g, conv(g, g.Mul(x, g.input(g.floats(3, 12, 1, 1))), 12, 7))


@pytest.mark.parametrize("stride", [1, 2])
def test_normalization_before_a_pointwise_layer_is_its_prologue(stride):
    g = Graph()
    x = g.Relu(conv(g, g.input(g.floats(2, 9, 9, 10)), 9, 21))
    statistics = [g.floats(21), g.floats(21), g.floats(21), np.exp(g.floats(21))]
    y = g.Relu(g.BatchNormalization(x, *statistics))
    assert layers(g, conv(g, y, 21, 33, stride=stride)) == ["Conv", "Conv"]


def test_deep_stacks_of_3x3_layers_keep_their_precision():
    g = Graph()
    x = conv(g, g.input(g.floats(1, 3, 60, 52)), 3, 80, kernel=3)
    for layer in range(12):
        y = conv(g, g.Relu(x), 80, 80, kernel=3, stride=2 if layer == 2 else 1)
        x = y if layer == 2 else g.Add(x, y)
    check(g, x, tolerance=2e-5)


def test_one_session_serves_sizes_that_want_different_algorithms():
    g = Graph()
    x = g.input(g.floats(1, 32, 1, 1), [1, 32, "height", "width"])
    model = g.model(conv(g, x, 32, 48, kernel=3))
    session = kerf.InferenceSession(model)
    for size in (1, 1), (30, 17), (1, 40), (30, 17):
        feed = {x: g.floats(1, 32, *size)}
        assert_agree(oracle(model).run(None, feed), session.run(None, feed))


def bench_under(limit, folder):
    g = Graph()
    path = folder / "model.onnx"
    path.write_bytes(g.model(conv(g, g.input(g.floats(1, 2, 4, 4)), 2, 2)).SerializeToString())
    script = "import kerf, sys; print(kerf.bench(sys.argv[1], runs=1)['instruction_set'])"
    return subprocess.run(
        [sys.executable, "-c", script, path],
        env={**os.environ, "KERF_MAX_ISA": limit},
        capture_output=True,
        text=True,
        check=False,
    )


def test_the_instruction_set_can_be_limited(tmp_path):
    best = bench_under("avx512", tmp_path).stdout.strip()
    assert bench_under("avx2", tmp_path).stdout.strip() == best.replace("AVX-512", "AVX2")
    assert bench_under("portable", tmp_path).stdout.strip().upper() in {"SCALAR", "EMU128"}
    assert "KERF_MAX_ISA is 'sse'; unset it, or give" in bench_under("sse", tmp_path).stderr
