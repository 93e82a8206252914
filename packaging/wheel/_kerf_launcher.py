"""The `kerf` command of a wheel, which becomes the native program.

An installer may put commands anywhere, so the program lies beside the library that it shares with
the module. This is no part of the package `kerf`, since importing that takes NumPy's time.
"""

import os
import signal
import sys


def main() -> None:
    program = os.path.join(os.path.dirname(__file__), "kerf", "bin", "kerf")
    # Python ignores these, and the program would inherit that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    os.execv(program, [program, *sys.argv[1:]])
