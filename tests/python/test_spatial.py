"""Image operators and normalizations against ONNX Runtime, on seeded shapes and attributes."""

import numpy as np
import pytest
from onnx import TensorProto, helper
from onnx.reference import ReferenceEvaluator

import kerf
from graphs import Graph, assert_agree, check, oracle

seeds = pytest.mark.parametrize("seed", range(20))


def pick(graph, *choices):
    return choices[graph.random.integers(len(choices))]


def sizes(graph, count, least, most):
    return graph.random.integers(least, most + 1, count).tolist()


def run(graph, *outputs):
    return kerf.InferenceSession(graph.model(*outputs)).run(None, graph.feed)


@pytest.mark.parametrize("seed", range(40))
def test_conv_transpose(seed):
    g = Graph(seed=seed)
    rank, groups, channels = pick(g, 1, 2, 3), pick(g, 1, 1, 3), pick(g, 1, 5, 16, 70)
    space, kernel, strides = sizes(g, rank, 3, 6), sizes(g, rank, 3, 4), sizes(g, rank, 1, 3)
    padding = pick(
        g,
        {"pads": sizes(g, 2 * rank, 0, 2), "output_padding": [s - 1 for s in strides]},
        {"dilations": sizes(g, rank, 1, 3)},
        {"auto_pad": pick(g, "SAME_UPPER", "SAME_LOWER", "VALID")},
        {"output_shape": [size * stride for size, stride in zip(space, strides, strict=True)]},
    )
    depth = pick(g, 1, 7) * groups
    x, weights = g.input(g.floats(2, depth, *space)), g.floats(depth, channels, *kernel)
    weights, bias = pick(g, g.weight, g.input)(weights), pick(g, None, g.floats(channels * groups))
    check(g, g.ConvTranspose(x, weights, bias, group=groups, strides=strides, **padding))


def test_conv_transpose_of_an_empty_input_is_its_bias():
    g = Graph()
    bias = g.floats(3)
    no_channels = g.ConvTranspose(g.input(g.floats(1, 0, 2)), g.floats(0, 3, 2), bias)
    no_pixels = g.ConvTranspose(g.input(g.floats(1, 2, 0)), g.floats(2, 3, 4), bias)
    assert_agree([np.tile(bias[:, None], (1, 1, 3))] * 2, run(g, no_channels, no_pixels))


@seeds
def test_normalizations(seed):
    g = Graph(opset=23, seed=seed)
    shape = [pick(g, 1, 3), 6, *sizes(g, pick(g, 1, 2), 2, 50)]
    x, axis = g.input(g.floats(*shape) + 2), pick(g, -1, 1, 2)
    check(
        g,
        g.RMSNormalization(x, g.floats(*shape[axis:]), axis=axis, epsilon=0.1),
        g.InstanceNormalization(x, g.floats(6), g.floats(6), epsilon=0.1),
        g.GroupNormalization(x, g.floats(6), g.floats(6), num_groups=pick(g, 1, 2, 6)),
        g.LpNormalization(x, axis=axis, p=pick(g, 1, 2)),
        g.MeanVarianceNormalization(x, axes=[0, 1, 2]),
        g.LRN(g.input(g.floats(2, 6, 3, 4)), size=pick(g, 1, 3, 5), alpha=0.5),
        *g.BatchNormalization(x, *g.floats(4, 6), training_mode=1, momentum=0.7, outputs=3),
    )


def test_group_normalization_18_scales_groups():
    g = Graph(opset=18)
    x, (scale, bias) = g.floats(2, 6, 5), g.floats(2, 3, 1)
    y = g.GroupNormalization(g.input(x), scale.ravel(), bias.ravel(), num_groups=3)
    x = x.reshape(2, 3, 10)
    expected = (x - x.mean(2, keepdims=True)) / x.std(2, keepdims=True) * scale + bias
    assert_agree([expected.reshape(2, 6, 5)], run(g, y))


def test_batch_normalization_by_element():
    g = Graph(opset=7)
    check(g, g.BatchNormalization(g.input(g.floats(2, 3, 4)), *abs(g.floats(4, 3, 4)), spatial=0))


