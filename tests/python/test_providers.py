"""One suite for every provider: whole networks, fallback, options and reports."""

import copy
import json
import os
import warnings
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import onnx
import pytest
from onnxruntime import quantization

import kerf
from bench import models
from bench.workloads import SUITES
from graphs import Graph, assert_agree, oracle

CPU = "CPUExecutionProvider"
NAMES = {
    "vulkan": "VulkanExecutionProvider",
    "xnnpack": "XnnpackExecutionProvider",
    "onnxruntime:CPU": "onnxruntime:CPUExecutionProvider",
}
OPTIONS = {"vulkan": {"validate": True}}


@pytest.fixture(params=NAMES)
def provider(request):
    return request.param


def session_on(provider, model, trace=None, **own):
    options = kerf.SessionOptions(2, strict_providers=True)
    options.enable_profiling, options.profile_file = trace is not None, trace
    return kerf.InferenceSession(model, options, [(provider, OPTIONS.get(provider, {}) | own)])


def traced_run(provider, model, feed, folder, **own):
    """The results, and the trace's layers and copies in their order."""
    session = session_on(provider, model, folder / "trace.json", **own)
    results = session.run(None, feed)
    events = json.loads(Path(session.end_profiling()).read_text())
    events = [event for event in events if event["cat"] in ("Node", "Copy", "Fallback")]
    return results, sorted(events, key=lambda event: event["ts"] + event["dur"])


def share_of(provider, events):
    layers = [event["args"] for event in events if event["cat"] == "Node"]
    own = sum(layer.get("flops", 0) for layer in layers if layer["provider"] == NAMES[provider])
    return own / sum(layer.get("flops", 0) for layer in layers)


