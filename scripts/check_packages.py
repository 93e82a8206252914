"""Uses each package as a newcomer would, in an empty folder outside the checkout.

Each splits YOLOv5s and runs the stages, and must agree with ONNX Runtime. The small builds are made
and tried too, and all sizes are held to their limits.
"""

import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
import zipfile
from collections.abc import Callable
from pathlib import Path

import numpy as np

from native_builds import ROOT, build_with_cmake, output_of, run

USERS = ROOT / "tests/packages"
MOST_LIBRARY_BYTES = 6_000_000
MOST_YOLO_LIBRARY_BYTES = 2_000_000
MOST_WHEEL_NATIVE_BYTES = 10_000_000


def require(condition: bool, fault: str) -> None:
    if not condition:
        sys.exit(f"The check failed: {fault}")


def require_size(what: str, size: int, most: int) -> None:
    print(f"{what}: {size:,} bytes", flush=True)
    require(size < most, f"{what} must be under {most:,} bytes")


class Trial:
    """A folder that has only model.onnx and input.raw, and an environment without the checkout."""

    def __init__(self, folder: Path, model: Path, image: np.ndarray, expected: np.ndarray) -> None:
        self.folder, self.image, self.expected = folder, image, expected
        shutil.copy(model, folder / "model.onnx")
        image.tofile(folder / "input.raw")
        paths = [path for path in os.get_exec_path() if not Path(path).is_relative_to(ROOT)]
        self.environment = os.environ | {"PATH": os.pathsep.join(paths)}
        for name in ("PYTHONPATH", "LD_LIBRARY_PATH"):
            self.environment.pop(name, None)

    def run(self, *command: str | Path, **variables: str) -> str:
        return output_of(*command, cwd=self.folder, env=self.environment | variables)

    def run_self_contained(self, *command: str | Path) -> None:
        """This machine has Highway and fmt, so the loader is asked which copies it takes."""
        self.run(*command, LD_DEBUG="libs", LD_DEBUG_OUTPUT=str(self.folder / "loader"))
        log = "".join(path.read_text() for path in self.folder.glob("loader.*"))
        loaded = re.findall(r"calling init: (.*/lib(?:hwy|fmt)[^/\n]*)", log)
        is_bundled = [not path.startswith(("/lib", "/usr/lib")) for path in loaded]
        require(bool(loaded) and all(is_bundled), f"{command[0]} loads {loaded}")

    def require_refusal(self, words: str, *command: str | Path) -> None:
        try:
            self.run(*command)
        except subprocess.CalledProcessError as error:
            require(error.returncode == 1 and words in error.stderr, f"it says {error.stderr!r}")
        else:
            require(False, f"{command} was not refused")

    def require_result(self, result: np.ndarray | None = None) -> None:
        """The default is output.raw, which is then removed."""
        if result is None:
            result = np.fromfile(self.folder / "output.raw", np.float32)
            (self.folder / "output.raw").unlink()
        np.testing.assert_allclose(result.ravel(), self.expected.ravel(), rtol=1e-4, atol=1e-4)

    def use_program(self, program: Path, run_it: Callable[..., object]) -> None:
        np.save(self.folder / "images.npy", self.image)
        self.run(program, "split", "model.onnx", "--parts", "3", "-o", "cut")
        run_it(program, "run", "cut", "-i", "images=images.npy", "-o", "results.npz")
        self.require_result(np.load(self.folder / "results.npz")["output"])

    def use_python_package(self, source: str | Path, run_it: Callable[..., object]) -> None:
        self.run(sys.executable, "-m", "venv", "venv")
        # With these, ccache knows the objects of the clone that pip makes.
        inside = {"TMPDIR": str(self.folder), "CCACHE_BASEDIR": str(self.folder)}
        self.run("venv/bin/pip", "install", source, SKBUILD_BUILD_DIR="build/package", **inside)
        run_it("venv/bin/python", shutil.copy(USERS / "split_and_run.py", self.folder))
        self.require_result()
        self.use_program(self.folder / "venv/bin/kerf", run_it)

    def build_project(self, prefix: Path, target: str) -> Path:
        shutil.copytree(USERS, self.folder / "project", dirs_exist_ok=True)
        shutil.copy(ROOT / "examples/split_and_run.cc", self.folder / "project")
        self.run("cmake", "-GNinja", "-Sproject", "-Bbuild", f"-DCMAKE_PREFIX_PATH={prefix}")
        self.run("cmake", "--build", "build", "--target", target)
        return self.folder / "build" / target


def check_cryptography(trial: Trial, program: Path) -> None:
    """The wheel's libcrypto is a build of its own, which must have each of Kerf's algorithms."""
    trial.run(
        "openssl", "genpkey", "-algorithm=ed25519", "-aes256", "-pass=pass:word", "-out=a.pem"
    )
    trial.environment["KERF_KEY_PASSPHRASE"] = "word"
    trial.run(program, "keygen", "-o", "b.pem")
    for key in ("a.pem", "b.pem"):
        trial.run(program, "seal", "model.onnx", "--key", key)
        trial.run(program, "verify", "model.onnx", "--key", key)
    trial.run(
        program, "verify", "model.onnx", "--md5", trial.run("md5sum", "model.onnx").split()[0]
    )
    for name, secret in {"key": "0123456789abcdef" * 4, "passphrase": "correct horse"}.items():
        stored = ROOT / f"tests/encrypted/format-1/with-{name}.enc"
        trial.run(program, "decrypt", stored, "-o", name, KERF_KEY=secret)
        trial.run(program, "encrypt", name, "-o", f"{name}.enc", KERF_KEY=secret)


