"""The `convert` command: storage, metadata, inferred shapes and replaced Resizes."""

import json

import numpy as np
import onnx
import pytest
from onnx import numpy_helper

import kerf
from graphs import Graph, assert_agree, oracle
from test_cases import CASES, FOLDER, assert_runs_right, expecting, read_tensors


def is_valid(path):
    try:
        onnx.checker.check_model(path, full_check=True)
    except Exception:
        return False
    return True


def results_or_none(path, feed):
    try:
        return oracle(path).run(None, feed)
    except Exception:
        return None


@expecting("run")
def test_cases_survive(name, tmp_path):
    source = FOLDER / name / "model.onnx"
    feed = read_tensors(FOLDER / name / "test_data_set_0", "input")
    was_valid, expected = is_valid(source), results_or_none(source, feed)
    shapes = {arg.name: feed[arg.name].shape for arg in kerf.load(source).inputs}
    for options in (
        {"external_data": True, "metadata": {"a": "b"}},
        {"external_data": False, "replace_resize": True},
        {"infer_shapes": True},
        {"shapes": shapes},
    ):
        path = tmp_path / "converted.onnx"
        assert kerf.convert(source, path, inputs=feed, **options).report["verified"]
        if was_valid:
            onnx.checker.check_model(path, full_check=True)
        if expected is not None:
            assert_agree(expected, oracle(path).run(None, feed), max(CASES[name]["rtol"], 1e-4))
        if "shapes" not in options:
            assert_runs_right(name, path)


@expecting("run")
def test_cases_survive_an_open_axis(name, tmp_path):
    source, path = FOLDER / name / "model.onnx", tmp_path / "converted.onnx"
    feed = read_tensors(FOLDER / name / "test_data_set_0", "input")
    if name in ("nearest-resize-on-an-exact-tie", "scan-reads-outer-weights"):
        with pytest.raises(kerf.Error, match="cannot follow"):
            kerf.convert(source, path, dynamic="0=rows", inputs=feed)
        return
    kerf.convert(source, path, dynamic="0=rows", inputs=feed)
    assert is_valid(path) or not is_valid(source)
    assert_runs_right(name, path)


def test_moves_weights_out_and_in(cli, classifier, tmp_path):
    outside, inside = tmp_path / "outside.onnx", tmp_path / "inside.onnx"
    assert "Verified" in cli("convert", classifier, "-o", outside, "--external-data")
    assert outside.stat().st_size < classifier.stat().st_size / 20
    cli("convert", outside, "-o", outside, "--meta", "a=b")
    assert outside.stat().st_size < classifier.stat().st_size / 20
    cli("convert", outside, "-o", inside, "--embed-data")
    (tmp_path / "outside.onnx.data").unlink()
    feed = kerf.sample_inputs(classifier)
    assert_agree(oracle(classifier).run(None, feed), oracle(inside).run(None, feed), 0)


def test_strings_stay_inside(tmp_path):
    g = Graph()
    words = np.array([f"word {i}" for i in range(500)], object)
    model = g.model(g.Gather(words, g.input(np.int64([1, 499]))))
    kerf.convert(model, tmp_path / "m.onnx", external_data=True)
    assert oracle(tmp_path / "m.onnx").run(None, g.feed)[0].tolist() == ["word 1", "word 499"]


def test_options_combine(cli, classifier, tmp_path):
    path = tmp_path / "out.onnx"
    arguments = ["--meta", "names=a=b,c", "--meta", "v=1", "--infer-shapes", "--shape=2x3x96x96"]
    report = json.loads(cli("convert", classifier, "-o", path, *arguments, "--json"))
    assert (report["verified"], report["outputs"][0]["shape"]) == (True, [2, 10])
    assert kerf.convert(path, metadata={"v": "2"}).metadata == {"names": "a=b,c", "v": "2"}
    graph = onnx.load(path).graph
    declared = {info.name: info.type.tensor_type.shape.dim for info in graph.value_info}
    assert {name for node in graph.node[:-1] for name in node.output} == declared.keys()
    assert [size.dim_value for size in declared["relu1"]] == [2, 32, 48, 48]


def test_inferred_shapes_replace_stale_ones(tmp_path):
    path = tmp_path / "m.onnx"
    kerf.convert(FOLDER / "stale-value-info-after-resizing/model.onnx", path, infer_shapes=True)
    onnx.checker.check_model(path, full_check=True)
    assert kerf.check(path)["warnings"] == []


