"""Runs the program on a terminal."""

import contextlib
import fcntl
import os
import pty
import struct
import subprocess
import termios


def printed_on_terminal(arguments, columns=80, status=0, shows_errors=False, **variables):
    reader, writer = pty.openpty()
    fcntl.ioctl(writer, termios.TIOCSWINSZ, struct.pack("4H", 24, columns, 0, 0))
    environment = {k: v for k, v in os.environ.items() if k != "COLUMNS"} | variables
    errors = writer if shows_errors else None
    command = ["kerf", *map(str, arguments)]
    with subprocess.Popen(command, stdout=writer, stderr=errors, env=environment) as process:
        os.close(writer)
        printed = b""
        with contextlib.suppress(OSError):  # Linux tells so that the other end has closed.
            while piece := os.read(reader, 65536):
                printed += piece
    os.close(reader)
    assert process.returncode == status, printed
    return printed.decode()
