"""`kerf diff` finds exactly the edits that were made, whatever has become of the names."""

import copy
import json

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper

import kerf
from graphs import Graph
from model_edits import (
    disguised,
    insert_after,
    looping_model,
    node_named,
    random_model,
    set_attribute,
    set_weight,
    weight_of,
)

SEEDS = range(60)


def entries(report, key="nodes"):
    """Each as its status and its name, which is that in B if B has it."""
    return sorted((entry["status"], (entry["b"] or entry["a"])["name"]) for entry in report[key])


def changes(entry):
    return [(change["subject"], change["a"], change["b"]) for change in entry["changes"]]


def operators(report):
    return sorted((node["status"], node["op_type"]) for node in report["nodes"])


@pytest.mark.parametrize("seed", SEEDS)
def test_names_and_order_are_no_structure(seed):
    a = random_model(seed, unused=seed % 3)
    assert kerf.diff(a, a)["identical"]
    b, names = disguised(a, seed)
    report = kerf.diff(a, b)
    assert report["same_structure"]
    assert report["same_weights"]
    assert not report["identical"]
    assert report["nodes"] == []
    if seed % 3 == 0:
        assert dict(report["renamed_nodes"]) == {n.name: names[n.name] for n in a.graph.node}
        assert all(names[old] == new for old, new in report["renamed_tensors"])


@pytest.mark.parametrize("keeps_names", [True, False])
@pytest.mark.parametrize("seed", SEEDS)
def test_each_edit_is_found_and_nothing_else(seed, keeps_names):
    random = np.random.default_rng(seed)
    a = random_model(seed)
    b = copy.deepcopy(a)
    expected, weights = [], []
    for position in random.choice(len(a.graph.node) - 1, 4, replace=False):
        node = node_named(b, a.graph.node[position].name)
        if node.op_type == "MatMul":
            set_weight(b, node.input[1], weight_of(b, node.input[1]) + 1)
            weights.append(("changed", node.input[1]))
        elif node.op_type == "LeakyRelu":
            set_attribute(node, "alpha", 0.75)
            expected.append(("changed", node.name))
        else:
            expected.append(("added", insert_after(b, node.output[0], "Neg")))
    if not keeps_names:
        b, names = disguised(b, seed)
        expected, weights = ([(s, names[name]) for s, name in e] for e in (expected, weights))

    report = kerf.diff(a, b)
    assert (entries(report), entries(report, "weights")) == (sorted(expected), sorted(weights))
    backwards = [(status.replace("added", "removed"), op) for status, op in operators(report)]
    assert operators(kerf.diff(b, a)) == sorted(backwards)


@pytest.mark.parametrize("seed", SEEDS)
def test_a_retrained_model_with_one_more_node(seed):
    a = random_model(seed)
    b = copy.deepcopy(a)
    for weight in b.graph.initializer:
        set_weight(b, weight.name, weight_of(b, weight.name) * 1.5)
    added = insert_after(b, b.graph.node[seed % 30].output[0], "Neg")
    b, names = disguised(b, seed)
    report = kerf.diff(a, b)
    assert entries(report) == [("added", names[added])]
    pairs = {weight["a"]["name"]: weight["b"]["name"] for weight in report["weights"]}
    assert pairs == {weight.name: names[weight.name] for weight in a.graph.initializer}


@pytest.mark.parametrize("seed", SEEDS)
def test_a_moved_edge_is_never_missed(seed):
    random = np.random.default_rng(seed)
    a = random_model(seed)
    b = copy.deepcopy(a)
    position = random.integers(5, len(b.graph.node))
    node = b.graph.node[position]
    others = [n.output[0] for n in b.graph.node[:position] if n.output[0] != node.input[0]]
    old, node.input[0] = node.input[0], random.choice(others)
    (entry,) = kerf.diff(a, b)["nodes"]
    assert changes(entry) == [("input 0", old, node.input[0])]
    assert not kerf.diff(a, disguised(b, seed)[0])["same_structure"]


@pytest.mark.parametrize("seed", range(20))
def test_unrelated_models_account_for_every_node(seed):
    a, b = random_model(seed), random_model(seed + 100, size=20 + seed)
    report = kerf.diff(a, b)
    statuses = [node["status"] for node in report["nodes"]]
    assert (report["a"]["nodes"], report["b"]["nodes"]) == (len(a.graph.node), len(b.graph.node))
    assert statuses.count("added") - statuses.count("removed") == len(b.graph.node) - len(
        a.graph.node
    )
    assert not report["same_structure"]


def chain(op_types):
    """Its names are numbered, so an insertion gives every later name to another node."""
    g = Graph()
    x = g.input(g.floats(2))
    for index, op_type in enumerate(op_types):
        x = getattr(g, op_type)(x, name=f"t{index}")
    return g.model(x)


