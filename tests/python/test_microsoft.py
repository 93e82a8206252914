"""The operators of the domain com.microsoft, against ONNX Runtime."""

import numpy as np
import pytest

import kerf
from graphs import Graph, check

MICROSOFT = {"domain": "com.microsoft"}
seeds = pytest.mark.parametrize("seed", range(12))


def pick(graph, *choices):
    return choices[graph.random.integers(len(choices))]


def tensor(graph, *shape):
    return graph.input(graph.floats(*shape))


def perhaps(graph, *shape):
    return pick(graph, None, graph.floats(*shape))


def integers(graph, end, *shape):
    return graph.input(graph.random.integers(0, end, shape, np.int32))


@pytest.mark.parametrize(
    ("activation", "parameters"),
    [
        ("Relu", []),
        ("Tanh", []),
        ("LeakyRelu", [0.3]),
        ("Clip", [-1.0, 2.0]),
        ("HardSigmoid", [0.1, 0.4]),
    ],
)
@pytest.mark.parametrize("has_residual", [False, True])
def test_fused_conv(activation, parameters, has_residual):
    graph = Graph()
    output = graph.FusedConv(
        tensor(graph, 2, 3, 5, 5),
        graph.floats(4, 3, 3, 3),
        graph.floats(4),
        tensor(graph, 2, 4, 5, 5) if has_residual else None,
        pads=[1] * 4,
        activation=activation,
        activation_params=parameters or None,
        **MICROSOFT,
    )
    check(graph, output)


@pytest.mark.parametrize(("activation", "alpha"), [("Relu", None), ("LeakyRelu", 0.3)])
def test_fused_gemm(activation, alpha):
    graph = Graph()
    inputs = tensor(graph, 3, 5), graph.floats(4, 5), graph.floats(4)
    attributes = {"transB": 1, "activation": activation, "activation_alpha": alpha}
    check(graph, graph.FusedGemm(*inputs, **attributes, **MICROSOFT))


@seeds
def test_fused_matmul(seed):
    graph = Graph(seed=seed)
    flags = {f"trans{name}": pick(graph, 0, 1) for name in ["A", "B", "BatchA", "BatchB"]}
    inputs = tensor(graph, 3, 3, 3, 3), tensor(graph, 3, 3, 3, 3)
    check(graph, graph.FusedMatMul(*inputs, alpha=pick(graph, 1.0, 0.3), **flags, **MICROSOFT))


@pytest.mark.parametrize(
    ("op_type", "biases"),
    [("Gelu", 0), ("BiasGelu", 1), ("FastGelu", 0), ("FastGelu", 1), ("QuickGelu", 0)],
)
def test_gelu(op_type, biases):
    graph = Graph()
    inputs = tensor(graph, 2, 3, 20), *graph.floats(biases, 20)
    check(graph, getattr(graph, op_type)(*inputs, **MICROSOFT), tolerance=1e-5)


@seeds
def test_skip_normalization(seed):
    graph = Graph(seed=seed)
    add = graph.SkipLayerNormalization if seed % 2 else graph.SkipSimplifiedLayerNormalization
    outputs = add(
        tensor(graph, 2, 3, 8),
        tensor(graph, *pick(graph, (2,), (1,), ()), 3, 8),
        graph.floats(8),
        *(perhaps(graph, 8) for _ in range(1 + seed % 2)),
        epsilon=0.01,
        outputs=4,
        **MICROSOFT,
    )
    graph.nodes[-1].output[1] = graph.nodes[-1].output[2] = ""
    check(graph, outputs[0], outputs[3])


@seeds
def test_embed_layer_normalization(seed):
    graph = Graph(seed=seed)
    has_segments = pick(graph, False, True)
    outputs = graph.EmbedLayerNormalization(
        integers(graph, 9, 2, 5),
        integers(graph, 2, 2, 5) if has_segments else None,
        graph.floats(9, 8),
        graph.floats(7, 8),
        graph.floats(2, 8) if has_segments else None,
        graph.floats(8),
        graph.floats(8),
        pick(graph, None, np.int32([[1, 1, 1, 0, 0], [1] * 5])),
        pick(graph, None, integers(graph, 7, pick(graph, 1, 2), 5)),
        outputs=3,
        **MICROSOFT,
    )
    check(graph, *outputs)


def padding_mask(graph, seed, queries, keys):
    """Each kind in turn, for a batch of 2."""
    flags = graph.random.integers(0, 2, (2, queries, keys), np.int32)
    flags[..., 0] = 1
    return [None, np.int32([keys, 2]), flags[:, 0], flags, np.int32([keys, 3, 1, 0])][seed]


