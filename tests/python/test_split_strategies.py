"""Each way to say where a model is cut."""

import json
from itertools import pairwise

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper

import kerf
from graphs import Graph, assert_agree, oracle, run_chained
from test_split import check_split, names


def operators(stage):
    return [node.op_type for node in stage.nodes]


def dense_chain(widths, rows=4):
    g = Graph()
    x = g.input(g.floats(rows, widths[0]))
    for layer, shape in enumerate(pairwise(widths)):
        x = g.MatMul(x, g.floats(*shape) / shape[0] ** 0.5, name=f"/layer{layer}/product")
        x = g.Relu(x, name=f"/layer{layer}/relu")
    return g, g.model(x)


def test_parts_are_even_by_compute_weights_or_depth():
    g = Graph()
    x = g.input(g.floats(1, 8, 64, 64))
    for _ in range(4):
        x = g.Conv(x, g.floats(8, 8, 3, 3), pads=[1] * 4)
    x = g.Flatten(g.MaxPool(x, kernel_shape=[8, 8], strides=[8, 8]))
    for _ in range(6):
        x = g.MatMul(x, g.floats(512, 512))
    model = g.model(x)
    first = {
        balance: operators(kerf.split(model, parts=2, balance=balance, verify=False)[0])
        for balance in ("compute", "weights", "depth")
    }
    assert first["compute"] == ["Conv"] * 2
    assert first["weights"].count("MatMul") == 3
    assert len(first["depth"]) == 6


def test_what_follows_a_large_layer_is_shared_evenly():
    _, model = dense_chain([1000] + [64] * 7)
    stages = kerf.split(model, parts=4, balance="weights", verify=False)
    assert [operators(stage).count("MatMul") for stage in stages] == [1, 2, 2, 2]


@pytest.mark.parametrize(
    ("pattern", "ends"),
    [
        ("/layer1/*", ["/layer1/relu"]),
        ("node_/layer?/relu", ["/layer0/relu", "/layer1/relu"]),
        ("*product", ["/layer0/product", "/layer1/product", "/layer2/product"]),
    ],
)
def test_a_pattern_cuts_after_each_run_of_matches(pattern, ends, tmp_path):
    g, model = dense_chain([8] * 4)
    stages, _ = check_split(model, g.feed, tmp_path, at=pattern)
    assert [stage.outputs[0].name for stage in stages[:-1]] == ends


def test_an_exact_name_wins_over_a_pattern_and_a_list(cli, tmp_path):
    g = Graph()
    x = g.Neg(g.Abs(g.Relu(g.input(g.floats(3)), name="a*"), name="ab"), name="a,b")
    onnx.save(g.model(g.Tanh(x)), tmp_path / "model.onnx")
    for name in "a*", "a,b":
        report = json.loads(
            cli("split", tmp_path / "model.onnx", "--at", name, "--dry-run", "--json")
        )
        assert [stage["outputs"][0]["name"] for stage in report["stages"][:-1]] == [name]


def test_a_cut_inside_a_subgraph_is_explained():
    g = Graph()
    x = g.Relu(g.input(g.floats(3)))
    result = helper.make_tensor_value_info("inner", TensorProto.FLOAT, [3])
    branch = helper.make_graph([helper.make_node("Neg", [x], ["inner"])], "b", [], [result])
    model = g.model(g.Abs(g.If(g.input(True), then_branch=branch, else_branch=branch, name="y")))
    with pytest.raises(kerf.Error, match=r"inside a subgraph of .*\(If\), which stays whole.*'y'"):
        kerf.split(model, at="inner")


def two_headed_classifier():
    g = Graph()
    x = g.Relu(g.Conv(g.Sub(g.input(g.floats(1, 3, 8, 8)), 0.5), g.floats(4, 3, 3, 3)))
    heads = []
    for _ in range(2):
        features = g.Flatten(g.Conv(x, g.floats(2, 4, 3, 3)))
        heads.append(g.Softmax(g.Gemm(features, g.floats(32, 5))))
    return g, g.model(*heads)