@pytest.mark.parametrize(
    ("period", "has_shifted_names"),
    [("Relu", False), ("Relu Tanh", False), ("Relu Tanh", True), ("Relu Relu Tanh", True)],
)
def test_edits_far_apart_in_a_long_repetitive_chain(period, has_shifted_names):
    before = period.split() * 3000
    after = [*before[:700], "Neg", *before[700:1500], "Abs", *before[1500:2400], *before[2401:]]
    edited = chain(after) if has_shifted_names else disguised(chain(after), 0)[0]
    assert operators(kerf.diff(chain(before), edited)) == [
        ("added", "Abs"),
        ("added", "Neg"),
        ("removed", "Relu"),
    ]


def test_names_tell_which_of_equal_nodes_are_new():
    a = chain(["Relu"] * 50)
    b = copy.deepcopy(a)
    added = [("added", insert_after(b, tensor, "Relu")) for tensor in ("t10", "t30")]
    report = kerf.diff(a, b)
    assert (entries(report), report["renamed_nodes"]) == (added, [])


def test_of_repeated_nodes_the_one_that_keeps_its_name_stays():
    def model(is_merged):
        g = Graph()
        x = g.input(g.floats(2, 3))
        first = g.Shape(x, name="first")
        second = first if is_merged else g.Shape(x, name="second")
        rows = g.Gather(second, [0], name="rows")
        return g.model(g.Neg(rows if is_merged else g.Add(rows, g.Gather(first, [1])), name="y"))

    report = kerf.diff(model(is_merged=False), model(is_merged=True))
    assert operators(report) == [
        ("changed", "Gather"),
        *(("removed", op) for op in ("Add", "Gather", "Shape")),
    ]
    assert (report["renamed_nodes"], entries(report, "weights")) == ([], [("removed", "w1")])


def test_weights_outweigh_shifted_names():
    def layers(seeds):
        g = Graph()
        x = g.input(g.floats(1, 4))
        for seed in seeds:
            x = g.Tanh(g.Relu(g.MatMul(x, Graph(seed=seed).floats(4, 4))))
        return g.model(x)

    report = kerf.diff(layers([1, 2, 3, 4, 5]), layers([1, 2, 9, 3, 4, 5]))
    assert entries(report) == [("added", f"node_{n}") for n in ("matmul6", "relu7", "tanh8")]
    assert entries(report, "weights") == [("added", "w2")]


def with_weight(value):
    g = Graph()
    return g.model(g.Identity(value))


def test_a_changed_weight_says_by_how_much():
    old = Graph().floats(300, 200)
    new = old.copy()
    new[[3, 299], [7, 199]] += np.float32([0.5, -0.25])
    report = kerf.diff(with_weight(old), with_weight(new))
    assert (report["same_structure"], report["same_weights"]) == (True, False)
    x, y = old.astype(float).ravel(), new.astype(float).ravel()
    assert report["weights"][0]["distance"] == pytest.approx(
        {
            "changed_elements": 2,
            "largest": np.abs(x - y).max(),
            "mean": np.abs(x - y).mean(),
            "relative": np.abs(x - y).max() / np.abs(x).max(),
            "cosine_similarity": x @ y / np.linalg.norm(x) / np.linalg.norm(y),
        },
        rel=1e-9,
    )
    assert "2 of 60000 changed, by up to 0.5" in repr(report)


@pytest.mark.parametrize(
    ("old", "new", "changed", "largest"),
    [
        (np.int64([2**62, 5]), np.int64([2**62 + 1, 5]), 1, 0),
        (np.float32([np.nan, 1, 2]), np.float32([np.nan, np.nan, 2]), 1, None),
        (np.float32([1, 2, np.nan]), np.float16([1, 2.5, np.nan]), 1, 0.5),
        (np.complex64([1, 2j]), np.complex64([1, 5j]), 1, 3),
        (np.array(["a", "b"], object), np.array(["a", "c"], object), 1, 0),
        (np.float32([1, 2]), np.float32([[1], [2]]), 0, 0),
    ],
)
def test_awkward_changes_of_a_weight(old, new, changed, largest):
    assert kerf.diff(with_weight(old), with_weight(old))["identical"]
    (weight,) = kerf.diff(with_weight(old), with_weight(new))["weights"]
    distance = weight["distance"]
    assert (distance["changed_elements"], distance["largest"]) == (changed, largest)


