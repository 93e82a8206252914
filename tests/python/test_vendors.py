"""The provider that hands pieces to an installed ONNX Runtime, and how it finds that."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper

import kerf
from drop_in import BUILD, DROP_IN, REAL, link_real, require_drop_in
from graphs import Graph, assert_agree

BRIDGE = "onnxruntime:CPUExecutionProvider"
VENDOR_LIBRARY = BUILD / "tests/clients/libkerf_vendor_library.so"
VARIABLE = "KERF_ONNXRUNTIME_LIBRARY"


@pytest.fixture(autouse=True)
def _has_headers():
    require_drop_in()


def strict():
    return kerf.SessionOptions(2, strict_providers=True)


def bridged(graph, *outputs, model=None, tolerance=1e-4, **options):
    """Checks the results against the CPU's, and returns the reasons for declined operators."""
    model = model or graph.model(*outputs)
    providers = [(BRIDGE, {"keep_small_pieces": True, **options})]
    actual = kerf.InferenceSession(model, strict(), providers).run(None, graph.feed)
    assert_agree(kerf.InferenceSession(model).run(None, graph.feed), actual, tolerance)
    partition = kerf.info(model, providers=providers)["partition"]
    assert BRIDGE in [piece["provider"] for piece in partition["pieces"]]
    return {refusal["op_type"]: refusal["reason"] for refusal in partition["declined"]}


def network(g):
    x = g.Relu(g.Conv(g.input(g.floats(1, 8, 9, 7)), g.floats(16, 8, 3, 3), g.floats(16)))
    return g.Gemm(g.Flatten(g.GlobalAveragePool(g.Tanh(x))), g.floats(16, 40))


@pytest.fixture
def model_file(tmp_path):
    g = Graph()
    onnx.save(g.model(network(g)), tmp_path / "model.onnx")
    return tmp_path / "model.onnx"


def run_program(model_file, *arguments, provider=BRIDGE, **variables):
    environment = {k: v for k, v in os.environ.items() if k not in (VARIABLE, "LD_LIBRARY_PATH")}
    return subprocess.run(
        [
            "kerf",
            "run",
            model_file,
            "--random",
            "--strict-providers",
            "--provider",
            provider,
            *arguments,
        ],
        env=environment | {key: str(value) for key, value in variables.items()},
        cwd=model_file.parent,
        capture_output=True,
        text=True,
    )


@pytest.mark.parametrize("opset", [7, 12, 17, onnx.defs.onnx_opset_version()])
def test_runs_a_network_of_any_opset(opset, capfd):
    g = Graph(opset)
    x = g.Relu(g.Conv(g.input(g.floats(1, 8, 9, 7)), g.floats(16, 8, 3, 3), g.floats(16)))
    assert bridged(g, g.Softmax(g.Flatten(x))) == {}
    assert capfd.readouterr() == ("", "")


def test_takes_only_the_listed_operators():
    g = Graph()
    declined = bridged(g, network(g), operators="Conv,Relu,Gemm")
    assert declined.keys() == {"Tanh", "GlobalAveragePool", "Flatten"}


def test_joins_the_parts_of_composites_with_older_nodes():
    g = Graph(11)
    x = g.Softmax(g.input(g.floats(2, 3, 8)), axis=1)  # Its meaning changed in opset 13.
    x = g.BiasGelu(g.Unsqueeze(x, axes=[0]), g.floats(8), domain="com.microsoft")
    x = g.QuickGelu(g.ReduceSum(x, axes=[1]), domain="com.microsoft")
    assert bridged(g, x) == {}


def test_declines_types_that_the_library_lacks():
    g = Graph()
    x = g.Conv(g.input(np.float64(g.floats(1, 2, 5, 5))), np.float64(g.floats(3, 2, 3, 3)))
    declined = bridged(g, g.Neg(x))
    assert declined.keys() == {"Conv"}
    assert "Could not find an implementation" in declined["Conv"]


def test_declines_a_custom_operator_whatever_its_name():
    kerf.register_operator("com.microsoft", "Inverse", lambda x: (x.dtype, x.shape), lambda x: -x)
    g = Graph()
    x = g.Relu(g.Inverse(g.input(g.floats(3, 3)), domain="com.microsoft"))
    assert bridged(g, x).keys() == {"Inverse"}


