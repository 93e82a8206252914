"""Reading and writing ONNX loses nothing, and a bad file is explained."""

import gzip

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper

import kerf
from graphs import Graph, oracle

UNKNOWN_FIELD = b"\xc2\x3e\x05later"  # Field 1000, with five bytes.


def info(name, shape, element_type=TensorProto.FLOAT):
    return helper.make_tensor_value_info(name, element_type, shape)


def model_with_everything():
    branch = helper.make_graph(
        [helper.make_node("Add", ["x", "w"], ["sum"])], "branch", [], [info("sum", None)]
    )
    sparse = helper.make_sparse_tensor(
        numpy_helper.from_array(np.float32([5]), "sparse"),
        numpy_helper.from_array(np.array([2])),
        [4],
    )
    attributes = {
        "f": 0.0,
        "i": -1,
        "s": b"\xff",
        "floats": [1.5],
        "ints": [0, -5],
        "strings": ["", "é"],
        "t": helper.make_tensor("", TensorProto.STRING, [1], [b"text"]),
        "tensors": [numpy_helper.from_array(np.int8([1]))],
        "graphs": [branch],
        "sparse_tensor": sparse,
        "tp": helper.make_tensor_type_proto(TensorProto.INT8, [1]),
    }
    nodes = [
        helper.make_node("If", ["flag"], ["y"], then_branch=branch, else_branch=branch),
        helper.make_node(
            "Custom", ["y", "", "sparse"], ["", "z"], "名字", "doc", "private", **attributes
        ),
    ]
    nodes[1].attribute.append(
        helper.make_attribute("empty", [], attr_type=onnx.AttributeProto.INTS)
    )
    inner = helper.make_node("LeakyRelu", ["a"], ["b"])
    inner.attribute.append(helper.make_attribute_ref("alpha", onnx.AttributeProto.FLOAT))
    opsets = [helper.make_opsetid("private", 3), helper.make_opsetid("", 18)]
    function = helper.make_function(
        "private", "F", ["a"], ["b"], [inner], opsets, ["alpha"], [helper.make_attribute("beta", 2)]
    )
    graph = helper.make_graph(
        nodes,
        "everything",
        [info("x", ["batch", None, 0, -1]), info("flag", [], TensorProto.BOOL)],
        [helper.make_tensor_sequence_value_info("z", TensorProto.FLOAT, None)],
        [
            helper.make_tensor("w", TensorProto.FLOAT, [2], [1, 2]),
            numpy_helper.from_array(np.eye(2), "unused"),
        ],
        "about the graph",
        [info("y", [1]), info("gone", [2])],
        [sparse],
    )
    model = helper.make_model(
        graph,
        opset_imports=opsets,
        functions=[function],
        producer_name="",
        model_version=0,
        doc_string="doc",
    )
    helper.set_model_props(model, {"labels": "cat,dog", "empty": ""})
    graph = model.graph
    parts = [
        graph,
        graph.node[1],
        graph.node[1].attribute[0],
        graph.initializer[0],
        graph.input[0],
        graph.input[0].type,
    ]
    for message in [model, model.functions[0], model.opset_import[0], *parts]:
        message.MergeFromString(UNKNOWN_FIELD)
    return model


def test_a_round_trip_keeps_every_field(tmp_path):
    model = model_with_everything()
    kerf.load(model).save(tmp_path / "copy.onnx")
    assert onnx.load(tmp_path / "copy.onnx").SerializeToString() == model.SerializeToString()


def test_a_real_model_comes_back_equal(real_minilm):
    assert kerf.load(real_minilm).to_proto() == onnx.load(real_minilm)


def test_a_model_describes_itself():
    model = kerf.load(model_with_everything())
    assert [(arg.name, arg.type, arg.shape) for arg in model.inputs] == [
        ("x", "tensor(float)", ["batch", None, 0, None]),
        ("flag", "tensor(bool)", []),
    ]
    assert model.nodes[1] == kerf.Node("名字", "Custom", "private", ["y", "", "sparse"], ["", "z"])
    assert (model.metadata, model.opsets) == (
        {"labels": "cat,dog", "empty": ""},
        {"": 18, "private": 3},
    )
    assert {name: array.tolist() for name, array in model.initializers.items()} == {
        "w": [1, 2],
        "unused": [[1, 0], [0, 1]],
        "sparse": [0, 0, 5, 0],
    }


@pytest.mark.parametrize("raw", [True, False])
@pytest.mark.parametrize(
    "dtype", ["f2", "f4", "f8", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "?", "c8"]
)
def test_weights_in_raw_and_typed_fields(dtype, raw):
    values = np.array([[0, 1, -2], [3, -100, 127]]).astype(dtype)
    element_type = helper.np_dtype_to_tensor_dtype(values.dtype)
    tensor = helper.make_tensor("w", element_type, [2, 3], values.tobytes() if raw else values, raw)
    model = helper.make_model(helper.make_graph([], "g", [], [], [tensor]))
    np.testing.assert_array_equal(kerf.load(model).initializers["w"], values, strict=True)