def test_how_a_weight_is_stored_is_no_difference(tmp_path):
    def sparse(size, indices, values):
        model = with_weight(np.float32([0]))
        del model.graph.initializer[:]
        model.graph.output[0].type.tensor_type.ClearField("shape")
        parts = numpy_helper.from_array(np.float32(values), "w0"), numpy_helper.from_array(indices)
        model.graph.sparse_initializer.append(helper.make_sparse_tensor(*parts, [size]))
        return model

    values = np.float32([0, 3, 0, 0, 7])
    dense, typed, constant = (with_weight(values) for _ in range(3))
    typed.graph.initializer[0].CopyFrom(helper.make_tensor("w0", TensorProto.FLOAT, [5], values))
    del constant.graph.initializer[:]
    constant.graph.node.insert(0, helper.make_node("Constant", [], ["w0"], value_floats=values))
    external = tmp_path / "external.onnx"
    onnx.save(with_weight(values), external, save_as_external_data=True, size_threshold=0)
    for other in typed, constant, external, sparse(5, np.int64([1, 4]), [3, 7]):
        report = kerf.diff(dense, other)
        assert (report["nodes"], report["weights"]) == ([], [])

    huge = [sparse(2**40, np.int64([1, last]), [3, 7]) for last in (2**39, 2**39 + 1)]
    assert kerf.diff(*huge)["weights"][0]["distance"]["changed_elements"] == 2


def test_attributes_and_the_shapes_that_follow():
    def model(**attributes):
        g = Graph()
        x = g.Conv(g.input(g.floats(1, 1, 8, 8)), g.floats(2, 1, 3, 3), **attributes)
        return g.model(g.Relu(x))

    report = kerf.diff(model(strides=[1, 1], group=1), model(strides=[2, 2], auto_pad="VALID"))
    conv, relu = report["nodes"]
    shapes = "float32[1, 2, 6, 6]", "float32[1, 2, 3, 3]"
    assert changes(conv) == [
        ("auto_pad", None, '"VALID"'),
        ("group", "1", None),
        ("strides", "[1, 1]", "[2, 2]"),
        ("result", *shapes),
    ]
    assert changes(relu) == [("result", *shapes)]
    assert changes(report["outputs"][0]) == [("type", *shapes)]
    assert "Nodes: 1 changed" in repr(report)
    assert "other types or shapes: 1 changed" in repr(report)


def test_a_change_beyond_the_shown_part_of_an_attribute():
    def model(last):
        g = Graph()
        values = [0.0] * 99 + [last]
        table = numpy_helper.from_array(np.float32(values))
        return g.model(g.Mystery(g.input(g.floats(2)), domain="my", values=values, table=table))

    (node,) = kerf.diff(model(1.0), model(3.0))["nodes"]
    assert node["op_type"] == "my.Mystery"
    table, values = (change["b"] for change in node["changes"])
    assert table == "float32[100] with 1 of its elements changed, by up to 2"
    assert values.endswith("and 84 more] with 1 of its items changed")


def test_the_header_and_the_interface():
    g = Graph()
    x, y = g.input(g.floats(2)), g.input(g.floats(3))
    first, second = g.Relu(x), g.Neg(y)
    a, b = g.model(first, second), g.model(second, first)
    b.graph.input.append(helper.make_tensor_value_info("extra", TensorProto.INT64, []))
    b.opset_import[0].version, b.producer_name = 18, "other"
    helper.set_model_props(a, {"kept": "1", "changed": "2", "removed": "3"})
    helper.set_model_props(b, {"kept": "1", "changed": "4"})
    report = kerf.diff(a, b)
    assert [tuple(entry.values()) for entry in report["model"]] == [
        ("header", "producer", None, "other"),
        ("opset", "ai.onnx", "17", "18"),
        ("metadata", "changed", "2", "4"),
        ("metadata", "removed", "3", None),
    ]
    assert entries(report, "inputs") == [("added", "extra")]
    moves = [changes(output) for output in report["outputs"]]
    assert moves == [[("position", "0", "1")], [("position", "1", "0")]]
    assert report["nodes"] == []


def test_outputs_that_exchange_their_sources():
    def model(first, second):
        g = Graph()
        x = g.input(g.floats(2))
        g.Relu(x, name=first), g.Neg(x, name=second)
        return g.model("p", "q")

    report = kerf.diff(model("p", "q"), model("q", "p"))
    assert not report["same_structure"]
    assert [output["changes"][0]["aspect"] for output in report["outputs"]] == ["source"] * 2


@pytest.mark.parametrize("seed", range(10))
def test_subgraphs_and_functions_are_matched_by_structure(seed):
    a = looping_model()
    report = kerf.diff(a, disguised(a, seed)[0])
    assert (report["same_structure"], report["same_weights"]) == (True, True)

    b = looping_model(alpha=0.5, scale=3.0, inner="Cos", captured="left")
    report = kerf.diff(a, disguised(b, seed)[0])
    assert operators(report) == [
        ("added", "Cos"),
        ("changed", "Add"),
        ("changed", "LeakyRelu"),
        ("removed", "Sin"),
    ]
    scopes = {node["op_type"]: node["a"]["scope"] for node in report["nodes"] if node["a"]}
    assert scopes == {
        "Add": "loop.body/if.else_branch",
        "LeakyRelu": "my.Block()",
        "Sin": "loop.body/if.then_branch",
    }
    (weight,) = report["weights"]
    assert (weight["a"]["scope"], weight["distance"]["largest"]) == ("loop.body", 1)
    assert "      2.0 -> 3.0\n" in repr(report)


