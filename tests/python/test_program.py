"""The `kerf` program, the demo and the example, as a user runs them."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx import numpy_helper

import check_layers
import demo
import kerf
from graphs import Graph, assert_agree, oracle


def test_info(cli, classifier):
    report = json.loads(cli("info", classifier, "--json", "--dim", "batch=2"))
    assert report == kerf.info(classifier, shapes={"image": "2x3x96x96"})
    assert report["inputs"] == [{"name": "image", "type": "float32", "shape": ["batch", 3, 96, 96]}]
    assert report["parameters"] == 32 * 27 + 6 * 32 * 32 * 9 + 320
    conv = next(entry for entry in report["operators"] if entry["name"] == "Conv")
    assert (conv["count"], conv["flops"]) == (7, 2 * 2 * 48 * 48 * 32 * (27 + 6 * 32 * 9))
    assert "float32[batch, 32, 48, 48]  relu1" in cli("info", classifier, "--nodes")


def save_npz(path, image):
    with path.open("wb") as file:
        np.savez_compressed(file, image=image)


@pytest.mark.parametrize(
    ("name", "save"),
    [
        ("plain.npy", np.save),
        (
            "带 空格=1.npy",
            lambda path, image: np.save(path, np.asfortranarray(image).astype(">f4")),
        ),
        ("packed.npz", save_npz),
        ("proto.pb", lambda path, image: onnx.save_tensor(numpy_helper.from_array(image), path)),
    ],
)
@pytest.mark.parametrize("prefix", ["", "image="])
def test_run_reads_and_writes_files(cli, classifier, tmp_path, name, save, prefix):
    feed = kerf.sample_inputs(classifier, dims={"batch": 2})
    save(tmp_path / name, feed["image"])
    cli("run", "-i", f"{prefix}{tmp_path / name}", classifier, "-o", tmp_path / "out.npz")
    assert_agree(oracle(classifier).run(None, feed), [np.load(tmp_path / "out.npz")["matmul22"]])


def test_random_inputs_follow_the_seed(cli, classifier):
    def run(seed):
        return json.loads(
            cli("run", classifier, "--random", "--seed", seed, "--fetch", "image,relu1", "--json")
        )["outputs"]

    assert run(1) == run(1) != run(2)
    assert [output["shape"] for output in run(1)] == [[1, 3, 96, 96], [1, 32, 48, 48]]


def test_open_axes_get_the_smallest_size_that_works():
    g = Graph()
    model = g.model(g.MaxPool(g.input(g.floats(1, 1, 9), ["n", 1, "length"]), kernel_shape=[7]))
    assert kerf.sample_inputs(model)["x0"].shape == (1, 1, 8)


def test_split_and_bench(cli, classifier, tmp_path):
    folder = tmp_path / "out"
    assert "Stage 3" in cli("split", classifier, "--parts", 3, "-o", folder, "--dry-run")
    assert not folder.exists()
    assert json.loads(cli("split", classifier, "--at", "relu4,relu7", "-o", folder, "--json"))[
        "verified"
    ]
    report = json.loads(cli("bench", folder, "--runs", 3, "--threads", 1, "--json"))
    assert (report["runs"], report["threads"]) == (3, 1)
    assert ["conv2", "add3", "relu4"] in [layer["nodes"] for layer in report["layers"]]
    assert "GFLOP/s" in cli("bench", folder / "pipeline.json", "--runs", 1)


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        ("info absent.onnx", 1, "'absent.onnx': there is no such file"),
        ("run MODEL", 1, "--random"),
        ("run MODEL -i MODEL", 1, "no .npy, .npz or .pb file"),
        ("run MODEL --random --shape 1x3x9x9", 1, "'image' has the shape [1, 3, 9, 9]"),
        ("run MODEL --random --shape big", 2, "not a shape"),
        ("run MODEL --random --dim 3", 2, "batch=1"),
        ("run MODEL --opt-level most", 2, "none, basic or all"),
        ("bench MODEL --threads many", 2, "--threads"),
        ("split MODEL -o out", 2, "--parts"),
        ("split MODEL --parts 2", 2, "-o DIR"),
        ("split MODEL --at nowhere --dry-run", 1, "no tensor or node 'nowhere'"),
        ("frobnicate", 2, "frobnicate"),
    ],
)
def test_a_fault_is_one_line_and_a_status(cli, classifier, arguments, status, message):
    words = [classifier if word == "MODEL" else word for word in arguments.split()]
    (line,) = cli(*words, status=status).splitlines()
    assert line.startswith("kerf: error: ")
    assert message in line


def test_names_stay_text(cli, tmp_path):
    name = "输入,\x1b[2J"
    g = Graph()
    model = g.model(g.Relu(g.Neg(g.input(g.floats(2), [name]), name=name), name="../../y"))
    onnx.save(model, tmp_path / "model.onnx")
    outputs = [
        cli("info", tmp_path / "model.onnx", "--nodes"),
        cli(
            "split",
            tmp_path / "model.onnx",
            "--at",
            name.replace(",", "\\,"),
            "-o",
            tmp_path / "out",
        ),
        cli("run", tmp_path / "out", status=1),
        cli("bench", tmp_path / "out", "--runs", 1),
    ]
    assert all("输入,\\x1b[2J" in output and "\x1b" not in output for output in outputs)
    assert json.loads(cli("info", tmp_path / "out", "--json"))["inputs"][0]["shape"] == [name]


def test_the_demo_works_offline(tmp_path, monkeypatch, capfd):
    def fail_to_download():
        raise ConnectionError

    monkeypatch.setattr(demo, "download_minilm", fail_to_download)
    monkeypatch.setattr(sys, "argv", ["demo", "--folder", str(tmp_path)])
    assert demo.main() == 0
    printed = capfd.readouterr().out
    assert all(
        text in printed for text in ("cannot be downloaded", "Stage 3", "Verified", "Peak memory")
    )


def test_the_cpp_example(classifier, tmp_path):
    example = Path(shutil.which("kerf")).parent / "examples/split_and_run"
    done = subprocess.run(
        [example, classifier, tmp_path / "out"], capture_output=True, text=True, check=True
    )
    assert done.stdout.endswith("Result: [1, 10]\n")


def test_the_layering_rule_catches_each_kind_of_fault(tmp_path):
    files = {
        "src/CMakeLists.txt": "set(KERF_LAYERS\n low high)",
        "src/low/a.h": '#include "high/b.h"',
        "src/high/b.h": '#include "low/a.h"\n#include "kerf/c.h"',
        "include/kerf/c.h": "#include <vector>\n#include <fmt/core.h>",
        "cli/d.cc": '#include "kerf/c.h"\n#include "low/a.h"',
    }
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    assert [fault.split(",")[0] for fault in check_layers.find_faults(tmp_path)] == [
        "include/kerf/c.h includes fmt/core.h",
        "src/low/a.h includes high/b.h",
        "cli/d.cc includes low/a.h",
    ]
