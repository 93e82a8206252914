"""Workers and nodes that die, and runs that are stopped."""

import shutil
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import onnx
import pytest
from onnx import helper

import kerf
import kerf.ray
from graphs import Graph, assert_agree
from on_ray import gate
from on_ray.nodes import await_exit, pids_of
from on_ray.split_models import chain


def restarts(pipeline):
    return np.array([stage["restarts"] for stage in pipeline.report()["stages"]])


def with_command(feeds, index, command):
    return [feed | {"command": command} if i == index else feed for i, feed in enumerate(feeds)]


def test_workers_killed_in_mid_stream_lose_and_double_nothing(pipeline, branching, keeper):
    feeds, before, reruns = branching.feeds(30), restarts(pipeline), pipeline.report()["reruns"]
    with ThreadPoolExecutor() as pool:
        results = pool.submit(list, pipeline.map(with_command(feeds, 9, keeper.command)))
        held = keeper.await_run()
        # The first stage dies too, with tensors that the last has yet to read.
        gate.kill(pids_of(pipeline)[0][0])
        held.kill()
        keeper.await_run().release()
        keeper.close()
    branching.check(feeds, results.result())
    assert list(restarts(pipeline) - before) == [1, 1, 0]
    assert pipeline.report()["reruns"] > reruns
    assert [len(pids) for pids in pids_of(pipeline)] == [1, 2, 1]


def test_an_input_that_kills_its_worker_fails_alone(pipeline, branching):
    feeds = branching.feeds(10)
    outcomes = list(pipeline.map(with_command(feeds, 3, gate.DIE), return_errors=True))
    assert "run 4 times, and each time the worker of stage 2 died" in str(outcomes.pop(3))
    branching.check(feeds[:3] + feeds[4:], outcomes)


def test_a_stage_outlives_its_node_while_another_can_take_it(cluster, branching, keeper, tmp_path):
    folder = shutil.copytree(branching.folder, tmp_path / "stages")
    feeds = branching.feeds(20)
    for name in "de":
        cluster.add(name, "spare")
    with (
        ThreadPoolExecutor() as pool,
        kerf.ray.Pipeline(
            folder,
            address=cluster.address,
            resources=[{"a": 1}, {"spare": 8}, {"c": 1}],
            setup=gate.register,
        ) as pipeline,
    ):
        shutil.rmtree(folder)
        results = pool.submit(list, pipeline.map(with_command(feeds, 4, keeper.command)))
        held, (home,) = keeper.await_run(), cluster.names_of(pipeline)[1]
        cluster.kill(home)
        held.kill()
        keeper.await_run().release()
        keeper.close()
        branching.check(feeds, results.result())
        (other,) = set("de") - {home}
        assert cluster.names_of(pipeline) == [["a"], [other], ["c"]]

        (pid,) = pids_of(pipeline)[1]
        cluster.kill(other)
        await_exit(pid)
        stream = pipeline.map(feeds, return_errors=True)
        with pytest.raises(kerf.Error, match=r"cannot place stage 2.*no node has that"):
            next(stream)

        cluster.add("f", "spare")
        branching.check(feeds[:1], [pipeline.run(None, feeds[0])])


def test_a_stage_goes_on_with_the_replicas_that_have_a_place(cluster, tmp_path):
    feed, expected = chain(tmp_path / "stages", (8, 8))
    cluster.add("g", "b")
    with kerf.ray.Pipeline(
        tmp_path / "stages", address=cluster.address, replicas=2, resources={"b": 5}
    ) as pipeline:
        pid = pids_of(pipeline)[0][cluster.names_of(pipeline)[0].index("g")]
        cluster.kill("g")
        await_exit(pid)
        with pytest.warns(UserWarning, match="stage 1 goes on with fewer replicas: cannot place"):
            results = list(pipeline.map([feed] * 6))
        assert_agree(expected * 6, [result for (result,) in results])
        assert cluster.names_of(pipeline) == [["b"]]


def counting_model():
    """Its Loop adds 1 to `x`, `count` times."""
    g = Graph()
    types = {"step": onnx.TensorProto.INT64, "goes_on": onnx.TensorProto.BOOL}
    types |= dict.fromkeys(["before", "after"], onnx.TensorProto.FLOAT)
    step, goes_on, before, after = (helper.make_tensor_value_info(*t, []) for t in types.items())
    add = helper.make_node("Add", ["before", g.weight(1.0)], ["after"])
    body = helper.make_graph([add], "body", [step, goes_on, before], [goes_on, after])
    x, count = g.input(np.float32(0), name="x"), g.input(np.int64(0), name="count")
    start = g.Gate(g.Abs(x, name="cut"), g.input(np.int64(0), name="command"), domain="test")
    return g.model(g.Neg(g.Loop(count, True, start, body=body)))


def test_endless_runs_can_be_stopped(cluster, keeper):
    gate.register()
    stages = kerf.split(counting_model(), at="cut", verify=False)
    short = {"x": 1, "count": 2, "command": gate.PASS}
    endless, gated = short | {"count": 2**62}, {"command": keeper.command}
    with (
        ThreadPoolExecutor() as pool,
        kerf.ray.Pipeline(stages, address=cluster.address, setup=gate.register) as pipeline,
    ):
        (first,), (second,) = cluster.names_of(pipeline)
        assert len({first, second, "head"}) == 3, "without resources, the stages spread"

        with pytest.raises(kerf.Error, match="time limit") as caught:
            pipeline.run(None, endless, kerf.RunOptions(time_limit=0.2))
        assert caught.value.code == "cancelled"

        options = kerf.RunOptions()
        stopped = pool.submit(pipeline.run, None, endless | gated, options)
        keeper.await_run().release()
        options.terminate = True
        assert stopped.exception().code == "cancelled"

        def source():
            yield short | gated
            held = keeper.await_run()
            yield from [endless, endless]
            held.release()

        stream = pipeline.map(source())
        assert next(stream) == [-3]
        del stream
        assert pipeline.run(None, short) == [-3], "the dropped stream's runs have made way"

        closed = pool.submit(pipeline.run, None, endless | gated)
        keeper.await_run().release()
        pipeline.close()
        assert closed.exception().code == "cancelled"
