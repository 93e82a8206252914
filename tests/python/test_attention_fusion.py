"""Spelled-out attention becomes one kernel, which gives what its parts would."""

import numpy as np
import pytest

import kerf
from graphs import Graph, assert_agree, check, kernels_of, oracle

HEADS, SIZE = 3, 20
WIDTH = HEADS * SIZE
LOWEST = float(np.finfo(np.float32).min)


def sizes(g, x, *axes):
    """A shape in which "0" stands for the size of x along that axis."""
    parts = [g.Gather(g.Shape(x), [int(a)]) if isinstance(a, str) else [a] for a in axes]
    return g.Concat(*parts, axis=0)


def project(g, x, columns=WIDTH, bias=True):
    product = g.MatMul(x, g.floats(WIDTH, columns) / 8)
    return g.Add(product, g.floats(columns)) if bias else product


def heads(g, x, perm=(0, 2, 1, 3)):
    return g.Transpose(g.Reshape(x, sizes(g, x, "0", "1", -1, SIZE)), perm=perm)


def merge(g, attended):
    tokens = g.Transpose(attended, perm=[0, 2, 1, 3])
    return g.Reshape(tokens, sizes(g, tokens, "0", "1", WIDTH))


def tokens(g, batch, length):
    return g.input(g.floats(batch, length, WIDTH), ["batch", "seq", WIDTH])


def guarded(g, weights):
    return g.Where(g.IsNaN(weights), np.float32([0]), weights)


def attend(g, q, k, v, change=lambda scores: scores):
    return g.MatMul(g.Softmax(change(g.MatMul(q, k)), axis=-1), v)


@pytest.mark.parametrize("length", [1, 3, 4, 17, 49, 130, 1030])
@pytest.mark.parametrize("scaled", ["queries", "both", "scores", "projection"])
def test_self_attention_is_one_product_and_one_kernel(length, scaled):
    g = Graph()
    x = tokens(g, 2, length)
    q = heads(g, g.Mul(project(g, x), 0.2) if scaled == "projection" else project(g, x))
    k = heads(g, project(g, x, bias=False), (0, 2, 3, 1))
    if scaled in ("queries", "both"):
        q = g.Mul(0.5, q)
    if scaled == "both":
        k = g.Mul(k, np.float32([0.5]))
    change = (lambda scores: g.Div(scores, 4.0)) if scaled == "scores" else (lambda scores: scores)
    model = check(g, merge(g, attend(g, q, k, heads(g, project(g, x)), change)))
    assert kernels_of(model, g.feed) == ["Gemm", "Attention"]


MASKS = {
    "bias": lambda g, s, seen, fill: g.Add(g.input(np.where(seen, 0.5, fill).astype("f")), s),
    "chosen bias": lambda g, s, seen, fill: g.Add(s, g.Where(g.input(seen), 0.0, fill)),
    "inverted bias": lambda g, s, seen, fill: g.Add(s, g.Where(g.input(~seen), fill, 0.0)),
    "kept": lambda g, s, seen, fill: g.Where(g.input(seen), s, fill),
    "filled": lambda g, s, seen, fill: g.Where(g.input(~seen), fill, s),
}


@pytest.mark.parametrize("mask", MASKS)
@pytest.mark.parametrize("shape", [(2, 1, 1, 21), (3, 7, 21), (2, 1, 7, 1), (21,)])
@pytest.mark.parametrize(
    ("fill", "guards"), [(-np.inf, True), (-np.inf, False), (LOWEST, False), (-3.0, False)]
)
def test_masks_with_rows_that_see_nothing(mask, shape, fill, guards):
    g = Graph()
    q, k, v = (g.input(g.floats(2, 3, *last)) for last in [(7, 5), (5, 21), (21, 9)])
    seen = g.random.random(shape) < 0.6
    seen[0] = False
    weights = g.Softmax(MASKS[mask](g, g.MatMul(q, k), seen, fill))
    model = check(g, g.MatMul(guarded(g, weights) if guards else weights, v))
    assert kernels_of(model, g.feed) == ["Attention"]