@pytest.mark.parametrize(
    ("arguments", "status", "words"),
    [
        (["--meta", "key"], 2, "KEY=VALUE"),
        (["--meta", "=value"], 2, "empty"),
        (["--external-data", "--embed-data"], 2, "either"),
        (["--dynamic", "image"], 2, "images:0=batch"),
        (["--dynamic", "image:7=x"], 2, "no axis 7"),
        (["--dynamic", "image:2=4"], 2, "no name"),
        (["--dynamic", "imag:0=batch"], 1, "did you mean 'image'"),
        (["--dynamic", "image:1=side,image:2=side"], 2, "name of its own"),
        (["--shape", "1x3x96"], 2, "4 axes"),
        (["--shape", "1x1x96x96"], 1, "Conv"),
    ],
)
def test_refuses_and_writes_nothing(cli, classifier, tmp_path, arguments, status, words):
    path = tmp_path / "out.onnx"
    assert words in cli("convert", classifier, "-o", path, *arguments, status=status)
    assert not path.exists()


def resizing(scales, shape=(2, 3, 5, 4), declared=None, dtype=np.float32, opset=19, **attributes):
    g = Graph(opset)
    x = g.input((50 * np.abs(g.floats(*shape))).astype(dtype), declared)
    scales = np.float32(scales)
    if opset < 10:
        return g, g.model(g.Upsample(x, scales, **attributes))
    return g, g.model(g.Resize(x, None, scales, **attributes))


def replace(g, model):
    result = kerf.convert(model, replace_resize=True, inputs=g.feed)
    proto = result.to_proto()
    onnx.checker.check_model(proto, full_check=True)
    assert_agree(oracle(model).run(None, g.feed), oracle(proto).run(None, g.feed), 1e-5)
    return [node.op_type for node in result.nodes], result.report


@pytest.mark.parametrize("scales", [[1, 1, 2, 2], [1, 1, 3, 1], [1, 1, 4, 5]])
@pytest.mark.parametrize("coordinates", ["asymmetric", "half_pixel", "pytorch_half_pixel"])
@pytest.mark.parametrize(
    "mode",
    [
        {"nearest_mode": mode}
        for mode in ("floor", "ceil", "round_prefer_floor", "round_prefer_ceil")
    ]
    + [{"mode": "linear"}, {"mode": "cubic"}],
)
def test_replaces_resize(scales, coordinates, mode):
    operators, _ = replace(*resizing(scales, coordinate_transformation_mode=coordinates, **mode))
    assert operators in (["ConvTranspose"], ["Pad", "ConvTranspose"])


@pytest.mark.parametrize(
    ("case", "expected"),
    [
        ({"declared": ["n", "c", "h", "w"]}, ["Concat", "DepthToSpace"]),
        ({"dtype": np.uint8}, ["Concat", "DepthToSpace"]),
        ({"declared": ["n", 3, "h", "w"], "mode": "linear"}, ["Pad", "ConvTranspose"]),
        ({"shape": (1, 2, 1, 1), "mode": "linear"}, ["Pad", "ConvTranspose"]),
        ({"opset": 9}, ["ConvTranspose"]),
        ({"opset": 9, "mode": "linear"}, ["Pad", "ConvTranspose"]),
        ({"scales": [1, 1, 3], "shape": (1, 2, 7)}, ["ConvTranspose"]),
        ({"scales": [2, 3], "axes": [3, 2]}, ["ConvTranspose"]),
    ],
)
def test_chooses_the_replacement(case, expected):
    assert replace(*resizing(**{"scales": [1, 1, 2, 2], **case}))[0] == expected


@pytest.mark.parametrize(
    ("case", "words"),
    [
        ({"mode": "linear", "coordinate_transformation_mode": "align_corners"}, "align_corners"),
        ({"mode": "cubic", "exclude_outside": 1}, "differ from pixel to pixel"),
        ({"scales": [1, 1, 2.1, 2]}, "no whole number"),
        ({"scales": [1, 1, 0.5, 0.5]}, "no whole number"),
        ({"scales": [1, 2, 2, 1]}, "channels"),
        ({"dtype": np.int32}, "int32"),
    ],
)
def test_lists_the_resizes_that_stay(case, words):
    operators, report = replace(*resizing(**{"scales": [1, 1, 2, 2], **case}))
    assert operators == ["Resize"]
    assert words in report["kept_resizes"][0]["reason"]


def test_replaces_a_resize_to_sizes_in_a_branch():
    g = Graph()
    x = g.input(g.floats(1, 2, 3, 3))

    def branch(name, mode):
        sizes = numpy_helper.from_array(np.int64([1, 2, 6, 9]), name + "_sizes")
        node = onnx.helper.make_node("Resize", [x, "", "", sizes.name], [name], mode=mode)
        output = onnx.helper.make_tensor_value_info(name, 1, [1, 2, 6, 9])
        return onnx.helper.make_graph([node], name, [], [output], [sizes])

    branches = {"then_branch": branch("a", "linear"), "else_branch": branch("b", "nearest")}
    _, report = replace(g, g.model(g.If(g.input(True), **branches)))
    assert len(report["replaced_resizes"]) == 2
