"""The process's one connection to Ray, which its pipelines share."""

import logging
import os
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from urllib.parse import urlsplit

import ray
from ray._private import ray_constants
from ray._private.node import Node

from kerf._error import Error


@contextmanager
def staying_on_this_machine() -> Iterator[None]:
    """Ray's nodes that start meanwhile listen on loopback only, and ask no other host anything.

    Ray has arguments for neither. It trades a loopback address for the machine's own unless
    clusters are disabled, and its API server asks for cloud metadata even with the dashboard and
    the usage statistics off.
    """
    names = "RAY_USAGE_STATS_ENABLED", ray_constants.ENABLE_RAY_CLUSTERS_ENV_VAR
    variables = {name: os.environ[name] for name in names if name in os.environ}
    enables_clusters, start_api_server = ray_constants.ENABLE_RAY_CLUSTER, Node.start_api_server
    try:
        os.environ |= dict.fromkeys(names, "0")
        ray_constants.ENABLE_RAY_CLUSTER = False
        Node.start_api_server = lambda *_, **__: None  # type: ignore[method-assign]
        yield
    finally:
        Node.start_api_server = start_api_server  # type: ignore[method-assign]
        ray_constants.ENABLE_RAY_CLUSTER = enables_clusters
        for name in names:
            os.environ.pop(name, None)
        os.environ |= variables


def _require_listener(address: str, timeout: float) -> None:
    """Ray itself would try for minutes."""
    if address == "auto" or "://" in address:
        return
    parts = urlsplit(f"//{address}")
    if not parts.hostname or not parts.port:
        raise ValueError("it is not of the form HOST:PORT")
    socket.create_connection((parts.hostname, parts.port), timeout).close()


def _start_local_cluster() -> None:
    try:
        with staying_on_this_machine():
            ray.init("local", include_dashboard=False, logging_level=logging.WARNING)
    except (OSError, ValueError, RuntimeError) as error:
        message = f"cannot start Ray on this machine ({error})"
        raise Error(f"{message}; mend that, or give a cluster's address", "internal") from error


def _start(address: str, timeout: float) -> None:
    if address == "local":
        return _start_local_cluster()
    try:
        _require_listener(address, timeout)
        ray.init(address, logging_level=logging.WARNING)
    except (OSError, ValueError, RuntimeError) as error:
        raise Error(
            f"cannot join the Ray cluster at {address!r} ({error}); give the address that "
            "`ray start --head` printed, on a machine where `ray start` has run"
        ) from error


def _identity() -> tuple[int, str] | None:
    """Differs after each `ray.init`, and in the child of a fork."""
    if not ray.is_initialized():
        return None
    context = ray.get_runtime_context()
    return os.getpid(), context.get_node_id() + context.get_job_id()


@dataclass
class Connection:
    identity: tuple[int, str] | None
    address: str | None
    """As Kerf gave it to Ray, or None if the program itself has connected."""
    users: int = 0

    def is_live(self) -> bool:
        """Ask before any call of Ray's, which would start a cluster if there were none."""
        return _identity() == self.identity

    def release(self) -> None:
        """The last user ends a connection that Kerf made, and with it a local cluster."""
        with _lock:
            self.users -= 1
            if self.users == 0 and self.address is not None and self.is_live():
                ray.shutdown()


_lock = threading.RLock()
_current: Connection | None = None


def connect(address: str | None, timeout: float) -> Connection:
    """Without an address: the program's connection, or else RAY_ADDRESS, or a local cluster."""
    global _current
    if address is not None and not isinstance(address, str):
        raise Error(f"the address is {address!r}; give a text such as '192.168.1.10:6379'")
    with _lock:
        if not ray.is_initialized():
            address = address or os.environ.get("RAY_ADDRESS") or "local"
            _start(address, timeout)
            _current = Connection(_identity(), address)
        elif _current is None or not _current.is_live():
            _current = Connection(_identity(), None)
        if address not in (None, "auto", _current.address):
            joined = ray.get_runtime_context().gcs_address
            if address != joined:
                raise Error(
                    f"this process uses the Ray cluster at {joined}, and cannot also use "
                    f"{address!r}; leave the address out, or end that connection first"
                )
        _current.users += 1
        return _current