@pytest.mark.parametrize("guards", [False, True])
def test_scores_that_are_not_finite(guards):
    g = Graph()
    bias = g.floats(6, 19)
    bias[1, 3], bias[2, 18] = np.nan, np.inf
    q, k, v = (g.input(g.floats(*shape)) for shape in [(6, 4), (4, 19), (19, 4)])
    weights = g.Softmax(g.Add(g.MatMul(q, k), g.input(bias)))
    model = g.model(g.MatMul(guarded(g, weights) if guards else weights, v))
    (result,) = kerf.InferenceSession(model).run(None, g.feed)
    np.testing.assert_array_equal(result[1:3], 0 if guards else np.nan)
    assert_agree([oracle(model).run(None, g.feed)[0][3:]], [result[3:]])


@pytest.mark.parametrize(
    "shapes",
    [
        [(1, 3, 5, 4), (2, 1, 4, 6), (1, 6), (6, 7)],
        [(5, 4), (4, 6), (2, 1, 5, 6), (3, 6, 7)],
        [(2, 1, 4), (2, 4, 6), (2, 5, 6), (2, 6, 7)],  # The mask repeats the query,
        [(2, 5, 4), (2, 4, 1), (2, 5, 6), (2, 6, 7)],  # or the key.
        [(2, 5, 1), (2, 1, 6), (), (2, 6, 1)],
        [(2, 5, 70), (2, 70, 6), (6,), (2, 6, 150)],
        [(2, 2, 70), (2, 70, 6), (6,), (2, 6, 150)],
    ],
)
def test_everything_broadcasts(shapes):
    g = Graph()
    q, k, mask, v = (g.input(g.floats(*s), [f"d{i}" for i in range(len(s))]) for s in shapes)
    model = check(g, attend(g, q, k, v, lambda scores: g.Add(scores, mask)))
    assert kernels_of(model, g.feed) == ["Attention"]


@pytest.mark.parametrize("scale", [-0.5, 30.0])
def test_unusual_scales(scale):
    g = Graph()
    q, k, v = (g.input(g.floats(*shape)) for shape in [(6, 4), (4, 19), (19, 4)])
    model = check(g, attend(g, q, k, v, lambda scores: g.Mul(scores, scale)))
    assert kernels_of(model, g.feed) == ["Attention"]


@pytest.mark.parametrize(("queries", "keys", "size"), [(5, 0, 4), (1, 0, 4), (0, 3, 4), (5, 3, 0)])
def test_empty_operands(queries, keys, size):
    g = Graph()
    shapes = [(2, queries, size), (2, size, keys), (2, keys, 3)]
    model = g.model(attend(g, *(g.input(g.floats(*s), [2, "a", "b"]) for s in shapes)))
    expected = np.full((2, queries, keys), 1 / max(keys, 1), "f") @ g.feed["x2"]
    assert_agree([expected], kerf.InferenceSession(model).run(None, g.feed))


@pytest.mark.parametrize("cut", ["split", "slice", "gather", "unbind"])
def test_a_joint_projection_is_read_in_place(cut):
    g = Graph()
    x = tokens(g, 2, 9)
    joint = project(g, x, 3 * WIDTH)
    if cut == "split":
        parts = [heads(g, part) for part in g.Split(joint, [WIDTH] * 3, axis=-1, outputs=3)]
    elif cut == "slice":
        bounds = [(0, WIDTH), (WIDTH, -WIDTH), (-WIDTH, 2**63 - 1)]
        parts = [heads(g, g.Slice(joint, [start], [end], [2])) for start, end in bounds]
    else:
        shape = sizes(g, x, "0", "1", 3, HEADS, SIZE)
        stacked = g.Transpose(g.Reshape(joint, shape), perm=[2, 0, 3, 1, 4])
        if cut == "gather":
            parts = [g.Gather(stacked, np.int64(i)) for i in (0, 1, -1)]
        else:
            parts = [g.Squeeze(part, [0]) for part in g.Split(stacked, outputs=3)]
    q, k, v = parts
    # The newer exporter transposes the keys between two Reshapes.
    flat = g.Transpose(g.Reshape(k, sizes(g, k, -1, "2", "3")), perm=[0, 2, 1])
    model = check(g, merge(g, attend(g, q, g.Reshape(flat, sizes(g, k, "0", "1", "3", "2")), v)))
    assert kernels_of(model, g.feed) == ["MatMul", "Attention"]


