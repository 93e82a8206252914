"""What building the packages and checking them share."""

import os
import re
import subprocess
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent


def run(*command: str | Path, **options: Any) -> None:
    subprocess.run(command, check=True, **options)


def output_of(*command: str | Path, **options: Any) -> str:
    return subprocess.run(command, check=True, capture_output=True, text=True, **options).stdout


def build_with_cmake(name: str, *definitions: str) -> Path:
    """Makes a release build in build/NAME. All are equally deep, so ccache can share objects."""
    folder = ROOT / "build" / name
    run("cmake", "-S", ROOT, "--preset=release", "-B", folder, "--log-level=WARNING", *definitions)
    run("ninja", "-C", folder, f"-j{len(os.sched_getaffinity(0))}")
    return folder


def needed_libraries(binary: Path) -> dict[str, Path]:
    """The files that the loader takes for the libraries that a binary needs, by their names."""
    found = re.findall(r"(\S+) => (/.*) \(0x", output_of("ldd", binary))
    return {name: Path(path) for name, path in found}
