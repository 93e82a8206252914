"""Wherever a save over a model and its external data stops, a whole model is left."""

import os
import resource
import signal
import subprocess

import numpy as np
import onnx
import pytest

import kerf
from graphs import Graph, oracle

KILL_AT_A_RENAME = r"""
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>

int rename(const char* from, const char* to) {
  static int count = 0;
  if (++count == atoi(getenv("FATAL_RENAME"))) raise(SIGKILL);
  return renameat(AT_FDCWD, from, AT_FDCWD, to);
}
"""


@pytest.fixture
def models(tmp_path):
    """An old model, and a new one whose weights lie elsewhere in a data file of the same name."""
    paths = []
    for folder, width in ("old", 96), ("new", 64):
        g = Graph(seed=width)
        x = g.MatMul(g.MatMul(g.input(g.floats(1, 32)), g.floats(32, width)), g.floats(width, 8))
        (tmp_path / folder).mkdir()
        paths.append(tmp_path / folder / "model.onnx")
        onnx.save(g.model(x), paths[-1], save_as_external_data=True, location="model.onnx.data")
    return paths


def result_of(path):
    return oracle(path).run(None, {"x0": np.ones((1, 32), np.float32)})[0].tolist()


def save_over(old, new, **options):
    command = ["kerf", "convert", new, "--external-data", "--no-verify", "-o", old]
    return subprocess.run(command, capture_output=True, text=True, **options)


@pytest.mark.parametrize(("rename", "survivor"), [(1, 0), (2, 1), (3, 1), (4, 1)])
def test_a_kill_between_the_renames(models, rename, survivor, tmp_path):
    expected = result_of(models[survivor])
    killer = tmp_path / "killer.so"
    compiler = ["cc", "-shared", "-fPIC", "-x", "c", "-", "-o", killer]
    subprocess.run(compiler, input=KILL_AT_A_RENAME, text=True, check=True)
    done = save_over(
        *models, env=os.environ | {"LD_PRELOAD": str(killer), "FATAL_RENAME": str(rename)}
    )
    assert done.returncode == (0 if rename == 4 else -signal.SIGKILL)
    feed = {"x0": np.ones((1, 32), np.float32)}
    np.testing.assert_allclose(*kerf.run(models[0], feed).values(), expected, 1e-4)
    if done.returncode == 0:
        assert sorted(os.listdir(models[0].parent)) == ["model.onnx", "model.onnx.data"]


def test_a_full_disk_changes_nothing(models):
    def limit():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096))

    before = {file: file.read_bytes() for file in models[0].parent.iterdir()}
    assert "cannot write" in save_over(*models, preexec_fn=limit).stderr
    assert {file: file.read_bytes() for file in models[0].parent.iterdir()} == before
