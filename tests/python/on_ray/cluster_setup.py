"""Placing the stages, and what reaches each node."""

import json
import os

import numpy as np
import pytest
import ray

import kerf
import kerf.ray
from graphs import Graph, assert_agree
from on_ray.nodes import await_exit, mapped_models, pids_of
from on_ray.split_models import chain


def test_each_stage_has_its_files_options_and_budget(cluster, tmp_path):
    """The second stage has over 16 MiB of external weights, which travel in three pieces."""
    folder = tmp_path / "stages"
    feed, expected = chain(folder, (8, 2048, 2100), external=True)
    manifest = folder / "pipeline.json"
    manifest.write_text('// "A comment"\n' + manifest.read_text() + "/* */", "utf-16")
    options = [
        kerf.SessionOptions(1, enable_profiling=True, profile_file=tmp_path / "trace.json"),
        kerf.SessionOptions(sha256=kerf.seal(folder)),
    ]
    with pytest.warns(UserWarning, match="stage 2: the provider 'Absent' is not available"):
        pipeline = kerf.ray.Pipeline(
            folder,
            options,
            [None, ["Absent"]],
            address=cluster.address,
            resources=[{"a": 1}, {"c": 1, "CPU": 3}],
            memory_budget=[None, "24MB"],
        )
    with pipeline:
        assert_agree(expected, pipeline.run(None, feed))
        stages, pids = pipeline.report()["stages"], [pid for (pid,) in pids_of(pipeline)]
        assert [stage["workers"][0]["threads"] for stage in stages] == [1, 3]
        for stage, pid in zip(stages, pids, strict=True):
            files = list(folder.glob(f"{stage['file']}*"))
            assert stage["file_bytes"] == sum(file.stat().st_size for file in files)
            assert f"{stage['file']}.data" in {file.name for file in mapped_models(pid)}
        assert [each.intra_op_num_threads for each in options] == [1, 0]
    await_exit(*pids)
    assert "run" in {event["name"] for event in json.loads((tmp_path / "trace.json").read_text())}
    assert cluster.temporary_files() == []
    with pytest.raises(kerf.Error, match="the pipeline is closed"):
        pipeline.run(None, feed)


def test_a_budget_that_is_too_small_names_its_stage(cluster, tmp_path):
    chain(tmp_path / "stages")
    with pytest.raises(kerf.Error, match=r"stage 2, on 127.0.0.1: .*budget") as caught:
        kerf.ray.Pipeline(tmp_path / "stages", address=cluster.address, memory_budget=[0, "1MB"])
    assert caught.value.code == "out_of_memory"


def test_a_strict_stage_refuses_a_provider_that_its_node_lacks(cluster, tmp_path):
    chain(tmp_path / "stages", (8, 8))
    options, providers = kerf.SessionOptions(strict_providers=True), [("Absent", {"device": 0})]
    with pytest.raises(kerf.Error, match=r"stage 1, on 127.0.0.1: .*'Absent'"):
        kerf.ray.Pipeline(tmp_path / "stages", options, providers, address=cluster.address)


def test_a_node_refuses_a_damaged_file(cluster, tmp_path):
    chain(tmp_path / "stages", (64, 64), external=True)
    with (tmp_path / "stages/stage1.onnx.data").open("r+b") as file:
        file.write(b"flaw")
    message = r"stage 1, on 127.0.0.1: 'stage1.onnx.data' has the SHA-256 digest"
    with pytest.raises(kerf.Error, match=message) as caught:
        kerf.ray.Pipeline(tmp_path / "stages", address=cluster.address)
    assert caught.value.code == "mismatch"
    assert cluster.temporary_files() == []


def test_a_node_with_a_cache_keeps_its_stage_unless_that_is_damaged(cluster, pipeline, tmp_path):
    feed, expected = chain(tmp_path / "stages", (64, 64))
    options = kerf.SessionOptions(cache_dir=tmp_path / "cache")

    def bytes_sent():
        with kerf.ray.Pipeline(tmp_path / "stages", options) as cached:
            assert_agree(expected, cached.run(None, feed))
            return cached.report()["stages"][0]["file_bytes"]

    size = (tmp_path / "stages/stage1.onnx").stat().st_size
    assert [bytes_sent(), bytes_sent()] == [size, 0]
    (kept,) = tmp_path.glob("cache/stages/*/stage1.onnx")
    os.truncate(kept, 100)
    assert bytes_sent() == size
    assert ray.is_initialized(), "the other pipeline still needs the connection"


def test_strings_sequences_and_overridden_weights_travel(cluster):
    g = Graph()
    words, x = g.input(np.array(["a", "ü"], object), name="words"), g.input(g.floats(4), name="x")
    offset = g.weight(g.floats(2))
    g.input(g.floats(2), name=offset)
    halves = g.SplitToSequence(x, np.int64(2), name="halves")
    model = g.model(g.Add(g.SequenceAt(halves, np.int64(1)), offset), g.Identity(words), halves)
    stages = kerf.split(model, at="halves", verify=False)
    session = kerf.InferenceSession(stages)
    with kerf.ray.Pipeline(stages, address=cluster.address) as pipeline:
        for feed in g.feed, {name: g.feed[name] for name in ("words", "x")}:
            (*arrays, sequence), (*wanted, items) = (
                pipeline.run(None, feed),
                session.run(None, feed),
            )
            assert_agree([*wanted, *items], [*arrays, *sequence])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"resources": [None, {"camera": 1}]}, "stage 2, .*'camera': 1}: no node has that"),
        ({"resources": {"a": 1, "b": 1}}, "stage 1, .*no node has that"),
        ({"options": kerf.SessionOptions(5)}, r"stage 1, which needs {'CPU': 5}: no node has that"),
        ({"memory_budget": "2GB"}, "'memory': 2147483648}: no node has that"),
        ({"resources": {"a": 5}}, "stage 2, .*other workers leave too little"),
        ({"resources": [{"a": 8}, None], "timeout": 0.5}, "stage 1, .*timeout of 0.5 s"),
        ({"address": "127.0.0.1:1"}, "cannot also use '127.0.0.1:1'"),
    ],
)
def test_what_cannot_be_placed_is_an_error(pipeline, tmp_path, arguments, message):
    chain(tmp_path / "stages")
    with pytest.raises(kerf.Error, match=message):
        kerf.ray.Pipeline(tmp_path / "stages", **arguments)
