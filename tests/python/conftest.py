import subprocess
from pathlib import Path

import pytest

import demo


@pytest.fixture
def cli():
    """Runs the program, checks its exit status, and returns what it printed."""

    def run(*arguments, status=0):
        done = subprocess.run(["kerf", *map(str, arguments)], capture_output=True, text=True)
        assert done.returncode == status, done.stderr
        return done.stderr if status else done.stdout

    return run


@pytest.fixture
def classifier(tmp_path) -> Path:
    """A residual network from `image`, [batch, 3, 96, 96], to ten scores."""
    return demo.generate_classifier(tmp_path / "classifier.onnx")


@pytest.fixture(scope="session")
def real_minilm() -> Path:
    try:
        return demo.download_minilm()
    except Exception as error:
        pytest.skip(f"NOT TESTED: {demo.MINILM} could not be downloaded: {error!r}")
