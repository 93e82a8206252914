"""Images keep their channels last, and what only moves data is left out or done once."""

import numpy as np
import pytest

from graphs import Graph, check, kernels_of

SYMBOLIC = ["n", 3, "h", "w"]


def conv(g, x, channels_in, channels_out, kernel=1, axes=2, **attributes):
    weights = g.floats(channels_out, channels_in, *[kernel] * axes) / (kernel * channels_in**0.5)
    return g.Conv(x, weights, g.floats(channels_out), **attributes)


def features(g, channels, shape=SYMBOLIC):
    return conv(g, g.input(g.floats(2, 3, 6, 8), shape), 3, channels)


def inner_kernels(g, x, channels):
    """The kernels between a first and a last convolution, but for other convolutions."""
    kernels = kernels_of(check(g, conv(g, x, channels, 5)), g.feed)
    inner = kernels[kernels.index("Conv") : -kernels[::-1].index("Conv") or None]
    return [kernel for kernel in inner if kernel != "Conv"]


def group_norm_by_reshapes(g, x):
    grouped = g.InstanceNormalization(g.Reshape(x, [0, 4, -1]), g.floats(4), g.floats(4))
    return g.Relu(g.Mul(g.Reshape(grouped, g.Shape(x)), g.floats(20, 1, 1)))


def shuffle(g, x):
    n, _, h, w = g.Split(g.Shape(x), axis=0, outputs=4, num_outputs=4)
    groups = g.Reshape(x, g.Concat(n, [2, 10], h, w, axis=0))
    return g.Reshape(g.Transpose(groups, perm=[0, 2, 1, 3, 4]), g.Concat(n, [20], h, w, axis=0))


def permuted_block(g, x):
    hidden = g.MatMul(g.Transpose(x, perm=[0, 2, 3, 1]), g.floats(20, 20))
    return g.Add(g.Mul(g.Transpose(hidden, perm=[0, 3, 1, 2]), g.floats(20, 1, 1)), x)


def apart(g, x):
    """The same tensor, out of the reach of the convolution beside it."""
    return g.MaxPool(x, kernel_shape=[1, 1])


BETWEEN_CONVOLUTIONS = {
    "batch norm": (
        lambda g, x: apart(g, g.Relu(g.BatchNormalization(apart(g, x), *np.abs(g.floats(4, 20))))),
        ["MaxPool", "Elementwise", "MaxPool"],
    ),
    "instance norm": (
        lambda g, x: g.Relu(g.InstanceNormalization(g.Add(x, 100.0), g.floats(20), g.floats(20))),
        ["InstanceNormalization", "Elementwise"],
    ),
    "group norm": (
        lambda g, x: g.GroupNormalization(x, g.floats(20), g.floats(20), num_groups=5),
        ["GroupNormalization", "Elementwise"],
    ),
    "spelled group norm": (group_norm_by_reshapes, ["InstanceNormalization", "Elementwise"]),
    "layer norm over space": (
        lambda g, x: g.LayerNormalization(x, np.float32([2]), axis=2),
        ["LayerNormalization", "Elementwise"],
    ),
    "prelu": (lambda g, x: g.PRelu(x, g.floats(20, 1, 1)), ["PRelu"]),
    "frozen norm": (
        lambda g, x: g.Relu(g.Add(g.Mul(x, g.floats(1, 20, 1, 1)), g.floats(20, 1, 1))),
        [],
    ),
    "zero pad": (lambda g, x: g.Pad(x, [0, 0, 1, 0, 0, 0, 2, 3]), []),
    "other pad": (lambda g, x: g.Pad(x, [0, 0, 1, 0, 0, 0, -2, 3], 1.0), ["Pad"]),
    "reflecting pad": (lambda g, x: g.Pad(x, [2, 1, 0, 3], None, [-1, 2], mode="reflect"), ["Pad"]),
    "whole slice": (lambda g, x: g.Slice(x, [0], [99], [1]), []),
    "reversing slice": (lambda g, x: g.Slice(x, [-1, 1], [-99, 7], [1, 3], [-1, 2]), ["Slice"]),
    "softmax": (lambda g, x: g.Softmax(x, axis=1), ["Softmax"]),
    "spatial maximum": (lambda g, x: g.GlobalMaxPool(x), ["ReduceMax"]),
    "channel gate": (lambda g, x: g.Mul(x, g.ReduceMax(x, [1])), ["ReduceMax", "Mul"]),
    "response norm": (lambda g, x: g.Div(x, g.ReduceL2(x, [2, 3])), ["ReduceL2", "Div"]),
    "shuffle": (shuffle, ["Transpose"]),
    "pixel shuffle": (
        lambda g, x: g.DepthToSpace(conv(g, x, 20, 80), blocksize=2, mode="CRD"),
        ["Transpose"],
    ),
    "permuted block": (permuted_block, ["MatMul", "Elementwise"]),
    "upsampling": (
        lambda g, x: g.Relu(g.ConvTranspose(x, g.floats(20, 20, 2, 2), strides=[2, 2])),
        ["ConvTranspose"],
    ),
}


