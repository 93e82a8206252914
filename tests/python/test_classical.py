"""The operators of ai.onnx.ml against ONNX Runtime, most as skl2onnx writes them."""

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper
from skl2onnx import to_onnx
from sklearn import ensemble, linear_model, preprocessing, svm, tree
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline

import kerf
from graphs import Graph, assert_agree, check, oracle

pytestmark = pytest.mark.filterwarnings("ignore::FutureWarning", "ignore::DeprecationWarning")

ML = "ai.onnx.ml"
FEW = {"n_estimators": 6, "random_state": 0}


def samples(rows, seed=0):
    x = np.random.default_rng(seed).normal(size=(rows, 5)).astype(np.float32)
    x[:, 4] = np.floor(np.abs(x[:, 4]) * 2)
    return x


def as_arrays(results):
    """A list of dicts becomes its keys and its values."""
    for result in results:
        if isinstance(result, list):
            yield np.array([sorted(row) for row in result])
            yield np.array([[row[key] for key in sorted(row)] for row in result])
        else:
            yield result


def check_model(model, *feeds):
    reference = oracle(model)
    session = kerf.InferenceSession(model, kerf.SessionOptions(2))
    for feed in feeds:
        assert_agree(as_arrays(reference.run(None, feed)), as_arrays(session.run(None, feed)))
    return session


def check_fitted(estimator, y):
    model = to_onnx(estimator.fit(samples(len(y)), y), samples(1))
    return check_model(model, {"X": samples(1, 1)}, {"X": samples(601, 2)})


CLASSIFIERS = {
    "tree": tree.DecisionTreeClassifier(random_state=0),
    "forest": ensemble.RandomForestClassifier(7, random_state=0),
    "boosting": ensemble.GradientBoostingClassifier(**FEW),
    "logistic": linear_model.LogisticRegression(),
    "linear_svc": svm.LinearSVC(),
    "svc": svm.SVC(),
    "svc_probabilities": svm.SVC(kernel="poly", coef0=1, probability=True, random_state=0),
    "pipeline": make_pipeline(
        make_column_transformer(
            (preprocessing.StandardScaler(), [0, 1]),
            (SimpleImputer(), [2, 3]),
            (preprocessing.Binarizer(threshold=0.3), [2]),
            (preprocessing.OneHotEncoder(handle_unknown="ignore"), [4]),
        ),
        preprocessing.Normalizer(),
        linear_model.LogisticRegression(),
    ),
}


@pytest.mark.parametrize("labels", [[7, 3], ["no", "yes"], ["a", "b", "c", "d"]], ids=str)
@pytest.mark.parametrize("name", CLASSIFIERS)
def test_classifiers(name, labels):
    y = samples(80)[:, : len(labels)] + samples(80, 3)[:, : len(labels)] / 2
    check_fitted(CLASSIFIERS[name], np.array(labels)[y.argmax(1)])


@pytest.mark.parametrize(
    ("estimator", "columns"),
    [
        (ensemble.ExtraTreesRegressor(**FEW), [0, 2, 3]),
        (ensemble.GradientBoostingRegressor(**FEW), 0),
        (linear_model.Ridge(), [0, 1]),
        (svm.SVR(), 0),
        (svm.NuSVR(kernel="sigmoid"), 1),
        (svm.SVR(kernel="linear"), 1),
    ],
)
def test_regressors(estimator, columns):
    session = check_fitted(estimator, np.exp(samples(60)[:, columns]))
    assert session.run(None, {"X": samples(0)})[0].shape == (0, np.size(columns))


def stumps(prefix, targets, weights, modes=("BRANCH_LEQ",), missing=0):
    """One tree for each mode, which compares a feature with 1."""
    trees = np.arange(len(modes))
    return {
        "domain": ML,
        "nodes_treeids": np.repeat(trees, 3).tolist(),
        "nodes_nodeids": [1, 0, 2] * len(modes),
        "nodes_featureids": np.repeat(trees % 2, 3).tolist(),
        "nodes_modes": [name for mode in modes for name in (mode, "LEAF", "LEAF")],
        "nodes_values": [1.0, 0.0, 0.0] * len(modes),
        "nodes_truenodeids": [2, 0, 0] * len(modes),
        "nodes_falsenodeids": [0, 0, 0] * len(modes),
        "nodes_missing_value_tracks_true": [missing, 0, 0] * len(modes),
        f"{prefix}_treeids": np.repeat(trees, 2).tolist(),
        f"{prefix}_nodeids": [0, 2] * len(modes),
        f"{prefix}_ids": targets,
        f"{prefix}_weights": weights,
    }


