"""Attention and its kin, on seeded random shapes that span several blocks and panels."""

import numpy as np
import pytest
from onnx.reference import ReferenceEvaluator

import kerf
from graphs import Graph, assert_agree, check

seeds = pytest.mark.parametrize("seed", range(12))


def pick(graph, *choices):
    return choices[graph.random.integers(len(choices))]


def run(graph, *outputs):
    session = kerf.InferenceSession(graph.model(*outputs), kerf.SessionOptions(2))
    return session.run(None, graph.feed)


def check_by_reference(graph, *outputs):
    """For what ONNX Runtime lacks."""
    expected = ReferenceEvaluator(graph.model(*outputs)).run(None, graph.feed)
    assert_agree(expected, run(graph, *outputs))


def tensor(graph, *shape):
    return graph.input(graph.floats(*shape))


@seeds
def test_attention(seed):
    graph = Graph(23, seed)
    batch, shared, group = pick(graph, 1, 2), pick(graph, 1, 3), pick(graph, 1, 2)
    queries, keys, past = pick(graph, 1, 7, 110), pick(graph, 1, 9, 150), pick(graph, 0, 5, 70)
    key_size, value_size = pick(graph, 3, 32), pick(graph, 5, 80)
    attributes = {"softcap": pick(graph, 0.0, 2.0), "is_causal": pick(graph, 0, 1)}
    is_joined = pick(graph, False, True)
    if is_joined:
        attributes |= {"q_num_heads": shared * group, "kv_num_heads": shared}

    def heads(count, tokens, size):
        shape = (tokens, count * size) if is_joined else (count, tokens, size)
        return tensor(graph, batch, *shape)

    mask = graph.floats(*pick(graph, (), (batch, 1), (1, shared * group)), queries, past + keys)
    mask[..., 0] = 1
    outputs = graph.Attention(
        heads(shared * group, queries, key_size),
        heads(shared, keys, key_size),
        heads(shared, keys, value_size),
        pick(graph, None, mask, mask > 0),
        *(tensor(graph, batch, shared, past, size) for size in (key_size, value_size) if past),
        outputs=3,
        **attributes,
    )
    # Against the standard, ONNX Runtime shows a lone causal query all the keys after a past.
    is_disputed = attributes["is_causal"] and past and queries == 1 < keys
    (check_by_reference if is_disputed else check)(graph, *outputs)


@seeds
def test_attention_in_a_window_of_a_padded_cache(seed):
    graph = Graph(25, seed)
    queries, keys = pick(graph, 1, 60, 130), pick(graph, 4, 200)
    outputs = graph.Attention(
        tensor(graph, 2, 2, queries, 8),
        tensor(graph, 2, 1, keys, 8),
        tensor(graph, 2, 1, keys, 70),
        *[None] * 3,
        graph.input(graph.random.integers(0, keys + 1, 2)),
        left_window_size=pick(graph, -1, 0, 20),
        right_window_size=pick(graph, -1, 0, 3),
        qk_matmul_output_mode=seed % 4,
        outputs=4 if seed < 4 else 1,
    )
    check_by_reference(graph, *(outputs if seed < 4 else [outputs]))


@pytest.mark.parametrize(("batch", "queries", "keys"), [(0, 2, 3), (1, 0, 3), (1, 2, 0)])
def test_attention_on_nothing(batch, queries, keys):
    graph = Graph(23)
    inputs = (tensor(graph, batch, 2, tokens, 4) for tokens in (queries, keys, keys))
    result = run(graph, graph.Attention(*inputs))
    assert_agree([np.zeros((batch, 2, queries, 4), np.float32)], result)


@seeds
def test_rotary_embedding(seed):
    graph = Graph(23, seed)
    batch, tokens, rotated = pick(graph, 1, 3), pick(graph, 1, 6), pick(graph, 0, 4)
    positions = pick(graph, None, graph.random.integers(0, 9, (batch, tokens)))
    table = (*((batch, tokens) if positions is None else (9,)), (rotated or 10) // 2)
    output = graph.RotaryEmbedding(
        tensor(graph, *pick(graph, (batch, tokens, 20), (batch, 2, tokens, 10))),
        graph.floats(*table),
        graph.floats(*table),
        positions,
        num_heads=2,
        rotary_embedding_dim=rotated,
        interleaved=pick(graph, 0, 1),
    )
    check(graph, output)


@seeds
def test_linear_attention(seed):
    graph = Graph(29, seed)
    rule = ["linear", "gated", "delta", "gated_delta"][seed % 4]
    query_heads, value_heads = pick(graph, (2, 0), (4, 0), (2, 6))
    states, tokens = value_heads or 2, pick(graph, 0, 1, 5)
    outputs = graph.LinearAttention(
        tensor(graph, 2, tokens, query_heads * 3),
        tensor(graph, 2, tokens, 2 * 3),
        tensor(graph, 2, tokens, states * 19),
        pick(graph, None, graph.floats(2, states, 3, 19)),
        graph.floats(2, tokens, states * pick(graph, 1, 3)) if "gated" in rule else None,
        graph.floats(2, tokens, pick(graph, 1, states)) if "delta" in rule else None,
        q_num_heads=query_heads,
        kv_num_heads=2,
        v_num_heads=value_heads,
        update_rule=rule,
        outputs=3,
    )
    check_by_reference(graph, *outputs)


@seeds
def test_causal_convolution(seed):
    graph = Graph(29, seed)
    taps, dilation = pick(graph, 1, 2, 4), pick(graph, 1, 3)
    outputs = graph.CausalConvWithState(
        tensor(graph, 2, 3, pick(graph, 0, 1, 4, 20)),
        graph.floats(3, 1, taps),
        pick(graph, None, graph.floats(3)),
        pick(graph, None, graph.floats(2, 3, (taps - 1) * dilation)),
        dilation=dilation,
        activation=pick(graph, "none", "silu"),
        outputs=2,
    )
    check_by_reference(graph, *outputs)


@pytest.mark.parametrize(
    ("key_shape", "others", "message"),
    [
        ((1, 3, 5, 4), [], "multiple of its 3 key heads"),
        ((1, 2, 5, 6), [], "keys must have the shape"),
        ((1, 2, 5, 4), [np.ones((2, 5), bool)], "must broadcast"),
        ((1, 2, 5, 4), [np.ones((3, 6), bool)], "mask covers 6 keys"),
        ((1, 2, 5, 4), [None, None, None, [6]], "from 0 to the 5 keys"),
    ],
)
def test_attention_refuses_what_does_not_fit(key_shape, others, message):
    graph = Graph(24)
    keys = tensor(graph, *key_shape)
    output = graph.Attention(tensor(graph, 1, 2, 3, 4), keys, keys, *others)
    with pytest.raises(kerf.Error, match=message):
        run(graph, output)


def test_a_position_beyond_the_rotary_tables_is_refused():
    graph = Graph(23)
    table = graph.floats(3, 2)
    output = graph.RotaryEmbedding(tensor(graph, 1, 1, 1, 4), table, table, [[3]])
    with pytest.raises(kerf.Error, match="position 3 is outside"):
        run(graph, output)


def test_rotary_tables_of_float16():
    graph = Graph(23)
    tokens = graph.input(graph.floats(1, 2, 3, 8).astype(np.float16))
    tables = graph.floats(2, 9, 4).astype(np.float16)
    check(graph, graph.RotaryEmbedding(tokens, *tables, [[8, 0, 3]]), tolerance=2e-3)