@pytest.mark.parametrize("bits", [TensorProto.INT8, TensorProto.INT4])
def test_passes_quantized_weights_as_they_are(bits):
    g = Graph(21)
    codes = g.random.integers(-8, 8, 63 * 65)
    g.weights.append(helper.make_tensor("codes", bits, [63, 65], codes))
    weights = g.DequantizeLinear("codes", np.abs(g.floats(65)))
    assert bridged(g, g.Add(g.input(g.floats(63, 65)), weights)) == {}


def test_keeps_narrow_results_on_the_cpu():
    g = Graph(21)
    x = g.Cast(g.Cast(g.Floor(g.input(g.floats(5))), to=TensorProto.INT4), to=TensorProto.FLOAT)
    assert bridged(g, x) == {"Cast": "only weights may be narrower than a byte"}


def test_takes_names_that_the_library_would_not():
    g = Graph()
    model = g.model(network(g))
    for node in model.graph.node:
        node.name = "same"
    model.graph.node[0].output[0] = model.graph.node[1].input[0] = "x0\0"
    assert bridged(g, model=model) == {}


def test_python_finds_the_library_without_importing_its_package(model_file):
    script = (
        "import kerf, sys\n"
        "session = kerf.InferenceSession(sys.argv[1], providers=['onnxruntime:cpu'])\n"
        "print(session.get_providers()[0], 'onnxruntime' in sys.modules)"
    )
    printed = subprocess.check_output([sys.executable, "-c", script, model_file], text=True)
    assert printed == f"{BRIDGE} False\n"


def test_the_wheels_command_finds_that_library_too(model_file, tmp_path):
    root = Path(__file__).parents[2]
    (tmp_path / "site/kerf/bin").mkdir(parents=True)
    (tmp_path / "site/kerf/bin/kerf").symlink_to(BUILD / "kerf")
    shutil.copy(root / "bindings/python/kerf/_vendors.py", tmp_path / "site/kerf")
    shutil.copy(root / "packaging/wheel/_kerf_launcher.py", tmp_path / "site")
    launcher = [sys.executable, "-c", "import _kerf_launcher; _kerf_launcher.main()"]
    arguments = ["run", model_file, "--random", "--strict-providers", "--provider", BRIDGE]
    subprocess.run([*launcher, *arguments], env={"PYTHONPATH": tmp_path / "site"}, check=True)


def test_a_missing_provider_lists_those_that_the_library_has(model_file):
    with pytest.warns(UserWarning, match="not available.*has no 'QNNExec.*'CPUExecutionProvider'"):
        session = kerf.InferenceSession(model_file, providers=["QNNExecutionProvider"])
    assert session.get_providers() == ["CPUExecutionProvider"]


@pytest.mark.parametrize(
    ("library", "fault"),
    [("/no/such.so", "cannot be loaded"), (BUILD / "src/libkerf.so", "is another library")],
)
def test_nothing_stands_in_for_a_named_library(model_file, library, fault):
    with pytest.raises(kerf.Error, match=fault):
        kerf.InferenceSession(model_file, strict(), [(BRIDGE, {"library": library})])


def test_never_loads_from_the_working_folder(model_file):
    shutil.copy(VENDOR_LIBRARY, model_file.parent / DROP_IN.name)
    done = run_program(model_file, provider="QNN", LD_LIBRARY_PATH=":.", REAL_LIBRARY=REAL)
    assert (done.returncode, done.stdout) == (1, "")
    done = run_program(
        model_file, provider="QNN", LD_LIBRARY_PATH=model_file.parent, REAL_LIBRARY=REAL
    )
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize("preloaded", ["", DROP_IN])
def test_passes_over_the_drop_in(model_file, preloaded):
    variables = {VARIABLE: DROP_IN, "LD_PRELOAD": preloaded}
    done = run_program(model_file, LD_LIBRARY_PATH=DROP_IN.parent, **variables)
    assert "only Kerf's drop-in was found" in done.stderr
    folders = f"{DROP_IN.parent}:{link_real(model_file.parent).parent}"
    done = run_program(model_file, LD_LIBRARY_PATH=folders, **variables)
    assert done.returncode == 0, done.stderr