def test_a_classifier_becomes_its_convolutions_and_its_heads(tmp_path):
    g, model = two_headed_classifier()
    for listed in ["Conv", "Gemm"], ["gemm"]:
        stages, _ = check_split(model, g.feed, tmp_path, by_op=listed)
        assert [operators(stage) for stage in stages] == [
            ["Sub", "Conv", "Relu", "Conv", "Flatten", "Conv", "Flatten"],
            ["Gemm", "Softmax"] * 2,
        ]


def test_each_run_of_an_operator_starts_a_stage():
    g = Graph()
    x = g.input(g.floats(3))
    for op_type in "Relu", "Neg", "Relu", "Tanh", "Neg", "Relu":
        x = getattr(g, op_type)(x)
    stages = kerf.split(g.model(x), by_op=["Relu", "Tanh"])
    assert list(map(operators, stages)) == [["Relu", "Neg", "Relu"], ["Tanh", "Neg"], ["Relu"]]


def test_stages_alternate_between_accelerator_and_host(tmp_path):
    g = Graph()
    x = g.Conv(g.input(g.floats(1, 4, 8, 8)), g.floats(4, 4, 3, 3))
    # In the file's order these branches would alternate four times.
    left = g.Conv(g.Erf(x), g.floats(4, 4, 1, 1))
    right = g.Conv(g.Tanh(x), g.floats(4, 4, 1, 1))
    model = g.model(g.Add(left, right))
    stages, _ = check_split(model, g.feed, tmp_path, supported_ops=["Conv", "Add"])
    assert list(map(operators, stages)) == [["Conv"], ["Erf", "Tanh"], ["Conv", "Conv", "Add"]]
    devices = ["accelerator", "host", "accelerator"]
    assert [stage["device"] for stage in stages.report["stages"]] == devices
    assert [stage.metadata["kerf.device"] for stage in stages] == devices
    assert kerf.merge(stages).metadata == {}


def test_a_decoding_tail_stays_on_the_host(tmp_path):
    g = Graph()
    x = g.Sigmoid(g.Conv(g.input(g.floats(1, 32, 8, 8)), g.floats(6, 32, 3, 3) / 9))
    x = g.Mul(g.Exp(g.Sigmoid(g.Reshape(x, [6, -1]))), 2.0)
    stages, _ = check_split(g.model(x), g.feed, tmp_path, supported_ops=["Conv", "Sigmoid", "Mul"])
    assert list(map(operators, stages)) == [
        ["Conv", "Sigmoid"],
        ["Reshape", "Sigmoid", "Exp", "Mul"],
    ]


def test_an_accelerator_gets_its_constants_as_weights(tmp_path):
    g = Graph()
    scale = g.Constant(value_float=3.0)
    weight = g.Transpose(g.Mul(g.floats(300, 200), scale))
    model = g.model(g.Mul(g.MatMul(g.Erf(g.input(g.floats(2, 200))), weight), scale))
    stages, _ = check_split(model, g.feed, tmp_path, supported_ops=["MatMul", "Mul"])
    assert list(map(operators, stages)) == [["Erf"], ["MatMul", "Mul"]]
    assert sorted(stages[1].initializers) == [scale, weight]


@pytest.fixture(scope="module")
def heavy():
    """Eight layers with 4 MiB of weights each."""
    return dense_chain([1024] * 9)


def predicted_mib(folder):
    files = sorted(folder.glob("*.onnx"))
    return [kerf.info(file)["memory"]["predicted_peak_bytes"] / 2**20 for file in files]


@pytest.mark.parametrize(("mib", "layers"), [(64, [8]), (22, [4, 4]), (14, [2] * 4), (10, [1] * 8)])
def test_the_fewest_stages_that_fit(heavy, mib, layers, tmp_path):
    stages = kerf.split(heavy[1], tmp_path, memory=f"{mib}MB", verify=False)
    assert [operators(stage).count("MatMul") for stage in stages] == layers
    for alone, report in zip(predicted_mib(tmp_path), stages.report["stages"], strict=True):
        assert alone <= report["predicted_peak_bytes"] / 2**20 <= mib