def test_cross_attention_with_the_heads_in_the_batch():
    g = Graph()
    x, memory = tokens(g, 2, 5), tokens(g, 2, 11)
    mask = g.input(g.floats(2, 1, 5, 11), ["batch", 1, "queries", "keys"])
    q, k, v = (
        g.Reshape(split, sizes(g, split, -1, "2", SIZE))
        for split in (heads(g, project(g, source)) for source in (x, memory, memory))
    )
    scores = g.MatMul(q, g.Transpose(k, perm=[0, 2, 1]))
    masked = g.Add(g.Reshape(scores, sizes(g, scores, -1, HEADS, "1", "2")), mask)
    attended = g.MatMul(g.Softmax(g.Reshape(masked, g.Shape(scores))), v)
    model = check(g, merge(g, g.Reshape(attended, sizes(g, attended, -1, HEADS, "1", SIZE))))
    assert kernels_of(model, g.feed).count("Attention") == 1
    assert not {"Softmax", "Transpose"} & set(kernels_of(model, g.feed))


def test_windows_with_a_position_bias_and_a_mask_for_each_window():
    g = Graph()
    x = g.input(g.floats(8, 9, WIDTH), ["windows", 9, WIDTH])

    def change(scores):
        images = g.Reshape(g.Add(scores, g.floats(1, HEADS, 9, 9)), [-1, 4, HEADS, 9, 9])
        return g.Reshape(g.Add(images, g.floats(1, 4, 1, 9, 9)), [-1, HEADS, 9, 9])

    q, k, v = heads(g, x), heads(g, x, (0, 2, 3, 1)), heads(g, x)
    assert kernels_of(check(g, merge(g, attend(g, q, k, v, change))), g.feed) == ["Attention"]


def test_decoding_with_a_cache_of_shared_heads():
    g = Graph()
    q = g.input(g.floats(1, 6, 1, SIZE), [1, 6, "seq", SIZE])
    new, past = (g.input(g.floats(1, 2, n, SIZE), [1, 2, "n", SIZE]) for n in (1, 4))
    cache = g.Concat(past, new, axis=2)
    repeated = g.Expand(g.Unsqueeze(cache, [2]), sizes(g, cache, 1, 2, 3, "2", SIZE))
    shared = g.Reshape(repeated, sizes(g, cache, 1, 6, "2", SIZE))
    model = check(g, attend(g, q, g.Transpose(shared, perm=[0, 1, 3, 2]), shared), cache)
    assert kernels_of(model, g.feed) == ["Concat", "Attention"]
    session, reference = kerf.InferenceSession(model), oracle(model)
    for length, before in [(7, 0), (1, 7), (2, 8), (5, 10)]:
        shapes = {q: (6, length), new: (2, length), past: (2, before)}
        feed = {name: g.floats(1, *shape, SIZE) for name, shape in shapes.items()}
        assert_agree(reference.run(None, feed), session.run(None, feed))


