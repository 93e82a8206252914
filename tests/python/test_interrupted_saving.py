"""Wherever a save over a model and its external data stops, or a split, a whole one is left."""

import os
import resource
import signal
import subprocess
import sys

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


CTRL_C_AT_A_SYNC = r"""
#include <signal.h>
#include <unistd.h>

int fsync(int descriptor) {
  static int count = 0;
  if (__sync_fetch_and_add(&count, 1) == 0) kill(getpid(), SIGINT);
  usleep(200000); /* As a slow disk would. */
  return 0;
}
"""


def preloading(source, folder):
    """An environment in which these functions take the place of the C library's."""
    compiler = ["cc", "-shared", "-fPIC", "-x", "c", "-", "-o", folder / "preloaded.so"]
    subprocess.run(compiler, input=source, text=True, check=True)
    return os.environ | {"LD_PRELOAD": str(folder / "preloaded.so")}


def contents(folder):
    files = (file for file in folder.rglob("*") if file.is_file())
    return {str(file.relative_to(folder)): file.read_bytes() for file in files}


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
    environment = preloading(KILL_AT_A_RENAME, tmp_path) | {"FATAL_RENAME": str(rename)}
    done = save_over(*models, env=environment)
    assert done.returncode == (0 if rename == 4 else -signal.SIGKILL)
    feed = {"x0": np.ones((1, 32), np.float32)}
    np.testing.assert_allclose(*kerf.run(models[0], feed).values(), expected, 1e-4)
    if done.returncode == 0:
        assert sorted(os.listdir(models[0].parent)) == ["model.onnx", "model.onnx.data"]


def test_a_limit_on_file_sizes_changes_nothing(models):
    def limit():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096))

    before = contents(models[0].parent)
    assert "cannot write" in save_over(*models, preexec_fn=limit).stderr
    assert contents(models[0].parent) == before


WRITERS = {
    "convert": ["kerf", "convert", "../new/model.onnx", "--external-data", "-o", "model.onnx"],
    "in place": ["kerf", "convert", "model.onnx", "--meta", "a=b", "-o", "model.onnx"],
    "split": ["kerf", "split", "../new/model.onnx", "--parts", "2", "-o", "stages"],
    "python": [sys.executable, "-c", "import kerf; kerf.load('model.onnx').save('model.onnx')"],
}


@pytest.fixture
def old_folder(models):
    kerf.split(models[0], models[0].parent / "stages", parts=2)
    return models[0].parent


@pytest.mark.parametrize("command", WRITERS.values(), ids=WRITERS)
def test_ctrl_c_changes_nothing_and_leaves_nothing(old_folder, command, tmp_path):
    before = contents(old_folder)
    done = subprocess.run(
        command,
        cwd=old_folder,
        env=preloading(CTRL_C_AT_A_SYNC, tmp_path),
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        capture_output=True,
    )
    assert done.returncode == -signal.SIGINT
    assert contents(old_folder) == before


@pytest.mark.parametrize("command", WRITERS.values(), ids=WRITERS)
def test_a_full_disk_changes_nothing(old_folder, command, tmp_path):
    """The disk is a small file system, which only the command's own namespace sees."""
    private = ["unshare", "--user", "--map-root-user", "--mount"]
    if subprocess.run([*private, "true"]).returncode != 0:
        pytest.skip("NOT TESTED: this system lets no user make a mount namespace")
    script = """set -e
    mkdir disk && mount -t tmpfs -o size=256k tmpfs disk && cp -r old/. disk && cd disk
    head -c 4096 /dev/zero >room; cat /dev/zero >filler || rm room
    "$@" || { rm filler; cp -r . ../afterwards; }"""
    done = subprocess.run(
        [*private, "sh", "-c", script, "sh", *command], cwd=tmp_path, capture_output=True, text=True
    )
    assert "the disk is full; free some space" in done.stderr
    assert contents(tmp_path / "afterwards") == contents(old_folder)