def resident_bytes():
    with open("/proc/self/statm") as statm:
        return int(statm.read().split()[1]) * 4096


def test_inspecting_and_cutting_leave_the_weights_on_the_disk(tmp_path):
    g = Graph()
    x = g.input(g.floats(1, 2048))
    for _ in range(6):
        x = g.MatMul(x, np.ones((2048, 2048), np.float32))
    onnx.save(g.model(x), tmp_path / "large.onnx")
    before = resident_bytes()
    model = kerf.load(tmp_path / "large.onnx")
    assert kerf.info(model)["weight_bytes"] == 6 * 2**24
    kerf.split(model, tmp_path / "stages", parts=3, verify=False)
    assert resident_bytes() - before < 2**24


@pytest.fixture
def external(tmp_path, classifier):
    path = tmp_path / "source/model.onnx"
    path.parent.mkdir()
    onnx.save(onnx.load(classifier), path, save_as_external_data=True, location="weights.bin")
    return path


def test_external_data_survives_saving_over_itself(external, classifier):
    feed = kerf.sample_inputs(classifier)
    expected = oracle(classifier).run(None, feed)
    for _ in range(3):
        model = kerf.load(external)
        model.save(external)
        np.testing.assert_array_equal(oracle(external).run(None, feed), expected)
        np.testing.assert_array_equal(oracle(model.to_proto()).run(None, feed), expected)
    assert external.stat().st_size < 10_000
    assert sorted(file.name for file in external.parent.iterdir()) == [
        "model.onnx",
        "model.onnx.data",
        "weights.bin",
    ]


def test_links_into_one_folder_load_as_in_a_hub_cache(external, tmp_path):
    snapshot = tmp_path / "snapshot"
    snapshot.mkdir()
    for file in external.parent.iterdir():
        (snapshot / file.name).symlink_to(file)
    assert kerf.load(snapshot / "model.onnx").initializers["w1"].shape == (32, 32, 3, 3)


@pytest.mark.parametrize(
    ("key", "value", "message"),
    [
        ("location", "../classifier.onnx", "outside"),
        ("location", "{folder}/classifier.onnx", "outside"),
        ("location", "link", "outside"),
        ("location", "absent.bin", "absent.bin' is missing"),
        ("offset", "999999999999", "truncated"),
        ("offset", "-1", "no byte count"),
        ("length", "12", "external length is 12"),
    ],
)
def test_external_data_stays_in_bounds(external, classifier, key, value, message):
    (external.parent / "link").symlink_to(classifier)
    model = onnx.load(external, load_external_data=False)
    entry = next(entry for entry in model.graph.initializer[0].external_data if entry.key == key)
    entry.value = value.format(folder=classifier.parent)
    external.write_bytes(model.SerializeToString())
    with pytest.raises(kerf.Error, match=f"'w0'.*{message}"):
        kerf.load(external)


@pytest.mark.parametrize(
    ("contents", "message"),
    [
        (b"", "empty"),
        (b"version https://git-lfs.github.com/spec/v1\n", "Git LFS"),
        (b"\n<!DOCTYPE html><html>", "web page"),
        (gzip.compress(b"model"), "gzip"),
        (b"PK\x03\x04 and so on", "PyTorch checkpoint"),
        (b"\x1c\0\0\0TFL3", "TFLite"),
        (b'\x08\0\0\0\0\0\0\0{"a": 1}', "safetensors"),
        (b"\x3a\x85\x80\x80\x80\x10short", "truncated"),
    ],
)
def test_foreign_files_are_named(contents, message):
    with pytest.raises(kerf.Error, match=message):
        kerf.load(contents)


def small_model():
    g = Graph()
    x = g.Conv(g.input(g.floats(1, 2, 4, 4)), g.floats(2, 2, 3, 3), pads=[1] * 4, strides=[1, 1])
    pooled = g.MaxPool(g.Concat(x, g.Relu(x), axis=1), kernel_shape=[2, 2])
    sliced = g.Slice(g.Transpose(pooled, perm=[0, 2, 3, 1]), [1], [3], [3])
    return g.model(
        g.Softmax(g.MatMul(g.Reshape(sliced, [-1, 2]), g.floats(2, 3)))
    ).SerializeToString(), g.feed


def test_every_truncation_is_refused():
    data, _ = small_model()
    for length in range(1, len(data)):
        with pytest.raises(kerf.Error, match="truncated"):
            kerf.load(data[:length])


def test_damaged_bytes_give_a_result_or_an_error():
    data, feed = small_model()
    random = np.random.default_rng(0)
    codes = set()
    for position in list(range(len(data))) * 6:
        damaged = bytearray(data)
        damaged[position] = random.choice([0, 1, 2, 3, 7, 127, 255, data[position] ^ 1])
        try:
            kerf.run(damaged, feed)
        except kerf.Error as error:
            codes.add(error.code)
    assert codes == {"invalid_model", "invalid_input", "unsupported"}