@pytest.mark.parametrize("missing", [0, 1])
@pytest.mark.parametrize("aggregate", ["SUM", "AVERAGE", "MIN", "MAX"])
@pytest.mark.parametrize("transform", ["NONE", "SOFTMAX", "LOGISTIC", "SOFTMAX_ZERO"])
def test_every_kind_of_branch(missing, aggregate, transform):
    graph = Graph()
    modes = [f"BRANCH_{mode}" for mode in ("LEQ", "LT", "GTE", "GT", "EQ", "NEQ")]
    y = graph.TreeEnsembleRegressor(
        graph.input(graph.random.choice(np.float32([0, 1, 2, np.nan]), (50, 2))),
        n_targets=4,
        aggregate_function=aggregate,
        post_transform=transform,
        **stumps("target", [0, 1, 2] * 4, graph.floats(12).tolist(), modes, missing),
    )
    check(graph, y)


@pytest.mark.parametrize("missing", [0, 1])
@pytest.mark.parametrize("mode", ["BRANCH_LEQ", "BRANCH_LT"])
@pytest.mark.parametrize("extreme", [np.inf, -np.inf, np.nan])
@pytest.mark.parametrize("aggregate", ["SUM", "MIN"])
def test_branches_of_one_kind_and_votes_of_zero(missing, mode, extreme, aggregate):
    graph = Graph()
    y = graph.TreeEnsembleRegressor(
        graph.input(graph.random.choice(np.float32([0, 1, 2, extreme]), (50, 2))),
        n_targets=1,
        aggregate_function=aggregate,
        **stumps("target", [0] * 6, [0.0, 1.0, 2.0, 4.0, 8.0, 0.0], [mode] * 3, missing),
    )
    check(graph, y)


@pytest.mark.parametrize(
    ("classes", "weights", "extra"),
    [
        ([0, 0], [0.2, 0.7], {}),
        ([0, 0], [-0.2, 0.3], {}),
        ([0, 0], [-0.2, 0.3], {"post_transform": "LOGISTIC"}),
        ([0, 0], [0.2, 0.7], {"post_transform": "LOGISTIC"}),
        ([0, 0], [0.2, 0.7], {"post_transform": "LOGISTIC", "base_values": [-0.4]}),
        ([0, 0], [-0.2, 0.3], {"base_values": [0.4]}),
        ([1, 1], [0.2, 0.7], {}),
    ],
)
def test_two_classes_with_one_score(classes, weights, extra):
    graph = Graph()
    x = graph.input(np.float32([[0], [2]]))
    attributes = stumps("class", classes, weights) | extra
    check(
        graph, *graph.TreeEnsembleClassifier(x, outputs=2, classlabels_int64s=[4, 6], **attributes)
    )


def test_one_score_with_two_base_values_is_refused():
    graph = Graph()
    attributes = stumps("class", [0, 0], [-0.2, 0.3]) | {"base_values": [0.1, 0.4]}
    x = graph.input(graph.floats(2, 1))
    outputs = graph.TreeEnsembleClassifier(x, outputs=2, classlabels_int64s=[0, 1], **attributes)
    with pytest.raises(kerf.Error, match="two base_values"):
        kerf.InferenceSession(graph.model(*outputs)).run(None, graph.feed)


@pytest.mark.parametrize("label", [2, -1, 1 << 40])
def test_a_vote_of_zero_must_name_a_class_too(label):
    graph = Graph()
    attributes = stumps("class", [label, label], [0.0, 0.0])
    x = graph.input(graph.floats(2, 1))
    outputs = graph.TreeEnsembleClassifier(x, outputs=2, classlabels_int64s=[0, 1], **attributes)
    with pytest.raises(kerf.Error, match=f"target {label}"):
        kerf.InferenceSession(graph.model(*outputs)).run(None, graph.feed)


