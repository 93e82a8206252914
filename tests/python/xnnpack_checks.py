"""Judging the XNNPACK provider by the CPU's."""

import kerf
from graphs import assert_agree

PROVIDERS = [("xnnpack", {"keep_small_pieces": True})]


def strict(threads=2, level=kerf.GraphOptimizationLevel.ORT_ENABLE_ALL):
    return kerf.SessionOptions(threads, level, strict_providers=True)


def declined(model, options=None):
    partition = kerf.info(model, options=options, providers=PROVIDERS)["partition"]
    return [refusal["reason"] for refusal in partition["declined"]]


def on_xnnpack(graph, *outputs, agree=assert_agree):
    """XNNPACK takes every node, simplified or not, and agrees with the CPU."""
    model = graph.model(*outputs)
    expected = kerf.InferenceSession(model).run(None, graph.feed)
    for options in strict(), strict(1, kerf.GraphOptimizationLevel.ORT_DISABLE_ALL):
        assert declined(model, options) == []
        agree(expected, kerf.InferenceSession(model, options, PROVIDERS).run(None, graph.feed))