@pytest.mark.parametrize("name", BETWEEN_CONVOLUTIONS)
def test_channels_stay_last(name):
    build, kernels = BETWEEN_CONVOLUTIONS[name]
    g = Graph(opset=21)
    assert inner_kernels(g, build(g, features(g, 20)), 20) == kernels


def test_old_opsets_have_their_lists_as_attributes():
    g = Graph(opset=9)
    x = g.Pad(features(g, 8), pads=[0, 1, 2, 0, 0, 0, 0, 1], value=2.0)
    left, right = g.Split(g.Slice(x, starts=[0, 1], ends=[9, 8]), axis=1, split=[3, 4], outputs=2)
    assert inner_kernels(g, g.Concat(right, left, axis=1), 7) == ["Pad", "Split"]


def test_operators_that_depend_on_the_order_keep_it():
    g = Graph(opset=11)
    x = features(g, 8)
    across_channels = g.InstanceNormalization(g.Reshape(x, [0, 3, -1]), g.floats(3), g.floats(3))
    check(
        g,
        g.Softmax(x, axis=1),
        g.Reshape(across_channels, g.Shape(x)),
        g.ReduceSum(x, axes=[0, 3], keepdims=0),
        g.ReduceMin(x),
        g.Add(x, g.floats(2, 1, 1, 1, 1)),
        g.Add(conv(g, x, 8, 8), g.floats(8)),
        g.Mul(conv(g, x, 8, 8), np.float32([np.inf])),
        g.Add(x, g.input(g.floats(6, 1))),
    )


@pytest.mark.parametrize(
    ("pool", "attributes", "rectified", "folds"),
    [
        ("AveragePool", {}, False, True),
        ("AveragePool", {"pads": [1] * 4, "count_include_pad": 1}, False, True),
        ("AveragePool", {"pads": [1] * 4}, False, False),
        ("AveragePool", {"ceil_mode": 1}, False, False),
        ("MaxPool", {}, True, True),
        ("MaxPool", {}, False, False),
        ("MaxPool", {"auto_pad": "SAME_UPPER"}, True, False),
    ],
)
def test_a_pad_joins_a_pooling_only_if_that_changes_nothing(pool, attributes, rectified, folds):
    g = Graph()
    x = g.Relu(features(g, 4)) if rectified else features(g, 4)
    padded = g.Pad(x, [0, 0, 1, 0, 0, 0, 1, 1])
    pooled = getattr(g, pool)(padded, kernel_shape=[3, 3], strides=[2, 2], **attributes)
    assert inner_kernels(g, pooled, 4) == ([pool] if folds else ["Pad", pool])


def test_growing_concats_copy_nothing():
    g = Graph()
    parts = [features(g, 4)]
    for count in range(1, 4):
        joined = g.BatchNormalization(
            apart(g, g.Concat(*parts, axis=1)), *np.abs(g.floats(4, 4 * count))
        )
        parts.append(conv(g, g.Relu(joined), 4 * count, 4))
    nested = g.Concat(conv(g, parts[1], 4, 3), g.Concat(*parts, axis=1), axis=1)
    assert "Concat" not in inner_kernels(g, nested, 19)


def test_halves_that_are_split_and_joined_again_stay_where_they_are():
    g = Graph()
    left, right = g.Split(features(g, 10), [4, 6], axis=1, outputs=2)
    pooled = g.AveragePool(left, kernel_shape=[2, 2], strides=[2, 2])
    enlarged = g.Resize(pooled, None, np.float32([1, 1, 2, 2]), mode="linear")
    joined = g.Concat(left, right, conv(g, right, 6, 7), enlarged, axis=1)
    assert inner_kernels(g, joined, 21) == ["AveragePool", "Resize"]


