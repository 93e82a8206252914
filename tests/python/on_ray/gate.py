"""An operator that passes a tensor on, and lets a test hold or kill its worker in mid-run."""

import os
import signal
import socket
from contextlib import suppress

import kerf

PASS, DIE = 0, -1
"""Any other command is the port of a Keeper."""


def kill(pid):
    with suppress(ProcessLookupError):
        os.kill(pid, signal.SIGKILL)


def compute(x, command):
    if command == DIE:
        kill(os.getpid())
    if command != PASS:
        with suppress(ConnectionError), socket.socket() as connection:
            connection.connect(("127.0.0.1", int(command)))
            connection.sendall(f"{os.getpid()}\n".encode())
            connection.recv(1)
    return x


def register():
    if "Gate" not in kerf.supported_operators().get("test", []):
        kerf.register_operator("test", "Gate", lambda x, command: (x.dtype, x.shape), compute)


class Held:
    """A run that waits in the gate."""

    def __init__(self, connection):
        self.connection = connection
        with connection.makefile() as lines:
            self.pid = int(lines.readline())

    def release(self):
        self.connection.close()

    def kill(self):
        kill(self.pid)
        with self.connection:
            assert self.connection.recv(1) == b""


class Keeper(socket.socket):
    """Runs that have its `command` wait in the gate, until it is closed."""

    def __init__(self):
        super().__init__()
        self.bind(("127.0.0.1", 0))
        self.listen()
        self.command = self.getsockname()[1]

    def await_run(self):
        return Held(self.accept()[0])
