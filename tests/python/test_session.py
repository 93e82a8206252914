"""The Python session: what it takes, what it shares, and what it refuses."""

import multiprocessing
import pickle
import sys
import threading
import time
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import onnx
import pytest
from onnx import helper

import kerf
from graphs import Graph, assert_agree, oracle


@pytest.fixture
def image():
    return np.random.default_rng(0).random((2, 3, 96, 96), np.float32)


def test_an_onnx_runtime_script_runs(classifier, image):
    options = kerf.SessionOptions()
    options.intra_op_num_threads = 2
    options.execution_mode = kerf.ExecutionMode.ORT_SEQUENTIAL
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    with pytest.warns(UserWarning, match="CUDAExecutionProvider"):
        session = kerf.InferenceSession(
            classifier, options, [("CUDAExecutionProvider", {}), "CPUExecutionProvider"]
        )
    reference = oracle(classifier)
    for ours, theirs in zip(
        session.get_inputs() + session.get_outputs(),
        reference.get_inputs() + reference.get_outputs(),
        strict=True,
    ):
        assert (ours.name, ours.type, ours.shape) == (theirs.name, theirs.type, theirs.shape)
    assert session.get_providers() == kerf.get_available_providers()[:1] == ["CPUExecutionProvider"]
    assert session.get_modelmeta().graph_name == "classifier"
    assert_agree(
        reference.run(None, {"image": image}),
        session.run(None, {"image": image}, kerf.RunOptions()),
    )


def test_every_form_of_model_and_of_array(classifier, image):
    expected = kerf.InferenceSession(classifier).run(None, {"image": image})
    for source in (
        str(classifier),
        classifier.read_bytes(),
        kerf.load(classifier),
        onnx.load(classifier),
    ):
        np.testing.assert_array_equal(
            kerf.InferenceSession(source).run(None, {"image": image}), expected
        )
    unaligned = np.frombuffer(b"\0" + image.tobytes(), np.float32, offset=1).reshape(image.shape)
    session = kerf.InferenceSession(classifier)
    for array in (
        np.asfortranarray(image),
        image.astype(">f4"),
        image.repeat(2, 3)[..., ::2],
        image.tolist(),
        unaligned,
    ):
        np.testing.assert_array_equal(session.run(None, {"image": array}), expected)


def test_inner_tensors_can_be_fetched_though_fusion_removes_them(classifier, image):
    names = ["conv2", "add3", "w1", "image"]
    model = onnx.load(classifier)
    model.graph.output.extend(onnx.ValueInfoProto(name=name) for name in names)
    expected = oracle(model).run(names, {"image": image})
    assert_agree(expected, kerf.InferenceSession(classifier).run(names, {"image": image}))


def test_an_initializer_that_is_an_input_can_be_overridden():
    g = Graph()
    model = g.model(g.MatMul(g.input(np.float32([[1, 2]])), np.eye(2, dtype=np.float32)))
    model.graph.input.append(helper.make_tensor_value_info("w0", onnx.TensorProto.FLOAT, [2, 2]))
    session = kerf.InferenceSession(model)
    assert [arg.name for arg in session.get_inputs()] == ["x0"]
    assert session.run(None, g.feed | {"w0": np.ones((2, 2), np.float32)})[0].tolist() == [[3, 3]]
    assert session.run(None, g.feed)[0].tolist() == [[1, 2]]


def test_results_share_memory_with_nothing():
    g = Graph()
    x = g.input(g.floats(2, 3))
    negated = g.Neg(x)
    model = g.model(
        g.Identity(x), g.Flatten(x, axis=0), negated, g.Identity(negated), g.Identity(g.floats(3))
    )
    session = kerf.InferenceSession(model)
    results = session.run(None, g.feed)
    kept = [result.copy() for result in results]
    arrays = [g.feed[x], *results, *session.run(None, g.feed)]
    assert not any(np.shares_memory(a, b) for i, a in enumerate(arrays) for b in arrays[:i])
    for result in results:
        result[...] = 0
    assert_agree(kept, session.run(None, g.feed), tolerance=0)


def test_arrays_are_not_copied():
    g = Graph()
    session = kerf.InferenceSession(g.model(g.Neg(g.input(g.floats(1000, 1000)))))
    tracemalloc.start()
    (result,) = session.run(None, g.feed)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < result.nbytes / 10
    del session
    np.testing.assert_array_equal(result, -g.feed["x0"])


def test_a_run_releases_the_gil():
    g = Graph()
    x = g.input(g.floats(600, 600))
    session = kerf.InferenceSession(g.model(g.MatMul(x, x)))
    events = []

    def run_until_interrupted():
        for _ in range(2000):
            session.run(None, g.feed)
            if events:
                break
        events.append("runs ended")

    interval = sys.getswitchinterval()
    sys.setswitchinterval(1000)  # The other thread now gets its turn only if Kerf gives it.
    try:
        thread = threading.Thread(target=run_until_interrupted)
        thread.start()
        time.sleep(0)
        events.append("main thread ran")
        thread.join()
    finally:
        sys.setswitchinterval(interval)
    assert events == ["main thread ran", "runs ended"]