def conv(g, x, inputs, outputs, kernel=3, **attributes):
    weights = g.floats(outputs, inputs // attributes.get("group", 1), kernel, kernel)
    weights /= np.sqrt(weights[0].size)
    return g.Conv(x, weights, g.floats(outputs), pads=[kernel // 2] * 4, **attributes)


def residual_network(g, x):
    x = g.Relu(g.BatchNormalization(conv(g, x, 3, 12, 5, strides=[2, 2]), *abs(g.floats(4, 12))))
    x = g.MaxPool(x, kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4)
    x = g.Relu(g.Add(x, conv(g, g.Relu(conv(g, x, 12, 12)), 12, 12, group=3)))
    return g.Softmax(g.Gemm(g.Flatten(g.GlobalAveragePool(x)), g.floats(7, 12), transB=1))


def mobile_network(g, x):
    x = g.HardSwish(conv(g, x, 3, 10, strides=[2, 2]))
    x = g.Clip(conv(g, g.Clip(conv(g, x, 10, 30, 1), 0.0, 6.0), 30, 30, 5, group=30), 0.0, 6.0)
    gate = g.HardSigmoid(conv(g, g.ReduceMean(x, axes=[2, 3]), 30, 30, 1))
    return conv(g, g.Mul(x, gate), 30, 9, 1)


def detector(g, x):
    def silu(y):
        return g.Mul(y, g.Sigmoid(y))

    fine = silu(conv(g, x, 3, 8, strides=[2, 2]))
    left, right = g.Split(silu(conv(g, fine, 8, 16, strides=[2, 2])), axis=1, outputs=2)
    coarse = g.Resize(g.Add(left, conv(g, right, 8, 8)), None, np.float32([1, 1, 2, 2]))
    boxes = conv(g, g.Concat(fine, coarse, axis=1), 16, 6, 1)
    batch = g.Shape(boxes, end=1)
    return g.Transpose(g.Reshape(boxes, g.Concat(batch, [6, -1], axis=0)), perm=[0, 2, 1])


def segmenter(g, x):
    x = g.LeakyRelu(conv(g, g.Pad(x, [0, 0, 1, 1] * 2, mode="reflect"), 3, 8, dilations=[2, 2]))
    x = g.InstanceNormalization(g.AveragePool(x, kernel_shape=[2, 2]), *g.floats(2, 8))
    x = g.PRelu(g.ConvTranspose(x, g.floats(8, 6, 2, 2), strides=[2, 2]), g.floats(6, 1, 1))
    return g.Resize(conv(g, x, 6, 5), None, np.float32([1, 1, 1.5, 1.5]), mode="linear")


@pytest.mark.parametrize("network", [residual_network, mobile_network, detector, segmenter])
def test_a_convolutional_network_runs_mostly_there(provider, network, tmp_path):
    g = Graph()
    model = g.model(network(g, g.input(g.floats(1, 3, 24, 20))))
    results, events = traced_run(provider, model, g.feed, tmp_path)
    assert_agree(oracle(model).run(None, g.feed), results)
    assert share_of(provider, events) > 0.7


def test_open_sizes_are_built_for_each_shape(provider):
    g = Graph()
    model = g.model(detector(g, g.input(g.floats(1, 3, 8, 8), ["batch", 3, "height", "width"])))
    session, reference = session_on(provider, model), oracle(model)
    # More shapes than a piece keeps, and then the first again.
    for shape in [(1 + size % 2, 3, 8, 4 * size) for size in [*range(1, 11), 1]]:
        feed = {"x0": g.floats(*shape)}
        assert_agree(reference.run(None, feed), session.run(None, feed))


@pytest.mark.parametrize("shape", [(4,), (4, 4, 4), (2, 3, 4, 5)])
def test_a_gemm_of_opset_29_takes_stacks_of_matrices(provider, shape):
    g = Graph(29)
    x, weights = g.floats(*shape), g.floats(4, 6)
    product = (x.swapaxes(-1, -2) if x.ndim > 1 else x) @ weights
    biases = [g.floats(6), g.floats(*product.shape)]
    name = g.input(x)
    model = g.model(*(g.Gemm(name, weights, bias, transA=1) for bias in biases))
    session = session_on(provider, model, keep_small_pieces=True)
    assert_agree([product + bias for bias in biases], session.run(None, g.feed))


def test_a_quantized_network_keeps_its_accuracy(provider, tmp_path):
    g = Graph()
    model = g.model(mobile_network(g, g.input(g.floats(1, 3, 24, 20))))
    samples = iter([g.feed])
    reader = SimpleNamespace(get_next=lambda: next(samples, None))
    path = tmp_path / "quantized.onnx"
    quantization.quantize_static(copy.deepcopy(model), path, reader, per_channel=True)
    (exact,), (expected,) = (oracle(source).run(None, g.feed) for source in (model, path))
    (actual,), events = traced_run(provider, path, g.feed, tmp_path)
    assert np.abs(actual - exact).mean() < 1.2 * np.abs(expected - exact).mean()
    assert share_of(provider, events) > 0.7


def test_the_cpu_takes_an_operator_in_the_middle_and_the_trace_shows_the_copies(provider, tmp_path):
    g = Graph()
    x = conv(g, g.input(g.floats(1, 3, 10, 10)), 3, 8)
    model = g.model(conv(g, g.CumSum(x, np.int64(1), name="middle"), 8, 4))
    results, events = traced_run(provider, model, g.feed, tmp_path, operators="Conv")
    assert_agree(oracle(model).run(None, g.feed), results)
    own = NAMES[provider]
    assert [(e["cat"], e["args"]["provider"], e["args"].get("bytes")) for e in events] == [
        ("Copy", own, 1200), ("Copy", own, 3200), ("Node", own, None),
        ("Node", CPU, None),
        ("Copy", own, 3200), ("Copy", own, 1600), ("Node", own, None),
    ]  # fmt: skip

    partition = kerf.info(model, providers=[(provider, {"operators": ["Conv"]})])["partition"]
    assert [(p["provider"], p["bytes_in"], p["bytes_out"]) for p in partition["pieces"]] == [
        (own, 1200, 3200), (CPU, 0, 0), (own, 3200, 1600),
    ]  # fmt: skip
    assert [refusal["node"] for refusal in partition["declined"]] == ["node_middle"]


def test_pieces_too_small_for_their_copies_go_back(provider):
    g = Graph()
    x = g.input(g.floats(1, 8, 16, 16))
    for _ in range(3):
        x = g.Sigmoid(conv(g, x, 8, 8))
    model = g.model(x)

    def owners(**own):
        report = kerf.info(model, providers=[(provider, {"operators": "Sigmoid", **own})])
        return [piece["provider"] for piece in report["partition"]["pieces"]]

    assert owners() == [CPU]
    assert owners(keep_small_pieces=True) == [CPU, NAMES[provider]] * 3


def test_inner_tensors_stages_and_subgraphs(provider, classifier):
    feed = kerf.sample_inputs(classifier)
    names = ["relu1", "conv2"]
    expected = kerf.InferenceSession(classifier).run(names, feed)
    assert_agree(expected, session_on(provider, classifier).run(names, feed))
    stages = session_on(provider, kerf.split(classifier, parts=2))
    assert_agree(oracle(classifier).run(None, feed), stages.run(None, feed))

    g, branch = Graph(), Graph()
    g.input(g.floats(1, 3, 6, 6), name="image")
    output = onnx.helper.make_tensor_value_info(conv(branch, "image", 3, 4), 1, None)
    body = onnx.helper.make_graph(branch.nodes, "branch", [], [output], branch.weights)
    model = g.model(g.If(g.input(True), then_branch=body, else_branch=body))
    assert_agree(oracle(model).run(None, g.feed), session_on(provider, model).run(None, g.feed))


def test_threads_share_a_session(provider):
    g = Graph()
    model = g.model(detector(g, g.input(g.floats(1, 3, 8, 8), ["batch", 3, 8, 8])))
    session = session_on(provider, model)
    feeds = [{"x0": g.floats(1 + i % 3, 3, 8, 8)} for i in range(24)]
    with ThreadPoolExecutor(6) as pool:
        results = list(pool.map(lambda feed: session.run(None, feed), feeds))
    for feed, result in zip(feeds, results, strict=True):
        np.testing.assert_array_equal(result, session.run(None, feed))


def test_the_child_of_a_fork_falls_back(provider):
    g = Graph()
    model = g.model(conv(g, g.input(g.floats(1, 3, 8, 8)), 3, 4))
    session = kerf.InferenceSession(model, kerf.SessionOptions(2), [provider])
    (expected,) = session.run(None, g.feed)
    if (child := os.fork()) == 0:
        try:
            agrees = np.allclose(session.run(None, g.feed)[0], expected, atol=1e-4)
            del session
            os._exit(0 if agrees else 1)
        finally:
            os._exit(2)
    assert os.waitpid(child, 0)[1] == 0


def test_the_program_shows_the_partition_and_compares_providers(cli, classifier):
    arguments = ["--provider", "xnnpack", "--provider-option", "XNNPACK.operators=Conv,Relu,Add"]
    text = cli("info", classifier, *arguments)
    assert "XnnpackExecutionProvider" in text
    assert "does not list it" in text
    report = json.loads(cli("bench", classifier, *arguments, "--runs", 1, "--json"))
    own, cpu = report["providers"]
    assert (own["provider"], own["pieces"], cpu["provider"]) == (NAMES["xnnpack"], 1, CPU)
    assert 0.99 < own["compute_share"] < cpu["compute_share"] == 1
    assert all(row["first_run_seconds"] > 0 < row["median_seconds"] for row in (own, cpu))
    assert "PROVIDER.KEY=VALUE" in cli("info", classifier, "--provider-option", "a=b.c", status=2)


def test_providers_are_tried_in_order(classifier):
    providers = [("xnnpack", {"operators": "Conv,Relu,Add"}), "VulkanExecutionProvider", CPU]
    with warnings.catch_warnings(action="error"):
        session = kerf.InferenceSession(classifier, providers=providers)
    assert session.get_providers() == [NAMES["xnnpack"], NAMES["vulkan"], CPU]
    feed = kerf.sample_inputs(classifier)
    assert_agree(oracle(classifier).run(None, feed), session.run(None, feed))
    # So a script that asks for all that is available stays on the CPU.
    with warnings.catch_warnings(action="error"):
        session = kerf.InferenceSession(classifier, providers=kerf.get_available_providers())
    assert session.get_providers() == [CPU]
    assert kerf.get_available_providers() == [CPU, NAMES["vulkan"], NAMES["xnnpack"]]


@pytest.mark.parametrize(
    ("name", "settings", "cause"),
    [
        ("vulcan", {}, "did you mean 'vulkan'"),
        ("NnapiExecutionProvider", {}, "not available"),
        ("xnnpack", {"memory_budget": "64MB"}, "memory budget"),
    ],
)
def test_a_provider_that_is_not_there_warns_or_is_an_error(classifier, name, settings, cause):
    with pytest.warns(UserWarning, match=cause):
        session = kerf.InferenceSession(classifier, kerf.SessionOptions(**settings), [name])
    assert session.get_providers() == [CPU]
    options = kerf.SessionOptions(**settings, strict_providers=True)
    with pytest.raises(kerf.Error, match=cause) as raised:
        kerf.InferenceSession(classifier, options, [name])
    assert raised.value.code == "unsupported"


def test_bad_options(classifier):
    with pytest.warns(UserWarning, match="has no option 'colour'"):
        kerf.InferenceSession(classifier, None, ["xnnpack"], [{"colour": "red"}])
    with pytest.raises(kerf.Error, match="true or false"):
        kerf.InferenceSession(classifier, None, [("xnnpack", {"keep_small_pieces": "maybe"})])
    with pytest.raises(kerf.Error, match="one dict for each provider"):
        kerf.InferenceSession(classifier, None, ["xnnpack"], [{}, {}])


@pytest.mark.models
@pytest.mark.parametrize("name", SUITES["headline"])
def test_benchmark_model(provider, name, tmp_path):
    path, workload = models.exported([name])[name], SUITES["headline"][name]
    feed = next(workload.feeds(0))
    results, events = traced_run(provider, path, feed, tmp_path)
    assert_agree(kerf.InferenceSession(path).run(None, feed), results, by_column=workload.by_column)
    if name not in ("minilm", "bert_base"):
        assert share_of(provider, events) > 0.7
    if provider == "vulkan" and name in ("yolov5s", "resnet50", "mobilenet_v2"):
        assert [e["args"]["provider"] for e in events if e["cat"] == "Node"] == [NAMES["vulkan"]]