@pytest.mark.parametrize("batch", [1, 2])
def test_a_detector_head_moves_its_data_once(batch):
    g = Graph()
    image = g.input(g.floats(batch, 3, 6, 8), SYMBOLIC)
    heads = []
    for _ in range(2):
        x = conv(g, image, 3, 21)
        n, _, h, w = g.Split(g.Shape(x), axis=0, outputs=4)
        boxes = g.Transpose(g.Reshape(x, g.Concat(n, [3, 7], h, w, axis=0)), perm=[0, 1, 3, 4, 2])
        centres, sizes, scores = g.Split(g.Sigmoid(boxes), [2, 2, 3], axis=4, outputs=3)
        centres = g.Add(g.Mul(centres, 2.0), g.floats(6, 8, 2))
        sizes = g.Mul(g.Pow(sizes, 2.0), g.floats(3, 1, 1, 2))
        heads.append(g.Reshape(g.Concat(centres, sizes, scores, axis=4), [0, -1, 7]))
    kernels = kernels_of(check(g, g.Concat(*heads, axis=1)), g.feed)
    head = ["Conv", "Transpose", "Elementwise", "Elementwise"]
    assert kernels[kernels.index("Conv") :] == head * 2 + ["Concat"] * (batch > 1)


def test_one_dimensional_networks_cancel_their_transposes():
    g = Graph()
    x = conv(g, g.input(g.floats(2, 3, 11), ["n", 3, "length"]), 3, 8, axes=1)
    x = g.LayerNormalization(g.Transpose(x, perm=[0, 2, 1]), g.floats(8))
    x = g.Mul(g.Transpose(x, perm=[0, 2, 1]), g.input(g.floats(2, 1, 11), ["n", 1, "length"]))
    signal, gate = g.Split(conv(g, x, 8, 8, 3, axes=1), axis=1, outputs=2)
    x = g.ConvTranspose(g.Mul(g.Tanh(signal), g.Sigmoid(gate)), g.floats(4, 1, 4), strides=[2])
    kernels = kernels_of(check(g, x), g.feed)
    assert kernels[kernels.index("Conv") :] == [
        *["Conv", "LayerNormalization", "Mul"],
        *["Conv", "Elementwise", "ConvTranspose"],
    ]


@pytest.mark.parametrize("seed", range(40))
def test_random_runs_of_transposes_and_reshapes(seed):
    g = Graph(seed=seed)

    def random_shape():
        factors = np.split(g.random.permutation([2, 2, 3, 3, 4, 5]), sorted(g.random.choice(6, 3)))
        return [int(np.prod(part)) for part in factors]

    x = g.input(g.floats(*random_shape()))
    for _ in range(g.random.integers(2, 6)):
        x = g.Reshape(g.Transpose(x, perm=g.random.permutation(4).tolist()), random_shape())
    assert kernels_of(check(g, g.Neg(x)), g.feed).count("Transpose") <= 1