def test_batch_normalization_by_channel_with_spatial_cleared():
    g = Graph(opset=7)
    inputs = g.input(g.floats(2, 3, 4)), *abs(g.floats(4, 3))
    cleared, plain = run(g, g.BatchNormalization(*inputs, spatial=0), g.BatchNormalization(*inputs))
    np.testing.assert_array_equal(cleared, plain)


def test_simplified_layer_normalization():
    g = Graph()
    outputs = g.SimplifiedLayerNormalization(g.input(g.floats(2, 3, 40)), g.floats(40), outputs=2)
    model = g.model(*outputs)
    for output in model.graph.output:
        output.type.CopyFrom(helper.make_tensor_type_proto(TensorProto.FLOAT, None))
    assert_agree(oracle(model).run(None, g.feed), kerf.InferenceSession(model).run(None, g.feed))


@seeds
def test_poolings(seed):
    g = Graph(opset=19, seed=seed)
    rank = pick(g, 1, 2, 3)
    x = g.floats(2, 3, *sizes(g, rank, 5, 8))
    window = {"kernel_shape": sizes(g, rank, 2, 3), "strides": sizes(g, rank, 1, 2)}
    padded = {**window, "pads": sizes(g, 2 * rank, 0, 1), "dilations": sizes(g, rank, 1, 2)}
    typed = g.input((abs(x) * 20).astype(pick(g, np.float32, np.float64, np.int8, np.uint8)))
    check(
        g,
        *g.MaxPool(typed, outputs=2, storage_order=pick(g, 0, 1), **padded),
        g.LpPool(g.input(x), p=pick(g, 1, 2, 3), **padded),
        g.MaxUnpool(*g.MaxPool(g.input(x), outputs=2, **window), x.shape, **window),
    )


def test_float64_agrees_with_float32():
    def results(dtype):
        g = Graph(opset=19)

        def floats(*shape):
            return g.floats(*shape).astype(dtype)

        x, window = g.input(floats(2, 4, 6, 7)), {"strides": [2, 3], "pads": [1, 0, 1, 1]}
        pooling = {**window, "kernel_shape": [3, 3], "ceil_mode": 1}
        return run(
            g,
            g.Conv(x, floats(6, 2, 3, 2), floats(6), group=2, **window),
            g.ConvTranspose(x, floats(4, 3, 3, 2), floats(6), group=2, **window),
            g.AveragePool(x, **pooling),
            g.AveragePool(x, count_include_pad=1, **pooling),
            g.Softmax(x, axis=1),
            g.LogSoftmax(x),
            g.LayerNormalization(x, floats(7), floats(6, 1), axis=2),
            g.BatchNormalization(x, *abs(floats(4, 4))),
        )

    assert_agree([y.astype(np.float64) for y in results(np.float32)], results(np.float64))


@seeds
def test_grid_sample(seed):
    g = Graph(opset=20, seed=seed)
    mode, aligns = pick(g, "nearest", "linear", "cubic"), pick(g, 0, 1)
    rank = 2 if mode == "cubic" else pick(g, 2, 3)
    x = g.input(g.floats(2, 3, *sizes(g, rank, 2, 6)))
    grid = g.input(g.floats(2, *sizes(g, rank, 1, 7), rank) * 2)
    padding = pick(g, "zeros", "border", "reflection")
    theta, size = g.input(g.floats(2, rank, rank + 1)), [2, 3, *sizes(g, rank, 2, 5)]
    check(
        g,
        g.GridSample(x, grid, mode=mode, padding_mode=padding, align_corners=aligns),
        g.AffineGrid(theta, size, align_corners=aligns),
    )


def test_grid_sample_reads_zeros_for_wild_coordinates():
    g = Graph(opset=20)
    grid = np.float32([np.nan, 0, np.inf, 0, 0, -1e30]).reshape(1, 1, 3, 2)
    assert not run(g, g.GridSample(g.input(g.floats(1, 1, 4, 4)), g.input(grid)))[0].any()