@pytest.mark.parametrize("sizes", [[10, 30, 10], [14, 30], [64, 64]])
def test_a_stage_for_each_device(heavy, sizes, tmp_path):
    g, model = heavy
    check_split(model, g.feed, tmp_path, memory=[size << 20 for size in sizes])
    for predicted, size in zip(predicted_mib(tmp_path), sizes, strict=True):
        assert predicted <= size


def test_memory_is_added_up_where_kerf_cannot_run_the_model():
    g = Graph()
    x, shapes = g.input(g.floats(4, 512)), {}
    for _ in range(4):
        x = g.Layer(x, g.floats(512, 512), domain="private")
        shapes[x] = [4, 512]
    assert len(kerf.split(g.model(x), memory="2.5MB", output_shapes=shapes)) == 2


@pytest.mark.parametrize(
    ("where", "message"),
    [
        (
            {"memory": "6MB"},
            r"stage 1 cannot run within 6.0 MiB: .*layer0/product.* needs 8\.\d MiB",
        ),
        ({"memory": ["10MB", "10MB"]}, r"2 devices are too small: from .*layer2/product"),
        ({"memory": 0}, "give a size"),
        ({"memory": "lots"}, "'lots'"),
        ({"by_op": ["Conv"]}, "none of the operators 'Conv'; name some of 'MatMul', 'Relu'"),
        ({"supported_ops": "Conv"}, "none of the operators"),
        ({"at": "/block*"}, "fits the pattern"),
        ({"at": "*"}, "nothing follows"),
        ({"parts": 2, "balance": "size"}, "compute, weights or depth"),
        ({"at": "/layer1/*", "balance": "depth"}, "only a number of parts"),
        ({"by_op": "Relu", "memory": "1g"}, "give one"),
        ({"parts": 2, "fp16": [0]}, "no stage 0.*1 to 2"),
    ],
)
def test_what_cannot_be_done_is_explained(heavy, where, message):
    with pytest.raises(kerf.Error, match=message):
        kerf.split(heavy[1], **where)


def test_a_dry_run_offers_cuts_that_can_be_made(cli, classifier, tmp_path):
    arguments = "split", classifier, "--parts", 2, "--dry-run", "-o", tmp_path / "out"
    assert "best cut points" in cli(*arguments)
    report = json.loads(cli(*arguments, "--json"))
    assert not (tmp_path / "out").exists()
    assert all(stage["predicted_peak_bytes"] > stage["weight_bytes"] for stage in report["stages"])
    assert len(report["cut_points"]) >= 5
    for point in report["cut_points"]:
        first, second = kerf.split(classifier, at=point["at"], verify=False).report["stages"]
        assert len(first["outputs"]) == point["crossing_tensors"] == 1
        assert 4 * np.prod(first["outputs"][0]["shape"][1:]) == point["crossing_bytes"]
        share = first["flops"] / (first["flops"] + second["flops"])
        assert share == pytest.approx(point["compute_before"], abs=1e-3)


def test_the_program_takes_each_strategy(cli, classifier, tmp_path):
    feed = kerf.sample_inputs(classifier)
    for number, (where, tolerance) in enumerate(
        [
            (["--parts", "3", "--balance", "weights", "--optimize"], 1e-4),
            (["--by-op", "Conv, MatMul"], 1e-4),
            (["--supported-ops", "Conv,Relu,Add"], 1e-4),
            (["--memory", "64MB,1g"], 1e-4),
            (["--at", "relu4", "--fp16", "1"], 1e-2),
        ]
    ):
        folder = tmp_path / str(number)
        assert "Stage 2" in cli("split", classifier, *where, "-o", folder)
        assert_agree(oracle(classifier).run(None, feed), run_chained(folder, feed), tolerance)
    assert names(kerf.load(folder / "stage1.onnx").outputs) == ["relu4"]
    assert "from 1 up" in cli(
        "split", classifier, "--parts", 2, "--fp16", "x", "--dry-run", status=2
    )
