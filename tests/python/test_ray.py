"""kerf.ray. Whatever could start Ray is in on_ray/, and runs from here without a network."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

import without_network

CASES = Path(__file__).with_name("on_ray")


def run_python(code):
    return subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)


def test_kerf_alone_does_not_import_ray():
    assert run_python("import sys, kerf; print('ray' in sys.modules)").stdout == "False\n"


def test_without_ray_the_import_names_the_extra():
    done = run_python("import sys; sys.modules['ray'] = None; import kerf.ray")
    assert "ModuleNotFoundError: kerf.ray needs Ray" in done.stderr
    assert "onnx-kerf[ray]" in done.stderr


@pytest.mark.skipif(sys.platform != "linux", reason="it needs network namespaces")
@pytest.mark.parametrize("cases", ["alone_*.py", "cluster_*.py"])
def test_on_ray(cases):
    """The files of each pattern share a process. One that hangs prints its stacks, and ends."""
    files = sorted(CASES.glob(cases))
    assert files
    limit = ["-o", "faulthandler_timeout=600", "-o", "faulthandler_exit_on_timeout=true"]
    command = [sys.executable, "-m", "pytest", "-q", "-p", "on_ray.fixtures", *limit, *files]
    environment = os.environ | {"PYTEST_ADDOPTS": ""}
    assert subprocess.run(without_network.wrap(command), env=environment).returncode == 0
