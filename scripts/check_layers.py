"""Checks that each layer includes only those below it, and the front ends only the public API."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
FRONT_ENDS = ("cli", "bindings", "examples")
C_HEADERS = ("stdbool.h", "stddef.h", "stdint.h")
INCLUDE = re.compile(r'^\s*#\s*include\s*([<"])([^>"]+)[>"]', re.MULTILINE)


def read_layers(root: Path) -> list[str]:
    found = re.search(r"set\(KERF_LAYERS([^)]*)\)", (root / "src/CMakeLists.txt").read_text())
    return found.group(1).split() if found else []


def fault_of(file: Path, is_quoted: bool, header: str, layers: list[str]) -> str | None:
    """Why `file`, which is relative to the root, may not include `header`."""
    folder = header.split("/")[0]
    if ".." in header:
        return "an include may not climb out of its folder"
    if file.parts[0] == "include":
        is_standard = not is_quoted and ("." not in header or header in C_HEADERS)
        return None if is_standard or folder == "kerf" else "the public API must stand alone"
    if file.parts[0] in FRONT_ENDS:
        return "a front end uses include/kerf only" if folder in layers else None
    if file.parts[1] not in layers:
        return f"{file.parts[1]} is no layer in src/CMakeLists.txt"
    if folder in layers and layers.index(folder) > layers.index(file.parts[1]):
        return f"{folder} is above {file.parts[1]}"
    return None


def find_faults(root: Path) -> Iterator[str]:
    layers = read_layers(root)
    for folder in ("include", "src", *FRONT_ENDS):
        for path in sorted((root / folder).rglob("*")):
            if path.suffix not in (".c", ".cc", ".h"):
                continue
            file = path.relative_to(root)
            for opener, header in INCLUDE.findall(path.read_text()):
                if fault := fault_of(file, opener == '"', header, layers):
                    yield f"{file} includes {header}, but {fault}"


if __name__ == "__main__":
    sys.exit("\n".join(find_faults(ROOT)) or None)