def check_wheel(trial: Trial, dist: Path) -> None:
    wheel = next(dist.glob("*.whl"))
    with zipfile.ZipFile(wheel) as archive:
        files = {name: archive.read(name) for name in archive.namelist()}
    sizes = {name: len(data) for name, data in files.items() if data.startswith(b"\x7fELF")}
    for name, size in sizes.items():
        print(f"{size:12,} {name}")
    require_size("The wheel's native files", sum(sizes.values()), MOST_WHEEL_NATIVE_BYTES)
    trial.use_python_package(wheel, trial.run_self_contained)
    check_cryptography(trial, trial.folder / "venv/bin/kerf")


def check_pip_from_git(trial: Trial, _dist: Path) -> None:
    trial.use_python_package(f"git+{ROOT.as_uri()}", trial.run)


def check_jar(trial: Trial, dist: Path) -> None:
    jar = shutil.copy(next(dist.glob("*.jar")), trial.folder)
    trial.run_self_contained("java", "-cp", jar, shutil.copy(USERS / "MainJob.java", trial.folder))
    trial.require_result()


def check_tarball(trial: Trial, dist: Path) -> None:
    prefix = trial.folder / "kerf"
    prefix.mkdir()
    trial.run("tar", "-xf", next(dist.glob("kerf-*.tar.gz")), "-C", prefix, "--strip-components=1")
    require_size("The library", (prefix / "lib/libkerf.so").stat().st_size, MOST_LIBRARY_BYTES)
    trial.use_program(prefix / "bin/kerf", trial.run_self_contained)

    trial.run(trial.build_project(prefix, "split_and_run"), "model.onnx", "stages")
    trial.run_self_contained(trial.build_project(prefix, "run_raw"), "stages")
    trial.require_result()

    search = str(prefix / "lib/pkgconfig")
    flags = shlex.split(
        trial.run("pkg-config", "--cflags", "--libs", "kerf", PKG_CONFIG_PATH=search)
    )
    trial.run("c++", "-std=c++20", "project/run_raw.cc", *flags, f"-Wl,-rpath,{prefix}/lib")
    trial.run("./a.out", "stages")
    trial.require_result()


def check_deb(trial: Trial, dist: Path) -> None:
    """It is only unpacked, to leave the system alone."""
    deb = next(dist.glob("*.deb"))
    depends = trial.run("dpkg-deb", "--field", deb, "Depends")
    require(all(name in depends for name in ("libfmt", "libhwy", "libssl")), f"it needs {depends}")
    trial.run("dpkg-deb", "--extract", deb, "root")
    trial.use_program(trial.folder / "root/usr/bin/kerf", trial.run)


def install_small_build(trial: Trial, name: str, most_bytes: int, *definitions: str) -> Path:
    """Runs the model on it, and returns the program that does."""
    build = build_with_cmake(name, "-DKERF_RUN_ONLY=ON", "-DCMAKE_INSTALL_LIBDIR=lib", *definitions)
    prefix = trial.folder / "kerf"
    trial.run("cmake", "--install", build, "--strip", "--prefix", prefix)
    require_size("The library", (prefix / "lib/libkerf.so").stat().st_size, most_bytes)
    program = trial.build_project(prefix, "run_raw")
    for options in ([], ["--budget"], ["--profile"]):
        trial.run(program, "model.onnx", *options)
        trial.require_result()
    require("Conv" in (trial.folder / "profile.json").read_text(), "the profile has no layers")
    trial.require_refusal("only to run models", program, "model.onnx", "--save")
    return program


def check_run_only(trial: Trial, _dist: Path) -> None:
    program = install_small_build(trial, "package-run-only", MOST_LIBRARY_BYTES)
    digest = trial.run("sha256sum", "model.onnx").split()[0]
    trial.run(program, "model.onnx", "--sha256", digest)
    trial.require_result()
    trial.require_refusal("is expected", program, "model.onnx", "--sha256", "0" * 64)


def check_yolo_alone(trial: Trial, _dist: Path) -> None:
    operators = ROOT / "build/yolov5s-operators.txt"
    with operators.open("w") as file:
        lister = ROOT / "scripts/list_operators.py"
        run(sys.executable, lister, trial.folder / "model.onnx", stdout=file)
    definitions = (
        f"-DKERF_OPERATORS={operators}",
        "-DKERF_OPTIMIZE_FOR_SIZE=ON",
        "-DKERF_WITH_OPENSSL=OFF",
    )
    program = install_small_build(trial, "package-yolo", MOST_YOLO_LIBRARY_BYTES, *definitions)
    other = ROOT / "tests/cases/scan-reads-outer-weights/model.onnx"
    trial.require_refusal("built without the operator 'Neg'", program, other)
    trial.require_refusal("without OpenSSL", program, "model.onnx", "--sha256", "0" * 64)
    encrypted = ROOT / "tests/encrypted/format-1/with-key.enc"
    trial.environment["KERF_KEY"] = "0" * 64
    trial.require_refusal("without OpenSSL", program, encrypted)


CHECKS = (
    check_tarball,
    check_deb,
    check_jar,
    check_wheel,
    check_run_only,
    check_yolo_alone,
    check_pip_from_git,
)


def check_all(dist: Path, checks: tuple[Callable[[Trial, Path], None], ...] = CHECKS) -> None:
    # Building the packages needs neither.
    import onnxruntime

    from bench.models import exported

    model = exported(["yolov5s"])["yolov5s"]
    image = np.random.default_rng(0).random((1, 3, 640, 640), np.float32)
    (expected,) = onnxruntime.InferenceSession(model).run(None, {"images": image})
    for check in checks:
        print(f"== {check.__name__.replace('_', ' ')}", flush=True)
        with tempfile.TemporaryDirectory() as folder:
            check(Trial(Path(folder), model, image, expected), dist)
    print("All checks passed.")
