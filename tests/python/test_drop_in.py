"""The drop-in's file, and each of its calls, through the tests in tests/clients/cpp."""

import ctypes
import os
import re
import subprocess

import onnx
import onnx.parser
import onnxruntime
import pytest

import kerf
from drop_in import BUILD, DROP_IN, link_real, require_drop_in

HEAD = '<ir_version: 13, opset_import: ["" : 25, "ai.onnx.ml" : 3, "my" : 1]>'
MODELS = {
    "double": """doubler (float[batch, 2] x) => (float[batch, 2] y, float[batch, 2] negated) {
        y = Add(x, x)
        negated = Neg(x)
    }""",
    "chain": """chain (float[1, 2] x) => (float[1, 2] y) <float[2, 2] w = {3, 0, 0, 3}> {
        inner = MatMul(x, w)
        y = Relu(inner)
    }""",
    "strings": "strings (string[n] x) => (string[n] y) { y = Identity(x) }",
    "narrow": """narrow (int4[5] x) => (float[5] wide, int2[5] y) {
        wide = Cast <to = 1> (x)
        y = Cast <to = 26> (wide)
    }""",
    "sequence": """sequence (seq(float[?]) x) => (seq(float[?]) y) {
        all = ConcatFromSequence <axis = 0> (x)
        y = SequenceInsert(x, all)
    }""",
    "maps": """maps (map(int64, float) x) => (seq(map(string, float)) y) {
        row = ai.onnx.ml.DictVectorizer <int64_vocabulary = [10, 20]> (x)
        y = ai.onnx.ml.ZipMap <classlabels_strings = ["ten", "twenty"]> (row)
    }""",
    "optional": """maybe (optional(float[1]) x) => (bool y, optional(float[1]) none) {
        y = OptionalHasElement(x)
        none = Optional <type = float[1]> ()
    }""",
    "loop": """loop (int64 x) => (float y) <float zero = {0}, float one = {1}> {
        y = Loop(x, , zero) <body = step (int64 i, bool go, float sum) => (bool on, float next) {
            on = Identity(go)
            next = Add(sum, one)
        }>
    }""",
    "unknown_operator": "unknown (float[1] x) => (float[1] y) { y = my.Mystery(x) }",
}


@pytest.fixture(autouse=True)
def _built():
    require_drop_in()


@pytest.fixture
def run_calls(tmp_path):
    """Runs C++ tests in a folder with their models, and returns what they print."""
    for name, text in MODELS.items():
        model = onnx.parser.parse_model(HEAD + text)
        model.producer_name, model.domain = "a producer", "a.domain"
        model.doc_string, model.model_version = "It doubles.", 7
        onnx.helper.set_model_props(model, {"unit": "µm", "by": "2"})
        onnx.save(model, tmp_path / f"{name}.onnx")
    kerf.split(tmp_path / "chain.onnx", tmp_path / "stages", at=["inner"])

    def run(suite, library):
        done = subprocess.run(
            [BUILD / "tests/clients/kerf_drop_in_tests", f"--gtest_filter={suite}.*"],
            cwd=tmp_path,
            env={**os.environ, "LD_LIBRARY_PATH": str(library.parent)},
            capture_output=True,
            text=True,
        )
        assert done.returncode == 0, done.stdout + done.stderr
        assert re.search(r"PASSED +\] [1-9]", done.stdout)
        return done.stdout

    return run


def test_the_common_expectations_hold_for_the_real_library(run_calls, tmp_path):
    assert f"version {onnxruntime.__version__}\n" in run_calls("Common", link_real(tmp_path))


def test_common_behaviour(run_calls):
    assert f"+kerf.{kerf.__version__}\n" in run_calls("Common", DROP_IN)


def test_own_behaviour(run_calls):
    run_calls("Own", DROP_IN)


def test_exports_only_the_abi_and_its_marker():
    listing = subprocess.check_output(["nm", "-D", "--defined-only", "-j", DROP_IN], text=True)
    prefix = "OrtSessionOptionsAppendExecutionProvider_"
    others = {name for name in listing.split() if not re.fullmatch(prefix + r"\w+", name)}
    assert others == {"OrtGetApiBase", "KerfIsDropIn"}
    assert ctypes.CDLL(DROP_IN).KerfIsDropIn() == 1


def test_has_the_real_name_and_finds_kerf_by_a_relative_path():
    dynamic = subprocess.check_output(["readelf", "--dynamic", DROP_IN], text=True)
    assert "soname: [libonnxruntime.so.1]" in dynamic
    assert "path: [$ORIGIN/..]" in dynamic