def test_linear_classifier_with_one_score():
    graph = Graph()
    attributes = {"coefficients": [1.0, -2.0], "intercepts": [0.5], "classlabels_ints": [4, 6]}
    x = graph.input(graph.floats(9, 2))
    check(graph, *graph.LinearClassifier(x, outputs=2, domain=ML, **attributes))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"nodes_truenodeids": [1, 0, 0]}, "cycle"),
        ({"nodes_truenodeids": [7, 0, 0]}, "no node 7"),
        ({"nodes_nodeids": [1, 0, 0]}, "twice"),
        ({"nodes_featureids": [-1, 0, 0]}, "feature -1"),
        ({"nodes_featureids": [2, 0, 0]}, "read 3 features"),
        ({"nodes_values": [1.0]}, "needs 3"),
        ({"target_ids": [0, 1]}, "target 1"),
    ],
)
def test_bad_trees(change, message):
    graph = Graph()
    attributes = stumps("target", [0, 0], [1.0, 2.0]) | change
    y = graph.TreeEnsembleRegressor(graph.input(graph.floats(3, 2)), n_targets=1, **attributes)
    with pytest.raises(kerf.Error, match=message):
        kerf.InferenceSession(graph.model(y)).run(None, graph.feed)


NUMBERS = np.float32([[0, -3, 2.5], [0, 0, 0], [-1, -2, -4]])
WORDS = np.array([["b", "z"], ["", "a"]], object)
CATEGORIES = {"cats_strings": ["a", "b"], "cats_int64s": [2, -3]}


@pytest.mark.parametrize(
    ("op_type", "x", "attributes"),
    [
        ("Scaler", np.int32(NUMBERS), {"offset": [1.0], "scale": [0.5]}),
        ("Normalizer", NUMBERS, {"norm": "MAX"}),
        ("Normalizer", np.int64(NUMBERS[0]), {"norm": "L1"}),
        ("Imputer", np.int64(NUMBERS), {"imputed_value_int64s": [7, 8, 9]}),
        ("Binarizer", NUMBERS[:0], {}),
        ("FeatureVectorizer", NUMBERS, {"inputdimensions": [5]}),
        ("FeatureVectorizer", np.int32(NUMBERS), {"inputdimensions": [2]}),
        ("OneHotEncoder", NUMBERS, {"cats_int64s": [2, -3]}),
        ("OneHotEncoder", WORDS, {"cats_strings": ["a", "b"]}),
        ("CategoryMapper", WORDS, CATEGORIES | {"default_int64": 9, "default_string": "?"}),
        (
            "CategoryMapper",
            np.int64(NUMBERS),
            CATEGORIES | {"default_int64": 9, "default_string": "?"},
        ),
        (
            "LabelEncoder",
            np.array(1),
            {"classes_strings": ["a", "b"], "default_int64": 9, "default_string": "?"},
        ),
    ],
)
def test_features(op_type, x, attributes):
    graph = Graph()
    y = getattr(graph, op_type)(graph.input(x), domain=ML, **attributes)
    check_model(graph.model(y), graph.feed)


def test_unknown_category_is_an_error_if_asked():
    graph = Graph()
    y = graph.OneHotEncoder(graph.input(WORDS), domain=ML, cats_strings=["a", "b"], zeros=0)
    with pytest.raises(kerf.Error, match="element 1 is of an unknown category"):
        kerf.InferenceSession(graph.model(y)).run(None, graph.feed)


@pytest.mark.parametrize(
    ("op_type", "x", "attributes"),
    [
        ("DictVectorizer", {"b": 1.5, "z": 2.0}, {"string_vocabulary": ["a", "b"]}),
        ("DictVectorizer", {3: 1.5}, {"int64_vocabulary": [3, 1]}),
        ("CastMap", {3: 1.5, 1: -2.5}, {"cast_to": "TO_INT64", "map_form": "DENSE", "max_map": 1}),
        (
            "CastMap",
            {3: 1.5, 1: -2.5, 9: 1.0},
            {"cast_to": "TO_STRING", "map_form": "SPARSE", "max_map": 5},
        ),
    ],
)
def test_maps(op_type, x, attributes):
    key = TensorProto.STRING if isinstance(next(iter(x)), str) else TensorProto.INT64
    values = helper.make_tensor_type_proto(TensorProto.FLOAT, [])
    graph = Graph()
    graph.inputs.append(onnx.ValueInfoProto(name="x", type=helper.make_map_type_proto(key, values)))
    y = getattr(graph, op_type)("x", domain=ML, **attributes)
    check_model(graph.model(graph.Identity(y)), {"x": x})
