"""Stages are standard ONNX that equal the whole, in Kerf and in ONNX Runtime."""

import hashlib
import json

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper

import kerf
from graphs import Graph, assert_agree, check_stage_files, oracle, run_chained
from test_engine import random_network


def check_split(model, feed, folder, **where):
    stages = kerf.split(model, folder, **where)
    expected = oracle(model).run(None, feed)
    check_stage_files(folder)
    assert_agree(expected, run_chained(folder, feed))
    return stages, expected


def names(args):
    return [arg.name for arg in args]


@pytest.mark.parametrize("seed", range(40))
def test_random_networks_cut_anywhere(seed, tmp_path):
    g, outputs = random_network(seed)
    model = g.model(*outputs)
    halves = kerf.split(model, parts=2, verify=False)
    inner = [node.outputs[0] for node in halves[0].nodes]
    where = {"parts": 3} if seed % 2 else {"at": list(map(str, g.random.choice(inner, 3)))}
    stages, expected = check_split(model, g.feed, tmp_path, **where)
    assert stages.report["verified"]
    assert_agree(expected, kerf.InferenceSession(tmp_path).run(None, g.feed))


def test_even_parts_avoid_the_skip_connections(classifier, tmp_path):
    stages, _ = check_split(classifier, kerf.sample_inputs(classifier), tmp_path / "out", parts=3)
    flops = [stage["flops"] for stage in stages.report["stages"]]
    assert max(flops) < 0.36 * sum(flops)
    for stage in stages[1:]:
        assert [(arg.name[:4], arg.shape) for arg in stage.inputs] == [
            ("relu", ["batch", 32, 48, 48])
        ]


def test_a_named_cut_brings_the_skip_connection_along(classifier, tmp_path):
    stages, _ = check_split(
        classifier, kerf.sample_inputs(classifier), tmp_path / "out", at=["conv5", "conv2"]
    )
    assert [names(stage.outputs) for stage in stages[:2]] == [
        ["relu1", "conv2"],
        ["relu4", "conv5"],
    ]


def test_parallel_names_make_one_cut_and_constants_are_repeated(tmp_path):
    g = Graph()
    x, unread = g.input(g.floats(2, 3)), g.input(g.floats(1))
    shared = g.Neg(g.floats(3))
    left, right = g.Add(x, shared, name="left"), g.Relu(x, name="right")
    model = g.model(g.Mul(g.Sub(left, right), shared), left, x, shared)
    stages, expected = check_split(model, g.feed, tmp_path, at=["node_left", "right"])
    assert [names(stage.inputs) for stage in stages] == [[x, unread], [x, left, right]]
    assert all("Neg" in [node.op_type for node in stage.nodes] for stage in stages)
    assert_agree(expected, kerf.InferenceSession(stages).run(None, g.feed))


def test_what_a_branch_reads_from_outside_crosses(tmp_path):
    g = Graph()
    early = g.Relu(g.input(g.floats(3)), name="early")
    late = g.Neg(early, name="late")
    bias = g.weight(g.floats(3))
    result = helper.make_tensor_value_info("sum", TensorProto.FLOAT, [3])
    branch = helper.make_graph([helper.make_node("Add", [early, bias], ["sum"])], "b", [], [result])
    model = g.model(g.Add(g.If(g.input(True), then_branch=branch, else_branch=branch), late))
    stages, _ = check_split(model, g.feed, tmp_path, at=[late])
    assert names(stages[0].outputs) == [early, late]
    assert [list(stage.initializers) for stage in stages] == [[], [bias]]


def test_a_model_that_kerf_cannot_run_is_cut_unverified():
    g = Graph()
    mystery = g.Mystery(g.Relu(g.Neg(g.input(g.floats(3)))), domain="private")
    model = g.model(g.Abs(mystery))
    stages = kerf.split(model, parts=3)
    assert "'Mystery'" in stages.report["unverified_because"]
    assert [node.op_type for node in stages[2].nodes] == ["Mystery", "Abs"]
    with pytest.raises(kerf.Error, match=f"'{mystery}' would cross a cut, but its type and rank"):
        kerf.split(model, at=[mystery])


def test_verification_notices_a_difference(tmp_path):
    g = Graph()
    features = g.Conv(g.input(g.floats(1, 8, 9, 9)), g.floats(8, 8, 3, 3))
    model = g.model(g.BatchNormalization(features, *np.abs(g.floats(4, 8))))
    # Only the whole has its BatchNormalization folded in, so the two round differently.
    assert 0 < kerf.split(model, at=[features]).report["difference"] < 1e-5
    with pytest.raises(kerf.Error, match="differs from the whole") as caught:
        kerf.split(model, tmp_path / "out", at=[features], tolerance=0)
    assert caught.value.code == "mismatch"
    assert not (tmp_path / "out").exists()


