"""What goes into each stage, what is done to it, and how it is verified."""

import multiprocessing
import pickle

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper

import kerf
import onnx_split_slice
from graphs import Graph, assert_agree, check_stage_files, oracle, run_chained
from test_split import check_split, names


@pytest.mark.parametrize("halved", [[1], [2], [1, 2], True])
def test_float16_stages_meet_in_float32(classifier, halved, tmp_path):
    stages = kerf.split(classifier, tmp_path / "out", parts=3, fp16=halved, optimize=True)
    check_stage_files(tmp_path / "out")
    for number, stage in enumerate(stages, 1):
        assert {arg.dtype for arg in stage.inputs + stage.outputs} == {"float32"}
        largest = max(stage.initializers.values(), key=np.size)
        assert (largest.dtype == np.float16) == (halved is True or number in halved)
    feed = kerf.sample_inputs(classifier)
    expected = oracle(classifier).run(None, feed)
    assert_agree(expected, run_chained(tmp_path / "out", feed), 1e-2)
    assert_agree(expected, oracle(kerf.merge(stages).to_proto()).run(None, feed), 1e-2)


def test_a_float16_stage_is_tried_on_what_reaches_it():
    g = Graph()
    large = g.Mul(g.input(g.floats(4, 64)), 1e6)
    product = g.MatMul(large, g.floats(64, 64), name="product")
    model = g.model(g.MatMul(g.Relu(g.Mul(product, 1e-6)), g.floats(64, 64)))
    report = kerf.split(model, at=large, fp16=2).report
    assert report["verified"]
    assert "node_product" in report["stages"][1]["kept_float32"]


def test_each_stage_is_optimized(tmp_path):
    g = Graph()
    middle = g.Relu(g.Identity(g.input(g.floats(2, 3))))
    model = g.model(g.Neg(g.Transpose(g.Transpose(middle))))
    stages, _ = check_split(model, g.feed, tmp_path, at=middle, optimize=True)
    assert [[node.op_type for node in stage.nodes] for stage in stages] == [["Relu"], ["Neg"]]


def test_functions_imports_and_metadata_follow_their_stages(tmp_path):
    def function(name, node, domains):
        imports = [helper.make_opsetid(domain, 1 if domain else 17) for domain in domains]
        return helper.make_function("local", name, ["a"], ["b"], [node], imports)

    g = Graph()
    middle = g.Relu(g.input(g.floats(3)))
    model = g.model(g.Outer(middle, domain="local"))
    model.graph.output[0].type.CopyFrom(model.graph.input[0].type)
    inner = helper.make_node("Inner", ["a"], ["b"], "call", domain="local")
    model.functions.append(function("Inner", helper.make_node("Neg", ["a"], ["b"]), [""]))
    model.functions.append(function("Outer", inner, ["local"]))
    helper.set_model_props(model, {"labels": "cat,dog"})
    stages, _ = check_split(model, g.feed, tmp_path, at=middle)
    assert [len(stage.to_proto().functions) for stage in stages] == [0, 2]
    assert [sorted(stage.opsets) for stage in stages] == [[""], ["", "local"]]
    assert [stage.metadata for stage in stages] == [{"labels": "cat,dog"}] * 2
    merged = kerf.merge(tmp_path).to_proto()
    assert (merged.functions, merged.opset_import) == (model.functions, model.opset_import)
    with pytest.raises(kerf.Error, match=r"'call' lies inside the function of .*Outer"):
        kerf.split(model, at="call")


@pytest.fixture
def mystery():
    g = Graph()
    hidden = g.Mystery(g.input(g.floats(2, 3), ["batch", 3]), domain="private", name="hidden")
    return g.model(g.Abs(g.Transpose(hidden, name="turned")))


@pytest.mark.parametrize(
    ("given", "dtype", "shape"),
    [
        ({"hidden": ["batch", 7]}, "float32", [7, "batch"]),
        ({"node_hidden": [-1, 7]}, "float32", [7, None]),
        ({"hidden": "int64:max_length,7"}, "int64", [7, "max_length"]),
        ({"turned": "7x2"}, "float32", [7, 2]),
        ({"turned": "(7, 2)"}, "float32", [7, 2]),
    ],
)
def test_shapes_that_cannot_be_inferred_are_given(mystery, given, dtype, shape):
    (crossing,) = kerf.split(mystery, at="turned", output_shapes=given)[1].inputs
    assert (crossing.dtype, crossing.shape) == (dtype, shape)


@pytest.mark.parametrize("option", ["--output-shape", "--shape"])
def test_the_program_takes_such_shapes(cli, mystery, option, tmp_path):
    onnx.save(mystery, path := tmp_path / "model.onnx")
    arguments = "split", path, "--at", "hidden", "-o", tmp_path / "out"
    assert "--output-shape" in cli(*arguments, status=1)
    assert "float32[2, 7]" in cli(*arguments, option, "hidden=2x7")


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"relu4": [1, 2]}, r"given as float32\[1, 2\], but it is float32\[batch, 32"),
        ({"image": [1]}, "is an input"),
        ({"relu_4": [1]}, "did you mean"),
        ({"relu4": "real:1"}, "'real' is no type"),
        ({"relu4": [1.5]}, "give it as"),
    ],
)
def test_wrong_shapes_are_refused(classifier, given, message):
    with pytest.raises(kerf.Error, match=message):
        kerf.split(classifier, output_shapes=given)


