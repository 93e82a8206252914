"""The pipelines that the cases run."""

import itertools
import json

import numpy as np
import onnx

import kerf
from graphs import Graph, assert_agree, oracle
from on_ray import gate

WIDTH = 256


def branching_model(has_gate):
    g = Graph()
    x = g.input(g.floats(1, WIDTH), ["rows", WIDTH], "x")
    ids = g.input(np.int64([0]), ["rows"], "ids")
    command = g.input(np.int64(0), name="command")
    inner = g.MatMul(x, g.floats(WIDTH, WIDTH) / 16, name="inner")
    skip = g.Tanh(inner, name="skip")
    early = g.ReduceMax(skip, axes=[1], name="early")
    first = g.Concat(skip, g.Sub(skip, early), axis=1, name="first")
    mixed = g.Add(g.MatMul(first, g.floats(2 * WIDTH, WIDTH)), g.Gather(g.floats(10, WIDTH), ids))
    passed = g.Gate(mixed, command, domain="test") if has_gate else mixed
    second = g.Neg(passed, name="second")
    return g.model(g.ReduceSum(g.Mul(g.Add(second, skip), x), [1], name="last"), early)


class Branching:
    """Three stages. Each reads an input, the last reads from both others, and two give outputs."""

    def __init__(self, folder):
        gate.register()
        self.folder = folder
        kerf.split(branching_model(True), folder, at=["first", "second"], verify=False)
        self.session = kerf.InferenceSession(folder)
        self.whole = oracle(branching_model(False))

    @staticmethod
    def feeds(count, rows=None):
        """Unless `rows` is given, some make tensors that Ray counts as small, and some large."""
        random = np.random.default_rng(count)
        return [
            {
                "x": random.normal(size=(size, WIDTH)).astype(np.float32),
                "ids": random.integers(10, size=size),
                "command": np.array(gate.PASS),
            }
            for size in (rows or (2, 150, 7)[index % 3] for index in range(count))
        ]

    def check(self, feeds, results):
        for feed, result in zip(feeds, results, strict=True):
            assert_agree(self.whole.run(None, feed), result)


def chain(folder, sizes=(8, 8, 8), external=False):
    """Writes a stage for each matrix, and returns a feed with the whole model's results."""
    g = Graph()
    ends = [g.input(g.floats(1, sizes[0]), name="x")]
    for shape in itertools.pairwise(sizes):
        ends.append(g.Tanh(g.MatMul(ends[-1], g.floats(*shape) / 16)))
    model = g.model(ends[-1])
    expected = oracle(model).run(None, g.feed)
    source = folder.with_suffix(".onnx")
    onnx.save(model, source, save_as_external_data=external, location=f"{folder.name}.data")
    if len(ends) > 2:
        kerf.split(source, folder, at=ends[1:-1], verify=False)
    else:
        kerf.split(source, folder, parts=1, verify=False)
    return g.feed, expected


def edit_manifest(folder, change):
    manifest = json.loads((folder / "pipeline.json").read_text())
    change(manifest["stages"])
    (folder / "pipeline.json").write_text(json.dumps(manifest))