def random_moves(seed):
    """Tensors that are cut, joined, viewed and overwritten along every axis."""
    g = Graph(seed=seed)
    shape = [int(g.random.choice([1, 1, 2])), int(g.random.choice([1, 4])), 6]
    tensors = [(g.Tanh(g.input(g.floats(*shape))), shape)]

    def resized(shape, axis, size):
        return [size if i == axis else old for i, old in enumerate(shape)]

    def recent():
        return tensors[-1 - g.random.integers(min(len(tensors), 5))]

    def split(x, shape, axis):
        sizes = [shape[axis] // 2, shape[axis] - shape[axis] // 2]
        parts = g.Split(x, sizes, axis=axis, outputs=2)
        return [(part, resized(shape, axis, n)) for part, n in zip(parts, sizes, strict=True)]

    def join(parts, axis):
        size = sum(shape[axis] for _, shape in parts)
        return [(g.Concat(*[x for x, _ in parts], axis=axis), resized(parts[0][1], axis, size))]

    def grow(x, shape, axis):
        fitting = [t for t in tensors[-6:] if resized(t[1], axis, 0) == resized(shape, axis, 0)]
        twin = next(other for other, size in fitting if size == shape)
        moves = [
            lambda: [(g.Sin(x), shape)],
            lambda: [(g.Sub(x, twin), shape)],
            lambda: [(g.Add(x, g.Slice(twin, [0], [1], [axis])), shape)],
            lambda: [(g.Softmax(x), shape)],
            lambda: [(g.Reshape(g.Flatten(x), shape[::-1]), shape[::-1])],
            lambda: [(g.Transpose(x, perm=[1, 0, 2]), [shape[1], shape[0], shape[2]])],
            lambda: join(fitting[-3:], axis),
            lambda: join([(x, shape), (g.Neg(x), shape)], axis),
            lambda: split(x, shape, axis),
            lambda: [(g.Slice(x, [1], [99], [axis]), resized(shape, axis, shape[axis] - 1))],
            lambda: join([(g.Cos(part), size) for part, size in split(x, shape, axis)], axis),
        ]
        return moves[g.random.integers(len(moves) if shape[axis] > 1 else 8)]()

    while len(tensors) < 14:
        tensors += grow(*recent(), int(g.random.integers(3)))
    read = {name for node in g.nodes for name in node.input}
    return g, [
        g.Abs(x) if g.random.integers(2) else x
        for x, _ in tensors
        if x not in read or g.random.integers(12) == 0
    ]


@pytest.mark.parametrize("seed", range(200))
def test_random_cuts_and_joins(seed):
    g, outputs = random_moves(seed)
    check(g, *outputs)


def random_image_network(seed):
    """Layers, and all that can keep their channels last, in any order and with shared results."""
    g = Graph(opset=19, seed=seed)
    batch = int(g.random.integers(1, 3))
    tensors = [(g.input(g.floats(batch, 4, 6, 8), ["n", 4, 6, 8]), 4)]

    def recent():
        return tensors[-1 - g.random.integers(min(len(tensors), 5))]

    def halved(x):
        return g.AveragePool(x, kernel_shape=[2, 2], strides=[2, 2])

    def permuted(x):
        return g.Transpose(g.Sin(g.Transpose(x, perm=[0, 2, 3, 1])), perm=[0, 3, 1, 2])

    def shuffled(x, count):
        groups = g.Transpose(g.Reshape(x, [0, 2, -1, 6, 8]), perm=[0, 2, 1, 3, 4])
        return g.Reshape(groups, [0, count, 6, 8])

    def grow(x, count, other, other_count):
        twin = other if other_count == count else x
        same = [
            lambda: conv(g, x, count, count, 3, pads=[1] * 4),
            lambda: g.Conv(g.Pad(x, [0, 0, 1, 1] * 2), g.floats(count, 1, 3, 3) / 3, group=count),
            lambda: g.Tanh(g.BatchNormalization(x, *np.abs(g.floats(4, count)) + 1)),
            lambda: g.InstanceNormalization(g.Add(x, g.floats(6, 8)), *g.floats(2, count)),
            lambda: g.Sub(g.PRelu(x, g.floats(count, 1, 1)), g.Cos(twin)),
            lambda: g.Mul(x, g.Sigmoid(g.ReduceMean(twin, [int(g.random.integers(4))]))),
            lambda: g.Resize(halved(x), None, np.float32([1, 1, 2, 2]), mode="linear"),
            lambda: g.ConvTranspose(halved(x), g.floats(count, count, 2, 2) / 3, strides=[2, 2]),
            lambda: g.Concat(g.Slice(x, [2], [6], [2]), g.Slice(twin, [0], [2], [2]), axis=2),
            lambda: g.DepthToSpace(g.Relu(g.SpaceToDepth(x, blocksize=2)), blocksize=2),
            lambda: g.MaxPool(x, kernel_shape=[5, 5], pads=[2] * 4),
            lambda: permuted(x),
            lambda: shuffled(x, count),
        ]
        choice = g.random.integers(len(same) + 9)
        if choice < len(same):
            return [(same[choice](), count)]
        if choice < len(same) + 4:
            return [(g.Concat(x, other, axis=1), count + other_count)]
        if choice < len(same) + 7 and count > 2:
            parts = g.Split(x, [2, count - 2], axis=1, outputs=2)
            return list(zip(parts, [2, count - 2], strict=True))
        return [(conv(g, x, count, 18), 18)]

    while len(tensors) < 20:
        tensors += grow(*recent(), *recent())
    read = {name for node in g.nodes for name in node.input}
    return g, [x for x, _ in tensors if x not in read]


@pytest.mark.parametrize("seed", range(100))
def test_random_image_networks(seed):
    g, outputs = random_image_network(seed)
    check(g, *outputs)
