import json

import numpy as np
import onnx
import pytest
from onnx import TensorProto

import kerf
from graphs import Graph, oracle


def network(faulty_layer=None, layers=4, shape=("n", 8), output="y"):
    """A chain of layers, of which one may have a wrong weight."""
    g = Graph()
    x = g.input(g.floats(*(2 if size == "n" else size for size in shape)), shape)
    g.random = np.random.default_rng(1)
    for layer in range(layers):
        weights = g.floats(8) + (0.5 if layer == faulty_layer else 0)
        x = g.Sin(g.Add(x, weights, name=f"sum{layer}"))
    return g.model(g.Neg(x, name=output)), g.feed


def test_errors_and_similarity_are_numpys():
    (a, feed), (b, _) = network(), network(faulty_layer=2)
    report = kerf.compare(a, b, inputs=feed)
    wanted, got = (oracle(model).run(None, feed)[0].ravel() for model in (a, b))
    (output,) = report["outputs"]
    errors = np.abs(wanted - got)
    assert not report["agree"]
    assert [output[key] for key in ("largest_error", "mean_error", "difference")] == pytest.approx(
        [errors.max(), errors.mean(), errors.max() / np.abs(wanted).max()], rel=1e-4
    )
    cosine = wanted @ got / np.linalg.norm(wanted) / np.linalg.norm(got)
    assert output["cosine_similarity"] == pytest.approx(cosine, rel=1e-4)
    assert kerf.compare(a, b, tolerance=10)["agree"]
    assert kerf.compare(a, b, outputs_only=True)["first_divergence"] is None


@pytest.mark.parametrize("layer", [0, 4, 7])
def test_the_first_tensor_that_differs_is_found_among_more_than_are_held(layer):
    a, b = (network(faulty, layers=8, shape=(200_000, 8))[0] for faulty in (None, layer))
    found = kerf.compare(a, b)["first_divergence"]
    assert [found[key] for key in ("name", "node", "op_type")] == [
        f"sum{layer}",
        f"node_sum{layer}",
        "Add",
    ]


def test_pipelines_are_searched_across_their_stages():
    stages = kerf.split(network()[0], parts=3)
    assert kerf.compare(network()[0], stages)["agree"]
    assert kerf.compare(stages, network(faulty_layer=3)[0])["first_divergence"]["name"] == "sum3"


def test_other_names_are_paired_by_position_and_fixed_shapes_are_followed():
    report = kerf.compare(network()[0], network(output="z", shape=(5, 8))[0])
    assert report["agree"]
    assert report["input_shapes"] == {"x0": [5, 8]}
    assert report["warnings"] == ["'y' is paired with 'z' by its position"]


@pytest.mark.parametrize(
    ("build", "fault"),
    [
        (lambda g, x: g.Transpose(x, name="y"), "is float32[3, 2], where float32[2, 3]"),
        (lambda g, x: g.Cast(x, to=TensorProto.INT32, name="y"), "is int32[2, 3]"),
        (lambda g, x: g.Log(g.Neg(x), name="y"), "nan where"),
    ],
)
def test_what_no_number_measures_is_named(build, fault):
    a, b = Graph(), Graph()
    first = a.model(a.Relu(a.input(a.floats(2, 3)), name="y"))
    report = kerf.compare(first, b.model(build(b, b.input(b.floats(2, 3)))), tolerance=np.inf)
    assert not report["agree"]
    assert fault in report["outputs"][0]["fault"]


def test_a_missing_output_differs():
    model, _ = network()
    wider = network()[0]
    wider.graph.node.append(onnx.helper.make_node("Exp", ["y"], ["extra"]))
    wider.graph.output.append(onnx.ValueInfoProto(name="extra"))
    assert [o["agrees"] for o in kerf.compare(wider, model)["outputs"]] == [True, False]


def test_half_precision_has_its_own_tolerance():
    def scaled(dtype):
        g = Graph()
        x = g.input(g.floats(99).astype(dtype))
        return g.model(g.Mul(x, g.floats(99).astype(dtype)))

    (output,) = kerf.compare(scaled(np.float32), scaled(np.float16))["outputs"]
    assert 1e-4 < output["difference"] < output["tolerance"] == 1e-2


def test_random_operators_draw_the_same_numbers_under_two_sets_of_options():
    g = Graph()
    x = g.input(g.floats(40))
    model = g.model(g.Add(g.RandomNormalLike(x), g.Dropout(x, 0.5, np.array(True))))
    plain = kerf.SessionOptions(1, kerf.GraphOptimizationLevel.ORT_DISABLE_ALL)
    report = kerf.compare(model, b_options=plain, b_providers=["Missing"])
    assert report["agree"]
    assert "'Missing' is not available" in report["warnings"][0]


def test_saved_results(tmp_path):
    model, feed = network()
    saved = kerf.run(model, feed, fetch=["y", "sum1", "sum2", "sum3"])
    np.savez(tmp_path / "saved.npz", **feed, **saved)
    for expect in saved["y"], [saved["y"]], {"logits": saved["y"]}, saved:
        assert kerf.compare(model, expect=expect, inputs=feed)["agree"]
    report = kerf.compare(network(faulty_layer=2)[0], expect=tmp_path / "saved.npz")
    assert (report["first_divergence"]["name"], report["warnings"]) == ("sum2", [])
    assert "random numbers" in kerf.compare(model, expect=saved)["warnings"][0]
    with pytest.raises(kerf.Error, match="'logits' is none of the model's"):
        kerf.compare(model, expect=saved | {"logits": saved["y"]})
    with pytest.raises(kerf.Error, match="nothing can be compared"):
        kerf.compare(model, expect=feed)


def test_the_command(cli, tmp_path):
    a, b, x, y = (tmp_path / name for name in ("a.onnx", "b.onnx", "x.npy", "y.npy"))
    model, feed = network()
    onnx.save(model, a)
    onnx.save(network(faulty_layer=1)[0], b)
    np.save(x, feed["x0"])
    np.save(y, oracle(model).run(None, feed)[0])

    assert "The results agree" in cli("compare", a, "--opt-level", "none", "--b-opt-level", "all")
    assert json.loads(cli("compare", a, "-i", x, "--expect", y, "--json"))["agree"]
    assert "differ" in cli("compare", b, "-i", x, "--expect", f"y={y}", status=1)
    assert "differ" in cli("compare", a, b, status=1)
    for wrong in [a], [a, b, "--expect", y], [a, b, "--tolerance", "-1"]:
        cli("compare", *wrong, status=2)


@pytest.mark.parametrize("placeholder", ["?", "None"])
def test_a_placeholder_does_not_tie_axes_together(placeholder):
    g = Graph()
    x = g.input(g.floats(1, 3, 4, 4), [placeholder, 3, placeholder, placeholder])
    model = g.model(g.Relu(x), g.Relu(g.input(g.floats(1), [placeholder])))
    assert kerf.compare(model, model)["input_shapes"] == {"x0": [2, 3, 16, 16], "x1": [2]}
    assert kerf.info(model, shapes={"x1": [7]})["input_shapes"]["x0"] == [1, 3, 1, 1]
    assert kerf.info(model, dims={placeholder: 5})["input_shapes"]["x0"] == [5, 3, 5, 5]
