"""The kernels between the layers, on the shapes for which they have paths of their own."""

import numpy as np
import pytest

from graphs import Graph, check, kernels_of


@pytest.mark.parametrize("seed", range(40))
def test_transposed_convolutions_with_epilogues_write_into_a_concat(seed):
    g = Graph(seed=seed)
    axes = int(g.random.integers(1, 4))
    groups, depth, width = g.random.permutation(
        [(1, 5, 19), (1, 3, 1), (6, 1, 1), (2, 2, 3), (1, 2, 300)]
    )[0].tolist()

    def per_axis(least, most, count=1):
        return g.random.integers(least, most + 1, axes * count).tolist()

    x = g.input(g.floats(2, groups * depth, *per_axis(3, 40 // axes**2)))
    filter_shape = [groups * depth, width, *per_axis(1, 4)]
    geometry = {
        "strides": per_axis(1, 3),
        "dilations": per_axis(1, 2),
        "pads": per_axis(0, 1, 2),
        "group": groups,
    }
    plain = g.ConvTranspose(x, g.floats(*filter_shape), **geometry)
    biased = g.ConvTranspose(x, g.floats(*filter_shape), g.floats(groups * width), **geometry)
    model = check(g, g.Concat(plain, g.Relu(g.Add(biased, plain)), axis=1))
    assert kernels_of(model, g.feed)[-3:] == ["ConvTranspose", "ConvTranspose", "Transpose"]


@pytest.mark.parametrize(
    ("length", "kernel", "stride", "dilation", "groups"),
    [(24, 2, 2, 1, 1), (301, 16, 8, 1, 1), (150, 3, 2, 2, 2), (97, 1, 3, 1, 1), (200, 5, 1, 2, 1)],
)
def test_long_lines_of_a_transposed_convolution_come_in_pieces(
    length, kernel, stride, dilation, groups
):
    g = Graph()
    geometry = {"strides": [2, stride], "dilations": [1, dilation], "group": groups}
    padding = {"pads": [1, kernel // 3, 0, 0], "output_padding": [1, stride - 1]}
    x = g.input(g.floats(2, 6, 3, length))
    check(g, g.ConvTranspose(x, g.floats(6, 33, 3, kernel), **geometry, **padding))


@pytest.mark.parametrize("channels", [1, 3, 40])
@pytest.mark.parametrize(("kernel", "stride"), [(3, 1), (5, 1), (11, 2), (13, 1)])
def test_poolings_with_overlapping_windows(channels, kernel, stride):
    g = Graph()
    x = g.input(g.floats(2, channels, 12, 37))
    pads = [kernel // 2, 1, 1, kernel // 2]
    window = {"kernel_shape": [kernel] * 2, "strides": [stride] * 2, "pads": pads}
    averages = [g.AveragePool(x, count_include_pad=count, **window) for count in (0, 1)]
    check(g, g.MaxPool(x, ceil_mode=1, **window), *averages)


@pytest.mark.parametrize("count", [1, 40, 999])
def test_top_k_of_a_long_line_breaks_ties_by_position(count):
    g = Graph()
    x = g.input(np.stack([np.round(g.floats(1000) * 5), np.arange(1000, dtype=np.float32)]))
    check(g, *g.TopK(x, [count], outputs=2), *g.TopK(x, [count], largest=0, outputs=2))
