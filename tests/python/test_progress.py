"""Long work shows its progress on a terminal, and leaves nothing there."""

import os
import re
import subprocess

import numpy as np
import onnx
import pytest

import kerf
from graphs import Graph
from terminals import printed_on_terminal
from test_stopping import COUNTER, ENDLESS

HALF = "[###############...............] 50%"


@pytest.fixture(autouse=True)
def _in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("KERF_KEY", "0123456789abcdef" * 4)


def lines_drawn(command, status=0):
    """What a terminal shows in turn. The last is what stays."""
    printed = printed_on_terminal(command.split(), status=status, shows_errors=True)
    lines = re.split(r"\r +\r", printed)
    assert not re.match(r"\w+(\.\.\.| \[)", lines[-1])
    return [re.sub(r" \d+ s$", "", line) if status == 0 else line for line in lines]


@pytest.mark.parametrize(
    ("command", "activity"),
    [
        ("split classifier.onnx --parts 2", "Cutting"),
        ("extract classifier.onnx --to relu4", "Extracting"),
        ("merge stages", "Merging"),
        ("optimize classifier.onnx", "Optimizing"),
        ("convert classifier.onnx --opset 13", "Converting"),
    ],
)
def test_a_change_shows_each_phase(classifier, command, activity):
    kerf.split(classifier, "stages")
    lines = lines_drawn(f"{command} -o out")
    assert (lines[0], lines[-2]) == (f"{activity}...", "Writing...")
    assert f"Verifying {HALF}" in lines
    piped = subprocess.run(["kerf", *command.split(), "-o", "out"], capture_output=True, check=True)
    assert piped.stderr == b""


def test_samples_are_counted(classifier):
    os.mkdir("samples")
    for seed in range(2):
        np.savez(f"samples/{seed}.npz", **kerf.sample_inputs(classifier, seed=seed))
    assert f"Calibrating {HALF}" in lines_drawn("quantize classifier.onnx --calibrate samples -o a")
    assert f"Running {HALF}" in lines_drawn("run classifier.onnx --stream samples")


def test_bytes_are_counted_over_all_of_a_models_files():
    g = Graph()
    x = g.MatMul(g.MatMul(g.input(g.floats(1, 512)), g.floats(512, 512)), g.floats(512, 512))
    onnx.save(g.model(x), "a.onnx", save_as_external_data=True, all_tensors_to_one_file=False)
    commands = "seal a.onnx", "verify a.onnx", "encrypt a.onnx -o a.enc", "decrypt a.enc -o b.onnx"
    for command in commands:
        shares = [int(share) for share in re.findall(r"\] (\d+)%", "".join(lines_drawn(command)))]
        assert shares == sorted(shares)
        assert len(set(shares)) >= 7
        assert 80 < shares[-1] < 100


def test_work_of_unknown_length_shows_its_seconds():
    onnx.save(onnx.parser.parse_model(COUNTER), "counter.onnx")
    np.savez("endless.npz", **ENDLESS)
    lines = lines_drawn("compare counter.onnx counter.onnx -i endless.npz --time-limit 1.5", 1)
    assert re.fullmatch(r"Comparing\.\.\. \d+ s", lines[-2])
    assert lines[-1].startswith("kerf: error: ")
