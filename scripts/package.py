"""Builds the wheel, the sdist, the jar, the tarball and the .deb into dist/."""

import argparse
import os
import platform
import re
import shutil
import subprocess
import sys
import tarfile
import tempfile
import zipfile
from importlib import metadata
from pathlib import Path

import check_packages
from native_builds import ROOT, build_with_cmake, needed_libraries, output_of, run

DIST = ROOT / "dist"
VERSION = re.findall(r"project\(kerf VERSION ([\d.]+)", (ROOT / "CMakeLists.txt").read_text())[0]
# Few machines have these, so every package but the .deb carries them.
BUNDLED = ("libfmt", "libhwy")
# The Debian packages whose code is compiled in or bundled.
LICENSED = {
    "CLI11": "libcli11-dev",
    "fmt": "libfmt-dev",
    "highway": "libhwy-dev",
    "nlohmann-json": "nlohmann-json3-dev",
    "protozero": "libprotozero-dev",
}


def gather_licenses(folder: Path) -> Path:
    """dagre's licence is not among them, since it is in the viewer's page."""
    folder.mkdir(parents=True)
    for name, package in LICENSED.items():
        shutil.copy(f"/usr/share/doc/{package}/copyright", folder / f"{name}.txt")
    # Debian's files refer to this text.
    shutil.copy("/usr/share/common-licenses/Apache-2.0", folder / "Apache-2.0.txt")
    return folder


def bundle_libraries(library: Path, folder: Path) -> list[str]:
    """Copies those that it needs of BUNDLED into the folder, and has it look there."""
    folder.mkdir(parents=True, exist_ok=True)
    wanted = {n: path for n, path in needed_libraries(library).items() if n.startswith(BUNDLED)}
    for name, path in wanted.items():
        shutil.copy(path, folder / name)
    run("patchelf", "--set-rpath", f"$ORIGIN/{folder.relative_to(library.parent)}", library)
    return list(wanted)


def make_wheel_and_sdist(build: Path, work: Path) -> None:
    licenses = gather_licenses(work / "licenses")
    crypto = Path(os.environ["KERF_CACHE"]) / "libcrypto"
    run(ROOT / "scripts/make_small_libcrypto.sh", crypto)
    shutil.copy(crypto / "LICENSE.txt", licenses / "openssl.txt")
    nanobind = metadata.distribution("nanobind").read_text("licenses/LICENSE")
    (licenses / "nanobind.txt").write_text(nanobind)
    settings = [
        "-Cbuild-dir=build/package",
        f"-Ccmake.define.KERF_LICENSES_FOLDER={licenses}",
        f"-Ccmake.define.KERF_ONNXRUNTIME_INCLUDE={build}/downloads/onnxruntime",
        # auditwheel would copy the system's, which is as large as Kerf.
        f"-Ccmake.define.OPENSSL_CRYPTO_LIBRARY={crypto}/libcrypto.a",
    ]
    # The wheel is built from the sdist, which shows that to be complete. That is unpacked in
    # TMPDIR, which must be within ccache's base folder.
    command = [sys.executable, "-m", "build", "--no-isolation", "--outdir", work, *settings, ROOT]
    run(*command, env=os.environ | {"TMPDIR": str(work)})
    shutil.copy(next(work.glob("*.tar.gz")), DIST)
    run("auditwheel", "repair", "--wheel-dir", DIST, next(work.glob("*.whl")))


def install_tree(build: Path, prefix: Path) -> None:
    run("cmake", "--install", build, "--strip", "--prefix", prefix)
    gather_licenses(prefix / "share/doc/kerf/licenses")


def make_tarball(build: Path, work: Path) -> None:
    name = f"kerf-{VERSION}-linux-{platform.machine()}"
    install_tree(build, work / name)
    bundle_libraries(work / name / f"lib/libkerf.so.{VERSION}", work / name / "lib/kerf/bundled")

    def owned_by_root(member: tarfile.TarInfo) -> tarfile.TarInfo:
        member.uid = member.gid = 0
        member.uname = member.gname = "root"
        return member

    with tarfile.open(DIST / f"{name}.tar.gz", "w:gz") as archive:
        archive.add(work / name, name, filter=owned_by_root)