def test_the_pipeline_file(classifier, tmp_path):
    kerf.split(classifier, tmp_path / "out", at=["relu4"])
    digests = [
        hashlib.sha256((tmp_path / f"out/stage{i}.onnx").read_bytes()).hexdigest() for i in (1, 2)
    ]
    assert json.loads((tmp_path / "out/pipeline.json").read_text()) == {
        "format": 1,
        "inputs": ["image"],
        "outputs": ["matmul22"],
        "stages": [
            {
                "file": "stage1.onnx",
                "sha256": digests[0],
                "inputs": ["image"],
                "outputs": ["relu4"],
            },
            {
                "file": "stage2.onnx",
                "sha256": digests[1],
                "inputs": ["relu4"],
                "outputs": ["matmul22"],
            },
        ],
    }


def test_external_weights_follow_their_stages(classifier, tmp_path):
    onnx.save(onnx.load(classifier), tmp_path / "external.onnx", save_as_external_data=True)
    check_split(
        tmp_path / "external.onnx", kerf.sample_inputs(classifier), tmp_path / "out", parts=2
    )
    assert len(list((tmp_path / "out").glob("*.data"))) == 2


def test_split_model_and_inner_tensors_of_a_pipeline(classifier, tmp_path):
    stages = kerf.split_model(
        classifier, mode="layer", num_splits=3, output_prefix=tmp_path / "split_"
    )
    assert [type(stage) for stage in stages] == [kerf.Model] * 3
    assert sorted(file.name for file in tmp_path.glob("split_*")) == [
        "split_1.onnx", "split_2.onnx", "split_3.onnx", "split_pipeline.json",
    ]  # fmt: skip
    fetch, feed = ["add18", "conv2"], kerf.sample_inputs(classifier)
    results = kerf.run(tmp_path / "split_pipeline.json", feed, fetch=fetch)
    assert_agree(list(kerf.run(classifier, feed, fetch=fetch).values()), list(results.values()))
    assert (
        len(kerf.split_model(classifier))
        == len(kerf.split_model(classifier, split_points=["relu4"]))
        == 2
    )


def test_the_source_is_never_replaced(classifier, tmp_path):
    kerf.split(classifier, tmp_path / "out", parts=2)
    before = {file: file.read_bytes() for file in (tmp_path / "out").iterdir()}
    with pytest.raises(kerf.Error, match="would replace the model that is being split"):
        kerf.split(tmp_path / "out/stage2.onnx", tmp_path / "out", parts=2)
    assert {file: file.read_bytes() for file in (tmp_path / "out").iterdir()} == before


@pytest.mark.parametrize(
    ("where", "message"),
    [
        ({"at": ["relu_4"]}, "did you mean 'relu4'"),
        ({"at": ["image"]}, "is an input"),
        ({"at": ["matmul22"]}, "nothing follows"),
        ({"parts": 99}, "at most 23"),
        ({"parts": 0}, "1 or more"),
        ({"parts": 2, "at": ["relu4"]}, "give one"),
    ],
)
def test_impossible_cuts_are_explained(classifier, where, message):
    with pytest.raises(kerf.Error, match=message):
        kerf.split(classifier, **where)


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda p: p.update(format=2), "format is 2.*upgrade"),
        (lambda p: p.pop("inputs"), "no pipeline file.*inputs"),
        (lambda p: p.update(stages=[]), "no stages"),
        (lambda p: p.update(outputs=["other"]), "no stage gives the output 'other'"),
        (lambda p: p["stages"].reverse(), "stage 1 needs"),
        (lambda p: p["stages"][0].update(file="stage2.onnx"), "not what is listed"),
        (lambda p: p["stages"][0].update(file="../classifier.onnx"), "outside"),
        (lambda p: p["stages"][0].update(file="absent.onnx"), "absent.onnx.*no such file"),
    ],
)
def test_damaged_pipelines_are_explained(classifier, tmp_path, damage, message):
    path = kerf.split(classifier, verify=False).save(tmp_path / "out")
    pipeline = json.loads(path.read_text())
    damage(pipeline)
    path.write_text(json.dumps(pipeline))
    with pytest.raises(kerf.Error, match=message):
        kerf.InferenceSession(path)