@seeds
def test_attention(seed):
    graph = Graph(seed=seed)
    past = pick(graph, 0, 3)
    value_width = 8 if past else pick(graph, 8, 12)
    outputs = graph.Attention(
        tensor(graph, 2, 5, 6),
        graph.floats(6, 16 + value_width),
        graph.floats(16 + value_width),
        padding_mask(graph, seed % 5, 5, 5 + past),
        tensor(graph, 2, 2, 2, past, 4) if past else None,
        None if past else perhaps(graph, pick(graph, 1, 2), 2, 5, 5),
        num_heads=2,
        qkv_hidden_sizes=None if value_width == 8 else [8, 8, value_width],
        unidirectional=0 if seed % 5 == 4 else pick(graph, 0, 1),
        scale=pick(graph, None, 0.2),
        outputs=2 if past else 1,
        **MICROSOFT,
    )
    check(graph, *(outputs if past else [outputs]))


@seeds
def test_multi_head_attention(seed):
    graph = Graph(seed=seed)
    is_cached, past = [(False, 0), (False, 3), (True, 0)][seed % 3]
    keys = 5 if past else 7
    shape = (2, 2, keys, 4) if is_cached else (2, keys, 8)
    outputs = graph.MultiHeadAttention(
        tensor(graph, 2, 5, 8),
        tensor(graph, *shape),
        tensor(graph, *shape),
        perhaps(graph, 24),
        padding_mask(graph, seed % 4, 5, keys + past),
        perhaps(graph, 1, 2, 5, keys + past),
        *(tensor(graph, 2, 2, past, 4) for _ in range(2) if past),
        num_heads=2,
        unidirectional=pick(graph, 0, 1),
        outputs=3 if past else 1,
        **MICROSOFT,
    )
    check(graph, *(outputs if past else [outputs]))


@pytest.mark.parametrize("seed", range(30))
def test_group_query_attention(seed):
    graph = Graph(seed=seed)
    # A padded prompt, a prompt that continues a cache, and single tokens.
    tokens, past, lengths = [(60, 0, [60, 41]), (4, 6, [10]), (1, 70, [71, 30])][seed % 3]
    batch, total = len(lengths), lengths[0]
    widths = pick(graph, [128], [64, 32, 32])
    rotates = pick(graph, 0, 1)
    outputs = graph.GroupQueryAttention(
        *(tensor(graph, batch, tokens, width) for width in widths),
        *[None] * (3 - len(widths)),
        *(tensor(graph, batch, 2, past, 16) for _ in range(2)),
        graph.input(np.int32(lengths) - 1),
        graph.input(np.int32(total)),
        *(graph.floats(80, 8) if rotates else None for _ in range(2)),
        pick(graph, None, graph.random.integers(0, 20, (batch, tokens))),
        perhaps(graph, batch, 1, tokens, total),
        perhaps(graph, 4),
        num_heads=4,
        kv_num_heads=2,
        do_rotary=rotates,
        rotary_interleaved=pick(graph, 0, 1),
        local_window_size=pick(graph, -1, 25 if past == 0 else 3),
        softcap=pick(graph, 0.0, 3.0),
        smooth_softmax=pick(graph, 0, 1),
        outputs=3,
        **MICROSOFT,
    )
    check(graph, *outputs)


@seeds
def test_rotary_embedding(seed):
    graph = Graph(seed=seed)
    rotated = pick(graph, 0, 4)
    output = graph.RotaryEmbedding(
        tensor(graph, *pick(graph, (2, 5, 24), (2, 3, 5, 8))),
        graph.input(pick(graph, [2], graph.random.integers(0, 9, (2, 5)))),
        *graph.floats(2, 9, (rotated or 8) // 2),
        num_heads=3 if rotated else 0,
        rotary_embedding_dim=rotated,
        interleaved=pick(graph, 0, 1),
        **MICROSOFT,
    )
    check(graph, output)


@pytest.mark.parametrize(
    ("last_position", "attributes", "message"),
    [
        (9, {}, "seqlens_k has 9"),
        (2, {"sliding_window_cache": 1}, "sliding_window_cache. is not supported"),
        (2, {"kv_cache_bit_width": 4}, "kv_cache_bit_width. is not supported"),
    ],
)
def test_group_query_attention_refuses(last_position, attributes, message):
    graph = Graph()
    token, past = tensor(graph, 1, 1, 8), tensor(graph, 1, 1, 2, 8)
    inputs = token, token, token, past, past, np.int32([last_position]), np.int32(3)
    output = graph.GroupQueryAttention(
        *inputs, num_heads=1, kv_num_heads=1, **attributes, **MICROSOFT
    )
    with pytest.raises(kerf.Error, match=message):
        kerf.InferenceSession(graph.model(output)).run(None, graph.feed)


@pytest.mark.parametrize("is_bias", [False, True])
def test_a_mask_that_is_too_short_is_refused(is_bias):
    graph = Graph()
    tokens = tensor(graph, 1, 4, 8)
    masks = [None, tensor(graph, 1, 2, 4, 3)] if is_bias else [integers(graph, 2, 1, 3)]
    output = graph.MultiHeadAttention(
        tokens, tokens, tokens, None, *masks, num_heads=2, **MICROSOFT
    )
    with pytest.raises(kerf.Error, match="broadcast"):
        kerf.InferenceSession(graph.model(output)).run(None, graph.feed)
