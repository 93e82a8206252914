"""Programs for ONNX Runtime give the same results on the drop-in as on the real library.

Each program in tests/clients takes MODEL FOLDER, and a line `name type size...` for each input on
stdin. It reads FOLDER/name.in, writes FOLDER/name.out and a profile, and prints what the model
takes and a line `output name size...` for each float32 output.
"""

import hashlib
import json
import os
import shutil
import subprocess
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import onnx
import onnx.parser
import pytest

import kerf
from bench.workloads import padded_tokens
from drop_in import BUILD, CLIENTS, DROP_IN, REAL, link_real, require_drop_in
from graphs import assert_agree, oracle

CACHE = Path(os.environ.get("KERF_CACHE", Path.home() / ".cache/kerf")) / "clients"
JAR_VERSION = "1.29.0"
JAR_SHA256 = "5933bbc0c6c4d89afc04bf7c11011de23a947509c1352e5bf5936e62a84e4d10"


@dataclass
class Launch:
    command: list
    environment: dict = field(default_factory=dict)


@dataclass
class Client:
    """One program, as it is started with each library."""

    real: Launch
    drop_in: Launch


@dataclass
class Outcome:
    lines: list[str]
    outputs: list[np.ndarray]
    events: list[dict]

    @property
    def ran_on_kerf(self) -> bool:
        """The two libraries name the span of a run differently."""
        spans = {event["name"] for event in self.events if event.get("cat") == "Session"}
        (name,) = spans & {"run", "model_run"}
        return name == "run"


