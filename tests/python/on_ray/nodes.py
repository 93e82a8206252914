"""A Ray cluster of several nodes on this machine, and a look at its processes."""

import os
import select
from contextlib import suppress
from pathlib import Path
from unittest.mock import patch

from ray.cluster_utils import Cluster

from kerf.ray._cluster import staying_on_this_machine

# A dead node refuses the checks at once, and a slow one has a minute to answer each.
HEALTH = {
    "health_check_initial_delay_ms": 0,
    "health_check_period_ms": 300,
    "health_check_timeout_ms": 60_000,
    "health_check_failure_threshold": 3,
}


class Nodes:
    """The head, which has the driver and no cores, and a, b and c with a resource of that name."""

    def __init__(self, folder):
        self.folder, self.cluster, self.nodes = folder, Cluster(), {}
        self.add("head", num_cpus=0, include_dashboard=False, _system_config=HEALTH)
        for name in "abc":
            self.add(name)
        self.address = self.cluster.address

    def add(self, name, *others, **arguments):
        """Each node has its own folder for temporary files."""
        (self.folder / name).mkdir()
        usual = {"num_cpus": 4, "resources": dict.fromkeys([name, *others], 8), "memory": 1 << 30}
        with staying_on_this_machine(), patch.dict(os.environ, TMPDIR=str(self.folder / name)):
            self.nodes[name] = self.cluster.add_node(**usual | arguments, include_log_monitor=False)

    def kill(self, name):
        self.cluster.remove_node(self.nodes[name], allow_graceful=False)

    def names_of(self, pipeline):
        """For each stage, the nodes of its workers."""
        names = {node.node_id: name for name, node in self.nodes.items()}
        return [[names[w["node"]] for w in s["workers"]] for s in pipeline.report()["stages"]]

    def temporary_files(self):
        return list(self.folder.glob("*/kerf-*"))

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.cluster.shutdown()


def pids_of(pipeline):
    return [[w["pid"] for w in stage["workers"]] for stage in pipeline.report()["stages"]]


def await_exit(*pids):
    for pid in pids:
        with suppress(ProcessLookupError), open(os.pidfd_open(pid)) as process:
            select.select([process], [], [])


def mapped_models(pid):
    lines = Path(f"/proc/{pid}/maps").read_text().splitlines()
    return {Path(line.split()[5]) for line in lines if ".onnx" in line}