@pytest.mark.parametrize("seed", range(40))
def test_random_rearrangements_are_followed_or_copied(seed):
    g = Graph(seed=seed)

    def scrambled():
        x = g.input(g.floats(2, 6, 2, 12))
        for shape in g.random.permutation([[4, 3, 4, 6], [6, 2, 8, 3], [1, 12, 2, 12]])[:2]:
            x = g.Reshape(g.Transpose(x, perm=g.random.permutation(4)), shape)
        halves = g.Split(g.Reshape(x, [4, 6, 2, 6]), axis=g.random.integers(4), outputs=2)
        return g.Reshape(halves[g.random.integers(2)], [2, 2, 6, 6])

    attended = attend(g, scrambled(), scrambled(), scrambled())
    model = check(g, g.Transpose(attended, perm=[*g.random.permutation(3), 3]))
    assert kernels_of(model, g.feed) == ["Attention"]


def test_near_misses_stay_right():
    g = Graph()
    q, k, v, bias = (g.input(g.floats(2, 6, 6)) for _ in range(4))
    shown = g.Softmax(g.MatMul(q, k))
    unguarded = g.Softmax(g.MatMul(q, k))
    model = check(
        g,
        shown,
        g.MatMul(shown, v),
        g.MatMul(g.Softmax(g.MatMul(q, k), axis=1), v),
        g.MatMul(v, g.Softmax(g.MatMul(q, k))),
        g.MatMul(g.Where(g.IsNaN(bias), 0.0, unguarded), v),
        attend(g, q, k, v, lambda scores: g.Mul(g.Add(scores, bias), 0.3)),
        attend(g, q, k, v, lambda scores: g.Div(2.0, scores)),
        attend(g, q, k, v, lambda scores: g.Mul(scores, g.floats(6))),
        attend(g, q, k, g.input(g.floats(2, 4, 3)), lambda scores: g.Reshape(scores, [2, 9, 4])),
        attend(g, q, g.floats(6, 6), v),
    )
    assert "Attention" not in kernels_of(model, g.feed)


def test_what_strides_cannot_absorb_stays_a_node():
    g = Graph()
    x = tokens(g, 1, 6)
    keys = project(g, x)
    values = g.Slice(g.Mul(project(g, x), 3.0), [0], [WIDTH], [2], [2])
    attended = attend(g, project(g, x), g.Transpose(keys, perm=[0, 2, 1]), values)
    kernels = kernels_of(check(g, g.Transpose(attended, perm=[0, 2, 1]), keys), g.feed)
    assert kernels.count("MatMul") == 3
    assert kernels[-2:] == ["Attention", "Transpose"]


@pytest.mark.parametrize(
    ("name", "shape", "message"),
    [("x0", (2, 5, 9), "cannot reshape"), ("x1", (2, 1, 1, 4), "broadcast")],
)
def test_inputs_that_do_not_fit_are_refused(name, shape, message):
    g = Graph()
    x = g.input(g.floats(2, 5, WIDTH), ["batch", "seq", "width"])
    mask = g.input(g.floats(2, 1, 1, 5), ["batch", 1, 1, "seq"])
    q, k, v = heads(g, x), heads(g, x, (0, 2, 3, 1)), heads(g, x)
    session = kerf.InferenceSession(g.model(attend(g, q, k, v, lambda s: g.Add(s, mask))))
    with pytest.raises(kerf.Error, match=message):
        session.run(None, {**g.feed, name: g.floats(*shape)})


def test_the_number_of_threads_changes_no_bit():
    g = Graph()
    x = g.LayerNormalization(tokens(g, 3, 411), g.floats(WIDTH), g.floats(WIDTH))
    q, k, v = heads(g, project(g, x)), heads(g, x, (0, 2, 3, 1)), heads(g, x)
    unfused = g.Softmax(g.MatMul(x, g.Transpose(x, perm=[0, 2, 1])))
    model = g.model(attend(g, q, k, v), unfused)
    alone, shared = (
        kerf.InferenceSession(model, kerf.SessionOptions(threads)).run(None, g.feed)
        for threads in (1, 3)
    )
    assert_agree(alone, shared, tolerance=0)