def test_each_open_axis_is_verified_at_several_sizes():
    g = Graph()
    x = g.input(g.floats(1, 2, 8, 8), ["batch", 2, "height", "width"])
    small = g.MaxPool(x, kernel_shape=[4, 4], strides=[4, 4])
    model = g.model(g.Add(g.Resize(small, None, np.float32([1, 1, 4, 4])), x))
    shapes = [run["x0"] for run in kerf.split(model).report["verified_shapes"]]
    assert all(len({shape[axis] for shape in shapes}) == 3 for axis in (0, 2, 3))
    assert any(shape[2] != shape[3] for shape in shapes)
    report = kerf.split(model, inputs=g.feed).report
    assert report["verified_shapes"] == [{"x0": [1, 2, 8, 8]}]


def test_the_mode_follows_from_the_arguments(classifier, capsys):
    split_model = onnx_split_slice.split_model
    model = onnx_split_slice.load_model_mapped(classifier)
    assert [node.op_type for node in split_model(model, op_types=["Conv", "MatMul"])[1].nodes] == [
        "MatMul"
    ]
    assert len(split_model(model, memory="1g")) == 1
    by_weights = kerf.split(model, parts=3, balance="weights")
    assert split_model(model, "memory", 3, verbose=True).report == by_weights.report
    assert "Stage 3" in capsys.readouterr().out
    for arguments, message in [
        ({"mode": "op_type"}, "give op_types with"),
        ({"mode": "layer", "split_points": ["relu4"]}, "and not split_points"),
        ({"mode": "depth"}, "give 'layer'"),
    ]:
        with pytest.raises(kerf.Error, match=message):
            split_model(model, **arguments)


def test_nodes_are_renamed_but_not_tensors(classifier):
    stages = kerf.split_model(classifier, split_points=["relu4"], keep_original_names=False)
    assert stages[1].nodes[0].name == "stage2/Conv_0"
    assert names(stages[1].inputs) == ["relu4"]


def test_axes_are_fixed_or_opened(classifier):
    fixed = kerf.split_model(classifier, keep_dynamic_dims=False)
    assert [stage.inputs[0].shape[0] for stage in fixed] == [1, 1]
    axes = {"image": {0: "items"}, "matmul22": {0: "items"}}
    opened = kerf.split_model(kerf.merge(fixed), dynamic_dims=axes, optimize_submodels=True)
    assert [stage.outputs[0].shape[0] for stage in opened] == ["items", "items"]


def test_only_what_follows_the_start_point_is_kept(classifier, tmp_path):
    points, prefix = ["conv2", "relu7"], tmp_path / "tail"
    stages = kerf.split_model(
        classifier, split_points=points, start_point=True, output_prefix=prefix
    )
    assert len(stages) == len(stages.report["stages"]) == 2
    tensors = kerf.run(classifier, random=True, fetch=["relu1", "conv2", "matmul22"])
    expected = tensors.pop("matmul22")
    assert_agree([expected], list(kerf.run(tmp_path / "tailpipeline.json", tensors).values()))


@pytest.mark.parametrize("method", ["fork", "spawn"])
@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_pool_of_processes_splits_models(classifier, method):
    feed = kerf.sample_inputs(classifier)
    expected = kerf.InferenceSession(classifier).run(None, feed)
    with multiprocessing.get_context(method).Pool(2) as pool:
        for stages in pool.map(onnx_split_slice.split_model, [classifier, kerf.load(classifier)]):
            assert (len(stages), stages.report["verified"]) == (2, True)
            assert_agree(expected, kerf.InferenceSession(stages).run(None, feed))
        with pytest.raises(kerf.Error, match="no such file") as caught:
            pool.map(kerf.split_model, [classifier.with_name("absent.onnx")])
        assert caught.value.code == "file"


def test_large_saved_stages_are_pickled_as_their_path(classifier, tmp_path, monkeypatch):
    monkeypatch.setattr("kerf._model._MOST_PICKLED_BYTES", 1000)
    stages = kerf.split(classifier, tmp_path / "out")
    pickled = pickle.dumps(stages)
    assert len(pickled) < 5000
    assert [stage.nodes for stage in pickle.loads(pickled)] == [stage.nodes for stage in stages]


def test_sequences_cross(tmp_path):
    g = Graph()
    items = g.SplitToSequence(g.input(g.floats(3, 2)))
    model = g.model(g.ConcatFromSequence(items, axis=1))
    stages, _ = check_split(model, g.feed, tmp_path, by_op="ConcatFromSequence")
    element = stages[1].to_proto().graph.input[0].type.sequence_type.elem_type
    assert element.tensor_type.elem_type == TensorProto.FLOAT
