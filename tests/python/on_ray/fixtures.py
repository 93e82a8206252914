"""What the cases share. They load it as a plugin, so that no other test imports Ray."""

import os
import sys

import pytest

import kerf.ray
from on_ray import gate
from on_ray.nodes import Nodes
from on_ray.split_models import Branching


@pytest.fixture(scope="session", autouse=True)
def environment():
    """Workers can import the gate, and none is started before it is needed."""
    os.environ["PYTHONPATH"] = os.pathsep.join(sys.path)
    os.environ |= {"RAY_enable_worker_prestart": "0", "RAY_prestart_worker_first_driver": "0"}


@pytest.fixture(scope="session")
def cluster(tmp_path_factory):
    with Nodes(tmp_path_factory.mktemp("nodes")) as running:
        yield running


@pytest.fixture(scope="session")
def branching(tmp_path_factory):
    return Branching(tmp_path_factory.mktemp("branching"))


@pytest.fixture(scope="session")
def pipeline(cluster, branching):
    """Its stages are on the nodes a, b and c, and the second has two replicas."""
    with kerf.ray.Pipeline(
        branching.folder,
        address=cluster.address,
        replicas=[1, 2, 1],
        resources=[{"a": 1}, {"b": 1}, {"c": 1}],
        setup=gate.register,
    ) as running:
        yield running


@pytest.fixture
def keeper():
    with gate.Keeper() as listening:
        yield listening
