"""Runs and streams, on a pipeline whose stages are on three nodes."""

import itertools
import os
import socket
import struct
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import numpy as np
import pytest

import kerf
from graphs import assert_agree
from on_ray.nodes import mapped_models, pids_of
from on_ray.split_models import WIDTH


def figures(pipeline, name):
    return np.array([stage[name] for stage in pipeline.report()["stages"]])


def error_of(call, *arguments):
    with pytest.raises(kerf.Error) as caught:
        call(*arguments)
    return caught.value.code, str(caught.value)


def bytes_received_over_tcp():
    """By this process, on the connections that are open."""
    total = 0
    for descriptor in os.listdir("/proc/self/fd"):
        with suppress(OSError), socket.fromfd(int(descriptor), socket.AF_INET, 0) as copy:
            info = copy.getsockopt(socket.IPPROTO_TCP, socket.TCP_INFO, 136)
            total += struct.unpack_from("Q", info, 128)[0]
    return total


def test_each_node_has_its_own_stage_and_no_other(cluster, pipeline):
    assert cluster.names_of(pipeline) == [["a"], ["b", "b"], ["c"]]
    for number, (node, pids) in enumerate(zip("abc", pids_of(pipeline), strict=True), 1):
        for pid in pids:
            (file,) = mapped_models(pid)
            assert (file.parents[1], file.name) == (cluster.folder / node, f"stage{number}.onnx")
    assert cluster.temporary_files() == []
    threads = [[w["threads"] for w in stage["workers"]] for stage in pipeline.report()["stages"]]
    assert threads == [[4], [2, 2], [4]]


def test_run_is_as_on_a_session(pipeline, branching):
    assert pipeline.get_inputs() == branching.session.get_inputs()
    assert pipeline.get_outputs() == branching.session.get_outputs()
    feeds = branching.feeds(3)
    results = [pipeline.run(None, feed) for feed in feeds]
    branching.check(feeds, results)
    assert all(array.flags.writeable for result in results for array in result)
    plain = {name: value.tolist() for name, value in feeds[0].items()}
    branching.check(feeds[:1], [pipeline.run([], plain)])


@pytest.mark.parametrize(
    ("names", "runs"),
    [
        (["early"], [1, 0, 0]),
        (["inner", "x"], [1, 0, 0]),
        (["second", "skip"], [1, 1, 0]),
        (["early", "last", "first", "early"], [1, 1, 1]),
    ],
)
def test_any_tensor_comes_from_the_stages_that_it_needs(pipeline, branching, names, runs):
    (feed,), before = branching.feeds(1), figures(pipeline, "runs")
    assert_agree(branching.session.run(names, feed), pipeline.run(names, feed))
    assert list(figures(pipeline, "runs") - before) == runs


def test_a_stage_gets_only_what_it_reads_and_not_from_the_driver(pipeline, branching):
    count, rows = 12, 40
    feeds, names = branching.feeds(count, rows), ("bytes_received", "bytes_sent", "seconds")
    before, driver = [figures(pipeline, name) for name in names], bytes_received_over_tcp()
    branching.check(feeds, pipeline.map(feeds))
    driver = bytes_received_over_tcp() - driver
    received, sent, seconds = (figures(pipeline, n) - b for n, b in zip(names, before, strict=True))
    matrix, column = rows * WIDTH * 4, rows * 4
    assert list(received / count) == [matrix, 2 * matrix + rows * 8 + 8, 3 * matrix]
    assert list(sent / count) == [3 * matrix + column, matrix, column]
    assert all(seconds > 0)
    assert 0 < driver < count * matrix


def test_map_reads_lazily_within_its_bound_and_copies(pipeline, branching):
    feeds, read = branching.feeds(12, rows=3), []

    def source():
        reused = {name: value.copy() for name, value in feeds[0].items()}
        for feed in feeds:
            read.append(feed)
            for name, value in feed.items():
                reused[name][...] = value
            yield reused

    for in_flight in 1, 4:
        read.clear()
        stream, results = pipeline.map(source(), in_flight=in_flight), []
        assert read == []
        for result in stream:
            assert len(read) - len(results) <= in_flight
            results.append(result)
        branching.check(feeds, results)


def test_replicas_work_at_once_and_results_keep_their_order(pipeline, branching, keeper):
    feeds = branching.feeds(8)
    feeds[0]["command"] = feeds[1]["command"] = keeper.command
    with ThreadPoolExecutor() as pool:
        results = pool.submit(list, pipeline.map(feeds))
        held = [keeper.await_run(), keeper.await_run()]
        assert sorted(run.pid for run in held) == sorted(pids_of(pipeline)[1])
        for run in reversed(held):
            run.release()
    feeds[0]["command"] = feeds[1]["command"] = np.array(0)
    branching.check(feeds, results.result())


def test_an_abandoned_stream_reads_no_more(pipeline, branching):
    (feed,), read = branching.feeds(1), itertools.count()
    for result in pipeline.map((feed for _ in read), in_flight=5):
        branching.check([feed], [result])
        break
    branching.check([feed], [pipeline.run(None, feed)])
    assert 1 <= next(read) <= 5


def test_threads_share_a_pipeline(pipeline, branching):
    feeds = branching.feeds(12)
    with ThreadPoolExecutor(4) as pool:
        branching.check(feeds, pool.map(lambda feed: pipeline.run(None, feed), feeds))


def test_bad_inputs_fail_alone_with_the_errors_of_a_session(pipeline, branching):
    good = branching.feeds(8)
    feed, pids = good[0], pids_of(pipeline)
    bad = [
        feed | {"x": feed["x"].astype(np.float64)},
        feed | {"ids": np.int64([3, 99])},
        feed | {"ids": np.int64([1, 2, 3])},
        feed | {"x": object()},
        feed | {"idz": feed["ids"]},
        {"x": feed["x"]},
        {},
        [feed["x"]],
    ]
    expected = [error_of(branching.session.run, None, each) for each in bad]
    assert [error_of(pipeline.run, None, each) for each in bad] == expected
    assert error_of(pipeline.run, ["lasd"], feed) == error_of(branching.session.run, ["lasd"], feed)

    mixed = [each for pair in zip(bad, good, strict=True) for each in pair]
    outcomes = list(pipeline.map(mixed, return_errors=True))
    assert [(error.code, str(error)) for error in outcomes[::2]] == expected
    branching.check(good, outcomes[1::2])

    stream = pipeline.map(mixed[2:6])
    for index in 1, 2:
        assert error_of(next, stream) == expected[index]
        branching.check([good[index]], [next(stream)])
    assert list(stream) == []
    assert pids_of(pipeline) == pids


def test_the_sources_error_comes_after_the_earlier_results(pipeline, branching):
    feeds = branching.feeds(3)

    def source():
        yield from feeds
        raise OSError("the camera is gone")

    stream = pipeline.map(source(), return_errors=True)
    branching.check(feeds, itertools.islice(stream, 3))
    with pytest.raises(OSError, match="camera"):
        next(stream)
    assert list(stream) == []
    assert "give a list or a generator" in error_of(pipeline.map, feeds[0])[1]
