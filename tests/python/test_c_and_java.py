"""The C and Java examples against ONNX Runtime, and what only another process can show."""

import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest

import kerf
from graphs import assert_agree, oracle

ROOT = Path(__file__).parents[2]
BUILD = Path(shutil.which("kerf")).parent
JAR = ROOT / f"build/java/kerf-{kerf.__version__}.jar"
JNI_LIBRARY = BUILD / "bindings/java/libkerf_jni.so"
PIPELINE = ROOT / "tests/pipelines/format-1"


def scores_of(classifier):
    return oracle(classifier).run(None, {"image": np.ones((1, 3, 96, 96), np.float32)})[0][0]


def exports_of(library):
    symbols = subprocess.check_output(["nm", "-D", "--defined-only", "-j", library], text=True)
    return set(symbols.split())


@pytest.fixture(scope="module")
def java_example(tmp_path_factory):
    """Runs the example in a folder that has nothing else but the jar."""
    assert JAR.exists(), "./dev test builds the jar"
    folder = tmp_path_factory.mktemp("java")
    shutil.copy(JAR, folder / "kerf.jar")
    flags = ["--release", "8", "-Xlint:all,-options", "-Werror", "-cp", "kerf.jar", "-d", "."]
    subprocess.run(["javac", *flags, ROOT / "examples/RunModel.java"], cwd=folder, check=True)

    def run(model, *properties):
        command = ["java", "-Xcheck:jni", *properties, "-cp", "kerf.jar:.", "RunModel", model]
        return subprocess.run(command, cwd=folder, capture_output=True, encoding="latin-1")

    return run


def test_the_c_example(classifier):
    printed = subprocess.check_output([BUILD / "examples/run_model", classifier], text=True)
    assert_agree([scores_of(classifier)], [np.array(printed.split(), np.float32)])
    done = subprocess.run([BUILD / "examples/run_model", "absent"], capture_output=True, text=True)
    assert done.returncode == 1
    assert "'absent'" in done.stderr


def test_the_library_exports_each_function_of_the_header():
    header = (ROOT / "include/kerf/c_api.h").read_text()
    declared = set(re.findall(r"^KERF_API [^(]*\b(kerf_\w+)\(", header, re.MULTILINE))
    assert declared == {name for name in exports_of(BUILD / "src/libkerf.so") if name[0] != "_"}


def test_the_manual_lists_each_option():
    source = "".join(
        (ROOT / "bindings/c" / name).read_text() for name in ("options.cc", "tool_options.cc")
    )
    rows = re.findall(r"^\| (`.*?) \|", (ROOT / "docs/c.md").read_text(), re.MULTILINE)
    listed = set(re.findall(r"`([a-z0-9_]+)`", "".join(rows)))
    assert listed == set(re.findall(r'name == "(\w+)"', source))


def test_the_java_example_leaves_no_file_behind(java_example, classifier, tmp_path):
    (tmp_path / "temporary").mkdir()
    done = java_example(classifier, f"-Djava.io.tmpdir={tmp_path / 'temporary'}")
    assert (done.returncode, done.stderr) == (0, "")
    shown, first = done.stdout.rsplit(" ", 1)
    assert shown == "Input image: float[batch, 3, 96, 96]\nResult float[1, 10] starts with"
    scores = scores_of(classifier)
    assert float(first) == pytest.approx(scores[0], abs=1e-4 * float(np.abs(scores).max()))
    assert list((tmp_path / "temporary").iterdir()) == []


@pytest.mark.parametrize(
    ("obstacle", "words"),
    [("-Djava.io.tmpdir=absent", "set java.io.tmpdir"), ("-Dos.arch=vax", "for linux-vax")],
)
def test_a_property_names_the_library_if_the_jars_cannot_serve(java_example, obstacle, words):
    complaint = java_example(PIPELINE, obstacle).stderr
    assert words in complaint
    assert "-Dkerf.native.path=FILE" in complaint
    done = java_example(PIPELINE, obstacle, f"-Dkerf.native.path={JNI_LIBRARY}")
    assert done.stdout.endswith("starts with 17.0\n")


def test_the_jni_library_exports_only_its_entry():
    assert exports_of(JNI_LIBRARY) == {"JNI_OnLoad"}