@seeds
def test_detection(seed):
    g = Graph(seed=seed)
    count = pick(g, 1, 40)
    boxes, scores = g.input(g.floats(2, count, 4)), g.input(g.floats(2, 3, count).round(1))
    limits = pick(g, 0, 3, 100), pick(g, 0.0, 0.3), pick(g, None, 0.5)
    x, images = g.input(g.floats(2, 3, 9, 11)), g.random.integers(0, 2, count)
    regions = np.sort(g.floats(count, 2, 2) * 8 + 6, axis=1).reshape(count, 4)
    attributes = {
        "mode": pick(g, "avg", "max"),
        "sampling_ratio": pick(g, 0, 2),
        "coordinate_transformation_mode": pick(g, "half_pixel", "output_half_pixel"),
    }
    named = np.column_stack([images, regions]).astype(np.float32)
    check(
        g,
        g.NonMaxSuppression(boxes, scores, *limits, center_point_box=pick(g, 0, 1)),
        g.RoiAlign(x, regions, images, output_height=2, output_width=3, **attributes),
        g.MaxRoiPool(x, named, pooled_shape=[2, 3], spatial_scale=0.75),
    )


@pytest.mark.parametrize("seed", range(4))
def test_deformable_convolution_and_columns(seed):
    g = Graph(opset=19, seed=seed)
    groups, offset_groups = 1 + seed % 2, 1 + seed // 2
    window = {"strides": [2, 1], "pads": [1, 0, 0, 1], "dilations": [1, 2]}
    x, weights = g.input(g.floats(2, 4, 4, 3)), g.floats(2, 4 // groups, 3, 2)
    offsets, mask = g.floats(2, 12 * offset_groups, 2, 2), g.floats(2, 6 * offset_groups, 2, 2)
    outputs = (
        g.DeformConv(
            x,
            weights,
            offsets,
            g.floats(2),
            mask,
            group=groups,
            offset_group=offset_groups,
            **window,
        ),
        g.Col2Im(g.input(g.floats(2, 18, 4)), [4, 3], [3, 2], **window),
    )
    assert_agree(ReferenceEvaluator(g.model(*outputs)).run(None, g.feed), run(g, *outputs))


def test_empty_batches():
    g = Graph(opset=23)
    x, regions = g.input(g.floats(0, 2, 4, 4)), g.input(g.floats(0, 4))
    results = run(
        g,
        g.ConvTranspose(x, g.floats(2, 3, 2, 2)),
        g.InstanceNormalization(x, *g.floats(2, 2)),
        g.RMSNormalization(x, g.floats(4)),
        g.RoiAlign(g.floats(1, 2, 4, 4), regions, np.int64([])),
        g.NonMaxSuppression(g.input(g.floats(1, 0, 4)), g.floats(1, 2, 0), 5),
    )
    shapes = [(0, 3, 5, 5), (0, 2, 4, 4), (0, 2, 4, 4), (0, 2, 1, 1), (0, 3)]
    assert [result.shape for result in results] == shapes


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda g, x: g.ConvTranspose(x, g.floats(3, 1, 2, 2)), "expect 3 input channels"),
        (lambda g, x: g.ConvTranspose(x, g.floats(2, 1, 1, 1), pads=[3] * 4), "less padding"),
        (lambda g, x: g.GroupNormalization(x, *g.floats(2, 2), num_groups=3), "3 groups"),
        (lambda g, x: g.MaxUnpool(x, np.full((1, 2, 4, 4), 32), kernel_shape=[1, 1]), "index 32"),
        (lambda g, x: g.RoiAlign(x, g.floats(1, 4), [1]), "in image 1"),
        (lambda g, x: g.RoiAlign(x, np.float32([[0, 0, 1e9, 1]]), [0]), "far larger"),
        (lambda g, x: g.GridSample(x, g.floats(1, 2, 2, 3)), "2 coordinates"),
        (lambda g, x: g.DeformConv(x, g.floats(1, 2, 1, 1), g.floats(1, 2, 3, 3)), "its offset"),
    ],
)
def test_bad_input(build, message):
    g = Graph(opset=22)
    with pytest.raises(kerf.Error, match=message):
        run(g, build(g, g.input(g.floats(1, 2, 4, 4))))
