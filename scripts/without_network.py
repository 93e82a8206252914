"""Runs a command in new namespaces, with loopback as its only network. Linux only.

Ray looks for outside addresses by default, so its tests and its benchmark run under this. Whatever
the command has started ends with it.
"""

import fcntl
import os
import secrets
import socket
import struct
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

SIOCSIFFLAGS = 0x8914
IFF_UP = 1
MARK = "KERF_WITHOUT_NETWORK"


def wrap(command: Sequence[object]) -> list[str]:
    """The command line that runs this one so."""
    user = [] if os.geteuid() == 0 else ["--user", "--map-root-user"]
    namespaces = ["--net", "--pid", "--fork", "--kill-child", "--mount-proc"]
    return ["unshare", *user, *namespaces, sys.executable, __file__, "--inside", *map(str, command)]


def has_no_route() -> bool:
    routes = Path("/proc/net/route").read_text().splitlines()[1:]
    if (newer := Path("/proc/net/ipv6_route")).exists():
        routes += newer.read_text().splitlines()
    return all("lo" in route.split() for route in routes)


def require_isolation() -> None:
    """Call it before starting Ray."""
    if MARK not in os.environ or not has_no_route():
        raise RuntimeError(f"Ray must not reach a network; run this under {Path(__file__).name}")


def supervise(command: Sequence[str]) -> int:
    """As the namespace's first process, this also reaps the orphans."""
    os.environ |= {MARK: "1", "RAY_USAGE_STATS_ENABLED": "0"}
    os.environ.pop("RAY_ADDRESS", None)
    require_isolation()
    with socket.socket() as handle:
        fcntl.ioctl(handle, SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", IFF_UP))
    # Ray's sockets need a short path. Without a token, it would write one into the home folder.
    with tempfile.TemporaryDirectory(dir="/tmp", ignore_cleanup_errors=True) as folder:
        own = {"RAY_TMPDIR": folder, "RAY_AUTH_TOKEN": secrets.token_hex()}
        child = subprocess.Popen(command, env=os.environ | own)
        while (ended := os.wait())[0] != child.pid:
            pass
    return os.waitstatus_to_exitcode(ended[1])


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(f"Usage: {sys.argv[0]} COMMAND [ARGUMENT]...\n\n{__doc__}")
    if sys.argv[1] == "--inside":
        sys.exit(supervise(sys.argv[2:]))
    os.execvp("unshare", wrap(sys.argv[1:]))
