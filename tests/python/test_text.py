"""The operators on strings against ONNX Runtime."""

import numpy as np
import pytest

import kerf
from graphs import Graph, check

seeds = pytest.mark.parametrize("seed", range(12))


def random_texts(graph, shape, alphabet="ab, é", longest=6):
    lengths = graph.random.integers(longest + 1, size=shape)
    texts = ["".join(graph.random.choice(list(alphabet), n)) for n in np.ravel(lengths)]
    return np.array(texts, object).reshape(shape)


def match(pattern, *texts):
    graph = Graph(20)
    y = graph.RegexFullMatch(graph.input(np.array(texts, object)), pattern=pattern)
    return kerf.InferenceSession(graph.model(y)).run(None, graph.feed)[0].tolist()


@pytest.mark.parametrize("shapes", [((), ()), ((2, 1), (3,)), ((0, 2), (1,)), ((), (2, 2))])
def test_concat_broadcasts(shapes):
    graph = Graph(20)
    check(graph, graph.StringConcat(*(graph.input(random_texts(graph, s)) for s in shapes)))


@pytest.mark.parametrize("delimiter", ["", " ", ",", "ab"])
@pytest.mark.parametrize("limit", [{}, {"maxsplit": 0}, {"maxsplit": 2}])
def test_split(delimiter, limit):
    graph = Graph(20)
    x = graph.input(random_texts(graph, (20, 3), "ab,  ", 9))
    check(graph, *graph.StringSplit(x, outputs=2, delimiter=delimiter, **limit))


@seeds
def test_normalizer(seed):
    graph = Graph(seed=seed)
    y = graph.StringNormalizer(
        graph.input(random_texts(graph, (1, 30) if seed % 4 else (30,), "aAéÉжЖ", 2)),
        case_change_action=["NONE", "LOWER", "UPPER"][seed % 3],
        is_case_sensitive=seed % 2,
        stopwords=["a", "Éж", "Ж"],
        locale="C.UTF-8",
    )
    check(graph, y)


def random_pattern(random, depth=0):
    atoms = r"a b A é . \d \w \W \s [ab] [^a1] []a-] [[:alpha:]] [^[:^digit:]b] \x61 \b \B ^ $ \z"
    pieces = []
    for _ in range(random.integers(1, 4)):
        atom = random.choice(atoms.split())
        if depth < 2 and random.random() < 0.4:
            branches = [random_pattern(random, depth + 1) for _ in range(random.integers(1, 4))]
            opening = random.choice(["(", "(?:", "(?s:", "(?m:", "(?i:", "(|"])
            atom = opening + "|".join(branches).replace("é", "b") + ")"
        pieces.append(atom + random.choice(["", "", "*", "+", "?", "*?", "{2}", "{0,2}", "{1,}"]))
    return "".join(pieces)


@seeds
def test_random_patterns(seed):
    graph = Graph(20, seed)
    x = graph.input(random_texts(graph, (200,), "aabA1 é\n", 4))
    patterns = [random_pattern(graph.random) for _ in range(20)]
    check(graph, *(graph.RegexFullMatch(x, pattern=pattern) for pattern in patterns))


def test_matching_neither_backtracks_nor_recurses():
    assert match("(a*)*(a|aa)+b", "a" * 200_000, "a" * 200_000 + "b") == [False, True]


@pytest.mark.parametrize(
    ("pattern", "message"),
    [
        ("(a", "lacks a"),
        ("a)", "too many"),
        ("[a", "ends too early"),
        ("a**", "repeats nothing"),
        ("a{3,2}", "counts"),
        ("(?=a)", "looks ahead"),
        (r"\pL", "does not support"),
        ("(?i)é", "does not support"),
        ("(a{1000}){1000}", "so many steps"),
        ("(" * 1000, "deep nesting"),
    ],
    ids=lambda text: text[:16],
)
def test_bad_patterns(pattern, message):
    with pytest.raises(kerf.Error, match=message):
        match(pattern, "a")


@seeds
def test_tf_idf(seed):
    graph = Graph(seed=seed)
    pool = np.array([0, 2, 3, 0, 1, 1, 1, 2, 0, 0, 1, 2, 1, 1, 1])
    x = graph.random.integers(4, size=[(40,), (3, 25), (2, 0), (1, 1)][seed % 4])
    as_text = seed % 5 < 2
    shortest = int(graph.random.integers(1, 4))
    y = graph.TfIdfVectorizer(
        graph.input(x.astype(str).astype(object) if as_text else x),
        mode=["TF", "IDF", "TFIDF"][seed % 3],
        min_gram_length=shortest,
        max_gram_length=int(graph.random.integers(shortest, 4)),
        max_skip_count=int(graph.random.integers(4)),
        ngram_counts=[0, 3, 9],
        ngram_indexes=graph.random.permutation(8).tolist(),
        weights=graph.floats(8).tolist(),
        **({"pool_strings": list(map(str, pool))} if as_text else {"pool_int64s": pool.tolist()}),
    )
    check(graph, y)
