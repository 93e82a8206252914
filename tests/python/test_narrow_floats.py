"""A float16 model runs on the kernels of a float32 one, and rounds where that can be told."""

import numpy as np
import pytest
from onnx import TensorProto

import kerf
from graphs import Graph, assert_agree, kernels_of, oracle
from test_engine import random_network

HALF = np.float16
# One more than 2048 is no float16.
LARGE, ONE = HALF([2048]), HALF([1])


def run(model, feed, level=kerf.GraphOptimizationLevel.ORT_ENABLE_ALL):
    return kerf.InferenceSession(model, kerf.SessionOptions(2, level)).run(None, feed)


def test_a_halved_model_has_the_same_kernels(classifier):
    half, feed = kerf.convert(classifier, fp16=True), kerf.sample_inputs(classifier)
    kernels = kernels_of(half, feed)
    assert kernels.count("Cast") == 2  # The input is rounded, and widened again.
    assert [kernel for kernel in kernels if kernel != "Cast"] == kernels_of(classifier, feed)
    assert_agree(oracle(classifier).run(None, feed), run(half, feed), 1e-2)


@pytest.mark.parametrize("seed", range(20))
def test_random_networks_agree_with_float32(seed):
    g, outputs = random_network(seed)
    model = g.model(*outputs)
    assert_agree(oracle(model).run(None, g.feed), run(kerf.convert(model, fp16=True), g.feed), 1e-2)


def test_a_result_stays_wide_between_layers_unless_asked():
    g = Graph()
    total = g.Add(g.input(LARGE), ONE)
    model = g.model(g.Sub(g.Reshape(total, np.int64([1, 1])), LARGE), total)
    difference, rounded = run(model, g.feed)
    assert (difference, rounded) == (1, 2048)
    assert difference.dtype == rounded.dtype == HALF
    assert run(model, g.feed, kerf.GraphOptimizationLevel.ORT_ENABLE_BASIC)[0] == 0


def test_comparisons_and_the_models_own_casts_see_rounded_values():
    g = Graph()
    total = g.Add(g.input(LARGE), ONE)
    cast = g.Cast(g.input(np.float32([2049])), to=TensorProto.FLOAT16)
    model = g.model(g.Equal(total, LARGE), g.Cast(total, to=TensorProto.INT64), g.Sub(cast, LARGE))
    assert run(model, g.feed) == [True, 2048, 0]


def test_a_split_is_verified_with_every_layer_rounded():
    g = Graph()
    total = g.Add(g.input(LARGE), ONE)
    stages = kerf.split(g.model(g.Sub(total, HALF([2046]))), at=[total])
    assert stages.report["difference"] == 0