def call(command, environment=None, **options) -> str:
    environment = {**os.environ, **{key: str(value) for key, value in (environment or {}).items()}}
    done = subprocess.run(command, env=environment, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def require_program(name: str) -> None:
    if not shutil.which(name):
        pytest.skip(f"NOT TESTED: {name} is not installed")


def run(launch: Launch, model: Path, feed: dict, folder: Path, *arguments: str) -> Outcome:
    require_drop_in()
    folder.mkdir()
    request = ""
    for name, array in feed.items():
        array.tofile(folder / f"{name}.in")
        request += " ".join(map(str, [name, array.dtype, *array.shape])) + "\n"
    command = [*launch.command, model, folder, *arguments]
    lines = call(command, launch.environment, input=request, cwd=folder).splitlines()
    outputs = [
        np.fromfile(folder / f"{name}.out", np.float32).reshape([*map(int, shape)])
        for _, name, *shape in (line.split() for line in lines if line.startswith("output "))
    ]
    (profile,) = folder.glob("*profile*.json")
    return Outcome(lines, outputs, json.loads(profile.read_text()))


def run_on_both(client: Client, model: Path, feed: dict, folder: Path) -> Outcome:
    real = run(client.real, model, feed, folder / "real")
    ours = run(client.drop_in, model, feed, folder / "drop_in")
    assert (real.ran_on_kerf, ours.ran_on_kerf) == (False, True)
    assert ours.lines == real.lines
    assert_agree(real.outputs, ours.outputs)
    return ours


@pytest.fixture(scope="module")
def cpp(tmp_path_factory) -> Client:
    """It is linked to the real library, so it asks for that release's symbol version."""
    require_drop_in()
    folder = tmp_path_factory.mktemp("cpp")
    program = folder / "run_model"
    call(["c++", BUILD / "tests/clients/librun_model.a", link_real(folder), "-o", program])
    return Client(
        Launch([program], {"LD_LIBRARY_PATH": folder}),
        Launch([program], {"LD_LIBRARY_PATH": DROP_IN.parent}),
    )


@pytest.fixture(scope="module")
def java(tmp_path_factory) -> Client:
    require_program("javac")
    jar = CACHE / f"onnxruntime-{JAR_VERSION}.jar"
    if not jar.exists():
        require_program("mvn")
        artifact = f"-Dartifact=com.microsoft.onnxruntime:onnxruntime:{JAR_VERSION}"
        goal = "org.apache.maven.plugins:maven-dependency-plugin:3.6.1:copy"
        call(["mvn", "--batch-mode", "--quiet", goal, artifact, f"-DoutputDirectory={CACHE}"])
    assert hashlib.sha256(jar.read_bytes()).hexdigest() == JAR_SHA256, f"remove {jar}"
    classes = tmp_path_factory.mktemp("java")
    source = CLIENTS / "java/RunModel.java"
    call(["javac", "-Xlint:all", "-Werror", "-cp", jar, "-d", classes, source])
    program = ["-cp", f"{jar}:{classes}", "RunModel"]
    return Client(
        Launch(["java", *program]),
        Launch(["java", f"-Donnxruntime.native.onnxruntime.path={DROP_IN}", *program]),
    )


@pytest.fixture(scope="module")
def node(tmp_path_factory) -> Client:
    require_program("npm")
    lock = (CLIENTS / "node/package-lock.json").read_bytes()
    packages = CACHE / f"node-{hashlib.sha256(lock).hexdigest()[:16]}"
    if not (packages / "installed").exists():
        shutil.copytree(CLIENTS / "node", packages, dirs_exist_ok=True)
        call(["npm", "ci", "--ignore-scripts", "--no-audit", "--no-fund"], cwd=packages)
        (packages / "installed").touch()
    folder = tmp_path_factory.mktemp("node")
    shutil.copytree(CLIENTS / "node", folder, dirs_exist_ok=True)
    (folder / "node_modules").symlink_to(packages / "node_modules")
    command = ["node", folder / "run_model.js"]
    return Client(Launch(command), Launch(command, {"LD_LIBRARY_PATH": DROP_IN.parent}))


@pytest.fixture(scope="module")
def rust() -> Client:
    require_program("cargo")
    call(["cargo", "fmt", "--check"], cwd=CLIENTS / "rust")
    call(["cargo", "build", "--locked", "--target-dir", CACHE / "rust"], cwd=CLIENTS / "rust")
    command = [CACHE / "rust/debug/run-model"]
    return Client(
        Launch(command, {"ORT_DYLIB_PATH": REAL}), Launch(command, {"ORT_DYLIB_PATH": DROP_IN})
    )


@pytest.fixture(params=["cpp", "java", "node", pytest.param("rust", marks=pytest.mark.models)])
def client(request) -> Client:
    return request.getfixturevalue(request.param)


def images() -> dict:
    return {"image": np.random.default_rng(0).random((2, 3, 96, 96), np.float32)}


def test_classifier(client, classifier, tmp_path):
    (scores,) = run_on_both(client, classifier, images(), tmp_path).outputs
    assert scores.shape == (2, 10)


def test_minilm(client, real_minilm, tmp_path):
    feed = padded_tokens(np.random.default_rng(0), [37, 5, 20])
    feed["token_type_ids"] = np.zeros_like(feed["input_ids"])
    (states,) = run_on_both(client, real_minilm, feed, tmp_path).outputs
    assert states.shape == (3, 37, 384)


def test_a_pipeline_stands_in_for_its_model(client, classifier, tmp_path):
    kerf.split(classifier, tmp_path / "stages", parts=3)
    outcome = run(client.drop_in, tmp_path / "stages/pipeline.json", images(), tmp_path / "run")
    assert_agree(oracle(classifier).run(None, images()), outcome.outputs)


def test_kerfs_error_reaches_the_client(client, classifier, tmp_path):
    feed = {"image": np.zeros((1, 96, 96, 3), np.float32)}
    with pytest.raises(AssertionError, match="its channels are on the wrong axis"):
        run(client.drop_in, classifier, feed, tmp_path / "run")


@pytest.mark.parametrize(("threads", "level"), [(1, 0), (2, 1), (3, 99)])
def test_cpp_options_take_effect(cpp, classifier, tmp_path, threads, level):
    model = onnx.load(classifier)
    model.graph.node[0].input[0] = "copy"
    model.graph.node.insert(0, onnx.helper.make_node("Identity", ["image"], ["copy"]))
    onnx.save(model, classifier)
    outcome = run(cpp.drop_in, classifier, images(), tmp_path / "run", str(threads), str(level))
    expected = oracle(classifier).run(None, images())
    assert_agree(expected, outcome.outputs)

    (totals,) = (event["args"] for event in outcome.events if event["name"] == "totals")
    assert len(totals.get("thread_busy_us", ["the caller"])) == threads
    kernels = {event["args"]["op_name"] for event in outcome.events if event.get("cat") == "Node"}
    assert ("Relu" in kernels) == (level < 99)
    optimized = tmp_path / "run/optimized.onnx"
    operators = {node.op_type for node in onnx.load(optimized).graph.node}
    assert ("Identity" in operators) == (level == 0)
    assert_agree(expected, oracle(optimized).run(None, images()))


def test_java_reads_strings_and_maps(java, tmp_path):
    model = onnx.parser.parse_model("""
        <ir_version: 10, opset_import: ["" : 17, "ai.onnx.ml" : 3]>
        labels (float[n, 2] x) => (string[n] label, seq(map(string, float)) scores)
        <string[2] names = {"cat", "dog"}> {
            best = ArgMax <axis = 1, keepdims = 0> (x)
            label = Gather(names, best)
            scores = ai.onnx.ml.ZipMap <classlabels_strings = ["cat", "dog"]> (x)
        }""")
    onnx.save(model, tmp_path / "labels.onnx")
    feed = {"x": np.float32([[0.25, 0.75], [1, 0]])}
    assert run_on_both(java, tmp_path / "labels.onnx", feed, tmp_path).lines[-3:] == [
        "strings [dog, cat]",
        "map {cat=0.25, dog=0.75}",
        "map {cat=1.0, dog=0.0}",
    ]
