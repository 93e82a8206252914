"""Parts of models, and stages joined again. Random graphs with subgraphs are cut every way."""

import json

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper

import kerf
from graphs import Graph, assert_agree, assert_same_model, oracle, run_chained
from test_split import check_split, names


def declared(name, element_type=TensorProto.FLOAT, shape=("batch", 4)):
    return helper.make_tensor_value_info(name, element_type, shape)


def add_control_flow(g, pick):
    """An If, a Loop or a Scan whose body reads tensors and a weight from outside."""
    tag, node = f"inner{len(g.nodes)}", helper.make_node
    kind = g.random.integers(3)
    if kind == 0:
        branches = {
            key: helper.make_graph(
                [node(op_type, [pick(), other], [tag + key])], key, [], [declared(tag + key)]
            )
            for key, op_type, other in [
                ("then_branch", "Add", pick()),
                ("else_branch", "Mul", g.weight(g.floats(4))),
            ]
        }
        return g.If(g.Greater(g.ReduceSum(pick(), keepdims=0), 0.0), **branches)
    step = [node("Add", [tag + "state", pick()], [tag + "sum"]), node("Tanh", [tag + "sum"], [tag])]
    if kind == 1:
        flags = [
            declared(tag + "i", TensorProto.INT64, []),
            declared(tag + "go", TensorProto.BOOL, []),
        ]
        body = helper.make_graph(
            step, "loop", [*flags, declared(tag + "state")], [flags[1], declared(tag)]
        )
        return g.Loop(np.int64(2), np.bool_(True), pick(), body=body)
    inputs = [declared(tag + "state"), declared(tag + "item", shape=[4])]
    body = helper.make_graph(step, "scan", inputs, [declared(tag)])
    return g.Scan(pick(), g.floats(3, 4), body=body, num_scan_inputs=1)


def random_graph(seed):
    """Returns the builder, a model in which every node is needed, and its varying tensors."""
    g = Graph(seed=seed)
    tensors = [g.input(g.floats(3, 4), ["batch", 4]) for _ in range(2)]
    constant = g.Neg(g.Constant(value_floats=g.floats(4).tolist()))
    weight, unread = g.weight(g.floats(4, 4) / 2), {*tensors}

    def pick():
        name = tensors[-1 - min(g.random.geometric(0.3) - 1, len(tensors) - 1)]
        unread.discard(name)
        return name

    steps = [
        lambda: g.Tanh(pick()),
        lambda: g.Sub(pick(), pick()),
        lambda: g.Add(pick(), constant),
        lambda: g.MatMul(pick(), weight),
        lambda: g.Concat(*g.Split(pick(), axis=1, outputs=2)[::-1], axis=1),
        lambda: g.Reshape(pick(), g.Shape(pick())),
        lambda: add_control_flow(g, pick),
    ]
    for kind in [2, 3, *g.random.integers(len(steps), size=14), 6]:
        tensors.append(steps[kind]())
        unread.add(tensors[-1])
    model = g.model(*(outputs := sorted(unread - {"x0", "x1"})))
    for output, name in zip(model.graph.output, outputs, strict=True):
        output.CopyFrom(declared(name))
    return g, model, [name for name in tensors[2:] if name not in unread]


@pytest.mark.parametrize("seed", range(100))
def test_random_graphs_are_cut_anywhere_and_merged_back(seed, tmp_path):
    g, model, inner = random_graph(seed)
    where = [
        {"at": list(map(str, g.random.choice(inner, 3)))},
        {"parts": 2 + seed % 7, "balance": str(g.random.choice(["compute", "weights", "depth"]))},
        {"by_op": ["MatMul", "Add", "Loop"]},
        {"supported_ops": ["MatMul", "Add", "Tanh", "Loop", "Neg", "Constant"]},
        {"memory": ["1g"] * 3},
    ][seed % 5]
    stages, expected = check_split(model, g.feed, tmp_path, **where)
    assert len(stages.report["verified_shapes"]) == 3
    merged = kerf.merge(tmp_path)
    assert merged.report["verified"]
    assert_same_model(model, merged.to_proto())
    assert_agree(expected, oracle(merged.to_proto()).run(None, g.feed))


@pytest.mark.parametrize("seed", range(30))
def test_stages_changed_apart_are_merged(seed, tmp_path):
    g, model, _ = random_graph(seed)
    stages = kerf.split(model, tmp_path, parts=3, optimize=True, fp16=[2], inputs=g.feed)
    merged = kerf.merge(stages, inputs=g.feed).to_proto()
    onnx.checker.check_model(merged, full_check=True)
    assert_agree(run_chained(tmp_path, g.feed), oracle(merged).run(None, g.feed), 1e-2)


@pytest.mark.parametrize("seed", range(30))
def test_extraction_names_what_is_missing_and_that_suffices(seed):
    g, model, inner = random_graph(seed)
    starts = [str(g.random.choice(inner))]
    ends = names(kerf.extract(model, from_=[*starts, "x0", "x1"], verify=False).outputs)[-1:]
    try:
        part = kerf.extract(model, from_=starts, to=ends)
    except kerf.Error as error:
        starts += str(error).split("also takes ")[1].split(";")[0].replace("'", "").split(", ")
        part = kerf.extract(model, from_=starts, to=ends)
    assert (names(part.inputs), names(part.outputs), part.report["verified"]) == (
        starts,
        ends,
        True,
    )
    onnx.checker.check_model(part.to_proto(), full_check=True)
    feed = kerf.run(model, g.feed, fetch=starts)
    assert_agree(oracle(model).run(ends, g.feed), oracle(part.to_proto()).run(None, feed))