def test_a_function_that_only_one_side_has():
    a, b = looping_model(), looping_model()
    del b.functions[:]
    report = kerf.diff(a, b)
    assert [tuple(e.values()) for e in report["model"]] == [
        ("function", "my.Block()", "2 nodes", None)
    ]
    assert operators(report) == [
        ("changed", "my.Block"),
        ("removed", "LeakyRelu"),
        ("removed", "Tanh"),
    ]


def test_what_optimize_and_convert_do_reads_as_such():
    g = Graph()
    x = g.Conv(g.input(g.floats(1, 3, 8, 8)), g.floats(4, 3, 3, 3), g.floats(4))
    x = g.Relu(g.Identity(g.BatchNormalization(x, *np.abs(g.floats(4, 4)))))
    shape = g.Constant(value=numpy_helper.from_array(np.int64([1, 144])))
    model = g.model(g.Softmax(g.MatMul(g.Reshape(x, shape), g.floats(144, 5))))

    report = kerf.diff(model, kerf.optimize(model))
    assert operators(report) == [("removed", "BatchNormalization"), ("removed", "Identity")]
    assert [status for status, _ in entries(report, "weights")] == ["changed"] * 2 + ["removed"] * 4

    report = kerf.diff(model, kerf.convert(model, fp16=True))
    assert {op for status, op in operators(report) if status != "changed"} == {"Cast"}
    assert {c["aspect"] for node in report["nodes"] for c in node["changes"]} == {"type"}
    assert report["weights"]
    for weight in report["weights"]:
        assert (weight["a"]["type"], weight["b"]["type"]) == ("float32", "float16")
        assert 0 < weight["distance"]["relative"] < 2**-11


def test_a_broken_model_can_be_compared():
    def model(size):
        g = Graph()
        return g.model(g.Relu(g.Add(g.input(g.floats(3)), g.floats(size))))

    (weight,) = kerf.diff(model(3), model(4))["weights"]
    assert (weight["a"]["shape"], weight["b"]["shape"], weight["distance"]) == ([3], [4], None)


def test_the_command(cli, classifier, tmp_path):
    changed = onnx.load(classifier)
    insert_after(changed, "relu4", "Neg")
    onnx.save(changed, path := tmp_path / "changed.onnx")
    assert cli("diff", classifier, classifier, "--exit-code").endswith("There is no difference.\n")
    assert "+  Neg  after_relu4  float32[batch, 32, 48, 48]\n      reads relu4\n" in cli(
        "diff", classifier, path
    )
    assert json.loads(cli("diff", classifier, path, "--json")) == kerf.diff(classifier, path)
    assert "the models differ" in cli("diff", classifier, path, "--exit-code", status=1)
    assert "no such file" in cli("diff", classifier, tmp_path / "absent.onnx", status=1)
    assert "B is required" in cli("diff", classifier, status=2)


@pytest.mark.parametrize("seed", range(20))
def test_a_split_has_the_structure_of_its_model(seed):
    model = random_model(seed)
    stages = kerf.split(model, parts=2 + seed % 3, verify=False)
    report = kerf.diff(model, stages)
    assert (report["same_structure"], report["same_weights"]) == (True, True)
    assert report["a"]["stages"] == []
    assert report["b"]["stages"] == [[node.name for node in stage.nodes] for stage in stages]


def test_a_difference_in_a_pipeline_names_its_stage(cli, classifier, tmp_path):
    changed = onnx.load(classifier)
    insert_after(changed, "relu7", "Neg")
    weight = changed.graph.node[0].input[1]
    set_weight(changed, weight, weight_of(changed, weight) * 2)
    kerf.split(changed, tmp_path / "early", at=["relu4"])
    report = kerf.diff(classifier, tmp_path / "early")
    assert [(n["status"], n["b"]["stage"]) for n in report["nodes"]] == [("added", 2)]
    assert [(w["a"]["stage"], w["b"]["stage"]) for w in report["weights"]] == [(None, 1)]
    assert "-  stage 2  Neg" in cli("diff", tmp_path / "early", classifier)

    report = kerf.diff(tmp_path / "early", kerf.split(changed, at=["relu7"]))
    assert report["same_structure"]
    assert [changes(node) for node in report["nodes"]] == [[("stage", "2", "1")]] * 3
    listed = kerf.info(tmp_path / "early", nodes=True, weights=True)
    assert (
        {entry["stage"] for entry in listed["nodes"]}
        == {w["stage"] for w in listed["weights"]}
        == {1, 2}
    )
