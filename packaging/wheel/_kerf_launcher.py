"""The `kerf` command of a wheel, which becomes the native program.

An installer may put commands anywhere, so the program lies beside the library that it shares with
the module. This is no part of the package `kerf`, since importing that takes NumPy's time.
"""

import importlib
import os
import signal
import sys

PACKAGE = os.path.join(os.path.dirname(__file__), "kerf")


def offer_onnxruntime() -> None:
    """Lets the providers that run on ONNX Runtime find pip's, as they do in Python's sessions."""
    sys.path.insert(0, PACKAGE)  # So the module is imported without its package.
    if library := importlib.import_module("_vendors").library_in_package():
        os.environ["KERF_PYTHON_ONNXRUNTIME"] = library


def main() -> None:
    if any("provider" in argument for argument in sys.argv[1:]):
        offer_onnxruntime()
    program = os.path.join(PACKAGE, "bin", "kerf")
    # Python ignores these, and the program would inherit that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    os.execv(program, [program, *sys.argv[1:]])