def test_the_program_extracts_and_merges(cli, classifier, tmp_path):
    head, tail, whole = (tmp_path / f"{name}.onnx" for name in ("head", "tail", "whole"))
    assert "Verified" in cli("extract", classifier, "--to", "relu4", "-o", head)
    report = json.loads(cli("extract", classifier, "--from", "*u4", "-o", tail, "--json"))
    assert report["inputs"] == [
        {"name": "relu4", "type": "float32", "shape": ["batch", 32, 48, 48]}
    ]
    feed = kerf.sample_inputs(classifier)
    (middle,) = oracle(head).run(None, feed)
    assert_agree(oracle(classifier).run(None, feed), oracle(tail).run(None, {"relu4": middle}))

    cli("split", classifier, "--parts", 4, "-o", tmp_path / "stages")
    assert "Verified" in cli("merge", tmp_path / "stages", "-o", whole)
    assert_same_model(onnx.load(classifier), onnx.load(whole))


@pytest.mark.parametrize(
    ("where", "message"),
    [
        ({"from_": "conv2"}, "also takes 'relu1'; add that to --from, or else its source 'image'"),
        ({"from_": "relu7", "to": "relu4"}, "also takes 'image'"),
        ({"from_": "matmul22"}, "no output follows"),
        ({"to": "image"}, "no node lies before"),
        ({"to": "relu_4"}, "did you mean"),
        ({}, "say what to extract"),
    ],
)
def test_impossible_extractions_are_explained(classifier, where, message, tmp_path):
    with pytest.raises(kerf.Error, match=message):
        kerf.extract(classifier, tmp_path / "part.onnx", **where)
    assert not (tmp_path / "part.onnx").exists()


def test_one_result_of_a_node_is_given_and_another_computed():
    g = Graph()
    x = g.input(g.floats(4))
    left, right = g.Split(x, outputs=2)
    part = kerf.extract(g.model(g.Sub(left, right)), from_=[x, left]).to_proto()
    onnx.checker.check_model(part, full_check=True)
    (result,) = oracle(part).run(None, g.feed | {left: np.zeros(2, np.float32)})
    np.testing.assert_array_equal(result, -g.feed[x][2:])


def test_stages_from_elsewhere_are_merged(tmp_path):
    """They have other opsets, and the same names for different weights, tensors and nodes."""
    entries = []
    for number, (opset, takes, gives) in enumerate([(11, "a", "b"), (17, "b", "c")]):
        g = Graph(opset, seed=number)
        x = g.Softmax(g.Mul(g.input(g.floats(2, 3, 4), name=takes), g.floats(4)), name=gives)
        onnx.save(g.model(x), tmp_path / f"{gives}.onnx")
        entries.append({"file": f"{gives}.onnx", "inputs": [takes], "outputs": [gives]})
    pipeline = {"format": 1, "inputs": ["a"], "outputs": ["c"], "stages": entries}
    (tmp_path / "pipeline.json").write_text(json.dumps(pipeline))
    merged = kerf.merge(tmp_path)
    assert merged.opsets == {"": 17}
    feed = {"a": g.floats(2, 3, 4)}
    assert_agree(run_chained(tmp_path, feed), oracle(merged.to_proto()).run(None, feed))


def test_a_function_with_a_nan_is_the_same_in_every_stage(tmp_path):
    g = Graph()
    model = g.model(g.Fill(g.Fill(g.input(g.floats(3, 4)), domain="my"), domain="my"))
    model.graph.output[0].CopyFrom(declared("fill1", shape=[3, 4]))
    parts = [
        helper.make_node("Constant", [], ["nan"], value_float=np.nan),
        helper.make_node("Add", ["a", "nan"], ["b"]),
    ]
    opsets = model.opset_import[:1]
    model.functions.append(helper.make_function("my", "Fill", ["a"], ["b"], parts, opsets))
    kerf.split(model, tmp_path, parts=2)
    assert len(kerf.merge(tmp_path).to_proto().functions) == 1


def test_an_input_of_the_pipeline_takes_the_place_of_a_default(tmp_path):
    g = Graph()
    model = g.model(g.Add(g.input(g.floats(4)), g.floats(4), name="y"))
    model.graph.input.append(declared("w0", shape=[4]))
    onnx.save(model, tmp_path / "stage.onnx")
    stage = {"file": "stage.onnx", "inputs": ["x0"], "outputs": ["y"]}
    pipeline = {"format": 1, "inputs": ["x0", "w0"], "outputs": ["y"], "stages": [stage]}
    (tmp_path / "pipeline.json").write_text(json.dumps(pipeline))
    merged = oracle(kerf.merge(tmp_path).to_proto())
    assert [value.name for value in merged.get_inputs()] == ["x0", "w0"]
    feed = g.feed | {"w0": g.floats(4)}
    assert_agree([feed["x0"] + feed["w0"]], merged.run(None, feed))