def test_threads_share_a_session_and_get_the_same_bits(classifier, image):
    feeds = [{"image": image[: 1 + i % 2] * np.float32(i)} for i in range(24)]
    alone = kerf.InferenceSession(classifier, kerf.SessionOptions(1))
    shared = kerf.InferenceSession(classifier, kerf.SessionOptions(3))
    with ThreadPoolExecutor(6) as pool:
        results = list(pool.map(lambda feed: shared.run(None, feed), feeds))
    for feed, result in zip(feeds, results, strict=True):
        np.testing.assert_array_equal(result, alone.run(None, feed))


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_session_runs_after_fork(classifier, image):
    session = kerf.InferenceSession(classifier, kerf.SessionOptions(2))
    expected = session.run(None, {"image": image})
    child = multiprocessing.get_context("fork").Process(
        target=lambda: np.testing.assert_array_equal(session.run(None, {"image": image}), expected)
    )
    child.start()
    child.join()
    assert child.exitcode == 0


@pytest.mark.parametrize(
    ("make_feed", "message"),
    [
        (lambda x: {"imgae": x}, "no input 'imgae'.*did you mean 'image'"),
        (lambda x: {}, r"missing.*'image' as float32\[batch, 3, 96, 96\]"),
        (lambda x: {"image": x.astype(np.float64)}, "'image' is float64.*convert it to float32"),
        (lambda x: {"image": x[:, :, :50]}, r"'image' has the shape \[2, 3, 50, 96\].*3, 96, 96"),
        (lambda x: {"image": x.transpose(0, 2, 3, 1)}, r"NHWC.*\[0, 3, 1, 2\]"),
        (lambda x: {"image": x[0]}, "add a batch axis"),
        (lambda x: {"image": None}, "'image' is none, but the model takes float32"),
    ],
)
def test_wrong_inputs_are_named(classifier, image, make_feed, message):
    session = kerf.InferenceSession(classifier)
    with pytest.raises(kerf.Error, match=message) as caught:
        session.run(None, make_feed(image))
    assert pickle.loads(pickle.dumps(caught.value)).code == "invalid_input"
    assert session.run(None, {"image": image})[0].shape == (2, 10)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda path: kerf.InferenceSession("absent.onnx"), "'absent.onnx': there is no such file"),
        (lambda path: kerf.InferenceSession(path.parent), "has no pipeline.json"),
        (lambda path: kerf.InferenceSession(3), "is no model"),
        (lambda path: kerf.InferenceSession(path, kerf.SessionOptions(-1)), "intra_op_num_threads"),
        (lambda path: kerf.run(path, random=True, fetch=["relu_1"]), "did you mean 'relu1'"),
        (lambda path: kerf.run(path, [1]), "dict of arrays"),
        (lambda path: kerf.info(path, dims={"bacth": 2}), "did you mean 'batch'"),
        (
            lambda path: kerf.load(path).save(path.parent / "absent/copy.onnx"),
            "folder does not exist",
        ),
    ],
)
def test_wrong_arguments_are_named(classifier, call, message):
    with pytest.raises(kerf.Error, match=message):
        call(classifier)


def test_all_unknown_operators_are_named_at_once():
    g = Graph()
    model = g.model(g.Warp(g.Frobnicate(g.input(g.floats(2))), domain="private"))
    with pytest.raises(kerf.Error, match=r"'Frobnicate'.*'node_frobnicate0'.*'Warp'.*'private'"):
        kerf.InferenceSession(model)


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda g: g.Add(g.input(g.floats(2)), [1, 2]), "is int64, but must be float32"),
        (lambda g: g.Add(g.input(g.floats(2)), g.floats(3)), "cannot be broadcast"),
        (lambda g: g.Add(g.input(g.floats(2), ["n"]), g.floats(3)), "inputs do not suit the model"),
        (
            lambda g: g.Conv(g.input(g.floats(1, 1, 5, 5)), g.floats(2, 3, 1, 1)),
            "expect 3 input channels",
        ),
        (
            lambda g: g.Gather(g.floats(4, 2), g.input([1, 4])),
            "index 4 is outside an axis of size 4",
        ),
        (lambda g: g.Div([6], g.input([0])), "divided by zero"),
        (lambda g: g.ConstantOfShape(g.input([2**40, 2**40])), "too large"),
        (
            lambda g: g.Unsqueeze(g.input(g.floats(2)), [0], axes=[0]),
            "no attribute 'axes' in opset 17",
        ),
    ],
)
def test_a_fault_names_its_node(build, message):
    g = Graph()
    model = g.model(build(g))
    with pytest.raises(kerf.Error, match=message) as caught:
        kerf.run(model, g.feed)
    assert model.graph.node[0].name in str(caught.value)