def make_deb(build: Path, work: Path) -> None:
    tree = work / "debian/kerf"
    install_tree(build, tree / "usr")
    (tree / "usr/share/doc/kerf/LICENSE").rename(tree / "usr/share/doc/kerf/copyright")
    (tree / "DEBIAN").mkdir()
    (tree / "DEBIAN/triggers").write_text("activate-noawait ldconfig\n")
    (work / "debian/control").write_text("Source: kerf\n\nPackage: kerf\nArchitecture: any\n")
    files = [path for path in tree.rglob("*") if path.is_file() and not path.is_symlink()]
    binaries = [path for path in files if path.read_bytes().startswith(b"\x7fELF")]
    found = output_of("dpkg-shlibdeps", "-O", "--ignore-missing-info", *binaries, cwd=work)
    fields = {
        "Package": "kerf",
        "Version": VERSION,
        "Architecture": output_of("dpkg", "--print-architecture").strip(),
        "Maintainer": "The Kerf project",
        "Section": "science",
        "Priority": "optional",
        "Installed-Size": sum(path.stat().st_size for path in files) // 1024,
        "Depends": found.strip().removeprefix("shlibs:Depends="),
        "Recommends": "libxnnpack0",
        "Description": "Opens, cuts and runs ONNX models\n The program, library and headers.",
    }
    (tree / "DEBIAN/control").write_text("".join(f"{k}: {v}\n" for k, v in fields.items()))
    run("dpkg-deb", "--root-owner-group", "--build", tree, DIST)


def make_jar(build: Path, work: Path) -> None:
    licenses = gather_licenses(work / "licenses")
    library = work / "native/libkerf_jni.so"
    library.parent.mkdir()
    run("strip", "-o", library, build / "bindings/java" / library.name)
    bundled = bundle_libraries(library, library.parent)
    settings = [f"-Dkerf.native={library}", f"-Dkerf.output={work}/maven", "-Dmaven.test.skip"]
    run("mvn", "--batch-mode", "--quiet", f"--file={ROOT}/bindings/java", *settings, "package")
    jar = shutil.copy(work / f"maven/kerf-{VERSION}.jar", DIST)
    with zipfile.ZipFile(jar, "a", zipfile.ZIP_DEFLATED) as archive:
        folder = f"kerf/native/linux-{platform.machine()}"
        archive.writestr(f"{folder}/bundled.txt", "\n".join(bundled))
        for name in bundled:
            archive.write(library.with_name(name), f"{folder}/{name}")
        for file in sorted(licenses.iterdir()):
            archive.write(file, f"META-INF/licenses/{file.name}")


def main() -> None:
    parser = argparse.ArgumentParser(prog="./dev package", description=__doc__)
    parser.add_argument(
        "--check",
        action="store_true",
        help="then use each package and the small builds in an empty folder, and check the sizes",
    )
    arguments = parser.parse_args()
    if not shutil.which("dpkg-deb"):
        sys.exit("./dev package needs Debian or Ubuntu; elsewhere, use pip or cmake --install")
    os.environ["CMAKE_CXX_COMPILER_LAUNCHER"] = "ccache"
    shutil.rmtree(DIST, ignore_errors=True)
    DIST.mkdir()
    build = build_with_cmake(
        "package", "-DCMAKE_INSTALL_LIBDIR=lib", "-DKERF_BUILD_DROP_IN=ON", "-DKERF_BUILD_JAVA=ON"
    )
    with tempfile.TemporaryDirectory(dir=ROOT / "build") as folder:
        work = Path(folder)
        make_tarball(build, work / "tarball")
        make_deb(build, work / "deb")
        make_jar(build, work / "jar")
        make_wheel_and_sdist(build, work / "wheel")
    for package in sorted(DIST.iterdir()):
        print(f"{package.stat().st_size / 1e6:6.2f} MB  dist/{package.name}")
    if arguments.check:
        check_packages.check_all(DIST)


if __name__ == "__main__":
    try:
        main()
    except subprocess.CalledProcessError as error:
        sys.exit(f"{error.stderr or ''}{error.cmd[0]} failed with the status {error.returncode}")
