"""The cluster that Kerf starts when it is given none."""

import ipaddress
import os
import sys
from pathlib import Path

import pytest
import ray

import doc_examples
import kerf
import kerf.ray
from graphs import assert_agree
from kerf.ray._cluster import staying_on_this_machine
from on_ray.nodes import await_exit, pids_of
from on_ray.split_models import chain

LISTENING = "0A"


def listening_addresses():
    for table in "tcp", "tcp6":
        path = Path("/proc/net", table)
        for line in path.read_text().splitlines()[1:] if path.exists() else []:
            _, local, _, state, *_ = line.split()
            words = [local[i : i + 8] for i in range(0, local.index(":"), 8)]
            packed = b"".join(int(word, 16).to_bytes(4, sys.byteorder) for word in words)
            address = ipaddress.ip_address(packed)
            if state == LISTENING:
                yield str(getattr(address, "ipv4_mapped", None) or address)


def processes():
    """Their command lines. The namespace has only this run's."""
    return {int(p.name): (p / "cmdline").read_bytes() for p in Path("/proc").glob("[0-9]*")}


def test_a_local_cluster_is_private_and_ends_with_its_last_pipeline(tmp_path, monkeypatch):
    feed, expected = chain(tmp_path / "stages")
    monkeypatch.setenv("RAY_USAGE_STATS_ENABLED", "1")
    # Ray would call this to find the address by which the machine reaches the internet.
    monkeypatch.setattr("ray._private.services.node_ip_address_from_perspective", None)
    variables = dict(os.environ)
    with kerf.ray.Pipeline(tmp_path / "stages") as first:
        assert_agree(expected, first.run(None, feed))
        assert set(listening_addresses()) == {"127.0.0.1"}
        running = processes()
        assert not any(b"dashboard.py" in command for command in running.values())
        servers = [pid for pid, line in running.items() if b"/core/src/ray/" in line]
        assert len(servers) == 2
        for pid in servers:
            assert b"RAY_USAGE_STATS_ENABLED=0" in Path(f"/proc/{pid}/environ").read_bytes()
        assert variables.items() <= os.environ.items()
        second = kerf.ray.Pipeline(tmp_path / "stages")
    await_exit(*pids_of(first)[0])
    results = second.run(None, feed)
    del second
    assert not ray.is_initialized()
    await_exit(*servers)
    assert_agree(expected, results)


def test_the_programs_own_cluster_is_left_to_it(tmp_path):
    feed, expected = chain(tmp_path / "stages", (8, 8))
    with staying_on_this_machine():
        ray.init("local", include_dashboard=False)
    try:
        with kerf.ray.Pipeline(tmp_path / "stages") as pipeline:
            assert_agree(expected, pipeline.run(None, feed))
        assert ray.is_initialized()
        pipeline = kerf.ray.Pipeline(tmp_path / "stages")
    finally:
        ray.shutdown()
    with pytest.raises(kerf.Error, match="connection to Ray has ended"):
        pipeline.run(None, feed)
    pipeline.close()
    assert not ray.is_initialized()


def test_the_guides_first_example_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    variables, drawn = doc_examples.set_scene(), []
    Path("stages").rename("parts")
    _, code = next(doc_examples.examples_of(Path(__file__).parents[3] / "docs/ray.md"))
    exec(code, variables | {"draw": drawn.append})
    assert_agree(variables["session"].run(None, variables["inputs"]), drawn)