def test_a_client_of_the_drop_in_reaches_the_real_library(model_file):
    g = Graph()
    onnx.save(g.model(g.Neg(g.input(g.floats(1, 2), name="x"), name="y")), model_file)
    done = subprocess.run(
        [BUILD / "tests/clients/kerf_drop_in_tests", "--gtest_filter=Bridged.*"],
        cwd=model_file.parent,
        env=os.environ
        | {"LD_LIBRARY_PATH": f"{DROP_IN.parent}:{link_real(model_file.parent).parent}"},
        capture_output=True,
        text=True,
    )
    assert "PASSED  ] 1 test" in done.stdout, done.stdout + done.stderr


def run_on_vendor(model_file, provider, options, **variables):
    arguments = [f"--provider-option={provider}.{option}" for option in options.split()]
    variables |= {VARIABLE: VENDOR_LIBRARY, "REAL_LIBRARY": REAL}
    return run_program(model_file, *arguments, provider=provider, **variables)


@pytest.mark.parametrize(
    ("provider", "version", "options", "calls"),
    [
        ("CUDA", "1.12.0", "device_id=1 keep_small_pieces=1", "update device_id=1\nCUDA_V2\n"),
        ("Tensorrt", "1.12.0", "trt_fp16_enable=1", "update trt_fp16_enable=1\nTensorRT_V2\n"),
        ("Dnnl", "1.15.0", "use_arena=0", "update use_arena=0\nDnnl\n"),
        ("QNN", "1.24.0", "a=b c=d", "generic QNN a=b c=d\n"),
        ("CoreML", "1.24.0", "ModelFormat=MLProgram", "generic CoreML ModelFormat=MLProgram\n"),
        ("CoreML", "1.18.0", "use_cpu_only=true", "exported 1\n"),
        ("Nnapi", "1.24.0", "use_fp16=1 cpu_disabled=1", "exported 5\n"),
    ],
)
def test_appends_each_provider_in_its_own_way(model_file, provider, version, options, calls):
    done = run_on_vendor(
        model_file, provider, options, PRETENDED_VERSION=version, LD_PRELOAD=DROP_IN
    )
    # Once to see whether the device is there, and once for the piece.
    assert (done.stdout.startswith(2 * calls), done.stderr) == (True, ""), done.stdout


@pytest.mark.parametrize(("provider", "sessions"), [("CUDA", 2), ("QNN", 5)])
def test_shapes_share_a_session_unless_they_must_be_fixed(monkeypatch, capfd, provider, sessions):
    g = Graph(11)
    x = g.MatMul(g.input(g.floats(1, 40), ["rows", 40]), g.floats(40, 30))
    count = g.Gather(g.Shape(x), np.int64(0))
    steps = g.Cast(g.Range(np.int64(0), count, np.int64(1)), to=TensorProto.FLOAT)
    x = g.Add(x, g.Unsqueeze(steps, axes=[1]))
    x = g.Softmax(g.Reshape(x, g.Concat(np.int64([5, 6]), g.Unsqueeze(count, axes=[0]), axis=0)))
    model = g.model(g.QuickGelu(x, domain="com.microsoft"))
    monkeypatch.setenv("REAL_LIBRARY", str(REAL))
    session = kerf.InferenceSession(model, strict(), [(provider, {"library": VENDOR_LIBRARY})])
    capfd.readouterr()
    for rows in 3, 7, 1, 300, 3, 400:
        feed = {"x0": g.floats(rows, 40)}
        assert_agree(kerf.InferenceSession(model).run(None, feed), session.run(None, feed))
    assert capfd.readouterr().out.count(provider) == sessions


@pytest.mark.parametrize(
    ("provider", "version", "options", "fault"),
    [
        (
            "CUDA",
            "1.24.0",
            "device_id=absent",
            "is not available: ONNX Runtime says: no such device",
        ),
        ("CUDA", "1.11.1", "", "is version '1.11.1', and not 1.12 or newer"),
        ("Dnnl", "1.14.0", "", "it needs ONNX Runtime 1.15 or newer"),
    ],
)
def test_says_why_a_provider_is_of_no_use(model_file, provider, version, options, fault):
    assert fault in run_on_vendor(model_file, provider, options, PRETENDED_VERSION=version).stderr
